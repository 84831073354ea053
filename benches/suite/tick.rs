//! A whole tick of the standard load without sockets: from batches in to datagrams out, with each
//! shard on a core of its own. The bots and the gate run between ticks, untimed.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_testkit::crowd::Crowd;
use headwater_testkit::virtual_server::VirtualServer;
use headwater_udp::cpus::{CpuList, pin};

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("tick");
    group.sampling_mode(SamplingMode::Flat).sample_size(30);
    for (players, shards) in [(1000, 1), (5000, 1), (5000, 2)] {
        let mut crowd = None;
        group.bench_function(format!("{players} players/{shards} shards"), |bencher| {
            let crowd = crowd.get_or_insert_with(|| {
                let rules = rules_of(Deathmatch::default());
                let server = VirtualServer::start(rules, (1, shards), players, &["map arena"]);
                let mut crowd = Crowd::gather(server, players, 0);
                crowd.run(130);
                crowd
            });
            bencher.iter_custom(|ticks| (0..ticks).map(|_| tick(crowd)).sum());
        });
    }
    group.finish();
}

/// From the first shard's start to the last one's end.
fn tick(crowd: &mut Crowd) -> Duration {
    crowd.play();
    crowd.run_gate();
    let (now, shards) = (crowd.server.now, &mut crowd.server.parts.shards);
    let (barrier, cpus) = (&Barrier::new(shards.len()), &CpuList::allowed().expect("our own CPUs"));
    std::thread::scope(|scope| {
        let threads =
            shards.iter_mut().zip(&mut crowd.outboxes).enumerate().map(|(n, (shard, outbox))| {
                scope.spawn(move || {
                    pin(cpus.nth(n)).expect("the CPU is ours");
                    barrier.wait();
                    let start = Instant::now();
                    shard.receive(now);
                    shard.simulate();
                    barrier.wait();
                    shard.index();
                    shard.send(now, outbox);
                    (start, Instant::now())
                })
            });
        let spans = threads.collect::<Vec<_>>().into_iter().map(|it| it.join().expect("no panic"));
        let (start, end) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).expect("a shard");
        end - start
    })
}
