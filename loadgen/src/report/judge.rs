//! The rules that decide a run's verdict.

use super::figures::Figures;
use super::model::Report;
use super::verdict::Status;
use crate::threshold::Threshold;

/// The share of datagrams that the generator's own sockets may drop: a tenth of what a server may
/// lose and still hold its load.
const MAX_OWN_LOSS: f64 = 0.001;

impl Report {
    /// Holds the run to the rules that every run must meet.
    pub fn judge(&mut self) {
        self.judge_generator(&self.figures());
        let (verdict, client_counts) = (&mut self.verdict, &self.raw.client_counts);
        verdict.fail_for_each(&client_counts.losses, "were lost");
        verdict.fail_for_each(&client_counts.timeouts, "never got into the game");
        if !self.settings.allow_rejects {
            verdict.fail_for_each(&client_counts.rejects, "were refused");
        }
        let (unusable, unsent) =
            (self.raw.total.counters.snapshots_unusable, client_counts.commands_unsent);
        let cut_short = client_counts.joins_cut_short;
        verdict
            .notes
            .extend((cut_short > 0).then(|| {
                format!("{cut_short} clients were still joining when their stage ended.")
            }));
        verdict.notes.extend((unusable > 0).then(|| {
            format!("{unusable} deltas built on a snapshot that the client did not have, and cost it a full update.")
        }));
        verdict.notes.extend((unsent > 0).then(|| {
            format!("{unsent} typed commands were not sent, since earlier ones were still waiting.")
        }));
    }

    /// Holds the run to the user's rules.
    pub fn apply(&mut self, thresholds: &[Threshold]) {
        for threshold in thresholds {
            self.verdict.apply(threshold, threshold.value(self));
        }
    }

    fn judge_generator(&mut self, figures: &Figures) {
        let allowed_ms = self.settings.max_lag_ms;
        if let Some(lag_ms) = figures.generator_lag_ms.p99.filter(|&lag_ms| lag_ms > allowed_ms) {
            let reason = format!(
                "The generator fell behind: its p99 lag was {lag_ms:.1} ms, and {allowed_ms:.1} ms \
                 is allowed (--max-lag). Give it CPUs of its own with --cpus, or fewer clients"
            );
            self.verdict.add_reason(Status::Void, reason);
        }
        let generator = &figures.generator;
        for (dropped, passed, what, setting) in [
            (generator.receive_drops, figures.down.datagrams, "receive", "net.core.rmem_max"),
            (generator.send_failures, figures.up.datagrams, "send", "net.core.wmem_max"),
        ] {
            if dropped as f64 > MAX_OWN_LOSS * passed as f64 {
                let reason = format!(
                    "The generator's own sockets failed to {what} {dropped} datagrams. \
                     Give it more CPUs with --cpus, or raise {setting}"
                );
                self.verdict.add_reason(Status::Void, reason);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn status_after(change: impl Fn(&mut Report)) -> Status {
        let mut report = Report::default();
        report.settings.max_lag_ms = 15.0;
        report.raw.total.counters.datagrams_down = 100_000;
        report.raw.total.latency.record_many(Duration::from_millis(10), 1000);
        report.raw.total.generator_lag.record_many(Duration::from_millis(1), 1000);
        change(&mut report);
        report.judge();
        report.apply(&["p99<45ms".parse().unwrap()]);
        report.verdict.status
    }

    #[test]
    fn the_generators_faults_outweigh_the_servers() {
        const SECOND: Duration = Duration::from_secs(1);
        let slow = |report: &mut Report| report.raw.total.latency.record_many(SECOND, 20);
        let late = |report: &mut Report| report.raw.total.generator_lag.record_many(SECOND, 20);
        assert_eq!(status_after(|_| ()), Status::Passed);
        assert_eq!(status_after(slow), Status::Failed);
        assert_eq!(
            status_after(|r| r.raw.client_counts.losses.count("kicked".into(), 1)),
            Status::Failed
        );
        assert_eq!(status_after(|r| [slow, late].iter().for_each(|f| f(r))), Status::Void);
        assert_eq!(status_after(|r| r.raw.total.counters.receive_drops = 100), Status::Passed);
        assert_eq!(status_after(|r| r.raw.total.counters.receive_drops = 101), Status::Void);
    }
}
