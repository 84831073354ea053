//! `loadgen run` and `loadgen report`, and the exit status of every command.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::bot::BotMaker;
use crate::capacity;
use crate::display::{self, say, warn};
use crate::options::{Command, Outputs, ReportOptions, RunOptions};
use crate::plan::UsageError;
use crate::report::{self, Comparison, Group, Results, Status};
use crate::run::{self, Interrupt};

const USAGE_STATUS: u8 = 2;

pub fn execute(words: impl Iterator<Item = OsString>, bots: Option<BotMaker>) -> ExitCode {
    let mut command = match Command::parse(words) {
        Ok(command) => command,
        Err(error) => {
            error.print().ok();
            return (error.exit_code() as u8).into();
        }
    };
    display::set_stdout_taken(command.outputs().on_standard_output() > 0);
    let outcome = match &mut command {
        Command::Run(options) => {
            options.load.bots = bots;
            run(options)
        }
        Command::Capacity(options) => {
            options.load.bots = bots;
            capacity::run(options)
        }
        Command::Report(options) => show_saved(options),
    };
    match outcome {
        Ok(status) => status.exit_code().into(),
        Err(error) => {
            warn(&format!("{error:#}"));
            if error.is::<UsageError>() { USAGE_STATUS } else { Status::Aborted.exit_code() }.into()
        }
    }
}

fn run(options: &RunOptions) -> Result<Status> {
    options.outputs.check_writable()?;
    options.record.as_deref().map(report::check_writable).transpose()?;
    let interrupt = Interrupt::on_signals()?;
    let (mut group, failure) = match options.repeat {
        1 => (Group::of(run::run(options, &interrupt)?), None),
        _ => repeat(options, &interrupt)?,
    };
    if group.runs.iter().all(|run| run.verdict.status == Status::Aborted) {
        group.runs.iter().flat_map(|run| &run.verdict.reasons).for_each(|reason| warn(reason));
        Results::from(group).save(&options.outputs)?;
        return Ok(Status::Aborted);
    }
    group.apply(&options.load.thresholds);
    let status = group.status();
    publish(&group.into(), &options.outputs)?;
    failure.map_or(Ok(status), Err)
}

/// If the server dies on the way, the earlier runs come with that error.
fn repeat(options: &RunOptions, interrupt: &Interrupt) -> Result<(Group, Option<anyhow::Error>)> {
    let (mut options, mut runs, mut failure) = (options.clone(), Vec::new(), None);
    for number in 1..=options.repeat {
        say(&format!("Run {number} of {}", options.repeat));
        match run::run(&options, interrupt) {
            // A run that was cut short would not be like the others.
            Ok(_) if interrupt.is_raised() && number > 1 => break,
            Ok(report) => runs.push(report),
            Err(error) if runs.is_empty() => return Err(error),
            Err(error) => failure = Some(error),
        }
        let is_aborted = runs.last().is_some_and(|run| run.verdict.status == Status::Aborted);
        if number == options.repeat || is_aborted || failure.is_some() || interrupt.is_raised() {
            break;
        }
        options.start_at = None;
        std::thread::sleep(run::PAUSE);
    }
    Ok((Group::of_repeats(runs), failure))
}

fn show_saved(options: &ReportOptions) -> Result<Status> {
    let paths =
        Vec::from_iter(options.baseline.iter().chain(&options.files).map(|it| it.as_path()));
    let mut files = report::load_all(&paths)?;
    let baseline = options.baseline.as_ref().map(|_| files.remove(0));
    let mut groups = files.concat();
    if options.merge {
        if let Some(group) = groups.iter().find(|group| group.runs.len() > 1) {
            bail!("{} holds runs that followed each other, which cannot be merged", group.label);
        }
        let (sum, warnings) =
            report::merge(groups.into_iter().flat_map(|group| group.runs).collect())?;
        warnings.iter().for_each(|warning| warn(warning));
        groups = vec![Group::of(sum)];
    }
    groups.iter_mut().for_each(|group| group.apply(&options.thresholds));
    let mut status =
        groups.iter().map(Group::status).max().filter(|_| !options.thresholds.is_empty());

    let results = match baseline {
        None => Results { groups, comparison: None },
        Some(baseline) => {
            let ([old], [new]) = (&baseline[..], &groups[..]) else {
                bail!("--baseline compares one run, series of repeats or search with one other");
            };
            let comparison = Comparison::new(old, new, options.max_regression)?;
            status = status.max(options.max_regression.map(|_| comparison.verdict.status));
            Results { groups: [baseline, groups].concat(), comparison: Some(comparison) }
        }
    };
    publish(&results, &options.outputs)?;
    Ok(status.unwrap_or_default())
}

pub fn publish(results: &Results, outputs: &Outputs) -> Result<()> {
    say("");
    report::text::summary(results).iter().for_each(|line| say(line));
    results.save(outputs)
}
