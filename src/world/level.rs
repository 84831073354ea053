//! A level: its map, what the game made of it, and what its shards share while it runs.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use glam::Vec3;
use headwater_physics::map::{Collider, Map, MapEntity, Trace};
use headwater_protocol::text::plain_text;
use headwater_protocol::wire::bits::bits_for;
use rustc_hash::FxHashMap;

use super::entity::Entity;
use super::frame::{Frame, FrameShape};
use super::game::Game;
use super::history::History;
use super::id::{EntityId, IdSpace, MAX_LEVEL_ENTITIES};
use super::mailbox::Recipient;
use super::notice_log::PAGE_TIME;
use super::saves::Saves;
use super::scene::SharedScene;
use super::settings::{CvarValue, WorldSettings};
use super::setup::{Cvar, Setup};
use super::warnings::{Slip, Warnings};

/// An entity is a newcomer for this long. Who comes to see one hears all that was told of it.
pub const NEWCOMER_TIME: Duration = PAGE_TIME;
/// The longest file name that can be precached.
pub const MAX_PRECACHE_NAME_BYTES: usize = 259;

/// Why the server did not do one thing that a game asked for. Everything else goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// The level has its 4096 entities, or the spawner its 16.
    #[error("no room for another entity")]
    EntityLimit,
    /// The string table has no free entry.
    #[error("the string table is full")]
    TableFull,
    /// A name of over 259 bytes, or one with a zero byte.
    #[error("the name is too long or holds a zero byte")]
    BadName,
    /// The entity has sent its 4096 effects in this tick, or its 16 to all players.
    #[error("too many effects in one tick")]
    EffectLimit,
    /// A player has at most 8 pins, and another entity none.
    #[error("too many pins")]
    PinLimit,
    /// The mailbox has its 16,384 effects waiting.
    #[error("the mailbox is full")]
    MailboxFull,
}

/// A list of files that clients load ahead, and that props refer to by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precache {
    /// 4096 entries. The map and its submodels come first.
    Model,
    /// 512 entries.
    Generic,
    /// 16,384 entries.
    Sound,
    /// 512 entries.
    Decal,
}

/// The entries of one [`Precache`] table. Entry 0 is empty and means "none".
pub struct PrecacheTable {
    pub name: &'static str,
    pub capacity: u16,
    pub entries: Vec<String>,
    indices: FxHashMap<String, u16>,
}

impl PrecacheTable {
    /// In the order of [`Precache`].
    pub fn all() -> [Self; 4] {
        let tables = [
            ("modelprecache", 4096),
            ("genericprecache", 512),
            ("soundprecache", 16_384),
            ("decalprecache", 512),
        ];
        tables.map(|(name, capacity)| Self {
            name,
            capacity,
            entries: vec![String::new()],
            indices: FxHashMap::from_iter([(String::new(), 0)]),
        })
    }

    pub fn add(&mut self, file: &str) -> Result<u16, Refused> {
        if let Some(&index) = self.indices.get(file) {
            return Ok(index);
        }
        if file.len() > MAX_PRECACHE_NAME_BYTES || file.contains('\0') {
            return Err(Refused::BadName);
        }
        let index = self.entries.len() as u16;
        if index == self.capacity {
            return Err(Refused::TableFull);
        }
        self.entries.push(file.to_owned());
        self.indices.insert(file.to_owned(), index);
        Ok(index)
    }
}

/// What a game may do while a level starts.
pub struct LevelSetup<'a, G: Game> {
    pub(crate) map: &'a Map,
    pub(crate) rules: &'a Ruleset<G>,
    pub(crate) number: u32,
    pub(crate) settings: &'a WorldSettings,
    pub(crate) ids: IdSpace,
    pub(crate) tables: &'a mut [PrecacheTable; 4],
    pub(crate) entities: Vec<Entity<G::Entity>>,
}

impl<'a, G: Game> LevelSetup<'a, G> {
    /// The map's name, without folder or extension.
    pub fn map_name(&self) -> &'a str {
        self.map.name()
    }

    /// The entities that the map's author placed, as keys and values.
    pub fn map_entities(&self) -> &'a [MapEntity] {
        self.map.entities()
    }

    /// The places where players spawn. There is at least one.
    pub fn spawn_points(&self) -> impl Iterator<Item = Vec3> + use<'a, G> {
        self.map.spawn_points().iter().map(|point| point.origin)
    }

    /// The lowest and highest corner of the map.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        self.map.bounds()
    }

    /// Sweeps a box, given by two corners relative to its origin, through the map alone.
    pub fn trace_box(&self, start: Vec3, end: Vec3, (mins, maxs): (Vec3, Vec3)) -> Trace {
        self.map.trace_box(start, end, mins, maxs)
    }

    /// The lowest and highest corner of the box around a shape, unturned. `None` if it is empty.
    pub fn bounds_of(&self, shape: Collider) -> Option<(Vec3, Vec3)> {
        shape.bounds(self.map)
    }

    /// Writes one line of up to 1,024 bytes to the server's console.
    pub fn print(&self, line: &str) {
        self.rules.warnings.print(plain_text(line, 1024));
    }

    /// What a [`Mailbox`](super::mailbox::Mailbox) reaches an entity of this level by.
    pub fn recipient(&self, id: EntityId) -> Recipient {
        Recipient { id, level: self.number }
    }

    /// A registered cvar's number; 0 for any other.
    pub fn cvar(&self, cvar: &Cvar) -> f32 {
        cvar_value(self.rules, self.settings, cvar).map_or(0.0, |value| value.number)
    }

    /// Adds an entity that is there from the first tick.
    pub fn spawn(&mut self, origin: Vec3, data: G::Entity) -> Result<EntityId, Refused> {
        self.spawn_entity(Entity::new(origin, data))
    }

    /// As [`spawn`](Self::spawn), for an entity that only these groups see from the start.
    pub fn spawn_seen_by(
        &mut self,
        seen_by: u64,
        origin: Vec3,
        data: G::Entity,
    ) -> Result<EntityId, Refused> {
        self.spawn_entity(Entity { seen_by, ..Entity::new(origin, data) })
    }

    /// As [`spawn`](Self::spawn), for an entity that is turned, solid or hidden from the start.
    pub fn spawn_entity(&mut self, entity: Entity<G::Entity>) -> Result<EntityId, Refused> {
        let count = self.entities.len() as u32;
        if count == MAX_LEVEL_ENTITIES {
            return Err(Refused::EntityLimit);
        }
        self.entities.push(entity);
        Ok(EntityId { index: self.ids.players + count, born: 0 })
    }

    /// Adds a file to a table unless it is there, and returns its index.
    pub fn precache(&mut self, table: Precache, file: &str) -> Result<u16, Refused> {
        self.tables[table as usize].add(file)
    }
}

pub fn cvar_value<'a, G: Game>(
    rules: &Ruleset<G>,
    settings: &'a WorldSettings,
    cvar: &Cvar,
) -> Option<&'a CvarValue> {
    let place = rules.setup.cvars.iter().position(|spec| spec.name == cvar.0.name);
    if place.is_none() {
        rules.warnings.note(Slip::UnregisteredCvar(cvar.0.name));
    }
    settings.game.get(place?)
}

/// A game with its declarations.
pub struct Ruleset<G: Game> {
    pub game: G,
    pub setup: Setup<G>,
    pub warnings: Warnings,
    pub saves: Arc<Saves>,
    /// How many levels it has had.
    levels: AtomicU32,
}

impl<G: Game> Ruleset<G> {
    pub fn new(game: G) -> Self {
        let (warnings, saves, levels) = Default::default();
        Self { setup: Setup::of(&game), game, warnings, saves, levels }
    }
}

/// The size and pace of a server's worlds.
#[derive(Clone, Copy, Debug)]
pub struct Dimensions {
    pub max_players: usize,
    pub shards: usize,
    pub tick_interval: Duration,
}

impl Dimensions {
    pub fn ids(&self) -> IdSpace {
        IdSpace { players: self.max_players as u32 }
    }

    /// The whole ticks in `span`, but at least one.
    pub fn ticks_in(&self, span: Duration) -> u32 {
        ((span.as_nanos() / self.tick_interval.as_nanos()) as u32).max(1)
    }
}

/// The steps of [`World::spawn`], in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpawnPhase {
    ReserveEntities,
    StartClock,
    LoadWorld,
    CreateStringTables,
    Precache,
    /// The host's turn: it defaults `hostname` and fires `server_spawn`.
    ServerSpawn,
    LevelInit,
    Activate,
}

/// What all shards share of one level.
pub struct World<G: Game> {
    pub rules: Arc<Ruleset<G>>,
    pub dimensions: Dimensions,
    pub map: Arc<Map>,
    pub state: G::Level,
    pub precache: [PrecacheTable; 4],
    /// Level entities as they start, in the order of their ids.
    pub entities: Vec<Entity<G::Entity>>,
    /// Tells it from the game's other levels.
    pub number: u32,
    /// The key of all chance. No client may learn it.
    pub seed: u64,
    /// The clock starts at one second.
    pub first_tick: u32,
    pub scene: SharedScene<G>,
}

impl<G: Game> World<G> {
    /// Has the game build a level. `done` hears of each phase as it ends, but for the last.
    pub fn spawn(
        rules: &Arc<Ruleset<G>>,
        dimensions: Dimensions,
        (map, seed): (Arc<Map>, u64),
        settings: &WorldSettings,
        done: &mut dyn FnMut(SpawnPhase),
    ) -> Self {
        let (ids, class_bits) = (dimensions.ids(), bits_for(rules.setup.class_count()));
        done(SpawnPhase::ReserveEntities);
        let first_tick = dimensions.tick_interval.as_secs_f64().recip().round() as u32;
        let shape = FrameShape {
            ids,
            class_bits,
            shards: dimensions.shards,
            quotas: rules.setup.classes.iter().filter_map(|class| class.view_quota).collect(),
            notice_page_ticks: dimensions.ticks_in(PAGE_TIME) + 1,
        };
        let frame = Frame::new(first_tick - 1, shape);
        let scene = SharedScene::new(frame, History::new(dimensions.tick_interval));
        done(SpawnPhase::StartClock);
        // The host has read the map already, so that a bad one cannot end the running level.
        let submodels = (1..=map.submodel_count()).map(|number| format!("*{number}"));
        let models = std::iter::once(format!("maps/{}.bsp", map.name())).chain(submodels);
        done(SpawnPhase::LoadWorld);
        let mut precache = PrecacheTable::all();
        done(SpawnPhase::CreateStringTables);
        // What does not fit is of use only to a client that draws the map.
        models.for_each(|model| _ = precache[Precache::Model as usize].add(&model));
        done(SpawnPhase::Precache);
        done(SpawnPhase::ServerSpawn);

        let (number, tables) = (rules.levels.fetch_add(1, Relaxed), &mut precache);
        let mut level =
            LevelSetup { map: &map, rules, number, settings, ids, tables, entities: Vec::new() };
        let mut state = rules.game.level_init(&mut level);
        done(SpawnPhase::LevelInit);
        rules.game.level_activate(&mut level, &mut state);
        let (rules, entities) = (Arc::clone(rules), level.entities);
        Self { rules, dimensions, map, state, precache, entities, number, seed, first_tick, scene }
    }
}
