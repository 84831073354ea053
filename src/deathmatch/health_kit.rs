//! Health kits. The kit chooses among those who touch it, so exactly one of them gets it.

use super::life::FULL_HEALTH;
use super::{Cx, Deathmatch, Effect, Thing};
use crate::game::{MapEntity, Setup, Vec3};

const HEALTH: i32 = 25;
const REACH: f32 = 48.0;
const RETURN_SECONDS: f32 = 10.0;

#[derive(Clone, Default)]
pub struct HealthKit {
    away_for: f32,
}

/// Where a map has its kits, by the class names of Half-Life 2 and Team Fortress 2.
pub fn places(entities: &[MapEntity]) -> impl Iterator<Item = Vec3> {
    let kits = entities.iter().filter(|entity| entity.classname().starts_with("item_health"));
    kits.filter(|entity| entity.classname() != "item_healthcharger").map(MapEntity::origin)
}

impl HealthKit {
    pub fn declare(setup: &mut Setup<Deathmatch>) {
        setup
            .class(
                "CHealthKit",
                |thing| if let Thing::HealthKit(it) = thing { Some(it) } else { None },
            )
            .bool("m_bAvailable", |kit| kit.away_for <= 0.0);
    }

    pub fn think(&mut self, origin: Vec3, context: &mut Cx<'_>) {
        if self.away_for > 0.0 {
            self.away_for -= context.interval();
            return;
        }
        let claimants = context
            .players_within(origin, REACH)
            .filter(|(_, player)| player.is_alive() && player.health < FULL_HEALTH);
        let nearest = claimants
            .map(|(id, player)| (player.body.origin.distance_squared(origin), id))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, winner)) = nearest {
            context.send(winner, Effect::Heal(HEALTH));
            self.away_for = RETURN_SECONDS;
        }
    }
}
