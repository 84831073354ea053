//! The files in `scripts/deploy`, as far as they can be tried without systemd or a container.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use headwater_testkit::process::{ServerProcess, headwater};
use headwater_testkit::tools::is_installed;
use serde_json::json;

use crate::player::Player;
use crate::sockets::backends;
use crate::start_up::io_option;
use crate::supervisors::Sidecar;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const UNIT: &str = include_str!("../../scripts/deploy/headwater.service");
const GATEWAY_UNIT: &str = include_str!("../../scripts/deploy/headwater-gateway.service");
const NOBODY: u32 = 65_534;

#[test]
fn systemd_accepts_the_units_and_finds_them_hardened() {
    if !is_installed("systemd", Command::new("systemd-analyze").arg("--version")) {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    for (name, unit) in [("headwater", UNIT), ("headwater-gateway", GATEWAY_UNIT)] {
        let (file, installed) = (format!("{name}.service"), format!("/usr/local/bin/{name}"));
        let path = dir.path().join(&file);
        // `verify` wants a program that exists.
        fs::write(&path, unit.replace(&installed, env!("CARGO_BIN_EXE_headwater"))).unwrap();
        for verb in [&["verify"][..], &["security", "--offline=true", "--threshold=20"]] {
            let output = Command::new("systemd-analyze").args(verb).arg(&path).output().unwrap();
            let complaints = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && !complaints.contains(&file), "{output:?}");
        }
    }
}

#[test]
fn the_manual_makes_the_user_to_whom_the_unit_gives_the_game_directory() {
    let setting = |name| UNIT.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let (user, dir) = (setting("User="), setting("StateDirectory="));
    assert_eq!(setting("ExecStartPre="), format!("-+chown -RPh {user}: ${{STATE_DIRECTORY}}"));
    let manual = include_str!("../../docs/deploying.md");
    assert!(manual.contains(&format!("systemd-sysusers --inline 'u {user} ")));
    assert!(manual.contains(&format!("chown -R {user}: /var/lib/{dir}/")));
}

#[test]
fn an_unprivileged_user_can_serve_with_each_back_end() {
    let dir = tempfile::tempdir().unwrap();
    fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
    let program = dir.path().join("headwater");
    // By another process: a child forked here during the copy would keep the file busy.
    let built = env!("CARGO_BIN_EXE_headwater");
    assert!(Command::new("install").arg(built).arg(&program).status().unwrap().success());
    for backend in backends() {
        let mut command = Command::new(&program);
        command
            .args(headwater(["-io", io_option(backend)]).get_args())
            .env_clear()
            .current_dir(&dir);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let server = ServerProcess::from_command(command);
        Player::join(server.address);
        server.quit();
    }
}

#[test]
fn the_seccomp_profile_allows_all_that_a_server_does() {
    let load = "import ctypes; ctypes.CDLL('libseccomp.so.2')";
    if !is_installed("libseccomp", Command::new("python3").args(["-c", load])) {
        return;
    }
    for backend in backends() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let plain = headwater(["-io", io_option(backend), "-metrics", "0", "+rcon_password", "pw"]);
        let mut command = Command::new("python3");
        command.arg(format!("{ROOT}/tests/runtime/confine.py"));
        command.arg(format!("{ROOT}/scripts/deploy/seccomp.json"));
        command.arg(plain.get_program()).args(plain.get_args()).env_remove("NOTIFY_SOCKET");
        command.env("AGONES_SDK_HTTP_PORT", listener.local_addr().unwrap().port().to_string());
        let sidecar = Sidecar::serve(listener);

        let mut server = ServerProcess::from_command(command);
        let status = fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
        assert!(status.contains("Seccomp:\t2"));
        let _player = Player::join(server.address);
        server
            .command("log on; con_logfile console.log; maps *; changelevel plains; status; stats");
        server.command("addip 0 203.0.113.9; writeip; writeip; exec banned_ip.cfg");
        let rcon = headwater::unstable::rcon::RconClient::connect;
        let mut rcon = rcon(server.address, "pw", headwater_testkit::process::TIMEOUT).unwrap();
        assert!(rcon.run("perf").unwrap().contains(&format!("{backend}: ")));
        assert_eq!(server.get("/metrics").0, 200);
        sidecar.expect("POST /health", &json!({}));
        server.quit();
    }
}
