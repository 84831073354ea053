//! The client's side of the handshake: ask for a challenge, answer it, and wait for the verdict.

use std::time::Duration;

use headwater_protocol::seal::handshake::{self as sealed, Initiator, Offer, Verdict};
use headwater_protocol::seal::{KeyPair, PublicKey};
use headwater_protocol::text::plain_text;
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{
    AUTH_CD_KEY, BAN_NOTICE, Connect, Credential, MAX_TEXT_BYTES, MAX_VERSION_BYTES, PROTOCOL,
    RejectToken, Reply, Request,
};
use headwater_protocol::wire::datagram::MIN_ROUTABLE;
use headwater_protocol::wire::message::MAX_REASON_BYTES;

use super::Config;
use super::seal::Seal;
use super::trust::Trust;

/// How often each of the two requests is sent before the client gives up.
const MAX_ATTEMPTS: u32 = 15;
/// The same while a server restarts: two minutes.
const MAX_ATTEMPTS_AFTER_RESTART: u32 = 120;
/// How often a client starts again because its challenge has expired or is used up.
const MAX_RESTARTS: u32 = 4;
/// The wait after a first attempt. It doubles twice, to one second.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// Far more than a server keeps, and little enough for any connect to fit the smallest datagram.
const MAX_SENT_NAME_BYTES: usize = 128;
/// The rest of a sealed login without a ticket: protocol, instance, CD key, five zero bytes, role.
const LOGIN_OVERHEAD_BYTES: usize = 4 + 1 + 32 + 5 + 1;

const _: () = assert!(
    MAX_SENT_NAME_BYTES + MAX_TEXT_BYTES + MAX_VERSION_BYTES + LOGIN_OVERHEAD_BYTES
        <= MIN_ROUTABLE - sealed::CONNECT_OVERHEAD_BYTES
);

/// The random numbers of one connection. Whoever guesses them can pose as the server or the player.
#[derive(Clone, Copy)]
pub(super) struct Secrets {
    /// The id of a client that has neither a key nor a key pair, if it is not to follow from a new
    /// pair.
    pub key: Option<u128>,
    pub challenge: u32,
    /// Of the pair of a client that has none.
    pub secret: [u8; 32],
}

impl Secrets {
    pub fn new(seed: Option<u64>) -> Result<Self, getrandom::Error> {
        let mut secret = [0; _];
        getrandom::fill(&mut secret)?;
        Ok(match seed.map(fastrand::Rng::with_seed) {
            Some(mut random) => {
                Self { key: Some(random.u128(..)), challenge: random.u32(..), secret }
            }
            None => Self { key: None, challenge: getrandom::u32()?, secret },
        })
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// What a client presents to a server.
#[derive(Clone, Default)]
pub struct Login {
    /// The player's name.
    pub name: String,
    /// The server's join password, or nothing.
    pub password: String,
    /// The product version.
    pub version: String,
    /// Stands in for a hashed CD key. The server derives the player's id from it.
    pub key: u128,
}

/// What a handshake needs in order to be sealed.
struct Sealing {
    trust: Trust,
    key_pair: KeyPair,
    instance: u8,
    ticket: String,
    max_datagram_bytes: usize,
}

/// Why a client did not get in.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandshakeError {
    /// Nothing came back.
    #[error("The server did not answer.")]
    NoAnswer,
    /// The challenge lacks protocol 24's magic number.
    #[error("The server does not speak protocol 24.")]
    ForeignServer,
    /// The server asks for another credential than a CD key.
    #[error("The server requires a Steam login, which this client does not have.")]
    NeedsSteam,
    /// The named part of the login cannot be sent as it is.
    #[error("The {0} is too long, or contains a zero byte.")]
    Unsendable(&'static str),
    /// Refused with one of the protocol's tokens.
    #[error("{}", .0.sentence())]
    Rejected(RejectToken),
    /// Refused in the server's own words, made safe to print.
    #[error("{0}")]
    RejectedWithText(String),
    /// The server offers no key, and the client's settings, a known key or a ticket need one.
    #[error("The server does not seal connections, and this one has to be sealed.")]
    CannotSeal,
    /// The server states another key than [`Config::server_key`](super::Config::server_key).
    #[error(
        "The server's key has changed: it was {known}, and is now {offered}. Somebody may be posing \
         as the server. Ask its operator whether the new key is right, and only then forget the old one."
    )]
    #[non_exhaustive]
    ServerKeyChanged {
        /// The key that was expected.
        known: PublicKey,
        /// The key that the server states.
        offered: PublicKey,
    },
    /// [`Config::ticket`](super::Config::ticket) cannot be read.
    #[error("The ticket is not a JWT with an aud claim.")]
    BadTicket,
    /// The ticket names another key than the server states.
    #[error("The ticket is for another server.")]
    TicketForOtherServer,
    /// The client has asked to watch, and the server has taken it for a player.
    #[error("The server is of a release that has no spectators.")]
    NoSpectators,
}

impl HandshakeError {
    /// For the reason of a reject.
    pub(super) fn refused(reason: &[u8]) -> Self {
        let in_words = || {
            Self::RejectedWithText(plain_text(&String::from_utf8_lossy(reason), MAX_REASON_BYTES))
        };
        RejectToken::parse(reason).map_or_else(in_words, Self::Rejected)
    }
}

/// Feed it the server's datagrams, and send what [`poll_transmit`](Self::poll_transmit) writes.
pub struct Handshake {
    login: Login,
    is_spectator: bool,
    sealing: Option<Sealing>,
    /// From a challenge with a key until the verdict.
    initiator: Option<(Offer, Initiator)>,
    /// From a sealed accept.
    seal: Option<(Offer, Seal)>,
    client_challenge: u32,
    server_challenge: Option<u32>,
    attempts: u32,
    max_attempts: u32,
    restarts: u32,
    due: Time,
}

impl Handshake {
    /// `client_challenge` must be random, and new for each connection.
    pub fn new(login: Login, client_challenge: u32) -> Self {
        Self {
            login,
            is_spectator: false,
            sealing: None,
            initiator: None,
            seal: None,
            client_challenge,
            server_challenge: None,
            attempts: 0,
            max_attempts: MAX_ATTEMPTS,
            restarts: 0,
            due: Time::ZERO,
        }
    }

    pub(super) fn of(config: &Config, secrets: &Secrets) -> Result<Self, HandshakeError> {
        let trust = Trust::new(config)?;
        let new_pair = || KeyPair::from_secret(secrets.secret);
        let key_pair = config.key_pair.clone().or_else(|| trust.wants_seal.then(new_pair));
        let seeded = secrets.key.filter(|_| config.key_pair.is_none());
        let own = key_pair.as_ref().map(|pair| pair.public().cd_key());
        let random = || PublicKey::from_bytes(secrets.secret).cd_key();
        let login = Login {
            name: config.name.clone(),
            password: config.password.clone(),
            version: config.version.clone(),
            key: config.key.or(seeded).or(own).unwrap_or_else(random),
        };
        let sealing = key_pair.filter(|_| trust.wants_seal).map(|key_pair| Sealing {
            trust,
            key_pair,
            instance: config.instance,
            ticket: config.ticket.trim().to_owned(),
            max_datagram_bytes: config.routable(),
        });
        Ok(Self { sealing, is_spectator: config.spectate, ..Self::new(login, secrets.challenge) })
    }

    /// Begins at `due`, and waits for a server that has yet to start.
    pub(super) fn await_restart(&mut self, due: Time) {
        (self.due, self.max_attempts) = (due, MAX_ATTEMPTS_AFTER_RESTART);
    }

    /// Once the client is accepted: the server's key and the connection's seal, if it has one.
    pub(super) fn take_seal(&mut self) -> Option<(Offer, Seal)> {
        self.seal.take()
    }

    /// When [`poll_transmit`](Self::poll_transmit) next has something to do.
    pub fn due(&self) -> Time {
        self.due
    }

    /// Whether the server has answered with a challenge.
    pub fn is_challenged(&self) -> bool {
        self.server_challenge.is_some()
    }

    /// Returns true if a request is due, and is now the contents of `out`.
    pub fn poll_transmit(&mut self, now: Time, out: &mut Vec<u8>) -> Result<bool, HandshakeError> {
        if now < self.due {
            return Ok(false);
        }
        if self.attempts == self.max_attempts {
            return Err(HandshakeError::NoAnswer);
        }
        let client_challenge = self.client_challenge;
        let [name, password, version] = self.login.texts()?;
        match (self.server_challenge, &self.initiator) {
            (None, _) if self.sealing.is_some() => sealed::write_request(client_challenge, out),
            (None, _) => Request::Challenge { client_challenge }.write(out),
            (Some(_), Some((_, initiator))) => out.clone_from(&initiator.connect),
            (Some(server_challenge), None) => Request::Connect(Connect {
                protocol: PROTOCOL,
                server_challenge,
                client_challenge,
                name,
                password,
                version,
                credential: Credential::CdKey(format!("{:032x}", self.login.key).as_bytes()),
                is_spectator: self.is_spectator,
            })
            .write(out),
        }
        self.due = now + FIRST_WAIT * (1 << self.attempts.min(2));
        self.attempts += 1;
        Ok(true)
    }

    /// Takes a datagram from the server's address. Once the client is accepted, returns the
    /// challenge for its channel. Answers to other handshakes are ignored.
    pub fn handle_datagram(&mut self, datagram: &[u8]) -> Result<Option<u32>, HandshakeError> {
        let (ours, challenged) = (self.client_challenge, self.is_challenged());
        if let Some((offer, initiator)) = &mut self.initiator {
            match initiator.finish(datagram) {
                Some((Verdict::Refused(reason), _)) => {
                    return Err(HandshakeError::refused(&reason));
                }
                Some((Verdict::Accepted(id), keys)) => {
                    self.seal = Some((*offer, Seal::new(id, &keys)));
                    return Ok(self.server_challenge);
                }
                None => {}
            }
        }
        match Reply::parse(datagram) {
            Some(Reply::Challenge { server_challenge, client_challenge, auth })
                if client_challenge == ours && !challenged =>
            {
                if auth != AUTH_CD_KEY {
                    return Err(HandshakeError::NeedsSteam);
                }
                self.initiator = self.begin_sealing(datagram)?;
                self.server_challenge = Some(server_challenge);
                (self.attempts, self.due) = (0, Time::ZERO);
                Ok(None)
            }
            Some(Reply::Accept { client_challenge })
                if client_challenge == ours && self.initiator.is_none() =>
            {
                Ok(self.server_challenge)
            }
            Some(Reply::Reject { client_challenge, reason })
                if client_challenge == ours
                    && RejectToken::parse(reason) == Some(RejectToken::BadChallenge)
                    && self.restarts < MAX_RESTARTS =>
            {
                if self.server_challenge.take().is_some() {
                    (self.attempts, self.restarts, self.due) = (0, self.restarts + 1, Time::ZERO);
                }
                Ok(None)
            }
            Some(Reply::Reject { client_challenge, reason }) if client_challenge == ours => {
                Err(HandshakeError::refused(reason))
            }
            Some(Reply::ForeignChallenge) if !challenged => Err(HandshakeError::ForeignServer),
            Some(notice) if notice == BAN_NOTICE => {
                Err(HandshakeError::Rejected(RejectToken::Banned))
            }
            _ => Ok(None),
        }
    }

    /// `None` if the handshake is to go on in the clear.
    fn begin_sealing(
        &mut self,
        reply: &[u8],
    ) -> Result<Option<(Offer, Initiator)>, HandshakeError> {
        let Some(sealing) = &mut self.sealing else { return Ok(None) };
        let Some(offer) = sealing.trust.check(Offer::parse(reply))? else { return Ok(None) };
        // A forged reject starts the handshake again, and must not lead to a plain one.
        sealing.trust.hold_to_sealing();
        let [name, password, version] = self.login.texts()?;
        let is_own_id = self.login.key == sealing.key_pair.public().cd_key();
        let cd_key = if is_own_id { String::new() } else { format!("{:032x}", self.login.key) };
        let (instance, ticket) =
            (sealing.instance, sendable("ticket", &sealing.ticket, usize::MAX)?);
        let login = sealed::Login {
            protocol: PROTOCOL,
            instance,
            name,
            password,
            version,
            cd_key: cd_key.as_bytes(),
            ticket,
            is_spectator: self.is_spectator,
        };
        let login = login
            .to_bytes(sealing.max_datagram_bytes)
            .ok_or(HandshakeError::Unsendable("ticket"))?;
        let initiator = Initiator::new(&sealing.key_pair, reply, &login);
        Ok(Some((offer, initiator.ok_or(HandshakeError::CannotSeal)?)))
    }
}

impl std::fmt::Debug for Handshake {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Handshake").field("attempts", &self.attempts).finish_non_exhaustive()
    }
}

impl Login {
    /// The name, the password and the version, as they travel.
    fn texts(&self) -> Result<[&[u8]; 3], HandshakeError> {
        let name = self.name.split('\0').next().unwrap_or_default();
        Ok([
            &name.as_bytes()[..name.floor_char_boundary(MAX_SENT_NAME_BYTES)],
            sendable("password", &self.password, MAX_TEXT_BYTES)?,
            sendable("version", &self.version, MAX_VERSION_BYTES)?,
        ])
    }
}

fn sendable<'a>(what: &'static str, text: &'a str, max: usize) -> Result<&'a [u8], HandshakeError> {
    let fits = text.len() <= max && !text.contains('\0');
    fits.then_some(text.as_bytes()).ok_or(HandshakeError::Unsendable(what))
}
