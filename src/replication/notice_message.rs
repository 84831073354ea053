//! Turns a notice into the message that one client gets for it.

use glam::Vec3;
use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::game_event;
use headwater_protocol::wire::message::ServerMessage;
use headwater_protocol::wire::user_message::SayText2;

use crate::world::id::EntityId;
use crate::world::notice::{Notice, NoticeKind};
use crate::world::viewers::ForcedAngles;

/// The most that a message adds to its notice's payload. Chat has the most.
const MAX_HEADER_BITS: usize = 32 * 8;
/// The same for an event or a user message.
const SHORT_HEADER_BITS: usize = 26;

/// The message for `notice` is no longer.
pub fn max_bits(notice: &Notice) -> usize {
    let is_short = matches!(notice.kind, NoticeKind::Event { .. } | NoticeKind::UserMessage { .. });
    usize::from(notice.bit_len) + if is_short { SHORT_HEADER_BITS } else { MAX_HEADER_BITS }
}

/// `index_of` gives a player's wire index, if it is in view.
pub fn write(
    (notice, payload): (&Notice, &[u8]),
    index_of: impl Fn(EntityId) -> Option<u16>,
    out: &mut BitWriter<'_>,
) {
    let body = BitReader::with_bit_len(payload, notice.bit_len.into());
    let text = || std::str::from_utf8(payload).unwrap_or_default();
    match notice.kind {
        NoticeKind::Event { id } => game_event::write_encoded(out, id, body),
        NoticeKind::UserMessage { kind } => ServerMessage::UserMessage { kind, body }.write(out),
        NoticeKind::Chat { sender, is_team, .. } => {
            let (name, text) = text().split_once('\0').unwrap_or_default();
            let sender = index_of(sender).and_then(|index| u8::try_from(index).ok()).unwrap_or(0);
            SayText2 { sender, is_team, name: name.into(), text: text.into() }.write(out);
        }
        NoticeKind::Print => ServerMessage::Print(format!("{}\n", text()).into()).write(out),
        NoticeKind::Spawned { .. } => {}
    }
}

pub fn write_turn(ForcedAngles { pitch, yaw, .. }: ForcedAngles, out: &mut BitWriter<'_>) {
    ServerMessage::FixAngle { relative: false, angles: Vec3::new(pitch, yaw, 0.0) }.write(out);
}
