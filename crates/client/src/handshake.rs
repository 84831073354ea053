//! The client's side of the handshake: ask for a challenge, answer it, and wait for the verdict.

use std::time::Duration;

use headwater_protocol::text::plain_text;
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{
    AUTH_CD_KEY, BAN_NOTICE, Connect, Credential, MAX_TEXT_BYTES, MAX_VERSION_BYTES, PROTOCOL,
    RejectToken, Reply, Request,
};
use headwater_protocol::wire::message::MAX_REASON_BYTES;

/// How often each of the two requests is sent before the client gives up.
const MAX_ATTEMPTS: u32 = 15;
/// How often a client starts again because its challenge has expired or is used up.
const MAX_RESTARTS: u32 = 4;
/// The wait after a first attempt. It doubles twice, to one second.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// Far more than a server keeps, and little enough for any connect to fit the smallest datagram.
const MAX_SENT_NAME_BYTES: usize = 192;

/// The random numbers of one connection. Whoever guesses them can pose as the server or the player.
pub(super) struct Secrets {
    pub key: u128,
    pub challenge: u32,
}

impl Secrets {
    pub fn from_system() -> Result<Self, getrandom::Error> {
        let mut key = [0; _];
        getrandom::fill(&mut key)?;
        Ok(Self { key: u128::from_le_bytes(key), challenge: getrandom::u32()? })
    }

    pub fn from_seed(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self { key: random.u128(..), challenge: random.u32(..) }
    }
}

/// What a client presents to a server.
#[derive(Clone, Debug, Default)]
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
}

/// Feed it the server's datagrams, and send what [`poll_transmit`](Self::poll_transmit) writes.
#[derive(Debug)]
pub struct Handshake {
    login: Login,
    client_challenge: u32,
    server_challenge: Option<u32>,
    attempts: u32,
    restarts: u32,
    due: Time,
}

impl Handshake {
    /// `client_challenge` must be random, and new for each connection.
    pub fn new(login: Login, client_challenge: u32) -> Self {
        Self {
            login,
            client_challenge,
            server_challenge: None,
            attempts: 0,
            restarts: 0,
            due: Time::ZERO,
        }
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
        if self.attempts == MAX_ATTEMPTS {
            return Err(HandshakeError::NoAnswer);
        }
        let (login, client_challenge) = (&self.login, self.client_challenge);
        let password = sendable("password", &login.password, MAX_TEXT_BYTES)?;
        let version = sendable("version", &login.version, MAX_VERSION_BYTES)?;
        match self.server_challenge {
            None => Request::Challenge { client_challenge }.write(out),
            Some(server_challenge) => Request::Connect(Connect {
                protocol: PROTOCOL,
                server_challenge,
                client_challenge,
                name: &login.name.as_bytes()[..login.name.floor_char_boundary(MAX_SENT_NAME_BYTES)],
                password,
                version,
                credential: Credential::CdKey(format!("{:032x}", login.key).as_bytes()),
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
        match Reply::parse(datagram) {
            Some(Reply::Challenge { server_challenge, client_challenge, auth })
                if client_challenge == ours && !challenged =>
            {
                if auth != AUTH_CD_KEY {
                    return Err(HandshakeError::NeedsSteam);
                }
                self.server_challenge = Some(server_challenge);
                (self.attempts, self.due) = (0, Time::ZERO);
                Ok(None)
            }
            Some(Reply::Accept { client_challenge }) if client_challenge == ours => {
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
                Err(RejectToken::parse(reason).map_or_else(
                    || {
                        let text = plain_text(&String::from_utf8_lossy(reason), MAX_REASON_BYTES);
                        HandshakeError::RejectedWithText(text)
                    },
                    HandshakeError::Rejected,
                ))
            }
            Some(Reply::ForeignChallenge) if !challenged => Err(HandshakeError::ForeignServer),
            Some(notice) if notice == BAN_NOTICE => {
                Err(HandshakeError::Rejected(RejectToken::Banned))
            }
            _ => Ok(None),
        }
    }
}

fn sendable<'a>(what: &'static str, text: &'a str, max: usize) -> Result<&'a [u8], HandshakeError> {
    let fits = text.len() <= max && !text.contains('\0');
    fits.then_some(text.as_bytes()).ok_or(HandshakeError::Unsendable(what))
}
