//! UDP in batches, through io_uring or through `recvmmsg` and `sendmmsg`.

pub mod address;
pub mod errors;
pub mod mmsg;
pub mod queue;
pub mod socket;
pub mod transmit;
pub mod uring;

use std::{fmt, io};

use super::Error;
use crate::server::link::Path;

/// The longest datagram that is received. Longer ones are dropped and counted.
pub const MAX_DATAGRAM_BYTES: usize = 2048;

/// The kernel interface that moves datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Uring,
    Mmsg,
}

impl Backend {
    /// Settles the value of `-io`. With the back end comes the reason for falling back, if any.
    pub fn choose(wish: &str) -> Result<(Self, Option<String>), Error> {
        match wish.to_ascii_lowercase().as_str() {
            "mmsg" => Ok((Self::Mmsg, None)),
            "uring" => {
                uring::probe().map(|()| (Self::Uring, None)).map_err(Error::UringUnavailable)
            }
            "auto" => Ok(match uring::probe() {
                Ok(()) => (Self::Uring, None),
                Err(reason) => (Self::Mmsg, Some(reason)),
            }),
            _ => Err(Error::bad_option("io", wish, "give auto, uring or mmsg")),
        }
    }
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
    /// Those of them that were longer than [`MAX_DATAGRAM_BYTES`], and so not delivered.
    pub oversized: u64,
    /// False once a call has found the socket empty.
    pub more: bool,
}
