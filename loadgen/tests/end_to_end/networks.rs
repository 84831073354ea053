//! Other ways to the server than IPv4 loopback with its endless addresses.

use std::process::Command;

use headwater_testkit::process::{ServerProcess, headwater, loadgen};
use headwater_testkit::tools::{has_ipv6, skip};

use crate::{BRIEF, Generator};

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

/// A network namespace, which goes with its devices when dropped.
struct Namespace(String);

impl Namespace {
    fn create(role: &str) -> Option<Self> {
        let name = format!("headwater-{role}-{}", std::process::id());
        let made = Command::new("ip").args(["netns", "add", &name]).output();
        made.is_ok_and(|made| made.status.success()).then(|| Self(name))
    }

    #[track_caller]
    fn ip(&self, words: &str) {
        let status =
            Command::new("ip").args(["-n", &self.0]).args(words.split_whitespace()).status();
        assert!(status.unwrap().success(), "ip {words}");
    }

    fn inside(&self, command: &Command) -> Command {
        wrapped(&["ip", "netns", "exec", &self.0], command)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        Command::new("ip").args(["netns", "delete", &self.0]).status().ok();
    }
}

#[test]
fn two_namespaces_play_over_veth() {
    let Some((near, far)) = Namespace::create("loadgen").zip(Namespace::create("server")) else {
        let promised = std::env::var_os("CI").is_some() && rustix::process::geteuid().is_root();
        assert!(!promised, "CI runs as root, yet `ip netns add` failed");
        return skip("making network namespaces takes root and iproute2");
    };
    near.ip(&format!("link add veth0 type veth peer name veth0 netns {}", far.0));
    far.ip("address add 10.77.0.1/24 dev veth0");
    for host in 10..22 {
        near.ip(&format!("address add 10.77.0.{host}/24 dev veth0"));
    }
    let ipv6 = has_ipv6();
    if ipv6 {
        far.ip("address add fd77::1/64 dev veth0 nodad");
        (10..22)
            .for_each(|host| near.ip(&format!("address add fd77::{host:x}/64 dev veth0 nodad")));
    }
    near.ip("link set veth0 up");
    far.ip("link set veth0 up");

    let ip = if ipv6 { "::" } else { "0.0.0.0" };
    let options = ["-ip", ip, "-port", "27015", "+sv_trusted_addresses", "10.77.0.0/24,fd77::/64"];
    let _server = ServerProcess::from_command(far.inside(&headwater(options)));
    let run = |words: &str| {
        let command = loadgen(format!("run {BRIEF} --clients 12 {words}").split_whitespace());
        Generator::from_command(near.inside(&command))
    };
    let mut runs =
        vec![(run("10.77.0.1"), 12), (run("10.77.0.1 --source-range 10.77.0.10-10.77.0.21"), 1)];
    if ipv6 {
        runs.push((run("[fd77::1]:27015"), 12));
        runs.push((run("fd77::1 --source-range fd77::a-fd77::15"), 1));
    }
    for (generator, sockets) in runs {
        let ended = generator.exits_with(0);
        assert_eq!(ended.figure("clients.joined"), 12.0);
        assert!(ended.figure("snapshots.received") > 0.0);
        assert_eq!(ended.json()["hosts"][0]["sockets"], sockets);
    }
    run("10.77.0.1 --source-range 10.77.0.15-10.77.0.30")
        .exits_with(1)
        .says(&["10.77.0.22", "not this host's"]);
}
