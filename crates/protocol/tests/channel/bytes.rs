//! The channel's packets against bytes worked out from the protocol, and against another client's.

use std::sync::Arc;

use headwater_protocol::channel::Transfer;
use headwater_testkit::bytes::{captured, hex, noise};
use headwater_testkit::forge::Forged;

use crate::pair::{CHALLENGE, End};

fn reliable(sequence: u32, ack: u32, subchannel: u32) -> Forged {
    Forged::header(sequence, ack, 0x21, 0).field(CHALLENGE, 32).field(subchannel, 3)
}

#[test]
fn a_bare_header_is_sixteen_bytes_and_a_choked_one_counts_what_it_skipped() {
    let (mut server, mut client) = (End::server(), End::client());
    assert_eq!(server.round_trip(&mut client), hex("01000000 00000000 20 173c 00 44332211"));
    server.channel.choke();
    server.channel.choke();
    let choked = server.send();
    assert_eq!(choked, hex("04000000 01000000 30 e934 00 02 44332211"));
    assert_eq!(client.receive(&choked).unwrap().0, 0);
    server.send();
    assert_eq!(client.receive(&server.send()).unwrap().0, 1);
}

#[test]
fn a_small_transfer_takes_the_single_form_and_flips_the_receivers_bit() {
    let (mut server, mut client) = (End::server(), End::client());
    server.queue(&noise(200));
    let packet = server.send_with(1, b"tail").remove(0);
    let block = reliable(1, 0, 0).fields(&[(1, 1), (0, 1), (0, 1)]).bytes(&[0xC8, 0x01]);
    assert_eq!(packet, block.bytes(&noise(200)).field(0, 1).bytes(b"tail").seal());
    assert_eq!(client.receive(&packet).unwrap().1, b"tail");
    assert_eq!(client.send(), Forged::header(1, 1, 0x20, 0b1).field(CHALLENGE, 32).seal());
}

#[test]
fn a_large_transfer_takes_the_multi_forms_and_sends_its_first_block_alone() {
    let (mut server, mut client) = (End::server(), End::client());
    let data = noise(2500);
    server.queue(&data);
    let first = server.send();
    let opening = [(1, 1), (1, 1), (0, 18), (4, 3), (0, 1), (0, 1), (2500, 26)];
    assert_eq!(first, reliable(1, 0, 0).fields(&opening).bytes(&data[..1024]).field(0, 1).seal());
    assert!(!server.channel.reliable_ready());
    client.receive(&first).unwrap();
    server.receive(&client.send()).unwrap();

    for (sequence, subchannel, start, count, bytes) in
        [(2, 0, 4, 4, &data[1024..2048]), (3, 1, 8, 2, &data[2048..])]
    {
        let block = reliable(sequence, 1, subchannel).fields(&[(3, 2), (start, 18), (count, 3)]);
        let packet = server.send();
        assert_eq!(packet, block.bytes(bytes).field(0, 1).seal());
        client.receive(&packet).unwrap();
    }
    assert_eq!(client.stream, data);
}

#[test]
fn compressed_transfers_state_their_plain_size_in_both_forms() {
    let snap = |plain: &[u8]| {
        [b"SNAP".to_vec(), snap::raw::Encoder::new().compress_vec(plain).unwrap()].concat()
    };
    let (plain, mut server) = (vec![7; 1000], End::server());
    server.channel.queue_transfer(Arc::new(Transfer::new(&plain))).unwrap();
    let single = [(1, 1), (0, 1), (1, 1), (1000, 26), (snap(&plain).len() as u32, 8)];
    assert_eq!(
        server.send(),
        reliable(1, 0, 0).fields(&single).bytes(&snap(&plain)).field(0, 1).seal()
    );

    let (plain, mut server) = (noise(1500).repeat(4), End::server());
    server.queue(&plain);
    server.channel.compress_reliable(&mut server.scratch);
    let block = snap(&plain);
    let multi = [(3, 2), (0, 18), (4, 3), (0, 1), (1, 1), (6000, 26), (block.len() as u32, 26)];
    assert_eq!(
        server.send(),
        reliable(1, 0, 0).fields(&multi).bytes(&block[..1024]).field(0, 1).seal()
    );
}

#[test]
fn an_outside_clients_short_packets_without_a_challenge_are_accepted() {
    let Some(datagrams) = captured("ley_client_datagrams.hex") else { return };
    let mut server = End::server();
    let first_message_ids: Vec<Option<u8>> = datagrams[2..]
        .iter()
        .map(|datagram| server.receive(datagram).unwrap().1.first().map(|byte| byte & 0x3F))
        .collect();
    let (state, info, tick) = (Some(6), Some(8), Some(3));
    assert_eq!(first_message_ids, [state, None, None, info, state, state, state, state, tick]);

    // An empty reliable region still flips its subchannel.
    let mut server = End::server();
    server.receive(&datagrams[3]).unwrap();
    assert_eq!(server.send()[11], 0b1);
}
