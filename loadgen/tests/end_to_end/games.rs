//! What a game's own load needs: tickets, typed commands, and bots in its own code.

use std::process::ExitCode;
use std::sync::mpsc::{Sender, channel};

use headwater_loadgen::Bot;
use headwater_loadgen::client::{Client, Config, Event, UserCommand};
use headwater_testkit::process::ServerProcess;
use tempfile::TempDir;

use crate::{BRIEF, Generator};

#[test]
fn tickets_from_a_file_serve_run_after_run() {
    let dir = TempDir::new().unwrap();
    let mut server =
        ServerProcess::start(&["-game", dir.path().to_str().unwrap(), "-tickrate", "20"]);
    let tickets = ["ann", "bob", "cy"].map(|subject| {
        let printed = server.command(&format!("maketicket {subject}"));
        printed.lines().find(|line| line.starts_with("ey")).unwrap().to_owned()
    });
    let file = dir.path().join("tickets.txt");
    std::fs::write(&file, tickets.join("\r\n")).unwrap();
    server.command("sv_ticket_keys issuer.jwks; sv_require_ticket 1");

    let words = format!("{BRIEF} --clients 3");
    Generator::run(&server, &format!("{words} --encrypt")).exits_with(1).says(&["--tickets"]);
    let run = Generator::run(&server, &format!("{words} --repeat 2 --tickets {}", file.display()))
        .exits_with(0);
    assert_eq!(run.figure("clients.joined"), 3.0);
    assert!(!run.json().to_string().contains(&tickets[0]), "no ticket is saved");

    let search = format!(
        "capacity {} {BRIEF} --from 2 --threshold p99<60s --tickets {}",
        server.address,
        file.display()
    );
    Generator::start(&search).exits_with(0).says(&["holds at least 3 clients"]);
}

/// Stands still, and passes on what it hears.
struct Listener(Sender<String>);

impl Bot for Listener {
    fn configure(&mut self, config: &mut Config) {
        config.name = "Listener".into();
    }

    fn next_command(&mut self, _: &mut Client, command: &mut UserCommand) {
        *command = UserCommand::default();
    }

    fn handle_event(&mut self, event: Event) {
        self.0.send(format!("{event:?}")).unwrap();
    }
}

#[test]
fn a_games_own_bots_play_beside_the_built_in_ones_and_are_reported() {
    let (server, dir) = (ServerProcess::start(&["-tickrate", "20"]), TempDir::new().unwrap());
    let [scenario, json] =
        ["mix.toml", "report.json"].map(|it| dir.path().join(it).display().to_string());
    let text = "version = 1\n[[population]]\nname = 'own'\nshare = '50%'\n\
                [[population]]\nname = 'usual'\nevery = ['1s:say I am {n}']";
    std::fs::write(&scenario, text).unwrap();
    let words = format!(
        "loadgen run {} --warmup 0s --duration 3s --max-lag 1m --clients 2 --scenario {scenario} --json {json}",
        server.address
    );
    let (sender, heard) = channel();
    let status = headwater_loadgen::main_with(words.split_whitespace(), move |_, population| {
        if population == "own" { Some(Box::new(Listener(sender.clone()))) } else { None }
    });
    assert_eq!(status, ExitCode::SUCCESS);
    assert!(heard.try_iter().any(|event| event.contains("I am 1")));
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
    let [own, usual] = ["own", "usual"].map(|it| &report["populations"][it]);
    assert!(
        own["bots"]["mean_speed"] == 0.0 && usual["bots"]["mean_speed"].as_f64() > Some(0.0),
        "{own}"
    );
    assert!(own["latency_ms"]["p50"].as_f64() > Some(0.0));
}
