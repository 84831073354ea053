//! What a host may lack: IPv6, and the outside programs that `scripts/test` installs.

use std::io::Write;
use std::net::{Ipv6Addr, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A path below the repository's root, from any of its packages.
pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("it is in crates/").join(path)
}

/// The interpreter that has the pinned Python packages.
pub fn python() -> Command {
    Command::new(in_project("target/tools/python/bin/python"))
}

/// Whether `check` succeeds. If not, the test should end: it is skipped, or fails where the tools
/// were promised.
pub fn is_installed(tool: &str, check: &mut Command) -> bool {
    let installed = check.output().is_ok_and(|output| output.status.success());
    if !installed {
        let problem = format!("{tool} is not installed; scripts/test installs it");
        let promised = ["CI", "HEADWATER_TEST_TOOLS"].map(std::env::var_os) != [None, None];
        assert!(!promised, "{problem}");
        skip(&problem);
    }
    installed
}

/// Whether this host has `::1`. If not, the caller leaves out its IPv6 cases.
pub fn has_ipv6() -> bool {
    let probe = UdpSocket::bind((Ipv6Addr::LOCALHOST, 0));
    probe.inspect_err(|error| skip(&format!("IPv6 cases, as ::1 cannot be bound: {error}"))).is_ok()
}

/// Runs the calling test again in a network namespace of its own, prepared by the shell command
/// `setup`. Returns true in there. Outside it checks the result, and the test should then end.
pub fn in_own_network(setup: &str) -> bool {
    if std::env::var_os("HEADWATER_TEST_IN_NAMESPACE").is_some() {
        return true;
    }
    let script = format!(r#"PATH=$PATH:/usr/sbin:/sbin; {setup} && exec "$0" --exact "$1""#);
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-c", &script]);
    command.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    let output = command.env("HEADWATER_TEST_IN_NAMESPACE", "1").output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    if stdout.is_empty() && std::env::var_os("CI").is_none() {
        skip(&format!("no such network namespace can be made: {stderr}"));
    } else {
        assert!(stdout.contains(" 1 passed"), "{stdout}{stderr}");
    }
    false
}

/// Not by `eprintln!`, which the test harness would swallow.
pub fn skip(reason: &str) {
    std::io::stderr().write_all(format!("SKIPPED: {reason}\n").as_bytes()).unwrap();
}
