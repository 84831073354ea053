//! An entity as the shard that owns it keeps it, and its turn in a tick.

use std::sync::Arc;

use arrayvec::ArrayVec;
use glam::Vec3;
use headwater_physics::map::Map;
use headwater_physics::map::collision::Obstacle;
use headwater_physics::movement::{DUCKING, Neighbourhood, ON_GROUND, Surroundings, sanitize};
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

use super::class::MAX_PROPS;
use super::context::{Actor, Context, TickScope};
use super::encoding::Encoded;
use super::entity::{Entity, Player};
use super::game::Game;
use super::groups::{EVERYONE, Membership};
use super::id::EntityId;
use super::input::{Entrance, MAX_WAITING_COMMANDS};
use super::part::{EntityRecord, FromAfar, PlayerRecord, Row};
use super::profile::Profile;
use super::samples::{Sample, Samples};
use super::setup::{BotCommand, FIRST_GAME_CLASS, PLAYER_CLASS};
use super::spatial::{NO_CLUSTER, Position, within_world};
use super::viewers::{Viewer, Viewers};

/// A player in the air whose commands are behind by this long falls without them, so that no
/// client can hold it there.
const MAX_UNPLAYED_SECONDS: f32 = 0.5;

/// The class of players, for `perf game`.
pub const PLAYER: &str = "CPlayer";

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

pub struct OwnedPlayer<G: Game> {
    neighbourhood: Neighbourhood,
    pub profile: Arc<Profile>,
    /// The profile's, so that a tick need not load that.
    user_id: u16,
    pub is_bot: bool,
    /// Ticks without a command since one last left it on the ground.
    unplayed: u16,
    /// Commands that it may still run: one more each tick, up to a limit.
    budget: u32,
    alive_since: u32,
    /// As of the last tick.
    groups: Membership,
    pub actor: Actor,
    cluster: Cluster,
    pub state: Player<G::Player>,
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
            user_id: profile.user_id,
            is_bot: profile.is_bot,
            unplayed: 0,
            profile,
            budget: MAX_WAITING_COMMANDS,
            alive_since: tick,
            groups: Membership::default(),
            cluster: Cluster::UNKNOWN,
            neighbourhood: Neighbourhood::default(),
        };
        let (state, mut context) = player.act(scope);
        match entrance {
            Entrance::New { origin, angles, saved } => {
                saved.into_iter().for_each(|data| state.data = *data);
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

    /// Calls into the game as this player.
    #[inline(always)]
    pub fn call<R>(
        &mut self,
        hook: (&'static str, &'static str),
        scope: &mut TickScope<'_, G>,
        run: impl FnOnce(&mut Player<G::Player>, &mut Context<'_, G>) -> R,
    ) -> R {
        scope.timed(hook, |scope| {
            let (state, mut context) = self.act(scope);
            run(state, &mut context)
        })
    }

    #[inline]
    fn act<'a>(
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
        self.budget = (self.budget + 1).min(scope.settings.max_banked_ticks.max(1));
        let run = commands.len().min(self.budget as usize);
        self.budget -= run as u32;
        let skipped = commands.len() - run;
        for sent in commands.skip(skipped) {
            self.run_command(sent, scope);
        }
        if run == 0 {
            self.miss_command(scope);
        } else if self.state.body.flags & ON_GROUND == 0 {
            self.unplayed = self.unplayed.saturating_sub(run as u16 - 1);
        } else {
            self.unplayed = 0;
        }
        self.think(scope);
        run
    }

    /// Runs the one command that the game makes for a bot, and thinks.
    #[inline(never)]
    pub fn play_as_bot(&mut self, make: BotCommand<G>, scope: &mut TickScope<'_, G>) {
        let game = &scope.world.rules.game;
        let command =
            self.call(("bots", PLAYER), scope, |state, context| make(game, state, context));
        let (number, tick) = (self.state.last_command.wrapping_add(1), scope.tick() - 1);
        self.run_command(&UserCommand { number, tick, ..command }, scope);
        self.think(scope);
    }

    #[inline(always)]
    fn run_command(&mut self, sent: &UserCommand, scope: &mut TickScope<'_, G>) {
        let (game, command) = (&scope.world.rules.game, sanitize(sent));
        self.state.last_command = command.number;
        self.state.eye_angles = command.angles;
        // The client predicts with the command as it sent it, to the bit.
        self.move_by(sent, scope);
        self.call(("run_command", PLAYER), scope, |state, context| {
            context.seen_tick = command.tick;
            game.run_command(state, &command, context);
        });
    }

    #[inline(always)]
    fn move_by(&mut self, command: &UserCommand, scope: &mut TickScope<'_, G>) {
        if !self.state.is_alive() {
            return;
        }
        let (scenery, settings) = (scope.scenery(None), &scope.settings.movement);
        let world =
            &mut Surroundings::new(scenery, settings, scope.interval, &mut self.neighbourhood);
        let movement = &scope.world.rules.setup.movement;
        scope.timed(("movement", PLAYER), |_| match movement {
            Some(movement) => (movement.step)(&mut self.state, command, world),
            None => world.walk(&mut self.state.body, command),
        });
    }

    #[inline(never)]
    fn miss_command(&mut self, scope: &mut TickScope<'_, G>) {
        if f32::from(self.unplayed) * scope.interval < MAX_UNPLAYED_SECONDS {
            self.unplayed += 1;
            return;
        }
        let Player { body, eye_angles: angles, last_command: number, .. } = self.state;
        if body.flags & ON_GROUND != 0 {
            // The flag is as of its last move. It may have been teleported since, or its floor gone.
            let (scenery, settings) = (scope.scenery(None), &scope.settings.movement);
            let world =
                Surroundings::new(scenery, settings, scope.interval, &mut self.neighbourhood);
            if world.trace_box(body.origin, body.origin - Vec3::Z, body.hull()).fraction < 1.0 {
                return;
            }
        }
        self.budget = self.budget.saturating_sub(1);
        let buttons = body.old_buttons | if body.flags & DUCKING == 0 { 0 } else { buttons::DUCK };
        self.move_by(&UserCommand { number, angles, buttons, ..UserCommand::default() }, scope);
    }

    #[inline(always)]
    fn think(&mut self, scope: &mut TickScope<'_, G>) {
        let game = &scope.world.rules.game;
        self.call(("player_think", PLAYER), scope, |state, context| {
            game.player_think(state, context)
        });
    }

    /// Adds it to the shard's part, and to `viewers` for a client that has the snapshot `ack`.
    #[inline]
    pub fn publish(
        &mut self,
        samples: &mut [Sample],
        (ack, viewers): (u32, &mut Viewers),
        scope: &mut TickScope<'_, G>,
    ) {
        let (world, state, id) = (scope.world, &self.state, self.actor.id);
        self.actor.end_tick(state.seen_by, &mut scope.part.frame);
        if self.groups.now != state.groups {
            self.groups.change(state.groups, scope.tick());
            self.actor.relevance_changed = scope.tick();
        }
        if !state.is_alive() {
            self.alive_since = scope.tick() + 1;
        }
        let samples =
            Samples::take_of_player(samples, &world.rules.setup.player_class, state, scope.tick());
        let encoded = samples.encode(id, PLAYER_CLASS, scope.now, &mut scope.part.frame.arena);
        let position = Position {
            origin: within_world(state.body.origin),
            cluster: self.cluster.at(within_world(state.body.eye_position()), &world.map),
            height: if state.is_alive() { state.body.hull().1.z as u8 } else { 0 },
            section: Position::SHARED_SECTION,
        };
        let from_afar = FromAfar { yaw: state.eye_angles.y, user_id: self.user_id, tag: state.tag };
        scope.part.frame.rows.push(Row { encoded, id, position, from_afar });
        let record = PlayerRecord { id, alive_since: self.alive_since, state: state.clone() };
        scope.part.states.players.push(record);
        if self.is_bot {
            return;
        }

        let props = samples.encode_changes(ack, &mut viewers.arena);
        let pins = viewers.add_pins(self.actor.pins.as_deref());
        viewers.push(Viewer {
            id,
            slot: id.index as u16,
            origin: position.origin,
            cluster: position.cluster,
            props,
            has_handles: encoded.handle_count > 0,
            groups: self.groups,
            relevance_changed: self.actor.relevance_changed,
            forced_angles: self.actor.forced_angles,
            pins,
        });
    }
}

pub struct OwnedEntity<G: Game> {
    pub actor: Actor,
    pub state: Entity<G::Entity>,
    class: Option<u16>,
    class_name: &'static str,
    section: u8,
    cluster: Cluster,
    samples: ArrayVec<Sample, MAX_PROPS>,
}

impl<G: Game> OwnedEntity<G> {
    pub fn new(id: EntityId, state: Entity<G::Entity>, scope: &TickScope<'_, G>) -> Self {
        let setup = &scope.world.rules.setup;
        let mut classes = setup.classes.iter().zip(FIRST_GAME_CLASS..);
        let class = classes.find(|(class, _)| (class.includes)(&state));
        let props = class.map_or(0, |(class, _)| class.props.len());
        let samples = std::iter::repeat_n(Sample::new(scope.tick()), props).collect();
        let class_name = class.map_or("(no class)", |(class, _)| class.name);
        let class = class.map(|(_, id)| id);
        let section = class.map_or(Position::IN_NO_VIEW, |id| setup.section_of(id));
        Self {
            actor: Actor::new(id),
            state,
            samples,
            class,
            class_name,
            section,
            cluster: Cluster::UNKNOWN,
        }
    }

    /// Calls into the game as this entity.
    #[inline(always)]
    pub fn call(
        &mut self,
        hook: &'static str,
        scope: &mut TickScope<'_, G>,
        run: impl FnOnce(&mut Entity<G::Entity>, &mut Context<'_, G>),
    ) {
        let Self { state, actor, class_name, .. } = self;
        scope.timed((hook, class_name), |scope| run(state, &mut scope.context(actor, None)));
    }

    pub fn publish(&mut self, scope: &mut TickScope<'_, G>) {
        let (world, id, part) = (scope.world, self.actor.id, &mut scope.part.frame);
        self.actor.end_tick(self.state.seen_by, part);
        let (mut encoded, mut section) = (Encoded::nothing(), self.section);
        if let Some(class_id) = self.class
            && let Some(class) = world.rules.setup.game_class(class_id)
        {
            let samples = Samples::take(&mut self.samples, class, &self.state, scope.now.tick);
            encoded = samples.encode(id, class_id, scope.now, &mut part.arena);
            if class.always_for == EVERYONE && self.state.seen_by == EVERYONE {
                section = Position::IN_EVERY_VIEW;
            } else if class.always_for != 0 {
                part.always_for_groups.push((id.index, class.always_for));
            }
        }
        let Entity { origin, angles, solid, .. } = self.state;
        let obstacle =
            solid.and_then(|it| Obstacle::new(id.index, it, (origin, angles), &world.map));
        // A submodel may lie far from its origin, and be touched from where its middle is not seen.
        let origin = within_world(obstacle.map_or(origin, |it| it.centre()));
        let cluster =
            obstacle.map_or_else(|| self.cluster.at(origin + Vec3::Z, &world.map), |_| NO_CLUSTER);
        scope.part.states.obstacles.extend(obstacle);
        let position = Position { origin, cluster, height: 0, section };
        scope.part.frame.rows.push(Row { encoded, id, position, from_afar: FromAfar::default() });
        let record = EntityRecord { id, class: self.class, state: self.state.clone() };
        scope.part.states.entities.push(record);
    }
}
