//! A run of wire indices, and which world entity has each.
//!
//! No copy of any snapshot is kept. An index knows the ticks at which its entity entered and left,
//! and is not reused before the leaving is acknowledged. So whichever tick a client has
//! acknowledged, those two numbers say whether it has the entity.

use super::byte_set::ByteSet;
use crate::cache::{prefetch, prefetch_page};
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

    /// Its place if it is settled, and otherwise 256 or more beyond that.
    #[inline(always)]
    pub fn settled_place(self) -> u32 {
        self.0 % (1 << Self::KEY_SHIFT)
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
    /// The entries that are in view.
    member_count: u8,
    /// Where the search for a place goes on: round robin reuses roughly the oldest.
    reuse_from: u8,
    /// By place.
    assignments: Box<[Assignment]>,
    holders: Box<Holders>,
}

/// Who has each place, or last had it, in a form that is small enough to load as a whole. Only
/// entering and leaving read this.
struct Holders {
    /// The places that have an entry.
    in_use: ByteSet,
    /// Those of them whose entity is out of view.
    leaving: ByteSet,
    /// The low half of each holder's index, to be searched with vector compares.
    tags: [u16; 256],
    /// The tick in which each holder entered or, if it has, left.
    changed: [u32; 256],
}

#[derive(Clone, Copy)]
struct Assignment {
    id: EntityId,
    entered: u32,
}

/// The vacant places that are loaded ahead of a selection.
const LIKELY_ENTERING: usize = 16;
/// The `oldest_change` of a table that has none.
const NEVER: u32 = u32::MAX;

impl IndexTable {
    /// With up to 255 places.
    pub fn new(capacity: usize) -> Self {
        let unused = Assignment { id: EntityId::NOBODY, entered: 0 };
        Self {
            entries: Vec::with_capacity(capacity),
            oldest_change: NEVER,
            newest_change: 0,
            member_count: 0,
            reuse_from: 0,
            assignments: vec![unused; capacity].into(),
            holders: Box::new(Holders {
                in_use: ByteSet::default(),
                leaving: ByteSet::default(),
                tags: [unused.id.index as u16; _],
                changed: [0; _],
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

    #[inline]
    pub fn places_in_view(&self) -> ByteSet {
        let mut places = self.holders.in_use;
        places.remove_all(self.holders.leaving);
        places
    }

    #[inline]
    pub fn member_count(&self) -> usize {
        self.member_count.into()
    }

    /// In a table of players, the slot of the member at `place`.
    #[inline]
    pub fn slot_at(&self, place: u8) -> u16 {
        self.holders.tags[usize::from(place)]
    }

    /// The entity that has `place`, or last had it.
    pub fn holder(&self, place: u8) -> EntityId {
        self.assignments[usize::from(place)].id
    }

    /// The tick in which `id` left the view: [`NEVER`] while it is in it, and 0 if it is unknown.
    pub fn had_until(&self, id: EntityId) -> u32 {
        match self.place_of(id.index).filter(|&place| self.holder(place) == id) {
            Some(place) if self.is_in_view(place) => NEVER,
            Some(place) => self.holders.changed[usize::from(place)],
            None => 0,
        }
    }

    /// Whether the client knows of every entering and leaving.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.oldest_change == NEVER
    }

    /// As [`prefetch_page`], for each allocation that [`prefetch`](Self::prefetch) reads.
    #[inline]
    pub fn prefetch_pages(&self, will_assign: bool) {
        prefetch_page(self.entries());
        if will_assign || !self.is_settled() {
            prefetch_page(&*self.holders);
        }
        if will_assign {
            prefetch_page(&self.assignments[self.reuse_from.into()..]);
        }
    }

    /// Starts loading what a snapshot for a client with `ack` reads, and if it `will_assign`, what
    /// that searches.
    #[inline]
    pub fn prefetch(&self, ack: u32, will_assign: bool) {
        prefetch(self.entries());
        let Holders { in_use, leaving, tags, changed } = &*self.holders;
        if will_assign || ack >= self.oldest_change {
            prefetch(in_use);
            prefetch(leaving);
        }
        if will_assign || (self.oldest_change..self.newest_change).contains(&ack) {
            prefetch(&changed[..self.assignments.len()]);
        }
        if will_assign {
            prefetch(tags);
            let next = &self.assignments[self.reuse_from.into()..];
            prefetch(&next[..next.len().min(LIKELY_ENTERING)]);
        }
    }

    /// Takes an entity into view as of `tick`.
    pub fn assign(&mut self, id: EntityId, tick: u32) -> Admission {
        let admission = self.assign_unsorted(id, tick);
        if let Admission::New { place } | Admission::Returned { place, .. } = admission
            && let Some(entry) = self.entries.pop()
        {
            self.entries.insert(self.position(place), entry);
        }
        admission
    }

    /// As [`assign`](Self::assign), but the entry goes last, so the others keep their positions.
    /// Until [`sort`](Self::sort), only this and [`remove_at`](Self::remove_at) may change the table.
    #[inline]
    pub fn assign_unsorted(&mut self, id: EntityId, tick: u32) -> Admission {
        let known = self.place_of(id.index);
        if known.is_some_and(|place| self.holders.in_use.contains(place)) {
            return Admission::TooSoon;
        }
        let Some(place) = known.filter(|&it| self.suits(it, id)).or_else(|| self.vacant(id)) else {
            return Admission::NoIndex;
        };
        let (holders, at) = (&mut *self.holders, usize::from(place));
        if let Some(unsuited) = known.filter(|&it| it != place) {
            // Its holder can then no longer be found by its index, but keeps its serial.
            holders.tags[usize::from(unsuited)] ^= u16::MAX;
        }
        let last = std::mem::replace(&mut self.assignments[at], Assignment { id, entered: tick });
        (holders.tags[at], holders.changed[at]) = (id.index as u16, tick);
        holders.in_use.set(place, true);

        let entry = id.index << IndexEntry::KEY_SHIFT | IndexEntry::ENTERING | u32::from(place);
        self.entries.push(IndexEntry(entry));
        self.member_count += 1;
        self.note_change(tick);
        match last.id == id {
            true => Admission::Returned { place, entered: last.entered },
            false => Admission::New { place },
        }
    }

    /// Puts the entries in the order of their places.
    pub fn sort(&mut self) {
        let mut by_place = [IndexEntry(0); 256];
        self.entries.iter().for_each(|&entry| by_place[usize::from(entry.place())] = entry);
        self.entries.clear();
        let sorted = self.holders.in_use.iter().map(|place| by_place[usize::from(place)]);
        sorted.for_each(|entry| self.entries.push(entry));
    }

    /// Takes the member at `place` out of view as of `tick`.
    pub fn remove(&mut self, place: u8, tick: u32, destroyed: bool) {
        self.remove_at(self.position(place), tick, destroyed);
    }

    /// The same, by its position among the entries.
    #[inline]
    pub fn remove_at(&mut self, position: usize, tick: u32, destroyed: bool) {
        let place = self.entries[position].place();
        self.member_count -= u8::from(!self.entries[position].is_leaving());
        self.entries[position].0 |=
            IndexEntry::LEAVING | if destroyed { IndexEntry::DESTROYED } else { 0 };
        self.holders.leaving.set(place, true);
        self.holders.changed[usize::from(place)] = tick;
        self.note_change(tick);
    }

    /// Forgets the changes that a client with the snapshot `ack` knows of.
    #[inline]
    pub fn settle(&mut self, ack: u32) {
        if ack >= self.oldest_change {
            if ack >= self.newest_change { self.settle_all() } else { self.settle_some(ack) }
        }
    }

    /// The usual case, in which no tick has to be loaded and no branch guessed.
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
            let at = usize::from(entry.place());
            let mut change = holders.changed[at];
            if ack >= change {
                entry.0 &= !IndexEntry::ENTERING;
                holders.leaving.set(entry.place(), false);
                holders.in_use.set(entry.place(), !entry.is_leaving());
                return !entry.is_leaving();
            }
            if entry.is_entering() && entry.is_leaving() {
                match self.assignments[at].entered {
                    entered if ack >= entered => entry.0 &= !IndexEntry::ENTERING,
                    entered => change = entered,
                }
            }
            self.oldest_change = self.oldest_change.min(change);
            true
        });
    }

    /// Empties the view for a full update, which makes the client forget every entity. Its members
    /// count as having left at `tick`.
    pub fn empty(&mut self, tick: u32) {
        for entry in self.entries.drain(..).filter(|entry| !entry.is_leaving()) {
            self.holders.changed[usize::from(entry.place())] = tick;
        }
        (self.holders.in_use, self.holders.leaving) = Default::default();
        (self.oldest_change, self.member_count) = (NEVER, 0);
    }

    #[inline]
    fn position(&self, place: u8) -> usize {
        self.holders.in_use.rank(place)
    }

    #[inline]
    fn note_change(&mut self, tick: u32) {
        (self.oldest_change, self.newest_change) = (self.oldest_change.min(tick), tick);
    }

    /// The place of the last entity that had the world index `key`.
    #[inline]
    fn place_of(&self, key: u32) -> Option<u8> {
        const CHUNK: usize = 32;
        let holds = |&place: &usize| {
            self.holders.tags[place] == key as u16
                && self.assignments.get(place).is_some_and(|it| it.id.index == key)
        };
        let chunks = self.holders.tags.as_chunks::<CHUNK>().0.iter().zip((0..).step_by(CHUNK));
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

    fn vacant(&mut self, id: EntityId) -> Option<u8> {
        let mut places = (self.reuse_from..self.assignments.len() as u8).chain(0..self.reuse_from);
        let place = places.find(|&it| !self.holders.in_use.contains(it) && self.suits(it, id))?;
        self.reuse_from = place + 1;
        Some(place)
    }
}
