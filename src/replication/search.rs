//! Ranks the potentially visible entities around a viewpoint by their distance.
//!
//! No search examines more than a fixed number. So the work depends on the view's size, not on the
//! world's.

use std::ops::{Range, RangeInclusive};

use glam::Vec3;

use crate::world::groups::Masks;
use crate::world::spatial::SpatialIndex;

pub const MIN_RADIUS: f32 = 16.0;
/// Longer than the world's diagonal.
pub const MAX_RADIUS: f32 = 60_000.0;
/// Candidates that one search may examine, for each place in the view.
const EXAMINED_PER_PLACE: usize = 8;
/// Tries at a radius that takes in neither too many candidates nor too few.
const MAX_BISECTIONS: usize = 8;
/// Candidates are sorted into rings of equal area, which is sorted enough.
const RINGS: usize = 64;

/// Where a view is taken from.
pub struct Viewpoint<'a> {
    pub origin: Vec3,
    /// A bit for each cluster that is potentially visible. Those beyond its end are.
    pub visible: &'a [u8],
    /// The viewer's own world index.
    pub viewer: u32,
    pub groups: u64,
    pub masks: &'a Masks,
}

impl Viewpoint<'_> {
    #[inline]
    pub fn sees(&self, cluster: u16) -> bool {
        // The first test is the same for a whole loop, so the compiler takes it out.
        self.visible.is_empty()
            || self.visible.get(usize::from(cluster / 8)).unwrap_or(&u8::MAX) >> (cluster % 8) & 1
                != 0
    }
}

#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub distance_squared: f32,
    /// Its world index.
    pub key: u32,
}

/// A shard's working memory for searches.
pub struct Search {
    runs: Vec<Range<usize>>,
    /// All three have room for the most that a search examines.
    gathered: Box<[Candidate]>,
    rings: Box<[u8]>,
    ranked: Box<[Candidate]>,
}

impl Search {
    pub fn new() -> Self {
        // Each of up to 128 runs may be rounded up.
        let room = vec![Candidate::default(); EXAMINED_PER_PLACE * super::MAX_VIEW_SIZE + 256];
        let (runs, rings) = (Vec::with_capacity(128), vec![0; room.len()].into());
        Self { runs, rings, gathered: room.clone().into(), ranked: room.into() }
    }

    /// The candidates within `radius` for a view of `size`, nearest first, and whether a wider
    /// search is of no use. If they are too many, the radius shrinks.
    pub fn rank(
        &mut self,
        index: &SpatialIndex,
        from: &Viewpoint<'_>,
        size: usize,
        radius: &mut f32,
    ) -> (&[Candidate], bool) {
        let (limit, asked) = (EXAMINED_PER_PLACE * size.max(32), *radius);
        let examined = self.find_runs(index, from.origin, radius, 2 * size..=limit);
        let is_widest = examined >= limit * 2 / 3 || *radius < asked || examined == index.len();
        // Where the search cannot widen, all that it examines compete, however far.
        let found = self.gather(index, from, if is_widest { MAX_RADIUS } else { *radius });
        (self.sort(found), is_widest || *radius == MAX_RADIUS)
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

    fn gather(&mut self, index: &SpatialIndex, from: &Viewpoint<'_>, radius: f32) -> usize {
        let (mut found, centre) = (0, from.origin);
        for run in &self.runs {
            let [x, y, z] = [&index.x, &index.y, &index.z].map(|column| &column[run.clone()]);
            let identities = index.index[run.clone()].iter().zip(&index.cluster[run.clone()]);
            for (((&x, &y), &z), (&key, &cluster)) in x.iter().zip(y).zip(z).zip(identities) {
                let distance_squared = Vec3::new(x, y, z).distance_squared(centre);
                // Written in any case and kept by counting it: a branch here would be a coin toss.
                self.gathered[found] = Candidate { distance_squared, key };
                let is_near = distance_squared <= radius * radius;
                found += usize::from(is_near & from.sees(cluster) & (key != from.viewer));
            }
        }
        if from.masks.hide_any() { self.keep_shown(found, from) } else { found }
    }

    /// Keeps those of the first `found` candidates that no mask hides. Returns how many.
    fn keep_shown(&mut self, found: usize, from: &Viewpoint<'_>) -> usize {
        let mut kept = 0;
        for at in 0..found {
            self.gathered[kept] = self.gathered[at];
            kept += usize::from(from.masks.shows(self.gathered[at].key, from.groups));
        }
        kept
    }

    /// A counting sort of the first `found`.
    fn sort(&mut self, found: usize) -> &[Candidate] {
        let (gathered, ranked) = (&self.gathered[..found], &mut self.ranked[..found]);
        // Positive floats order as their bits do, and integers compare faster.
        let bits = gathered.iter().map(|it| it.distance_squared.to_bits() as i32);
        let (least, most) = bits.fold((i32::MAX, 0), |(low, high), it| (low.min(it), high.max(it)));
        let [nearest, farthest] = [least, most].map(|bits| f32::from_bits(bits as u32));
        let scale = RINGS as f32 / (farthest - nearest + 1.0);
        let rings = &mut self.rings[..found];
        for (ring, candidate) in rings.iter_mut().zip(gathered) {
            // Adding this rounds into the lowest bits, which unlike a cast takes no checks.
            const ROUNDER: f32 = (3 << 22) as f32;
            let place = ((candidate.distance_squared - nearest) * scale).min((RINGS - 1) as f32);
            *ring = (place - 0.5 + ROUNDER).to_bits() as u8;
        }

        let mut next = [0_u16; RINGS];
        rings.iter().for_each(|&ring| next[usize::from(ring) % RINGS] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (candidate, &ring) in gathered.iter().zip(&*rings) {
            let at = &mut next[usize::from(ring) % RINGS];
            ranked[usize::from(*at)] = *candidate;
            *at += 1;
        }
        ranked
    }
}
