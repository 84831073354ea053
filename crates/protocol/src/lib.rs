//! Source's network protocol 24, for both ends of a connection.
//!
//! Nothing here has a socket, a thread or a clock: it takes bytes and the [`time`], and writes into
//! the caller's buffer. [`wire`] is the codecs, which hold no state, and [`channel`] is one
//! connection's stream of packets.
//!
//! This crate is a part of `headwater` and `headwater-client`. Only what those export is stable.

pub mod channel;
pub mod props;
pub mod seal;
pub mod text;
#[cfg(feature = "text-files")]
pub mod text_file;
pub mod time;
pub mod wire;

/// The port of a server that names no other.
pub const DEFAULT_PORT: u16 = 27015;
/// What clients are told when their server ends. They know it by these words, and may come back.
pub const SHUTDOWN_REASON: &str = "Server shutting down";
/// The same when it is about to start again. Clients then come back by themselves.
pub const RESTART_REASON: &str = "Server is restarting";
/// What clients are told when the server ends because its game has panicked.
pub const FAILURE_REASON: &str = "Server shutting down after an error";
