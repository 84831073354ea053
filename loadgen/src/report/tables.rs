//! Results as tables, which the terminal and the page both show.

use serde_json::Value;

use super::baseline::Comparison;
use super::figures::Percentiles;
use super::key_figures::key_figures;
use super::model::Report;
use super::results::{Group, Layout, Results, Values};
use super::rows::{self, LabelledValues, UNMEASURED, percent};

const PERCENTILES: [&str; 5] = ["p50", "p90", "p99", "p99.9", "max"];

/// Rows of cells. The first cell of a row is its label.
pub struct Table {
    pub heading: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Whether the cells are numbers, which line up on the right.
    pub numeric: bool,
}

/// Runs under their headings.
type Columns<'a> = Vec<(String, &'a Report)>;

impl Results {
    /// None is empty.
    pub(super) fn figure_tables(&self) -> Vec<Table> {
        let mut tables = match self.layout() {
            Layout::Searches => {
                self.groups.iter().map(|group| curve(group, self.groups.len() > 1)).collect()
            }
            Layout::Comparison(it) => vec![differences(it, self), differing_settings(it, self)],
            Layout::Medians => {
                self.groups.iter().map(|group| medians(group, self.groups.len() > 1)).collect()
            }
            Layout::One(run) => {
                let populations = Vec::from_iter(run.of_populations());
                let (alone, each) = (vec![(String::new(), run)], by_label(&populations));
                vec![
                    distributions(run),
                    side_by_side("Figures", &alone, rows::figures),
                    side_by_side("Server", &alone, rows::server),
                    side_by_side("Populations", &each, |it| {
                        [rows::times(it), rows::figures(it)].concat()
                    }),
                ]
            }
            Layout::SideBySide => {
                let all = self.each_run();
                let parts = [
                    ("Times", rows::times as fn(&Report) -> _),
                    ("Figures", rows::figures),
                    ("Server", rows::server),
                ];
                parts.map(|(title, values)| side_by_side(title, &all, values)).into()
            }
        };
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    pub(super) fn settings_tables(&self) -> Vec<Table> {
        let last = |group: &'_ Group| group.runs.len() - 1;
        let columns: Columns<'_> = match self.layout() {
            Layout::SideBySide => self.each_run(),
            _ if self.groups.len() == 1 => {
                vec![(String::new(), &self.groups[0].runs[last(&self.groups[0])])]
            }
            _ => self
                .groups
                .iter()
                .map(|group| (group.label.clone(), &group.runs[last(group)]))
                .collect(),
        };
        let title = if self.runs().count() > columns.len() { "Last run" } else { "Settings" };
        let populations = Vec::from_iter(columns[columns.len() - 1].1.of_populations());
        let mut tables = vec![
            side_by_side(title, &columns, rows::settings),
            side_by_side("Populations", &by_label(&populations), rows::behaviour),
        ];
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    pub(super) fn each_run(&self) -> Columns<'_> {
        self.groups
            .iter()
            .flat_map(|group| group.runs.iter().map(|run| (self.label(group, run), run)))
            .collect()
    }
}

fn by_label(reports: &[Report]) -> Columns<'_> {
    reports.iter().map(|it| (it.label.clone(), it)).collect()
}

fn row(label: &str, cells: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    std::iter::once(label.to_owned()).chain(cells.into_iter().map(Into::into)).collect()
}

fn side_by_side(title: &str, runs: &Columns<'_>, values: fn(&Report) -> LabelledValues) -> Table {
    let columns: Vec<LabelledValues> = runs.iter().map(|(_, run)| values(run)).collect();
    let mut rows = Vec::new();
    for (index, (label, _)) in columns.first().into_iter().flatten().enumerate() {
        let cells = columns.iter().map(|column| column[index].1.as_deref());
        if cells.clone().any(|cell| cell.is_some()) {
            rows.push(row(label, cells.map(|cell| cell.unwrap_or(UNMEASURED))));
        }
    }
    Table { heading: row(title, runs.iter().map(|(label, _)| label)), rows, numeric: false }
}

fn distributions(run: &Report) -> Table {
    let figures = run.figures();
    let phases = &figures.join_phases_ms;
    let rows = [
        ("Command latency", figures.latency_ms),
        ("Snapshot gap", figures.snapshot_gap_ms),
        ("Join", figures.join_ms),
        ("  handshake", phases.handshake),
        ("  sign-on", phases.sign_on),
        ("  first snapshot", phases.first_snapshot),
        ("Level change", figures.level_change_ms),
        ("Generator lag", figures.generator_lag_ms),
    ];
    let rows = rows.into_iter().filter(|(_, times)| times.max.is_some());
    let rows = rows.map(|(label, Percentiles { p50, p90, p99, p999, max })| {
        row(label, [p50, p90, p99, p999, max].map(milliseconds))
    });
    Table { heading: row("Milliseconds", PERCENTILES), rows: rows.collect(), numeric: true }
}

fn curve(search: &Group, is_named: bool) -> Table {
    let has_metrics = search.runs.iter().any(|run| run.metrics.is_some());
    let rows = search.runs.iter().map(|run| {
        let figures = run.figures();
        let (latency, lag) = (figures.latency_ms, figures.generator_lag_ms);
        let times = [latency.p50, latency.p99, latency.max, lag.p99].map(milliseconds);
        let cpu = has_metrics
            .then(|| milliseconds(run.metrics_figures().and_then(|it| it.cpu_us_per_client_tick)));
        let rest = [
            percent(figures.snapshots.delivered),
            figures.clients.lost.to_string(),
            run.verdict.status.word().to_owned(),
        ];
        row(&run.settings.clients.to_string(), times.into_iter().chain(cpu).chain(rest))
    });
    let columns = ["p50 ms", "p99 ms", "max ms", "own lag p99"]
        .into_iter()
        .chain(has_metrics.then_some("server µs"));
    let title = if is_named { format!("Clients, {}", search.label) } else { "Clients".into() };
    Table {
        heading: row(&title, columns.chain(["snapshots", "lost", "verdict"])),
        rows: rows.collect(),
        numeric: true,
    }
}

fn medians(group: &Group, is_named: bool) -> Table {
    let runs = group.figures();
    let rows = key_figures(group).into_iter().filter_map(|figure| {
        let values = Values::at(&runs, &figure.pointer)?;
        let [median, least, greatest] =
            [values.median(), values.ends().0, values.ends().1].map(|it| figure.show(it));
        let spread = values.spread().map_or(UNMEASURED.into(), |it| format!("{:.1}%", it * 100.0));
        Some(row(&figure.label, [median, least, greatest, spread]))
    });
    let title = format!("Runs: {}", runs.len());
    let title = if is_named { format!("{}. {title}", group.label) } else { title };
    Table {
        heading: row(&title, ["median", "least", "greatest", "spread"]),
        rows: rows.collect(),
        numeric: true,
    }
}

fn differences(comparison: &Comparison, results: &Results) -> Table {
    let rows = comparison.differences.iter().map(|it| {
        let change =
            it.change.map_or(UNMEASURED.into(), |change| format!("{:+.1}%", change * 100.0));
        let noise = match (it.noise, it.within_noise) {
            (Some(noise), Some(true)) if noise > 0.0 => {
                format!("within the noise, ±{:.1}%", noise * 100.0)
            }
            (Some(noise), _) => format!("±{:.1}%", noise * 100.0),
            _ => UNMEASURED.into(),
        };
        it.cells.iter().cloned().chain([change, noise]).collect()
    });
    let labels = results.groups.iter().map(|group| &group.label[..]);
    Table {
        heading: row("Medians", labels.chain(["change", "noise"])),
        rows: rows.collect(),
        numeric: true,
    }
}

fn differing_settings(comparison: &Comparison, results: &Results) -> Table {
    let show = |value: &Value| match value {
        Value::Null => UNMEASURED.into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let rows = comparison
        .settings_that_differ
        .iter()
        .map(|(key, values)| row(key, values.iter().map(show)));
    let labels = results.groups.iter().map(|group| &group.label);
    Table { heading: row("Settings that differ", labels), rows: rows.collect(), numeric: false }
}

fn milliseconds(ms: Option<f64>) -> String {
    ms.map_or(UNMEASURED.into(), |ms| format!("{ms:.2}"))
}
