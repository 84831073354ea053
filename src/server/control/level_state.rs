//! What the control thread knows of the running level and of the next.

use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_protocol::time::Time;

use crate::console::JobId;
use crate::server::host::Host;
use crate::server::host::cycle::MapCycle;
use crate::tv::replay::ReplaySource;

/// What kind of level it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LevelMode {
    Normal,
    /// Runs, but takes no remote players.
    Background,
    /// The game sees `commentary 1`.
    Commentary,
}

/// A level that was asked for, with its map loaded and checked.
#[derive(Clone, Debug)]
pub(super) struct Destination {
    pub map: Arc<Map>,
    pub mode: LevelMode,
    pub start_origin: Option<Vec3>,
    pub start_angles: Option<Vec3>,
    pub carry_offset: Option<Vec3>,
    /// False for `mp_restartgame`, which must not undo what was set for the match.
    pub runs_configs: bool,
    /// What drives it in place of the game. The map is then a stand-in.
    pub replay: Option<ReplaySource>,
}

impl Destination {
    pub fn new(map: Arc<Map>, mode: LevelMode) -> Self {
        Self {
            map,
            mode,
            start_origin: None,
            start_angles: None,
            carry_offset: None,
            runs_configs: true,
            replay: None,
        }
    }
}

/// The host, and what goes with the level that it runs.
#[derive(Default)]
pub(super) struct Levels {
    pub host: Host<Destination>,
    pub current: Option<Destination>,
    /// The map of the level that the game has been given, until it is told that that is over.
    pub awaiting_shutdown: Option<Arc<Map>>,
    pub rotation: Rotation,
    pub paused: bool,
    /// Whether any level has got as far as taking players.
    pub has_opened: bool,
    /// Whether a command has named a map that could not be loaded.
    pub has_failed: bool,
    /// Whether the level is the default one, for want of a choice.
    pub is_stand_in: bool,
    /// The latest run of the server's config, and whether the host still waits for it.
    pub config: Option<JobId>,
    pub configuring: bool,
    /// Texts that asked for a level, and go on once it is open.
    pub suspended: Vec<JobId>,
    /// How long the next level's map took to read and check.
    pub read_time: Duration,
    /// What was last said of the message of the day.
    pub motd_problem: Option<String>,
}

impl Levels {
    pub fn game_asks_for_next(&mut self, spawn_count: i32) {
        if spawn_count == self.host.spawn_count() {
            self.rotation.end_game("Ended By The Game");
        }
    }

    /// Returns whether they are this level's.
    pub fn note_final_scores(&mut self, spawn_count: i32) -> bool {
        let is_awaited =
            spawn_count == self.host.spawn_count() && self.rotation.scores == FinalScores::Asked;
        if is_awaited {
            self.rotation.scores = FinalScores::Known;
        }
        is_awaited
    }
}

/// The level's own clock, which a pause stops, and the place in the map cycle.
#[derive(Default)]
pub(super) struct Rotation {
    pub cycle: MapCycle,
    pub played: Duration,
    /// How long the level had been played when the game ended.
    pub ended_after: Option<Duration>,
    /// Why it has, for the log.
    pub cause: &'static str,
    pub scores: FinalScores,
    /// When `mp_restartgame` is due.
    pub restart_at: Option<Time>,
}

/// The roster's scores are up to a second old, so the shards are asked for those of a game's end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum FinalScores {
    #[default]
    NotAsked,
    Asked,
    Known,
}

impl Rotation {
    pub fn begin_level(&mut self) {
        *self = Self { cycle: std::mem::take(&mut self.cycle), ..Self::default() };
    }

    pub fn elapse(&mut self, span: Duration, paused: bool) {
        if !paused {
            self.played += span;
        }
    }

    pub fn end_game(&mut self, cause: &'static str) {
        if self.ended_after.is_none() {
            (self.ended_after, self.cause) = (Some(self.played), cause);
        }
    }
}
