//! Picks up the notices that concern one client, and turns them into its messages.

use glam::Vec3;
use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::game_event;
use headwater_protocol::wire::message::ServerMessage;
use headwater_protocol::wire::user_message::SayText2;

use crate::world::id::EntityId;
use crate::world::notice::{Notice, NoticeId, NoticeKind, NoticeLog, Topic};

/// Of what is sent to everyone, a client gets this many a second, and a burst of this many.
const BROADCASTS_PER_SECOND: f32 = 4.0;
const BROADCAST_BURST: f32 = 16.0;
/// Notices that a client picks up for one snapshot, newest first: about one entity or for
/// everyone; about all the entities in view; and for itself, which no others can crowd out.
const MAX_PER_TOPIC: usize = 32;
const MAX_ABOUT_OTHERS: usize = 256;
const MAX_OWN: usize = 256;
pub const MAX_PICKED: usize = MAX_ABOUT_OTHERS + MAX_OWN + 2 * MAX_PER_TOPIC;

/// A client's place in the notice log.
pub struct Inbox {
    seen: NoticeId,
    broadcast_credit: f32,
}

impl Inbox {
    pub fn new(log: &NoticeLog) -> Self {
        Self { seen: log.last(), broadcast_credit: BROADCAST_BURST }
    }

    /// Whether something may be new about the entity with this world index.
    #[inline]
    pub fn has_news_about(&self, index: u32, log: &NoticeLog) -> bool {
        log.has_any_about(index, self.seen)
    }

    /// Picks up what is new about an entity in view, or all that is known of it.
    #[inline]
    pub fn pick_up_about(
        &self,
        id: EntityId,
        all: bool,
        log: &NoticeLog,
        picked: &mut Vec<NoticeId>,
    ) {
        let room = MAX_ABOUT_OTHERS.saturating_sub(picked.len()).min(MAX_PER_TOPIC);
        picked.extend(log.after(Topic::Viewers(id), if all { 0 } else { self.seen }, room));
    }

    /// Picks up what is new for the viewer and for everyone, `seconds` after the last time. That
    /// ends a round, with `picked` in order. Returns how many were over the budget.
    #[inline]
    pub fn finish(
        &mut self,
        viewer: EntityId,
        seconds: f32,
        log: &NoticeLog,
        picked: &mut Vec<NoticeId>,
    ) -> usize {
        picked.extend(log.after(Topic::Player(viewer), self.seen, MAX_OWN));
        picked.extend(log.after(Topic::Announcements, self.seen, MAX_PER_TOPIC));

        let credit = (self.broadcast_credit + seconds * BROADCASTS_PER_SECOND).min(BROADCAST_BURST);
        let (mut broadcasts, before) =
            (log.after(Topic::Everyone, self.seen, MAX_PER_TOPIC), picked.len());
        picked.extend(broadcasts.by_ref().take(credit as usize));
        self.broadcast_credit = credit - (picked.len() - before) as f32;
        self.seen = log.last();

        if !picked.is_empty() {
            picked.retain(|&notice_id| log.get(notice_id).0.except != Some(viewer));
            picked.sort_unstable();
        }
        broadcasts.count()
    }
}

/// Writes the message for a notice. `index_of` gives a player's wire index, if it is in view.
pub fn write_message(
    (notice, payload): (&Notice, &[u8]),
    index_of: impl Fn(EntityId) -> Option<u16>,
    out: &mut BitWriter<'_>,
) {
    let body = BitReader::with_bit_len(payload, notice.bit_len.into());
    let text = || std::str::from_utf8(payload).unwrap_or_default();
    match notice.kind {
        NoticeKind::Event { id } => game_event::write_encoded(out, id, body),
        NoticeKind::UserMessage { kind } => ServerMessage::UserMessage { kind, body }.write(out),
        NoticeKind::Chat { sender } => {
            let (name, text) = text().split_once('\0').unwrap_or_default();
            let sender = index_of(sender).and_then(|index| u8::try_from(index).ok()).unwrap_or(0);
            SayText2 { sender, name: name.into(), text: text.into() }.write(out);
        }
        NoticeKind::Print => ServerMessage::Print(format!("{}\n", text()).into()).write(out),
        NoticeKind::FixAngles { pitch, yaw } => {
            ServerMessage::FixAngle { relative: false, angles: Vec3::new(pitch, yaw, 0.0) }
                .write(out);
        }
        NoticeKind::Spawned { .. } => {}
    }
}
