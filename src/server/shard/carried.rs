//! Players on their way from one level to the next, under `changelevel2`.

use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;

use crate::world::entity::Player;
use crate::world::input::WorldRequest;
use crate::world::profile::Profile;

/// By slot. To the game they have never left, so each still needs its `drop_client`.
pub struct CarriedPlayers<D>(FxHashMap<u16, (Arc<Profile>, Box<Player<D>>)>);

impl<D> Default for CarriedPlayers<D> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<D> CarriedPlayers<D> {
    pub fn insert(&mut self, slot: u16, profile: Arc<Profile>, player: Player<D>) {
        self.0.insert(slot, (profile, Box::new(player)));
    }

    pub fn has(&self, slot: u16) -> bool {
        self.0.contains_key(&slot)
    }

    pub fn shift(&mut self, offset: Vec3) {
        self.0.values_mut().for_each(|(_, player)| player.body.origin += offset);
    }

    /// Its client has arrived.
    pub fn take(&mut self, slot: u16) -> Option<Box<Player<D>>> {
        Some(self.0.remove(&slot)?.1)
    }

    /// Its client will not arrive.
    pub fn leave(&mut self, slot: u16, reason: String) -> Option<WorldRequest<D>> {
        let (profile, player) = self.0.remove(&slot)?;
        Some(WorldRequest::LeaveCarried { profile, player, reason })
    }

    pub fn leave_all(&mut self, reason: &str) -> Vec<WorldRequest<D>> {
        let slots = Vec::from_iter(self.0.keys().copied());
        slots.into_iter().filter_map(|slot| self.leave(slot, reason.to_owned())).collect()
    }
}
