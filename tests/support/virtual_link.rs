//! One direction of a network that loses, repeats, delays and so reorders datagrams.

#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;
use headwater::unstable::time::Time;

#[derive(Clone, Debug)]
pub struct Weather {
    /// Shares of all datagrams.
    pub loss: f32,
    pub duplication: f32,
    /// A range longer than the time between datagrams reorders them.
    pub delay_ms: RangeInclusive<u64>,
}

impl Weather {
    pub const CLEAR: Self = Self { loss: 0.0, duplication: 0.0, delay_ms: 0..=0 };
}

pub struct VirtualLink {
    pub weather: Weather,
    /// The share of datagrams of which another copy arrives one to three seconds late.
    pub stragglers: f32,
    /// Clients whose datagrams are all lost.
    pub cut: BTreeSet<SocketAddr>,
    rng: Rng,
    /// By time of arrival, then by order of sending.
    in_flight: BTreeMap<(Time, u64), (SocketAddr, Vec<u8>)>,
    sent: u64,
}

impl VirtualLink {
    pub fn new(seed: u64, weather: Weather) -> Self {
        Self {
            weather,
            stragglers: 0.0,
            cut: BTreeSet::new(),
            rng: Rng::with_seed(seed),
            in_flight: BTreeMap::new(),
            sent: 0,
        }
    }

    /// `client` is the sender or the receiver, whichever is not the server.
    pub fn send(&mut self, now: Time, client: SocketAddr, datagram: Vec<u8>) {
        if self.cut.contains(&client) || self.rng.f32() < self.weather.loss {
            return;
        }
        // The handshake's few packets are where a late copy can do most harm.
        let odds = if datagram.starts_with(&[0xFF; 4]) { 50.0 } else { 1.0 };
        if self.rng.f32() < self.stragglers * odds {
            let delay = Duration::from_millis(self.rng.u64(1000..3000));
            self.deliver_at(now + delay, client, datagram.clone());
        }
        let copies = 1 + usize::from(self.rng.f32() < self.weather.duplication);
        for copy in std::iter::repeat_n(datagram, copies) {
            let delay = Duration::from_millis(self.rng.u64(self.weather.delay_ms.clone()));
            self.deliver_at(now + delay, client, copy);
        }
    }

    /// Whatever the weather.
    pub fn deliver_at(&mut self, arrival: Time, client: SocketAddr, datagram: Vec<u8>) {
        self.sent += 1;
        self.in_flight.insert((arrival, self.sent), (client, datagram));
    }

    /// The next datagram that has arrived by `now`.
    pub fn poll(&mut self, now: Time) -> Option<(SocketAddr, Vec<u8>)> {
        Some(self.in_flight.first_entry().filter(|first| first.key().0 <= now)?.remove())
    }
}
