//! Adding up the reports of generators that ran together.

use anyhow::{Context, Result, ensure};

use super::files::{MAX_INTERVALS, MAX_POPULATIONS};
use super::model::{PopulationReport, Report, Settings, WallWindow};
use super::verdict::Verdict;
use crate::measure::{LevelChange, Measurements, ServerInterval};

/// Windows that share less than this did not measure the same load.
const MIN_OVERLAP: f64 = 0.8;

/// The sum of `given`, and warnings if they do not belong together.
pub fn merge(given: Vec<Report>) -> Result<(Report, Vec<String>)> {
    let (mut reports, mut warnings) = (Vec::<Report>::new(), Vec::new());
    for report in given {
        match reports.iter().find(|other| other.is_same_run(&report)) {
            Some(other) => warnings.push(format!(
                "{} is the same run as {}, so counts once",
                report.label, other.label
            )),
            None => reports.push(report),
        }
    }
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
        ensure!(
            report.populations.is_empty() == first.populations.is_empty(),
            "{} and {} cannot be merged: only one has populations",
            first.label,
            report.label
        );
        sum.add(report);
        ensure!(
            sum.populations.len() <= MAX_POPULATIONS,
            "together they have over {MAX_POPULATIONS} populations"
        );
    }
    // One generator's failure may not show in the summed figures.
    reports.iter().for_each(|report| sum.verdict.inherit(&report.label, &report.verdict));
    sum.explain();

    let shared_start = others.last().unwrap_or(first).window.start_unix_ms;
    let shared_end = reports.iter().map(|report| report.window.end_unix_ms).min();
    let shared_ms = shared_end.unwrap_or(0).saturating_sub(shared_start) as f64;
    warnings.extend((shared_ms < MIN_OVERLAP * first.window.length().as_millis() as f64).then(
        || {
            format!(
                "the generators measured together for only {:.1} s; line them up with --start-at",
                shared_ms / 1e3
            )
        },
    ));
    Ok((sum, warnings))
}

fn rates(report: &Report) -> (f64, f64, f64, u32) {
    let settings = &report.settings;
    (report.server.tick_ms, settings.cmdrate, settings.updaterate, report.window.interval_ms)
}

impl Report {
    fn is_same_run(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.raw.total, &other.raw.total);
        self.window.start_unix_ms == other.window.start_unix_ms
            && ours.latency == theirs.latency
            && ours.counters.bytes_down == theirs.counters.bytes_down
    }

    /// Adds a report whose window starts no earlier. All have read the same server's metrics, so
    /// only the first that has any gives them.
    fn add(&mut self, other: &Self) {
        self.settings.clients = self.settings.clients.saturating_add(other.settings.clients);
        self.hosts.extend_from_slice(&other.hosts);
        self.window.end_unix_ms = self.window.end_unix_ms.max(other.window.end_unix_ms);
        let later = Lateness::between(self.window, other.window);
        later.add(&mut self.raw, &other.raw);
        for theirs in &other.populations {
            let index =
                self.populations.iter().position(|it| it.name == theirs.name).unwrap_or_else(
                    || {
                        let settings = Settings { clients: 0, ..theirs.settings.clone() };
                        self.populations.push(PopulationReport {
                            name: theirs.name.clone(),
                            settings,
                            raw: Measurements::default(),
                        });
                        self.populations.len() - 1
                    },
                );
            let ours = &mut self.populations[index];
            ours.settings.clients = ours.settings.clients.saturating_add(theirs.settings.clients);
            later.add(&mut ours.raw, &theirs.raw);
        }
        if let (None, Some(theirs)) = (&self.metrics, &other.metrics) {
            let metrics = self.metrics.insert(theirs.clone());
            metrics.intervals.splice(..0, vec![ServerInterval::default(); later.intervals]);
            metrics.intervals.truncate(MAX_INTERVALS);
        }
    }
}

/// By how much one window starts after another.
struct Lateness {
    ms: u64,
    intervals: usize,
}

impl Lateness {
    fn between(first: WallWindow, second: WallWindow) -> Self {
        let ms = second.start_unix_ms - first.start_unix_ms;
        Self {
            ms,
            intervals: ((ms as f64 / f64::from(first.interval_ms)).round() as usize)
                .min(MAX_INTERVALS),
        }
    }

    fn add(&self, sum: &mut Measurements, later: &Measurements) {
        let mut client_counts = later.client_counts.clone();
        client_counts
            .levels
            .iter_mut()
            .for_each(|LevelChange { at_ms, .. }| *at_ms = at_ms.saturating_add(self.ms));
        sum.client_counts.add(&client_counts);
        sum.total.add(&later.total);
        let places = (self.intervals..).map(|index| index.min(MAX_INTERVALS - 1));
        later
            .intervals
            .iter()
            .zip(places.clone())
            .for_each(|(latency, index)| sum.add_latency(index, latency));
        later
            .traffic
            .iter()
            .zip(places)
            .for_each(|(traffic, index)| sum.add_traffic(index, traffic));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::report::Status;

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
        assert_eq!(warning, [""; 0]);
    }

    #[test]
    fn runs_that_do_not_belong_together_are_noticed() {
        let (_, warning) = merge(vec![ten_seconds(100, 1, 1), ten_seconds(107, 1, 1)]).unwrap();
        assert!(warning[0].contains("3.0 s"));

        let (sum, warning) = merge(vec![ten_seconds(100, 1, 1); 2]).unwrap();
        assert!(warning[0].contains("the same run") && sum.settings.clients == 10);

        let mut slower = ten_seconds(100, 2, 1);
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
