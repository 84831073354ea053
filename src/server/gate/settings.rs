//! What gates read, as one immutable value that the control thread replaces.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::seal::PublicKey;
use headwater_protocol::wire::datagram::DEFAULT_ROUTABLE;

use super::addresses::{AddressSet, SourcePrefix};
use super::peer::Peer;
use super::player_list::{PlayerList, Proofs};
use super::queries::QueryReplies;
use super::sealed::IssuerKeys;
use super::slots::Role;

/// Whose connects are considered at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admitting {
    /// No level is running yet. Connects get no answer, so clients keep trying.
    Nobody,
    /// A background map: only this machine's player.
    LocalOnly,
    /// A level is running.
    Everybody,
}

/// `sv_encryption`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    Off,
    Optional,
    Required,
}

/// Events a second, averaged over a window. Zero means no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimit {
    /// For one address.
    pub per_address: f32,
    /// For all of them together.
    pub global: f32,
    /// A whole window's events may come at once.
    pub window: Duration,
}

/// Who may watch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpectatorAccess {
    /// The level is a recording's or a feed's, so every client is a spectator.
    pub is_replay: bool,
    /// `tv_live`.
    pub is_live: bool,
    /// `tv_maxclients`.
    pub slots: usize,
    /// `tv_password`. Empty means none.
    pub password: String,
}

/// The cvars and lists that decide who gets in. Cheap to clone.
#[derive(Clone, Debug)]
pub struct GateSettings {
    /// Set by the host, from its state.
    pub admitting: Admitting,
    /// `sv_password`. Empty means none.
    pub password: String,
    /// `sv_version`. Empty accepts any.
    pub version: String,
    pub spectators: SpectatorAccess,
    /// `sv_lan`: only private, link-local and loopback addresses may join.
    pub lan_only: bool,
    /// Turns new players away while snapshots are being shed.
    pub refuse_when_overloaded: bool,
    /// Slots that one address may hold. 0 leaves it to `slots_per_address`.
    pub max_clients_per_address: usize,
    /// `sv_max_connects_sec`, `_sec_global` and `_window`.
    pub connects: RateLimit,
    /// `sv_max_queries_sec`, `_sec_global` and `_window`.
    pub queries: RateLimit,
    /// `sv_trusted_addresses`: exempt from every per-address limit.
    pub trusted: Arc<AddressSet>,
    /// `sv_proxy_addresses`: whose PROXY headers are believed.
    pub proxies: Arc<AddressSet>,
    /// The `addip` list.
    pub filter: Arc<AddressSet>,
    /// `sv_filterban 0`: the list names the only addresses that are heard.
    pub filter_allows: bool,
    /// The `banid` list.
    pub banned_accounts: Arc<HashSet<u32>>,
    /// Its keys and its ticket subjects.
    pub banned_keys: Arc<HashSet<PublicKey>>,
    pub banned_subjects: Arc<HashSet<String>>,
    /// `sv_whitelist_file`: the only ones who may join.
    pub whitelist: Option<Arc<PlayerList>>,
    /// `sv_reserved_slots`, and who may take them beside the trusted addresses.
    pub reserved_slots: usize,
    pub reserved_for: Arc<PlayerList>,
    /// `sv_shutdown` or `restartserver` is pending, so nobody new may join.
    pub is_closing: bool,
    pub encryption: Encryption,
    /// `sv_require_ticket`.
    pub requires_ticket: bool,
    /// From the file `sv_ticket_keys`.
    pub issuers: Arc<IssuerKeys>,
    /// `net_maxroutable`: the longest datagram of a reply.
    pub max_routable: usize,
    /// What browsers are told.
    pub replies: Arc<QueryReplies>,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self {
            admitting: Admitting::Nobody,
            password: String::new(),
            version: String::new(),
            spectators: SpectatorAccess::default(),
            lan_only: false,
            refuse_when_overloaded: false,
            max_clients_per_address: 0,
            connects: RateLimit { per_address: 8.0, global: 0.0, window: Duration::from_secs(4) },
            queries: RateLimit {
                per_address: 3.0,
                global: 3000.0,
                window: Duration::from_secs(30),
            },
            trusted: Arc::default(),
            proxies: Arc::default(),
            filter: Arc::default(),
            filter_allows: false,
            banned_accounts: Arc::default(),
            banned_keys: Arc::default(),
            banned_subjects: Arc::default(),
            whitelist: None,
            reserved_slots: 0,
            reserved_for: Arc::default(),
            is_closing: false,
            encryption: Encryption::Optional,
            requires_ticket: false,
            issuers: Arc::default(),
            max_routable: DEFAULT_ROUTABLE,
            replies: Arc::default(),
        }
    }
}

impl GateSettings {
    pub(super) fn role_of(&self, asks_to_watch: bool) -> Role {
        if asks_to_watch || self.spectators.is_replay { Role::Spectator } else { Role::Player }
    }

    pub(super) fn password_for(&self, role: Role) -> &str {
        if role == Role::Player { &self.password } else { &self.spectators.password }
    }

    /// `None` for a trusted address.
    pub(super) fn prefix_to_limit(&self, address: IpAddr) -> Option<SourcePrefix> {
        (!self.trusted.contains(address)).then(|| SourcePrefix::of(address))
    }

    pub(super) fn allows_network_of(&self, peer: &Peer) -> bool {
        !self.lan_only || peer.is_on_lan() || peer.is_this_machine()
    }

    pub(super) fn is_whitelisted(&self, peer: &Peer, proofs: Proofs<'_>) -> bool {
        self.whitelist.as_ref().is_none_or(|list| list.contains(peer.address().ip(), proofs))
    }

    /// The slots that must stay free after this player has joined.
    pub(super) fn slots_withheld_from(&self, peer: &Peer, proofs: Proofs<'_>) -> usize {
        let address = peer.address().ip();
        let may_use = self.trusted.contains(address) || self.reserved_for.contains(address, proofs);
        if may_use { 0 } else { self.reserved_slots }
    }

    /// Unless the operator has chosen, only a tester on this machine can fill a server alone, and
    /// only a small one.
    pub(super) fn slots_per_address(&self, peer: &Peer, max_players: usize) -> usize {
        let share = (max_players * 3 / 4).clamp(16, 64);
        match self.max_clients_per_address {
            0 if peer.is_loopback() => share,
            0 => share.min(max_players.saturating_sub(1)).max(1),
            chosen => chosen,
        }
    }
}
