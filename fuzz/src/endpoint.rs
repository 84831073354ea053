//! An honest net channel that carries any bytes as messages, so that they reach the parsers.

use headwater_protocol::channel::{ALL_FRAGMENTS, Channel, Limits, Scratch};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::{BitBuffer, BitWriter};

/// A step's tag has this bit if its messages go reliably.
pub const RELIABLE: u8 = 1;

/// A reliable step that is not acknowledged after this many packets is given up on.
const MAX_PACKETS_PER_STEP: usize = 24;

pub struct Endpoint {
    pub channel: Channel,
    scratch: Scratch,
}

impl Endpoint {
    pub fn new(now: Time, challenge: u32) -> Self {
        let limits = Limits { backlog: 1 << 20, ..Limits::CLIENT };
        Self { channel: Channel::new(now, challenge, limits), scratch: Scratch::default() }
    }

    /// The datagrams of one packet.
    pub fn packet(&mut self, now: Time, messages: &[u8]) -> Vec<Vec<u8>> {
        let mut buffer = vec![0; 1400 + messages.len()];
        let mut writer = BitWriter::new(&mut buffer);
        self.channel.begin_packet(now, &mut writer, ALL_FRAGMENTS);
        writer.write_bytes(messages);
        let length = writer.finish().unwrap();
        let mut datagrams = Vec::new();
        let keep = |datagram: &[u8]| datagrams.push(datagram.to_vec());
        _ = self.channel.end_packet_split(&mut buffer[..length], &mut self.scratch, keep);
        datagrams
    }

    /// Takes a datagram, and returns its messages as steps.
    pub fn receive(&mut self, now: Time, datagram: &[u8]) -> Vec<(u8, Vec<u8>)> {
        let Ok(packet) = self.channel.receive(now, datagram, &mut self.scratch) else {
            return Vec::new();
        };
        let unreliable = BitBuffer::build(|writer| writer.write_remaining(packet.unreliable));
        let reliable = packet.reliable.map(|messages| (RELIABLE, messages.to_vec()));
        let steps = reliable.into_iter().chain([(0, unreliable.into_bytes())]);
        steps.filter(|(_, messages)| messages.len() > 1).collect()
    }

    /// Delivers one step. `exchange` gives datagrams to the peer, lets a tick pass, and returns the
    /// time and the peer's datagrams.
    pub fn play(
        &mut self,
        (tag, mut messages): (u8, &[u8]),
        mut exchange: impl FnMut(Vec<Vec<u8>>) -> (Time, Vec<Vec<u8>>),
    ) {
        if tag & RELIABLE != 0 {
            _ = self.channel.queue_reliable(|writer| writer.write_bytes(messages));
            messages = &[];
        }
        for _ in 0..MAX_PACKETS_PER_STEP {
            let (now, answers) = exchange(self.packet(self.channel.last_heard(), messages));
            for answer in &answers {
                _ = self.channel.receive(now, answer, &mut self.scratch);
            }
            if self.channel.backlog() == 0 || tag & RELIABLE == 0 {
                break;
            }
        }
    }
}
