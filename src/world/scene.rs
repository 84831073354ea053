//! The whole world at the end of one tick, as a shard puts it together from everybody's frames.
//! Snapshots are made from it, and in the next tick the game reads it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use siphasher::sip::SipHasher13;

use super::class::Class;
use super::encoding::{Delta, digest};
use super::entity::{Entity, Player};
use super::frame::{Frame, Located, Record, within_world};
use super::game::Game;
use super::id::{EntityId, IdSpace};
use super::level::World;
use super::notice::{NoticeLog, Topic};
use super::profile::Profile;
use super::spatial::{IndexBuilder, Point, SpatialIndex};
use super::table::SparseTable;
use crate::cache::prefetch;

/// Entities that can be in every view at once. Further ones are sent by distance.
pub const MAX_ALWAYS_IN_VIEW: usize = 32;

/// Where a record is: in which shard's frame, and where in that.
#[derive(Clone, Copy, Default)]
struct Place {
    shard: u32,
    position: u32,
}

/// What finding a player takes, in one word, since views look them up all over the table.
#[derive(Clone, Copy)]
struct Locator {
    born: u32,
    shard: u16,
    position: u16,
}

impl Locator {
    /// There is no such shard.
    const VACANT: Self = Self { born: 0, shard: u16::MAX, position: 0 };
}

#[derive(Clone, Default)]
struct SlotInfo {
    /// `None` for an empty slot.
    profile: Option<Arc<Profile>>,
    /// The tick in which the profile arrived.
    named: u32,
    /// The last tick in which something other than props was of interest to its viewers.
    news: u32,
}

pub struct Scene<G: Game> {
    pub tick: u32,
    pub ids: IdSpace,
    pub frames: Vec<Arc<Frame<G>>>,
    /// By slot. This is all that the loop over a view reads, so it is kept dense.
    pub player_deltas: Vec<Delta>,
    pub player_index: SpatialIndex,
    /// Those entities that have a class and are not always in view.
    pub entity_index: SpatialIndex,
    pub always_in_view: Vec<u32>,
    pub notices: NoticeLog,
    /// The last tick in which an entity that is no player came, went, changed or had news.
    pub entities_changed: u32,
    /// Both by slot.
    locators: Vec<Locator>,
    slots: Vec<SlotInfo>,
    /// The entities that are not players, by rising index.
    entities: Vec<(EntityId, Place)>,
    /// One for each of `entities`, after a first that stands for all absent ones.
    entity_deltas: Vec<Delta>,
    /// By entity index: its number in `entity_deltas`, and its last tick with news.
    entity_lookup: SparseTable<[u32; 2]>,
    builder: IndexBuilder,
}

impl<G: Game> Scene<G> {
    /// The empty world before the first tick.
    pub fn new(world: &World<G>) -> Self {
        let ids = world.dimensions.ids();
        Self {
            tick: world.first_tick - 1,
            ids,
            frames: Vec::with_capacity(world.dimensions.shards),
            player_deltas: Vec::new(),
            player_index: SpatialIndex::default(),
            entity_index: SpatialIndex::default(),
            always_in_view: Vec::with_capacity(MAX_ALWAYS_IN_VIEW),
            notices: NoticeLog::new(ids.players as usize, ids.indices()),
            entities_changed: 0,
            locators: Vec::new(),
            slots: Vec::new(),
            entities: Vec::new(),
            entity_deltas: vec![Delta::NONE],
            entity_lookup: SparseTable::zeroed(ids.indices()),
            builder: IndexBuilder::default(),
        }
    }

    /// Moves on to the next tick, once every shard has published it.
    pub fn advance(&mut self, world: &World<G>, shard: usize) {
        self.tick += 1;
        let mut frames = std::mem::take(&mut self.frames);
        frames.clear();
        frames.extend(world.frames.collect(self.tick));
        frames.iter().for_each(|frame| self.take_news(frame));
        self.place_players(&frames);
        self.place_entities(&frames, world);
        self.frames = frames;
        if self.tick as usize % world.dimensions.shards == shard {
            world.history.add(self.tick, &self.player_index);
        }
    }

    fn take_news(&mut self, frame: &Frame<G>) {
        for (slot, profile) in &frame.profiles {
            let slot = usize::from(*slot);
            if slot >= self.slots.len() {
                self.slots.resize(slot + 1, SlotInfo::default());
                self.locators.resize(slot + 1, Locator::VACANT);
                self.player_deltas.resize(slot + 1, Delta::NONE);
            }
            let info = &mut self.slots[slot];
            (info.profile, info.named, info.news) =
                (Some(Arc::clone(profile)), self.tick, self.tick);
        }
        for &slot in &frame.departures {
            self.slots[usize::from(slot)].profile = None;
            self.locators[usize::from(slot)] = Locator::VACANT;
            self.player_deltas[usize::from(slot)] = Delta::NONE;
        }
        for (notice, payload) in frame.notices.iter() {
            self.notices.file(*notice, payload);
            if let Topic::Viewers(EntityId { index, .. }) = notice.topic {
                match self.slots.get_mut(index as usize) {
                    Some(info) => info.news = self.tick,
                    None => self.entity_lookup[index as usize][1] = self.tick,
                }
            }
        }
    }

    fn place_players(&mut self, frames: &[Arc<Frame<G>>]) {
        for (frame, shard) in frames.iter().zip(0..) {
            for (record, position) in frame.players.iter().zip(0..=u16::MAX) {
                let (slot, born) = (record.id.index as usize, record.id.born);
                self.locators[slot] = Locator { born, shard, position };
                self.player_deltas[slot] = with_news(record, self.slots[slot].news);
            }
        }
        // By slot, so that the index does not depend on which shard owns whom.
        for locator in &self.locators {
            let Some(frame) = frames.get(usize::from(locator.shard)) else { continue };
            let record = &frame.players[usize::from(locator.position)];
            let body = &record.state.body;
            self.builder.push(Point {
                origin: within_world(body.origin),
                index: record.id.index,
                cluster: record.cluster,
                height: if record.state.is_alive() { body.hull().1.z as u8 } else { 0 },
            });
        }
        self.builder.build(&mut self.player_index);
    }

    fn place_entities(&mut self, frames: &[Arc<Frame<G>>], world: &World<G>) {
        let count_before = self.entities.len();
        for (id, _) in self.entities.drain(..) {
            self.entity_lookup[id.index as usize][0] = 0;
        }
        for (frame, shard) in frames.iter().zip(0..) {
            let records = frame.entities.iter().zip(0..);
            self.entities.extend(records.map(|(it, position)| (it.id, Place { shard, position })));
        }
        self.entities.sort_unstable_by_key(|(id, _)| id.index);

        if self.entities.len() != count_before {
            self.entities_changed = self.tick;
        }
        self.entity_deltas.truncate(1);
        self.always_in_view.clear();
        for &(EntityId { index, .. }, place) in &self.entities {
            let record = &frames[place.shard as usize].entities[place.position as usize];
            let [number, news] = &mut self.entity_lookup[index as usize];
            *number = self.entity_deltas.len() as u32;
            *news = record.id.born.max(*news);
            self.entity_deltas.push(with_news(record, *news));
            let changed = record.class.map_or(0, |_| record.encoded.delta.changed);
            self.entities_changed = self.entities_changed.max(changed).max(*news);
            let Some(class) = record.class.and_then(|id| world.rules.setup.game_class(id)) else {
                continue;
            };
            if class.always_in_view && self.always_in_view.len() < MAX_ALWAYS_IN_VIEW {
                self.always_in_view.push(index);
            } else {
                let origin = within_world(record.state.origin);
                self.builder.push(Point { origin, index, cluster: record.cluster, height: 0 });
            }
        }
        self.builder.build(&mut self.entity_index);
    }

    #[inline]
    pub fn player_at(&self, slot: u32) -> Option<Located<'_, Player<G::Player>>> {
        let locator = self.locators.get(slot as usize)?;
        let frame = self.frames.get(usize::from(locator.shard))?;
        Some((&frame.players[usize::from(locator.position)], &frame.arena))
    }

    /// The id of the player in `slot`, which must be taken. Its record is fetched for what follows.
    #[inline]
    pub fn player_id(&self, slot: u32) -> EntityId {
        self.player_at(slot).inspect(|(record, _)| prefetch(&record.encoded));
        EntityId { index: slot, born: self.locators[slot as usize].born }
    }

    #[inline]
    pub fn entity_at(&self, index: u32) -> Option<Located<'_, Entity<G::Entity>>> {
        let number = self.entity_lookup.get(index as usize)?[0].checked_sub(1)?;
        let (_, place) = self.entities[number as usize];
        let frame = &self.frames[place.shard as usize];
        Some((&frame.entities[place.position as usize], &frame.arena))
    }

    #[inline]
    pub fn entity_delta(&self, index: u32) -> &Delta {
        &self.entity_deltas[self.entity_lookup[index as usize][0] as usize]
    }

    pub fn player(&self, id: EntityId) -> Option<&Record<Player<G::Player>>> {
        self.player_at(id.index).map(|(record, _)| record).filter(|record| record.id == id)
    }

    pub fn entity(&self, id: EntityId) -> Option<&Record<Entity<G::Entity>>> {
        self.entity_at(id.index).map(|(record, _)| record).filter(|record| record.id == id)
    }

    /// The profile of the player in `slot`, and the tick since which it has had that one.
    #[inline]
    pub fn profile_at(&self, slot: u32) -> Option<(&Arc<Profile>, u32)> {
        let info = self.slots.get(slot as usize)?;
        Some((info.profile.as_ref()?, info.named))
    }

    /// By slot.
    pub fn players(&self) -> impl Iterator<Item = &Record<Player<G::Player>>> {
        (0..self.slots.len() as u32).filter_map(|slot| Some(self.player_at(slot)?.0))
    }

    /// By index.
    pub fn entities(&self) -> impl Iterator<Item = &Record<Entity<G::Entity>>> {
        self.entities.iter().filter_map(|&(id, _)| self.entity(id))
    }

    /// A digest of every entity's id and props, the exact ones for its owner included.
    pub fn hash(&self, world: &World<G>) -> u64 {
        fn add<S>(record: &Record<S>, class: Option<&Class<S>>, hasher: &mut SipHasher13) {
            record.id.hash(hasher);
            for prop in class.iter().flat_map(|class| &class.props) {
                hasher.write_u64(digest(&prop.reader, &record.state));
            }
        }
        let (setup, mut hasher) = (&world.rules.setup, SipHasher13::new());
        self.players().for_each(|record| add(record, Some(&setup.player_class), &mut hasher));
        for record in self.entities() {
            add(record, record.class.and_then(|id| setup.game_class(id)), &mut hasher);
        }
        hasher.finish()
    }
}

/// A delta that does not suffice for clients which have yet to hear the entity's news.
#[inline]
fn with_news<S>(record: &Record<S>, news: u32) -> Delta {
    let mut delta = record.encoded.delta;
    delta.suffices_from = delta.suffices_from.max(news);
    delta
}
