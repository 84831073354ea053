//! How a shard leaves a level and starts the next. The game's lifecycle rests on this: every player
//! is dropped or carried on, and nothing runs on the level afterwards.

use std::sync::Arc;

use headwater_protocol::FAILURE_REASON;

use super::carried::CarriedPlayers;
use super::running_level::RunningLevel;
use super::served_level::ServedLevel;
use super::{Shard, notices, signon};
use crate::server::host::Handover;
use crate::server::level::{Level, LevelContent, Spawned};
use crate::server::link::Report;
use crate::world::game::Game;
use crate::world::input::WorldRequest;

/// What waits for the next level while none runs.
pub struct BetweenLevels<G: Game> {
    carried: CarriedPlayers<G::Player>,
    /// Each comes of an order or of a carried player.
    requests: Vec<WorldRequest<G::Player>>,
    /// The level that they are from, until it is known to have ended well on every shard.
    pub ended: Option<RunningLevel<G>>,
}

impl<G: Game> Default for BetweenLevels<G> {
    fn default() -> Self {
        Self { carried: CarriedPlayers::default(), requests: Vec::new(), ended: None }
    }
}

impl<G: Game> Shard<G> {
    /// Gives it to the running level, or to the next.
    pub(super) fn request(&mut self, request: WorldRequest<G::Player>) {
        match &mut self.level {
            Some(level) => level.request(request),
            None => self.between.requests.push(request),
        }
    }

    /// The client or bot in `slot` is going, whether or not it has a player.
    pub(super) fn leave_world(&mut self, slot: u16, reason: String) {
        match &mut self.level {
            Some(level) => level.leave(slot, reason),
            None => self.between.requests.extend(self.between.carried.leave(slot, reason)),
        }
    }

    pub(super) fn end_level(&mut self, handover: Handover, reason: &str) {
        // These have reasons of their own.
        self.remove_ending_clients();
        if let Some(mut served) = self.served.take() {
            // A level's last event is often its result, which a slow client has yet to pick up.
            let players = self.level.as_ref().map(|level| level.partition.viewers());
            served.with_input(players, &self.cameras.viewers, |mut input| {
                let clients = self.clients.list.iter_mut();
                clients.for_each(|client| notices::queue_addressed(client, &mut input));
                self.reporter.stats().count_dropped_notices(input.workspace.picked.dropped);
            });
            self.cameras.end_level();
            std::mem::take(&mut self.capturing).end_level(&served, self.reporter.shared());
        }
        if let Some(level) = self.level.take() {
            let mut ended = level.end(handover == Handover::Carry, reason, &mut self.reporter);
            let carried = ended.as_mut().map(|level| std::mem::take(&mut level.carried));
            (self.between.carried, self.between.ended) = (carried.unwrap_or_default(), ended);
        }
        if handover == Handover::Drop {
            self.kick_all(reason);
        }
        for client in &mut self.clients.list {
            signon::restart(client, self.clock.now);
            client.apply_rates(&self.settings, self.clock.tick_interval);
            self.reporter.publish_status(client, 0);
        }
        if self.number == 0 {
            self.reporter.answer(Report::LevelEnded);
        }
    }

    pub(super) fn start_level(&mut self, Level { offer, content }: Level) {
        if self.number == 0 {
            self.reporter.answer(Report::LevelStarted { spawn_count: offer.spawn_count });
        }
        let BetweenLevels { carried, requests, .. } = std::mem::take(&mut self.between);
        let spawned: Arc<Spawned<G>> = match content {
            LevelContent::Game(level) => {
                level.downcast().expect("these shards' game made the level")
            }
            LevelContent::Replay(replay) => {
                return self.served = Some(ServedLevel::of_replay(offer, replay));
            }
        };
        self.served = Some(ServedLevel::of_game(offer, &spawned.world));
        let mut level =
            RunningLevel::new(spawned, self.number, self.settings.world.clone(), carried);
        requests.into_iter().for_each(|request| level.request(request));
        self.bots.iter().for_each(|(slot, profile)| level.add_bot(slot, profile, &self.reporter));
        self.level = Some(level);
    }

    /// Has the game drop the players of the running level, or of one that has ended in this tick.
    pub(super) fn abandon_level(&mut self) {
        self.served = None;
        if let Some(mut level) = self.between.ended.take() {
            level.carried = std::mem::take(&mut self.between.carried);
            self.between.requests.drain(..).for_each(|request| level.request(request));
            self.level = Some(level);
        }
        if let Some(level) = self.level.take() {
            level.abandon(FAILURE_REASON, &mut self.reporter);
        }
    }

    /// In place of the end of a tick in which the game has failed on any shard.
    pub(super) fn stop_after_failure(&mut self) {
        self.abandon_level();
        self.kick_all(FAILURE_REASON);
        self.remove_ending_clients();
        self.stopped = true;
    }
}
