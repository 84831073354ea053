//! A player's box among the solids: sliding, stepping and finding the ground.

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A};

use super::{MoveState, ON_GROUND};
use crate::map::collision::{
    Aabb, Collision, FromInside, Hull, Neighbourhood, SKIN, Scenery, Sweep,
};
use crate::map::{MAX_COORDINATE, Map, PLAYER_HULL, Trace};

/// Who rises faster than this has left the ground.
pub(super) const MAX_GROUNDED_RISE: f32 = 140.0;

/// A surface whose normal points up less than this, about 45°, is too steep to stand on.
const MIN_GROUND_NORMAL_Z: f32 = 0.7;

/// Ground this far below the feet counts as underfoot.
const GROUND_REACH: f32 = 2.0;

/// The most surfaces that one move slides along. The rest of the move is then lost.
const MAX_SWEEPS: usize = 4;

/// The speed with which a slide leaves a surface, so that rounding cannot aim it back in.
const PARTING_SPEED: f32 = 1.0 / 256.0;

pub(super) struct Body<'a> {
    pub origin: Vec3A,
    pub velocity: Vec3A,
    pub on_ground: bool,
    pub corners: (Vec3, Vec3),
    pub hull: Hull,
    collision: &'a Collision,
    /// With obstacles only if any is within reach of this move.
    scenery: Scenery<'a>,
    nearby: &'a mut Neighbourhood,
}

impl<'a> Body<'a> {
    #[inline]
    pub fn new(
        state: &MoveState,
        max_velocity: f32,
        map: &'a Map,
        nearby: &'a mut Neighbourhood,
    ) -> Self {
        let corners = state.hull();
        Self {
            origin: within(state.origin.into(), MAX_COORDINATE),
            velocity: within(state.velocity.into(), max_velocity),
            on_ground: state.flags & ON_GROUND != 0,
            corners,
            hull: Hull::new(corners.0, corners.1),
            collision: map.collision(),
            scenery: Scenery::of(map),
            nearby,
        }
    }

    /// Has the move meet the obstacles of `scenery`, given that it leads no further than `reach`
    /// along each axis. One that has moved into the player pushes it out, if there is room nearby.
    #[inline(never)]
    pub fn meet_obstacles(&mut self, scenery: Scenery<'a>, reach: Vec3A) {
        let (mins, maxs) = (Vec3A::from(PLAYER_HULL.0), Vec3A::from(PLAYER_HULL.1));
        let reach = Aabb { min: self.origin + mins, max: self.origin + maxs }.grown(reach);
        if scenery.obstacles.touching(reach).next().is_none() {
            return;
        }
        self.scenery = scenery;
        let (hull, origin) = (self.hull, self.origin);
        let here = hull.at(origin);
        if scenery
            .shorten(self.nearby.trace(self.collision, &here), &here, FromInside::Stops)
            .1
            .is_some()
        {
            self.origin = hull
                .places_around(origin)
                .find(|it| self.is_free(it))
                .map_or(origin, |it| it.start);
        }
    }

    #[inline]
    pub fn store(&self, state: &mut MoveState) {
        state.origin = within(self.origin, MAX_COORDINATE).into();
        state.velocity = self.velocity.into();
        state.flags = state.flags & !ON_GROUND | if self.on_ground { ON_GROUND } else { 0 };
    }

    #[inline]
    pub fn limit_velocity(&mut self, max_velocity: f32) {
        self.velocity = within(self.velocity, max_velocity);
    }

    pub fn set_hull(&mut self, corners: (Vec3, Vec3)) {
        (self.corners, self.hull) = (corners, Hull::new(corners.0, corners.1));
    }

    pub fn fits(&mut self, (mins, maxs): (Vec3, Vec3), origin: Vec3A) -> bool {
        self.is_free(&Hull::new(mins, maxs).at(origin))
    }

    fn is_free(&mut self, place: &Sweep) -> bool {
        let in_map = self.nearby.trace(self.collision, place);
        !self.scenery.shorten(in_map, place, FromInside::Stops).0.start_solid
    }

    /// Moves through the air, and lands if there is ground.
    pub fn fly(&mut self, dt: f32) {
        let first = self.trace(self.velocity * dt);
        self.slide(first, dt);
        if self.velocity.z <= MAX_GROUNDED_RISE {
            self.settle(GROUND_REACH);
        }
    }

    /// The same without weight: however slowly it rises, it leaves the ground.
    pub fn float(&mut self, dt: f32) {
        self.on_ground = false;
        let first = self.trace(self.velocity * dt);
        self.slide(first, dt);
        if self.velocity.z <= 2.0 * PARTING_SPEED {
            self.settle(GROUND_REACH);
        }
    }

    /// Moves along the ground, and follows it up or down by as much as `step_size`.
    #[inline]
    pub fn walk(&mut self, dt: f32, step_size: f32) {
        let end = self.origin + self.velocity * dt;
        if self.nearby.is_in_clearing(self.collision, self.origin, end)
            && self.scenery.obstacles.is_empty()
        {
            self.origin = end;
        } else {
            self.feel_the_way(dt, step_size);
        }
    }

    fn feel_the_way(&mut self, dt: f32, step_size: f32) {
        let level = self.trace(self.velocity * dt);
        if level.fraction == 1.0 {
            self.origin = level.end.into();
        } else if self.step_or_slide(level, dt, step_size) {
            return;
        }
        let ground = self.settle(step_size.max(GROUND_REACH));
        if level.fraction == 1.0 && ground.normal.z == 1.0 {
            self.nearby.find_clearing(self.collision, self.origin);
        }
    }

    /// Gets past what the `level` sweep hit, over or along it, whichever leads further.
    /// Says whether it went over, which ends on the ground.
    fn step_or_slide(&mut self, level: Trace, dt: f32, step_size: f32) -> bool {
        let (start, velocity) = (self.origin, self.velocity);
        // Most of what players run into is plain walls, where a step up is not worth trying.
        let out_of_reach = start.z + step_size;
        if level.box_top > out_of_reach && self.slide(level, dt) > out_of_reach {
            return false;
        }
        (self.origin, self.velocity) = (start, velocity);
        self.origin = self.trace(Vec3A::Z * step_size).end.into();
        let raised = self.trace(velocity * dt);
        self.slide(raised, dt);
        let landing = self.trace(Vec3A::Z * (start.z - self.origin.z - GROUND_REACH));
        let over = (Vec3A::from(landing.end), self.velocity);
        let has_footing = is_ground(&landing);

        if !has_footing || raised.fraction < 1.0 {
            (self.origin, self.velocity) = (start, velocity);
            self.slide(level, dt);
            self.velocity.z = 0.0;
            let progress = |end: Vec3A| (end - start).truncate().length_squared();
            if !has_footing || progress(self.origin) >= progress(over.0) {
                return false;
            }
        }
        (self.origin, self.velocity) = over;
        true
    }

    /// Goes as far as the `first` sweep got, and spends the rest of `dt` along what it meets.
    /// Returns the lowest [`Trace::box_top`] of those things.
    fn slide(&mut self, first: Trace, mut dt: f32) -> f32 {
        let mut lowest_top = f32::INFINITY;
        let intended = self.velocity;
        let mut touching = ArrayVec::<Vec3A, MAX_SWEEPS>::new();
        let mut trace = first;
        for sweeps_left in (0..MAX_SWEEPS).rev() {
            self.origin = trace.end.into();
            if trace.fraction == 1.0 {
                break;
            }
            lowest_top = lowest_top.min(trace.box_top);
            if trace.fraction > 0.0 {
                touching.clear();
            }
            touching.push(self.obstacle(trace.normal.into()));
            self.velocity = along(self.velocity, &touching);
            // Turning back would make a player shiver in a corner.
            if trace.start_solid || self.velocity.dot(intended) <= 0.0 {
                self.velocity = Vec3A::ZERO;
                break;
            }
            dt -= dt * trace.fraction;
            if sweeps_left > 0 {
                trace = self.trace(self.velocity * dt);
            }
        }
        lowest_top
    }

    /// To a walker, a slope too steep to stand on is an upright wall.
    fn obstacle(&self, normal: Vec3A) -> Vec3A {
        if self.on_ground && normal.z != 0.0 && normal.z < MIN_GROUND_NORMAL_Z {
            normal.with_z(0.0).normalize_or(normal)
        } else {
            normal
        }
    }

    /// Stands on the ground, if there is any within `reach` below.
    #[inline]
    fn settle(&mut self, reach: f32) -> Trace {
        let below = self.trace(Vec3A::NEG_Z * reach);
        self.on_ground = is_ground(&below) || below.fraction < 1.0 && self.find_footing(&below);
        // Chasing the last bit would send a new height to every viewer on every tick.
        if self.on_ground && below.fraction * reach > SKIN / 4.0 {
            self.origin = below.end.into();
        }
        below
    }

    /// Looks for ground beside the steep surface that `below` hit, as at the foot of a cliff.
    #[cold]
    fn find_footing(&mut self, below: &Trace) -> bool {
        if below.start_solid {
            // A teleport can end in a solid.
            self.origin = self.collision.free_place(&self.hull, self.origin).unwrap_or(self.origin);
            return false;
        }
        let inset = Vec3::new(GROUND_REACH, GROUND_REACH, 0.0);
        let slim = Hull::new(self.corners.0 + inset, self.corners.1 - inset);
        let sweep = slim.sweep(below.end.into(), Vec3A::NEG_Z * GROUND_REACH);
        is_ground(&self.sweep(&sweep))
    }

    #[inline(always)]
    fn trace(&mut self, delta: Vec3A) -> Trace {
        self.sweep(&self.hull.sweep(self.origin, delta))
    }

    #[inline(always)]
    pub fn sweep(&mut self, sweep: &Sweep) -> Trace {
        self.scenery.shorten(self.nearby.trace(self.collision, sweep), sweep, FromInside::Passes).0
    }
}

#[inline]
pub(super) fn is_ground(trace: &Trace) -> bool {
    trace.normal.z >= MIN_GROUND_NORMAL_Z
}

/// Each part clamped to `limit` either way, with NaN as zero.
#[inline]
fn within(vector: Vec3A, limit: f32) -> Vec3A {
    let limit = Vec3A::splat(limit);
    if vector.abs().cmple(limit).all() {
        return vector;
    }
    Vec3A::select(vector.is_nan_mask(), Vec3A::ZERO, vector).clamp(-limit, limit)
}

/// What is left of `velocity` when it may enter none of the `surfaces`, of which it hit the last.
fn along(velocity: Vec3A, surfaces: &[Vec3A]) -> Vec3A {
    let Some((&hit, others)) = surfaces.split_last() else { return velocity };
    let entered = |velocity: Vec3A| others.iter().find(|other| velocity.dot(**other) < 0.0);
    let along_face = velocity + hit * (PARTING_SPEED - velocity.dot(hit));
    let Some(&other) = entered(along_face) else { return along_face };
    let crease = hit.cross(other).normalize_or_zero();
    let along_crease = crease * crease.dot(velocity) + (hit + other) * PARTING_SPEED;
    if entered(along_crease).is_none() { along_crease } else { Vec3A::ZERO }
}
