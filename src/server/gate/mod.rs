//! A gate, one for each reactor: the address filter, the handshake, browser queries, and
//! the routing of connected traffic to its shard.
//!
//! A gate keeps nothing about a stranger but a cell in a fixed table, and it answers strangers
//! only after it has passed on what connected players sent.

mod account;
mod addresses;
mod admission;
mod challenge;
mod forward;
mod limiter;
mod peer;
mod peer_map;
mod player_list;
mod queries;
mod replies;
mod routes;
mod sealed;
mod settings;
mod slots;
#[cfg(test)]
mod slots_tests;

use std::sync::Arc;

pub use account::{account_of, account_of_key};
pub use addresses::{AddressRule, AddressSet, SourcePrefix};
use arc_swap::{ArcSwap, Cache};
use headwater_protocol::channel::Limits;
use headwater_protocol::seal::handshake::asks_for_offer;
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{BAN_NOTICE, Reply, Request};
use headwater_protocol::wire::datagram::Kind;
use headwater_protocol::wire::query::Query;
use headwater_udp::Path;
pub use peer::{Peer, PeerKey};
pub use player_list::PlayerList;
pub use queries::{Description, QueryReplies};
pub use sealed::{
    Handshaker, IssuerKeys, MAX_SUBJECT_BYTES, MAX_TICKET_LIFETIME, SealedLink, ServerKey,
};
pub use settings::{Admitting, Encryption, GateSettings, RateLimit, SpectatorAccess};
pub use slots::{Role, Slots};

use self::admission::Entrance;
use self::challenge::{ChallengeStatus, Challenges};
use self::forward::Forwarder;
use self::limiter::{AddressLimiter, Limiter, Rate};
use self::replies::{PendingReply, Replies};
use self::routes::{Route, Routes};
use self::sealed::SealedState;
use super::link::{Arrival, ConnectionId, GateLinks};
use super::outbox::Outbox;
use super::shared::Shared;
use crate::server::stats::{Dropped, GateStats};

/// Replies to an address that has not proved itself, and so may be somebody else's. The burst
/// lets a room full of players behind one address start at once.
const UNPROVEN_RATE: Rate = Rate::per_second(20.0, 4.0);

/// Makes a handshaker of the last of `links`, a gate of each of the others, and the cell through
/// which all of them get their settings. `secret` keys the challenges, and must be random.
pub fn open(
    shared: &Arc<Shared>,
    links: Vec<GateLinks>,
    secret: [u8; 16],
    key: ServerKey,
) -> (Vec<Gate>, Handshaker, Arc<ArcSwap<GateSettings>>) {
    let settings = Arc::new(ArcSwap::from_pointee(GateSettings::default()));
    let challenges = || Challenges::new(secret, shared.slot_count());
    let mut parts: Vec<_> = (links.into_iter().enumerate())
        .map(|(index, GateLinks { arrivals, batches, leaves, spent })| {
            let (shared, slots) = (Arc::clone(shared), Arc::clone(&shared.slots));
            (
                Entrance { index, shared, slots, arrivals, leaves },
                Forwarder::new(index, batches, spent),
            )
        })
        .collect();
    let (entrance, _) = parts.pop().expect("the handshaker has links");
    let (handshaker, sealed) = Handshaker::new(key, Arc::clone(&settings), challenges(), entrance);
    let (table_key, gate_count) = (challenges().table_key(), parts.len());
    let gates = parts.into_iter().zip(sealed).map(|((entrance, forwarder), sealed)| Gate {
        settings: Cache::new(Arc::clone(&settings)),
        state: GateState {
            entrance,
            challenges: challenges(),
            routes: Routes::new(shared.tick_interval),
            sealed,
            forwarder,
            replies: Replies::new(),
            unproven_joiners: AddressLimiter::new(table_key),
            unproven_others: AddressLimiter::new(table_key),
            connects: Limiter::new(table_key, gate_count),
            queries: Limiter::new(table_key, gate_count),
        },
    });
    (gates.collect(), handshaker, settings)
}

/// Call [`receive`](Self::receive) for each datagram of a batch, then [`flush`](Self::flush).
pub struct Gate {
    settings: Cache<Arc<ArcSwap<GateSettings>>, Arc<GateSettings>>,
    state: GateState,
}

impl Gate {
    /// Takes one datagram. Whatever comes of it leaves with the next [`flush`](Self::flush).
    #[inline]
    pub fn receive(&mut self, now: Time, path: &Path, datagram: &[u8]) {
        if let Err(reason) = self.state.dispatch(now, self.settings.load(), path, datagram) {
            self.state.stats().dropped.add(reason, 1);
        }
    }

    /// Hands connected traffic to the shards, frees the slots of those who left, then sends a few
    /// dozen replies. Call it at least once a tick.
    ///
    /// Returns true if more replies wait: read the socket, and call again without sleeping.
    #[must_use]
    pub fn flush(&mut self, now: Time, outbox: &mut dyn Outbox) -> bool {
        let state = &mut self.state;
        state.open_waiting(now, self.settings.load());
        let unsent = state.forwarder.flush();
        state.stats().dropped.add(Dropped::ShardBusy, unsent);
        state.routes.end_run();
        state.take_leaves(now);
        state.take_answers();
        state.replies.send(
            now,
            (&state.challenges, state.sealed.offer),
            self.settings.load(),
            outbox,
        )
    }

    /// Slots that are taken, on all gates.
    pub fn slots_taken(&self) -> usize {
        [Role::Player, Role::Spectator]
            .map(|role| self.state.entrance.slots.taken(role))
            .iter()
            .sum()
    }
}

/// All of a gate but its settings, which are borrowed beside it.
struct GateState {
    entrance: Entrance,
    challenges: Challenges,
    routes: Routes,
    sealed: SealedState,
    forwarder: Forwarder,
    replies: Replies,
    unproven_joiners: AddressLimiter,
    unproven_others: AddressLimiter,
    connects: Limiter,
    queries: Limiter,
}

impl GateState {
    #[inline]
    fn dispatch(
        &mut self,
        now: Time,
        settings: &GateSettings,
        path: &Path,
        datagram: &[u8],
    ) -> Result<(), Dropped> {
        let (peer, datagram) = Peer::of(path, datagram, &settings.proxies)?;
        if settings.filter.contains(peer.address().ip()) != settings.filter_allows {
            // Two servers that ban each other would otherwise trade notices for ever.
            if Reply::parse(datagram) != Some(BAN_NOTICE) {
                _ = self.answer_unproven(now, settings, &peer, PendingReply::BanNotice);
            }
            return Err(Dropped::Filtered);
        }
        match Kind::of(datagram).filter(|_| datagram.len() <= Limits::SERVER.datagram) {
            None => Err(Dropped::Malformed),
            Some(Kind::Connectionless) => {
                self.handle_connectionless(now, settings, &peer, datagram)
            }
            Some(Kind::Sealed) => self.handle_sealed(now, settings, &peer, datagram),
            Some(kind) => {
                let route = self.routes.admit(now, peer.key(), kind, datagram);
                if route == Err(Dropped::Flood) {
                    self.evict(now, peer.key(), Arrival::Flooded);
                }
                let (shard, connection) = route?;
                self.forwarder.push(shard, connection, Some(path.next_hop()), datagram);
                Ok(())
            }
        }
    }

    fn handle_connectionless(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        packet: &[u8],
    ) -> Result<(), Dropped> {
        match Request::parse(packet) {
            Some(Request::Challenge { client_challenge }) => {
                let has_offer = settings.encryption != Encryption::Off && asks_for_offer(packet);
                self.answer_unproven(
                    now,
                    settings,
                    peer,
                    PendingReply::JoinChallenge { client_challenge, has_offer },
                )
            }
            Some(Request::Connect(connect)) => self.handle_connect(now, settings, peer, &connect),
            None => {
                let Some(query) = Query::parse(packet) else {
                    return self.handle_sealed_connect(now, settings, peer, packet);
                };
                if !self.challenges.proves_query(now, peer.key(), query.challenge) {
                    return self.answer_unproven(now, settings, peer, PendingReply::QueryChallenge);
                }
                let prefix = settings.prefix_to_limit(peer.address().ip());
                self.queries.admit(now, prefix, &settings.queries)?;
                self.replies.push(peer, PendingReply::Answer(query.topic))?;
                self.stats().queries.add(1);
                Ok(())
            }
        }
    }

    /// There is no limit in total here, since a flood would use it up and every player starts as a
    /// stranger.
    fn answer_unproven(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        pending: PendingReply,
    ) -> Result<(), Dropped> {
        let limiter = match pending {
            PendingReply::JoinChallenge { .. } => &mut self.unproven_joiners,
            _ => &mut self.unproven_others,
        };
        let prefix = settings.prefix_to_limit(peer.address().ip());
        if prefix.is_some_and(|prefix| !limiter.admit(now, prefix, UNPROVEN_RATE)) {
            return Err(Dropped::AddressRate);
        }
        let is_challenge =
            matches!(pending, PendingReply::JoinChallenge { .. } | PendingReply::QueryChallenge);
        self.replies.push(peer, pending)?;
        self.stats().challenges.add(is_challenge.into());
        Ok(())
    }

    /// Has the shard end the connection of `peer`. Its slot stays taken until the `Leave`.
    fn evict(&mut self, now: Time, peer: PeerKey, notice: fn(ConnectionId) -> Arrival) {
        if let Some(&Route { shard, connection, challenge, .. }) = self.routes.evict(peer) {
            self.challenges.note_used(now, peer, challenge, ChallengeStatus::Ended);
            self.entrance.tell(shard.into(), notice(connection));
        }
    }

    fn take_leaves(&mut self, now: Time) {
        for leave in self.entrance.leaves.try_iter() {
            if let Some(route) = self.routes.remove(leave.peer, leave.connection) {
                self.challenges.note_used(now, leave.peer, route.challenge, ChallengeStatus::Ended);
            }
            self.entrance.slots.release(leave.connection.slot, leave.user_id);
        }
        self.stats().routes.set(self.routes.len() as u64);
    }

    fn stats(&self) -> &GateStats {
        self.entrance.stats()
    }
}
