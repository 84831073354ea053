//! The closing tables on the terminal.

use super::model::{Report, Results};
use super::rows::Table;

/// The lines to print.
pub fn summary(results: &Results) -> Vec<String> {
    let mut paragraphs = Vec::new();
    match (&results.capacity, &results.runs[..]) {
        (Some(_), _) => {}
        (None, [run]) => paragraphs.push(vec![run.headline()]),
        (None, runs) => paragraphs
            .push(runs.iter().map(|run| format!("{}: {}", run.label, run.headline())).collect()),
    }
    let tables = results.figure_tables();
    paragraphs.extend(tables.iter().filter(|table| !table.rows.is_empty()).map(lay_out));
    paragraphs.push(conclusion(results));
    paragraphs.join(&String::new())
}

/// The verdict of each run with its reasons, or what a search found.
pub fn conclusion(results: &Results) -> Vec<String> {
    match (&results.capacity, &results.runs[..]) {
        (Some(capacity), _) => vec![capacity.sentence()],
        (None, [run]) => verdict(run, ""),
        (None, runs) => {
            runs.iter().flat_map(|run| verdict(run, &format!("{}: ", run.label))).collect()
        }
    }
}

fn verdict(run: &Report, prefix: &str) -> Vec<String> {
    let verdict = &run.verdict;
    let met = verdict.thresholds.iter().filter(|threshold| threshold.passed);
    let met = met.map(|threshold| format!("  Threshold {} passed", threshold.rule));
    let reasons = verdict.reasons.iter().map(|reason| format!("  {reason}"));
    [format!("{prefix}{}", verdict.status.word())].into_iter().chain(reasons).chain(met).collect()
}

fn lay_out(table: &Table) -> Vec<String> {
    let rows = || std::iter::once(&table.heading).chain(&table.rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..table.heading.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if table.numeric && column > 0 { padding + cell } else { cell.clone() + &padding }
        });
        cells.collect::<Vec<_>>().join("   ").trim_end().to_owned()
    };
    rows().map(line).collect()
}
