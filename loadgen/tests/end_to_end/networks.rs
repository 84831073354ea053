//! Other ways to the server than IPv4 loopback with its endless addresses.

use std::process::Command;

use headwater_testkit::process::{ServerProcess, loadgen};
use headwater_testkit::veth::Pair;

use crate::{BRIEF, Ended, Generator};

/// `command`, run by the program that `wrapper` starts.
fn wrapped(wrapper: &[&str], command: &Command) -> Command {
    let mut outer = Command::new(wrapper[0]);
    outer.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    command.get_envs().for_each(|(removed, _)| _ = outer.env_remove(removed));
    outer
}

#[test]
fn loopback_clients_need_no_open_files_and_others_say_so() {
    let server = ServerProcess::start(&["-tickrate", "10"]);
    let run = |words: &str| {
        let command = loadgen(
            format!("run {} {BRIEF} --clients 200 {words}", server.address).split_whitespace(),
        );
        Generator::from_command(wrapped(
            &["sh", "-c", r#"ulimit -n 64 && exec "$0" "$@""#],
            &command,
        ))
    };
    run("--socket-per-client").exits_with(1).says(&["open files", "--source-range"]);
    assert_eq!(run("").exits_with(0).figure("clients.joined"), 200.0);
}

/// Has 12 clients join a server across `pair` in each way that they can have addresses.
fn play_in_every_form(pair: &Pair, server: &ServerProcess, words: &str) -> Vec<Ended> {
    pair.clients.shell(
        "for host in $(seq 10 21); do
             ip address add 198.18.0.$host/16 dev clients
             ip address add fd00:18::1:$host/64 dev clients nodad
         done
         for host in a b c d e f; do ip address add fd00:18::1:1$host/64 dev clients nodad; done",
    );
    let port = server.address.port();
    let forms = [
        (format!("198.18.0.1:{port}"), 12),
        (format!("198.18.0.1:{port} --source-range 198.18.0.10-198.18.0.14"), 12),
        (format!("198.18.0.1:{port} --source-range 198.18.0.10-198.18.0.21"), 1),
        (format!("[fd00:18::1]:{port}"), 12),
        (format!("[fd00:18::1]:{port} --source-range fd00:18::1:10-fd00:18::1:1b"), 1),
    ];
    let play = |(form, sockets)| {
        let words = format!("run {BRIEF} --clients 12 {form} {words}");
        let ended = pair.clients.enter(|| Generator::start(&words).exits_with(0));
        assert_eq!(ended.figure("clients.joined"), 12.0);
        assert!(ended.figure("snapshots.received") > 0.0);
        assert_eq!(ended.json()["hosts"][0]["sockets"], sockets);
        ended
    };
    forms.map(play).into()
}

#[test]
fn two_namespaces_play_over_veth() {
    let Some(pair) = Pair::new(1) else { return };
    let server = pair.serve("-io auto -ip ::");
    play_in_every_form(&pair, &server, "");
    let words = "run 198.18.0.1 --clients 12 --source-range 198.18.0.15-198.18.0.30";
    let ended = pair.clients.enter(|| Generator::start(words).exits_with(1));
    ended.says(&["198.18.0.22", "not this host's"]);
}

/// The server is on kernel sockets, which verify the generator's checksums.
#[test]
fn by_af_xdp_only_the_first_datagrams_pass_through_the_kernel() {
    let Some(pair) = Pair::new(2) else { return };
    let server = pair.serve("-io auto -ip ::");
    let runs = play_in_every_form(&pair, &server, "--io xdp");
    for ended in &runs {
        assert_eq!(ended.json()["hosts"][0]["io"], "AF_XDP (clients, copy mode, 2 queues)");
        assert!(ended.figure("latency_ms.p50") > 0.0);
    }
    // A probe and its answer, and at most each client's requests until one is answered.
    let [received, sent] = pair.clients.kernel_datagrams();
    assert!(received == runs.len() as u64 && sent < 40 * received, "{received}, {sent}");
    assert!(pair.server.kernel_datagrams()[0] > 4 * sent);
    assert!(!pair.clients.shell("ip link show clients").contains("xdp"));
}

#[test]
fn af_xdp_says_that_loopback_will_not_do() {
    Generator::start("run 127.0.0.1:9 --io xdp").exits_with(1).says(&["loopback", "--io mmsg"]);
}
