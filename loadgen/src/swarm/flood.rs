//! Strangers who ask for challenges and browser information, or begin handshakes, at a set rate.

use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{Reply, Request};
use headwater_protocol::wire::query::{Answer, NO_CHALLENGE, Query, Topic};

use super::handshake_flood::Handshakes;
use crate::plan::Scenario;

/// Requests at one go. What a stall leaves beyond that is skipped.
const MAX_BURST: u64 = 2048;

pub struct Flood {
    per_second: f64,
    requests: u64,
    /// What each stranger was last told to ask with, as a browser would remember it.
    challenges: Vec<u32>,
    /// In place of queries.
    handshakes: Option<Handshakes>,
    packet: Vec<u8>,
}

impl Flood {
    pub fn new(per_second: f64, strangers: usize, scenario: Scenario) -> Self {
        Self {
            per_second,
            requests: 0,
            challenges: vec![NO_CHALLENGE; strangers],
            handshakes: (scenario == Scenario::HandshakeFlood).then(|| Handshakes::new(strangers)),
            packet: Vec::new(),
        }
    }

    /// Passes on each request that is due, with its stranger. Returns how many.
    pub fn poll(&mut self, now: Time, mut send: impl FnMut(usize, &[u8])) -> u64 {
        let due = ((now - Time::ZERO).as_secs_f64() * self.per_second) as u64;
        let strangers = self.challenges.len() as u64;
        let first = self.requests.max(due.saturating_sub(MAX_BURST));
        for request in first..due {
            let (round, stranger) = (request / strangers, (request % strangers) as usize);
            if let Some(handshakes) = &mut self.handshakes {
                handshakes.write(now, stranger, &mut self.packet);
            } else if (round as usize + stranger).is_multiple_of(2) {
                Request::Challenge { client_challenge: request as u32 }.write(&mut self.packet);
            } else {
                Query { topic: Topic::Info, challenge: self.challenges[stranger] }
                    .write(&mut self.packet);
            }
            send(stranger, &self.packet);
        }
        self.requests = due;
        due - first
    }

    /// Returns whether `datagram` answers a request.
    pub fn handle_datagram(&mut self, stranger: usize, datagram: &[u8]) -> bool {
        if let Some(handshakes) = &mut self.handshakes {
            return handshakes.handle_datagram(stranger, datagram);
        }
        if let Some(Reply::Challenge { .. }) = Reply::parse(datagram) {
            return true;
        }
        let answer = Answer::parse(datagram);
        if let Some(Answer::Challenge(challenge)) = answer {
            self.challenges[stranger] = challenge;
        }
        answer.is_some()
    }
}
