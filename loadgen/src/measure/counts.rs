//! Raw measurements: counts and histograms, which add up over threads, intervals and generators.
//!
//! These types are part of the saved report. A new field needs a default, and an old one keeps its
//! name and meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::histogram::Durations;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What was counted while measuring.
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            fn add(&mut self, other: &Self) {
                $(self.$name = self.$name.saturating_add(other.$name);)*
            }
        }
    };
}

counters! {
    snapshots,
    snapshot_bytes,
    entity_records,
    datagrams_down,
    datagrams_up,
    bytes_down,
    bytes_up,
    lost_down,
    lost_up,
    shots,
    hits,
    deaths,
    /// Views that sampled bots looked at, and the other players in them.
    views,
    players_in_views,
    /// Neighbours that should have been in view, and those that were.
    neighbours,
    neighbours_in_view,
    /// Neighbours that should have had a name, and those that had.
    old_neighbours,
    old_neighbours_named,
    /// Bots in those views, and those that had lately been among the nearest.
    members,
    members_near,
    /// The nearest bots that the distant layer should reach, and those that were in either layer.
    reachable,
    reachable_known,
    /// Samples of living bots' motion ("strides" in saved reports): their number, the sum of their
    /// speeds, and how many were at the spot.
    strides,
    stride_speeds,
    strides_at_spot,
    queries_sent,
    queries_answered,
    receive_drops,
    send_failures,
    generator_cpu_us,
}

/// Everything measured over one stretch of the window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WindowStats {
    pub counters: Counters,
    pub latency: Durations,
    pub snapshot_gaps: Durations,
    pub generator_lag: Durations,
    pub distant_ages: Durations,
    /// How far from the truth distant players were drawn, in whole units.
    pub distant_errors: Counts<u16>,
}

impl WindowStats {
    pub fn add(&mut self, other: &Self) {
        self.counters.add(&other.counters);
        self.latency.add(&other.latency);
        self.snapshot_gaps.add(&other.snapshot_gaps);
        self.generator_lag.add(&other.generator_lag);
        self.distant_ages.add(&other.distant_ages);
        self.distant_errors.add(&other.distant_errors);
    }
}

/// How often each value occurred.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts<T: Ord>(pub BTreeMap<T, u64>);

impl<T: Ord + Clone> Counts<T> {
    pub fn count(&mut self, value: T, times: u64) {
        let count = self.0.entry(value).or_default();
        *count = count.saturating_add(times);
    }

    pub fn total(&self) -> u64 {
        self.0.values().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// The least value that `share` of the occurrences do not exceed.
    pub fn quantile(&self, share: f64) -> Option<T> {
        let mut below = self.total() as f64 * share;
        let (value, _) = self.0.iter().find(|&(_, &times)| {
            below -= times as f64;
            below <= 0.0
        })?;
        Some(value.clone())
    }

    fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(value, &times)| self.count(value.clone(), times));
    }
}

impl Counts<String> {
    /// The server chooses these texts, so only the first few kinds are told apart.
    pub fn count_reason(&mut self, reason: String) {
        const MAX_REASONS: usize = 16;
        let has_room = self.0.len() < MAX_REASONS || self.0.contains_key(&reason);
        self.count(if has_room { reason } else { "Other reasons.".into() }, 1);
    }
}

/// What became of the clients, from the first challenge request to the end of the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientCounts {
    /// Clients that got into the game at least once.
    pub joined: u64,
    /// From the start of the run until the last of them was in.
    pub last_join_us: u64,
    /// By reason: clients that the server refused, that never got in, and that were in and lost.
    pub rejects: Counts<String>,
    pub timeouts: Counts<String>,
    pub losses: Counts<String>,
    /// A whole join, and its phases.
    pub join: Durations,
    pub handshake: Durations,
    pub sign_on: Durations,
    pub first_snapshot: Durations,
    pub level_change: Durations,
    /// Time in the game inside the window, summed over clients.
    pub playing_us: u64,
    /// Clients by the thousandths of their due snapshots that arrived.
    pub delivery: Counts<u16>,
}

impl ClientCounts {
    pub fn add(&mut self, other: &Self) {
        self.joined = self.joined.saturating_add(other.joined);
        self.last_join_us = self.last_join_us.max(other.last_join_us);
        self.rejects.add(&other.rejects);
        self.timeouts.add(&other.timeouts);
        self.losses.add(&other.losses);
        self.join.add(&other.join);
        self.handshake.add(&other.handshake);
        self.sign_on.add(&other.sign_on);
        self.first_snapshot.add(&other.first_snapshot);
        self.level_change.add(&other.level_change);
        self.playing_us = self.playing_us.saturating_add(other.playing_us);
        self.delivery.add(&other.delivery);
    }
}

/// The measurements of a whole run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurements {
    #[serde(rename = "census")]
    pub client_counts: ClientCounts,
    pub total: WindowStats,
    /// Command latency in each interval of the window, by when the command was acknowledged.
    pub intervals: Vec<Durations>,
}

impl Measurements {
    pub fn add_interval(&mut self, index: usize, latency: &Durations) {
        if self.intervals.len() <= index {
            self.intervals.resize_with(index + 1, Durations::default);
        }
        self.intervals[index].add(latency);
    }
}
