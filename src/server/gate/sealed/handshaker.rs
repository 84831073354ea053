//! The handshaker does the curve work of all gates, away from the reactors, and owns the tables of
//! who is connected.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_channel::{Receiver, Select, Sender, bounded};
use headwater_protocol::seal::KeyPair;
use headwater_protocol::seal::handshake::{Login, Offer, Responder, SealedConnect, Verdict};
use headwater_protocol::time::Time;

use super::admission::{Applicant, Register};
use super::link::{LinkTable, SealedLink};
use super::receive::SealedState;
use crate::server::gate::admission::Entrance;
use crate::server::gate::challenge::Challenges;
use crate::server::gate::peer::{Peer, PeerKey};
use crate::server::gate::settings::GateSettings;
use crate::server::stats::{Dropped, Refusal};

/// Connects that wait for their curve work.
const MAX_JOBS: usize = 8192;
/// A client has sent its connect again several times by then.
const MAX_JOB_AGE: Duration = Duration::from_secs(4);
/// Answered handshakes that are remembered. One more pushes the oldest out.
const MAX_ANSWERED: usize = 16_384;
/// As long as a client goes on asking.
const ANSWER_LIFETIME: Duration = Duration::from_secs(20);

/// The key by which clients know a server.
#[derive(Clone, Debug)]
pub struct ServerKey {
    pub pair: KeyPair,
    /// It will not outlast the process.
    pub is_temporary: bool,
}

impl ServerKey {
    fn offer(&self) -> Offer {
        Offer::new(self.pair.public(), self.is_temporary)
    }
}

pub(super) struct Job {
    pub gate: usize,
    pub peer: Peer,
    pub arrived: Time,
    pub packet: Box<[u8]>,
}

pub(super) struct Answer {
    pub peer: Peer,
    pub datagram: Vec<u8>,
}

pub(super) struct Confirmation {
    pub link: Arc<SealedLink>,
    pub first_datagram: Box<[u8]>,
}

/// A connect's sender and its ephemeral key.
type HandshakeId = (PeerKey, [u8; 32]);

/// Call [`settle`](Self::settle) and [`shake_hands`](Self::shake_hands) in turns, and
/// [`wait`](Self::wait) when the second has nothing to do.
pub struct Handshaker {
    key: ServerKey,
    settings: Arc<ArcSwap<GateSettings>>,
    challenges: Challenges,
    jobs: Receiver<Job>,
    confirmations: Receiver<Confirmation>,
    /// One for each gate.
    answers: Vec<Sender<Answer>>,
    answered: HashMap<HandshakeId, Vec<u8>>,
    /// The keys of `answered`, oldest first, each with the link that it made.
    by_age: VecDeque<(Time, HandshakeId, Option<Arc<SealedLink>>)>,
    register: Register,
}

impl Handshaker {
    /// Also returns each gate's ends.
    pub(in crate::server::gate) fn new(
        key: ServerKey,
        settings: Arc<ArcSwap<GateSettings>>,
        challenges: Challenges,
        entrance: Entrance,
    ) -> (Self, Vec<SealedState>) {
        let links = Arc::new(LinkTable::new(entrance.shared.slot_count() + MAX_ANSWERED + 1));
        let ((jobs_in, jobs), (confirmations_in, confirmations)) =
            (bounded(MAX_JOBS), bounded(MAX_JOBS));
        let ends = (0..entrance.index).map(|_| {
            let (answers_in, answers) = bounded(MAX_JOBS);
            let state = SealedState {
                offer: key.offer(),
                links: Arc::clone(&links),
                jobs: jobs_in.clone(),
                confirmations: confirmations_in.clone(),
                answers,
                buffer: vec![0; SealedState::BUFFER_BYTES].into(),
                waiting: None,
                waiting_bytes: Vec::with_capacity(SealedState::BUFFER_BYTES),
            };
            (answers_in, state)
        });
        let (answers, states) = ends.unzip();
        let (answered, by_age, register) =
            (HashMap::new(), VecDeque::new(), Register::new(entrance, links));
        (
            Self {
                key,
                settings,
                challenges,
                jobs,
                confirmations,
                answers,
                answered,
                by_age,
                register,
            },
            states,
        )
    }

    /// Returns when there may be work, or after `timeout`.
    pub fn wait(&self, timeout: Duration) {
        let mut queues = Select::new();
        queues.recv(&self.jobs);
        queues.recv(&self.confirmations);
        queues.recv(self.register.leaves());
        let _ = queues.ready_timeout(timeout);
    }

    /// Does all that is cheap: frees slots, and admits those whose first datagram has come.
    pub fn settle(&mut self, now: Time, unix_time: Duration) {
        let settings = self.settings.load();
        self.register.take_leaves();
        for confirmation in self.confirmations.try_iter().take(MAX_JOBS) {
            self.register.confirm(&settings, unix_time, confirmation);
        }
        while self.by_age.front().is_some_and(|&(answered, ..)| now - answered > ANSWER_LIFETIME) {
            self.forget_oldest();
        }
    }

    /// Takes one connect, if any waits. Returns the gate that may now have an answer to send.
    pub fn shake_hands(&mut self, now: Time, unix_time: Duration) -> Option<usize> {
        let job = self.jobs.try_recv().ok()?;
        let sent = self.answer(now, unix_time, &job).and_then(|datagram| {
            let answer = Answer { peer: job.peer, datagram };
            self.answers[job.gate].try_send(answer).map_err(|_| Dropped::GateBusy)
        });
        sent.unwrap_or_else(|reason| self.register.stats().dropped.add(reason, 1));
        Some(job.gate)
    }

    fn answer(&mut self, now: Time, unix_time: Duration, job: &Job) -> Result<Vec<u8>, Dropped> {
        let connect = SealedConnect::parse(&job.packet).ok_or(Dropped::Malformed)?;
        let id = (job.peer.key(), connect.ephemeral);
        if let Some(answer) = self.answered.get(&id) {
            return Ok(answer.clone());
        }
        if now - job.arrived > MAX_JOB_AGE {
            return Err(Dropped::HandshakesBusy);
        }
        let responder = Responder::open(&self.key.pair, self.key.offer(), &connect);
        let responder = responder.ok_or(Dropped::Forged)?;
        if self.by_age.len() == MAX_ANSWERED {
            self.forget_oldest();
        }
        let login = Login::parse(&responder.login).ok_or(Dropped::Malformed)?;
        let keys = (responder.player, self.key.pair.public());
        let applicant =
            Applicant::check(&self.settings.load(), unix_time, job.peer, &connect, &login, keys);
        let admission = applicant.and_then(|it| {
            Ok((self.register.offer_place(&self.settings.load(), unix_time, &it)?, it))
        });
        let verdict = match &admission {
            Ok((id, _)) => Verdict::Accepted(*id),
            Err(refusal) => self.refuse(*refusal),
        };
        let (answer, keys) = responder.answer(&verdict).ok_or(Dropped::HandshakesBusy)?;
        let link = admission.ok().map(|(id, applicant)| {
            let link =
                Arc::new(SealedLink::new(id, &keys, self.challenges.fingerprint(job.peer.key())));
            self.register.expect(Arc::clone(&link), applicant);
            link
        });
        self.answered.insert(id, answer.clone());
        self.by_age.push_back((now, id, link));
        Ok(answer)
    }

    fn refuse(&self, refusal: Refusal) -> Verdict {
        self.register.stats().rejected.add(refusal, 1);
        Verdict::Refused(refusal.reason().into())
    }

    /// A replay of its connect then starts a handshake that nobody can finish.
    fn forget_oldest(&mut self) {
        let Some((_, id, link)) = self.by_age.pop_front() else { return };
        self.answered.remove(&id);
        link.inspect(|link| self.register.give_up_on(link));
    }
}
