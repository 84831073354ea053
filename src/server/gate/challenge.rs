//! Stateless challenges: a keyed hash that only somebody who receives at an address can know.

use std::hash::{Hash, Hasher};
use std::net::SocketAddr;

use siphasher::sip::SipHasher24;

use crate::time::Time;
use crate::wire::query::NO_CHALLENGE;

/// Challenges change this often, and those of the period before are still good.
const PERIOD_NANOS: u64 = 30_000_000_000;

#[derive(Clone, Copy)]
pub struct Challenges(SipHasher24);

impl Challenges {
    pub fn new(secret: [u8; 16]) -> Self {
        Self(SipHasher24::new_with_key(&secret))
    }

    /// A seed for hash tables, so that nobody can choose addresses that collide.
    pub fn table_key(&self) -> u64 {
        self.0.hash(b"tables")
    }

    /// Covers the client's challenge, so each connection from one port gets its own.
    pub fn for_join(&self, now: Time, peer: SocketAddr, client_challenge: u32) -> u32 {
        self.issue(period_of(now), (peer.ip(), peer.port(), client_challenge))
    }

    pub fn proves_join(
        &self,
        now: Time,
        peer: SocketAddr,
        client_challenge: u32,
        shown: u32,
    ) -> bool {
        self.verify(now, (peer.ip(), peer.port(), client_challenge), shown)
    }

    /// Leaves the port out, since browsers carry a challenge from one socket to the next.
    pub fn for_query(&self, now: Time, peer: SocketAddr) -> u32 {
        self.issue(period_of(now), peer.ip())
    }

    pub fn proves_query(&self, now: Time, peer: SocketAddr, shown: u32) -> bool {
        shown != NO_CHALLENGE && self.verify(now, peer.ip(), shown)
    }

    fn verify(&self, now: Time, subject: impl Hash + Copy, shown: u32) -> bool {
        let period = period_of(now);
        shown == self.issue(period, subject) || shown == self.issue(period.wrapping_sub(1), subject)
    }

    fn issue(&self, period: u64, subject: impl Hash) -> u32 {
        let mut hasher = self.0;
        (period, subject).hash(&mut hasher);
        // Clients send 0 and -1 to ask for a challenge.
        (hasher.finish() as u32).clamp(1, NO_CHALLENGE - 1)
    }
}

fn period_of(now: Time) -> u64 {
    now.as_nanos() / PERIOD_NANOS
}
