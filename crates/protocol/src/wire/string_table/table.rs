//! A string table as its receiver keeps it.

use std::collections::VecDeque;

use super::{CreateStringTable, DATA_LENGTH_BITS, TableShape};
use crate::wire::WireError;
use crate::wire::bits::{BitBuffer, BitReader};
use crate::wire::compression::decompress;

/// The most text and user data that one table may hold.
const MAX_TABLE_BYTES: usize = 8 << 20;
/// How many earlier entries of a message a text can borrow its prefix from.
const HISTORY_LEN: usize = 32;

/// One row of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// The text, as sent: not always UTF-8.
    pub text: Vec<u8>,
    /// The user data; empty if there is none.
    pub data: Vec<u8>,
}

impl Entry {
    fn size(&self) -> usize {
        self.text.len() + self.data.len()
    }
}

/// A decoded string table.
#[derive(Clone, Debug)]
pub struct StringTable {
    name: String,
    shape: TableShape,
    entries: Vec<Entry>,
    size: usize,
}

impl StringTable {
    /// The table that `message` describes.
    pub fn create(message: &CreateStringTable<'_>) -> Result<Self, WireError> {
        if !message.shape.max_entries.is_power_of_two() {
            return Err(WireError::Invalid("a string table's size is not a power of two"));
        }
        let name = message.name.trim_start_matches(':').to_owned();
        let mut table = Self { name, shape: message.shape, entries: Vec::new(), size: 0 };
        let mut body = message.body;
        let mut plain = Vec::new();
        if message.compressed {
            let (_plain_len, block_len) = (body.read_u32()?, body.read_u32()?);
            decompress(&body.read_vec(block_len as usize)?, MAX_TABLE_BYTES, &mut plain)
                .map_err(|_| WireError::Invalid("a string table does not decompress"))?;
            body = BitReader::new(&plain);
        }
        table.apply(body, message.count)?;
        Ok(table)
    }

    /// Applies the `count` entries in the body of an Update.
    pub fn apply(&mut self, mut body: BitReader<'_>, count: u16) -> Result<(), WireError> {
        let mut history = VecDeque::with_capacity(HISTORY_LEN);
        let mut index = 0;
        for _ in 0..count {
            if !body.read_bit()? {
                index = body.read_bits(self.shape.index_bits())? as usize;
            }
            let text = body.read_bit()?.then(|| self.read_text(&mut body, &history)).transpose()?;
            let data = match (body.read_bit()?, self.shape.fixed_data_bits) {
                (false, _) => Vec::new(),
                (true, Some(bits)) => {
                    body.read_bits(bits.into())?.to_le_bytes()[..bits.div_ceil(8).into()].to_vec()
                }
                (true, None) => {
                    let len = body.read_bits(DATA_LENGTH_BITS)?;
                    body.read_vec(len as usize)?
                }
            };
            self.set(index, text, data)?;
            if history.len() == HISTORY_LEN {
                history.pop_front();
            }
            history.push_back(index);
            index += 1;
        }
        Ok(())
    }

    fn read_text(
        &self,
        body: &mut BitReader<'_>,
        history: &VecDeque<usize>,
    ) -> Result<Vec<u8>, WireError> {
        let mut text = Vec::new();
        if body.read_bit()? {
            let earlier = history
                .get(body.read_bits(5)? as usize)
                .ok_or(WireError::Invalid("a string table entry refers to one not sent"))?;
            text.extend(self.entries[*earlier].text.iter().take(body.read_bits(5)? as usize));
        }
        let mut remainder = body.take_str()?;
        text.extend(remainder.read_vec(remainder.remaining_bits() / 8)?);
        Ok(text)
    }

    /// Replaces a row's user data and, if given, its text.
    pub fn set(
        &mut self,
        index: usize,
        text: Option<Vec<u8>>,
        data: Vec<u8>,
    ) -> Result<(), WireError> {
        if index >= self.shape.max_entries.into() {
            return Err(WireError::Invalid("a string table index is out of range"));
        }
        if self.size + text.as_ref().map_or(0, Vec::len) + data.len() > MAX_TABLE_BYTES {
            return Err(WireError::Invalid("a string table holds more than 8 MiB"));
        }
        if index >= self.entries.len() {
            self.entries.resize_with(index + 1, Entry::default);
        }
        let entry = &mut self.entries[index];
        self.size -= entry.size();
        entry.data = data;
        if let Some(text) = text {
            entry.text = text;
        }
        self.size += entry.size();
        Ok(())
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rows, by index.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The Create message that reproduces the table as it is now.
    pub fn encode(&self) -> BitBuffer {
        let rows = self.entries.iter().map(|row| (String::from_utf8_lossy(&row.text), &row.data));
        CreateStringTable::encode(&self.name, self.shape, rows)
    }
}
