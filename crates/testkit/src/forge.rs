//! Net channel packets made bit by bit from the protocol's description, with none of the library's
//! code: a second opinion on what it writes, and a way to send what it never would.

#[derive(Clone, Default)]
pub struct Forged(Vec<bool>);

impl Forged {
    /// The fixed twelve bytes of a header.
    pub fn header(sequence: u32, ack: u32, flags: u8, receive_bits: u8) -> Self {
        let header = Self::default().field(sequence, 32).field(ack, 32);
        header.bytes(&[flags, 0, 0, receive_bits])
    }

    pub fn field(mut self, value: u32, bits: u32) -> Self {
        self.0.extend((0..bits).map(|bit| value >> bit & 1 == 1));
        self
    }

    /// Each is a value and its width.
    pub fn fields(self, fields: &[(u32, u32)]) -> Self {
        fields.iter().fold(self, |packet, &(value, bits)| packet.field(value, bits))
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self, |packet, &byte| packet.field(byte.into(), 8))
    }

    /// Pads with zeros and fills in the checksum.
    pub fn seal(self) -> Vec<u8> {
        let pack = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
        let mut packet: Vec<u8> = self.0.chunks(8).map(pack).collect();
        let crc = !packet[11..].iter().fold(u32::MAX, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320))
        });
        packet[9..11].copy_from_slice(&(crc as u16 ^ (crc >> 16) as u16).to_le_bytes());
        packet
    }
}
