//! The clients and all that they measure, free of I/O. A [`Swarm`] is those of one population on
//! one worker, and [`Swarms`] are all of a worker's.

mod client;
mod distant;
mod flood;
mod freshness;
mod handshake_flood;
mod impairment;
mod input;
mod outbox;
mod play;
mod schedule;
mod shared;
mod steering;
mod survey;
mod swarms;

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use client::SwarmClient;
use fastrand::Rng;
use flood::Flood;
use headwater_client::unstable::BotScratch;
use headwater_protocol::time::Time;
use impairment::{DelayLine, Impairment};
use outbox::Outbox;
use schedule::Schedule;
pub use schedule::packet_period;
pub use shared::Progress;
use shared::SharedState;
use steering::SteeringSettings;
pub use survey::Positions;
use survey::SurveySchedule;
use swarms::PopulationShare;
pub use swarms::{Swarms, WorkerShare};

use crate::measure::{ClientCounts, Meter, WindowStats};
use crate::plan::{Plan, Scenario, Stages};
use crate::report::ServerDescription;

/// The tick interval that paces joins until the server's is known.
const ASSUMED_TICK: Duration = Duration::from_millis(15);
/// Joins that are started between two looks at the sockets.
const MAX_JOINS_AT_ONCE: usize = 256;
/// How long a client that has left in `churn` stays away.
const ABSENCE: Duration = Duration::from_millis(250);
/// Delayed datagrams wake a worker no more often than this.
const MIN_NAP: Duration = Duration::from_micros(250);

/// One interval of a swarm's measurements.
pub struct Interval {
    pub population: usize,
    pub index: usize,
    /// The mean of the clients in the game.
    pub playing: u32,
    pub stats: WindowStats,
}

pub struct SwarmResult {
    pub population: usize,
    pub has_first_bot: bool,
    pub client_counts: ClientCounts,
    /// Known once any bot has started to sign on.
    pub server: Option<ServerDescription>,
    /// What went wrong in the generator itself.
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

struct Swarm {
    population: usize,
    /// By number.
    clients: Vec<SwarmClient>,
    stages: Stages,
    /// The clients before this one are wanted in the game.
    wanted: usize,
    shared: SharedState,
    /// Who is yet to join, and when. In order.
    joins: VecDeque<(Time, usize)>,
    /// When the last departure of `churn` was due.
    last_churn: Time,
    flood: Option<Flood>,
    inbound: Option<DelayLine>,
    random: Rng,
    /// Once the window has ended: the slots whose clients have yet to disconnect.
    slots_to_leave: Option<usize>,
    /// In this interval: the sum over its turns of the clients in the game, and the turns.
    playing: (u64, u64),
}

impl Swarm {
    /// A swarm whose run starts at time zero.
    fn new(
        plan: &Plan,
        part: &PopulationShare,
        positions: Arc<Positions>,
        demo: Option<File>,
    ) -> Self {
        let (population, members) = (&plan.populations[part.population], &part.members);
        let (load, scenario) = (&population.load, population.scenario);
        let mut random = Rng::with_seed(load.seed.rotate_left(32) ^ members[0].id as u64);
        let share = members.len() as f64 / population.members.len() as f64;
        let join_rate =
            if scenario == Scenario::JoinStorm { f64::INFINITY } else { load.join_rate };
        let join = |index: usize| {
            (Time::ZERO + Duration::from_secs_f64(members[index].id as f64 / join_rate), index)
        };
        let wanted = members.partition_point(|it| it.id < plan.first_clients() as usize);
        let clients = members.iter().enumerate();
        let clients = clients
            .map(|(endpoint, member)| SwarmClient::new(member, endpoint, random.fork()))
            .collect();

        let impairment = Impairment { delay: load.delay, jitter: load.jitter, loss: load.loss };
        let shared = SharedState {
            population: population.name.clone(),
            scenario,
            load: load.clone(),
            received_until: Time::ZERO,
            server: None,
            schedule: Schedule::new(Time::ZERO, ASSUMED_TICK, ASSUMED_TICK),
            steering_settings: SteeringSettings::new(ASSUMED_TICK, None),
            surveys: SurveySchedule::new(ASSUMED_TICK),
            positions,
            scratch: BotScratch::default(),
            outbox: Outbox::new(DelayLine::new(impairment, random.fork())),
            meter: Meter::new(plan.options.duration),
            client_counts: ClientCounts::default(),
            progress: Progress::default(),
            demo,
            faults: Vec::new(),
            notes: Vec::new(),
        };
        Self {
            population: part.population,
            clients,
            stages: plan.stages.clone(),
            wanted,
            shared,
            joins: (0..wanted).map(join).collect(),
            last_churn: Time::ZERO,
            flood: (part.strangers > 0)
                .then(|| Flood::new(load.query_rate * share, part.strangers, scenario)),
            inbound: DelayLine::new(impairment, random.fork()),
            random,
            slots_to_leave: None,
            playing: (0, 0),
        }
    }

    fn due(&self, now: Time) -> Time {
        let delayed =
            [self.shared.outbox.next_due(), self.inbound.as_ref().and_then(DelayLine::next_due)];
        delayed
            .into_iter()
            .flatten()
            .fold(self.shared.schedule.next_turn(), |due, held| due.min(held.max(now + MIN_NAP)))
    }

    /// Does what is due, but one slot's turn at most, so that receiving gets its share of the time.
    fn advance(&mut self, now: Time) {
        if let Some(mut inbound) = self.inbound.take() {
            inbound.release(now, |held| self.deliver(now, held.endpoint, &held.bytes, held.due));
            self.inbound = Some(inbound);
        }
        self.shared.outbox.release(now);

        let Some(turn) = self.shared.schedule.poll_turn(now) else { return };
        let clients = self.clients.iter_mut().skip(turn.slot).step_by(self.shared.schedule.slots());
        if let Some(slots_to_leave) = &mut self.slots_to_leave {
            clients.for_each(|client| client.leave(now, &mut self.shared));
            *slots_to_leave = slots_to_leave.saturating_sub(1);
        } else {
            clients.for_each(|client| client.take_turn(now, turn, &mut self.shared));
            if self.shared.meter.window.contains(now) {
                self.playing =
                    (self.playing.0 + u64::from(self.shared.progress.playing), self.playing.1 + 1);
                self.follow_stages(now);
            }
            self.churn(now);
            self.start_joins(now);
            self.flood(now);
        }
    }

    fn follow_stages(&mut self, now: Time) {
        if self.stages.is_empty() {
            return;
        }
        let total = self.stages.clients_at(now - self.shared.meter.window.start) as usize;
        let wanted = self.clients.partition_point(|client| client.id() < total);
        let before = std::mem::replace(&mut self.wanted, wanted);
        for index in before..wanted {
            self.joins.insert(self.joins.partition_point(|join| join.0 <= now), (now, index));
        }
        if wanted < before {
            self.joins.retain(|&(_, index)| index < wanted);
            for client in &mut self.clients[wanted..before] {
                client.withdraw(now, &mut self.shared);
            }
        }
    }

    /// Churn starts with the warm-up, when everybody is in.
    fn churn(&mut self, now: Time) {
        if self.shared.scenario != Scenario::Churn {
            return;
        }
        let pause =
            Duration::try_from_secs_f64((self.shared.load.churn * self.wanted as f64).recip());
        let Some(pause) = pause.ok().filter(|_| self.shared.meter.window.is_set()) else {
            self.last_churn = now;
            return;
        };
        while now - self.last_churn > pause {
            self.last_churn += pause;
            let first = self.random.usize(..self.wanted);
            let mut candidates = (first..self.wanted).chain(0..first);
            if let Some(index) = candidates.find(|&index| self.clients[index].may_churn()) {
                self.clients[index].leave(now, &mut self.shared);
                self.joins.push_back((now + ABSENCE, index));
            }
        }
    }

    fn start_joins(&mut self, now: Time) {
        for _ in 0..MAX_JOINS_AT_ONCE {
            let Some((planned, index)) = self.joins.pop_front_if(|join| join.0 <= now) else {
                break;
            };
            self.clients[index].join(now, planned, &mut self.shared);
        }
    }

    fn flood(&mut self, now: Time) {
        let Some(flood) = &mut self.flood else { return };
        let (SharedState { outbox, meter, .. }, first) = (&mut self.shared, self.clients.len());
        let sent =
            flood.poll(now, |stranger, request| outbox.push_directly(first + stranger, request));
        if let Some(stats) = meter.at(now) {
            stats.counters.queries_sent += sent;
        }
    }

    #[inline]
    fn handle_datagram(&mut self, now: Time, endpoint: usize, datagram: &[u8], arrival: Time) {
        match &mut self.inbound {
            Some(line) if endpoint < self.clients.len() => line.push(arrival, endpoint, datagram),
            _ => self.deliver(now, endpoint, datagram, arrival),
        }
    }

    #[inline]
    fn deliver(&mut self, now: Time, endpoint: usize, datagram: &[u8], arrival: Time) {
        if let Some(client) = self.clients.get_mut(endpoint) {
            client.handle_datagram(now, datagram, arrival, &mut self.shared);
        } else if let Some(flood) = &mut self.flood
            && flood.handle_datagram(endpoint - self.clients.len(), datagram)
            && let Some(stats) = self.shared.meter.at(arrival)
        {
            stats.counters.queries_answered += 1;
        }
    }

    fn poll_interval(&mut self) -> Option<Interval> {
        let shared = &mut self.shared;
        let end = shared.meter.window.end;
        if shared.received_until >= end && self.slots_to_leave.is_none() {
            if !self.stages.is_empty() && end > shared.meter.window.start {
                self.clients.iter().for_each(|client| client.cut_join_short(end, shared));
            }
            self.clients.iter_mut().for_each(|client| client.finish_measuring(end, shared));
            self.slots_to_leave = Some(shared.schedule.slots());
        }
        let (index, stats) = shared.meter.poll_interval(shared.received_until)?;
        let (sum, turns) = std::mem::take(&mut self.playing);
        let playing = (sum + turns / 2)
            .checked_div(turns)
            .map_or(shared.progress.playing, |mean| mean as u32);
        Some(Interval { population: self.population, index, playing, stats })
    }

    fn finish(self) -> SwarmResult {
        let SharedState { client_counts, server, faults, notes, .. } = self.shared;
        let has_first_bot = self.clients[0].id() == 0;
        SwarmResult {
            population: self.population,
            has_first_bot,
            client_counts,
            server,
            faults,
            notes,
        }
    }
}
