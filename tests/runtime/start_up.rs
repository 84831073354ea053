//! Back ends, addresses and layouts, and the start-ups that are refused.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::{fs, thread};

use headwater_testkit::process::{Process, ServerProcess, binary, eventually, headwater};
use headwater_testkit::tools::has_ipv6;
use headwater_udp::Backend;
use headwater_udp::cpus::CpuList;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::player::Player;
use crate::sockets::backends;

pub fn io_option(backend: Backend) -> &'static str {
    if backend == Backend::Uring { "uring" } else { "mmsg" }
}

/// The exit status and the output of a server that does not start.
fn refusal(command: Command) -> (Option<i32>, String) {
    let mut process = Process::spawn(command);
    let status = process.wait();
    assert!(!process.transcript.contains("Listening on"), "{}", process.transcript);
    (status.code(), process.transcript.clone())
}

/// Runs `scenario` on a thread that, with its children, is refused io_uring as Docker refuses it.
fn without_io_uring(scenario: impl FnOnce() + Send + 'static) {
    let calls = [libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register];
    let rules = BTreeMap::from(calls.map(|call| (call, Vec::new())));
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture).unwrap();
    let confined = thread::spawn(move || {
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        scenario();
    });
    confined.join().unwrap();
}

#[test]
fn by_default_players_join_at_any_address_of_either_family() {
    let ipv6 = has_ipv6();
    for backend in backends() {
        let mut command = binary("headwater");
        command.args(["-port", "0", "-reactors", "2", "-shards", "2", "-io", io_option(backend)]);
        let server = ServerProcess::from_command(command);
        let port = server.address.port();
        let banner = &server.banner;
        assert!(banner.starts_with(&format!("Listening on 0.0.0.0:{port} ")), "{banner}");
        assert!(!ipv6 || banner.contains(&format!(" and [::]:{port} ")), "{banner}");
        assert!(banner.contains(&format!(" with {backend}, 2 reactors")), "{banner}");
        let ips = ["127.0.0.1", "127.3.2.1"].into_iter().chain(ipv6.then_some("::1"));
        let players: Vec<_> =
            ips.map(|ip| Player::join(SocketAddr::new(ip.parse().unwrap(), port))).collect();
        server.quit();
        for mut player in players {
            assert_eq!(player.farewell(), "Server shutting down");
        }
    }
}

#[test]
fn where_io_uring_is_blocked_auto_says_so_and_serves_and_uring_is_refused() {
    without_io_uring(|| {
        let ip = if has_ipv6() { "[::1]" } else { "127.0.0.1" };
        let server = ServerProcess::start(&["-ip", ip]);
        assert!(server.banner.starts_with(&format!("Listening on {ip}:")), "{}", server.banner);
        assert!(server.banner.contains("with mmsg"), "{}", server.banner);
        Player::join(server.address);
        assert!(server.quit().contains("Falling back to mmsg: io_uring is blocked"));

        let (status, output) = refusal(headwater(["-io", "uring"]));
        assert_eq!(status, Some(1));
        assert!(output.contains("seccomp") && output.contains("-io mmsg"), "{output}");
    });
}

#[test]
fn too_little_locked_memory_means_mmsg() {
    let mut command = Command::new("sh");
    let server = headwater([""; 0]);
    command.args(["-c", r#"ulimit -l 64 && exec "$@""#, "sh"]);
    command.arg(server.get_program()).args(server.get_args());
    command.env_clear();
    let server = ServerProcess::from_command(command);
    assert!(server.banner.contains("with mmsg"), "{}", server.banner);
    assert!(server.quit().contains("Falling back to mmsg"));
}

#[test]
fn a_taken_port_is_refused_and_is_free_again_at_once_after_a_kill() {
    // Another test may be handed the freed port. Starting over, unlike waiting, keeps "at once".
    assert!((0..5).any(|_| a_successor_gets_the_port()));
}

fn a_successor_gets_the_port() -> bool {
    let first = ServerProcess::start(&["-reactors", "2"]);
    let port = first.address.port().to_string();
    let (status, output) = refusal(headwater(["-port", &port, "-reactors", "2"]));
    assert_eq!(status, Some(1));
    assert!(output.contains("already in use") && output.contains("-port"), "{output}");
    Player::join(first.address);

    drop(first);
    let mut successor = Process::spawn(headwater(["-port", &port]));
    successor.expect(&format!("127.0.0.1:{port}")).contains("Listening on")
}

#[test]
fn help_and_version_are_answered_without_starting_a_server() {
    let version = format!("headwater {}\n", env!("CARGO_PKG_VERSION"));
    for dashes in ["-", "--"] {
        assert_eq!(refusal(headwater([format!("{dashes}version")])), (Some(0), version.clone()));
        let (status, help) = refusal(headwater([format!("{dashes}help")]));
        assert_eq!(status, Some(0));
        for option in ["-port", "-maxplayers", "-tickrate", "-shards", "-version"] {
            assert!(help.contains(option), "no {option} in:\n{help}");
        }
    }
}

#[test]
fn each_refusal_names_the_cause_and_the_cure() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = listener.local_addr().unwrap().to_string();
    for (args, status, words) in [
        (["-cpus", "1023"], 2, "may not use CPU 1023. Choose from"),
        (["-cpus", "3-1"], 2, "runs backwards"),
        (["-io", "epoll"], 2, "give auto, uring, mmsg or xdp"),
        (["-nap", "NaN"], 2, "give 0 to 100 milliseconds"),
        (["-tickrate", "5"], 2, "10 to 1000"),
        (["-metrics", "yes"], 2, "such as 127.0.0.1:9100"),
        (["-pidfile", "no/such/dir"], 2, "a file that can be written"),
        (["-metrics", &taken], 1, "choose another port with -metrics"),
        (["-ip", "203.0.113.77"], 1, "this machine has no such address"),
    ] {
        let mut process = Process::spawn(headwater(args));
        assert_eq!(process.wait().code(), Some(status), "{args:?}");
        assert!(process.transcript.contains(words), "{args:?}: {}", process.transcript);
    }
}

#[test]
fn every_thread_keeps_to_the_cpus_that_were_given() {
    let cpu = CpuList::allowed().unwrap().as_slice().last().unwrap().to_string();
    let mut server = ServerProcess::start(&["-cpus", &cpu, "-metrics", "0"]);
    assert!(server.banner.contains(&format!("1 reactor on CPU {cpu}, 1 shard on CPU {cpu}")));
    server.command("echo");
    let strays = || {
        let tasks = fs::read_dir(format!("/proc/{}/task", server.process.id())).unwrap();
        let tasks =
            tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
        let strays =
            tasks.filter(|status| !status.contains(&format!("Cpus_allowed_list:\t{cpu}\n")));
        strays.count()
    };
    eventually("no thread may run elsewhere", || (strays() == 0).then_some(()));
}

#[test]
fn start_up_prints_the_map_the_slots_and_the_game_directory() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path().to_str().unwrap();
    let server = ServerProcess::start(&["-game", dir, "-maxplayers", "12", "+map", "plains"]);
    let expected = format!("Map: plains; slots: 12; game directory: {dir}\n");
    assert!(server.process.transcript.contains(&expected), "{}", server.process.transcript);
    server.quit();
}
