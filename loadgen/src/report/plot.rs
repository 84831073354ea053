//! What the report's plots show.

use std::borrow::Cow;

use anyhow::Result;

use super::chart::{Axis, Chart, Mark, Panel, Series, Style, plain};
use super::figures::Figure;
use super::model::Report;
use super::results::{Layout, Results};
use super::timeline::Moment;
use super::verdict::Status;
use crate::measure::Durations;
use crate::threshold::Threshold;

const TALL: i32 = 290;
const LOW: i32 = 110;
const PERCENTILE_LABELS: [&str; 7] = ["0%", "90%", "99%", "99.9%", "99.99%", "99.999%", "99.9999%"];
const POINTS_PER_NINE: usize = 40;

/// A run or a population that gets a line of its own.
struct Subject<'a> {
    /// Repeats share a colour, and only the first has a label.
    label: String,
    colour: usize,
    report: Cow<'a, Report>,
}

/// Empty if there is just one run, with one population.
fn subjects(results: &Results) -> Vec<Subject<'_>> {
    let mut all = Vec::new();
    if let Layout::One(run) = results.layout() {
        for (colour, it) in run.of_populations().enumerate() {
            all.push(Subject { label: it.label.clone(), colour, report: Cow::Owned(it) });
        }
        return all;
    }
    for (index, group) in results.groups.iter().enumerate() {
        for (number, run) in group.runs.iter().enumerate() {
            let (label, colour) = match results.groups.len() > 1
                && results.groups.iter().all(|it| it.is_one_load())
            {
                true => (if number == 0 { group.label.clone() } else { String::new() }, index),
                false => (results.label(group, run), all.len()),
            };
            all.push(Subject { label, colour, report: Cow::Borrowed(run) });
        }
    }
    all
}

/// Latency against load for capacity searches, and otherwise the percentile spectrum.
pub fn main(results: &Results) -> Result<String> {
    if results.are_searches() { against_load(results) } else { spectrum(results) }
}

/// Each step to the right is one more nine, so that the tail gets the room.
pub fn spectrum(results: &Results) -> Result<String> {
    let samples = results.runs().map(|run| run.raw.total.latency.count()).max().unwrap_or(0);
    let nines = (samples.max(10).ilog10() as usize).min(PERCENTILE_LABELS.len() - 1);
    let line = |label: &str, colour, durations: &Durations| Series {
        label: label.to_owned(),
        colour,
        style: Style::Line,
        points: (0..=nines * POINTS_PER_NINE)
            .map(|step| step as f64 / POINTS_PER_NINE as f64)
            .map(|x| (x, durations.quantile_ms(1.0 - 0.1_f64.powf(x))))
            .collect(),
    };
    let mut series = Vec::from_iter(
        subjects(results).iter().map(|it| line(&it.label, it.colour, &it.report.raw.total.latency)),
    );
    let mut title = "Command latency by percentile".to_owned();
    if let Layout::One(run) = results.layout() {
        title = format!("Command latency: {}", run.headline());
        series
            .extend(series.is_empty().then(|| line("command latency", 0, &run.raw.total.latency)));
        series.push(line(
            "the generator's own lag, included",
            series.len(),
            &run.raw.total.generator_lag,
        ));
    }
    let label = |x: &f64| PERCENTILE_LABELS[(x.round() as usize).min(nines)].to_owned();
    let axis = Axis { title: "percentile", ticks: nines + 1, label: &label };
    Chart {
        title,
        axis,
        panels: vec![Panel { title: "Milliseconds", series }],
        height: TALL,
        marks: Vec::new(),
    }
    .svg()
}

/// A figure of each interval, and what the legend calls it.
type Reading = (&'static str, fn(&Moment) -> Figure);

/// Each has its title for one run, its title for several, and its readings. Several runs show the first only.
const PANELS: [([&str; 2], &[Reading]); 4] = [
    (["Clients", "Clients"], &[("", |it| Some(it.clients? as f64))]),
    (
        ["Latency, ms", "Latency p99, ms"],
        &[
            ("p99", |it| it.latency_p99_ms),
            ("p50", |it| it.latency_p50_ms),
            ("max", |it| it.latency_max_ms),
        ],
    ),
    (
        ["Loss, %", "Loss down, %"],
        &[("down", |it| Some(it.loss_down? * 100.0)), ("up", |it| Some(it.loss_up? * 100.0))],
    ),
    (
        ["Server tick, ms", "Server tick, mean ms"],
        &[("mean", |it| it.server_tick_mean_ms), ("p99", |it| it.server_tick_p99_ms)],
    ),
];

pub fn over_time(results: &Results) -> Result<String> {
    let steps = |label: &str, colour, report: &Report, read: fn(&Moment) -> Figure| Series {
        label: label.to_owned(),
        colour,
        style: Style::Line,
        points: report
            .moments()
            .flat_map(|it| [(it.start_s, read(&it)), (it.end_s, read(&it))])
            .collect(),
    };
    let has_points = |it: &Series| it.points.iter().any(|point| point.1.is_some());
    let (subjects, last) =
        (subjects(results), results.groups[results.groups.len() - 1].typical_run());
    let panel = |&([alone, together], readings): &([&'static str; 2], &[Reading])| {
        let each = subjects.iter().map(|it| steps(&it.label, it.colour, &it.report, readings[0].1));
        let own = readings
            .iter()
            .enumerate()
            .map(|(colour, &(label, read))| steps(label, colour, last, read));
        // Populations have no server of their own, so there the run's own readings are shown.
        [
            (together, Vec::from_iter(each.filter(has_points))),
            (alone, own.filter(has_points).collect()),
        ]
        .into_iter()
        .find(|(_, series)| !series.is_empty())
        .map(|(title, series)| Panel { title, series })
    };
    let stages = last.settings.stages.timed();
    let stages = stages.map(|(at, it)| Mark {
        at: at.as_secs_f64(),
        label: it.name.clone(),
        is_dashed: false,
    });
    let levels = last.raw.client_counts.levels.iter();
    let levels = levels.map(|it| Mark {
        at: it.at_ms as f64 / 1e3,
        label: format!("level: {}", it.map),
        is_dashed: true,
    });
    Chart {
        title: "Over time".into(),
        axis: Axis { title: "seconds", ticks: 11, label: &plain },
        panels: PANELS.iter().filter_map(panel).collect(),
        height: LOW,
        marks: stages.chain(levels).collect(),
    }
    .svg()
}

fn against_load(results: &Results) -> Result<String> {
    let mut series = Vec::new();
    let most = results.runs().map(|run| run.settings.clients).max().unwrap_or(0) as f64 * 1.03;
    for (colour, group) in results.groups.iter().enumerate() {
        let mut add = |name: &str, style, points: Vec<_>| {
            let label = match (results.groups.len(), style) {
                (2.., Style::Line) => format!("{}: {name}", group.label),
                _ => name.to_owned(),
            };
            series.extend((!points.is_empty()).then_some(Series { label, colour, style, points }));
        };
        let points = |share, wanted: &dyn Fn(bool) -> bool| {
            let runs = group.runs.iter().filter(|run| wanted(run.verdict.status == Status::Passed));
            runs.filter_map(|run| {
                Some((run.settings.clients as f64, Some(run.raw.total.latency.quantile_ms(share)?)))
            })
            .collect()
        };
        add("p99", Style::Line, points(0.99, &|_| true));
        add("p50", Style::Thin, points(0.5, &|_| true));
        add("held", Style::Dots, points(0.99, &|held| held));
        add("not held", Style::Crosses, points(0.99, &|held| !held));
        let rules = group
            .typical_run()
            .verdict
            .thresholds
            .iter()
            .filter_map(|it| it.rule.parse::<Threshold>().ok());
        for (rule, ms) in rules.filter_map(|it| Some((it.to_string(), it.latency_ms()?))) {
            add(&rule, Style::Dashed, vec![(0.0, Some(ms)), (most, Some(ms))]);
        }
    }
    Chart {
        title: "Command latency against load".into(),
        axis: Axis { title: "clients", ticks: 11, label: &plain },
        panels: vec![Panel { title: "Milliseconds", series }],
        height: TALL,
        marks: Vec::new(),
    }
    .svg()
}
