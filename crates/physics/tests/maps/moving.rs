//! One player on `arena`, against figures worked out from the rules of movement.

use glam::{Vec3, vec3};
use headwater_physics::map::collision::SKIN;
use headwater_physics::map::{MAX_COORDINATE, Map};
use headwater_physics::movement::{
    self, DUCKING, MOVE_CVARS, MoveSettings, MoveState, Neighbourhood, ON_GROUND,
};
use headwater_protocol::wire::usercmd::UserCommand;
use headwater_protocol::wire::usercmd::buttons::{DUCK, JUMP};

const OPEN_FLOOR: Vec3 = vec3(-1000.0, 500.0, SKIN);

struct Player {
    map: Map,
    state: MoveState,
    command: UserCommand,
    settings: MoveSettings,
    dt: f32,
    nearby: Neighbourhood,
}

impl Player {
    fn at(origin: Vec3) -> Self {
        let mut state = MoveState::default();
        (state.origin, state.flags) = (origin, ON_GROUND);
        Self {
            map: Map::builtin("arena").unwrap(),
            state,
            command: UserCommand::default(),
            settings: MoveSettings::default(),
            dt: 0.015,
            nearby: Neighbourhood::default(),
        }
    }

    fn running(origin: Vec3, yaw: f32) -> Self {
        let mut player = Self::at(origin);
        player.command.angles.y = yaw;
        player.command.movement.x = 450.0;
        player
    }

    fn step(&mut self) -> MoveState {
        let Self { map, state, command, settings, dt, nearby } = self;
        movement::run(state, command, settings, *dt, map, nearby);
        *state
    }

    fn play(&mut self, seconds: f32) -> Vec<MoveState> {
        (0..(seconds / self.dt).round() as u32).map(|_| self.step()).collect()
    }
}

#[track_caller]
fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

fn highest(states: &[MoveState]) -> f32 {
    states.iter().map(|state| state.origin.z).fold(f32::MIN, f32::max)
}

#[test]
fn accelerates_to_top_speed_and_brakes_by_friction() {
    let mut player = Player::running(OPEN_FLOOR, 0.0);
    assert_near(player.step().velocity.x, 48.0, 1e-3);
    assert_near(player.step().velocity.x, 48.0 - 6.0 + 48.0, 1e-3);
    player.play(1.0);
    assert_near(player.state.velocity.x, 320.0, 1e-3);
    player.command.movement = Vec3::ZERO;
    assert_near(player.step().velocity.x, 320.0 * 0.94, 1e-3);
    player.play(0.6);
    assert_eq!((player.state.velocity, player.state.origin.z), (Vec3::ZERO, SKIN));
}

#[test]
fn the_side_input_goes_right_and_diagonals_are_no_faster() {
    let mut player = Player::running(OPEN_FLOOR, 90.0);
    player.command.movement.y = 450.0;
    player.play(0.5);
    assert!(player.state.velocity.abs_diff_eq(vec3(226.274, 226.274, 0.0), 0.01));
}

#[test]
fn a_jump_is_45_units_at_any_tick_rate_and_needs_a_new_press() {
    for dt in [0.001, 0.015, 0.1] {
        let mut player = Player { dt, ..Player::at(OPEN_FLOOR) };
        player.command.buttons = JUMP;
        assert_near(highest(&player.play(1.0)), 45.0, 0.6);
        assert_near(highest(&player.play(1.0)), SKIN, 0.01);
        player.command.buttons = 0;
        player.step();
        player.command.buttons = JUMP;
        assert_eq!(player.step().flags, 0);
    }
}

#[test]
fn only_strafing_into_a_turn_gains_speed_in_the_air() {
    let speed_after_jump = |side: f32, degrees_per_tick: f32| {
        let mut player = Player::running(OPEN_FLOOR, 0.0);
        player.play(0.5);
        player.command.buttons = JUMP;
        if side != 0.0 {
            player.command.movement = Vec3::Y * side;
        }
        for _ in 0..40 {
            player.command.angles.y += degrees_per_tick;
            player.step();
        }
        player.state.velocity.truncate().length()
    };
    assert_near(speed_after_jump(0.0, 0.0), 320.0, 0.01);
    // Each tick tops 30 - 320 sin 2° up to 30, which adds about 550 to the square of the speed.
    assert_near(speed_after_jump(-450.0, 2.0), 353.0, 2.0);
}

#[test]
fn stairs_and_ramps_are_walked_at_full_speed_without_leaving_the_ground() {
    for dt in [0.001, 0.015, 0.1] {
        for (start, yaw) in [(vec3(0.0, -700.0, SKIN), 90.0), (vec3(-700.0, 0.0, SKIN), 0.0)] {
            let mut player = Player { dt, ..Player::running(start, yaw) };
            let states = player.play(4.5);
            assert_near(highest(&states), 64.0, 0.1);
            assert!(states.iter().all(|state| state.flags == ON_GROUND), "dt {dt}, yaw {yaw}");
            assert_near(player.state.origin.distance(start), 4.5 * 320.0, 30.0);
            assert_near(player.state.origin.z, SKIN, 0.01);
        }
    }
}

#[test]
fn a_crate_stops_a_walker_and_takes_a_jump() {
    let mut player = Player::running(vec3(900.0, 1536.0, SKIN), 0.0);
    player.play(1.0);
    assert_near(player.state.origin.x, 992.0 - 16.0, 0.1);
    player.command.buttons = JUMP;
    assert!(player.play(1.0).iter().any(|state| state.flags == ON_GROUND && state.origin.z > 40.0));
}

#[test]
fn slides_along_a_wall_and_rests_in_the_corner() {
    let mut player = Player::running(vec3(2000.0, 1300.0, SKIN), 45.0);
    player.play(1.0);
    assert!(player.state.velocity.y > 200.0 && player.state.velocity.x.abs() < 0.01);
    player.play(2.0);
    let states = player.play(1.0);
    assert!(states.iter().all(|s| s.origin.abs_diff_eq(vec3(2032.0, 1776.0, 0.0), 0.1)));
}

#[test]
fn ducks_under_a_slab_and_stands_up_only_where_there_is_room() {
    let mut player = Player::running(vec3(1900.0, 0.0, SKIN), 0.0);
    player.play(1.0);
    assert_near(player.state.origin.x, 1984.0 - 16.0, 0.1);
    player.command.buttons = DUCK;
    assert_eq!(player.play(0.39).last().unwrap().flags, ON_GROUND);
    player.play(0.4);
    assert_near(player.state.velocity.x, 320.0 / 3.0, 0.01);
    player.command.buttons = 0;
    player.play(1.0);
    assert_eq!(player.state.flags, ON_GROUND | DUCKING);
    assert_near(player.state.eye_position().z, 28.0, 0.1);
    player.command.angles.y = 180.0;
    player.play(1.2);
    assert_eq!(player.state.flags, ON_GROUND);
    assert_near(player.state.eye_position().z, 64.0, 0.1);
}

#[test]
fn ducking_in_a_jump_lifts_the_feet() {
    let mut player = Player::at(OPEN_FLOOR);
    player.command.buttons = JUMP;
    player.step();
    player.command.buttons = DUCK;
    assert_near(highest(&player.play(1.0)), 45.0 + 36.0, 0.1);
}

#[test]
fn a_blast_lifts_a_player_off_the_ground() {
    let mut player = Player::at(OPEN_FLOOR);
    player.state.velocity.z = 400.0;
    assert_near(highest(&player.play(1.0)), 100.0, 0.1);
}

#[test]
fn a_player_put_into_the_floor_gets_out() {
    for depth in [0.0, 20.0] {
        let mut player = Player::at(OPEN_FLOOR.with_z(-depth));
        player.play(0.5);
        assert_near(player.state.origin.z, SKIN, 0.01);
    }
}

#[test]
fn no_number_in_a_command_a_cvar_or_the_state_breaks_movement() {
    const NUMBERS: [f32; 10] = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        -1e18,
        1e-42,
        0.0,
        -1.0,
        0.02,
        300.0,
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut number = move || NUMBERS[random.usize(..NUMBERS.len())];
    let mut player = Player::at(OPEN_FLOOR);
    for round in 0..20_000 {
        player.command.angles = vec3(number(), number(), number());
        player.command.movement = vec3(number(), number(), number());
        player.command.buttons = round / 7;
        if round < 5000 {
            assert!(player.step().velocity.truncate().length() < 400.0, "commands gain no speed");
            continue;
        }
        MOVE_CVARS.iter().for_each(|cvar| assert!(player.settings.set(cvar.name, number())));
        player.dt = number();
        if round > 15_000 {
            player.state.origin = vec3(number(), number(), number());
            player.state.velocity = vec3(number(), number(), number());
            player.state.duck_time = number();
        }
        let state = player.step();
        assert!(state.velocity.is_finite() && state.eye_position().is_finite(), "{state:?}");
        let limit = if round > 15_000 { MAX_COORDINATE } else { 2048.0 };
        assert!(state.origin.abs().max_element() <= limit, "{state:?}");
    }
}
