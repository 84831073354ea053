//! An owned bit stream that grows.

use super::{BitReader, BitWriter};

/// A growable bit stream, for reliable and rarely written data.
#[derive(Clone, Debug, Default)]
pub struct BitBuffer {
    /// Longer than the stream: the rest is room to write in.
    bytes: Vec<u8>,
    bit_len: usize,
}

impl BitBuffer {
    /// An empty stream. Does not allocate.
    pub const fn new() -> Self {
        Self { bytes: Vec::new(), bit_len: 0 }
    }

    /// The stream that `write` produces; see [`append`](Self::append).
    pub fn build(write: impl Fn(&mut BitWriter<'_>)) -> Self {
        let mut buffer = Self::new();
        buffer.append(write);
        buffer
    }

    /// Appends what `write` produces. If that does not fit, the buffer grows and `write` runs again,
    /// which is why it is `Fn`.
    pub fn append<R>(&mut self, write: impl Fn(&mut BitWriter<'_>) -> R) -> R {
        loop {
            let mut writer = BitWriter::resume(&mut self.bytes, self.bit_len);
            let result = write(&mut writer);
            let bit_len = writer.bit_len();
            if !writer.overflowed() {
                self.bit_len = bit_len;
                return result;
            }
            self.bytes.resize((bit_len / 8 + 16).max(self.bytes.len() * 2), 0);
        }
    }

    /// Length in bits.
    pub fn bit_len(&self) -> usize {
        self.bit_len
    }

    /// Whether nothing has been written.
    pub fn is_empty(&self) -> bool {
        self.bit_len == 0
    }

    /// Empties the stream and keeps its memory.
    pub fn clear(&mut self) {
        self.bit_len = 0;
    }

    /// The stream, padded with zeros to a whole byte.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.bit_len.div_ceil(8)]
    }

    /// The stream, padded with zeros to a whole byte.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.truncate(self.bit_len.div_ceil(8));
        self.bytes
    }

    /// A reader over exactly the bits written.
    pub fn reader(&self) -> BitReader<'_> {
        BitReader::with_bit_len(&self.bytes, self.bit_len)
    }
}
