//! The chains of the notice log: under which one a notice is filed, and which ones a client reads.
//!
//! A notice for a place goes into one cell of one of several grids: the finest whose cells are as
//! wide as its circle. So whoever is in that circle finds it among the four cells nearest to it.

use glam::{UVec2, Vec2, Vec3};
use headwater_physics::map::MAX_COORDINATE;

use super::id::{EntityId, IdSpace};
use super::notice::{Notice, Topic};

/// Grid `n` has 2ⁿ cells along each axis. The last one's are 512 units wide.
pub const GRIDS: usize = 7;
const FIRST_GROUP: u32 = 1;
const FIRST_CELL: u32 = FIRST_GROUP + u64::BITS;
const FIRST_ENTITY: u32 = FIRST_CELL + cells_before(GRIDS);

/// One list of notices in a lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chain(pub u32);

impl Chain {
    /// Also has what is for several groups.
    pub const EVERYONE: Self = Self(0);

    pub fn count(ids: IdSpace) -> usize {
        FIRST_ENTITY as usize + ids.players as usize + ids.indices()
    }

    pub fn of(notice: &Notice, ids: IdSpace) -> Self {
        if let Some((centre, radius)) = notice.topic.place() {
            let grid = grid_for(radius);
            return Self::cell(grid, in_cells(centre, grid).as_uvec2());
        }
        match notice.topic {
            Topic::Player(id) => Self::player(id),
            Topic::Viewers(id) => Self::viewers(id.index, ids),
            _ if notice.groups.is_power_of_two() => Self::group(notice.groups.trailing_zeros()),
            _ => Self::EVERYONE,
        }
    }

    #[inline]
    pub fn player(id: EntityId) -> Self {
        Self(FIRST_ENTITY + id.index)
    }

    /// Earlier entities with the same index share it.
    #[inline]
    pub fn viewers(index: u32, ids: IdSpace) -> Self {
        Self(FIRST_ENTITY + ids.players + index)
    }

    /// All that are for a player in `groups`, wherever it is.
    #[inline]
    pub fn of_groups(groups: u64) -> impl Iterator<Item = Self> {
        let rest = std::iter::successors(Some(groups), |rest| Some(rest & rest.wrapping_sub(1)));
        let own = rest.take_while(|&rest| rest != 0).map(|rest| Self::group(rest.trailing_zeros()));
        std::iter::once(Self::EVERYONE).chain(own)
    }

    /// The cells of `grid` that can have a notice which reaches `point`.
    pub fn around(point: Vec3, grid: usize) -> impl Iterator<Item = Self> {
        let (cells, last) = (in_cells(point, grid), UVec2::splat((1 << grid) - 1));
        let [low, high] = [-0.5, 0.5].map(|reach| (cells + reach).as_uvec2().min(last));
        (low.y..=high.y)
            .flat_map(move |y| (low.x..=high.x).map(move |x| Self::cell(grid, UVec2::new(x, y))))
    }

    fn group(bit: u32) -> Self {
        Self(FIRST_GROUP + bit)
    }

    fn cell(grid: usize, cell: UVec2) -> Self {
        let UVec2 { x, y } = cell.min(UVec2::splat((1 << grid) - 1));
        Self(FIRST_CELL + cells_before(grid) + (y << grid) + x)
    }
}

pub fn grid_for(radius: f32) -> usize {
    let circles_across = (MAX_COORDINATE / radius) as u32;
    (circles_across.max(1).ilog2() as usize).min(GRIDS - 1)
}

fn in_cells(point: Vec3, grid: usize) -> Vec2 {
    (point.truncate() + MAX_COORDINATE) * ((1 << grid) as f32 / (2.0 * MAX_COORDINATE))
}

const fn cells_before(grid: usize) -> u32 {
    (4_u32.pow(grid as u32) - 1) / 3
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::spatial::within_world;

    #[test]
    fn everybody_within_a_circle_reads_its_cell() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let radius = 2.0_f32.powf(random.f32() * 17.0);
            let centre = within_world((Vec3::new(random.f32(), random.f32(), 0.5) - 0.5) * 34e3);
            let offset = Vec2::from_angle(random.f32() * 7.0) * radius * 0.999;
            let (listener, grid) = (within_world(centre + offset.extend(0.0)), grid_for(radius));
            let filed = Chain::cell(grid, in_cells(centre, grid).as_uvec2());
            assert!((FIRST_CELL..FIRST_ENTITY).contains(&filed.0));
            assert_eq!(Chain::around(listener, grid).filter(|&it| it == filed).count(), 1);
        }
    }
}
