//! Runs that cannot start say why, and what to do about it.

use std::net::UdpSocket;

use headwater_testkit::process::ServerProcess;

use crate::{BRIEF, Generator};

#[test]
fn a_closed_port_and_a_silent_one_are_told_apart() {
    // Holding the port on one address keeps every other test from listening on it everywhere.
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let [closed, mute] =
        ["127.0.0.77", "127.0.0.1"].map(|ip| Generator::start(&format!("run {ip}:{port}")));
    closed.exits_with(1).says(&["nothing is listening", "Start the server"]);
    mute.exits_with(1).says(&["no answer", "firewall"]);
}

#[test]
fn a_wrong_password_ends_the_run_without_trying_every_client() {
    let server = ServerProcess::start(&["+sv_password", "open"]);
    let run = Generator::run(&server, "--clients 1000 --join-rate 5 --password shut").exits_with(1);
    run.says(&["The password is wrong", "--password"]);
}

#[test]
fn a_full_server_ends_the_run_unless_rejects_are_allowed() {
    let server = ServerProcess::start(&["-maxplayers", "4"]);
    let run = Generator::run(&server, &format!("{BRIEF} --clients 10")).exits_with(1);
    run.says(&["The server is full", "-maxplayers"]);
    assert_eq!(run.json()["rejects"]["The server is full."], 6);

    let server = ServerProcess::start(&["-maxplayers", "4"]);
    let run =
        Generator::run(&server, &format!("{BRIEF} --clients 10 --allow-rejects")).exits_with(0);
    assert_eq!((run.figure("clients.joined"), run.figure("clients.rejected")), (4.0, 6.0));
}

#[test]
fn stages_go_on_past_a_full_server_and_count_each_client_once() {
    let (server, dir) = (ServerProcess::start(&["-maxplayers", "2"]), tempfile::tempdir().unwrap());
    let stages =
        "{kind = 'spike', clients = 5, duration = '1s'}, {kind = 'hold', duration = '200ms'},"
            .repeat(2);
    let text = format!(
        "version = 1\nstage = [{{kind = 'hold', clients = 2, duration = '1ms'}}, {stages}]"
    );
    std::fs::write(dir.path().join("a.toml"), text).unwrap();
    let words = format!("--warmup 0s --max-lag 1m --scenario {}/a.toml", dir.path().display());
    let run = Generator::run(&server, &words).exits_with(3);
    assert!((1.0..=3.0).contains(&run.figure("clients.rejected")));
    assert_eq!(run.figure("window.end_unix_ms") - run.figure("window.start_unix_ms"), 2401.0);
    Generator::run(&server, &format!("{words} --threshold populations.x.p99<1s"))
        .exits_with(2)
        .says(&["no population x"]);
}

#[test]
fn per_address_limits_name_their_cure_and_it_works() {
    let mut server = ServerProcess::start(&["+sv_max_clients_per_address", "4"]);
    let words = format!("{BRIEF} --clients 10 --source-range 127.0.0.9");
    Generator::run(&server, &words).exits_with(1).says(&["your address", "sv_trusted_addresses"]);
    server.command("sv_trusted_addresses 127.0.0.9/32");
    assert_eq!(Generator::run(&server, &words).exits_with(0).figure("clients.joined"), 10.0);
}

#[test]
fn mistakes_are_found_before_any_client_starts() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (words, code, cause) in [
        ("--clients many", 2, "--clients"),
        ("--threshold p101<1ms", 2, "no figure"),
        ("--html missing/page.html", 1, "cannot write missing/page.html"),
        ("--scenario none.toml", 2, "cannot read none.toml"),
        ("--tickets /dev/null", 2, "has 0 tickets"),
        ("--cpus 1023", 1, "CPU 1023"),
        ("--source-range ::1", 1, "both be IPv4"),
    ] {
        let run = Generator::start(&format!("run {} {words}", socket.local_addr().unwrap()));
        let run = run.exits_with(code);
        run.says(&[cause]);
        assert_eq!(run.dir.path().read_dir().unwrap().count(), 0, "no empty file is left");
    }
    socket.set_nonblocking(true).unwrap();
    assert!(socket.recv(&mut [0]).is_err(), "nothing was sent");
}
