//! Turns events into log lines, and hands them to the console and the output threads.

use std::io;
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::files::{self, FileEntry, LogFile};
use super::forward::{self, Destinations, ForwardEntry};
use super::line::{self, LoggedPlayer, Quoted, local_time};
use super::pruning::LogLimits;
use super::worker::LogWorker;
use crate::console::{Cvars, Flags, Output};
use crate::server::control::{ControlEvent, Server};
use crate::server::roster::Standing;

/// Messages from the output threads that may wait for the console.
const MAX_NOTICES: usize = 256;

pub struct Logs {
    game_socket: UdpSocket,
    /// Started by the first `log on`.
    outputs: Option<LogOutputs>,
    pub(super) on: bool,
    /// The file that lines go to now.
    log_file: Option<Arc<LogFile>>,
    pub(super) destinations: Arc<Destinations>,
    limits: LogLimits,
    echo: Output,
    notices: (Sender<String>, Receiver<String>),
}

struct LogOutputs {
    game_dir: PathBuf,
    files: LogWorker<FileEntry>,
    forwarder: LogWorker<ForwardEntry>,
}

impl Logs {
    pub fn new(game_socket: UdpSocket) -> Self {
        Self {
            game_socket,
            outputs: None,
            on: false,
            log_file: None,
            destinations: Arc::default(),
            limits: LogLimits::default(),
            echo: Output::default(),
            notices: crossbeam_channel::bounded(MAX_NOTICES),
        }
    }

    /// Logs `event`, if the log standard has a line for it.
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
                    self.set_log_file(None);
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

    /// Logs the end of a game, and every player's place in it.
    pub fn record_result(&mut self, cause: &str, server: &Server, cvars: &Cvars) {
        self.write(cvars, &format!("World triggered \"Game_Over\" reason \"{cause}\""));
        for Standing { rank, score, profile } in server.shared().roster.standings() {
            self.write(
                cvars,
                &format!(
                    "Player {} scored \"{score}\" (rank \"{rank}\")",
                    LoggedPlayer::new(&profile)
                ),
            );
        }
    }

    /// Logs `message`, if the log is on.
    pub fn write(&mut self, cvars: &Cvars, message: &str) {
        if !self.on {
            return;
        }
        self.apply_cvars(cvars);
        let line = line::stamp(local_time(), message);
        if cvars["sv_logecho"].as_bool() {
            self.echo.print(line.trim_end());
        }
        let Some(LogOutputs { files, forwarder, .. }) = &mut self.outputs else { return };
        if !self.destinations.addresses.is_empty() {
            forwarder.submit(ForwardEntry {
                destinations: self.destinations.clone(),
                line: line.clone(),
            });
        }
        if self.log_file.is_some() {
            files.submit(FileEntry { log_file: self.log_file.clone(), line, limits: self.limits });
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
    pub fn apply_cvars(&mut self, cvars: &Cvars) {
        let Some(LogOutputs { game_dir, .. }) = &self.outputs else { return };
        let limit = |name| Some(cvars[name].as_f64()).filter(|&limit| limit > 0.0);
        self.limits = LogLimits {
            bytes: limit("sv_logs_max_mb").map(|megabytes| (megabytes.max(1.0) * 1e6) as u64),
            age: limit("sv_logs_max_days")
                .and_then(|days| Duration::try_from_secs_f64(days * 86_400.0).ok()),
        };
        let wanted = (self.on && cvars["sv_logfile"].as_bool())
            .then(|| PathBuf::from(cvars["sv_logsdir"].as_str().replace('\\', "/")));
        if wanted.as_ref() != self.log_file.as_ref().map(|log_file| &log_file.logs_dir) {
            let game_dir = game_dir.clone();
            self.set_log_file(wanted.map(|logs_dir| Arc::new(LogFile { game_dir, logs_dir })));
        }
        let secret = Some(cvars["sv_logsecret"].as_str()).filter(|&it| it != "0").unwrap_or("");
        if secret != self.destinations.secret {
            secret.clone_into(&mut Arc::make_mut(&mut self.destinations).secret);
        }
    }

    /// Whole lines for the console.
    pub fn take_output(&mut self) -> String {
        self.notices.1.try_iter().for_each(|notice| self.echo.print(notice));
        self.echo.take()
    }

    fn set_log_file(&mut self, log_file: Option<Arc<LogFile>>) {
        self.log_file.clone_from(&log_file);
        if let Some(outputs) = &mut self.outputs {
            outputs.files.submit(FileEntry { log_file, line: String::new(), limits: self.limits });
        }
    }

    /// Any change makes a new [`Destinations`], so the forwarder resolves the host names again.
    pub(super) fn addresses(&mut self) -> &mut Vec<String> {
        &mut Arc::make_mut(&mut self.destinations).addresses
    }

    pub(super) fn start(&mut self, game_dir: &Path) -> io::Result<()> {
        if self.outputs.is_none() {
            let (console, socket) = (&self.notices.0, self.game_socket.try_clone()?);
            self.outputs = Some(LogOutputs {
                game_dir: game_dir.to_owned(),
                files: LogWorker::spawn("log writer", console, files::write)?,
                forwarder: LogWorker::spawn("log forwarder", console, move |entries, warnings| {
                    forward::send(&socket, entries, warnings);
                })?,
            });
        }
        self.on = true;
        Ok(())
    }
}
