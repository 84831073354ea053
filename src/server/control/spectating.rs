//! The cvars that decide who may watch and how, and the levels that a stream drives.

use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::MapBuilder;

use super::extension::ServerConsole;
use super::level_commands::{await_level, permit};
use super::level_state::{Destination, LevelMode};
use super::server::Server;
use crate::console::{Call, Cvar, Cvars, Flags, Outcome};
use crate::server::gate::SpectatorAccess;
use crate::server::host::HostState;
use crate::server::settings::TvSettings;
use crate::server::shared::Shared;
use crate::tv::replay::ReplaySource;

pub(super) fn register(console: &mut ServerConsole, shared: &Shared) {
    let slots = shared.spectator_slots as u32;
    for cvar in [
        Cvar::switch(
            "tv_live",
            false,
            "Lets spectators watch without a delay, which shows them every enemy.",
        ),
        Cvar::number(
            "tv_maxclients",
            slots,
            "Spectators at once. They take none of the players' slots.",
        )
        .within(0..=slots),
        Cvar::text("tv_password", "", "The password for watching. `none` is the same as empty.")
            .with(Flags::PROTECTED | Flags::DONT_RECORD),
        Cvar::text(
            "tv_name",
            "",
            "The server's name, as spectators are told it. If empty, `hostname`.",
        ),
        Cvar::number(
            "tv_maxrate",
            0,
            "A spectator's greatest `rate`, in bytes a second; 0 is no limit.",
        )
        .at_least(0),
        Cvar::number("tv_distantplayers", 4096, "`sv_distantplayers` for spectators.")
            .within(0..=65_535),
        // Slower frames would miss the notices that expire between two.
        Cvar::number("tv_snapshotrate", 16, "Frames a second in recordings and feeds.")
            .within(4..=128),
    ] {
        console.offer_cvar(cvar);
    }
}

pub(super) fn shard_settings(cvars: &Cvars, is_capturing: bool) -> TvSettings {
    TvSettings {
        is_live: cvars["tv_live"].as_bool(),
        name: cvars["tv_name"].as_str().to_owned(),
        max_rate: cvars["tv_maxrate"].as_f32(),
        distant_players: cvars["tv_distantplayers"].as_u32() as u16,
        capture_rate: is_capturing.then(|| cvars["tv_snapshotrate"].as_f32()),
    }
}

impl Server {
    pub(super) fn sync_spectator_access(&mut self, cvars: &Cvars) {
        let access = SpectatorAccess {
            is_replay: self.replay().is_some(),
            is_live: cvars["tv_live"].as_bool(),
            slots: cvars["tv_maxclients"].as_u32() as usize,
            password: cvars["tv_password"].as_password().unwrap_or_default().to_owned(),
        };
        self.gate_mut().spectators = access;
    }

    /// What drives the level that runs or is starting, if no game does.
    pub fn replay(&self) -> Option<&ReplaySource> {
        self.levels.current.as_ref()?.replay.as_ref()
    }

    /// Whether a level runs, has had its config, and is not about to end.
    pub fn is_settled(&self) -> bool {
        self.levels.host.state() == HostState::Run && !self.levels.host.has_request()
    }

    /// Whether this command may end the level, for the replay of `name`.
    pub fn permit_replay(&self, call: &Call<'_>, name: &str) -> Outcome {
        permit(self, call, name)
    }

    /// As [`show`](Self::show), for a command. What follows it sees the new level.
    pub fn show_for(&mut self, call: &mut Call<'_>, source: ReplaySource) -> Outcome {
        self.show(source);
        await_level(self, call)
    }

    /// Changes to a level that `source` drives. Spectators of an earlier one stay, and a game's
    /// clients are dropped.
    pub fn show(&mut self, source: ReplaySource) {
        // Cameras pass through everything, so of the map only the name is needed.
        let mut stand_in = MapBuilder::default();
        stand_in.cuboid(Vec3::NEG_ONE, Vec3::ZERO).entity("info_player_deathmatch", Vec3::Z, &[]);
        let map =
            stand_in.build(&source.header.map).expect("one solid and one spawn point make a map");

        // A config may itself start a replay, so only the one after the launch line runs them.
        let runs_configs = self.levels.host.state() == HostState::Idle;
        let level = Destination {
            replay: Some(source),
            runs_configs,
            ..Destination::new(Arc::new(map), LevelMode::Normal)
        };
        match self.replay() {
            Some(_) => self.levels.host.change_level(level),
            None => self.levels.host.new_game(level),
        }
    }
}
