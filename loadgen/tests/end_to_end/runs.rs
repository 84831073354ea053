//! Runs that get as far as measuring.

use std::thread::sleep;
use std::time::{Duration, SystemTime};

use headwater_testkit::process::{Process, ServerProcess, eventually};
use headwater_udp::cpus::CpuList;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::{BRIEF, ENDLESS, Generator};

fn stop_for_a_second(process: &Process) {
    process.signal(Signal::STOP);
    sleep(Duration::from_secs(1));
    process.signal(Signal::CONT);
}

#[test]
fn ctrl_c_disconnects_the_bots_and_reports_every_promised_figure() {
    let game_dir = TempDir::new().unwrap();
    let game = game_dir.path().to_str().unwrap();
    let mut server =
        ServerProcess::start(&["-game", game, "-metrics", "127.0.0.1:0", "+sv_password", "open"]);
    let cpus = CpuList::allowed().unwrap();
    let words = format!(
        "{ENDLESS} --max-lag 1m --clients 40 --password open --cpus {cpus} --record {game}/a.dem"
    );
    let mut generator = Generator::run(&server, &format!("{words} --threshold p99<60s"));
    generator.await_figures();
    generator.await_figures();
    let run = generator.interrupt().exits_with(0);
    eventually("the bots have gone", || (server.metric("headwater_players") == 0.0).then_some(()));

    run.says(&[
        "Measuring for",
        "Measured ",
        "Command latency",
        "40 of 40 joined, 0 lost",
        "PASSED",
    ]);
    for (path, expected) in
        [("schema", 1), ("clients.requested", 40), ("clients.joined", 40), ("clients.lost", 0)]
    {
        assert_eq!(run.figure(path), f64::from(expected), "{path}");
    }
    let positive = "latency_ms.p50 latency_ms.p90 latency_ms.p99 latency_ms.p999 latency_ms.max \
        join_ms.p50 join_ms.p99 join_ms.max snapshots.per_client_hz snapshots.mean_bytes \
        snapshots.mean_entities combat.shots generator_lag_ms.p99 up.mean_bytes down.mean_bytes \
        view.mean_players bots.mean_speed generator.cpu_us_per_client_tick";
    positive.split_whitespace().for_each(|path| assert!(run.figure(path) > 0.0, "{path}"));
    assert!(
        run.figure("combat.hits") + run.figure("combat.deaths") < 2.0 * run.figure("combat.shots")
    );
    assert!(!run.json().to_string().contains("\"open\""), "the password is not saved");

    let listing = server.command("listdemo a.dem");
    assert!(
        listing.contains("entity records: ") && !listing.contains("entity records: 0"),
        "{listing}"
    );
}

#[test]
fn bots_in_a_crowd_hit_one_another() {
    let server = ServerProcess::start(&["-tickrate", "20"]);
    let words = "--warmup 0s --duration 3s --max-lag 1m --clients 100 --scenario crowd";
    // Bots do not aim, so a run without a hit is only unlikely.
    let run = eventually("a shot hits", || {
        let run = Generator::run(&server, words).exits_with(0);
        (run.figure("combat.hits") > 0.0).then_some(run)
    });
    run.says(&[&format!(
        "{} shots, {} hits",
        run.figure("combat.shots"),
        run.figure("combat.hits")
    )]);
}

#[test]
fn a_stopped_server_fails_a_threshold() {
    let server = ServerProcess::start(&[]);
    let mut generator = Generator::run(
        &server,
        &format!("{ENDLESS} --max-lag 1m --clients 15 --threshold p99<500ms"),
    );
    generator.await_figures();
    stop_for_a_second(&server.process);
    let run = generator.interrupt().exits_with(3);
    run.says(&["FAILED", "Threshold p99<500ms failed"]);
    assert!(run.figure("latency_ms.max") > 800.0);
}

#[test]
fn a_stopped_generator_voids_the_run() {
    let server = ServerProcess::start(&[]);
    let mut generator =
        Generator::run(&server, &format!("{ENDLESS} --clients 15 --threshold p99<500ms"));
    generator.await_figures();
    stop_for_a_second(&generator.process);
    let run = generator.interrupt().exits_with(4);
    run.says(&["VOID", "The generator fell behind"]);
    assert!(run.figure("generator_lag_ms.max") > 800.0);
}

#[test]
fn kicked_clients_are_lost() {
    let mut server = ServerProcess::start(&[]);
    let mut generator = Generator::run(&server, &format!("{ENDLESS} --max-lag 1m --clients 5"));
    generator.process.expect("Measuring");
    server.command("kickall");
    assert_eq!(generator.exits_with(3).figure("clients.lost"), 5.0);
}

#[test]
fn every_scenario_and_a_simulated_network_play_on_one_server() {
    let server = ServerProcess::start(&["-tickrate", "20"]);
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() + 1000;
    let cases = [
        ("--scenario crowd", "bots.mean_speed", 1.0),
        ("--scenario join-storm", "clients.all_joined_ms", 1.0),
        ("--scenario churn --churn 20%", "clients.rejoins", 1.0),
        ("--scenario query-flood --query-rate 200", "queries.answered", 1.0),
        ("--delay 200ms --jitter 10ms", "latency_ms.p50", 200.0),
        (&format!("--start-at {}", start as f64 / 1e3), "window.start_unix_ms", start as f64),
    ];
    let generators = cases.map(|(words, ..)| {
        Generator::run(&server, &format!("{ENDLESS} --max-lag 1m --clients 10 {words}"))
    });
    let runs = generators.map(|mut generator| {
        (0..3).for_each(|_| generator.await_figures());
        generator.interrupt().exits_with(0)
    });
    for ((words, path, least), run) in cases.into_iter().zip(runs) {
        assert!(run.figure(path) >= least, "{words}: {}", run.text);
    }
}

#[test]
fn capacity_stops_where_the_server_admits_no_more() {
    let server = ServerProcess::start(&["-maxplayers", "12", "-tickrate", "20"]);
    let words = format!(
        "capacity {} {BRIEF} --from 8 --threshold p99<60s --html page.html",
        server.address
    );
    let search = Generator::start(&words).exits_with(0);
    search.says(&["8 clients: PASSED", "p99 ms", "holds 12 clients, and admits no more"]);
    assert_eq!(search.figure("capacity.clients"), 12.0);
    assert!(std::fs::read_to_string(search.path("page.html")).unwrap().contains("against load"));

    let reopened =
        Generator::start(&format!("report {}", search.path("report.json"))).exits_with(0);
    assert!(search.text.ends_with(&reopened.text), "{}", reopened.text);
    assert_eq!(reopened.figure("capacity.clients"), 12.0);

    let saved = std::fs::read(search.path("report.json")).unwrap();
    let both =
        crate::reports::report(&[("old.json", &saved), ("new.json", &saved)], "--svg plot.svg", 0);
    both.says(&["Clients, old", "Clients, new", "new: The server holds 12 clients"]);
    let plot = std::fs::read_to_string(both.path("plot.svg")).unwrap();
    assert!(
        ["old: p99", "new: p99", "<circle", "p99&lt;60s"].iter().all(|it| plot.contains(it)),
        "{plot}"
    );
    Generator::start(&format!("report {}", both.path("report.json")))
        .exits_with(0)
        .says(&["Clients, new"]);
}

#[test]
fn with_distant_the_sampled_bots_know_the_players_beyond_their_views() {
    let server = ServerProcess::start(&["+sv_viewsize", "4"]);
    let words = "--clients 40 --warmup 2s --duration 2s --max-lag 1m";
    let run = Generator::run(&server, &format!("{words} --distant")).exits_with(0);
    run.says(&["nearest 1,000", "distant, age", "distant, error"]);
    assert!(run.figure("view.distant.known") > 0.9 && run.figure("view.mean_players") <= 4.0);
    assert!(
        run.figure("view.distant.age_ms.p99") > 0.0 && run.figure("view.distant.error.p99") > 0.0
    );

    let run = Generator::run(&server, words).exits_with(0);
    assert!(run.json()["view"]["distant"]["known"].is_null());
}
