//! The real binary under a host's limits, and over a long life.

use std::process::Command;

use headwater_testkit::process::{Process, ServerProcess, headwater};

use crate::player::Player;
use crate::sockets::backends;
use crate::start_up::io_option;

/// `headwater` with `args`, under a `limit` in the words of `ulimit`.
fn limited(limit: &str, args: &[&str]) -> Command {
    let (server, mut shell) = (headwater(args), Command::new("sh"));
    shell.args(["-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#)]);
    shell.arg(server.get_program()).args(server.get_args());
    shell.env_remove("NOTIFY_SOCKET").env_remove("AGONES_SDK_HTTP_PORT");
    shell
}

#[test]
fn too_few_descriptors_end_start_up_with_the_number_that_is_enough() {
    for (backend, threads) in backends().into_iter().flat_map(|it| [(it, "1"), (it, "4")]) {
        let args =
            ["-io", io_option(backend), "-metrics", "0", "-reactors", threads, "-shards", threads];
        let refusal = |limit: u32| {
            let mut process = Process::spawn(limited(&format!("-n {limit}"), &args));
            assert_eq!(process.wait().code(), Some(1), "{}", process.transcript);
            let cause = format!("the limit (ulimit -n) is {limit}. Raise it to ");
            let (_, cure) = process.transcript.split_once(&cause).expect(&process.transcript);
            cure.split(' ').next().unwrap().parse::<u32>().unwrap()
        };
        let enough = refusal(12);
        assert_eq!(refusal(enough - 1), enough);
        let server = ServerProcess::from_command(limited(&format!("-n {enough}"), &args));
        Player::join(server.address);
        assert_eq!(server.get("/healthz").0, 200);
        server.quit();
    }
}

#[test]
fn level_changes_leave_an_empty_server_s_memory_as_it_was() {
    let mut server =
        ServerProcess::start(&["-shards", "14", "-maxplayers", "20000", "-metrics", "0"]);
    let at_start = server.metric("headwater_process_resident_memory_bytes");
    for _ in 0..20 {
        server.command("changelevel arena");
    }
    assert!(server.command("stats").contains(" 20 "), "every change has happened");
    let at_end = server.metric("headwater_process_resident_memory_bytes");
    assert!(at_end < 1.5 * at_start, "{at_start} bytes became {at_end}");
}

#[test]
fn a_server_that_has_emptied_quits_if_it_is_told_to_and_a_new_one_does_not() {
    let mut server = ServerProcess::start(&["+sv_quit_when_empty", "0.01"]);
    server.command("wait 30");
    let mut player = Player::join(server.address);
    server.command("wait 30");
    server.process.send("kickall");
    player.farewell();
    assert!(server.process.wait().success());
    assert!(server.process.transcript.contains("(sv_quit_when_empty)"));
}
