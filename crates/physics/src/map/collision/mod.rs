//! Sweeping a box through convex solids.
//!
//! Brushes and terrain triangles are the same thing here: a bounding box, cut by any number of
//! slanted planes. A trace is the nearest hit over all solids, and does not depend on the order
//! in which they are tried. So a [`Neighbourhood`], the hierarchy and brute force all give the
//! same bits, which is what lets a client predict the server exactly.

mod aabb;
mod collider;
mod faces;
mod hierarchy;
mod neighbourhood;
mod obstacle;
mod obstacles;
mod solid;
mod sweep;

use std::hash::Hasher;

pub(crate) use aabb::Aabb;
pub use collider::{Collider, ROTATION_SCALE};
use glam::{Vec3, Vec3A};
use hierarchy::Hierarchy;
pub use neighbourhood::Neighbourhood;
pub use obstacle::Obstacle;
pub use obstacles::{FromInside, Obstacles, Scenery};
pub(super) use solid::{Plane, Solids, Stops};
use sweep::Hit;
pub use sweep::{Hull, SKIN, Sweep, Trace};

/// All that is solid in a map.
pub struct Collision {
    /// In the order of the hierarchy's leaves.
    solids: Solids,
    hierarchy: Hierarchy,
    /// Tells a [`Neighbourhood`] that the level has changed.
    fingerprint: u64,
}

impl Collision {
    pub(super) fn new(mut solids: Solids) -> Self {
        let hierarchy = Hierarchy::new(&mut solids.list);
        let mut hasher = rustc_hash::FxHasher::default();
        for solid in &solids.list {
            let corners = [solid.bounds.min, solid.bounds.max].map(|corner| corner.to_array());
            corners.as_flattened().iter().for_each(|value| hasher.write_u32(value.to_bits()));
            hasher.write_u8(solid.is_box().into());
            hasher.write_u8(solid.stops.includes(Stops::PLAYERS).into());
        }
        Self { solids, hierarchy, fingerprint: hasher.finish() }
    }

    /// The same without its dynamic solids, if it has any.
    pub(super) fn without_dynamic(&self) -> Option<Self> {
        self.solids.list.iter().any(|solid| solid.is_dynamic).then(|| {
            let mut solids = self.solids.clone();
            solids.list.retain(|solid| !solid.is_dynamic);
            Self::new(solids)
        })
    }

    /// Whether the hull at `place` is in a solid, or touches one.
    #[inline]
    pub(crate) fn touches(&self, place: &Sweep) -> bool {
        self.nearest_in_bounds(place).fraction < 0.0
    }

    /// For a short sweep, whose box rules out more than its line does, and sooner.
    #[inline]
    fn nearest_in_bounds(&self, sweep: &Sweep) -> Hit {
        let mut walk = self.hierarchy.walk();
        let mut nearest = Hit::NONE;
        while let Some(leaf) = walk.next_leaf(|bounds| bounds.overlaps(&sweep.bounds)) {
            self.solids.list[leaf].iter().for_each(|it| sweep.clip(it, &self.solids, &mut nearest));
        }
        nearest
    }

    /// The first thing that `sweep` meets. One that is not finite starts in a solid.
    pub fn trace(&self, sweep: &Sweep) -> Trace {
        sweep.trace(if sweep.is_finite() { self.nearest(sweep, |_| ()) } else { Hit::INSIDE })
    }

    /// The same for a finite sweep, which adds the solids that it has tried to `work`.
    pub(super) fn trace_counting(&self, sweep: &Sweep, work: &mut u64) -> Trace {
        sweep.trace(self.nearest(sweep, |solids| *work += solids as u64))
    }

    /// A place at or near `origin` where `hull` fits, by preference above it.
    pub fn free_place(&self, hull: &Hull, origin: Vec3A) -> Option<Vec3A> {
        hull.places_around(origin).find(|place| !self.trace(place).start_solid).map(|it| it.start)
    }

    /// The box around all that is solid.
    pub(super) fn bounds(&self) -> Aabb {
        self.hierarchy.bounds()
    }

    pub(super) fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        faces::triangles(&self.solids)
    }

    fn nearest(&self, sweep: &Sweep, mut count: impl FnMut(usize)) -> Hit {
        let line = sweep.line();
        let mut nearest = Hit::NONE;
        let mut walk = self.hierarchy.walk();
        while let Some(leaf) = walk.next_leaf(|bounds| line.reaches(bounds, nearest.fraction)) {
            count(leaf.len());
            for solid in &self.solids.list[leaf] {
                sweep.clip(solid, &self.solids, &mut nearest);
            }
        }
        nearest
    }

    /// [`Self::trace`] by trying every solid, to check the faster ways against.
    pub fn trace_by_brute_force(&self, sweep: &Sweep) -> Trace {
        let mut nearest = Hit::NONE;
        for solid in self.solids.list.iter().rev() {
            sweep.clip(solid, &self.solids, &mut nearest);
        }
        sweep.trace(nearest)
    }
}
