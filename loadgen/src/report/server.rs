//! The key `server`: what the server said of itself, and the figures from its metrics.
//!
//! Without metrics `tick_ms` is a number, the tick's interval, as scripts have always found it. With
//! them it holds the percentiles of a tick's duration. `tick_interval_ms` is the same in both.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::figures::{Figure, Percentiles, ratio};
use super::model::{Report, ServerDescription};

#[derive(Debug, Default, Serialize)]
pub struct ServerFigures {
    address: String,
    name: String,
    map: String,
    tick_interval_ms: f64,
    #[serde(flatten)]
    measured: Measured,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Measured {
    Nothing { tick_ms: f64 },
    Metrics(Box<MetricsFigures>),
}

/// With every key, so that thresholds can find them.
impl Default for Measured {
    fn default() -> Self {
        Self::Metrics(Box::default())
    }
}

#[derive(Debug, Default, Serialize)]
pub struct MetricsFigures {
    pub version: String,
    pub backend: String,
    pub shards: u64,
    pub cores: Figure,
    pub cpu_us_per_client_tick: Figure,
    pub tick_ms: Percentiles,
    pub mean_tick_ms: Figure,
    pub lateness_ms: Percentiles,
    /// Each phase's share of the ticks' time.
    pub phases: BTreeMap<String, Figure>,
    pub snapshots_shed: u64,
    pub snapshots_choked: u64,
    pub snapshots_withheld: u64,
    pub ticks_skipped: u64,
    pub commands_skipped: u64,
    pub datagrams_dropped: u64,
    pub drops: BTreeMap<String, u64>,
}

impl Report {
    pub(super) fn server_figures(&self) -> ServerFigures {
        let ServerDescription { address, name, map, tick_ms } = self.server.clone();
        let measured = self
            .metrics_figures()
            .map_or(Measured::Nothing { tick_ms }, |it| Measured::Metrics(it.into()));
        ServerFigures { address, name, map, tick_interval_ms: tick_ms, measured }
    }

    pub(super) fn metrics_figures(&self) -> Option<MetricsFigures> {
        let it = self.metrics.as_ref().filter(|it| it.shards > 0)?;
        let phases = it
            .phases_us
            .iter()
            .map(|(phase, &us)| (phase.clone(), ratio(us as u64, it.total.tick_us)));
        Some(MetricsFigures {
            version: it.version.clone(),
            backend: it.backend.clone(),
            shards: it.shards,
            cores: ratio(it.total.cpu_us as u64, it.seconds * 1e6),
            cpu_us_per_client_tick: it.total.cpu_us_per_client_tick(),
            tick_ms: Percentiles::by(|share| it.total.ticks.quantile_ms(share)),
            mean_tick_ms: it.total.mean_tick_ms(),
            lateness_ms: Percentiles::by(|share| it.lateness.quantile_ms(share)),
            phases: phases.collect(),
            snapshots_shed: it.snapshots_shed,
            snapshots_choked: it.snapshots_choked,
            snapshots_withheld: it.snapshots_withheld,
            ticks_skipped: it.ticks_skipped,
            commands_skipped: it.commands_skipped,
            datagrams_dropped: it.drops.total(),
            drops: it.drops.0.clone(),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SavedServer {
    address: String,
    name: String,
    map: String,
    tick_interval_ms: Option<f64>,
    tick_ms: serde_json::Value,
}

impl From<SavedServer> for ServerDescription {
    fn from(SavedServer { address, name, map, tick_interval_ms, tick_ms }: SavedServer) -> Self {
        Self { address, name, map, tick_ms: tick_interval_ms.or(tick_ms.as_f64()).unwrap_or(0.0) }
    }
}
