//! A reactor: the thread that empties one socket into a gate.
//!
//! Waking costs ten times what receiving a datagram does. So only a quiet reactor waits on its
//! socket. A busy one naps, and takes what has piled up when the nap ends or a tick begins.

mod executor;
mod poller;

use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use headwater_protocol::time::Time;
use headwater_udp::clock::Clock;
use headwater_udp::errors::{ICMP_BATCH, discard_icmp_errors};
use headwater_udp::{Backend, Path, Receiver, xdp};

use super::socket_outbox::SocketOutbox;
use super::waker::ReactorWaker;
use crate::server::gate::Gate;
use crate::server::outbox::Outbox;
use crate::server::stats::{Direction, Traffic};

/// Datagrams in one turn, give or take a reap. After it the reactor passes them on, even in a flood.
const TURN_DATAGRAMS: usize = 2048;
/// Datagrams within two naps' time from which napping is cheaper than waking for each.
const BUSY_DATAGRAMS: u64 = 4;

/// What a reactor feeds.
pub trait DatagramHandler {
    /// Takes one datagram.
    fn receive(&mut self, now: Time, path: &Path, datagram: &[u8]);
    /// Ends a run of datagrams, and does some of the work that could wait. Returns whether more
    /// is left. Also called now and then when no datagrams come.
    fn flush(&mut self, now: Time, outbox: &mut impl Outbox) -> bool;
}

impl DatagramHandler for Gate {
    #[inline]
    fn receive(&mut self, now: Time, path: &Path, datagram: &[u8]) {
        Gate::receive(self, now, path, datagram);
    }

    fn flush(&mut self, now: Time, outbox: &mut impl Outbox) -> bool {
        Gate::flush(self, now, outbox)
    }
}

/// What a reactor is made of.
#[derive(Clone, Copy)]
pub struct Reactor<'a> {
    pub backend: Backend,
    pub socket: &'a UdpSocket,
    pub waker: &'a ReactorWaker,
    pub traffic: &'a Traffic,
    pub clock: Clock,
    /// How long a busy reactor lets datagrams pile up. Zero means that it never naps.
    pub nap: Duration,
}

impl Reactor<'_> {
    /// Serves on the calling thread until the waker is closed. Calls `ready` once it can.
    pub fn run(self, handler: impl DatagramHandler, ready: impl FnOnce()) -> io::Result<()> {
        match self.backend {
            Backend::Uring => executor::run(self, handler, ready),
            Backend::Mmsg | Backend::Xdp => poller::run(self, None, handler, ready),
        }
    }

    /// The same, from and to AF_XDP rings as well as the socket.
    pub fn run_with_xdp(
        self,
        rings: (xdp::Receiver, xdp::Sender),
        handler: impl DatagramHandler,
        ready: impl FnOnce(),
    ) -> io::Result<()> {
        poller::run(self, Some(rings), handler, ready)
    }
}

/// What to do between two turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wait {
    /// The socket or the handler holds more.
    None,
    Nap,
    UntilReadable,
}

/// The part of a reactor that does not depend on how it waits.
struct ReceiveLoop<'a, R, H> {
    reactor: Reactor<'a>,
    receiver: R,
    outbox: SocketOutbox<'a>,
    handler: H,
    arrivals: ArrivalRate,
}

impl<'a, R: Receiver, H: DatagramHandler> ReceiveLoop<'a, R, H> {
    fn new(
        reactor: Reactor<'a>,
        receiver: R,
        sender: Option<xdp::Sender>,
        handler: H,
    ) -> io::Result<Self> {
        let Reactor { backend, socket, traffic, clock, .. } = reactor;
        let outbox = SocketOutbox::new(backend, socket, traffic, clock)?.with_xdp(sender);
        Ok(Self { reactor, receiver, outbox, handler, arrivals: ArrivalRate::default() })
    }

    /// Passes on what the socket holds.
    fn turn(&mut self) -> io::Result<Wait> {
        let Reactor { waker, traffic, clock, nap, .. } = self.reactor;
        let now = clock.now();
        let (mut datagrams, mut bytes, mut more) = (0, 0, true);
        let mut taken = 0;
        while more && taken < TURN_DATAGRAMS {
            let reaped = self.receiver.reap(|path, datagram| {
                datagrams += 1;
                bytes += datagram.len() as u64;
                if traffic.trace.is_on() {
                    traffic.trace.note(Direction::In, path.peer(), datagram);
                }
                self.handler.receive(now, path, datagram);
            })?;
            traffic.reaps.add(u64::from(reaped.count > 0));
            traffic.oversized.add(reaped.oversized);
            traffic.damaged_frames.add(reaped.damaged);
            taken += reaped.count.max(1);
            more = reaped.more;
        }
        traffic.datagrams_received.add(datagrams);
        traffic.bytes_received.add(bytes);
        more |= self.flush();

        let busy = self.arrivals.is_busy(now, datagrams, nap);
        waker.end_turn();
        Ok(if more {
            Wait::None
        } else if busy {
            waker.begin_nap();
            Wait::Nap
        } else {
            Wait::UntilReadable
        })
    }

    fn flush(&mut self) -> bool {
        let more = self.handler.flush(self.reactor.clock.now(), &mut self.outbox);
        self.outbox.submit();
        let Reactor { socket, traffic, .. } = self.reactor;
        let icmp_errors = discard_icmp_errors(socket);
        traffic.icmp_errors.add(icmp_errors);
        traffic.turns.add(1);
        more || icmp_errors == ICMP_BATCH
    }
}

/// Counts arrivals in windows of two naps.
#[derive(Default)]
struct ArrivalRate {
    window_start: Time,
    this_window: u64,
    last_window: u64,
}

impl ArrivalRate {
    fn is_busy(&mut self, now: Time, arrived: u64, nap: Duration) -> bool {
        let age = now - self.window_start;
        if age >= 2 * nap {
            self.last_window = if age < 4 * nap { self.this_window } else { 0 };
            (self.window_start, self.this_window) = (now, 0);
        }
        self.this_window += arrived;
        !nap.is_zero() && self.this_window.max(self.last_window) >= BUSY_DATAGRAMS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reactor_naps_only_while_datagrams_come_thick() {
        let mut arrivals = ArrivalRate::default();
        let mut busy = |ms, arrived| {
            arrivals.is_busy(
                Time::ZERO + Duration::from_millis(ms),
                arrived,
                Duration::from_millis(4),
            )
        };
        assert!((0..10).all(|tick| !busy(15 * tick, 1)), "one player");
        assert!(busy(200, 50));
        assert!(busy(204, 0) && busy(208, 1), "a lull is no reason to stop");
        assert!(!busy(216, 0));
    }
}
