//! Reading bits from borrowed bytes.

use super::{MAX_FIELD_BITS, UBITVAR_WIDTHS, load, low_bits};
use crate::wire::WireError;

/// Reads a bit stream with one unaligned 8-byte load per field. Copy it to look ahead.
#[derive(Clone, Copy, Debug, Default)]
pub struct BitReader<'a> {
    /// May run on past `end`, which keeps a sub-reader's last fields on the fast path.
    bytes: &'a [u8],
    position: usize,
    end: usize,
}

impl<'a> BitReader<'a> {
    /// Reads all of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, end: bytes.len() * 8 }
    }

    /// Reads the first `bit_len` bits of `bytes`, or all if there are fewer.
    #[inline]
    pub fn with_bit_len(bytes: &'a [u8], bit_len: usize) -> Self {
        Self { bytes, position: 0, end: bit_len.min(bytes.len() * 8) }
    }

    /// Bits from the start of the underlying bytes.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Bits not yet read.
    #[inline]
    pub fn remaining_bits(&self) -> usize {
        self.end - self.position
    }

    /// Whether every bit has been read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.position == self.end
    }

    /// Passes over `count` bits.
    #[inline(always)]
    pub fn skip_bits(&mut self, count: usize) -> Result<(), WireError> {
        if count > self.remaining_bits() {
            return Err(WireError::Truncated);
        }
        self.position += count;
        Ok(())
    }

    /// Splits off the next `bit_len` bits as a reader of their own.
    #[inline]
    pub fn take(&mut self, bit_len: usize) -> Result<Self, WireError> {
        let position = self.position;
        self.skip_bits(bit_len)?;
        Ok(Self { bytes: self.bytes, position, end: self.position })
    }

    /// Reads `count` bits, at most [`MAX_FIELD_BITS`].
    #[inline(always)]
    pub fn read_bits(&mut self, count: u32) -> Result<u64, WireError> {
        debug_assert!(count <= MAX_FIELD_BITS);
        let at = self.position;
        self.skip_bits(count as usize)?;
        Ok(load(self.bytes, at / 8) >> (at % 8) & low_bits(count))
    }

    /// Reads `count` bits as two's complement.
    #[inline]
    pub fn read_signed(&mut self, count: u32) -> Result<i64, WireError> {
        let sign = 1 << count >> 1;
        Ok((self.read_bits(count)? as i64 ^ sign) - sign)
    }

    /// Reads one bit.
    #[inline(always)]
    pub fn read_bit(&mut self) -> Result<bool, WireError> {
        Ok(self.read_bits(1)? != 0)
    }

    /// Reads 8 bits.
    #[inline]
    pub fn read_u8(&mut self) -> Result<u8, WireError> {
        Ok(self.read_bits(8)? as u8)
    }

    /// Reads 16 bits.
    #[inline]
    pub fn read_u16(&mut self) -> Result<u16, WireError> {
        Ok(self.read_bits(16)? as u16)
    }

    /// Reads 32 bits.
    #[inline]
    pub fn read_u32(&mut self) -> Result<u32, WireError> {
        Ok(self.read_bits(32)? as u32)
    }

    /// Reads 32 bits as two's complement.
    #[inline]
    pub fn read_i32(&mut self) -> Result<i32, WireError> {
        Ok(self.read_bits(32)? as i32)
    }

    /// Reads an IEEE single, which may be NaN or infinite.
    #[inline]
    pub fn read_f32(&mut self) -> Result<f32, WireError> {
        self.read_u32().map(f32::from_bits)
    }

    /// Reads a presence bit and, if it is set, `count` bits.
    #[inline(always)]
    pub fn read_optional(&mut self, count: u32) -> Result<Option<u64>, WireError> {
        debug_assert!(count <= MAX_FIELD_BITS);
        let word = load(self.bytes, self.position / 8) >> (self.position % 8);
        if word & 1 == 0 {
            return self.skip_bits(1).map(|()| None);
        }
        self.skip_bits(1 + count as usize)?;
        Ok(Some(word >> 1 & low_bits(count)))
    }

    /// Reads a ubitvar.
    #[inline]
    pub fn read_ubitvar(&mut self) -> Result<u32, WireError> {
        let width = UBITVAR_WIDTHS[self.read_bits(2)? as usize];
        Ok(self.read_bits(width)? as u32)
    }

    /// Reads a varint. The fifth group ends it, whatever its top bit says.
    #[inline]
    pub fn read_varint(&mut self) -> Result<u32, WireError> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let group = self.read_u8()?;
            value |= u32::from(group & 0x7f) << shift;
            if group < 0x80 {
                break;
            }
        }
        Ok(value)
    }

    /// Fills `target` with whole bytes.
    pub fn read_bytes(&mut self, target: &mut [u8]) -> Result<(), WireError> {
        let mut source = self.take(target.len() * 8)?;
        if source.position.is_multiple_of(8) {
            target.copy_from_slice(&source.bytes[source.position / 8..source.end / 8]);
            return Ok(());
        }
        for chunk in target.chunks_mut(MAX_FIELD_BITS as usize / 8) {
            let word = source.read_bits(chunk.len() as u32 * 8)?;
            chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }

    /// Reads `len` bytes, allocating only once they are known to be there.
    pub fn read_vec(&mut self, len: usize) -> Result<Vec<u8>, WireError> {
        let mut source = self.take(len.saturating_mul(8))?;
        let mut bytes = vec![0; len];
        source.read_bytes(&mut bytes)?;
        Ok(bytes)
    }

    /// Passes over a string and returns its bytes, without the terminator, as a reader.
    pub fn take_str(&mut self) -> Result<Self, WireError> {
        let position = self.position;
        while self.read_u8()? != 0 {}
        Ok(Self { bytes: self.bytes, position, end: self.position - 8 })
    }

    /// Reads a string. Bytes that are not UTF-8 become U+FFFD.
    pub fn read_string(&mut self) -> Result<String, WireError> {
        let mut text = self.take_str()?;
        let bytes = text.read_vec(text.remaining_bits() / 8)?;
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }
}

/// Readers are equal when the same bits are left in them.
impl PartialEq for BitReader<'_> {
    fn eq(&self, other: &Self) -> bool {
        let (mut left, mut right) = (*self, *other);
        left.remaining_bits() == right.remaining_bits()
            && (0..left.remaining_bits()).all(|_| left.read_bit() == right.read_bit())
    }
}
