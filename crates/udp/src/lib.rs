//! UDP in batches on Linux, through io_uring, through `recvmmsg` and `sendmmsg`, or by [`xdp`].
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
mod path;
pub mod queue;
pub mod socket;
pub mod steering;
pub mod transmit;
pub mod uring;
pub mod xdp;

use std::{fmt, io};

pub use path::{NextHop, Path};

/// The longest datagram that is received. Longer ones are dropped and counted.
pub const MAX_RECEIVE_BYTES: usize = 2048;

/// The kernel interface that moves datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// io_uring.
    Uring,
    /// `recvmmsg` and `sendmmsg`.
    Mmsg,
    /// AF_XDP on one device, and mmsg for all that does not come by it.
    Xdp,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uring => "io_uring",
            Self::Mmsg => "mmsg",
            Self::Xdp => "AF_XDP",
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
    /// Those of them whose IP or UDP header made no sense. Only AF_XDP meets any.
    pub damaged: u64,
    /// False once a call has found the socket empty.
    pub more: bool,
}
