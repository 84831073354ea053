//! All that game code can read and do while it runs as one entity.

use std::sync::Arc;

use glam::Vec3;

use super::entity::{Entity, Player};
use super::event::{Event, EventValues};
use super::frame::{Frame, SentEffect, within_world};
use super::game::Game;
use super::history::first_hit;
use super::id::EntityId;
use super::level::{Refused, World, cvar_value};
use super::movement::MoveState;
use super::notice::{Audience, Kind, MAX_NOTICE_BYTES, Notice, Topic};
use super::profile::{Profile, plain_text};
use super::scene::Scene;
use super::settings::WorldSettings;
use super::setup::Cvar;
use super::spatial::SpatialIndex;
use super::spawner::Spawner;
use crate::map::{PLAYER_HULL, Trace};
use crate::wire::bits::BitWriter;

/// Effects that one entity may send in one tick. Further ones are dropped.
const MAX_EFFECTS: u16 = 4096;
/// Events, messages and log lines that one entity may raise in one tick. Further ones are dropped.
const MAX_NOTICES: u16 = 256;
/// Source's limit for a line of chat.
pub const MAX_CHAT_BYTES: usize = 127;

/// What the server keeps about the entity that game code runs as.
pub struct Actor {
    pub id: EntityId,
    pub removed: bool,
    /// Random numbers drawn so far.
    draws: u32,
    effects: u16,
    notices: u16,
}

impl Actor {
    pub fn new(id: EntityId) -> Self {
        Self { id, removed: false, draws: 0, effects: 0, notices: 0 }
    }

    pub fn end_tick(&mut self) {
        (self.effects, self.notices) = (0, 0);
    }
}

/// What a tick has for the control thread.
pub enum Happening {
    Said { who: Arc<Profile>, text: Arc<str> },
    Killed { killer: Arc<Profile>, victim: Arc<Profile>, weapon: &'static str },
    Log(String),
    CommandDone { ticket: u64, output: String },
}

/// What a shard's game code has written, besides entities and the frame.
pub struct Outcome<G: Game> {
    pub spawner: Spawner<G::Entity>,
    pub happenings: Vec<Happening>,
    pub level_over: bool,
}

/// The part of a [`Context`] that is the same for every entity of a shard.
pub struct Stage<'a, G: Game> {
    pub world: &'a World<G>,
    pub scene: &'a Scene<G>,
    pub settings: &'a WorldSettings,
    pub seconds: f64,
    pub interval: f32,
    pub frame: &'a mut Frame<G>,
    pub outcome: &'a mut Outcome<G>,
}

impl<G: Game> Stage<'_, G> {
    pub fn tick(&self) -> u32 {
        self.scene.tick + 1
    }

    #[inline]
    pub fn context<'a>(
        &'a mut self,
        actor: &'a mut Actor,
        profile: Option<&'a Arc<Profile>>,
    ) -> Context<'a, G> {
        let stage = Stage { frame: &mut *self.frame, outcome: &mut *self.outcome, ..*self };
        Context { seen_tick: stage.scene.tick, stage, actor, profile }
    }
}

/// Where a shot ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shot {
    /// Where it met a player or the map, or ran out.
    pub end: Vec3,
    /// The player that it met.
    pub player: Option<EntityId>,
    /// Whether it met anything.
    pub stopped: bool,
}

/// The world as one entity has it during a call into the [`Game`].
///
/// Everything read here, the entity's own past included, is as the last tick left it. Other
/// entities are lent only by shared reference: to change one, [`send`](Self::send) it an effect.
pub struct Context<'a, G: Game> {
    stage: Stage<'a, G>,
    actor: &'a mut Actor,
    profile: Option<&'a Arc<Profile>>,
    /// The tick that the running command's sender was looking at.
    pub(crate) seen_tick: u32,
}

/// Reading.
impl<'a, G: Game> Context<'a, G> {
    /// The entity that this call runs as.
    pub fn id(&self) -> EntityId {
        self.actor.id
    }

    /// Seconds on the level's clock, which starts at 1 and stands still during a pause.
    pub fn time(&self) -> f64 {
        self.stage.seconds
    }

    /// Seconds in one tick, and in one user command.
    pub fn interval(&self) -> f32 {
        self.stage.interval
    }

    /// What [`Game::level_init`] returned.
    pub fn level(&self) -> &'a G::Level {
        &self.stage.world.state
    }

    /// The lowest and highest corner of the map.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        self.stage.world.map.bounds()
    }

    /// A registered cvar's number; 0 for any other.
    pub fn cvar(&self, cvar: &Cvar) -> f32 {
        let value = cvar_value(&self.stage.world.rules.setup, self.stage.settings, cvar);
        value.map_or(0.0, |value| value.number)
    }

    /// A registered cvar's text; empty for any other.
    pub fn cvar_text(&self, cvar: &Cvar) -> &'a str {
        let value = cvar_value(&self.stage.world.rules.setup, self.stage.settings, cvar);
        value.map_or("", |value| &value.text)
    }

    /// A number from 0 up to 1, from this entity's own stream.
    pub fn random(&mut self) -> f32 {
        let EntityId { index, born } = self.actor.id;
        self.actor.draws = self.actor.draws.wrapping_add(1);
        let stream = mix(mix(self.stage.world.seed) ^ (u64::from(index) << 32 | u64::from(born)));
        let draw = u64::from(self.stage.tick()) << 32 | u64::from(self.actor.draws);
        (mix(stream ^ draw) >> 40) as f32 / (1 << 24) as f32
    }

    /// A player, if it was in the world a tick ago.
    pub fn player(&self, id: EntityId) -> Option<&'a Player<G::Player>> {
        Some(&self.stage.scene.player(id)?.state)
    }

    /// Another kind of entity, if it was in the world a tick ago.
    pub fn entity(&self, id: EntityId) -> Option<&'a Entity<G::Entity>> {
        Some(&self.stage.scene.entity(id)?.state)
    }

    /// A player's name and ids.
    pub fn profile(&self, id: EntityId) -> Option<&'a Profile> {
        self.shared_profile(id).map(Arc::as_ref)
    }

    /// Every player, by slot. That can be thousands: not for every entity in every tick.
    pub fn players(&self) -> impl Iterator<Item = (EntityId, &'a Player<G::Player>)> + use<'a, G> {
        self.stage.scene.players().map(|record| (record.id, &record.state))
    }

    /// The players whose origin is within `radius` of `centre`, in no useful order.
    pub fn players_within(
        &self,
        centre: Vec3,
        radius: f32,
    ) -> impl Iterator<Item = (EntityId, &'a Player<G::Player>)> + use<'a, G> {
        let scene = self.stage.scene;
        let index = &scene.player_index;
        let entries = index.around(centre, radius).flatten();
        entries
            .filter(move |&entry| index.origin(entry).distance_squared(centre) <= radius * radius)
            .filter_map(|entry| scene.player_at(index.index[entry]))
            .map(|(record, _)| (record.id, &record.state))
    }

    /// Sweeps a box, given by two corners relative to its origin, through the map alone.
    pub fn trace_box(&self, start: Vec3, end: Vec3, (mins, maxs): (Vec3, Vec3)) -> Trace {
        self.stage.world.map.trace_box(start, end, mins, maxs)
    }

    /// Casts a ray through the map alone.
    pub fn trace_ray(&self, start: Vec3, end: Vec3) -> Trace {
        self.stage.world.map.trace_ray(start, end)
    }

    /// Casts a ray at the map and at every living player but `shooter`.
    ///
    /// In [`Game::run_command`] it is lag-compensated: players are where the command's sender saw
    /// them, up to `sv_maxunlag` ago.
    pub fn shoot(&self, start: Vec3, end: Vec3, shooter: EntityId) -> Shot {
        let Stage { world, scene, settings, interval, .. } = self.stage;
        let wall = world.map.trace_ray(start, end);
        let allowed = ((settings.max_unlag_seconds / interval).round() as u32)
            .min(world.history.depth())
            .min(scene.tick.saturating_sub(world.first_tick));
        let tick = self.seen_tick.clamp(scene.tick - allowed, scene.tick);

        // One who has died since, or has taken the slot since, is not who stood there.
        let target = |slot| {
            let (record, _) = scene.player_at(slot)?;
            let same_life = record.state.is_alive() && record.alive_since <= tick;
            (same_life && record.id != shooter).then_some(record.id)
        };
        let cast =
            |boxes: &SpatialIndex| first_hit(boxes, start, wall.end, |it| target(it).is_some());
        let hit = if tick == scene.tick {
            cast(&scene.player_index)
        } else {
            world.history.with(tick, cast)
        };
        match hit {
            Some((fraction, slot)) => {
                Shot { end: start.lerp(wall.end, fraction), player: target(slot), stopped: true }
            }
            None => Shot { end: wall.end, player: None, stopped: wall.fraction < 1.0 },
        }
    }

    fn shared_profile(&self, id: EntityId) -> Option<&'a Arc<Profile>> {
        if id == self.actor.id {
            return self.profile;
        }
        self.stage.scene.player(id)?;
        Some(self.stage.scene.profile_at(id.index)?.0)
    }
}

/// Changing the world.
impl<G: Game> Context<'_, G> {
    /// Has `target` apply `effect` in the next tick, if it still exists. Effects are applied in
    /// the order of their senders' ids, then of sending. An entity may send 4096 in a tick.
    pub fn send(&mut self, target: EntityId, effect: G::Effect) {
        if self.actor.effects < MAX_EFFECTS {
            self.actor.effects += 1;
            self.stage.frame.effects.push(SentEffect { target, source: self.actor.id, effect });
        }
    }

    /// Creates an entity, which first thinks in the next tick. It counts against the 16 of the
    /// player or level entity that it descends from.
    pub fn spawn(&mut self, origin: Vec3, data: G::Entity) -> Result<EntityId, Refused> {
        let (parent, tick) = (self.actor.id, self.stage.tick());
        let id = self.stage.outcome.spawner.spawn(parent, tick, Entity { origin, data })?;
        self.notify(Audience::viewers_of(parent), Kind::Spawned, &[], 0);
        Ok(id)
    }

    /// Removes this entity at the end of the tick. A player stays until its client leaves.
    pub fn remove_self(&mut self) {
        self.actor.removed = true;
    }

    /// Stands this player near a random spawn point, at rest and facing that point's way.
    pub fn move_to_spawn(&mut self, player: &mut Player<G::Player>) {
        /// Thousands share a few dozen points, so they scatter over the floor within sight of one.
        const SCATTER: f32 = 256.0;
        const DROP: Vec3 = Vec3::new(0.0, 0.0, -128.0);

        let points = self.stage.world.map.spawn_points();
        let point = points[(self.random() * points.len() as f32) as usize % points.len()];
        let (sin, cos) = (self.random() * std::f32::consts::TAU).sin_cos();
        let offset = Vec3::new(cos, sin, 0.0) * SCATTER;
        let reach = self.trace_box(point.origin, point.origin + offset, PLAYER_HULL).end;
        let aside = point.origin.lerp(reach, self.random().sqrt());
        let floor = self.trace_box(aside, aside + DROP, PLAYER_HULL);
        let stands = floor.fraction < 1.0 && floor.normal.z >= 0.7 && !floor.start_solid;

        player.body = MoveState::default();
        player.body.origin = if stands { floor.end } else { point.origin };
        self.turn(player, point.angles);
    }

    /// Puts this player somewhere else, at rest.
    pub fn teleport(&mut self, player: &mut Player<G::Player>, origin: Vec3) {
        (player.body.origin, player.body.velocity) = (within_world(origin), Vec3::ZERO);
    }

    /// Turns this player, and has its client look that way too.
    pub fn turn(&mut self, player: &mut Player<G::Player>, angles: Vec3) {
        player.eye_angles = super::input::eye_angles(angles);
        let Vec3 { x: pitch, y: yaw, .. } = player.eye_angles;
        self.notify(Audience::player(self.actor.id), Kind::FixAngles { pitch, yaw }, &[], 0);
    }

    /// Asks the server to go on to the next map.
    pub fn end_level(&mut self) {
        self.stage.outcome.level_over = true;
    }
}

/// Telling. An entity may do so 256 times in a tick, with at most 255 bytes each time; more is
/// dropped. A client that is far behind on reliable data misses these rather than being dropped.
impl<G: Game> Context<'_, G> {
    /// Fires a declared event at those of `audience` who listen for it.
    pub fn fire<V: EventValues>(
        &mut self,
        event: &Event<V>,
        audience: Audience,
        values: V::Borrowed<'_>,
    ) {
        // The event's 9-bit id shares the 255 bytes.
        let mut payload = [0; MAX_NOTICE_BYTES - 2];
        let mut out = BitWriter::new(&mut payload);
        V::write(values, &mut out);
        let (bit_len, fits) = (out.bit_len(), !out.overflowed());
        if let Some(id) = self.stage.world.rules.setup.event_id(event.name).filter(|_| fits) {
            self.notify(audience, Kind::Event { id }, &payload, bit_len);
        }
    }

    /// Sends a user message, whose kinds and layout are the game's own. Kind 4 is chat.
    pub fn user_message(&mut self, audience: Audience, kind: u8, body: &[u8]) {
        self.notify(audience, Kind::UserMessage { kind }, body, body.len() * 8);
    }

    /// Chat to everyone from this player, or from the console if this is no player. It is logged.
    pub fn say(&mut self, text: &str) {
        let (sender, text) = (self.actor.id, plain_text(text, MAX_CHAT_BYTES));
        let audience = match self.profile {
            Some(_) => Audience::everyone().and(sender),
            None if sender == EntityId::NOBODY => {
                Audience { main: Topic::Announcements, also: None }
            }
            None => Audience::everyone(),
        };
        if text.is_empty() {
            return;
        }
        let line = format!("{}\0{text}", self.profile.map_or("Console", |who| &who.name));
        self.notify(audience, Kind::Chat { sender }, line.as_bytes(), line.len() * 8);
        if let Some(who) = self.profile {
            self.happen(Happening::Said { who: Arc::clone(who), text: text.into() });
        }
    }

    /// Prints a line on a player's console.
    pub fn print(&mut self, player: EntityId, text: &str) {
        let text = &text[..text.floor_char_boundary(MAX_NOTICE_BYTES)];
        self.notify(Audience::player(player), Kind::Print, text.as_bytes(), text.len() * 8);
    }

    /// Adds a line to the server's log.
    pub fn log(&mut self, line: &str) {
        self.happen(Happening::Log(plain_text(line, MAX_NOTICE_BYTES)));
    }

    /// Logs a kill in the standard form. It is a suicide if `killer` is `victim` or is gone.
    pub fn log_kill(&mut self, killer: EntityId, victim: EntityId, weapon: &'static str) {
        if let Some(victim) = self.shared_profile(victim) {
            let killer = Arc::clone(self.shared_profile(killer).unwrap_or(victim));
            self.happen(Happening::Killed { killer, victim: Arc::clone(victim), weapon });
        }
    }

    fn may_tell(&mut self) -> bool {
        self.actor.notices = self.actor.notices.saturating_add(1);
        self.actor.notices <= MAX_NOTICES
    }

    fn happen(&mut self, happening: Happening) {
        if self.may_tell() {
            self.stage.outcome.happenings.push(happening);
        }
    }

    fn notify(&mut self, audience: Audience, kind: Kind, payload: &[u8], bit_len: usize) {
        if bit_len > MAX_NOTICE_BYTES * 8 || !self.may_tell() {
            return;
        }
        let ids = self.stage.scene.ids;
        let also = audience.also.filter(|id| ids.is_player(id.index));
        let mut file = |topic, except| {
            let can_exist = match topic {
                Topic::Player(id) => ids.is_player(id.index),
                Topic::Viewers(id) => (id.index as usize) < ids.indices(),
                Topic::Everyone | Topic::Announcements => true,
            };
            if can_exist {
                let notice = Notice { topic, except, kind, bit_len: bit_len as u16 };
                self.stage.frame.notices.push(notice, payload);
            }
        };
        file(audience.main, also.map(|id| id.index as u16));
        if let Some(id) = also {
            file(Topic::Player(id), None);
        }
    }
}

/// SplitMix64's finaliser: every input bit reaches every output bit.
fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
