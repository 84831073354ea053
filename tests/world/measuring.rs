//! `net_props`, and the rows of `perf game`. How long anything takes is not judged.

use headwater::Server;
use headwater::client::{UserCommand, Vec3};

use crate::probe::{self, Probe, place, wait};

/// The numbers of the row that starts with these words.
fn row(table: &str, names: &[&str]) -> Vec<f64> {
    let mut rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let words = rows.find(|words| words.starts_with(names)).expect(table);
    words[names.len()..].iter().map(|word| word.trim_end_matches('%').parse().unwrap()).collect()
}

#[test]
fn net_props_accounts_for_the_bits_that_clients_get() {
    let (mut game, clients) = probe::start(["Ann", "Bob"]);
    for client in clients {
        place(&mut game, client, [-1900.0, 500.0, 1.0]);
        game.set_input(client, UserCommand { movement: Vec3::X * 100.0, ..UserCommand::default() });
    }
    wait(&mut game, 1.0);
    let before = game.client(clients[0]).stats();
    game.console("wait; net_props 1.5");
    wait(&mut game, 0.5);
    game.client(clients[0]).send_command("ping").unwrap();
    wait(&mut game, 1.5);
    let (table, after) = (game.console("echo"), game.client(clients[0]).stats());
    assert!(table.contains("over 200 of") && !table.contains("unreadable"), "{table}");
    // Its own and the other's: 7 bits of header, and 20 for each of x and y.
    assert_eq!(row(&table, &["CPlayer", "m_vecOrigin"])[..2], [2.0, 94.0]);
    assert_eq!(row(&table, &["event", "ping"])[0], 0.01);
    // What is left is the channel's header and the envelope, which no game can change.
    let received = (after.bytes_received - before.bytes_received) as f64
        / (after.snapshots - before.snapshots) as f64;
    let overhead = received - row(&table, &["total"])[1] / 8.0;
    assert!((40.0..48.0).contains(&overhead), "{overhead} bytes\n{table}");
}

#[test]
fn perf_game_counts_calls_by_hook() {
    let builder =
        Server::builder(Probe::default()).ip([127, 0, 0, 1]).port(0).cpus("none").shards(2);
    let server = builder.command("bot_add 10").start().unwrap();
    let table = server.command("perf game 0.15").unwrap();
    for hook in ["bots", "movement", "run_command", "player_think"] {
        let [calls, mean, worst] = row(&table, &[hook, "CPlayer"])[..] else { panic!("{table}") };
        assert!(calls == 5.0 && mean > 0.0 && worst >= 0.0, "{table}");
    }
    let total = row(&table, &["total"]);
    assert!(total[2] >= total[1], "the worst tick is below the mean: {table}");
    assert!(server.command("perf game 0").unwrap().contains("up to 600"));
}
