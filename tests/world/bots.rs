//! Bots as players, and deathmatch's own.

use headwater::client::Config;
use headwater::deathmatch::Deathmatch;
use headwater::testing::Match;
use headwater_testkit::process::{ServerProcess, eventually};

use crate::probe::wait;

#[test]
fn deathmatch_bots_roam_and_fight_and_a_client_sees_them_as_bots() {
    let mut game =
        Match::builder(Deathmatch::default()).shards(2).max_players(9).command("bot_add 8").start();
    let ann = game.join("Ann");
    let start = game.players();
    wait(&mut game, 60.0);
    let bots = start.iter().zip(game.players()).take(8);
    assert!(
        bots.clone().all(|(before, now)| before.1.body.origin.distance(now.1.body.origin) > 10.0)
    );
    assert!(bots.map(|(_, now)| now.1.score).sum::<i32>() > 10);
    let world = game.client(ann).world();
    assert_eq!(
        world.players().filter(|it| world.player(it.index()).unwrap().id == "BOT").count(),
        8
    );

    assert!(game.console("bot_add 2").contains("Added 0 of 2 bots: the server is full"));
    game.console("changelevel plains");
    game.run_until(|game| game.client(ann).is_in_game());
    assert_eq!(game.players().len(), 9);
    assert!(game.console("bot_kick; bot_add 8").contains("Added 8 bots"));
    game.console("bot_kick");
    let bob = game.connect(Config::new("Bot 1"));
    game.run_until(|game| game.client(bob).is_in_game());
    assert_eq!(game.players().len(), 2);
}

#[test]
fn an_operator_counts_and_kicks_bots_and_no_filter_or_shutdown_minds_them() {
    let mut server = ServerProcess::start(&["+log", "on", "+bot_add", "3", "+sv_filterban", "0"]);
    let status = server.command("status");
    assert!(status.contains("0 humans, 3 bots"), "{status}");
    assert!(
        status.contains(
            "#      2 \"Bot 2\"             BOT                                     active\n"
        ),
        "{status}"
    );
    assert!(server.command("banid 0 2").contains("is a bot"));
    assert!(server.command("bot_add many").contains("bot_add [N]"));
    server.process.send("kick Bot 2");
    server.process.expect("\"Bot 2<2><BOT><Unassigned>\" disconnected");
    eventually("it is gone", || {
        server.command("status").contains("0 humans, 2 bots").then_some(())
    });
    assert!(server.command("perf game 0.1").contains("bots             CPlayer"));
    server.process.send("sv_shutdown");
    assert!(server.process.wait().success());
}
