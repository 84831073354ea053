//! Who gets a slot by a sealed connection, and in whose place.
//!
//! A connect can be replayed, so it only gets a verdict. A slot is taken, a ghost evicted and a
//! ticket bound when the first sealed datagram comes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Receiver;
use headwater_protocol::seal::PublicKey;
use headwater_protocol::seal::handshake::{Login, SealedConnect};
use headwater_protocol::wire::connectionless::{Connect, Credential};

use super::handshaker::Confirmation;
use super::link::{LinkTable, Outcome, SealedLink};
use super::ticket::{Ticket, UsedTickets};
use crate::server::gate::account::account_of_key;
use crate::server::gate::addresses::SourcePrefix;
use crate::server::gate::admission::{Entrance, check_login, require};
use crate::server::gate::peer::Peer;
use crate::server::gate::player_list::Proofs;
use crate::server::gate::settings::GateSettings;
use crate::server::gate::slots::{Claim, Role};
use crate::server::link::{Arrival, Join, Leave, SealedJoin};
use crate::server::stats::{Dropped, GateStats, Refusal};
use crate::world::profile::Profile;

/// A player's key, which of its windows this is, and so that only a slot of the right kind is
/// passed on, its role.
type Identity = (PublicKey, u8, Role);

/// A client whose login is good.
pub struct Applicant {
    identity: Identity,
    peer: Peer,
    challenge: u32,
    name: String,
    account: u32,
    ticket: Option<Ticket>,
}

impl Applicant {
    /// `player` is the key that it has used, and `server` ours.
    pub fn check(
        settings: &GateSettings,
        unix_time: Duration,
        peer: Peer,
        sealed: &SealedConnect<'_>,
        login: &Login<'_>,
        (player, server): (PublicKey, PublicKey),
    ) -> Result<Self, Refusal> {
        let Login { protocol, instance, name, password, version, cd_key, ticket, is_spectator } =
            *login;
        let own_cd_key = format!("{:032x}", player.cd_key());
        let credential =
            Credential::CdKey(if cd_key.is_empty() { own_cd_key.as_bytes() } else { cd_key });
        let SealedConnect { server_challenge, client_challenge, .. } = *sealed;
        let connect = Connect {
            protocol,
            server_challenge,
            client_challenge,
            name,
            password,
            version,
            credential,
            is_spectator,
        };
        let account = check_login(settings, &peer, &connect)?;
        // Claiming another id does not get a key past the ban on its own.
        let is_banned = settings.banned_accounts.contains(&account_of_key(player));
        require(!is_banned && !settings.banned_keys.contains(&player), Refusal::Banned)?;

        let ticket = match ticket {
            [] => require(!settings.requires_ticket, Refusal::TicketMissing).map(|()| None)?,
            _ => Some(Ticket::verify(ticket, &settings.issuers, (player, server), unix_time)?),
        };
        let is_banned = |ticket: &Ticket| settings.banned_subjects.contains(&ticket.subject);
        require(!ticket.as_ref().is_some_and(is_banned), Refusal::Banned)?;
        let name = String::from_utf8_lossy(name).into_owned();
        Ok(Self {
            identity: (player, instance, settings.role_of(is_spectator)),
            peer,
            challenge: server_challenge,
            name,
            account,
            ticket,
        })
    }

    fn prefix(&self) -> SourcePrefix {
        SourcePrefix::of(self.peer.address().ip())
    }
}

/// One who has proved its key, and is owed a slot.
struct Newcomer {
    applicant: Applicant,
    serial: u64,
    confirmation: Confirmation,
}

/// One who holds a slot.
struct Member {
    link: Arc<SealedLink>,
    slot: u16,
    /// Of its identity's newest confirmed handshake.
    serial: u64,
    /// A newer connection of the same identity, which gets the slot when this one has left it.
    successor: Option<Newcomer>,
}

pub struct Register {
    entrance: Entrance,
    links: Arc<LinkTable>,
    free_ids: Vec<u32>,
    /// By connection id: those who were accepted, and have yet to send a sealed datagram.
    /// Each has the serial number of its handshake.
    expected: HashMap<u32, (Applicant, u64)>,
    last_serial: u64,
    members: HashMap<Identity, Member>,
    identity_by_slot: HashMap<u16, Identity>,
    tickets: UsedTickets,
}

impl Register {
    pub fn new(entrance: Entrance, links: Arc<LinkTable>) -> Self {
        let (tickets, free_ids) = (UsedTickets::new(entrance.shared.slot_count()), links.ids());
        let (expected, last_serial, members, identity_by_slot) = Default::default();
        Self {
            entrance,
            links,
            free_ids,
            expected,
            last_serial,
            members,
            identity_by_slot,
            tickets,
        }
    }

    pub fn stats(&self) -> &GateStats {
        self.entrance.stats()
    }

    pub fn leaves(&self) -> &Receiver<Leave> {
        &self.entrance.leaves
    }

    /// The connection id for `applicant`, if there is room for it now. It changes nothing.
    pub fn offer_place(
        &mut self,
        settings: &GateSettings,
        unix_time: Duration,
        applicant: &Applicant,
    ) -> Result<u32, Refusal> {
        self.check_place(settings, unix_time, applicant)?;
        self.free_ids.last().copied().ok_or(Refusal::Overloaded)
    }

    fn check_place(
        &mut self,
        settings: &GateSettings,
        unix_time: Duration,
        applicant: &Applicant,
    ) -> Result<(), Refusal> {
        self.entrance.check_level(settings)?;
        if let Some(ticket) = &applicant.ticket {
            self.tickets.check(ticket, applicant.identity.0, unix_time)?;
        }
        let subject = applicant.ticket.as_ref().map(|ticket| &*ticket.subject);
        let proofs = Proofs { key: Some(applicant.identity.0), subject };
        require(settings.is_whitelisted(&applicant.peer, proofs), Refusal::NotListed)?;
        let who = (&applicant.peer, applicant.identity.2);
        match self.members.get(&applicant.identity) {
            Some(ghost) if self.entrance.slots.prefix_of(ghost.slot) == applicant.prefix() => {
                Ok(())
            }
            Some(_) => self.entrance.check_share(settings, who),
            None => self.entrance.check_newcomer(settings, who, proofs),
        }
    }

    /// `link` has the id of the last [`offer_place`](Self::offer_place).
    pub fn expect(&mut self, link: Arc<SealedLink>, applicant: Applicant) {
        self.free_ids.pop();
        self.last_serial += 1;
        self.expected.insert(link.id(), (applicant, self.last_serial));
        self.set_link(link.id(), Some(link));
    }

    /// Forgets a link that has not led to a slot.
    pub fn give_up_on(&mut self, link: &Arc<SealedLink>) {
        let is_refused = matches!(link.inbound.outcome.get(), Some(Outcome::Refused(_)));
        if self.holds(link) && (self.expected.remove(&link.id()).is_some() || is_refused) {
            self.remove_link(link);
        }
    }

    pub fn confirm(
        &mut self,
        settings: &GateSettings,
        unix_time: Duration,
        confirmation: Confirmation,
    ) {
        let link = Arc::clone(&confirmation.link);
        let Some((applicant, serial)) =
            self.holds(&link).then(|| self.expected.remove(&link.id())).flatten()
        else {
            return;
        };
        // The network may hold a first datagram back until its sender has connected again.
        if self.members.get(&applicant.identity).is_some_and(|member| member.serial > serial) {
            self.stats().dropped.add(Dropped::StaleConnect, 1);
            return self.remove_link(&link);
        }
        if let Err(refusal) = self.check_place(settings, unix_time, &applicant) {
            return self.refuse(&link, refusal);
        }
        if let Some(ticket) = &applicant.ticket {
            self.tickets.bind(ticket, applicant.identity.0);
        }
        let (identity, prefix) = (applicant.identity, applicant.prefix());
        let newcomer = Newcomer { applicant, serial, confirmation };
        let Some(ghost) = self.members.get_mut(&identity) else {
            return match self.entrance.slots.claim(identity.2, prefix) {
                Some(claim) => self.admit(newcomer, claim),
                None => self.refuse(&link, Refusal::ServerFull),
            };
        };
        if let (true, Some(&Outcome::Admitted { shard, connection })) =
            (ghost.link.evict(), ghost.link.inbound.outcome.get())
        {
            self.entrance.tell(shard.into(), Arrival::Superseded(connection));
        }
        ghost.serial = serial;
        if let Some(overtaken) = ghost.successor.replace(newcomer) {
            self.remove_link(&overtaken.confirmation.link);
        }
    }

    pub fn take_leaves(&mut self) {
        while let Ok(Leave { connection, user_id, .. }) = self.entrance.leaves.try_recv() {
            let identity = self.identity_by_slot.remove(&connection.slot);
            let member =
                identity.and_then(|it| self.members.remove(&it)).expect("it was admitted here");
            self.remove_link(&member.link);
            match member.successor {
                // The slot is never free, so on a full server nobody else can slip in.
                Some(newcomer) => {
                    let prefix = newcomer.applicant.prefix();
                    self.admit(
                        newcomer,
                        self.entrance.slots.pass_on(connection.slot, user_id, prefix),
                    );
                }
                None => self.entrance.slots.release(connection.slot, user_id),
            }
            self.stats().routes.set(self.members.len() as u64);
        }
    }

    fn admit(&mut self, Newcomer { applicant, serial, confirmation }: Newcomer, claim: Claim) {
        let Claim { connection, user_id, shard } = claim;
        let Applicant { identity, peer, challenge, name, account, ticket } = applicant;
        let Confirmation { link, first_datagram } = confirmation;
        let mut profile = Profile::new(&name, user_id, account, peer.address());
        profile.key = Some(identity.0);
        (profile.subject, profile.claims) = ticket.map(|it| (it.subject, it.claims)).unzip();

        let sealed = Some(SealedJoin { link: Arc::clone(&link), first_datagram });
        let join = Join { connection, profile, peer, challenge, gate: self.entrance.index, sealed };
        self.entrance.tell(shard, Arrival::Join(Box::new(join)));
        // Only now may gates pass its datagrams on.
        let _ = link.inbound.outcome.set(Outcome::Admitted { shard: shard as u16, connection });
        self.identity_by_slot.insert(connection.slot, identity);
        self.members
            .insert(identity, Member { link, slot: connection.slot, serial, successor: None });
        self.stats().joins.add(1);
        self.stats().routes.set(self.members.len() as u64);
    }

    /// Gates tell the client, until the handshake is forgotten.
    fn refuse(&self, link: &SealedLink, refusal: Refusal) {
        self.stats().rejected.add(refusal, 1);
        let _ = link.inbound.outcome.set(Outcome::Refused(refusal));
    }

    /// False once its id has been freed, and perhaps given to another.
    fn holds(&self, link: &Arc<SealedLink>) -> bool {
        let held = self.links.place(link.id()).and_then(|place| place.load_full());
        held.is_some_and(|held| Arc::ptr_eq(&held, link))
    }

    fn remove_link(&mut self, link: &SealedLink) {
        link.evict();
        self.set_link(link.id(), None);
        self.free_ids.push(link.id());
    }

    fn set_link(&self, id: u32, link: Option<Arc<SealedLink>>) {
        self.links.place(id).expect("ids come from the table").store(link);
    }
}
