//! Writing bits into a caller's buffer.

use super::{BURST_BYTES, BitReader, Burst, MAX_FIELD_BITS, load, low_bits, store};
use crate::wire::WireError;

/// Writes a bit stream with one unaligned 8-byte store per field.
///
/// Running out of room is not checked per field: the position keeps counting, the excess is dropped,
/// and [`finish`](Self::finish) reports it. The buffer need not be zeroed, and up to 9 of its bytes
/// past the stream's end are overwritten. The last byte is padded with zeros.
#[derive(Debug)]
pub struct BitWriter<'a> {
    bytes: &'a mut [u8],
    position: usize,
    /// The bits of the unfinished byte, kept here so that no write has to read memory back.
    partial: u64,
}

/// A place in the stream to [`rewind`](BitWriter::rewind) to.
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize);

impl<'a> BitWriter<'a> {
    /// Starts at the beginning of `bytes`.
    #[inline]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { bytes, position: 0, partial: 0 }
    }

    /// Continues after the first `bit_len` bits of `bytes`.
    #[inline]
    pub fn resume(bytes: &'a mut [u8], bit_len: usize) -> Self {
        let mut writer = Self::new(bytes);
        writer.rewind(Mark(bit_len));
        writer
    }

    /// Writes the low `count` bits of `value`, at most [`MAX_FIELD_BITS`]. Higher bits are ignored.
    #[inline(always)]
    pub fn write_bits(&mut self, value: u64, count: u32) {
        debug_assert!(count <= MAX_FIELD_BITS);
        let offset = (self.position % 8) as u32;
        let word = self.partial | (value & low_bits(count)) << offset;
        store(self.bytes, self.position / 8, word);
        self.partial = word >> ((offset + count) & !7);
        self.position += count as usize;
    }

    /// Writes one bit.
    #[inline(always)]
    pub fn write_bit(&mut self, bit: bool) {
        self.write_bits(bit.into(), 1);
    }

    /// Writes 8 bits.
    #[inline]
    pub fn write_u8(&mut self, value: u8) {
        self.write_bits(value.into(), 8);
    }

    /// Writes 16 bits.
    #[inline]
    pub fn write_u16(&mut self, value: u16) {
        self.write_bits(value.into(), 16);
    }

    /// Writes 32 bits.
    #[inline]
    pub fn write_u32(&mut self, value: u32) {
        self.write_bits(value.into(), 32);
    }

    /// Writes 32 bits, two's complement.
    #[inline]
    pub fn write_i32(&mut self, value: i32) {
        self.write_u32(value as u32);
    }

    /// Writes an IEEE single.
    #[inline]
    pub fn write_f32(&mut self, value: f32) {
        self.write_u32(value.to_bits());
    }

    /// Writes a presence bit and, if there is a value, its low `count` bits (at most 55).
    #[inline]
    pub fn write_optional(&mut self, value: Option<u64>, count: u32) {
        match value {
            Some(value) => self.write_bits(value << 1 | 1, count + 1),
            None => self.write_bit(false),
        }
    }

    /// Writes the shortest varint that holds `value`.
    #[inline]
    pub fn write_varint(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.write_u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.write_u8(value as u8);
    }

    /// Writes `text` and a terminator. It stops at a zero byte, which would let text pose as fields.
    pub fn write_str(&mut self, text: &str) {
        self.write_bytes(text.split('\0').next().unwrap_or_default().as_bytes());
        self.write_u8(0);
    }

    /// Writes whole bytes.
    #[inline]
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        let at = self.position / 8;
        match self.bytes.get_mut(at..at + bytes.len()) {
            Some(target) if self.position.is_multiple_of(8) => {
                target.copy_from_slice(bytes);
                self.position += bytes.len() * 8;
            }
            _ => self.write_run(bytes, bytes.len() * 8),
        }
    }

    /// Writes the first `bit_len` bits of `bytes`. Fastest when `bytes` has 8 to spare after them.
    #[inline]
    pub fn write_run(&mut self, bytes: &[u8], mut bit_len: usize) {
        debug_assert!(bit_len <= bytes.len() * 8);
        let (mut at, start) = ((bit_len / 64 + 1).min(bytes.len() / 8) * 8, self.position / 8);
        match self.bytes.get_mut(start..=start + at) {
            Some(target) if at > 0 => {
                shift_words(&bytes[..at], (self.position % 8) as u32, self.partial, target);
                self.rewind(Mark(self.position + bit_len.min(8 * at)));
                bit_len = bit_len.saturating_sub(8 * at);
            }
            _ => at = 0,
        }
        while bit_len > 0 {
            let count = bit_len.min(MAX_FIELD_BITS as usize);
            self.write_bits(load(bytes, at), count as u32);
            (at, bit_len) = (at + count / 8, bit_len - count);
        }
    }

    /// Lets `write` append a burst, if the buffer has room for the longest.
    #[inline(always)]
    pub fn burst<R>(&mut self, write: impl FnOnce(&mut Burst<'_>) -> R) -> Option<R> {
        let start = self.position & !7;
        let window = self.bytes.get_mut(start / 8..)?.first_chunk_mut()?;
        let mut burst = Burst { window, position: self.position % 8 };
        burst.window[0] = self.partial as u8;
        let result = write(&mut burst);
        self.partial = burst.window[burst.position / 8 % BURST_BYTES].into();
        self.position = start + burst.position;
        Some(result)
    }

    /// For a rare call that is not inlined, from a loop that is hot. The call gets a copy of the
    /// writer, so that the loop can keep its own in registers.
    #[inline(always)]
    pub fn apart(&mut self, write: impl FnOnce(&mut BitWriter<'_>)) {
        let mut copy = BitWriter { bytes: self.bytes, ..*self };
        write(&mut copy);
        (self.position, self.partial) = (copy.position, copy.partial);
    }

    /// Writes all that `reader` has left.
    pub fn write_remaining(&mut self, mut reader: BitReader<'_>) {
        while !reader.is_empty() {
            let count = reader.remaining_bits().min(MAX_FIELD_BITS as usize) as u32;
            self.write_bits(reader.read_bits(count).unwrap_or_default(), count);
        }
    }

    /// Replaces the `count` bits already written at bit `at`: for a length known only afterwards.
    #[inline]
    pub fn patch_bits(&mut self, at: usize, value: u64, count: u32) {
        debug_assert!(count <= MAX_FIELD_BITS && at + count as usize <= self.position);
        let field = low_bits(count) << (at % 8);
        let word = load(self.bytes, at / 8) & !field | value << (at % 8) & field;
        store(self.bytes, at / 8, word);
        self.rewind(self.mark());
    }

    /// The current place.
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark(self.position)
    }

    /// Takes back all that was written since `mark`, and with it any overflow since then.
    #[inline]
    pub fn rewind(&mut self, mark: Mark) {
        self.position = mark.0;
        self.partial = self.bytes.get_mut(mark.0 / 8).map_or(0, |byte| {
            *byte &= low_bits((mark.0 % 8) as u32) as u8;
            u64::from(*byte)
        });
    }

    /// Bits written so far, counting those that did not fit.
    #[inline]
    pub fn bit_len(&self) -> usize {
        self.position
    }

    /// Bits that still fit.
    #[inline]
    pub fn remaining_bits(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    /// Whether more was written than fits.
    #[inline]
    pub fn overflowed(&self) -> bool {
        self.position > self.bytes.len() * 8
    }

    /// The stream's length in bytes, or [`WireError::Overflow`].
    #[inline]
    pub fn finish(self) -> Result<usize, WireError> {
        if self.overflowed() { Err(WireError::Overflow) } else { Ok(self.position.div_ceil(8)) }
    }
}

/// Writes `offset` bits of `carry`, and then the words of `source`. `target` is a byte longer.
#[inline(always)]
fn shift_words(source: &[u8], offset: u32, carry: u64, target: &mut [u8]) {
    let word = u64::from_le_bytes;
    let spill = |from: [u8; 8]| word(from) >> 1 >> (63 - offset);
    let (source, (target, last)) = (source.as_chunks().0, target.as_chunks_mut::<8>());
    target[0] = (carry | word(source[0]) << offset).to_le_bytes();
    // No word waits for the one before it, so the compiler shifts several at a time.
    for ((to, &from), &before) in target[1..].iter_mut().zip(&source[1..]).zip(source) {
        *to = (spill(before) | word(from) << offset).to_le_bytes();
    }
    last[0] = spill(source[source.len() - 1]) as u8;
}
