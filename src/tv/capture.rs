//! Copies a [`Frame`] into a [`MatchFrame`]. This is all that the stream costs a tick.

use std::sync::Arc;

use glam::Vec3;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitReader, bits_for};

use super::header::LevelHeader;
use super::layout::{Kind, word};
use super::match_frame::{MAX_NOTICES, MatchFrame, origin_in};
use crate::world::frame::Frame;
use crate::world::id::EntityId;
use crate::world::notice::Topic;
use crate::world::notice_log::NoticeId;
use crate::world::spatial::Position;

/// Takes the notices after `last_notice`, or without one those of this tick. Returns how many of
/// them are missing.
pub fn capture(
    frame: &Frame,
    header: &LevelHeader,
    last_notice: Option<NoticeId>,
    out: &mut MatchFrame,
) -> u64 {
    out.reset(frame.tick);
    let players = (0..frame.user_info.slots() as u32).filter(|&slot| frame.locate(slot).is_some());
    let has_class = |&index: &u32| frame.positions[index as usize].section != Position::IN_NO_VIEW;
    for index in players.chain(frame.entities.iter().copied().filter(has_class)) {
        capture_entity(frame, index, header, out)
            .expect("the class's layout is that of its encoding");
    }

    let log = &frame.notices;
    let after = last_notice.unwrap_or(0).max(log.last_expired());
    let mut notices = (after + 1..=log.last()).map(|id| log.read(id)).filter(|(notice, _)| {
        // No spectator ever gets what is for one player alone.
        !matches!(notice.topic, Topic::Player(_))
            && (last_notice.is_some() || notice.tick == frame.tick)
    });
    notices
        .by_ref()
        .take(MAX_NOTICES)
        .for_each(|(&notice, payload)| out.notices.push(notice, payload));
    notices.count() as u64 + last_notice.map_or(0, |last| after - last)
}

#[inline]
fn capture_entity(
    frame: &Frame,
    index: u32,
    header: &LevelHeader,
    out: &mut MatchFrame,
) -> Result<(), WireError> {
    let (row, arena) = frame.row(index);
    let class = (row.encoded.enter.identity % (1 << frame.class_bits)) as u16;
    out.begin_entity(row.id, class, frame.user_info.profile(index).map(Arc::clone));

    let (kinds, props) = (&header.class(class).words, &mut arena.reader(row.encoded.all));
    let mut words = [0; word::ORIGIN + 2];
    words[word::HIDDEN_FROM] = !frame.masks.seen_by(index);
    words[word::TAG] = row.from_afar.tag.into();
    for place in word::ORIGIN..words.len() {
        words[place] = read_numbers(props, kinds[place])?;
    }
    let [x, y, z] = whole_units(row.position.origin - origin_in(&words));
    (words[word::CENTRE], words[word::CENTRE + 1]) = (x | y << 16, z);
    words.into_iter().for_each(|word| out.push_word(word));

    let mut handles = arena.handles_of(&row.encoded).iter().map(|handle| handle.target);
    for &kind in &kinds[words.len()..] {
        match kind {
            Kind::Number(_) | Kind::Pair(_) => out.push_word(read_numbers(props, kind)?),
            Kind::Text | Kind::Bytes(_) => {
                skip_prop_header(props)?;
                let len = props.read_bits(bits_for(kind.max_len()))?;
                props.read_bytes(out.push_text(len as usize))?;
            }
            Kind::Handle => out.push_word(handles.next().unwrap_or(EntityId::NOBODY).to_word()),
        }
    }
    Ok(())
}

fn whole_units(offset: Vec3) -> [u64; 3] {
    offset.to_array().map(|axis| (axis as i16 as u16).into())
}

/// An encoding of all props has them in order.
#[inline]
fn skip_prop_header(props: &mut BitReader<'_>) -> Result<(), WireError> {
    props.skip_bits(headwater_protocol::wire::prop::prop_header(0).1 as usize)
}

#[inline]
fn read_numbers(props: &mut BitReader<'_>, kind: Kind) -> Result<u64, WireError> {
    skip_prop_header(props)?;
    let (count, bits) = kind.numbers();
    (0..count).try_fold(0, |word, place| Ok(word | props.read_bits(bits)? << (place * bits)))
}
