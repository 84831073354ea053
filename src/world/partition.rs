//! One shard's part of a world: the entities that it owns, and the tick that moves them on.

use std::sync::Arc;

use headwater_protocol::wire::usercmd::UserCommand;

use super::context::{Actor, Dropped, HostEvent, TickOutput, TickScope};
use super::entity_list::EntityList;
use super::game::Game;
use super::id::{EntityId, MAX_SPAWNED};
use super::input::{Commands, Entrance, Waiting, WorldRequest};
use super::level::{NEWCOMER_TIME, World};
use super::owned::{OwnedEntity, OwnedPlayer};
use super::profile::Profile;
use super::samples::{EncodingTick, Sample};
use super::scene::EffectPlace;
use super::settings::WorldSettings;
use super::setup::CommandHandler;
use super::spatial::within_world;
use super::spawner::Spawner;
use super::table::SparseTable;
use super::viewers::Viewers;

/// A change is recent for this long: most clients have acknowledged it by then.
const RECENT_SECONDS: f32 = 0.25;

/// In each tick: give it input, call [`simulate`](Self::simulate), and once every partition of
/// the world has done so, call [`index`](Self::index).
pub struct Partition<G: Game> {
    pub world: Arc<World<G>>,
    pub settings: WorldSettings,
    /// While paused, ticks and snapshots go on, but commands and thinking do not.
    pub paused: bool,
    pub viewers: Viewers,
    /// Whether the next frames should have the distant layer.
    pub wants_distant: bool,
    /// The last tick that has run.
    tick: u32,
    commands: Commands,
    output: TickOutput<G>,
    requests: Vec<WorldRequest<G::Player>>,
    owned: Owned<G>,
    shard: usize,
    clock_ticks: u32,
}

/// What became of a tick's user commands.
#[derive(Clone, Copy, Default)]
pub struct CommandCounts {
    pub run: usize,
    pub skipped: usize,
}

struct Owned<G: Game> {
    players: Vec<OwnedPlayer<G>>,
    /// One for each prop of each of `players`.
    samples: Vec<Sample>,
    /// By slot, a place in `players`.
    places: SparseTable<u32>,
    entities: EntityList<G>,
    /// Room to sort a tick's effects in.
    due: Vec<EffectPlace>,
}

impl<G: Game> Partition<G> {
    pub fn new(world: Arc<World<G>>, shard: usize, settings: WorldSettings) -> Self {
        let ids = world.dimensions.ids();
        let mut spawner = Spawner::new(ids);
        let level_entities = world.entities.iter().zip(ids.players..);
        spawner.spawned.extend(
            level_entities
                .filter(|&(_, index)| index as usize % world.dimensions.shards == shard)
                .map(|(entity, index)| (EntityId { index, born: 0 }, entity.clone())),
        );
        Self {
            settings,
            paused: false,
            viewers: Viewers::new(world.dimensions.max_players),
            tick: world.first_tick - 1,
            commands: Commands::default(),
            output: TickOutput::new(spawner),
            requests: Vec::new(),
            wants_distant: false,
            owned: Owned {
                players: Vec::new(),
                places: SparseTable::zeroed(world.dimensions.max_players),
                samples: Vec::new(),
                entities: EntityList::new(),
                due: Vec::with_capacity(1024),
            },
            shard,
            clock_ticks: world.first_tick - 1,
            world,
        }
    }

    /// The player takes commands from now on, and is in the world after the next `simulate`.
    pub fn join(&mut self, slot: u16, profile: Arc<Profile>, entrance: Entrance<G::Player>) {
        self.commands.open(slot, self.owned.players.len() + self.requests.len() + 1);
        self.request(WorldRequest::Join { slot, profile, entrance });
    }

    /// Requests are handled in order, before the tick's user commands run.
    pub fn request(&mut self, request: WorldRequest<G::Player>) {
        self.requests.push(request);
    }

    /// Queues a user command of the player in `slot`. Returns whether it pushed out an older one.
    #[inline]
    pub fn push_command(&mut self, slot: u16, command: UserCommand) -> bool {
        self.commands.push(slot, command)
    }

    /// Adds to the player's `m_nPacketsLost`.
    pub fn note_lost_packets(&mut self, slot: u16, count: u32) {
        let total = &mut self.commands.waiting(slot).packets_lost;
        *total = total.wrapping_add(count as u16);
    }

    /// The client of the player in `slot` has the snapshot `ack`, or with 0, needs a full update.
    #[inline]
    pub fn note_ack(&mut self, slot: u16, ack: u32) {
        self.commands.waiting(slot).ack = ack;
    }

    /// The last tick that has run.
    #[inline]
    pub fn tick(&self) -> u32 {
        self.tick
    }

    /// What the game has had to tell the control thread since the last call.
    pub fn take_host_events(&mut self) -> impl Iterator<Item = HostEvent> {
        self.output.host_events.drain(..)
    }

    /// What the game has raised beyond its limits since the last call.
    pub fn take_dropped(&mut self) -> Dropped {
        std::mem::take(&mut self.output.dropped)
    }

    /// Whether the game has asked for the next map.
    pub fn is_over(&self) -> bool {
        self.output.level_over
    }

    #[inline]
    pub fn player(&self, slot: u16) -> Option<&OwnedPlayer<G>> {
        Some(&self.owned.players[self.owned.place_of(slot.into())?])
    }

    /// The requests that have yet to be handled, when the level ends.
    pub fn take_requests(&mut self) -> Vec<WorldRequest<G::Player>> {
        std::mem::take(&mut self.requests)
    }

    /// A digest of the whole world, as of the last `index`.
    pub fn world_hash(&self) -> u64 {
        self.world.scene.read().hash(&self.world.rules.setup)
    }

    pub fn player_count(&self) -> usize {
        self.owned.players.len()
    }

    pub fn entity_count(&self) -> usize {
        self.owned.players.len() + self.owned.entities.len()
    }

    /// Runs the next tick and publishes its part.
    pub fn simulate(&mut self) -> CommandCounts {
        self.tick += 1;
        self.clock_ticks += u32::from(!self.paused);
        let (world, tick) = (&*self.world, self.tick);
        let (scene, part) = (&*world.scene.read(), &mut *world.scene.part(self.shard));
        part.clear();
        part.frame.wants_distant = self.wants_distant;
        self.viewers.clear();
        // Every shard sees what the log has refused, and one counts it.
        if self.shard == 0 {
            let counts = self.output.dropped.notices.iter_mut();
            counts.zip(scene.frame.notices.refused).for_each(|(count, refused)| *count += refused);
        }
        let interval = world.dimensions.tick_interval;
        let recent_after =
            tick.saturating_sub((RECENT_SECONDS / interval.as_secs_f32()) as u32 + 1);
        let scope = &mut TickScope {
            world,
            scene,
            settings: &self.settings,
            seconds: interval.as_secs_f64() * f64::from(self.clock_ticks),
            interval: interval.as_secs_f32(),
            now: EncodingTick { tick, recent_after, class_bits: scene.frame.class_bits },
            part,
            output: &mut self.output,
        };

        self.owned.apply_effects(scene.effects_due(self.shard), scope);
        self.requests.drain(..).for_each(|request| self.owned.handle_request(request, scope));
        let mut counts = CommandCounts::default();
        let samples =
            self.owned.samples.chunks_exact_mut(world.rules.setup.player_class.props.len());
        for (player, samples) in self.owned.players.iter_mut().zip(samples) {
            let slot = player.actor.id.index as u16;
            let Waiting { packets_lost, ack, .. } = *self.commands.waiting(slot);
            player.state.packets_lost = packets_lost;
            let commands = self.commands.take(slot);
            if !self.paused {
                let (sent, run) = (commands.len(), player.play(commands, scope));
                counts =
                    CommandCounts { run: counts.run + run, skipped: counts.skipped + sent - run };
            } else if let Some(newest) = commands.last() {
                player.state.last_command = newest.number;
            }
            player.publish(samples, (ack, &mut self.viewers), scope);
        }
        self.commands.clear();
        if !self.paused {
            self.owned.think(scope);
        }
        self.owned.publish_entities(scope);
        counts
    }

    /// Returns once the scene has every partition's part in it.
    pub fn index(&mut self) {
        self.world.scene.merge(self.tick);
    }
}

impl<G: Game> Owned<G> {
    #[inline]
    fn place_of(&self, slot: u32) -> Option<usize> {
        let place = *self.places.get(slot as usize)? as usize;
        self.players.get(place).is_some_and(|it| it.actor.id.index == slot).then_some(place)
    }

    fn player_mut(&mut self, slot: u32) -> Option<&mut OwnedPlayer<G>> {
        self.place_of(slot).map(|place| &mut self.players[place])
    }

    fn apply_effects(&mut self, effects: &[EffectPlace], scope: &mut TickScope<'_, G>) {
        let (scene, game) = (scope.scene, &scope.world.rules.game);
        let mut due = std::mem::take(&mut self.due);
        due.extend_from_slice(effects);
        due.sort_unstable();
        for sent in due.drain(..).map(|place| scene.effect(place)) {
            let Some(target) = sent.target else {
                for player in &mut self.players {
                    let (state, mut context) = player.act(scope);
                    game.apply_to_player(state, &sent.effect, &mut context);
                }
                continue;
            };
            if let Some(player) = self.player_mut(target.index).filter(|it| it.actor.id == target) {
                let (state, mut context) = player.act(scope);
                game.apply_to_player(state, &sent.effect, &mut context);
            } else if let Some(it) =
                self.entities.get_mut(target.index).filter(|it| it.actor.id == target)
            {
                game.apply(&mut it.state, &sent.effect, &mut scope.context(&mut it.actor, None));
            }
        }
        self.due = due;
    }

    fn handle_request(&mut self, request: WorldRequest<G::Player>, scope: &mut TickScope<'_, G>) {
        let (game, setup) = (&scope.world.rules.game, &scope.world.rules.setup);
        let console = &mut Actor::new(EntityId::NOBODY);
        match request {
            WorldRequest::Join { slot, profile, entrance } => {
                scope.part.frame.profiles.push((slot, Arc::clone(&profile)));
                self.places[usize::from(slot)] = self.players.len() as u32;
                let props = setup.player_class.props.len();
                self.samples.extend(std::iter::repeat_n(Sample::new(scope.tick()), props));
                self.players.push(OwnedPlayer::enter(slot, profile, entrance, scope));
            }
            WorldRequest::Leave { slot, reason } => self.remove_player(slot, &reason, scope),
            WorldRequest::Rename { slot, profile } => {
                if let Some(player) = self.player_mut(slot.into()) {
                    scope.part.frame.profiles.push((slot, Arc::clone(&profile)));
                    player.profile = profile;
                }
            }
            WorldRequest::PlayerCommand { slot, command, tail } => {
                let Some(player) = self.player_mut(slot.into()) else { return };
                let (spec, allowed) = (&setup.commands[command], scope.settings.cheats);
                let (state, mut context) = player.act(scope);
                if spec.cheat && !allowed {
                    context.print(context.id(), &format!("{} needs sv_cheats 1", spec.name));
                } else if let CommandHandler::Player(run) = setup.handlers[command] {
                    run(game, state, &tail, &mut context);
                }
            }
            WorldRequest::ConsoleCommand { command, tail, ticket } => {
                let output = match setup.handlers[command] {
                    CommandHandler::Console(run) => {
                        run(game, &tail, &mut scope.context(console, None))
                    }
                    CommandHandler::Player(_) => "Only a player can run this command.".to_owned(),
                };
                scope.output.host_events.push(HostEvent::CommandDone { ticket, output });
            }
            WorldRequest::Say(text) => scope.context(console, None).say(&text),
        }
    }

    fn remove_player(&mut self, slot: u16, reason: &str, scope: &mut TickScope<'_, G>) {
        let Some(place) = self.place_of(slot.into()) else { return };
        let mut player = self.players.swap_remove(place);
        if let Some(moved) = self.players.get(place) {
            self.places[moved.actor.id.index as usize] = place as u32;
        }
        let props = scope.world.rules.setup.player_class.props.len();
        self.samples.copy_within(self.players.len() * props.., place * props);
        self.samples.truncate(self.players.len() * props);

        let (game, ids) = (&scope.world.rules.game, scope.scene.frame.ids);
        let (state, mut context) = player.act(scope);
        game.drop_client(state, reason, &mut context);
        player.actor.end_tick(player.state.seen_by, &mut scope.part.frame);
        scope.part.frame.removed.push(slot.into());

        // The slot's next holder may be on another shard, and needs its ids free there.
        for counter in 0..MAX_SPAWNED {
            if let Some(entity) = self.entities.get_mut(ids.spawned(slot.into(), counter)) {
                entity.actor.removed = true;
            }
        }
        let descends = |id: EntityId| ids.root(id.index) == u32::from(slot);
        let spawner = &mut scope.output.spawner;
        while let Some(place) = spawner.spawned.iter().position(|&(id, _)| descends(id)) {
            let (id, _) = spawner.spawned.swap_remove(place);
            spawner.release(id);
        }
    }

    fn think(&mut self, scope: &mut TickScope<'_, G>) {
        let game = &scope.world.rules.game;
        self.entities.for_each(|entity| {
            if !entity.actor.removed {
                game.think(&mut entity.state, &mut scope.context(&mut entity.actor, None));
            }
        });
    }

    fn publish_entities(&mut self, scope: &mut TickScope<'_, G>) {
        let newcomer_ticks = scope.world.dimensions.ticks_in(NEWCOMER_TIME);
        self.entities.drop_removed(|OwnedEntity { actor, state, .. }| {
            let (id, part) = (actor.id, &mut scope.part.frame);
            actor.end_tick(state.seen_by, part);
            scope.output.spawner.release(id);
            part.removed.push(id.index);
            if scope.now.tick - id.born < newcomer_ticks {
                part.short_lived.push((id, within_world(state.origin)));
            }
        });
        while let Some((id, state)) = scope.output.spawner.spawned.pop() {
            self.entities.insert(OwnedEntity::new(id, state, scope));
        }
        self.entities.for_each(|entity| entity.publish(scope));
    }
}
