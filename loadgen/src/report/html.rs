//! The report as one page, with no scripts and nothing to fetch.

use anyhow::Result;

use super::model::Results;
use super::plot;
use super::rows::Table;
use super::text::conclusion;
use crate::display::printable;

const STYLE: &str = include_str!("page.css");

pub fn page(results: &Results) -> Result<String> {
    let title = escape(&match (&results.capacity, &results.runs[..]) {
        (Some(_), _) => "Capacity".to_owned(),
        (None, [run]) => run.headline(),
        (None, runs) => format!("{} runs", runs.len()),
    });
    let worst = results.runs.iter().map(|run| run.verdict.status).max();
    let verdict_class = worst.filter(|_| results.capacity.is_none()).unwrap_or_default().word();
    let conclusion =
        conclusion(results).iter().map(|line| escape(line)).collect::<Vec<_>>().join("\n");
    let main_plot = plot::main(results)?;
    let second_plot = match results.capacity {
        Some(_) => plot::spectrum(&results.runs)?,
        None => plot::timeline(&results.runs)?,
    };
    let figures: String = results.figure_tables().iter().map(table).collect();
    let settings = table(&results.settings_table());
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
<p class="verdict {verdict_class}">{conclusion}</p>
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
