//! Packets into a net channel that has reliable data of its own under way. Each is given a valid
//! checksum first, or nearly all would stop there.
#![no_main]

use std::time::Duration;

use headwater_fuzz::endpoint::Endpoint;
use headwater_fuzz::script;
use headwater_protocol::channel::{ALL_FRAGMENTS, Channel, Limits, Scratch};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::datagram::{Kind, MAX_ROUTABLE};

headwater_fuzz::target!(run, seeds);

const CHALLENGE: u32 = 7;
const SENDS: u8 = 1;
const QUEUES: u8 = 2;
const CHOKES: u8 = 4;
const WAITS: u8 = 8;

fn run(input: &[u8]) {
    for limits in [Limits::SERVER, Limits { transfer: 1 << 20, ..Limits::CLIENT }] {
        let (mut now, mut scratch) = (Time::ZERO, Scratch::default());
        let mut channel = Channel::new(now, CHALLENGE, limits);
        for (tag, datagram) in script::steps(input) {
            now += Duration::from_millis(if tag & WAITS == 0 { 15 } else { 3000 });
            match channel.receive(now, &sealed(datagram), &mut scratch) {
                Ok(packet) => assert!(packet.reliable.unwrap_or_default().len() <= limits.transfer),
                Err(reason) if reason.is_fatal() => break,
                Err(_) => {}
            }
            act(&mut channel, now, tag);
        }
    }
}

fn act(channel: &mut Channel, now: Time, tag: u8) {
    if tag & QUEUES != 0 {
        _ = channel
            .queue_reliable(|writer| writer.write_bytes(&[1; 4000][..usize::from(tag) * 15]));
    }
    if tag & CHOKES != 0 {
        channel.choke();
    }
    if tag & SENDS != 0 {
        let mut buffer = [0; MAX_ROUTABLE + 16];
        let mut writer = BitWriter::new(&mut buffer);
        channel.begin_packet(now, &mut writer, ALL_FRAGMENTS);
        let length = writer.finish().unwrap();
        assert!(length <= channel.routable());
        channel.end_packet(&mut buffer[..length]);
    }
}

fn sealed(datagram: &[u8]) -> Vec<u8> {
    let mut packet = datagram.to_vec();
    if Kind::of(datagram) == Some(Kind::Channel) && packet.len() > 11 {
        let crc = crc32fast::hash(&packet[11..]);
        packet[9..11].copy_from_slice(&((crc ^ crc >> 16) as u16).to_le_bytes());
    }
    packet
}

/// A single block, fragments, a compressed transfer, and compressed and split packets.
fn seeds() -> Vec<Vec<u8>> {
    let noise: Vec<u8> = (0..2000_u32).map(|n| crc32fast::hash(&n.to_le_bytes()) as u8).collect();
    let conversation = |(reliable, unreliable): (&[u8], &[u8])| {
        let mut peer = Endpoint::new(Time::ZERO, CHALLENGE);
        peer.channel.queue_reliable(|writer| writer.write_bytes(reliable)).unwrap();
        peer.channel.compress_reliable(&mut Scratch::default());
        let datagrams = (0..3).flat_map(|_| peer.packet(Time::ZERO, unreliable));
        script::of(datagrams.map(|datagram| (0x80 | SENDS | QUEUES, datagram)))
    };
    let (short, plain) = (&noise[..20], &[0; 3000][..]);
    [(short, short), (&noise, short), (plain, short), (short, plain), (short, &noise[..1400])]
        .map(conversation)
        .into()
}
