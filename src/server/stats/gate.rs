//! Every way in which a gate turns a datagram or a player away, and the count of each.

use std::marker::PhantomData;

use headwater_protocol::wire::connectionless::RejectToken;

use super::counter::Counter;

/// Written by one gate. Aligned so that no two threads write to one cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct GateStats {
    /// Challenges issued, for joining and for queries.
    pub challenges: Counter,
    /// Queries answered.
    pub queries: Counter,
    /// Connects that got a slot.
    pub joins: Counter,
    /// Times that a sealed connection has proved a new address.
    pub moves: Counter,
    /// Gauge: connections that it has admitted.
    pub routes: Counter,
    /// Datagrams.
    pub dropped: ReasonCounters<Dropped, { Dropped::LABELS.len() }>,
    /// Connects.
    pub rejected: ReasonCounters<Refusal, { Refusal::LABELS.len() }>,
}

/// A counter for each reason of a kind.
#[derive(Debug)]
pub struct ReasonCounters<R, const N: usize>([Counter; N], PhantomData<R>);

impl<R, const N: usize> Default for ReasonCounters<R, N> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Counter::default()), PhantomData)
    }
}

macro_rules! reasons {
    ($(#[$doc:meta])* $kind:ident { $($(#[$reason_doc:meta])* $reason:ident = $label:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind {
            $($(#[$reason_doc])* $reason,)*
        }

        impl $kind {
            const LABELS: &[&str] = &[$($label),*];
        }

        impl<const N: usize> ReasonCounters<$kind, N> {
            pub(crate) fn add(&self, reason: $kind, count: u64) {
                self.0[reason as usize].add(count);
            }

            /// The count of one reason.
            pub fn get(&self, reason: $kind) -> u64 {
                self.0[reason as usize].get()
            }

            /// Each counter, with its label in metrics.
            pub fn by_reason(&self) -> [(&'static str, &Counter); N] {
                std::array::from_fn(|reason| ($kind::LABELS[reason], &self.0[reason]))
            }
        }
    };
}

reasons! {
    /// Why a datagram went no further than the gate.
    Dropped {
        /// Its address is banned.
        Filtered = "filtered",
        /// It is no request that we know, or has an impossible size.
        Malformed = "unrecognised",
        /// It has a PROXY header, and is not from `sv_proxy_addresses`.
        UntrustedProxy = "untrusted_proxy",
        /// Net channel traffic from an address that has no connection.
        NotConnected = "not_connected",
        /// It has a player's address or connection id, but not its challenge or its seal.
        Forged = "forged",
        /// It is well sealed, but has come before.
        Replayed = "replayed",
        /// The echo of a challenge that was not sent to its address, or from where its player could not join.
        WrongPath = "wrong_path",
        /// Too many sealed connects wait for the handshaker.
        HandshakesBusy = "handshakes_busy",
        /// Over its connection's budget.
        ConnectionRate = "connection_rate",
        /// So far over that budget that the connection was ended.
        Flood = "flood",
        /// Over its address's limit.
        AddressRate = "address_rate",
        /// Over the limit for all addresses together.
        GlobalRate = "global_rate",
        /// A late copy of the connect of a connection that has ended.
        StaleConnect = "stale_connect",
        /// A connect that its resend will settle: no level runs yet, or its old slot is not yet free.
        EarlyConnect = "early_connect",
        /// Too many replies of its kind are waiting.
        GateBusy = "gate_busy",
        /// Its shard's queue is full.
        ShardBusy = "shard_busy",
    }
}

reasons! {
    /// Why a connect was rejected.
    Refusal {
        /// The challenge is wrong, too old, or another address's.
        BadChallenge = "bad_challenge",
        /// The client's product version is above `sv_version`.
        ClientNewer = "version_newer",
        /// The client's product version is below `sv_version`.
        ClientOlder = "version_older",
        /// The client's protocol is above ours.
        ProtocolNewer = "protocol_newer",
        /// The client's protocol is below ours.
        ProtocolOlder = "protocol_older",
        /// A background map is running.
        Background = "background_map",
        /// `sv_lan` is on.
        NotOnLan = "not_on_lan",
        /// Not `sv_password`, or for a spectator `tv_password`.
        BadPassword = "bad_password",
        /// A spectator, and `tv_live` is 0.
        NotLive = "not_live",
        /// The address holds as many slots as one may.
        AddressFull = "address_full",
        /// No slot is free.
        ServerFull = "server_full",
        /// Snapshots are being shed.
        Overloaded = "overloaded",
        /// Only Steam could check this credential.
        SteamTicket = "steam_ticket",
        /// The Steam credential is cut short or too long.
        BadSteamTicket = "bad_steam_ticket",
        /// The CD key's hash is not 32 hex characters.
        BadCdKey = "bad_cd_key",
        /// Neither a CD key nor a Steam ticket.
        UnknownCredential = "unknown_credential",
        /// The id, the key or the ticket's subject is banned.
        Banned = "banned",
        /// It is not in `sv_whitelist_file`.
        NotListed = "not_listed",
        /// `sv_shutdown` or `restartserver` is pending.
        Closing = "closing",
        /// `sv_encryption` is 2, and the connect is plain.
        NotSealed = "not_sealed",
        /// `sv_require_ticket` is on.
        TicketMissing = "ticket_missing",
        /// No key of `sv_ticket_keys` has signed it.
        TicketSignature = "ticket_signature",
        /// It lacks `sub`, `jti` or `exp`, or has a bad one.
        TicketClaims = "ticket_claims",
        /// Its `aud` is not this server's key.
        TicketOtherServer = "ticket_other_server",
        /// Its `exp` has passed.
        TicketExpired = "ticket_expired",
        /// Its `exp` is too far off.
        TicketLifetime = "ticket_lifetime",
        /// Its `nbf` is yet to come.
        TicketEarly = "ticket_early",
        /// It is bound to another key.
        TicketOtherPlayer = "ticket_other_player",
    }
}

impl Refusal {
    /// What the client is told. The protocol's tokens speak of the server's age, not the client's.
    pub const fn reason(self) -> &'static str {
        let token = match self {
            Self::BadChallenge => RejectToken::BadChallenge,
            Self::ClientNewer => RejectToken::OldVersion,
            Self::ClientOlder => RejectToken::NewVersion,
            Self::ProtocolNewer => RejectToken::OldProtocol,
            Self::ProtocolOlder => RejectToken::NewProtocol,
            Self::NotOnLan => RejectToken::LANRestrict,
            Self::BadPassword => RejectToken::BadPassword,
            Self::ServerFull => RejectToken::ServerFull,
            Self::BadSteamTicket => RejectToken::InvalidSteamCertLen,
            Self::BadCdKey => RejectToken::InvalidCertLen,
            Self::UnknownCredential => RejectToken::InvalidConnection,
            Self::Banned => RejectToken::Banned,
            Self::Background => {
                return "The server is running a background map and takes no players.";
            }
            Self::NotSealed => {
                return "This server takes only sealed connections. Set cl_encryption 1, or update the client.";
            }
            Self::NotLive => {
                return "This server cannot be watched live. Ask its operator for a relay.";
            }
            Self::NotListed => return "This server takes only the players on its whitelist.",
            Self::Closing => return headwater_protocol::SHUTDOWN_REASON,
            Self::TicketMissing => return "This server takes only players with a ticket.",
            Self::TicketSignature => {
                return "The ticket is not signed by anybody that this server trusts.";
            }
            Self::TicketClaims => return "The ticket lacks a valid sub, jti or exp claim.",
            Self::TicketOtherServer => return "The ticket is for another server.",
            Self::TicketExpired => return "The ticket has expired.",
            Self::TicketLifetime => {
                return "The ticket lasts longer than the 24 hours that this server allows.";
            }
            Self::TicketEarly => return "The ticket is not valid yet.",
            Self::TicketOtherPlayer => return "The ticket belongs to another player.",
            Self::AddressFull => return "Too many players are connected from your address.",
            Self::Overloaded => return "The server is overloaded. Try again later.",
            Self::SteamTicket => {
                return "This server cannot validate Steam tickets. Connect with a CD key.";
            }
        };
        token.as_str()
    }
}
