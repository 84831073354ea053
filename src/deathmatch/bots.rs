//! Company for a lone player: bots that roam, and fight whom they see. They turn no faster than a
//! hand does and aim a little off, so a newcomer can beat them.

use super::{Cx, Deathmatch, Fighter};
use crate::game::{EntityId, Player, UserCommand, Vec3, buttons};

const SIGHT: f32 = 1200.0;
/// In a crowd, a bot picks from this many of those near it.
const MAX_CANDIDATES: usize = 8;
const LOOKS_PER_SECOND: f32 = 2.0;
const TURN_DEGREES_PER_SECOND: f32 = 240.0;
const AIM_ERROR_DEGREES: f32 = 5.0;
const RUN: f32 = 400.0;
const CHEST: Vec3 = Vec3::new(0.0, 0.0, 44.0);

pub fn command(_: &Deathmatch, bot: &mut Player<Fighter>, context: &mut Cx<'_>) -> UserCommand {
    if context.random() < LOOKS_PER_SECOND * context.interval() {
        bot.data.target = look_around(bot, context);
    }
    let target = bot.data.target.and_then(|id| context.player(id)).filter(|it| it.is_alive());
    match target {
        Some(target) => fight(bot, target.body.origin + CHEST, context),
        None => roam(bot, context),
    }
}

fn look_around(bot: &Player<Fighter>, context: &Cx<'_>) -> Option<EntityId> {
    let (eye, me) = (bot.body.eye_position(), context.id());
    [SIGHT / 4.0, SIGHT].into_iter().find_map(|radius| {
        let others =
            context.players_within(eye, radius).filter(|&(id, it)| id != me && it.is_alive());
        let is_seen =
            |it: &Player<Fighter>| context.trace_ray(eye, it.body.origin + CHEST).fraction == 1.0;
        others.take(MAX_CANDIDATES).find(|(_, it)| is_seen(it)).map(|(id, _)| id)
    })
}

fn fight(bot: &Player<Fighter>, chest: Vec3, context: &mut Cx<'_>) -> UserCommand {
    let way = chest - bot.body.eye_position();
    let off = (way.truncate().to_angle().to_degrees() - bot.eye_angles.y + 180.0).rem_euclid(360.0)
        - 180.0;
    let most = TURN_DEGREES_PER_SECOND * context.interval();
    let yaw = bot.eye_angles.y
        + off.clamp(-most, most)
        + (2.0 * context.random() - 1.0) * AIM_ERROR_DEGREES;
    let pitch = -way.z.atan2(way.truncate().length()).to_degrees();
    // It fires in bursts, and steps from side to side between them.
    let phase = (context.time() + f64::from(bot.data.deaths) * 0.37) % 2.0;
    let fires = off.abs() < 2.0 * AIM_ERROR_DEGREES && phase % 1.0 < 0.4;
    let ahead = if way.length() > SIGHT / 3.0 { RUN } else { 0.0 };
    UserCommand {
        angles: Vec3::new(pitch, yaw, 0.0),
        movement: Vec3::new(ahead, if phase < 1.0 { RUN } else { -RUN } / 2.0, 0.0),
        buttons: if fires { buttons::ATTACK } else { 0 },
        ..UserCommand::default()
    }
}

fn roam(bot: &Player<Fighter>, context: &mut Cx<'_>) -> UserCommand {
    let is_held_up =
        bot.body.velocity.length() < RUN / 4.0 && context.random() < 4.0 * context.interval();
    let turn = (2.0 * context.random() - 1.0) * if is_held_up { 180.0 } else { 2.0 };
    UserCommand {
        angles: Vec3::Y * (bot.eye_angles.y + turn),
        movement: Vec3::X * RUN,
        // What holds it up may be a ledge, a door or a breakable.
        buttons: if is_held_up { buttons::JUMP | buttons::USE | buttons::ATTACK } else { 0 },
        ..UserCommand::default()
    }
}
