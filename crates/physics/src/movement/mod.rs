//! Player movement in Source's manner: friction, acceleration, air strafing, jumps and ducking,
//! and for games that want them, ladders and swimming.
//!
//! [`run`] is a pure function of its state, command, settings and map. It uses only arithmetic
//! that IEEE 754 defines to the bit, so a client that repeats it ends where the server did.

mod body;
mod custom;
mod flight;
mod input;
mod media;
mod settings;
mod surroundings;

use body::{Body, MAX_GROUNDED_RISE};
pub use custom::{MAX_FIELDS, MoveField, Movement, MovementCode, Words};
pub use flight::fly;
use glam::{Vec2, Vec3, Vec3A};
use headwater_protocol::wire::usercmd::{UserCommand, buttons};
pub use input::{eye_angles, sanitize};
pub use settings::{MOVE_CVARS, MoveCvar, MoveSettings};
pub use surroundings::Surroundings;

use crate::heading;
pub use crate::map::collision::Neighbourhood;
use crate::map::collision::Scenery;
use crate::map::{Map, PLAYER_HULL};

/// In [`MoveState::flags`]: the player stands on something.
pub const ON_GROUND: u8 = 1;
/// In [`MoveState::flags`]: the player has the low hull.
pub const DUCKING: u8 = 2;

const DUCKED_HULL: (Vec3, Vec3) = (PLAYER_HULL.0, Vec3::new(16.0, 16.0, 36.0));
const STANDING_EYES: f32 = 64.0;
const DUCKED_EYES: f32 = 28.0;
/// Standing up is twice as quick.
const DUCK_SECONDS: f32 = 0.4;
const DUCKED_SPEED_SHARE: f32 = 1.0 / 3.0;
/// 45 units high at a gravity of 800.
const JUMP_SPEED: f32 = 268.328_16;
/// In the air, speed along the wished direction is only topped up to this. Speed across it is
/// not counted, which is why turning while strafing gains speed.
const MAX_AIR_WISH: f32 = 30.0;
/// A longer command is cut to this: a tick at the lowest tick rate.
const MAX_COMMAND_SECONDS: f32 = 0.1;
/// The greatest factor on speed or gravity.
const MAX_SCALE: f32 = 100.0;

/// All that movement remembers about a player.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MoveState {
    /// The middle of the feet.
    pub origin: Vec3,
    /// In units a second.
    pub velocity: Vec3,
    /// [`ON_GROUND`] and [`DUCKING`].
    pub flags: u8,
    /// The jump button, if the last command held it.
    #[doc(hidden)]
    pub old_buttons: u32,
    /// How far into a duck the player is: from 0, upright, to 0.4 seconds.
    #[doc(hidden)]
    pub duck_time: f32,
    /// The factor on its running speed, up to 100. It starts as 1.
    pub speed_scale: f32,
    /// The factor on its gravity, up to 100 either way. It starts as 1.
    pub gravity_scale: f32,
    /// While this is set, walking leaves it as it is, even in the air.
    pub frozen: bool,
}

impl Default for MoveState {
    fn default() -> Self {
        Self {
            origin: Vec3::ZERO,
            velocity: Vec3::ZERO,
            flags: 0,
            old_buttons: 0,
            duck_time: 0.0,
            speed_scale: 1.0,
            gravity_scale: 1.0,
            frozen: false,
        }
    }
}

impl MoveState {
    /// Where the player looks and shoots from.
    #[inline]
    pub fn eye_position(&self) -> Vec3 {
        let ducked = self.duck_time / DUCK_SECONDS;
        self.origin + Vec3::Z * (STANDING_EYES + (DUCKED_EYES - STANDING_EYES) * ducked)
    }

    /// The corners of the player's box, from its origin.
    #[inline]
    pub fn hull(&self) -> (Vec3, Vec3) {
        if self.flags & DUCKING == 0 { PLAYER_HULL } else { DUCKED_HULL }
    }
}

/// Moves a player by one command that lasts `dt` seconds, in a world without solid entities.
///
/// Any numbers are safe. Input that is not finite counts as none, and the rest is clamped.
pub fn run(
    state: &mut MoveState,
    command: &UserCommand,
    settings: &MoveSettings,
    dt: f32,
    map: &Map,
    nearby: &mut Neighbourhood,
) {
    Surroundings::new(Scenery::of(map), settings, dt, nearby).walk(state, command);
}

fn walk(state: &mut MoveState, command: &UserCommand, world: &mut Surroundings<'_>) {
    if state.frozen {
        return;
    }
    let mut settings = world.settings.clamped();
    settings.gravity *= scale(state.gravity_scale);
    let dt = clamp(world.interval, 0.0, MAX_COMMAND_SECONDS);
    let (direction, speed) = wish(command, settings.max_speed);
    let speed = speed * scale(state.speed_scale).max(0.0);
    let mut body = Body::new(state, settings.max_velocity, world.scenery.map, world.nearby);
    if !world.scenery.obstacles.is_empty() {
        // Generous, since what is out of reach must make no difference.
        let top_speed =
            2.0 * body.velocity.length() + speed + JUMP_SPEED + settings.gravity.abs() * dt;
        let rise = settings.step_size + PLAYER_HULL.1.z;
        body.meet_obstacles(world.scenery, Vec3A::new(1.0, 1.0, rise) + top_speed * dt);
    }
    // Something outside of movement, a blast say, may have thrown the player up.
    body.on_ground &= body.velocity.z <= MAX_GROUNDED_RISE;

    let wants_duck = command.buttons & buttons::DUCK != 0;
    if wants_duck || state.duck_time != 0.0 || state.flags & DUCKING != 0 {
        duck(state, &mut body, wants_duck, dt);
    }
    if settings.ladders_and_water
        && let Some(media) = &world.scenery.map.media
    {
        let (scale, eye_height) =
            (scale(state.speed_scale).max(0.0), state.eye_position().z - state.origin.z);
        let stroke = media::Stroke { command, settings: &settings, scale, eye_height, dt };
        if media::carry(&mut body, media, &stroke) {
            body.store(state);
            state.old_buttons = command.buttons & buttons::JUMP;
            return;
        }
    }
    if body.on_ground && command.buttons & !state.old_buttons & buttons::JUMP != 0 {
        body.on_ground = false;
        body.velocity.z = JUMP_SPEED;
    }

    // Half of gravity before the move and half after make the arc exact at any tick rate.
    let half_fall = 0.5 * settings.gravity * dt;
    if body.on_ground {
        let speed = if state.flags & DUCKING == 0 { speed } else { speed * DUCKED_SPEED_SHARE };
        body.velocity = after_friction(body.velocity.with_z(0.0), &settings, dt);
        accelerate(&mut body.velocity, direction, speed, settings.accelerate * speed * dt);
        body.limit_velocity(settings.max_velocity);
        body.walk(dt, settings.step_size);
    } else {
        let is_near_apex = body.velocity.z > 0.0 && body.velocity.z <= MAX_GROUNDED_RISE;
        let gain = settings.air_accelerate * speed * dt * if is_near_apex { 0.25 } else { 1.0 };
        body.velocity.z -= half_fall;
        accelerate(&mut body.velocity, direction, speed.min(MAX_AIR_WISH), gain);
        body.limit_velocity(settings.max_velocity);
        body.fly(dt);
    }
    body.velocity.z = if body.on_ground { 0.0 } else { body.velocity.z - half_fall };

    body.store(state);
    state.old_buttons = command.buttons & buttons::JUMP;
}

#[inline]
fn scale(factor: f32) -> f32 {
    if factor.is_nan() { 1.0 } else { factor.clamp(-MAX_SCALE, MAX_SCALE) }
}

/// Like [`f32::clamp`], but NaN becomes `low`.
#[inline]
fn clamp(value: f32, low: f32, high: f32) -> f32 {
    let value = if value > low { value } else { low };
    if value < high { value } else { high }
}

/// The level direction and the speed that the player asks for.
#[inline]
fn wish(command: &UserCommand, max_speed: f32) -> (Vec3A, f32) {
    let input = Vec2::new(command.movement.x, -command.movement.y);
    let length = input.length();
    if !(1e-3..f32::INFINITY).contains(&length) {
        return (Vec3A::ZERO, 0.0);
    }
    let direction = heading(command.angles.y).rotate(input / length);
    (direction.extend(0.0).into(), length.min(max_speed))
}

#[inline]
fn after_friction(velocity: Vec3A, settings: &MoveSettings, dt: f32) -> Vec3A {
    let speed = velocity.length();
    let loss = speed.max(settings.stop_speed) * settings.friction * dt;
    if speed > loss { velocity * ((speed - loss) / speed) } else { Vec3A::ZERO }
}

/// Adds up to `gain` along `direction`, until the speed that way is `top_speed`.
#[inline]
fn accelerate(velocity: &mut Vec3A, direction: Vec3A, top_speed: f32, gain: f32) {
    *velocity += direction * clamp(top_speed - velocity.dot(direction), 0.0, gain);
}

/// On the ground the head goes down, over time. In the air the feet come up, at once.
fn duck(state: &mut MoveState, body: &mut Body, wanted: bool, dt: f32) {
    let was_ducking = state.flags & DUCKING != 0;
    let tuck = Vec3A::Z * if body.on_ground { 0.0 } else { PLAYER_HULL.1.z - DUCKED_HULL.1.z };
    let dt = if body.on_ground { dt } else { DUCK_SECONDS };
    let is_held_down = was_ducking && !wanted && !body.fits(PLAYER_HULL, body.origin - tuck);
    let change = if wanted || is_held_down { dt } else { -2.0 * dt };
    state.duck_time = clamp(state.duck_time + change, 0.0, DUCK_SECONDS);

    if !was_ducking && state.duck_time == DUCK_SECONDS {
        state.flags |= DUCKING;
        body.origin += tuck;
    } else if was_ducking && !is_held_down && !wanted && state.duck_time == 0.0 {
        state.flags &= !DUCKING;
        body.origin -= tuck;
    }
    body.set_hull(state.hull());
}
