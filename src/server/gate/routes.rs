//! Which connection an address has, and how much it may send.

use std::time::Duration;

use headwater_protocol::channel::challenge_of;
use headwater_protocol::time::Time;
use headwater_protocol::wire::datagram::Kind;

use super::limiter::{Bucket, Rate};
use super::peer::PeerKey;
use super::peer_map::PeerMap;
use crate::server::link::ConnectionId;
use crate::server::stats::Dropped;

/// Split and compressed datagrams hide their challenge, so anybody could be sending them. They have
/// a small budget apart from the player's own.
const WRAPPED_RATE: Rate = Rate::per_second(32.0, 1.0);
/// Sending more than this many times the budget, for long enough, is a flood.
const FLOOD_FACTOR: u16 = 5;
/// Long enough that a stalled reactor's backlog is not mistaken for one: in seconds of budget.
const FLOOD_TOLERANCE: f64 = 20.0;

pub struct Route {
    pub connection: ConnectionId,
    pub shard: u16,
    pub challenge: u32,
    /// The shard has been told to end this connection, and its `Leave` is awaited.
    pub evicted: bool,
    challenge_seen: bool,
    budget: Budget,
    wrapped: Bucket,
}

/// What any one connection may send.
#[derive(Clone, Copy)]
pub struct PacketLimit {
    rate: Rate,
    max_excess: u16,
}

/// What a connection has sent.
#[derive(Default)]
pub struct Budget {
    packets: Bucket,
    /// Packets over the budget that those within it have not yet made up for.
    excess: u16,
}

impl Budget {
    /// Only a packet that `is_proven` to be the player's can make a flood of it.
    #[inline]
    pub fn charge(
        &mut self,
        now: Time,
        limit: PacketLimit,
        is_proven: bool,
    ) -> Result<(), Dropped> {
        if self.packets.admit(now, limit.rate) {
            self.excess = self.excess.saturating_sub(FLOOD_FACTOR - 1);
            return Ok(());
        }
        if self.excess == limit.max_excess {
            return Err(Dropped::Flood);
        }
        self.excess += u16::from(is_proven);
        Err(Dropped::ConnectionRate)
    }

    #[inline]
    pub fn from_words([paid_off_at, excess]: [u64; 2]) -> Self {
        Self { packets: Bucket { paid_off_at }, excess: excess as u16 }
    }

    #[inline]
    pub fn to_words(&self) -> [u64; 2] {
        [self.packets.paid_off_at, self.excess.into()]
    }
}

pub struct Routes {
    by_peer: PeerMap<Route>,
    limit: PacketLimit,
    /// Look-ups in the present run of datagrams, and in the last.
    run: usize,
    last_run: usize,
}

impl Routes {
    pub fn new(tick_interval: Duration) -> Self {
        // A client sends once a tick, and a few acks more while it signs on.
        let packets_per_second = 2.0 / tick_interval.as_secs_f64() + 60.0;
        Self {
            by_peer: PeerMap::new(),
            limit: PacketLimit {
                rate: Rate::per_second(packets_per_second, 0.5),
                max_excess: (packets_per_second * FLOOD_TOLERANCE) as u16,
            },
            run: 0,
            last_run: 0,
        }
    }

    /// Finds where a datagram goes, and charges it to its connection. A forgery is refused first,
    /// so that it cannot spend the player's budget.
    #[inline]
    pub fn admit(
        &mut self,
        now: Time,
        peer: PeerKey,
        kind: Kind,
        datagram: &[u8],
    ) -> Result<(usize, ConnectionId), Dropped> {
        if self.run == 0 && self.last_run > self.len() / 2 {
            // Most routes are about to be read, cold. In one sweep they load side by side.
            self.by_peer.prefetch();
        }
        self.run += 1;
        let route = self.by_peer.get_mut(peer).filter(|route| !route.evicted);
        let route = route.ok_or(Dropped::NotConnected)?;
        if kind == Kind::Channel {
            let shown = challenge_of(datagram);
            if shown.map_or(route.challenge_seen, |shown| shown != route.challenge) {
                return Err(Dropped::Forged);
            }
            route.challenge_seen = shown.is_some();
            route.budget.charge(now, self.limit, route.challenge_seen)?;
        } else if !route.wrapped.admit(now, WRAPPED_RATE) {
            return Err(Dropped::ConnectionRate);
        }
        Ok((route.shard.into(), route.connection))
    }

    pub fn packet_limit(&self) -> PacketLimit {
        self.limit
    }

    /// The reactor has emptied its socket.
    pub fn end_run(&mut self) {
        if self.run > 0 {
            self.last_run = std::mem::take(&mut self.run);
        }
    }

    /// Charges a repeated connect to the connection that it made.
    pub fn admit_repeat(&mut self, now: Time, peer: PeerKey) -> Result<(), Dropped> {
        let route = self.by_peer.get_mut(peer).ok_or(Dropped::NotConnected)?;
        route.wrapped.admit(now, WRAPPED_RATE).then_some(()).ok_or(Dropped::ConnectionRate)
    }

    pub fn get(&self, peer: PeerKey) -> Option<&Route> {
        self.by_peer.get(peer)
    }

    pub fn insert(
        &mut self,
        peer: PeerKey,
        connection: ConnectionId,
        shard: usize,
        challenge: u32,
    ) {
        let route = Route {
            connection,
            shard: shard as u16,
            challenge,
            evicted: false,
            challenge_seen: false,
            budget: Budget::default(),
            wrapped: Bucket::default(),
        };
        self.by_peer.insert(peer, route);
    }

    /// Stops routing for `peer`. Returns its route, the first time.
    pub fn evict(&mut self, peer: PeerKey) -> Option<&Route> {
        let route = self.by_peer.get_mut(peer).filter(|route| !route.evicted)?;
        route.evicted = true;
        Some(route)
    }

    /// Forgets `connection` and returns its route, unless its address has a newer one by now.
    pub fn remove(&mut self, peer: PeerKey, connection: ConnectionId) -> Option<Route> {
        self.get(peer).filter(|route| route.connection == connection)?;
        self.by_peer.remove(peer)
    }

    pub fn len(&self) -> usize {
        self.by_peer.len()
    }
}
