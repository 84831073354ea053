//! The handshake. Each packet opens with `FF FF FF FF` and a letter. CC is the client's own
//! challenge and SC the server's.
//!
//! ```text
//! client  q  u32 CC, str "0000000000"
//! server  A  u32 magic, u32 SC, u32 CC, s32 auth, str "000000"
//! client  k  s32 protocol, s32 auth, u32 SC, u32 CC, str name, str password, str version, credential,
//!            and from a spectator, after a CD key, str "spectator"
//! server  B  u32 CC, str "0000000000"      accepted
//!         9  u32 CC, str reason            rejected
//!         l  str text                      the ban notice
//! ```
//!
//! Browser queries share the port and the header: see [`super::query`].

use super::fields::{Builder, Fields};

/// The network protocol of TF2, CS:S and HL2DM.
pub const PROTOCOL: i32 = 24;
/// The `auth` number of a hashed CD key.
pub const AUTH_CD_KEY: i32 = 2;
/// The `auth` number of a Steam ticket.
pub const AUTH_STEAM: i32 = 3;
/// The longest name or password in a connect.
pub const MAX_TEXT_BYTES: usize = 255;
/// The longest product version in a connect.
pub const MAX_VERSION_BYTES: usize = 31;
/// What any datagram from a filtered address is answered with.
pub const BAN_NOTICE: Reply<'static> = Reply::Print(b"Banned by server\n");

const MAGIC: u32 = 0x5A4F_4933;
const MAX_TICKET_BYTES: usize = 2048;
const SPECTATOR: &[u8] = b"spectator";

/// Who a client says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential<'a> {
    /// A hashed CD key: 32 hex characters if well formed.
    CdKey(&'a [u8]),
    /// A Steam id in 8 bytes, then a ticket that only Steam can check.
    Steam(&'a [u8]),
    /// This `auth` number is unknown, or its credential is cut short or too long.
    Unreadable(i32),
}

/// A request for a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connect<'a> {
    /// The client's network protocol.
    pub protocol: i32,
    /// SC, which proves that the client receives at its address.
    pub server_challenge: u32,
    /// CC, which tells a new connection from a resend.
    pub client_challenge: u32,
    /// The player's name. Not always UTF-8.
    pub name: &'a [u8],
    /// The join password.
    pub password: &'a [u8],
    /// The client's product version.
    pub version: &'a [u8],
    /// The client's identity.
    pub credential: Credential<'a>,
    /// Whether it asks to watch, and not to play.
    pub is_spectator: bool,
}

/// A client's half of the handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// `q`
    Challenge {
        /// CC
        client_challenge: u32,
    },
    /// `k`
    Connect(Connect<'a>),
}

impl<'a> Request<'a> {
    /// Reads a request; `None` if `packet` is anything else.
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        match Fields::open(packet)? {
            (b'q', mut fields) => Some(Self::Challenge { client_challenge: fields.u32()? }),
            (b'k', mut fields) => {
                let (protocol, auth) = (fields.u32()? as i32, fields.u32()? as i32);
                Some(Self::Connect(Connect {
                    protocol,
                    server_challenge: fields.u32()?,
                    client_challenge: fields.u32()?,
                    name: fields.str_within(MAX_TEXT_BYTES + 1)?,
                    password: fields.str_within(MAX_TEXT_BYTES + 1)?,
                    version: fields.str_within(MAX_VERSION_BYTES + 1)?,
                    credential: read_credential(auth, &mut fields)
                        .unwrap_or(Credential::Unreadable(auth)),
                    is_spectator: auth == AUTH_CD_KEY && fields.str() == Some(SPECTATOR),
                }))
            }
            _ => None,
        }
    }

    /// Replaces the contents of `out` with this request.
    pub fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Challenge { client_challenge } => {
                Builder::open(out, b'q').u32(client_challenge).str("0000000000")
            }
            Self::Connect(connect) => {
                let auth = match connect.credential {
                    Credential::CdKey(_) => AUTH_CD_KEY,
                    Credential::Steam(_) => AUTH_STEAM,
                    Credential::Unreadable(auth) => auth,
                };
                let packet = Builder::open(out, b'k')
                    .u32(connect.protocol as u32)
                    .u32(auth as u32)
                    .u32(connect.server_challenge)
                    .u32(connect.client_challenge)
                    .str(connect.name)
                    .str(connect.password)
                    .str(connect.version);
                match connect.credential {
                    Credential::CdKey(hash) if connect.is_spectator => {
                        packet.str(hash).str(SPECTATOR)
                    }
                    Credential::CdKey(hash) => packet.str(hash),
                    Credential::Steam(ticket) => packet.u16(ticket.len() as u16).bytes(ticket),
                    Credential::Unreadable(_) => packet,
                }
            }
        };
    }
}

fn read_credential<'a>(auth: i32, fields: &mut Fields<'a>) -> Option<Credential<'a>> {
    match auth {
        AUTH_CD_KEY => fields.str().map(Credential::CdKey),
        AUTH_STEAM => {
            let length = fields.u16().map(usize::from).filter(|&n| n <= MAX_TICKET_BYTES)?;
            fields.bytes(length).map(Credential::Steam)
        }
        _ => None,
    }
}

/// A server's half of the handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the module's table names the fields")]
pub enum Reply<'a> {
    /// `A`. It is written in the CD-key form, and the Steam form's further fields are not read.
    Challenge { server_challenge: u32, client_challenge: u32, auth: i32 },
    /// `A` without the magic number: the server speaks another dialect.
    ForeignChallenge,
    /// `B`
    Accept { client_challenge: u32 },
    /// `9`. The reason is free text or a [`RejectToken`].
    Reject { client_challenge: u32, reason: &'a [u8] },
    /// `l`
    Print(&'a [u8]),
}

impl<'a> Reply<'a> {
    /// Reads a reply; `None` if `packet` is anything else.
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let (letter, mut fields) = Fields::open(packet)?;
        Some(match letter {
            b'A' => match (fields.u32()?, fields.u32()?) {
                (MAGIC, server_challenge) => Self::Challenge {
                    server_challenge,
                    client_challenge: fields.u32()?,
                    auth: fields.u32()? as i32,
                },
                _ => Self::ForeignChallenge,
            },
            b'B' => Self::Accept { client_challenge: fields.u32()? },
            b'9' => Self::Reject { client_challenge: fields.u32()?, reason: fields.str()? },
            b'l' => Self::Print(fields.str()?),
            _ => return None,
        })
    }

    /// Replaces the contents of `out` with this reply.
    pub fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Challenge { server_challenge, client_challenge, auth } => {
                Builder::open(out, b'A')
                    .u32(MAGIC)
                    .u32(server_challenge)
                    .u32(client_challenge)
                    .u32(auth as u32)
                    .str("000000")
            }
            Self::ForeignChallenge => Builder::open(out, b'A').u64(0),
            Self::Accept { client_challenge } => {
                Builder::open(out, b'B').u32(client_challenge).str("0000000000")
            }
            Self::Reject { client_challenge, reason } => {
                Builder::open(out, b'9').u32(client_challenge).str(reason)
            }
            Self::Print(text) => Builder::open(out, b'l').str(text),
        };
    }
}

macro_rules! reject_tokens {
    ($($name:ident => $sentence:literal,)*) => {
        /// A reject reason that the client puts into its own language.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum RejectToken {
            $(#[doc = $sentence] $name,)*
        }

        impl RejectToken {
            const ALL: &[Self] = &[$(Self::$name),*];

            /// The token as it travels.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => concat!("#GameUI_ServerReject", stringify!($name)),)*
                }
            }

            /// What the token tells a player.
            pub const fn sentence(self) -> &'static str {
                match self {
                    $(Self::$name => $sentence,)*
                }
            }
        }
    };
}

reject_tokens! {
    BadChallenge => "The server did not accept the connection challenge.",
    BadPassword => "The password is wrong.",
    ServerFull => "The server is full.",
    Banned => "You are banned from this server.",
    LANRestrict => "The server takes only players on its local network.",
    FailedChannel => "The server could not open a connection.",
    InvalidConnection => "The server does not take this kind of connection.",
    OldProtocol => "The server speaks an older protocol than this client.",
    NewProtocol => "The server speaks a newer protocol than this client.",
    OldVersion => "The server runs an older version of the game.",
    NewVersion => "The server runs a newer version of the game.",
    BadSteamKey => "The Steam key has the wrong length.",
    InvalidSteamCertLen => "The Steam certificate has the wrong length.",
    InvalidCertLen => "The CD key is malformed.",
    Steam => "The server could not validate the Steam login.",
    GS => "The server is not logged in to Steam.",
    MustUseMatchmaking => "The server takes players only through matchmaking.",
}

impl RejectToken {
    /// Recognises a reject's reason; `None` if it is free text.
    #[doc(hidden)]
    pub fn parse(reason: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|token| token.as_str().as_bytes() == reason)
    }
}
