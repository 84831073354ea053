//! The last few seconds of running totals, from which `stats` computes its rates.

use std::collections::VecDeque;
use std::time::Duration;

use headwater_protocol::time::Time;

use super::process::Usage;
use crate::server::control::Server;

/// `stats` averages over this many intervals.
const SAMPLES: usize = 5;
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);

/// Running totals at one moment.
#[derive(Clone, Copy)]
pub struct StatsSample {
    pub time: Time,
    pub cpu: Duration,
    pub bytes_received: u64,
    pub bytes_sent: u64,
    pub ticks: u64,
}

impl StatsSample {
    pub fn take(server: &Server) -> Self {
        let stats = &server.shared().stats;
        Self {
            time: server.now(),
            cpu: Usage::now().cpu,
            bytes_received: stats.traffic.iter().map(|it| it.bytes_received.get()).sum(),
            bytes_sent: stats.traffic.iter().map(|it| it.bytes_sent.get()).sum(),
            ticks: stats.shards.first().map_or(0, |shard| shard.ticks.get()),
        }
    }
}

#[derive(Default)]
pub struct StatsHistory {
    pub started: Option<Time>,
    samples: VecDeque<StatsSample>,
}

impl StatsHistory {
    pub fn oldest(&self) -> Option<StatsSample> {
        self.samples.front().copied()
    }

    pub fn sample(&mut self, server: &Server) {
        self.started.get_or_insert(server.now());
        if self.samples.back().is_none_or(|last| server.now() - last.time >= SAMPLE_INTERVAL) {
            if self.samples.len() == SAMPLES {
                self.samples.pop_front();
            }
            self.samples.push_back(StatsSample::take(server));
        }
    }
}
