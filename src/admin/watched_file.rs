//! A file that a cvar names, and whose changes apply without a command.

use std::time::Duration;

use headwater_protocol::time::Time;

use crate::console::FileError;

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct WatchedFile {
    name: String,
    /// What was last read: the text, or why there was none.
    seen: Option<Result<String, String>>,
    due: Time,
}

impl WatchedFile {
    /// Watches `name` from now on, or with an empty one nothing. Returns whether that is a change.
    pub fn rename(&mut self, name: &str) -> bool {
        let is_new = name != self.name;
        if is_new {
            *self = Self { name: name.to_owned(), ..Self::default() };
        }
        is_new
    }

    /// The text, or why there is none, if that has changed.
    pub fn poll(
        &mut self,
        now: Time,
        read: impl FnOnce(&str) -> Result<String, FileError>,
    ) -> Option<Result<&str, String>> {
        if self.name.is_empty() || now < self.due {
            return None;
        }
        self.due = now + RELOAD_INTERVAL;
        let text = read(&self.name).map_err(|error| error.to_string());
        (self.seen.as_ref() != Some(&text))
            .then(|| self.seen.insert(text).as_deref().map_err(String::clone))
    }
}
