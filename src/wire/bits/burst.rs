//! Writing many fields with no check on any of them.

/// What one burst can hold. A power of two, so that a mask keeps every store within it.
pub const BURST_BYTES: usize = 8192;

/// A stretch of a [`BitWriter`](super::BitWriter)'s stream, for the one loop where masking each
/// value and checking each store would double the work. Misuse garbles the stream, nothing worse.
pub struct Burst<'a> {
    pub(super) window: &'a mut [u8; BURST_BYTES + 8],
    pub(super) position: usize,
    pub(super) partial: u64,
}

impl Burst<'_> {
    /// Writes `value`, which has no bit set beyond its `count` of at most 56.
    #[inline(always)]
    pub fn put(&mut self, value: u64, count: u32) {
        debug_assert!(value >> count == 0 && self.position / 8 < BURST_BYTES);
        let (at, offset) = (self.position / 8 % BURST_BYTES, (self.position % 8) as u32);
        let word = self.partial | value << offset;
        self.window[at..at + 8].copy_from_slice(&word.to_le_bytes());
        self.partial = word >> ((offset + count) & 56);
        self.position += count as usize;
    }
}
