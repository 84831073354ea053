//! Whether a thread is getting anywhere.

use std::time::Duration;

use super::bell::NUDGE_INTERVAL;
use crate::server::stats::Counter;

/// A reactor or shard that has done nothing for this long makes the server unhealthy.
const STALL: Duration = Duration::from_secs(2);

/// Watches a counter that a thread keeps raising. Silence is measured in looks and not by the
/// clock, so a process that was stopped as a whole does not wake up unhealthy.
#[derive(Default)]
pub struct Pulse {
    last_beat: Counter,
    silent_looks: Counter,
    most_silent_looks: Counter,
}

impl Pulse {
    /// To be called every [`NUDGE_INTERVAL`], by one thread.
    pub(super) fn look(&self, beat: u64) {
        let silent = if beat == self.last_beat.get() { self.silent_looks.get() + 1 } else { 0 };
        self.last_beat.set(beat);
        self.silent_looks.set(silent);
        self.most_silent_looks.set(self.most_silent_looks.get().max(silent));
    }

    pub fn is_stalled(&self) -> bool {
        span(&self.silent_looks) >= STALL
    }

    pub fn longest_silence(&self) -> Duration {
        span(&self.most_silent_looks)
    }
}

fn span(looks: &Counter) -> Duration {
    NUDGE_INTERVAL * u32::try_from(looks.get()).unwrap_or(u32::MAX)
}
