//! The level that a shard runs: its part of the world, as the handling of clients needs it.

use std::sync::Arc;

use headwater_protocol::FAILURE_REASON;
use rustc_hash::FxHashMap;

use super::admissions::Admissions;
use super::carried::CarriedPlayers;
use super::reporter::Reporter;
use crate::replication::view::View;
use crate::server::level::Spawned;
use crate::server::link::Report;
use crate::server::simulation::PlayerInView;
use crate::world::game::Game;
use crate::world::input::{Entrance, WorldRequest};
use crate::world::partition::Partition;
use crate::world::profile::Profile;
use crate::world::settings::WorldSettings;

/// Ticks go on the wire as signed 32-bit numbers, so a level has to end well before they do.
const LAST_TICK: u32 = i32::MAX as u32 - (1 << 24);

pub struct RunningLevel<G: Game> {
    pub spawned: Arc<Spawned<G>>,
    pub partition: Partition<G>,
    pub admissions: Admissions<G::Player>,
    /// By slot, what the game has admitted the clients with that have yet to enter.
    pub saved: FxHashMap<u16, Box<G::Player>>,
    /// Players from the last level whose clients are still signing on to this one.
    pub carried: CarriedPlayers<G::Player>,
}

impl<G: Game> RunningLevel<G> {
    pub fn new(
        spawned: Arc<Spawned<G>>,
        shard: usize,
        settings: WorldSettings,
        mut carried: CarriedPlayers<G::Player>,
    ) -> Self {
        carried.shift(spawned.plan.carry_offset.unwrap_or_default());
        Self {
            partition: Partition::new(Arc::clone(&spawned.world), shard, settings),

            admissions: Admissions::new(),
            saved: FxHashMap::default(),
            carried,
            spawned,
        }
    }

    /// Returns itself if its players are to be carried on, and otherwise has the game drop them.
    pub fn end(mut self, carries: bool, reason: &str, reporter: &mut Reporter) -> Option<Self> {
        let failure = reporter.failure();
        if failure.get().is_some() || failure.catch(|| self.partition.finish()).is_none() {
            self.abandon(FAILURE_REASON, reporter);
        } else if carries {
            self.pass_on_output(reporter);
            let players = self.partition.take_players();
            players.for_each(|(slot, profile, player)| self.carried.insert(slot, profile, player));
            return Some(self);
        } else {
            self.drop_all(reason, reporter);
        }
        None
    }

    /// Has the game drop the players as the last whole tick left them.
    pub fn abandon(mut self, reason: &str, reporter: &mut Reporter) {
        reporter.failure().catch(|| self.partition.roll_back());
        self.drop_all(reason, reporter);
    }

    fn drop_all(mut self, reason: &str, reporter: &mut Reporter) {
        self.carried.leave_all(reason).into_iter().for_each(|it| self.partition.request(it));
        // One player's panic must not cost the others their saves.
        for _ in 0..self.partition.left_to_drop() {
            if reporter.failure().catch(|| self.partition.drop_all(reason)).is_some() {
                break;
            }
        }
        self.pass_on_output(reporter);
    }

    /// The last tick that has run.
    #[inline]
    pub fn tick(&self) -> u32 {
        self.partition.tick()
    }

    pub fn request(&mut self, request: WorldRequest<G::Player>) {
        self.partition.request(request);
    }

    /// Whether the game has a say before the client in `slot` enters.
    pub fn needs_admission(&self, slot: u16) -> bool {
        self.spawned.world.rules.setup.admission.is_some() && !self.carried.has(slot)
    }

    pub fn add_bot(&mut self, slot: u16, profile: &Arc<Profile>, reporter: &Reporter) {
        self.add_player(slot, profile);
        reporter.publish_bot_score(slot, 0);
        reporter.report(Report::Entered(Arc::clone(profile)));
    }

    /// The client or bot in `slot` has a player from the next tick on.
    pub fn add_player(&mut self, slot: u16, profile: &Arc<Profile>) {
        let (origin, angles) = (self.spawned.plan.start_origin, self.spawned.plan.start_angles);
        let new = Entrance::New { origin, angles, saved: self.saved.remove(&slot) };
        let entrance = self.carried.take(slot).map_or(new, Entrance::Carried);
        self.partition.join(slot, Arc::clone(profile), entrance);
    }

    /// The client or bot in `slot` is going, whether or not it has a player.
    pub fn leave(&mut self, slot: u16, reason: String) {
        self.saved.remove(&slot);
        let carried = self.carried.leave(slot, reason.clone());
        self.request(carried.unwrap_or(WorldRequest::Leave { slot, reason }));
    }

    pub fn score(&self, slot: u16) -> i32 {
        self.partition.player(slot).map_or(0, |player| player.state.score)
    }

    /// Runs a tick. Returns whether the level should end.
    pub fn simulate(&mut self, wants_distant: bool, reporter: &mut Reporter) -> bool {
        self.partition.wants_distant = wants_distant;
        let counts = reporter.failure().catch(|| self.partition.simulate()).unwrap_or_default();
        let stats = reporter.stats();
        stats.commands.add(counts.run as u64);
        stats.commands_skipped.add(counts.skipped as u64);
        stats.entities.set(self.partition.entity_count() as u64);
        self.pass_on_output(reporter);
        self.partition.is_over() || self.tick() > LAST_TICK
    }

    fn pass_on_output(&mut self, reporter: &mut Reporter) {
        let (dropped, stats) = (self.partition.take_dropped(), reporter.stats());
        stats.count_dropped_notices(dropped.notices);
        stats.effects_dropped.add(dropped.effects.into());
        stats.reports_dropped.add(dropped.log_lines.into());
        self.partition.take_host_events().for_each(|event| reporter.forward(event));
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
