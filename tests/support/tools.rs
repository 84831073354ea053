//! What a host may lack: IPv6, and the outside programs that `scripts/test` installs.

#![allow(dead_code)]

use std::io::Write;
use std::net::{Ipv6Addr, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A path below the repository's root, from any of its packages.
pub fn in_project(path: &str) -> PathBuf {
    let mut parents = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    parents.find(|dir| dir.join("Cargo.lock").exists()).expect("a workspace").join(path)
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

/// Not by `eprintln!`, which the test harness would swallow.
pub fn skip(reason: &str) {
    std::io::stderr().write_all(format!("SKIPPED: {reason}\n").as_bytes()).unwrap();
}
