//! The few solids around one player, remembered from tick to tick.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::solid::Stops;
use super::{Aabb, Collision, Hit, Sweep, Trace};

/// With more solids than this nearby, traces go to the hierarchy.
const MAX_SOLIDS: usize = 36;

/// How far a region reaches past the sweep that it was made for: the first that is not crowded.
/// The height leaves room for a step up or down.
const MARGINS: [Vec3A; 2] = [Vec3A::new(64.0, 64.0, 24.0), Vec3A::new(16.0, 16.0, 20.0)];

/// A cache that spares a player's short sweeps the walk through the hierarchy. It never changes
/// a result and never allocates, and it notices a teleport or a new map by itself.
#[derive(Clone, Debug)]
#[repr(C)] // What every trace reads comes first, in one cache line.
pub struct Neighbourhood {
    region: Aabb,
    fingerprint: u64,
    crowded: bool,
    /// Unless `crowded`, every solid that touches `region` and stops players.
    solids: ArrayVec<u32, MAX_SOLIDS>,
}

impl Default for Neighbourhood {
    fn default() -> Self {
        Self { region: Aabb::EMPTY, fingerprint: 0, crowded: false, solids: ArrayVec::new() }
    }
}

impl Neighbourhood {
    /// The same as [`Collision::trace`], for a finite sweep of a player's hull.
    #[inline]
    pub fn trace(&mut self, collision: &Collision, sweep: &Sweep) -> Trace {
        if self.fingerprint != collision.fingerprint || !self.region.contains(&sweep.bounds) {
            self.move_to(collision, sweep);
        }
        if self.crowded {
            return collision.trace(sweep);
        }
        let mut nearest = Hit::NONE;
        for &index in &self.solids {
            sweep.clip(&collision.solids.list[index as usize], &collision.solids, &mut nearest);
        }
        sweep.trace(nearest)
    }

    #[cold]
    fn move_to(&mut self, collision: &Collision, sweep: &Sweep) {
        self.fingerprint = collision.fingerprint;
        let heading = sweep.delta.normalize_or_zero();
        self.crowded = !MARGINS.iter().any(|&margin| {
            // Players mostly keep going, so most of the room lies ahead.
            let ahead = heading * margin * Vec3A::new(1.5, 1.5, 0.0);
            self.region = sweep.bounds.swept(ahead).grown(margin * Vec3A::new(0.5, 0.5, 1.0));
            self.gather(collision)
        });
    }

    /// Lists the solids of the region, and says whether they all fit.
    fn gather(&mut self, collision: &Collision) -> bool {
        self.solids.clear();
        let mut walk = collision.hierarchy.walk();
        while let Some(leaf) = walk.next_leaf(|bounds| bounds.overlaps(&self.region)) {
            for index in leaf {
                let solid = &collision.solids.list[index];
                if solid.bounds.overlaps(&self.region)
                    && solid.stops.includes(Stops::PLAYERS)
                    && self.solids.try_push(index as u32).is_err()
                {
                    return false;
                }
            }
        }
        true
    }
}
