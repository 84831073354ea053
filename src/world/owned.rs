//! An entity as the shard that owns it keeps it, and its turn in a tick.

use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_physics::movement::{self, Neighbourhood};
use headwater_protocol::wire::usercmd::UserCommand;

use super::class::Class;
use super::context::{Actor, Context, TickScope};
use super::encoding::{Encoded, Samples};
use super::entity::{Entity, Player};
use super::frame::{NO_CLUSTER, Record, within_world};
use super::game::Game;
use super::id::EntityId;
use super::input::{Entrance, MAX_WAITING_COMMANDS, sanitize};
use super::profile::Profile;
use super::setup::{FIRST_GAME_CLASS, PLAYER_CLASS};
use crate::cache::prefetch_start;

/// A change is recent for this long: most clients have acknowledged it by then.
const RECENT_SECONDS: f32 = 0.25;

/// An entity's visibility cluster, looked up again only once it has moved a little.
struct Cluster {
    number: u16,
    found_at: Vec3,
}

impl Cluster {
    const UNKNOWN: Self = Self { number: NO_CLUSTER, found_at: Vec3::INFINITY };
    const SLACK: f32 = 24.0;

    #[inline]
    fn at(&mut self, point: Vec3, map: &Map) -> u16 {
        if map.has_visibility() && point.distance_squared(self.found_at) > Self::SLACK * Self::SLACK
        {
            *self = Self { number: map.cluster_at(point).unwrap_or(NO_CLUSTER), found_at: point };
        }
        self.number
    }
}

#[inline]
fn encode<G: Game, S>(
    samples: &mut Samples,
    class: &Class<S>,
    state: &S,
    scope: &mut TickScope<'_, G>,
) -> Encoded {
    let recent_after = scope.tick().saturating_sub((RECENT_SECONDS / scope.interval) as u32 + 1);
    samples.encode(class, state, (scope.tick(), recent_after), &mut scope.frame.arena)
}

/// In this order, what a tick usually reads is in one piece.
#[repr(C)]
pub struct OwnedPlayer<G: Game> {
    neighbourhood: Neighbourhood,
    pub profile: Arc<Profile>,
    /// Commands that it may still run: one more each tick, up to a limit.
    budget: u32,
    alive_since: u32,
    pub actor: Actor,
    cluster: Cluster,
    pub state: Player<G::Player>,
    pub samples: Samples,
}

impl<G: Game> OwnedPlayer<G> {
    pub fn enter(
        slot: u16,
        profile: Arc<Profile>,
        entrance: Entrance<G::Player>,
        scope: &mut TickScope<'_, G>,
    ) -> Self {
        let (world, tick) = (scope.world, scope.tick());
        let mut player = Self {
            actor: Actor::new(EntityId { index: slot.into(), born: tick }),
            state: Player::new(G::Player::default()),
            samples: Samples::new(world.rules.setup.player_class.first_handle, tick),
            profile,
            budget: MAX_WAITING_COMMANDS,
            alive_since: tick,
            cluster: Cluster::UNKNOWN,
            neighbourhood: Neighbourhood::default(),
        };
        let (state, mut context) = player.act(scope);
        match entrance {
            Entrance::New { origin, angles } => {
                context.move_to_spawn(state);
                world.rules.game.put_in_world(state, &mut context);
                origin.inspect(|&origin| context.teleport(state, origin));
                angles.inspect(|&angles| context.turn(state, angles));
            }
            Entrance::Carried(carried) => {
                *state = Player { last_command: 0, ..*carried };
                let (origin, angles, (low, high)) =
                    (state.body.origin, state.eye_angles, world.map.bounds());
                let inside = origin.clamp(low, high) == origin;
                if inside && !context.trace_box(origin, origin, state.body.hull()).start_solid {
                    context.turn(state, angles);
                } else {
                    context.move_to_spawn(state);
                }
            }
        }
        player
    }

    /// Starts loading what a snapshot reads, and if it is `about_to_play`, what that does.
    #[inline]
    pub fn prefetch(&self, about_to_play: bool) {
        prefetch_start::<384>(&self.profile);
        if about_to_play {
            prefetch_start::<48>(&self.neighbourhood);
        }
    }

    /// What a call into the game needs.
    #[inline]
    pub fn act<'a>(
        &'a mut self,
        scope: &'a mut TickScope<'_, G>,
    ) -> (&'a mut Player<G::Player>, Context<'a, G>) {
        (&mut self.state, scope.context(&mut self.actor, Some(&self.profile)))
    }

    /// Runs the newest of `commands` that its budget allows, and thinks. Returns how many ran.
    #[inline]
    pub fn play<'c>(
        &mut self,
        commands: impl ExactSizeIterator<Item = &'c UserCommand>,
        scope: &mut TickScope<'_, G>,
    ) -> usize {
        let (world, settings, interval) = (scope.world, scope.settings, scope.interval);
        self.budget = (self.budget + 1).min(settings.max_banked_ticks.max(1));
        let run = commands.len().min(self.budget as usize);
        self.budget -= run as u32;
        let skipped = commands.len() - run;
        for sent in commands.skip(skipped) {
            let command = sanitize(sent);
            self.state.last_command = command.number;
            self.state.eye_angles = command.angles;
            if self.state.is_alive() {
                // The client predicts with the command as it sent it, to the bit.
                let body = &mut self.state.body;
                movement::run(
                    body,
                    sent,
                    &settings.movement,
                    interval,
                    &world.map,
                    &mut self.neighbourhood,
                );
            }
            let (state, mut context) = self.act(scope);
            context.seen_tick = command.tick;
            world.rules.game.run_command(state, &command, &mut context);
        }
        let (state, mut context) = self.act(scope);
        world.rules.game.player_think(state, &mut context);
        run
    }

    #[inline]
    pub fn publish(&mut self, scope: &mut TickScope<'_, G>) {
        let (world, state) = (scope.world, &self.state);
        self.actor.end_tick();
        if !state.is_alive() {
            self.alive_since = scope.tick() + 1;
        }
        let record = Record {
            encoded: encode(&mut self.samples, &world.rules.setup.player_class, state, scope),
            id: self.actor.id,
            class: Some(PLAYER_CLASS),
            cluster: self.cluster.at(within_world(state.body.eye_position()), &world.map),
            alive_since: self.alive_since,
            state: state.clone(),
        };
        scope.frame.players.push(record);
    }

    pub fn cluster(&self) -> u16 {
        self.cluster.number
    }
}

pub struct OwnedEntity<G: Game> {
    pub actor: Actor,
    pub state: Entity<G::Entity>,
    samples: Samples,
    class: Option<u16>,
    cluster: Cluster,
}

impl<G: Game> OwnedEntity<G> {
    pub fn new(id: EntityId, state: Entity<G::Entity>, scope: &TickScope<'_, G>) -> Self {
        let mut classes = scope.world.rules.setup.classes.iter().zip(FIRST_GAME_CLASS..);
        let class = classes.find(|(class, _)| (class.includes)(&state));
        let samples = Samples::new(class.map_or(0, |(class, _)| class.first_handle), scope.tick());
        let class = class.map(|(_, id)| id);
        Self { actor: Actor::new(id), state, samples, class, cluster: Cluster::UNKNOWN }
    }

    pub fn publish(&mut self, scope: &mut TickScope<'_, G>) {
        let world = scope.world;
        self.actor.end_tick();
        let encoded = match self.class.and_then(|id| world.rules.setup.game_class(id)) {
            Some(class) => encode(&mut self.samples, class, &self.state, scope),
            None => Encoded::NOTHING,
        };
        scope.frame.entities.push(Record {
            encoded,
            id: self.actor.id,
            class: self.class,
            cluster: self.cluster.at(within_world(self.state.origin) + Vec3::Z, &world.map),
            alive_since: 0,
            state: self.state.clone(),
        });
    }
}
