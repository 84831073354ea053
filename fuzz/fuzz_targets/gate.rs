//! Datagrams from a few addresses into a gate. The secret is fixed, so seeds get in.
#![no_main]

use std::time::Duration;

use headwater_fuzz::endpoint::Endpoint;
use headwater_fuzz::{script, written};
use headwater_protocol::wire::connectionless::Request;
use headwater_protocol::wire::query::{Answer, NO_CHALLENGE, Query, Topic};
use headwater_testkit::gate_rig::{GateRig, encode, peer, proxy_header};

headwater_fuzz::target!(run, seeds);

const SLOTS: usize = 2;

/// A tag's low two bits choose the address, and the rest how much time passes first.
fn run(input: &[u8]) {
    let mut front = GateRig::new(SLOTS);
    front.trust_proxy(peer(0));
    for (tag, datagram) in script::steps(input) {
        let from = peer(u32::from(tag % 4));
        front.now += Duration::from_millis(u64::from(tag / 4).pow(2));
        front.receive(from, datagram);
        let replies = front.flush();
        assert!(replies.len() <= 1 && replies.iter().all(|(to, _)| *to == from), "{replies:?}");
        assert!(front.gates[0].slots_taken() <= SLOTS);
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut front = GateRig::new(SLOTS);
    let mut visit = |tag: u8| {
        let from = peer(tag.into());
        let query = |challenge| written(|out| Query { topic: Topic::Info, challenge }.write(out));
        let Some(Answer::Challenge(challenge)) =
            Answer::parse(&front.ask(from, &query(NO_CHALLENGE))[0])
        else {
            panic!("no challenge");
        };
        let connect = front.prepare(from, 1);
        let packet = Endpoint::new(front.now, connect.server_challenge).packet(front.now, b"hello");
        let request = encode(Request::Challenge { client_challenge: 1 });
        let anew = encode(Request::Connect(front.prepare(from, 2)));
        [query(challenge), request, encode(Request::Connect(connect)), packet.concat(), anew]
            .map(|datagram| (tag, datagram))
    };
    let proxied = visit(0).map(|(tag, datagram)| (tag, proxy_header(peer(9), &datagram)));
    vec![
        script::of(proxied),
        script::of(visit(0)),
        script::of([visit(1), visit(2), visit(3)].concat()),
    ]
}
