//! Publishes the moment of a stream that is shown, as a shard publishes its part of a game.
//!
//! The server's ticks only rise, while the stream's may stand still or jump. Views go by an entity's
//! tick of birth, so each entity is born anew in the tick in which it is first shown.

use std::sync::Arc;

use glam::Vec3;

use super::header::LevelHeader;
use super::layout::word;
use super::match_frame::{Counterparts, MatchFrame, RecordedEntity, origin_in};
use super::playhead::Playhead;
use super::replayed_class::{ReplayedClass, Values};
use crate::world::groups::EVERYONE;
use crate::world::id::EntityId;
use crate::world::level::Dimensions;
use crate::world::notice::{Notice, NoticeKind, Topic};
use crate::world::part::{FramePart, FromAfar, Row};
use crate::world::samples::{EncodingTick, Sample, Samples};
use crate::world::setup::PLAYER_CLASS;
use crate::world::spatial::{NO_CLUSTER, Position, within_world};

/// Faster than this, in units a second, is a teleport, as it is to a client.
const TELEPORT_SPEED: f32 = 6500.0;

/// What is kept of an entity while it is shown.
struct Shown {
    /// As the stream last had it.
    recorded: RecordedEntity,
    seen_by: u64,
    samples: Vec<Sample>,
}

pub struct ReplayedWorld {
    header: Arc<LevelHeader>,
    dimensions: Dimensions,
    /// Each with the number of its section, by id from the players' on.
    classes: Vec<(ReplayedClass, u8)>,
    /// These two go with the entities of the current frame. The second has each one's id in the
    /// stream, and here.
    shown: Vec<Shown>,
    ids: Vec<(EntityId, EntityId)>,
    values: Values,
}

impl ReplayedWorld {
    pub fn new(header: &Arc<LevelHeader>, dimensions: Dimensions) -> Self {
        let mut quotas = 0;
        let classes = header.classes().iter().enumerate().map(|(place, layout)| {
            let has_quota = place > 0 && layout.view_quota.is_some();
            quotas += u8::from(has_quota);
            (ReplayedClass::new(layout), if has_quota { quotas } else { Position::SHARED_SECTION })
        });
        let (classes, header) = (classes.collect(), Arc::clone(header));
        Self {
            header,
            dimensions,
            classes,
            shown: Vec::new(),
            ids: Vec::new(),
            values: Values::new(),
        }
    }

    pub fn publish(&mut self, playhead: &Playhead, tick: u32, part: &mut FramePart) {
        part.clear();
        part.wants_distant = true;
        let Some(current) = &playhead.current else { return };
        if !playhead.passed.is_empty() {
            let earlier_ids = self.take_entities(current, tick, part);
            // A notice may be about an entity that is gone with this frame.
            let translate =
                |id| find(&self.ids, id).or(find(&earlier_ids, id)).unwrap_or(EntityId::NOBODY);
            for (notice, payload) in playhead.passed.iter().flat_map(|frame| frame.notices.iter()) {
                part.notices.push(Notice { tick, ..translated(*notice, translate) }, payload);
            }
        }
        self.publish_rows(current, playhead.towards(), tick, part);
    }

    /// Notes who has come, gone or changed its name or its mask. Returns the ids as they were.
    fn take_entities(
        &mut self,
        frame: &MatchFrame,
        tick: u32,
        part: &mut FramePart,
    ) -> Vec<(EntityId, EntityId)> {
        let count = frame.entities.len();
        let earlier_ids = std::mem::replace(&mut self.ids, Vec::with_capacity(count));
        let earlier = std::mem::replace(&mut self.shown, Vec::with_capacity(count));
        let mut earlier = earlier.into_iter().zip(earlier_ids.iter().map(|ids| ids.1)).peekable();
        for entity in &frame.entities {
            let index = entity.id.index;
            while let Some((_, gone)) = earlier.next_if(|(_, id)| id.index < index) {
                part.removed.push(gone.index);
            }
            let old = earlier.next_if(|(_, id)| id.index == index);
            let old = old.filter(|(old, _)| is_same(&old.recorded, entity));

            let seen_by = !frame.words_of(entity, &self.header)[word::HIDDEN_FROM];
            // For a newcomer this also tells views that the index has another holder.
            if old.as_ref().is_none_or(|(old, _)| old.seen_by != seen_by) {
                part.masks.push((index, seen_by));
            }
            if old.as_ref().is_none_or(|(old, _)| old.recorded.profile != entity.profile) {
                part.profiles.extend(entity.profile.clone().map(|profile| (index as u16, profile)));
            }
            let props = self.classes[usize::from(entity.class - PLAYER_CLASS)].0.class.props.len();
            let (samples, id) = match old {
                Some((old, id)) => (old.samples, id),
                None => (vec![Sample::new(tick); props], EntityId { index, born: tick }),
            };
            self.shown.push(Shown { recorded: entity.clone(), seen_by, samples });
            self.ids.push((entity.id, id));
        }
        part.removed.extend(earlier.map(|(_, gone)| gone.index));
        earlier_ids
    }

    fn publish_rows(
        &mut self,
        frame: &MatchFrame,
        towards: Option<(&MatchFrame, f32)>,
        tick: u32,
        part: &mut FramePart,
    ) {
        let Self { header, classes, shown, ids, values, .. } = self;
        let now = EncodingTick::new(tick, self.dimensions.tick_interval, header.class_bits());
        let translate = |id| find(ids, id).unwrap_or(EntityId::NOBODY);
        let mut later = Counterparts::in_frame(towards.map(|(next, _)| next));
        let ticks = towards.map_or(0, |(next, _)| next.tick.abs_diff(frame.tick));
        let reach = TELEPORT_SPEED * header.tick_interval.as_secs_f32() * ticks as f32;

        for ((entity, shown), &(_, id)) in frame.entities.iter().zip(shown).zip(&*ids) {
            let (class, section) = &classes[usize::from(entity.class - PLAYER_CLASS)];
            let words = frame.words_of(entity, header);
            class.load((frame, words), translate, values);
            if let Some((next, share)) = towards
                && let Some(next) = later.of(entity).map(|it| next.words_of(it, header))
                && next[word::HIDDEN_FROM] == words[word::HIDDEN_FROM]
                && origin_in(next).distance_squared(origin_in(words)) <= reach * reach
            {
                class.blend(values, next, share);
            }

            let samples = Samples::take(&mut shown.samples, &class.class, values, tick);
            let encoded = samples.encode(id, entity.class, now, &mut part.arena);
            let always_for =
                if entity.profile.is_some() { 0 } else { header.class(entity.class).always_for };
            let mut position = Position {
                origin: centre_in(&values.words),
                cluster: NO_CLUSTER,
                height: 0,
                section: *section,
            };
            if always_for == EVERYONE && shown.seen_by == EVERYONE {
                position.section = Position::IN_EVERY_VIEW;
            } else if always_for != 0 {
                part.always_for_groups.push((id.index, always_for));
            }
            let user_id = entity.profile.as_ref().map_or(0, |profile| profile.user_id);
            let from_afar =
                FromAfar { yaw: class.yaw(values), user_id, tag: words[word::TAG] as u8 };
            part.rows.push(Row { encoded, id, position, from_afar });
        }
    }
}

/// A view tells its client a player's user id only once.
fn is_same(a: &RecordedEntity, b: &RecordedEntity) -> bool {
    let user_id = |entity: &RecordedEntity| entity.profile.as_ref().map(|profile| profile.user_id);
    (a.id, a.class, user_id(a)) == (b.id, b.class, user_id(b))
}

fn find(ids: &[(EntityId, EntityId)], recorded: EntityId) -> Option<EntityId> {
    ids.binary_search_by_key(&recorded, |ids| ids.0).ok().map(|place| ids[place].1)
}

#[inline]
fn centre_in(words: &[u64]) -> Vec3 {
    let offset = [words[word::CENTRE], words[word::CENTRE] >> 16, words[word::CENTRE + 1]];
    within_world(origin_in(words) + Vec3::from(offset.map(|axis| f32::from(axis as i16))))
}

fn translated(mut notice: Notice, translate: impl Fn(EntityId) -> EntityId) -> Notice {
    if let Topic::Viewers(id) | Topic::Missed { subject: id, .. } = &mut notice.topic {
        *id = translate(*id);
    }
    if let NoticeKind::Chat { sender: id, .. } | NoticeKind::Spawned { child: id } =
        &mut notice.kind
    {
        *id = translate(*id);
    }
    notice
}
