//! Ordinary mistakes, none of which may leave the real server open in silence or print a password.

use headwater_testkit::data::shared_data;
use headwater_testkit::process::ServerProcess;
use rustix::process::Signal;

use crate::game_dir::Install;

fn password(server: &mut ServerProcess) -> String {
    server.command("sv_password").split('"').nth(3).unwrap().to_owned()
}

#[test]
fn a_password_on_the_launch_line_is_set_or_warned_of_and_never_printed() {
    for (line, set, warning) in [
        ("+sv_password -Hunter2", "-Hunter2", "starts with -"),
        ("+sv_password +Hunter2 +map plains", "+Hunter2", "starts with +"),
        ("+sv_password -console", "", "+sv_password has no value"),
        ("+sv_password +heartbeat", "", "+sv_password has no value"),
        ("+rcon_password -Hunter2", "", "Ignoring +rcon_password"),
        ("+hostname Event +sv_password=Hunter2!", "", "sv_password is unchanged"),
        ("-sv_password Hunter2", "", "is set by \"+sv_password\""),
        ("-maxplayers 8 sv_password Hunter2", "", "Ignoring \"sv_password\""),
        ("+sv_pasword Hunter2", "", "Did you mean \"sv_password\""),
        ("-game evv", "", "\"evv\" does not exist"),
    ] {
        let mut server = ServerProcess::start(&Vec::from_iter(line.split(' ')));
        let printed = server.process.transcript.clone();
        assert!(
            printed.contains(warning) && !printed.to_lowercase().contains("hunter2"),
            "{printed}"
        );
        assert_eq!(password(&mut server), set, "{line}");
    }
}

#[test]
fn a_password_in_a_config_that_is_not_read_as_meant_is_warned_of_by_its_line() {
    let doubtful = [
        "= hunter2",
        "=hunter2",
        "ab//hunter2",
        "ab;hunter2",
        "'hunter2'",
        "“hunter2”",
        "hunter2 # the password",
        "\"hunter2 // the password",
        "\"ab\" hunter2",
    ];
    let clear =
        ["hunter2", "hunter2 // the password", "\"= ab//c;d e\"//note", "hunter2;sv_lan 0", "\"\""];
    let config: String =
        doubtful.iter().chain(&clear).map(|it| format!("rcon_password {it}\n")).collect();
    let install = Install::with(&[("cfg/server.cfg", &config)]);
    let printed = ServerProcess::start(&["-game", install.as_str()]).quit();
    let lines = printed
        .split("(cfg/server.cfg:")
        .skip(1)
        .map(|rest| rest.split(')').next().unwrap().parse::<usize>().unwrap());
    assert!(lines.eq(1..=doubtful.len()) && !printed.contains("hunter2"), "{printed}");
}

#[test]
fn a_config_in_the_wrong_place_is_pointed_out() {
    for stray in ["server.cfg", "cfg/server.cfg.txt"] {
        let install = Install::with(&[(stray, "sv_password x")]);
        let printed = ServerProcess::start(&["-game", install.as_str()]).quit();
        assert!(printed.contains(&format!("{stray} is not run")), "{printed}");
    }
}

#[test]
fn unknown_commands_get_one_summary_once_and_no_harmful_suggestion() {
    let config =
        "mp_flashlight 0\nsv_allow_votes x\nsv_minunlag 0\nsv_pasword x\nbot_quota 4\nbot_quota 5";
    let install = Install::with(&[("cfg/server.cfg", config)]);
    let mut server = ServerProcess::start(&["-game", install.as_str()]);
    server.command("changelevel plains");
    assert!(
        server.command("developer 1; exec server").contains("\"bot_quota\" (cfg/server.cfg:6)")
    );
    let unknown = server.process.transcript.lines().filter(|line| line.contains("Unknown"));
    assert_eq!(
        Vec::from_iter(unknown)[..3],
        [
            "Unknown command \"sv_pasword\". Did you mean \"sv_password\"? (cfg/server.cfg:4)",
            "Unknown commands were skipped (developer 1 shows where): bot_quota, mp_flashlight, sv_allow_votes, sv_minunlag",
            "Unknown command \"mp_flashlight\" (cfg/server.cfg:1)",
        ]
    );
}

#[test]
fn real_configs_together_cost_one_line() {
    let Some(data) = shared_data() else { return };
    let files = std::fs::read_dir(data.join("cfg")).unwrap().map(|entry| entry.unwrap().path());
    let configs = files.filter(|path| path.to_str().unwrap().ends_with(".server.cfg"));
    let all: String = configs.map(|path| std::fs::read_to_string(path).unwrap() + "\n").collect();
    let install = Install::with(&[("cfg/server.cfg", &all)]);
    let mut server = ServerProcess::start(&["-game", install.as_str()]);
    server.command("changelevel plains");
    let printed = server.quit();
    assert_eq!(printed.matches("Unknown command").count(), 1, "{printed}");
}

#[test]
fn a_script_that_runs_for_minutes_holds_up_neither_rcon_nor_the_end() {
    let install = Install::with(&[("cfg/slow.cfg", &"find zz\n".repeat(1_000_000))]);
    let mut server = ServerProcess::start(&["-game", install.as_str(), "+rcon_password", "pw"]);
    server.process.send("exec slow; exec slow; exec slow; hostname finished");
    server.process.expect("0 total");
    let timeout = headwater_testkit::process::TIMEOUT;
    let mut remote =
        headwater::unstable::rcon::RconClient::connect(server.address, "pw", timeout).unwrap();
    assert!(!remote.run("hostname").unwrap().contains("finished"));
    server.process.signal(Signal::TERM);
    assert!(server.process.wait().success());
}
