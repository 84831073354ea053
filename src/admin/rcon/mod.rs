//! The remote console: Source's RCON protocol, on TCP under the game port's number.
//!
//! The listener's thread owns the sockets and runs a [`Session`] for each. Passwords, bans and
//! commands are the control thread's business: it answers each request.

mod access;
mod client;
mod dispatch;
pub mod frame;
mod listener;
mod session;

pub use client::{Client, Error};
pub(super) use dispatch::{Dispatch, register};
pub(super) use listener::{Call, Listener};
pub use session::{Reply, Request, Session, Ticket};
