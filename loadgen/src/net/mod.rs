//! Sockets for many clients.
//!
//! A server tells clients apart by address and port. Where each client can have an address of its
//! own, as on loopback, one socket serves them all in batches: `IP_PKTINFO` picks the source of
//! each datagram that leaves, and names the client of each that arrives. Otherwise each client gets
//! a socket, and so a port. With AF_XDP the same addresses and ports go by rings instead.

mod open;
mod probe;
mod range;
mod rings;
mod transport;

pub use open::AddressPlan;
pub use probe::{await_answer, resolve};
pub use range::AddressRange;
pub use transport::{Sockets, Transport};
