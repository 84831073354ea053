//! The shards' own CPU for a client-tick, without sockets, under each kind of load.
//!
//! The loads take turns in one process, so their ratios hold on a machine whose speed drifts. Bots
//! and the gate run between ticks, untimed, and leave the caches about as cold as a kernel does.
//!
//! `cargo bench --bench loads -- [ROUNDS] [LOAD]...`

use std::time::Duration;

use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_testkit::crowd::{Crowd, Habits};
use headwater_testkit::distant_quality::DistantQuality;
use headwater_testkit::heavy_game::HeavyGame;
use headwater_testkit::view_quality::ViewQuality;
use headwater_testkit::virtual_server::{TICK, VirtualServer};
use headwater_udp::clock::process_cpu_time;

/// Client-ticks in one load's turn.
const TURN: usize = 100_000;
const WARM_UP: Duration = Duration::from_secs(12);
/// One bot in this many decodes everything, so that its view can be judged.
const BOTS_PER_WATCHER: usize = 100;

#[derive(Clone, Copy)]
struct Load {
    name: &'static str,
    /// The load that it is compared with.
    against: &'static str,
    map: &'static str,
    clients: usize,
    shards: usize,
    interval: Duration,
    habits: Habits,
    is_heavy: bool,
}

const STANDARD: Load = Load {
    name: "standard",
    against: "standard",
    map: "arena",
    clients: 1000,
    shards: 1,
    interval: TICK,
    habits: Habits::STANDARD,
    is_heavy: false,
};
const SLOW: Load = Load { name: "10hz", interval: Duration::from_millis(100), ..STANDARD };
const MANY: Load = Load { name: "10000", against: "10hz", clients: 10_000, ..SLOW };
const FAST: Load = Load { name: "10000-66hz", clients: 10_000, ..STANDARD };
const FAST_DISTANT: Load =
    Load { name: "10000-distant", against: FAST.name, habits: Habits::DISTANT, ..FAST };
const LOADS: [Load; 13] = [
    STANDARD,
    Load { name: "internet", habits: Habits::INTERNET, ..STANDARD },
    Load { name: "rockets", habits: Habits::ROCKETS, ..STANDARD },
    Load { name: "heavy", is_heavy: true, ..STANDARD },
    Load { name: "sealed", habits: Habits { is_sealed: true, ..Habits::STANDARD }, ..STANDARD },
    Load { name: "distant", habits: Habits::DISTANT, ..STANDARD },
    SLOW,
    MANY,
    Load { name: "crowd", habits: Habits::CROWD, ..MANY },
    Load { name: "16-shards", against: "10000", shards: 16, ..MANY },
    FAST,
    FAST_DISTANT,
    Load {
        name: "plains-distant",
        against: "distant",
        map: "plains",
        habits: Habits { range: 7000.0, ..Habits::DISTANT },
        ..FAST
    },
];

/// Microseconds for a client-tick: in all, then to receive, simulate, index and send.
type Costs = [f64; 5];

impl Load {
    fn start(&self) -> Crowd {
        let rules =
            if self.is_heavy { rules_of(HeavyGame) } else { rules_of(Deathmatch::default()) };
        let slots = self.clients.max(4096);
        let server =
            VirtualServer::start_paced(rules, (self.map, self.shards), slots, self.interval);
        let mut crowd =
            Crowd::gather_with(server, self.clients, self.clients / BOTS_PER_WATCHER, self.habits);
        crowd.run(WARM_UP.div_duration_f64(self.interval) as usize);
        crowd
    }

    fn take_turn(&self, crowd: &mut Crowd) -> Costs {
        let mut spent = [Duration::ZERO; 5];
        for _ in 0..TURN / self.clients {
            crowd.play();
            crowd.run_gate();
            let mut last = process_cpu_time();
            let mut charge = |phase: usize| {
                let began = std::mem::replace(&mut last, process_cpu_time());
                [0, phase].into_iter().for_each(|column| spent[column] += last - began);
            };
            let (now, shards) = (crowd.server.now, &mut crowd.server.parts.shards);
            for shard in shards.iter_mut() {
                shard.receive(now);
                charge(1);
                shard.simulate();
                charge(2);
            }
            for (shard, outbox) in shards.iter_mut().zip(&mut crowd.outboxes) {
                shard.index();
                charge(3);
                shard.send(now, outbox);
                charge(4);
            }
        }
        spent.map(|time| time.as_secs_f64() * 1e6 / TURN as f64)
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let rounds = words.first().and_then(|word| word.parse().ok()).filter(|&count| count > 0);
    let names = &words[usize::from(rounds.is_some())..];
    if let Some(name) = names.iter().find(|&name| LOADS.iter().all(|load| load.name != name)) {
        eprintln!("{name} is none of the loads {:?}", LOADS.map(|load| load.name));
        std::process::exit(2);
    }
    let loads = LOADS.iter().filter(|it| names.is_empty() || names.contains(&it.name.to_owned()));
    let mut runs: Vec<_> = loads.map(|load| (load, load.start(), Vec::new())).collect();
    for _ in 0..rounds.unwrap_or(9) {
        runs.iter_mut().for_each(|(load, crowd, costs)| costs.push(load.take_turn(crowd)));
    }

    println!("load               µs  receive simulate  index   send  ratio");
    for (load, _, costs) in &runs {
        let [all, receive, simulate, index, send] =
            std::array::from_fn(|column| median(costs.iter().map(|it| it[column])));
        let other = runs.iter().find(|run| run.0.name == load.against);
        let ratio = other.map_or(String::new(), |(other, _, theirs)| {
            let ratio = median(costs.iter().zip(theirs).map(|(ours, theirs)| ours[0] / theirs[0]));
            format!("{ratio:.2} × {}", other.name)
        });
        let name = load.name;
        println!(
            "{name:14} {all:6.2} {receive:8.2} {simulate:8.2} {index:6.2} {send:6.2}  {ratio}"
        );
    }

    println!("\nload            bytes  split %  full %  fresh %  near %  named %");
    for (load, crowd, _) in &mut runs {
        let counts = |crowd: &Crowd| {
            [crowd.server.total(|it| &it.snapshots_split), crowd.server.total(|it| &it.snapshots)]
        };
        let before = counts(crowd);
        let quality = ViewQuality::measure(crowd, Duration::from_secs(4));
        let [split, all] = [0, 1].map(|n| (counts(crowd)[n] - before[n]) as f64);
        let sent = crowd.outboxes.iter().flat_map(|outbox| outbox.datagrams());
        let bytes = sent.map(|(_, datagram)| datagram.len()).sum::<usize>() / load.clients;
        let [full, fresh, near, named] =
            [quality.full, quality.fresh, quality.near, quality.named].map(|it| it.percent());
        let (name, split) = (load.name, 100.0 * split / all);
        println!("{name:14} {bytes:6} {split:8.1} {full:7.1} {fresh:8.1} {near:7.1} {named:8.1}");
    }

    for (load, crowd, _) in runs.iter_mut().filter(|run| run.0.habits.ask_for_distant) {
        let DistantQuality { known, age_p99 } =
            DistantQuality::measure(crowd, Duration::from_secs(8));
        let (name, known, age_ms) = (load.name, known.percent(), age_p99.as_millis());
        println!("\n{name}: {known:.2}% of the nearest 1,000 known, p99 age {age_ms} ms");
    }
}
