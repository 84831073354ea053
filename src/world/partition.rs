//! One shard's part of a world: the entities that it owns, and the tick that moves them on.

use std::sync::Arc;

use super::context::{Actor, HostEvent, TickOutput, TickScope};
use super::frame::Frame;
use super::game::Game;
use super::id::EntityId;
use super::input::{Commands, Entrance, WorldRequest};
use super::level::World;
use super::owned::{OwnedEntity, OwnedPlayer};
use super::profile::Profile;
use super::scene::Scene;
use super::settings::WorldSettings;
use super::setup::CommandHandler;
use super::spawner::Spawner;
use super::table::SparseTable;
use headwater_protocol::wire::usercmd::UserCommand;

/// A frame is read in its own tick and the next, and a slow shard lets go of it in the one after.
const FRAMES_IN_USE: usize = 3;

/// In each tick: give it input, call [`simulate`](Self::simulate), and once every partition of
/// the world has done so, call [`index`](Self::index).
pub struct Partition<G: Game> {
    pub world: Arc<World<G>>,
    pub settings: WorldSettings,
    /// While paused, ticks and snapshots go on, but commands and thinking do not.
    pub paused: bool,
    pub scene: Scene<G>,
    commands: Commands,
    output: TickOutput<G>,
    requests: Vec<WorldRequest<G::Player>>,
    owned: Owned<G>,
    frames: [Arc<Frame<G>>; FRAMES_IN_USE],
    shard: usize,
    clock_ticks: u32,
}

/// What became of a tick's user commands.
#[derive(Clone, Copy, Default)]
pub struct CommandCounts {
    pub run: usize,
    pub skipped: usize,
}

#[allow(clippy::vec_box, reason = "entities are large, and sorting moves them")]
struct Owned<G: Game> {
    players: Vec<OwnedPlayer<G>>,
    /// By slot, a place in `players`.
    places: SparseTable<u32>,
    /// By rising index, so that a spawner's descendants take their turns in a fixed order.
    entities: Vec<Box<OwnedEntity<G>>>,
    /// Removed ones, kept for their memory.
    spare: Vec<Box<OwnedEntity<G>>>,
    /// The effects for this shard: their source, and where they are in its frame.
    due: Vec<(EntityId, u32, u32)>,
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
            scene: Scene::new(&world),
            commands: Commands::default(),
            output: TickOutput { spawner, host_events: Vec::with_capacity(256), level_over: false },
            requests: Vec::new(),
            owned: Owned {
                players: Vec::new(),
                places: SparseTable::zeroed(world.dimensions.max_players),
                entities: Vec::new(),
                spare: Vec::new(),
                due: Vec::with_capacity(1024),
            },
            frames: std::array::from_fn(|_| Arc::default()),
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

    /// What the game has had to tell the control thread since the last call.
    pub fn take_host_events(&mut self) -> impl Iterator<Item = HostEvent> {
        self.output.host_events.drain(..)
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

    /// Starts loading a player, without reading it to check that it is there.
    #[inline]
    pub fn prefetch_player(&self, slot: u16) {
        if let Some(player) = self.owned.players.get(self.owned.places[usize::from(slot)] as usize)
        {
            player.prefetch(false);
        }
    }

    /// A digest of the whole world, as of the last `index`.
    pub fn world_hash(&self) -> u64 {
        self.scene.hash(&self.world)
    }

    pub fn player_count(&self) -> usize {
        self.owned.players.len()
    }

    pub fn entity_count(&self) -> usize {
        self.owned.players.len() + self.owned.entities.len()
    }

    /// Runs the next tick and publishes its frame.
    pub fn simulate(&mut self) -> CommandCounts {
        let (world, tick) = (&*self.world, self.scene.tick + 1);
        let published = &mut self.frames[tick as usize % FRAMES_IN_USE];
        let frame = Arc::get_mut(published).expect("every shard is done with this frame");
        frame.clear();
        self.clock_ticks += u32::from(!self.paused);
        let interval = world.dimensions.tick_interval;
        let scope = &mut TickScope {
            world,
            scene: &self.scene,
            settings: &self.settings,
            seconds: interval.as_secs_f64() * f64::from(self.clock_ticks),
            interval: interval.as_secs_f32(),
            frame,
            output: &mut self.output,
        };

        self.owned.apply_effects(scope);
        self.requests.drain(..).for_each(|request| self.owned.handle_request(request, scope));
        let mut counts = CommandCounts::default();
        let mut players = self.owned.players.iter_mut();
        while let Some(player) = players.next() {
            players.as_slice().get(1).inspect(|coming| coming.prefetch(true));
            let slot = player.actor.id.index as u16;
            player.state.packets_lost = self.commands.waiting(slot).packets_lost;
            let commands = self.commands.take(slot);
            if !self.paused {
                let (sent, run) = (commands.len(), player.play(commands, scope));
                counts =
                    CommandCounts { run: counts.run + run, skipped: counts.skipped + sent - run };
            } else if let Some(newest) = commands.last() {
                player.state.last_command = newest.number;
            }
            player.publish(scope);
        }
        self.commands.clear();
        if !self.paused {
            self.owned.think(scope);
        }
        self.owned.publish_entities(scope);
        world.frames.publish(self.shard, tick, Arc::clone(published));
        counts
    }

    /// Takes in every partition's frame.
    pub fn index(&mut self) {
        self.scene.advance(&self.world, self.shard);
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

    fn entity_mut(&mut self, index: u32) -> Option<&mut OwnedEntity<G>> {
        let place = self.entities.binary_search_by_key(&index, |it| it.actor.id.index).ok()?;
        Some(&mut *self.entities[place]).filter(|it| !it.actor.removed)
    }

    fn apply_effects(&mut self, scope: &mut TickScope<'_, G>) {
        let (frames, game) = (&scope.scene.frames, &scope.world.rules.game);
        let mut due = std::mem::take(&mut self.due);
        for (frame, shard) in frames.iter().zip(0..) {
            for (sent, position) in frame.effects.iter().zip(0..) {
                let index = sent.target.index;
                if self.place_of(index).is_some() || self.entity_mut(index).is_some() {
                    due.push((sent.source, shard, position));
                }
            }
        }
        // A source's effects are all in one frame, in the order of sending.
        due.sort_unstable();
        for (_, shard, position) in due.drain(..) {
            let sent = &frames[shard as usize].effects[position as usize];
            let target = sent.target;
            if let Some(player) = self.player_mut(target.index).filter(|it| it.actor.id == target) {
                let (state, mut context) = player.act(scope);
                game.apply_to_player(state, &sent.effect, &mut context);
            } else if let Some(it) =
                self.entity_mut(target.index).filter(|it| it.actor.id == target)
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
                scope.frame.profiles.push((slot, Arc::clone(&profile)));
                self.places[usize::from(slot)] = self.players.len() as u32;
                self.players.push(OwnedPlayer::enter(slot, profile, entrance, scope));
            }
            WorldRequest::Leave { slot, reason } => self.remove_player(slot, &reason, scope),
            WorldRequest::Rename { slot, profile } => {
                if let Some(player) = self.player_mut(slot.into()) {
                    scope.frame.profiles.push((slot, Arc::clone(&profile)));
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
        let (game, ids) = (&scope.world.rules.game, scope.scene.ids);
        let (state, mut context) = player.act(scope);
        game.drop_client(state, reason, &mut context);
        scope.frame.departures.push(slot);

        // The slot's next holder may be on another shard, and needs its ids free there.
        let descends = |id: EntityId| ids.root(id.index) == u32::from(slot);
        let first =
            self.entities.partition_point(|it| it.actor.id.index < ids.spawned(slot.into(), 0));
        for entity in self.entities[first..].iter_mut().take_while(|it| descends(it.actor.id)) {
            entity.actor.removed = true;
        }
        let spawner = &mut scope.output.spawner;
        while let Some(place) = spawner.spawned.iter().position(|&(id, _)| descends(id)) {
            let (id, _) = spawner.spawned.swap_remove(place);
            spawner.release(id);
        }
    }

    fn think(&mut self, scope: &mut TickScope<'_, G>) {
        let game = &scope.world.rules.game;
        for entity in self.entities.iter_mut().filter(|it| !it.actor.removed) {
            game.think(&mut entity.state, &mut scope.context(&mut entity.actor, None));
        }
    }

    fn publish_entities(&mut self, scope: &mut TickScope<'_, G>) {
        for entity in self.entities.extract_if(.., |it| it.actor.removed) {
            scope.output.spawner.release(entity.actor.id);
            self.spare.push(entity);
        }
        while let Some((id, state)) = scope.output.spawner.spawned.pop() {
            let entity = OwnedEntity::new(id, state, scope);
            match self.spare.pop() {
                Some(spare) => **self.entities.push_mut(spare) = entity,
                None => self.entities.push(Box::new(entity)),
            }
        }
        self.entities.sort_unstable_by_key(|it| it.actor.id.index);
        self.entities.iter_mut().for_each(|entity| entity.publish(scope));
    }
}
