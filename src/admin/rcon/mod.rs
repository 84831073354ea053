//! The remote console: Source's RCON protocol, on TCP under the game port's number.
//!
//! The listener's thread owns the sockets and runs a [`RconSession`](session::RconSession) for
//! each. Passwords, bans and commands are handled on the control thread, which answers each
//! request.

mod access;
mod bodies;
pub mod client;
pub(super) mod dispatch;
pub(super) mod listener;
pub mod packet;
pub mod session;
