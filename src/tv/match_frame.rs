//! The whole world at one tick, as values that can be compared and stored.

use std::sync::Arc;

use glam::Vec3;

use super::header::LevelHeader;
use super::layout::word;
use crate::world::id::EntityId;
use crate::world::notice::Notices;
use crate::world::number_props::COORDINATE;
use crate::world::profile::Profile;

/// The most of each in one frame. That is room for 65,535 players with 60 props that all can see.
pub const MAX_WORDS: usize = 1 << 22;
pub const MAX_TEXT_BYTES: usize = 8 << 20;
pub const MAX_NOTICES: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct RecordedEntity {
    pub id: EntityId,
    pub class: u16,
    /// A player's. Only its name, its ids and whether it is a bot are in the stream.
    pub profile: Option<Arc<Profile>>,
    first_word: u32,
}

pub struct MatchFrame {
    pub tick: u32,
    /// By rising index, so the players come first.
    pub entities: Vec<RecordedEntity>,
    /// Those since the frame before.
    pub notices: Notices,
    words: Vec<u64>,
    texts: Vec<u8>,
}

impl Default for MatchFrame {
    fn default() -> Self {
        let (entities, words, texts) = Default::default();
        Self { tick: 0, entities, notices: Notices::with_capacity(0), words, texts }
    }
}

impl MatchFrame {
    /// Empties it, and keeps its memory.
    pub fn reset(&mut self, tick: u32) {
        self.tick = tick;
        self.entities.clear();
        self.notices.clear();
        self.words.clear();
        self.texts.clear();
    }

    /// Its words have to follow.
    #[inline]
    pub fn begin_entity(&mut self, id: EntityId, class: u16, profile: Option<Arc<Profile>>) {
        self.entities.push(RecordedEntity {
            id,
            class,
            profile,
            first_word: self.words.len() as u32,
        });
    }

    #[inline]
    pub fn push_word(&mut self, word: u64) {
        self.words.push(word);
    }

    /// Adds the word of a text or of bytes, and returns the room for them.
    pub fn push_text(&mut self, len: usize) -> &mut [u8] {
        let start = self.texts.len();
        self.words.push((start as u64) << 32 | len as u64);
        self.texts.resize(start + len, 0);
        &mut self.texts[start..]
    }

    /// Whether a reader takes it.
    #[inline]
    pub fn is_within_limits(&self) -> bool {
        self.words.len() <= MAX_WORDS && self.texts.len() <= MAX_TEXT_BYTES
    }

    /// What it takes in memory, apart from its players' profiles.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.entities[..])
            + size_of_val(&self.words[..])
            + self.texts.len()
            + self.notices.bytes()
    }

    pub fn player_count(&self) -> usize {
        self.entities.partition_point(|entity| entity.profile.is_some())
    }

    #[inline]
    pub fn words_of(&self, entity: &RecordedEntity, header: &LevelHeader) -> &[u64] {
        &self.words[entity.first_word as usize..][..header.class(entity.class).words.len()]
    }

    /// What the word of a text or of bytes stands for.
    #[inline]
    pub fn text(&self, word: u64) -> &[u8] {
        &self.texts[(word >> 32) as usize..][..word as u32 as usize]
    }

    /// Its `m_vecOrigin`.
    pub fn origin_of(&self, entity: &RecordedEntity) -> Vec3 {
        origin_in(&self.words[entity.first_word as usize..])
    }
}

/// `m_vecOrigin`, among an entity's words.
#[inline]
pub fn origin_in(words: &[u64]) -> Vec3 {
    let (flat, bits) = (words[word::ORIGIN], COORDINATE.bits());
    let steps = [flat % (1 << bits), flat >> bits, words[word::ORIGIN + 1]];
    steps.map(|step| COORDINATE.unpack(step as u32)).into()
}

/// Finds, for entities by rising index, the same entities in another frame.
pub struct Counterparts<'a>(&'a [RecordedEntity]);

impl<'a> Counterparts<'a> {
    pub fn in_frame(frame: Option<&'a MatchFrame>) -> Self {
        Self(frame.map_or(&[], |frame| &frame.entities))
    }

    /// Whichever has that index.
    #[inline]
    pub fn at(&mut self, index: u32) -> Option<&'a RecordedEntity> {
        while self.0.first()?.id.index < index {
            self.0 = &self.0[1..];
        }
        self.0.first().filter(|entity| entity.id.index == index)
    }

    #[inline]
    pub fn of(&mut self, entity: &RecordedEntity) -> Option<&'a RecordedEntity> {
        self.at(entity.id.index).filter(|it| (it.id, it.class) == (entity.id, entity.class))
    }
}
