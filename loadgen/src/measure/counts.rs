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
    /// Deltas on a snapshot that the client did not have.
    snapshots_unusable,
    /// Those of a game that does not tell a player of its shots.
    snapshots_without_combat,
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

    pub fn add(&mut self, other: &Self) {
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
    /// Joins that were under way when their stage ended. They are in `join`.
    pub joins_cut_short: u64,
    /// A whole join, and its phases.
    pub join: Durations,
    pub handshake: Durations,
    pub sign_on: Durations,
    pub first_snapshot: Durations,
    pub level_change: Durations,
    /// Those inside the window, in order.
    pub levels: Vec<LevelChange>,
    /// What bots typed, what their connections had no room for, and how often they pressed a button.
    pub commands_typed: u64,
    pub commands_unsent: u64,
    pub presses: u64,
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
        self.joins_cut_short = self.joins_cut_short.saturating_add(other.joins_cut_short);
        self.join.add(&other.join);
        self.handshake.add(&other.handshake);
        self.sign_on.add(&other.sign_on);
        self.first_snapshot.add(&other.first_snapshot);
        self.level_change.add(&other.level_change);
        other.levels.iter().for_each(|change| self.note_level_change(change.clone()));
        self.commands_typed = self.commands_typed.saturating_add(other.commands_typed);
        self.commands_unsent = self.commands_unsent.saturating_add(other.commands_unsent);
        self.presses = self.presses.saturating_add(other.presses);
        self.playing_us = self.playing_us.saturating_add(other.playing_us);
        self.delivery.add(&other.delivery);
    }

    /// Every client tells of it, and the first to hear of it gives the time.
    pub fn note_level_change(&mut self, change: LevelChange) {
        const MAX_LEVELS: usize = 256;
        if let Some(known) = self.levels.iter_mut().find(|it| it.level == change.level) {
            known.at_ms = known.at_ms.min(change.at_ms);
        } else if self.levels.len() < MAX_LEVELS {
            self.levels.push(change);
        }
        self.levels.sort_by_key(|it| it.at_ms);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LevelChange {
    /// From the start of the window.
    pub at_ms: u64,
    /// The server's spawn count.
    pub level: i32,
    pub map: String,
}

/// The mean of the clients in an interval, and their datagrams.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    pub clients: u64,
    pub datagrams_up: u64,
    pub lost_up: u64,
    pub datagrams_down: u64,
    pub lost_down: u64,
}

impl Traffic {
    pub fn of(clients: u32, counters: &Counters) -> Self {
        let Counters { datagrams_up, lost_up, datagrams_down, lost_down, .. } = *counters;
        Self { clients: clients.into(), datagrams_up, lost_up, datagrams_down, lost_down }
    }

    fn add(&mut self, other: &Self) {
        self.clients = self.clients.saturating_add(other.clients);
        self.datagrams_up = self.datagrams_up.saturating_add(other.datagrams_up);
        self.lost_up = self.lost_up.saturating_add(other.lost_up);
        self.datagrams_down = self.datagrams_down.saturating_add(other.datagrams_down);
        self.lost_down = self.lost_down.saturating_add(other.lost_down);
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
    /// For the same intervals. Empty in reports that do not say.
    pub traffic: Vec<Traffic>,
}

impl Measurements {
    pub fn add_latency(&mut self, interval: usize, latency: &Durations) {
        entry(&mut self.intervals, interval).add(latency);
    }

    pub fn add_traffic(&mut self, interval: usize, traffic: &Traffic) {
        entry(&mut self.traffic, interval).add(traffic);
    }
}

/// The list grows as far as it must.
pub(super) fn entry<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    list.resize_with(list.len().max(index + 1), T::default);
    &mut list[index]
}
