//! Whether a thread is getting anywhere.

use std::time::Duration;

use crate::server::stats::Counter;

/// A reactor or shard that has done nothing for this long makes the server unhealthy.
const STALL: Duration = Duration::from_secs(2);

/// Watches a counter that a thread keeps raising.
#[derive(Default)]
pub struct Watchdog {
    last_progress: Counter,
    silence_us: Counter,
    longest_silence_us: Counter,
}

impl Watchdog {
    /// For one thread to call, with the time that has passed since it last did.
    pub(super) fn check(&self, progress: u64, passed: Duration) {
        if progress == self.last_progress.get() {
            self.silence_us.add(passed.as_micros() as u64);
            self.longest_silence_us.set(self.longest_silence_us.get().max(self.silence_us.get()));
        } else {
            self.last_progress.set(progress);
            self.silence_us.set(0);
        }
    }

    pub fn is_stalled(&self) -> bool {
        Duration::from_micros(self.silence_us.get()) >= STALL
    }

    pub fn longest_silence(&self) -> Duration {
        Duration::from_micros(self.longest_silence_us.get())
    }
}
