//! Messages that travel in both directions.
//!
//! ```text
//! 1 Disconnect   str reason
//! 2 File         u32 transfer id, str name, u1 request
//! 3 Tick         s32 tick, u16 frame time, u16 its deviation
//! 4 StringCmd    str command
//! 5 SetConVar    u8 count × (str name, str value)
//! 6 SignonState  u8 state, s32 spawn count
//! ```

#![allow(missing_docs, reason = "the layout above names every field")]

use std::borrow::Cow;

use super::{id, read_text, write_id};
use crate::wire::WireError;
use crate::wire::bits::{BitReader, BitWriter};

/// How far a connection has come towards being in the game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SignonState {
    /// Not connected.
    #[default]
    None = 0,
    /// The handshake is under way.
    Challenge = 1,
    /// The net channel is open.
    Connected = 2,
    /// The server info and string tables have arrived.
    New = 3,
    /// The send tables, classes and event list have arrived.
    Prespawn = 4,
    /// Waiting for the first snapshot.
    Spawn = 5,
    /// In the game.
    Full = 6,
    /// The server is loading another map.
    ChangeLevel = 7,
}

impl SignonState {
    const ALL: [Self; 8] = [
        Self::None,
        Self::Challenge,
        Self::Connected,
        Self::New,
        Self::Prespawn,
        Self::Spawn,
        Self::Full,
        Self::ChangeLevel,
    ];
}

/// From a server, the tick of the snapshot that follows. From a client, its snapshot acknowledgement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tick {
    /// From a client, −1 asks for a full update.
    pub tick: i32,
    /// The sender's frame time, in units of 10 µs.
    pub frame_time: u16,
    /// Its standard deviation, in the same unit.
    pub frame_time_deviation: u16,
}

impl Tick {
    /// A tick with no frame time.
    #[inline]
    pub const fn new(tick: i32) -> Self {
        Self { tick, frame_time: 0, frame_time_deviation: 0 }
    }

    /// Writes the whole message.
    #[inline]
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        write_id(writer, id::TICK);
        writer.write_i32(self.tick);
        writer.write_u32(u32::from(self.frame_time) | u32::from(self.frame_time_deviation) << 16);
    }
}

/// A message that either side may send.
#[derive(Clone, Debug, PartialEq)]
pub enum NetMessage<'a> {
    Disconnect(Cow<'a, str>),
    /// Asks for a file, or refuses one.
    File {
        transfer: u32,
        name: Cow<'a, str>,
        request: bool,
    },
    Tick(Tick),
    StringCmd(Cow<'a, str>),
    /// Names and values. More than 255 are written as several messages.
    SetConVar(Vec<(String, String)>),
    SignonState {
        state: SignonState,
        spawn_count: i32,
    },
}

impl NetMessage<'_> {
    #[inline]
    pub(super) fn read(id: u8, reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        if id != id::TICK {
            return Self::read_rare(id, reader);
        }
        Ok(Self::Tick(Tick {
            tick: reader.read_i32()?,
            frame_time: reader.read_u16()?,
            frame_time_deviation: reader.read_u16()?,
        }))
    }

    fn read_rare(id: u8, reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        Ok(match id {
            id::DISCONNECT => Self::Disconnect(read_text(reader)?),
            id::FILE => Self::File {
                transfer: reader.read_u32()?,
                name: read_text(reader)?,
                request: reader.read_bit()?,
            },
            id::STRING_CMD => Self::StringCmd(read_text(reader)?),
            id::SET_CON_VAR => Self::SetConVar(
                (0..reader.read_u8()?)
                    .map(|_| Ok((reader.read_string()?, reader.read_string()?)))
                    .collect::<Result<_, WireError>>()?,
            ),
            id::SIGNON_STATE => Self::SignonState {
                state: *SignonState::ALL
                    .get(usize::from(reader.read_u8()?))
                    .ok_or(WireError::Invalid("unknown sign-on state"))?,
                spawn_count: reader.read_i32()?,
            },
            _ => return Err(WireError::UnknownMessage(id)),
        })
    }

    /// Writes the whole message.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        match self {
            Self::Disconnect(reason) => {
                write_id(writer, id::DISCONNECT);
                writer.write_str(reason);
            }
            Self::File { transfer, name, request } => {
                write_id(writer, id::FILE);
                writer.write_u32(*transfer);
                writer.write_str(name);
                writer.write_bit(*request);
            }
            Self::Tick(tick) => tick.write(writer),
            Self::StringCmd(command) => {
                write_id(writer, id::STRING_CMD);
                writer.write_str(command);
            }
            Self::SetConVar(cvars) => {
                for batch in cvars.chunks(u8::MAX.into()) {
                    write_id(writer, id::SET_CON_VAR);
                    writer.write_u8(batch.len() as u8);
                    for (name, value) in batch {
                        writer.write_str(name);
                        writer.write_str(value);
                    }
                }
            }
            Self::SignonState { state, spawn_count } => {
                write_id(writer, id::SIGNON_STATE);
                writer.write_u8(*state as u8);
                writer.write_i32(*spawn_count);
            }
        }
    }
}
