//! The two sign-on messages that describe the server and its classes.
//!
//! ```text
//!  8 ServerInfo  u16 protocol, s32 spawn count, u1 SourceTV, u1 dedicated, u32 all ones,
//!                u16 class count, 16 bytes map MD5, u8 player slot, u8 max clients, f32 tick interval,
//!                u8 OS, str game folder, str map, str sky, str host name, u1 replay
//! 10 ClassInfo   u16 count, u1 create-on-client; unless that is set:
//!                count × (class id in class bits, str class name, str table name)
//! ```

#![allow(missing_docs, reason = "the layout above names every field")]

use super::{id, write_id};
use crate::wire::WireError;
use crate::wire::bits::{BitReader, BitWriter, bits_for};

/// The first message of a sign-on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServerInfo {
    pub protocol: u16,
    /// Goes up with every map load.
    pub spawn_count: i32,
    pub is_source_tv: bool,
    pub is_dedicated: bool,
    pub class_count: u16,
    pub map_md5: [u8; 16],
    /// The receiver's entity index, less one.
    pub player_slot: u8,
    pub max_clients: u8,
    /// In seconds.
    pub tick_interval: f32,
    /// `b'l'` or `b'w'`.
    pub os: u8,
    pub game_folder: String,
    pub map: String,
    pub sky: String,
    pub host_name: String,
    pub is_replay: bool,
}

impl ServerInfo {
    pub(super) fn read(reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        Ok(Self {
            protocol: reader.read_u16()?,
            spawn_count: reader.read_i32()?,
            is_source_tv: reader.read_bit()?,
            is_dedicated: reader.read_bit()?,
            class_count: {
                let _retired_crc = reader.read_u32()?;
                reader.read_u16()?
            },
            map_md5: {
                let mut digest = [0; 16];
                reader.read_bytes(&mut digest)?;
                digest
            },
            player_slot: reader.read_u8()?,
            max_clients: reader.read_u8()?,
            tick_interval: reader.read_f32()?,
            os: reader.read_u8()?,
            game_folder: reader.read_string()?,
            map: reader.read_string()?,
            sky: reader.read_string()?,
            host_name: reader.read_string()?,
            is_replay: reader.read_bit()?,
        })
    }

    /// Writes the whole message.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        write_id(writer, id::SERVER_INFO);
        writer.write_u16(self.protocol);
        writer.write_i32(self.spawn_count);
        writer.write_bit(self.is_source_tv);
        writer.write_bit(self.is_dedicated);
        writer.write_u32(u32::MAX);
        writer.write_u16(self.class_count);
        writer.write_bytes(&self.map_md5);
        writer.write_u8(self.player_slot);
        writer.write_u8(self.max_clients);
        writer.write_f32(self.tick_interval);
        writer.write_u8(self.os);
        for text in [&self.game_folder, &self.map, &self.sky, &self.host_name] {
            writer.write_str(text);
        }
        writer.write_bit(self.is_replay);
    }
}

/// An entity class and its root send table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassName {
    pub id: u16,
    pub name: String,
    pub table: String,
}

/// The server's entity classes.
#[derive(Clone, Debug, PartialEq)]
pub enum ClassInfo {
    /// Only their number: the client is to use the classes compiled into it.
    BuiltIn(u16),
    /// All of them, by rising id.
    Listed(Vec<ClassName>),
}

impl ClassInfo {
    pub(super) fn read(reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        let count = reader.read_u16()?;
        if reader.read_bit()? {
            return Ok(Self::BuiltIn(count));
        }
        let classes = (0..count).map(|_| ClassName::read(reader, bits_for(count.into())));
        classes.collect::<Result<_, _>>().map(Self::Listed)
    }

    /// Writes the whole message.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        write_id(writer, id::CLASS_INFO);
        match self {
            Self::BuiltIn(count) => {
                writer.write_u16(*count);
                writer.write_bit(true);
            }
            Self::Listed(classes) => {
                writer.write_u16(classes.len() as u16);
                writer.write_bit(false);
                classes.iter().for_each(|class| class.write(writer, bits_for(classes.len())));
            }
        }
    }
}

impl ClassName {
    pub(crate) fn read(reader: &mut BitReader<'_>, id_bits: u32) -> Result<Self, WireError> {
        Ok(Self {
            id: reader.read_bits(id_bits)? as u16,
            name: reader.read_string()?,
            table: reader.read_string()?,
        })
    }

    pub(crate) fn write(&self, writer: &mut BitWriter<'_>, id_bits: u32) {
        writer.write_bits(self.id.into(), id_bits);
        writer.write_str(&self.name);
        writer.write_str(&self.table);
    }
}
