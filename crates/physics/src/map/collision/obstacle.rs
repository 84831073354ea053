//! One solid entity in its place.
//!
//! Its solids stay in their own space, and are moved and turned into the world as a sweep comes
//! near them. So a door that swings costs nothing while nobody is there.

use glam::{Vec3, Vec3A, Vec4};

use super::collider::Firmness;
use super::solid::{PlaneQuad, Stops};
use super::{Aabb, Collider, Hit, ROTATION_SCALE, Sweep};
use crate::heading;
use crate::map::{MAX_COORDINATE, Map};

/// A [`Collider`] where an entity has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle {
    pub(super) bounds: Aabb,
    origin: Vec3A,
    /// Where its own x, y and z point, if it is turned.
    axes: Option<[Vec3A; 3]>,
    collider: Collider,
    /// The caller's name for it.
    pub(super) key: u32,
}

impl Obstacle {
    /// The place and the angles are rounded as snapshots round them, so that a client has the same
    /// obstacle to the bit. `None` if the shape is empty.
    pub fn new(
        key: u32,
        collider: Collider,
        (origin, angles): (Vec3, Vec3),
        map: &Map,
    ) -> Option<Self> {
        let snap = |value: f32| {
            let steps = (f64::from(value) * 32.0 + 0.5).floor();
            (steps / 32.0).clamp((-MAX_COORDINATE).into(), f64::from(MAX_COORDINATE) - 1.0 / 32.0)
        };
        let origin = Vec3A::from(
            origin.map(|it| if it.is_nan() { -MAX_COORDINATE } else { snap(it) as f32 }),
        );
        let angles =
            Self::wrap(angles).map(|it| ROTATION_SCALE.dequantize(ROTATION_SCALE.quantize(it)));
        let axes = (angles != Vec3::ZERO).then(|| axes_of(angles));
        let (min, max) = collider.bounds(map)?;
        let mut obstacle = Self { bounds: Aabb::EMPTY, origin, axes, collider, key };
        obstacle.bounds = obstacle.to_world(&Aabb { min: min.into(), max: max.into() });
        Some(obstacle)
    }

    /// Any angles, as the ones from 0 up to 360 that [`ROTATION_SCALE`] takes.
    pub fn wrap(angles: Vec3) -> Vec3 {
        const LAST: f32 = 360.0 - 180.0 / 65536.0;
        angles.map(|it| Some(it.rem_euclid(360.0)).filter(|&it| it < LAST).unwrap_or(0.0))
    }

    /// The middle of the box around it.
    pub fn centre(&self) -> Vec3 {
        self.bounds.centre().into()
    }

    /// Whether it stops nothing. Keep such out of a [`Scenery`](super::Scenery).
    pub fn is_trigger(&self) -> bool {
        self.collider.firmness == Firmness::Nothing
    }

    /// The first of its surfaces that stops `sweep`.
    pub(super) fn nearest(&self, sweep: &Sweep, map: &Map) -> Hit {
        if self.collider.firmness == Firmness::Shots && sweep.kind == Stops::PLAYERS {
            return Hit::NONE;
        }
        self.first_surface(sweep, map)
    }

    pub(super) fn first_surface(&self, sweep: &Sweep, map: &Map) -> Hit {
        let mut nearest = Hit::NONE;
        let Some(model) = map.submodel(self.collider.model) else {
            let (min, max) = self.collider.corners;
            self.clip(sweep, &Aabb { min: min.into(), max: max.into() }, &[], &mut nearest);
            return nearest;
        };
        let (reach, mut walk) = (self.to_own_space(&sweep.bounds), model.hierarchy.walk());
        while let Some(leaf) = walk.next_leaf(|bounds| bounds.overlaps(&reach)) {
            for solid in model.solids.list[leaf].iter().filter(|it| it.stops.includes(sweep.kind)) {
                self.clip(sweep, &solid.bounds, model.solids.planes_of(solid), &mut nearest);
            }
        }
        nearest
    }

    /// Once a solid is turned, the sides of its own box are slanted planes like the others. The box
    /// around it in the world then serves as its bevels.
    fn clip(&self, sweep: &Sweep, own: &Aabb, quads: &[PlaneQuad], nearest: &mut Hit) {
        let bounds = self.to_world(own);
        if bounds.overlaps(&sweep.bounds) {
            let sides = self.axes.map(|_| sides_of(own)).into_iter().flatten();
            let quads = sides.chain(quads.iter().copied()).map(|quad| self.place(quad));
            sweep.clip_convex(&bounds, quads, nearest);
        }
    }

    fn place(&self, PlaneQuad { x, y, z, distance }: PlaneQuad) -> PlaneQuad {
        let [x, y, z] = match self.axes {
            Some([a, b, c]) => [0, 1, 2].map(|axis| x * a[axis] + y * b[axis] + z * c[axis]),
            None => [x, y, z],
        };
        let shift = x * self.origin.x + y * self.origin.y + z * self.origin.z;
        PlaneQuad { x, y, z, distance: distance + shift }
    }

    fn to_world(self, own: &Aabb) -> Aabb {
        let Some([a, b, c]) = self.axes else {
            return Aabb { min: own.min + self.origin, max: own.max + self.origin };
        };
        let (centre, half) = (own.centre(), own.size() * 0.5);
        let centre = a * centre.x + b * centre.y + c * centre.z + self.origin;
        Aabb { min: centre, max: centre }
            .grown(a.abs() * half.x + b.abs() * half.y + c.abs() * half.z)
    }

    /// With room to spare, so that rounding never rules out a hit.
    fn to_own_space(self, world: &Aabb) -> Aabb {
        let axes = self.axes.unwrap_or(Vec3A::AXES);
        let (centre, half) = (world.centre() - self.origin, world.size() * 0.5 + 1.0);
        let centre = Vec3A::from_array(axes.map(|axis| axis.dot(centre)));
        Aabb { min: centre, max: centre }
            .grown(Vec3A::from_array(axes.map(|it| it.abs().dot(half))))
    }
}

/// Roll about x, then pitch about y, then yaw about z.
fn axes_of(angles: Vec3) -> [Vec3A; 3] {
    let [[cp, sp], [cy, sy], [cr, sr]] = angles.to_array().map(|it| heading(it).to_array());
    [
        Vec3A::new(cp * cy, cp * sy, -sp),
        Vec3A::new(sp * sr * cy - cr * sy, sp * sr * sy + cr * cy, sr * cp),
        Vec3A::new(sp * cr * cy + sr * sy, sp * cr * sy - sr * cy, cr * cp),
    ]
}

/// The last lane repeats a plane.
fn sides_of(bounds: &Aabb) -> [PlaneQuad; 2] {
    [(1.0, bounds.max), (-1.0, bounds.min)].map(|(sign, corner)| PlaneQuad {
        x: Vec4::X * sign,
        y: Vec4::Y * sign,
        z: (Vec4::Z + Vec4::W) * sign,
        distance: corner.extend(corner.z) * sign,
    })
}
