//! Groups: the teams, squads and roles of a game, as the bits of one word.

use super::table::SparseTable;

/// The set of groups that admits every player, also one who is in no group.
pub const EVERYONE: u64 = u64::MAX;

/// Whether the set `allowed` admits a player who is in `groups`.
#[inline(always)]
pub fn admits(allowed: u64, groups: u64) -> bool {
    (allowed & groups != 0) | (allowed == EVERYONE)
}

/// A player's groups, and those before their last change. A client picks up a notice some ticks
/// after it was raised, and what counts is where its player was then.
#[derive(Clone, Copy, Default)]
pub struct Membership {
    pub now: u64,
    before: u64,
    since: u32,
}

impl Membership {
    pub fn always(groups: u64) -> Self {
        Self { now: groups, before: groups, since: 0 }
    }

    pub fn change(&mut self, groups: u64, tick: u32) {
        *self = Self { now: groups, before: self.now, since: tick };
    }

    #[inline]
    pub fn at(&self, tick: u32) -> u64 {
        if tick < self.since { self.before } else { self.now }
    }

    /// The groups that it has been in at any time after `tick`.
    #[inline]
    pub fn after(&self, tick: u32) -> u64 {
        self.at(tick + 1) | self.now
    }
}

/// Every entity's `seen_by`, by index. While a game hides nothing, the table is never touched.
pub struct Masks {
    /// The complement, so that zeros hide nothing.
    hidden_from: SparseTable<u64>,
    /// Entities that are hidden from anybody.
    in_use: usize,
}

impl Masks {
    pub fn new(indices: usize) -> Self {
        Self { hidden_from: SparseTable::zeroed(indices), in_use: 0 }
    }

    pub fn set(&mut self, index: u32, seen_by: u64) {
        let before = std::mem::replace(&mut self.hidden_from[index as usize], !seen_by);
        self.in_use = self.in_use + usize::from(seen_by != EVERYONE) - usize::from(before != 0);
    }

    /// Leaves `index` as its next entity expects to find it.
    pub fn clear(&mut self, index: u32) {
        if self.seen_by(index) != EVERYONE {
            self.set(index, EVERYONE);
        }
    }

    #[inline(always)]
    pub fn hide_any(&self) -> bool {
        self.in_use > 0
    }

    #[inline(always)]
    pub fn seen_by(&self, index: u32) -> u64 {
        if self.hide_any() { !self.hidden_from[index as usize] } else { EVERYONE }
    }

    /// Whether a player who is in `groups` may see the entity.
    #[inline(always)]
    pub fn shows(&self, index: u32, groups: u64) -> bool {
        admits(self.seen_by(index), groups)
    }
}
