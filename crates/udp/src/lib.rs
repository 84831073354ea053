//! UDP in batches on Linux, through io_uring or through `recvmmsg` and `sendmmsg`.
//!
//! A [`Receiver`] empties a socket, and a [`transmit::Transmitter`] sends a [`queue::SendQueue`].
//! Neither ever waits: how a thread waits is its owner's business. [`clock`] and [`cpus`] are what
//! else such a thread needs from the kernel. All the `unsafe` that moves datagrams is in here.
//!
//! This crate is a part of `headwater` and its load generator, and has no stable interface.

pub mod address;
pub mod clock;
pub mod cpus;
pub mod errors;
pub mod mmsg;
pub mod queue;
pub mod socket;
pub mod transmit;
pub mod uring;

use std::net::{IpAddr, SocketAddr};
use std::{fmt, io};

/// The way to a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// The peer's address.
    pub peer: SocketAddr,
    /// The address that the peer asked, when the socket is bound to all of them.
    pub local: Option<IpAddr>,
}

/// The longest datagram that is received. Longer ones are dropped and counted.
pub const MAX_RECEIVE_BYTES: usize = 2048;

/// The kernel interface that moves datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// io_uring.
    Uring,
    /// `recvmmsg` and `sendmmsg`.
    Mmsg,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uring => "io_uring",
            Self::Mmsg => "mmsg",
        })
    }
}

/// The receiving half of a back end.
pub trait Receiver {
    /// Passes on what one system call yields, without waiting.
    fn reap(&mut self, deliver: impl FnMut(&Path, &[u8])) -> io::Result<Reaped>;
}

/// What one [`Receiver::reap`] found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reaped {
    /// Datagrams taken from the socket.
    pub count: usize,
    /// Those of them that were longer than [`MAX_RECEIVE_BYTES`], and so not delivered.
    pub oversized: u64,
    /// False once a call has found the socket empty.
    pub more: bool,
}
