//! The control thread: it gives [`Control`] its frames, and serves whoever sits in front of it.

use std::time::Duration;

use crossbeam_channel::{Receiver, Select, Sender, bounded, select_biased};

use crate::admin::Admin;
use crate::admin::terminal::Terminal;
use crate::console::{JobId, MAX_JOBS, Source};
use crate::runtime::{DOZE, Error, Lifecycle, Runtime};
use crate::server::control::{
    Control, ControlEvent, Extension, Registrar, ServerConsole, {self},
};
use crate::server::host::HostState;

const FRAME_INTERVAL: Duration = Duration::from_millis(15);
/// How long an empty server must have had nothing to do before it dozes.
const SETTLING_TIME: Duration = Duration::from_millis(500);
/// Requests that may wait. A program that makes more waits with them.
const REQUEST_QUEUE: usize = 256;

pub type Print = Box<dyn FnMut(&str) + Send>;

/// Where the console's output goes.
pub enum Front {
    Terminal(Terminal),
    Callback(Print),
}

impl Front {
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

enum Request {
    /// With a way to return its output, or else printing it.
    Run(String, Option<Sender<String>>),
    Print(String),
    MapChanges(Sender<u32>),
}

/// How other threads reach the control thread.
#[derive(Clone)]
pub struct Line {
    requests: Sender<Request>,
    /// Disconnects when the control thread ends. A request that is still queued by then is not
    /// dropped, so its own channel would never tell.
    desk_gone: Receiver<()>,
}

impl Line {
    /// Prints a line on the console, unless too many requests are waiting.
    pub fn print(&self, text: String) {
        let _ = self.requests.try_send(Request::Print(text));
    }

    pub fn submit(&self, text: &str) -> Result<(), Error> {
        self.requests.send(Request::Run(text.to_owned(), None)).map_err(|_| Error::Stopped)
    }

    pub fn command(&self, text: &str) -> Result<String, Error> {
        self.ask(|answer| Request::Run(text.to_owned(), Some(answer)))
    }

    pub fn map_changes(&self) -> Result<u32, Error> {
        self.ask(Request::MapChanges)
    }

    fn ask<T>(&self, request: impl FnOnce(Sender<T>) -> Request) -> Result<T, Error> {
        let (answer, answered) = bounded(1);
        self.requests.send(request(answer)).map_err(|_| Error::Stopped)?;
        select_biased! {
            recv(answered) -> answer => answer.map_err(|_| Error::Stopped),
            recv(self.desk_gone) -> _ => Err(Error::Stopped),
        }
    }
}

/// The control thread's work.
pub struct Desk {
    front: Front,
    /// Printed once the server is serving.
    banner: String,
    requests: Receiver<Request>,
    presence: Sender<()>,
}

impl Desk {
    pub fn new(front: Front, banner: String) -> (Self, Line) {
        let (line, requests) = bounded(REQUEST_QUEUE);
        let (presence, desk_gone) = bounded(0);
        (Self { front, banner, requests, presence }, Line { requests: line, desk_gone })
    }

    /// Runs until the server halts.
    pub fn run(self, mut control: Control, runtime: &Runtime) {
        let Self { mut front, banner, requests, presence: _presence } = self;
        control.extend(Requests { waiting: requests.clone(), running: Vec::new() });
        let clock = runtime.clock;
        control.set_stopwatch(move || clock.now());
        let mut idle_for = Duration::ZERO;
        while runtime.lifecycle() < Lifecycle::Halted {
            if runtime.lifecycle() == Lifecycle::Stopping {
                control.quit();
            }
            control.frame(clock.now());
            if runtime.lifecycle() == Lifecycle::Starting && control.is_serving() {
                control.print(&banner);
                runtime.reach(Lifecycle::Serving);
            }
            if control.state() == HostState::Shutdown {
                runtime.reach(Lifecycle::Stopping);
            }
            front.serve(&mut control);

            let idle = runtime.lifecycle() == Lifecycle::Serving
                && runtime.is_empty()
                && control.state() == HostState::Run
                && control.console().unfinished() == 0;
            idle_for = if idle { idle_for + FRAME_INTERVAL } else { Duration::ZERO };
            runtime.allow_doze(idle_for >= SETTLING_TIME);
            if idle_for < SETTLING_TIME {
                std::thread::sleep(FRAME_INTERVAL);
            } else if await_input(&front, &requests, control.extension()) {
                idle_for = Duration::ZERO;
            }
        }
        control.finish(clock.now());
        front.serve(&mut control);
    }
}

/// Sleeps for a [`DOZE`], unless an operator or a program wants something. Returns whether one does.
fn await_input(front: &Front, requests: &Receiver<Request>, admin: &mut Admin) -> bool {
    let mut inputs = Select::new();
    inputs.recv(requests);
    admin.watch(&mut inputs);
    if let Front::Terminal(terminal) = front {
        terminal.watch(&mut inputs);
    }
    inputs.ready_timeout(DOZE).is_ok()
}

/// Takes requests to the console, and their output back.
struct Requests {
    waiting: Receiver<Request>,
    running: Vec<(JobId, Sender<String>)>,
}

impl Extension for Requests {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn poll(&mut self, server: &mut control::Server, console: &mut ServerConsole) {
        // The other half of the command buffer is left to RCON.
        let room = (MAX_JOBS / 2).saturating_sub(console.unfinished());
        for request in self.waiting.try_iter().take(room) {
            match request {
                Request::Run(text, answer) => {
                    let source = if answer.is_some() { Source::Program } else { Source::Terminal };
                    self.running.extend(console.submit(&text, source).ok().zip(answer));
                }
                Request::Print(text) => console.print(text),
                Request::MapChanges(answer) => _ = answer.send(server.map_changes()),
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
        let (desk, line) = Desk::new(Front::Callback(Box::new(|_| ())), String::new());
        let (outcome, finished) = bounded(1);
        std::thread::spawn(move || outcome.send(line.command("status")));
        while desk.requests.is_empty() {
            std::thread::yield_now();
        }
        drop(desk);
        assert!(matches!(finished.recv_timeout(Duration::from_secs(60)), Ok(Err(Error::Stopped))));
    }
}
