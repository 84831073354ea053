//! Damage, death and respawning.

use super::{Cx, Effect, Fighter, events};
use crate::game::{EntityId, Player, Vec3};
use crate::mechanics;

pub const FULL_HEALTH: i32 = 100;
/// The tag of a dead player. A living one has 0.
const DEAD: u8 = 1;
const RESPAWN_SECONDS: f32 = 1.0;
/// How far below the map a player may fall.
const ABYSS: f32 = 512.0;
/// Nobody falls further than this.
const WORLD_BOTTOM: f32 = -16_384.0;

/// Only the victim knows whether damage killed, so of many shots in a tick exactly one scores.
pub fn hurt(
    player: &mut Player<Fighter>,
    attacker: EntityId,
    amount: i32,
    weapon: &'static str,
    context: &mut Cx<'_>,
) {
    if !player.is_alive() {
        return;
    }
    player.health = (player.health - amount).max(0);
    events::hurt(attacker, player.health, amount, context);
    if player.is_alive() {
        return;
    }
    player.body.velocity = Vec3::ZERO;
    player.tag = DEAD;
    player.data.deaths = player.data.deaths.saturating_add(1);
    player.data.respawn_wait = RESPAWN_SECONDS;
    if attacker == context.id() {
        player.score -= 1;
    } else {
        context.send(attacker, Effect::Frag);
    }
    events::died(attacker, weapon, context);
    context.log_kill(attacker, context.id(), weapon);
}

pub fn heal(player: &mut Player<Fighter>, amount: i32) {
    if player.is_alive() {
        player.health = player.health.saturating_add(amount).min(FULL_HEALTH);
    }
}

pub fn suicide(player: &mut Player<Fighter>, context: &mut Cx<'_>) {
    hurt(player, context.id(), player.health, "world", context);
}

#[inline]
pub fn think(player: &mut Player<Fighter>, context: &mut Cx<'_>) {
    if player.is_alive() {
        match mechanics::touch(player, context) {
            0 => {}
            damage @ 1.. => {
                hurt(player, context.id(), damage.min(player.health), "trigger_hurt", context)
            }
            damage => heal(player, damage.saturating_neg()),
        }
        if player.body.origin.z <= (context.bounds().0.z - ABYSS).max(WORLD_BOTTOM) {
            suicide(player, context);
        }
    } else if player.data.respawn_wait > 0.0 {
        player.data.respawn_wait -= context.interval();
    } else {
        (player.health, player.tag) = (FULL_HEALTH, 0);
        context.move_to_spawn(player);
        events::spawned(context);
    }
}
