//! Carries out the host's actions: ending, spawning, configuring and opening a level.

use std::sync::Arc;
use std::time::Duration;

use headwater_physics::map::Map;
use headwater_protocol::time::Time;
use headwater_protocol::{RESTART_REASON, SHUTDOWN_REASON};
use siphasher::sip::SipHasher13;

use super::extension::ControlEvent;
use super::level_state::{Destination, LevelMode};
use super::{Control, Server, motd};
use crate::console::{Cvars, Flags, Source};
use crate::server::gate::Admitting;
use crate::server::host::{Handover, HostAction};
use crate::server::level::{Level, LevelPlan};
use crate::server::link::Order;
use crate::world::level::SpawnPhase;

/// Served when nothing chooses a map.
const DEFAULT_MAP: &str = "arena";
const NEW_GAME_REASON: &str = "Server is starting a new game";

impl Control {
    /// Carries out the host's next action, if it has one.
    pub(super) fn step_host(&mut self) -> bool {
        if !self.leave_startup() {
            return false;
        }
        let server = &mut self.context.server;
        if server.levels.config.is_none_or(|job| self.console.has_settled(job)) {
            server.levels.configuring = false;
            server.levels.host.configured();
        }
        let Some(action) = server.levels.host.poll() else { return false };
        match action {
            HostAction::EndLevel(handover) => self.end_level(handover),
            HostAction::ShutDownLevel => self.shut_down_level(),
            HostAction::DropPlayers => {
                server.order(Order::KickAll { reason: NEW_GAME_REASON.into() });
            }
            HostAction::Spawn { level, spawn_count } => self.spawn(level, spawn_count),
            HostAction::Configure => self.configure(),
            HostAction::Open => self.open(),
            HostAction::Stop => {
                let reason = close_for_good(server);
                server.order(Order::Stop { reason: reason.into() });
            }
        }
        true
    }

    /// Whether the start-up script is over. If it chose no map, this does.
    fn leave_startup(&mut self) -> bool {
        let Some(job) = self.startup else { return true };
        if !self.console.has_settled(job) && !self.context.server.levels.host.is_quitting() {
            return false;
        }
        self.startup = None;
        let server = &mut self.context.server;
        if !server.levels.host.has_request() {
            if server.levels.has_failed {
                self.console.print(format!("Serving {DEFAULT_MAP} instead"));
            }
            let map = server.load(DEFAULT_MAP).unwrap_or_else(|error| {
                self.console.print(format!("Using the built-in {DEFAULT_MAP}: {error}"));
                Arc::new(Map::builtin(DEFAULT_MAP).expect("the default map is built in"))
            });
            server.levels.host.new_game(Destination::new(map, LevelMode::Normal));
            server.levels.is_stand_in = true;
        }
        true
    }

    fn end_level(&mut self, handover: Handover) {
        let server = &mut self.context.server;
        server.set_paused(false);
        let reason = match handover {
            Handover::Drop if server.levels.host.is_quitting() => close_for_good(server),
            Handover::Drop => NEW_GAME_REASON,
            Handover::Keep | Handover::Carry => "The level is over",
        };
        server.order(Order::EndLevel { handover, reason: reason.into() });
        // A config that loops on `wait` would otherwise run once more with every level.
        if let Some(job) = server.levels.config.take() {
            self.console.cancel(job);
        }
    }

    pub(super) fn shut_down_level(&mut self) {
        let server = &mut self.context.server;
        let mut began = (server.stopwatch)();
        if let Some(map) = server.levels.awaiting_shutdown.take() {
            server.rules.level_shutdown(map.name());
            self.end_phase("clear the old level", &mut began);
        }
    }

    fn spawn(&mut self, level: Destination, spawn_count: i32) {
        let Destination { map, mode, start_origin, start_angles, carry_offset, replay, .. } =
            level.clone();
        self.context.notify(&ControlEvent::LevelLoading(map.name()), &mut self.console);
        let read_time = std::mem::take(&mut self.context.server.levels.read_time);
        self.print_phase("read and check the map", read_time);
        let mut began = (self.context.server.stopwatch)();
        settle_game_mode(self.console.cvars_mut(), mode);
        self.announce_cvar_changes();
        self.end_phase("settle the game mode", &mut began);

        let server = &mut self.context.server;
        if mode == LevelMode::Background && server.levels.has_opened {
            server.gate_mut().admitting = Admitting::LocalOnly;
        }
        server.shared().stats.control.map.store(Some(Arc::new(map.name().to_owned())));
        server.levels.current = Some(level);
        server.cvars_changed();
        if let Some(source) = replay {
            server.sync_settings(self.console.cvars());
            let level = Level::of_replay(source, map, spawn_count, server.shared().tick_interval);
            return server.order(Order::StartLevel(level));
        }
        let cvars = self.console.cvars();
        let plan = LevelPlan {
            map: Arc::clone(&map),
            spawn_count,
            id: SipHasher13::new_with_keys(server.seed, !(spawn_count as u64)).hash(&[]),
            seed: level_seed(server.seed, cvars, spawn_count),
            folder: cvars.get("sv_gamefolder").map_or("headwater", |it| it.as_str()).to_owned(),
            settings: server.sync_settings(cvars),
            start_origin,
            start_angles,
            carry_offset,
        };
        let (rules, shared) = (Arc::clone(&server.rules), Arc::clone(server.shared()));
        let spawned = rules.spawn_level(&shared, plan, &mut |phase| {
            if phase == SpawnPhase::ServerSpawn {
                self.default_hostname();
                self.context.notify(&ControlEvent::ServerSpawn(&map), &mut self.console);
            }
            self.end_phase(phase_name(phase), &mut began);
        });
        self.context.server.levels.awaiting_shutdown = Some(map);
        self.context.server.order(Order::StartLevel(spawned));
    }

    fn end_phase(&mut self, name: &str, began: &mut Time) {
        let now = (self.context.server.stopwatch)();
        self.print_phase(name, now - std::mem::replace(began, now));
    }

    fn print_phase(&mut self, name: &str, took: Duration) {
        if self.console.cvars()["developer"].as_bool() {
            self.console.print(format!("{:9.3} ms  {name}", took.as_secs_f64() * 1e3));
        }
    }

    /// Runs the server's config, and then the map's own.
    fn configure(&mut self) {
        let levels = &mut self.context.server.levels;
        let Some(level) = levels.current.as_ref().filter(|it| it.runs_configs) else { return };
        let (cvar, dir) = (&self.console.cvars()["servercfgfile"], self.console.dir());
        let (name, is_there) = (cvar.as_str(), |file: &str| dir.search(file).is_ok());
        // Most servers have no config at all, which is not worth a line at every map.
        let is_absent = name == cvar.default_value() && !is_there("cfg/server.cfg");
        let own = format!("{}.cfg", level.map.name());
        let files =
            [(name, !name.is_empty() && !is_absent), (&own, is_there(&format!("cfg/{own}")))];
        let script: String =
            files.iter().filter(|it| it.1).map(|(file, _)| format!("exec \"{file}\"\n")).collect();
        let strays = ["server.cfg", "cfg/server.cfg.txt", "cfg/server.txt"];
        if let Some(stray) =
            strays.into_iter().find(|it| is_absent && !levels.has_opened && is_there(it))
        {
            self.console
                .print(format!("Warning: {stray} is not run. The config is cfg/server.cfg."));
        }
        if !script.is_empty() {
            levels.config = self.console.submit(&script, Source::Cfg).ok();
            levels.configuring = true;
        }
    }

    fn open(&mut self) {
        self.default_hostname();
        let server = &mut self.context.server;
        motd::read(server, &mut self.console);
        let Some(Destination { map, mode, .. }) = server.levels.current.clone() else { return };
        server.levels.is_stand_in = false;
        server.levels.rotation.begin_level();
        if !server.levels.host.has_request() {
            server.levels.has_opened = true;
            server.levels.suspended.drain(..).for_each(|job| self.console.resume(job, ""));
            server.gate_mut().admitting = match mode {
                LevelMode::Background => Admitting::LocalOnly,
                LevelMode::Normal | LevelMode::Commentary => Admitting::Everybody,
            };
        }
        self.context.notify(&ControlEvent::LevelStarted(&map), &mut self.console);
    }

    fn default_hostname(&mut self) {
        if self.console.cvars()["hostname"].as_str().is_empty() {
            // A description too long for a cvar leaves it empty, and clients get the description.
            let _ = self.console.cvars_mut().set("hostname", self.context.server.description());
            self.announce_cvar_changes();
        }
    }
}

/// Lets nobody else in, and returns what clients are told.
fn close_for_good(server: &mut Server) -> &'static str {
    server.gate_mut().admitting = Admitting::Nobody;
    let is_restarting = server.shared().stats.control.is_restarting.get() == 1;
    if is_restarting { RESTART_REASON } else { SHUTDOWN_REASON }
}

/// A game may have a cvar of that name for itself, which then is not hidden.
fn level_seed(secret: u64, cvars: &Cvars, spawn_count: i32) -> u64 {
    let chosen = cvars.get("sv_randomseed").filter(|it| it.flags().contains(Flags::PROTECTED));
    let chosen = chosen.map_or("", |cvar| cvar.as_str());
    let key = if chosen.is_empty() { secret } else { 0 };
    SipHasher13::new_with_keys(key, spawn_count as u64).hash(chosen.as_bytes())
}

fn phase_name(phase: SpawnPhase) -> &'static str {
    match phase {
        SpawnPhase::ReserveEntities => "reserve the world and player entities",
        SpawnPhase::StartClock => "start the clock",
        SpawnPhase::LoadWorld => "load the world",
        SpawnPhase::CreateStringTables => "create the string tables",
        SpawnPhase::Precache => "precache",
        SpawnPhase::ServerSpawn => "fire server_spawn",
        SpawnPhase::LevelInit => "give the game the entities",
        SpawnPhase::Activate => "activate",
    }
}

/// Makes `deathmatch`, `coop`, `skill` and `commentary` agree before the game reads them.
fn settle_game_mode(cvars: &mut Cvars, mode: LevelMode) {
    let coop = cvars["coop"].as_bool();
    let settled = [
        ("coop", coop.into()),
        ("deathmatch", (cvars["deathmatch"].as_bool() && !coop).into()),
        ("skill", cvars["skill"].as_f32().round() as u8),
        ("commentary", (mode == LevelMode::Commentary).into()),
    ];
    for (name, value) in settled {
        cvars.set(name, &value.to_string()).expect("a number suits a numeric cvar");
    }
}
