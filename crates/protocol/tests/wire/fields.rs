//! A bit stream as a list of bits: too plain to share a mistake with the real one.

use headwater_protocol::wire::bits::{BitBuffer, BitReader, BitWriter};

#[derive(Clone, Debug, Default)]
pub struct Fields {
    pub bits: Vec<bool>,
    bytes: Vec<u8>,
}

impl Fields {
    pub fn new() -> Self {
        Self::default()
    }

    /// The low `width` bits of `value`, least significant first.
    pub fn u(mut self, width: u32, value: impl Into<i128>) -> Self {
        let value = value.into();
        for bit in (0..width).map(|bit| value >> bit & 1 == 1) {
            if self.bits.len().is_multiple_of(8) {
                self.bytes.push(0);
            }
            self.bytes[self.bits.len() / 8] |= u8::from(bit) << (self.bits.len() % 8);
            self.bits.push(bit);
        }
        self
    }

    pub fn f32(self, value: f32) -> Self {
        self.u(32, value.to_bits())
    }

    pub fn raw(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self, |fields, &byte| fields.u(8, byte))
    }

    pub fn str(self, text: &str) -> Self {
        self.raw(text.as_bytes()).u(8, 0)
    }

    pub fn then(self, more: &[bool]) -> Self {
        more.iter().fold(self, |fields, &bit| fields.u(1, bit))
    }

    /// The length of `body` in `width` bits, and `body`.
    pub fn body(self, width: u32, body: &Self) -> Self {
        self.u(width, body.bits.len() as u32).then(&body.bits)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn reader(&self) -> BitReader<'_> {
        BitReader::with_bit_len(&self.bytes, self.bits.len())
    }

    #[track_caller]
    pub fn assert_written_by(&self, write: impl Fn(&mut BitWriter<'_>)) {
        let written = BitBuffer::build(write);
        assert_eq!((written.as_bytes(), written.bit_len()), (self.bytes(), self.bits.len()));
    }
}
