//! All that clients can be told about one tick, as columns by entity index.
//!
//! A snapshot reads a few bytes of each of a hundred entities. With a column for each purpose, those
//! bytes are one look-up away and share their cache lines with nothing else. No game type is in
//! here, so neither is one in the code that reads it.

use arrayvec::ArrayVec;
use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use headwater_protocol::wire::distant::Record;

use super::distant::DistantBlocks;
use super::encoding::{Arena, Delta, Encoded, Enter};
use super::groups::Masks;
use super::id::{EntityId, IdSpace};
use super::notice::{Lane, MAX_NOTICE_BYTES, Notice, NoticeKind, Topic};
use super::notice_log::{NoticeId, NoticeLog};
use super::part::{FramePart, FromAfar, Row};
use super::spatial::{IndexBuilder, Position, SpatialIndex};
use super::table::SparseTable;
use super::user_info::UserInfoCache;
use crate::cache::prefetch;

/// Entities that can be in every view at once. Further ones are sent by distance.
pub const MAX_ALWAYS_IN_VIEW: usize = 32;
/// The same for those that are always in the views of some groups, for all groups together.
const MAX_ALWAYS_FOR_GROUPS: usize = 256;
/// The places in a view that the classes without a quota share.
pub const SHARED_PLACES: usize = 48;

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

/// Entities that compete for the same places in a view. Each section has an index of its own, so
/// that a search for the nearest of one never wades through another.
pub struct Section {
    pub places: usize,
    pub index: SpatialIndex,
}

/// What stays the same in all frames of a level.
pub struct FrameShape {
    pub ids: IdSpace,
    pub class_bits: u32,
    pub shards: usize,
    /// The view quota of each class that has one, in order.
    pub quotas: Vec<usize>,
    pub notice_page_ticks: u32,
}

/// A column holds leftovers where no entity is, so a reader has to know that one is there.
pub struct Frame {
    pub tick: u32,
    pub ids: IdSpace,
    pub class_bits: u32,
    pub deltas: SparseTable<Delta>,
    pub enters: SparseTable<Enter>,
    pub positions: SparseTable<Position>,
    /// Counts the ticks since an entity was born, renamed, given another mask or the subject of a
    /// notice, from [`FRESH`] to 255. So one comparison finds those that have news or are [`ABSENT`].
    pub news_ages: SparseTable<u8>,
    pub masks: Masks,
    locators: SparseTable<Locator>,
    pub player_index: SpatialIndex,
    pub distant: DistantBlocks,
    /// The entities that have a class and are not in every view. The classes without a quota share
    /// the first section.
    pub sections: Box<[Section]>,
    pub always_in_view: Vec<u32>,
    /// Entities that are always in the views of some groups, in order, and those groups.
    pub always_for_groups: Vec<(u32, u64)>,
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
    pub fn new(tick: u32, shape: FrameShape) -> Self {
        let FrameShape { ids, class_bits, shards, quotas, notice_page_ticks } = shape;
        let places = std::iter::once(SHARED_PLACES).chain(quotas);
        Self {
            tick,
            ids,
            class_bits,
            deltas: SparseTable::zeroed(ids.indices()),
            enters: SparseTable::zeroed(ids.indices()),
            positions: SparseTable::zeroed(ids.indices()),
            news_ages: SparseTable::zeroed(ids.indices()),
            masks: Masks::new(ids.indices()),
            locators: SparseTable::zeroed(ids.indices()),
            player_index: SpatialIndex::default(),
            distant: DistantBlocks::default(),
            sections: places.map(|places| Section { places, index: Default::default() }).collect(),
            always_in_view: Vec::with_capacity(MAX_ALWAYS_IN_VIEW),
            always_for_groups: Vec::with_capacity(MAX_ALWAYS_FOR_GROUPS),
            entities: Vec::new(),
            entity_news: 0,
            entities_still_for: 0,
            has_targets: [false; 2],
            notices: NoticeLog::new(ids, notice_page_ticks),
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
        self.always_for_groups.clear();
        self.notices.begin_tick(self.tick);
        let parts = std::mem::take(&mut self.parts);
        parts.iter().zip(0..).for_each(|(part, shard)| self.take_rows(part, shard));
        // A notice may be about another shard's entity, which may be gone with this tick.
        parts.iter().for_each(|part| self.take_notices(part));
        parts.iter().for_each(|part| self.take_arrivals_and_departures(part));
        self.parts = parts;
        self.index_players();
        self.index_entities();
        self.distant.clear();
        if self.parts.iter().any(|part| part.wants_distant) {
            self.encode_distant();
        }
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
                if row.position.section != Position::IN_NO_VIEW {
                    self.entities_still_for = self.entities_still_for.min(delta.still_for);
                }
            }
        }
        for &(index, seen_by) in &part.masks {
            self.masks.set(index, seen_by);
            self.note_news(index);
        }
        self.always_for_groups.extend(&part.always_for_groups);
    }

    fn take_notices(&mut self, part: &FramePart) {
        for (&(mut notice), payload) in part.notices.iter() {
            if let Topic::Viewers(id) = notice.topic {
                if !self.has(id) {
                    let is_for_clients = !matches!(notice.kind, NoticeKind::Spawned { .. });
                    self.notices.refused[notice.lane as usize] += u32::from(is_for_clients);
                    continue;
                }
                notice.seen_by &= self.masks.seen_by(id.index);
                self.note_news(id.index);
            }
            self.notices.file(notice, payload);
        }
    }

    fn take_arrivals_and_departures(&mut self, part: &FramePart) {
        for (slot, profile) in &part.profiles {
            if self.user_info.enter(*slot, profile, self.tick) {
                self.note_news((*slot).into());
            }
        }
        for &(id, origin) in &part.short_lived {
            self.file_for_those_near(id, origin);
        }
        for &index in &part.removed {
            self.note_news(index);
            self.news_ages[index as usize] = ABSENT;
            self.masks.clear(index);
            if self.ids.is_player(index) {
                self.user_info.vacate(index);
            }
        }
    }

    /// Files again what was told of an entity that is gone before every view could take it in.
    fn file_for_those_near(&mut self, subject: EntityId, centre: Vec3) {
        const MAX_NOTICES: usize = 32;
        for lane in [Lane::Nearby, Lane::Unreliable] {
            let log = &self.notices;
            let head = log.head(lane, log.viewers_chain(subject));
            let chain = std::iter::successors(Some(head), |&id| Some(log.get(id)?.previous));
            let mut all = chain
                .take_while(|&id| {
                    log.get(id).is_some_and(|it| it.notice.topic == Topic::Viewers(subject))
                })
                .filter(|&id| !matches!(log.read(id).0.kind, NoticeKind::Spawned { .. }));
            let found: ArrayVec<NoticeId, MAX_NOTICES> = all.by_ref().take(MAX_NOTICES).collect();
            let beyond = all.count();
            self.notices.refused[lane as usize] += beyond as u32;
            for id in found.into_iter().rev() {
                let (&notice, payload) = self.notices.read(id);
                let payload = ArrayVec::<u8, MAX_NOTICE_BYTES>::from_iter(payload.iter().copied());
                let seen_by = notice.seen_by & self.masks.seen_by(subject.index);
                let topic = Topic::Missed { centre, subject };
                self.notices.file(Notice { topic, seen_by, ..notice }, &payload);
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
        self.always_for_groups.sort_unstable();
        self.always_for_groups.truncate(MAX_ALWAYS_FOR_GROUPS);
        self.always_in_view.clear();
        for (section, number) in self.sections.iter_mut().zip(Position::SHARED_SECTION..) {
            for &index in &self.entities {
                let position = &mut self.positions[index as usize];
                if position.section == Position::IN_EVERY_VIEW && number == Position::SHARED_SECTION
                {
                    match self.always_in_view.len() < MAX_ALWAYS_IN_VIEW {
                        true => self.always_in_view.push(index),
                        false => position.section = number,
                    }
                }
                if position.section == number {
                    self.builder.push(index, *position);
                }
            }
            self.builder.build(&mut section.index);
        }
    }

    fn encode_distant(&mut self) {
        for part in &self.parts {
            for row in part.rows.iter().take_while(|row| self.ids.is_player(row.id.index)) {
                let FromAfar { yaw, user_id, tag } = row.from_afar;
                let record = Record::new(user_id, row.position.origin, yaw, tag);
                self.distant.push(record, self.masks.seen_by(row.id.index), row.position.cluster);
            }
        }
        self.distant.build();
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

    /// Starts loading what a view reads as the entity with `index` enters it.
    #[inline]
    pub fn prefetch_entering(&self, index: u32) {
        prefetch(&self.enters[index as usize]);
        prefetch(&self.locators[index as usize].born);
    }

    /// All encodings of the entity that has `index`, for when the ready-made ones will not do.
    #[inline]
    pub fn encoded(&self, index: u32) -> (&Encoded, &Arena) {
        let (row, arena) = self.row(index);
        (&row.encoded, arena)
    }

    /// The entity that has `index`, as its shard has published it.
    #[inline]
    pub fn row(&self, index: u32) -> (&Row, &Arena) {
        let Locator { shard, row, .. } = self.locators[index as usize];
        let part = &self.parts[shard as usize];
        (&part.rows[row as usize], &part.arena)
    }

    /// Entities with a news age up to this one may have had news after `tick`, or are gone.
    #[inline]
    pub fn news_age_since(&self, tick: u32) -> u8 {
        (self.tick - tick).try_into().unwrap_or(u8::MAX)
    }
}
