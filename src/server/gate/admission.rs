//! What a connect has to pass to get a slot.

use std::cmp::Ordering;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{
    AUTH_CD_KEY, AUTH_STEAM, Connect, Credential, PROTOCOL,
};
use subtle::ConstantTimeEq;

use super::GateState;
use super::account::account_of;
use super::addresses::SourcePrefix;
use super::challenge::ChallengeStatus;
use super::peer::Peer;
use super::player_list::Proofs;
use super::replies::PendingReply;
use super::settings::{Admitting, Encryption, GateSettings};
use super::slots::{Claim, Role, Slots};
use crate::server::link::{Arrival, Join, Leave};
use crate::server::shared::Shared;
use crate::server::stats::{Dropped, GateStats, Refusal};
use crate::world::profile::Profile;

impl GateState {
    pub(super) fn handle_connect(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        connect: &Connect<'_>,
    ) -> Result<(), Dropped> {
        let Connect { client_challenge, server_challenge, .. } = *connect;
        let reject = |refusal| PendingReply::Reject { client_challenge, refusal };
        self.take_leaves(now);
        let prefix = settings.prefix_to_limit(peer.address().ip());
        match self.challenges.check_join(now, peer.key(), client_challenge, server_challenge) {
            ChallengeStatus::Valid => {}
            ChallengeStatus::Invalid => {
                self.stats().rejected.add(Refusal::BadChallenge, 1);
                return self.answer_unproven(now, settings, peer, reject(Refusal::BadChallenge));
            }
            // A client that never got its accept is still there, and should start again.
            ChallengeStatus::Ended => {
                self.answer_unproven(now, settings, peer, reject(Refusal::BadChallenge))?;
                return Err(Dropped::StaleConnect);
            }
            // The refusal may have been lost. It stands, since this may as well be a late copy.
            ChallengeStatus::Refused(refusal) => {
                self.connects.admit(now, prefix, &settings.connects)?;
                return self.replies.push(peer, reject(refusal));
            }
        }
        if self.routes.get(peer.key()).is_some_and(|route| route.challenge == server_challenge) {
            self.routes.admit_repeat(now, peer.key())?;
            return self.replies.push(peer, PendingReply::Accept { client_challenge });
        }
        if settings.admitting == Admitting::Nobody {
            return Err(Dropped::EarlyConnect);
        }
        self.connects.admit(now, prefix, &settings.connects)?;

        let replaces = self.routes.get(peer.key()).is_some();
        let verdict = match self.admit(now, settings, peer, connect, replaces) {
            Ok(()) => PendingReply::Accept { client_challenge },
            // The old connection's slot is free within a tick, in time for the client's resend.
            Err(Refusal::ServerFull | Refusal::AddressFull) if replaces => {
                return Err(Dropped::EarlyConnect);
            }
            Err(refusal) => {
                self.challenges.note_used(
                    now,
                    peer.key(),
                    server_challenge,
                    ChallengeStatus::Refused(refusal),
                );
                self.stats().rejected.add(refusal, 1);
                reject(refusal)
            }
        };
        self.replies.push(peer, verdict)
    }

    fn admit(
        &mut self,
        now: Time,
        settings: &GateSettings,
        peer: &Peer,
        connect: &Connect<'_>,
        replaces: bool,
    ) -> Result<(), Refusal> {
        require(settings.encryption != Encryption::Required, Refusal::NotSealed)?;
        require(!settings.requires_ticket, Refusal::TicketMissing)?;
        check_software(settings, connect)?;
        self.entrance.check_level(settings)?;
        check_access(settings, peer, connect)?;
        require(settings.is_whitelisted(peer, Proofs::default()), Refusal::NotListed)?;
        let role = settings.role_of(connect.is_spectator);
        if !replaces {
            self.entrance.check_newcomer(settings, (peer, role), Proofs::default())?;
        }
        let account = check_credential(settings, connect.credential)?;
        // Only now, so that a connect which fails leaves the old connection alone.
        if replaces {
            self.evict(now, peer.key(), Arrival::Replaced);
            self.entrance.check_room(settings, (peer, role), 0)?;
        }

        let claim = self.entrance.slots.claim(role, SourcePrefix::of(peer.address().ip()));
        let Claim { connection, user_id, shard } = claim.ok_or(Refusal::ServerFull)?;
        let name = String::from_utf8_lossy(connect.name);
        let profile = Profile::new(&name, user_id, account, peer.address());
        let challenge = connect.server_challenge;
        self.routes.insert(peer.key(), connection, shard, challenge);
        let join = Join {
            connection,
            profile,
            peer: *peer,
            challenge,
            gate: self.entrance.index,
            sealed: None,
        };
        self.entrance.tell(shard, Arrival::Join(Box::new(join)));
        self.stats().joins.add(1);
        Ok(())
    }
}

/// The way to the slots and the shards. Each gate has one, and so has the handshaker.
pub struct Entrance {
    /// Among the links' queues and the counters. The handshaker's comes after all the gates'.
    pub index: usize,
    pub shared: Arc<Shared>,
    pub slots: Arc<Slots>,
    pub arrivals: Vec<Sender<Arrival>>,
    pub leaves: Receiver<Leave>,
}

impl Entrance {
    pub fn stats(&self) -> &GateStats {
        &self.shared.stats.gates[self.index]
    }

    pub fn tell(&self, shard: usize, arrival: Arrival) {
        let sent = self.arrivals[shard].try_send(arrival);
        // A shard that has stopped needs to know nothing.
        assert!(!sent.is_err_and(|error| error.is_full()), "arrivals are bounded by the slots");
    }

    /// A dedicated server has no player of its own for a background map.
    pub fn check_level(&self, settings: &GateSettings) -> Result<(), Refusal> {
        require(
            settings.admitting == Admitting::Everybody || !self.shared.dedicated,
            Refusal::Background,
        )
    }

    /// For one who replaces nobody.
    pub(super) fn check_newcomer(
        &self,
        settings: &GateSettings,
        (peer, role): (&Peer, Role),
        proofs: Proofs<'_>,
    ) -> Result<(), Refusal> {
        require(!settings.is_closing, Refusal::Closing)?;
        let withheld =
            if role == Role::Player { settings.slots_withheld_from(peer, proofs) } else { 0 };
        self.check_room(settings, (peer, role), withheld)?;
        let emptiest = &self.shared.stats.shards[self.slots.emptiest_shard()];
        require(
            !settings.refuse_when_overloaded || emptiest.overloaded.get() == 0,
            Refusal::Overloaded,
        )
    }

    fn check_room(
        &self,
        settings: &GateSettings,
        (peer, role): (&Peer, Role),
        withheld: usize,
    ) -> Result<(), Refusal> {
        require(
            self.slots.taken(role) + withheld < self.slots_for(role, settings),
            Refusal::ServerFull,
        )?;
        self.check_share(settings, (peer, role))
    }

    fn slots_for(&self, role: Role, settings: &GateSettings) -> usize {
        if role == Role::Player { self.shared.max_players } else { settings.spectators.slots }
    }

    /// Gates that race may let an address exceed its share by one slot each.
    pub fn check_share(
        &self,
        settings: &GateSettings,
        (peer, role): (&Peer, Role),
    ) -> Result<(), Refusal> {
        let prefix = settings.prefix_to_limit(peer.address().ip());
        let held = prefix.map_or(0, |prefix| self.slots.held_by(role, prefix));
        require(
            held < settings.slots_per_address(peer, self.slots_for(role, settings)),
            Refusal::AddressFull,
        )
    }
}

pub fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    condition.then_some(()).ok_or(otherwise)
}

/// The checks that do not depend on who else is there. Returns the account.
pub fn check_login(
    settings: &GateSettings,
    peer: &Peer,
    connect: &Connect<'_>,
) -> Result<u32, Refusal> {
    check_software(settings, connect)?;
    check_access(settings, peer, connect)?;
    check_credential(settings, connect.credential)
}

fn check_software(settings: &GateSettings, connect: &Connect<'_>) -> Result<(), Refusal> {
    /// Orders dotted numbers by value, and any other texts somehow.
    fn parts(version: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
        version.split(|&byte| byte == b'.').map(|part| (part.len(), part))
    }
    let version = match settings.version.as_bytes() {
        [] => Ordering::Equal,
        ours => parts(connect.version).cmp(parts(ours)),
    };
    require(version.is_le(), Refusal::ClientNewer)?;
    require(version.is_ge(), Refusal::ClientOlder)?;
    require(connect.protocol <= PROTOCOL, Refusal::ProtocolNewer)?;
    require(connect.protocol >= PROTOCOL, Refusal::ProtocolOlder)
}

fn check_access(
    settings: &GateSettings,
    peer: &Peer,
    connect: &Connect<'_>,
) -> Result<(), Refusal> {
    let (role, watching) = (settings.role_of(connect.is_spectator), &settings.spectators);
    let password = settings.password_for(role).as_bytes();
    require(
        settings.admitting == Admitting::Everybody || peer.is_this_machine(),
        Refusal::Background,
    )?;
    require(settings.allows_network_of(peer), Refusal::NotOnLan)?;
    require(role == Role::Player || watching.is_live || watching.is_replay, Refusal::NotLive)?;
    require(password.is_empty() || password.ct_eq(connect.password).into(), Refusal::BadPassword)
}

fn check_credential(settings: &GateSettings, credential: Credential<'_>) -> Result<u32, Refusal> {
    let account = match credential {
        Credential::CdKey(key) => account_of(key).ok_or(Refusal::BadCdKey),
        Credential::Steam(_) => Err(Refusal::SteamTicket),
        Credential::Unreadable(AUTH_CD_KEY) => Err(Refusal::BadCdKey),
        Credential::Unreadable(AUTH_STEAM) => Err(Refusal::BadSteamTicket),
        Credential::Unreadable(_) => Err(Refusal::UnknownCredential),
    }?;
    require(!settings.banned_accounts.contains(&account), Refusal::Banned)?;
    Ok(account)
}

#[cfg(test)]
mod tests {
    use crate::server::gate::{Role, Slots, SourcePrefix};

    #[test]
    fn an_address_has_a_share_of_each_role() {
        let (slots, address) = (Slots::new(2, 4, 1), SourcePrefix(1));
        for role in [Role::Spectator, Role::Spectator, Role::Player] {
            slots.claim(role, address).unwrap();
        }
        assert_eq!([Role::Player, Role::Spectator].map(|it| slots.held_by(it, address)), [1, 2]);
    }
}
