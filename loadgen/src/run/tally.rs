//! Adding up what the swarms measure, for the whole run and for each population.

use super::describe;
use crate::measure::{Measurements, Traffic};
use crate::plan::Plan;
use crate::report::{PopulationReport, Report, Status};
use crate::swarm::{Interval, SwarmResult};

pub struct Tally {
    pub report: Report,
    /// Empty if there is only one.
    populations: Vec<Measurements>,
}

impl Tally {
    pub fn new(plan: &Plan) -> Self {
        let populations = Some(plan.populations.len()).filter(|&count| count > 1).unwrap_or(0);
        Self { report: Report::default(), populations: vec![Measurements::default(); populations] }
    }

    fn measurements_of(&mut self, population: usize) -> impl Iterator<Item = &mut Measurements> {
        std::iter::once(&mut self.report.raw).chain(self.populations.get_mut(population))
    }

    pub fn take_interval(&mut self, Interval { population, index, playing, stats }: &Interval) {
        for raw in self.measurements_of(*population) {
            raw.total.add(stats);
            raw.add_latency(*index, &stats.latency);
            raw.add_traffic(*index, &Traffic::of(*playing, &stats.counters));
        }
    }

    pub fn take_result(&mut self, result: SwarmResult) {
        self.measurements_of(result.population)
            .for_each(|raw| raw.client_counts.add(&result.client_counts));
        let Report { server, verdict, .. } = &mut self.report;
        result.faults.into_iter().for_each(|fault| verdict.add_reason(Status::Aborted, fault));
        verdict.notes.extend(result.notes);
        // A population that joins late may never have seen the first map.
        if let Some(seen) = result.server.filter(|_| server.map.is_empty() || result.has_first_bot)
        {
            *server = seen;
        }
    }

    /// With its settings, and not yet judged.
    pub fn into_report(self, plan: &Plan) -> Report {
        let Self { mut report, populations } = self;
        let tick_ms = report.server.tick_ms;
        report.settings = describe::settings(plan, tick_ms);
        report.populations =
            Vec::from_iter(plan.populations.iter().zip(populations).map(|(it, raw)| {
                let settings = describe::population_settings(plan, it, tick_ms);
                PopulationReport { name: it.name.clone(), settings, raw }
            }));
        report
    }
}
