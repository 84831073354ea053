//! Terrain: a four-sided face, cut into a grid whose vertices are each moved.
//!
//! ```text
//! displacement  vec start corner, i32 first vertex at 12, i32 power at 20, i32 flags at 24,
//!               i32 contents at 32, u16 face at 36
//! its vertex    vec direction, f32 distance, …
//! face          i32 first surfedge at 4, i16 edges at 8
//! surfedge      i32 edge, negative to walk it backwards
//! edge          u16 vertex, u16 vertex
//! ```

use glam::{Vec3, Vec3A};

use super::file::File;
use super::lump::{self, Lump, Record};
use crate::map::MAX_COORDINATE;
use crate::map::collision::{Solids, Stops};
use crate::map::error::{MapError, check_limit};

/// 4,096 displacements of the usual power 3. Each triangle takes up to 240 bytes.
const MAX_TRIANGLES: usize = 1 << 19;

pub fn add(file: &File, solids: &mut Solids) -> Result<(), MapError> {
    let displacements = file.read(lump::DISPLACEMENTS)?;
    if displacements.bytes().is_empty() {
        return Ok(());
    }
    let mut triangles = 0;
    for displacement in displacements.records() {
        triangles += 2 * cells_per_side(displacement)?.pow(2);
    }
    check_limit("terrain triangles", triangles, MAX_TRIANGLES)?;

    let terrain = Terrain {
        faces: file.faces()?,
        surfedges: file.read(lump::SURFEDGES)?,
        edges: file.read(lump::EDGES)?,
        vertices: file.read(lump::VERTICES)?,
        offsets: file.read(lump::DISPLACEMENT_VERTICES)?,
    };
    for displacement in displacements.records() {
        let Some(stops) = stops(displacement) else { continue };
        let width = cells_per_side(displacement)? + 1;
        let grid = terrain.grid(displacement, width)?;
        for first in (0..grid.len() - width).filter(|first| first % width < width - 1) {
            let [a, b, c, d] = [0, 1, width + 1, width].map(|offset| grid[first + offset]);
            // The diagonals alternate like a chess board.
            let halves =
                if first % 2 == 0 { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] };
            halves.into_iter().for_each(|corners| solids.push_triangle(corners, stops));
        }
    }
    Ok(())
}

fn cells_per_side(displacement: Record) -> Result<usize, MapError> {
    match displacement.i32(20) {
        power @ 2..=4 => Ok(1 << power),
        _ => Err(lump::DISPLACEMENTS.damaged("the power of one is not 2, 3 or 4")),
    }
}

fn stops(displacement: Record) -> Option<Stops> {
    const NO_PLAYERS: i32 = 0x4;
    const NO_SHOTS: i32 = 0x8;
    // Without its top bit the field means something else.
    let flags = displacement.i32(24).min(0);
    let stops = super::stops(displacement.i32(32))?;
    Stops::new(flags & NO_PLAYERS == 0, flags & NO_SHOTS == 0 && stops == Stops::ALL)
}

struct Terrain<'a> {
    faces: Lump<'a>,
    surfedges: Lump<'a>,
    edges: Lump<'a>,
    vertices: Lump<'a>,
    offsets: Lump<'a>,
}

impl Terrain<'_> {
    /// `width` rows of `width` vertices.
    fn grid(&self, displacement: Record, width: usize) -> Result<Vec<Vec3A>, MapError> {
        let [p0, p1, p2, p3] = self.corners(displacement)?;
        let share = |step: usize| step as f32 / (width - 1) as f32;
        let vertex = |index: usize| {
            let (row, column) = (share(index / width), share(index % width));
            let flat = p0.lerp(p1, row).lerp(p3.lerp(p2, row), column);
            let offset = self.offsets.get(i64::from(displacement.i32(12)) + index as i64)?;
            let vertex = flat + offset.vector(0) * offset.f32(12);
            if !vertex.abs().cmple(Vec3::splat(4.0 * MAX_COORDINATE)).all() {
                return Err(lump::DISPLACEMENTS.damaged("a vertex is far outside the world"));
            }
            Ok(vertex.into())
        };
        (0..width * width).map(vertex).collect()
    }

    /// The face's corners, from the one that the displacement starts at.
    fn corners(&self, displacement: Record) -> Result<[Vec3; 4], MapError> {
        let face = self.faces.get(displacement.u16(36))?;
        if face.u16(8) != 4 {
            return Err(lump::DISPLACEMENTS.damaged("the face of one does not have four sides"));
        }
        let mut corners = [Vec3::ZERO; 4];
        for (surfedge, corner) in (i64::from(face.i32(4))..).zip(&mut corners) {
            let edge = self.surfedges.get(surfedge)?.i32(0);
            let vertex = self.edges.get(edge.unsigned_abs())?.u16(if edge < 0 { 2 } else { 0 });
            *corner = self.vertices.get(vertex)?.vector(0);
        }
        let distance = |index: usize| corners[index].distance_squared(displacement.vector(0));
        let nearest = (0..4).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        corners.rotate_left(nearest.unwrap_or(0));
        Ok(corners)
    }
}
