//! What game code can find out.

use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::Trace;

use super::{Context, TickScope};
use crate::world::entity::{Entity, Player};
use crate::world::game::Game;
use crate::world::history::first_hit;
use crate::world::id::EntityId;
use crate::world::level::cvar_value;
use crate::world::profile::Profile;
use crate::world::setup::Cvar;

/// Where a shot ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shot {
    /// Where it met a player or the map, or ran out.
    pub end: Vec3,
    /// The player that it met.
    pub player: Option<EntityId>,
    /// Whether it met anything.
    pub stopped: bool,
}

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
        let value = cvar_value(&self.scope.world.rules.setup, self.scope.settings, cvar);
        value.map_or(0.0, |value| value.number)
    }

    /// A registered cvar's text; empty for any other.
    pub fn cvar_text(&self, cvar: &Cvar) -> &'a str {
        let value = cvar_value(&self.scope.world.rules.setup, self.scope.settings, cvar);
        value.map_or("", |value| &value.text)
    }

    /// A number from 0 up to 1, from this entity's own stream.
    pub fn random(&mut self) -> f32 {
        let EntityId { index, born } = self.actor.id;
        self.actor.draws = self.actor.draws.wrapping_add(1);
        let stream = mix(mix(self.scope.world.seed) ^ (u64::from(index) << 32 | u64::from(born)));
        let draw = u64::from(self.scope.tick()) << 32 | u64::from(self.actor.draws);
        (mix(stream ^ draw) >> 40) as f32 / (1 << 24) as f32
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
        let index = &scene.frame.player_index;
        let entries = index.around(centre, radius).flatten();
        entries
            .filter(move |&entry| index.origin(entry).distance_squared(centre) <= radius * radius)
            .filter_map(|entry| scene.player_at(index.index[entry]))
            .map(|record| (record.id, &record.state))
    }

    /// Sweeps a box, given by two corners relative to its origin, through the map alone.
    pub fn trace_box(&self, start: Vec3, end: Vec3, (mins, maxs): (Vec3, Vec3)) -> Trace {
        self.scope.world.map.trace_box(start, end, mins, maxs)
    }

    /// Casts a ray through the map alone.
    pub fn trace_ray(&self, start: Vec3, end: Vec3) -> Trace {
        self.scope.world.map.trace_ray(start, end)
    }

    /// Casts a ray at the map and at every living player but `shooter`.
    ///
    /// In [`Game::run_command`] it is lag-compensated: players are where the command's sender saw
    /// them, up to `sv_maxunlag` ago.
    pub fn shoot(&self, start: Vec3, end: Vec3, shooter: EntityId) -> Shot {
        let TickScope { world, scene, settings, interval, .. } = self.scope;
        let wall = world.map.trace_ray(start, end);
        let latest = scene.frame.tick;
        let allowed = ((settings.max_unlag_seconds / interval).round() as u32)
            .min(scene.history_depth())
            .min(latest.saturating_sub(world.first_tick));
        let tick = self.seen_tick.clamp(latest - allowed, latest);

        // One who has died since, or has taken the slot since, is not who stood there.
        let target = |slot| {
            let record = scene.player_at(slot)?;
            let same_life = record.state.is_alive() && record.alive_since <= tick;
            (same_life && record.id != shooter).then_some(record.id)
        };
        match first_hit(scene.players_in(tick), start, wall.end, |it| target(it).is_some()) {
            Some((fraction, slot)) => {
                Shot { end: start.lerp(wall.end, fraction), player: target(slot), stopped: true }
            }
            None => Shot { end: wall.end, player: None, stopped: wall.fraction < 1.0 },
        }
    }

    pub(super) fn shared_profile(&self, id: EntityId) -> Option<&'a Arc<Profile>> {
        if id == self.actor.id {
            return self.profile;
        }
        self.scope.scene.player(id)?;
        self.scope.scene.frame.user_info.profile(id.index)
    }
}

/// SplitMix64's finaliser: every input bit reaches every output bit.
fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
