//! Connecting, predicting and interpolating, against a whole server on a virtual clock.

use std::sync::Arc;
use std::time::Duration;

use headwater::client::*;
use headwater_protocol::channel::challenge_of;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::{deathmatch, delayed, events, roam};

fn predicting(conditions: LinkConditions, commands: &[&str]) -> VirtualMatch {
    let mut game = deathmatch(conditions, commands);
    game.fill(1);
    game.run_for(Duration::from_secs(1));
    assert!(!game.client(0).predict_on(Arc::new(Map::builtin("plains").unwrap())));
    assert!(game.client(0).predict_on(Arc::new(Map::builtin("arena").unwrap())));
    game
}

fn play(game: &mut VirtualMatch, steps: std::ops::Range<u32>) {
    for step in steps {
        let now = game.server.now;
        game.client(0).queue_command(now, roam(step)).unwrap();
        game.tick();
    }
}

fn exact_origin(client: &Client) -> glam::Vec3 {
    client.world().viewer().unwrap().vector("m_vecExactOrigin").unwrap()
}

#[test]
fn without_loss_prediction_needs_no_correction() {
    let mut game = predicting(delayed(50), &["sv_gravity 500", "sv_maxspeed 290", "map arena"]);
    let (mut travelled, mut furthest_ahead) = (0.0, 0.0_f32);
    for step in 0..4000 {
        let before = exact_origin(game.client(0));
        play(&mut game, step..step + 1);
        let client = game.client(0);
        travelled += before.distance(exact_origin(client));
        let ahead = client.prediction().unwrap().origin.distance(exact_origin(client));
        furthest_ahead = furthest_ahead.max(ahead);
    }
    let prediction = game.client(0).prediction().unwrap();
    assert_eq!(prediction.corrections, 0);
    assert!(prediction.confirmations > 3900, "{prediction:?}");
    assert!(travelled > 5000.0 && furthest_ahead > 20.0, "{travelled} {furthest_ahead}");
}

#[test]
fn a_teleport_is_one_correction() {
    let mut game = predicting(delayed(50), &["sv_cheats 1", "map arena"]);
    play(&mut game, 0..50);
    let above = exact_origin(game.client(0)) + glam::Vec3::Z * 60.0;
    game.client(0).send_command(&format!("setpos {} {} {}", above.x, above.y, above.z)).unwrap();
    play(&mut game, 50..200);
    assert_eq!(game.client(0).prediction().unwrap().corrections, 1);
}

#[test]
fn under_heavy_loss_prediction_is_corrected_and_ends_where_the_server_does() {
    let mut game = predicting(LinkConditions { loss: 0.4, ..delayed(30) }, &["map arena"]);
    play(&mut game, 0..600);
    game.uplink.conditions.loss = 0.0;
    play(&mut game, 600..620);
    let predicted = game.client(0).prediction().unwrap();
    game.run_for(Duration::from_secs(1));
    assert!(predicted.corrections > 0);
    assert_eq!(predicted.origin, exact_origin(game.client(0)));
}

#[test]
fn a_runner_moves_evenly_between_sparse_snapshots_and_is_drawn_where_it_was() {
    let mut game = deathmatch(delayed(30), &["map plains"]);
    game.fill(1);
    let mut config = Config::new("watcher");
    config.update_rate = 20.0;
    game.connect(address(1), config);
    game.server.command("sv_cheats 1");
    game.run_until(|game| game.client(1).is_in_game());
    game.run_for(Duration::from_secs(1));
    let place = exact_origin(game.client(0));
    game.client(1).send_command(&format!("setpos {} {} {}", place.x, place.y, place.z)).unwrap();
    game.run_for(Duration::from_secs(1));
    let runner = game.client(1).world().players().nth(1).expect("the runner is in view").index();

    let snapshots_before = game.client(1).stats().snapshots;
    let (mut truth, mut drawn) = (Vec::new(), Vec::new());
    for step in 0..90 {
        let now = game.server.now;
        let angles = [0.0, 350.0 + step as f32 * 0.25, 0.0].into();
        let run = UserCommand { angles, movement: [400.0, 0.0, 0.0].into(), ..Default::default() };
        game.client(0).queue_command(now, run);
        game.tick();
        truth.push((game.client(0).world().tick().unwrap(), exact_origin(game.client(0))));
        let watcher = game.client(1);
        drawn.push((watcher.render_tick(now), watcher.pose(runner, now).unwrap()));
    }
    assert!(game.client(1).stats().snapshots - snapshots_before < 35);
    for pair in drawn[40..].windows(2) {
        let ((tick, pose), (_, next)) = (pair[0], pair[1]);
        assert!((pose.origin.distance(next.origin) - 4.8).abs() < 0.2, "{pair:?}");
        let was = truth.iter().find(|(then, _)| *then == tick.round() as u32).unwrap().1;
        assert!(pose.origin.distance(was) < 1.0, "{pose:?} is not {was}");
        let off_east = (pose.angles.y + 180.0).rem_euclid(360.0) - 180.0;
        assert!(off_east.abs() < 15.0, "it turns the short way round, not through {pose:?}");
    }
}

#[test]
fn events_tell_the_story_of_a_connection_across_a_level_change() {
    let mut game = deathmatch(
        LinkConditions { loss: 0.2, duplication: 0.1, delay_ms: 10..=60 },
        &["map arena"],
    );
    let mut config = Config::new("Ann");
    config.source_tag = "invite".to_owned();
    game.connect(address(0), config);
    game.run_until(|game| game.client(0).is_in_game());
    game.server.command("changelevel plains");
    game.run_until(|game| game.client(0).world().map() == "plains" && game.client(0).is_in_game());
    game.client(0).set_user_info("name", "Bea").unwrap();
    game.run_for(Duration::from_secs(3));
    game.client(0).send_command("say hello").unwrap();
    game.run_for(Duration::from_secs(3));
    assert_eq!(game.client(0).world().player(1).unwrap().name, "Bea");
    assert_eq!(game.client(0).world().strings("modelprecache")[1], "maps/plains.bsp");
    game.uplink.conditions = LinkConditions::PERFECT;
    game.run_for(Duration::from_secs(1));
    game.client(0).disconnect();
    game.run_for(Duration::from_secs(1));

    let mut story = events(game.client(0));
    story.retain(|event| {
        !matches!(event, Event::Game(_) | Event::Print(_) | Event::SetAngles { .. })
    });
    let [
        Event::BeginConnect { source_tag, .. },
        Event::Connected,
        Event::LevelLoading(first),
        Event::InGame,
        Event::LevelLoading(second),
        Event::InGame,
        Event::Chat { sender: 1, name, text, .. },
        Event::Disconnected(DisconnectReason::ByClient),
    ] = &story[..]
    else {
        panic!("{story:?}");
    };
    assert_eq!(
        [source_tag, first, second, name, text],
        ["invite", "arena", "plains", "Bea", "hello"]
    );
    assert_eq!(
        [story[0].name(), story[1].name()],
        [Some("client_beginconnect"), Some("client_connected")]
    );
    assert_eq!(game.server.operator().departures, [("Bea".into(), "Disconnect by user.".into())]);
}

#[test]
fn a_silent_server_times_out() {
    let mut game = deathmatch(LinkConditions::PERFECT, &["map arena"]);
    game.fill(1);
    game.downlink.conditions.loss = 1.0;
    game.run_for(Duration::from_secs(29));
    assert!(game.client(0).is_in_game());
    game.run_for(Duration::from_secs(2));
    let client = game.client(0);
    assert_eq!(client.disconnect_reason(), Some(&DisconnectReason::TimedOut));
    assert_eq!((client.due(), client.send_command("say anyone?")), (None, Err(CannotSend)));
}

#[test]
fn a_delta_from_a_snapshot_that_is_gone_costs_a_full_update_and_no_more() {
    use headwater_testkit::forge::Forged;
    let tick = [(3, 6), (9999, 32), (0, 32)];
    let delta_from_nowhere = [(26, 6), (2, 11), (1, 1), (9998, 32), (0, 12), (1, 20), (0, 2)];
    let mut game = deathmatch(LinkConditions::PERFECT, &["map arena"]);
    game.fill_plain(1);
    game.run_for(Duration::from_secs(1));
    let (later, mut packet) = (game.server.now + Duration::from_secs(1), [0; MAX_DATAGRAM_BYTES]);
    let len = game.client(0).poll_transmit(later, &mut packet).unwrap();
    let challenge = challenge_of(&packet[..len]).unwrap();
    let next_sequence = game.client(0).stats().packets_received as u32 + 1;
    let forged = Forged::header(next_sequence, 0, 0x20, 0).field(challenge, 32);
    game.client(0).handle_datagram(later, &forged.fields(&tick).fields(&delta_from_nowhere).seal());
    assert_eq!(game.client(0).stats().unusable_snapshots, 1);

    let before = game.client(0).stats().snapshots;
    game.run_for(Duration::from_secs(3));
    assert_eq!(game.server.total(|it| &it.snapshots_full), 2);
    assert!(game.client(0).is_in_game() && game.client(0).stats().snapshots > before + 100);
}

#[test]
fn a_message_that_makes_no_sense_ends_the_connection_with_its_cause() {
    use headwater_testkit::forge::Forged;
    let cases: [(&[(u32, u32)], &str); 3] = [
        (&[(63, 6)], "unknown message id 63"),
        (&[(6, 6), (4, 8), (77, 32)], "a sign-on step belongs to another level"),
        (&[(13, 6), (31, 5), (0, 21)], "an unknown string table is updated"),
    ];
    for (message, cause) in cases {
        let mut game = deathmatch(LinkConditions::PERFECT, &["map arena"]);
        game.fill_plain(1);
        let (later, mut packet) =
            (game.server.now + Duration::from_secs(1), [0; MAX_DATAGRAM_BYTES]);
        let len = game.client(0).poll_transmit(later, &mut packet).unwrap();
        let challenge = challenge_of(&packet[..len]).unwrap();
        let forged = |challenge| {
            Forged::header(1000, 0, 0x20, 0).field(challenge, 32).fields(message).seal()
        };

        game.client(0).handle_datagram(later, &forged(!challenge));
        assert!(game.client(0).is_in_game(), "a stranger's packet changes nothing");
        game.client(0).handle_datagram(later, &forged(challenge));
        let sentence = format!("The server broke the protocol: {cause}.");
        assert_eq!(game.client(0).disconnect_reason().unwrap().to_string(), sentence);
        game.run_for(Duration::from_secs(1));
        assert_eq!(game.server.operator().departures[0].1, sentence);
    }
}
