//! What game code can find out.

use std::sync::Arc;

use glam::Vec3;
use siphasher::sip::SipHasher13;

use super::Context;
use crate::world::entity::{Entity, Player};
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::level::cvar_value;
use crate::world::mailbox::Recipient;
use crate::world::profile::Profile;
use crate::world::setup::Cvar;

/// Reading.
impl<'a, G: Game> Context<'a, G> {
    /// The entity that this call runs as.
    pub fn id(&self) -> EntityId {
        self.actor.id
    }

    /// Seconds on the level's clock, which starts at 1 and stands still during a pause.
    pub fn time(&self) -> f64 {
        self.scope.seconds
    }

    /// Seconds in one tick, and in one user command.
    pub fn interval(&self) -> f32 {
        self.scope.interval
    }

    /// What [`Game::level_init`] returned.
    pub fn level(&self) -> &'a G::Level {
        &self.scope.world.state
    }

    /// The lowest and highest corner of the map.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        self.scope.world.map.bounds()
    }

    /// A registered cvar's number; 0 for any other.
    pub fn cvar(&self, cvar: &Cvar) -> f32 {
        let value = cvar_value(&self.scope.world.rules, self.scope.settings, cvar);
        value.map_or(0.0, |value| value.number)
    }

    /// A registered cvar's text; empty for any other.
    pub fn cvar_text(&self, cvar: &Cvar) -> &'a str {
        let value = cvar_value(&self.scope.world.rules, self.scope.settings, cvar);
        value.map_or("", |value| &value.text)
    }

    /// A number from 0 up to 1, from this entity's own stream. Clients cannot foresee it, and it
    /// repeats only under `sv_randomseed`.
    pub fn random(&mut self) -> f32 {
        let EntityId { index, born } = self.actor.id;
        self.actor.draws = self.actor.draws.wrapping_add(1);
        let input = [index, born, self.scope.tick(), self.actor.draws].map(u32::to_le_bytes);
        let bits = SipHasher13::new_with_keys(self.scope.world.seed, 0).hash(input.as_flattened());
        (bits >> 40) as f32 / (1 << 24) as f32
    }

    /// A player, if it was in the world a tick ago.
    pub fn player(&self, id: EntityId) -> Option<&'a Player<G::Player>> {
        Some(&self.scope.scene.player(id)?.state)
    }

    /// Another kind of entity, if it was in the world a tick ago.
    pub fn entity(&self, id: EntityId) -> Option<&'a Entity<G::Entity>> {
        Some(&self.scope.scene.entity(id)?.state)
    }

    /// A player's name and ids.
    pub fn profile(&self, id: EntityId) -> Option<&'a Profile> {
        self.shared_profile(id).map(Arc::as_ref)
    }

    /// Every player, by slot. That can be thousands: not for every entity in every tick.
    pub fn players(&self) -> impl Iterator<Item = (EntityId, &'a Player<G::Player>)> + use<'a, G> {
        self.scope.scene.players().map(|record| (record.id, &record.state))
    }

    /// The players whose origin is within `radius` of `centre`, in no useful order.
    pub fn players_within(
        &self,
        centre: Vec3,
        radius: f32,
    ) -> impl Iterator<Item = (EntityId, &'a Player<G::Player>)> + use<'a, G> {
        let scene = self.scope.scene;
        let found =
            scene.frame.player_index.within(centre, radius).filter_map(|it| scene.player_at(it));
        found.map(|record| (record.id, &record.state))
    }

    /// The other entities whose origin is within `radius` of `centre`, in no useful order.
    pub fn entities_within(
        &self,
        centre: Vec3,
        radius: f32,
    ) -> impl Iterator<Item = (EntityId, &'a Entity<G::Entity>)> + use<'a, G> {
        let scene = self.scope.scene;
        let found = scene.entity_index.within(centre, radius).filter_map(|it| scene.entity_at(it));
        found.map(|record| (record.id, &record.state))
    }

    /// What a [`Mailbox`](crate::world::mailbox::Mailbox) reaches an entity of this level by.
    pub fn recipient(&self, id: EntityId) -> Recipient {
        Recipient { id, level: self.scope.world.number }
    }

    pub(super) fn shared_profile(&self, id: EntityId) -> Option<&'a Arc<Profile>> {
        if id == self.actor.id {
            return self.profile;
        }
        self.scope.scene.player(id)?;
        self.scope.scene.frame.user_info.profile(id.index)
    }
}
