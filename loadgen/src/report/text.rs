//! The closing tables on the terminal.

use super::model::{Capacity, Limit};
use super::results::{Group, GroupKind, Layout, Results};
use super::tables::Table;

/// The lines to print.
pub fn summary(results: &Results) -> Vec<String> {
    let headlines = match results.layout() {
        _ if results.are_searches() => Vec::new(),
        Layout::SideBySide => results
            .each_run()
            .iter()
            .map(|(label, run)| format!("{label}: {}", run.headline()))
            .collect(),
        _ => results
            .groups
            .iter()
            .map(|group| prefix(results, group) + &group.typical_run().headline())
            .collect(),
    };
    let mut paragraphs = Vec::from_iter(Some(headlines).filter(|it| !it.is_empty()));
    paragraphs.extend(results.figure_tables().iter().map(lay_out));
    paragraphs.push(conclusion(results));
    paragraphs.join(&String::new())
}

/// The verdicts with their reasons, or what each search found.
pub(super) fn conclusion(results: &Results) -> Vec<String> {
    let of_group = |group: &Group| match &group.kind {
        GroupKind::Search(capacity) => vec![prefix(results, group) + &capacity.sentence()],
        _ => group.verdict().lines(&prefix(results, group)),
    };
    match results.layout() {
        Layout::Comparison(comparison) => comparison.verdict.lines(""),
        Layout::SideBySide => results
            .each_run()
            .iter()
            .flat_map(|(label, run)| run.verdict.lines(&format!("{label}: ")))
            .collect(),
        _ => results.groups.iter().flat_map(of_group).collect(),
    }
}

fn prefix(results: &Results, group: &Group) -> String {
    if results.groups.len() > 1 { format!("{}: ", group.label) } else { String::new() }
}

impl Capacity {
    fn sentence(&self) -> String {
        let clients = self.clients;
        match self.limited_by {
            Limit::Server => {
                format!("The server holds {clients} clients. The server gave out first.")
            }
            Limit::Generator => {
                format!(
                    "The server holds at least {clients} clients. The generator gave out first."
                )
            }
            Limit::Admission => format!("The server holds {clients} clients, and admits no more."),
            Limit::Search => {
                format!("The server holds at least {clients} clients. No more were tried.")
            }
        }
    }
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
