//! Sealed connections, on the server.
//!
//! ```text
//! gate ── connect ──────────────► handshaker    curve work and the ticket's signature
//!      ◄─ accept ────────────────
//!      ── first sealed datagram ►               a slot, and the end of the player's ghost ──► shard
//! ```
//!
//! From then on, whichever gate gets a datagram finds its [`SealedLink`] by the id in it, opens it,
//! and passes the contents to the shard as if they had come in the clear.

mod admission;
mod handshaker;
mod issuers;
mod link;
mod receive;
mod ticket;

pub use handshaker::{Handshaker, ServerKey};
pub use issuers::IssuerKeys;
pub use link::SealedLink;
pub(super) use receive::SealedState;
pub use ticket::{MAX_LIFETIME as MAX_TICKET_LIFETIME, MAX_SUBJECT_BYTES};
