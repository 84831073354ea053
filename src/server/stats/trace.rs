//! `net_showudp`: a note of each datagram that one thread moves, for the control thread to print.

use std::fmt;
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crossbeam_channel::{Receiver, Sender, bounded};
use headwater_protocol::wire::datagram::Kind;

/// Notes that may wait for one thread. More are only counted.
const QUEUE: usize = 256;

/// Which way a datagram went.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    /// From the peer.
    In,
    /// To the peer.
    Out,
}

/// While it is off, it costs a datagram one load and holds no memory.
#[derive(Debug, Default)]
pub struct PacketTrace {
    on: AtomicBool,
    queue: OnceLock<(Sender<TracedDatagram>, Receiver<TracedDatagram>)>,
    missed: AtomicU64,
}

/// What is shown of a datagram. Never its contents, which may hold a password.
#[derive(Debug)]
pub struct TracedDatagram {
    direction: Direction,
    peer: SocketAddr,
    bytes: usize,
    kind: Option<Kind>,
}

impl PacketTrace {
    /// Turns it on or off.
    pub fn switch(&self, on: bool) {
        if on {
            self.queue.get_or_init(|| bounded(QUEUE));
        }
        self.on.store(on, Relaxed);
    }

    /// Whether datagrams are wanted.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    /// Notes a datagram, without blocking or allocating. Call it only while it [is on](Self::is_on).
    #[cold]
    pub fn note(&self, direction: Direction, peer: SocketAddr, datagram: &[u8]) {
        let note =
            TracedDatagram { direction, peer, bytes: datagram.len(), kind: Kind::of(datagram) };
        if self.queue.get().is_some_and(|(queue, _)| queue.try_send(note).is_err()) {
            self.missed.fetch_add(1, Relaxed);
        }
    }

    /// Passes on the notes that wait, and returns how many more there was no room for.
    pub fn drain(&self, show: impl FnMut(TracedDatagram)) -> u64 {
        let Some((_, queue)) = self.queue.get() else { return 0 };
        queue.try_iter().take(QUEUE).for_each(show);
        self.missed.swap(0, Relaxed)
    }
}

impl fmt::Display for TracedDatagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arrow = match self.direction {
            Direction::In => "<-",
            Direction::Out => "->",
        };
        let kind = match self.kind {
            Some(Kind::Connectionless) => "connectionless",
            Some(Kind::Split) => "split",
            Some(Kind::Compressed) => "compressed",
            Some(Kind::Sealed) => "sealed",
            Some(Kind::Channel) => "channel",
            None => "runt",
        };
        write!(f, "UDP {arrow} {}: sz={} {kind}", self.peer, self.bytes)
    }
}
