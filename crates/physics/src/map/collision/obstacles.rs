//! The solid entities of one tick, and traces that meet them and the map.

use super::{Aabb, Hit, Obstacle, Sweep, Trace};
use crate::map::{MAX_COORDINATE, Map};

/// Neighbours share a box, so that a sweep passes most obstacles over unseen.
const GROUP: usize = 16;

/// Solid entities. [`set`](Self::set) allocates only to grow.
#[derive(Debug, Default, PartialEq)]
pub struct Obstacles {
    list: Vec<Obstacle>,
    groups: Vec<Aabb>,
}

impl Obstacles {
    /// For a world without any.
    pub const NONE: &Self = &Self { list: Vec::new(), groups: Vec::new() };

    /// Replaces them all. Their keys must differ. The order in which they come makes no difference.
    pub fn set(&mut self, obstacles: impl Iterator<Item = Obstacle>) {
        self.list.clear();
        self.list.extend(obstacles);
        self.list.sort_unstable_by_key(|it| (place_on_curve(&it.bounds), it.key));
        let around =
            |group: &[Obstacle]| group.iter().fold(Aabb::EMPTY, |all, it| all.union(it.bounds));
        self.groups.clear();
        self.groups.extend(self.list.chunks(GROUP).map(around));
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The keys of those that the hull at `place` is in or touches, whatever they stop.
    #[inline]
    pub fn keys_at<'a>(&'a self, place: Sweep, map: &'a Map) -> impl Iterator<Item = u32> {
        let near = self.touching(place.bounds);
        near.filter(move |it| it.first_surface(&place, map).fraction < 0.0).map(|it| it.key)
    }

    /// The keys of those that `sweep` enters, and has left again at its `end`.
    pub fn keys_crossed<'a>(
        &'a self,
        sweep: Sweep,
        end: Sweep,
        map: &'a Map,
    ) -> impl Iterator<Item = u32> {
        let is_crossed = move |it: &&Obstacle| {
            (0.0..1.0).contains(&it.first_surface(&sweep, map).fraction)
                && it.first_surface(&end, map).fraction >= 0.0
        };
        self.touching(sweep.bounds).filter(is_crossed).map(|it| it.key)
    }

    #[inline]
    pub(crate) fn touching(&self, reach: Aabb) -> impl Iterator<Item = &Obstacle> {
        let groups = self.groups.iter().zip(self.list.chunks(GROUP));
        let near = groups.filter(move |(bounds, _)| bounds.overlaps(&reach)).flat_map(|it| it.1);
        near.filter(move |obstacle| obstacle.bounds.overlaps(&reach))
    }
}

/// A Z-order curve over the map, in squares of 128 units.
fn place_on_curve(bounds: &Aabb) -> u32 {
    let spread = |coordinate: f32| {
        let bits = u32::from(((coordinate + MAX_COORDINATE) / 128.0) as u8);
        let bits = (bits | bits << 4) & 0x0F0F;
        let bits = (bits | bits << 2) & 0x3333;
        (bits | bits << 1) & 0x5555
    };
    spread(bounds.centre().x) | spread(bounds.centre().y) << 1
}

/// What an obstacle does to a sweep that starts inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FromInside {
    /// As the map does.
    Stops,
    /// Nothing. So a door that has closed on a player cannot hold it for good.
    Passes,
}

/// All that a trace can meet.
#[derive(Clone, Copy)]
pub struct Scenery<'a> {
    /// What never moves.
    pub map: &'a Map,
    /// The solid entities.
    pub obstacles: &'a Obstacles,
    /// The key of one that does not count: the tracer's own.
    pub except: Option<u32>,
}

impl<'a> Scenery<'a> {
    /// The map alone.
    pub fn of(map: &'a Map) -> Self {
        Self { map, obstacles: Obstacles::NONE, except: None }
    }

    /// The first thing that `sweep` meets, and its key if that is an obstacle.
    pub fn trace(&self, sweep: &Sweep, from_inside: FromInside) -> (Trace, Option<u32>) {
        self.shorten(self.map.collision().trace(sweep), sweep, from_inside)
    }

    /// The same, given the `trace` of `sweep` through the map.
    #[inline]
    pub(crate) fn shorten(
        &self,
        trace: Trace,
        sweep: &Sweep,
        from_inside: FromInside,
    ) -> (Trace, Option<u32>) {
        if self.obstacles.is_empty() {
            (trace, None)
        } else {
            self.shorten_slowly(trace, sweep, from_inside)
        }
    }

    #[inline(never)]
    fn shorten_slowly(
        &self,
        trace: Trace,
        sweep: &Sweep,
        from_inside: FromInside,
    ) -> (Trace, Option<u32>) {
        let (mut nearest, mut key, line) = (Hit::of(&trace), None, sweep.line());
        for obstacle in self.obstacles.touching(sweep.bounds) {
            if Some(obstacle.key) != self.except && line.reaches(&obstacle.bounds, nearest.fraction)
            {
                let hit = obstacle.nearest(sweep, self.map);
                let counts = hit.fraction >= 0.0 || from_inside == FromInside::Stops;
                if counts && hit.precedes(&nearest) {
                    (nearest, key) = (hit, Some(obstacle.key));
                }
            }
        }
        (sweep.trace(nearest), key)
    }
}
