//! How game code changes the world.

use glam::Vec3;
use headwater_physics::map::PLAYER_HULL;
use headwater_physics::movement::MoveState;

use super::Context;
use crate::world::entity::{Entity, Player};
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::input::eye_angles;
use crate::world::level::Refused;
use crate::world::notice::{Audience, NoticeKind};
use crate::world::part::SentEffect;
use crate::world::spatial::within_world;

/// Effects that one entity may send in one tick. Further ones are dropped.
const MAX_EFFECTS: u16 = 4096;

/// Changing the world.
impl<G: Game> Context<'_, G> {
    /// Has `target` apply `effect` in the next tick, if it still exists. Effects are applied in
    /// the order of their senders' ids, then of sending. An entity may send 4096 in a tick.
    pub fn send(&mut self, target: EntityId, effect: G::Effect) {
        if self.actor.effects < MAX_EFFECTS {
            self.actor.effects += 1;
            self.scope.part.states.effects.push(SentEffect {
                target,
                source: self.actor.id,
                effect,
            });
        }
    }

    /// Creates an entity, which first thinks in the next tick. It counts against the 16 of the
    /// player or level entity that it descends from.
    pub fn spawn(&mut self, origin: Vec3, data: G::Entity) -> Result<EntityId, Refused> {
        let (parent, tick) = (self.actor.id, self.scope.tick());
        let id = self.scope.output.spawner.spawn(parent, tick, Entity { origin, data })?;
        self.notify(Audience::viewers_of(parent), NoticeKind::Spawned { child: id }, &[], 0);
        Ok(id)
    }

    /// Removes this entity at the end of the tick. A player stays until its client leaves.
    pub fn remove_self(&mut self) {
        self.actor.removed = true;
    }

    /// Stands this player near a random spawn point, at rest and facing that point's way.
    pub fn move_to_spawn(&mut self, player: &mut Player<G::Player>) {
        /// Thousands share a few dozen points, so they scatter over the floor within sight of one.
        const SCATTER: f32 = 256.0;
        const DROP: Vec3 = Vec3::new(0.0, 0.0, -128.0);

        let points = self.scope.world.map.spawn_points();
        let point = points[(self.random() * points.len() as f32) as usize % points.len()];
        let (sin, cos) = (self.random() * std::f32::consts::TAU).sin_cos();
        let offset = Vec3::new(cos, sin, 0.0) * SCATTER;
        let reach = self.trace_box(point.origin, point.origin + offset, PLAYER_HULL).end;
        let aside = point.origin.lerp(reach, self.random().sqrt());
        let floor = self.trace_box(aside, aside + DROP, PLAYER_HULL);
        let stands = floor.fraction < 1.0 && floor.normal.z >= 0.7 && !floor.start_solid;

        player.body = MoveState::default();
        player.body.origin = if stands { floor.end } else { point.origin };
        self.turn(player, point.angles);
    }

    /// Puts this player somewhere else, at rest.
    pub fn teleport(&mut self, player: &mut Player<G::Player>, origin: Vec3) {
        (player.body.origin, player.body.velocity) = (within_world(origin), Vec3::ZERO);
    }

    /// Turns this player, and has its client look that way too.
    pub fn turn(&mut self, player: &mut Player<G::Player>, angles: Vec3) {
        player.eye_angles = eye_angles(angles);
        let Vec3 { x: pitch, y: yaw, .. } = player.eye_angles;
        self.notify(Audience::player(self.actor.id), NoticeKind::FixAngles { pitch, yaw }, &[], 0);
    }

    /// Asks the server to go on to the next map.
    pub fn end_level(&mut self) {
        self.scope.output.level_over = true;
    }
}
