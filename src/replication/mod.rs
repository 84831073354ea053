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
pub mod notice_message;
mod records;
mod rotation;
pub mod search;
pub mod selection;
pub mod tables;
pub mod view;

use crate::world::class::MAX_QUOTA_PLACES;
use crate::world::frame::{Frame, MAX_ALWAYS_IN_VIEW, SHARED_PLACES};
use crate::world::id::EntityId;
use crate::world::viewers::MAX_PINS;

pub const VIEWER_INDEX: u16 = 1;
/// The max-clients byte of svc_ServerInfo.
pub const MAX_CLIENTS: u8 = u8::MAX;
/// The largest `sv_viewsize`.
pub const MAX_VIEW_SIZE: usize = MAX_CLIENTS as usize - 1;
/// The entities in one view that are there because their class is always in view for a group.
const MAX_FOR_GROUPS: usize = 16;

const FIRST_PLAYER_INDEX: u16 = VIEWER_INDEX + 1;
const FIRST_ENTITY_INDEX: u16 = MAX_CLIENTS as u16 + 1;
/// Enough for a full view without quotas, and for those whose leaving is not yet acknowledged.
const ENTITY_INDICES: usize = 128;

const _: () =
    assert!(SHARED_PLACES + MAX_ALWAYS_IN_VIEW + MAX_FOR_GROUPS + MAX_PINS < ENTITY_INDICES);
const _: () = assert!(ENTITY_INDICES + MAX_QUOTA_PLACES <= MAX_VIEW_SIZE);

/// The wire indices that each view of `frame` has for entities that are not players.
fn entity_indices(frame: &Frame) -> usize {
    let quotas: usize = frame.sections[1..].iter().map(|section| section.places).sum();
    (ENTITY_INDICES + 2 * quotas).min(MAX_VIEW_SIZE)
}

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
    fn of(id: EntityId, frame: &Frame) -> Self {
        if frame.ids.is_player(id.index) { Self::Players } else { Self::Entities }
    }
}
