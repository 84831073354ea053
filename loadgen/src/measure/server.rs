//! What the server's own metrics say of the window. These types are part of the saved report.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::counts::{Counts, entry};

/// Times in the buckets of one of the server's histograms, by their upper bounds in microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Buckets(pub Counts<u32>);

impl Buckets {
    /// Within a bucket, times are taken to be spread evenly.
    pub fn quantile_ms(&self, share: f64) -> Option<f64> {
        let (mut rank, mut low) = (self.0.total() as f64 * share, 0.0);
        for (&bound, &count) in &self.0.0 {
            let (high, count) = (f64::from(bound), count as f64);
            if count > 0.0 && rank <= count {
                return Some((low + (high - low) * rank / count).round() / 1e3);
            }
            (rank, low) = (rank - count, high);
        }
        None
    }
}

/// Between two readings of the metrics.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerInterval {
    pub cpu_us: f64,
    pub client_ticks: f64,
    /// Over all shards: the ticks, and their sum.
    pub ticks: Buckets,
    pub tick_us: f64,
}

impl ServerInterval {
    pub fn mean_tick_ms(&self) -> Option<f64> {
        Some((self.tick_us / self.ticks.0.total() as f64).round() / 1e3).filter(|it| it.is_finite())
    }

    pub fn cpu_us_per_client_tick(&self) -> Option<f64> {
        Some((self.cpu_us / self.client_ticks * 1e3).round() / 1e3).filter(|it| it.is_finite())
    }

    fn add(&mut self, other: &Self) {
        self.cpu_us += other.cpu_us;
        self.client_ticks += other.client_ticks;
        self.ticks.0.add(&other.ticks.0);
        self.tick_us += other.tick_us;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerMeasurements {
    pub version: String,
    pub backend: String,
    pub shards: u64,
    /// From the first reading to the last.
    pub seconds: f64,
    pub total: ServerInterval,
    /// Those of the window. One whose reading failed is empty, and the next covers it.
    pub intervals: Vec<ServerInterval>,
    pub failed_readings: u64,
    /// From a tick's planned start to its start.
    pub lateness: Buckets,
    pub phases_us: BTreeMap<String, f64>,
    pub snapshots_sent: u64,
    pub snapshots_shed: u64,
    pub snapshots_choked: u64,
    pub snapshots_withheld: u64,
    /// Of one shard, since all skip together.
    pub ticks_skipped: u64,
    pub commands_skipped: u64,
    /// Datagrams, by reason.
    pub drops: Counts<String>,
    pub bottlenecks: BTreeSet<String>,
}

impl ServerMeasurements {
    pub fn add_interval(&mut self, index: usize, interval: &ServerInterval) {
        self.total.add(interval);
        entry(&mut self.intervals, index).add(interval);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_lies_within_its_bucket() {
        let buckets =
            Buckets(Counts([(500, 0), (1000, 90), (2000, 0), (4000, 10), (8000, 0)].into()));
        let quantiles = [0.45, 0.9, 0.99, 1.0].map(|share| buckets.quantile_ms(share).unwrap());
        assert_eq!(quantiles, [0.75, 1.0, 3.8, 4.0]);
        assert_eq!(Buckets::default().quantile_ms(0.5), None);
    }
}
