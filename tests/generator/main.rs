//! loadgen's swarm against the real server on a virtual clock, where the right answers are known exactly.

mod scenarios;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_loadgen::unstable::*;
use headwater_protocol::time::Time;
use headwater_testkit::allocations;
use headwater_testkit::virtual_server::{TICK, VirtualServer};

headwater_testkit::count_allocations!();

const STEP: Duration = Duration::from_micros(250);
const FIRST_ADDRESS: u32 = Ipv4Addr::new(10, 0, 0, 1).to_bits();

/// What goes on at one moment of the window.
struct Moment<'a> {
    ms: u128,
    server: &'a mut VirtualServer,
    server_runs: bool,
    generator_runs: bool,
}

/// Plays `loadgen run WORDS`, with a warm-up that must cover the joining. Also returns the
/// allocations that the swarm made while measuring.
fn play(words: &str, script: impl Fn(&mut Moment)) -> (Report, u64) {
    let plan = Plan::new(&parse_run(words).unwrap()).unwrap();
    let mut server =
        VirtualServer::start(rules_of(Deathmatch::default()), (1, 1), 1000, &["map arena"]);
    let positions = Arc::new(Positions::new(plan.options.clients as usize));
    let mut swarm =
        Swarms::new(&plan, &WorkerShare::divide(&plan, 500, 1)[0], &positions, &mut None);
    let start = Time::ZERO + plan.warmup();
    let window = Window { start, end: start + plan.options.duration };

    let (mut tally, mut allocated) = (Tally::new(&plan), 0);
    let (mut now, mut next_tick, mut socket) = (Time::ZERO, Time::ZERO, Vec::new());
    while !swarm.has_left() {
        now += STEP;
        let ms = (now - start).as_millis();
        let mut moment =
            Moment { ms, server: &mut server, server_runs: true, generator_runs: true };
        if now >= start {
            script(&mut moment);
        }
        let Moment { server_runs, generator_runs, .. } = moment;
        if now >= next_tick {
            next_tick += TICK;
            if server_runs {
                socket.extend(server.tick().into_iter().map(|datagram| (now, datagram)));
            } else {
                server.now += TICK;
            }
        }
        if !generator_runs {
            continue;
        }
        if swarm.progress().joined == plan.first_clients() {
            swarm.set_window(window);
        }
        let before = allocations::allocations();
        swarm.advance(now);
        for (arrival, (peer, bytes)) in socket.drain(..) {
            let SocketAddr::V4(peer) = peer else { unreachable!() };
            swarm.handle_datagram(
                now,
                (peer.ip().to_bits() - FIRST_ADDRESS) as usize,
                &bytes,
                arrival,
            );
        }
        swarm.handle_drained(now);
        if window.contains(now) {
            allocated += allocations::allocations() - before;
        }
        for (endpoint, bytes) in swarm.outgoing() {
            server.receive(
                (Ipv4Addr::from_bits(FIRST_ADDRESS + endpoint as u32), 27005).into(),
                bytes,
            );
        }
        swarm.handle_sent(now, 0);
        while let Some(interval) = swarm.poll_interval() {
            tally.take_interval(&interval);
        }
        assert!(now < window.end + Duration::from_secs(10), "stuck at {:?}", swarm.progress());
    }
    (0..3).for_each(|_| drop(server.tick()));
    assert_eq!(server.roster_entries().len(), 0, "every bot says goodbye");

    swarm.finish().into_iter().for_each(|result| tally.take_result(result));
    let mut report = tally.into_report(&plan);
    report.judge();
    (report, allocated)
}

fn figures(words: &str) -> Figures {
    let (report, _) = play(words, |_| ());
    assert_eq!(report.verdict.status, Status::Passed, "{:?}", report.verdict);
    report.figures()
}

#[track_caller]
fn assert_near(figure: Option<f64>, expected: f64, tolerance: f64) {
    assert!((figure.unwrap() - expected).abs() <= tolerance, "{figure:?} is not about {expected}");
}

#[test]
fn on_an_instant_server_latency_is_the_wait_for_the_next_tick() {
    let figures = figures("--clients 150");
    assert_near(figures.latency_ms.p50, 7.75, 0.5);
    assert_near(figures.latency_ms.max, 15.25, 0.5);
    assert_near(figures.snapshots.per_client_hz, 66.67, 0.1);
    assert_near(figures.fairness.min, 1.0, 0.002);
    assert_near(Some(figures.up.datagrams as f64), 150.0 * 666.0, 150.0);
    assert_near(figures.view.mean_players, 64.0, 0.5);
    assert_near(figures.view.fresh, 1.0, 0.01);
    assert_near(figures.view.named, 1.0, 0.01);
    assert_near(figures.bots.mean_speed, 310.0, 15.0);
    assert_near(Some(figures.combat.shots.unwrap() as f64), 150.0 * 5.0, 20.0);
    assert!(figures.combat.hits > Some(0));
}

#[test]
fn an_added_delay_moves_the_median_by_as_much() {
    let median = |words| figures(words).latency_ms.p50;
    assert_near(median("--clients 30 --delay 40ms"), median("--clients 30").unwrap() + 40.0, 0.5);
}

#[test]
fn no_snapshot_is_due_while_the_first_is_being_acknowledged() {
    let changed = std::cell::Cell::new(false);
    let (report, _) = play("--clients 20 --delay 200ms --warmup 4s --duration 4s", |now| {
        if !changed.replace(true) {
            now.server.command("changelevel plains");
        }
    });
    assert_eq!(report.raw.client_counts.level_change.count(), 20);
    assert_near(report.figures().snapshots.delivered, 1.0, 0.008);
}

#[test]
fn a_server_that_stops_for_one_second_in_ten_has_a_p99_of_900_ms() {
    // The second stall outlasts the window, so its commands are never answered.
    for stall in [4000..5000, 9000..20_000] {
        let script = |now: &mut Moment| now.server_runs = !stall.contains(&now.ms);
        let (report, _) = play("--clients 30", script);
        assert_near(report.figures().latency_ms.p99, 910.0, 25.0);
        assert_near(report.figures().snapshots.delivered, 0.9, 0.005);
        assert_eq!(report.verdict.status, Status::Passed);
    }
}

#[test]
fn a_generator_that_stops_voids_the_run_and_blames_nobody() {
    for stall in [4000..5000, 9000..11_000, 1000..7000] {
        let script = |now: &mut Moment| now.generator_runs = !stall.contains(&now.ms);
        let (report, _) = play("--clients 30", script);
        assert!(report.figures().generator_lag_ms.p99.unwrap() > 850.0);
        assert_eq!((report.verdict.status, report.figures().clients.lost), (Status::Void, 0));
    }
}

#[test]
fn five_seconds_without_a_snapshot_lose_a_client() {
    let (report, _) = play("--clients 5", |now| now.server_runs = !(1000..6100).contains(&now.ms));
    assert_eq!((report.verdict.status, report.figures().clients.lost), (Status::Failed, 5));
}

#[test]
fn loss_is_found_each_way() {
    let figures = figures("--clients 30 --loss 5% --warmup 5s");
    assert_near(figures.up.loss, 0.05, 0.006);
    assert_near(figures.down.loss, 0.05, 0.006);
    assert_near(figures.snapshots.delivered, 0.95, 0.006);
}

#[test]
fn a_snapshots_size_leaves_out_the_datagrams_that_came_too_late() {
    let (report, _) =
        play("--clients 80 --delay 100ms --jitter 100ms --warmup 8s --duration 2s", |_| ());
    let figures = report.figures();
    assert!(figures.snapshots.delivered < Some(0.8), "many are overtaken");
    let datagram = figures.down.mean_bytes.unwrap();
    assert_near(figures.snapshots.mean_bytes, datagram, 0.02 * datagram);
}

#[test]
fn lower_packet_rates_are_kept_and_expected() {
    let figures = figures("--clients 30 --cmdrate 30 --updaterate 20");
    assert_near(Some(figures.up.datagrams as f64), 30.0 * 300.0, 40.0);
    assert_near(figures.snapshots.per_client_hz, 20.0, 0.2);
    assert_near(figures.snapshots.delivered, 1.0, 0.01);
    assert_near(figures.bots.mean_speed, 310.0, 15.0);
}

#[test]
fn bots_follow_a_level_change() {
    let changed = std::cell::Cell::new(false);
    let (report, _) = play("--clients 30", |now| {
        if now.ms == 3000 && !changed.replace(true) {
            now.server.command("changelevel plains");
        }
    });
    assert_eq!(
        (report.verdict.status, report.raw.client_counts.level_change.count()),
        (Status::Passed, 30)
    );
    let [change] = &report.raw.client_counts.levels[..] else { panic!("one change, noted once") };
    assert_eq!((&*change.map, change.at_ms / 100), ("plains", 30));
    assert_near(report.figures().latency_ms.p99, 15.0, 1.0);
    assert_near(Some(report.figures().combat.shots.unwrap() as f64), 145.0, 15.0);
}

#[test]
fn a_view_that_is_too_small_is_not_fresh() {
    let shrunk = std::cell::Cell::new(false);
    let (report, _) = play("--clients 60", |now| {
        if !shrunk.replace(true) {
            now.server.command("sv_viewsize 8");
        }
    });
    assert_near(report.figures().view.mean_players, 8.0, 1.0);
    assert_near(report.figures().view.fresh, 0.55, 0.1);
}

#[test]
fn each_scenario_does_what_it_says() {
    let crowd = figures("--clients 60 --scenario crowd --warmup 20s --duration 2s");
    assert!(crowd.bots.at_spot.unwrap() > 0.7, "{:?}", crowd.bots);

    let churn = figures("--clients 60 --scenario churn --churn 10%");
    assert_near(Some(churn.clients.rejoins as f64), 6.0 * 11.5, 4.0);

    let flood = figures("--clients 10 --scenario query-flood --query-rate 1000 --duration 3s");
    assert_near(Some(flood.queries.sent as f64), 3000.0, 2.0);
    // This server has no administration to describe it, so it answers only the challenge requests.
    assert_near(Some(flood.queries.answered as f64), 1500.0, 20.0);

    let all_in_ms = |words| figures(words).clients.all_joined_ms.unwrap();
    assert!(all_in_ms("--clients 50 --join-rate 50 --duration 1s") > 980.0);
    assert!(all_in_ms("--clients 50 --join-rate 50 --duration 1s --scenario join-storm") < 500.0);
}

#[test]
fn light_bots_hardly_allocate() {
    let (report, allocated) = play("--clients 100 --sample 0", |_| ());
    assert!(allocated < report.figures().snapshots.received / 100, "{allocated} allocations");
}
