//! A jeep with two seats. The driver's own movement steers it, so that the driver's client can
//! predict that. The jeep follows its driver, and the passenger follows the jeep.

use headwater::game::{Collider, Entity, EntityId, Player, Setup, Vec3, heading};

use crate::soldier::{FULL_HEALTH, Soldier};
use crate::{Conquest, Cx, Effect, Thing};

const ARMOUR: i32 = 500;
const CORNERS: (Vec3, Vec3) = (Vec3::new(-48.0, -28.0, 0.0), Vec3::new(48.0, 28.0, 40.0));
/// How far to the side a soldier gets out, and how far back the passenger sits.
const DOORSTEP: f32 = 64.0;
const BACK_SEAT: f32 = 28.0;

#[derive(Clone)]
pub struct Jeep {
    /// The driver's first.
    pub seats: [Option<EntityId>; 2],
    pub armour: i32,
    /// The place and yaw to which it returns when it is wrecked.
    home: (Vec3, f32),
}

pub fn declare(setup: &mut Setup<Conquest>) {
    setup
        .class("CJeep", |thing| if let Thing::Jeep(it) = thing { Some(it) } else { None })
        .with_solid()
        .int("m_iArmour", 10, |jeep| jeep.armour)
        .handle("m_hDriver", |jeep| jeep.seats[0])
        .handle("m_hPassenger", |jeep| jeep.seats[1]);
}

pub fn new(origin: Vec3, yaw: f32) -> Entity<Thing> {
    let jeep = Jeep { seats: [None; 2], armour: ARMOUR, home: (origin, yaw) };
    let mut entity = Entity::new(origin, Thing::Jeep(jeep));
    (entity.angles.y, entity.solid) = (yaw, Some(Collider::cuboid(CORNERS.0, CORNERS.1)));
    entity
}

pub fn think(entity: &mut Entity<Thing>, context: &Cx<'_>) {
    let Thing::Jeep(Jeep { seats: [driver, _], .. }) = entity.data else { return };
    // Nobody could predict running into it while it moves, least of all its own driver.
    let body = Collider::cuboid(CORNERS.0, CORNERS.1);
    entity.solid = Some(if driver.is_some() { body.shots_only() } else { body });
    let driver = driver.and_then(|id| context.player(id));
    if let Some(driver) = driver.filter(|it| it.data.jeep == Some(context.id())) {
        (entity.origin, entity.angles.y) = (driver.body.origin, driver.data.motion.heading);
    }
}

/// The jeep hands out its seats, so of three who want in at once the third stays outside.
pub fn apply(entity: &mut Entity<Thing>, effect: &Effect, context: &mut Cx<'_>) {
    let Thing::Jeep(jeep) = &mut entity.data else { return };
    match *effect {
        Effect::Use(player) if !jeep.seats.contains(&Some(player)) => {
            let Some(seat) = jeep.seats.iter().position(Option::is_none) else { return };
            jeep.seats[seat] = Some(player);
            let (origin, yaw) = (entity.origin, entity.angles.y);
            context
                .send(player, Effect::Seat { jeep: context.id(), drives: seat == 0, origin, yaw });
        }
        Effect::Vacate(player) => {
            jeep.seats = jeep.seats.map(|seat| seat.filter(|&it| it != player))
        }
        Effect::Damage { amount, .. } if jeep.armour > amount => jeep.armour -= amount,
        Effect::Damage { attacker, .. } => {
            for rider in jeep.seats.into_iter().flatten() {
                context.send(rider, Effect::Damage { attacker, amount: FULL_HEALTH });
            }
            *entity = new(jeep.home.0, jeep.home.1);
        }
        _ => {}
    }
}

pub fn get_in(
    player: &mut Player<Soldier>,
    jeep: EntityId,
    drives: bool,
    (origin, yaw): (Vec3, f32),
    context: &mut Cx<'_>,
) {
    if !player.is_alive() || player.data.jeep.is_some() {
        return context.send(jeep, Effect::Vacate(context.id()));
    }
    context.teleport(player, origin);
    (player.data.jeep, player.body.frozen) = (Some(jeep), !drives);
    (player.data.motion.is_driving, player.data.motion.heading) = (drives.into(), yaw);
}

pub fn get_out(player: &mut Player<Soldier>, context: &mut Cx<'_>) {
    let Some(jeep) = player.data.jeep.take() else { return };
    context.send(jeep, Effect::Vacate(context.id()));
    (player.data.motion.is_driving, player.body.frozen) = (0, false);
    let (seat, left) = (player.body.origin, heading(player.data.motion.heading + 90.0).extend(0.0));
    let outside = context.trace_box(seat, seat + left * DOORSTEP, player.body.hull()).end;
    context.teleport(player, outside);
}

/// Carries a passenger along.
pub fn ride(player: &mut Player<Soldier>, context: &mut Cx<'_>) {
    let Some(jeep) =
        player.data.jeep.filter(|_| player.body.frozen).and_then(|id| context.entity(id))
    else {
        return;
    };
    let back = jeep.origin - heading(jeep.angles.y).extend(0.0) * BACK_SEAT;
    player.body.origin = context.trace_box(jeep.origin, back, player.body.hull()).end;
    player.data.motion.heading = jeep.angles.y;
}
