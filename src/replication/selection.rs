//! Chooses who is in a view: the nearest that are potentially visible.
//!
//! Each view remembers the radius that held enough candidates last time, and no search examines
//! more than a fixed number. So the work depends on the view's size, not on the world's.

use std::ops::{Range, RangeInclusive};

use glam::Vec3;

use super::index_table::{Admission, IndexTable};
use crate::world::id::EntityId;
use crate::world::spatial::SpatialIndex;
use crate::world::table::SparseTable;

/// Candidates that one search may examine, for each place in the view.
const EXAMINED_PER_PLACE: usize = 8;
/// Searches in one selection. The radius carries over, so the next goes on where this one stopped.
const MAX_SEARCHES: usize = 5;
/// A member's squared distance counts for this much, so that nobody flickers on the edge.
const HYSTERESIS: f32 = 0.64;
/// The next radius, over the distance from which the last place could be won.
const HEADROOM: f32 = 1.25;
/// Tries at a radius that takes in neither too many candidates nor too few.
const MAX_BISECTIONS: usize = 8;
const MIN_RADIUS: f32 = 16.0;
/// Longer than the world's diagonal.
const MAX_RADIUS: f32 = 60_000.0;
/// Candidates are sorted into rings of equal area, which is sorted enough.
const RINGS: usize = 64;

/// Where a view is taken from.
pub struct Viewpoint<'a> {
    pub origin: Vec3,
    /// A bit for each cluster that is potentially visible. Those beyond its end are.
    pub visible: &'a [u8],
    /// The viewer's own world index.
    pub viewer: u32,
}

/// When a view changes, and by how much it may.
pub struct EnterBudget {
    pub tick: u32,
    pub ack: u32,
    /// How many entities may enter.
    pub allowance: usize,
}

/// A shard's working memory for selections.
pub struct Selector {
    /// World indices, nearest first.
    ranked: Vec<u32>,
    /// By world index: one more than its place in the table being changed, else 0.
    marks: SparseTable<u8>,
    runs: Vec<Range<usize>>,
    distances: Vec<f32>,
    /// Squared distance after hysteresis, and world index.
    candidates: Vec<(f32, u32)>,
}

impl Selector {
    pub fn new(indices: usize) -> Self {
        let most = EXAMINED_PER_PLACE * (super::MAX_VIEW_SIZE + 64);
        Self {
            ranked: Vec::with_capacity(most),
            marks: SparseTable::zeroed(indices),
            runs: Vec::with_capacity(128),
            distances: Vec::with_capacity(most),
            candidates: Vec::with_capacity(most),
        }
    }

    /// Ranks `first`, then about the `wanted` best in `index`. Call [`apply`](Self::apply) next.
    pub fn rank(
        &mut self,
        table: &IndexTable,
        (first, index): (&[u32], &SpatialIndex),
        from: &Viewpoint<'_>,
        wanted: usize,
        radius: &mut f32,
    ) {
        table.members().for_each(|entry| self.marks[entry.key() as usize] = entry.place() + 1);
        let limit = EXAMINED_PER_PLACE * wanted.max(32);
        if index.len() <= wanted {
            *radius = MAX_RADIUS;
        }
        for search in 1..=MAX_SEARCHES {
            let before = *radius;
            let examined = self.find_runs(index, from.origin, radius, 2 * wanted..=limit);
            // Where the search cannot widen, all that it examines compete, however far.
            let is_widest = examined >= limit * 2 / 3 || *radius < before;
            self.gather(index, from, if is_widest { MAX_RADIUS } else { *radius }, examined);
            let found = self.candidates.len();
            if found < wanted && *radius < MAX_RADIUS && !is_widest {
                let growth = (1.5 * wanted as f32 / (found + 1) as f32).sqrt().clamp(1.2, 4.0);
                *radius = (*radius * growth).min(MAX_RADIUS);
                if search < MAX_SEARCHES {
                    continue;
                }
            }
            let Some((reach, ring)) = self.sort(first, wanted) else { break };
            *radius = (reach * HEADROOM).clamp(MIN_RADIUS, MAX_RADIUS);
            // With the last place decided in the innermost rings, the order is too coarse.
            if ring >= RINGS / 10 || *radius == MIN_RADIUS {
                break;
            }
        }
    }

    /// Makes the best `size` of the ranking the table's members, as far as `budget` allows. A member
    /// stays until there is one to replace it. `chosen` hears of each member that belongs there,
    /// nearest first: its place, its world index, and how it came in if it just did. Returns
    /// whether the rest cannot wait for the next regular selection: a place is empty, or one of the
    /// nearest quarter had to stay out.
    pub fn apply(
        &mut self,
        table: &mut IndexTable,
        size: usize,
        budget: &mut EnterBudget,
        id_of: impl Fn(u32) -> EntityId,
        mut chosen: impl FnMut(u8, u32, Option<Admission>),
    ) -> bool {
        let size = size.min(self.ranked.len());
        let (mut places_left, mut waiting) = (size, false);
        for (rank, &key) in self.ranked[..size].iter().enumerate() {
            if let Some(place) = std::mem::take(&mut self.marks[key as usize]).checked_sub(1) {
                chosen(place, key, None);
            } else if budget.allowance == 0 {
                waiting |= rank < size / 4;
                continue;
            } else {
                match table.assign(id_of(key), budget.tick, budget.ack) {
                    admission @ (Admission::New { place } | Admission::Returned { place, .. }) => {
                        chosen(place, key, Some(admission));
                    }
                    Admission::TooSoon => continue,
                    // Its place is cleared all the same, which frees an index for the next try.
                    Admission::NoIndex => waiting = true,
                }
                budget.allowance -= 1;
            }
            places_left -= 1;
        }

        // Those still marked no longer belong. The nearest of them keep the places left over.
        for &key in &self.ranked[size..] {
            if places_left == 0 {
                break;
            }
            places_left -= usize::from(std::mem::take(&mut self.marks[key as usize]) != 0);
        }
        for position in 0..table.entries.len() {
            if std::mem::take(&mut self.marks[table.entries[position].key() as usize]) != 0 {
                match places_left {
                    0 => table.remove(position, budget.tick, false),
                    _ => places_left -= 1,
                }
            }
        }
        waiting || places_left > 0
    }

    /// Finds the runs within `radius`, and returns their length. If that is more than `allowed`,
    /// the radius shrinks, but not so far that it misses a crowd which is some way off.
    fn find_runs(
        &mut self,
        index: &SpatialIndex,
        centre: Vec3,
        radius: &mut f32,
        allowed: RangeInclusive<usize>,
    ) -> usize {
        let mut measure = |radius| {
            self.runs.clear();
            self.runs.extend(index.around(centre, radius));
            self.runs.iter().map(Range::len).sum::<usize>()
        };
        let (limit, mut too_short, mut too_long) = (*allowed.end(), 0.0, None);
        for _ in 0..MAX_BISECTIONS {
            let total = measure(*radius);
            let mut guess = 0.0;
            if total > limit {
                too_long = Some(*radius);
                // A radius that reaches far past the last entry would hardly shrink by the count.
                guess = radius.min(index.extent()) * 0.9 * (limit as f32 / total as f32).sqrt();
                guess = guess.max(MIN_RADIUS);
            } else if too_long.is_none() || allowed.contains(&total) {
                return total;
            } else {
                too_short = *radius;
            }
            let Some(too_long) = too_long.filter(|&it| it > MIN_RADIUS) else { break };
            *radius = if guess > too_short { guess } else { (too_short * too_long).sqrt() };
        }

        // So many at one distance that any of them will do: the near end of each run.
        *radius = too_long.unwrap_or(*radius);
        let total = measure(*radius).max(limit);
        for run in self.runs.iter_mut().filter(|run| run.start < run.end) {
            let kept = (run.len() * limit).div_ceil(total);
            let level = index.x[run.clone()].partition_point(|&x| x < centre.x);
            let start = run.start + level.saturating_sub(kept / 2).min(run.len() - kept);
            *run = start..start + kept;
        }
        self.runs.iter().map(Range::len).sum()
    }

    fn gather(&mut self, index: &SpatialIndex, from: &Viewpoint<'_>, radius: f32, examined: usize) {
        self.candidates.clear();
        self.candidates.resize(examined + 1, (0.0, 0));
        let (mut found, centre) = (0, from.origin);
        for run in &self.runs {
            let [x, y, z] = [&index.x, &index.y, &index.z].map(|column| &column[run.clone()]);
            self.distances.clear();
            self.distances.extend(x.iter().zip(y).zip(z).map(|((x, y), z)| {
                (x - centre.x).powi(2) + (y - centre.y).powi(2) + (z - centre.z).powi(2)
            }));
            let identities = index.index[run.clone()].iter().zip(&index.cluster[run.clone()]);
            for (&distance, (&key, &cluster)) in self.distances.iter().zip(identities) {
                let weight = [1.0, HYSTERESIS][usize::from(self.marks[key as usize] != 0)];
                let row = from.visible.get(usize::from(cluster / 8)).unwrap_or(&u8::MAX);
                let visible = row >> (cluster % 8) & 1 != 0;
                // Written in any case and kept by counting it: a branch here would be a coin toss.
                // The offset lets hysteresis work among players on one spot.
                self.candidates[found] = ((distance + MIN_RADIUS) * weight, key);
                found +=
                    usize::from(visible & (distance <= radius * radius) & (key != from.viewer));
            }
        }
        self.candidates.truncate(found);
    }

    /// Counting sort. With more than `wanted` candidates, returns the last one's reach and ring.
    fn sort(&mut self, first: &[u32], wanted: usize) -> Option<(f32, usize)> {
        // Positive floats order as their bits do, and integer maxima vectorise.
        let farthest = self.candidates.iter().map(|(score, _)| score.to_bits()).max();
        let per_ring = farthest.map_or(1.0, f32::from_bits) / RINGS as f32;
        let scale = per_ring.recip();
        let ring = |score: f32| ((score * scale) as usize).min(RINGS - 1);

        let mut next = [0; RINGS];
        self.candidates.iter().for_each(|&(score, _)| next[ring(score)] += 1);
        next.iter_mut().fold(first.len(), |start, count| start + std::mem::replace(count, start));
        self.ranked.clear();
        self.ranked.extend_from_slice(first);
        self.ranked.resize(first.len() + self.candidates.len(), 0);
        for &(score, key) in &self.candidates {
            self.ranked[next[ring(score)]] = key;
            next[ring(score)] += 1;
        }
        let last = next.partition_point(|&end| end < first.len() + wanted);
        (self.candidates.len() > wanted).then(|| (((last + 1) as f32 * per_ring).sqrt(), last))
    }
}
