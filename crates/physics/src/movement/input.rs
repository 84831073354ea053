//! Makes whatever a client sends safe to compute with.

use glam::Vec3;
use headwater_protocol::wire::usercmd::UserCommand;

/// A client's angles, which may be any floats, as a pitch within ±89 and a yaw from 0 to 360.
#[inline]
pub fn eye_angles(angles: Vec3) -> Vec3 {
    let wrap = |degrees: f32| match degrees {
        0.0..360.0 => degrees,
        -360.0..0.0 => degrees + 360.0,
        _ if degrees.is_finite() => degrees.rem_euclid(360.0),
        _ => 0.0,
    };
    let pitch = if angles.x.abs() <= 89.0 { angles.x } else { wrap(angles.x + 180.0) - 180.0 };
    Vec3::new(pitch.clamp(-89.0, 89.0), wrap(angles.y), 0.0)
}

/// The command with its angles in range and its movement finite, whatever the client sent.
#[inline]
pub fn sanitize(command: &UserCommand) -> UserCommand {
    const MAX_SPEED: Vec3 = Vec3::splat(10_000.0);
    let movement = if command.movement.is_finite() { command.movement } else { Vec3::ZERO };
    UserCommand {
        angles: eye_angles(command.angles),
        movement: movement.clamp(-MAX_SPEED, MAX_SPEED),
        ..*command
    }
}
