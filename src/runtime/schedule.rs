//! When ticks begin, and when their sending must end.

use std::time::Duration;

use headwater_protocol::time::Time;

/// How long the threads of an empty server sleep at a time. Waking is nearly all that it costs.
pub const DOZE: Duration = Duration::from_millis(200);
/// Lateness up to this is made good by ticking back to back; beyond it the missed ticks are
/// skipped. It outlasts the stop that a cgroup imposes for the rest of a 100 ms period.
const MAX_LAG: Duration = Duration::from_millis(250);
/// A tick that is later than this, and than one interval, sends as little as it can.
const FAR_BEHIND: Duration = Duration::from_millis(50);
/// A shard that has shed nothing for a while may run this late before it does: the cause is then
/// likely a hiccup, and the next ticks have time to make it good.
const CREDIT: Duration = Duration::from_millis(30);
const CREDIT_AFTER: Duration = Duration::from_secs(1);

/// When a tick is to run. Of the shards' plans, the greatest holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Plan {
    /// Its place on the grid.
    pub due: Time,
    /// Later than `due` in a doze, whose ticks all run together at its end.
    pub start: Time,
}

/// A fixed grid of ticks. It is told the time.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub interval: Duration,
    /// Of the present tick, or between ticks of the next.
    pub plan: Plan,
    credit_from: Time,
}

impl Schedule {
    pub fn new(interval: Duration, first_tick: Time) -> Self {
        Self {
            interval,
            plan: Plan { due: first_tick, start: first_tick },
            credit_from: first_tick,
        }
    }

    /// Begins a tick, and returns how many were skipped to get to it.
    pub fn begin(&mut self, now: Time) -> u64 {
        if now - self.plan.start <= MAX_LAG {
            return 0;
        }
        let interval = self.interval.as_nanos() as u64;
        let skipped = (now - self.plan.due).as_nanos() as u64 / interval;
        self.plan.due += Duration::from_nanos(skipped * interval);
        self.plan.start = self.plan.due;
        skipped
    }

    /// Whether a tick that `began` then must leave its snapshots out, for ticks not to be skipped.
    pub fn is_far_behind(&self, began: Time) -> bool {
        began - self.plan.start > FAR_BEHIND.max(self.interval)
    }

    /// The moment from which a tick that `began` then, and sends from `now` on, sheds snapshots.
    pub fn send_deadline(&self, began: Time, now: Time) -> Time {
        if self.is_far_behind(began) {
            return now;
        }
        // The last sixteenth is for the batch under way, and for threads that share the core.
        let credit = if began >= self.credit_from { CREDIT } else { Duration::ZERO };
        let on_time = self.plan.due + self.interval * 15 / 16 + credit;
        // A late tick catches up over the next few, rather than by sending nothing.
        let late = began + self.interval * 3 / 4;
        // A tick whose other phases overran still sends a little, and the next ones start later.
        let least = now + self.interval / 8;
        on_time.max(late).max(least)
    }

    /// Sending has run into its deadline.
    pub fn note_overrun(&mut self, now: Time) {
        self.credit_from = now + CREDIT_AFTER;
    }

    /// This shard's plan for the next tick.
    pub fn propose(&self, dozing: bool) -> Plan {
        let Plan { due, start } = self.plan;
        let next = due + self.interval;
        let start = if dozing && next > start { due + DOZE } else { start };
        Plan { due: next, start: start.max(next) }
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
        let mut schedule = Schedule::new(INTERVAL, Time::ZERO);
        let (mut run, mut skipped) = (0, 0);
        while schedule.plan.start <= at(ms) {
            skipped += schedule.begin(at(ms));
            schedule.plan = schedule.propose(false);
            run += 1;
        }
        assert_eq!(schedule.plan.due, at((ms / 16 + 1) * 16), "still on the grid");
        (run, skipped)
    }

    #[test]
    fn a_hiccup_is_made_good_and_a_stall_is_skipped() {
        assert_eq!(after_stall(40), (3, 0));
        assert_eq!(after_stall(95), (6, 0));
        assert_eq!(after_stall(10_001), (1, 625));
    }

    #[test]
    fn a_doze_keeps_every_tick_and_runs_them_together() {
        let mut schedule = Schedule::new(INTERVAL, Time::ZERO);
        let starts: Vec<_> = (1..=26)
            .map(|tick| {
                schedule.plan = schedule.propose(tick <= 14);
                assert_eq!(schedule.begin(schedule.plan.start), 0);
                schedule.plan.start
            })
            .collect();
        assert_eq!(starts, [&[at(200); 12][..], &[at(392); 12], &[at(400), at(416)]].concat());
    }

    #[test]
    fn sending_ends_before_the_next_tick_but_always_gets_a_share() {
        let mut schedule = Schedule::new(INTERVAL, at(160));
        assert_eq!(schedule.send_deadline(at(160), at(163)), at(205), "on credit");
        schedule.note_overrun(at(150));
        assert_eq!(schedule.send_deadline(at(160), at(163)), at(175));
        assert_eq!(schedule.send_deadline(at(180), at(183)), at(192));
        assert_eq!(schedule.send_deadline(at(160), at(200)), at(202));
        assert_eq!(schedule.send_deadline(at(220), at(221)), at(221), "far behind");
    }
}
