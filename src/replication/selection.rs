//! Chooses who is in a view.
//!
//! The exact nearest 64 of a dense crowd would change all the time, and entering costs more than
//! staying. So a view is sticky. The nearest few always get in, in place of the farthest members.
//! Anybody else gets in only if a place is empty, or a member is a good way farther off.

use std::hint::select_unpredictable;

use glam::Vec4;

use super::index_table::{Admission, IndexTable};
use super::search::{MAX_RADIUS, MIN_RADIUS, Search, Viewpoint};
use super::{MAX_VIEW_SIZE, Pool};
use crate::world::frame::Frame;
use crate::world::spatial::SpatialIndex;
use crate::world::table::SparseTable;

/// The nearest that always get in, unless that is more than half the view.
const STRICT_PLACES: usize = 18;
/// How much farther a member must be to give way to one of those. It holds a heap of players still.
const STRICT_MARGIN: f32 = 8.0;
/// The same for anybody else: a second's run.
const MARGIN: f32 = 320.0;
/// Searches in one selection. The radius carries over, so the next goes on where this one stopped.
const MAX_SEARCHES: usize = 5;
/// The next radius, over the distance that this selection turned out to need.
const HEADROOM: f32 = 1.2;
/// What goes with an entering entity besides its record: the header, a leaving and a name's clearing.
const ENTER_OVERHEAD_BITS: usize = 32;
/// The mark of an entity whose leaving is not yet acknowledged.
const LEAVING: u8 = u8::MAX;

/// How much entering entities may add to a snapshot.
pub struct EnterBudget {
    pub room_bits: usize,
    /// What each one's user id takes, for a client of the distant layer.
    pub id_bits: usize,
    /// Of the room, what only the nearest may take.
    pub kept_bits: usize,
    /// This many may enter without room, since a view too large for one datagram must still fill.
    pub at_least: usize,
}

impl EnterBudget {
    /// Pays for the entity with the world index `key`, if it can. One that takes a member's place
    /// saves that one's delta, which is a third of a record or more.
    #[inline]
    pub fn pay_for(&mut self, key: u32, replaces: bool, is_nearest: bool, frame: &Frame) -> bool {
        let record = usize::from(frame.enters[key as usize].bit_len);
        let overhead = ENTER_OVERHEAD_BITS + self.id_bits;
        let bits = overhead + if replaces { record - record / 3 } else { record };
        let kept = if is_nearest { 0 } else { self.kept_bits };
        let can = self.room_bits >= bits + kept || self.at_least > 0;
        self.room_bits = self.room_bits.saturating_sub(bits);
        self.at_least = self.at_least.saturating_sub(1);
        can
    }
}

/// What one selection chooses from.
pub struct Choice<'a> {
    pub frame: &'a Frame,
    pub from: &'a Viewpoint<'a>,
    pub pool: Pool,
    /// The candidates. Members whose position has another `section` are left alone.
    pub index: &'a SpatialIndex,
    pub section: u8,
    /// The world indices of members that stay however far they are, and take no place.
    pub held: &'a [u32],
    /// The places to fill.
    pub size: usize,
}

/// A shard's working memory for selections.
pub struct Selector {
    search: Search,
    /// By world index: one more than its place in the table being changed, [`LEAVING`], or 0.
    marks: SparseTable<u8>,
    members: Members,
}

impl Selector {
    pub fn new(indices: usize) -> Self {
        let members = Members { scores: [0.0; _], entries: 0 };
        Self { search: Search::new(), marks: SparseTable::zeroed(indices), members }
    }

    /// Changes the members of `table`, as far as `budget` allows. `radius` is where to look first,
    /// and carries over. `chosen` hears of the nearer members in order: the place, the world index,
    /// and how it came in if it just did. Returns whether what is left to do cannot wait for the
    /// next regular selection.
    pub fn select(
        &mut self,
        table: &mut IndexTable,
        choice: &Choice<'_>,
        (radius, budget): (&mut f32, &mut EnterBudget),
        chosen: impl FnMut(u8, u32, Option<Admission>),
    ) -> bool {
        let count = self.measure_members(table, choice);
        let vacancies = choice.size.saturating_sub(count);
        for _ in choice.size..count {
            table.remove_at(self.members.pop_farthest().1, choice.frame.tick, false);
        }
        let marks = &mut *self.marks;
        for entry in table.entries() {
            marks[entry.key() as usize] =
                if entry.is_leaving() { LEAVING } else { entry.place() + 1 };
        }
        let is_urgent = self.admit_nearer(table, choice, vacancies, (radius, budget), chosen);
        let marks = &mut *self.marks;
        table.entries().iter().for_each(|entry| marks[entry.key() as usize] = 0);
        if table.entries().len() > self.members.entries {
            table.sort();
        }
        is_urgent
    }

    /// Notes how far each member is, and removes those that can no longer be seen. Returns how many
    /// take a place.
    fn measure_members(
        &mut self,
        table: &mut IndexTable,
        &Choice { frame, from, section, held, .. }: &Choice<'_>,
    ) -> usize {
        let (positions, mut count) = (&*frame.positions, 0);
        self.members.reset(table.entries().len());
        for at in 0..table.entries().len() {
            let entry = table.entries()[at];
            let position = &positions[entry.key() as usize];
            if entry.is_leaving() || position.section != section || held.contains(&entry.key()) {
                continue;
            }
            if from.sees(position.cluster) {
                self.members.set(at as u8, position.origin.distance_squared(from.origin));
                count += 1;
            } else {
                table.remove_at(at, frame.tick, false);
            }
        }
        count
    }

    fn admit_nearer(
        &mut self,
        table: &mut IndexTable,
        &Choice { frame, from, pool, index, size, .. }: &Choice<'_>,
        mut vacancies: usize,
        (radius, budget): (&mut f32, &mut EnterBudget),
        mut chosen: impl FnMut(u8, u32, Option<Admission>),
    ) -> bool {
        let (marks, strict) = (&mut *self.marks, STRICT_PLACES.min(size.div_ceil(2)));
        let (mut farthest, mut lacks_index) = (self.members.pop_farthest(), false);
        for _ in 0..MAX_SEARCHES {
            let (ranked, is_widest) = self.search.rank(index, from, size, radius);
            // One after another, the loop below would wait for each newcomer's columns.
            for candidate in ranked {
                let is_new = marks[candidate.key as usize] == 0;
                frame.prefetch_entering(select_unpredictable(is_new, candidate.key, from.viewer));
            }
            let last_strict = ranked.get(strict.saturating_sub(1));
            let mut needed = last_strict.map_or(*radius, |it| it.distance_squared.sqrt());
            let mut verdict = None;
            for (rank, candidate) in ranked.iter().enumerate() {
                let key = candidate.key;
                match marks[key as usize] {
                    0 => {}
                    LEAVING => continue,
                    mark => {
                        chosen(mark - 1, key, None);
                        continue;
                    }
                }
                let distance = candidate.distance_squared.sqrt();
                let gain = if vacancies > 0 { f32::INFINITY } else { farthest.0 - distance };
                if gain <= if rank < strict { STRICT_MARGIN } else { MARGIN } {
                    verdict = Some(false);
                    break;
                }
                needed = needed.max(distance);
                if !budget.pay_for(
                    key,
                    vacancies == 0,
                    rank < strict && pool == Pool::Players,
                    frame,
                ) {
                    verdict = Some(rank < strict * 8 / 9 || gain > 2.0 * MARGIN);
                    break;
                }
                match table.assign_unsorted(frame.id(key), frame.tick) {
                    admission @ (Admission::New { place } | Admission::Returned { place, .. }) => {
                        marks[key as usize] = place + 1;
                        chosen(place, key, Some(admission));
                    }
                    // A place is cleared all the same, which frees an index for the next try.
                    Admission::NoIndex | Admission::TooSoon => lacks_index = true,
                }
                if vacancies > 0 {
                    vacancies -= 1;
                } else {
                    table.remove_at(farthest.1, frame.tick, false);
                    farthest = self.members.pop_farthest();
                }
            }

            let missing = vacancies.max(strict.saturating_sub(ranked.len()));
            let is_done = missing == 0 && farthest.0 <= *radius + MARGIN;
            if verdict.is_some() || is_done || is_widest || lacks_index {
                // A view that cannot be filled keeps looking as far.
                if missing == 0 || verdict.is_some() {
                    *radius = (needed * HEADROOM).clamp(MIN_RADIUS, MAX_RADIUS);
                }
                return lacks_index || verdict == Some(true);
            }
            let growth = (1.5 * (ranked.len() + missing) as f32 / (ranked.len() + 1) as f32).sqrt();
            *radius = (*radius * growth.clamp(1.3, 4.0)).min(MAX_RADIUS);
        }
        true
    }
}

/// The members that may have to give way, to be taken out from the farthest on.
struct Members {
    /// By position in the table: the squared distance, whose lowest byte is replaced by that
    /// position. The greatest then says where it is. Zeros stand for all other entries.
    scores: [f32; 256],
    /// The table's length when they were measured.
    entries: usize,
}

const _: () = assert!(MAX_VIEW_SIZE < LEAVING as usize);

impl Members {
    fn reset(&mut self, entries: usize) {
        self.scores[..entries.next_multiple_of(4)].fill(0.0);
        self.entries = entries;
    }

    #[inline]
    fn set(&mut self, at: u8, distance_squared: f32) {
        let bits = (distance_squared + 1.0).to_bits();
        self.scores[usize::from(at)] = f32::from_bits(bits & !0xFF | u32::from(at));
    }

    /// The distance and position of the farthest. The distance is 0 if none is left.
    #[inline]
    fn pop_farthest(&mut self) -> (f32, usize) {
        let quads = self.scores.as_chunks().0[..self.entries.div_ceil(4)].iter();
        let score = quads.fold(Vec4::ZERO, |most, &it| most.max(Vec4::from(it))).max_element();
        let at = usize::from(score.to_bits() as u8);
        self.scores[at] = 0.0;
        (score.sqrt(), at)
    }
}
