//! Recordings, feeds and relays: the threads, files and sockets around [`crate::tv`].
//!
//! ```text
//! shard 0 ── frames ──► encoder ──┐               ┌──► recorder ──► file
//!                                 ├──► Outputs ───┤
//! another server's feed ──► relay ┘               └──► DelayLog ──► one thread for each relay
//!                             │
//!            file ──► playback ┴── frames ──► the shards' Replay
//! ```
//!
//! Nothing here can make a shard wait, and no output can make another wait.

mod commands;
pub mod encoder;
mod extension;
mod feed;
pub mod outputs;
mod playback;
mod recorder;
mod recordings;
mod relay;
mod sealed_stream;
mod waiting_level;

pub use extension::Tv;
