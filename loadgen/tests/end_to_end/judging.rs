//! The server's side, repeats, and one report against another.

use headwater_testkit::process::ServerProcess;

use crate::reports::report;
use crate::{BRIEF, ENDLESS, Generator};

#[test]
fn repeats_with_metrics_are_saved_and_judged_against_a_baseline() {
    let server = ServerProcess::start(&[
        "-metrics",
        "127.0.0.1:0",
        "-io",
        "mmsg",
        "-shards",
        "2",
        "-tickrate",
        "20",
    ]);
    let words = format!("{BRIEF} --clients 10 --metrics {}", server.metrics_address());
    let quick =
        Generator::run(&server, &format!("{words} --repeat 3 --threshold p95<60s")).exits_with(0);
    quick.says(&[
        "Run 3 of 3",
        "median",
        "Server CPU a client-tick",
        "Time: p99 latency is",
        "of those due arrived",
    ]);
    let json = quick.json();
    let mut each = [0, 1, 2].map(|run| json["runs"][run]["latency_ms"]["p99"].as_f64().unwrap());
    each.sort_by(f64::total_cmp);
    assert_eq!(quick.figure("latency_ms.p99"), each[1]);
    assert!((quick.figure("spread.latency_ms.p99") - (each[2] - each[0]) / each[1]).abs() < 1e-5);
    assert_eq!(
        [&json["server"]["version"], &json["server"]["backend"]],
        [env!("CARGO_PKG_VERSION"), "mmsg"]
    );
    assert_eq!(
        ["server.shards", "server.tick_interval_ms"].map(|it| quick.figure(it)),
        [2.0, 50.0]
    );
    assert!(
        quick.figure("server.cpu_us_per_client_tick") > 0.0
            && quick.figure("server.tick_ms.p99") > 0.0
    );

    // A busy machine can slow any run, so the worse one is made by hand.
    let mut dear = json.clone();
    for run in dear["runs"].as_array_mut().unwrap() {
        let cpu = &mut run["raw_metrics"]["total"]["cpu_us"];
        *cpu = (cpu.as_f64().unwrap() * 1.5).into();
        run["settings"]["seed"] = 2.into();
    }
    let (dear, against) = (dear.to_string(), format!("--baseline {}", quick.path("report.json")));
    let judge = |words: &str, code| {
        report(&[("dear.json", dear.as_bytes())], &format!("{against} {words}"), code)
    };
    judge("", 0).says(&["+50.0%", "Settings that differ", "settings.seed"]);
    judge("--max-regression 60% --html page.html", 0);
    let failed = judge("--max-regression 40%", 3);
    failed.says(&["Server CPU a client-tick is 50.0% worse"]);
    assert_eq!(failed.json()["comparison"]["verdict"]["status"], "failed");
}

#[test]
fn a_level_change_is_marked_in_time_and_ends_the_demo_aloud() {
    let mut server = ServerProcess::start(&["-metrics", "127.0.0.1:0", "-tickrate", "20"]);
    let words =
        format!("{ENDLESS} --max-lag 1m --clients 5 --metrics {}", server.metrics_address());
    let mut generator =
        Generator::run(&server, &format!("{words} --record a.dem --csv time.csv --html page.html"));
    generator.await_figures();
    server.command("changelevel plains");
    (0..3).for_each(|_| generator.await_figures());
    let run = generator.interrupt().exits_with(0);
    run.says(&["The demo ended after", "at the level change"]);

    let mut csv = csv::Reader::from_path(run.path("time.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv.deserialize().map(Result::unwrap).collect();
    assert_eq!(Vec::from_iter(rows.iter().map(|it| &it["level_change"][..])).concat(), "plains");
    assert_eq!((&*rows[0]["start_s"], &*rows[0]["clients"]), ("0.0", "5"));
    assert!(rows.iter().any(|it| it["server_tick_mean_ms"].parse().is_ok_and(|ms: f64| ms > 0.0)));
    let page = std::fs::read_to_string(run.path("page.html")).unwrap();
    assert!(["level: plains", "Server tick, ms", "Loss, %"].iter().all(|it| page.contains(it)));
}

#[test]
fn metrics_that_cannot_be_read_end_the_run_before_it_starts() {
    let server = ServerProcess::start(&["-metrics", "127.0.0.1:0"]);
    let run = Generator::run(&server, &format!("--metrics {}/healthz", server.metrics_address()))
        .exits_with(1);
    run.says(&["cannot read the metrics", "no Headwater server's"]);
    assert_eq!(server.metric("headwater_joins_total"), 0.0);
}
