//! Assembles a client's packets and hands them to the outbox.

use std::ops::Range;

use headwater_protocol::channel::{ALL_FRAGMENTS, Scratch};
use headwater_protocol::seal::envelope::{HEADER_BYTES, OVERHEAD_BYTES};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::datagram::{MAX_PARTS, MAX_ROUTABLE, MIN_SEALED_ROUTABLE};
use headwater_protocol::wire::message::{MAX_REASON_BYTES, NetMessage};

use super::client::{Client, OutgoingSeal};
use crate::server::outbox::Outbox;

/// The longest packet: what the smallest datagrams can carry in parts.
const MAX_PACKET_BYTES: usize = MAX_PARTS * (MIN_SEALED_ROUTABLE - 12);
/// Packets of reliable data alone that a client gets in a tick: one for each subchannel.
const MAX_RELIABLE_PACKETS: usize = 8;

pub struct PacketWriter {
    /// Has room for the longest packet and its envelope. Every packet is assembled here, so it stays in cache.
    buffer: Box<[u8]>,
    scratch: Scratch,
}

impl PacketWriter {
    pub fn new() -> Self {
        Self {
            buffer: vec![0; MAX_PACKET_BYTES + OVERHEAD_BYTES].into(),
            scratch: Scratch::default(),
        }
    }

    /// For a new packet.
    #[inline]
    pub fn writer(&mut self) -> BitWriter<'_> {
        BitWriter::new(&mut self.buffer[HEADER_BYTES..][..MAX_PACKET_BYTES])
    }

    /// Some bits of the packet that has just been written.
    pub fn written(&self, bits: Range<usize>) -> BitReader<'_> {
        let mut reader = BitReader::with_bit_len(&self.buffer[HEADER_BYTES..], bits.end);
        reader.skip_bits(bits.start).expect("the range runs forward");
        reader
    }

    /// Sends at least one packet, and more while reliable data and the rate last.
    pub fn send_reliable(&mut self, client: &mut Client, now: Time, outbox: &mut dyn Outbox) {
        for _ in 0..MAX_RELIABLE_PACKETS {
            client.channel.compress_reliable(&mut self.scratch);
            let mut out = self.writer();
            client.channel.begin_packet(now, &mut out, ALL_FRAGMENTS);
            let len = out.bit_len().div_ceil(8);
            self.finish(client, len, outbox);
            if !client.channel.reliable_ready() || !client.channel.can_send(now) {
                break;
            }
        }
    }

    /// Nothing will resend it, so it goes twice.
    pub fn send_disconnect(
        &mut self,
        client: &mut Client,
        reason: &str,
        now: Time,
        outbox: &mut dyn Outbox,
    ) {
        let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
        for _ in 0..2 {
            let mut out = self.writer();
            client.channel.begin_packet(now, &mut out, 0);
            NetMessage::Disconnect(reason.into()).write(&mut out);
            let len = out.bit_len().div_ceil(8);
            self.finish_whole(client, len, outbox);
        }
    }

    /// Ends and sends the packet of `len` bytes that was written into the buffer.
    #[inline]
    pub fn finish(&mut self, client: &mut Client, len: usize, outbox: &mut dyn Outbox) {
        if len <= client.channel.routable() {
            return self.finish_whole(client, len, outbox);
        }
        let split = client.channel.end_packet_split(
            &mut self.buffer[HEADER_BYTES..][..len],
            &mut self.scratch,
            |part| {
                let mut buffer = [0; MAX_ROUTABLE + OVERHEAD_BYTES];
                buffer[HEADER_BYTES..][..part.len()].copy_from_slice(part);
                outbox.send(&client.path, datagram_of(&mut client.seal, &mut buffer, part.len()));
            },
        );
        debug_assert_eq!(split, Ok(()));
    }

    #[inline]
    fn finish_whole(&mut self, client: &mut Client, len: usize, outbox: &mut dyn Outbox) {
        client.channel.end_packet(&mut self.buffer[HEADER_BYTES..][..len]);
        outbox.send(&client.path, datagram_of(&mut client.seal, &mut self.buffer, len));
    }
}

/// What to send of the `len` bytes that follow the room for an envelope's header.
#[inline]
fn datagram_of<'a>(seal: &mut Option<OutgoingSeal>, buffer: &'a mut [u8], len: usize) -> &'a [u8] {
    let Some(OutgoingSeal { link, next_counter }) = seal else {
        return &buffer[HEADER_BYTES..][..len];
    };
    *next_counter += 1;
    link.seal(*next_counter - 1, buffer, len)
}
