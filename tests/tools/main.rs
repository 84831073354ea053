//! The programs that operators use, none of them ours, against the real binary with 300 bots.
//! `scripts/test` installs them.

mod monitoring;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use headwater_testkit::process::{Process, ServerProcess, eventually, loadgen};
use headwater_testkit::tools::{in_project, is_installed, python};
use serde_json::{Value, json};

const BOTS: usize = 300;
const HOSTNAME: &str = "Café <300> & more";
const PASSWORD: &str = "hush-rcon";

fn gamedig() -> PathBuf {
    in_project("target/tools/npm/node_modules/.bin/gamedig")
}

fn tools_are_installed() -> bool {
    is_installed("python-a2s", python().args(["-c", "import a2s"]))
        && is_installed("gamedig", Command::new("test").arg("-x").arg(gamedig()))
        && is_installed("qstat", Command::new("sh").args(["-c", "command -v quakestat"]))
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
fn read_with_python(tool: &str, port: u16, arguments: &[&str]) -> Value {
    let script = in_project("tests/tools/peers/read_with_python.py");
    let text = output(python().arg(script).args([tool, &port.to_string()]).args(arguments));
    serde_json::from_str(&text).unwrap()
}

/// A full server, and what its own console says about it.
struct Crowd {
    server: ServerProcess,
    names: HashSet<String>,
    _bots: Process,
}

impl Crowd {
    fn gather() -> Self {
        let options = "-maxplayers 1000 -tickrate 10 -metrics 127.0.0.1:0 +sv_password hush-join \
                       +sv_tags bots,test +sv_gravity 700 +sv_max_queries_sec 0 +rcon_password";
        let options: Vec<_> = options.split(' ').chain([PASSWORD, "+hostname", HOSTNAME]).collect();
        let mut server = ServerProcess::start(&options);
        let mut bots = loadgen(["run", "--duration", "600s", "--password", "hush-join"]);
        bots.args(["--clients", &BOTS.to_string(), &server.address.to_string()]);
        let bots = Process::spawn(bots);
        let status = eventually("every bot plays", || {
            Some(server.command("status")).filter(|it| it.matches(" active ").count() == BOTS)
        });
        // A change of a cvar makes the answers to queries fresh at once.
        server.command("sv_contact ops");
        Self { server, names: names_in(&status), _bots: bots }
    }

    fn port(&self) -> u16 {
        self.server.address.port()
    }

    /// A query lists 255 players, each once.
    #[track_caller]
    fn check_listed<'a>(&self, names: impl Iterator<Item = &'a str>) {
        let names: HashSet<_> = names.map(str::to_owned).collect();
        assert!(names.len() == 255 && names.is_subset(&self.names), "{names:?}");
    }
}

fn names_in(status: &str) -> HashSet<String> {
    status.lines().filter_map(|row| row.split('"').nth(1)).map(str::to_owned).collect()
}

fn names(players: &Value) -> impl Iterator<Item = &str> {
    players.as_array().unwrap().iter().map(|player| player["name"].as_str().unwrap())
}

#[track_caller]
fn assert_holds(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[key], value, "{key} in {actual}");
    }
}

fn rules() -> Value {
    json!({ "cp": "300", "mp": "1000", "sv_gravity": "700", "sv_password": "1", "sv_contact": "ops" })
}

fn python_a2s_reads_info_players_and_rules(crowd: &Crowd) {
    let read = read_with_python("a2s", crowd.port(), &[]);
    let info = json!({
        "protocol": 17, "server_name": HOSTNAME, "map_name": "arena", "folder": "headwater",
        "app_id": 65535, "player_count": 254, "max_players": 255, "bot_count": 0,
        "server_type": "d", "platform": "l", "password_protected": true, "vac_enabled": false,
        "port": crowd.port(), "keywords": "cp300,mp1000,bots,test",
    });
    assert_holds(&read["info"], info);
    assert_holds(&read["rules"], rules());
    crowd.check_listed(names(&read["players"]));
    assert!(!read.to_string().contains("hush"));
}

fn python_rcon_reads_a_long_status_and_what_follows(crowd: &Crowd) {
    let read = read_with_python("rcon", crowd.port(), &[PASSWORD, "status", "sv_gravity", "stats"]);
    let [status, cvar, stats] = [0, 1, 2].map(|index| read[index].as_str().unwrap());
    assert!(status.starts_with(&format!("hostname: {HOSTNAME}\n")));
    assert!(status.contains("players : 300 humans, 0 bots (1000 max)\n"));
    assert_eq!((names_in(status), crowd.names.len()), (crowd.names.clone(), BOTS));
    assert!(cvar.starts_with("\"sv_gravity\" = \"700\""), "{cvar}");
    assert_eq!(stats.split_whitespace().nth(14), Some("300"), "{stats}");
}

fn gamedig_reads_info_players_and_rules(crowd: &Crowd) {
    let options = "--type protocol-valve --givenPortOnly --requestRules \
                   --socketTimeout 15000 --attemptTimeout 45000";
    let address = crowd.server.address.to_string();
    let text = output(Command::new(gamedig()).args(options.split(' ')).arg(address));
    let read: Value = serde_json::from_str(&text).unwrap();
    let info = json!({
        "name": HOSTNAME, "map": "arena", "password": true, "numplayers": 254, "maxplayers": 255,
    });
    assert_holds(&read, info);
    assert_holds(&read["raw"], json!({ "tags": ["cp300", "mp1000", "bots", "test"] }));
    assert_holds(&read["raw"]["rules"], rules());
    crowd.check_listed(names(&read["players"]));
}

fn qstat_reads_info_players_and_rules(crowd: &Crowd) {
    let address = crowd.server.address.to_string();
    let options = ["-P", "-R", "-xml", "-utf8", "-interval", "10", "-a2s", &address];
    let xml = output(Command::new("quakestat").args(options));
    let (server, players) = xml.split_once("<players>").expect(&xml);
    for element in [
        "status=\"UP\"",
        "&lt;300&gt; &amp; more</name>",
        "<map>arena</map>",
        "<numplayers>254</numplayers>",
        "<maxplayers>255</maxplayers>",
        "<rule name=\"cp\">300</rule>",
        "<rule name=\"sv_gravity\">700</rule>",
    ] {
        assert!(server.contains(element), "{element} in {server}");
    }
    crowd.check_listed(players.split("<name>").skip(1).filter_map(|rest| rest.split('<').next()));
}

fn prometheus_client_parses_the_metrics(crowd: &Crowd) {
    let totals = read_with_python("metrics", crowd.server.metrics_address().port(), &[]);
    let total = |name: &str| totals[format!("headwater_{name}")].as_f64().expect(name);
    assert_eq!(total("players"), BOTS as f64);
    for name in ["tick_duration_seconds_count", "datagrams_received_total", "datagrams_sent_total"]
    {
        assert!(total(name) > 0.0, "{name}");
    }
    assert!(total("datagrams_dropped_total") < total("datagrams_received_total"));
    assert!(!crowd.server.get("/metrics").1.contains("hush"));
}

/// One test, since a crowd takes a while to gather.
#[test]
fn outside_tools_read_a_server_with_300_bots() {
    if !tools_are_installed() {
        return;
    }
    let crowd = Crowd::gather();
    python_a2s_reads_info_players_and_rules(&crowd);
    python_rcon_reads_a_long_status_and_what_follows(&crowd);
    gamedig_reads_info_players_and_rules(&crowd);
    qstat_reads_info_players_and_rules(&crowd);
    prometheus_client_parses_the_metrics(&crowd);
}
