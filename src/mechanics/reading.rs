//! Turns a map's entities into parts. Keys, flags and defaults are those of Valve's public SDK.

use rustc_hash::FxHashMap;

use super::contact::HURT_SECONDS;
use super::plan::{Action, Kind, Mover, Part};
use super::report::Report;
use crate::game::{Collider, Game, LevelSetup, MapEntity, Vec3, heading};

/// A part that has no links yet, and the entity that it was made from.
pub type Source<'a> = (Part, &'a MapEntity);

pub fn read<'a, G: Game>(level: &LevelSetup<'a, G>, report: &mut Report) -> Vec<Source<'a>> {
    let mut by_name = FxHashMap::default();
    for entity in level.map_entities() {
        by_name.entry(name_of(entity)).or_insert_with(|| Named::of(entity));
    }
    by_name.remove("");
    let mut sources = Vec::new();
    for entity in level.map_entities() {
        let class = entity.classname().to_ascii_lowercase();
        let shape = entity.submodel().map(Collider::submodel);
        let bounds = shape.and_then(|it| level.bounds_of(it));
        let keys = Keys { entity, by_name: &by_name, shape, bounds };
        match keys.part(&class) {
            Some(part) => sources.push((part, entity)),
            None => report.ignore_entity(&class),
        }
    }
    sources
}

pub fn name_of(entity: &MapEntity) -> String {
    entity.get("targetname").unwrap_or_default().trim().to_lowercase()
}

/// What others want of an entity that they name. Thousands may name one, so it is read once.
struct Named {
    origin: Vec3,
    angles: Vec3,
    is_team_filter: bool,
}

impl Named {
    fn of(entity: &MapEntity) -> Self {
        let is_team_filter = entity.classname().to_ascii_lowercase().ends_with("team");
        Self { origin: entity.origin(), angles: entity.angles(), is_team_filter }
    }
}

struct Keys<'a> {
    entity: &'a MapEntity,
    by_name: &'a FxHashMap<String, Named>,
    shape: Option<Collider>,
    bounds: Option<(Vec3, Vec3)>,
}

impl Keys<'_> {
    fn part(&self, class: &str) -> Option<Part> {
        const LOCKED: u32 = 0x800;
        let (entity, is_disabled) = (self.entity, self.number("startdisabled", 0.0) != 0.0);
        let mut angles = entity.angles();
        let (kind, shape, starts_off) = match class {
            "logic_relay" => {
                (Kind::Relay { once: self.has(0x1), overlaps: self.has(0x2) }, None, is_disabled)
            }
            "func_door" | "func_door_rotating" => {
                let is_passable = self.has(0x4 | 0x8);
                let shape = self.shape.map(|it| if is_passable { it.shots_only() } else { it });
                (Kind::Mover(self.door(class == "func_door_rotating")?), shape, self.has(LOCKED))
            }
            "func_button" => (Kind::Mover(self.button()?), self.shape, self.has(LOCKED)),
            "func_breakable" | "func_breakable_surf" => {
                // Its angles only aim the debris.
                angles = Vec3::ZERO;
                (self.bounds.and(Some(self.breakable()))?, self.shape, false)
            }
            _ => (
                self.bounds.and(self.trigger(class))?,
                self.shape.map(Collider::trigger),
                is_disabled,
            ),
        };
        Some(Part { kind, origin: entity.origin(), angles, shape, starts_off, links: Vec::new() })
    }

    fn trigger(&self, class: &str) -> Option<Kind> {
        const PLAYERS: u32 = 0x1 | 0x40;
        const ONLY_IN_VEHICLES: u32 = 0x20;
        let (action, wait) = match class {
            "trigger_once" => (None, None),
            "trigger_multiple" => (None, self.wait(1.0, 0.2)),
            "trigger_teleport" => (Some(self.teleport()?), Some(0.0)),
            "trigger_hurt" => {
                (Some(Action::Hurt { per_second: self.number("damage", 10.0) }), Some(HURT_SECONDS))
            }
            "trigger_push" => {
                let push = self.direction("pushdir") * self.nonzero("speed", 100.0);
                (Some(Action::Push(push)), (!self.has(0x80)).then_some(0.0))
            }
            _ => return None,
        };
        // Everyone passes a filter on the team, so that spawn rooms open. Then none may do harm.
        let passes = self
            .named("filtername")
            .is_none_or(|filter| filter.is_team_filter && class != "trigger_hurt");
        let flags = self.number("spawnflags", 1.0) as u32;
        (passes && flags & PLAYERS != 0 && flags & ONLY_IN_VEHICLES == 0)
            .then_some(Kind::Trigger { action, wait })
    }

    fn teleport(&self) -> Option<Action> {
        let destination = self.named("target")?;
        Some(match self.named("landmark") {
            Some(landmark) => Action::Shift(destination.origin - landmark.origin),
            None => Action::Teleport { to: destination.origin, angles: destination.angles },
        })
    }

    fn door(&self, rotates: bool) -> Option<Mover> {
        let (low, high) = self.bounds?;
        let axis = match () {
            () if self.has(0x40) => Vec3::Z,
            () if self.has(0x80) => Vec3::X,
            () => Vec3::Y,
        };
        let degrees = self.number("distance", 90.0) * if self.has(0x2) { -1.0 } else { 1.0 };
        let (slide, turn) =
            if rotates { (Vec3::ZERO, axis * degrees) } else { (self.slide(0.0)?, Vec3::ZERO) };
        let swings_both_ways = rotates && axis == Vec3::Y && !self.has(0x1 | 0x10);
        let leaf =
            heading(self.entity.angles().y).rotate(low.midpoint(high).truncate()).extend(0.0);
        Some(Mover {
            is_door: true,
            slide,
            turn,
            leaf: swings_both_ways.then_some(leaf),
            seconds: (slide + turn).length() / self.nonzero("speed", 100.0).abs(),
            wait: self.wait(4.0, 0.0).filter(|_| !self.has(0x20)),
            toggles: self.has(0x20),
            is_reversed: rotates && self.has(0x1),
            starts_open: self.number("spawnpos", 0.0) == 1.0 || !rotates && self.has(0x1),
            stands_open: false,
            on_touch: self.has(0x400),
            on_use: self.has(0x100),
            on_damage: false,
        })
    }

    fn button(&self) -> Option<Mover> {
        let slide =
            if self.has(0x1) { self.bounds.and(Some(Vec3::ZERO)) } else { self.slide(4.0) }?;
        Some(Mover {
            is_door: false,
            slide,
            turn: Vec3::ZERO,
            leaf: None,
            seconds: slide.length() / self.nonzero("speed", 40.0).abs(),
            wait: self.wait(1.0, 1.0).filter(|_| !self.has(0x20)),
            toggles: self.has(0x20),
            is_reversed: false,
            starts_open: false,
            stands_open: false,
            on_touch: self.has(0x100),
            on_use: self.has(0x400) || self.entity.get("spawnflags").is_none(),
            on_damage: self.has(0x200),
        })
    }

    fn breakable(&self) -> Kind {
        const UNBREAKABLE_GLASS: f32 = 7.0;
        let yields = !self.has(0x1) && self.number("material", 0.0) != UNBREAKABLE_GLASS;
        let health = Some(self.number("health", 1.0) as i32).filter(|&it| yields && it > 0);
        // A runner does 3 damage to what breaks on touch. What breaks under pressure takes none.
        let on_touch =
            yields && (self.has(0x4) || self.has(0x2) && health.is_some_and(|it| it <= 3));
        Kind::Breakable { health, on_touch }
    }

    /// By its own length along `movedir`, less the lip that stays showing.
    fn slide(&self, usual_lip: f32) -> Option<Vec3> {
        let ((low, high), direction) = (self.bounds?, self.direction("movedir"));
        Some(direction * (direction.abs().dot(high - low) - self.nonzero("lip", usual_lip)))
    }

    fn direction(&self, key: &str) -> Vec3 {
        let angles = self.entity.vector(key);
        let (pitch, yaw) = (heading(angles.x), heading(angles.y));
        (yaw * pitch.x).extend(-pitch.y)
    }

    /// A negative one is for ever.
    fn wait(&self, if_missing: f32, if_zero: f32) -> Option<f32> {
        let wait = self.number("wait", if_missing);
        (wait >= 0.0).then_some(if wait == 0.0 { if_zero } else { wait })
    }

    fn named(&self, key: &str) -> Option<&Named> {
        self.by_name.get(&self.entity.get(key)?.trim().to_lowercase())
    }

    /// Whether it has any of these spawnflags.
    fn has(&self, flags: u32) -> bool {
        self.number("spawnflags", 0.0) as u32 & flags != 0
    }

    fn number(&self, key: &str, if_missing: f32) -> f32 {
        self.entity.number(key).unwrap_or(if_missing)
    }

    fn nonzero(&self, key: &str, otherwise: f32) -> f32 {
        self.entity.number(key).filter(|&it| it != 0.0).unwrap_or(otherwise)
    }
}
