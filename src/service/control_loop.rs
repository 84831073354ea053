//! The control thread: it gives [`Control`] its frames, and connects it to the terminal or to the
//! embedding program.

use std::time::Duration;

use crossbeam_channel::{Receiver, Select, Sender, bounded, select_biased};

use crate::admin::Admin;
use crate::admin::terminal::Terminal;
use crate::console::{JobId, MAX_JOBS, Source};
use crate::runtime::{DOZE, Error, Lifecycle, Runtime};
use crate::server::control::{self, Control, ControlEvent, Extension, Registrar, ServerConsole};
use crate::server::host::HostState;

const FRAME_INTERVAL: Duration = Duration::from_millis(15);
/// How long an empty server must have had nothing to do before it dozes.
const IDLE_BEFORE_DOZE: Duration = Duration::from_millis(500);
/// How long a server that has failed waits for a shard that does not end.
const SHARD_TIMEOUT: Duration = Duration::from_secs(2);
/// Requests that may wait. When the queue is full, the sender blocks.
const REQUEST_QUEUE: usize = 256;

pub type OutputCallback = Box<dyn FnMut(&str) + Send>;

/// Where the console's output goes.
pub enum ConsoleSink {
    Terminal(Terminal),
    Callback(OutputCallback),
}

impl ConsoleSink {
    fn serve(&mut self, control: &mut Control) {
        match self {
            Self::Terminal(terminal) => terminal.pump(control),
            Self::Callback(print) => {
                let text = control.take_output();
                if !text.is_empty() {
                    print(&text);
                }
            }
        }
    }
}

enum ControlRequest {
    /// Console text. Its output goes to the sender, if there is one, and is otherwise printed.
    Run(String, Option<Sender<String>>),
    Print(String),
    MapChanges(Sender<u32>),
    Password(Sender<String>),
}

/// How other threads reach the control thread.
#[derive(Clone)]
pub struct ControlHandle {
    requests: Sender<ControlRequest>,
    /// Disconnects when the control thread ends. A request that is still queued by then is not
    /// dropped, so its answer channel never disconnects.
    loop_ended: Receiver<()>,
}

impl ControlHandle {
    /// Prints a line on the console, unless too many requests are waiting.
    pub fn print(&self, text: String) {
        let _ = self.requests.try_send(ControlRequest::Print(text));
    }

    pub fn submit(&self, text: &str) -> Result<(), Error> {
        self.requests.send(ControlRequest::Run(text.to_owned(), None)).map_err(|_| Error::Stopped)
    }

    pub fn command(&self, text: &str) -> Result<String, Error> {
        self.ask(|answer| ControlRequest::Run(text.to_owned(), Some(answer)))
    }

    pub fn map_changes(&self) -> Result<u32, Error> {
        self.ask(ControlRequest::MapChanges)
    }

    pub fn password(&self) -> Result<String, Error> {
        self.ask(ControlRequest::Password)
    }

    fn ask<T>(&self, request: impl FnOnce(Sender<T>) -> ControlRequest) -> Result<T, Error> {
        let (answer, answered) = bounded(1);
        self.requests.send(request(answer)).map_err(|_| Error::Stopped)?;
        select_biased! {
            recv(answered) -> answer => answer.map_err(|_| Error::Stopped),
            recv(self.loop_ended) -> _ => Err(Error::Stopped),
        }
    }
}

/// The control thread's work.
pub struct ControlLoop {
    sink: ConsoleSink,
    /// Printed once the server is serving.
    banner: String,
    requests: Receiver<ControlRequest>,
    alive: Sender<()>,
}

impl ControlLoop {
    pub fn new(sink: ConsoleSink, banner: String) -> (Self, ControlHandle) {
        let (sender, requests) = bounded(REQUEST_QUEUE);
        let (alive, loop_ended) = bounded(0);
        (Self { sink, banner, requests, alive }, ControlHandle { requests: sender, loop_ended })
    }

    /// Runs until the server halts.
    pub fn run(self, mut control: Control, runtime: &Runtime) {
        let Self { mut sink, banner, requests, alive: _alive } = self;
        control.extend(RequestHandler { waiting: requests.clone(), running: Vec::new() });
        let clock = runtime.clock;
        control.set_stopwatch(move || clock.now());
        let mut idle_for = Duration::ZERO;
        while runtime.lifecycle() < Lifecycle::Halted {
            if runtime.lifecycle() == Lifecycle::Stopping {
                control.quit();
            }
            // After a panic in one of the game's hooks, the shards end the server by themselves.
            let failure = &runtime.shared.failure;
            if failure.get().is_none() {
                failure.catch(|| control.frame(clock.now()));
            }
            if runtime.lifecycle() == Lifecycle::Starting && control.is_serving() {
                control.print(game_summary(&control));
                control.print(&banner);
                runtime.reach(Lifecycle::Serving);
            }
            if control.state() == HostState::Shutdown {
                runtime.reach(Lifecycle::Stopping);
            }
            sink.serve(&mut control);

            let idle = runtime.lifecycle() == Lifecycle::Serving
                && runtime.is_empty()
                && control.state() == HostState::Run
                && control.console().unfinished() == 0;
            idle_for = if idle { idle_for + FRAME_INTERVAL } else { Duration::ZERO };
            runtime.allow_doze(idle_for >= IDLE_BEFORE_DOZE);
            if idle_for < IDLE_BEFORE_DOZE {
                std::thread::sleep(FRAME_INTERVAL);
            } else if await_input(&sink, &requests, control.extension()) {
                idle_for = Duration::ZERO;
            }
        }
        // The level is over only once the game has dropped its players.
        let deadline = clock.now() + SHARD_TIMEOUT;
        while runtime.has_running_shards() && clock.now() < deadline {
            std::thread::sleep(FRAME_INTERVAL);
        }
        control.finish(clock.now());
        sink.serve(&mut control);
    }
}

/// The map, the slots and the game directory. The directory is made absolute, since the default of
/// `.` does not say where configs and maps are looked for.
fn game_summary(control: &Control) -> String {
    let (server, dir) = (control.server(), control.console().dir().root());
    let map = server.map().map_or("none", |map| map.name());
    let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.to_owned());
    format!("Map: {map}; slots: {}; game directory: {}", server.shared().max_players, dir.display())
}

/// Sleeps for a [`DOZE`], or until there is input from RCON, the terminal or the embedding program.
/// Returns whether there is.
fn await_input(sink: &ConsoleSink, requests: &Receiver<ControlRequest>, admin: &mut Admin) -> bool {
    let mut inputs = Select::new();
    inputs.recv(requests);
    admin.watch(&mut inputs);
    if let ConsoleSink::Terminal(terminal) = sink {
        terminal.watch(&mut inputs);
    }
    inputs.ready_timeout(DOZE).is_ok()
}

/// Takes requests to the console, and their output back.
struct RequestHandler {
    waiting: Receiver<ControlRequest>,
    running: Vec<(JobId, Sender<String>)>,
}

impl Extension for RequestHandler {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn poll(&mut self, server: &mut control::Server, console: &mut ServerConsole) {
        // The other half of the command buffer is left to RCON.
        let room = (MAX_JOBS / 2).saturating_sub(console.unfinished());
        for request in self.waiting.try_iter().take(room) {
            match request {
                ControlRequest::Run(text, answer) => {
                    let source = if answer.is_some() { Source::Program } else { Source::Terminal };
                    self.running.extend(console.submit(&text, source).ok().zip(answer));
                }
                ControlRequest::Print(text) => console.print(text),
                ControlRequest::MapChanges(answer) => _ = answer.send(server.map_changes()),
                ControlRequest::Password(answer) => {
                    _ = answer.send(console.cvars()["sv_password"].as_str().to_owned());
                }
            }
        }
    }

    fn handle(&mut self, event: &ControlEvent<'_>, _: &mut control::Server, _: &mut ServerConsole) {
        if let ControlEvent::Reply(reply) = event
            && let Some(at) = self.running.iter().position(|(job, _)| *job == reply.job)
        {
            let _ = self.running.swap_remove(at).1.send(reply.text.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_is_still_queued_when_the_server_ends_fails() {
        let (control_loop, control_handle) =
            ControlLoop::new(ConsoleSink::Callback(Box::new(|_| ())), String::new());
        let (outcome, finished) = bounded(1);
        std::thread::spawn(move || outcome.send(control_handle.command("status")));
        while control_loop.requests.is_empty() {
            std::thread::yield_now();
        }
        drop(control_loop);
        assert!(matches!(finished.recv_timeout(Duration::from_secs(60)), Ok(Err(Error::Stopped))));
    }
}
