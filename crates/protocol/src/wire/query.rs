//! Server browser queries (A2S). Each packet opens with `FF FF FF FF` and a letter.
//!
//! ```text
//! T  str "Source Engine Query", [u32 challenge]  ->  I  see `Info`
//! U  u32 challenge                               ->  D  u8 n, n x (u8 0, str name, s32 score, f32 seconds)
//! V  u32 challenge                               ->  E  u16 n, n x (str name, str value)
//! W, or any of them with a wrong challenge       ->  A  u32 challenge
//! ```
//!
//! A long reply travels in parts: see [`super::datagram`].

use super::fields::{Builder, Fields};

/// What a client sends while it has no challenge. Some send 0, so neither is ever issued.
pub const NO_CHALLENGE: u32 = u32::MAX;

const INFO_PAYLOAD: &[u8] = b"Source Engine Query";
const QUERY_PROTOCOL: u8 = 17;

const HAS_PORT: u8 = 0x80;
const HAS_STEAM_ID: u8 = 0x10;
const HAS_TV: u8 = 0x40;
const HAS_TAGS: u8 = 0x20;
const HAS_GAME_ID: u8 = 0x01;

/// What a query asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A2S_INFO
    Info,
    /// A2S_PLAYER
    Players,
    /// A2S_RULES
    Rules,
}

/// A browser's question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// What it wants to know.
    pub topic: Topic,
    /// The challenge that it was last given, or [`NO_CHALLENGE`].
    pub challenge: u32,
}

impl Query {
    /// Reads a query, whatever padding follows it; `None` if `packet` is anything else.
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let (letter, mut fields) = Fields::open(packet)?;
        let (topic, challenge) = match letter {
            b'T' if fields.str()? == INFO_PAYLOAD => {
                (Topic::Info, fields.u32().unwrap_or(NO_CHALLENGE))
            }
            b'U' => (Topic::Players, fields.u32()?),
            b'V' => (Topic::Rules, fields.u32()?),
            // The obsolete way to ask for a challenge.
            b'W' => (Topic::Info, NO_CHALLENGE),
            _ => return None,
        };
        Some(Self { topic, challenge })
    }

    /// Replaces the contents of `out` with this query.
    pub fn write(&self, out: &mut Vec<u8>) {
        let packet = match self.topic {
            Topic::Info => Builder::open(out, b'T').str(INFO_PAYLOAD),
            Topic::Players => Builder::open(out, b'U'),
            Topic::Rules => Builder::open(out, b'V'),
        };
        packet.u32(self.challenge);
    }
}

/// The answer to A2S_INFO, in wire order. A byte of flags tells which of the options follow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info {
    /// The host name.
    pub name: String,
    /// The current map.
    pub map: String,
    /// The game's directory.
    pub folder: String,
    /// The game's name.
    pub description: String,
    /// The low 16 bits of the Steam app id.
    pub app_id: u16,
    /// Players, bots included.
    pub players: u8,
    /// Slots.
    pub max_players: u8,
    /// Bots.
    pub bots: u8,
    /// `d` dedicated, `l` listen or `p` SourceTV.
    pub server_type: u8,
    /// `l` Linux, `w` Windows or `m` macOS.
    pub os: u8,
    /// Whether joining takes a password.
    pub password: bool,
    /// Whether Valve's anti-cheat is on.
    pub secure: bool,
    /// The product version.
    pub version: String,
    /// The game port.
    pub port: Option<u16>,
    /// The server's Steam id.
    pub steam_id: Option<u64>,
    /// SourceTV's port and name.
    pub tv: Option<(u16, String)>,
    /// Comma-separated tags.
    pub tags: Option<String>,
    /// Its low 24 bits are the full app id.
    pub game_id: Option<u64>,
}

/// One row of the answer to A2S_PLAYER.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Player {
    /// The player's name.
    pub name: String,
    /// The player's score.
    pub score: i32,
    /// Time since it connected.
    pub seconds: f32,
}

/// A server's answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Ask again with this challenge.
    Challenge(u32),
    /// What a browser lists.
    Info(Box<Info>),
    /// Players. Only the first 255 are written.
    Players(Vec<Player>),
    /// Cvar names and values. Only the first 65,535 are written.
    Rules(Vec<(String, String)>),
}

impl Answer {
    /// Reads a whole answer; `None` if `packet` is anything else, or is cut short.
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let (letter, mut fields) = Fields::open(packet)?;
        match letter {
            b'A' => fields.u32().map(Self::Challenge),
            b'I' => read_info(&mut fields).map(|info| Self::Info(Box::new(info))),
            b'D' => {
                let players = (0..fields.u8()?).map(|_| read_player(&mut fields));
                players.collect::<Option<_>>().map(Self::Players)
            }
            b'E' => {
                let rules = (0..fields.u16()?).map(|_| Some((fields.text()?, fields.text()?)));
                rules.collect::<Option<_>>().map(Self::Rules)
            }
            _ => None,
        }
    }

    /// Replaces the contents of `out` with this answer, not yet split.
    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Challenge(challenge) => Builder::open(out, b'A').u32(*challenge),
            Self::Info(info) => write_info(info, Builder::open(out, b'I')),
            Self::Players(players) => {
                let count = u8::try_from(players.len()).unwrap_or(u8::MAX);
                let packet = Builder::open(out, b'D').bytes([count]);
                players[..count.into()].iter().fold(packet, |packet, player| {
                    let packet = packet.bytes([0]).str(&player.name);
                    packet.u32(player.score as u32).u32(player.seconds.to_bits())
                })
            }
            Self::Rules(rules) => {
                let count = u16::try_from(rules.len()).unwrap_or(u16::MAX);
                let packet = Builder::open(out, b'E').u16(count);
                let rules = rules[..count.into()].iter();
                rules.fold(packet, |packet, (name, value)| packet.str(name).str(value))
            }
        };
    }
}

fn read_player(fields: &mut Fields<'_>) -> Option<Player> {
    let _index = fields.u8()?;
    Some(Player {
        name: fields.text()?,
        score: fields.u32()? as i32,
        seconds: f32::from_bits(fields.u32()?),
    })
}

fn read_info(fields: &mut Fields<'_>) -> Option<Info> {
    let _protocol = fields.u8()?;
    let mut info = Info {
        name: fields.text()?,
        map: fields.text()?,
        folder: fields.text()?,
        description: fields.text()?,
        app_id: fields.u16()?,
        players: fields.u8()?,
        max_players: fields.u8()?,
        bots: fields.u8()?,
        server_type: fields.u8()?,
        os: fields.u8()?,
        password: fields.u8()? != 0,
        secure: fields.u8()? != 0,
        version: fields.text()?,
        ..Info::default()
    };
    let flags = fields.u8().unwrap_or(0);
    if flags & HAS_PORT != 0 {
        info.port = Some(fields.u16()?);
    }
    if flags & HAS_STEAM_ID != 0 {
        info.steam_id = Some(fields.u64()?);
    }
    if flags & HAS_TV != 0 {
        info.tv = Some((fields.u16()?, fields.text()?));
    }
    if flags & HAS_TAGS != 0 {
        info.tags = Some(fields.text()?);
    }
    if flags & HAS_GAME_ID != 0 {
        info.game_id = Some(fields.u64()?);
    }
    Some(info)
}

fn write_info<'a>(info: &Info, packet: Builder<'a>) -> Builder<'a> {
    let flag = |present: bool, flag: u8| if present { flag } else { 0 };
    let flags = flag(info.port.is_some(), HAS_PORT)
        | flag(info.steam_id.is_some(), HAS_STEAM_ID)
        | flag(info.tv.is_some(), HAS_TV)
        | flag(info.tags.is_some(), HAS_TAGS)
        | flag(info.game_id.is_some(), HAS_GAME_ID);
    let mut packet = packet
        .bytes([QUERY_PROTOCOL])
        .str(&info.name)
        .str(&info.map)
        .str(&info.folder)
        .str(&info.description)
        .u16(info.app_id)
        .bytes([info.players, info.max_players, info.bots, info.server_type, info.os])
        .bytes([info.password.into(), info.secure.into()])
        .str(&info.version)
        .bytes([flags]);
    if let Some(port) = info.port {
        packet = packet.u16(port);
    }
    if let Some(steam_id) = info.steam_id {
        packet = packet.u64(steam_id);
    }
    if let Some((port, name)) = &info.tv {
        packet = packet.u16(*port).str(name);
    }
    if let Some(tags) = &info.tags {
        packet = packet.str(tags);
    }
    if let Some(game_id) = info.game_id {
        packet = packet.u64(game_id);
    }
    packet
}
