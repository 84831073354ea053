//! Ladders and water. The speeds and distances are those of Valve's public SDK.
//!
//! Neither has any state: where a player is and how it moves tell whether it climbs or swims. So
//! prediction needs no prop for them.

use glam::{Vec2, Vec3, Vec3A};
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

use super::body::{Body, is_ground};
use super::{MoveSettings, accelerate, clamp, sanitize};
use crate::heading;
use crate::map::Media;
use crate::map::collision::{Collision, Hull};

const CLIMB_SPEED: f32 = 200.0;
const LADDER_REACH: f32 = 2.0;
const LADDER_JUMP_SPEED: f32 = 270.0;
/// Who moves away from a ladder faster than this has let go of it.
const LETTING_GO_SPEED: f32 = 50.0;

const SWIM_SPEED_SHARE: f32 = 0.8;
const SINK_SPEED: f32 = 60.0;
/// The fastest rise with the head out of the water.
const SURFACE_SPEED: f32 = 100.0;
const HOP_SPEED: f32 = 256.0;
const HOP_REACH: f32 = 24.0;
/// A bank may be this far above the eyes.
const HOP_CLEARANCE: f32 = 8.0;
/// Who falls faster than this has just jumped in, and does not hop out.
const DIVE_SPEED: f32 = 180.0;

/// One command, and what else decides how it moves a player.
pub(super) struct Stroke<'a> {
    pub command: &'a UserCommand,
    pub settings: &'a MoveSettings,
    /// The factor on its speed.
    pub scale: f32,
    pub eye_height: f32,
    pub dt: f32,
}

impl Stroke<'_> {
    /// Along the line of sight, and to the right of it.
    fn wish(&self, ahead: f32, right: f32) -> Vec3A {
        let angles = sanitize(self.command).angles;
        let (level, pitch) = (heading(angles.y), heading(angles.x));
        ((level * pitch.x).extend(-pitch.y) * ahead - level.perp().extend(0.0) * right).into()
    }

    fn input(&self) -> Vec3 {
        sanitize(self.command).movement
    }

    fn jumps(&self) -> bool {
        self.command.buttons & buttons::JUMP != 0
    }
}

/// Moves a player that climbs or swims, and says whether it does.
#[inline(never)]
pub(super) fn carry(body: &mut Body<'_>, media: &Media, stroke: &Stroke<'_>) -> bool {
    climb(body, &media.ladders, stroke) || swim(body, &media.water, stroke)
}

fn climb(body: &mut Body<'_>, ladders: &Collision, stroke: &Stroke<'_>) -> bool {
    let margin = Vec3::new(LADDER_REACH, LADDER_REACH, 0.0);
    if !ladders
        .touches(&Hull::new(body.corners.0 - margin, body.corners.1 + margin).at(body.origin))
    {
        return false;
    }
    let keys = (stroke.input().truncate() / CLIMB_SPEED).clamp(Vec2::NEG_ONE, Vec2::ONE);
    let wish = stroke.wish(keys.x, keys.y) * CLIMB_SPEED * stroke.scale;
    let ways =
        [wish.with_z(0.0).normalize_or_zero(), Vec3A::X, Vec3A::Y, Vec3A::NEG_X, Vec3A::NEG_Y];
    let rungs = ways
        .into_iter()
        .map(|way| ladders.trace(&body.hull.sweep(body.origin, way * LADDER_REACH)));
    let Some(rung) = rungs.into_iter().find(|it| it.normal != Vec3::ZERO && !is_ground(it)) else {
        return false;
    };
    let normal = Vec3A::from(rung.normal);
    if body.velocity.dot(normal) > LETTING_GO_SPEED {
        return false;
    }
    // What would lead into the ladder leads up it.
    let (inward, up) = (-wish.dot(normal), (Vec3A::Z - normal * normal.z).normalize_or_zero());
    let velocity = wish + (normal + up) * inward;
    if body.on_ground && (inward <= 0.0 || velocity.z <= 0.0 || stroke.jumps()) {
        return false;
    }
    body.velocity = if stroke.jumps() { normal * LADDER_JUMP_SPEED } else { velocity };
    body.limit_velocity(stroke.settings.max_velocity);
    body.float(stroke.dt);
    true
}

fn swim(body: &mut Body<'_>, water: &Collision, stroke: &Stroke<'_>) -> bool {
    let origin = body.origin;
    let is_wet = |height: f32| water.touches(&Hull::SHOT.at(origin + Vec3A::Z * height));
    if !is_wet(1.0) {
        return false;
    }
    let (is_deep, is_at_surface) = (is_wet(body.corners.1.z / 2.0), !is_wet(stroke.eye_height));
    // A hop goes on until the feet are out of the water.
    let may_hop =
        if is_deep { body.velocity.z > -DIVE_SPEED } else { body.velocity.z > 2.0 * SURFACE_SPEED };
    if is_at_surface && may_hop && faces_bank(body, stroke) {
        (body.velocity.z, body.on_ground) = (HOP_SPEED, false);
        return false;
    }
    if !is_deep {
        return false;
    }

    let (Stroke { settings, dt, .. }, input) = (stroke, stroke.input());
    let mut wish = stroke.wish(input.x, input.y);
    wish.z += match input {
        _ if stroke.jumps() => settings.max_speed,
        Vec3::ZERO => -SINK_SPEED,
        // Looking up counts for more, since few look straight up to surface.
        _ => input.z + clamp(2.0 * wish.z, 0.0, settings.max_speed),
    };
    let speed = wish.length().min(settings.max_speed) * SWIM_SPEED_SHARE * stroke.scale;
    body.velocity *= (1.0 - settings.friction * dt).max(0.0);
    if body.velocity.length() < speed {
        accelerate(
            &mut body.velocity,
            wish.normalize_or_zero(),
            speed,
            settings.accelerate * speed * dt,
        );
    }
    if is_at_surface {
        body.velocity.z = body.velocity.z.min(SURFACE_SPEED);
    }
    body.limit_velocity(settings.max_velocity);
    if body.on_ground && body.velocity.z <= 0.0 {
        // Without this the speed would shrink for ever, and be sent in every snapshot.
        body.velocity =
            Some(body.velocity.with_z(0.0)).filter(|it| it.length() > 0.1).unwrap_or_default();
        body.walk(*dt, settings.step_size);
    } else {
        body.float(*dt);
    }
    true
}

/// Whether it swims at a wall that has ground on top, low enough to hop onto.
fn faces_bank(body: &mut Body<'_>, stroke: &Stroke<'_>) -> bool {
    if stroke.input().x <= 0.0 {
        return false;
    }
    let ahead = stroke.wish(1.0, 0.0).with_z(0.0).normalize_or_zero() * HOP_REACH;
    let (hull, origin) = (body.hull, body.origin);
    let above = Vec3A::Z * (stroke.eye_height + HOP_CLEARANCE);
    let mut sweep = |from: Vec3A, by: Vec3A| body.sweep(&hull.sweep(origin + from, by));
    let wall = sweep(Vec3A::ZERO, ahead);
    wall.fraction < 1.0
        && !is_ground(&wall)
        && sweep(above, ahead).fraction == 1.0
        && is_ground(&sweep(above + ahead, -above))
}
