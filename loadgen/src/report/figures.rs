//! The figures that users read and scripts rely on. `docs/loadgen.md` defines each.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::model::{Report, Settings};
use super::server::ServerFigures;
use crate::measure::{Counts, Durations, Measurements};

/// A figure is `None`, and `null` in JSON, where there was nothing to measure.
pub type Figure = Option<f64>;

#[derive(Debug, Default, Serialize)]
pub struct Figures {
    pub clients: Clients,
    pub rejects: BTreeMap<String, u64>,
    pub latency_ms: Percentiles,
    pub join_ms: Percentiles,
    pub join_phases_ms: JoinPhases,
    pub level_change_ms: Percentiles,
    pub snapshots: Snapshots,
    pub snapshot_gap_ms: Percentiles,
    pub fairness: Fairness,
    pub up: Direction,
    pub down: Direction,
    pub view: ViewFigures,
    pub bots: Bots,
    pub combat: Combat,
    pub script: Script,
    pub queries: Queries,
    pub generator_lag_ms: Percentiles,
    pub generator: Generator,
    pub server: ServerFigures,
    /// The same for each, but for what is the generator's or the server's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub populations: BTreeMap<String, Value>,
}

#[derive(Debug, Default, Serialize)]
pub struct Clients {
    pub requested: u64,
    pub joined: u64,
    pub lost: u64,
    pub rejected: u64,
    pub timed_out: u64,
    pub rejoins: u64,
    pub cut_short: u64,
    pub all_joined_ms: Figure,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Percentiles {
    pub p50: Figure,
    pub p90: Figure,
    pub p99: Figure,
    pub p999: Figure,
    pub max: Figure,
}

#[derive(Debug, Default, Serialize)]
pub struct JoinPhases {
    pub handshake: Percentiles,
    pub sign_on: Percentiles,
    pub first_snapshot: Percentiles,
}

#[derive(Debug, Default, Serialize)]
pub struct Snapshots {
    pub received: u64,
    pub delivered: Figure,
    pub per_client_hz: Figure,
    pub mean_bytes: Figure,
    pub mean_entities: Figure,
    pub unusable: u64,
}

/// The spread of `snapshots.delivered` over clients.
#[derive(Debug, Default, Serialize)]
pub struct Fairness {
    pub min: Figure,
    pub p1: Figure,
    pub p50: Figure,
    pub max: Figure,
}

#[derive(Debug, Default, Serialize)]
pub struct Direction {
    pub datagrams: u64,
    pub mean_bytes: Figure,
    pub mbit_per_s: Figure,
    pub loss: Figure,
}

#[derive(Debug, Default, Serialize)]
pub struct ViewFigures {
    pub mean_players: Figure,
    pub fresh: Figure,
    pub named: Figure,
    pub near: Figure,
    pub samples: u64,
    pub distant: Distant,
}

#[derive(Debug, Default, Serialize)]
pub struct Distant {
    pub known: Figure,
    pub age_ms: Percentiles,
    pub error: Percentiles,
}

#[derive(Debug, Default, Serialize)]
pub struct Bots {
    pub mean_speed: Figure,
    pub at_spot: Figure,
}

#[derive(Debug, Default, Serialize)]
pub struct Combat {
    pub shots: Option<u64>,
    pub hits: Option<u64>,
    pub deaths: Option<u64>,
}

#[derive(Debug, Default, Serialize)]
pub struct Script {
    pub typed: u64,
    pub unsent: u64,
    pub presses: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Queries {
    pub sent: u64,
    pub answered: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Generator {
    pub receive_drops: u64,
    pub send_failures: u64,
    pub cores: Figure,
    pub cpu_us_per_client_tick: Figure,
}

impl Figures {
    pub fn to_json(&self) -> Value {
        serde_json::to_value(self).expect("all keys are strings")
    }
}

impl Report {
    pub fn figures(&self) -> Figures {
        let (client_counts, total) = (&self.raw.client_counts, &self.raw.total);
        let n = &total.counters;
        let window_us = self.window.length().as_micros() as f64;
        let playing_s = client_counts.playing_us as f64 / 1e6;
        let has_combat = n.snapshots == 0 || n.snapshots_without_combat < n.snapshots;
        let [shots, hits, deaths] = [n.shots, n.hits, n.deaths].map(|it| has_combat.then_some(it));
        let of_population = |report: Self| {
            let mut json = report.figures().to_json();
            json.as_object_mut()
                .into_iter()
                .for_each(|it| it.retain(|key, _| key != "generator" && key != "server"));
            (report.label, json)
        };
        let direction = |datagrams, bytes, loss| Direction {
            datagrams,
            mean_bytes: ratio(bytes, datagrams as f64),
            mbit_per_s: ratio(bytes, window_us / 8.0),
            loss,
        };
        Figures {
            clients: Clients {
                requested: self.settings.clients,
                joined: client_counts.joined,
                lost: client_counts.losses.total(),
                rejected: client_counts.rejects.total(),
                timed_out: client_counts.timeouts.total(),
                rejoins: client_counts
                    .join
                    .count()
                    .saturating_sub(client_counts.joined)
                    .saturating_sub(client_counts.joins_cut_short),
                cut_short: client_counts.joins_cut_short,
                all_joined_ms: ratio(client_counts.last_join_us, 1e3).filter(|_| {
                    client_counts.joined == self.settings.clients && self.settings.stages.is_empty()
                }),
            },
            rejects: client_counts.rejects.0.clone(),
            latency_ms: Percentiles::of(&total.latency),
            join_ms: Percentiles::of(&client_counts.join),
            join_phases_ms: JoinPhases {
                handshake: Percentiles::of(&client_counts.handshake),
                sign_on: Percentiles::of(&client_counts.sign_on),
                first_snapshot: Percentiles::of(&client_counts.first_snapshot),
            },
            level_change_ms: Percentiles::of(&client_counts.level_change),
            snapshots: Snapshots {
                received: n.snapshots,
                // A window can hold part of a tick more than its length suggests.
                delivered: ratio(n.snapshots, self.snapshots_due()).map(|share| share.min(1.0)),
                per_client_hz: ratio(n.snapshots, playing_s),
                mean_bytes: ratio(n.snapshot_bytes, n.snapshots as f64),
                mean_entities: ratio(n.entity_records, n.snapshots as f64),
                unusable: n.snapshots_unusable,
            },
            snapshot_gap_ms: Percentiles::of(&total.snapshot_gaps),
            fairness: Fairness::of(&client_counts.delivery),
            up: direction(n.datagrams_up, n.bytes_up, ratio(n.lost_up, n.datagrams_up as f64)),
            down: direction(
                n.datagrams_down,
                n.bytes_down,
                loss_down(n.lost_down, n.datagrams_down),
            ),
            view: ViewFigures {
                mean_players: ratio(n.players_in_views, n.views as f64),
                fresh: ratio(n.neighbours_in_view, n.neighbours as f64),
                named: ratio(n.old_neighbours_named, n.old_neighbours as f64),
                near: ratio(n.members_near, n.members as f64),
                samples: n.neighbours,
                distant: Distant {
                    known: ratio(n.reachable_known, n.reachable as f64),
                    age_ms: Percentiles::of(&total.distant_ages),
                    error: Percentiles::by(|it| total.distant_errors.quantile(it).map(f64::from)),
                },
            },
            bots: Bots {
                mean_speed: ratio(n.stride_speeds, n.strides as f64),
                at_spot: self.settings.spot.and(ratio(n.strides_at_spot, n.strides as f64)),
            },
            combat: Combat { shots, hits, deaths },
            script: Script {
                typed: client_counts.commands_typed,
                unsent: client_counts.commands_unsent,
                presses: client_counts.presses,
            },
            queries: Queries { sent: n.queries_sent, answered: n.queries_answered },
            generator_lag_ms: Percentiles::of(&total.generator_lag),
            generator: Generator {
                receive_drops: n.receive_drops,
                send_failures: n.send_failures,
                cores: ratio(n.generator_cpu_us, window_us),
                cpu_us_per_client_tick: ratio(
                    n.generator_cpu_us,
                    playing_s * 1e3 / self.server.tick_ms,
                ),
            },
            server: self.server_figures(),
            populations: self.of_populations().map(of_population).collect(),
        }
    }

    fn snapshots_due(&self) -> f64 {
        let due = |raw: &Measurements, settings: &Settings| {
            raw.client_counts.playing_us as f64 / 1e6 * settings.updaterate
        };
        match &self.populations[..] {
            [] => due(&self.raw, &self.settings),
            several => several.iter().map(|it| due(&it.raw, &it.settings)).sum(),
        }
    }

    /// Any percentile of the figure at `pointer`, which is one that holds [`Percentiles`].
    pub fn quantile(&self, pointer: &str, share: f64) -> Figure {
        let (client_counts, total) = (&self.raw.client_counts, &self.raw.total);
        let durations = match pointer {
            "/latency_ms" => &total.latency,
            "/join_ms" => &client_counts.join,
            "/join_phases_ms/handshake" => &client_counts.handshake,
            "/join_phases_ms/sign_on" => &client_counts.sign_on,
            "/join_phases_ms/first_snapshot" => &client_counts.first_snapshot,
            "/level_change_ms" => &client_counts.level_change,
            "/snapshot_gap_ms" => &total.snapshot_gaps,
            "/generator_lag_ms" => &total.generator_lag,
            "/view/distant/age_ms" => &total.distant_ages,
            "/view/distant/error" => return total.distant_errors.quantile(share).map(f64::from),
            "/fairness" => return Some(f64::from(client_counts.delivery.quantile(share)?) / 1e3),
            "/server/tick_ms" => return self.metrics.as_ref()?.total.ticks.quantile_ms(share),
            "/server/lateness_ms" => return self.metrics.as_ref()?.lateness.quantile_ms(share),
            _ => return None,
        };
        durations.quantile_ms(share)
    }
}

impl Percentiles {
    fn of(durations: &Durations) -> Self {
        Self::by(|share| durations.quantile_ms(share))
    }

    pub(super) fn by(quantile: impl Fn(f64) -> Figure) -> Self {
        let [p50, p90, p99, p999, max] = [0.5, 0.9, 0.99, 0.999, 1.0].map(quantile);
        Self { p50, p90, p99, p999, max }
    }
}

impl Fairness {
    fn of(delivery: &Counts<u16>) -> Self {
        let [min, p1, p50, max] =
            [0.0, 0.01, 0.5, 1.0].map(|share| Some(f64::from(delivery.quantile(share)?) / 1e3));
        Self { min, p1, p50, max }
    }
}

/// To six places, which keeps the JSON readable.
pub(super) fn rounded(value: f64) -> Figure {
    Some((value * 1e6).round() / 1e6).filter(|it| it.is_finite())
}

pub(super) fn ratio(count: u64, whole: f64) -> Figure {
    rounded(count as f64 / whole)
}

/// The share of the server's datagrams that did not arrive.
pub(super) fn loss_down(lost: u64, arrived: u64) -> Figure {
    ratio(lost, lost as f64 + arrived as f64)
}
