//! Where everybody's hit box was, for lag compensation. Nothing is ever moved back: a shot is a
//! read-only query on the spatial index of an earlier tick.

use std::sync::RwLock;
use std::time::Duration;

use glam::Vec3;

use super::spatial::SpatialIndex;

/// The longest rewind is the shorter of these.
const MAX_REWIND: Duration = Duration::from_secs(1);
const MAX_REWIND_TICKS: u32 = 256;
/// Half the width of a hit box, which is the player's hull.
const HALF_WIDTH: f32 = 16.0;

/// A ring of past indices that all shards share. They take turns to add one.
///
/// A tick is added after its barrier and read only after the next, when the place being written
/// is beyond the longest rewind. So the locks are never waited for.
pub struct History {
    ring: Box<[RwLock<SpatialIndex>]>,
}

impl History {
    pub fn new(tick_interval: Duration) -> Self {
        let ticks =
            (MAX_REWIND.div_duration_f64(tick_interval).ceil() as u32).min(MAX_REWIND_TICKS);
        Self { ring: (0..=ticks).map(|_| RwLock::default()).collect() }
    }

    /// How many ticks before the latest can be read.
    pub fn depth(&self) -> u32 {
        self.ring.len() as u32 - 1
    }

    pub fn add(&self, tick: u32, players: &SpatialIndex) {
        self.place(tick).write().expect("no holder can panic").copy_from(players);
    }

    pub fn with<R>(&self, tick: u32, read: impl FnOnce(&SpatialIndex) -> R) -> R {
        read(&self.place(tick).read().expect("only a writer can poison it"))
    }

    fn place(&self, tick: u32) -> &RwLock<SpatialIndex> {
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
