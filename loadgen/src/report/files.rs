//! Reports on disk.
//!
//! ```text
//! one run       { "schema": 1, <the figures>, <the fields of a Report> }
//! several runs  { "schema": 1, "capacity": {…} or null, "runs": [ <one run>, … ] }
//! repeats       several runs, and <the figures' medians>, "spread", "repeats" and "verdict"
//! several files several runs, and "groups", which says how many of the runs each file had
//! ```
//!
//! The figures are written for scripts and never read back. The schema number changes only if a
//! key changes its meaning, and then [`load`] learns to convert the old form.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::IntervalLogWriterBuilder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::baseline::Comparison;
use super::figures::Figures;
use super::model::{Capacity, Report};
use super::results::{Group, GroupKind, Results, Values, combined};
use super::verdict::Verdict;
use super::{html, plot, timeline};
use crate::options::{Outputs, STANDARD_OUTPUT};
use crate::text_file;

const SCHEMA: u64 = 1;
const MAX_FILE_MIB: u64 = 256;
/// In one report, merged or not.
pub const MAX_POPULATIONS: usize = 256;
const MAX_RUNS: usize = 1024;
/// Intervals in one report, merged or not.
pub const MAX_INTERVALS: usize = 4096;
/// The year 9999, beyond which a date cannot be printed.
const MAX_UNIX_MS: u64 = 253_402_300_799_000;

#[derive(Serialize)]
struct SavedRun<'a> {
    schema: u64,
    #[serde(flatten)]
    figures: Figures,
    #[serde(flatten)]
    report: &'a Report,
}

#[derive(Serialize)]
struct SavedRuns<'a> {
    schema: u64,
    #[serde(flatten)]
    summary: Value,
    capacity: Option<&'a Capacity>,
    runs: Vec<SavedRun<'a>>,
}

#[derive(Serialize)]
struct Compared<'a, Saved> {
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<&'a Comparison>,
    #[serde(flatten)]
    saved: Saved,
}

/// What a file says of runs that belong together. One that has a single group says it at its top.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct GroupHeader {
    label: String,
    run_count: Option<usize>,
    capacity: Option<Capacity>,
    /// That of repeats.
    verdict: Option<Verdict>,
}

impl GroupHeader {
    fn of(group: &Group) -> Self {
        Self {
            label: group.label.clone(),
            run_count: Some(group.runs.len()),
            capacity: if let GroupKind::Search(it) = &group.kind { Some(it.clone()) } else { None },
            verdict: group.is_repeated().then(|| group.verdict().clone()),
        }
    }

    fn with(self, runs: Vec<Report>) -> Group {
        let kind = self.capacity.map(GroupKind::Search).or(self.verdict.map(GroupKind::Repeats));
        Group { label: self.label, runs, kind: kind.unwrap_or(GroupKind::Runs) }
    }
}

impl Outputs {
    pub fn check_writable(&self) -> Result<()> {
        self.paths().filter(|path| *path != Path::new(STANDARD_OUTPUT)).try_for_each(check_writable)
    }
}

/// Finds out before a run, and not after it, that a file cannot be written. Changes nothing.
pub fn check_writable(path: &Path) -> Result<()> {
    let outcome = match fs::metadata(path) {
        // Opening a pipe would wait for its reader, and closing it would end its input.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => File::options().write(true).open(path).map(drop),
        Err(_) => File::create(path).and_then(|_| fs::remove_file(fs::canonicalize(path)?)),
    };
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

impl Results {
    /// Writes every file that was asked for, even if one of them fails.
    pub fn save(&self, outputs: &Outputs) -> Result<()> {
        let write = |path: &Option<PathBuf>, render: fn(&Self) -> Result<String>| {
            let Some(path) = path else { return Ok(()) };
            let written = render(self).and_then(|text| match path == Path::new(STANDARD_OUTPUT) {
                true => Ok(std::io::stdout().write_all(text.as_bytes())?),
                false => Ok(fs::write(path, text)?),
            });
            written.with_context(|| format!("cannot write {}", path.display()))
        };
        write(&outputs.json, Self::to_json)
            .and(write(&outputs.hdr, Self::to_interval_log))
            .and(write(&outputs.html, html::page))
            .and(write(&outputs.svg, plot::main))
            .and(write(&outputs.csv, timeline::csv))
    }

    /// A comparison is saved with the report that it judges, which can then be the next baseline.
    fn to_json(&self) -> Result<String> {
        let comparison = self.comparison.as_ref();
        let groups = &self.groups[usize::from(comparison.is_some())..];
        let runs = groups.iter().flat_map(|group| &group.runs);
        let runs = Vec::from_iter(runs.map(|report| SavedRun {
            schema: SCHEMA,
            figures: report.figures(),
            report,
        }));
        let (summary, capacity) = match (groups, &runs[..]) {
            ([Group { kind: GroupKind::Runs, .. }], [saved]) => {
                return Ok(serde_json::to_string_pretty(&Compared { comparison, saved })? + "\n");
            }
            ([Group { kind: GroupKind::Search(capacity), .. }], _) => (json!({}), Some(capacity)),
            ([group], _) if group.is_repeated() => (summary_of_repeats(group), None),
            _ => (json!({"groups": Vec::from_iter(groups.iter().map(GroupHeader::of))}), None),
        };
        let saved = SavedRuns { schema: SCHEMA, summary, capacity, runs };
        Ok(serde_json::to_string_pretty(&Compared { comparison, saved })? + "\n")
    }

    /// Values are nanoseconds and the maximum column is milliseconds, as other readers assume.
    fn to_interval_log(&self) -> Result<String> {
        let mut runs: Vec<_> = self.runs().collect();
        runs.sort_by_key(|run| run.window.start_unix_ms);
        let base = runs.first().context("there is no run")?.window.start();
        let (mut text, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
        let mut log = IntervalLogWriterBuilder::new()
            .add_comment("[Command latency in nanoseconds, measured by loadgen]")
            .with_start_time(base)
            .with_base_time(base)
            .with_max_value_divisor(1e6)
            .begin_log_with(&mut text, &mut serializer)?;
        for run in runs {
            let offset = run.window.start().duration_since(base)?;
            for (index, latency) in run.raw.intervals.iter().enumerate() {
                let (start, length) = run.window.interval(index);
                log.write_histogram(latency.nanoseconds(), offset + start, length, None)?;
            }
        }
        Ok(String::from_utf8(text)?)
    }
}

fn summary_of_repeats(group: &Group) -> Value {
    let figures = group.figures();
    let figures = Vec::from_iter(&figures);
    let mut summary = combined(&figures, |values| Some(values.median()));
    summary["spread"] = combined(&figures, Values::spread);
    summary["repeats"] = figures.len().into();
    summary["verdict"] = json!(group.verdict());
    summary["settings"] = json!(group.typical_run().settings);
    summary
}

/// Opens what `--json` saved, in this release or an earlier one: the groups of each file. They are
/// named for their files, with the folders where the names alone are alike.
pub fn load_all(paths: &[&Path]) -> Result<Vec<Vec<Group>>> {
    let load = |&path: &&Path| {
        let text = text_file::read(path, MAX_FILE_MIB).map_err(|message| anyhow!(message))?;
        let mut groups = parse(&text).with_context(|| format!("cannot read {}", path.display()))?;
        let has_namesake =
            paths.iter().any(|&other| other != path && other.file_stem() == path.file_stem());
        let name =
            if has_namesake { path.as_os_str() } else { path.file_stem().unwrap_or_default() };
        for group in &mut groups {
            if group.label.is_empty() {
                group.label = name.to_string_lossy().into();
            }
            group.label_runs();
        }
        Ok(groups)
    };
    paths.iter().map(load).collect()
}

fn parse(text: &str) -> Result<Vec<Group>> {
    const FOREIGN: &str = "it is not a report that loadgen saved with --json";
    let mut json: Value = serde_json::from_str(text).context(FOREIGN)?;
    make_whole_numbers_integers(&mut json);
    match json.get("schema").and_then(Value::as_u64) {
        Some(SCHEMA) => {}
        Some(newer) if newer > SCHEMA => {
            bail!("it has schema {newer}, which needs a newer loadgen")
        }
        _ => bail!("{FOREIGN}: it has no \"schema\": {SCHEMA}"),
    }
    ensure!(json["runs"].get(MAX_RUNS).is_none(), "it has over {MAX_RUNS} runs");
    let (mut runs, headers) = match (json.get("runs"), json.get("groups")) {
        (None, _) => (vec![Report::deserialize(&json)?], vec![GroupHeader::default()]),
        (Some(runs), None) => (Vec::deserialize(runs)?, vec![GroupHeader::deserialize(&json)?]),
        (Some(runs), Some(groups)) => (Vec::deserialize(runs)?, Vec::deserialize(groups)?),
    };
    ensure!(!runs.is_empty(), "it holds no run");
    ensure!(runs.iter().all(is_sound), "its window, intervals or populations are damaged");
    let mut groups = Vec::new();
    for header in headers {
        let count = header.run_count.unwrap_or(runs.len());
        ensure!((1..=runs.len()).contains(&count), "its groups do not fit its runs");
        groups.push(header.with(runs.drain(..count).collect()));
    }
    ensure!(runs.is_empty(), "its groups do not fit its runs");
    Ok(groups)
}

/// Some programs that rewrite JSON have only floats, and write 1 as 1.0.
fn make_whole_numbers_integers(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 1e18) {
                *number = (whole as i64).into();
            }
        }
        _ => {}
    }
}

fn is_sound(Report { window, raw, populations, metrics, .. }: &Report) -> bool {
    let mut raws = populations.iter().map(|it| &it.raw).chain([raw]);
    window.start_unix_ms <= window.end_unix_ms
        && window.end_unix_ms <= MAX_UNIX_MS
        && window.interval_ms > 0
        && populations.len() <= MAX_POPULATIONS
        && raws.all(|it| it.intervals.len().max(it.traffic.len()) <= MAX_INTERVALS)
        && metrics.as_ref().is_none_or(|it| it.intervals.len() <= MAX_INTERVALS)
}
