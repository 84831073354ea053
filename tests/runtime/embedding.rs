//! The public builder, and what becomes of a server whose game panics or hangs.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::thread;

use headwater::deathmatch::Deathmatch;
use headwater::game::{self, Context, Game, LevelSetup, Setup};
use headwater::unstable::console::Launch;
use headwater::unstable::{server, service};
use headwater::{Builder, Error, Server};
use headwater_testkit::process::{ServerProcess, eventually, headwater};
use rustix::process::Signal;

use crate::player::Player;
use crate::supervisors::{Sidecar, Systemd};

fn local(game: impl Game) -> Builder {
    Server::builder(game).ip(Ipv4Addr::LOCALHOST).port(0).cpus("none").game_dir("/nonexistent")
}

/// Plays `arena` well. A change to any other map makes it go wrong, in the way that the map names.
#[derive(Default)]
struct Faulty(std::sync::OnceLock<String>);

impl Game for Faulty {
    type Player = ();
    type Entity = ();
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Faulty"
    }

    fn init(&self, _: &mut Setup<Self>) {}

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) {}

    fn prepare_level(&self, map: &str, file: PathBuf) -> Result<PathBuf, String> {
        match map {
            "arena" => return Ok(file),
            "panic_here" => panic!("the game is at fault"),
            "panic_aside" => drop(thread::spawn(|| panic!("the game is at fault"))),
            _ => drop(self.0.set(map.to_owned())),
        }
        Err("no such map".to_owned())
    }

    fn player_think(&self, _: &mut game::Player<()>, _: &mut Context<'_, Self>) {
        while let Some(fault) = self.0.get() {
            assert!(fault == "hang_in_tick", "the game is at fault");
            thread::park();
        }
    }
}

#[test]
fn two_servers_share_a_process_and_leave_their_ports_free() {
    let (printed, output) = mpsc::channel();
    let first = local(Deathmatch::default()).command("hostname first");
    let first =
        first.on_output(move |text| printed.send(text.to_owned()).unwrap()).start().unwrap();
    let second = local(Deathmatch::default()).command("map plains").max_players(2).tick_rate(20.0);
    let second = second.start().unwrap();
    let addresses = [first.local_addr(), second.local_addr()];
    let players = addresses.map(Player::join);

    assert_eq!(first.command("echo one; wait 2; echo two").unwrap().split_whitespace().count(), 2);
    assert!(first.command("hostname").unwrap().contains("first"));
    assert!(!second.command("hostname").unwrap().contains("first"));
    first.submit("echo aloud; quit").unwrap();
    first.wait().unwrap();
    assert!(second.is_running());
    drop(second);

    let output: String = output.try_iter().collect();
    assert!(output.contains("Listening on") && output.contains("aloud"), "{output}");
    assert!(!output.lines().any(|line| line.trim() == "two"), "{output}");
    for (mut player, address) in players.into_iter().zip(addresses) {
        assert_eq!(player.farewell(), "Server shutting down");
        eventually("the port is free", || UdpSocket::bind(address).ok());
    }
}

#[test]
fn the_builder_refuses_what_the_launch_line_would() {
    let game = || local(Deathmatch::default());
    for (builder, name) in [
        (game().max_players(0), "maxplayers"),
        (game().tick_rate(f64::NAN), "tickrate"),
        (game().shards(0), "shards"),
        (game().reactors(257), "reactors"),
    ] {
        assert!(matches!(builder.start(), Err(Error::BadOption { option, .. }) if option == name));
    }
    assert!(matches!(game().command("quit").start(), Err(Error::Stopped)));
}

#[test]
fn a_panic_ends_an_embedded_server_with_an_error() {
    for (map, culprit) in [("panic_in_tick", "shard-"), ("panic_here", "control")] {
        let server = local(Faulty::default()).shards(3).start().unwrap();
        let _player = Player::join(server.local_addr());
        server.submit(&format!("changelevel {map}")).unwrap();
        eventually("commands fail", || server.command("echo").err());
        let error = server.wait().unwrap_err().to_string();
        assert!(error.starts_with(&format!("thread {culprit}")), "{error}");
        assert!(error.ends_with("panicked: the game is at fault"), "{error}");
    }
}

/// This test binary again, as the `main` of [`Faulty`].
fn faulty_process() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "embedding::faulty_main", "--ignored", "--nocapture", "--quiet"]);
    command.env("FAULTY_MAIN", "1").env_remove("NOTIFY_SOCKET").env_remove("AGONES_SDK_HTTP_PORT");
    command
}

#[test]
#[ignore = "the child process of other tests"]
fn faulty_main() {
    if std::env::var_os("FAULTY_MAIN").is_some() {
        let options = headwater(["-shards", "2", "-metrics", "0"]);
        let launch = Launch::parse(options.get_args().map(|word| word.to_string_lossy())).unwrap();
        let status = service::run(server::rules_of(Faulty::default()), launch);
        std::process::exit(i32::from(status == ExitCode::FAILURE));
    }
}

#[test]
fn a_panic_on_any_thread_ends_the_process() {
    for map in ["panic_in_tick", "panic_here", "panic_aside"] {
        let mut server = ServerProcess::from_command(faulty_process());
        let _player = Player::join(server.address);
        server.process.send(&format!("changelevel {map}"));
        assert!(server.process.expect("Error: thread ").ends_with("the game is at fault"));
        assert_eq!(server.process.wait().code(), Some(1));
    }
}

#[test]
fn a_tick_that_hangs_fails_every_health_check_and_cannot_block_the_exit() {
    let dir = tempfile::tempdir().unwrap();
    let systemd = Systemd::listen(&dir.path().join("notify"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = faulty_process();
    command.env("NOTIFY_SOCKET", dir.path().join("notify"));
    command.env("AGONES_SDK_HTTP_PORT", listener.local_addr().unwrap().port().to_string());
    let sidecar = Sidecar::serve(listener);
    let mut server = ServerProcess::from_command(command);
    let _player = Player::join(server.address);

    server.command("changelevel hang_in_tick");
    let why =
        eventually("it is unhealthy", || Some(server.get("/healthz")).filter(|it| it.0 == 503));
    assert!(why.1.starts_with("shard-"), "{why:?}");
    assert_eq!(server.get("/readyz").0, 503);
    assert!(!systemd.expect("has stalled").contains("WATCHDOG"));
    assert!(server.command("echo alive").contains("alive"));

    sidecar.forget();
    server.process.signal(Signal::TERM);
    let before = sidecar.expect("POST /shutdown", &serde_json::json!({}));
    // Two were due since then. One may have been under way.
    assert!(before.iter().filter(|line| *line == "POST /health").count() < 2, "{before:?}");
    server.process.expect("does not respond");
    assert_eq!(server.process.wait().code(), Some(1));
}
