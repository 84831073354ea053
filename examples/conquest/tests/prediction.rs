//! What a client at 100 ms predicts.

use super::*;

fn start_far_away() -> (TempDir, Game, ClientId) {
    let dir = TempDir::new().unwrap();
    let mut game = builder(&dir).latency(Duration::from_millis(110)).start();
    let ann = join(&mut game, "Ann");
    (dir, game, ann)
}

/// Plays each input for a second, and returns the top speed in each.
fn play_without_correction(game: &mut Game, client: ClientId, inputs: &[UserCommand]) -> Vec<f32> {
    let before = game.client(client).prediction().unwrap();
    let second = |&input| {
        game.set_input(client, input);
        let speeds = (0..67).map(|_| {
            game.tick();
            game.player(client).body.velocity.length()
        });
        speeds.skip(40).fold(0.0, f32::max).round()
    };
    let speeds = inputs.iter().map(second).collect();
    let after = game.client(client).prediction().unwrap();
    assert_eq!(after.corrections, before.corrections);
    assert_eq!(after.confirmations - before.confirmations, 67 * inputs.len() as u64);
    assert!(game.client(client).stats().ping >= Duration::from_millis(100));
    speeds
}

#[test]
fn sprinting_until_winded_and_again() {
    let (_dir, mut game, ann) = start_far_away();
    place(&mut game, ann, Vec3::new(-1900.0, 500.0, 0.0));
    let speeds = play_without_correction(&mut game, ann, &[forward(0.0, buttons::SPEED); 7]);
    assert_eq!([speeds[0], speeds[2], speeds[4], speeds[6]], [512.0, 512.0, 320.0, 512.0]);
}

#[test]
fn leaning_on_the_closed_door_and_walking_through_the_open_one() {
    let (_dir, mut game, ann) = start_far_away();
    let (_, door) = find(&game, |it| matches!(it, Thing::Door(_)));
    place(&mut game, ann, door.origin + Vec3::new(-100.0, 64.0, 0.0));
    let leaning = [
        forward(0.0, 0),
        forward(2.0, buttons::JUMP),
        forward(-2.0, buttons::DUCK),
        forward(0.0, 0),
    ];
    play_without_correction(&mut game, ann, &leaning);
    assert_eq!((door.origin.x - game.player(ann).body.origin.x).round(), 20.0);

    hold(&mut game, ann, buttons::USE, 1.0);
    let world = game.client(ann).world();
    let index = world.entities().iter().find(|it| it.class_name() == "CDoor").unwrap().index();
    let now = game.now();
    assert_eq!(game.client(ann).pose(index, now).unwrap().angles, Vec3::Y * 270.0);
    play_without_correction(&mut game, ann, &[forward(0.0, 0)]);
    assert!(game.player(ann).body.origin.x > door.origin.x + 128.0);
}

#[test]
fn driving_in_curves_and_into_walls() {
    let (_dir, mut game, ann) = start_far_away();
    board(&mut game, ann);
    let drive = |throttle, steering| UserCommand {
        movement: Vec3::new(throttle, steering, 0.0),
        ..forward(200.0, 0)
    };
    let route =
        [drive(450.0, 0.0), drive(450.0, 450.0), drive(450.0, -200.0), drive(-450.0, 450.0)];
    let speeds =
        play_without_correction(&mut game, ann, &[&route[..], &[drive(450.0, 0.0); 12]].concat());
    assert_eq!(speeds[0], 800.0);
    assert!(speeds.iter().any(|&speed| speed < 600.0), "it never met a wall: {speeds:?}");
}
