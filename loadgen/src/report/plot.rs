//! Plots of command latency, as SVG.

use anyhow::Result;
use plotters::prelude::*;

use super::model::{Report, Results};
use crate::display::printable;
use crate::measure::Durations;

const SIZE: (u32, u32) = (880, 400);
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x1f, 0x29, 0x33);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);
/// From Okabe and Ito's palette, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
];
const PERCENTILE_LABELS: [&str; 7] = ["0%", "90%", "99%", "99.9%", "99.99%", "99.999%", "99.9999%"];
const POINTS_PER_NINE: usize = 40;

struct Series {
    label: String,
    /// The second coordinate is in milliseconds.
    points: Vec<(f64, f64)>,
}

struct Axis<'a> {
    title: &'a str,
    ticks: usize,
    label: &'a dyn Fn(&f64) -> String,
}

/// Latency against load for a capacity search, and otherwise the percentile spectrum.
pub fn main(results: &Results) -> Result<String> {
    match results.capacity {
        Some(_) => against_load(&results.runs),
        None => spectrum(&results.runs),
    }
}

/// Each step to the right is one more nine, so that the tail gets the room.
pub fn spectrum(runs: &[Report]) -> Result<String> {
    let samples = runs.iter().map(|run| run.raw.total.latency.count()).max().unwrap_or(0);
    let nines = (samples.max(10).ilog10() as usize).min(PERCENTILE_LABELS.len() - 1);
    let series = |label: &str, durations: &Durations| Series {
        label: label.to_owned(),
        points: (0..=nines * POINTS_PER_NINE)
            .map(|step| step as f64 / POINTS_PER_NINE as f64)
            .filter_map(|x| Some((x, durations.quantile_ms(1.0 - 0.1_f64.powf(x))?)))
            .collect(),
    };
    let (title, all_series) = match runs {
        [run] => (
            format!("Command latency: {}", run.headline()),
            vec![
                series("command latency", &run.raw.total.latency),
                series("the generator's own lag, included", &run.raw.total.generator_lag),
            ],
        ),
        _ => (
            "Command latency by percentile".to_owned(),
            runs.iter().map(|run| series(&run.label, &run.raw.total.latency)).collect(),
        ),
    };
    let label = |x: &f64| PERCENTILE_LABELS[(x.round() as usize).min(nines)].to_owned();
    draw(&title, &Axis { title: "percentile", ticks: nines + 1, label: &label }, &all_series)
}

pub fn timeline(runs: &[Report]) -> Result<String> {
    let series = |label: String, run: &Report, share: f64| {
        let steps = run.raw.intervals.iter().enumerate().filter_map(|(index, latency)| {
            let (start, length) = run.window.interval(index);
            let ms = latency.quantile_ms(share)?;
            Some([(start.as_secs_f64(), ms), ((start + length).as_secs_f64(), ms)])
        });
        Series { label, points: steps.flatten().collect() }
    };
    let all_series: Vec<_> = match runs {
        [run] => [("p50", 0.5), ("p99", 0.99), ("max", 1.0)]
            .map(|(label, share)| series(label.to_owned(), run, share))
            .into(),
        _ => runs.iter().map(|run| series(format!("{}, p99", run.label), run, 0.99)).collect(),
    };
    draw(
        "Command latency over time",
        &Axis { title: "seconds", ticks: 11, label: &plain },
        &all_series,
    )
}

fn against_load(runs: &[Report]) -> Result<String> {
    let all_series = [("p50", 0.5), ("p99", 0.99)].map(|(label, share)| {
        let point = |run: &Report| {
            Some((run.settings.clients as f64, run.raw.total.latency.quantile_ms(share)?))
        };
        Series { label: label.to_owned(), points: runs.iter().filter_map(point).collect() }
    });
    draw(
        "Command latency against load",
        &Axis { title: "clients", ticks: 11, label: &plain },
        &all_series,
    )
}

fn plain(value: &f64) -> String {
    ((value * 1e3).round() / 1e3).to_string()
}

fn draw(title: &str, axis: &Axis, all_series: &[Series]) -> Result<String> {
    let points = all_series.iter().flat_map(|series| &series.points);
    let (right, top) = points.fold((1.0, 1.0), |(right, top), &(x, y)| (x.max(right), y.max(top)));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(printable(title), (FONT, 21, &INK))
            .margin(12)
            .margin_right(36)
            .x_label_area_size(46)
            .y_label_area_size(60)
            // The room above the lines is for the legend.
            .build_cartesian_2d(0.0..right, 0.0..top * 1.3)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style((FONT, 16, &INK))
            .x_desc(axis.title)
            .x_labels(axis.ticks)
            .x_label_formatter(axis.label)
            .y_desc("milliseconds")
            .y_labels(8)
            .y_label_formatter(&plain)
            .draw()?;
        let colours = [1.0, 0.4].map(|opacity| COLOURS.map(|colour| colour.mix(opacity)));
        for (series, colour) in all_series.iter().zip(colours.as_flattened().iter().cycle()) {
            let style = colour.stroke_width(2);
            chart
                .draw_series(LineSeries::new(series.points.iter().copied(), style))?
                .label(printable(&series.label))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font((FONT, 16, &INK))
            .background_style(WHITE.mix(0.85))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}
