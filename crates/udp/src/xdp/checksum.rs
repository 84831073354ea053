//! The internet checksum of RFC 1071.
//!
//! The sum is the same in either byte order and for any width of word, so it is taken over
//! little-endian words of 32 bits. Sums of pieces that start at even offsets can be added.

/// Below 2^47 for up to 64 KiB.
#[inline(always)]
pub fn sum(bytes: &[u8]) -> u64 {
    // The high halves have a sum of their own, from which that of the low halves follows. This
    // needs no carries, so the compiler turns it into vector additions.
    let (words, rest) = bytes.as_chunks::<8>();
    let (mut whole, mut high) = (0_u64, 0_u64);
    let mut add = |word: u64| (whole, high) = (whole.wrapping_add(word), high + (word >> 32));
    words.iter().for_each(|word| add(u64::from_le_bytes(*word)));
    add(match bytes.last_chunk() {
        Some(last) => u64::from_le_bytes(*last).unbounded_shr(64 - 8 * rest.len() as u32),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    });
    whole.wrapping_sub(high << 32) + high
}

/// What a big-endian field of this value adds to a sum.
#[inline(always)]
pub fn of_number(number: u16) -> u64 {
    number.swap_bytes().into()
}

/// The checksum field for a sum. It is zero if a right checksum was part of the sum.
#[inline(always)]
pub fn finish(sum: u64) -> [u8; 2] {
    let (half, carry) = (sum as u32).overflowing_add((sum >> 32) as u32);
    let half = half + u32::from(carry);
    let (quarter, carry) = (half as u16).overflowing_add((half >> 16) as u16);
    (!(quarter + u16::from(carry))).to_le_bytes()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// As the RFC words it.
    pub fn plain(bytes: &[u8]) -> [u8; 2] {
        let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
        let add = |sum: u32, word: u32| ((sum + word) & 0xFFFF) + ((sum + word) >> 16);
        (!(bytes.chunks(2).map(word).fold(0, add) as u16)).to_be_bytes()
    }

    #[test]
    fn the_wide_sum_agrees_with_the_plain_one_at_every_length() {
        let mixed: Vec<u8> = (0..1500_u32).map(|at| (at.pow(2) * 167 / 7) as u8).collect();
        for bytes in [&mixed[..], &[0xFF; 1500], &[0; 1500]] {
            for len in 0..bytes.len() {
                assert_eq!(finish(sum(&bytes[..len])), plain(&bytes[..len]), "{len}");
            }
        }
    }
}
