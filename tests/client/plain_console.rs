//! The program as a client on pipes, and the blocking library client, against real servers.

use std::net::UdpSocket;

use headwater::client::{Config, ConnectError, UdpClient};
use headwater_testkit::data::shared_data;
use headwater_testkit::process::{Process, ServerProcess, binary, eventually, headwater};
use rustix::process::Signal;
use tempfile::TempDir;

use crate::roam;

fn client_of(server: &ServerProcess, more: &[&str]) -> Process {
    let mut command = binary("headwater");
    command.args(["+connect", &server.address.to_string(), "invite"]).args(more);
    Process::spawn(command)
}

fn quit(mut process: Process) {
    process.send("quit");
    assert!(process.wait().success(), "{}", process.transcript);
}

#[test]
fn the_blocking_client_plays_predicts_and_says_goodbye() {
    let mut server = ServerProcess::start(&["+sv_password", "sesame", "+log", "on"]);
    let target = format!("localhost:{}", server.address.port());
    let mut config = Config::new("walker");
    let refusal = UdpClient::connect(&target, config.clone()).unwrap_err();
    assert!(
        matches!(refusal, ConnectError::Disconnected(_))
            && refusal.to_string().contains("password")
    );

    config.password = "sesame".to_owned();
    let mut client = UdpClient::connect(&target, config).unwrap();
    let start = client.prediction().unwrap().origin;
    (0..60).for_each(|step| client.tick(roam(step)).unwrap());
    assert_ne!(client.prediction().unwrap().origin, start);
    assert!(server.command("status").contains("walker"));
    drop(client);
    server.process.expect("Disconnect by user.");
}

#[test]
fn a_refused_player_sets_the_password_retries_chats_and_leaves() {
    let mut server =
        ServerProcess::start(&["+sv_password", "sesame", "+rcon_password", "boss", "+log", "on"]);
    let mut client = client_of(&server, &["+developer", "1", "+name", "Ann"]);
    client.expect("client_beginconnect");
    assert!(!client.expect("Disconnected: ").contains("#GameUI"));
    client.send("password sesame; retry; say early bird");
    client.expect("client_connected");
    client.expect("Playing arena");
    client.expect("Ann: early bird");

    client.send("passwrd secret");
    client.expect("Did you mean \"password\"?");
    client.send("setpos 0 0 0");
    client.expect("sv_cheats");
    client.send("connect 127.0.0.1:99999");
    client.expect("Cannot find");
    client.send("name Bea");
    eventually("the server has the name", || {
        server.command("status").contains("Bea").then_some(())
    });
    client.send("status");
    client.expect("hostname:");

    client
        .send("rcon_password wrong; rcon echo one; rcon_password boss; rcon echo t wo; echo after");
    client.expect("wrong RCON password");
    client.expect("t wo");
    client.expect("after");
    client.send("say so long; disconnect; say anyone");
    server.process.expect("so long");
    client.expect("Not connected");
    client.send(&format!("rcon_address {}; rcon sv_gravity", server.address));
    client.expect("\"sv_gravity\" = ");
    quit(client);
}

#[test]
fn a_client_outlives_its_input_and_leaves_on_a_signal() {
    let mut server = ServerProcess::start(&["+log", "on"]);
    let mut client = client_of(&server, &[]);
    client.close_stdin();
    client.expect("Playing arena");
    server.command("changelevel plains");
    client.expect("Playing plains");
    client.signal(Signal::TERM);
    assert!(client.wait().success());
    server.process.expect("Disconnect by user.");
}

#[test]
fn a_demo_is_recorded_listed_and_played() {
    let dir = TempDir::new().unwrap();
    let game = dir.path().to_str().unwrap();
    let mut server = ServerProcess::start(&["-game", game]);
    let mut client = client_of(&server, &["-game", game]);
    client.expect("Playing arena");
    client.send("record ../outside; record \"first take\"");
    client.expect("leads outside the game directory");
    eventually("the demo begins", || {
        client.send("say take one; wait 30; echo waited");
        client.expect("waited");
        (dir.path().join("first take.dem").metadata().ok()?.len() > 0).then_some(())
    });
    client.send("say cut");
    client.expect("player: cut");
    client.send("stop; record first take; listdemo first take; echo listed");
    client.expect("Recorded ");
    client.expect("it exists");
    let records = client.expect("entity records: ");
    client.expect("listed");
    assert!(server.command("listdemo \"First Take.DEM\"").contains(&records));

    client.send("playdemo first take");
    client.expect("Disconnected");
    client.expect("player: cut");
    client.expect("The demo has ended.");
    quit(client);
}

#[test]
fn a_server_lists_real_and_damaged_demos_before_its_next_command() {
    let Some(data) = shared_data() else { return };
    let dir = TempDir::new().unwrap();
    let demo = std::fs::read(data.join("wire/small.dem")).unwrap();
    for (name, bytes) in [("whole", &demo[..]), ("cut", &demo[..demo.len() - 500]), ("empty", &[])]
    {
        std::fs::write(dir.path().join(name).with_extension("dem"), bytes).unwrap();
    }
    let game = dir.path().to_str().unwrap();
    let mut server = ServerProcess::start(&["-game", game]);
    let whole = server.command("listdemo whole.dem");
    assert!(
        whole.contains("map: cp_gullywash")
            && whole.ends_with("entity records: 316\nprops: 1464\n")
    );
    let cut = server.command("listdemo cut");
    assert!(cut.contains("entity records: 31") && cut.contains("stopped at frame"), "{cut}");
    assert!(server.command("listdemo empty").contains("not a Source demo"));
    assert!(server.command("listdemo nothing").contains("no such file"));

    let mut once = Process::spawn(headwater(["-game", game, "+listdemo", "whole", "+quit"]));
    assert!(
        once.wait().success() && once.transcript.contains("props: 1464"),
        "{}",
        once.transcript
    );
}

#[test]
fn a_listen_server_is_joined_after_each_map_and_ends_when_the_player_goes_elsewhere() {
    let args =
        ["-listen", "+say", "mine", "+name", "Host", "+sv_password", "sesame", "+map", "plains"];
    let mut host = Process::spawn(headwater(args));
    let banner = host.expect("Listening on ");
    let address = banner.split(' ').nth(2).unwrap().to_owned();
    host.expect("Playing plains");
    host.expect("Host: mine");
    host.send("sv_version");
    host.expect("\"sv_version\" = ");
    host.send("map arena");
    host.expect("Playing arena");
    host.send("changelevel plains");
    host.expect("Playing plains");
    host.send("disconnect; connect localhost");
    host.expect("Playing plains");
    assert_eq!(host.transcript.matches("Connecting to").count(), 3, "{}", host.transcript);
    assert!(UdpSocket::bind(&address).is_err());

    let elsewhere = ServerProcess::start(&["+hostname", "Elsewhere"]);
    host.send(&format!("connect {}", elsewhere.address));
    host.expect("Playing arena on Elsewhere");
    eventually("the local game has let go of its port", || UdpSocket::bind(&address).ok());
    host.send("map arena");
    host.expect("Listening on ");
    assert!(!host.expect("Playing arena").contains("Elsewhere"));
    quit(host);
}
