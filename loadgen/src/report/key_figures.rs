//! The figures by which repeats are summed up and runs are compared.

use super::results::Group;

pub struct KeyFigure {
    pub label: String,
    /// Where it is in the JSON.
    pub pointer: String,
    unit: Unit,
}

#[derive(Clone, Copy)]
enum Unit {
    Share,
    Count,
    Of(&'static str),
}

pub const LATENCY_P99: &str = "/latency_ms/p99";
pub const SERVER_CPU: &str = "/server/cpu_us_per_client_tick";
pub const CAPACITY: &str = "/capacity/clients";

const ALL: [(&str, &str, Unit); 15] = [
    ("Clients held", CAPACITY, Unit::Count),
    ("Command latency p50", "/latency_ms/p50", Unit::Of("ms")),
    ("Command latency p99", LATENCY_P99, Unit::Of("ms")),
    ("Command latency p99.9", "/latency_ms/p999", Unit::Of("ms")),
    ("Server CPU a client-tick", SERVER_CPU, Unit::Of("µs")),
    ("Server tick, mean", "/server/mean_tick_ms", Unit::Of("ms")),
    ("Server tick p99", "/server/tick_ms/p99", Unit::Of("ms")),
    ("Snapshots delivered", "/snapshots/delivered", Unit::Share),
    ("Snapshots shed", "/server/snapshots_shed", Unit::Count),
    ("Snapshot size", "/snapshots/mean_bytes", Unit::Of("B")),
    ("Players in a view", "/view/mean_players", Unit::Count),
    ("Join p99", "/join_ms/p99", Unit::Of("ms")),
    ("Clients lost", "/clients/lost", Unit::Count),
    ("Generator lag p99", "/generator_lag_ms/p99", Unit::Of("ms")),
    ("Generator CPU a client-tick", "/generator/cpu_us_per_client_tick", Unit::Of("µs")),
];

/// With two more for each population of `group`.
pub fn key_figures(group: &Group) -> Vec<KeyFigure> {
    let mut all = Vec::from(ALL.map(|(label, pointer, unit)| KeyFigure {
        label: label.into(),
        pointer: pointer.into(),
        unit,
    }));
    for name in group.runs[0].populations.iter().map(|it| &it.name) {
        all.extend(
            [
                ("latency p99", LATENCY_P99, Unit::Of("ms")),
                ("delivered", "/snapshots/delivered", Unit::Share),
            ]
            .map(|(label, pointer, unit)| KeyFigure {
                label: format!("{name}: {label}"),
                pointer: format!("/populations/{name}{pointer}"),
                unit,
            }),
        );
    }
    all
}

impl KeyFigure {
    pub fn show(&self, value: f64) -> String {
        match self.unit {
            Unit::Share => super::rows::percent(Some(value)),
            Unit::Count => ((value * 10.0).round() / 10.0).to_string(),
            Unit::Of(unit) if value >= 1000.0 => format!("{value:.0} {unit}"),
            Unit::Of(unit) => format!("{value:.2} {unit}"),
        }
    }
}
