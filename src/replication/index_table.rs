//! A run of wire indices, and which world entity has each.
//!
//! No copy of any snapshot is kept. An index knows the ticks at which its entity entered and left,
//! and is not reused before the leaving is acknowledged. So whichever tick a client has
//! acknowledged, those two numbers say whether it has the entity.

use arrayvec::ArrayVec;
use headwater_protocol::wire::entities::SERIAL_BITS;

use super::MAX_VIEW_SIZE;
use crate::cache::prefetch;
use crate::world::id::{EntityId, IdSpace};

/// An assigned index that snapshots still have to mention, in one word.
#[derive(Clone, Copy)]
pub struct IndexEntry(u32);

const _: () = assert!(IdSpace::INDEX_BITS + 10 <= u32::BITS);

impl IndexEntry {
    const ENTERING: u32 = 1 << 8;
    const LEAVING: u32 = 1 << 9;

    /// The entity's index in the world.
    #[inline(always)]
    pub fn key(self) -> u32 {
        self.0 >> 10
    }

    /// Its place in the table.
    #[inline(always)]
    pub fn place(self) -> u8 {
        self.0 as u8
    }

    /// Whether the client has yet to acknowledge its entering or leaving.
    #[inline(always)]
    pub fn is_unsettled(self) -> bool {
        self.0 & (Self::ENTERING | Self::LEAVING) != 0
    }

    #[inline(always)]
    fn is_leaving(self) -> bool {
        self.0 & Self::LEAVING != 0
    }
}

/// The entity that has a wire index, or last had it.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub id: EntityId,
    pub entered: u32,
    /// `Assignment::STAYING` while it is in view.
    pub left: u32,
    pub serial: u16,
    /// It left because it no longer exists.
    pub destroyed: bool,
}

impl Assignment {
    const STAYING: u32 = u32::MAX;

    #[inline]
    pub fn is_in_view(&self) -> bool {
        self.left == Self::STAYING
    }
}

/// What became of an entity that was to enter.
pub enum Admission {
    /// It has an index that was somebody else's, or nobody's.
    New { place: u8 },
    /// It has the index again that it last entered with at that tick.
    Returned { place: u8, entered: u32 },
    /// Its own leaving is not yet acknowledged.
    TooSoon,
    /// Every index is in use.
    NoIndex,
}

/// In this order, a snapshot reads only the start.
#[repr(C)]
pub struct IndexTable {
    /// Each assigned entity's world index again, dense, to be searched with vector compares.
    keys: Vec<u32>,
    assignments: Vec<Assignment>,
    /// The tick of the latest entering or leaving that is unsettled, or 0.
    unsettled: u32,
    pub first_index: u16,
    /// Where the search for an index to reuse goes on: round robin reuses roughly the oldest.
    reuse_from: u8,
    capacity: u8,
    /// By rising place, which is the order of records on the wire.
    pub entries: ArrayVec<IndexEntry, MAX_VIEW_SIZE>,
}

impl IndexTable {
    pub fn new(first_index: u16, capacity: usize) -> Self {
        Self {
            entries: ArrayVec::new(),
            first_index,
            unsettled: 0,
            reuse_from: 0,
            capacity: capacity as u8,
            keys: Vec::with_capacity(capacity),
            assignments: Vec::with_capacity(capacity),
        }
    }

    #[inline]
    pub fn assignment(&self, place: u8) -> &Assignment {
        &self.assignments[usize::from(place)]
    }

    /// Whether the client knows of every entering and leaving.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.unsettled == 0
    }

    /// The entries that are in view.
    #[inline]
    pub fn members(&self) -> impl Iterator<Item = IndexEntry> {
        self.entries.iter().copied().filter(|entry| !entry.is_leaving())
    }

    /// Starts loading the assignments that a snapshot reads, and what `admitting` more of them does.
    #[inline]
    pub fn prefetch_assignments(&self, admitting: bool) {
        if self.unsettled != 0 {
            let unsettled = self.entries.iter().filter(|entry| entry.is_unsettled());
            unsettled.for_each(|entry| prefetch(self.assignment(entry.place())));
        }
        if admitting {
            prefetch(self.keys.as_slice());
            let oldest =
                &self.assignments[usize::from(self.reuse_from).min(self.assignments.len())..];
            prefetch(&oldest[..oldest.len().min(12)]);
        }
    }

    /// The wire index and serial of `id`, if it is in view.
    pub fn find(&self, id: EntityId) -> Option<(u16, u16)> {
        let place = self.place_of(id.index)?;
        let assignment = self.assignment(place);
        let index = self.first_index + u16::from(place);
        (assignment.id == id && assignment.is_in_view()).then_some((index, assignment.serial))
    }

    /// Takes an entity into view as of `tick`, for a client that has acknowledged `ack`.
    pub fn assign(&mut self, id: EntityId, tick: u32, ack: u32) -> Admission {
        let known = self.place_of(id.index);
        let Some(place) = known.or_else(|| self.vacant_place(ack)) else {
            return Admission::NoIndex;
        };
        let assignment = &mut self.assignments[usize::from(place)];
        if assignment.left > ack {
            return Admission::TooSoon;
        }
        let (admission, serial) = if assignment.id == id {
            (Admission::Returned { place, entered: assignment.entered }, assignment.serial)
        } else {
            (Admission::New { place }, (assignment.serial + 1) % (1 << SERIAL_BITS))
        };
        *assignment =
            Assignment { id, entered: tick, left: Assignment::STAYING, serial, destroyed: false };
        self.keys[usize::from(place)] = id.index;
        let position = self.entries.partition_point(|entry| entry.place() < place);
        self.entries
            .insert(position, IndexEntry(id.index << 10 | IndexEntry::ENTERING | u32::from(place)));
        self.unsettled = tick;
        admission
    }

    /// Takes the member at `position` in `entries` out of view as of `tick`.
    pub fn remove(&mut self, position: usize, tick: u32, destroyed: bool) {
        let entry = &mut self.entries[position];
        entry.0 |= IndexEntry::LEAVING;
        self.unsettled = tick;
        let assignment = &mut self.assignments[usize::from(entry.place())];
        (assignment.left, assignment.destroyed) = (tick, destroyed);
    }

    /// Forgets the changes that a client with the snapshot `ack` knows of.
    #[inline]
    pub fn settle(&mut self, ack: u32) {
        if self.unsettled == 0 {
            return;
        }
        // Usually the client knows of them all, and no assignment has to be looked at.
        let (all, mut kept) = (ack >= self.unsettled, 0);
        for position in 0..self.entries.len() {
            let entry = self.entries[position];
            let known = all
                || entry.is_unsettled() && {
                    let assignment = self.assignment(entry.place());
                    ack >= if entry.is_leaving() { assignment.left } else { assignment.entered }
                };
            self.entries[kept] =
                if known { IndexEntry(entry.0 & !IndexEntry::ENTERING) } else { entry };
            kept += usize::from(!(known & entry.is_leaving()));
        }
        self.entries.truncate(kept);
        self.unsettled = if all { 0 } else { self.unsettled };
    }

    /// Empties the view for a full update, which makes the client forget every entity.
    pub fn empty(&mut self) {
        self.assignments.iter_mut().for_each(|assignment| assignment.left = 0);
        self.entries.clear();
        self.unsettled = 0;
    }

    fn place_of(&self, key: u32) -> Option<u8> {
        // No early exit and no branch, so the compiler compares a vector of keys at a time.
        let numbered = self.keys.iter().zip(1u32..);
        let number =
            numbered.fold(0, |found, (&it, number)| found | if it == key { number } else { 0 });
        Some(number.checked_sub(1)? as u8)
    }

    fn vacant_place(&mut self, ack: u32) -> Option<u8> {
        if self.assignments.len() < usize::from(self.capacity) {
            let id = EntityId::NOBODY;
            self.assignments.push(Assignment {
                id,
                entered: 0,
                left: 0,
                serial: 0,
                destroyed: true,
            });
            self.keys.push(id.index);
            return Some((self.assignments.len() - 1) as u8);
        }
        let mut places = (self.reuse_from..self.capacity).chain(0..self.reuse_from);
        let place = places.find(|&place| self.assignment(place).left <= ack)?;
        self.reuse_from = place + 1;
        Some(place)
    }
}
