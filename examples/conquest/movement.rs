//! Sprinting and driving. The server and the clients run this same file, so neither needs correcting.

use headwater_client::{MoveField, MoveState, Movement, Surroundings, UserCommand, Vec3, buttons};

const SPRINT_SCALE: f32 = 1.6;
/// A sprint lasts this long, and the rest after it twice as long.
const STAMINA_SECONDS: f32 = 3.0;
const JEEP_SCALE: f32 = 2.5;
const JEEP_DEGREES_PER_SECOND: f32 = 120.0;
/// A key's worth of a command's movement.
const FULL_INPUT: f32 = 320.0;

pub struct Soldiering;

/// All is 0 for a rested soldier on foot.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    /// Seconds of stamina that are used up.
    pub fatigue: f32,
    /// 1 from running out of stamina until half of it is back.
    pub is_winded: u32,
    pub is_driving: u32,
    /// Where the jeep points, which need not be where its driver looks.
    pub heading: f32,
}

impl Movement for Soldiering {
    const NAME: &str = "conquest";
    const VERSION: u32 = 1;
    type State = Motion;
    const FIELDS: &[MoveField<Motion>] = &[
        MoveField::float("m_flFatigue", |it| &mut it.fatigue),
        MoveField::uint("m_bWinded", |it| &mut it.is_winded),
        MoveField::uint("m_bDriving", |it| &mut it.is_driving),
        MoveField::float("m_flHeading", |it| &mut it.heading),
    ];

    fn step(
        body: &mut MoveState,
        motion: &mut Motion,
        command: &UserCommand,
        world: &mut Surroundings<'_>,
    ) {
        if motion.is_driving != 0 {
            return drive(body, motion, command, world);
        }
        let wants_sprint = command.buttons & buttons::SPEED != 0 && command.movement.x > 0.0;
        let sprints = wants_sprint && motion.is_winded == 0;
        let change = if sprints { world.interval() } else { -0.5 * world.interval() };
        motion.fatigue = (motion.fatigue + change).clamp(0.0, STAMINA_SECONDS);
        let limit = if motion.is_winded == 0 { STAMINA_SECONDS } else { STAMINA_SECONDS / 2.0 };
        motion.is_winded = (motion.fatigue >= limit).into();
        body.speed_scale = if sprints { SPRINT_SCALE } else { 1.0 };
        world.walk(body, command);
    }
}

/// The driver's body is the jeep's: it walks where the wheels point, fast, and cannot jump.
fn drive(
    body: &mut MoveState,
    motion: &mut Motion,
    command: &UserCommand,
    world: &mut Surroundings<'_>,
) {
    let [throttle, steering] =
        [command.movement.x, command.movement.y].map(|it| (it / FULL_INPUT).clamp(-1.0, 1.0));
    let turn = steering * throttle * JEEP_DEGREES_PER_SECOND * world.interval();
    motion.heading = (motion.heading - turn).rem_euclid(360.0);
    body.speed_scale = JEEP_SCALE;
    let (angles, movement) = (Vec3::Y * motion.heading, Vec3::X * throttle * FULL_INPUT);
    world.walk(body, &UserCommand { angles, movement, ..UserCommand::default() });
}
