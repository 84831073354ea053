//! One worker's swarms, behind one range of endpoints.

use std::fs::File;
use std::sync::Arc;

use headwater_protocol::time::Time;

use super::{Interval, Positions, Progress, Swarm, SwarmResult};
use crate::measure::Window;
use crate::plan::{Member, Plan};

/// A worker's share of a run.
#[derive(Default)]
pub struct WorkerShare(Vec<PopulationShare>);

/// Its endpoints are its members, of which it has at least one, and then its strangers.
pub(super) struct PopulationShare {
    pub population: usize,
    /// By number.
    pub members: Vec<Member>,
    pub strangers: usize,
}

impl WorkerShare {
    /// Bots are dealt out in turn, so that the workers' loads are even at every point of a ramp. The
    /// sampled ones, which cost the most, are dealt first. `strangers` are those of each flood.
    pub fn divide(plan: &Plan, strangers: usize, workers: usize) -> Vec<Self> {
        let mut shares = Vec::from_iter((0..workers).map(|_| Self::default()));
        let mut turns = (0..workers).cycle();
        for (index, population) in plan.populations.iter().enumerate() {
            let (sampled, others): (Vec<_>, Vec<_>) =
                population.members.iter().partition(|it| it.is_sampled);
            let mut dealt = vec![Vec::new(); workers];
            for (member, worker) in sampled.into_iter().chain(others).zip(&mut turns) {
                dealt[worker].push(member.clone());
            }
            let strangers =
                if population.scenario.has_strangers() { strangers.div_ceil(workers) } else { 0 };
            for (share, mut members) in shares.iter_mut().zip(dealt).filter(|it| !it.1.is_empty()) {
                members.sort_by_key(|member| member.id);
                share.0.push(PopulationShare { population: index, members, strangers });
            }
        }
        shares
    }

    pub fn endpoints(&self) -> usize {
        self.0.iter().map(PopulationShare::endpoints).sum()
    }
}

impl PopulationShare {
    fn endpoints(&self) -> usize {
        self.members.len() + self.strangers
    }
}

/// Call [`advance`](Self::advance) when [`due`](Self::due) says, and
/// [`handle_datagram`](Self::handle_datagram) with whatever arrives. After either, send
/// [`outgoing`](Self::outgoing) and confirm with [`handle_sent`](Self::handle_sent).
pub struct Swarms {
    /// Each with its first endpoint.
    all: Vec<(usize, Swarm)>,
}

impl Swarms {
    /// Their run starts at time zero. The swarm that has bot 0 takes the `demo`.
    pub fn new(
        plan: &Plan,
        share: &WorkerShare,
        positions: &Arc<Positions>,
        demo: &mut Option<File>,
    ) -> Self {
        let (mut all, mut first) = (Vec::new(), 0);
        for part in &share.0 {
            let demo = demo.take_if(|_| part.members[0].id == 0);
            all.push((first, Swarm::new(plan, part, Arc::clone(positions), demo)));
            first += part.endpoints();
        }
        Self { all }
    }

    fn each(&self) -> impl Iterator<Item = &Swarm> {
        self.all.iter().map(|(_, swarm)| swarm)
    }

    fn each_mut(&mut self) -> impl Iterator<Item = &mut Swarm> {
        self.all.iter_mut().map(|(_, swarm)| swarm)
    }

    pub fn set_window(&mut self, window: Window) {
        self.each_mut().for_each(|swarm| swarm.shared.meter.window = window);
    }

    pub fn progress(&self) -> Progress {
        self.each().fold(Progress::default(), |sum, swarm| sum + swarm.shared.progress)
    }

    pub fn due(&self, now: Time) -> Time {
        self.each().map(|swarm| swarm.due(now)).min().unwrap_or(now)
    }

    pub fn advance(&mut self, now: Time) {
        self.each_mut().for_each(|swarm| swarm.advance(now));
    }

    /// Takes a datagram that reached `endpoint` at `arrival`.
    #[inline]
    pub fn handle_datagram(&mut self, now: Time, endpoint: usize, datagram: &[u8], arrival: Time) {
        self.handle_drained(arrival);
        if let Some((first, swarm)) = self.all.iter_mut().rfind(|(first, _)| *first <= endpoint) {
            swarm.handle_datagram(now, endpoint - *first, datagram, arrival);
        }
    }

    /// Everything that arrived before `time` has been handed over. Silence is judged by this, so
    /// that a generator that stalls does not blame the server.
    #[inline]
    pub fn handle_drained(&mut self, time: Time) {
        for Swarm { shared, .. } in self.each_mut() {
            shared.received_until = shared.received_until.max(time);
        }
    }

    /// What is to be sent, with its endpoints.
    pub fn outgoing(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.all.iter().flat_map(|(first, swarm)| {
            swarm.shared.outbox.datagrams().map(move |(endpoint, bytes)| (first + endpoint, bytes))
        })
    }

    /// [`Self::outgoing`] had left by `now`, but for those that the kernel `refused`.
    pub fn handle_sent(&mut self, now: Time, mut refused: u64) {
        for Swarm { shared, .. } in self.each_mut() {
            shared.outbox.confirm(now, std::mem::take(&mut refused), &mut shared.meter);
        }
    }

    /// The next interval whose measurements are complete.
    pub fn poll_interval(&mut self) -> Option<Interval> {
        self.each_mut().find_map(Swarm::poll_interval)
    }

    /// Whether every interval has been handed out.
    pub fn is_measured(&self) -> bool {
        self.each().all(|swarm| swarm.shared.meter.is_finished())
    }

    pub fn has_left(&self) -> bool {
        self.each().all(|swarm| swarm.slots_to_leave == Some(0))
    }

    pub fn finish(self) -> Vec<SwarmResult> {
        self.all.into_iter().map(|(_, swarm)| swarm.finish()).collect()
    }
}
