//! The game's events, and whom each concerns. Their keys have the types that Team Fortress 2
//! gives them, which is what demo parsers expect.

use super::{Cx, Deathmatch};
use crate::game::{Audience, EntityId, Event, Setup};

const CONNECT: Event<(String, u16, String)> =
    Event::new("player_connect", &["name", "userid", "networkid"]);
const DISCONNECT: Event<(u16, String, String, String)> =
    Event::new("player_disconnect", &["userid", "reason", "name", "networkid"]);
const SPAWN: Event<(u16,)> = Event::new("player_spawn", &["userid"]);
const HURT: Event<(u16, u16, u16, u16)> =
    Event::new("player_hurt", &["userid", "health", "attacker", "damageamount"]);
const DEATH: Event<(u16, u16, String)> =
    Event::new("player_death", &["userid", "attacker", "weapon"]);

pub fn declare(setup: &mut Setup<Deathmatch>) {
    setup.event(&CONNECT);
    setup.event(&DISCONNECT);
    setup.event(&SPAWN);
    setup.event(&HURT);
    setup.event(&DEATH);
}

pub fn connected(context: &mut Cx<'_>) {
    let Some(who) = context.profile(context.id()) else { return };
    let network_id = format!("[U:1:{}]", who.account);
    context.fire(&CONNECT, onlookers(context), (&who.name, who.user_id, &network_id));
}

pub fn disconnected(reason: &str, context: &mut Cx<'_>) {
    let Some(who) = context.profile(context.id()) else { return };
    let (reason, network_id) =
        (&reason[..reason.floor_char_boundary(127)], format!("[U:1:{}]", who.account));
    context.fire(&DISCONNECT, onlookers(context), (who.user_id, reason, &who.name, &network_id));
}

pub fn spawned(context: &mut Cx<'_>) {
    context.fire(&SPAWN, onlookers(context), (user_id(context.id(), context),));
}

/// Onlookers see the health prop change, so only the two parties get the event.
pub fn hurt(attacker: EntityId, health: i32, damage: i32, context: &mut Cx<'_>) {
    let victim = context.id();
    let values =
        (user_id(victim, context), health as u16, user_id(attacker, context), damage as u16);
    context.fire(&HURT, Audience::player(victim).and(attacker), values);
}

pub fn died(attacker: EntityId, weapon: &str, context: &mut Cx<'_>) {
    let values = (user_id(context.id(), context), user_id(attacker, context), weapon);
    context.fire(&DEATH, onlookers(context).and(attacker), values);
}

fn onlookers(context: &Cx<'_>) -> Audience {
    Audience::viewers_of(context.id())
}

/// 0, which is the world's, for a player who has left.
fn user_id(player: EntityId, context: &Cx<'_>) -> u16 {
    context.profile(player).map_or(0, |who| who.user_id)
}
