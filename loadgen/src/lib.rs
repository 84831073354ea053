//! An open-loop load generator and latency benchmark for Headwater servers.
//!
//! `swarm` is the clients and what they measure, free of I/O. `run` gives swarms threads, a
//! clock and the sockets of `net`, and turns their measurements into a `report`.

mod capacity;
mod display;
#[allow(missing_docs)]
mod measure;
mod net;
#[allow(missing_docs)]
mod options;
#[allow(missing_docs)]
mod report;
mod run;
#[allow(missing_docs)]
mod swarm;
mod threshold;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use display::{say, warn};
use options::{Cli, Command, Outputs, ReportOptions, RunOptions};
use report::{Results, Status};
use run::Interrupt;

/// What the tests that put a swarm against a virtual server need. Any release may change it.
#[doc(hidden)]
pub mod unstable {
    pub use crate::measure::Window;
    pub use crate::options::{Scenario, parse_run};
    pub use crate::report::{Figures, Report, Status};
    pub use crate::run::describe::settings;
    pub use crate::swarm::{Positions, Swarm, WorkerShare};
}

/// Does what the process's command line asks.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(options) => run_once(&options),
        Command::Capacity(options) => capacity::run(&options),
        Command::Report(options) => show_saved(&options),
    };
    let status = outcome.unwrap_or_else(|error| {
        warn(&format!("{error:#}"));
        Status::Aborted
    });
    status.exit_code().into()
}

fn run_once(options: &RunOptions) -> Result<Status> {
    options
        .outputs
        .paths()
        .chain(options.record.as_deref())
        .try_for_each(report::check_writable)?;
    let report = run::run(options, &Interrupt::on_signals()?)?;
    let verdict = report.verdict.clone();
    if verdict.status == Status::Aborted {
        verdict.reasons.iter().for_each(|reason| warn(reason));
        Results::from(report).save(&options.outputs)?;
    } else {
        publish(&report.into(), &options.outputs)?;
    }
    Ok(verdict.status)
}

fn show_saved(options: &ReportOptions) -> Result<Status> {
    let mut results = Results::default();
    for path in &options.files {
        let saved = report::load(path)?;
        if options.merge && saved.runs.len() > 1 {
            bail!("{} holds runs that followed each other, which cannot be merged", path.display());
        }
        results.runs.extend(saved.runs);
        results.capacity = saved.capacity.filter(|_| options.files.len() == 1 && !options.merge);
    }
    if options.merge {
        let (sum, warning) = report::merge(results.runs)?;
        warning.inspect(|warning| warn(warning));
        results = sum.into();
    }
    results.runs.iter_mut().for_each(|run| run.apply(&options.thresholds));
    publish(&results, &options.outputs)?;
    let worst = results.runs.iter().map(|run| run.verdict.status).max();
    Ok(worst.filter(|_| !options.thresholds.is_empty()).unwrap_or_default())
}

fn publish(results: &Results, outputs: &Outputs) -> Result<()> {
    say("");
    report::text::summary(results).iter().for_each(|line| say(line));
    results.save(outputs)
}
