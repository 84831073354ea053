//! The shape of a solid entity.

use glam::Vec3;
use headwater_protocol::wire::prop::Scale;

use super::{Aabb, Collision, Solids, Stops};
use crate::map::{MAX_COORDINATE, Map};

/// The steps in which an entity's angles travel: 65,536 to a turn.
pub const ROTATION_SCALE: Scale = Scale::new(0.0, 360.0 - 360.0 / 65536.0, 16);

/// The shape of a solid entity, around its origin. It turns with the entity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collider {
    pub(super) model: u16,
    pub(super) corners: (Vec3, Vec3),
    pub(super) firmness: Firmness,
}

/// What a collider stops. The numbers are those of its prop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Firmness {
    Nothing = 0,
    Shots = 1,
    Everything = 2,
}

impl Collider {
    /// A box with these two corners.
    pub fn cuboid(a: Vec3, b: Vec3) -> Self {
        let [a, b] = [a, b].map(|corner| {
            let corner = Vec3::select(corner.is_nan_mask(), Vec3::ZERO, corner);
            corner.clamp(Vec3::splat(-MAX_COORDINATE), Vec3::splat(MAX_COORDINATE))
        });
        Self { model: 0, corners: (a.min(b), a.max(b)), firmness: Firmness::Everything }
    }

    /// The map's submodel `*number`, which counts from 1. One that the map lacks stops nothing.
    pub fn submodel(number: u16) -> Self {
        let model = if number == 0 { u16::MAX } else { number };
        Self { model, corners: (Vec3::ZERO, Vec3::ZERO), firmness: Firmness::Everything }
    }

    /// Lets players through: a hit box.
    pub fn shots_only(self) -> Self {
        Self { firmness: Firmness::Shots, ..self }
    }

    /// Lets everything through. A game only finds out what touches it, and clients are not told of it.
    pub fn trigger(self) -> Self {
        Self { firmness: Firmness::Nothing, ..self }
    }

    /// Its surfaces, as [`Map::triangles`] gives the map's.
    pub fn triangles(&self, map: &Map) -> Vec<[Vec3; 3]> {
        if self.model != 0 {
            return map.submodel(self.model).into_iter().flat_map(Collision::triangles).collect();
        }
        let mut solids = Solids::default();
        solids.push_brush(
            Aabb::around([self.corners.0.into(), self.corners.1.into()]),
            &[],
            Stops::ALL,
        );
        super::faces::triangles(&solids).collect()
    }

    /// The lowest and highest corner of the box around it, unturned. `None` if it is empty.
    pub fn bounds(&self, map: &Map) -> Option<(Vec3, Vec3)> {
        if self.model == 0 {
            return Some(self.corners);
        }
        let Aabb { min, max } = map.submodel(self.model)?.bounds();
        min.cmple(max).all().then_some((min.into(), max.into()))
    }

    /// The values of its props: the solid type, the submodel and the box's corners.
    #[doc(hidden)]
    pub fn to_props(collider: Option<Self>) -> (u8, u16, (Vec3, Vec3)) {
        let props = |it: Self| (it.firmness as u8, it.model, it.corners);
        collider.map(props).unwrap_or_default()
    }

    /// The inverse of [`to_props`](Self::to_props).
    #[doc(hidden)]
    pub fn from_props(solid_type: u8, model: u16, (a, b): (Vec3, Vec3)) -> Option<Self> {
        (solid_type != 0).then(|| Self {
            model,
            firmness: if solid_type > 1 { Firmness::Everything } else { Firmness::Shots },
            ..Self::cuboid(a, b)
        })
    }
}
