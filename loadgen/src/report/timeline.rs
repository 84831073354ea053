//! A run interval by interval, for the plot over time and for the CSV.

use anyhow::Result;
use serde::Serialize;

use super::figures::{Figure, loss_down, ratio};
use super::model::Report;
use super::results::Results;
use crate::display::printable;

/// One interval. The fields' names are the CSV's columns.
#[derive(Serialize)]
pub struct Moment {
    pub start_s: f64,
    pub end_s: f64,
    pub start_unix_ms: u64,
    /// The stage at its start, and the map that a level change in it has led to.
    pub stage: String,
    pub level_change: String,
    pub clients: Option<u64>,
    pub latency_p50_ms: Figure,
    pub latency_p99_ms: Figure,
    pub latency_max_ms: Figure,
    pub loss_up: Figure,
    pub loss_down: Figure,
    pub server_tick_mean_ms: Figure,
    pub server_tick_p99_ms: Figure,
    pub server_cpu_us_per_client_tick: Figure,
}

impl Report {
    pub(super) fn moments(&self) -> impl Iterator<Item = Moment> {
        self.raw.intervals.iter().enumerate().map(|(index, latency)| {
            let (start, length) = self.window.interval(index);
            let span_ms = start.as_millis() as u64..(start + length).as_millis() as u64;
            let stage = self.settings.stages.timed().take_while(|&(from, _)| from <= start).last();
            let level =
                self.raw.client_counts.levels.iter().rfind(|it| span_ms.contains(&it.at_ms));
            let traffic = self.raw.traffic.get(index);
            let server = self.metrics.as_ref().and_then(|it| it.intervals.get(index));
            Moment {
                start_s: span_ms.start as f64 / 1e3,
                end_s: span_ms.end as f64 / 1e3,
                start_unix_ms: self.window.start_unix_ms + span_ms.start,
                stage: stage.map_or(String::new(), |(_, it)| as_text(&it.name)),
                level_change: level.map_or(String::new(), |it| as_text(&it.map)),
                clients: traffic.map(|it| it.clients),
                latency_p50_ms: latency.quantile_ms(0.5),
                latency_p99_ms: latency.quantile_ms(0.99),
                latency_max_ms: latency.quantile_ms(1.0),
                loss_up: traffic.and_then(|it| ratio(it.lost_up, it.datagrams_up as f64)),
                loss_down: traffic.and_then(|it| loss_down(it.lost_down, it.datagrams_down)),
                server_tick_mean_ms: server.and_then(|it| it.mean_tick_ms()),
                server_tick_p99_ms: server.and_then(|it| it.ticks.quantile_ms(0.99)),
                server_cpu_us_per_client_tick: server.and_then(|it| it.cpu_us_per_client_tick()),
            }
        })
    }
}

#[derive(Serialize)]
struct Whose {
    run: String,
    /// Empty for all clients together.
    population: String,
}

pub fn csv(results: &Results) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (label, run) in results.each_run() {
        let mut write = |population: &str, report: &Report| {
            let whose = Whose { run: as_text(&label), population: as_text(population) };
            report.moments().try_for_each(|moment| writer.serialize((&whose, moment)))
        };
        write("", run)?;
        run.of_populations().try_for_each(|it| write(&it.label, &it))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}
