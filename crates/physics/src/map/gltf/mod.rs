//! Levels from glTF 2.0: the meshes of its scene are solid, and its nodes may be entities.
//!
//! The `gltf` crate parses the file. Its validator and its readers panic on some bad indices and
//! counts, so only its plain data is used, and each index is checked here as it is followed.

mod entities;
mod file;

use entities::MeshUse;
use file::{File, get};
use glam::{DAffine3, DMat4, DQuat, DVec3, Vec3};
use gltf::json::Node;

use super::builder::{MAX_SHAPES, MapBuilder, Placed, Shape, corners_between};
use super::error::check_limit;
use super::{MapError, Parts};

/// A unit is an inch, which makes a player 1.83 m tall.
const UNITS_PER_METRE: f64 = 1.0 / 0.0254;

pub(super) fn is_gltf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"glTF") || file::without_mark(bytes).trim_ascii_start().starts_with(b"{")
}

pub(super) fn parts(bytes: &[u8]) -> Result<Parts, MapError> {
    let file = File::open(bytes)?;
    let root = &file.root;
    let scene = root.scenes.get(root.scene);
    let scene = scene.ok_or(MapError::Unsupported("the file has no scene"))?;
    // Y up becomes z up, as it was in Blender.
    let to_world = DAffine3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y, DVec3::ZERO)
        * DAffine3::from_scale(DVec3::splat(UNITS_PER_METRE));

    let (mut builder, mut triangles) = (MapBuilder::default(), 0);
    let (mut key_bytes, mut undersides) = (0, Vec::new());
    let mut visited = vec![false; root.nodes.len()];
    // A node, its parent's place, and the entity that its mesh belongs to.
    let mut pending = Vec::from_iter(scene.nodes.iter().rev().map(|&it| (it, to_world, None)));
    while let Some((index, parent, mut owner)) = pending.pop() {
        let node = get(&root.nodes, index)?;
        if std::mem::replace(&mut visited[index.value()], true) {
            return Err(file::damaged("a node is in the scene twice, or is its own ancestor"));
        }
        let place = parent * own_transform(node);
        if let Some(entity) = entities::of(node, place.x_axis, &mut key_bytes)? {
            owner = Some((builder.entities.len(), entities::mesh_use(&entity)));
            let origin = point(&place, Vec3::ZERO);
            builder.entities.push(Placed { origin, entity, shapes: Vec::new() });
        }
        pending.extend(node.children.iter().flatten().rev().map(|&it| (it, place, owner)));

        let Some(mesh) = node.mesh else { continue };
        let mut faces = Vec::new();
        for primitive in &get(&root.meshes, mesh)?.primitives {
            let before = faces.len();
            file.add_triangles(primitive, MAX_SHAPES - triangles, &mut faces)?;
            // An empty primitive takes time too.
            triangles += (faces.len() - before).max(1);
            check_limit("triangles and boxes", triangles, MAX_SHAPES)?;
        }
        let placed = faces.iter().map(|face| face.map(|it| point(&place, it)));
        match owner.map(|(index, mesh_use)| (&mut builder.entities[index].shapes, mesh_use)) {
            None => {
                undersides.extend(placed.clone().filter(|face| faces_down(face, &place)));
                builder.world.extend(placed.map(Shape::Triangle));
            }
            Some((shapes, MeshUse::Volume)) => shapes.extend(box_around(&faces, &place)),
            Some((shapes, MeshUse::Shape)) => shapes.extend(placed.map(Shape::Triangle)),
            Some((_, MeshUse::Marker)) => {}
        }
    }
    Ok(Parts { undersides, ..builder.parts()? })
}

/// From its front a triangle's corners run anticlockwise, unless its node is mirrored.
fn faces_down(&[a, b, c]: &[Vec3; 3], place: &DAffine3) -> bool {
    let front = (b - a).cross(c - a) * place.matrix3.determinant().signum() as f32;
    front.normalize_or_zero().z < -0.5
}

fn own_transform(node: &Node) -> DAffine3 {
    if let Some(matrix) = node.matrix {
        return DAffine3::from_mat4(DMat4::from_cols_array(&matrix.map(f64::from)));
    }
    let rotation =
        node.rotation.map_or(DQuat::IDENTITY, |it| DQuat::from_array(it.0.map(f64::from)));
    let [scale, translation] =
        [node.scale.unwrap_or([1.0; 3]), node.translation.unwrap_or([0.0; 3])]
            .map(|it| Vec3::from(it).as_dvec3());
    DAffine3::from_scale_rotation_translation(scale, rotation.normalize(), translation)
}

/// On the grid on which positions travel. That also makes a floor level again which an exporter's
/// rounding has tilted.
fn point(place: &DAffine3, own: Vec3) -> Vec3 {
    ((place.transform_point3(own.as_dvec3()) * 32.0).round() / 32.0).as_vec3() + 0.0
}

/// Triangles have no inside, and a volume needs one.
fn box_around(faces: &[[Vec3; 3]], place: &DAffine3) -> Option<Shape> {
    let corners = faces.as_flattened().iter().copied();
    let (low, high) = (corners.clone().reduce(Vec3::min)?, corners.reduce(Vec3::max)?);
    let edges =
        [place.x_axis, place.y_axis, place.z_axis].map(|it| it.normalize_or_zero().as_vec3());
    Some(Shape::Block(corners_between(low, high).map(|it| point(place, it)), edges))
}
