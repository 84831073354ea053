//! Where everybody's hit box was, for lag compensation. Nothing is ever moved back: a shot is a
//! read-only query on the spatial index of an earlier tick.

use std::time::Duration;

use glam::Vec3;

use super::spatial::SpatialIndex;

/// The longest rewind is the shorter of these.
const MAX_REWIND: Duration = Duration::from_secs(1);
const MAX_REWIND_TICKS: u32 = 256;
/// Half the width of a hit box, which is the player's hull.
const HALF_WIDTH: f32 = 16.0;

/// A ring of the players' indices in the ticks before the latest.
pub struct History {
    ring: Box<[SpatialIndex]>,
}

impl History {
    pub fn new(tick_interval: Duration) -> Self {
        let ticks =
            (MAX_REWIND.div_duration_f64(tick_interval).ceil() as u32).min(MAX_REWIND_TICKS);
        Self { ring: (0..ticks).map(|_| SpatialIndex::default()).collect() }
    }

    /// How many ticks before the latest can be read.
    pub fn depth(&self) -> u32 {
        self.ring.len() as u32
    }

    /// Takes the index of `tick`, and leaves the oldest in its place to be built anew.
    pub fn add(&mut self, tick: u32, players: &mut SpatialIndex) {
        std::mem::swap(&mut self.ring[tick as usize % self.ring.len()], players);
    }

    pub fn at(&self, tick: u32) -> &SpatialIndex {
        &self.ring[tick as usize % self.ring.len()]
    }
}

/// The first hit box on a segment among the slots that `counts`, as the fraction of the segment
/// before it and the slot.
pub fn first_hit(
    players: &SpatialIndex,
    start: Vec3,
    end: Vec3,
    counts: impl Fn(u32) -> bool,
) -> Option<(f32, u32)> {
    // A finite stand-in for 1/0 keeps 0 × ∞ out of the slab test.
    let per_unit = (end - start).recip().clamp(Vec3::splat(-1e20), Vec3::splat(1e20));
    let mut first: Option<(f32, u32)> = None;
    players.along(start, end, HALF_WIDTH, |entry| {
        let (feet, height) = (players.origin(entry) - start, f32::from(players.height[entry]));
        let a = (feet - Vec3::new(HALF_WIDTH, HALF_WIDTH, 0.0)) * per_unit;
        let b = (feet + Vec3::new(HALF_WIDTH, HALF_WIDTH, height)) * per_unit;
        let (enter, exit) = (a.min(b).max_element().max(0.0), a.max(b).min_element().min(1.0));
        let hit = (enter, players.index[entry]);
        if enter <= exit && height > 0.0 && first.is_none_or(|first| hit < first) && counts(hit.1) {
            first = Some(hit);
        }
        first.map_or(1.0, |(fraction, _)| fraction)
    });
    first
}
