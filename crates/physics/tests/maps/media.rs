//! Ladders and water.

use glam::{Vec3, vec3};
use headwater_physics::map::{Map, MapBuilder};
use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood, ON_GROUND};
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

/// East of x = 100 is a block 400 high with a ladder. West of x = -100 is a pool 300 deep, whose
/// water ends 16 below its bank.
fn baths() -> Map {
    MapBuilder::default()
        .cuboid(vec3(-100.0, -500.0, -300.0), vec3(500.0, 500.0, 0.0))
        .cuboid(vec3(-2000.0, -500.0, -320.0), vec3(500.0, 500.0, -300.0))
        .cuboid(vec3(100.0, -500.0, 0.0), vec3(2000.0, 500.0, 400.0))
        .brush_entity("func_ladder", vec3(98.0, -16.0, 0.0), vec3(100.0, 16.0, 400.0), &[])
        .brush_entity("func_water", vec3(-2000.0, -500.0, -300.0), vec3(-100.0, 500.0, -16.0), &[])
        .build("baths")
        .unwrap()
}

struct Player {
    map: Map,
    state: MoveState,
    settings: MoveSettings,
}

impl Player {
    fn at(origin: Vec3) -> Self {
        let mut state = MoveState::default();
        state.origin = origin;
        Self {
            map: baths(),
            state,
            settings: MoveSettings { ladders_and_water: true, ..MoveSettings::default() },
        }
    }

    fn play(
        &mut self,
        seconds: f32,
        (pitch, yaw): (f32, f32),
        ahead: f32,
        buttons: u32,
    ) -> MoveState {
        let (angles, movement) = (vec3(pitch, yaw, 0.0), Vec3::X * ahead);
        let command = UserCommand { angles, movement, buttons, ..UserCommand::default() };
        for _ in 0..(seconds / 0.015) as u32 {
            movement::run(
                &mut self.state,
                &command,
                &self.settings,
                0.015,
                &self.map,
                &mut Neighbourhood::default(),
            );
        }
        self.state
    }
}

#[test]
fn a_ladder_is_climbed_held_descended_and_left_at_the_top() {
    let mut player = Player::at(vec3(60.0, 0.0, 1.0));
    assert_eq!(player.play(1.0, (0.0, 0.0), 450.0, 0).velocity.round(), Vec3::Z * 200.0);
    let held = player.play(0.1, (0.0, 0.0), 0.0, 0).origin;
    assert_eq!(player.play(1.0, (0.0, 0.0), 0.0, 0).origin, held);
    assert_eq!(player.play(0.2, (0.0, 0.0), -450.0, 0).velocity.round(), Vec3::Z * -200.0);
    assert!(player.play(1.5, (0.0, 0.0), -450.0, 0).origin.x < 0.0, "it walks off at the foot");
    let top = player.play(5.0, (-45.0, 0.0), 450.0, 0);
    assert!(top.origin.x > 150.0 && top.origin.z.round() == 400.0, "{top:?}");
}

#[test]
fn a_jump_leads_off_a_ladder() {
    let mut player = Player::at(vec3(60.0, 0.0, 1.0));
    player.play(1.5, (0.0, 0.0), 450.0, 0);
    let off = player.play(0.1, (0.0, 0.0), 0.0, buttons::JUMP);
    assert!(off.velocity.x == -270.0 && off.velocity.z < 0.0, "{off:?}");
}

#[test]
fn a_swimmer_sinks_slowly_goes_where_it_looks_and_hops_out() {
    let mut player = Player::at(vec3(-1000.0, 0.0, -150.0));
    assert_eq!(player.play(1.0, (0.0, 0.0), 0.0, 0).velocity.round(), Vec3::Z * -48.0);
    assert_eq!(player.play(1.5, (0.0, 0.0), 450.0, 0).velocity.round(), Vec3::X * 256.0);
    let sunk = player.play(4.0, (0.0, 0.0), 0.0, 0);
    assert_eq!((sunk.origin.z.round(), sunk.velocity, sunk.flags), (-300.0, Vec3::ZERO, ON_GROUND));
    let afloat = player.play(3.0, (0.0, 0.0), 0.0, buttons::JUMP);
    assert!(afloat.eye_position().z > -16.0 && afloat.origin.z < -16.0, "{afloat:?}");
    let out = player.play(3.5, (-10.0, 0.0), 450.0, 0);
    assert!(out.origin.x > -100.0 && out.origin.z > 0.0, "{out:?}");
}

#[test]
fn a_game_that_has_not_opted_in_has_neither() {
    for (start, height) in [(vec3(60.0, 0.0, 1.0), 0.0), (vec3(-1000.0, 0.0, -150.0), -300.0)] {
        let mut player = Player { settings: MoveSettings::default(), ..Player::at(start) };
        assert_eq!(player.play(1.0, (-45.0, 0.0), 450.0, 0).origin.z.round(), height);
    }
}
