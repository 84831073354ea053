//! The example game, by its rules and under `loadgen`.

#[allow(dead_code, reason = "its main")]
#[path = "../../examples/gold_rush.rs"]
mod gold_rush;

use headwater::client::{Map, buttons};
use headwater_testkit::process;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;

use self::gold_rush::GoldRush;
use crate::stage::{self, Direction};

#[test]
fn gold_is_found_stolen_and_banked() {
    let mut game = VirtualMatch::new(stage::server(GoldRush, 2, 8), 1, LinkConditions::PERFECT);
    game.server.command("map arena setpos 700 0 1");
    game.wait(0.2);
    game.fill(2);
    let arena = Map::builtin("arena").unwrap();
    let [bank, coin] = [0, 1].map(|n| arena.spawn_points()[n].origin);
    // This game has no `setpos`, so they walk.
    let walk = |game: &mut VirtualMatch, n: usize, goal: glam::Vec3| {
        game.run_until(|game| {
            let (way, now) = ((goal - game.origin(n)).truncate(), game.server.now);
            let (angles, movement) =
                (glam::Vec3::Y * (way.to_angle().to_degrees() + 3.0), glam::Vec3::X * 300.0);
            game.client(n).queue_command(
                now,
                headwater::client::UserCommand { angles, movement, ..Default::default() },
            );
            way.length() < 10.0
        });
        game.wait(0.3);
    };
    walk(&mut game, 0, coin);
    walk(&mut game, 1, coin - glam::Vec3::X * 100.0);
    let (found, own) = (game.own(0, "m_nGold"), game.own(1, "m_nGold"));
    assert!(found > 0);
    let way = (game.origin(0) - game.origin(1)).truncate();
    game.press(1, buttons::ATTACK, way.to_angle().to_degrees());
    game.wait(0.1);
    assert_eq!(game.game_events(0, "player_robbed")[0].int("gold"), Some(found));
    assert_eq!([0, 1].map(|n| game.own(n, "m_nGold")), [0, own + found]);
    walk(&mut game, 1, bank);
    assert!(game.own(1, "m_nBanked") >= own + found);
}

#[test]
fn loadgen_joins_it_unchanged() {
    let server = headwater::Server::builder(GoldRush).ip([127, 0, 0, 1]).port(0).start().unwrap();
    let target = server.local_addr().to_string();
    let options = [
        "run",
        &target,
        "--clients",
        "50",
        "--duration",
        "1s",
        "--warmup",
        "0s",
        "--max-lag",
        "1m",
    ];
    let output = process::loadgen(options).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// As `docs/games.md` has it.
#[test]
fn a_bonus_reaches_the_client_in_a_test_match() {
    let mut game = headwater::testing::Match::builder(GoldRush).shards(4).seed(1).start();
    let ann = game.join("Ann");
    game.console("gr_bonus");
    assert_eq!(game.client(ann).world().viewer().unwrap().int("m_nGold"), Some(1));
}
