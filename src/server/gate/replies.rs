//! Replies that wait until connected traffic has been passed on. A send costs several times as
//! much as a receive, so this is where a flood is shed.

use std::collections::VecDeque;

use headwater_protocol::seal::handshake::Offer;
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{AUTH_CD_KEY, BAN_NOTICE, Reply};
use headwater_protocol::wire::datagram::{self, MAX_ROUTABLE};
use headwater_protocol::wire::query::{Answer, Topic};

use super::challenge::Challenges;
use super::peer::Peer;
use super::queries::QueryReplies;
use super::settings::GateSettings;
use crate::server::outbox::Outbox;
use crate::server::stats::{Dropped, Refusal};

const LANES: usize = 4;
const LANE_CAPACITY: usize = 8192;
/// Datagrams from one lane in one turn: about 150 µs of sending.
const TURN_DATAGRAMS: usize = 32;

/// A reply, not yet written out.
#[derive(Clone, Debug)]
pub enum PendingReply {
    JoinChallenge {
        client_challenge: u32,
        has_offer: bool,
    },
    /// Sealed already.
    Ready(Vec<u8>),
    Accept {
        client_challenge: u32,
    },
    Reject {
        client_challenge: u32,
        refusal: Refusal,
    },
    QueryChallenge,
    Answer(Topic),
    BanNotice,
}

impl PendingReply {
    /// A flood of one kind fills only its own lane.
    fn lane(&self) -> usize {
        match self {
            Self::QueryChallenge
            | Self::BanNotice
            | Self::Reject { refusal: Refusal::BadChallenge, .. } => 3,
            Self::Answer(_) => 2,
            Self::JoinChallenge { .. } => 1,
            Self::Accept { .. } | Self::Reject { .. } | Self::Ready(_) => 0,
        }
    }
}

pub struct Replies {
    lanes: [VecDeque<(Peer, PendingReply)>; LANES],
    packet: Vec<u8>,
    split_group: u16,
}

impl Replies {
    pub fn new() -> Self {
        let lanes = std::array::from_fn(|_| VecDeque::with_capacity(LANE_CAPACITY));
        Self { lanes, packet: Vec::with_capacity(MAX_ROUTABLE), split_group: 0 }
    }

    pub fn push(&mut self, peer: &Peer, pending: PendingReply) -> Result<(), Dropped> {
        let lane = &mut self.lanes[pending.lane()];
        (lane.len() < LANE_CAPACITY)
            .then(|| lane.push_back((*peer, pending)))
            .ok_or(Dropped::GateBusy)
    }

    /// Gives each lane one turn. Returns whether any reply still waits.
    pub fn send(
        &mut self,
        now: Time,
        challenges: (&Challenges, Offer),
        settings: &GateSettings,
        outbox: &mut dyn Outbox,
    ) -> bool {
        let (answers, routable) = (&settings.replies, settings.max_routable);
        for lane in &mut self.lanes {
            let mut sent = 0;
            while sent < TURN_DATAGRAMS
                && let Some((peer, pending)) = lane.pop_front()
            {
                let reply = render(now, &peer, pending, challenges, answers, &mut self.packet);
                if reply.is_empty() {
                    continue;
                }
                self.split_group = self.split_group.wrapping_add(1);
                let split = datagram::split(reply, self.split_group, routable, |datagram| {
                    outbox.send(&peer.path, datagram);
                    sent += 1;
                });
                debug_assert!(split.is_ok(), "answers are cut to size when they are built");
            }
        }
        self.lanes.iter().any(|lane| !lane.is_empty())
    }
}

fn render<'a>(
    now: Time,
    peer: &Peer,
    pending: PendingReply,
    (challenges, offer): (&Challenges, Offer),
    answers: &'a QueryReplies,
    packet: &'a mut Vec<u8>,
) -> &'a [u8] {
    match pending {
        PendingReply::JoinChallenge { client_challenge, has_offer } => {
            let server_challenge = challenges.for_join(now, peer.key(), client_challenge);
            match has_offer {
                true => offer.write(server_challenge, client_challenge, packet),
                false => Reply::Challenge { server_challenge, client_challenge, auth: AUTH_CD_KEY }
                    .write(packet),
            }
        }
        PendingReply::Ready(datagram) => packet.clone_from(&datagram),
        PendingReply::Accept { client_challenge } => {
            Reply::Accept { client_challenge }.write(packet)
        }
        PendingReply::Reject { client_challenge, refusal } => {
            Reply::Reject { client_challenge, reason: refusal.reason().as_bytes() }.write(packet);
        }
        PendingReply::QueryChallenge => {
            Answer::Challenge(challenges.for_query(now, peer.key())).write(packet)
        }
        PendingReply::Answer(topic) => return answers.get(topic),
        PendingReply::BanNotice => BAN_NOTICE.write(packet),
    }
    packet
}
