//! What a stranger costs the gate, from its datagram to the reply.

use std::time::Duration;

use criterion::{Criterion, Throughput};
use headwater::unstable::server::Outbox;
use headwater_protocol::wire::connectionless::{Connect, Request};
use headwater_testkit::gate_rig::{GateRig, encode, peer};
use headwater_udp::Path;

/// Datagrams between flushes, each from a new address as in a flood.
const BATCH: u32 = 64;

#[derive(Default)]
struct Counted {
    replies: u32,
}

impl Outbox for Counted {
    fn send(&mut self, _: &Path, _: &[u8]) {
        self.replies += 1;
    }
}

pub fn bench(criterion: &mut Criterion) {
    let mut front = GateRig::new(16);
    let request = Request::Challenge { client_challenge: 1 };
    let guess = Request::Connect(Connect { server_challenge: 1, ..front.prepare(peer(0), 1) });
    let mut outbox = Counted::default();
    let mut address = 0;

    let mut group = criterion.benchmark_group("challenge");
    group.throughput(Throughput::Elements(BATCH.into()));
    for (name, datagram) in [("issue 64", encode(request)), ("refuse 64 guesses", encode(guess))] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                front.now += Duration::from_millis(1);
                for _ in 0..BATCH {
                    address = (address + 1) % (1 << 24);
                    front.receive(peer(address), &datagram);
                }
                outbox.replies = 0;
                while front.gates[0].flush(front.now, &mut outbox) {}
                assert_eq!(outbox.replies, BATCH);
            });
        });
    }
}
