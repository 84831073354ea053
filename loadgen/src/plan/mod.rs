//! Who plays in a run, how, and when: the command line and any scenario file, put together.

mod choice;
mod file;
mod script;
mod stages;
mod tickets;

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

pub use choice::{Scenario, ScenarioChoice};
pub use script::{CommandText, Every, Press};
pub use stages::Stages;
pub use tickets::{Ticket, Tickets};

use crate::options::{Load, RunOptions};

/// Options that are each well formed, and do not go together.
#[derive(Debug)]
pub struct UsageError(String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

pub struct Plan {
    /// With stages, its clients are the most at one time, and its duration is theirs.
    pub options: RunOptions,
    /// The scenario's, or its file's.
    pub name: String,
    pub populations: Vec<Population>,
    pub stages: Stages,
}

/// Bots that behave alike, on one kind of network.
pub struct Population {
    pub name: String,
    pub scenario: Scenario,
    /// The command line's, with what the scenario file changes.
    pub load: Load,
    /// By number.
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub struct Member {
    /// Its number among all the run's bots. Whenever N clients are wanted, those are the first N.
    pub id: usize,
    /// Whether it decodes everything and checks its view.
    pub is_sampled: bool,
    pub ticket: Option<Ticket>,
}

impl Plan {
    pub fn new(options: &RunOptions) -> Result<Self, UsageError> {
        let (mut options, mut stages) = (options.clone(), Stages::default());
        let population = |name: &str, scenario, load| Population {
            name: name.to_owned(),
            scenario,
            load,
            members: Vec::new(),
        };
        let (name, mut populations, shares) = match &options.load.scenario {
            &ScenarioChoice::Named(scenario) => (
                scenario.name(),
                vec![population(&scenario.name(), scenario, options.load.clone())],
                vec![1.0],
            ),
            ScenarioChoice::File(file) => {
                stages.clone_from(&file.stages);
                let described = file.populations.iter();
                let made = described
                    .clone()
                    .map(|it| population(&it.name, it.scenario, it.load(&options.load)));
                (file.name.clone(), made.collect(), described.map(|it| it.share).collect())
            }
        };
        if !stages.is_empty() {
            (options.clients, options.duration) = (stages.most_clients(), stages.duration());
        }
        let is_known = |name: &&str| {
            populations.len() > 1 && populations.iter().any(|it| it.name.eq_ignore_ascii_case(name))
        };
        if let Some(name) =
            options.load.thresholds.iter().filter_map(|it| it.population()).find(|it| !is_known(it))
        {
            return Err(UsageError(format!(
                "a threshold can name one of several populations, and there is no population {name} among others"
            )));
        }
        add_members(&mut populations, &shares, options.clients)?;
        populations.iter_mut().for_each(|it| it.choose_sample(options.clients));
        Ok(Self { options, name, populations, stages })
    }

    /// The clients that join and warm up before anything is measured.
    pub fn first_clients(&self) -> u32 {
        self.stages.first_clients().unwrap_or(self.options.clients)
    }

    pub fn warmup(&self) -> Duration {
        if self.first_clients() == 0 { Duration::ZERO } else { self.options.load.warmup }
    }
}

/// Each bot joins the population that is farthest below its share. So the mix is right among the
/// first N for every N, and stays so along a ramp.
fn add_members(
    populations: &mut [Population],
    shares: &[f64],
    clients: u32,
) -> Result<(), UsageError> {
    let mut tickets_taken = HashMap::new();
    for id in 0..clients as usize {
        let fullness = |it: &(&mut Population, &f64)| (it.0.members.len() as f64 + 0.5) / it.1;
        let emptiest =
            populations.iter_mut().zip(shares).min_by(|a, b| fullness(a).total_cmp(&fullness(b)));
        let (population, _) = emptiest.expect("there is a population");
        let ticket = population.load.tickets.as_ref().map(|tickets| {
            let taken = tickets_taken.entry(tickets.path.clone()).or_insert(0);
            *taken += 1;
            tickets.list.get(*taken - 1).cloned().ok_or_else(|| {
                let (path, count) = (tickets.path.display(), tickets.list.len());
                UsageError(format!("{path} has {count} tickets, so bot{id} of the {clients} clients would have none"))
            })
        });
        population.members.push(Member { id, is_sampled: false, ticket: ticket.transpose()? });
    }
    match populations.iter().find(|it| it.members.is_empty()) {
        Some(it) => Err(UsageError(format!(
            "with {clients} clients, the population {} would have none",
            it.name
        ))),
        None => Ok(()),
    }
}

impl Population {
    /// Its share of `--sample`, rounded up and evenly spread.
    fn choose_sample(&mut self, clients: u32) {
        let wanted = (self.load.sample as usize * self.members.len()).div_ceil(clients as usize);
        let step = (self.members.len() / wanted.max(1)).max(1);
        self.members.iter_mut().step_by(step).take(wanted).for_each(|it| it.is_sampled = true);
    }
}
