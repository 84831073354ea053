//! One direction of a network that loses, repeats, queues, delays and so reorders datagrams.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;
use headwater_protocol::time::Time;

/// What the network does to every client's datagrams.
#[derive(Clone, Debug)]
pub struct LinkConditions {
    /// Shares of all datagrams.
    pub loss: f32,
    pub duplication: f32,
    /// A range longer than the time between datagrams reorders them.
    pub delay_ms: RangeInclusive<u64>,
}

impl LinkConditions {
    pub const PERFECT: Self = Self { loss: 0.0, duplication: 0.0, delay_ms: 0..=0 };
}

/// One client's own connection, whose faults come on top of the [`LinkConditions`].
#[derive(Clone, Copy, Debug, Default)]
pub struct AccessLine {
    pub loss: f32,
    pub delay: Duration,
    /// A rate limit in bits a second, and the longest that a datagram may queue for it.
    pub bottleneck: Option<(u32, Duration)>,
    /// The longest UDP payload that gets through.
    pub max_bytes: Option<usize>,
}

pub struct VirtualLink {
    pub conditions: LinkConditions,
    /// The share of datagrams of which another copy arrives one to three seconds late.
    pub stragglers: f32,
    /// Clients whose datagrams are all lost.
    pub cut: BTreeSet<SocketAddr>,
    pub lines: BTreeMap<SocketAddr, AccessLine>,
    /// When each line with a bottleneck will have sent all that it has queued.
    busy_until: BTreeMap<SocketAddr, Time>,
    rng: Rng,
    /// By time of arrival, then by order of sending.
    in_flight: BTreeMap<(Time, u64), (SocketAddr, Vec<u8>)>,
    sent: u64,
}

impl VirtualLink {
    pub fn new(seed: u64, conditions: LinkConditions) -> Self {
        Self {
            conditions,
            stragglers: 0.0,
            cut: BTreeSet::new(),
            lines: BTreeMap::new(),
            busy_until: BTreeMap::new(),
            rng: Rng::with_seed(seed),
            in_flight: BTreeMap::new(),
            sent: 0,
        }
    }

    /// `client` is the sender or the receiver, whichever is not the server.
    pub fn send(&mut self, now: Time, client: SocketAddr, datagram: Vec<u8>) {
        if self.cut.contains(&client) || self.rng.f32() < self.conditions.loss {
            return;
        }
        let Some(now) = self.cross_line(now, client, datagram.len()) else { return };
        // The handshake's few packets are where a late copy can do most harm.
        let odds = if datagram.starts_with(&[0xFF; 4]) { 50.0 } else { 1.0 };
        if self.rng.f32() < self.stragglers * odds {
            let delay = Duration::from_millis(self.rng.u64(1000..3000));
            self.deliver_at(now + delay, client, datagram.clone());
        }
        let copies = 1 + usize::from(self.rng.f32() < self.conditions.duplication);
        for copy in std::iter::repeat_n(datagram, copies) {
            let delay = Duration::from_millis(self.rng.u64(self.conditions.delay_ms.clone()));
            self.deliver_at(now + delay, client, copy);
        }
    }

    /// When a datagram comes out of the client's line, unless it is lost there.
    fn cross_line(&mut self, mut now: Time, client: SocketAddr, bytes: usize) -> Option<Time> {
        const HEADER_BYTES: usize = 42;
        let Some(line) = self.lines.get(&client) else { return Some(now) };
        if self.rng.f32() < line.loss || line.max_bytes.is_some_and(|most| bytes > most) {
            return None;
        }
        if let Some((rate, depth)) = line.bottleneck {
            let busy_until = self.busy_until.entry(client).or_default();
            let done = now.max(*busy_until)
                + Duration::from_secs(8) * (bytes + HEADER_BYTES) as u32 / rate;
            if done - now > depth {
                return None;
            }
            (*busy_until, now) = (done, done);
        }
        Some(now + line.delay)
    }

    /// Delivers `datagram` at `arrival` exactly, with no loss or duplication.
    pub fn deliver_at(&mut self, arrival: Time, client: SocketAddr, datagram: Vec<u8>) {
        self.sent += 1;
        self.in_flight.insert((arrival, self.sent), (client, datagram));
    }

    /// The next datagram that has arrived by `now`.
    pub fn poll(&mut self, now: Time) -> Option<(SocketAddr, Vec<u8>)> {
        Some(self.in_flight.first_entry().filter(|first| first.key().0 <= now)?.remove())
    }
}
