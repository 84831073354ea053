//! The level that a shard runs: its part of the world, as the handling of clients needs it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::client::Client;
use super::reporter::Reporter;
use super::sending::LevelInput;
use crate::replication::view::{View, Workspace};
use crate::server::level::Spawned;
use crate::server::simulation::PlayerInView;
use crate::world::entity::Player;
use crate::world::game::Game;
use crate::world::input::{Entrance, WorldRequest};
use crate::world::partition::Partition;
use crate::world::settings::WorldSettings;

/// Ticks go on the wire as signed 32-bit numbers, so a level has to end well before they do.
const LAST_TICK: u32 = i32::MAX as u32 - (1 << 24);

pub struct RunningLevel<G: Game> {
    pub spawned: Arc<Spawned<G>>,
    pub partition: Partition<G>,
    workspace: Workspace,
    /// By slot: players from the last level whose clients are still signing on to this one.
    carried: FxHashMap<u16, Box<Player<G::Player>>>,
}

impl<G: Game> RunningLevel<G> {
    pub fn new(spawned: Arc<Spawned<G>>, shard: usize, settings: WorldSettings) -> Self {
        Self {
            partition: Partition::new(Arc::clone(&spawned.world), shard, settings),
            workspace: Workspace::new(&spawned.world.dimensions),
            carried: FxHashMap::default(),
            spawned,
        }
    }

    /// Takes over what outlives the `old` level.
    pub fn succeed(&mut self, mut old: Self, clients: &[Client]) {
        if let Some(offset) = self.spawned.plan.carry_offset {
            for slot in clients.iter().map(Client::slot) {
                let player = old.partition.player(slot).map(|it| Box::new(it.state.clone()));
                if let Some(mut player) = player.or(old.carried.remove(&slot)) {
                    player.body.origin += offset;
                    self.carried.insert(slot, player);
                }
            }
        }
        // The control thread still waits for the answers to its commands.
        for request in old.partition.take_requests() {
            if matches!(request, WorldRequest::ConsoleCommand { .. }) {
                self.request(request);
            }
        }
    }

    /// The last tick that has run.
    #[inline]
    pub fn tick(&self) -> u32 {
        self.partition.tick()
    }

    pub fn spawn_count(&self) -> i32 {
        self.spawned.plan.spawn_count
    }

    pub fn request(&mut self, request: WorldRequest<G::Player>) {
        self.partition.request(request);
    }

    /// Gives the client a player from the next tick on, and returns its view.
    pub fn add_player(&mut self, client: &Client) -> View {
        let (origin, angles) = (self.spawned.plan.start_origin, self.spawned.plan.start_angles);
        let carried = self.carried.remove(&client.slot());
        let entrance = carried.map_or(Entrance::New { origin, angles }, Entrance::Carried);
        self.partition.join(client.slot(), Arc::clone(&client.cold.profile), entrance);
        View::new(&self.spawned.world.scene.read().frame)
    }

    /// The client in `slot` has left before it had a player in this level.
    pub fn forget_carried(&mut self, slot: u16) {
        self.carried.remove(&slot);
    }

    pub fn score(&self, slot: u16) -> i32 {
        self.partition.player(slot).map_or(0, |player| player.state.score)
    }

    /// Runs a tick. Returns whether the level should end.
    pub fn simulate(&mut self, reporter: &mut Reporter) -> bool {
        self.partition.wants_distant = self.tick() < self.workspace.distant_wanted_until;
        let (counts, stats) = (self.partition.simulate(), reporter.stats());
        stats.commands.add(counts.run as u64);
        stats.commands_skipped.add(counts.skipped as u64);
        stats.entities.set(self.partition.entity_count() as u64);
        let dropped = self.partition.take_dropped();
        stats.count_dropped_notices(dropped.notices);
        stats.effects_dropped.add(dropped.effects.into());
        stats.reports_dropped.add(dropped.log_lines.into());
        self.partition.take_host_events().for_each(|event| reporter.forward(event));
        self.partition.is_over() || self.tick() > LAST_TICK
    }

    /// Lends what the tick's snapshots are made from.
    pub fn with_input(&mut self, send: impl FnOnce(LevelInput<'_>)) {
        let (world, viewers) = (&self.spawned.world, &self.partition.viewers);
        let frame = &world.scene.read().frame;
        send(LevelInput { frame, map: &world.map, viewers, workspace: &mut self.workspace });
    }

    pub fn players_in(&self, view: &View) -> Vec<PlayerInView> {
        let scene = self.spawned.world.scene.read();
        let players = view.players().filter_map(|(index, slot)| {
            let user_id = scene.frame.user_info.profile(slot)?.user_id;
            Some((index, user_id, scene.player_at(slot)?.state.body.origin))
        });
        players.collect()
    }
}
