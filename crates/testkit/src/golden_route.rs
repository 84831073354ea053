//! A run over `arena` with every kind of movement, which each build must walk to the same bits.

use glam::{Vec3, vec3};
use headwater_physics::map::Map;
use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood};
use headwater_protocol::wire::usercmd::UserCommand;
use headwater_protocol::wire::usercmd::buttons::{DUCK, JUMP};

pub const START: Vec3 = vec3(0.0, -700.0, 1.0);

/// Commands, first yaw, degrees of turn in each command, forward and side input, buttons.
type Leg = (u32, f32, f32, [f32; 2], u32);

/// One unbroken run over `arena`.
const ROUTE: &[Leg] = &[
    // Up the south stairs and down the north ones, then round to the west ramp and over both.
    (300, 90.0, 0.0, [450.0, 0.0], 0),
    (215, 224.0, 0.0, [450.0, 0.0], 0),
    (310, 0.3, 0.0, [450.0, 0.0], 0),
    // Into the outer wall at an angle, and along it into a corner.
    (620, 31.7, 0.0, [450.0, 0.0], 0),
    // Back along the outer wall, ducked under the slab, where there is no room to stand up.
    (380, -80.0, 0.0, [450.0, 0.0], 0),
    (70, -85.0, 0.0, [450.0, 0.0], DUCK),
    (100, -85.0, 0.0, [450.0, 0.0], 0),
    // Away from the wall, then a strafing jump and a ducking one.
    (90, 170.0, 0.1, [450.0, 0.0], 0),
    (50, 179.0, 1.9, [0.0, -450.0], JUMP),
    (20, 274.0, -2.3, [200.0, 130.0], 0),
    (1, 228.0, 0.0, [450.0, 0.0], JUMP),
    (90, 228.0, -0.7, [450.0, 0.0], DUCK),
    // A stop by friction.
    (60, 165.0, 0.0, [0.0, 0.0], 0),
];

/// The commands, one for each tick of 15 ms.
pub fn route() -> impl Iterator<Item = UserCommand> {
    let command = |yaw, [forward, side]: [f32; 2], buttons| UserCommand {
        angles: vec3(0.0, yaw, 0.0),
        movement: vec3(forward, side, 0.0),
        buttons,
        ..UserCommand::default()
    };
    let legs = ROUTE.iter().flat_map(move |&(count, yaw, turn, input, buttons)| {
        (0..count).map(move |step| command(yaw + turn * step as f32, input, buttons))
    });
    // Then a ramble whose inputs change out of step, for the mixtures that no leg has.
    let ramble = (0..2000_u32).map(move |step| {
        let yaw = (step / 170 * 97) as f32 + (step % 170) as f32 * 0.13;
        let side = (step / 37 % 3) as f32 * 150.0 - 150.0;
        let jump = if step % 89 < 3 { JUMP } else { 0 };
        let duck = if step % 233 < 45 { DUCK } else { 0 };
        command(yaw, [400.0, side], jump | duck)
    });
    legs.chain(ramble)
}

/// The state after each command of the route.
pub fn walk() -> Vec<MoveState> {
    let map = Map::builtin("arena").unwrap();
    let (settings, mut nearby) = (MoveSettings::default(), Neighbourhood::default());
    let mut state = MoveState::default();
    state.origin = START;
    let step = |command| {
        movement::run(&mut state, &command, &settings, 0.015, &map, &mut nearby);
        state
    };
    route().map(step).collect()
}
