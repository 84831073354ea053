//! One end of a channel, with what it has received.

use headwater_protocol::channel::{ALL_FRAGMENTS, Channel, DropReason, Limits, Scratch};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::BitWriter;

pub const CHALLENGE: u32 = 0x1122_3344;

pub struct End {
    pub channel: Channel,
    pub scratch: Scratch,
    pub now: Time,
    /// All reliable bytes so far.
    pub stream: Vec<u8>,
}

impl End {
    pub fn new(limits: Limits) -> Self {
        let channel = Channel::new(Time::ZERO, CHALLENGE, limits);
        Self { channel, scratch: Scratch::default(), now: Time::ZERO, stream: Vec::new() }
    }

    pub fn server() -> Self {
        Self::new(Limits::SERVER)
    }

    pub fn client() -> Self {
        Self::new(Limits::CLIENT)
    }

    pub fn queue(&mut self, bytes: &[u8]) {
        self.channel.queue_reliable(|writer| writer.write_bytes(bytes)).unwrap();
    }

    pub fn send(&mut self) -> Vec<u8> {
        self.send_with(ALL_FRAGMENTS, &[]).remove(0)
    }

    pub fn send_with(&mut self, fragments: usize, unreliable: &[u8]) -> Vec<Vec<u8>> {
        let mut buffer = vec![0xEE; 1300 + unreliable.len()];
        let mut writer = BitWriter::new(&mut buffer);
        self.channel.begin_packet(self.now, &mut writer, fragments);
        writer.write_bytes(unreliable);
        let length = writer.finish().unwrap();
        let mut datagrams = Vec::new();
        let send = |datagram: &[u8]| datagrams.push(datagram.to_vec());
        self.channel.end_packet_split(&mut buffer[..length], &mut self.scratch, send).unwrap();
        datagrams
    }

    /// Returns the count of lost packets and the unreliable bytes.
    pub fn receive(&mut self, datagram: &[u8]) -> Result<(u32, Vec<u8>), DropReason> {
        let mut packet = self.channel.receive(self.now, datagram, &mut self.scratch)?;
        self.stream.extend(packet.reliable.unwrap_or_default());
        let length = packet.unreliable.remaining_bits() / 8;
        Ok((packet.lost, packet.unreliable.read_vec(length).unwrap()))
    }

    /// One packet to `peer` and one back. Returns the first.
    pub fn round_trip(&mut self, peer: &mut Self) -> Vec<u8> {
        let packet = self.send();
        peer.receive(&packet).unwrap();
        self.receive(&peer.send()).unwrap();
        packet
    }
}
