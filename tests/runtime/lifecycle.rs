//! Signals, stalls and the end of the process.

use std::time::{Duration, Instant};
use std::{fs, thread};

use headwater_testkit::process::{Process, ServerProcess, eventually, headwater};
use rustix::process::Signal;

use crate::player::Player;
use crate::sockets::backends;
use crate::start_up::io_option;

#[test]
fn a_signal_tells_every_client_and_exits_with_zero() {
    for (backend, signal) in backends().into_iter().cycle().zip([Signal::INT, Signal::TERM]) {
        let dir = tempfile::tempdir().unwrap();
        let pid_file = dir.path().join("pid");
        let (io, pid_option) = (io_option(backend), pid_file.to_str().unwrap());
        let mut server = ServerProcess::start(&["-io", io, "-shards", "2", "-pidfile", pid_option]);
        server.process.close_stdin();
        let players = [(); 3].map(|()| Player::join(server.address));
        assert_eq!(fs::read_to_string(&pid_file).unwrap(), format!("{}\n", server.process.id()));

        server.process.signal(signal);
        assert_eq!(server.process.wait().code(), Some(0), "{}", server.process.transcript);
        for mut player in players {
            assert_eq!(player.farewell(), "Server shutting down");
        }
        assert!(!pid_file.exists());
    }
}

#[test]
fn quit_on_the_launch_line_exits_with_zero() {
    let mut process = Process::spawn(headwater(["+echo", "last words", "+quit"]));
    assert_eq!(process.wait().code(), Some(0));
    assert!(process.transcript.contains("last words"), "{}", process.transcript);
}

#[test]
fn a_server_that_was_stopped_skips_the_missed_ticks_and_keeps_its_players() {
    const STOP: Duration = Duration::from_secs(3);
    let server = ServerProcess::start(&["-metrics", "0", "-shards", "2", "-tickrate", "100"]);
    let mut player = Player::join(server.address);
    let ticks = || server.metric(r#"headwater_tick_duration_seconds_count{shard="0""#);
    let (began, before) = (Instant::now(), ticks());
    server.process.signal(Signal::STOP);
    thread::sleep(STOP);
    server.process.signal(Signal::CONT);

    assert_eq!(server.get("/healthz").0, 200);
    let after = eventually("it ticks again", || Some(ticks()).filter(|&now| now > before + 30.0));
    let awake = (began.elapsed() - STOP).as_secs_f64();
    // Catching up would have added 300.
    assert!(after - before < awake * 100.0 + 100.0, "{} ticks in {awake} s", after - before);
    assert!(server.metric(r#"headwater_ticks_skipped_total{shard="0""#) >= 200.0);
    server.quit();
    assert_eq!(player.farewell(), "Server shutting down");
}

#[test]
fn an_empty_server_rarely_wakes_but_keeps_its_clock_and_still_answers() {
    let mut server = ServerProcess::start(&["-metrics", "0"]);
    let tasks = format!("/proc/{}/task", server.process.id());
    let sleeps = || -> u64 {
        let statuses =
            fs::read_dir(&tasks).unwrap().map(|task| task.unwrap().path().join("status"));
        let statuses: String = statuses.filter_map(|path| fs::read_to_string(path).ok()).collect();
        let counts = statuses.lines().filter_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
        counts.map(|count| count.trim().parse::<u64>().unwrap()).sum()
    };
    let ticks = || server.metric("headwater_tick_duration_seconds_count");
    // Awake, each of four threads sleeps once a tick. A count, unlike a time, holds under load.
    eventually("there are fewer sleeps than 1.5 a tick", || {
        let before = (ticks(), sleeps());
        thread::sleep(Duration::from_secs(1));
        let slept = sleeps().saturating_sub(before.1) as f64;
        (slept < 1.5 * (ticks() - before.0)).then_some(())
    });
    Player::join(server.address);
    assert!(server.command("status").contains("tester"));
}
