//! A run of wire indices, and which world entity has each.
//!
//! No copy of any snapshot is kept. An index knows the ticks at which its entity entered and left,
//! and is not reused before the leaving is acknowledged. So whichever tick a client has
//! acknowledged, those two numbers say whether it has the entity.

use super::byte_set::ByteSet;
use crate::cache::prefetch;
use crate::world::id::{EntityId, IdSpace};

/// An assigned index that snapshots still have to mention, with all that they need in one word.
#[derive(Clone, Copy)]
pub struct IndexEntry(u32);

impl IndexEntry {
    const ENTERING: u32 = 1 << 8;
    const LEAVING: u32 = 1 << 9;
    const DESTROYED: u32 = 1 << 10;
    const KEY_SHIFT: u32 = u32::BITS - IdSpace::INDEX_BITS;

    /// The entity's index in the world.
    #[inline(always)]
    pub fn key(self) -> u32 {
        self.0 >> Self::KEY_SHIFT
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

    /// Whether the snapshot that the client has acknowledged lacks the entity.
    #[inline(always)]
    pub fn is_entering(self) -> bool {
        self.0 & Self::ENTERING != 0
    }

    #[inline(always)]
    pub fn is_leaving(self) -> bool {
        self.0 & Self::LEAVING != 0
    }

    /// Whether it leaves because it no longer exists.
    #[inline(always)]
    pub fn is_destroyed(self) -> bool {
        self.0 & Self::DESTROYED != 0
    }
}

const _: () = assert!(IndexEntry::DESTROYED < 1 << IndexEntry::KEY_SHIFT);

/// What became of an entity that was to enter.
#[derive(Clone, Copy)]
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

pub struct IndexTable {
    /// By rising place, which is the order of records on the wire.
    entries: Vec<IndexEntry>,
    /// The ticks of the earliest and the latest change that the client has yet to acknowledge.
    oldest_change: u32,
    newest_change: u32,
    holders: Box<Holders>,
}

/// Who has each place, or last had it. Only entering and leaving read this.
struct Holders {
    /// The places that have an entry.
    in_use: ByteSet,
    /// Those of them whose entity is out of view.
    leaving: ByteSet,
    /// Where the search for a place goes on: round robin reuses roughly the oldest.
    reuse_from: u8,
    /// The low half of each holder's index, to be searched with vector compares.
    tags: [u16; 256],
    assignments: Box<[Assignment]>,
}

#[derive(Clone, Copy)]
struct Assignment {
    id: EntityId,
    entered: u32,
    left: u32,
}

/// The `oldest_change` of a table that has none.
const NEVER: u32 = u32::MAX;

impl IndexTable {
    /// With up to 255 places.
    pub fn new(capacity: usize) -> Self {
        let unused = Assignment { id: EntityId::NOBODY, entered: 0, left: 0 };
        Self {
            entries: Vec::with_capacity(capacity),
            oldest_change: NEVER,
            newest_change: 0,
            holders: Box::new(Holders {
                in_use: ByteSet::default(),
                leaving: ByteSet::default(),
                reuse_from: 0,
                tags: [unused.id.index as u16; _],
                assignments: vec![unused; capacity].into(),
            }),
        }
    }

    #[inline]
    pub fn entries(&self) -> &[IndexEntry] {
        &self.entries
    }

    /// The entries that are in view.
    #[inline]
    pub fn members(&self) -> impl Iterator<Item = IndexEntry> {
        self.entries.iter().copied().filter(|entry| !entry.is_leaving())
    }

    /// The entry of the entity with the world index `key`.
    #[inline]
    pub fn entry(&self, key: u32) -> Option<IndexEntry> {
        // No early exit and no branch, so the compiler compares a vector of entries at a time. The
        // sum has at most one term, and no entry is all ones.
        let matching = self.entries.iter().map(|it| if it.key() == key { !it.0 } else { 0 });
        Some(matching.sum()).filter(|&sum: &u32| sum != 0).map(|sum| IndexEntry(!sum))
    }

    /// Whether `place` belongs to an entity in view.
    pub fn is_in_view(&self, place: u8) -> bool {
        self.holders.in_use.contains(place) && !self.holders.leaving.contains(place)
    }

    /// The entity that has `place`, or last had it.
    pub fn holder(&self, place: u8) -> EntityId {
        self.holders.assignments[usize::from(place)].id
    }

    /// The tick in which `id` left the view: [`NEVER`] while it is in it, and 0 if it is unknown.
    pub fn had_until(&self, id: EntityId) -> u32 {
        let place = self.holders.place_of(id.index).filter(|&place| self.holder(place) == id);
        place.map_or(0, |place| self.holders.assignments[usize::from(place)].left)
    }

    /// Whether the client knows of every entering and leaving.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.oldest_change == NEVER
    }

    /// Starts loading what a snapshot reads, and if it `will_assign`, what that searches.
    #[inline]
    pub fn prefetch(&self, will_assign: bool) {
        prefetch(self.entries());
        if will_assign {
            prefetch(&*self.holders);
        } else if !self.is_settled() {
            prefetch(&self.holders.in_use);
            prefetch(&self.holders.leaving);
        }
    }

    /// Takes an entity into view as of `tick`.
    pub fn assign(&mut self, id: EntityId, tick: u32) -> Admission {
        let holders = &mut *self.holders;
        let known = holders.place_of(id.index);
        if known.is_some_and(|place| holders.in_use.contains(place)) {
            return Admission::TooSoon;
        }
        let Some(place) = known.filter(|&it| holders.suits(it, id)).or_else(|| holders.vacant(id))
        else {
            return Admission::NoIndex;
        };
        if let Some(unsuited) = known.filter(|&it| it != place) {
            holders.forget(unsuited);
        }
        let assignment = Assignment { id, entered: tick, left: NEVER };
        let last = std::mem::replace(&mut holders.assignments[usize::from(place)], assignment);
        holders.tags[usize::from(place)] = id.index as u16;
        holders.in_use.set(place, true);

        let entry = id.index << IndexEntry::KEY_SHIFT | IndexEntry::ENTERING | u32::from(place);
        self.entries.insert(self.position(place), IndexEntry(entry));
        self.note_change(tick);
        match last.id == id {
            true => Admission::Returned { place, entered: last.entered },
            false => Admission::New { place },
        }
    }

    /// Takes the member at `place` out of view as of `tick`.
    pub fn remove(&mut self, place: u8, tick: u32, destroyed: bool) {
        let position = self.position(place);
        self.entries[position].0 |=
            IndexEntry::LEAVING | if destroyed { IndexEntry::DESTROYED } else { 0 };
        self.holders.leaving.set(place, true);
        self.holders.assignments[usize::from(place)].left = tick;
        self.note_change(tick);
    }

    /// Forgets the changes that a client with the snapshot `ack` knows of.
    #[inline]
    pub fn settle(&mut self, ack: u32) {
        if ack >= self.oldest_change {
            if ack >= self.newest_change { self.settle_all() } else { self.settle_some(ack) }
        }
    }

    /// The usual case, in which no assignment has to be loaded and no branch guessed.
    fn settle_all(&mut self) {
        let mut kept = 0;
        for at in 0..self.entries.len() {
            let entry = self.entries[at];
            self.entries[kept] = IndexEntry(entry.0 & !IndexEntry::ENTERING);
            kept += usize::from(!entry.is_leaving());
        }
        self.entries.truncate(kept);
        self.holders.in_use.remove_all(std::mem::take(&mut self.holders.leaving));
        self.oldest_change = NEVER;
    }

    fn settle_some(&mut self, ack: u32) {
        let holders = &mut *self.holders;
        self.oldest_change = NEVER;
        self.entries.retain_mut(|entry| {
            if !entry.is_unsettled() {
                return true;
            }
            let assignment = &holders.assignments[usize::from(entry.place())];
            if entry.is_leaving() && ack >= assignment.left {
                holders.leaving.set(entry.place(), false);
                holders.in_use.set(entry.place(), false);
                return false;
            }
            if ack >= assignment.entered {
                entry.0 &= !IndexEntry::ENTERING;
            }
            if entry.is_unsettled() {
                let change = if entry.is_entering() { assignment.entered } else { assignment.left };
                self.oldest_change = self.oldest_change.min(change);
            }
            true
        });
    }

    /// Empties the view for a full update, which makes the client forget every entity. Its members
    /// count as having left at `tick`.
    pub fn empty(&mut self, tick: u32) {
        for entry in self.entries.drain(..).filter(|entry| !entry.is_leaving()) {
            self.holders.assignments[usize::from(entry.place())].left = tick;
        }
        (self.holders.in_use, self.holders.leaving) = Default::default();
        self.oldest_change = NEVER;
    }

    #[inline]
    fn position(&self, place: u8) -> usize {
        self.holders.in_use.rank(place)
    }

    #[inline]
    fn note_change(&mut self, tick: u32) {
        (self.oldest_change, self.newest_change) = (self.oldest_change.min(tick), tick);
    }
}

impl Holders {
    /// The place of the last entity that had the world index `key`.
    #[inline]
    fn place_of(&self, key: u32) -> Option<u8> {
        const CHUNK: usize = 32;
        let holds = |&place: &usize| {
            self.tags[place] == key as u16
                && self.assignments.get(place).is_some_and(|it| it.id.index == key)
        };
        let chunks = self.tags.as_chunks::<CHUNK>().0.iter().zip((0..).step_by(CHUNK));
        chunks
            .filter(|(chunk, _)| chunk.iter().fold(false, |any, &tag| any | (tag == key as u16)))
            .find_map(|(_, first)| (first..first + CHUNK).find(holds))
            .map(|place| place as u8)
    }

    /// A client that keeps entities which have left would take another with the same serial for one.
    #[inline]
    fn suits(&self, place: u8, id: EntityId) -> bool {
        let last = self.assignments[usize::from(place)];
        last.id == id || last.id.serial() != id.serial() || last.entered == 0
    }

    /// Makes the place's holder unknown by its index, and keeps its serial.
    fn forget(&mut self, place: u8) {
        let tag = &mut self.tags[usize::from(place)];
        *tag = !*tag;
    }

    fn vacant(&mut self, id: EntityId) -> Option<u8> {
        let mut places = (self.reuse_from..self.assignments.len() as u8).chain(0..self.reuse_from);
        let place = places.find(|&it| !self.in_use.contains(it) && self.suits(it, id))?;
        self.reuse_from = place + 1;
        Some(place)
    }
}
