//! The few solids around one player, remembered from tick to tick.

use std::ops::RangeInclusive;

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::solid::{Solid, Stops};
use super::{Aabb, Collision, Hit, SKIN, Sweep, Trace};
use crate::map::PLAYER_HULL;

/// With more solids than this nearby, traces go to the hierarchy.
const MAX_SOLIDS: usize = 44;

/// A region is made wider or narrower, within [`MARGINS`], to hold about this many solids.
const USUAL_SOLIDS: RangeInclusive<usize> = 7..=20;
const MARGINS: RangeInclusive<f32> = 8.0..=512.0;

/// Room for a step up or down.
const VERTICAL_MARGIN: f32 = 20.0;

/// A cache that spares a player's short sweeps the walk through the hierarchy. It never changes
/// a result and never allocates, and it notices a teleport or a new map by itself.
#[derive(Clone, Debug)]
#[repr(C)] // Most commands read only the first two fields.
pub struct Neighbourhood {
    /// Origins at which a player stands on level floor, with nothing else in reach.
    clearing: Aabb,
    fingerprint: u64,
    margin: f32,
    crowded: bool,
    region: Aabb,
    /// Unless `crowded`, every solid that touches `region` and stops players.
    solids: ArrayVec<u32, MAX_SOLIDS>,
}

impl Default for Neighbourhood {
    fn default() -> Self {
        Self {
            clearing: Aabb::EMPTY,
            fingerprint: 0,
            margin: 32.0,
            crowded: false,
            region: Aabb::EMPTY,
            solids: ArrayVec::new(),
        }
    }
}

impl Neighbourhood {
    /// The same as [`Collision::trace`], for a finite sweep of a player's hull.
    #[inline(always)]
    pub fn trace(&mut self, collision: &Collision, sweep: &Sweep) -> Trace {
        sweep.trace(self.nearest(collision, sweep))
    }

    /// A promise that a level sweep of a player between the two origins hits nothing, and that one
    /// down from either finds level ground within a quarter of [`SKIN`]. False promises nothing.
    #[inline]
    pub fn is_in_clearing(&self, collision: &Collision, from: Vec3A, to: Vec3A) -> bool {
        self.fingerprint == collision.fingerprint
            && self.clearing.contains(&Aabb { min: from.min(to), max: from.max(to) })
    }

    /// Looks for a clearing around `origin`, where the latest trace has just found level ground.
    pub fn find_clearing(&mut self, collision: &Collision, origin: Vec3A) {
        self.clearing = self.clearing_at(collision, origin).unwrap_or(Aabb::EMPTY);
    }

    fn clearing_at(&self, collision: &Collision, origin: Vec3A) -> Option<Aabb> {
        // The origins at which the hull touches a solid's box, and those at which it is within one.
        let (mins, maxs) = (Vec3A::from(PLAYER_HULL.0), Vec3A::from(PLAYER_HULL.1));
        let touching = |bounds: &Aabb| Aabb { min: bounds.min - maxs, max: bounds.max - mins };
        let within = |bounds: &Aabb| Aabb { min: bounds.min - mins, max: bounds.max - maxs };
        // Far more than any rounding.
        let slack = Vec3A::splat(0.5);
        let resting_on = |floor: &Solid| {
            let Aabb { min, max } = touching(&floor.bounds).grown(-slack);
            let height = floor.bounds.max.z + SKIN;
            Aabb { min: min.with_z(height - SKIN / 2.0), max: max.with_z(height + SKIN / 8.0) }
        };

        let here = Aabb { min: origin, max: origin };
        let solids = || self.solids.iter().map(|&index| &collision.solids.list[index as usize]);
        let floor = solids().find(|solid| resting_on(solid).contains(&here) && solid.is_box())?;
        let mut clearing = resting_on(floor).intersection(within(&self.region).grown(-slack));
        // What is no higher than the floor can be hit no sooner.
        for solid in solids().filter(|solid| solid.bounds.max.z > floor.bounds.max.z) {
            clearing = clearing.avoiding(&touching(&solid.bounds).grown(slack), origin)?;
        }
        (!self.crowded).then_some(clearing)
    }

    fn nearest(&mut self, collision: &Collision, sweep: &Sweep) -> Hit {
        if self.fingerprint != collision.fingerprint || !self.region.contains(&sweep.bounds) {
            self.move_to(collision, sweep);
        }
        if self.crowded {
            return collision.nearest_in_bounds(sweep);
        }
        // A mask first, since a branch for each solid would often be mispredicted.
        let solids = &collision.solids;
        let mut touched = self.solids.iter().rev().fold(0_u64, |mask, &index| {
            mask << 1 | u64::from(solids.list[index as usize].bounds.overlaps(&sweep.bounds))
        });
        let mut nearest = Hit::NONE;
        while touched != 0 {
            let solid = &solids.list[self.solids[touched.trailing_zeros() as usize] as usize];
            sweep.clip_nearby(solid, solids.planes_of(solid), &mut nearest);
            touched &= touched - 1;
        }
        nearest
    }

    #[inline(never)]
    fn move_to(&mut self, collision: &Collision, sweep: &Sweep) {
        if self.fingerprint != collision.fingerprint {
            *self = Self { fingerprint: collision.fingerprint, ..Self::default() };
        }
        // Players mostly keep going, so most of the room lies ahead.
        let heading = sweep.delta.with_z(0.0).normalize_or_zero();
        loop {
            let margin = self.margin;
            let around = Vec3A::new(margin, margin, VERTICAL_MARGIN);
            self.region = sweep.bounds.swept(heading * 2.0 * margin).grown(around);
            self.crowded = !self.gather(collision);
            if self.solids.len() < *USUAL_SOLIDS.start() {
                self.margin = MARGINS.end().min(margin * 2.0);
            } else if self.solids.len() > *USUAL_SOLIDS.end() {
                self.margin = MARGINS.start().max(margin / 2.0);
            }
            if !self.crowded || self.margin == margin {
                return;
            }
        }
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

const _: () = assert!(MAX_SOLIDS <= u64::BITS as usize && *USUAL_SOLIDS.end() < MAX_SOLIDS);
