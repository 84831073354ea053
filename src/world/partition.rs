//! One shard's part of a world: the entities that it owns, and the tick that moves them on.

use std::collections::VecDeque;
use std::sync::Arc;

use headwater_protocol::wire::usercmd::UserCommand;

use super::context::{Dropped, HookTimes, HostEvent, TickOutput, TickScope};
use super::entity::Player;
use super::game::Game;
use super::id::EntityId;
use super::input::{Commands, Entrance, Waiting, WorldRequest};
use super::level::World;
use super::mailbox::Mail;
use super::owned::OwnedPlayer;
use super::part::{Part, SentEffect};
use super::population::Population;
use super::profile::Profile;
use super::samples::EncodingTick;
use super::settings::WorldSettings;
use super::spawner::Spawner;
use super::viewers::Viewers;

/// The effects that one tick takes from the mailbox. One for all players counts as many.
const MAIL_PER_TICK: usize = 4096;
const MAIL_TO_ALL_COUNTS_AS: usize = 256;

/// In each tick: give it input, call [`simulate`](Self::simulate), and once every partition of
/// the world has done so, call [`index`](Self::index).
pub struct Partition<G: Game> {
    pub world: Arc<World<G>>,
    pub settings: WorldSettings,
    /// While paused, ticks and snapshots go on, but commands and thinking do not.
    pub paused: bool,
    /// Whether the next frames should have the distant layer.
    pub wants_distant: bool,
    /// The last tick that has run.
    tick: u32,
    output: TickOutput<G>,
    work: Work<G>,
    shard: usize,
    clock_ticks: u32,
}

/// What became of a tick's user commands.
#[derive(Clone, Copy, Default)]
pub struct CommandCounts {
    pub run: usize,
    pub skipped: usize,
}

/// What a call into the game works on, besides its [`TickScope`].
struct Work<G: Game> {
    population: Population<G>,
    commands: Commands,
    requests: VecDeque<WorldRequest<G::Player>>,
    viewers: Viewers,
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
            tick: world.first_tick - 1,
            output: TickOutput::new(spawner),
            wants_distant: false,
            work: Work {
                population: Population::new(world.dimensions.max_players),
                commands: Commands::default(),
                requests: VecDeque::new(),
                viewers: Viewers::new(world.dimensions.max_players),
            },
            shard,
            clock_ticks: world.first_tick - 1,
            world,
        }
    }

    /// The player takes commands from now on, and is in the world after the next `simulate`.
    pub fn join(&mut self, slot: u16, profile: Arc<Profile>, entrance: Entrance<G::Player>) {
        self.work
            .commands
            .open(slot, self.work.population.players.len() + self.work.requests.len() + 1);
        self.request(WorldRequest::Join { slot, profile, entrance });
    }

    /// Requests are handled in order, before the tick's user commands run.
    pub fn request(&mut self, request: WorldRequest<G::Player>) {
        self.work.requests.push_back(request);
    }

    /// Queues a user command of the player in `slot`. Returns whether it pushed out an older one.
    #[inline]
    pub fn push_command(&mut self, slot: u16, command: UserCommand) -> bool {
        self.work.commands.push(slot, command)
    }

    /// Adds to the player's `m_nPacketsLost`.
    pub fn note_lost_packets(&mut self, slot: u16, count: u32) {
        let total = &mut self.work.commands.waiting(slot).packets_lost;
        *total = total.wrapping_add(count as u16);
    }

    /// The client of the player in `slot` has the snapshot `ack`, or with 0, needs a full update.
    #[inline]
    pub fn note_ack(&mut self, slot: u16, ack: u32) {
        self.work.commands.waiting(slot).ack = ack;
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
        Some(&self.work.population.players[self.work.population.place_of(slot.into())?])
    }

    /// For a test to arrange things with.
    pub fn player_mut(&mut self, slot: u16) -> Option<&mut OwnedPlayer<G>> {
        self.work.population.player_mut(slot.into())
    }

    /// The players as the latest tick's snapshots need them.
    #[inline]
    pub fn viewers(&self) -> &Viewers {
        &self.work.viewers
    }

    /// Where the times of the game's hooks go, if anywhere.
    pub fn hook_times(&mut self) -> &mut Option<Box<HookTimes>> {
        &mut self.output.hook_times
    }

    /// The slots of this shard's players whom the game has thrown out in the last tick, and why.
    pub fn kicks(&self) -> Vec<(u16, String)> {
        let is_ours = |id: EntityId| {
            self.work
                .population
                .place_of(id.index)
                .is_some_and(|place| self.work.population.players[place].actor.id == id)
        };
        let scene = self.world.scene.read();
        let ours = scene.kicks().filter(|(id, _)| is_ours(*id));
        let mut kicks = Vec::from_iter(ours.map(|(id, reason)| (id.index as u16, reason.clone())));
        // Or which of two reasons is given would depend on the shards.
        kicks.sort_unstable();
        kicks
    }

    /// A digest of the whole world, as of the last `index`.
    pub fn world_hash(&self) -> u64 {
        self.world.scene.read().hash(&self.world.rules.setup)
    }

    pub fn player_count(&self) -> usize {
        self.work.population.players.len()
    }

    pub fn entity_count(&self) -> usize {
        self.work.population.players.len() + self.work.population.entities.len()
    }

    /// Runs the next tick and publishes its part.
    pub fn simulate(&mut self) -> CommandCounts {
        self.tick += 1;
        self.clock_ticks += u32::from(!self.paused);
        let (world, shard, paused) = (Arc::clone(&self.world), self.shard, self.paused);
        let part = &mut *world.scene.part(shard);
        part.clear();
        part.frame.wants_distant = self.wants_distant;
        self.in_scope(part, |work, scope| {
            work.viewers.clear();
            if shard == 0 {
                // Every shard sees what the log has refused, and one counts it.
                let counts = scope.output.dropped.notices.iter_mut();
                counts
                    .zip(scope.scene.frame.notices.refused)
                    .for_each(|(count, more)| *count += more);
                take_mail(scope);
            }
            work.population.apply_effects(shard, scope);
            work.handle_requests(scope);
            let counts = work.play(paused, scope);
            if !paused {
                work.population.think(scope);
            }
            work.population.publish_entities(scope);
            counts
        })
    }

    /// Returns once the scene has every partition's part in it.
    pub fn index(&mut self) {
        self.world.scene.merge(self.tick);
    }

    /// In place of a last tick: applies the effects that are under way, and handles the requests.
    pub fn finish(&mut self) {
        self.tick += 1;
        let shard = self.shard;
        self.in_scope(&mut Part::default(), |work, scope| {
            work.population.apply_effects(shard, scope);
            work.handle_requests(scope);
        });
    }

    /// After a tick that has failed: puts the players back as the last whole tick left them.
    pub fn roll_back(&mut self) {
        let scene = self.world.scene.read();
        self.tick = scene.frame.tick + 1;
        for player in &mut self.work.population.players {
            scene.player(player.actor.id).inspect(|record| player.state.clone_from(&record.state));
        }
    }

    /// Gives up the players, by slot, for a level that takes them over.
    pub fn take_players(&mut self) -> impl Iterator<Item = (u16, Arc<Profile>, Player<G::Player>)> {
        let players = self.work.population.players.drain(..);
        players.map(|it| (it.actor.id.index as u16, it.profile, it.state))
    }

    /// How many calls [`drop_all`](Self::drop_all) has at most left to make.
    pub fn left_to_drop(&self) -> usize {
        self.player_count() + self.work.requests.len()
    }

    /// Has the game drop every player, those that wait to be carried in too. After a panic in that,
    /// a further call goes on with the next player.
    pub fn drop_all(&mut self, reason: &str) {
        self.in_scope(&mut Part::default(), |Work { population, requests, .. }, scope| {
            while let Some(request) = requests.pop_front() {
                if let WorldRequest::LeaveCarried { profile, mut player, .. }
                | WorldRequest::Join {
                    profile, entrance: Entrance::Carried(mut player), ..
                } = request
                {
                    Population::drop_carried((&profile, &mut player), reason, scope);
                }
            }
            while let Some(last) = population.players.last() {
                population.remove_player(last.actor.id.index as u16, reason, scope);
            }
        });
    }

    #[inline]
    fn in_scope<R>(
        &mut self,
        part: &mut Part<G>,
        run: impl FnOnce(&mut Work<G>, &mut TickScope<'_, G>) -> R,
    ) -> R {
        let (world, tick) = (&*self.world, self.tick);
        let (scene, interval) = (&*world.scene.read(), world.dimensions.tick_interval);
        let scope = &mut TickScope {
            world,
            scene,
            settings: &self.settings,
            seconds: interval.as_secs_f64() * f64::from(self.clock_ticks),
            interval: interval.as_secs_f32(),
            now: EncodingTick::new(tick, interval, scene.frame.class_bits),
            part,
            output: &mut self.output,
        };
        run(&mut self.work, scope)
    }
}

impl<G: Game> Work<G> {
    /// One at a time, so that a panic loses none of the others.
    fn handle_requests(&mut self, scope: &mut TickScope<'_, G>) {
        while let Some(request) = self.requests.pop_front() {
            self.population.handle_request(request, scope);
        }
    }

    /// Gives each player its turn, and publishes it.
    fn play(&mut self, paused: bool, scope: &mut TickScope<'_, G>) -> CommandCounts {
        let (setup, mut counts) = (&scope.world.rules.setup, CommandCounts::default());
        let Population { players, samples, .. } = &mut self.population;
        for (player, samples) in
            players.iter_mut().zip(samples.chunks_exact_mut(setup.player_class.props.len()))
        {
            let slot = player.actor.id.index as u16;
            let Waiting { packets_lost, ack, .. } = *self.commands.waiting(slot);
            player.state.packets_lost = packets_lost;
            let commands = self.commands.take(slot);
            if paused {
                commands.last().inspect(|newest| player.state.last_command = newest.number);
            } else if let Some(make) = setup.bot_command.filter(|_| player.is_bot) {
                player.play_as_bot(make, scope);
            } else {
                let (sent, run) = (commands.len(), player.play(commands, scope));
                counts =
                    CommandCounts { run: counts.run + run, skipped: counts.skipped + sent - run };
            }
            player.publish(samples, (ack, &mut self.viewers), scope);
        }
        self.commands.clear();
        counts
    }
}

/// Sends on what has come through the mailbox.
fn take_mail<G: Game>(scope: &mut TickScope<'_, G>) {
    let (world, mut taken) = (scope.world, 0);
    let Some(mailbox) = &world.rules.setup.mail else { return };
    while taken < MAIL_PER_TICK
        && let Ok(Mail { to, effect }) = mailbox.try_recv()
    {
        taken += if to.is_some() { 1 } else { MAIL_TO_ALL_COUNTS_AS };
        if to.is_some_and(|to| to.level != world.number) {
            world.rules.game.return_to_outside(&effect);
        } else {
            let (target, source) = (to.map(|to| to.id), EntityId::NOBODY);
            scope.part.states.effects.push(SentEffect { target, source, effect });
        }
    }
}
