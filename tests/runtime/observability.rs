//! `-metrics` and `perf`.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};

use headwater_testkit::process::{ServerProcess, TIMEOUT, eventually};

use crate::player::Player;

#[test]
fn metrics_count_what_happened() {
    let server = ServerProcess::start(&["-metrics", "0", "-shards", "2", "-reactors", "2"]);
    assert_eq!([server.get("/healthz").0, server.get("/readyz?verbose").0], [200, 200]);
    let mut players = [(); 3].map(|()| Player::join(server.address));
    players.iter_mut().for_each(|player| player.play_ticks(5));
    let stranger = UdpSocket::bind("127.0.0.1:0").unwrap();
    for len in [100, 100, 3000] {
        stranger.send_to(&vec![1; len], server.address).unwrap();
    }

    for (series, value) in [
        ("headwater_clients", 3.0),
        ("headwater_joins_total", 3.0),
        (r#"headwater_map_info{map="arena""#, 1.0),
        (r#"headwater_datagrams_dropped_total{reason="not_connected""#, 2.0),
        (r#"headwater_datagrams_dropped_total{reason="oversized""#, 1.0),
        (r#"headwater_datagrams_dropped_total{reason="kernel""#, 0.0),
    ] {
        eventually(series, || (server.metric(series) == value).then_some(()));
    }
    assert!(
        server.metric("headwater_sent_bytes_total")
            > server.metric("headwater_datagrams_sent_total")
    );
    eventually("pings are taken", || {
        (server.metric("headwater_player_ping_seconds_count") >= 3.0).then_some(())
    });
    assert!(server.metric(r#"headwater_player_loss_ratio_bucket{le="0.5""#) > 0.0);
    assert!(server.metric("headwater_process_cpu_seconds_total") > 0.0);
    assert!(server.metric("headwater_process_resident_memory_bytes") > 1e6);

    let (_, page) = server.get("/metrics");
    let values = |start: &str| -> Vec<f64> {
        let lines =
            page.lines().filter(|line| line.starts_with(start) && line.contains("shard=\"1\""));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
    };
    let buckets = values("headwater_tick_duration_seconds_bucket");
    assert!(buckets.is_sorted() && buckets.last() > Some(&0.0));
    assert_eq!(buckets.last(), values("headwater_tick_duration_seconds_count").first());
    let phases: f64 = values("headwater_tick_phase_duration_seconds_sum").iter().sum();
    assert!((phases - values("headwater_tick_duration_seconds_sum")[0]).abs() < 1e-6);
}

#[test]
fn the_manual_lists_exactly_the_metrics_and_drop_reasons_that_there_are() {
    let manual = include_str!("../../docs/metrics.md");
    let (_, page) = ServerProcess::start(&["-metrics", "0"]).get("/metrics");
    let families =
        page.lines().filter_map(|line| line.strip_prefix("# TYPE headwater_")?.split_once(' '));
    let served: BTreeSet<_> = families.map(|(name, _)| name.to_owned()).collect();
    let (_, table) = manual.split_once("## Metrics").unwrap();
    let rows = table.split("\n## ").next().unwrap().lines().filter_map(|row| row.split('|').nth(1));
    let listed = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    assert_eq!(listed.map(String::from).collect::<BTreeSet<_>>(), served);

    for reason in page.split("reason=\"").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert!(manual.contains(&format!("`{reason}`")), "{reason} is not in the manual");
    }
}

#[test]
fn silent_and_confused_peers_hold_up_nobody() {
    let server = ServerProcess::start(&["-metrics", "0"]);
    let connect = || TcpStream::connect(server.metrics_address()).unwrap();
    let _silent: Vec<_> = (0..50).map(|_| connect()).collect();
    let exchange = |parts: &[&[u8]]| {
        let (mut stream, mut response) = (connect(), String::new());
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        parts.iter().for_each(|part| stream.write_all(part).unwrap());
        stream.read_to_string(&mut response).unwrap();
        response
    };
    assert!(exchange(&[b"GET /hea", b"lthz HTTP/1.0\r\n", b"\r\n"]).ends_with("\r\n\r\nok\n"));
    let asked =
        b"GET /metrics HTTP/1.1\r\naccept: application/openmetrics-text;version=1.0.0\r\n\r\n";
    assert!(exchange(&[asked]).ends_with("# EOF\n") && !server.get("/metrics").1.contains("# EOF"));
    assert!(exchange(&[b"HEAD /healthz HTTP/1.1\r\n\r\n"]).ends_with("close\r\n\r\n"));
    assert!(exchange(&[b"POST /metrics HTTP/1.1\r\n\r\n"]).starts_with("HTTP/1.1 405"));
    assert!(exchange(&[b"\x16\x03\x01"]).starts_with("HTTP/1.1 400"));
    assert!(exchange(&[b"GET /", &[b'a'; 8187]]).starts_with("HTTP/1.1 400"));
    assert_eq!(server.get("/").0, 404);
}

#[test]
fn perf_prints_each_shard_and_phase_since_its_last_reset() {
    let mut server = ServerProcess::start(&["-shards", "2", "-tickrate", "200"]);
    let ticks = |report: &str| report.split(' ').nth(2).unwrap().parse::<u32>().unwrap();
    let report =
        eventually("it has ticked", || Some(server.command("perf")).filter(|it| ticks(it) > 50));
    assert!(report.contains("shard 1: ") && report.contains("ticks of 5000 us"), "{report}");
    for name in ["drain", "receive", "simulate", "barrier", "index", "send", "tick", "lateness"] {
        let rows = report.lines().filter_map(|line| line.trim().strip_prefix(name));
        let rows: Vec<Vec<f64>> = rows
            .map(|row| row.split_whitespace().map(|it| it.parse().unwrap()).collect())
            .collect();
        assert_eq!(rows.len(), 2, "{name} in:\n{report}");
        assert!(rows.iter().all(|row| row.len() == 6 && row[1..].is_sorted()), "{report}");
    }
    eventually("a reset forgets", || {
        (ticks(&server.command("perf reset; perf")) < 10).then_some(())
    });
    assert!(server.command("perf now").contains("Usage: perf [reset"));
}
