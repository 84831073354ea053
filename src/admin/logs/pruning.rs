//! Keeps the folder of logs within a size and an age.

use std::fs;
use std::path::Path;
use std::time::Duration;

/// A file is closed at this share of the folder's size, so that pruning frees a part at a time.
const FILES_PER_FOLDER: u64 = 8;

/// `sv_logs_max_mb` and `sv_logs_max_days`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LogLimits {
    pub bytes: Option<u64>,
    pub age: Option<Duration>,
}

impl LogLimits {
    /// Whether a file of this size and age has to give way to a new one.
    pub fn ends_file(&self, bytes: u64, age: Duration) -> bool {
        self.bytes.is_some_and(|most| bytes >= most / FILES_PER_FOLDER)
            || self.age.is_some_and(|most| age >= most / FILES_PER_FOLDER as u32)
    }

    /// Deletes the oldest logs beyond the limits, and leaves room for `current` to grow. It touches
    /// no file that is not named like a log.
    pub fn prune(&self, current: &Path) {
        let Some(folder) = current.parent().filter(|_| *self != Self::default()) else { return };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let logs = entries
            .filter(|it| it.path() != current && it.file_name().to_str().is_some_and(is_log));
        let mut logs = Vec::from_iter(logs.filter_map(|entry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, entry.path(), file.len()))
        }));
        logs.sort();
        let mut total = self.bytes.unwrap_or(0) / FILES_PER_FOLDER;
        for (modified, path, bytes) in logs.into_iter().rev() {
            total += bytes;
            let is_old =
                self.age.is_some_and(|most| modified.elapsed().is_ok_and(|age| age > most));
            if is_old || self.bytes.is_some_and(|most| total > most) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn is_log(name: &str) -> bool {
    let digits = name.strip_prefix('L').and_then(|it| it.strip_suffix(".log"));
    digits.is_some_and(|it| it.len() >= 7 && it.bytes().all(|byte| byte.is_ascii_digit()))
}
