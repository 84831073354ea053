//! Copying many short runs of bits with no check on any of them.

/// What one burst can hold. A power of two, so that a mask keeps every store within it.
pub const BURST_BYTES: usize = 8192;
const SNIPPET_BYTES: usize = 23;

/// A few bits in a form that is quick to copy to any bit position. Before them is room for a
/// byte that differs from copy to copy.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Snippet {
    /// The first is left empty, and so are all bits after the last.
    bytes: [u8; SNIPPET_BYTES],
    bit_len: u8,
}

impl Snippet {
    /// No bits.
    pub const EMPTY: Self = Self { bytes: [0; _], bit_len: 8 };
    /// So that the byte after the end, at any offset, is still one that a copy writes.
    pub const MAX_BITS: u32 = 160;

    /// The first `bit_len` of `bits`, which has no others set.
    #[inline]
    pub fn new(bits: &[u8; Self::MAX_BITS as usize / 8], bit_len: u32) -> Self {
        debug_assert!(bit_len <= Self::MAX_BITS);
        let mut bytes = [0; SNIPPET_BYTES];
        bytes[1..=bits.len()].copy_from_slice(bits);
        Self { bytes, bit_len: 8 + bit_len as u8 }
    }

    #[inline(always)]
    fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("within the snippet"))
    }
}

/// A stretch of a [`BitWriter`](super::BitWriter)'s stream, for the one loop where masking each
/// value and checking each store would triple the work. Misuse garbles the stream, nothing worse.
pub struct Burst<'a> {
    /// The byte at `position` is kept clear from that bit up.
    pub(super) window: &'a mut [u8; BURST_BYTES + SNIPPET_BYTES],
    pub(super) position: usize,
}

impl Burst<'_> {
    /// Writes `value`, which has no bit set beyond its `count` of at most 56.
    #[inline(always)]
    pub fn put(&mut self, value: u64, count: u32) {
        let (at, offset) = (self.position / 8 % BURST_BYTES, self.position % 8);
        self.store(at, u64::from(self.window[at]) | value << offset);
        self.position += count as usize;
    }

    /// Writes `first`, then the snippet.
    #[inline(always)]
    pub fn copy(&mut self, first: u8, snippet: &Snippet) {
        let (at, offset) = (self.position / 8 % BURST_BYTES, self.position % 8);
        let unfinished = u64::from(self.window[at]);
        // Shifting spoils each word's lowest byte. So the words overlap by one, and go out from
        // the last to the first, each mending the one before.
        self.store(at + 14, snippet.word(14) << offset);
        self.store(at + 7, snippet.word(7) << offset);
        self.store(at, unfinished | (snippet.word(0) | u64::from(first)) << offset);
        self.position += usize::from(snippet.bit_len);
    }

    #[inline(always)]
    fn store(&mut self, at: usize, word: u64) {
        self.window[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::super::BitWriter;
    use super::*;

    #[test]
    fn a_burst_writes_what_the_plain_writer_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut fast, mut plain) = (vec![0xFF; 1 << 17], vec![0xFF; 1 << 17]);
        let (mut out, mut expected) = (BitWriter::new(&mut fast), BitWriter::new(&mut plain));
        for _ in 0..4000 {
            let (first, bit_len) = (random.u8(..), random.u32(..=Snippet::MAX_BITS));
            let mut bits = [0; _];
            (0..bit_len as usize).for_each(|bit| bits[bit / 8] |= random.u8(..2) << (bit % 8));
            let wrote = out.burst(|burst| {
                burst.copy(first, &Snippet::new(&bits, bit_len));
                burst.put(5, 4);
            });
            assert!(wrote.is_some());
            out.write_bit(true);
            expected.write_u8(first);
            expected.write_run(&bits, bit_len as usize);
            expected.write_bits(0b1_0101, 5);
        }
        let len = expected.finish().unwrap();
        assert_eq!(out.finish(), Ok(len));
        assert_eq!(fast[..len], plain[..len]);
    }
}
