//! `con_logfile`: a copy of the console's output.

use std::fs::File;
use std::io::Write;

use super::extension::ServerConsole;
use crate::console::{FileError, GameDir};

#[derive(Default)]
pub(super) struct Transcript {
    /// The file that could not be written last time, so that a failure is told once.
    failing: Option<String>,
}

impl Transcript {
    /// Opens the file for each write, so that it can be moved or deleted at any time.
    pub fn append(&mut self, text: &str, console: &mut ServerConsole) {
        let name = console.cvars()["con_logfile"].as_str();
        if text.is_empty() || name.is_empty() {
            return;
        }
        match write(text, name, console.dir()) {
            Ok(()) => self.failing = None,
            Err(_) if self.failing.as_deref() == Some(name) => {}
            Err(error) => {
                let name = self.failing.insert(name.to_owned());
                console.print(format!("Not copying the console to {name}: {error}"));
            }
        }
    }
}

fn write(text: &str, name: &str, dir: &GameDir) -> Result<(), FileError> {
    let mut file = File::options().append(true).create(true).open(dir.path(name)?)?;
    Ok(file.write_all(text.as_bytes())?)
}

/// Output holds players' words, which a slip must not append to a config.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    let is_log = [".log", ".txt"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
    if name.is_empty() || is_log { Ok(()) } else { Err("the name must end in .log or .txt".into()) }
}
