//! The search for the most clients that a server holds: double until it does not, then bisect.

use anyhow::{Result, bail};

use crate::commands::publish;
use crate::display::say;
use crate::options::{CapacityOptions, Outputs, RunOptions};
use crate::plan::{Plan, UsageError};
use crate::report::{Capacity, Group, Limit, Report, Settings, Status};
use crate::run::{self, Interrupt, PAUSE};
use crate::threshold::Threshold;

/// What it means to hold a load on a perfect network, beyond losing no client.
const LEAST_DELIVERED: f64 = 0.99;
const MOST_TICKS: f64 = 3.0;

pub fn run(options: &CapacityOptions) -> Result<Status> {
    options.outputs.check_writable()?;
    let interrupt = Interrupt::on_signals()?;
    let mut search = Search::new(options.from, most_clients(options), options.precision);
    let (mut runs, mut failure) = (Vec::new(), None);
    while let Some(clients) = search.next() {
        match try_load(options, clients, &runs, &interrupt) {
            _ if interrupt.is_raised() => break,
            Ok(report) => {
                search.learn(&report);
                runs.push(report);
            }
            Err(error) if runs.is_empty() => return Err(error),
            // So few clients cannot fill every population.
            Err(error) if error.is::<UsageError>() => break,
            // If the server died under the load, the earlier runs are still reported.
            Err(error) => {
                failure = Some(error);
                break;
            }
        }
        std::thread::sleep(PAUSE);
    }
    if runs.is_empty() {
        bail!("interrupted before the first run had ended");
    }
    runs.sort_by_key(|run| run.settings.clients);
    publish(&Group::of_search(runs, search.capacity()).into(), &options.outputs)?;
    failure.map_or(Ok(search.status()), Err)
}

fn run_options(options: &CapacityOptions, clients: u32) -> RunOptions {
    RunOptions {
        clients,
        duration: options.duration,
        repeat: 1,
        allow_rejects: false,
        start_at: None,
        record: None,
        load: options.load.clone(),
        outputs: Outputs::default(),
    }
}

/// `--to`, or as many as there are tickets for.
fn most_clients(options: &CapacityOptions) -> u32 {
    let beyond_first = Vec::from_iter(options.from.min(options.to) + 1..=options.to);
    let possible =
        beyond_first.partition_point(|&clients| Plan::new(&run_options(options, clients)).is_ok());
    options.from.min(options.to) + possible as u32
}

fn try_load(
    options: &CapacityOptions,
    clients: u32,
    earlier: &[Report],
    interrupt: &Interrupt,
) -> Result<Report> {
    let mut report = run::run(&run_options(options, clients), interrupt)?;
    report.label = format!("{clients} clients");
    if report.raw.client_counts.joined == 0 {
        bail!("{}", report.verdict.reasons.join(". "));
    }
    // A server that is still busy with the last run answers late, so the quickest answer counts.
    let hosts = earlier.iter().chain([&report]).flat_map(|run| &run.hosts);
    let round_trip_ms = hosts.filter_map(|host| host.round_trip_ms).reduce(f64::min).unwrap_or(0.0);
    match &options.load.thresholds[..] {
        _ if report.verdict.status == Status::Aborted => {}
        [] => report.apply(&default_thresholds(&report, round_trip_ms.floor())),
        thresholds => report.apply(thresholds),
    }
    say(&format!("{}: {}", report.label, report.verdict.status.word()));
    report
        .verdict
        .reasons
        .iter()
        .chain(&report.verdict.notes)
        .for_each(|line| say(&format!("  {line}")));
    say("");
    Ok(report)
}

/// The server is not blamed for the network, real or simulated, nor for rates that the clients chose.
fn default_thresholds(report: &Report, round_trip_ms: f64) -> [Threshold; 2] {
    let (tick_ms, mut arriving, mut most_ms) = (report.server.tick_ms, 0.0, 0.0_f64);
    for it in report.settings_of_populations() {
        let (share, period_ms) = (arriving_share(it), 1e3 / it.updaterate);
        arriving += share * it.clients as f64 * it.updaterate;
        // A command waits for k more packets if that many are lost in a row, on its way or its answer's.
        let is_common = |&k: &i32| f64::from(k + 1) * (1.0 - share).powi(k) > 0.005;
        let repeats_ms =
            (1..100).take_while(is_common).count() as f64 * period_ms.max(1e3 / it.cmdrate);
        most_ms = most_ms.max(it.delay_ms + it.jitter_ms + repeats_ms + (period_ms - tick_ms));
    }
    let due: f64 =
        report.settings_of_populations().iter().map(|it| it.clients as f64 * it.updaterate).sum();
    let percent = (LEAST_DELIVERED * arriving / due * 1e4).round() / 1e2;
    let most_ms = MOST_TICKS * tick_ms + round_trip_ms + most_ms;
    [format!("snapshots.delivered>={percent}%"), format!("p99<={most_ms:.1}ms")]
        .map(|rule| rule.parse().expect("the rule is well formed"))
}

/// Of the snapshots, those that the simulated network neither drops nor lets a later one overtake.
fn arriving_share(settings: &Settings) -> f64 {
    const STEPS: u32 = 100;
    let period_in_jitters = 1e3 / settings.updaterate / (settings.jitter_ms / 2.0);
    let stays_ahead = |step: u32| {
        let lateness = (f64::from(step) + 0.5) / f64::from(STEPS);
        let overtakes = (1..).map(|later| lateness - f64::from(later) * period_in_jitters);
        overtakes
            .take_while(|&it| it > 0.0)
            .map(|it| 1.0 - it * (1.0 - settings.loss))
            .product::<f64>()
    };
    (1.0 - settings.loss) * (0..STEPS).map(stays_ahead).sum::<f64>() / f64::from(STEPS)
}

struct Search {
    from: u32,
    to: u32,
    precision: f64,
    held: u32,
    /// The least load that is known to be too much, and for what.
    too_many: Option<(u32, Limit)>,
}

impl Search {
    fn new(from: u32, to: u32, precision: f64) -> Self {
        Self { from, to, precision, held: 0, too_many: None }
    }

    fn next(&self) -> Option<u32> {
        let next = match self.too_many {
            None => (2 * self.held).max(self.from).min(self.to),
            Some((clients, Limit::Admission)) => clients - 1,
            Some((clients, _))
                if f64::from(clients) <= f64::from(self.held) * (1.0 + self.precision) =>
            {
                return None;
            }
            Some((clients, _)) => self.held.midpoint(clients),
        };
        (next > self.held).then_some(next)
    }

    fn learn(&mut self, report: &Report) {
        let (clients, joined) =
            (report.settings.clients as u32, report.raw.client_counts.joined as u32);
        match report.verdict.status {
            Status::Passed => self.held = clients,
            Status::Void => self.too_many = Some((clients, Limit::Generator)),
            Status::Aborted if joined < clients => {
                self.too_many = Some((joined + 1, Limit::Admission))
            }
            Status::Failed | Status::Aborted => self.too_many = Some((clients, Limit::Server)),
        }
    }

    fn capacity(&self) -> Capacity {
        let limit = self.too_many.filter(|_| self.next().is_none());
        Capacity { clients: self.held, limited_by: limit.map_or(Limit::Search, |(_, limit)| limit) }
    }

    /// A search has done its job if any load was held.
    fn status(&self) -> Status {
        match (self.held, self.capacity().limited_by) {
            (0, Limit::Generator) => Status::Void,
            (0, _) => Status::Failed,
            _ => Status::Passed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches from 250 to 20,000 on a server and generator with these limits.
    fn search(slots: u32, server: u32, generator: u32) -> (u32, Limit, usize) {
        let (mut search, mut runs) = (Search::new(250, 20_000, 0.05), 0);
        while let Some(clients) = search.next() {
            let mut report = Report::default();
            (report.settings.clients, report.raw.client_counts.joined) =
                (clients.into(), clients.min(slots).into());
            let limits =
                [(slots, Status::Aborted), (generator, Status::Void), (server, Status::Failed)];
            report.verdict.status = limits
                .iter()
                .find(|limit| clients > limit.0)
                .map_or(Status::Passed, |limit| limit.1);
            search.learn(&report);
            runs += 1;
        }
        (search.capacity().clients, search.capacity().limited_by, runs)
    }

    #[test]
    fn the_search_finds_the_limit_and_whose_it_is() {
        let many = u32::MAX;
        assert_eq!(search(many, 1650, 3000), (1625, Limit::Server, 8));
        assert_eq!(search(many, 1650, 1800), (1625, Limit::Server, 8));
        assert_eq!(search(many, 5000, 3000), (3000, Limit::Generator, 9));
        assert_eq!(search(600, 5000, 3000), (600, Limit::Admission, 4));
        assert_eq!(search(600, 560, 3000), (550, Limit::Server, 6));
        assert_eq!(search(many, many, many), (20_000, Limit::Search, 8));
        assert_eq!(search(many, 0, many), (0, Limit::Server, 8));
    }

    #[test]
    fn the_default_thresholds_allow_for_the_network_and_the_rates() {
        for (delay_ms, jitter_ms, loss, updaterate, round_trip_ms, percent, bound) in [
            (0.0, 0.0, 0.0, 66.6667, 0.0, "99", "45.0"),
            (60.0, 0.0, 0.0, 66.6667, 0.0, "99", "105.0"),
            (0.0, 0.0, 0.0, 66.6667, 60.0, "99", "105.0"),
            (80.0, 10.0, 0.01, 66.6667, 0.0, "98.01", "150.0"),
            (0.0, 0.0, 0.0, 20.0, 0.0, "99", "80.0"),
            // The next one overtakes in an eighth of the cases.
            (0.0, 60.0, 0.0, 66.6667, 0.0, "86.62", "150.0"),
        ] {
            let mut report = Report::default();
            report.server.tick_ms = 15.0;
            report.settings = Settings {
                clients: 9,
                delay_ms,
                jitter_ms,
                loss,
                updaterate,
                cmdrate: 66.6667,
                ..Settings::default()
            };
            assert_eq!(
                default_thresholds(&report, round_trip_ms).map(|rule| rule.to_string()),
                [format!("snapshots.delivered>={percent}%"), format!("p99<={bound}ms")]
            );
        }
    }
}
