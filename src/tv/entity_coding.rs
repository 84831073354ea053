//! A frame's entities, as differences from those of the frame before. A key frame has none before it.
//!
//! ```text
//! varint count, and for each entity by rising index:
//!   varint  indices skipped × 4, + 1 if it is new, + 2 if a profile follows
//!   if new: varint tick of birth, varint class
//!   profile: u16 user id, u32 account, u8 is a bot, str name
//!   a bit for each of its words, set if that has changed, in whole bytes
//!   for each changed word: a zigzag varint of each number's difference, or varint length and bytes
//! ```

use std::sync::Arc;

use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitReader, BitWriter};

use super::fields::{check, read_count};
use super::header::LevelHeader;
use super::layout::{Kind, MAX_WORDS_OF_CLASS};
use super::match_frame::{Counterparts, MatchFrame, RecordedEntity};
use crate::world::id::EntityId;
use crate::world::profile::Profile;
use crate::world::setup::PLAYER_CLASS;

const NEW: u32 = 1;
const HAS_PROFILE: u32 = 2;
const FLAG_BITS: u32 = 2;

/// What a new entity is coded against: zeros and empty texts.
const ZEROS: &[u64] = &[0; MAX_WORDS_OF_CLASS];

type Changes = [u8; MAX_WORDS_OF_CLASS.div_ceil(8)];

pub fn write(
    header: &LevelHeader,
    before: &MatchFrame,
    frame: &MatchFrame,
    out: &mut BitWriter<'_>,
) {
    let (mut earlier, mut next_index) = (Counterparts::in_frame(Some(before)), 0);
    out.write_varint(frame.entities.len() as u32);
    for entity in &frame.entities {
        let old = earlier.of(entity);
        let profile = entity
            .profile
            .as_ref()
            .filter(|&it| old.and_then(|old| old.profile.as_ref()) != Some(it));
        let flags =
            if old.is_none() { NEW } else { 0 } | if profile.is_some() { HAS_PROFILE } else { 0 };
        out.write_varint((entity.id.index - next_index) << FLAG_BITS | flags);
        next_index = entity.id.index + 1;
        if old.is_none() {
            out.write_varint(entity.id.born);
            out.write_varint(entity.class.into());
        }
        profile.inspect(|profile| write_profile(profile, out));

        let old_words = old.map_or(ZEROS, |old| before.words_of(old, header));
        let kinds = &header.class(entity.class).words;
        write_words(kinds, (before, old_words), (frame, frame.words_of(entity, header)), out);
    }
}

#[inline]
fn write_words(
    kinds: &[Kind],
    (before, old): (&MatchFrame, &[u64]),
    (frame, new): (&MatchFrame, &[u64]),
    out: &mut BitWriter<'_>,
) {
    let mut changes = Changes::default();
    for (place, kind) in kinds.iter().enumerate() {
        let differs = match kind {
            Kind::Text | Kind::Bytes(_) => before.text(old[place]) != frame.text(new[place]),
            _ => old[place] != new[place],
        };
        changes[place / 8] |= u8::from(differs) << (place % 8);
    }
    changes[..kinds.len().div_ceil(8)].iter().for_each(|&byte| out.write_u8(byte));

    for (place, kind) in kinds.iter().enumerate().filter(|(place, _)| is_set(&changes, *place)) {
        let (count, bits) = kind.numbers();
        for shift in (0..count).map(|number| number * bits) {
            let step = difference((old[place] >> shift) as u32, (new[place] >> shift) as u32, bits);
            out.write_varint((step << 1 ^ step >> 31) as u32);
        }
        if count == 0 {
            let text = frame.text(new[place]);
            out.write_varint(text.len() as u32);
            out.write_bytes(text);
        }
    }
}

/// The short way round from one number of `bits` bits to another. Higher bits do not count.
#[inline]
pub fn difference(from: u32, to: u32, bits: u32) -> i32 {
    (to.wrapping_sub(from) << (32 - bits)) as i32 >> (32 - bits)
}

#[inline]
fn is_set(changes: &Changes, place: usize) -> bool {
    changes[place / 8] >> (place % 8) & 1 != 0
}

fn write_profile(profile: &Profile, out: &mut BitWriter<'_>) {
    out.write_u16(profile.user_id);
    out.write_u32(profile.account);
    out.write_u8(profile.is_bot.into());
    out.write_str(&profile.name);
}

fn read_profile(reader: &mut BitReader<'_>) -> Result<Arc<Profile>, WireError> {
    let (user_id, account, is_bot) =
        (reader.read_u16()?, reader.read_u32()?, reader.read_u8()? != 0);
    let profile = Profile::new(&reader.read_string()?, user_id, account, ([0; 4], 0).into());
    Ok(Arc::new(Profile { is_bot, ..profile }))
}

pub fn read(
    header: &LevelHeader,
    before: &MatchFrame,
    reader: &mut BitReader<'_>,
    frame: &mut MatchFrame,
) -> Result<(), WireError> {
    let (mut earlier, mut next_index) = (Counterparts::in_frame(Some(before)), 0);
    for _ in 0..reader.read_varint()? {
        let head = reader.read_varint()?;
        let index = next_index + (head >> FLAG_BITS);
        check(index < header.ids.camera().index, "an entity's index is out of range")?;
        next_index = index + 1;

        let old = if head & NEW == 0 { earlier.at(index) } else { None };
        let (id, class) = match old {
            Some(&RecordedEntity { id, class, .. }) => (id, class),
            None if head & NEW == 0 => {
                return Err(WireError::Invalid("a delta is of an unknown entity"));
            }
            None => {
                let id = EntityId { index, born: reader.read_varint()? };
                (id, read_count(reader, header.class_count() - 1)? as u16)
            }
        };
        let profile = match head & HAS_PROFILE {
            0 => old.and_then(|old| old.profile.clone()),
            _ => Some(read_profile(reader)?),
        };
        let fits = match header.ids.is_player(index) {
            true => class == PLAYER_CLASS && profile.is_some(),
            false => class > PLAYER_CLASS && profile.is_none(),
        };
        check(fits, "an entity's class does not go with its index")?;

        frame.begin_entity(id, class, profile);
        let old_words = old.map_or(ZEROS, |old| before.words_of(old, header));
        read_words(&header.class(class).words, (before, old_words), reader, frame)?;
        check(frame.is_within_limits(), "a frame is too large")?;
    }
    Ok(())
}

#[inline]
fn read_words(
    kinds: &[Kind],
    (before, old): (&MatchFrame, &[u64]),
    reader: &mut BitReader<'_>,
    frame: &mut MatchFrame,
) -> Result<(), WireError> {
    let mut changes = Changes::default();
    reader.read_bytes(&mut changes[..kinds.len().div_ceil(8)])?;
    for (place, (kind, &old)) in kinds.iter().zip(old).enumerate() {
        match (kind.numbers(), is_set(&changes, place)) {
            ((0, _), true) => {
                let len = read_count(reader, kind.max_len())?;
                reader.read_bytes(frame.push_text(len))?;
            }
            ((0, _), false) => {
                let text = before.text(old);
                frame.push_text(text.len()).copy_from_slice(text);
            }
            ((count, bits), true) => {
                let mut word = 0;
                for shift in (0..count).map(|number| number * bits) {
                    let folded = reader.read_varint()?;
                    let step = folded >> 1 ^ (folded & 1).wrapping_neg();
                    word |= (u64::from(((old >> shift) as u32).wrapping_add(step)) % (1 << bits))
                        << shift;
                }
                frame.push_word(word);
            }
            (_, false) => frame.push_word(old),
        }
    }
    Ok(())
}
