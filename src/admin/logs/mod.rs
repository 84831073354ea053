//! The game log: to files, to UDP receivers and to the console. The control thread only formats a
//! line; two threads, started when they are first needed, do the output.

mod commands;
mod files;
mod forward;
mod line;
mod worker;

use std::io;
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use jiff::civil::DateTime;

pub use self::commands::register;
use self::files::Chapter;
use self::forward::Audience;
pub use self::line::{CONSOLE, Player, Quoted};
use self::worker::Worker;
use crate::console::{Cvars, Flags, Output};
use crate::server::control::ControlEvent;

/// Words from the output threads that may wait for the console.
const MAX_NOTICES: usize = 256;

fn local_time() -> DateTime {
    jiff::ZonedDateTime::now().datetime()
}

pub struct Logs {
    game_socket: UdpSocket,
    /// Started by the first `log on`.
    outputs: Option<Outputs>,
    on: bool,
    /// The file that lines go to now.
    chapter: Option<Arc<Chapter>>,
    audience: Arc<Audience>,
    echo: Output,
    notices: (Sender<String>, Receiver<String>),
}

struct Outputs {
    game_dir: PathBuf,
    files: Worker<files::Entry>,
    forwarder: Worker<forward::Entry>,
}

impl Logs {
    pub fn new(game_socket: UdpSocket) -> Self {
        Self {
            game_socket,
            outputs: None,
            on: false,
            chapter: None,
            audience: Arc::default(),
            echo: Output::default(),
            notices: crossbeam_channel::bounded(MAX_NOTICES),
        }
    }

    /// Logs what the standard has a line for.
    pub fn record(&mut self, event: &ControlEvent<'_>, cvars: &Cvars) {
        if !self.on {
            return;
        }
        match event {
            ControlEvent::Report(report) => {
                if let Some(message) = line::describe(report) {
                    self.write(cvars, &message);
                }
            }
            ControlEvent::CvarChanged(cvar) if cvar.flags().contains(Flags::NOTIFY) => {
                let (name, value) = (cvar.name(), Quoted(cvar.public_value()));
                self.write(cvars, &format!("server_cvar: \"{name}\" {value}"));
            }
            ControlEvent::LevelLoading(map) => {
                if !cvars["sv_log_onefile"].as_bool() {
                    self.set_chapter(None);
                }
                self.write(cvars, &format!("Loading map {}", Quoted(map)));
            }
            ControlEvent::LevelStarted(map) => {
                self.write(cvars, "server cvars start");
                for cvar in cvars.flagged(Flags::NOTIFY) {
                    let (name, value) = (cvar.name(), Quoted(cvar.public_value()));
                    self.write(cvars, &format!("\"{name}\" = {value}"));
                }
                self.write(cvars, "server cvars end");
                let (name, md5) = (Quoted(map.name()), u128::from_be_bytes(map.md5()));
                self.write(cvars, &format!("Started map {name} (CRC \"{md5:032x}\")"));
            }
            // Waits for the threads to finish.
            ControlEvent::Shutdown => self.outputs = None,
            _ => {}
        }
    }

    /// Logs `message`, if the log is on.
    pub fn write(&mut self, cvars: &Cvars, message: &str) {
        if !self.on {
            return;
        }
        self.follow(cvars);
        let line = line::stamp(local_time(), message);
        if cvars["sv_logecho"].as_bool() {
            self.echo.print(line.trim_end());
        }
        let Some(Outputs { files, forwarder, .. }) = &mut self.outputs else { return };
        if !self.audience.addresses.is_empty() {
            forwarder
                .submit(forward::Entry { audience: self.audience.clone(), line: line.clone() });
        }
        if self.chapter.is_some() {
            files.submit(files::Entry { chapter: self.chapter.clone(), line });
        }
    }

    /// Logs `message`, and shows it on the console even if the log is not.
    pub fn announce(&mut self, cvars: &Cvars, message: &str) {
        self.write(cvars, message);
        if !(self.on && cvars["sv_logecho"].as_bool()) {
            self.echo.print(message);
        }
    }

    /// Opens or closes the file, and takes up a new secret, as `log` and the cvars now say.
    pub fn follow(&mut self, cvars: &Cvars) {
        let Some(Outputs { game_dir, .. }) = &self.outputs else { return };
        let wanted = (self.on && cvars["sv_logfile"].as_bool())
            .then(|| PathBuf::from(cvars["sv_logsdir"].as_str().replace('\\', "/")));
        if wanted.as_ref() != self.chapter.as_ref().map(|chapter| &chapter.logs_dir) {
            let game_dir = game_dir.clone();
            self.set_chapter(wanted.map(|logs_dir| Arc::new(Chapter { game_dir, logs_dir })));
        }
        let secret = Some(cvars["sv_logsecret"].as_str()).filter(|&it| it != "0").unwrap_or("");
        if secret != self.audience.secret {
            secret.clone_into(&mut Arc::make_mut(&mut self.audience).secret);
        }
    }

    /// Whole lines for the console.
    pub fn take_output(&mut self) -> String {
        self.notices.1.try_iter().for_each(|notice| self.echo.print(notice));
        self.echo.take()
    }

    fn set_chapter(&mut self, chapter: Option<Arc<Chapter>>) {
        self.chapter.clone_from(&chapter);
        if let Some(outputs) = &mut self.outputs {
            outputs.files.submit(files::Entry { chapter, line: String::new() });
        }
    }

    /// Any change makes a new audience, whose names are looked up afresh.
    fn addresses(&mut self) -> &mut Vec<String> {
        &mut Arc::make_mut(&mut self.audience).addresses
    }

    fn start(&mut self, game_dir: &Path) -> io::Result<()> {
        if self.outputs.is_none() {
            let (console, socket) = (&self.notices.0, self.game_socket.try_clone()?);
            self.outputs = Some(Outputs {
                game_dir: game_dir.to_owned(),
                files: Worker::spawn("log writer", console, files::write)?,
                forwarder: Worker::spawn("log forwarder", console, move |entries, warnings| {
                    forward::send(&socket, entries, warnings);
                })?,
            });
        }
        self.on = true;
        Ok(())
    }
}
