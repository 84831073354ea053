//! A frame's events, messages and chat.
//!
//! ```text
//! varint count, and for each:
//!   varint ticks before the frame's, u8 lane, groups addressed, groups that saw its subject
//!   u8 topic: 0 everyone | 1, id: its viewers | 2, point, f32 radius | 3, point, id: those who missed it
//!   u8 kind: 0, varint event | 1, u8 user message | 2, id, u8 flags: chat | 3, id: was spawned | 4: text
//!   varint bits, and the payload in whole bytes
//! ```

use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::game_event::MAX_EVENT_KINDS;

use super::fields::{
    check, read_count, read_groups, read_id, read_point, write_groups, write_id, write_point,
    write_run,
};
use super::match_frame::{MAX_NOTICES, MatchFrame};
use crate::world::id::{EntityId, IdSpace};
use crate::world::notice::{Lane, MAX_NOTICE_BYTES, Notice, NoticeKind, Topic};

const TEAM: u8 = 1;
const TALKATIVE: u8 = 2;

pub fn write(frame: &MatchFrame, out: &mut BitWriter<'_>) {
    out.write_varint(frame.notices.iter().count() as u32);
    for (notice, payload) in frame.notices.iter() {
        out.write_varint(frame.tick - notice.tick);
        out.write_u8(notice.lane as u8);
        write_groups(out, notice.groups);
        write_groups(out, notice.seen_by);
        write_topic(notice.topic, out);
        write_kind(notice.kind, out);
        write_run(out, payload, notice.bit_len.into());
    }
}

fn write_topic(topic: Topic, out: &mut BitWriter<'_>) {
    match topic {
        Topic::Everyone => out.write_u8(0),
        Topic::Viewers(id) => {
            out.write_u8(1);
            write_id(out, id);
        }
        Topic::Near { centre, radius } => {
            out.write_u8(2);
            write_point(out, centre);
            out.write_f32(radius);
        }
        Topic::Missed { centre, subject } => {
            out.write_u8(3);
            write_point(out, centre);
            write_id(out, subject);
        }
        Topic::Player(_) => unreachable!("those are not captured"),
    }
}

fn write_kind(kind: NoticeKind, out: &mut BitWriter<'_>) {
    match kind {
        NoticeKind::Event { id } => {
            out.write_u8(0);
            out.write_varint(id.into());
        }
        NoticeKind::UserMessage { kind } => out.write_bytes(&[1, kind]),
        NoticeKind::Chat { sender, is_team, is_talkative } => {
            out.write_u8(2);
            write_id(out, sender);
            out.write_u8(u8::from(is_team) * TEAM + u8::from(is_talkative) * TALKATIVE);
        }
        NoticeKind::Spawned { child } => {
            out.write_u8(3);
            write_id(out, child);
        }
        NoticeKind::Print => out.write_u8(4),
    }
}

pub fn read(
    ids: IdSpace,
    reader: &mut BitReader<'_>,
    frame: &mut MatchFrame,
) -> Result<(), WireError> {
    for _ in 0..read_count(reader, MAX_NOTICES)? {
        let tick = frame.tick.saturating_sub(reader.read_varint()?);
        let lane = Lane::ALL[read_count(reader, Lane::ALL.len() - 1)?];
        let (groups, seen_by) = (read_groups(reader)?, read_groups(reader)?);
        let (topic, kind) = (read_topic(reader)?, read_kind(ids, reader)?);

        let (bit_len, mut payload) =
            (read_count(reader, 8 * kind.max_bytes())?, [0; MAX_NOTICE_BYTES]);
        reader.read_bytes(&mut payload[..bit_len.div_ceil(8)])?;
        let (except, bit_len) = (EntityId::NOBODY, bit_len as u16);
        frame
            .notices
            .push(Notice { topic, lane, tick, groups, seen_by, except, kind, bit_len }, &payload);
    }
    Ok(())
}

fn read_topic(reader: &mut BitReader<'_>) -> Result<Topic, WireError> {
    Ok(match reader.read_u8()? {
        0 => Topic::Everyone,
        1 => Topic::Viewers(read_id(reader)?),
        2 => Topic::Near { centre: read_point(reader)?, radius: reader.read_f32()?.max(0.0) },
        3 => Topic::Missed { centre: read_point(reader)?, subject: read_id(reader)? },
        _ => return Err(WireError::Invalid("a notice is for nobody known")),
    })
}

fn read_kind(ids: IdSpace, reader: &mut BitReader<'_>) -> Result<NoticeKind, WireError> {
    Ok(match reader.read_u8()? {
        0 => NoticeKind::Event { id: read_count(reader, MAX_EVENT_KINDS)? as u16 },
        1 => NoticeKind::UserMessage { kind: reader.read_u8()? },
        2 => {
            let (sender, flags) = (read_id(reader)?, reader.read_u8()?);
            NoticeKind::Chat {
                sender,
                is_team: flags & TEAM != 0,
                is_talkative: flags & TALKATIVE != 0,
            }
        }
        3 => {
            // A view would take it into the table of entities, where a player must never be.
            let child = read_id(reader)?;
            check(
                !ids.is_player(child.index) && child.index < ids.camera().index,
                "what is spawned is no entity",
            )?;
            NoticeKind::Spawned { child }
        }
        4 => NoticeKind::Print,
        _ => return Err(WireError::Invalid("a notice is of no known kind")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_entity_can_be_spawned() {
        let is_taken = |child| {
            let bytes = [1, 0, 0, 0, 0, 0, 0, 0, 3, child, 9, 0];
            read(IdSpace { players: 8 }, &mut BitReader::new(&bytes), &mut MatchFrame::default())
                .is_ok()
        };
        assert_eq!([0, 7, 8].map(is_taken), [false, false, true]);
    }
}
