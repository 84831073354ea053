//! What a report holds. The field names are the keys of the saved JSON.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::verdict::Verdict;
use crate::measure::{Measurements, ServerMeasurements};
use crate::plan::Stages;

/// One run. Saved reports must open for ever: a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// What to call the run beside others.
    #[serde(skip)]
    pub label: String,
    pub verdict: Verdict,
    pub window: WallWindow,
    pub settings: Settings,
    /// It is saved among the figures.
    #[serde(skip_serializing)]
    pub server: ServerDescription,
    /// One for each generator that took part.
    pub hosts: Vec<Host>,
    pub raw: Measurements,
    /// Empty if all clients are alike.
    #[serde(default, rename = "raw_populations", skip_serializing_if = "Vec::is_empty")]
    pub populations: Vec<PopulationReport>,
    #[serde(default, rename = "raw_metrics", skip_serializing_if = "Option::is_none")]
    pub metrics: Option<ServerMeasurements>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PopulationReport {
    pub name: String,
    pub settings: Settings,
    pub raw: Measurements,
}

impl Report {
    /// Each population as a run of its own, with its name as the label.
    pub fn of_populations(&self) -> impl Iterator<Item = Self> {
        self.populations.iter().map(|it| Self {
            label: it.name.clone(),
            window: self.window,
            settings: Settings { stages: self.settings.stages.clone(), ..it.settings.clone() },
            server: self.server.clone(),
            raw: it.raw.clone(),
            ..Self::default()
        })
    }

    /// The run's own, if it has only one.
    pub fn settings_of_populations(&self) -> Vec<&Settings> {
        match &self.populations[..] {
            [] => vec![&self.settings],
            several => several.iter().map(|it| &it.settings).collect(),
        }
    }
}

/// When the measuring took place.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WallWindow {
    pub start_unix_ms: u64,
    pub end_unix_ms: u64,
    /// The length of each of the raw intervals but the last.
    pub interval_ms: u32,
}

impl WallWindow {
    pub fn start(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.start_unix_ms)
    }

    pub fn length(&self) -> Duration {
        Duration::from_millis(self.end_unix_ms.saturating_sub(self.start_unix_ms))
    }

    /// When interval `index` starts, counted from the window's start, and how long it is.
    pub(super) fn interval(&self, index: usize) -> (Duration, Duration) {
        let full = Duration::from_millis(self.interval_ms.into());
        let start = full * index as u32;
        (start, full.min(self.length().saturating_sub(start)))
    }
}

/// The load, as it was applied. The password is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub scenario: String,
    pub clients: u64,
    pub cmdrate: f64,
    pub updaterate: f64,
    pub distant: bool,
    pub encrypt: bool,
    pub tickets: bool,
    /// Whether a game's own code was there to steer bots.
    pub own_bots: bool,
    pub on_join: Vec<String>,
    pub every: Vec<String>,
    pub press: Vec<String>,
    pub stages: Stages,
    pub warmup_ms: f64,
    pub seed: u64,
    pub delay_ms: f64,
    pub jitter_ms: f64,
    pub loss: f64,
    pub sample: u32,
    pub max_lag_ms: f64,
    pub allow_rejects: bool,
    /// These four are absent from scenarios that they mean nothing to.
    pub join_rate: Option<f64>,
    pub spot: Option<[f32; 2]>,
    pub churn: Option<f64>,
    pub query_rate: Option<f64>,
}

/// What the server said about itself. Its texts are not to be trusted.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "super::server::SavedServer")]
pub struct ServerDescription {
    pub address: String,
    pub name: String,
    pub map: String,
    /// From one tick to the next.
    pub tick_ms: f64,
}

/// A generator and its machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub loadgen: String,
    pub cpu: String,
    pub cpus: usize,
    pub kernel: String,
    pub workers: usize,
    pub pinned_to: Vec<usize>,
    pub sockets: usize,
    /// Its transport. Empty in reports that do not say.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub io: String,
    /// To the server and back, before any client joined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round_trip_ms: Option<f64>,
}

/// What a capacity search found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capacity {
    /// The most clients that were held.
    pub clients: u32,
    pub limited_by: Limit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Server,
    Generator,
    /// The server refused more clients.
    Admission,
    /// The search reached `--to`, or was interrupted.
    Search,
}
