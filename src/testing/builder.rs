//! A match's settings.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::{KeyPair, Time};

use super::Match;
use super::network::Link;
use crate::server::gate::ServerKey;
use crate::server::{FixedSettings, assemble, erase};
use crate::world::game::Game;
use crate::world::level::Ruleset;

/// The settings of a [`Match`] that has yet to start.
#[must_use]
pub struct MatchBuilder<G: Game> {
    game: G,
    settings: FixedSettings,
    seed: u64,
    latency: Duration,
    commands: Vec<String>,
}

impl<G: Game> MatchBuilder<G> {
    pub(super) fn new(game: G) -> Self {
        let settings = FixedSettings {
            // No folder, so that no config of the machine's runs.
            game_dir: "/dev/null".into(),
            max_players: 256,
            tick_interval: Duration::from_millis(15),
            dedicated: true,
            gates: 1,
            shards: 1,
            secret: [0; 16],
            key: ServerKey { pair: KeyPair::from_secret([1; 32]), is_temporary: true },
        };
        Self { game, settings, seed: 0, latency: Duration::ZERO, commands: Vec::new() }
    }

    /// Simulation shards, at least 1. They take turns on the test's own thread.
    pub fn shards(mut self, count: usize) -> Self {
        self.settings.shards = count.max(1);
        self
    }

    /// Slots, at least 1.
    pub fn max_players(mut self, slots: u16) -> Self {
        self.settings.max_players = slots.max(1).into();
        self
    }

    /// Decides all chance.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Every client's round trip, to the nearest two ticks. Nothing is lost.
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Where `cfg/` and `maps/` are. Without it there are only the built-in maps.
    pub fn game_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.settings.game_dir = dir.into();
        self
    }

    /// Adds a command for start-up, such as `map plains` or `sv_cheats 1`.
    /// It is one command, so `;` does not start another.
    pub fn command(mut self, command: &str) -> Self {
        self.commands.push(command.to_owned());
        self
    }

    /// Runs until the first level takes players.
    #[track_caller]
    pub fn start(self) -> Match<G> {
        let Self { game, settings, seed, latency, commands } = self;
        let ticks = (latency / 2).div_duration_f32(settings.tick_interval).round() as usize;
        let (rules, secret) = (Arc::new(Ruleset::new(game)), u128::from(seed).to_le_bytes());
        let mut server = assemble(erase(Arc::clone(&rules)), FixedSettings { secret, ..settings });
        server.control.start(commands);
        let mut game = Match {
            rules,
            server,
            seed,
            now: Time::ZERO,
            clients: Vec::new(),
            uplink: Link::new(ticks),
            downlink: Link::new(ticks),
            output: String::new(),
            is_over: false,
        };
        game.run_until(|game| game.server.control.is_serving());
        game
    }
}
