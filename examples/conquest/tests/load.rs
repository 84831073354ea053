//! The game under its scenario file, on a real server.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use headwater::Server;
use headwater::client::Client;
use headwater_loadgen::Bot;

use super::*;

static HAS_BOUGHT: AtomicBool = AtomicBool::new(false);

/// Does only what the scenario says, and sees what comes of it.
struct Witness;

impl Bot for Witness {
    fn next_command(&mut self, client: &mut Client, _: &mut UserCommand) {
        let is_cloaked = client.world().viewer().and_then(|me| me.int("m_bCloaked")) == Some(1);
        HAS_BOUGHT.fetch_or(is_cloaked, Relaxed);
    }
}

#[test]
fn its_scenario_logs_in_buys_and_shows_the_bad_network_apart() {
    let dir = TempDir::new().unwrap();
    let path = |name: &str| dir.path().join(name).display().to_string();
    let builder = Server::builder(Conquest::new(path("conquest.db").into())).game_dir(dir.path());
    let server =
        builder.ip([127, 0, 0, 1]).port(0).cpus("none").shards(1).tick_rate(20.0).start().unwrap();
    let ticket = |number| server.command(&format!("maketicket soldier{number}")).unwrap();
    let ticket = |number| ticket(number).lines().next().unwrap().to_owned() + "\n";
    std::fs::write(path("tickets.txt"), String::from_iter((0..50).map(ticket))).unwrap();
    server.command("sv_ticket_keys issuer.jwks; sv_require_ticket 1").unwrap();
    // A tenth of the clients, since other tests run beside this one.
    std::fs::write(
        path("load.toml"),
        include_str!("../load.toml").replace("00\nduration", "0\nduration"),
    )
    .unwrap();

    let [scenario, tickets, json] = ["load.toml", "tickets.txt", "report.json"].map(path);
    let words = format!(
        "loadgen run {} --max-lag 1m --scenario {scenario} --tickets {tickets} --json {json}",
        server.local_addr()
    );
    let witness = |number, _: &str| (number == 0).then(|| Box::new(Witness) as Box<dyn Bot>);
    assert_eq!(headwater_loadgen::main_with(words.split_whitespace(), witness), ExitCode::SUCCESS);
    server.stop().unwrap();

    assert!(HAS_BOUGHT.load(Relaxed));
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
    let [wired, mobile] = ["wired", "mobile"].map(|it| &report["populations"][it]);
    assert_eq!([wired, mobile].map(|it| it["clients"]["requested"].as_u64()), [Some(40), Some(10)]);
    assert!(
        mobile["latency_ms"]["p50"].as_f64() > Some(150.0)
            && mobile["down"]["loss"].as_f64() > Some(0.0)
    );
    assert!(wired["script"]["presses"].as_u64() > Some(0) && report["combat"]["shots"].is_null());
}
