//! Whether a thread is getting anywhere.

use std::time::Duration;

use crate::server::stats::Counter;

/// A reactor or shard that has done nothing for this long makes the server unhealthy.
const STALL: Duration = Duration::from_secs(2);

/// Watches a counter that a thread keeps raising.
#[derive(Default)]
pub struct Pulse {
    last_beat: Counter,
    silence_us: Counter,
    longest_silence_us: Counter,
}

impl Pulse {
    /// For one thread to call, with the time that has passed since it last did.
    pub(super) fn look(&self, beat: u64, passed: Duration) {
        if beat == self.last_beat.get() {
            self.silence_us.add(passed.as_micros() as u64);
            self.longest_silence_us.set(self.longest_silence_us.get().max(self.silence_us.get()));
        } else {
            self.last_beat.set(beat);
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
