//! Challenges: a keyed hash that only somebody who receives at an address can know.
//!
//! Nothing is stored to issue one. But a connect stays valid for as long as its challenge does, so
//! the challenges that are used up are remembered for that long. Otherwise a copy that the network
//! delivers late would take a slot for a client that has left.

use std::collections::{HashMap, VecDeque};
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;

use headwater_protocol::time::Time;
use headwater_protocol::wire::query::NO_CHALLENGE;
use siphasher::sip::SipHasher24;

use super::peer::PeerKey;
use crate::server::stats::Refusal;

/// Challenges change this often, and those of the period before are still good.
const PERIOD_NANOS: u64 = 30_000_000_000;
/// Used challenges that are remembered: this many, and two more for each slot.
const MIN_REMEMBERED: usize = 4096;
/// Connections in one period from one port with one client challenge, as by a client that has a
/// constant for that.
const MAX_REUSES: usize = 16;

/// What the challenge in a connect shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChallengeStatus {
    /// It is wrong, too old, or another address's.
    Invalid,
    Valid,
    /// Its connection has ended.
    Ended,
    /// Its connect was refused before.
    Refused(Refusal),
}

type Key = (PeerKey, u32);

pub struct Challenges {
    hasher: SipHasher24,
    used: HashMap<Key, ChallengeStatus>,
    /// The keys of `used` with the period in which each was noted, oldest first.
    by_age: VecDeque<(u64, Key)>,
    capacity: usize,
}

impl Challenges {
    pub fn new(secret: [u8; 16], slots: usize) -> Self {
        let capacity = MIN_REMEMBERED + 2 * slots;
        let (used, by_age) = (HashMap::with_capacity(capacity), VecDeque::with_capacity(capacity));
        Self { hasher: SipHasher24::new_with_key(&secret), used, by_age, capacity }
    }

    /// A key for hash tables, so that nobody can choose addresses that collide.
    pub fn table_key(&self) -> u64 {
        self.hasher.hash(b"tables")
    }

    /// Covers the client's challenge, so each connection from one port gets its own.
    pub fn for_join(&self, now: Time, peer: PeerKey, client_challenge: u32) -> u32 {
        let series = self.join_series(period_of(now), peer, client_challenge);
        series.last().expect("a series has a first challenge")
    }

    pub fn check_join(
        &self,
        now: Time,
        peer: PeerKey,
        client_challenge: u32,
        shown: u32,
    ) -> ChallengeStatus {
        let series = |period| self.join_series(period, peer, client_challenge);
        if !valid_periods(now).into_iter().flat_map(series).any(|issued| issued == shown) {
            return ChallengeStatus::Invalid;
        }
        self.used.get(&(peer, shown)).copied().unwrap_or(ChallengeStatus::Valid)
    }

    /// Notes how a join challenge was used up. The first note stands.
    pub fn note_used(
        &mut self,
        now: Time,
        peer: PeerKey,
        challenge: u32,
        outcome: ChallengeStatus,
    ) {
        let (period, key) = (period_of(now), (peer, challenge));
        if self.used.contains_key(&key) {
            return;
        }
        while let Some(&(noted, oldest)) = self.by_age.front()
            && (noted + 1 < period || self.by_age.len() >= self.capacity)
        {
            self.by_age.pop_front();
            self.used.remove(&oldest);
        }
        self.used.insert(key, outcome);
        self.by_age.push_back((period, key));
    }

    /// Leaves the port out, since browsers carry a challenge from one socket to the next.
    pub fn for_query(&self, now: Time, peer: PeerKey) -> u32 {
        self.issue(period_of(now), hosts_of(peer))
    }

    pub fn proves_query(&self, now: Time, peer: PeerKey, shown: u32) -> bool {
        let is_issued = |period| shown == self.issue(period, hosts_of(peer));
        shown != NO_CHALLENGE && valid_periods(now).into_iter().any(is_issued)
    }

    /// The challenge for a sealed connection that may have moved to `peer`, and the one before it.
    pub fn for_path(&self, now: Time, peer: PeerKey, connection: impl Hash) -> [u64; 2] {
        valid_periods(now).map(|period| self.hash((b"path", period, peer, &connection)))
    }

    /// One word that stands for `peer`: a direct IPv4 address itself, and otherwise a keyed hash.
    #[inline]
    pub fn fingerprint(&self, peer: PeerKey) -> u64 {
        match (peer.socket, peer.claimed) {
            (SocketAddr::V4(it), None) => u64::from(it.ip().to_bits()) << 16 | u64::from(it.port()),
            _ => self.hash((b"peer", peer)) | 1 << 63,
        }
    }

    /// The challenges for one client challenge: those that are used up, then the one to issue.
    fn join_series(
        &self,
        period: u64,
        peer: PeerKey,
        client_challenge: u32,
    ) -> impl Iterator<Item = u32> {
        let first = self.issue(period, (peer, client_challenge));
        let next = move |&last: &u32| {
            self.used.contains_key(&(peer, last)).then(|| self.issue(period, last))
        };
        std::iter::successors(Some(first), next).take(MAX_REUSES)
    }

    fn issue(&self, period: u64, subject: impl Hash) -> u32 {
        // Clients send 0 and -1 to ask for a challenge.
        (self.hash((period, subject)) as u32).clamp(1, NO_CHALLENGE - 1)
    }

    fn hash(&self, subject: impl Hash) -> u64 {
        let mut hasher = self.hasher;
        subject.hash(&mut hasher);
        hasher.finish()
    }
}

fn hosts_of(peer: PeerKey) -> impl Hash {
    (peer.socket.ip(), peer.claimed.map(|claimed| claimed.ip()))
}

fn period_of(now: Time) -> u64 {
    now.as_nanos() / PERIOD_NANOS
}

fn valid_periods(now: Time) -> [u64; 2] {
    [period_of(now), period_of(now).wrapping_sub(1)]
}
