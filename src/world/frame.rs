//! All that clients can be told about one tick, as columns by entity index.
//!
//! A snapshot reads a few bytes of each of a hundred entities. With a column for each purpose, those
//! bytes are one look-up away and share their cache lines with nothing else. No game type is in
//! here, so neither is one in the code that reads it.

use bytemuck::{Pod, Zeroable};

use super::encoding::{Arena, Delta, Encoded, Enter};
use super::id::{EntityId, IdSpace};
use super::notice::{NoticeLog, Topic};
use super::part::FramePart;
use super::spatial::{IndexBuilder, Position, SpatialIndex};
use super::table::SparseTable;
use super::user_info::UserInfoCache;

/// Entities that can be in every view at once. Further ones are sent by distance.
pub const MAX_ALWAYS_IN_VIEW: usize = 32;

/// The news age of an index that no entity has.
const ABSENT: u8 = 0;
/// The news age in the tick of the news.
const FRESH: u8 = 1;

/// Which entity has an index, and where its row is.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Locator {
    pub born: u32,
    pub shard: u32,
    pub row: u32,
}

/// A column holds leftovers where no entity is, so a reader has to know that one is there.
pub struct Frame {
    pub tick: u32,
    pub ids: IdSpace,
    pub class_bits: u32,
    pub deltas: SparseTable<Delta>,
    pub enters: SparseTable<Enter>,
    pub positions: SparseTable<Position>,
    /// Counts the ticks since an entity was born, renamed or the subject of a notice, from
    /// [`FRESH`] to 255. So one comparison finds those that have news or are [`ABSENT`].
    pub news_ages: SparseTable<u8>,
    locators: SparseTable<Locator>,
    pub player_index: SpatialIndex,
    /// Those entities that have a class and are not always in view.
    pub entity_index: SpatialIndex,
    pub always_in_view: Vec<u32>,
    /// The indices of all entities that are not players, in order.
    pub entities: Vec<u32>,
    /// The last tick in which one of those came, went or had news.
    pub entity_news: u32,
    /// The least of their deltas' `still_for`.
    pub entities_still_for: u16,
    /// Whether any handle refers to a player, and whether any refers to another entity.
    pub has_targets: [bool; 2],
    pub notices: NoticeLog,
    pub user_info: UserInfoCache,
    /// By shard.
    pub parts: Box<[FramePart]>,
    builder: IndexBuilder,
}

impl Frame {
    /// An empty world at `tick`.
    pub fn new(tick: u32, ids: IdSpace, class_bits: u32, shards: usize) -> Self {
        Self {
            tick,
            ids,
            class_bits,
            deltas: SparseTable::zeroed(ids.indices()),
            enters: SparseTable::zeroed(ids.indices()),
            positions: SparseTable::zeroed(ids.indices()),
            news_ages: SparseTable::zeroed(ids.indices()),
            locators: SparseTable::zeroed(ids.indices()),
            player_index: SpatialIndex::default(),
            entity_index: SpatialIndex::default(),
            always_in_view: Vec::with_capacity(MAX_ALWAYS_IN_VIEW),
            entities: Vec::new(),
            entity_news: 0,
            entities_still_for: 0,
            has_targets: [false; 2],
            notices: NoticeLog::new(ids.players as usize, ids.indices()),
            user_info: UserInfoCache::default(),
            parts: (0..shards).map(|_| FramePart::default()).collect(),
            builder: IndexBuilder::default(),
        }
    }

    /// Moves on to the next tick, whose `parts` are in place.
    pub fn advance(&mut self) {
        self.tick += 1;
        (self.has_targets, self.entities_still_for) = ([false; 2], Delta::MAX_LAG);
        self.entities.clear();
        let parts = std::mem::take(&mut self.parts);
        parts.iter().zip(0..).for_each(|(part, shard)| self.take_rows(part, shard));
        parts.iter().for_each(|part| self.take_news(part));
        self.parts = parts;
        self.index_players();
        self.index_entities();
    }

    fn take_rows(&mut self, part: &FramePart, shard: u32) {
        let (deltas, enters) = (&mut *self.deltas, &mut *self.enters);
        let (positions, locators) = (&mut *self.positions, &mut *self.locators);
        let news_ages = &mut *self.news_ages;
        for handle in part.arena.handles.iter().filter(|it| it.target != EntityId::NOBODY) {
            self.has_targets[usize::from(!self.ids.is_player(handle.target.index))] = true;
        }
        for (row, number) in part.rows.iter().zip(0..) {
            let (index, delta) = (row.id.index as usize, &row.encoded.delta);
            (deltas[index], enters[index]) = (*delta, row.encoded.enter);
            positions[index] = row.position;
            locators[index] = Locator { born: row.id.born, shard, row: number };
            news_ages[index] = news_ages[index].saturating_add(1);
            if !self.ids.is_player(row.id.index) {
                self.entities.push(row.id.index);
                if row.position.shown != Position::SHOWN_NEVER {
                    self.entities_still_for = self.entities_still_for.min(delta.still_for);
                }
            }
        }
    }

    fn take_news(&mut self, part: &FramePart) {
        for (slot, profile) in &part.profiles {
            self.user_info.enter(*slot, profile, self.tick);
            self.note_news((*slot).into());
        }
        for &index in &part.removed {
            self.note_news(index);
            self.news_ages[index as usize] = ABSENT;
            if self.ids.is_player(index) {
                self.user_info.vacate(index);
            }
        }
        for (notice, payload) in part.notices.iter() {
            self.notices.file(*notice, payload);
            if let Topic::Viewers(id) = notice.topic {
                self.note_news(id.index);
            }
        }
    }

    fn note_news(&mut self, index: u32) {
        let age = &mut self.news_ages[index as usize];
        *age = FRESH.min(*age);
        if !self.ids.is_player(index) {
            self.entity_news = self.tick;
        }
    }

    /// By slot, so that the index does not depend on which shard owns whom.
    fn index_players(&mut self) {
        let slots = self.news_ages[..self.user_info.slots()].iter().zip(self.positions.iter());
        for ((_, &position), slot) in slots.zip(0..).filter(|((age, _), _)| **age != ABSENT) {
            self.builder.push(slot, position);
        }
        self.builder.build(&mut self.player_index);
    }

    fn index_entities(&mut self) {
        self.entities.sort_unstable();
        self.always_in_view.clear();
        for &index in &self.entities {
            let position = &mut self.positions[index as usize];
            match position.shown {
                Position::SHOWN_NEVER => {}
                Position::SHOWN_ALWAYS if self.always_in_view.len() < MAX_ALWAYS_IN_VIEW => {
                    self.always_in_view.push(index);
                }
                _ => {
                    position.shown = Position::SHOWN_NEARBY;
                    self.builder.push(index, *position);
                }
            }
        }
        self.builder.build(&mut self.entity_index);
    }

    /// `None` if no entity has that index.
    #[inline]
    pub fn locate(&self, index: u32) -> Option<Locator> {
        (*self.news_ages.get(index as usize)? != ABSENT).then(|| self.locators[index as usize])
    }

    #[inline]
    pub fn has(&self, id: EntityId) -> bool {
        self.locate(id.index).is_some_and(|it| it.born == id.born)
    }

    /// The id of the entity that has `index`.
    #[inline]
    pub fn id(&self, index: u32) -> EntityId {
        EntityId { index, born: self.locators[index as usize].born }
    }

    /// All encodings of the entity that has `index`, for when the ready-made ones will not do.
    #[inline]
    pub fn encoded(&self, index: u32) -> (&Encoded, &Arena) {
        let Locator { shard, row, .. } = self.locators[index as usize];
        let part = &self.parts[shard as usize];
        (&part.rows[row as usize].encoded, &part.arena)
    }

    /// Entities with a news age up to this one may have had news after `tick`, or are gone.
    #[inline]
    pub fn news_age_since(&self, tick: u32) -> u8 {
        (self.tick - tick).try_into().unwrap_or(u8::MAX)
    }
}
