//! The faces of solids, for clients that draw a map without its textures.

use glam::{DVec3, DVec4, Vec3};

use super::solid::{Solid, Solids};

/// A solid with more planes is not drawn, since the work grows with their square.
const MAX_PLANES: usize = 256;
/// A corner this far outside a plane counts as on it. A terrain triangle has no thickness, so each
/// of its sides lies on the other.
const TOLERANCE: f64 = 1.0 / 64.0;
/// Corners closer than this are one. That leaves nothing of a bevel, which only touches its solid.
const SAME_CORNER: f64 = 0.25;

/// Counter-clockwise, as seen from outside.
pub(super) fn triangles(solids: &Solids) -> impl Iterator<Item = [Vec3; 3]> {
    solids.list.iter().filter(|solid| solid.is_drawn).flat_map(|solid| {
        let planes = planes_of(solid, solids).unwrap_or_default();
        let faces = planes.iter().map(|plane| face(*plane, solid, &planes));
        faces.flat_map(fan).collect::<Vec<_>>()
    })
}

/// Each is a normal and a distance.
fn planes_of(solid: &Solid, solids: &Solids) -> Option<Vec<DVec4>> {
    let (min, max) = (solid.bounds.min.as_dvec3(), solid.bounds.max.as_dvec3());
    let sides = DVec3::AXES.map(|axis| [axis.extend(axis.dot(max)), -axis.extend(axis.dot(min))]);
    let quads = Some(solids.planes_of(solid)).filter(|quads| 4 * quads.len() <= MAX_PLANES)?;
    let slants = quads.iter().flat_map(|it| {
        (0..4).map(|lane| [it.x, it.y, it.z, it.distance].map(|part| part[lane].into()).into())
    });
    let mut planes = Vec::<DVec4>::new();
    for plane in sides.into_iter().flatten().chain(slants) {
        if !planes.iter().any(|known| known.abs_diff_eq(plane, 1e-4)) {
            planes.push(plane);
        }
    }
    Some(planes)
}

/// A square on `plane` that is larger than the solid, cut by all of its planes.
fn face(plane: DVec4, solid: &Solid, planes: &[DVec4]) -> Vec<DVec3> {
    let (min, max) = (solid.bounds.min.as_dvec3(), solid.bounds.max.as_dvec3());
    let (normal, middle, reach) = (plane.truncate(), min.midpoint(max), min.distance(max));
    let centre = middle - normal * height(plane, middle);
    let across = normal.normalize_or(DVec3::Z).any_orthonormal_vector() * reach;
    let up = normal.cross(across);
    let square = [across, up, -across, -up].map(|corner| centre + corner).to_vec();
    let mut corners = planes.iter().fold(square, |corners, other| cut(&corners, *other));
    corners.dedup_by(|a, b| a.distance(*b) < SAME_CORNER);
    let first = corners.first().copied().unwrap_or_default();
    corners.pop_if(|last| last.distance(first) < SAME_CORNER);
    corners
}

fn height(plane: DVec4, point: DVec3) -> f64 {
    plane.truncate().dot(point) - plane.w
}

/// The part of a convex polygon that is behind `plane`.
fn cut(corners: &[DVec3], plane: DVec4) -> Vec<DVec3> {
    let mut kept = Vec::with_capacity(corners.len() + 1);
    for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        let (before, after) = (height(plane, from), height(plane, to));
        if before <= TOLERANCE {
            kept.push(from);
        }
        if (before <= TOLERANCE) != (after <= TOLERANCE) {
            kept.push(from.lerp(to, (before / (before - after)).clamp(0.0, 1.0)));
        }
    }
    kept
}

fn fan(corners: Vec<DVec3>) -> impl Iterator<Item = [Vec3; 3]> {
    let triangles = (2..corners.len()).map(move |last| [0, last - 1, last].map(|at| corners[at]));
    let has_area = |[a, b, c]: &[DVec3; 3]| (b - a).cross(c - a).length() > SAME_CORNER;
    triangles.filter(has_area).map(|triangle| triangle.map(|corner| corner.as_vec3()))
}
