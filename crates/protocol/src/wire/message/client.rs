//! Messages from a client.
//!
//! ```text
//!  8 ClientInfo        s32 spawn count, u32 send table CRC, u1 SourceTV, u32 friends id,
//!                      str friends name, 4 × opt(u32 custom file CRC), u1 replay
//!  9 Move              see `usercmd`
//! 10 VoiceData         u16 bits, the bits
//! 11 BaselineAck       s32 tick, u1 slot
//! 12 ListenEvents      512 bits, one for each event id
//! 13 RespondCvarValue  s32 cookie, u4 status, str name, str value
//! 16 KeyValues         u32 bytes, the bytes
//! ```
//!
//! The layouts of the file checks (14, 17) and SaveReplay (15) are not known, so they count as unknown.

#![allow(missing_docs, reason = "the layout above names every field")]

use std::borrow::Cow;

use super::{
    NetMessage, id, read_blob, read_body, read_id, read_text, write_blob, write_body, write_id,
};
use crate::wire::WireError;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::usercmd::Move;

/// The client's answer to the server info.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientInfo<'a> {
    pub spawn_count: i32,
    pub send_table_crc: u32,
    pub is_source_tv: bool,
    pub friends_id: u32,
    pub friends_name: Cow<'a, str>,
    pub custom_files: [Option<u32>; 4],
    pub is_replay: bool,
}

/// The set of game event ids that a client listens for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventMask(pub [u32; 16]);

impl EventMask {
    /// Every event.
    pub const ALL: Self = Self([u32::MAX; 16]);

    /// Whether `event` is in the set.
    #[inline]
    pub fn contains(&self, event: u16) -> bool {
        self.0.get(usize::from(event / 32)).is_some_and(|word| word >> (event % 32) & 1 != 0)
    }
}

/// A message from a client.
#[derive(Clone, Debug, PartialEq)]
pub enum ClientMessage<'a> {
    Net(NetMessage<'a>),
    ClientInfo(ClientInfo<'a>),
    Move(Move<'a>),
    VoiceData(BitReader<'a>),
    BaselineAck { tick: i32, slot: bool },
    ListenEvents(EventMask),
    RespondCvarValue { cookie: i32, status: u8, name: Cow<'a, str>, value: Cow<'a, str> },
    KeyValues(BitReader<'a>),
}

impl<'a> ClientMessage<'a> {
    /// Reads the next message, or `None` at the end of the buffer.
    #[inline(always)]
    pub fn read(reader: &mut BitReader<'a>) -> Result<Option<Self>, WireError> {
        let Some(id) = read_id(reader) else { return Ok(None) };
        Ok(Some(match id {
            ..=id::SIGNON_STATE => Self::Net(NetMessage::read(id, reader)?),
            id::MOVE => Self::Move(Move {
                new_count: reader.read_bits(4)? as u8,
                backup_count: reader.read_bits(3)? as u8,
                body: read_body(reader, 16)?,
            }),
            _ => Self::read_rare(id, reader)?,
        }))
    }

    fn read_rare(id: u8, reader: &mut BitReader<'a>) -> Result<Self, WireError> {
        Ok(match id {
            id::CLIENT_INFO => Self::ClientInfo(ClientInfo {
                spawn_count: reader.read_i32()?,
                send_table_crc: reader.read_u32()?,
                is_source_tv: reader.read_bit()?,
                friends_id: reader.read_u32()?,
                friends_name: read_text(reader)?,
                custom_files: {
                    let mut crc = || reader.read_optional(32).map(|crc| crc.map(|crc| crc as u32));
                    [crc()?, crc()?, crc()?, crc()?]
                },
                is_replay: reader.read_bit()?,
            }),
            id::CLIENT_VOICE_DATA => Self::VoiceData(read_body(reader, 16)?),
            id::BASELINE_ACK => {
                Self::BaselineAck { tick: reader.read_i32()?, slot: reader.read_bit()? }
            }
            id::LISTEN_EVENTS => {
                let mut mask = EventMask::default();
                for word in &mut mask.0 {
                    *word = reader.read_u32()?;
                }
                Self::ListenEvents(mask)
            }
            id::RESPOND_CVAR_VALUE => Self::RespondCvarValue {
                cookie: reader.read_i32()?,
                status: reader.read_bits(4)? as u8,
                name: read_text(reader)?,
                value: read_text(reader)?,
            },
            id::CLIENT_KEY_VALUES => Self::KeyValues(read_blob(reader, 32)?),
            _ => return Err(WireError::UnknownMessage(id)),
        })
    }

    /// Writes the whole message.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        match self {
            Self::Net(message) => message.write(writer),
            Self::ClientInfo(info) => {
                write_id(writer, id::CLIENT_INFO);
                writer.write_i32(info.spawn_count);
                writer.write_u32(info.send_table_crc);
                writer.write_bit(info.is_source_tv);
                writer.write_u32(info.friends_id);
                writer.write_str(&info.friends_name);
                for crc in info.custom_files {
                    writer.write_optional(crc.map(u64::from), 32);
                }
                writer.write_bit(info.is_replay);
            }
            Self::Move(Move { new_count, backup_count, body }) => {
                write_id(writer, id::MOVE);
                writer.write_bits((*new_count).into(), 4);
                writer.write_bits((*backup_count).into(), 3);
                write_body(writer, *body, 16);
            }
            Self::VoiceData(body) => {
                write_id(writer, id::CLIENT_VOICE_DATA);
                write_body(writer, *body, 16);
            }
            Self::BaselineAck { tick, slot } => {
                write_id(writer, id::BASELINE_ACK);
                writer.write_i32(*tick);
                writer.write_bit(*slot);
            }
            Self::ListenEvents(mask) => {
                write_id(writer, id::LISTEN_EVENTS);
                mask.0.iter().for_each(|&word| writer.write_u32(word));
            }
            Self::RespondCvarValue { cookie, status, name, value } => {
                write_id(writer, id::RESPOND_CVAR_VALUE);
                writer.write_i32(*cookie);
                writer.write_bits((*status).into(), 4);
                writer.write_str(name);
                writer.write_str(value);
            }
            Self::KeyValues(blob) => {
                write_id(writer, id::CLIENT_KEY_VALUES);
                write_blob(writer, *blob, 32);
            }
        }
    }
}
