//! Reports on disk.
//!
//! ```text
//! one run       { "schema": 1, <the figures>, <the fields of a Report> }
//! several runs  { "schema": 1, "capacity": {…} or null, "runs": [ <one run>, … ] }
//! ```
//!
//! The figures are written for scripts and never read back. The schema number changes only if a
//! key changes its meaning, and then [`load`] learns to convert the old form.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::IntervalLogWriterBuilder;
use serde::{Deserialize, Serialize};

use super::figures::Figures;
use super::model::{Capacity, Report, Results};
use super::{html, plot};
use crate::options::Outputs;

const SCHEMA: u64 = 1;
const MAX_FILE_BYTES: u64 = 64 << 20;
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

#[derive(Serialize, Deserialize)]
struct SavedRuns<Run> {
    schema: u64,
    capacity: Option<Capacity>,
    runs: Vec<Run>,
}

impl Outputs {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.json, &self.hdr, &self.html, &self.svg]
            .into_iter()
            .filter_map(|path| path.as_deref())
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
        let write = |path: &Option<std::path::PathBuf>, render: fn(&Self) -> Result<String>| {
            let Some(path) = path else { return Ok(()) };
            let written = render(self).and_then(|text| Ok(fs::write(path, text)?));
            written.with_context(|| format!("cannot write {}", path.display()))
        };
        write(&outputs.json, Self::to_json)
            .and(write(&outputs.hdr, Self::to_interval_log))
            .and(write(&outputs.html, html::page))
            .and(write(&outputs.svg, plot::main))
    }

    fn to_json(&self) -> Result<String> {
        let runs = self.runs.iter();
        let runs: Vec<_> = runs
            .map(|report| SavedRun { schema: SCHEMA, figures: report.figures(), report })
            .collect();
        let text = match (&runs[..], self.capacity.clone()) {
            ([run], None) => serde_json::to_string_pretty(run),
            (_, capacity) => {
                serde_json::to_string_pretty(&SavedRuns { schema: SCHEMA, capacity, runs })
            }
        };
        Ok(text? + "\n")
    }

    /// Values are nanoseconds and the maximum column is milliseconds, as other readers assume.
    fn to_interval_log(&self) -> Result<String> {
        let mut runs: Vec<_> = self.runs.iter().collect();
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

/// Opens what `--json` saved, in this release or an earlier one.
pub fn load(path: &Path) -> Result<Results> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is over {} MiB", MAX_FILE_BYTES >> 20);
        parse(&headwater_protocol::text_file::decode(&bytes))
    };
    let mut results = read().with_context(|| format!("cannot read {}", path.display()))?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let several = results.runs.len() > 1 || results.capacity.is_some();
    for run in &mut results.runs {
        run.label =
            if several { format!("{} clients", run.settings.clients) } else { name.to_string() };
    }
    Ok(results)
}

fn parse(text: &str) -> Result<Results> {
    const FOREIGN: &str = "it is not a report that loadgen saved with --json";
    let json: serde_json::Value = serde_json::from_str(text).context(FOREIGN)?;
    match json.get("schema").and_then(serde_json::Value::as_u64) {
        Some(SCHEMA) => {}
        Some(newer) if newer > SCHEMA => {
            bail!("it has schema {newer}, which needs a newer loadgen")
        }
        _ => bail!(FOREIGN),
    }
    let results = if json.get("runs").is_some() {
        let SavedRuns { capacity, runs, .. } = SavedRuns::deserialize(json)?;
        Results { runs, capacity }
    } else {
        Report::deserialize(json)?.into()
    };
    ensure!(!results.runs.is_empty(), "it holds no run");
    for run in &results.runs {
        let (window, intervals) = (run.window, run.raw.intervals.len());
        let is_sound = window.start_unix_ms <= window.end_unix_ms
            && window.end_unix_ms <= MAX_UNIX_MS
            && window.interval_ms > 0
            && intervals <= MAX_INTERVALS;
        ensure!(is_sound, "its window is damaged");
    }
    Ok(results)
}
