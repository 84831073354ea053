//! Starts and ends recordings in the game directory, by command and by `tv_autorecord`.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::thread::JoinHandle;

use super::outputs::Outputs;
use super::recorder::{Recorder, Written};
use crate::console::{GameDir, strip_suffix};

pub const EXTENSION: &str = ".hwm";
/// Recordings that have ended and still wait for the disk. No further one starts meanwhile.
const MAX_CLOSING: usize = 4;

/// `name`, ending in `.hwm`.
pub fn with_extension(name: &str) -> String {
    format!("{}{EXTENSION}", strip_suffix(name, EXTENSION).unwrap_or(name))
}

/// A recording that takes no more frames.
pub struct Closing {
    path: PathBuf,
    dropped: usize,
    thread: JoinHandle<Written>,
}

impl Closing {
    /// Waits for the disk, and says how it went.
    pub fn wait(self) -> String {
        let Written { frames, bytes, error } = self.thread.join().unwrap_or_default();
        let name = self.path.display();
        let mut text = match frames {
            0 => {
                let _ = fs::remove_file(&self.path);
                format!("Nothing was recorded, so there is no {name}.")
            }
            _ => format!("Recorded {frames} frames to {name} ({} kB).", bytes.div_ceil(1000)),
        };
        text.extend(error.map(|error| format!(" The recording was stopped: {error}.")));
        if self.dropped > 0 {
            text += &format!(" The disk was too slow for {} more.", self.dropped);
        }
        text
    }
}

#[derive(Default)]
pub struct Recordings {
    /// The file of the one under way, and whether `tv_autorecord` has started it.
    current: Option<(PathBuf, bool)>,
    closing: Vec<Closing>,
    /// After a stop or a failure, `tv_autorecord` waits for the next level.
    pub is_auto_held: bool,
}

impl Recordings {
    pub fn path(&self) -> Option<&PathBuf> {
        self.current.as_ref().map(|(path, _)| path)
    }

    pub fn has_open_files(&self) -> bool {
        self.current.is_some() || !self.closing.is_empty()
    }

    /// Returns what to print.
    pub fn start(
        &mut self,
        name: &str,
        dir: &GameDir,
        outputs: &Outputs,
    ) -> Result<String, String> {
        let name = with_extension(name);
        if let Some(path) = self.path() {
            return Err(format!("Already recording {}", path.display()));
        }
        if self.closing.len() >= MAX_CLOSING {
            return Err(format!(
                "Cannot record {name}: earlier recordings still wait for the disk"
            ));
        }
        let path = dir.path(&name).map_err(|error| format!("Cannot record {name}: {error}"))?;
        let create = || -> io::Result<Recorder> {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            Recorder::start(File::create_new(&path)?)
        };
        let recorder = create().map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                format!("Cannot record {name}: it exists; choose another name")
            }
            _ => format!("Cannot record {name}: {error}"),
        })?;
        outputs.lock().recorder = Some(recorder);
        outputs.wish_for_key();
        Ok(format!("Recording to {}", self.current.insert((path, false)).0.display()))
    }

    pub fn stop(&mut self, outputs: &Outputs) -> Option<Closing> {
        let ((path, _), recorder) = self.current.take().zip(outputs.lock().recorder.take())?;
        Some(Closing { path, dropped: recorder.dropped, thread: recorder.close() })
    }

    /// The same, and [`poll`](Self::poll) says how it went.
    pub fn stop_quietly(&mut self, outputs: &Outputs) {
        let closing = self.stop(outputs);
        self.closing.extend(closing);
    }

    /// Returns what to print of those that have ended.
    pub fn poll(&mut self, outputs: &Outputs) -> Vec<String> {
        let (is_over, has_failed) = match &outputs.lock().recorder {
            Some(recorder) => (recorder.is_over(), recorder.has_failed()),
            None => (false, false),
        };
        self.is_auto_held |= has_failed;
        if is_over {
            self.stop_quietly(outputs);
        }
        outputs.stats().is_recording.set(self.current.is_some().into());
        self.closing.extract_if(.., |it| it.thread.is_finished()).map(Closing::wait).collect()
    }

    /// `tv_autorecord`. `wanted` is the map's name while there are players to record. Returns what to print.
    pub fn follow_auto(
        &mut self,
        wanted: Option<&str>,
        dir: &GameDir,
        outputs: &Outputs,
    ) -> Option<String> {
        match (wanted, &self.current) {
            (Some(map), None) if !self.is_auto_held => {
                let stem = format!(
                    "auto-{}-{}",
                    jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"),
                    map.replace('/', "_")
                );
                // A short level may begin in the same second as the one before.
                let names = std::iter::once(stem.clone())
                    .chain((2..100).map(|number| format!("{stem}-{number}")));
                let name = names.into_iter().find(|name| dir.find(&with_extension(name)).is_err());
                let outcome = self.start(&name.unwrap_or(stem), dir, outputs);
                self.is_auto_held = outcome.is_err();
                self.current.iter_mut().for_each(|(_, is_automatic)| *is_automatic = true);
                Some(outcome.unwrap_or_else(|problem| problem))
            }
            (None, Some((_, true))) => {
                self.stop_quietly(outputs);
                None
            }
            _ => None,
        }
    }
}
