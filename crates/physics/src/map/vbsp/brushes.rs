//! The brushes of the world, and of the brush entities that are in a player's way.
//!
//! ```text
//! brush       i32 first side, i32 sides, i32 contents
//! brush side  u16 plane, i16 texture mapping, …
//! mapping     i32 flags at 64
//! ```

use glam::{Affine3A, BVec3A, EulerRot, Mat3, Vec3, Vec3A};

use super::file::File;
use super::lump::{self, Record};
use super::tree::{Model, Tree};
use crate::map::collision::{Aabb, Plane, Solids, Stops};
use crate::map::error::{MapError, check_limit};
use crate::map::roles::{self, Role};
use crate::map::{MAX_COORDINATE, MapEntity, MediaSolids, Parts};

/// Over all brushes as placed, each counting as at least a box. Entities may share a model.
const MAX_PLACED_SIDES: usize = 1 << 20;

/// A surface that shows the flat sky, or the one with scenery.
const SKY: i32 = 0x2 | 0x4;
const NO_DRAW: i32 = 0x80;

/// Adds the world's brushes to `parts`, and those of each submodel in its own space.
pub fn add(file: &File, tree: &Tree, parts: &mut Parts) -> Result<(), MapError> {
    let (brushes, sides) = (file.read(lump::BRUSHES)?, file.read(lump::BRUSH_SIDES)?);
    // Only drawing needs this lump, so a map whose copy is damaged can still be played.
    let mappings = file.read(lump::TEXTURE_INFO).ok();
    let surface_flags = |side: Record| {
        let mapping = mappings.as_ref().and_then(|lump| lump.get(side.u16(2)).ok());
        mapping.map_or(NO_DRAW, |mapping| mapping.i32(64))
    };
    let mut placed_sides = 0_usize;
    let mut planes = Vec::new();
    let mut add_model = |model: &Model, placement, solids: &mut Solids, media: &mut MediaSolids| {
        for &index in &model.brushes {
            let brush = brushes.get(index)?;
            placed_sides = placed_sides.saturating_add(brush.size(4).max(6));
            check_limit("placed brush sides", placed_sides, MAX_PLACED_SIDES)?;
            let contents = brush.i32(8);
            let stops = super::stops(contents);
            if brush.size(4) == 0 || stops.is_none() && contents & super::LIQUID == 0 {
                continue;
            }
            planes.clear();
            let (mut shows_sky, mut shows_texture) = (false, false);
            for side in 0..brush.i32(4) {
                let side = sides.get(i64::from(brush.i32(0)) + i64::from(side))?;
                planes.push(tree.plane(side.u16(0).into())?);
                shows_sky |= surface_flags(side) & SKY != 0;
                shows_texture |= surface_flags(side) & (SKY | NO_DRAW) == 0;
            }
            let bounds = place(&mut planes, &placement);
            let Some(stops) = stops else {
                media.water.push_brush(bounds, &planes, Stops::ALL);
                continue;
            };
            let is_drawn = super::is_visible(contents) && (shows_texture || !shows_sky);
            let push = |solids: &mut Solids| solids.push_brush(bounds, &planes, stops);
            if is_drawn {
                push(solids)
            } else {
                solids.push_invisible(push)
            }
            if contents & super::LADDER != 0 {
                push(&mut media.ladders);
            }
        }
        Ok::<(), MapError>(())
    };

    let Parts { entities, solids, media, submodels, .. } = parts;
    add_model(&tree.models[0], Affine3A::IDENTITY, solids, media)?;
    for entity in &*entities {
        let (Some(role), Some(number)) = (roles::of(entity), entity.submodel()) else { continue };
        let model = tree.models.get(usize::from(number)).ok_or(lump::MODELS.missing())?;
        let mut add = |solids: &mut Solids| add_model(model, placement(entity), solids, media);
        match role {
            Role::Solid { dynamic } => solids.push_placed(dynamic, add)?,
            Role::Ladder => add(solids)?,
            Role::Water => add(&mut Solids::default())?,
        }
    }
    // A damaged model that the map's own solids do not need is left empty.
    submodels.extend(tree.models[1..].iter().map(|model| {
        let mut solids = Solids::default();
        let added = add_model(model, Affine3A::IDENTITY, &mut solids, &mut MediaSolids::default());
        added.map(|()| solids).unwrap_or_default()
    }));
    Ok(())
}

fn placement(entity: &MapEntity) -> Affine3A {
    let [pitch, yaw, roll] = roles::turn_of(entity).to_array().map(f32::to_radians);
    let rotation = Mat3::from_euler(EulerRot::ZYX, yaw, pitch, roll);
    // Rounding keeps a quarter turn exact, so that a box stays a box.
    let snap = |axis: Vec3| (axis * 65536.0).round() / 65536.0;
    let [x, y, z] = [rotation.x_axis, rotation.y_axis, rotation.z_axis].map(snap);
    let reach = Vec3::splat(4.0 * MAX_COORDINATE);
    Affine3A::from_mat3_translation(Mat3::from_cols(x, y, z), entity.origin().clamp(-reach, reach))
}

/// Moves a brush's planes into the world, and returns a box around it there.
fn place(planes: &mut [Plane], placement: &Affine3A) -> Aabb {
    let Aabb { min, max } = Aabb::within(planes);
    for plane in planes {
        plane.normal = placement.transform_vector3a(plane.normal);
        plane.distance += plane.normal.dot(placement.translation);
    }
    Aabb::around((0..8).map(|corner| {
        let is_high = BVec3A::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
        placement.transform_point3a(Vec3A::select(is_high, max, min))
    }))
}
