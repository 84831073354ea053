//! The header of a net channel packet.
//!
//! ```text
//!  0  s32 sequence       the first is 1
//!  4  s32 ack            the highest sequence accepted from the peer
//!  8  u8  flags
//!  9  u16 checksum       CRC-32 from offset 11 to the end, its halves XORed; 0 in an envelope
//! 11  u8  receive bits   one for each reliable subchannel
//!     u8  choked         with flag 0x10
//!     u32 challenge      with flag 0x20
//! ```
//!
//! Retail senders also put a count of padding bits in the top three flags. It is not needed.

use crate::wire::bits::BitWriter;

pub const MAX_BYTES: usize = 17;

const HAS_RELIABLE: u8 = 0x01;
const HAS_CHOKED: u8 = 0x10;
const HAS_CHALLENGE: u8 = 0x20;

const FLAGS_AT: usize = 8;
const CHECKSUM_AT: usize = 9;
const CHECKED_FROM: usize = 11;

/// A packet's number. It wraps at 31 bits, because negative values mark other datagram kinds and a
/// connection at 1,000 Hz gets there in 25 days.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sequence(u32);

impl Sequence {
    const MASK: u32 = u32::MAX >> 1;

    #[inline]
    pub(super) fn next(self) -> Self {
        Self(self.0.wrapping_add(1) & Self::MASK)
    }

    /// How far this is ahead of `earlier`; `None` if it is behind.
    #[inline]
    pub fn since(self, earlier: Self) -> Option<u32> {
        Some(self.0.wrapping_sub(earlier.0) & Self::MASK).filter(|&ahead| ahead <= Self::MASK / 2)
    }
}

impl From<Sequence> for u32 {
    fn from(sequence: Sequence) -> Self {
        sequence.0
    }
}

pub struct Header {
    pub sequence: Sequence,
    pub ack: Sequence,
    pub has_reliable: bool,
    pub receive_bits: u8,
    pub choked: u8,
    pub challenge: Option<u32>,
}

impl Header {
    /// Returns the header with the bytes after it. The checksum is left to [`is_intact`].
    #[inline]
    pub fn parse(packet: &[u8]) -> Option<(Self, &[u8])> {
        let (fixed, mut rest) = packet.split_first_chunk::<{ CHECKED_FROM + 1 }>()?;
        let word = |bytes: &[u8]| bytes.first_chunk().copied().map(u32::from_le_bytes);
        let has = |flag: u8| fixed[FLAGS_AT] & flag != 0;
        let header = Self {
            sequence: Sequence(word(fixed).filter(|&sequence| sequence <= Sequence::MASK)?),
            ack: Sequence(word(&fixed[4..])? & Sequence::MASK),
            has_reliable: has(HAS_RELIABLE),
            receive_bits: fixed[CHECKED_FROM],
            choked: if has(HAS_CHOKED) { *rest.split_off_first()? } else { 0 },
            challenge: if has(HAS_CHALLENGE) { Some(word(rest.split_off(..4)?)?) } else { None },
        };
        Some((header, rest))
    }

    /// Leaves the checksum to [`write_checksum`].
    #[inline]
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        debug_assert_eq!(writer.bit_len(), 0);
        let flags = u8::from(self.has_reliable) * HAS_RELIABLE
            + u8::from(self.choked > 0) * HAS_CHOKED
            + u8::from(self.challenge.is_some()) * HAS_CHALLENGE;
        writer.write_u32(self.sequence.0);
        writer.write_u32(self.ack.0);
        writer.write_u32(u32::from_le_bytes([flags, 0, 0, self.receive_bits]));
        if self.choked > 0 {
            writer.write_u8(self.choked);
        }
        if let Some(challenge) = self.challenge {
            writer.write_u32(challenge);
        }
    }
}

/// Fills in the checksum of a finished packet.
#[inline]
pub fn write_checksum(packet: &mut [u8]) {
    let checksum = checksum(packet);
    packet[CHECKSUM_AT..CHECKED_FROM].copy_from_slice(&checksum);
}

/// Whether a packet that has a whole header has the right checksum.
#[inline]
pub fn is_intact(packet: &[u8]) -> bool {
    packet[CHECKSUM_AT..CHECKED_FROM] == checksum(packet)
}

/// The challenge that a net channel packet carries, if any. Nothing else is checked.
#[inline]
pub fn challenge_of(packet: &[u8]) -> Option<u32> {
    Header::parse(packet)?.0.challenge
}

#[inline]
fn checksum(packet: &[u8]) -> [u8; 2] {
    let crc = crc32fast::hash(&packet[CHECKED_FROM..]);
    ((crc ^ crc >> 16) as u16).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::Sequence;

    #[test]
    fn sequences_keep_their_order_across_the_wrap() {
        let last = Sequence(i32::MAX as u32);
        let after = last.next().next();
        assert_eq!(u32::from(after), 1);
        assert_eq!((after.since(last), last.since(after)), (Some(2), None));
    }
}
