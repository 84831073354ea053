//! Spawn points for a map that names none.
//!
//! A player fits on roofs and inside hollow blocks too. So a grid of places to stand is joined up
//! by walking, and the spawn points are spread over the largest piece.

use glam::{Vec2, Vec3, Vec3A};

use super::collision::{Collision, Hull};
use super::{PLAYER_HULL, SpawnPoint, Trace};

/// Along the longer side, unless that would set them closer than a player is wide.
const COLUMNS: f32 = 64.0;
const MIN_SPACING: f32 = 32.0;
/// How many sweeps it takes at most to get through a column that is all solid.
const PROBES: f32 = 64.0;
const SPAWN_POINTS: usize = 64;

struct Place {
    origin: Vec3,
    is_covered: bool,
    /// Another place of its piece, and itself for one of each piece.
    parent: usize,
}

/// In a map that `is_sealed`, a floor under the open void is the outside of its shell.
pub(super) fn spawn_points(
    collision: &Collision,
    (low, high): (Vec3, Vec3),
    is_sealed: bool,
) -> Option<Vec<SpawnPoint>> {
    let size = (high - low).truncate();
    let spacing = (size.max_element() / COLUMNS).max(MIN_SPACING);
    let [across, along] = (size / spacing).ceil().to_array().map(|count| count as usize);
    let (mut places, mut columns) = (Vec::<Place>::new(), Vec::new());
    for column in 0..across * along {
        let cell = Vec2::new((column % across) as f32, (column / across) as f32);
        let first = places.len();
        for origin in floors(collision, low.truncate() + (cell + 0.5) * spacing, low.z, high.z) {
            let is_covered = sweep(collision, origin, origin.with_z(high.z)).fraction < 1.0;
            if is_covered || !is_sealed {
                places.push(Place { origin, is_covered, parent: places.len() });
            }
        }
        columns.push(first..places.len());
        let west = (column % across > 0).then(|| column - 1);
        for neighbour in west.into_iter().chain(column.checked_sub(across)) {
            for (a, b) in columns[column]
                .clone()
                .flat_map(|a| columns[neighbour].clone().map(move |b| (a, b)))
            {
                if is_walk(collision, places[a].origin, places[b].origin, spacing) {
                    let root = piece_of(&mut places, a);
                    places[root].parent = piece_of(&mut places, b);
                }
            }
        }
    }

    // A room's floor is to beat its roof, which is as large.
    let pieces = Vec::from_iter((0..places.len()).map(|place| piece_of(&mut places, place)));
    let mut worth = vec![0; places.len()];
    places
        .iter()
        .zip(&pieces)
        .for_each(|(it, &piece)| worth[piece] += 1 + u32::from(it.is_covered));
    let best = (0..worth.len()).max_by_key(|&piece| worth[piece])?;
    let members = places.iter().zip(&pieces).filter(|&(_, &piece)| piece == best);
    let stride = members.clone().count().div_ceil(SPAWN_POINTS);
    let point = |(number, (place, _)): (usize, (&Place, _))| SpawnPoint {
        origin: place.origin,
        angles: Vec3::Y * (number * 135 % 360) as f32,
    };
    Some(members.step_by(stride).enumerate().map(point).collect())
}

/// Where a player can stand in one column, from the top down.
fn floors(collision: &Collision, at: Vec2, bottom: f32, top: f32) -> Vec<Vec3> {
    let (mut found, mut height) = (Vec::new(), top);
    while height > bottom {
        let fall = sweep(collision, at.extend(height), at.extend(bottom - 1.0));
        if fall.fraction == 1.0 {
            break;
        }
        found.extend((fall.normal.z >= 0.7).then_some(fall.end));
        height = fall.end.z - ((top - bottom) / PROBES).max(PLAYER_HULL.1.z / 2.0);
    }
    found
}

/// Whether two neighbouring places have no more than a slope or stairs between them.
fn is_walk(collision: &Collision, a: Vec3, b: Vec3, spacing: f32) -> bool {
    let level = a.z.max(b.z) + 1.0;
    let way = [a, a.with_z(level), b.with_z(level), b];
    (a.z - b.z).abs() <= spacing
        && way.windows(2).all(|leg| sweep(collision, leg[0], leg[1]).fraction == 1.0)
}

fn piece_of(places: &mut [Place], mut place: usize) -> usize {
    while places[place].parent != place {
        places[place].parent = places[places[place].parent].parent;
        place = places[place].parent;
    }
    place
}

fn sweep(collision: &Collision, from: Vec3, to: Vec3) -> Trace {
    let hull = Hull::new(PLAYER_HULL.0, PLAYER_HULL.1);
    collision.trace(&hull.sweep(from.into(), Vec3A::from(to - from)))
}
