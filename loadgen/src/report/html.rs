//! The report as one page, with no scripts and nothing to fetch.

use anyhow::Result;

use super::plot;
use super::results::{Group, Layout, Results};
use super::tables::Table;
use super::text::conclusion;
use crate::display::printable;

const STYLE: &str = include_str!("page.css");

pub fn page(results: &Results) -> Result<String> {
    let (first, worst) = (&results.groups[0], results.groups.iter().map(Group::status).max());
    let (title, status) = match results.layout() {
        Layout::Searches => ("Capacity".to_owned(), None),
        Layout::One(run) => (run.headline(), worst),
        Layout::Comparison(it) => (
            format!("{} against {}", results.groups[1].label, first.label),
            Some(it.verdict.status),
        ),
        Layout::Medians if results.groups.len() == 1 => {
            (format!("{}, {} times", first.typical_run().headline(), first.runs.len()), worst)
        }
        Layout::Medians | Layout::SideBySide => (format!("{} runs", results.runs().count()), worst),
    };
    let (title, verdict_class) = (escape(&title), status.unwrap_or_default().word());
    let conclusion = conclusion(results)
        .iter()
        .map(|line| {
            format!(
                "<p{}>{}</p>",
                if line.starts_with(' ') { " class=\"detail\"" } else { "" },
                escape(line.trim())
            )
        })
        .collect::<String>();
    let main_plot = plot::main(results)?;
    let second_plot =
        if results.are_searches() { plot::spectrum(results)? } else { plot::over_time(results)? };
    let [figures, settings] = [results.figure_tables(), results.settings_tables()]
        .map(|tables| String::from_iter(tables.iter().map(table)));
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>loadgen: {title}</title>
<style>{STYLE}</style>
<h1>{title}</h1>
<div class="verdict {verdict_class}">{conclusion}</div>
<figure>{main_plot}<figcaption>Command latency runs from a command's planned send time to the
first snapshot that includes its effect, so it holds every wait on the way.</figcaption></figure>
<figure>{second_plot}</figure>
{figures}{settings}</html>
"#
    ))
}

fn table(table: &Table) -> String {
    let row = |cells: &[String], tag: &str| {
        let cells: String =
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
        format!("<tr>{cells}</tr>\n")
    };
    let class = if table.numeric { "numbers" } else { "facts" };
    let body: String = table.rows.iter().map(|cells| row(cells, "td")).collect();
    format!("<table class=\"{class}\">\n{}{body}</table>\n", row(&table.heading, "th"))
}

/// For use between tags. Nothing foreign ever goes into an attribute.
fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
