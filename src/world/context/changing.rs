//! How game code changes the world.

use glam::Vec3;
use headwater_physics::heading;
use headwater_physics::map::PLAYER_HULL;
use headwater_physics::movement::{MoveState, eye_angles};
use headwater_protocol::text::plain_text;
use headwater_protocol::wire::message::MAX_REASON_BYTES;

use super::Context;
use crate::world::audience::Audience;
use crate::world::entity::{Entity, Player};
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::level::Refused;
use crate::world::notice::NoticeKind;
use crate::world::part::SentEffect;
use crate::world::saves::PendingSave;
use crate::world::spatial::within_world;
use crate::world::viewers::{ForcedAngles, Pins};

/// Effects that one entity may send in one tick: to one target each, and to all players.
const MAX_EFFECTS: u16 = 4096;
const MAX_EFFECTS_TO_ALL: u16 = 16;

/// Changing the world.
impl<G: Game> Context<'_, G> {
    /// Has `target` apply `effect` in the next tick. If it is gone by then, the effect
    /// [returns](Game::return_to_player). Effects are applied in the order of their senders' ids,
    /// then of sending. An entity may send 4096 in a tick, and further ones are dropped and counted.
    pub fn send(&mut self, target: EntityId, effect: G::Effect) {
        let _ = self.try_send(target, effect);
    }

    /// As [`send`](Self::send), and says if the effect was dropped.
    pub fn try_send(&mut self, target: EntityId, effect: G::Effect) -> Result<(), Refused> {
        self.send_effect(Some(target), effect)
    }

    /// Has every player apply `effect` in the next tick, in order with other effects. An entity
    /// may send 16 of these in a tick.
    pub fn send_to_all(&mut self, effect: G::Effect) -> Result<(), Refused> {
        self.send_effect(None, effect)
    }

    fn send_effect(&mut self, target: Option<EntityId>, effect: G::Effect) -> Result<(), Refused> {
        self.count_effect(target)?;
        self.scope.part.states.effects.push(SentEffect { target, source: self.actor.id, effect });
        Ok(())
    }

    fn count_effect(&mut self, target: Option<EntityId>) -> Result<(), Refused> {
        let (sent, most) = match target {
            Some(_) => (&mut self.actor.raised.effects, MAX_EFFECTS),
            None => (&mut self.actor.raised.effects_to_all, MAX_EFFECTS_TO_ALL),
        };
        if *sent == most {
            self.scope.output.dropped.effects += 1;
            return Err(Refused::EffectLimit);
        }
        *sent += 1;
        Ok(())
    }

    /// Ends a player's connection in the next tick, with a reason that it is shown. It counts as an
    /// effect.
    pub fn kick(&mut self, player: EntityId, reason: &str) {
        if self.count_effect(Some(player)).is_ok() {
            self.scope.part.states.kicks.push((player, plain_text(reason, MAX_REASON_BYTES)));
        }
    }

    /// Keeps the server from exiting until the result is dropped, or `sv_savewait` is over.
    pub fn begin_save(&self) -> PendingSave {
        self.scope.world.rules.saves.begin()
    }

    /// Creates an entity, which first thinks in the next tick. It counts against the 16 of the
    /// player or level entity that it descends from.
    pub fn spawn(&mut self, origin: Vec3, data: G::Entity) -> Result<EntityId, Refused> {
        self.spawn_entity(Entity::new(origin, data))
    }

    /// As [`spawn`](Self::spawn), for an entity that only these groups see from the start.
    pub fn spawn_seen_by(
        &mut self,
        seen_by: u64,
        origin: Vec3,
        data: G::Entity,
    ) -> Result<EntityId, Refused> {
        self.spawn_entity(Entity { seen_by, ..Entity::new(origin, data) })
    }

    /// As [`spawn`](Self::spawn), for an entity that is turned, solid or hidden from the start.
    pub fn spawn_entity(&mut self, entity: Entity<G::Entity>) -> Result<EntityId, Refused> {
        let (parent, tick) = (self.actor.id, self.scope.tick());
        let id = self.scope.output.spawner.spawn(parent, tick, entity)?;
        self.notify(Audience::viewers_of(parent), NoticeKind::Spawned { child: id }, &[], 0);
        Ok(id)
    }

    /// Keeps up to 8 players or other entities in this player's view at any distance and through
    /// walls, in place of its earlier pins. A pin does not show what `seen_by` hides.
    pub fn set_pins(&mut self, pins: &[EntityId]) -> Result<(), Refused> {
        let pins = Pins::try_from(pins).ok().filter(|_| self.profile.is_some());
        let pins = pins.ok_or(Refused::PinLimit)?;
        if self.actor.pins.as_ref().map_or(&[][..], |old| old) != &pins[..] {
            **self.actor.pins.get_or_insert_default() = pins;
            self.actor.relevance_changed = self.scope.tick();
        }
        Ok(())
    }

    /// Removes this entity at the end of the tick. A player stays until its client leaves.
    pub fn remove_self(&mut self) {
        self.actor.removed = true;
    }

    /// Stands this player near a random spawn point, with a new body, and facing that point's way.
    pub fn move_to_spawn(&mut self, player: &mut Player<G::Player>) {
        /// Thousands share a few dozen points, so they scatter over the floor within sight of one.
        const SCATTER: f32 = 256.0;

        let points = self.scope.world.map.spawn_points();
        let point = points[(self.random() * points.len() as f32) as usize % points.len()];
        self.move_near(player, point.origin, SCATTER);
        self.turn(player, point.angles);
    }

    /// Stands this player, with a new body, on the floor within `radius` and sight of `origin`. That
    /// is a place where a player fits, and is where it ends up if there is no such floor.
    pub fn move_near(&mut self, player: &mut Player<G::Player>, origin: Vec3, radius: f32) {
        const DROP: Vec3 = Vec3::new(0.0, 0.0, -128.0);

        let origin = within_world(origin);
        let offset = heading(self.random() * 360.0).extend(0.0) * radius;
        let reach = self.trace_box(origin, origin + offset, PLAYER_HULL).end;
        let aside = origin.lerp(reach, self.random().sqrt());
        let floor = self.trace_box(aside, aside + DROP, PLAYER_HULL);
        let stands = floor.fraction < 1.0 && floor.normal.z >= 0.7 && !floor.start_solid;
        player.body = MoveState::default();
        player.body.origin = if stands { floor.end } else { origin };
    }

    /// Puts this player somewhere else, at rest.
    pub fn teleport(&mut self, player: &mut Player<G::Player>, origin: Vec3) {
        (player.body.origin, player.body.velocity) = (within_world(origin), Vec3::ZERO);
    }

    /// Turns this player, and has its client look that way too.
    pub fn turn(&mut self, player: &mut Player<G::Player>, angles: Vec3) {
        player.eye_angles = eye_angles(angles);
        let Vec3 { x: pitch, y: yaw, .. } = player.eye_angles;
        self.actor.forced_angles = ForcedAngles { tick: self.scope.tick(), pitch, yaw };
    }

    /// Asks the server to go on to the next map.
    pub fn end_level(&mut self) {
        self.scope.output.level_over = true;
    }
}
