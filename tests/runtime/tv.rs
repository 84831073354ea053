//! Recordings, feeds and relays, with real files, sockets and processes.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use headwater::client::{Config, Event, Spectating, UdpClient, UserCommand};
use headwater_testkit::process::{ServerProcess, TIMEOUT, eventually, headwater};
use headwater_testkit::tools::{in_project, is_installed, python};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

const DELAY: Duration = Duration::from_secs(2);

fn start(words: &str) -> ServerProcess {
    ServerProcess::start(&Vec::from_iter(words.split(' ').chain(["-metrics", "127.0.0.1:0"])))
}

fn start_in(dir: &TempDir, words: &str) -> ServerProcess {
    start(&format!("-game {} {words}", dir.path().display()))
}

/// Later lines overtake one that waits, so the end is marked in the same line.
fn run(server: &mut ServerProcess, line: &str) -> String {
    let start = server.process.transcript.len();
    server.process.send(&format!("{line}; echo ==done=="));
    server.process.expect("==done==");
    server.process.transcript[start..].replace("==done== \n", "")
}

fn feed_address(server: &mut ServerProcess) -> String {
    let status = server.command("tv_status");
    status.split_once("feed      : ").unwrap().1.split(' ').next().unwrap().to_owned()
}

fn join(server: &ServerProcess, name: &str) -> UdpClient {
    UdpClient::connect(&server.address.to_string(), Config::new(name)).unwrap()
}

#[track_caller]
fn watch(client: &mut UdpClient, what: &str, mut seen: impl FnMut(&mut UdpClient) -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !seen(client) {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        client.tick(UserCommand::default()).unwrap();
    }
}

#[track_caller]
fn hear(client: &mut UdpClient, words: &str) {
    watch(client, words, |client| {
        std::iter::from_fn(|| client.poll_event())
            .any(|it| matches!(it, Event::Chat { text, .. } if text.contains(words)))
    });
}

#[track_caller]
fn see(client: &mut UdpClient, map: &str, players: usize) {
    watch(client, map, |it| {
        it.is_in_game() && it.world().map() == map && it.world().players().count() == players
    });
}

#[test]
fn a_relay_of_a_relay_gets_every_ending_late_and_goes_on_after_a_restart() {
    let game = |port: &str| {
        format!("+tv_enable 1 +tv_port {port} +tv_delay 2 +tv_relaypassword one +bot_add 3")
    };
    let mut server = start(&game("0"));
    let feed = feed_address(&mut server);
    let mut stalled = start(&format!("+tv_relaypassword one +tv_relay {feed}"));
    let mut first =
        start(&format!("+tv_relay {feed} +tv_relaypassword one +tv_enable 1 +tv_port 0"));
    let second = start(&format!("+tv_relaypassword one +tv_relay {}", feed_address(&mut first)));
    let mut viewer = join(&second, "Sam");
    see(&mut viewer, "arena", 3);
    assert_eq!(viewer.world().spectating(), Some(Spectating::Overview));
    assert!(stalled.command("bot_add").contains("this is a broadcast"));
    eventually("both are fed", || (server.metric("headwater_tv_relays") == 2.0).then_some(()));
    stalled.process.signal(Signal::STOP);

    let said = Instant::now();
    server.process.send("say first ending; wait 3; changelevel plains");
    hear(&mut viewer, "first ending");
    assert!(said.elapsed() > DELAY && viewer.world().map() == "arena");
    see(&mut viewer, "plains", 3);

    let said = Instant::now();
    server.process.send("say last ending; wait 3; quit");
    hear(&mut viewer, "last ending");
    assert!(said.elapsed() > DELAY);
    assert!(server.process.wait().success());
    assert!(server.process.transcript.contains("Feeding relays the last 2s"));
    first.process.expect("No feed from");

    let mut server = start(&format!("{} +bot_add 2", game(feed.rsplit(':').next().unwrap())));
    see(&mut viewer, "arena", 5);
    server.process.send("say third ending; wait 3; tv_relay 127.0.0.1:0");
    hear(&mut viewer, "third ending");
    run(&mut server, "map plains");
    watch(&mut viewer, "the game is back", |it| it.is_in_game() && it.world().map() == "plains");

    // A second signal ends the wait for the delay, and nothing goes out early for it.
    run(&mut server, "tv_delay 300; say too early; wait 10");
    server.process.signal(Signal::TERM);
    server.process.expect("Feeding relays the last 300s");
    server.process.signal(Signal::TERM);
    assert!(server.process.wait().success());
    viewer.wait(Duration::from_secs(1)).unwrap();
    assert!(
        !std::iter::from_fn(|| viewer.poll_event())
            .any(|it| format!("{it:?}").contains("too early"))
    );
}

#[test]
fn there_is_no_feed_without_the_password() {
    let mut server = start("+tv_enable 1 +tv_port 0 +tv_delay 0 +tv_maxrate 0 +tv_transmitall 1");
    assert!(server.process.transcript.contains("there is no feed without a tv_relaypassword"));
    assert!(server.command("tv_status").contains("feed      : no"));
    run(&mut server, "tv_relaypassword right; wait 2");
    let feed = feed_address(&mut server);

    let mut stranger = TcpStream::connect(&feed).unwrap();
    stranger.write_all(b"\x04\0GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(stranger.read(&mut [0; 64]).unwrap_or(0), 0);

    let mut relay = start(&format!("+tv_relay {feed}"));
    assert!(relay.process.transcript.contains("waits for a tv_relaypassword"));
    relay.process.send("tv_relaypassword wrong");
    relay.process.expect("the server has another tv_relaypassword");
    assert_eq!(relay.metric("headwater_tv_bytes_total"), 0.0);
    assert!(server.metric("headwater_tv_relays_refused_total") >= 1.0);
    relay.process.send("tv_relaypassword right");
    relay.process.expect("The broadcast is on arena");

    server.command("tv_relaypassword changed");
    relay.process.expect("No feed from");
    assert!(relay.command("tv_relay nowhere").starts_with("Usage: tv_relay HOST:PORT"));
    assert!(relay.command("map plains; tv_status").contains("showing   : the game"));
    assert_eq!(join(&relay, "Ann").world().spectating(), None);
}

#[test]
fn a_match_is_recorded_listed_and_played_with_pause_speed_and_seeking() {
    let dir = TempDir::new().unwrap();
    let mut server = start_in(&dir, "+bot_add 5");
    assert!(server.command("tv_record ../out").contains("outside the game directory"));
    let answers = run(
        &mut server,
        "tv_record cup/final; tv_record other; wait 100; say half time; wait 100; tv_stoprecord",
    );
    assert!(answers.contains("Already recording") && answers.contains("Recorded "), "{answers}");
    assert!(server.command("tv_record cup/final.hwm").contains("it exists"));
    assert!(server.command("listmatch cup/final").lines().any(|line| line == "players: 5"));
    assert!(server.command("playmatch nothing").contains("Cannot read nothing.hwm: no such file"));

    let mut player = join(&server, "Ann");
    run(&mut server, "playmatch cup/final.hwm; match_speed 2; wait 20");
    assert!(player.wait(TIMEOUT).is_err(), "a game's clients are dropped");
    assert!(server.command("tv_status").contains("at 0:00.0 of"), "it waits for a spectator");
    let mut viewer = join(&server, "Sam");
    see(&mut viewer, "arena", 5);
    hear(&mut viewer, "half time");
    hear(&mut viewer, "the end of the recording");
    assert!(server.command("status").contains("0 humans, 0 bots (4096 max)\nwatching: 1"));

    assert!(run(&mut server, "pause; wait 5; match_seek 0:00.5").contains("Going to 0:00."));
    eventually("it is there", || server.command("tv_status").contains("at 0:00.").then_some(()));
    let held = server.command("tv_status");
    assert_eq!(run(&mut server, "wait 20; tv_status"), held);
    server.command("unpause");
    hear(&mut viewer, "half time");
    for wrong in ["match_seek soon", "match_seek nan", "match_speed 0", "match_speed 1e9"] {
        assert!(server.command(wrong).starts_with("Usage"), "{wrong}");
    }
}

#[test]
fn a_recording_that_starts_with_a_level_holds_that_level() {
    let dir = TempDir::new().unwrap();
    let mut server = start_in(&dir, "+bot_add 300 +tv_snapshotrate 128 +tv_record first");
    run(&mut server, "wait 20; changelevel plains; tv_record second; wait 20; tv_stoprecord");
    assert!(server.command("listmatch first").contains("map: arena"));
    assert!(server.command("listmatch second").contains("map: plains"));

    fs::create_dir(dir.path().join("cfg")).unwrap();
    fs::write(dir.path().join("cfg/server.cfg"), "playmatch first").unwrap();
    assert!(run(&mut server, "map arena").contains("it would loop"));
}

#[test]
fn autorecord_skips_an_empty_server_and_a_crash_leaves_a_file_that_opens() {
    let dir = TempDir::new().unwrap();
    let files = || {
        let names =
            fs::read_dir(&dir).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        Vec::from_iter(names.filter(|name| name.ends_with(".hwm")))
    };
    let mut server = start_in(&dir, "+tv_autorecord 1 +bot_add 2");
    run(&mut server, "wait 30");
    assert_eq!(files(), [""; 0]);

    let mut player = join(&server, "Ann");
    server.process.expect("Recording to");
    server.process.send("wait 30; changelevel plains");
    see(&mut player, "plains", 3);
    server.process.expect("-plains.hwm");
    let last = files().into_iter().find(|name| name.contains("plains")).unwrap();
    watch(&mut player, "it has frames", |_| {
        fs::metadata(dir.path().join(&last)).unwrap().len() > 5000
    });
    server.process.signal(Signal::KILL);

    let mut reader = start_in(&dir, "+map arena");
    let listings =
        Vec::from_iter(files().iter().map(|name| reader.command(&format!("listmatch {name}"))));
    assert_eq!(listings.len(), 2);
    for listing in listings {
        assert!(listing.contains("players: 3\n"), "{listing}");
        assert_eq!(
            listing.contains("it is cut short"),
            listing.contains("map: plains"),
            "{listing}"
        );
    }
}

#[test]
fn a_full_disk_costs_the_recording_and_not_the_match() {
    let (dir, server) =
        (TempDir::new().unwrap(), headwater(["+bot_add", "200", "+tv_record", "big"]));
    let mut limited = Command::new("prlimit");
    limited
        .arg("--fsize=30000")
        .arg(server.get_program())
        .args(server.get_args())
        .current_dir(&dir);
    let mut server = ServerProcess::from_command(limited);
    let mut player = join(&server, "Ann");
    server.process.expect("The recording was stopped: File too large");
    let tick = player.world().tick();
    watch(&mut player, "the match goes on", |it| it.world().tick() > tick.map(|tick| tick + 100));
    assert!(server.command("listmatch big").contains("it is cut short"));
    server.quit();
}

/// `read_match.py` follows `docs/recordings.md`, and shares no code with the server.
#[test]
fn a_reader_in_python_takes_the_fixture_and_a_feed() {
    if !is_installed("noiseprotocol", python().args(["-c", "import noise"])) {
        return;
    }
    let read = |arguments: &[&str]| -> Value {
        let output = python()
            .arg(in_project("tests/tools/peers/read_match.py"))
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let fixture = read(&[in_project("tests/fixtures/match-1.hwm").to_str().unwrap()]);
    assert_eq!(
        (&fixture["map"], &fixture["chat"]),
        (&json!("arena"), &json!([["Bob ü", "good game"]]))
    );
    let ann = fixture["players"]["Ann"].as_array().unwrap().iter().map(|it| it.as_f64().unwrap());
    assert!(
        ann.zip([-1900.0, 400.0, 0.0]).all(|(read, known)| (read - known).abs() < 40.0),
        "{fixture}"
    );

    let mut server =
        start("+tv_enable 1 +tv_port 0 +tv_delay 0 +tv_relaypassword sésame +sv_cheats 1");
    let mut player = join(&server, "Zoë");
    player.send_command("setpos 1900 2000.5 129").unwrap();
    watch(&mut player, "she is there", |it| {
        it.world().viewer().unwrap().origin().unwrap().y == 2000.5
    });
    let feed = feed_address(&mut server);
    eventually("the feed has her there", || {
        let read = read(&[feed.rsplit(':').next().unwrap(), "sésame"]);
        (read["players"]["Zoë"][0] == 1900.0 && read["players"]["Zoë"][1] == 2000.5).then_some(())
    });
}

#[test]
fn a_spectator_does_not_keep_a_game_from_quitting_when_empty() {
    let mut server = start("+tv_live 1 +sv_timeout 600 +sv_quit_when_empty 0.01");
    let mut player = join(&server, "Ann");
    let mut config = Config::new("Sam");
    config.spectate = true;
    let mut spectator = UdpClient::connect(&server.address.to_string(), config).unwrap();
    see(&mut player, "arena", 1);
    see(&mut spectator, "arena", 1);
    server.process.send("kick Ann");
    server.process.expect("(sv_quit_when_empty)");
    assert!(server.process.wait().success());
}
