//! How a spectator's camera moves: where it looks, and through everything.

use glam::Vec3;
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

use super::sanitize;
use crate::heading;
use crate::map::MAX_COORDINATE;

/// A client asks for at most about this speed, in units a second.
const FULL_WISH: f32 = 450.0;
/// The factors on that, without and with the speed button.
const USUAL: f32 = 2.0;
const FAST: f32 = 8.0;

/// Where a camera at `origin` is after `command`. Server and client get the same, to the bit.
pub fn fly(origin: Vec3, command: &UserCommand, seconds: f32) -> Vec3 {
    let UserCommand { angles, movement, buttons: held, .. } = sanitize(command);
    let (level, pitch) = (heading(angles.y), heading(angles.x));
    let (forward, right) = ((level * pitch.x).extend(-pitch.y), -level.perp().extend(0.0));
    let wish = (forward * movement.x + right * movement.y + Vec3::Z * movement.z)
        .clamp_length_max(FULL_WISH);
    let factor = if held & buttons::SPEED == 0 { USUAL } else { FAST };
    (origin + wish * (factor * seconds))
        .clamp(Vec3::splat(-MAX_COORDINATE), Vec3::splat(MAX_COORDINATE))
}
