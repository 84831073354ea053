//! What a forger, or a peer that breaks the rules, can do to a channel.

use std::sync::Arc;

use fastrand::Rng;
use headwater_protocol::channel::{BacklogFull, Channel, DropReason, Limits, Transfer};
use headwater_protocol::wire::datagram;
use headwater_testkit::allocations::live_bytes;
use headwater_testkit::bytes::{at_ms, hex, noise};
use headwater_testkit::forge::Forged;

use crate::pair::{CHALLENGE, End};

fn reliable(sequence: u32) -> Forged {
    Forged::header(sequence, 0, 0x21, 0).field(CHALLENGE, 32).field(0, 3)
}

#[test]
fn a_packet_that_is_forged_damaged_or_repeated_changes_nothing() {
    let (mut server, mut client) = (End::server(), End::client());
    let genuine = client.round_trip(&mut server);
    let mut damaged = client.send_with(0, b"move").remove(0);
    damaged[17] ^= 1;
    server.now = at_ms(5000);
    let before = format!("{:?}", server.channel);
    for (packet, reason) in [
        (Forged::header(900, 1, 0x20, 0xFF).field(CHALLENGE + 1, 32).seal(), DropReason::Challenge),
        (Forged::header(900, 1, 0, 0xFF).seal(), DropReason::Challenge),
        (Forged::header(900, 1, 0x20, 0).seal(), DropReason::Malformed),
        (Forged::header(1 << 31, 1, 0x20, 0).field(CHALLENGE, 32).seal(), DropReason::Malformed),
        (damaged, DropReason::Checksum),
        (genuine, DropReason::OutOfOrder),
        (Vec::new(), DropReason::Malformed),
    ] {
        assert_eq!(server.receive(&packet), Err(reason));
        assert_eq!(format!("{:?}", server.channel), before);
    }
}

#[test]
fn an_ack_from_the_future_acknowledges_nothing() {
    let mut server = End::server();
    server.queue(b"unconfirmed");
    server.send();
    for (sequence, ack) in [(1, 2), (2, i32::MAX as u32 / 2), (3, u32::MAX)] {
        let packet = Forged::header(sequence, ack, 0x20, 1).field(CHALLENGE, 32).seal();
        server.receive(&packet).unwrap();
        assert_eq!((server.channel.backlog(), server.channel.acked_sequence()), (11, 0));
    }
}

#[test]
fn a_stray_block_is_refused_without_a_flip() {
    let mut server = End::server();
    let later = |sequence, start, count| {
        reliable(sequence).fields(&[(3, 2), (start, 18), (count, 3)]).bytes(&[0; 520]).seal()
    };
    assert_eq!(server.receive(&later(1, 1, 1)), Err(DropReason::Malformed));
    let first = reliable(2).fields(&[(3, 2), (0, 18), (1, 3), (0, 2), (300, 26)]).bytes(&[0; 257]);
    server.receive(&first.seal()).unwrap();
    for (sequence, start, count) in [(3, 2, 1), (4, 1, 2), (5, 1, 0)] {
        assert_eq!(server.receive(&later(sequence, start, count)), Err(DropReason::Malformed));
        assert_eq!(server.send()[11], 1);
    }
    assert!(server.stream.is_empty());
}

#[test]
fn bombs_and_oversized_transfers_are_refused_before_anything_is_allocated() {
    let bomb = [&b"SNAP"[..], &hex("80808010"), &[0; 20]].concat();
    let single = |plain_size, block: &[u8]| {
        let header = [(1, 1), (0, 1), (1, 1), (plain_size, 26), (block.len() as u32, 8)];
        reliable(1).fields(&header).bytes(block).field(0, 1).seal()
    };
    let huge =
        reliable(1).fields(&[(3, 2), (0, 18), (1, 3), (0, 2), (1 << 25, 26)]).bytes(&[0; 257]);
    for (packet, reason) in [
        (huge.seal(), DropReason::TransferTooLarge),
        (single(1 << 25, &bomb), DropReason::TransferTooLarge),
        (single(100, &bomb), DropReason::TransferTooLarge),
        (single(100, b"SNAP\x01\x00x"), DropReason::TransferCorrupt),
        ([hex("fdffffff"), bomb.clone()].concat(), DropReason::Malformed),
        (
            [&hex("fdffffff"), &b"LZSS"[..], &hex("ffffff7f 01 0000")].concat(),
            DropReason::Malformed,
        ),
    ] {
        let mut server = End::server();
        let before = live_bytes();
        assert_eq!(server.receive(&packet), Err(reason));
        assert!(live_bytes() - before < 256);
    }
}

#[test]
fn only_a_packet_may_be_compressed_and_only_those_two_may_be_split() {
    let compressed = |plain: &[u8]| {
        let stream = snap::raw::Encoder::new().compress_vec(plain).unwrap();
        [hex("fdffffff"), b"SNAP".to_vec(), stream].concat()
    };
    let one_part = |whole: &[u8]| [&hex("feffffff 01000000 01 00 e004"), whole].concat();
    let (mut server, packet) = (End::server(), End::client().send());
    for nested in [
        compressed(&compressed(&packet)),
        compressed(&one_part(&packet)),
        one_part(&one_part(&packet)),
        compressed(b"\xFF\xFF\xFF\xFFq0000000000000000"),
    ] {
        assert_eq!(server.receive(&nested), Err(DropReason::Malformed));
    }
    assert!(server.receive(&one_part(&compressed(&packet))).is_ok());
}

#[test]
fn split_parts_that_never_complete_hold_little_and_keep_nothing_alive() {
    let mut server = End::server();
    server.now = at_ms(1000);
    let before = live_bytes();
    for group in 0..3000 {
        let mut parts = Vec::new();
        let whole = vec![0; 1300 + usize::from(group) * 10];
        datagram::split(&whole, group, 1260, |part| parts.push(part.to_vec())).unwrap();
        assert!(server.receive(parts.last().unwrap()).is_err());
    }
    assert!(live_bytes() - before <= Limits::SERVER.datagram as isize + 512);
    assert_eq!(server.channel.last_heard(), at_ms(0));
}

#[test]
fn an_upload_is_acknowledged_and_thrown_away() {
    let mut server = End::server();
    let name = Forged::bytes(
        reliable(1).fields(&[(0, 1), (3, 2), (0, 18), (1, 3), (1, 1), (9, 32)]),
        b"../x\0",
    );
    let first = name.fields(&[(0, 1), (1 << 25, 26)]).bytes(&noise(256)).bytes(b"one").seal();
    let later = reliable(2).fields(&[(0, 1), (3, 2), (99_999, 18), (1, 3)]).bytes(&noise(256));
    let later = later.bytes(b"two").seal();
    let before = live_bytes();
    assert_eq!(server.receive(&first).unwrap().1, b"one");
    assert_eq!(server.send()[11], 1);
    assert_eq!(server.receive(&later).unwrap().1, b"two");
    assert_eq!((live_bytes(), server.stream.len()), (before, 0));
}

#[test]
fn a_full_backlog_refuses_more_and_loses_nothing_that_it_took() {
    let mut server = End::new(Limits { backlog: 1000, ..Limits::SERVER });
    let mut client = End::client();
    server.queue(&[1; 990]);
    assert_eq!(server.channel.queue_reliable(|w| w.write_bytes(&[2; 11])), Err(BacklogFull));
    server.queue(&[3; 10]);
    let shared = Arc::new(Transfer::new(&[4]));
    let taken =
        (0..100).take_while(|_| server.channel.queue_transfer(shared.clone()).is_ok()).count();
    assert!(taken < 16);
    while server.channel.backlog() > 0 {
        server.round_trip(&mut client);
    }
    assert_eq!(client.stream, [vec![1; 990], vec![3; 10], vec![4; taken]].concat());
}

#[test]
fn random_regions_and_acks_behind_a_valid_checksum_never_panic() {
    let (mut rng, mut server) = (Rng::with_seed(1), End::server());
    let (mut accepted, mut refused) = (0, 0);
    for sequence in 1..20_000u32 {
        _ = server.channel.queue_reliable(|w| w.write_bytes(&[5; 300]));
        server.send_with(rng.usize(0..8), &[]);
        let ack = sequence.saturating_sub(rng.u32(..4));
        let header = Forged::header(sequence, ack, 0x21, rng.u8(..)).field(CHALLENGE, 32);
        let block = [(rng.u32(..), 5), (rng.u32(..3), 18), (rng.u32(..), 5), (rng.u32(..900), 26)];
        match server.receive(&header.fields(&block).bytes(&noise(rng.usize(..600))).seal()) {
            Ok(_) => accepted += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} and {refused}");
}

#[test]
fn only_a_sealed_channel_does_without_the_checksum() {
    let sealed =
        |end: End, limits| End { channel: Channel::sealed(end.now, CHALLENGE, limits), ..end };
    let packet = sealed(End::client(), Limits::CLIENT).send_with(0, b"move").remove(0);
    assert_eq!(packet[9..11], [0, 0]);
    assert_eq!(sealed(End::server(), Limits::SERVER).receive(&packet), Ok((0, b"move".into())));
    assert_eq!(End::server().receive(&packet), Err(DropReason::Checksum));
}
