//! Send tables: the server's description of each entity class's networked props.
//!
//! ```text
//! table  str name, u10 prop count, the props
//! prop   u5 type, str name, u16 flags, and then
//!          a subtable or exclude:  str table name
//!          an array:               u10 element count; the prop before it describes the element
//!          any other:              f32 low, f32 high, u7 bit count
//! ```

use super::WireError;
use super::bits::{BitBuffer, BitReader, BitWriter};
use super::message::ServerMessage;

/// The most props in one table.
pub const MAX_TABLE_PROPS: usize = 1023;

/// The bits of [`SendProp::flags`] that affect decoding.
pub mod flags {
    /// An Int has no sign.
    pub const UNSIGNED: u16 = 0x0001;
    /// A float is a coord.
    pub const COORD: u16 = 0x0002;
    /// A float is sent whole.
    pub const UNSCALED: u16 = 0x0004;
    /// A float is a component of a unit vector.
    pub const NORMAL: u16 = 0x0020;
    /// An Int is a varint.
    pub const VARINT: u16 = 0x0020;
    /// Not a prop, but the removal of another table's prop of this name.
    pub const EXCLUDE: u16 = 0x0040;
    /// Describes the elements of the array that follows.
    pub const ARRAY_ELEMENT: u16 = 0x0100;
    /// The prop moves to the front of its class, where indices are cheap.
    pub const CHANGES_OFTEN: u16 = 0x0400;
    /// A subtable's props stay in its parent's place.
    pub const COLLAPSIBLE: u16 = 0x1000;
    /// A float is a coordMP.
    pub const COORD_MP: u16 = 0x2000;
    /// A float is a coordMP in eighths.
    pub const COORD_MP_LOW: u16 = 0x4000;
    /// A float is a coordMP without a fraction.
    pub const COORD_MP_INT: u16 = 0x8000;
}

/// The type of a prop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PropType {
    /// An integer of up to 32 bits.
    #[default]
    Int = 0,
    /// A float.
    Float = 1,
    /// Three floats.
    Vector = 2,
    /// Two floats.
    VectorXY = 3,
    /// Up to 511 bytes.
    String = 4,
    /// Up to `elements` values of one type.
    Array = 5,
    /// The props of another table.
    Table = 6,
}

/// One line of a send table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SendProp {
    /// The type.
    pub kind: PropType,
    /// The name.
    pub name: String,
    /// See [`flags`].
    pub flags: u16,
    /// For a subtable or an exclude: the table meant.
    pub table: String,
    /// For an array: the most elements.
    pub elements: u16,
    /// For a scaled float: the value of all zeros.
    pub low: f32,
    /// For a scaled float: the value of all ones.
    pub high: f32,
    /// For an Int or a scaled float: the width.
    pub bits: u8,
}

impl SendProp {
    /// A prop without flags or width, which is all that a String needs.
    pub fn new(name: &str, kind: PropType) -> Self {
        Self { name: name.to_owned(), kind, ..Self::default() }
    }

    /// An Int of a fixed width.
    pub fn int(name: &str, bits: u32, signed: bool) -> Self {
        let flags = if signed { 0 } else { flags::UNSIGNED };
        Self { flags, bits: bits as u8, ..Self::new(name, PropType::Int) }
    }

    /// Whether any of `flags` is set.
    pub fn has(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    fn names_table(&self) -> bool {
        self.kind == PropType::Table || self.has(flags::EXCLUDE)
    }

    fn read(reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        use PropType::{Array, Float, Int, String, Table, Vector, VectorXY};
        let mut prop = Self {
            kind: *[Int, Float, Vector, VectorXY, String, Array, Table]
                .get(reader.read_bits(5)? as usize)
                .ok_or(WireError::Invalid("unknown prop type"))?,
            name: reader.read_string()?,
            flags: reader.read_u16()?,
            ..Self::default()
        };
        if prop.names_table() {
            prop.table = reader.read_string()?;
        } else if prop.kind == Array {
            prop.elements = reader.read_bits(10)? as u16;
        } else {
            (prop.low, prop.high) = (reader.read_f32()?, reader.read_f32()?);
            prop.bits = reader.read_bits(7)? as u8;
        }
        Ok(prop)
    }

    fn write(&self, writer: &mut BitWriter<'_>) {
        writer.write_bits(self.kind as u64, 5);
        writer.write_str(&self.name);
        writer.write_u16(self.flags);
        if self.names_table() {
            writer.write_str(&self.table);
        } else if self.kind == PropType::Array {
            writer.write_bits(self.elements.into(), 10);
        } else {
            writer.write_f32(self.low);
            writer.write_f32(self.high);
            writer.write_bits(self.bits.into(), 7);
        }
    }
}

/// A named list of props.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SendTable {
    /// The name.
    pub name: String,
    /// Whether a class has this as its root table.
    pub is_root: bool,
    /// At most [`MAX_TABLE_PROPS`].
    pub props: Vec<SendProp>,
}

impl SendTable {
    /// Reads a table. Whether it is a root travels outside it.
    pub fn read(reader: &mut BitReader<'_>, is_root: bool) -> Result<Self, WireError> {
        let name = reader.read_string()?;
        let props = (0..reader.read_bits(10)?).map(|_| SendProp::read(reader));
        Ok(Self { name, is_root, props: props.collect::<Result<_, _>>()? })
    }

    pub(super) fn write(&self, writer: &mut BitWriter<'_>) {
        writer.write_str(&self.name);
        writer.write_bits(self.props.len() as u64, 10);
        self.props.iter().for_each(|prop| prop.write(writer));
    }

    /// Writes the table as an `svc_SendTable`, or nothing if it is too large for one.
    pub fn write_message(&self, writer: &mut BitWriter<'_>) -> Result<(), WireError> {
        let body = BitBuffer::build(|writer| self.write(writer));
        // Some readers take the 16-bit length as signed.
        if self.props.len() > MAX_TABLE_PROPS || body.bit_len() > i16::MAX as usize {
            return Err(WireError::Overflow);
        }
        ServerMessage::SendTable { is_root: self.is_root, body: body.reader() }.write(writer);
        Ok(())
    }
}
