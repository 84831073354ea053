//! The byte-aligned, little-endian fields of connectionless packets.

use super::datagram::CONNECTIONLESS_HEADER;

/// Reads fields off the front of a packet. `None` means that the packet ended first.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// Returns a packet's type letter and the fields after it.
    #[inline]
    pub fn open(packet: &'a [u8]) -> Option<(u8, Self)> {
        let (letter, fields) = packet.strip_prefix(&CONNECTIONLESS_HEADER)?.split_first()?;
        Some((*letter, Self(fields)))
    }

    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A zero-terminated string that fits a buffer of `buffer_bytes`, terminator included.
    pub fn str_within(&mut self, buffer_bytes: usize) -> Option<&'a [u8]> {
        let length = self.0.iter().take(buffer_bytes).position(|&byte| byte == 0)?;
        Some(&self.bytes(length + 1)?[..length])
    }

    pub fn str(&mut self) -> Option<&'a [u8]> {
        self.str_within(usize::MAX)
    }

    pub fn text(&mut self) -> Option<String> {
        self.str().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

/// Writes one packet over the contents of a buffer.
pub(crate) struct Builder<'a>(&'a mut Vec<u8>);

impl<'a> Builder<'a> {
    pub fn open(out: &'a mut Vec<u8>, letter: u8) -> Self {
        out.clear();
        Self(out).bytes(CONNECTIONLESS_HEADER).bytes([letter])
    }

    pub fn bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn u16(self, value: u16) -> Self {
        self.bytes(value.to_le_bytes())
    }

    pub fn u32(self, value: u32) -> Self {
        self.bytes(value.to_le_bytes())
    }

    pub fn u64(self, value: u64) -> Self {
        self.bytes(value.to_le_bytes())
    }

    /// Stops at a zero byte within `text`, which would otherwise forge the next field.
    pub fn str(self, text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref().split(|&byte| byte == 0).next().unwrap_or_default();
        self.bytes(text).bytes([0])
    }
}
