//! String tables: numbered texts with optional user data, kept in step by the server.
//!
//! ```text
//! Create  str name, u16 max entries, entry count in lg(max) + 1 bits, varint body bits,
//!         opt(u12 data bytes, u4 data bits), u1 compressed, body
//!         a compressed body: u32 plain bytes, u32 block bytes, a compressed block of the entries
//! Update  u5 table id, opt(u16 entry count; absent: 1), u20 body bits, body
//! entry   u1 follows the previous entry; if not: index in lg(max) bits
//!         opt(u1 0, str text | u1 1, u5 earlier entry, u5 prefix length, str remainder)
//!         opt(user data: `data bits` bits if the size is fixed, else u14 bytes and the bytes)
//! ```
//!
//! A table's id is its position in the order of creation.

mod table;
mod user_info;

use std::borrow::Cow;

pub use table::{Entry, StringTable};
pub use user_info::UserInfo;

use super::WireError;
use super::bits::{BitBuffer, BitReader, BitWriter, bits_for};
use super::compression::Compressor;
use super::message::{id, read_body, write_body};

/// How many tables an Update can name.
pub const MAX_TABLES: usize = 1 << TABLE_ID_BITS;
/// The longest user data of an entry.
pub const MAX_DATA_BYTES: usize = (1 << DATA_LENGTH_BITS) - 1;
/// The table of class baselines: the text is a class id, the data a prop list.
pub const BASELINE_TABLE: &str = "instancebaseline";
/// The table of players: the text is a slot, the data a [`UserInfo`].
pub const USER_INFO_TABLE: &str = "userinfo";

const TABLE_ID_BITS: u32 = 5;
const DATA_LENGTH_BITS: u32 = 14;
const UPDATE_LENGTH_BITS: u32 = 20;

/// What must be known of a table to read or write its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableShape {
    /// A power of two.
    pub max_entries: u16,
    /// The size of every entry's user data, below 16 bits, if it is fixed.
    pub fixed_data_bits: Option<u8>,
}

impl TableShape {
    /// A table whose user data may have any size.
    pub const fn new(max_entries: u16) -> Self {
        Self { max_entries, fixed_data_bits: None }
    }

    #[inline]
    fn index_bits(self) -> u32 {
        bits_for(self.max_entries.into()) - 1
    }
}

/// Writes the entries of one message, in any order.
#[derive(Clone, Copy, Debug)]
pub struct EntryWriter {
    shape: TableShape,
    next_index: u16,
    count: u16,
}

impl EntryWriter {
    /// Starts a message's entries.
    #[inline]
    pub fn new(shape: TableShape) -> Self {
        Self { shape, next_index: 0, count: 0 }
    }

    /// Writes one entry. `text` may be left out for one that the client has. Empty `data` clears it.
    #[inline]
    pub fn write(
        &mut self,
        writer: &mut BitWriter<'_>,
        index: u16,
        text: Option<&str>,
        data: &[u8],
    ) {
        debug_assert!(index < self.shape.max_entries && data.len() <= MAX_DATA_BYTES);
        writer.write_bit(index == self.next_index);
        if index != self.next_index {
            writer.write_bits(index.into(), self.shape.index_bits());
        }
        self.next_index = index + 1;
        self.count += 1;

        writer.write_bit(text.is_some());
        if let Some(text) = text {
            writer.write_bit(false);
            writer.write_str(text);
        }
        match (self.shape.fixed_data_bits, data) {
            (None, _) => {
                // Present even when empty: some readers take an absent field as "unchanged".
                writer.write_optional(Some(data.len() as u64), DATA_LENGTH_BITS);
                writer.write_bytes(data);
            }
            (Some(_), []) => writer.write_bit(false),
            (Some(bits), [low, rest @ ..]) => {
                let value = u16::from_le_bytes([*low, rest.first().copied().unwrap_or(0)]);
                writer.write_optional(Some(value.into()), bits.into());
            }
        }
    }

    /// Entries written so far.
    #[inline]
    pub fn count(&self) -> u16 {
        self.count
    }
}

/// `svc_CreateStringTable`, with its entries still encoded.
#[derive(Clone, Debug, PartialEq)]
pub struct CreateStringTable<'a> {
    /// The table's name.
    pub name: Cow<'a, str>,
    /// Its capacity and kind of user data.
    pub shape: TableShape,
    /// Entries in the body.
    pub count: u16,
    /// Whether the body is compressed.
    pub compressed: bool,
    /// The entries.
    pub body: BitReader<'a>,
}

impl<'a> CreateStringTable<'a> {
    pub(super) fn read(reader: &mut BitReader<'a>) -> Result<Self, WireError> {
        let name = reader.read_string()?.into();
        let max_entries = reader.read_u16()?;
        let count = reader.read_bits(bits_for(max_entries.into()))? as u16;
        let bit_len = reader.read_varint()?;
        let fixed_data_bits = reader.read_optional(16)?.map(|size| (size >> 12) as u8);
        let compressed = reader.read_bit()?;
        let body = reader.take(bit_len as usize)?;
        let shape = TableShape { max_entries, fixed_data_bits };
        Ok(Self { name, shape, count, compressed, body })
    }

    /// Writes the whole message.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        writer.write_bits(id::CREATE_STRING_TABLE.into(), id::BITS);
        writer.write_str(&self.name);
        writer.write_u16(self.shape.max_entries);
        writer.write_bits(self.count.into(), bits_for(self.shape.max_entries.into()));
        writer.write_varint(self.body.remaining_bits() as u32);
        let size = self.shape.fixed_data_bits.map(u64::from);
        writer.write_optional(size.map(|bits| bits.div_ceil(8) | bits << 12), 16);
        writer.write_bit(self.compressed);
        writer.write_remaining(self.body);
    }

    /// The whole message for a table whose first entries are these texts and user data, compressed
    /// if that makes it smaller.
    pub fn encode<T: AsRef<str>, D: AsRef<[u8]>>(
        name: &str,
        shape: TableShape,
        entries: impl IntoIterator<Item = (T, D)>,
    ) -> BitBuffer {
        let mut body = BitBuffer::new();
        let mut state = EntryWriter::new(shape);
        for (text, data) in entries {
            state = body.append(|writer| {
                let mut state = state;
                state.write(writer, state.count, Some(text.as_ref()), data.as_ref());
                state
            });
        }
        let mut block = Vec::new();
        let compressed = Compressor::default().compress(body.as_bytes(), &mut block)
            && block.len() + 8 < body.as_bytes().len();
        if compressed {
            body = BitBuffer::build(|writer| {
                writer.write_u32(body.as_bytes().len() as u32);
                writer.write_u32(block.len() as u32);
                writer.write_bytes(&block);
            });
        }
        let (name, count, body) = (name.into(), state.count, body.reader());
        let message = CreateStringTable { name, shape, count, compressed, body };
        BitBuffer::build(|writer| message.write(writer))
    }
}

/// `svc_UpdateStringTable`, with its entries still encoded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UpdateStringTable<'a> {
    /// The table's id.
    pub table: u8,
    /// Entries in the body.
    pub count: u16,
    /// The entries.
    pub body: BitReader<'a>,
}

/// An Update whose header is written and whose entries are being written.
#[derive(Clone, Copy, Debug)]
#[must_use = "the header is incomplete until `finish`"]
pub struct OpenUpdate {
    /// Write the entries with this.
    pub entries: EntryWriter,
    body_start: usize,
}

impl<'a> UpdateStringTable<'a> {
    #[inline]
    pub(super) fn read(reader: &mut BitReader<'a>) -> Result<Self, WireError> {
        Ok(Self {
            table: reader.read_bits(TABLE_ID_BITS)? as u8,
            count: reader.read_optional(16)?.unwrap_or(1) as u16,
            body: read_body(reader, UPDATE_LENGTH_BITS)?,
        })
    }

    /// Writes the whole message.
    #[inline]
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        writer.write_bits(id::UPDATE_STRING_TABLE.into(), id::BITS);
        writer.write_bits(self.table.into(), TABLE_ID_BITS);
        writer.write_optional((self.count != 1).then_some(self.count.into()), 16);
        write_body(writer, self.body, UPDATE_LENGTH_BITS);
    }

    /// Writes a header. Write the entries next, and then call [`finish`](OpenUpdate::finish).
    #[inline]
    pub fn begin(writer: &mut BitWriter<'_>, table: u8, shape: TableShape) -> OpenUpdate {
        Self { table, count: 0, body: BitReader::default() }.write(writer);
        OpenUpdate { entries: EntryWriter::new(shape), body_start: writer.bit_len() }
    }
}

impl OpenUpdate {
    /// Fills in the entry count and the body's length.
    #[inline]
    pub fn finish(self, writer: &mut BitWriter<'_>) {
        const WIDTH: u32 = 16 + UPDATE_LENGTH_BITS;
        let bit_len = (writer.bit_len() - self.body_start) as u64;
        let fields = u64::from(self.entries.count) | bit_len << 16;
        writer.patch_bits(self.body_start - WIDTH as usize, fields, WIDTH);
    }
}
