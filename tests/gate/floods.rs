//! Floods against a gate, and what they leave for everybody else.

use std::sync::Arc;
use std::time::Duration;

use headwater::unstable::server::{Arrival, Description, Dropped, Join, QueryReplies};
use headwater_client::unstable::{Handshake, Login};
use headwater_protocol::wire::connectionless::Request;
use headwater_testkit::allocations::{allocations, live_bytes};
use headwater_testkit::bytes::{at_ms, hex, noise};
use headwater_testkit::forge::Forged;
use headwater_testkit::gate_rig::{GateRig, encode, peer};

const INFO: &[u8] = b"\xff\xff\xff\xffTSource Engine Query\0";

fn packet_of(join: &Join) -> Vec<u8> {
    Forged::header(1, 0, 0x20, 0).field(join.challenge, 32).seal()
}

#[test]
fn a_million_addresses_cost_no_memory_and_players_still_play_and_join() {
    let mut front = GateRig::new(100);
    let player = front.join(peer(1), 1);
    let packet = packet_of(&player);
    let requests = [encode(Request::Challenge { client_challenge: 1 }), INFO.to_vec()];
    let mut joiners =
        Vec::from_iter((2..22).map(|n| (peer(n), Handshake::new(Login::default(), n))));
    let (mut forwarded, mut request, mut warm) = (0, Vec::new(), 0);

    // The reactor has time for one flush in each 128 datagrams: half of what the flood asks for.
    for reap in 0..8192 {
        front.now = at_ms(reap.into());
        for n in 0..128 {
            front.receive(peer(100 + reap * 128 + n), &requests[n as usize % 2]);
            if let Some((peer, joiner)) = joiners.get_mut((n + reap / 250 * 37) as usize % 128)
                && joiner.poll_transmit(front.now, &mut request).unwrap()
            {
                front.receive(*peer, &request);
            }
        }
        if reap % 16 == 0 {
            front.receive(peer(1), &packet);
        }
        _ = front.gates[0].flush(front.now, &mut front.sent);
        forwarded += front.shards[0].batches.try_iter().map(|batch| batch.len()).sum::<usize>();
        for (to, reply) in front.sent.datagrams.drain(..) {
            joiners.retain_mut(|(peer, it)| *peer != to || it.handle_datagram(&reply) == Ok(None));
        }
        warm = if reap == 100 { live_bytes() } else { warm };
    }
    assert!(front.stats().dropped.get(Dropped::GateBusy) > 400_000);
    assert_eq!(forwarded, 8192 / 16);
    assert!(front.arrivals().len() >= 18, "{} still wait", joiners.len());
    assert!(live_bytes() - warm < 8192, "grew by {}", live_bytes() - warm);
}

#[test]
fn strangers_cannot_use_up_the_queries_of_a_proven_address() {
    let mut front = GateRig::new(4);
    front.set(|settings| {
        settings.replies = Arc::new(QueryReplies::new(&Description::default()));
        settings.queries.global = 1.0;
    });
    let challenge = front.ask(peer(1), INFO).remove(0);
    for n in 0..50_000 {
        front.receive(peer(n), INFO);
        front.receive(peer(1), INFO);
    }
    assert_eq!(front.ask(peer(1), &[INFO, &challenge[5..]].concat())[0][4], b'I');
}

#[test]
fn an_unproven_address_gets_one_small_reply_at_a_limited_rate_even_in_a_crowd() {
    let mut front = GateRig::new(4);
    front.set(|settings| settings.replies = Arc::new(QueryReplies::new(&Description::default())));
    let stolen = encode(Request::Connect(front.prepare(peer(0), 1)));
    let join = encode(Request::Challenge { client_challenge: 1 });
    let queries = ["55 00000000", "56 01020304", "57"].map(|it| hex(&format!("ffffffff {it}")));
    for (n, request) in (1..).zip([stolen, join, INFO.to_vec()].iter().chain(&queries)) {
        let start = front.now;
        let mut replies = 0;
        while front.now - start < Duration::from_secs(1) {
            front.now += Duration::from_millis(1);
            let crowd = (front.now.as_nanos() / 1_000_000) as u32 * 50;
            (crowd..crowd + 50).for_each(|other| front.receive(peer(100 + other), request));
            let answers = front.ask(peer(n), request);
            assert!(answers.len() <= 1 && answers.iter().all(|it| it.len() <= request.len() + 8));
            replies += answers.len();
        }
        assert!((80..=100).contains(&replies), "{replies} replies to {request:?}");
    }
}

#[test]
fn junk_gets_no_reply() {
    let mut front = GateRig::new(4);
    let connect = encode(Request::Connect(front.prepare(peer(1), 1)));
    let cut_short = (0..30).map(|length| connect[..length].to_vec());
    for datagram in cut_short.chain([noise(100), noise(60_000), hex("ffffffff 41 01020304")]) {
        assert!(front.ask(peer(1), &datagram).is_empty(), "{datagram:?}");
    }
}

#[test]
fn forgeries_with_a_players_address_spend_none_of_its_budget() {
    let mut front = GateRig::new(4);
    let player = front.join(peer(1), 1);
    front.receive(peer(1), &packet_of(&player));
    let wrong = Forged::header(9, 0, 0x20, 0).field(!player.challenge, 32).seal();
    let forgeries =
        [wrong, Forged::header(9, 0, 0, 0).seal(), hex("feffffff 00"), hex("fdffffff 00")];
    forgeries.iter().cycle().take(100_000).for_each(|forgery| front.receive(peer(1), forgery));
    assert_eq!(front.forwarded().len(), 1 + 32);
    front.receive(peer(1), &packet_of(&player));
    assert_eq!(front.forwarded(), [player.connection]);
    assert!(front.arrivals().is_empty());
}

#[test]
fn a_flooding_client_is_held_to_its_budget_then_dropped_and_its_neighbour_loses_nothing() {
    let mut front = GateRig::new(4);
    let [calm, eager, flooder] = [1, 2, 3].map(|n| front.join(peer(n), 1));
    let mut forwarded = Vec::new();
    for tick in 0..2000 {
        front.now = at_ms(tick * 15);
        for (join, packets) in [(&flooder, 100), (&eager, 8), (&calm, 1)] {
            let packet = packet_of(join);
            (0..packets).for_each(|_| front.receive(join.peer.path.peer(), &packet));
        }
        forwarded.extend(front.forwarded());
    }
    let count = |join: &Join| forwarded.iter().filter(|&&it| it == join.connection).count();
    assert_eq!(count(&calm), 2000);
    assert!((5800..6000).contains(&count(&eager)) && count(&flooder) < 250);
    assert!(matches!(front.arrivals()[..], [Arrival::Flooded(it)] if it == flooder.connection));
}

#[test]
fn a_stalled_shard_costs_bounded_memory_and_every_loss_is_counted() {
    let mut front = GateRig::new(4);
    let packet = packet_of(&front.join(peer(1), 1));
    for tick in 0..40_000 {
        front.now = at_ms(tick * 15);
        front.ask(peer(1), &packet);
    }
    let queued = front.forwarded().len() + front.forwarded().len();
    assert!((128 * 128..20_000).contains(&queued));
    assert_eq!(front.stats().dropped.get(Dropped::ShardBusy), 40_000 - queued as u64);
}

#[test]
fn forwarding_allocates_nothing_once_warm() {
    let mut front = GateRig::new(300);
    let packets = Vec::from_iter((0..300).map(|n| (peer(n), packet_of(&front.join(peer(n), 1)))));
    let mut warm = 0;
    for tick in 0..50 {
        front.now = at_ms(tick * 15);
        packets.iter().for_each(|(peer, packet)| front.receive(*peer, packet));
        front.flush();
        let mut forwarded = 0;
        for mut batch in front.shards[0].batches.try_iter() {
            forwarded += batch.len();
            batch.clear();
            front.shards[0].spent[0].try_send(batch).unwrap();
        }
        assert_eq!(forwarded, 300);
        warm = if tick == 0 { allocations() } else { warm };
    }
    assert_eq!(allocations(), warm);
}
