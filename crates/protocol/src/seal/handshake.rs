//! The sealed form of the handshake in [`connectionless`](crate::wire::connectionless).
//!
//! ```text
//! client  q  as plain, then "HWS1", then zeros up to the reply's length
//! server  A  as plain, then "HWS1", u8 flags, its public key
//! client  K  u32 SC, u32 CC, Noise message 1, which holds a `Login`
//! server  S  u32 CC, Noise message 2, which holds a `Verdict`
//! ```
//!
//! The whole of `A` is the prologue, so a handshake fails if any of it was changed on the way.

use snow::HandshakeState;

use super::envelope::{ID_BIT, TAG_BYTES};
use super::keys::{KeyPair, PublicKey};
use crate::wire::connectionless::{AUTH_CD_KEY, MAX_TEXT_BYTES, MAX_VERSION_BYTES, Reply, Request};
use crate::wire::fields::{Builder, Fields};

/// The longest `K`: what WebTransport carries on every path.
pub const MAX_CONNECT_BYTES: usize = 1169;
/// All of a `K` but its login.
pub const CONNECT_OVERHEAD_BYTES: usize = 13 + 32 + (32 + TAG_BYTES) + TAG_BYTES;

const NOISE: &str = "Noise_IK_25519_AESGCM_SHA256";
const MARK: &[u8] = b"HWS1";
const PLAIN_REQUEST_BYTES: usize = 20;
const PLAIN_REPLY_BYTES: usize = 28;
const OFFER_BYTES: usize = PLAIN_REPLY_BYTES + MARK.len() + 1 + 32;
/// A login is padded to a multiple of this, so that its length says little of the password's.
const LOGIN_STEP: usize = 128;
const TEMPORARY: u8 = 1;

/// Replaces the contents of `out` with a `q` that asks for an [`Offer`].
pub fn write_request(client_challenge: u32, out: &mut Vec<u8>) {
    Request::Challenge { client_challenge }.write(out);
    out.extend_from_slice(MARK);
    // So that a forged source address gains its sender nothing.
    out.resize(OFFER_BYTES, 0);
}

/// Whether a `q` asks for an [`Offer`].
pub fn asks_for_offer(request: &[u8]) -> bool {
    request.len() >= OFFER_BYTES && request[PLAIN_REQUEST_BYTES..].starts_with(MARK)
}

/// A server's key, as it states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// The key.
    pub key: PublicKey,
    /// It will have another after a restart, so this one is not worth remembering.
    pub is_temporary: bool,
}

impl Offer {
    #[doc(hidden)]
    pub fn new(key: PublicKey, is_temporary: bool) -> Self {
        Self { key, is_temporary }
    }

    /// The offer in an `A`, if it has one.
    #[doc(hidden)]
    pub fn parse(reply: &[u8]) -> Option<Self> {
        let (flags, key) = reply.get(PLAIN_REPLY_BYTES..)?.strip_prefix(MARK)?.split_first()?;
        Some(Self::new(PublicKey::from_bytes(*key.first_chunk()?), flags & TEMPORARY != 0))
    }

    /// Replaces the contents of `out` with an `A` that has this offer.
    #[doc(hidden)]
    pub fn write(&self, server_challenge: u32, client_challenge: u32, out: &mut Vec<u8>) {
        Reply::Challenge { server_challenge, client_challenge, auth: AUTH_CD_KEY }.write(out);
        out.extend_from_slice(MARK);
        out.push(if self.is_temporary { TEMPORARY } else { 0 });
        out.extend_from_slice(&self.key.to_bytes());
    }
}

/// What a client presents, under the seal. No text has a zero byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Login<'a> {
    /// The client's network protocol.
    pub protocol: i32,
    /// Tells apart the windows that share one key.
    pub instance: u8,
    /// The player's name.
    pub name: &'a [u8],
    /// The join password.
    pub password: &'a [u8],
    /// The client's product version.
    pub version: &'a [u8],
    /// 32 hex characters, or nothing for an id that follows from the player's key.
    pub cd_key: &'a [u8],
    /// A JWT, or nothing.
    pub ticket: &'a [u8],
    /// Whether it asks to watch, and not to play. That is a byte of 1 where the padding begins.
    pub is_spectator: bool,
}

impl<'a> Login<'a> {
    /// `None` if it is cut short, or a text is too long.
    pub fn parse(payload: &'a [u8]) -> Option<Self> {
        let mut fields = Fields::new(payload);
        Some(Self {
            protocol: fields.u32()? as i32,
            instance: fields.u8()?,
            name: fields.str_within(MAX_TEXT_BYTES + 1)?,
            password: fields.str_within(MAX_TEXT_BYTES + 1)?,
            version: fields.str_within(MAX_VERSION_BYTES + 1)?,
            cd_key: fields.str()?,
            ticket: fields.str()?,
            is_spectator: fields.u8() == Some(1),
        })
    }

    /// `None` if it would make a connect of more than `max_connect_bytes`.
    pub fn to_bytes(&self, max_connect_bytes: usize) -> Option<Vec<u8>> {
        let mut bytes = [&self.protocol.to_le_bytes()[..], &[self.instance]].concat();
        for text in [self.name, self.password, self.version, self.cd_key, self.ticket] {
            bytes.extend(text.iter().chain(&[0]));
        }
        bytes.extend(self.is_spectator.then_some(1));
        let room = max_connect_bytes.min(MAX_CONNECT_BYTES).checked_sub(CONNECT_OVERHEAD_BYTES)?;
        (bytes.len() <= room).then(|| {
            bytes.resize(bytes.len().next_multiple_of(LOGIN_STEP).min(room), 0);
            bytes
        })
    }
}

/// The server's answer to a [`Login`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// u8 0, u32: with the connection's id.
    Accepted(u32),
    /// u8 1, str: with a reason, as a plain reject would give it.
    Refused(Vec<u8>),
}

impl Verdict {
    fn parse(payload: &[u8]) -> Option<Self> {
        let mut fields = Fields::new(payload);
        match fields.u8()? {
            0 => fields.u32().filter(|id| id & ID_BIT != 0).map(Self::Accepted),
            _ => fields.str().map(|reason| Self::Refused(reason.to_vec())),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Accepted(id) => [&[0][..], &id.to_le_bytes()].concat(),
            Self::Refused(reason) => [&[1][..], reason, &[0]].concat(),
        }
    }
}

/// The keys that a handshake ends with.
pub struct SessionKeys {
    /// For the client's datagrams.
    pub to_server: [u8; 32],
    /// For the server's.
    pub to_client: [u8; 32],
}

impl SessionKeys {
    fn of(noise: &mut HandshakeState) -> Self {
        let (to_server, to_client) = noise.dangerously_get_raw_split();
        Self { to_server, to_client }
    }
}

fn builder<'a>(secret: &'a [u8], prologue: &'a [u8]) -> Option<snow::Builder<'a>> {
    snow::Builder::new(NOISE.parse().ok()?).local_private_key(secret).ok()?.prologue(prologue).ok()
}

/// Adds the next Noise message to `out`.
fn append_message(noise: &mut HandshakeState, payload: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    out.resize(start + CONNECT_OVERHEAD_BYTES + payload.len(), 0);
    let len = noise.write_message(payload, &mut out[start..]).ok()?;
    out.truncate(start + len);
    Some(())
}

/// `None` if `message` is not the next one, which leaves `noise` as it was.
fn read_message(noise: &mut HandshakeState, message: &[u8]) -> Option<Vec<u8>> {
    let mut payload = vec![0; message.len()];
    let len = noise.read_message(message, &mut payload).ok()?;
    payload.truncate(len);
    Some(payload)
}

/// The client's half.
#[derive(Debug)]
pub struct Initiator {
    noise: HandshakeState,
    client_challenge: u32,
    /// The `K` to send, and to send again.
    pub connect: Vec<u8>,
}

impl Initiator {
    /// Answers `reply`, an `A` with an [`Offer`]. `None` without one, or without random numbers.
    pub fn new(player: &KeyPair, reply: &[u8], login: &[u8]) -> Option<Self> {
        let Reply::Challenge { server_challenge, client_challenge, .. } = Reply::parse(reply)?
        else {
            return None;
        };
        let (secret, server) = (player.secret(), Offer::parse(reply)?.key.to_bytes());
        let builder = builder(&secret, reply)?.remote_public_key(&server).ok()?;
        let (mut noise, mut connect) = (builder.build_initiator().ok()?, Vec::new());
        Builder::open(&mut connect, b'K').u32(server_challenge).u32(client_challenge);
        append_message(&mut noise, login, &mut connect)?;
        Some(Self { noise, client_challenge, connect })
    }

    /// `None` unless `datagram` is the server's `S`.
    pub fn finish(&mut self, datagram: &[u8]) -> Option<(Verdict, SessionKeys)> {
        let (b'S', mut fields) = Fields::open(datagram)? else { return None };
        fields.u32().filter(|&challenge| challenge == self.client_challenge)?;
        let verdict = Verdict::parse(&read_message(&mut self.noise, fields.rest())?)?;
        Some((verdict, SessionKeys::of(&mut self.noise)))
    }
}

/// A `K`, not yet opened.
#[derive(Clone, Copy, Debug)]
pub struct SealedConnect<'a> {
    /// SC.
    pub server_challenge: u32,
    /// CC.
    pub client_challenge: u32,
    /// The client's key for this handshake alone, which tells a resend from a new one.
    pub ephemeral: [u8; 32],
    message: &'a [u8],
}

impl<'a> SealedConnect<'a> {
    /// `None` if `packet` is anything else. It does no curve work.
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let (b'K', mut fields) = Fields::open(packet)? else { return None };
        let (server_challenge, client_challenge, message) =
            (fields.u32()?, fields.u32()?, fields.rest());
        let connect = Self {
            server_challenge,
            client_challenge,
            ephemeral: *message.first_chunk()?,
            message,
        };
        (CONNECT_OVERHEAD_BYTES..=MAX_CONNECT_BYTES).contains(&packet.len()).then_some(connect)
    }
}

/// The server's half.
pub struct Responder {
    noise: HandshakeState,
    client_challenge: u32,
    /// The key that the client has used. Anybody could be replaying that, until the first sealed
    /// datagram comes.
    pub player: PublicKey,
    /// The bytes of its [`Login`].
    pub login: Vec<u8>,
}

impl Responder {
    /// `None` unless `connect` was sealed for `server`, in answer to `offer`.
    pub fn open(server: &KeyPair, offer: Offer, connect: &SealedConnect<'_>) -> Option<Self> {
        let SealedConnect { server_challenge, client_challenge, message, .. } = *connect;
        let (secret, mut reply) = (server.secret(), Vec::new());
        offer.write(server_challenge, client_challenge, &mut reply);
        let mut noise = builder(&secret, &reply)?.build_responder().ok()?;
        let login = read_message(&mut noise, message)?;
        let player = PublicKey::from_bytes(noise.get_remote_static()?.try_into().ok()?);
        Some(Self { noise, client_challenge, player, login })
    }

    /// The `S` to send. `None` without random numbers.
    pub fn answer(mut self, verdict: &Verdict) -> Option<(Vec<u8>, SessionKeys)> {
        let mut answer = Vec::new();
        Builder::open(&mut answer, b'S').u32(self.client_challenge);
        append_message(&mut self.noise, &verdict.to_bytes(), &mut answer)?;
        Some((answer, SessionKeys::of(&mut self.noise)))
    }
}
