//! Game events: named records whose keys are announced once, at sign-on.
//!
//! ```text
//! list entry  u9 id, str name, any number of (u3 type, str key), u3 0
//! event       u9 id, then the values in the order of their keys, without tags
//! ```

use std::sync::Arc;

use glam::Vec3;

use super::WireError;
use super::bits::{BitBuffer, BitReader, BitWriter};
use super::message::{ServerMessage, id, write_sized};

/// The most kinds of event.
pub const MAX_EVENT_KINDS: usize = (1 << ID_BITS) - 1;

/// A vector is three floats, whose keys are its own with these endings.
pub const AXIS_SUFFIXES: [&str; 3] = ["_x", "_y", "_z"];

const ID_BITS: u32 = 9;

/// The type of an event's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    /// A text.
    String = 1,
    /// A float.
    Float = 2,
    /// 32 bits.
    Long = 3,
    /// 16 bits.
    Short = 4,
    /// 8 bits.
    Byte = 5,
    /// One bit.
    Bool = 6,
}

/// The value of one key of a game event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EventValue {
    /// A text.
    String(String),
    /// A float.
    Float(f32),
    /// 32 bits.
    Long(i32),
    /// 16 bits. The wire does not say whether they are signed.
    Short(u16),
    /// 8 bits.
    Byte(u8),
    /// One bit.
    Bool(bool),
}

/// The name and keys of one kind of event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventKind {
    /// At most 31 bytes.
    pub name: String,
    /// The keys, in the order in which their values travel.
    pub keys: Vec<(String, KeyType)>,
}

/// Writes an `svc_GameEventList`. An event's id is its place among `kinds`.
pub fn write_list<'k>(
    writer: &mut BitWriter<'_>,
    kinds: impl IntoIterator<Item = &'k EventKind>,
) -> Result<(), WireError> {
    let mut body = BitBuffer::new();
    let mut count = 0;
    for kind in kinds {
        body.append(|writer| {
            writer.write_bits(count as u64, ID_BITS);
            writer.write_str(&kind.name);
            for (key, key_type) in &kind.keys {
                writer.write_bits(*key_type as u64, 3);
                writer.write_str(key);
            }
            writer.write_bits(0, 3);
        });
        count += 1;
    }
    if count > MAX_EVENT_KINDS || body.bit_len() >= 1 << 20 {
        return Err(WireError::Overflow);
    }
    ServerMessage::GameEventList { count: count as u16, body: body.reader() }.write(writer);
    Ok(())
}

/// Writes a whole svc_GameEvent whose `values` are encoded already, and known to fit.
pub fn write_encoded(writer: &mut BitWriter<'_>, event: u16, values: BitReader<'_>) {
    let written = write_sized(writer, (id::GAME_EVENT.into(), id::BITS), |writer| {
        writer.write_bits(event.into(), ID_BITS);
        writer.write_remaining(values);
    });
    debug_assert_eq!(written, Ok(()));
}

/// The kinds of event that a server has announced, by id.
#[derive(Clone, Debug, Default)]
pub struct EventList(pub Vec<Arc<EventKind>>);

impl EventList {
    /// Reads the body of an `svc_GameEventList`.
    pub fn read(mut body: BitReader<'_>, count: u16) -> Result<Self, WireError> {
        use KeyType::{Bool, Byte, Float, Long, Short, String};
        let kinds = (0..count).map(|id| {
            if body.read_bits(ID_BITS)? != id.into() {
                return Err(WireError::Invalid("game event ids do not count up from 0"));
            }
            let mut kind = EventKind { name: body.read_string()?, keys: Vec::new() };
            while let code @ 1.. = body.read_bits(3)? as usize {
                let key = body.read_string()?;
                // The seventh type is for keys that are never sent.
                if let Some(&key_type) = [String, Float, Long, Short, Byte, Bool].get(code - 1) {
                    kind.keys.push((key, key_type));
                }
            }
            Ok(Arc::new(kind))
        });
        kinds.collect::<Result<_, _>>().map(Self)
    }

    /// Reads the body of an `svc_GameEvent`.
    pub fn decode(&self, mut body: BitReader<'_>) -> Result<GameEvent, WireError> {
        let kind = self.0.get(body.read_bits(ID_BITS)? as usize);
        let kind = kind.ok_or(WireError::Invalid("a game event's id was never announced"))?;
        let values = kind.keys.iter().map(|(_, key_type)| match key_type {
            KeyType::String => body.read_string().map(EventValue::String),
            KeyType::Float => body.read_f32().map(EventValue::Float),
            KeyType::Long => body.read_i32().map(EventValue::Long),
            KeyType::Short => body.read_u16().map(EventValue::Short),
            KeyType::Byte => body.read_u8().map(EventValue::Byte),
            KeyType::Bool => body.read_bit().map(EventValue::Bool),
        });
        Ok(GameEvent { values: values.collect::<Result<_, _>>()?, kind: Arc::clone(kind) })
    }
}

/// Something that happened in the game, such as `player_death`.
#[derive(Clone, Debug, PartialEq)]
pub struct GameEvent {
    kind: Arc<EventKind>,
    values: Vec<EventValue>,
}

impl GameEvent {
    /// The event's name.
    pub fn name(&self) -> &str {
        &self.kind.name
    }

    /// Each key and its value, in the order that the game declared them.
    pub fn values(&self) -> impl ExactSizeIterator<Item = (&str, &EventValue)> {
        self.kind.keys.iter().map(|(key, _)| key.as_str()).zip(&self.values)
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&EventValue> {
        self.values.get(self.kind.keys.iter().position(|(name, _)| name == key)?)
    }

    /// The value of `key`, if that is an integer or a bit.
    pub fn int(&self, key: &str) -> Option<i64> {
        match *self.get(key)? {
            EventValue::Long(value) => Some(value.into()),
            EventValue::Short(value) => Some(value.into()),
            EventValue::Byte(value) => Some(value.into()),
            EventValue::Bool(value) => Some(value.into()),
            EventValue::String(_) | EventValue::Float(_) => None,
        }
    }

    /// The vector whose parts are the floats `key_x`, `key_y` and `key_z`.
    pub fn vector(&self, key: &str) -> Option<Vec3> {
        let [x, y, z] = AXIS_SUFFIXES.map(|axis| match self.get(&[key, axis].concat()) {
            Some(&EventValue::Float(value)) => Some(value),
            _ => None,
        });
        Some(Vec3::new(x?, y?, z?))
    }

    /// The value of `key`, if that is a text.
    pub fn text(&self, key: &str) -> Option<&str> {
        match self.get(key)? {
            EventValue::String(text) => Some(text),
            _ => None,
        }
    }
}
