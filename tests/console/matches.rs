//! The clock of a match, its restart, the message of the day and each map's config.

use headwater::client::Event;

use crate::stage::Stage;

#[test]
fn the_operator_and_the_players_can_ask_for_the_time_and_the_next_map() {
    let mut stage = Stage::start(&[("cfg/mapcycle.txt", "arena\ngone\nyard")], &[]);
    stage.game.fill(1);
    assert_eq!(
        stage.run("timeleft; nextmap; nextmap"),
        "No time limit\nNext map: yard\nNext map: yard\n"
    );
    stage.run("mp_timelimit 2; nextlevel plains");
    stage.pass(28);
    assert_eq!(stage.player_types("timeleft"), "Time remaining: 1:30\n");
    assert_eq!(stage.player_types("nextmap"), "Next map: plains\n");
    assert!(stage.player_types("scores").ends_with("   1      0      1 \"player0\"\n"));
    stage.run("win");
    assert_eq!(stage.run("timeleft"), "The game is over\n");
}

#[test]
fn mp_restartgame_resets_the_clock_and_keeps_what_was_set_by_hand() {
    let mut stage = Stage::start(&[("cfg/server.cfg", "mp_timelimit 30; mp_restartgame 1")], &[]);
    stage.game.fill(1);
    stage.run("mp_restartgame 5; mp_restartgame 0");
    stage.pass(60);
    assert_eq!(stage.run("mp_timelimit 10; mp_restartgame 3"), "The game restarts in 3 s.\n");
    assert_eq!(stage.map_changes(), 0);
    stage.pass(5);
    assert!(stage.run("timeleft").starts_with("Time remaining: 9:5"));
    assert!(stage.map_changes() == 1 && stage.player().is_in_game());
    assert!(stage.run("restart; timeleft").starts_with("Time remaining: 30:00"));
}

#[test]
fn a_maps_own_config_runs_after_the_servers() {
    let files = [("cfg/server.cfg", "sv_gravity 700"), ("cfg/Yard.cfg", "sv_gravity 200")];
    let mut stage = Stage::start(&files, &[]);
    for (map, gravity) in [("yard", "\"200\""), ("plains", "\"700\"")] {
        assert!(stage.run(&format!("changelevel {map}; sv_gravity")).contains(gravity));
    }
}

#[test]
fn the_message_of_the_day_comes_once_and_as_plain_text() {
    let files =
        [("cfg/motd.txt", "<html>"), ("cfg/motd_text.txt", "Be kind.\r\n\x1b[2JNo cheats.\r\n")];
    let mut stage = Stage::start(&files, &[]);
    stage.game.fill(1);
    stage.run("changelevel yard");
    let events = std::iter::from_fn(|| stage.player().poll_event());
    let printed = Vec::from_iter(events.filter(|event| matches!(event, Event::Print(_))));
    assert_eq!(printed, [Event::Print("Be kind.\n[2JNo cheats.\n".into())]);
    assert!(stage.run("motdfile server.key").contains("No message of the day"));
}

#[test]
fn a_games_own_command_is_not_displaced_by_one_that_the_server_has_gained() {
    let server = headwater::Server::builder(Older).ip([127, 0, 0, 1]).port(0).max_players(2);
    let answer = server.start().unwrap().command("scores; mute; sv_reserved_slots").unwrap();
    assert_eq!(answer, "mine\nmine\nmine\n");
}

struct Older;

impl headwater::game::Game for Older {
    type Player = ();
    type Entity = ();
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Older"
    }

    fn level_init(&self, _: &mut headwater::game::LevelSetup<'_, Self>) {}

    fn init(&self, setup: &mut headwater::game::Setup<Self>) {
        for name in ["scores", "mute", "sv_reserved_slots"] {
            setup.console_command(name, "The game's own.", |_, _, _| "mine".into());
        }
    }
}
