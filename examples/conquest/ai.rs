//! AI soldiers. Each is a player like any other, whose commands are made here.

use headwater::game::{EntityId, Player, UserCommand, Vec3, buttons};

use crate::soldier::Soldier;
use crate::{Conquest, Cx, point};

const THINK_SECONDS: f64 = 0.5;
const SIGHT: f32 = 600.0;
/// The enemies that one look tries, so that a crowd costs no more than a duel.
const MAX_LOOKED_AT: usize = 3;
const SPREAD_DEGREES: f32 = 8.0;
const FULL_SPEED: f32 = 450.0;

#[derive(Clone, Default)]
pub struct Orders {
    point: Option<EntityId>,
    enemy: Option<EntityId>,
    /// Degrees off the straight way, to get around what is in it.
    detour: f32,
    next_think_at: f64,
}

pub fn command(_: &Conquest, player: &mut Player<Soldier>, context: &mut Cx<'_>) -> UserCommand {
    if player.is_alive() && context.time() >= player.data.orders.next_think_at {
        player.data.orders = think(player, context);
    }
    let (Orders { point, enemy, detour, .. }, eye) =
        (&player.data.orders, player.body.eye_position());
    if let Some(enemy) = enemy.and_then(|id| context.player(id)).filter(|it| is_target(player, it))
    {
        let spread = Vec3::Y * (context.random() - 0.5) * 2.0 * SPREAD_DEGREES;
        let angles = angles_along(enemy.body.eye_position() - Vec3::Z * 16.0 - eye) + spread;
        return UserCommand { angles, buttons: buttons::ATTACK, ..UserCommand::default() };
    }
    let Some(way) = point.and_then(|id| context.entity(id)).map(|it| (it.origin - eye).with_z(0.0))
    else {
        return UserCommand::default();
    };
    let speed = if way.length() < point::RADIUS / 2.0 { 0.0 } else { FULL_SPEED };
    let (angles, movement) = (angles_along(way) + Vec3::Y * detour, Vec3::X * speed);
    UserCommand { angles, movement, buttons: buttons::SPEED, ..UserCommand::default() }
}

fn think(player: &Player<Soldier>, context: &mut Cx<'_>) -> Orders {
    let (eye, points) = (player.body.eye_position(), &context.level().points);
    let targets = context.players_within(eye, SIGHT).filter(|(_, it)| is_target(player, it));
    let is_in_sight =
        |it: &Player<Soldier>| context.trace_ray(eye, it.body.eye_position()).fraction == 1.0;
    let enemy = targets.take(MAX_LOOKED_AT).find(|(_, it)| is_in_sight(it)).map(|(id, _)| id);
    let unfinished =
        player.data.orders.point.filter(|&id| point::owner(id, context) != player.data.team);
    let point = unfinished
        .or_else(|| points.get((context.random() * points.len() as f32) as usize).copied());
    let is_held_up = player.body.velocity.length() < FULL_SPEED / 3.0;
    let detour = if is_held_up { (context.random() - 0.5) * 240.0 } else { 0.0 };
    // At odd times, so that those who came together do not all think in one tick.
    let next_think_at = context.time() + THINK_SECONDS * f64::from(0.5 + context.random());
    Orders { point, enemy, detour, next_think_at }
}

/// The server hides a cloaked soldier only from clients. AI has to be fair by itself.
fn is_target(player: &Player<Soldier>, other: &Player<Soldier>) -> bool {
    other.is_alive() && other.data.team != player.data.team && other.seen_by & player.groups != 0
}

fn angles_along(way: Vec3) -> Vec3 {
    Vec3::new(-way.z.atan2(way.truncate().length()), way.y.atan2(way.x), 0.0).map(f32::to_degrees)
}
