//! When ticks begin, and when their sending must end.

use std::time::Duration;

use crate::time::Time;

/// Lateness up to this, or up to one interval, is made good by ticking back to back. Beyond it
/// the missed ticks are skipped.
const MAX_LAG: Duration = Duration::from_millis(50);

/// A fixed grid of ticks. It is told the time.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub interval: Duration,
    /// When the present tick was, or the next one is, to begin.
    pub due: Time,
}

impl Schedule {
    /// Begins a tick, and returns how many were skipped to get to it.
    pub fn begin(&mut self, now: Time) -> u64 {
        let lag = now - self.due;
        if lag <= MAX_LAG.max(self.interval) {
            return 0;
        }
        let interval = self.interval.as_nanos() as u64;
        let skipped = lag.as_nanos() as u64 / interval;
        self.due += Duration::from_nanos(skipped * interval);
        skipped
    }

    /// The moment from which a tick that `began` then, and sends from `now` on, sheds snapshots.
    pub fn send_deadline(&self, began: Time, now: Time) -> Time {
        // The last sixteenth is for the batch under way, and for threads that share the core.
        let on_time = self.due + self.interval * 15 / 16;
        // A late tick catches up over the next few, rather than by sending nothing.
        let late = began + self.interval * 3 / 4;
        // Sooner than leave clients to time out, let the clock slip.
        let least = now + self.interval / 8;
        on_time.max(late).max(least)
    }

    /// Ends a tick for which the shards have agreed on `planned`.
    pub fn end(&mut self, planned: Time) {
        self.due = planned + self.interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_millis(16);

    fn at(ms: u64) -> Time {
        Time::ZERO + Duration::from_millis(ms)
    }

    /// Ticks that take no time and run without a pause after a stall, and ticks skipped.
    fn after_stall(ms: u64) -> (u64, u64) {
        let mut schedule = Schedule { interval: INTERVAL, due: Time::ZERO };
        let (mut run, mut skipped) = (0, 0);
        while schedule.due <= at(ms) {
            skipped += schedule.begin(at(ms));
            schedule.end(schedule.due);
            run += 1;
        }
        assert_eq!(schedule.due, at((ms / 16 + 1) * 16), "still on the grid");
        (run, skipped)
    }

    #[test]
    fn a_hiccup_is_made_good_and_a_stall_is_skipped() {
        assert_eq!(after_stall(40), (3, 0));
        assert_eq!(after_stall(10_001), (1, 625));
    }

    #[test]
    fn sending_ends_before_the_next_tick_but_always_gets_a_share() {
        let schedule = Schedule { interval: INTERVAL, due: at(160) };
        assert_eq!(schedule.send_deadline(at(160), at(163)), at(175));
        assert_eq!(schedule.send_deadline(at(180), at(183)), at(192));
        assert_eq!(schedule.send_deadline(at(160), at(200)), at(202));
    }
}
