//! The search for the most clients that a server holds: double until it does not, then bisect.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::display::say;
use crate::options::{CapacityOptions, Outputs, RunOptions};
use crate::report::{self, Capacity, Limit, Report, Results, Status};
use crate::run::{self, Interrupt};
use crate::threshold::Threshold;

/// Lets the server free the last run's slots.
const PAUSE: Duration = Duration::from_secs(1);

pub fn run(options: &CapacityOptions) -> Result<Status> {
    options.outputs.paths().try_for_each(report::check_writable)?;
    let interrupt = Interrupt::on_signals()?;
    let mut search = Search::new(options.from, options.to, options.precision);
    let (mut runs, mut failure) = (Vec::new(), None);
    while let Some(clients) = search.next() {
        match try_load(options, clients, &interrupt) {
            _ if interrupt.is_raised() => break,
            Ok(report) => {
                search.learn(&report);
                runs.push(report);
            }
            Err(error) if runs.is_empty() => return Err(error),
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
    crate::publish(&Results { runs, capacity: Some(search.capacity()) }, &options.outputs)?;
    failure.map_or(Ok(search.status()), Err)
}

fn try_load(options: &CapacityOptions, clients: u32, interrupt: &Interrupt) -> Result<Report> {
    let run = RunOptions {
        clients,
        duration: options.duration,
        allow_rejects: false,
        start_at: None,
        record: None,
        load: options.load.clone(),
        outputs: Outputs::default(),
    };
    let mut report = run::run(&run, interrupt)?;
    report.label = format!("{clients} clients");
    if report.raw.client_counts.joined == 0 {
        bail!("{}", report.verdict.reasons.join(". "));
    }
    if options.load.thresholds.is_empty() && report.verdict.status != Status::Aborted {
        report.apply(&default_thresholds(report.server.tick_ms));
    }
    say(&format!("{}: {}", report.label, report.verdict.status.word()));
    report.verdict.reasons.iter().for_each(|reason| say(&format!("  {reason}")));
    say("");
    Ok(report)
}

/// What it means to hold a load, beyond losing no client.
fn default_thresholds(tick_ms: f64) -> [Threshold; 2] {
    ["snapshots.delivered>=99%".to_owned(), format!("p99<={:.1}ms", 3.0 * tick_ms)]
        .map(|rule| rule.parse().expect("the rule is well formed"))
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
    fn the_default_thresholds_bound_delivery_and_latency() {
        assert_eq!(
            default_thresholds(15.0).map(|rule| rule.to_string()),
            ["snapshots.delivered>=99%", "p99<=45.0ms"]
        );
    }
}
