//! An entity as the shard that owns it keeps it, and its turn in a tick.

use std::sync::Arc;

use arrayvec::ArrayVec;
use glam::Vec3;
use headwater_physics::map::Map;
use headwater_physics::movement::{self, Neighbourhood};
use headwater_protocol::wire::usercmd::UserCommand;

use super::class::MAX_PROPS;
use super::context::{Actor, Context, TickScope};
use super::encoding::Encoded;
use super::entity::{Entity, Player};
use super::game::Game;
use super::groups::{EVERYONE, Membership};
use super::id::EntityId;
use super::input::{Entrance, MAX_WAITING_COMMANDS, sanitize};
use super::part::{EntityRecord, FromAfar, PlayerRecord, Row};
use super::profile::Profile;
use super::samples::{Sample, Samples};
use super::setup::{FIRST_GAME_CLASS, PLAYER_CLASS};
use super::spatial::{NO_CLUSTER, Position, within_world};
use super::viewers::{Viewer, Viewers};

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
            profile,
            budget: MAX_WAITING_COMMANDS,
            alive_since: tick,
            groups: Membership::default(),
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
        let samples = Samples::take(samples, &world.rules.setup.player_class, state, scope.tick());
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

        let props = samples.encode_changes(ack, &mut viewers.arena);
        let pins = viewers.add_pins(self.actor.pins.as_deref());
        viewers.push(Viewer {
            id,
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
        let class = class.map(|(_, id)| id);
        let section = class.map_or(Position::IN_NO_VIEW, |id| setup.section_of(id));
        Self { actor: Actor::new(id), state, samples, class, section, cluster: Cluster::UNKNOWN }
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
        let origin = within_world(self.state.origin);
        let cluster = self.cluster.at(origin + Vec3::Z, &world.map);
        let position = Position { origin, cluster, height: 0, section };
        scope.part.frame.rows.push(Row { encoded, id, position, from_afar: FromAfar::default() });
        let record = EntityRecord { id, class: self.class, state: self.state.clone() };
        scope.part.states.entities.push(record);
    }
}
