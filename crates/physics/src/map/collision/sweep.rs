//! One moving box against one convex solid.
//!
//! Each plane of the solid is pushed out by the box's extent, which shrinks the box to a point.
//! The point is inside from the last plane that it enters to the first that it leaves.

use glam::{BVec4A, Vec3, Vec3A, Vec4};

use super::Aabb;
use super::solid::{PlaneQuad, Solid, Solids, Stops};

/// A sweep stops this far short of a surface.
pub const SKIN: f32 = 1.0 / 32.0;

/// A sweep that ends at least this far from a surface has not hit it. The difference from
/// [`SKIN`] is room for rounding, without which a slide along a slope would catch on it.
const GRAZE: f32 = SKIN / 2.0;

/// A solid whose box is further than this from the sweep's is not tried. Being less than [`SKIN`],
/// it spares a sweep the floor that it runs over and the wall that it runs along.
const NEAR: f32 = (GRAZE + SKIN) / 2.0;

/// How far a ray or a box got.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The share of the way that was free: 1 if nothing was hit.
    pub fraction: f32,
    /// Where it stopped, just short of the surface.
    pub end: Vec3,
    /// Points out of the surface that was hit. Zero if there is none.
    pub normal: Vec3,
    /// It began inside or touching a solid, and did not move.
    pub start_solid: bool,
    /// If it hit an upright box, how high that reaches. Otherwise minus infinity.
    pub(crate) box_top: f32,
}

/// A box to sweep, around its origin.
#[derive(Clone, Copy, Debug)]
pub struct Hull {
    centre: Vec3A,
    extent: Vec3A,
    kind: Stops,
}

impl Hull {
    /// A point that passes through player clips and grates.
    pub const SHOT: Self = Self { centre: Vec3A::ZERO, extent: Vec3A::ZERO, kind: Stops::SHOTS };

    /// A box that collides as a player does.
    #[inline]
    pub fn new(mins: Vec3, maxs: Vec3) -> Self {
        let (mins, maxs) = (Vec3A::from(mins), Vec3A::from(maxs));
        let extent = ((maxs - mins) * 0.5).abs();
        Self { centre: (mins + maxs) * 0.5, extent, kind: Stops::PLAYERS }
    }

    /// Its move from `start` by `delta`.
    #[inline]
    pub fn sweep(&self, start: Vec3A, delta: Vec3A) -> Sweep {
        let centre = start + self.centre;
        let bounds = Aabb { min: centre, max: centre }.swept(delta).grown(self.extent + NEAR);
        Sweep { start, centre, delta, extent: self.extent, bounds, kind: self.kind }
    }

    /// A move of no length, which only finds out whether the hull fits at `origin`.
    #[inline]
    pub fn at(&self, origin: Vec3A) -> Sweep {
        self.sweep(origin, Vec3A::ZERO)
    }

    /// The hull at `origin`, and then nudged ever further, by preference up. No nudge is longer
    /// than a player is wide, so none leads through a wall.
    pub(crate) fn places_around(&self, origin: Vec3A) -> impl Iterator<Item = Sweep> {
        const LEVEL: [f32; 3] = [0.0, 1.0, -1.0];
        let ways = || {
            let up = (0..9).map(|way| Vec3A::new(LEVEL[way % 3], LEVEL[way / 3], 1.0));
            up.clone().chain(up.skip(1).map(|way| way.with_z(0.0))).chain([Vec3A::NEG_Z])
        };
        let nudges = [1.0, 8.0, 32.0].into_iter().flat_map(move |by| ways().map(move |it| it * by));
        [origin].into_iter().chain(nudges.map(move |nudge| origin + nudge)).map(|it| self.at(it))
    }
}

/// A hull and its straight move.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub(crate) start: Vec3A,
    centre: Vec3A,
    pub(super) delta: Vec3A,
    extent: Vec3A,
    pub(super) bounds: Aabb,
    pub(super) kind: Stops,
}

/// The nearest surface so far.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub fraction: f32,
    box_top: f32,
    normal: Vec3A,
}

impl Hit {
    pub const NONE: Self = Self { fraction: 1.0, box_top: f32::NEG_INFINITY, normal: Vec3A::ZERO };
    pub const INSIDE: Self = Self { fraction: -1.0, ..Self::NONE };

    /// What `trace` was made from.
    #[inline]
    pub fn of(trace: &Trace) -> Self {
        let fraction = if trace.start_solid { Self::INSIDE.fraction } else { trace.fraction };
        Self { fraction, box_top: trace.box_top, normal: trace.normal.into() }
    }

    /// A total order. Among equals a floor comes first, so that a player beside it still stands.
    #[inline]
    pub fn precedes(&self, other: &Self) -> bool {
        let key =
            |hit: &Self| (hit.fraction, -hit.normal.z, -hit.box_top, hit.normal.x, hit.normal.y);
        key(self) < key(other)
    }
}

impl Sweep {
    pub(super) fn is_finite(&self) -> bool {
        (self.centre + self.delta + self.extent).is_finite()
    }

    #[inline]
    pub(super) fn trace(&self, hit: Hit) -> Trace {
        let end =
            if hit.fraction > 0.0 { self.start + self.delta * hit.fraction } else { self.start };
        Trace {
            fraction: if hit.fraction > 0.0 { hit.fraction } else { 0.0 },
            end: end.into(),
            normal: hit.normal.into(),
            start_solid: hit.fraction < 0.0,
            box_top: hit.box_top,
        }
    }

    /// Replaces `nearest` if the sweep meets `solid` sooner.
    #[inline(always)]
    pub(super) fn clip(&self, solid: &Solid, solids: &Solids, nearest: &mut Hit) {
        if self.bounds.overlaps(&solid.bounds) && solid.stops.includes(self.kind) {
            self.clip_nearby(solid, solids.planes_of(solid), nearest);
        }
    }

    /// [`Self::clip`] for a solid that is known to stop this hull and to touch its bounds.
    #[inline]
    pub(super) fn clip_nearby(&self, solid: &Solid, quads: &[PlaneQuad], nearest: &mut Hit) {
        self.clip_convex(&solid.bounds, quads.iter().copied(), nearest);
    }

    /// The same for the part of `bounds` that is behind all of `quads`.
    #[inline(always)]
    pub(super) fn clip_convex(
        &self,
        bounds: &Aabb,
        quads: impl Iterator<Item = PlaneQuad>,
        nearest: &mut Hit,
    ) {
        let Self { centre, delta, extent, .. } = *self;
        let (mut span, mut box_top) = (Span::WHOLE, bounds.max.z);
        for quad in quads {
            box_top = f32::NEG_INFINITY;
            let along = |v: Vec3A| quad.x * v.x + quad.y * v.y + quad.z * v.z;
            let reach = quad.x.abs() * extent.x + quad.y.abs() * extent.y + quad.z.abs() * extent.z;
            let gap = along(centre) - quad.distance - reach;
            span.cross(gap, along(delta), [quad.x, quad.y, quad.z]);
            if span.misses.any() {
                return;
            }
        }
        // The fourth lane is a plane that the sweep stays behind.
        let above = (centre - bounds.max - extent).extend(-1.0);
        let below = (bounds.min - centre - extent).extend(-1.0);
        span.cross(above, delta.extend(0.0), [Vec4::X, Vec4::Y, Vec4::Z]);
        span.cross(below, -delta.extend(0.0), [Vec4::NEG_X, Vec4::NEG_Y, Vec4::NEG_Z]);
        if let Some(hit) = span.hit(nearest.fraction, box_top)
            && hit.precedes(nearest)
        {
            *nearest = hit;
        }
    }

    pub(super) fn line(&self) -> Line {
        // A huge slope stands in for an infinite one, which could be multiplied by zero.
        let still = self.delta.abs().cmplt(Vec3A::splat(1e-20));
        let slope = Vec3A::select(still, Vec3A::splat(1e20), self.delta.recip());
        // The margin is generous, so that rounding never rules out a hit.
        Line { centre: self.centre, slope, extent: self.extent + 8.0 * SKIN }
    }
}

/// The fractions of a sweep between which it is behind all the planes seen so far, lane by lane.
/// It has no branches: which planes matter is too random to predict.
struct Span {
    /// The sweep stays in front of a plane.
    misses: BVec4A,
    enter: Vec4,
    /// The x, y and z of the plane that was entered last.
    normal: [Vec4; 3],
    leave: Vec4,
}

impl Span {
    const WHOLE: Self = Self {
        misses: BVec4A::FALSE,
        enter: Vec4::NEG_INFINITY,
        normal: [Vec4::ZERO; 3],
        leave: Vec4::ONE,
    };

    /// Narrows the span by four planes. The sweep starts `gap` in front of each, and over its
    /// length that changes by `rate`.
    #[inline(always)]
    fn cross(&mut self, gap: Vec4, rate: Vec4, normal: [Vec4; 3]) {
        let end = gap + rate;
        let outside = gap.cmpgt(Vec4::ZERO);
        self.misses |= outside & (end.cmpge(Vec4::splat(GRAZE)) | rate.cmpge(Vec4::ZERO));
        let crossing = Vec4::select(outside, SKIN - gap, -gap) / rate;
        let leaves = !outside & end.cmpgt(Vec4::ZERO);
        self.leave = self.leave.min(Vec4::select(leaves, crossing, Vec4::ONE));
        let crossing = crossing.max(Vec4::MIN);
        let is_later = outside & crossing.cmpgt(self.enter);
        self.enter = Vec4::select(is_later, crossing, self.enter);
        self.normal = [0, 1, 2].map(|axis| Vec4::select(is_later, normal[axis], self.normal[axis]));
    }

    /// Where the sweep enters, unless that is after `limit` or never.
    #[inline(always)]
    fn hit(&self, limit: f32, box_top: f32) -> Option<Hit> {
        let enter = self.enter.max_element();
        let fraction = if enter > 0.0 { enter } else { 0.0 };
        if (self.misses | self.leave.min(Vec4::splat(limit)).cmplt(Vec4::splat(fraction))).any() {
            return None;
        }
        if enter == f32::NEG_INFINITY {
            return Some(Hit::INSIDE);
        }
        let lane = self.enter.cmpeq(Vec4::splat(enter)).bitmask().trailing_zeros() as usize % 4;
        let [x, y, z] = self.normal.map(|part| part.to_array()[lane]);
        // Adding zero turns -0 into 0, so that hits that compare equal have equal bits.
        Some(Hit { fraction, box_top, normal: Vec3A::new(x, y, z) + 0.0 })
    }
}

/// A sweep made ready for quick tests against many boxes.
pub(super) struct Line {
    centre: Vec3A,
    slope: Vec3A,
    extent: Vec3A,
}

impl Line {
    /// Whether the sweep may touch `bounds` by `fraction` of its way.
    #[inline]
    pub fn reaches(&self, bounds: &Aabb, fraction: f32) -> bool {
        let bounds = bounds.grown(self.extent);
        let a = (bounds.min - self.centre) * self.slope;
        let b = (bounds.max - self.centre) * self.slope;
        a.min(b).max(Vec3A::ZERO).max_element()
            <= a.max(b).min(Vec3A::splat(fraction)).min_element()
    }
}
