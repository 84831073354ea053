//! What a shard's snapshots need of the players that they are for. It is noted while each player
//! has its turn, so that sending never has to load a player.

use arrayvec::ArrayVec;
use glam::Vec3;

use super::encoding::{Arena, Encoding};
use super::groups::Membership;
use super::id::EntityId;
use super::table::SparseTable;
use crate::cache::prefetch;

/// Entities that a game may keep in one player's view at any distance.
pub const MAX_PINS: usize = 8;

pub type Pins = ArrayVec<EntityId, MAX_PINS>;

/// The last time that the game turned a player. It is state and not a notice, so nothing can
/// crowd it out.
#[derive(Clone, Copy, Default)]
pub struct ForcedAngles {
    pub tick: u32,
    pub pitch: f32,
    pub yaw: f32,
}

pub struct Viewer {
    /// A spectator's is the frame's [camera](super::id::IdSpace::camera).
    pub id: EntityId,
    pub slot: u16,
    pub origin: Vec3,
    pub cluster: u16,
    /// Its own props, as far as they changed after the snapshot that its client has.
    pub props: Encoding,
    pub has_handles: bool,
    pub groups: Membership,
    /// The last tick in which its groups or pins changed.
    pub relevance_changed: u32,
    pub forced_angles: ForcedAngles,
    /// See [`Viewers::add_pins`].
    pub pins: u32,
}

/// A shard's players, or its spectators, in the latest tick.
pub struct Viewers {
    list: Vec<Viewer>,
    /// By slot, a place in `list`.
    places: SparseTable<u16>,
    /// The first is empty, and stands for all who have none.
    pins: Vec<Pins>,
    pub arena: Arena,
}

impl Viewers {
    pub fn new(slots: usize) -> Self {
        let (places, pins) = (SparseTable::zeroed(slots), vec![Pins::new()]);
        Self { list: Vec::new(), places, pins, arena: Arena::default() }
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.pins.truncate(1);
        self.arena.clear();
    }

    /// Returns what a [`Viewer`] with these pins has in their place.
    #[inline]
    pub fn add_pins(&mut self, pins: Option<&Pins>) -> u32 {
        let Some(pins) = pins else { return 0 };
        self.pins.push(pins.clone());
        self.pins.len() as u32 - 1
    }

    #[inline]
    pub fn pins_of(&self, viewer: &Viewer) -> &[EntityId] {
        &self.pins[viewer.pins as usize]
    }

    #[inline]
    pub fn push(&mut self, viewer: Viewer) {
        self.places[usize::from(viewer.slot)] = self.list.len() as u16;
        self.list.push(viewer);
    }

    /// Starts loading the viewer in `slot`, if there is one.
    #[inline]
    pub fn prefetch(&self, slot: u16) {
        self.place_of(slot).and_then(|place| self.list.get(place)).inspect(|&it| prefetch(it));
    }

    /// The same for its props, a little later.
    #[inline]
    pub fn prefetch_props(&self, slot: u16) {
        self.get(slot).inspect(|viewer| self.arena.prefetch(viewer.props));
    }

    /// A leftover, unless the slot has a viewer.
    #[inline]
    fn place_of(&self, slot: u16) -> Option<usize> {
        self.places.get(usize::from(slot)).map(|&place| place.into())
    }

    #[inline]
    pub fn get(&self, slot: u16) -> Option<&Viewer> {
        self.list.get(self.place_of(slot)?).filter(|viewer| viewer.slot == slot)
    }
}
