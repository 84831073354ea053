//! What a shard's snapshots need of the players that they are for. It is noted while each player
//! has its turn, so that sending never has to load a player.

use glam::Vec3;

use super::encoding::{Arena, Encoding};
use super::id::EntityId;
use super::table::SparseTable;

pub struct Viewer {
    pub id: EntityId,
    pub origin: Vec3,
    pub cluster: u16,
    /// Its own props, as far as they changed after the snapshot that its client has.
    pub props: Encoding,
    pub has_handles: bool,
}

/// A shard's players in the latest tick.
pub struct Viewers {
    list: Vec<Viewer>,
    /// By slot, a place in `list`.
    places: SparseTable<u16>,
    pub arena: Arena,
}

impl Viewers {
    pub fn new(max_players: usize) -> Self {
        Self { list: Vec::new(), places: SparseTable::zeroed(max_players), arena: Arena::default() }
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.arena.clear();
    }

    #[inline]
    pub fn push(&mut self, viewer: Viewer) {
        self.places[viewer.id.index as usize] = self.list.len() as u16;
        self.list.push(viewer);
    }

    #[inline]
    pub fn get(&self, slot: u16) -> Option<&Viewer> {
        let place = self.places[usize::from(slot)];
        self.list.get(usize::from(place)).filter(|viewer| viewer.id.index == slot.into())
    }
}
