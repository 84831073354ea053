//! The real binary, started the way that launchers and operators start it.

use std::fs;

use headwater_testkit::process::{Process, ServerProcess, binary, headwater};

use crate::game_dir::Install;
use crate::launch_line::words;

/// What each launcher passes, but for the address and port, which must be free ones on loopback.
const LAUNCHERS: [(&str, &str, u16); 5] = [
    (
        "LinuxGSM",
        "-game tf -strictportbind -ip 127.0.0.1 -port 0 +clientport 27005 +tv_port 27020 \
         +map plains +sv_setsteamaccount +servercfgfile mine.cfg -maxplayers 16",
        16,
    ),
    (
        "LinuxGSM for GMod",
        "-game tf -strictportbind -ip 127.0.0.1 -port 0 -tickrate 66 +host_workshop_collection \
         +clientport 27005 +tv_port 27020 +gamemode sandbox +map plains +sv_setsteamaccount \
         +servercfgfile mine.cfg -maxplayers 16 -disableluarefresh",
        16,
    ),
    (
        "Pterodactyl",
        "-game tf -console -port 0 +map plains +ip 127.0.0.1 -strictportbind -norestart \
         +sv_setsteamaccount -tickrate 100 +maxplayers 32 -debug -secure +gamemode sandbox \
         +host_workshop_collection +exec mine.cfg",
        32,
    ),
    (
        "CM2Walki",
        "-game tf -console -autoupdate -steam_dir /steam -steamcmd_script /steam/update.txt \
         -usercon +fps_max 300 -tickrate 66 -port 0 +tv_port 27020 +clientport '' +maxplayers 16 \
         +map plains +sv_setsteamaccount 0 +rcon_password changeme +sv_password '' +sv_region 3 \
         -ip 127.0.0.1 -authkey '' +servercfgfile mine.cfg +mapcyclefile mapcycle_default.txt \
         -insecure -enablefakeip",
        16,
    ),
    (
        "melkortf",
        "-game tf -secured -steam_dir /steam -steamcmd_script /steam/tf2.txt -autoupdate \
         +sv_setsteamaccount '' -ip 127.0.0.1 -port 0 +clientport 27016 -steamport 27018 \
         +tv_port 27020 -strictportbind -norestart -tickrate 200 +sv_pure 1 +map plains \
         +maxplayers 24 +servercfgfile mine.cfg",
        24,
    ),
];

#[test]
fn every_launchers_line_starts_without_a_complaint() {
    let install = Install::with(&[("tf/cfg/mine.cfg", "hostname Mine")]);
    for (launcher, line, slots) in LAUNCHERS {
        let mut command = binary("headwater");
        command.args(words(line)).current_dir(install.path());
        let mut server = ServerProcess::from_command(command);
        let status = server.command("status");
        for expected in ["hostname: Mine\n", "map     : plains ", &format!("({slots} max)")] {
            assert!(status.contains(expected), "{launcher}: {status}");
        }
        let transcript = server.quit();
        let complaints = ["Unknown", "Ignoring", "Usage", "unchanged"];
        assert!(!complaints.iter().any(|it| transcript.contains(it)), "{launcher}: {transcript}");
    }
}

#[test]
fn configs_and_the_launch_line_run_in_srcds_order() {
    let install = Install::with(&[
        ("cfg/autoexec.cfg", "echo step autoexec; sv_gravity 1; sv_friction 1"),
        ("cfg/late.cfg", "echo step config; sv_gravity 3"),
    ]);
    let line = "+map plains +echo step launch +sv_gravity 2 +servercfgfile late.cfg -game";
    let mut server = ServerProcess::from_command(headwater(
        [words(line), vec![install.as_str().into()]].concat(),
    ));
    let steps = server.process.transcript.lines().filter_map(|line| line.strip_prefix("step "));
    assert_eq!(steps.collect::<String>(), "autoexec launch config ", "all before it listens");

    let printed = server.command("sv_gravity 4; changelevel arena; sv_gravity; sv_friction");
    assert!(printed.contains("\"sv_gravity\" = \"3\""), "{printed}");
    assert!(printed.contains("\"sv_friction\" = \"1\""), "{printed}");
}

#[test]
fn slips_get_one_line_each_and_the_server_starts() {
    let server = ServerProcess::start(&["-tickrat", "33", "+hostnme", "x", "+map", "plain"]);
    let transcript = server.quit();
    for line in [
        "Unknown option \"-tickrat\". Did you mean \"-tickrate\"?\n",
        "Unknown command \"hostnme\". Did you mean \"hostname\"?\n",
        "map load failed: plain not found or invalid. Did you mean \"plains\"?\n",
        "Serving arena instead\n",
    ] {
        assert_eq!(transcript.matches(line).count(), 1, "{transcript}");
    }
}

#[test]
fn a_bad_option_value_ends_start_up_with_the_cure() {
    let mut process = Process::spawn(headwater(["-maxplayers", "100000"]));
    assert!(!process.wait().success());
    assert!(process.transcript.contains("from 1 to 65535"), "{}", process.transcript);
}

#[test]
fn a_launch_line_can_do_its_work_and_quit() {
    let install = Install::with(&[]);
    let line = ["-game", install.as_str(), "-condebug", "+find", "changelevel2", "+quit"];
    let mut process = Process::spawn(headwater(line));
    assert!(process.wait().success());
    let copy = fs::read_to_string(install.path().join("console.log")).unwrap();
    assert!(copy.contains("landmark") && process.transcript.contains(&copy), "{copy}");
    assert!(!process.transcript.contains("Listening"), "{}", process.transcript);
}

#[test]
fn net_showudp_traces_both_directions() {
    let mut server = ServerProcess::start(&["+net_showudp", "1"]);
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.send_to(b"\xff\xff\xff\xffTSource Engine Query\0", server.address).unwrap();
    let peer = socket.local_addr().unwrap();
    server.process.expect(&format!("UDP <- {peer}: sz=25 connectionless"));
    server.process.expect(&format!("UDP -> {peer}: sz=9 connectionless"));
}
