//! Replication: what each client is told about the world.
//!
//! No two clients need agree on who is in the protocol's 255 player slots and 2048 entity indices.
//! A [`view::View`] hands them out for one client, and translates the world's ids into them:
//!
//! | Wire index | |
//! |---|---|
//! | 0 | The world |
//! | 1 | The viewer |
//! | 2 to 255 | Other players. Those out of view keep their index and name until it is needed |
//! | 256 up | Other entities |

mod byte_set;
pub mod inbox;
pub mod index_table;
#[cfg(test)]
mod index_table_tests;
mod names;
#[cfg(test)]
mod names_tests;
mod records;
pub mod search;
pub mod selection;
pub mod tables;
pub mod view;

use crate::world::frame::{Frame, MAX_ALWAYS_IN_VIEW};
use crate::world::spatial::SpatialIndex;

pub const VIEWER_INDEX: u16 = 1;
/// The max-clients byte of svc_ServerInfo.
pub const MAX_CLIENTS: u8 = u8::MAX;
/// The largest `sv_viewsize`.
pub const MAX_VIEW_SIZE: usize = MAX_CLIENTS as usize - 1;
/// Entities in a view that are not players, besides those that are always in view.
pub const NEAREST_ENTITIES: usize = 48;

const FIRST_PLAYER_INDEX: u16 = VIEWER_INDEX + 1;
const FIRST_ENTITY_INDEX: u16 = MAX_CLIENTS as u16 + 1;
/// Enough for a full view, and for those whose leaving is not yet acknowledged.
const ENTITY_INDICES: usize = 128;
const MAX_ENTRIES: u16 = FIRST_ENTITY_INDEX + ENTITY_INDICES as u16;

const _: () = assert!(NEAREST_ENTITIES + MAX_ALWAYS_IN_VIEW < ENTITY_INDICES);

/// A view has a table of wire indices for each of these.
#[derive(Clone, Copy, PartialEq)]
pub enum Pool {
    Players,
    Entities,
}

impl Pool {
    const BOTH: [Self; 2] = [Self::Players, Self::Entities];

    #[inline]
    fn first_index(self) -> u16 {
        match self {
            Self::Players => FIRST_PLAYER_INDEX,
            Self::Entities => FIRST_ENTITY_INDEX,
        }
    }

    #[inline]
    fn index(self, frame: &Frame) -> &SpatialIndex {
        match self {
            Self::Players => &frame.player_index,
            Self::Entities => &frame.entity_index,
        }
    }
}
