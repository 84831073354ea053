//! Events, messages, chat and effects reach whom they are for, and what does not is counted.

use std::time::Duration;

use glam::Vec3;
use headwater::client::Event;
use headwater::unstable::server::{
    ControlEvent, Extension, Registrar, Report, Server, ServerConsole, rules_of,
};
use headwater_testkit::crowd::Crowd;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;

use crate::stage::Direction;
use crate::teams::{self, Teams, grid};

const LANES: [&str; 5] = ["direct", "broadcast", "nearby", "chat", "unreliable"];

/// The lanes that have dropped anything.
fn dropping(server: &VirtualServer) -> Vec<&'static str> {
    let has_dropped = |&lane: &usize| server.total(|it| &it.notices_dropped[lane]) > 0;
    (0..LANES.len()).filter(has_dropped).map(|lane| LANES[lane]).collect()
}

/// 2,001 players who decode everything, at 10 ticks a second, with no events waiting.
fn full_house() -> Crowd {
    let server =
        VirtualServer::start_paced(rules_of(Teams), ("arena", 4), 2048, Duration::from_millis(100));
    let mut crowd = Crowd::gather(server, 2001, 2001);
    crowd.run(5);
    events(&mut crowd);
    crowd
}

fn events(crowd: &mut Crowd) -> Vec<Vec<Event>> {
    let clients = crowd.bots.iter_mut().map(|bot| bot.client_mut().unwrap());
    clients.map(|client| std::iter::from_fn(|| client.poll_event()).collect()).collect()
}

/// The team chat that the server reports to its log.
#[derive(Default)]
struct TeamChat(Vec<String>);

impl Extension for TeamChat {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn handle(&mut self, event: &ControlEvent<'_>, _: &mut Server, _: &mut ServerConsole) {
        if let ControlEvent::Report(Report::Said { who, text, is_team: true }) = event {
            self.0.push(format!("{}: {text}", who.name));
        }
    }
}

#[test]
fn team_chat_reaches_one_team_and_every_round_event_all_while_ten_players_chatter() {
    let mut crowd = full_house();
    crowd.server.parts.control.extend(TeamChat::default());
    let type_in = |crowd: &mut Crowd, n: usize, command: &str| {
        crowd.bots[n].client_mut().unwrap().send_command(command).unwrap();
    };
    for tick in 0..160 {
        type_in(&mut crowd, 100 + tick % 10, "say blah");
        if tick % 8 == 0 {
            crowd.server.command(&format!("round {}", tick / 8));
        }
        if tick == 99 {
            type_in(&mut crowd, 0, "say_team go left");
        }
        crowd.run(1);
    }
    crowd.run(5);

    let mut reached = [0; 2];
    for (n, events) in events(&mut crowd).into_iter().enumerate() {
        let (mut rounds, mut chatter) = (Vec::new(), 0);
        for event in events {
            match event {
                Event::Game(event) => rounds.push(event.int("number").unwrap()),
                Event::Chat { is_team: false, .. } => chatter += 1,
                Event::Chat { name, text, .. } => {
                    assert_eq!((&*name, &*text), ("bot0", "go left"));
                    reached[n % 2] += usize::from(n != 0);
                }
                other => panic!("{other:?}"),
            }
        }
        assert_eq!(rounds, Vec::from_iter(0..20), "bot{n}");
        assert!((70..100).contains(&chatter), "bot{n} got {chatter} of 160 lines");
    }
    assert_eq!(reached, [1000, 0]);
    assert_eq!(crowd.server.parts.control.extension::<TeamChat>().0, ["bot0: go left"]);
    assert_eq!(dropping(&crowd.server), ["chat"]);
}

#[test]
fn every_player_gets_its_message_event_and_turn_when_all_send_in_one_tick() {
    let mut crowd = full_house();
    crowd.server.command("roll_call");
    crowd.run(6);
    for events in events(&mut crowd) {
        let [Event::SetAngles { angles, .. }, Event::Game(event), Event::UserMessage { bytes, .. }] =
            &events[..]
        else {
            panic!("{events:?}");
        };
        assert_eq!((angles.y, event.int("number"), &bytes[..]), (90.0, Some(-1), &[7; 100][..]));
    }
    assert!(dropping(&crowd.server).is_empty());
}

/// How many `bang` events each client gets after the first has typed `command`.
fn bangs(game: &mut VirtualMatch, command: &str, at: Vec3) -> Vec<usize> {
    game.type_in(0, command);
    game.wait(0.5);
    let count = |n| {
        let bangs = game.game_events(n, "bang");
        assert!(bangs.iter().all(|it| it.vector("at").unwrap().abs_diff_eq(at, 0.1)), "{bangs:?}");
        bangs.len()
    };
    (0..4).map(count).collect()
}

#[test]
fn an_event_by_place_reaches_those_in_its_radius_in_view_or_not() {
    let places = [[100.0, 0.0], [590.0, 0.0], [100.0, -490.0], [100.0, 510.0]];
    let mut game = teams::start(&["sv_viewsize 0"], &places);
    let at = game.origin(0);
    assert_eq!(bangs(&mut game, "bang all", at), [1, 1, 1, 0]);
    assert_eq!(bangs(&mut game, "bang team", at), [1, 0, 1, 0]);
    assert_eq!(bangs(&mut game, "bang cosmetic", at), [1, 1, 1, 0]);
}

#[test]
fn only_a_reliable_event_outlasts_the_loss_of_its_snapshot() {
    let mut game = teams::start(&[], &grid(2, 100.0));
    for (command, expected) in [("bang cosmetic", 0), ("bang all", 1)] {
        game.downlink.conditions.loss = 1.0;
        game.type_in(0, command);
        game.wait(0.2);
        game.downlink.conditions.loss = 0.0;
        game.wait(1.0);
        assert_eq!(game.game_events(1, "bang").len(), expected, "{command}");
    }
}

#[test]
fn those_near_an_entity_that_lives_for_one_tick_get_its_event_once() {
    let places = [[-1800.0, 0.0], [1000.0, 100.0], [1500.0, 0.0], [-1000.0, 0.0]];
    let mut game = teams::start(&["sv_viewsize 0"], &places);
    for _ in 0..20 {
        assert_eq!(bangs(&mut game, "spark 1000 0 0 0", Vec3::X * 1000.0)[1..3], [1, 1]);
    }
}

#[test]
fn a_short_lived_entitys_event_reaches_those_whose_view_it_was_pushed_out_of() {
    let mut game = teams::start(&[], &grid(4, 20.0));
    game.type_in(0, "spark 600 0 0 28");
    game.wait(0.05);
    let has_spark = |game: &mut VirtualMatch| {
        game.client(1)
            .world()
            .entities()
            .iter()
            .any(|it| it.origin().is_some_and(|it| it.x == 600.0))
    };
    assert!(has_spark(&mut game));
    (0..4).for_each(|n| game.type_in(n, "litter"));
    game.wait(0.3);
    assert!(!has_spark(&mut game) && game.game_events(1, "bang").is_empty());
    game.wait(0.3);
    assert_eq!(game.game_events(1, "bang").len(), 1);
}

/// Four players who get a snapshot only every seventh tick.
fn slow_clients() -> VirtualMatch {
    let mut game = teams::start(&[], &grid(4, 100.0));
    (0..4).for_each(|n| game.client(n).set_user_info("cl_updaterate", "10").unwrap());
    game.wait(0.3);
    game
}

#[test]
fn team_chat_goes_to_those_who_were_in_the_team_when_it_was_said() {
    let mut game = slow_clients();
    for round in 0..8 {
        game.type_in(0, "say_team now");
        game.tick();
        [1, 2].into_iter().for_each(|n| game.type_in(n, "defect"));
        game.wait(0.5);
        let lines = [1, 2].map(|n| game.events(n).len());
        assert_eq!(lines, if round % 2 == 0 { [0, 1] } else { [1, 0] });
    }
}

#[test]
fn a_levels_last_event_arrives_before_the_next_level() {
    for wait in 0..7 {
        let mut game = slow_clients();
        (0..wait).for_each(|_| game.tick());
        game.server.command("round 9; changelevel plains");
        game.run_until(|game| game.client(0).world().map() == "plains");
        assert_eq!(game.game_events(0, "round").len(), 1, "{wait}");
    }
}

#[test]
fn a_flood_of_unreliable_events_is_counted_and_leaves_room_for_the_distant_layer() {
    let mut game = teams::start(&["sv_viewsize 30"], &grid(100, 100.0));
    game.client(1).set_user_info("net_maxroutable", "576").unwrap();
    for n in 0..200 {
        game.type_in(n % 100, "glitter");
        game.tick();
    }
    let now = game.server.now;
    let distant = game.client(1).distant_players(now);
    assert!(distant.len() == 69 && distant.iter().all(|it| it.age.as_millis() < 500));
    assert!(game.game_events(1, "bang").len() > 1000);
    assert_eq!(dropping(&game.server), ["unreliable"]);
}

#[test]
fn a_game_is_told_of_effects_beyond_its_limit() {
    let mut game = teams::start(&[], &grid(1, 0.0));
    game.type_in(0, "pester 5000");
    game.wait(0.1);
    assert_eq!(game.events(0), [Event::Print("refused 904\n".into())]);
    assert_eq!(game.server.total(|it| &it.effects_dropped), 904);
}

#[test]
fn an_event_that_was_never_declared_gets_one_warning() {
    let mut game = teams::start(&[], &grid(4, 100.0));
    (0..8).for_each(|n| game.type_in(n % 4, "forget"));
    game.wait(0.2);
    let printed = &game.server.output;
    assert_eq!(
        printed.matches("the event forgotten, but never declared it").count(),
        1,
        "{printed}"
    );
}
