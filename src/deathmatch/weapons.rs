//! The rifle, which hits at once, and the rocket.

use arrayvec::ArrayVec;

use super::{Cx, Deathmatch, Effect, Fighter, Thing};
use crate::game::{EntityId, Player, Setup, Vec3, buttons};
use crate::mechanics::Signal;

const RIFLE_DAMAGE: i32 = 10;
const RIFLE_SECONDS: f32 = 0.1;
const RIFLE_RANGE: f32 = 8192.0;

const ROCKET_SECONDS: f32 = 1.0;
const ROCKET_SPEED: f32 = 1000.0;
const ROCKET_LIFE_SECONDS: f32 = 8.0;
/// At the centre of the blast. It falls to nothing at its edge.
const SPLASH_DAMAGE: f32 = 90.0;
const SPLASH_RADIUS: f32 = 160.0;
/// Speed gained for each point of damage.
const SPLASH_PUSH: f32 = 5.0;
/// A blast in a crowd hurts only the nearest, so that its cost has a bound.
const MAX_SPLASHED: usize = 64;

/// Fires what `held` asks for, once for each user command.
#[inline]
pub fn fire(player: &mut Player<Fighter>, held: u32, context: &mut Cx<'_>) {
    let held = if player.is_alive() { held } else { 0 };
    let (me, interval) = (context.id(), context.interval());
    if is_triggered(
        &mut player.data.rifle_wait,
        held & buttons::ATTACK != 0,
        RIFLE_SECONDS,
        interval,
    ) {
        let eye = player.body.eye_position();
        player.data.shots = player.data.shots.wrapping_add(1);
        let shot = context.shoot(eye, eye + player.aim() * RIFLE_RANGE, me);
        if let Some(thing) = shot.entity {
            context.send(thing, Effect::Signal(Signal::damage(RIFLE_DAMAGE)));
        }
        if let Some(victim) = shot.player {
            player.data.hits = player.data.hits.wrapping_add(1);
            let (amount, weapon, push) = (RIFLE_DAMAGE, "rifle", Vec3::ZERO);
            context.send(victim, Effect::Damage { attacker: me, amount, weapon, push });
        }
    }
    if is_triggered(
        &mut player.data.rocket_wait,
        held & buttons::ATTACK2 != 0,
        ROCKET_SECONDS,
        interval,
    ) {
        let rocket = Rocket { owner: me, velocity: player.aim() * ROCKET_SPEED, age: 0.0 };
        // Rockets burn out long before a player has its limit of them in the air.
        let _ = context.spawn(player.body.eye_position(), Thing::Rocket(rocket));
    }
}

/// Counts `wait` down by one command. While the trigger is held, what is left over carries on to
/// the next shot, so the rate of fire does not depend on the tick rate.
#[inline]
fn is_triggered(wait: &mut f32, held: bool, period: f32, interval: f32) -> bool {
    let fires = held && *wait <= 1e-4;
    *wait += if fires { period } else { 0.0 } - interval;
    *wait = if held { *wait } else { wait.max(0.0) };
    fires
}

#[derive(Clone)]
pub struct Rocket {
    owner: EntityId,
    velocity: Vec3,
    age: f32,
}

impl Rocket {
    pub fn declare(setup: &mut Setup<Deathmatch>) {
        setup
            .class("CRocket", |thing| if let Thing::Rocket(it) = thing { Some(it) } else { None })
            .vector("m_vecVelocity", |rocket| rocket.velocity)
            .handle("m_hOwnerEntity", |rocket| Some(rocket.owner));
    }

    pub fn fly(&mut self, origin: &mut Vec3, context: &mut Cx<'_>) {
        let flight =
            context.shoot(*origin, *origin + self.velocity * context.interval(), self.owner);
        *origin = flight.end;
        self.age += context.interval();
        if flight.stopped {
            self.explode(flight.end, flight.player, context);
        }
        if flight.stopped || self.age > ROCKET_LIFE_SECONDS {
            context.remove_self();
        }
    }

    fn explode(&self, centre: Vec3, struck: Option<EntityId>, context: &mut Cx<'_>) {
        const CHEST: Vec3 = Vec3::new(0.0, 0.0, 36.0);
        let near = (centre - SPLASH_RADIUS / 4.0, centre + SPLASH_RADIUS / 4.0);
        for (thing, _) in context.entities_touching(near).take(MAX_SPLASHED) {
            context.send(thing, Effect::Signal(Signal::damage(SPLASH_DAMAGE as i32)));
        }
        let mut nearest = ArrayVec::<(f32, EntityId, Vec3), MAX_SPLASHED>::new();
        for (id, player) in context.players_within(centre - CHEST, SPLASH_RADIUS) {
            let chest = player.body.origin + CHEST;
            let distance = if struck == Some(id) { 0.0 } else { chest.distance(centre) };
            let rank = nearest.partition_point(|&(nearer, ..)| nearer <= distance);
            if player.is_alive() && rank < MAX_SPLASHED {
                nearest.truncate(MAX_SPLASHED - 1);
                nearest.insert(rank, (distance, id, chest));
            }
        }
        for (distance, victim, chest) in nearest {
            if struck == Some(victim) || context.trace_ray(centre, chest).fraction == 1.0 {
                let damage = (SPLASH_DAMAGE * (1.0 - distance / SPLASH_RADIUS)).max(1.0);
                let push = (chest - centre).normalize_or_zero() * damage * SPLASH_PUSH;
                let (attacker, amount) = (self.owner, damage as i32);
                context.send(victim, Effect::Damage { attacker, amount, weapon: "rocket", push });
            }
        }
    }
}
