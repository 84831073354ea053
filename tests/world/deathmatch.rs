//! The built-in game's rules, as clients see them. East of the middle of `arena` the floor is
//! clear, but for a wall from x = 1264 to 1296 and y = -192 to 192, with a health kit behind it.

use glam::Vec3;
use headwater::client::{Event, UserCommand, buttons};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::stage::{Direction, deathmatch};

const EAST: f32 = 0.0;

fn chat(game: &mut VirtualMatch, n: usize) -> Vec<(u16, String, String)> {
    let line = |event| match event {
        Event::Chat { sender, name, text, .. } => Some((sender, name, text)),
        _ => None,
    };
    game.events(n).into_iter().filter_map(line).collect()
}

fn user_id(game: &mut VirtualMatch, n: usize) -> Option<i64> {
    Some(game.client(n).world().player(1)?.user_id.into())
}

#[test]
fn ten_shots_a_second_kill_and_the_dead_return_a_second_later() {
    let mut game = deathmatch(&[[700.0, 0.0], [900.0, 0.0], [1000.0, 0.0]]);
    (0..58).for_each(|_| game.press(0, buttons::ATTACK, EAST));
    assert_eq!((game.own(0, "m_iShots"), game.own(1, "m_iHealth")), (9, 10));
    (0..4).for_each(|_| game.press(0, buttons::ATTACK, EAST));
    game.wait(0.9);
    assert_eq!(
        [0, 1, 2].map(|n| game.own(n, "m_iHealth")),
        [100, 0, 100],
        "the first in line stops shots"
    );
    assert_eq!(
        [game.own(0, "m_iFrags"), game.own(0, "m_iHits"), game.own(1, "m_iDeaths")],
        [1, 10, 1]
    );
    game.wait(0.2);
    assert_eq!(game.own(1, "m_iHealth"), 100);

    game.wait(1.0);
    let board = game
        .client(2)
        .world()
        .entities()
        .iter()
        .find(|it| it.class_name() == "CScoreboard")
        .cloned()
        .unwrap();
    assert_eq!(
        (board.text("m_szName0").as_deref(), board.int("m_iScore0")),
        (Some("player0"), Some(1))
    );
}

#[test]
fn walls_stop_shots() {
    let mut game = deathmatch(&[[1200.0, 100.0], [1500.0, 100.0]]);
    (0..20).for_each(|_| game.press(0, buttons::ATTACK, EAST));
    assert_eq!((game.own(0, "m_iShots"), game.own(1, "m_iHealth")), (3, 100));
}

#[test]
fn events_go_only_to_those_they_concern() {
    // With views of one, the third sees the victim and the last two see each other.
    let mut game =
        deathmatch(&[[600.0, 0.0], [900.0, 0.0], [900.0, 100.0], [-900.0, 0.0], [-900.0, 50.0]]);
    game.server.command("sv_viewsize 1");
    game.wait(0.5);
    (0..70).for_each(|_| game.press(0, buttons::ATTACK, EAST));
    let (killer, victim) = (user_id(&mut game, 0), user_id(&mut game, 1));
    let heard = [0, 1, 2, 3].map(|n| {
        let events = game.events(n);
        for event in &events {
            if let Event::Game(event) = event {
                assert_eq!((event.int("attacker"), event.int("userid")), (killer, victim));
            }
        }
        ["player_hurt", "player_death"]
            .map(|name| events.iter().filter(|it| it.name() == Some(name)).count())
    });
    assert_eq!(heard, [[10, 1], [10, 1], [0, 1], [0, 0]]);

    game.client(4).disconnect();
    game.wait(0.1);
    assert_eq!([2, 3].map(|n| game.game_events(n, "player_disconnect").len()), [0, 1]);
}

#[test]
fn those_who_see_a_newcomer_hear_of_its_connecting_once() {
    let mut game = deathmatch(&[[700.0, 0.0]]);
    game.connect(address(1), headwater::client::Config::new("newcomer"));
    game.wait(2.0);
    for n in [0, 1] {
        let names: Vec<_> = game
            .game_events(n, "player_connect")
            .iter()
            .map(|it| it.text("name").map(str::to_owned))
            .collect();
        assert_eq!(names, [Some("newcomer".to_owned())]);
    }
}

/// The damage from one shot at where a runner appears, with 100 ms of latency.
fn shot_at_a_runner(cvars: &str) -> i64 {
    let mut game = deathmatch(&[[600.0, 0.0], [1000.0, -400.0]]);
    game.server.command(cvars);
    let slow = LinkConditions { delay_ms: 50..=50, ..LinkConditions::PERFECT };
    (game.uplink.conditions, game.downlink.conditions) = (slow.clone(), slow);
    game.wait(2.0);
    for tick in 0..120 {
        let now = game.server.now;
        let north = UserCommand {
            angles: Vec3::Y * 90.0,
            movement: Vec3::X * 400.0,
            ..UserCommand::default()
        };
        game.client(1).queue_command(now, north);
        let way = game.client(0).pose(2, now).unwrap().origin - game.origin(0);
        game.press(
            0,
            if tick == 80 { buttons::ATTACK } else { 0 },
            way.truncate().to_angle().to_degrees(),
        );
    }
    assert_eq!(game.own(0, "m_iShots"), 1);
    100 - game.own(1, "m_iHealth")
}

#[test]
fn a_shot_at_where_a_runner_appears_hits_only_with_lag_compensation() {
    assert_eq!(shot_at_a_runner("sv_unlag 1"), 10);
    assert_eq!(shot_at_a_runner("sv_unlag 0"), 0);
    assert_eq!(shot_at_a_runner("sv_maxunlag 0.05"), 0);
}

#[test]
fn a_rocket_is_seen_with_its_owner_and_splashes_by_distance_but_not_through_walls() {
    let mut game = deathmatch(&[[600.0, 0.0], [1240.0, 50.0], [1240.0, -120.0], [1320.0, 60.0]]);
    game.press(0, buttons::ATTACK2, EAST);
    game.wait(0.06);
    for n in [0, 1] {
        let world = game.client(n).world();
        let rocket = world
            .entities()
            .iter()
            .find(|it| it.class_name() == "CRocket")
            .expect("in view at once");
        let handle = rocket.int("m_hOwnerEntity").unwrap();
        let owner = world.entity((handle % 2048) as u16).unwrap();
        assert_eq!(i64::from(owner.serial()), handle / 2048);
        assert_eq!(world.player(owner.index()).unwrap().name, "player0");
    }
    game.wait(1.0);
    let [near, far, sheltered] = [1, 2, 3].map(|n| game.own(n, "m_iHealth"));
    assert!(near < far && far < 100 && sheltered == 100, "{near} {far} {sheltered}");
    assert!(game.client(0).world().entities().iter().all(|it| it.class_name() != "CRocket"));
}

#[test]
fn of_two_who_reach_a_health_kit_in_one_tick_exactly_one_gets_it() {
    let mut game = deathmatch(&[[700.0, 0.0], [900.0, 0.0], [700.0, 200.0]]);
    (0..25).for_each(|_| game.press(0, buttons::ATTACK, EAST));
    (0..10).for_each(|_| game.press(0, 0, EAST));
    (0..25).for_each(|_| game.press(0, buttons::ATTACK, 90.0));
    assert_eq!([1, 2].map(|n| game.own(n, "m_iHealth")), [60, 60]);
    game.place(&[[700.0, 0.0], [1360.0, 10.0], [1360.0, -10.0]]);
    assert_eq!(game.own(1, "m_iHealth") + game.own(2, "m_iHealth"), 145);
    let kits =
        game.client(0).world().entities().iter().filter(|it| it.int("m_bAvailable") == Some(0));
    assert_eq!(kits.count(), 1);
}

#[test]
fn the_frag_limit_ends_the_map() {
    let mut game = deathmatch(&[[700.0, 0.0], [900.0, 0.0]]);
    game.server.command("mp_fraglimit 1; mp_chattime 1");
    (0..70).for_each(|_| game.press(0, buttons::ATTACK, EAST));
    game.wait(3.0);
    assert!(game.events(1).iter().any(|event| matches!(event, Event::LevelLoading(_))));
    assert_eq!(game.own(0, "m_iFrags"), 0);
}

#[test]
fn kill_costs_a_frag_and_cheats_need_sv_cheats() {
    let mut game = deathmatch(&[[700.0, 0.0]]);
    game.type_in(0, "setang 10 20 0");
    game.type_in(0, "setpos nan 0 0");
    game.wait(0.2);
    let turned = |event: &Event| matches!(event, Event::SetAngles { angles, .. } if angles.abs_diff_eq(Vec3::new(10.0, 20.0, 0.0), 0.01));
    assert!(game.events(0).iter().any(turned));
    game.server.command("sv_cheats 0");
    game.wait(0.1);
    game.type_in(0, "setpos 0 0 500");
    game.type_in(0, "KILL");
    game.wait(0.2);
    assert_eq!(game.origin(0).truncate().to_array(), [700.0, 0.0]);
    assert_eq!([game.own(0, "m_iHealth"), game.own(0, "m_iFrags")], [0, -1]);
    assert!(
        game.events(0)
            .iter()
            .any(|it| matches!(it, Event::Print(text) if text.contains("needs sv_cheats")))
    );
}

#[test]
fn a_new_name_reaches_viewers_and_chat_and_then_has_to_last() {
    let mut game = deathmatch(&[[700.0, 0.0], [900.0, 0.0]]);
    game.client(1).set_user_info("name", "new\n\"name\"").unwrap();
    game.wait(0.1);
    game.type_in(1, "name another");
    game.type_in(1, "say \"hello\u{1b}[2J there\"");
    game.wait(0.2);
    assert_eq!(game.client(0).world().player(2).unwrap().name, "new'name'");
    assert_eq!(game.client(1).world().player(1).unwrap().name, "new'name'");
    assert_eq!(chat(&mut game, 0), [(2, "new'name'".to_owned(), "hello[2J there".to_owned())]);
    assert_eq!(chat(&mut game, 1), [(1, "new'name'".to_owned(), "hello[2J there".to_owned())]);
}

#[test]
fn a_hundred_talkers_drop_nobody_and_stay_within_each_listeners_budget() {
    let mut game = deathmatch(&[[700.0, 0.0]; 100]);
    game.client(0).set_user_info("rate", "10000").unwrap();
    for _ in 0..50 {
        (1..100).for_each(|n| game.type_in(n, &format!("say {}", "blah ".repeat(30))));
        game.wait(0.2);
    }
    assert!(game.clients.values().all(|client| client.is_in_game()));
    let heard = chat(&mut game, 0).len();
    assert!((20..=16 + 4 * 10).contains(&heard), "{heard} lines");
}

#[test]
fn commands_sent_too_fast_gain_only_what_was_saved_up() {
    let mut game = deathmatch(&[[600.0, -1400.0]]);
    for _ in 0..100 {
        let run = UserCommand {
            angles: Vec3::Y * 90.0,
            movement: Vec3::X * 400.0,
            ..UserCommand::default()
        };
        let now = game.server.now;
        (0..10).for_each(|_| _ = game.client(0).queue_command(now, run));
        game.tick();
    }
    let distance = game.origin(0).y + 1400.0;
    assert!((500.0..=124.0 * 0.015 * 320.0).contains(&distance), "{distance}");
    assert_eq!(game.own(0, "m_nLastCommand"), 1000, "the newest run, so no lag is left");
}

#[test]
fn spammers_leave_room_for_those_who_seldom_speak() {
    let mut game = deathmatch(&[[700.0, 0.0]; 41]);
    for second in 0..40 {
        (1..=10).for_each(|n| game.type_in(n, "say spam"));
        game.wait(0.03);
        if second >= 10 {
            game.type_in(second + 1, "say help");
        }
        game.wait(1.0);
    }
    let heard = chat(&mut game, 0);
    let count = |text| heard.iter().filter(|line| line.2 == text).count();
    assert!(count("help") == 30 && count("spam") > 100, "{} {}", count("help"), count("spam"));
}

#[test]
fn slow_mode_passes_a_line_in_each_interval() {
    let mut game = deathmatch(&[[700.0, 0.0]; 2]);
    game.server.command("sv_chat_interval 4.5");
    game.wait(0.1);
    for second in 0..12 {
        game.type_in(1, &format!("say {second}"));
        game.wait(1.0);
    }
    assert_eq!(Vec::from_iter(chat(&mut game, 0).into_iter().map(|line| line.2)), ["0", "5", "10"]);
}
