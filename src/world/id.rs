//! Entity ids. They follow from slots and spawners, never from where or when a shard ran, so
//! they are the same however many shards there are.
//!
//! ```text
//! index:  0 ── players, by slot ── level entities, in order ── the first spawn of each ── the second … ── cameras
//! ```
//!
//! Few have more than one or two spawns alive, so the indices in use lie close together.

use headwater_protocol::wire::entities::SERIAL_BITS;

/// Entities that a game may create while a level starts.
pub const MAX_LEVEL_ENTITIES: u32 = 4096;
/// Live entities that one player or level entity may have spawned, also through one another.
pub const MAX_SPAWNED: u32 = u16::BITS;

/// Names one entity for its whole life. Once the entity is gone, its id finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId {
    pub(crate) index: u32,
    /// The tick of birth tells apart the entities that have had this index.
    pub(crate) born: u32,
}

impl EntityId {
    /// The source of what a console command does, and an id that no entity has.
    pub(crate) const NOBODY: Self = Self { index: u32::MAX, born: 0 };

    /// The index, and above it the tick of birth.
    #[inline]
    pub(crate) fn to_word(self) -> u64 {
        u64::from(self.born) << 32 | u64::from(self.index)
    }

    #[inline]
    pub(crate) fn from_word(word: u64) -> Self {
        Self { index: word as u32, born: (word >> 32) as u32 }
    }

    /// What tells it from other holders of a wire index. It is the same for all clients, so that
    /// they can share the record with which it enters a view.
    #[inline]
    pub(crate) fn serial(self) -> u16 {
        (self.born.wrapping_add(self.index.wrapping_mul(397)) % (1 << SERIAL_BITS)) as u16
    }
}

/// The layout of indices on a server with a given number of slots.
#[derive(Clone, Copy, Debug)]
pub struct IdSpace {
    pub players: u32,
}

impl IdSpace {
    /// Every index fits in this many bits.
    pub const INDEX_BITS: u32 = 21;

    /// Players and level entities: those that limits are counted for.
    pub const fn roots(self) -> u32 {
        self.players + MAX_LEVEL_ENTITIES
    }

    pub const fn indices(self) -> usize {
        self.camera().index as usize + 1
    }

    /// What every spectator views the world as. No entity has this index, so nothing is addressed to it.
    pub const fn camera(self) -> EntityId {
        EntityId { index: self.roots() * (1 + MAX_SPAWNED), born: 0 }
    }

    pub fn is_player(self, index: u32) -> bool {
        index < self.players
    }

    pub fn spawned(self, root: u32, counter: u32) -> u32 {
        self.roots() * (1 + counter) + root
    }

    /// The root and counter of a spawned entity.
    pub fn spawner(self, index: u32) -> Option<(u32, u32)> {
        let offset = index.checked_sub(self.roots())?;
        Some((offset % self.roots(), offset / self.roots()))
    }

    pub fn root(self, index: u32) -> u32 {
        index % self.roots()
    }
}

const _: () = assert!(IdSpace { players: 65_535 }.indices() < 1 << IdSpace::INDEX_BITS);
