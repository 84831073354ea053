//! Bit streams.
//!
//! Stream bit *i* is bit *i* % 8 of byte *i* / 8, and every field goes least significant bit first.
//! Nothing is aligned: strings and byte runs start at any bit.
//!
//! ```text
//! str      bytes, then a zero byte
//! varint   1 to 5 × (u7 data, u1 more), lowest group first
//! ubitvar  u2 selector, then the value in 4, 8, 12 or 32 bits
//! ```

mod buffer;
mod burst;
mod reader;
mod writer;

pub use buffer::BitBuffer;
pub use burst::{BURST_BYTES, Burst, Snippet};
pub use reader::BitReader;
pub use writer::{BitWriter, Mark};

/// The widest single field: with up to 7 bits of offset it still fits one 64-bit word.
pub const MAX_FIELD_BITS: u32 = 56;

const UBITVAR_WIDTHS: [u32; 4] = [4, 8, 12, 32];

/// `value` as a ubitvar: its bits and their number, for merging with neighbouring fields.
#[inline]
pub const fn ubitvar(value: u32) -> (u64, u32) {
    if value < 1 << 4 {
        return ((value as u64) << 2, 6);
    }
    let selector = 1 + (value >= 1 << 8) as u32 + (value >= 1 << 12) as u32;
    ((value as u64) << 2 | selector as u64, if selector == 3 { 34 } else { 6 + 4 * selector })
}

/// Width of a field that holds 0 to `max`: the protocol's `floor(log2(max)) + 1`.
#[inline]
pub const fn bits_for(max: usize) -> u32 {
    usize::BITS - (max | 1).leading_zeros()
}

#[inline(always)]
const fn low_bits(count: u32) -> u64 {
    !(u64::MAX << count)
}

/// The eight bytes at `at`; those past the end read as zero.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u64 {
    match bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => load_tail(bytes, at),
    }
}

/// Every packet ends this way, so it is rare only beside the other fields.
#[cold]
fn load_tail(bytes: &[u8], at: usize) -> u64 {
    match bytes.last_chunk() {
        Some(last) if at < bytes.len() => u64::from_le_bytes(*last) >> (8 * (at + 8 - bytes.len())),
        _ => bytes.iter().skip(at).rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Puts `word` at `at`; bytes past the end are dropped.
#[inline(always)]
fn store(bytes: &mut [u8], at: usize, word: u64) {
    match bytes.get_mut(at..at + 8) {
        Some(target) => target.copy_from_slice(&word.to_le_bytes()),
        None => store_tail(bytes, at, word),
    }
}

#[cold]
fn store_tail(bytes: &mut [u8], at: usize, word: u64) {
    for (target, byte) in bytes.iter_mut().skip(at).zip(word.to_le_bytes()) {
        *target = byte;
    }
}
