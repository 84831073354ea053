//! What a player does to mechanisms, and they to it.
//!
//! The player looks for what it touches, and not the other way round. So a teleport acts in the tick
//! of the touch and only once, and a trigger that nobody is near costs nothing.

use super::plan::{Action, Kind};
use super::{Cause, HasMechanics, Signal};
use crate::game::{Context, EntityId, MoveState, ON_GROUND, Player, Vec3};

/// A volume hurts on entry, and then at this interval.
pub const HURT_SECONDS: f32 = 0.5;
const USE_REACH: f32 = 80.0;
/// A player stops just short of what is solid, so it feels for things with a box this much larger.
const TOUCH_REACH: f32 = 0.25;
/// A slower push is a wind that a player can run against.
const RUN_SPEED: f32 = 320.0;

/// Lets a living player set off what it touches, and teleports and pushes it. Returns the damage
/// that it is to take. A negative one heals.
#[inline]
#[must_use]
pub fn touch<G: HasMechanics>(player: &mut Player<G::Player>, context: &mut Context<'_, G>) -> i32 {
    let mut damage = 0;
    if player.is_alive() {
        let origin = player.body.origin;
        let touched = context.entities_touching(reach(&player.body));
        touched.chain(context.triggers_crossed(&player.body)).for_each(|(id, entity)| {
            let Some(part) = G::mechanism(&entity.data).map(|it| it.part()) else { return };
            if part.minds_touch() {
                context.send(id, G::effect(Signal(Cause::Touch(origin))));
            }
            if let Kind::Trigger { action: Some(action), .. } = part.kind {
                damage = act(action, id, (player, origin), context).saturating_add(damage);
            }
        });
    }
    damage
}

/// Uses the door or button that a living player looks at, within arm's reach.
pub fn use_ahead<G: HasMechanics>(player: &Player<G::Player>, context: &mut Context<'_, G>) {
    let eye = player.body.eye_position();
    let found = context.shoot(eye, eye + player.aim() * USE_REACH, context.id()).entity;
    let is_mechanism =
        |&id: &EntityId| context.entity(id).is_some_and(|it| G::mechanism(&it.data).is_some());
    if let Some(id) = found.filter(is_mechanism).filter(|_| player.is_alive()) {
        context.send(id, G::effect(Signal(Cause::Use(player.body.origin))));
    }
}

#[inline]
fn reach(body: &MoveState) -> (Vec3, Vec3) {
    let (mins, maxs) = body.hull();
    (body.origin + mins - TOUCH_REACH, body.origin + maxs + TOUCH_REACH)
}

/// `origin` is where the player touched the trigger, so that two overlapping shifts do not add up.
#[inline(never)]
fn act<G: HasMechanics>(
    action: Action,
    trigger: EntityId,
    (player, origin): (&mut Player<G::Player>, Vec3),
    context: &mut Context<'_, G>,
) -> i32 {
    let body = &mut player.body;
    match action {
        Action::Teleport { to, angles } => {
            move_to(player, to, context);
            context.turn(player, angles);
        }
        Action::Shift(by) => move_to(player, origin + by, context),
        Action::Push(wind) if wind.length() < RUN_SPEED => {
            body.origin = context
                .trace_box(body.origin, body.origin + wind * context.interval(), body.hull())
                .end;
        }
        Action::Push(throw) => {
            let way = throw.normalize_or_zero();
            body.velocity += way * (throw.length() - body.velocity.dot(way)).max(0.0);
        }
        Action::Hurt { per_second } => {
            let volume = context.entity(trigger).and_then(|it| G::mechanism(&it.data));
            let is_on_beat =
                volume.is_some_and(|it| it.acts_again(context.time(), context.interval()));
            let was_inside = context.player(context.id()).is_some_and(|before| {
                context.entities_touching(reach(&before.body)).any(|(id, _)| id == trigger)
            });
            if is_on_beat || !was_inside {
                return (per_second.abs() * HURT_SECONDS).ceil().copysign(per_second) as i32;
            }
        }
    }
    0
}

/// It keeps its speed, as in Source.
fn move_to<G: HasMechanics>(
    player: &mut Player<G::Player>,
    to: Vec3,
    context: &mut Context<'_, G>,
) {
    let velocity = player.body.velocity;
    context.teleport(player, to);
    (player.body.velocity, player.body.flags) = (velocity, player.body.flags & !ON_GROUND);
}
