//! Movement that a game controls, solid entities, and what a client may claim of time.

use std::time::Duration;

use headwater::client::{UserCommand, Vec3, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::game::ON_GROUND;
use headwater::testing::{ClientId, Match};
use headwater_testkit::virtual_match::VirtualMatch;

use crate::probe::{self, Probe, Thing, place, type_in, wait};
use crate::stage::{self, Direction};

fn run(yaw: f32, buttons: u32) -> UserCommand {
    UserCommand {
        angles: Vec3::Y * yaw,
        movement: Vec3::X * 400.0,
        buttons,
        ..UserCommand::default()
    }
}

fn far_client(origin: [f32; 3]) -> (Match<Probe>, ClientId) {
    let mut game =
        Match::builder(Probe::default()).shards(2).latency(Duration::from_millis(120)).start();
    let ann = game.join("Ann");
    place(&mut game, ann, origin);
    wait(&mut game, 0.5);
    (game, ann)
}

fn corrections(game: &mut Match<Probe>, client: ClientId) -> u64 {
    game.client(client).prediction().unwrap().corrections
}

#[test]
fn speed_gravity_and_freezing_are_predicted() {
    let (mut game, ann) = far_client([-1900.0, 500.0, 1.0]);
    let body = &mut game.player_mut(ann).body;
    (body.speed_scale, body.gravity_scale) = (0.5, 0.25);
    wait(&mut game, 0.5);
    let before = corrections(&mut game, ann);
    game.set_input(ann, run(0.0, 0));
    wait(&mut game, 1.0);
    assert_eq!(game.player(ann).body.velocity.length().round(), 160.0);
    game.set_input(ann, run(0.0, buttons::JUMP));
    game.run_until(|game| game.player(ann).body.velocity.z < 0.0);
    assert_eq!(
        (game.player(ann).body.origin.z.round(), corrections(&mut game, ann)),
        (180.0, before)
    );

    game.player_mut(ann).body.frozen = true;
    let origin = game.player(ann).body.origin;
    wait(&mut game, 1.0);
    assert_eq!(game.client(ann).prediction().unwrap().origin, origin);
    assert_eq!((game.player(ann).body.origin, corrections(&mut game, ann)), (origin, before + 1));
}

#[test]
fn a_games_own_flags_do_not_reach_clients() {
    let (mut game, ann) = far_client([700.0, 0.0, 1.0]);
    game.player_mut(ann).body.flags |= 4;
    wait(&mut game, 0.5);
    assert_eq!(game.client(ann).world().viewer().unwrap().int("m_fFlags"), Some(ON_GROUND.into()));
}

#[test]
fn turned_solids_at_odd_places_are_predicted_to_the_bit() {
    let (mut game, ann) = far_client([-1000.0, 640.0, 1.0]);
    let random = &mut fastrand::Rng::with_seed(1);
    for _ in 0..16 {
        let [x, y, yaw] = [-1000.0, 640.0, 0.0].map(|middle| middle + (random.f32() - 0.5) * 500.0);
        type_in(
            &mut game,
            ann,
            &format!("block {x} {y} 0 {} {yaw} 0", [12, 40, 100][random.usize(..3)]),
        );
    }
    wait(&mut game, 1.0);
    let (before, mut on_top, mut held_up) = (corrections(&mut game, ann), 0, 0);
    for _ in 0..300 {
        let way = Vec3::new(-1000.0, 640.0, 0.0) - game.player(ann).body.origin;
        let yaw = way.y.atan2(way.x).to_degrees() + (random.f32() - 0.5) * 200.0;
        game.set_input(ann, run(yaw, [0, 0, buttons::JUMP, buttons::DUCK][random.usize(..4)]));
        wait(&mut game, 0.3);
        let body = game.player(ann).body;
        on_top += usize::from(body.flags & ON_GROUND != 0 && body.origin.z > 10.0);
        held_up += usize::from(body.velocity.length() < 60.0);
    }
    assert!(on_top > 10 && held_up > 5, "{on_top} {held_up}");
    assert_eq!(corrections(&mut game, ann), before);
}

#[test]
fn a_turned_box_stops_players_walkers_and_shots_at_its_corner() {
    let (mut game, [ann]) = probe::start(["Ann"]);
    place(&mut game, ann, [-1000.0, 640.0, 1.0]);
    type_in(&mut game, ann, "block -800 640 0 100 45 0");
    type_in(&mut game, ann, "walker");
    game.set_input(ann, run(0.0, buttons::ATTACK));
    wait(&mut game, 1.0);
    let walker =
        game.entities().into_iter().find(|it| matches!(it.1.data, Thing::Walker(_))).unwrap().1;
    let stop = -800.0 - 32.0 * std::f32::consts::SQRT_2 - 16.0;
    assert!(
        [walker.origin, game.player(ann).body.origin].iter().all(|it| (it.x - stop).abs() < 0.1),
        "{}",
        walker.origin
    );
    game.set_input(ann, UserCommand::default());
    assert_eq!(game.game().notes()[0], "player false entity true");
    // The walker has no class, and counts all the same.
    assert_eq!(type_in(&mut game, ann, "count_near"), ["2"]);
    place(&mut game, ann, [-1130.0, 640.0, 1.0]);
    assert_eq!(type_in(&mut game, ann, "count_near"), ["1"]);
}

#[test]
fn a_rising_solid_lifts_a_player_and_a_solid_around_one_lets_it_out() {
    let (mut game, [ann]) = probe::start(["Ann"]);
    place(&mut game, ann, [-1000.0, 640.0, 1.0]);
    type_in(&mut game, ann, "block -1000 640 -20 16 0 100");
    wait(&mut game, 2.0);
    let (lift, feet) = (game.entities()[0].1.origin.z + 16.0, game.player(ann).body.origin.z);
    assert!(lift > 200.0 && (lift - feet).abs() < 8.0, "{lift} {feet}");

    place(&mut game, ann, [-1000.0, -640.0, 1.0]);
    type_in(&mut game, ann, "block -1000 -640 0 200 0 0");
    game.set_input(ann, run(0.0, 0));
    wait(&mut game, 1.0);
    assert!(game.player(ann).body.origin.x > -800.0);
}

#[test]
fn a_player_who_withholds_commands_still_falls() {
    for ticks_between_commands in [10, 30, usize::MAX] {
        let mut game: VirtualMatch = stage::deathmatch(&[[700.0, 0.0]]);
        game.type_in(0, "setpos 700 0 300");
        for tick in 0..100 {
            if tick % ticks_between_commands == 0 { game.press(0, 0, 0.0) } else { game.tick() }
        }
        assert!(game.origin(0).z < 1.0, "at {} with {ticks_between_commands}", game.origin(0));
    }
}

#[test]
fn a_shot_goes_back_no_further_than_the_latency_explains() {
    let hits = |latency_ms, claimed_ms: u32| {
        let builder =
            Match::builder(Deathmatch::default()).latency(Duration::from_millis(latency_ms));
        let mut game = builder.start();
        let [ann, bob] = ["Ann", "Bob"].map(|name| game.join(name));
        place(&mut game, ann, [-1000.0, 640.0, 1.0]);
        place(&mut game, bob, [-800.0, 640.0, 1.0]);
        wait(&mut game, 10.0);
        let tick = game.client(ann).world().tick().unwrap();
        place(&mut game, bob, [-800.0, 900.0, 1.0]);
        // The command takes half of the round trip, and the client shows others 100 ms late.
        wait(&mut game, (claimed_ms as f32 - latency_ms as f32 / 2.0) / 1000.0);
        game.set_input(
            ann,
            UserCommand { tick, buttons: buttons::ATTACK, ..UserCommand::default() },
        );
        wait(&mut game, 1.0);
        game.player(bob).health < 100
    };
    assert_eq!(
        [hits(0, 250), hits(0, 400), hits(300, 400), hits(300, 800)],
        [true, false, true, false]
    );
}
