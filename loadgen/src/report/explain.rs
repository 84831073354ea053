//! Where the time and the packets went, in sentences, from the server's metrics and the clients' figures.

use super::figures::Figures;
use super::model::Report;
use super::rows::percent;
use super::server::MetricsFigures;
use crate::measure::ServerMeasurements;

/// A smaller share of the snapshots is not worth a sentence.
const LEAST_SHARE: f64 = 0.0005;

impl Report {
    /// Adds them to the verdict, if there are metrics.
    pub fn explain(&mut self) {
        let Some(raw) = &self.metrics else { return };
        let failed = raw.failed_readings;
        let mut notes = Vec::from_iter(
            (failed > 0).then(|| format!("{failed} readings of the metrics failed.")),
        );
        let figures = self.figures();
        match self.metrics_figures() {
            Some(_) if raw.snapshots_sent < figures.snapshots.received / 2 => {
                notes.push(
                    "The metrics show fewer snapshots than arrived: they may be another server's."
                        .into(),
                );
            }
            Some(server) => {
                notes.extend(self.time(&figures, &server));
                notes.extend(self.snapshots(&figures, raw));
                notes.extend(input(&server));
            }
            None => {}
        }
        self.verdict.notes.extend(notes);
    }

    /// Percentiles do not add up, so each part is the most that it is likely to be.
    fn time(&self, figures: &Figures, server: &MetricsFigures) -> Option<String> {
        let latency = figures.latency_ms.p99?;
        let settings = self.settings_of_populations();
        let simulated = settings.iter().map(|it| it.delay_ms + it.jitter_ms).fold(0.0, f64::max);
        let period = settings.iter().map(|it| 1e3 / it.updaterate).fold(0.0, f64::max);
        let round_trip = self.hosts.iter().filter_map(|it| it.round_trip_ms).fold(0.0, f64::max);
        let (phase, share) = server
            .phases
            .iter()
            .max_by(|a, b| a.1.unwrap_or(0.0).total_cmp(&b.1.unwrap_or(0.0)))?;
        let tick = format!("the server's tick ({:.0}% of it in {phase})", (*share)? * 100.0);
        let mut parts = vec![
            (period, "the wait for the next snapshot"),
            (server.tick_ms.p99?, &tick),
            (server.lateness_ms.p99?, "ticks that begin late"),
            (simulated, "the simulated network"),
            (round_trip, "the real network"),
            (figures.generator_lag_ms.p99?, "the generator's lag"),
        ];
        parts.push((
            latency - parts.iter().map(|it| it.0).sum::<f64>(),
            "missing packets and queues",
        ));
        parts.retain(|it| it.0 >= (0.02 * latency).min(1.0));
        parts.sort_by(|a, b| b.0.total_cmp(&a.0));
        let parts = Vec::from_iter(parts.iter().map(|(ms, what)| format!("{ms:.1} for {what}")));
        Some(format!("Time: p99 latency is {latency:.1} ms, with up to {}.", parts.join(", ")))
    }

    fn snapshots(&self, figures: &Figures, raw: &ServerMeasurements) -> Option<String> {
        let [sent, shed, choked, withheld, skipped] = [
            raw.snapshots_sent,
            raw.snapshots_shed,
            raw.snapshots_choked,
            raw.snapshots_withheld,
            raw.ticks_skipped,
        ]
        .map(|count| count as f64);
        let (due, ticks) =
            (sent + shed + choked + withheld, raw.total.ticks.0.total() as f64 / raw.shards as f64);
        let bottleneck = Vec::from_iter(raw.bottlenecks.iter().map(String::as_str)).join(" and ");
        let shedding = format!(
            "were shed for want of {}",
            if bottleneck.is_empty() { "time" } else { &bottleneck }
        );
        let is_simulated =
            self.settings_of_populations().iter().any(|it| it.loss > 0.0 || it.jitter_ms > 0.0);
        let own_drops = figures.generator.receive_drops as f64 / due;
        let causes = [
            (shed / due, &shedding[..]),
            (skipped / (ticks + skipped), "were in ticks that the server skipped"),
            (choked / due, "were over their client's rate"),
            (withheld / due, "were withheld from clients that did not answer"),
            (own_drops, "found the generator's sockets full"),
            (
                figures.down.loss? - own_drops,
                if is_simulated {
                    "were lost on the way, the simulated network included"
                } else {
                    "were lost on the way"
                },
            ),
        ];
        let causes = causes.iter().filter(|it| it.0 >= LEAST_SHARE);
        let mut causes =
            Vec::from_iter(causes.map(|(share, fate)| format!("{} {fate}", percent(Some(*share)))));
        let delivered = figures.snapshots.delivered?;
        if causes.is_empty() && delivered < 0.99 {
            causes.push("the server sent no more: see its sv_maxupdaterate".into());
        }
        causes.insert(0, format!("{} of those due arrived", percent(Some(delivered))));
        Some(format!("Snapshots: {}.", causes.join("; ")))
    }
}

fn input(server: &MetricsFigures) -> impl Iterator<Item = String> {
    let drops =
        Vec::from_iter(server.drops.iter().map(|(reason, count)| format!("{count} {reason}")));
    let skipped = server.commands_skipped;
    [
        (!drops.is_empty())
            .then(|| format!("Datagrams that the server dropped: {}.", drops.join(", "))),
        (skipped > 0)
            .then(|| format!("Commands that it skipped, as beyond a player's budget: {skipped}.")),
    ]
    .into_iter()
    .flatten()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::measure::{Buckets, Counts};

    #[test]
    fn the_largest_cause_comes_first_and_small_ones_are_left_out() {
        let mut report = Report::default();
        (report.settings.updaterate, report.settings.delay_ms) = (50.0, 40.0);
        report.raw.client_counts.playing_us = 20_000_000;
        let total = &mut report.raw.total;
        total.latency.record(Duration::from_millis(100));
        total.generator_lag.record(Duration::from_micros(100));
        (total.counters.snapshots, total.counters.datagrams_down) = (750, 750);
        let mut metrics = ServerMeasurements {
            shards: 1,
            snapshots_sent: 750,
            snapshots_shed: 250,
            bottlenecks: ["cpu".into()].into(),
            drops: Counts([("kernel".into(), 12)].into()),
            phases_us: [("send".into(), 900.0), ("simulate".into(), 100.0)].into(),
            lateness: Buckets(Counts([(50, 100)].into())),
            ..ServerMeasurements::default()
        };
        (metrics.total.ticks, metrics.total.tick_us) =
            (Buckets(Counts([(29_000, 0), (30_000, 100)].into())), 1000.0);
        report.metrics = Some(metrics);
        report.explain();
        assert_eq!(
            report.verdict.notes,
            [
                "Time: p99 latency is 100.0 ms, with up to 40.0 for the simulated network, 30.0 for the server's tick \
                 (90% of it in send), 20.0 for the wait for the next snapshot, 9.9 for missing packets and queues.",
                "Snapshots: 75.00% of those due arrived; 25.00% were shed for want of cpu.",
                "Datagrams that the server dropped: 12 kernel.",
            ]
        );
    }
}
