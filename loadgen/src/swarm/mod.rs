//! One worker's clients and all that they measure, free of I/O.
//!
//! Call [`Swarm::advance`] when [`Swarm::due`] says, and [`Swarm::handle_datagram`] with whatever
//! arrives. After either, send [`Swarm::outgoing`] and confirm with [`Swarm::handle_sent`].

mod client;
mod distant;
mod flood;
mod freshness;
mod handshake_flood;
mod impairment;
mod outbox;
mod play;
mod schedule;
mod shared;
mod steering;
mod survey;

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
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

use crate::measure::{ClientCounts, Meter, WindowStats};
use crate::options::{RunOptions, Scenario};
use crate::report::ServerDescription;

/// The tick interval that paces joins until the server's is known.
const ASSUMED_TICK: Duration = Duration::from_millis(15);
/// Joins that are started between two looks at the sockets.
const MAX_JOINS_AT_ONCE: usize = 256;
/// How long a client that has left in `churn` stays away.
const ABSENCE: Duration = Duration::from_millis(250);
/// Delayed datagrams wake a worker no more often than this.
const MIN_NAP: Duration = Duration::from_micros(250);

/// A worker's share of a run. Its endpoints are its bots and then its strangers.
pub struct WorkerShare {
    bots: Range<usize>,
    strangers: usize,
}

impl WorkerShare {
    pub fn divide(bots: usize, strangers: usize, workers: usize) -> Vec<Self> {
        let part = |worker| Self {
            bots: bots * worker / workers..bots * (worker + 1) / workers,
            strangers: strangers.div_ceil(workers),
        };
        (0..workers).map(part).collect()
    }

    pub fn endpoints(&self) -> usize {
        self.bots.len() + self.strangers
    }
}

pub struct SwarmResult {
    pub client_counts: ClientCounts,
    /// Known once any bot has started to sign on.
    pub server: Option<ServerDescription>,
    /// What went wrong in the generator itself.
    pub faults: Vec<String>,
}

pub struct Swarm {
    clients: Vec<SwarmClient>,
    shared: SharedState,
    /// Who is yet to join, and when. In order.
    joins: VecDeque<(Time, usize)>,
    /// The time between two departures in `churn`, and the next one's.
    churn: Option<(Duration, Time)>,
    flood: Option<Flood>,
    inbound: Option<DelayLine>,
    random: Rng,
    /// Once the window has ended: the slots whose clients have yet to disconnect.
    slots_to_leave: Option<usize>,
}

impl Swarm {
    /// A swarm whose run starts at time zero.
    pub fn new(
        options: &RunOptions,
        part: &WorkerShare,
        positions: Arc<Positions>,
        demo: Option<File>,
    ) -> Self {
        let load = &options.load;
        let mut random = Rng::with_seed(load.seed.rotate_left(32) ^ part.bots.start as u64);
        let share = part.bots.len() as f64 / f64::from(options.clients);
        let join_rate = if load.scenario == Scenario::JoinStorm {
            f64::INFINITY
        } else {
            load.join_rate * share
        };
        let join = |index| (Time::ZERO + Duration::from_secs_f64(index as f64 / join_rate), index);
        let churn = Duration::try_from_secs_f64((load.churn * part.bots.len() as f64).recip()).ok();

        let sample_step = (options.clients / load.sample.max(1)).max(1) as usize;
        let is_sampled =
            |id: usize| id.is_multiple_of(sample_step) && id / sample_step < load.sample as usize;
        let clients = part.bots.clone().enumerate();
        let clients = clients
            .map(|(endpoint, id)| SwarmClient::new(id, endpoint, is_sampled(id), random.fork()))
            .collect();

        let impairment = Impairment { delay: load.delay, jitter: load.jitter, loss: load.loss };
        let shared = SharedState {
            load: load.clone(),
            received_until: Time::ZERO,
            server: None,
            schedule: Schedule::new(Time::ZERO, ASSUMED_TICK, ASSUMED_TICK),
            steering_settings: SteeringSettings::new(ASSUMED_TICK, None),
            surveys: SurveySchedule::new(ASSUMED_TICK),
            positions,
            scratch: BotScratch::default(),
            outbox: Outbox::new(DelayLine::new(impairment, random.fork())),
            meter: Meter::new(options.duration),
            client_counts: ClientCounts::default(),
            progress: Progress::default(),
            demo,
            faults: Vec::new(),
        };
        Self {
            clients,
            shared,
            joins: (0..part.bots.len()).map(join).collect(),
            churn: churn
                .filter(|_| load.scenario == Scenario::Churn)
                .map(|pause| (pause, Time::ZERO)),
            flood: (part.strangers > 0)
                .then(|| Flood::new(load.query_rate * share, part.strangers, load.scenario)),
            inbound: DelayLine::new(impairment, random.fork()),
            random,
            slots_to_leave: None,
        }
    }

    pub fn meter(&mut self) -> &mut Meter {
        &mut self.shared.meter
    }

    pub fn progress(&self) -> Progress {
        self.shared.progress
    }

    /// When to call [`Self::advance`] next.
    pub fn due(&self, now: Time) -> Time {
        let delayed =
            [self.shared.outbox.next_due(), self.inbound.as_ref().and_then(DelayLine::next_due)];
        delayed
            .into_iter()
            .flatten()
            .fold(self.shared.schedule.next_turn(), |due, held| due.min(held.max(now + MIN_NAP)))
    }

    /// Does what is due, but one slot's turn at most, so that receiving gets its share of the time.
    pub fn advance(&mut self, now: Time) {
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
            self.churn(now);
            self.start_joins(now);
            self.flood(now);
        }
    }

    /// Churn starts with the warm-up, when everybody is in.
    fn churn(&mut self, now: Time) {
        let Some((pause, next)) = &mut self.churn else { return };
        if !self.shared.meter.window.is_set() {
            *next = now;
        }
        while *next < now {
            *next += *pause;
            let first = self.random.usize(..self.clients.len());
            let mut candidates = (first..self.clients.len()).chain(0..first);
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

    /// Takes a datagram that reached `endpoint` at `arrival`.
    #[inline]
    pub fn handle_datagram(&mut self, now: Time, endpoint: usize, datagram: &[u8], arrival: Time) {
        self.handle_drained(arrival);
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

    /// Everything that arrived before `time` has been handed over. Silence is judged by this, so
    /// that a generator that stalls does not blame the server.
    #[inline]
    pub fn handle_drained(&mut self, time: Time) {
        self.shared.received_until = self.shared.received_until.max(time);
    }

    /// What is to be sent, with its endpoints.
    pub fn outgoing(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.shared.outbox.datagrams()
    }

    /// [`Self::outgoing`] had left by `now`, but for those that the kernel `refused`.
    pub fn handle_sent(&mut self, now: Time, refused: u64) {
        self.shared.outbox.confirm(now, refused, &mut self.shared.meter);
    }

    /// The next interval whose measurements are complete.
    pub fn poll_interval(&mut self) -> Option<(usize, WindowStats)> {
        let shared = &mut self.shared;
        let end = shared.meter.window.end;
        if shared.received_until >= end && self.slots_to_leave.is_none() {
            self.clients.iter_mut().for_each(|client| client.finish_measuring(end, shared));
            self.slots_to_leave = Some(shared.schedule.slots());
        }
        shared.meter.poll_interval(shared.received_until)
    }

    pub fn has_left(&self) -> bool {
        self.slots_to_leave == Some(0)
    }

    pub fn finish(self) -> SwarmResult {
        let SharedState { client_counts, server, faults, .. } = self.shared;
        SwarmResult { client_counts, server, faults }
    }
}
