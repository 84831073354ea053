//! A gate's part in sealed connections. Nothing counts, not even against a budget, until its tag
//! has been checked.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};

use arc_swap::Guard;
use crossbeam_channel::{Receiver, Sender};
use headwater_protocol::channel::Limits;
use headwater_protocol::seal::envelope::{self, Control};
use headwater_protocol::seal::handshake::{Offer, SealedConnect};
use headwater_protocol::time::Time;

use super::handshaker::{Answer, Confirmation, Job};
use super::link::{LinkTable, Outcome, SealedLink};
use crate::server::gate::GateState;
use crate::server::gate::addresses::SourcePrefix;
use crate::server::gate::challenge::ChallengeStatus;
use crate::server::gate::peer::Peer;
use crate::server::gate::replies::PendingReply;
use crate::server::gate::settings::{Admitting, Encryption, GateSettings};
use crate::server::link::{Arrival, ConnectionId};
use crate::server::stats::{Dropped, Refusal};

/// The header of a channel's packet, with its challenge.
const MIN_PACKET_BYTES: usize = 16;

/// A gate's ends of what it shares with the handshaker.
pub struct SealedState {
    pub offer: Offer,
    pub(super) links: Arc<LinkTable>,
    pub(super) jobs: Sender<Job>,
    pub(super) confirmations: Sender<Confirmation>,
    pub(super) answers: Receiver<Answer>,
    /// Where a datagram is opened.
    pub(super) buffer: Box<[u8]>,
    /// The latest datagram, which waits for the next one while its key comes from memory.
    pub(super) waiting: Option<(Guard<Option<Arc<SealedLink>>>, Peer)>,
    pub(super) waiting_bytes: Vec<u8>,
}

impl SealedState {
    pub(super) const BUFFER_BYTES: usize = Limits::SERVER.datagram;
}

impl GateState {
    /// Passes a connect to the handshaker, if its sender has proved its address and is within the
    /// limits.
    pub(in crate::server::gate) fn handle_sealed_connect(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        packet: &[u8],
    ) -> Result<(), Dropped> {
        let connect = SealedConnect::parse(packet).ok_or(Dropped::Malformed)?;
        let SealedConnect { client_challenge, server_challenge, .. } = connect;
        let status =
            self.challenges.check_join(now, peer.key(), client_challenge, server_challenge);
        // With sealing turned off since the challenge, a new one tells the client so.
        if status == ChallengeStatus::Invalid || settings.encryption == Encryption::Off {
            let refusal = Refusal::BadChallenge;
            self.stats().rejected.add(refusal, 1);
            let reject = PendingReply::Reject { client_challenge, refusal };
            return self.answer_unproven(now, settings, peer, reject);
        }
        if settings.admitting == Admitting::Nobody {
            return Err(Dropped::EarlyConnect);
        }
        let prefix = settings.prefix_to_limit(peer.address().ip());
        self.connects.admit(now, prefix, &settings.connects)?;
        if self.sealed.jobs.is_full() {
            return Err(Dropped::HandshakesBusy);
        }
        let job =
            Job { gate: self.entrance.index, peer: *peer, arrived: now, packet: packet.into() };
        self.sealed.jobs.try_send(job).map_err(|_| Dropped::HandshakesBusy)
    }

    /// Takes the handshaker's answers into the queue of replies.
    pub(in crate::server::gate) fn take_answers(&mut self) {
        while let Ok(Answer { peer, datagram }) = self.sealed.answers.try_recv() {
            if let Err(reason) = self.replies.push(&peer, PendingReply::Ready(datagram)) {
                self.stats().dropped.add(reason, 1);
            }
        }
    }

    /// Holds `datagram` back until the next sealed one, or the flush.
    #[inline]
    pub(in crate::server::gate) fn handle_sealed(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        datagram: &[u8],
    ) -> Result<(), Dropped> {
        let place = envelope::id_of(datagram).and_then(|id| self.sealed.links.place(id));
        let link = place.ok_or(Dropped::NotConnected)?.load();
        link.as_ref().ok_or(Dropped::NotConnected)?.prefetch_inbound();
        self.open_waiting(now, settings);
        self.sealed.waiting = Some((link, *peer));
        self.sealed.waiting_bytes.clear();
        self.sealed.waiting_bytes.extend_from_slice(datagram);
        Ok(())
    }

    #[inline]
    pub(in crate::server::gate) fn open_waiting(&mut self, now: Time, settings: &GateSettings) {
        if let Some((link, peer)) = self.sealed.waiting.take()
            && let Err(reason) = self.open(now, settings, &peer, link.as_ref())
        {
            self.stats().dropped.add(reason, 1);
        }
    }

    #[inline]
    fn open(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        link: Option<&Arc<SealedLink>>,
    ) -> Result<(), Dropped> {
        let link = link.filter(|link| !link.is_evicted()).ok_or(Dropped::NotConnected)?;
        let is_known =
            link.inbound.address.load(Relaxed) == self.challenges.fingerprint(peer.key());
        let contents = link.open(&self.sealed.waiting_bytes, &mut self.sealed.buffer)?;
        let charged =
            link.with_budget(|budget| budget.charge(now, self.routes.packet_limit(), true));

        let (shard, connection) = match link.inbound.outcome.get() {
            Some(&Outcome::Admitted { shard, connection }) => (usize::from(shard), connection),
            Some(&Outcome::Refused(refusal)) => {
                charged?;
                // Only to the address that has proved itself, since this is the longer datagram.
                if !is_known {
                    return Err(Dropped::NotConnected);
                }
                return self.reply_sealed(
                    link,
                    peer,
                    Control::Refusal(refusal.reason().as_bytes()),
                );
            }
            None => return confirm(&self.sealed.confirmations, link, contents),
        };
        if charged == Err(Dropped::Flood) && link.evict() {
            self.entrance.tell(shard, Arrival::Flooded(connection));
        }
        charged?;

        match Control::parse(contents) {
            Some(Control::PathResponse(_)) if is_known => Ok(()),
            Some(Control::PathResponse(token)) => {
                self.follow(now, settings, (link, shard, connection), peer, token)
            }
            _ if contents.len() < MIN_PACKET_BYTES => Err(Dropped::Malformed),
            // Commands count from anywhere. But snapshots are twelve times their size, and go only
            // to an address that has shown that the client is there.
            _ => {
                let hop = is_known.then(|| peer.path.next_hop());
                self.forwarder.push(shard, connection, hop, contents);
                if is_known { Ok(()) } else { self.challenge_path(now, link, peer) }
            }
        }
    }

    /// The challenge is shorter than any packet of a channel in its envelope.
    #[cold]
    fn challenge_path(&mut self, now: Time, link: &SealedLink, peer: &Peer) -> Result<(), Dropped> {
        let [token, _] =
            self.challenges.for_path(now, peer.key(), (link.id(), link.moves.load(Relaxed)));
        self.reply_sealed(link, peer, Control::PathChallenge(token))
    }

    /// Has the shard send to `peer` from now on, if `token` is the challenge that was sent there.
    #[cold]
    fn follow(
        &mut self,
        now: Time,
        settings: &GateSettings,
        (link, shard, connection): (&SealedLink, usize, ConnectionId),
        peer: &Peer,
        token: u64,
    ) -> Result<(), Dropped> {
        let tokens =
            self.challenges.for_path(now, peer.key(), (link.id(), link.moves.load(Relaxed)));
        if !tokens.contains(&token) || !settings.allows_network_of(peer) {
            return Err(Dropped::WrongPath);
        }
        let slots = &self.entrance.slots;
        let (from, to) = (slots.prefix_of(connection.slot), SourcePrefix::of(peer.address().ip()));
        if from != to {
            // Or one machine could gather every slot, by joining from one address after another.
            let who = (peer, slots.role_of(connection.slot));
            self.entrance.check_share(settings, who).map_err(|_| Dropped::WrongPath)?;
            slots.readdress(connection.slot, from, to);
        }
        link.destination.store(Some(Arc::new((*peer, self.challenges.fingerprint(peer.key())))));
        self.forwarder.push(shard, connection, None, &[]);
        self.stats().moves.add(1);
        Ok(())
    }

    fn reply_sealed(
        &mut self,
        link: &SealedLink,
        peer: &Peer,
        message: Control<'_>,
    ) -> Result<(), Dropped> {
        let mut datagram = Vec::with_capacity(64);
        link.seal_control(message, &mut datagram);
        self.replies.push(peer, PendingReply::Ready(datagram))
    }
}

/// The first sealed datagram shows that the connect was no replay. Those that follow it before the
/// client has a slot are dropped, and its channel sends again what they held.
#[cold]
fn confirm(
    queue: &Sender<Confirmation>,
    link: &Arc<SealedLink>,
    contents: &[u8],
) -> Result<(), Dropped> {
    if link.is_confirmed.swap(true, AcqRel) {
        return Err(Dropped::EarlyConnect);
    }
    let confirmation = Confirmation { link: Arc::clone(link), first_datagram: contents.into() };
    queue.try_send(confirmation).map_err(|_| {
        link.is_confirmed.store(false, Release);
        Dropped::HandshakesBusy
    })
}
