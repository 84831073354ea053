//! What the control thread does: it runs the console and the host, turns cvars into settings for
//! gates and shards, and hears their reports. It reads files, but has no thread, socket or clock.

mod bots;
mod cvars;
mod empty;
mod extension;
mod game;
mod ignored;
mod level_commands;
mod level_state;
mod levels;
mod maps;
mod match_commands;
mod measurements;
mod motd;
mod rotation;
mod server;
mod shard_settings;
mod spectating;
mod transcript;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_channel::Receiver;
use headwater_protocol::time::Time;

use self::empty::EmptyTimer;
pub use self::extension::{CommandContext, ControlEvent, Extension, Registrar, ServerConsole};
pub use self::maps::load_map;
pub use self::server::Server;
use self::transcript::Transcript;
use super::gate::GateSettings;
use super::host::HostState;
use super::link::{ConnectionId, ControlLinks, Order, REPORT_QUEUE, Report};
use super::rules::Rules;
use super::shared::Shared;
use crate::console::{Console, Cvar, GameDir, JobId, Source};

/// Players' commands run in one frame; more are dropped, so that they cannot crowd out the operator.
const PLAYER_COMMANDS_PER_FRAME: usize = 256;

const ONLOOKERS_COMMANDS: [&str; 4] = ["status", "scores", "timeleft", "nextmap"];
/// How long one text may run in a frame before the others, and the rest of the frame, have a turn.
const TURN: Duration = Duration::from_millis(10);
/// After this, further texts wait for the next frame.
const ALL_TURNS: Duration = Duration::from_millis(100);

/// The console and the host of one server.
///
/// [`extend`](Self::extend) it, [`start`](Self::start) it, then call [`frame`](Self::frame) every
/// few milliseconds until [`is_finished`](Self::is_finished), and [`finish`](Self::finish) once
/// the shards have stopped.
pub struct Control {
    console: ServerConsole,
    context: CommandContext,
    reports: Receiver<Report>,
    /// The start-up script, while it runs. Until it is done, `map` only chooses.
    startup: Option<JobId>,
    /// When `wait` counts its next tick.
    next_pass: Time,
    /// Players whose command has not been answered yet.
    asking: Vec<(JobId, ConnectionId)>,
    transcript: Transcript,
    empty_timer: EmptyTimer,
}

impl Control {
    pub(super) fn new(
        (rules, seed): (Arc<dyn Rules>, u64),
        shared: Arc<Shared>,
        dir: GameDir,
        links: ControlLinks,
        gate: Arc<ArcSwap<GateSettings>>,
    ) -> Self {
        let mut console = Console::new(dir.clone());
        ignored::register(&mut console);
        cvars::register(&mut console, &shared);
        level_commands::register(&mut console);
        game::register(&mut console, &*rules);
        match_commands::register(&mut console);
        bots::register(&mut console);
        measurements::register(&mut console);
        spectating::register(&mut console, &shared);
        let server = Server::new((rules, seed), shared, dir, links.orders, gate);
        Self {
            console,
            context: CommandContext { server, extensions: Vec::new() },
            reports: links.reports,
            startup: None,
            next_pass: Time::ZERO,
            asking: Vec::new(),
            transcript: Transcript::default(),
            empty_timer: EmptyTimer::default(),
        }
    }

    /// Adds an extension, with its commands and cvars. There can be one of each type.
    pub fn extend<E: Extension>(&mut self, extension: E) {
        E::register(&mut Registrar::new(&mut self.console));
        self.context.extensions.push(Box::new(extension));
    }

    /// The extension of that type, which must have been added.
    pub fn extension<E: Extension>(&mut self) -> &mut E {
        self.context.split().0
    }

    /// Lends a clock for what happens within a frame: load times, the turns of long scripts, and `perf game`.
    pub fn set_stopwatch(&mut self, stopwatch: impl Fn() -> Time + Send + Sync + 'static) {
        self.context.server.stopwatch = Arc::new(stopwatch);
    }

    /// Queues the start-up order: `valve.rc` or else `autoexec.cfg`, then the launch line's
    /// `commands`. The map that they choose, or `arena`, follows.
    pub fn start(&mut self, commands: Vec<String>) {
        game::warn_of_taken_names(&mut self.console, &*self.context.server.rules);
        self.console.set_launch_commands(commands);
        let present = |file: &&str| self.console.dir().find(&format!("cfg/{file}")).is_ok();
        let script = match ["valve.rc", "autoexec.cfg"].into_iter().find(present) {
            Some(file) => format!("exec {file}; stuffcmds"),
            None => "stuffcmds".to_owned(),
        };
        self.startup = self.submit(&script);
    }

    /// Queues text as if it was typed at the terminal.
    pub fn submit(&mut self, text: &str) -> Option<JobId> {
        self.console.submit(text, Source::Terminal).map_err(|busy| self.console.print(busy)).ok()
    }

    /// Does all that is due at `now`.
    pub fn frame(&mut self, now: Time) {
        self.context.server.set_time(now);
        self.console.begin_frame();
        self.count_passes(now);
        self.handle_reports();
        game::give_up_on_late_commands(&mut self.context.server, &mut self.console);
        bots::resume_kickers(&mut self.context.server, &mut self.console);
        self.poll_extensions();
        rotation::poll(&mut self.context.server, &mut self.console);
        self.empty_timer.poll(&mut self.context.server, &mut self.console);
        self.run_commands();
        while self.step_host() {
            self.run_commands();
        }
        self.show_datagrams();
        self.context.server.rules.take_warnings().iter().for_each(|line| self.console.print(line));
        let CommandContext { server, extensions } = &mut self.context;
        extensions.iter_mut().for_each(|extension| extension.settle(server, &mut self.console));
        server.publish(self.console.cvars());
        self.publish_save_wait();
    }

    /// In every frame, since the game could keep this thread from reaching its end.
    fn publish_save_wait(&self) {
        let wait =
            self.console.cvars().get("sv_savewait").map(Cvar::as_seconds).unwrap_or_default();
        self.context.server.shared().stats.control.save_wait_millis.set(wait.as_millis() as u64);
    }

    /// Asks for the end, as `quit` does.
    pub fn quit(&mut self) {
        self.context.server.quit();
    }

    /// Whether the first level has started and its config has run, and no end is under way.
    pub fn is_serving(&self) -> bool {
        self.context.server.levels.has_opened && self.state() != HostState::Shutdown
    }

    /// Whether the shards have been told to stop.
    pub fn is_finished(&self) -> bool {
        self.state() == HostState::Shutdown && !self.context.server.has_backlog()
    }

    /// Hears the shards' last reports, and tells the game and the extensions that it is over.
    pub fn finish(&mut self, now: Time) {
        self.context.server.set_time(now);
        self.handle_reports();
        let shared = Arc::clone(self.context.server.shared());
        self.publish_save_wait();
        // After a failure, the level has not ended by the host's steps.
        shared.failure.catch(|| self.shut_down_level());
        shared.failure.catch(|| self.context.server.rules.shutdown());
        self.context.notify(&ControlEvent::Shutdown, &mut self.console);
    }

    /// Where the host is.
    pub fn state(&self) -> HostState {
        self.context.server.levels.host.state()
    }

    /// The server as extensions see it.
    pub fn server(&self) -> &Server {
        &self.context.server
    }

    /// The console.
    pub fn console(&self) -> &ServerConsole {
        &self.console
    }

    /// Prints a line to the console.
    pub fn print(&mut self, line: impl std::fmt::Display) {
        self.console.print(line);
    }

    /// What Tab offers at the end of `line`: where the word starts, and its replacements.
    pub fn complete(&self, line: &str) -> (usize, Vec<String>) {
        self.console.complete(&self.context, line)
    }

    /// Removes and returns what the console has printed, after copying it to `con_logfile`.
    pub fn take_output(&mut self) -> String {
        let text = self.console.take_output();
        self.transcript.append(&text, &mut self.console);
        text
    }

    fn count_passes(&mut self, now: Time) {
        let tick = self.context.server.shared().tick_interval;
        while self.next_pass <= now && self.console.is_waiting() {
            self.console.next_pass();
            self.next_pass += tick;
        }
        if !self.console.is_waiting() {
            self.next_pass = now + tick;
        }
    }

    fn show_datagrams(&mut self) {
        let on = self.console.cvars()["net_showudp"].as_bool();
        for traffic in &self.context.server.shared().stats.traffic {
            traffic.trace.switch(on);
            match traffic.trace.drain(|note| self.console.print(note)) {
                0 => {}
                missed => self.console.print(format!("UDP: {missed} more datagrams not shown")),
            }
        }
    }

    fn poll_extensions(&mut self) {
        let CommandContext { server, extensions } = &mut self.context;
        extensions.iter_mut().for_each(|extension| extension.poll(server, &mut self.console));
    }

    fn handle_reports(&mut self) {
        let mut player_commands = 0;
        for _ in 0..REPORT_QUEUE {
            let Ok(report) = self.reports.try_recv() else { break };
            self.context.notify(&ControlEvent::Report(&report), &mut self.console);
            let server = &mut self.context.server;
            match report {
                Report::LevelStarted { spawn_count } => server.levels.host.spawned(spawn_count),
                Report::LevelOver { spawn_count } => server.levels.game_asks_for_next(spawn_count),
                Report::CommandDone { ticket, output } => {
                    game::answer(server, &mut self.console, ticket, &output);
                }
                Report::ScoresPublished { spawn_count } => self.end_game(spawn_count),
                Report::LevelEnded => server.levels.host.ended(),
                Report::Measured { subject, tally } => {
                    measurements::take(server, &mut self.console, subject, tally);
                }
                Report::ClientCommand { connection, text } => {
                    player_commands += 1;
                    if player_commands <= PLAYER_COMMANDS_PER_FRAME && !server.has_backlog() {
                        self.submit_for_player(connection, &text);
                    }
                }
                _ => {}
            }
        }
    }

    fn end_game(&mut self, spawn_count: i32) {
        let server = &mut self.context.server;
        if server.levels.note_final_scores(spawn_count) {
            let cause = server.levels.rotation.cause;
            rotation::announce_end(server, &mut self.console);
            self.context.notify(&ControlEvent::GameOver(cause), &mut self.console);
        }
    }

    fn submit_for_player(&mut self, connection: ConnectionId, text: &str) {
        let Some(player) = self.context.server.shared().roster.get(connection) else { return };
        // Those who watch a live match have no say in it, not even by `pause`.
        let server = &self.context.server;
        let is_onlooker = server.shared().roster.is_spectator(&player) && server.replay().is_none();
        let name = text.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let only_asks = ONLOOKERS_COMMANDS.contains(&&*name) && !text.contains([';', '\n', '\r']);
        if is_onlooker && !only_asks {
            let text = format!("Spectators can ask only for {}.\n", ONLOOKERS_COMMANDS.join(", "));
            return self.context.server.order(Order::Print { connection, text: text.into() });
        }
        let source = Source::Client(player.profile.user_id.into());
        if let Ok(job) = self.console.submit(text, source) {
            self.asking.push((job, connection));
        }
    }

    /// Announces each command's effects before the next runs, so that `log on` sees the cvars set
    /// before it. Shards that are behind with their orders hold the console back.
    fn run_commands(&mut self) {
        let began = (self.context.server.stopwatch)();
        let mut turn_began = began;
        loop {
            let now = (self.context.server.stopwatch)();
            if now - turn_began > TURN && self.console.postpone() {
                turn_began = now;
            }
            self.announce_cvar_changes();
            self.deliver_replies();
            let is_late = now - began > ALL_TURNS && self.console.is_between_texts();
            if is_late || self.context.server.is_swamped() || !self.console.step(&mut self.context)
            {
                break;
            }
        }
    }

    fn announce_cvar_changes(&mut self) {
        for name in self.console.cvars_mut().take_changes() {
            let cvar = self.console.cvars()[&name].clone();
            self.context.server.cvars_changed();
            if name == "motdfile" {
                motd::read(&mut self.context.server, &mut self.console);
            }
            self.context.notify(&ControlEvent::CvarChanged(&cvar), &mut self.console);
        }
    }

    fn deliver_replies(&mut self) {
        while let Some(reply) = self.console.poll_reply() {
            let Some(at) = self.asking.iter().position(|&(job, _)| job == reply.job) else {
                self.context.notify(&ControlEvent::Reply(&reply), &mut self.console);
                continue;
            };
            let (_, connection) = self.asking.swap_remove(at);
            if !reply.text.is_empty() {
                self.context.server.order(Order::Print { connection, text: reply.text.into() });
            }
        }
    }
}
