//! Messages from a server. `body(n)` is a length in bits, itself n bits wide, and then the bits.
//!
//! ```text
//!  7 Print           str                    21 BspDecal       vec3coord, u9 decal,
//!  9 SendTable       u1 root, body(16)                        opt(u11 entity, u13 model), u1 low priority
//! 11 SetPause        u1                     23 UserMessage    u8 kind, body(11)
//! 14 VoiceInit       str codec, u8 quality, 24 EntityMessage  u11 entity, u9 class, body(11)
//!                    u16 rate if that is 255 25 GameEvent     body(11)
//! 15 VoiceData       u8 slot, u8 proximity, 27 TempEntities   u8 count, varint bits, the bits
//!                    body(16)               28 Prefetch       u14 sound
//! 17 Sounds          u1 reliable; body(8),  29 Menu           u16 kind, u16 bytes, the bytes
//!                    or u8 count, body(16)  30 GameEventList  u9 count, body(20)
//! 18 SetView         u11 entity             31 GetCvarValue   s32 cookie, str name
//! 19 FixAngle        u1 relative, 3 angles  32 KeyValues      u32 bytes, the bytes
//! 20 CrosshairAngle  3 angles               33 SetPauseTimed  u1 paused, f32 time
//! ```
//!
//! The others are laid out beside their types.

#![allow(missing_docs, reason = "the layout above names every field")]

use std::borrow::Cow;

use glam::Vec3;

use super::{
    ClassInfo, NetMessage, ServerInfo, id, read_blob, read_body, read_id, read_text, write_blob,
    write_body, write_id,
};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::entities::{INDEX_BITS, PacketEntities};
use crate::wire::string_table::{CreateStringTable, UpdateStringTable};
use crate::wire::{WireError, coord};

/// The voice quality that says that a sample rate follows.
const QUALITY_WITH_RATE: u8 = 255;

/// A message from a server.
#[derive(Clone, Debug, PartialEq)]
pub enum ServerMessage<'a> {
    Net(NetMessage<'a>),
    Print(Cow<'a, str>),
    ServerInfo(Box<ServerInfo>),
    SendTable { is_root: bool, body: BitReader<'a> },
    ClassInfo(ClassInfo),
    SetPause(bool),
    CreateStringTable(CreateStringTable<'a>),
    UpdateStringTable(UpdateStringTable<'a>),
    VoiceInit { codec: Cow<'a, str>, quality: u8, sample_rate: u16 },
    VoiceData { slot: u8, proximity: u8, body: BitReader<'a> },
    Sounds { reliable: bool, count: u8, body: BitReader<'a> },
    SetView(u16),
    FixAngle { relative: bool, angles: Vec3 },
    CrosshairAngle(Vec3),
    BspDecal { position: Vec3, decal: u16, on: Option<(u16, u16)>, low_priority: bool },
    UserMessage { kind: u8, body: BitReader<'a> },
    EntityMessage { entity: u16, class: u16, body: BitReader<'a> },
    GameEvent(BitReader<'a>),
    PacketEntities(PacketEntities<'a>),
    TempEntities { count: u8, body: BitReader<'a> },
    Prefetch(u16),
    Menu { kind: u16, body: BitReader<'a> },
    GameEventList { count: u16, body: BitReader<'a> },
    GetCvarValue { cookie: i32, name: Cow<'a, str> },
    KeyValues(BitReader<'a>),
    SetPauseTimed { paused: bool, time: f32 },
}

impl<'a> ServerMessage<'a> {
    /// Reads the next message, or `None` at the end of the buffer.
    #[inline]
    pub fn read(reader: &mut BitReader<'a>) -> Result<Option<Self>, WireError> {
        let Some(id) = read_id(reader) else { return Ok(None) };
        Ok(Some(match id {
            ..=id::SIGNON_STATE => Self::Net(NetMessage::read(id, reader)?),
            id::PACKET_ENTITIES => Self::PacketEntities(PacketEntities::read(reader)?),
            id::UPDATE_STRING_TABLE => Self::UpdateStringTable(UpdateStringTable::read(reader)?),
            id::GAME_EVENT => Self::GameEvent(read_body(reader, 11)?),
            _ => Self::read_rare(id, reader)?,
        }))
    }

    fn read_rare(id: u8, reader: &mut BitReader<'a>) -> Result<Self, WireError> {
        Ok(match id {
            id::PRINT => Self::Print(read_text(reader)?),
            id::SERVER_INFO => Self::ServerInfo(Box::new(ServerInfo::read(reader)?)),
            id::SEND_TABLE => {
                Self::SendTable { is_root: reader.read_bit()?, body: read_body(reader, 16)? }
            }
            id::CLASS_INFO => Self::ClassInfo(ClassInfo::read(reader)?),
            id::SET_PAUSE => Self::SetPause(reader.read_bit()?),
            id::CREATE_STRING_TABLE => Self::CreateStringTable(CreateStringTable::read(reader)?),
            id::VOICE_INIT => {
                let (codec, quality) = (read_text(reader)?, reader.read_u8()?);
                let sample_rate =
                    if quality == QUALITY_WITH_RATE { reader.read_u16()? } else { 0 };
                Self::VoiceInit { codec, quality, sample_rate }
            }
            id::SERVER_VOICE_DATA => Self::VoiceData {
                slot: reader.read_u8()?,
                proximity: reader.read_u8()?,
                body: read_body(reader, 16)?,
            },
            id::SOUNDS => {
                let reliable = reader.read_bit()?;
                let (count, width) = if reliable { (1, 8) } else { (reader.read_u8()?, 16) };
                Self::Sounds { reliable, count, body: read_body(reader, width)? }
            }
            id::SET_VIEW => Self::SetView(reader.read_bits(INDEX_BITS)? as u16),
            id::FIX_ANGLE => {
                Self::FixAngle { relative: reader.read_bit()?, angles: coord::read_angles(reader)? }
            }
            id::CROSSHAIR_ANGLE => Self::CrosshairAngle(coord::read_angles(reader)?),
            id::BSP_DECAL => Self::BspDecal {
                position: coord::read_position(reader)?,
                decal: reader.read_bits(9)? as u16,
                on: match reader.read_optional(INDEX_BITS)? {
                    Some(entity) => Some((entity as u16, reader.read_bits(13)? as u16)),
                    None => None,
                },
                low_priority: reader.read_bit()?,
            },
            id::USER_MESSAGE => {
                Self::UserMessage { kind: reader.read_u8()?, body: read_body(reader, 11)? }
            }
            id::ENTITY_MESSAGE => Self::EntityMessage {
                entity: reader.read_bits(INDEX_BITS)? as u16,
                class: reader.read_bits(9)? as u16,
                body: read_body(reader, 11)?,
            },
            id::TEMP_ENTITIES => {
                let (count, bit_len) = (reader.read_u8()?, reader.read_varint()?);
                Self::TempEntities { count, body: reader.take(bit_len as usize)? }
            }
            id::PREFETCH => Self::Prefetch(reader.read_bits(14)? as u16),
            id::MENU => Self::Menu { kind: reader.read_u16()?, body: read_blob(reader, 16)? },
            id::GAME_EVENT_LIST => Self::GameEventList {
                count: reader.read_bits(9)? as u16,
                body: read_body(reader, 20)?,
            },
            id::GET_CVAR_VALUE => {
                Self::GetCvarValue { cookie: reader.read_i32()?, name: read_text(reader)? }
            }
            id::SERVER_KEY_VALUES => Self::KeyValues(read_blob(reader, 32)?),
            id::SET_PAUSE_TIMED => {
                Self::SetPauseTimed { paused: reader.read_bit()?, time: reader.read_f32()? }
            }
            _ => return Err(WireError::UnknownMessage(id)),
        })
    }

    /// Writes the whole message. A body must fit its length field.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        match self {
            Self::Net(message) => message.write(writer),
            Self::ServerInfo(message) => message.write(writer),
            Self::ClassInfo(message) => message.write(writer),
            Self::CreateStringTable(message) => message.write(writer),
            Self::UpdateStringTable(message) => message.write(writer),
            Self::PacketEntities(message) => message.write(writer),
            Self::Print(text) => {
                write_id(writer, id::PRINT);
                writer.write_str(text);
            }
            Self::SendTable { is_root, body } => {
                write_id(writer, id::SEND_TABLE);
                writer.write_bit(*is_root);
                write_body(writer, *body, 16);
            }
            Self::SetPause(paused) => {
                write_id(writer, id::SET_PAUSE);
                writer.write_bit(*paused);
            }
            Self::VoiceInit { codec, quality, sample_rate } => {
                write_id(writer, id::VOICE_INIT);
                writer.write_str(codec);
                writer.write_u8(*quality);
                if *quality == QUALITY_WITH_RATE {
                    writer.write_u16(*sample_rate);
                }
            }
            Self::VoiceData { slot, proximity, body } => {
                write_id(writer, id::SERVER_VOICE_DATA);
                writer.write_u8(*slot);
                writer.write_u8(*proximity);
                write_body(writer, *body, 16);
            }
            Self::Sounds { reliable, count, body } => {
                write_id(writer, id::SOUNDS);
                writer.write_bit(*reliable);
                if !reliable {
                    writer.write_u8(*count);
                }
                write_body(writer, *body, if *reliable { 8 } else { 16 });
            }
            Self::SetView(entity) => {
                write_id(writer, id::SET_VIEW);
                writer.write_bits((*entity).into(), INDEX_BITS);
            }
            Self::FixAngle { relative, angles } => {
                write_id(writer, id::FIX_ANGLE);
                writer.write_bit(*relative);
                coord::write_angles(writer, *angles);
            }
            Self::CrosshairAngle(angles) => {
                write_id(writer, id::CROSSHAIR_ANGLE);
                coord::write_angles(writer, *angles);
            }
            Self::BspDecal { position, decal, on, low_priority } => {
                write_id(writer, id::BSP_DECAL);
                coord::write_position(writer, *position);
                writer.write_bits((*decal).into(), 9);
                writer.write_bit(on.is_some());
                if let Some((entity, model)) = *on {
                    writer.write_bits(entity.into(), INDEX_BITS);
                    writer.write_bits(model.into(), 13);
                }
                writer.write_bit(*low_priority);
            }
            Self::UserMessage { kind, body } => {
                write_id(writer, id::USER_MESSAGE);
                writer.write_u8(*kind);
                write_body(writer, *body, 11);
            }
            Self::EntityMessage { entity, class, body } => {
                write_id(writer, id::ENTITY_MESSAGE);
                writer.write_bits((*entity).into(), INDEX_BITS);
                writer.write_bits((*class).into(), 9);
                write_body(writer, *body, 11);
            }
            Self::GameEvent(body) => {
                write_id(writer, id::GAME_EVENT);
                write_body(writer, *body, 11);
            }
            Self::TempEntities { count, body } => {
                write_id(writer, id::TEMP_ENTITIES);
                writer.write_u8(*count);
                writer.write_varint(body.remaining_bits() as u32);
                writer.write_remaining(*body);
            }
            Self::Prefetch(sound) => {
                write_id(writer, id::PREFETCH);
                writer.write_bits((*sound).into(), 14);
            }
            Self::Menu { kind, body } => {
                write_id(writer, id::MENU);
                writer.write_u16(*kind);
                write_blob(writer, *body, 16);
            }
            Self::GameEventList { count, body } => {
                write_id(writer, id::GAME_EVENT_LIST);
                writer.write_bits((*count).into(), 9);
                write_body(writer, *body, 20);
            }
            Self::GetCvarValue { cookie, name } => {
                write_id(writer, id::GET_CVAR_VALUE);
                writer.write_i32(*cookie);
                writer.write_str(name);
            }
            Self::KeyValues(blob) => {
                write_id(writer, id::SERVER_KEY_VALUES);
                write_blob(writer, *blob, 32);
            }
            Self::SetPauseTimed { paused, time } => {
                write_id(writer, id::SET_PAUSE_TIMED);
                writer.write_bit(*paused);
                writer.write_f32(*time);
            }
        }
    }
}
