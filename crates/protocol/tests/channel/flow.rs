//! Two honest ends over a bad network.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use headwater_protocol::channel::{ALL_FRAGMENTS, DropReason, Limits, Transfer};
use headwater_protocol::wire::bits::BitWriter;
use headwater_testkit::allocations::{allocations, live_bytes};
use headwater_testkit::bytes::{at_ms, noise};

use crate::pair::End;

fn queue_something(rng: &mut Rng, end: &mut End, queued: &mut Vec<u8>) {
    let size = rng.choice([1, 40, 256, 257, 1024, 1025, 5000, 30_000]).unwrap();
    let bytes = Vec::from_iter(noise(rng.usize(1..=size)).into_iter().cycle().take(size));
    if rng.bool() {
        end.queue(&bytes);
    } else if end.channel.queue_transfer(Arc::new(Transfer::new(&bytes))).is_err() {
        return;
    }
    queued.extend(bytes);
}

#[test]
fn reliable_data_arrives_once_and_in_order_under_loss_reordering_and_duplicates() {
    let (mut out_of_order, mut incomplete, mut subchannels_used) = (0, 0, 0u8);
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut ends = [(); 2].map(|()| End::new(Limits { backlog: 1 << 20, ..Limits::CLIENT }));
        let mut queued = [Vec::new(), Vec::new()];
        let mut network: Vec<(u64, usize, Vec<u8>)> = Vec::new();
        ends[1].channel.set_routable(rng.usize(0..2000));
        for step in 0.. {
            if step > 300 && ends.iter().all(|end| end.channel.backlog() == 0) {
                break;
            }
            assert!(step < 20_000, "seed {seed} is stuck");
            for (side, end) in ends.iter_mut().enumerate() {
                if step < 300 && rng.u8(..12) == 0 {
                    queue_something(&mut rng, end, &mut queued[side]);
                }
                match rng.u8(..8) {
                    0 => end.channel.choke(),
                    1 => end.channel.compress_reliable(&mut end.scratch),
                    _ => {}
                }
                let unreliable = noise(if rng.u8(..10) == 0 { 1500 } else { 30 });
                for datagram in end.send_with(rng.usize(0..=ALL_FRAGMENTS), &unreliable) {
                    assert!(datagram.len() <= end.channel.routable());
                    for _ in 0..rng.choice([0, 1, 1, 1, 2]).unwrap() {
                        network.push((step + rng.u64(6..9), 1 - side, datagram.clone()));
                    }
                }
            }
            for (_, side, datagram) in network.extract_if(.., |(due, ..)| *due == step) {
                let end = &mut ends[side];
                let before = end.stream.len();
                match end.receive(&datagram) {
                    Ok((_, unreliable)) => assert_eq!(unreliable, noise(unreliable.len())),
                    Err(DropReason::OutOfOrder) => out_of_order += 1,
                    Err(DropReason::Incomplete) => incomplete += 1,
                    Err(reason) => panic!("seed {seed}: {reason}"),
                }
                assert!(
                    queued[1 - side][before..].starts_with(&end.stream[before..]),
                    "seed {seed}"
                );
                subchannels_used |= if datagram[3] == 0 { datagram[11] } else { 0 };
            }
        }
        assert!(ends[0].stream == queued[1] && ends[1].stream == queued[0], "seed {seed}");
    }
    assert!(out_of_order > 0 && incomplete > 0);
    assert_eq!(subchannels_used, 0xFF);
}

#[test]
fn a_block_is_resent_when_a_later_packet_is_acknowledged_and_never_on_a_timer() {
    let (mut server, mut client) = (End::server(), End::client());
    server.queue(b"once");
    server.send();
    server.now = at_ms(60_000);
    assert_eq!(server.round_trip(&mut client).len(), 16);
    assert!(client.stream.is_empty() && server.channel.reliable_ready());
    server.round_trip(&mut client);
    assert_eq!((client.stream.as_slice(), server.channel.backlog()), (&b"once"[..], 0));
}

#[test]
fn an_oversized_packet_is_compressed_and_split_only_as_far_as_it_has_to_be() {
    let (mut server, mut client) = (End::server(), End::client());
    for (payload, parts, marker) in
        [(vec![1; 9000], 1, 0xFD), (noise(3000), 3, 0xFE), (noise(1500).repeat(5), 2, 0xFE)]
    {
        let datagrams = server.send_with(0, &payload);
        assert_eq!((datagrams.len(), datagrams[0][0]), (parts, marker));
        let mut results: Vec<_> = datagrams.iter().rev().map(|part| client.receive(part)).collect();
        assert_eq!(results.pop(), Some(Ok((0, payload))));
        assert!(results.iter().all(|result| *result == Err(DropReason::Incomplete)));
    }
}

#[test]
fn the_rate_is_used_to_the_full_and_chokes_are_not_loss() {
    let (mut server, mut client) = (End::server(), End::client());
    server.channel.set_rate(60_000.0);
    let mut bytes = 0;
    for tick in 0..1000 {
        server.now = at_ms(1000 + tick * 15);
        if server.channel.can_send(server.now) {
            let packet = server.send_with(0, &noise(900)).remove(0);
            bytes += packet.len() + 28;
            assert_eq!(client.receive(&packet).unwrap().0, 0);
        } else {
            server.channel.choke();
        }
    }
    assert!((895_000..905_000).contains(&bytes), "{bytes} bytes in 15 s");
}

#[test]
fn ping_and_loss_follow_the_network_when_the_peer_sends_less_often() {
    let (mut server, mut client) = (End::server(), End::client());
    let mut network: Vec<(u64, bool, Vec<u8>)> = Vec::new();
    for ms in (0..30_000).step_by(10) {
        (server.now, client.now) = (at_ms(ms), at_ms(ms));
        for (_, to_client, packet) in network.extract_if(.., |(due, ..)| *due == ms) {
            if to_client { &mut client } else { &mut server }.receive(&packet).unwrap();
        }
        network.push((ms + 40, true, server.send()));
        if ms % 50 == 0 {
            network.extend(Some((ms + 40, false, client.send())).filter(|_| ms % 250 != 0));
        }
    }
    assert!(server.channel.ping().abs_diff(Duration::from_millis(80)) < Duration::from_millis(2));
    assert!((server.channel.loss() - 0.2).abs() < 0.02 && client.channel.loss() == 0.0);
}

#[test]
fn a_packet_is_needed_for_reliable_data_for_its_ack_and_to_keep_alive() {
    let (mut server, mut client) = (End::server(), End::client());
    assert!(!server.channel.needs_packet(at_ms(99)) && server.channel.needs_packet(at_ms(100)));
    server.queue(b"news");
    assert!(server.channel.needs_packet(at_ms(0)));
    client.receive(&server.send()).unwrap();
    assert!(client.channel.needs_packet(at_ms(0)) && !server.channel.needs_packet(at_ms(0)));
}

#[test]
fn a_warm_channel_allocates_nothing_while_reliable_messages_flow() {
    let mut ends = [End::server(), End::client()];
    let (mut buffer, mut delivered) = ([0; 1344], 0);
    let mut exchange = |rounds: usize| {
        for round in 0..rounds * 2 {
            let [from, to] = &mut ends;
            let event = &[7; 400][..round % 5 * 70];
            from.channel.queue_reliable(|writer| writer.write_bytes(event)).unwrap();
            from.channel.compress_reliable(&mut from.scratch);
            let mut writer = BitWriter::new(&mut buffer);
            from.channel.begin_packet(from.now, &mut writer, 1);
            let length = writer.finish().unwrap();
            from.channel.end_packet(&mut buffer[..length]);
            if round % 7 != 0 {
                let packet = to.channel.receive(to.now, &buffer[..length], &mut to.scratch);
                delivered += usize::from(packet.unwrap().reliable.is_some());
            }
            ends.swap(0, 1);
        }
    };
    exchange(350);
    let before = allocations();
    exchange(1000);
    assert_eq!(allocations(), before);
    assert!(delivered > 1000);
}

#[test]
fn a_sign_on_leaves_no_large_buffer_behind() {
    let (mut server, mut client) = (End::server(), End::client());
    let before = live_bytes();
    server.queue(&noise(200_000));
    while server.channel.backlog() > 0 {
        server.round_trip(&mut client);
    }
    assert_eq!(std::mem::take(&mut client.stream).len(), 200_000);
    client.scratch = Default::default();
    assert!(live_bytes() - before < 1000, "{} bytes kept", live_bytes() - before);
}
