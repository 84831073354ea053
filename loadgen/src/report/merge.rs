//! Adding up the reports of generators that ran together.

use anyhow::{Context, Result, ensure};

use super::files::MAX_INTERVALS;
use super::model::Report;
use super::verdict::{Status, Verdict};

/// Windows that share less than this did not measure the same load.
const MIN_OVERLAP: f64 = 0.8;

/// The sum of `reports`, and a warning if they were not taken at the same time.
pub fn merge(mut reports: Vec<Report>) -> Result<(Report, Option<String>)> {
    reports.sort_by_key(|report| report.window.start_unix_ms);
    let (first, others) = reports.split_first().context("there is no run to merge")?;
    let mut sum = Report { label: "merged".into(), verdict: Verdict::default(), ..first.clone() };
    for report in others {
        ensure!(
            rates(report) == rates(first),
            "{} and {} cannot be merged: their tick rates, packet rates or durations differ",
            first.label,
            report.label
        );
        sum.add(report);
    }
    for report in &reports {
        sum.inherit_verdict(report);
    }

    let shared_start = others.last().unwrap_or(first).window.start_unix_ms;
    let shared_end = reports.iter().map(|report| report.window.end_unix_ms).min();
    let shared_ms = shared_end.unwrap_or(0).saturating_sub(shared_start) as f64;
    let warning = (shared_ms < MIN_OVERLAP * first.window.length().as_millis() as f64).then(|| {
        format!(
            "the generators measured together for only {:.1} s; line them up with --start-at",
            shared_ms / 1e3
        )
    });
    Ok((sum, warning))
}

fn rates(report: &Report) -> (f64, f64, f64, u32) {
    let settings = &report.settings;
    (report.server.tick_ms, settings.cmdrate, settings.updaterate, report.window.interval_ms)
}

impl Report {
    /// Adds a report whose window starts no earlier.
    fn add(&mut self, other: &Self) {
        self.settings.clients = self.settings.clients.saturating_add(other.settings.clients);
        self.hosts.extend_from_slice(&other.hosts);
        self.window.end_unix_ms = self.window.end_unix_ms.max(other.window.end_unix_ms);
        self.raw.client_counts.add(&other.raw.client_counts);
        self.raw.total.add(&other.raw.total);

        let later_ms = (other.window.start_unix_ms - self.window.start_unix_ms) as f64;
        let shift = (later_ms / f64::from(self.window.interval_ms)).round() as usize;
        for (index, latency) in other.raw.intervals.iter().enumerate() {
            self.raw.add_interval(index.saturating_add(shift).min(MAX_INTERVALS - 1), latency);
        }
    }

    /// One generator's failure may not show in the summed figures, so its verdict is copied.
    fn inherit_verdict(&mut self, part: &Self) {
        if part.verdict.status != Status::Passed {
            let reason = format!("{}: {}", part.label, part.verdict.reasons.join(". "));
            self.verdict.add_reason(part.verdict.status, reason);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::report::WallWindow;

    fn ten_seconds(start_s: u64, commands: u64, latency_ms: u64) -> Report {
        let mut report = Report::default();
        let start_unix_ms = start_s * 1000;
        report.window =
            WallWindow { start_unix_ms, end_unix_ms: start_unix_ms + 10_000, interval_ms: 1000 };
        report.settings.clients = 10;
        report.raw.total.latency.record_many(Duration::from_millis(latency_ms), commands);
        report.raw.intervals = vec![report.raw.total.latency.clone()];
        report
    }

    #[test]
    fn percentiles_come_from_the_summed_histograms() {
        let (sum, warning) =
            merge(vec![ten_seconds(101, 20, 500), ten_seconds(100, 980, 10)]).unwrap();
        let figures = sum.figures();
        assert_eq!(figures.clients.requested, 20);
        assert_eq!(figures.latency_ms.p90.unwrap().round(), 10.0);
        assert_eq!(figures.latency_ms.p99.unwrap().round(), 500.0);
        assert_eq!(sum.raw.intervals.iter().map(|i| i.count()).collect::<Vec<_>>(), [980, 20]);
        assert_eq!(warning, None);
    }

    #[test]
    fn runs_that_do_not_belong_together_are_noticed() {
        let (_, warning) = merge(vec![ten_seconds(100, 1, 1), ten_seconds(107, 1, 1)]).unwrap();
        assert!(warning.unwrap().contains("3.0 s"));

        let mut slower = ten_seconds(100, 1, 1);
        slower.server.tick_ms = 100.0;
        assert!(merge(vec![ten_seconds(100, 1, 1), slower]).is_err());
    }

    #[test]
    fn one_void_generator_voids_the_sum() {
        let mut void = ten_seconds(100, 1, 1);
        void.verdict.add_reason(Status::Void, "it fell behind".into());
        let (sum, _) = merge(vec![ten_seconds(100, 1000, 1), void]).unwrap();
        assert_eq!(sum.verdict.status, Status::Void);
    }
}
