//! Traces, shots and walking: how game code feels its way through the level.

use glam::{Vec3, Vec3A};
use headwater_physics::map::Trace;
use headwater_physics::map::collision::{FromInside, Hull, Sweep};
use headwater_physics::movement::{MoveState, Surroundings};
use headwater_protocol::wire::usercmd::UserCommand;

use super::{Context, TickScope};
use crate::world::entity::Entity;
use crate::world::game::Game;
use crate::world::history::first_hit;
use crate::world::id::EntityId;

/// Where a shot ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shot {
    /// Where it met something, or ran out.
    pub end: Vec3,
    /// The player that it met.
    pub player: Option<EntityId>,
    /// The solid entity that it met.
    pub entity: Option<EntityId>,
    /// Whether it met anything.
    pub stopped: bool,
}

/// Traces. They meet the map, and the solid entities as the last tick left them. An entity is never
/// in its own way.
impl<'a, G: Game> Context<'a, G> {
    /// Sweeps a box, given by two corners relative to its origin. Players do not stop it.
    pub fn trace_box(&self, start: Vec3, end: Vec3, (mins, maxs): (Vec3, Vec3)) -> Trace {
        self.trace(Hull::new(mins, maxs), start, end)
    }

    /// Casts a ray. Players do not stop it.
    pub fn trace_ray(&self, start: Vec3, end: Vec3) -> Trace {
        self.trace(Hull::SHOT, start, end)
    }

    /// The entities whose shape, solid or [trigger](crate::game::Collider::trigger), overlaps the box
    /// with these two corners. A player keeps 1/32 unit away from what is solid.
    #[inline]
    pub fn entities_touching(
        &self,
        (mins, maxs): (Vec3, Vec3),
    ) -> impl Iterator<Item = (EntityId, &'a Entity<G::Entity>)> + use<'a, G> {
        let (scene, map) = (self.scope.scene, &*self.scope.world.map);
        let place = Hull::new(mins, maxs).at(Vec3A::ZERO);
        let found = scene.triggers.keys_at(place, map).chain(scene.obstacles.keys_at(place, map));
        found.filter_map(|index| scene.entity_at(index)).map(|record| (record.id, &record.state))
    }

    /// The triggers that this player, whose body is now `body`, has gone into and out of again since
    /// the last tick. A fast fall does that, and so does a run whose commands arrive together.
    #[inline]
    pub fn triggers_crossed(
        &self,
        body: &MoveState,
    ) -> impl Iterator<Item = (EntityId, &'a Entity<G::Entity>)> + use<'a, G> {
        let scene = self.scope.scene;
        let way = if scene.triggers.is_empty() { None } else { self.long_way_to(body) };
        let map = &*self.scope.world.map;
        let keys =
            way.into_iter().flat_map(|(sweep, end)| scene.triggers.keys_crossed(sweep, end, map));
        keys.filter_map(|index| scene.entity_at(index)).map(|record| (record.id, &record.state))
    }

    /// This player's sweep since the last tick, and its hull at the end of that.
    fn long_way_to(&self, body: &MoveState) -> Option<(Sweep, Sweep)> {
        /// A shorter way cannot take a player right through anything.
        const LEAST_DISTANCE: f32 = 32.0;
        /// The most play that one tick can hold. Who has come farther than in that was teleported.
        const MOST_SECONDS: f32 = 0.5;

        let before = &self.player(self.actor.id).filter(|it| it.is_alive())?.body;
        let way = body.origin - before.origin;
        let speed = before.velocity.length().max(body.velocity.length());
        (LEAST_DISTANCE..speed * MOST_SECONDS).contains(&way.length()).then(|| {
            let hull = Hull::new(body.hull().0, body.hull().1);
            (hull.sweep(before.origin.into(), way.into()), hull.at(body.origin.into()))
        })
    }

    fn trace(&self, hull: Hull, start: Vec3, end: Vec3) -> Trace {
        let sweep = hull.sweep(start.into(), (end - start).into());
        self.scope.scenery(Some(self.actor.id.index)).trace(&sweep, FromInside::Stops).0
    }

    /// Casts a ray that living players stop too. It passes through `shooter`, and out of a solid
    /// entity that it starts in.
    ///
    /// In [`Game::run_command`] it is lag-compensated: players are where the command's sender saw
    /// them, up to `sv_maxunlag` ago.
    pub fn shoot(&self, start: Vec3, end: Vec3, shooter: EntityId) -> Shot {
        let TickScope { world, scene, settings, interval, .. } = self.scope;
        let ray = Hull::SHOT.sweep(start.into(), (end - start).into());
        let (wall, solid) = self.scope.scenery(Some(shooter.index)).trace(&ray, FromInside::Passes);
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
            Some((fraction, slot)) => Shot {
                end: start.lerp(wall.end, fraction),
                player: target(slot),
                entity: None,
                stopped: true,
            },
            None => {
                let entity = solid.map(|index| scene.frame.id(index));
                Shot { end: wall.end, player: None, entity, stopped: wall.fraction < 1.0 }
            }
        }
    }

    /// Moves `body` for one tick as the built-in movement would move a player. It is for creatures
    /// that are no players: keep the body in the entity's data, and copy its origin.
    pub fn walk(&mut self, body: &mut MoveState, command: &UserCommand) {
        let TickScope { settings, interval, .. } = self.scope;
        let scenery = self.scope.scenery(Some(self.actor.id.index));
        let nearby = &mut self.scope.output.neighbourhood;
        Surroundings::new(scenery, &settings.movement, interval, nearby).walk(body, command);
    }
}
