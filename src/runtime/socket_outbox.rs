//! The [`Outbox`] that leads to a socket, or to an AF_XDP ring for the paths that came by one.
//!
//! A shard sends a whole tick's snapshots in a burst, which a device's queue may be too short
//! for. What the kernel has no room for is offered again after a pause, and from then on the
//! datagrams are spaced out. If the link is too slow even so, the round runs into its deadline and
//! sheds snapshots in turn, as it does for want of CPU.

use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use headwater_protocol::time::Time;
use headwater_protocol::wire::datagram::MAX_ROUTABLE;
use headwater_udp::clock::Clock;
use headwater_udp::queue::{MAX_SEND_BYTES, SEND_BATCH, SendQueue};
use headwater_udp::transmit::{Full, Sent, Transmitter};
use headwater_udp::{Backend, NextHop, Path, xdp};

use super::spacing::{SPACED_BATCH, SharedGap, Spacing};
use crate::server::outbox::Outbox;
use crate::server::stats::{Bottleneck, Direction, Traffic};

const _: () = assert!(MAX_ROUTABLE <= MAX_SEND_BYTES);

/// Between two offers of a datagram. At 1 Gbit/s a queue of 32 KiB lasts this long.
const RETRY_PAUSE: Duration = Duration::from_micros(250);
/// Pauses in a row that may make no room before the datagrams are dropped.
const MAX_FRUITLESS_PAUSES: usize = 8;
/// How long after the deadline the batch under way may still wait for room.
const OVERTIME: Duration = Duration::from_millis(2);

/// When a round of sending has to end, and for want of what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadline {
    pub at: Time,
    pub cause: Bottleneck,
}

/// One thread's way out. Without a deadline it never waits, and drops what finds no room.
pub struct SocketOutbox<'a> {
    transmitter: Transmitter<'a>,
    queue: Box<SendQueue>,
    xdp: Option<xdp::Sender>,
    /// Datagrams since the last submit.
    batched: usize,
    traffic: &'a Traffic,
    clock: Clock,
    spacing: Spacing,
    /// The mean number of clients on a shard, over this one's.
    gap_factor: f32,
    deadline: Option<Deadline>,
    has_waited: bool,
    bottleneck: Option<Bottleneck>,
}

impl<'a> SocketOutbox<'a> {
    /// To be called on the thread that will send.
    pub fn new(
        backend: Backend,
        socket: &'a UdpSocket,
        traffic: &'a Traffic,
        clock: Clock,
    ) -> io::Result<Self> {
        Ok(Self {
            transmitter: Transmitter::new(backend, socket)?,
            queue: SendQueue::new(),
            xdp: None,
            batched: 0,
            traffic,
            clock,
            spacing: Spacing::default(),
            gap_factor: 1.0,
            deadline: None,
            has_waited: false,
            bottleneck: None,
        })
    }

    /// Sends by `sender` wherever a path has a MAC address.
    pub fn with_xdp(mut self, sender: Option<xdp::Sender>) -> Self {
        self.xdp = sender;
        self
    }

    /// Keeps the same pace as the other users of `gap`, when the link is slow.
    pub(super) fn with_gap(mut self, gap: SharedGap) -> Self {
        self.spacing = Spacing::new(gap);
        self
    }

    /// On a slow link, a shard gets a share that follows its number of clients.
    pub(super) fn set_clients(&mut self, own: u64, mean: f32) {
        self.gap_factor = mean.max(1.0) / own.max(1) as f32;
    }

    /// Begins a round. Until `deadline` it may wait for the link; after that it has a bottleneck.
    pub fn begin_round(&mut self, deadline: Deadline) {
        (self.deadline, self.has_waited) = (Some(deadline), false);
        self.spacing.begin_round();
        self.check_deadline();
    }

    /// Hands the queued datagrams, if any, to the kernel.
    pub fn submit(&mut self) {
        let queued = std::mem::take(&mut self.batched);
        if self.unsent() == 0 {
            return;
        }
        if self.spacing.is_on() {
            let due = self.spacing.take_turn(self.clock.now(), queued as f32 * self.gap_factor);
            self.wait_until(due);
        }
        let mut full = self.offer().full;
        if full.is_some() {
            full = self.offer_again().or(full);
        }
        let dropped = self.queue.clear() as u64;
        self.traffic.device_queue_full.add(self.xdp.as_mut().map_or(0, xdp::Sender::clear) as u64);
        match full {
            Some(Full::SendBuffer) => self.traffic.send_buffer_full.add(dropped),
            Some(Full::DeviceQueue) => self.traffic.device_queue_full.add(dropped),
            None => {}
        }
        self.check_deadline();
    }

    fn unsent(&self) -> usize {
        self.queue.unsent() + self.xdp.as_ref().map_or(0, xdp::Sender::unsent)
    }

    fn offer(&mut self) -> Sent {
        let mut sent = Sent::default();
        if let Some(sender) = self.xdp.as_mut().filter(|sender| sender.unsent() > 0) {
            sender.send(&mut sent);
        }
        if self.queue.unsent() > 0 {
            self.transmitter.send(&mut self.queue, &mut sent);
        }
        self.traffic.submits.add(1);
        self.traffic.datagrams_sent.add(sent.datagrams);
        self.traffic.bytes_sent.add(sent.bytes);
        self.traffic.icmp_errors.add(sent.icmp_errors);
        self.traffic.send_failed.add(sent.failed);
        sent
    }

    /// Waits for room as long as that helps. It does not where the kernel refuses one peer's
    /// datagrams only, so a few refusals on a link that has never been full get a single pause.
    #[cold]
    fn offer_again(&mut self) -> Option<Full> {
        let give_up_at = self.deadline?.at + OVERTIME;
        let mut pauses_left = match self.spacing.is_on() {
            true => MAX_FRUITLESS_PAUSES,
            false => (self.unsent() * MAX_FRUITLESS_PAUSES).div_ceil(SEND_BATCH),
        };
        let (mut full, mut has_helped) = (None, false);
        while self.unsent() > 0 && pauses_left > 0 && self.clock.now() < give_up_at {
            self.wait_until(self.clock.now() + RETRY_PAUSE);
            let sent = self.offer();
            full = sent.full;
            has_helped |= sent.datagrams > 0;
            pauses_left = if sent.datagrams > 0 { MAX_FRUITLESS_PAUSES } else { pauses_left - 1 };
        }
        if has_helped {
            self.spacing.widen();
        }
        full
    }

    fn wait_until(&mut self, moment: Time) {
        let Some(deadline) = self.deadline else { return };
        let (began, moment) = (self.clock.now(), moment.min(deadline.at + OVERTIME));
        if began < moment {
            self.clock.sleep_until(moment);
            self.has_waited = true;
            self.traffic.link_wait_nanos.add((self.clock.now() - began).as_nanos() as u64);
        }
    }

    fn check_deadline(&mut self) {
        let passed = self.deadline.filter(|deadline| self.clock.now() >= deadline.at);
        self.bottleneck =
            passed.map(|it| if self.has_waited { Bottleneck::Link } else { it.cause });
    }
}

impl Outbox for SocketOutbox<'_> {
    #[inline]
    fn send(&mut self, path: &Path, datagram: &[u8]) {
        if self.traffic.trace.is_on() {
            self.traffic.trace.note(Direction::Out, path.peer(), datagram);
        }
        match &mut self.xdp {
            Some(sender) if path.next_hop() != NextHop::KERNEL => sender.push(path, datagram),
            _ => self.queue.push(path, datagram),
        }
        self.batched += 1;
        if self.batched == if self.spacing.is_on() { SPACED_BATCH } else { SEND_BATCH } {
            self.submit();
        }
    }

    #[inline]
    fn bottleneck(&self) -> Option<Bottleneck> {
        self.bottleneck
    }
}
