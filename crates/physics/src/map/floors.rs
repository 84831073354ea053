//! Spawn points for a map that names none.
//!
//! A player fits on roofs and inside hollow blocks too. So a grid of places to stand is joined up
//! by walking, and the spawn points are spread over the largest piece. One from which a player can walk
//! off the edge of the world counts for less, since it may be only the outside of the level.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3A};

use super::collision::{Collision, Hull, Solids, Stops};
use super::{PLAYER_HULL, SpawnPoint, Trace};

/// Along the longer side, unless that would set them closer than a player is wide.
const COLUMNS: f32 = 64.0;
const MIN_SPACING: f32 = 32.0;
/// How many sweeps it takes at most to get through a column that is all solid, and their least step.
const PROBES: f32 = 256.0;
const MIN_STEP: f32 = 8.0;
/// Sweeps, and solids that they try. The search ends here, with the places that it has.
const MAX_WORK: u64 = 1 << 26;
/// A piece of floor from which one can walk off the world is chosen only if it is so many times larger.
const OPEN_HANDICAP: u32 = 16;
const SPAWN_POINTS: usize = 64;

struct Place {
    origin: Vec3,
    worth: u32,
    /// Another place of its piece, and itself for one of each piece.
    parent: usize,
}

struct Search<'a> {
    collision: &'a Collision,
    undersides: Collision,
    places: Vec<Place>,
    work: u64,
}

/// In a map that `is_sealed`, a floor under the open void is the outside of its shell.
pub(super) fn spawn_points(
    collision: &Collision,
    (low, high): (Vec3, Vec3),
    is_sealed: bool,
    undersides: &[[Vec3; 3]],
) -> Option<Vec<SpawnPoint>> {
    let mut solids = Solids::default();
    undersides.iter().for_each(|face| solids.push_triangle(face.map(Vec3A::from), Stops::ALL));
    let undersides = Collision::new(solids);
    let mut search = Search { collision, undersides, places: Vec::new(), work: 0 };

    let size = (high - low).truncate();
    let spacing = (size.max_element() / COLUMNS).max(MIN_SPACING);
    let [across, along] = (size / spacing).ceil().to_array().map(|count| count as usize);
    let mut columns = Vec::new();
    for column in 0..across * along {
        let cell = Vec2::new((column % across) as f32, (column / across) as f32);
        let first = search.places.len();
        search.add_column(low.truncate() + (cell + 0.5) * spacing, low.z..high.z, is_sealed);
        columns.push(first..search.places.len());
        let west = (column % across > 0).then(|| column - 1);
        for neighbour in west.into_iter().chain(column.checked_sub(across)) {
            search.join(&columns[column], &columns[neighbour], spacing);
        }
    }
    search.spread_over_best_piece(spacing, low.z)
}

impl Search<'_> {
    /// Adds where a player can stand, from the top down.
    fn add_column(&mut self, at: Vec2, heights: Range<f32>, is_sealed: bool) {
        let step = ((heights.end - heights.start) / PROBES).max(MIN_STEP);
        let mut height = heights.end;
        while height > heights.start && self.work < MAX_WORK {
            let Trace { end: origin, normal, fraction, start_solid, .. } =
                self.sweep(at.extend(height), at.extend(heights.start - 1.0));
            if fraction == 1.0 {
                break;
            }
            height = origin.z - if start_solid { step } else { PLAYER_HULL.1.z + 1.0 };
            if normal.z < 0.7 {
                continue;
            }
            let is_covered = self.sweep(origin, origin.with_z(heights.end)).fraction < 1.0;
            let down = player().sweep(origin.into(), Vec3A::NEG_Z);
            // A room's floor is to beat its roof, which is as large, and both the inside of a block.
            let worth = match self.undersides.trace_counting(&down, &mut self.work).fraction < 1.0 {
                true => 1,
                false => 64 << u32::from(is_covered),
            };
            if is_covered || !is_sealed {
                self.places.push(Place { origin, worth, parent: self.places.len() });
            }
        }
    }

    /// Joins the places of two neighbouring columns that have no more than a slope or stairs between them.
    fn join(&mut self, column: &Range<usize>, neighbour: &Range<usize>, spacing: f32) {
        for (a, b) in column.clone().flat_map(|a| neighbour.clone().map(move |b| (a, b))) {
            self.work += 1;
            let (from, to) = (self.places[a].origin, self.places[b].origin);
            let level = from.z.max(to.z) + 1.0;
            let way = [from, from.with_z(level), to.with_z(level), to];
            if (from.z - to.z).abs() <= spacing
                && self.work < MAX_WORK
                && way.windows(2).all(|leg| self.sweep(leg[0], leg[1]).fraction == 1.0)
            {
                let root = self.piece_of(a);
                self.places[root].parent = self.piece_of(b);
            }
        }
    }

    fn spread_over_best_piece(mut self, spacing: f32, bottom: f32) -> Option<Vec<SpawnPoint>> {
        let pieces = Vec::from_iter((0..self.places.len()).map(|place| self.piece_of(place)));
        let mut worth = vec![0; pieces.len()];
        self.places.iter().zip(&pieces).for_each(|(it, &piece)| worth[piece] += it.worth);
        let mut is_open = vec![false; pieces.len()];
        for (place, &piece) in pieces.iter().enumerate() {
            is_open[piece] =
                is_open[piece] || self.is_at_edge(self.places[place].origin, spacing, bottom);
        }
        let score = |&piece: &usize| {
            u64::from(worth[piece]) * u64::from(if is_open[piece] { 1 } else { OPEN_HANDICAP })
        };
        let best = (0..worth.len()).max_by_key(score)?;
        let members = self.places.iter().zip(&pieces).filter(|&(_, &piece)| piece == best);
        let stride = members.clone().count().div_ceil(SPAWN_POINTS);
        let point = |(number, (place, _)): (usize, (&Place, _))| SpawnPoint {
            origin: place.origin,
            angles: Vec3::Y * (number * 135 % 360) as f32,
        };
        Some(members.step_by(stride).enumerate().map(point).collect())
    }

    /// Whether a walk from `origin` to beyond the next column ends over nothing.
    fn is_at_edge(&mut self, origin: Vec3, spacing: f32, bottom: f32) -> bool {
        let from = origin + Vec3::Z;
        self.work < MAX_WORK
            && [Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y].into_iter().any(|way| {
                let end = self.sweep(from, from + way * (spacing + MIN_SPACING)).end;
                self.sweep(end, end.with_z(bottom - 1.0)).fraction == 1.0
            })
    }

    fn piece_of(&mut self, mut place: usize) -> usize {
        let places = &mut self.places;
        while places[place].parent != place {
            places[place].parent = places[places[place].parent].parent;
            place = places[place].parent;
        }
        place
    }

    fn sweep(&mut self, from: Vec3, to: Vec3) -> Trace {
        self.work += 1;
        self.collision
            .trace_counting(&player().sweep(from.into(), (to - from).into()), &mut self.work)
    }
}

fn player() -> Hull {
    Hull::new(PLAYER_HULL.0, PLAYER_HULL.1)
}
