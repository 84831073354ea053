//! Convex solids, and how brushes and triangles become them.

use arrayvec::ArrayVec;
use glam::{Vec3A, Vec4};

use super::Aabb;
use crate::map::MAX_COORDINATE;

/// The solid side is where `normal · point <= distance`. The normal has length 1.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub normal: Vec3A,
    pub distance: f32,
}

impl Plane {
    fn is_axial(&self) -> bool {
        self.normal.cmpeq(Vec3A::ZERO).bitmask().count_ones() == 2
    }
}

impl Aabb {
    /// No solid reaches further.
    const REACH: Self =
        Self { min: Vec3A::splat(-2.0 * MAX_COORDINATE), max: Vec3A::splat(2.0 * MAX_COORDINATE) };

    /// The box that the axial ones among `planes` enclose.
    pub fn within(planes: &[Plane]) -> Self {
        planes.iter().filter(|plane| plane.is_axial()).fold(Self::REACH, |bounds, plane| {
            let face = plane.normal.signum() * plane.distance;
            bounds.intersection(Self {
                min: Vec3A::select(plane.normal.cmplt(Vec3A::ZERO), face, bounds.min),
                max: Vec3A::select(plane.normal.cmpgt(Vec3A::ZERO), face, bounds.max),
            })
        })
    }
}

/// What a solid keeps out, or what a hull is: a set of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stops(u8);

impl Stops {
    pub const PLAYERS: Self = Self(1);
    pub const SHOTS: Self = Self(2);
    pub const ALL: Self = Self(3);

    pub fn new(players: bool, shots: bool) -> Option<Self> {
        (players || shots).then_some(Self(u8::from(players) | u8::from(shots) << 1))
    }

    #[inline]
    pub(super) fn includes(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// Four planes, one in each lane, to be tested at once. One cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct PlaneQuad {
    pub x: Vec4,
    pub y: Vec4,
    pub z: Vec4,
    pub distance: Vec4,
}

/// The part of `bounds` that is behind all of its slanted planes. Most brushes have none.
#[derive(Clone)]
pub(super) struct Solid {
    pub bounds: Aabb,
    pub stops: Stops,
    pub is_drawn: bool,
    /// It belongs to a button or a breakable.
    pub is_dynamic: bool,
    quads: std::ops::Range<u32>,
}

impl Solid {
    pub fn is_box(&self) -> bool {
        self.quads.is_empty()
    }
}

#[derive(Clone, Default)]
pub struct Solids {
    pub(super) list: Vec<Solid>,
    quads: Vec<PlaneQuad>,
}

impl Solids {
    /// Adds what is inside `bounds` and behind all of `planes`.
    ///
    /// A box is swept by pushing each plane out, which leaves the edges of a slanted solid too
    /// sharp unless `planes` includes its bevels. The map compiler adds those.
    pub fn push_brush(&mut self, bounds: Aabb, planes: &[Plane], stops: Stops) {
        let slanted: Vec<_> = planes.iter().copied().filter(|plane| !plane.is_axial()).collect();
        self.push(bounds.intersection(Aabb::within(planes)), &slanted, stops);
    }

    /// Adds a triangle that is solid from both sides.
    pub fn push_triangle(&mut self, corners: [Vec3A; 3], stops: Stops) {
        // Neighbours overlap by this much, so that rounding opens no crack for a ray.
        const OVERLAP: f32 = 1.0 / 128.0;
        let [a, b, c] = corners;
        let Some(normal) = (b - a).cross(c - a).try_normalize() else { return };
        let touching = |normal: Vec3A, overlap: f32| Plane {
            normal,
            distance: normal.dot(a).max(normal.dot(b)).max(normal.dot(c)) + overlap,
        };
        let mut planes = ArrayVec::<Plane, 11>::new();
        planes.extend([touching(normal, 0.0), touching(-normal, 0.0)]);
        // Beside its own faces and the triangle's, a box is kept off by each edge crossed with
        // each axis: the separating axis theorem.
        for (from, to, opposite) in [(a, b, c), (b, c, a), (c, a, b)] {
            for axis in Vec3A::AXES {
                let Some(bevel) = (to - from).cross(axis).try_normalize() else { continue };
                let bevel = if bevel.dot(opposite - from) > 0.0 { -bevel } else { bevel };
                let bevel = touching(bevel, OVERLAP);
                if !bevel.is_axial() && planes.iter().all(|plane| plane.normal != bevel.normal) {
                    planes.push(bevel);
                }
            }
        }
        self.push(Aabb::around(corners), &planes, stops);
    }

    /// Leaves out what is empty, or not within reach of the world.
    fn push(&mut self, bounds: Aabb, planes: &[Plane], stops: Stops) {
        let bounds = bounds.intersection(Aabb::REACH);
        if bounds.min.cmpgt(bounds.max).any() {
            return;
        }
        let first = self.quads.len() as u32;
        self.quads.extend(planes.chunks(4).map(|chunk| {
            // A repeated plane changes nothing, so it fills the spare lanes.
            let lanes = |part: fn(&Plane) -> f32| {
                Vec4::from_array(std::array::from_fn(|lane| part(&chunk[lane % chunk.len()])))
            };
            PlaneQuad {
                x: lanes(|plane| plane.normal.x),
                y: lanes(|plane| plane.normal.y),
                z: lanes(|plane| plane.normal.z),
                distance: lanes(|plane| plane.distance),
            }
        }));
        self.list.push(Solid {
            bounds,
            stops,
            is_drawn: true,
            is_dynamic: false,
            quads: first..self.quads.len() as u32,
        });
    }

    /// Adds solids that clients do not draw, such as the sky.
    pub fn push_invisible(&mut self, push: impl FnOnce(&mut Self)) {
        let first = self.list.len();
        push(self);
        self.list[first..].iter_mut().for_each(|solid| solid.is_drawn = false);
    }

    /// Adds solids that a game may take out of the map, if they are `dynamic`.
    pub fn push_placed<R>(&mut self, dynamic: bool, push: impl FnOnce(&mut Self) -> R) -> R {
        let first = self.list.len();
        let result = push(self);
        self.list[first..].iter_mut().for_each(|solid| solid.is_dynamic = dynamic);
        result
    }

    #[inline]
    pub(super) fn planes_of(&self, solid: &Solid) -> &[PlaneQuad] {
        &self.quads[solid.quads.start as usize..solid.quads.end as usize]
    }
}
