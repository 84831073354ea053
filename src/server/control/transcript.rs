//! `con_logfile`: a copy of the console's output.

use std::fs::{File, OpenOptions};
use std::io::Write;

use super::extension::ServerConsole;
use crate::console::{FileError, GameDir};

#[derive(Default)]
pub(super) struct Transcript {
    name: String,
    /// `None` with no name, or after a failure.
    file: Option<File>,
}

impl Transcript {
    /// A failure is told once, and ends the copy until `con_logfile` changes.
    pub fn append(&mut self, text: &str, console: &mut ServerConsole) {
        if text.is_empty() {
            return;
        }
        if let Err(error) = self.write(text, console.cvars()["con_logfile"].as_str(), console.dir())
        {
            self.file = None;
            console.print(format!("Not copying the console to {}: {error}", self.name));
        }
    }

    fn write(&mut self, text: &str, name: &str, dir: &GameDir) -> Result<(), FileError> {
        if name != self.name {
            *self = Self { name: name.to_owned(), file: None };
            if !name.is_empty() {
                self.file =
                    Some(OpenOptions::new().append(true).create(true).open(dir.path(name)?)?);
            }
        }
        Ok(self.file.as_mut().map_or(Ok(()), |file| file.write_all(text.as_bytes()))?)
    }
}

/// Output holds players' words, which a slip must not append to a config.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    let is_log = [".log", ".txt"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
    if name.is_empty() || is_log { Ok(()) } else { Err("the name must end in .log or .txt".into()) }
}
