//! The slots and user ids that all gates draw from, without a lock. The spectators' slots come after
//! the players'.

use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};

use super::addresses::SourcePrefix;
use crate::server::link::ConnectionId;
use crate::sync::{AtomicU16, AtomicU64, AtomicUsize};

/// A multicast prefix, which no datagram comes from.
const NO_PREFIX: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Player,
    Spectator,
}

pub struct Slots {
    max_players: usize,
    /// These two by [`Role`].
    claimed: [Bitmap; 2],
    taken: [AtomicUsize; 2],
    /// For each slot.
    generations: Box<[AtomicU16]>,
    shards: Box<[AtomicUsize]>,
    prefixes: Box<[AtomicU64]>,
    /// No slot from here on was ever taken.
    high_water: AtomicUsize,
    clients_per_shard: Box<[AtomicUsize]>,
    user_ids: Bitmap,
    next_user_id: AtomicU16,
}

pub struct Claim {
    pub connection: ConnectionId,
    pub user_id: u16,
    pub shard: usize,
}

impl Slots {
    pub fn new(max_players: usize, spectators: usize, shards: usize) -> Self {
        let slots = max_players + spectators;
        assert!(slots <= u16::MAX.into(), "each slot needs a user id");
        Self {
            max_players,
            claimed: [max_players, spectators].map(Bitmap::new),
            taken: [0, 0].map(AtomicUsize::new),
            generations: (0..slots).map(|_| AtomicU16::new(0)).collect(),
            shards: (0..slots).map(|_| AtomicUsize::new(0)).collect(),
            prefixes: (0..slots).map(|_| AtomicU64::new(NO_PREFIX)).collect(),
            high_water: AtomicUsize::new(0),
            clients_per_shard: (0..shards).map(|_| AtomicUsize::new(0)).collect(),
            user_ids: Bitmap::new(1 << u16::BITS),
            next_user_id: AtomicU16::new(1),
        }
    }

    /// Takes the lowest free slot, on the shard with the fewest clients.
    pub fn claim(&self, role: Role, prefix: SourcePrefix) -> Option<Claim> {
        let first = if role == Role::Player { 0 } else { self.max_players };
        Some(self.occupy(first + self.claimed[role as usize].set_lowest()?, prefix))
    }

    pub fn role_of(&self, slot: u16) -> Role {
        if usize::from(slot) < self.max_players { Role::Player } else { Role::Spectator }
    }

    /// A slot's role, and its place among the slots of that role.
    fn locate(&self, slot: usize) -> (usize, usize) {
        match slot.checked_sub(self.max_players) {
            None => (Role::Player as usize, slot),
            Some(place) => (Role::Spectator as usize, place),
        }
    }

    /// The same for a bot, which has no address.
    pub fn claim_for_bot(&self) -> Option<Claim> {
        self.claim(Role::Player, SourcePrefix(NO_PREFIX))
    }

    pub fn release(&self, slot: u16, user_id: u16) {
        self.vacate(slot.into(), user_id);
        let (role, place) = self.locate(slot.into());
        self.claimed[role].clear(place);
    }

    /// Gives a slot from one holder to the next, without a moment in which others could claim it.
    pub fn pass_on(&self, slot: u16, user_id: u16, prefix: SourcePrefix) -> Claim {
        self.vacate(slot.into(), user_id);
        self.occupy(slot.into(), prefix)
    }

    fn occupy(&self, slot: usize, prefix: SourcePrefix) -> Claim {
        let shard = self.emptiest_shard();
        self.clients_per_shard[shard].fetch_add(1, Relaxed);
        self.taken[self.locate(slot).0].fetch_add(1, Relaxed);
        self.shards[slot].store(shard, Relaxed);
        self.prefixes[slot].store(prefix.0, Relaxed);
        self.high_water.fetch_max(slot + 1, Relaxed);
        let generation = self.generations[slot].fetch_add(1, Relaxed);
        // An id is released before its slot, so whoever holds a slot will find a free one.
        let user_id = loop {
            let id = self.next_user_id.fetch_add(1, Relaxed);
            if id != 0 && self.user_ids.set(id.into()) {
                break id;
            }
        };
        Claim { connection: ConnectionId { slot: slot as u16, generation }, user_id, shard }
    }

    fn vacate(&self, slot: usize, user_id: u16) {
        self.user_ids.clear(user_id.into());
        self.prefixes[slot].store(NO_PREFIX, Relaxed);
        self.clients_per_shard[self.shards[slot].load(Relaxed)].fetch_sub(1, Relaxed);
        self.taken[self.locate(slot).0].fetch_sub(1, Relaxed);
    }

    /// Whether `connection` still has its slot.
    pub fn is_held(&self, ConnectionId { slot, generation }: ConnectionId) -> bool {
        let (role, place) = self.locate(slot.into());
        self.claimed[role].has(place)
            && self.generations[usize::from(slot)].load(Relaxed) == generation.wrapping_add(1)
    }

    pub fn prefix_of(&self, slot: u16) -> SourcePrefix {
        SourcePrefix(self.prefixes[usize::from(slot)].load(Relaxed))
    }

    /// Counts a slot towards its holder's new address, unless it has just been vacated.
    pub fn readdress(&self, slot: u16, from: SourcePrefix, to: SourcePrefix) {
        if from.0 != NO_PREFIX {
            let _ =
                self.prefixes[usize::from(slot)].compare_exchange(from.0, to.0, Relaxed, Relaxed);
        }
    }

    pub fn emptiest_shard(&self) -> usize {
        let shards = 0..self.clients_per_shard.len();
        shards.min_by_key(|&shard| self.clients_per_shard[shard].load(Relaxed)).unwrap_or(0)
    }

    pub fn taken(&self, role: Role) -> usize {
        self.taken[role as usize].load(Relaxed)
    }

    /// A scan of a few microseconds for each connect, which is exact and needs no shared map.
    pub fn held_by(&self, role: Role, prefix: SourcePrefix) -> usize {
        let ever_taken = &self.prefixes[..self.high_water.load(Relaxed)];
        let (players, spectators) = ever_taken.split_at(self.max_players.min(ever_taken.len()));
        [players, spectators][role as usize]
            .iter()
            .filter(|holder| holder.load(Relaxed) == prefix.0)
            .count()
    }
}

struct Bitmap(Box<[AtomicU64]>);

impl Bitmap {
    /// The spare bits of the last word start out set, so they are never handed out.
    fn new(bits: usize) -> Self {
        let word = |first: usize| u64::MAX.unbounded_shl((bits - first) as u32);
        Self((0..bits).step_by(64).map(|first| AtomicU64::new(word(first))).collect())
    }

    /// Returns whether this call set the bit.
    fn set(&self, index: usize) -> bool {
        let bit = 1 << (index % 64);
        self.0[index / 64].fetch_or(bit, AcqRel) & bit == 0
    }

    fn has(&self, index: usize) -> bool {
        self.0[index / 64].load(Relaxed) >> (index % 64) & 1 != 0
    }

    fn clear(&self, index: usize) {
        self.0[index / 64].fetch_and(!(1 << (index % 64)), Release);
    }

    fn set_lowest(&self) -> Option<usize> {
        self.0.iter().enumerate().find_map(|(at, word)| {
            let mut bits = word.load(Relaxed);
            while bits != u64::MAX {
                let lowest = bits.trailing_ones();
                bits = word.fetch_or(1 << lowest, AcqRel);
                if bits >> lowest & 1 == 0 {
                    return Some(at * 64 + lowest as usize);
                }
            }
            None
        })
    }
}
