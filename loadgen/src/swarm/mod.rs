//! One worker's clients and all that they measure, free of I/O.
//!
//! Call [`Swarm::advance`] when [`Swarm::due`] says, and [`Swarm::handle_datagram`] with whatever
//! arrives. After either, send [`Swarm::outgoing`] and confirm with [`Swarm::handle_sent`].

mod flood;
mod freshness;
mod impairment;
mod member;
mod outbox;
mod play;
mod schedule;
mod steering;

use std::collections::VecDeque;
use std::fs::File;
use std::ops::{Add, Range};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use flood::Flood;
use freshness::Calendar;
pub use freshness::Positions;
use headwater_client::Config;
use headwater_client::unstable::BotScratch;
use headwater_protocol::time::Time;
use headwater_protocol::wire::message::ServerInfo;
use impairment::{DelayLine, Impairment};
use member::Member;
use outbox::Outbox;
use schedule::Schedule;
pub use schedule::packet_period;
use steering::Course;

use crate::measure::{Census, Meter, Tally};
use crate::options::{Load, RunOptions, Scenario};
use crate::report::Server;

/// Paces the joining until the server has told its own.
const ASSUMED_TICK: Duration = Duration::from_millis(15);
/// Joins that are started between two looks at the sockets.
const MAX_JOINS_AT_ONCE: usize = 256;
/// How long a client that has left in `churn` stays away.
const ABSENCE: Duration = Duration::from_millis(250);
/// Delayed datagrams wake a worker no more often than this.
const MIN_NAP: Duration = Duration::from_micros(250);

/// A worker's share of a run. Its endpoints are its bots and then its strangers.
pub struct Part {
    bots: Range<usize>,
    strangers: usize,
}

impl Part {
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

/// Counts of clients. Each ends up in exactly one of the first three.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub joined: u32,
    pub refused: u32,
    pub timed_out: u32,
    pub playing: u32,
    pub lost: u32,
}

impl Add for Progress {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            joined: self.joined + other.joined,
            refused: self.refused + other.refused,
            timed_out: self.timed_out + other.timed_out,
            playing: self.playing + other.playing,
            lost: self.lost + other.lost,
        }
    }
}

pub struct Outcome {
    pub census: Census,
    /// Known once any bot has started to sign on.
    pub server: Option<Server>,
    /// What went wrong in the generator itself.
    pub faults: Vec<String>,
}

/// What all members use.
struct Commons {
    load: Load,
    /// The time up to which everything that has arrived has been read.
    heard_until: Time,
    server: Option<Server>,
    schedule: Schedule,
    course: Course,
    calendar: Calendar,
    positions: Arc<Positions>,
    scratch: BotScratch,
    outbox: Outbox,
    meter: Meter,
    census: Census,
    progress: Progress,
    /// For the first bot, until it starts to record.
    demo: Option<File>,
    faults: Vec<String>,
}

impl Commons {
    /// Sets the pace by the server's tick. Nobody is playing yet.
    #[cold]
    fn meet(&mut self, now: Time, info: &ServerInfo) {
        let tick = Duration::from_micros((info.tick_interval * 1e6).round() as u64);
        let spot = (self.load.scenario == Scenario::Crowd).then_some(self.load.spot);
        self.schedule = Schedule::new(now, tick, packet_period(tick, self.load.cmdrate));
        self.course = Course::new(tick, spot);
        self.calendar = Calendar::new(tick);
        self.server = Some(Server {
            address: String::new(),
            name: info.host_name.clone(),
            map: info.map.clone(),
            tick_ms: tick.as_micros() as f64 / 1e3,
        });
    }

    fn config(&self, name: String) -> Config {
        let mut config = Config::new(name);
        config.password.clone_from(&self.load.password);
        config.update_rate = self.load.updaterate.map_or(config.update_rate, |rate| rate as f32);
        config.command_rate = self.load.cmdrate.map_or(config.command_rate, |rate| rate as f32);
        config.rate = member::BYTES_PER_SECOND;
        config.timeout = member::SIGN_ON_SILENCE;
        config
    }
}

pub struct Swarm {
    members: Vec<Member>,
    commons: Commons,
    /// Who is yet to join, and when. In order.
    joins: VecDeque<(Time, usize)>,
    /// The time between two departures in `churn`, and the next one's.
    churn: Option<(Duration, Time)>,
    flood: Option<Flood>,
    inbound: Option<DelayLine>,
    random: Rng,
    /// Once the window has ended: the slots whose members have yet to say goodbye.
    farewells: Option<usize>,
}

impl Swarm {
    /// A swarm whose run starts at time zero.
    pub fn new(
        options: &RunOptions,
        part: &Part,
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
        let members = part.bots.clone().enumerate();
        let members = members
            .map(|(endpoint, id)| Member::new(id, endpoint, is_sampled(id), random.fork()))
            .collect();

        let impairment = Impairment { delay: load.delay, jitter: load.jitter, loss: load.loss };
        let commons = Commons {
            load: load.clone(),
            heard_until: Time::ZERO,
            server: None,
            schedule: Schedule::new(Time::ZERO, ASSUMED_TICK, ASSUMED_TICK),
            course: Course::new(ASSUMED_TICK, None),
            calendar: Calendar::new(ASSUMED_TICK),
            positions,
            scratch: BotScratch::default(),
            outbox: Outbox::new(DelayLine::new(impairment, random.fork())),
            meter: Meter::new(options.duration),
            census: Census::default(),
            progress: Progress::default(),
            demo,
            faults: Vec::new(),
        };
        Self {
            members,
            commons,
            joins: (0..part.bots.len()).map(join).collect(),
            churn: churn
                .filter(|_| load.scenario == Scenario::Churn)
                .map(|pause| (pause, Time::ZERO)),
            flood: (part.strangers > 0)
                .then(|| Flood::new(load.query_rate * share, part.strangers)),
            inbound: DelayLine::new(impairment, random.fork()),
            random,
            farewells: None,
        }
    }

    pub fn meter(&mut self) -> &mut Meter {
        &mut self.commons.meter
    }

    pub fn progress(&self) -> Progress {
        self.commons.progress
    }

    /// When to call [`Self::advance`] next.
    pub fn due(&self, now: Time) -> Time {
        let delayed =
            [self.commons.outbox.next_due(), self.inbound.as_ref().and_then(DelayLine::next_due)];
        delayed
            .into_iter()
            .flatten()
            .fold(self.commons.schedule.next_turn(), |due, held| due.min(held.max(now + MIN_NAP)))
    }

    /// Does what is due, but one slot's turn at most, so that receiving gets its share of the time.
    pub fn advance(&mut self, now: Time) {
        if let Some(mut inbound) = self.inbound.take() {
            inbound.release(now, |held| self.deliver(now, held.endpoint, &held.bytes, held.due));
            self.inbound = Some(inbound);
        }
        self.commons.outbox.release(now);

        let Some(turn) = self.commons.schedule.poll_turn(now) else { return };
        let members =
            self.members.iter_mut().skip(turn.slot).step_by(self.commons.schedule.slots());
        if let Some(farewells) = &mut self.farewells {
            members.for_each(|member| member.leave(now, &mut self.commons));
            *farewells = farewells.saturating_sub(1);
        } else {
            members.for_each(|member| member.take_turn(now, turn, &mut self.commons));
            self.churn(now);
            self.start_joins(now);
            self.flood(now);
        }
    }

    /// Churn starts with the warm-up, when everybody is in.
    fn churn(&mut self, now: Time) {
        let Some((pause, next)) = &mut self.churn else { return };
        if !self.commons.meter.window.is_set() {
            *next = now;
        }
        while *next < now {
            *next += *pause;
            let first = self.random.usize(..self.members.len());
            let mut candidates = (first..self.members.len()).chain(0..first);
            if let Some(index) = candidates.find(|&index| self.members[index].may_churn()) {
                self.members[index].leave(now, &mut self.commons);
                self.joins.push_back((now + ABSENCE, index));
            }
        }
    }

    fn start_joins(&mut self, now: Time) {
        for _ in 0..MAX_JOINS_AT_ONCE {
            let Some((planned, index)) = self.joins.pop_front_if(|join| join.0 <= now) else {
                break;
            };
            self.members[index].join(now, planned, &mut self.commons);
        }
    }

    fn flood(&mut self, now: Time) {
        let Some(flood) = &mut self.flood else { return };
        let (Commons { outbox, meter, .. }, first) = (&mut self.commons, self.members.len());
        let sent =
            flood.poll(now, |stranger, request| outbox.push_directly(first + stranger, request));
        if let Some(tally) = meter.at(now) {
            tally.counters.queries_sent += sent;
        }
    }

    /// Takes a datagram that reached `endpoint` at `arrival`.
    #[inline]
    pub fn handle_datagram(&mut self, now: Time, endpoint: usize, datagram: &[u8], arrival: Time) {
        self.handle_drained(arrival);
        match &mut self.inbound {
            Some(line) if endpoint < self.members.len() => line.push(arrival, endpoint, datagram),
            _ => self.deliver(now, endpoint, datagram, arrival),
        }
    }

    #[inline]
    fn deliver(&mut self, now: Time, endpoint: usize, datagram: &[u8], arrival: Time) {
        if let Some(member) = self.members.get_mut(endpoint) {
            member.handle_datagram(now, datagram, arrival, &mut self.commons);
        } else if let Some(flood) = &mut self.flood
            && flood.handle_datagram(endpoint - self.members.len(), datagram)
            && let Some(tally) = self.commons.meter.at(arrival)
        {
            tally.counters.queries_answered += 1;
        }
    }

    /// Everything that arrived before `time` has been handed over. Silence is judged by this, so
    /// that a generator that stalls does not blame the server.
    #[inline]
    pub fn handle_drained(&mut self, time: Time) {
        self.commons.heard_until = self.commons.heard_until.max(time);
    }

    /// What is to be sent, with its endpoints.
    pub fn outgoing(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.commons.outbox.datagrams()
    }

    /// [`Self::outgoing`] had left by `now`, but for those that the kernel `refused`.
    pub fn handle_sent(&mut self, now: Time, refused: u64) {
        self.commons.outbox.confirm(now, refused, &mut self.commons.meter);
    }

    /// The next interval whose measurements are complete.
    pub fn poll_interval(&mut self) -> Option<(usize, Tally)> {
        let commons = &mut self.commons;
        let end = commons.meter.window.end;
        if commons.heard_until >= end && self.farewells.is_none() {
            self.members.iter_mut().for_each(|member| member.wind_up(end, commons));
            self.farewells = Some(commons.schedule.slots());
        }
        commons.meter.poll_interval(commons.heard_until)
    }

    pub fn has_left(&self) -> bool {
        self.farewells == Some(0)
    }

    pub fn finish(self) -> Outcome {
        let Commons { census, server, faults, .. } = self.commons;
        Outcome { census, server, faults }
    }
}
