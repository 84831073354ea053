//! A level from solids in code. A glTF file becomes one of these too.

use glam::{Vec3, Vec3A};
use md5::{Digest, Md5};

use super::collision::{Aabb, Plane, Solids, Stops};
use super::entities::{MAX_ENTITIES, MAX_KEYS};
use super::error::check_limit;
use super::roles::{self, Role};
use super::{MAX_COORDINATE, Map, MapEntity, MapError, Parts};

/// Boxes and triangles, over the world and all entities.
pub(super) const MAX_SHAPES: usize = 1 << 19;
const MAX_SUBMODELS: usize = 1 << 12;
/// Above the highest solid, which may be a floor.
const HEADROOM: f32 = 128.0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Triangle([Vec3; 3]),
    /// A box that may be turned and sheared: its corners, and the directions of its edges.
    Block([Vec3; 8], [Vec3; 3]),
}

impl Shape {
    fn cuboid(a: Vec3, b: Vec3) -> Self {
        Self::Block(corners_between(a, b), Vec3::AXES)
    }

    fn corners(&self) -> &[Vec3] {
        match self {
            Self::Triangle(corners) => corners,
            Self::Block(corners, _) => corners,
        }
    }

    /// Adds it in the space that starts at `origin`.
    fn push(&self, origin: Vec3, solids: &mut Solids) {
        let moved = |corner: Vec3| Vec3A::from(corner - origin);
        match *self {
            Self::Triangle(corners) => solids.push_triangle(corners.map(moved), Stops::ALL),
            Self::Block(corners, [x, y, z]) => {
                let corners = corners.map(moved);
                let normals = [y.cross(z), z.cross(x), x.cross(y)].map(Vec3A::from);
                let normals = normals.into_iter().filter_map(Vec3A::try_normalize);
                let touching = |normal: Vec3A| Plane {
                    normal,
                    distance: corners.iter().map(|it| it.dot(normal)).fold(f32::MIN, f32::max),
                };
                let planes = Vec::from_iter(normals.flat_map(|it| [it, -it]).map(touching));
                solids.push_brush(Aabb::around(corners), &planes, Stops::ALL);
            }
        }
    }
}

pub(super) fn corners_between(a: Vec3, b: Vec3) -> [Vec3; 8] {
    std::array::from_fn(|corner| {
        Vec3::from_array([0, 1, 2].map(|axis| [a, b][corner >> axis & 1][axis]))
    })
}

/// An entity, with its shapes in the world's space.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub origin: Vec3,
    pub entity: MapEntity,
    pub shapes: Vec<Shape>,
}

/// Makes a [`Map`] from boxes, triangles and entities, in the world's units.
///
/// A client that makes the same calls has the same map, to predict on and to draw.
#[derive(Clone, Debug, Default)]
pub struct MapBuilder {
    pub(super) world: Vec<Shape>,
    pub(super) entities: Vec<Placed>,
}

impl MapBuilder {
    /// Adds a solid box with these two corners.
    pub fn cuboid(&mut self, a: Vec3, b: Vec3) -> &mut Self {
        self.world.push(Shape::cuboid(a, b));
        self
    }

    /// Adds a triangle that is solid from both sides.
    pub fn triangle(&mut self, corners: [Vec3; 3]) -> &mut Self {
        self.world.push(Shape::Triangle(corners));
        self
    }

    /// Adds an entity without a shape, such as an `info_player_deathmatch`.
    pub fn entity(&mut self, class: &str, origin: Vec3, keys: &[(&str, &str)]) -> &mut Self {
        let pairs = [&[("classname", class)], keys].concat();
        let pairs = pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        self.entities.push(Placed { origin, entity: MapEntity { pairs }, shapes: Vec::new() });
        self
    }

    /// Adds an entity that is a box, such as a `func_door`, `func_water`, `func_ladder` or
    /// `trigger_hurt`. Its origin is the corner `a`.
    pub fn brush_entity(
        &mut self,
        class: &str,
        a: Vec3,
        b: Vec3,
        keys: &[(&str, &str)],
    ) -> &mut Self {
        self.entity(class, a, keys).entities.last_mut().expect("it was added").shapes =
            vec![Shape::cuboid(a, b)];
        self
    }

    /// The map. If no entity is a spawn point, floors are found.
    pub fn build(&self, name: &str) -> Result<Map, MapError> {
        Map::assemble(name, self.parts()?)
    }

    pub(super) fn parts(&self) -> Result<Parts, MapError> {
        let mut parts =
            Parts { bounds: self.checked_bounds()?, md5: self.digest(), ..Parts::default() };
        self.world.iter().for_each(|shape| shape.push(Vec3::ZERO, &mut parts.solids));
        for Placed { origin, entity, shapes } in &self.entities {
            let push =
                |origin, solids: &mut Solids| shapes.iter().for_each(|it| it.push(origin, solids));
            match roles::of(entity) {
                Some(Role::Solid { dynamic }) => {
                    parts.solids.push_placed(dynamic, |it| push(Vec3::ZERO, it))
                }
                Some(Role::Water) => push(Vec3::ZERO, &mut parts.media.water),
                Some(Role::Ladder) => {
                    push(Vec3::ZERO, &mut parts.solids);
                    push(Vec3::ZERO, &mut parts.media.ladders);
                }
                None => {}
            }
            // These come first, and so beat any key of the same name.
            let mut pairs = vec![("origin".into(), text_of(*origin).into())];
            if !shapes.is_empty() {
                push(*origin, parts.submodels.push_mut(Solids::default()));
                pairs.push(("model".into(), format!("*{}", parts.submodels.len()).into()));
                pairs.push(("angles".into(), "0 0 0".into()));
            }
            pairs.extend_from_slice(&entity.pairs);
            parts.entities.push(MapEntity { pairs });
        }
        Ok(parts)
    }

    fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.world.iter().chain(self.entities.iter().flat_map(|placed| &placed.shapes))
    }

    fn checked_bounds(&self) -> Result<(Vec3, Vec3), MapError> {
        let entities = || self.entities.iter();
        check_limit("triangles and boxes", self.shapes().count(), MAX_SHAPES)?;
        check_limit("entities", entities().len(), MAX_ENTITIES)?;
        check_limit("entity keys", entities().map(|it| it.entity.pairs.len()).sum(), MAX_KEYS)?;
        check_limit(
            "models",
            entities().filter(|it| !it.shapes.is_empty()).count(),
            MAX_SUBMODELS,
        )?;
        let points =
            || self.shapes().flat_map(Shape::corners).chain(entities().map(|it| &it.origin));
        let edge = Vec3::splat(MAX_COORDINATE);
        if !points().all(|point| point.abs().cmple(edge).all()) {
            return Err(MapError::BeyondWorld);
        }
        let Aabb { min, max } = Aabb::around(points().map(|&point| point.into()));
        let bounds = (min.into(), edge.min(Vec3::from(max) + Vec3::Z * HEADROOM));
        min.is_finite().then_some(bounds).ok_or(MapError::NoSpawnPoint)
    }

    /// Of all that a client predicts with. As in a compiled map, other keys may differ.
    fn digest(&self) -> [u8; 16] {
        let mut digest = Md5::new();
        let mut add =
            |point: &Vec3| point.to_array().iter().for_each(|it| digest.update(it.to_le_bytes()));
        self.shapes().flat_map(Shape::corners).for_each(&mut add);
        let shaped = || self.entities.iter().filter(|placed| !placed.shapes.is_empty());
        shaped().for_each(|placed| add(&placed.origin));
        shaped().for_each(|placed| digest.update(placed.entity.classname()));
        digest.finalize().into()
    }
}

pub(super) fn text_of(Vec3 { x, y, z }: Vec3) -> String {
    format!("{x} {y} {z}")
}
