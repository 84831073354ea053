//! The remote console: Source's RCON protocol, on TCP under the game port's number.
//!
//! The [`Listener`]'s thread owns the sockets and runs a [`Session`] for each. Passwords, bans and
//! commands are the control thread's business: it answers each [`Call`].

mod client;
pub mod frame;
mod listener;
mod session;

pub use client::{Client, Error};
pub use listener::{Call, Listener};
pub use session::{Reply, Request, Session, Ticket};
