//! Notices: events, messages and chat on their way from the game to the clients they concern.
//!
//! Nothing is fanned out when it happens. A notice is filed once, under the entity that it is
//! about, and each client picks up those filed under itself and under what it sees.

use headwater_protocol::wire::user_message;

use super::id::EntityId;
use super::table::SparseTable;

/// What the length field of an event or user message allows.
pub const MAX_NOTICE_BYTES: usize = user_message::MAX_BYTES;

/// Who gets an event or a message.
#[derive(Clone, Copy, Debug)]
pub struct Audience {
    pub(crate) main: Topic,
    pub(crate) also: Option<EntityId>,
}

impl Audience {
    /// That player's client.
    pub fn player(id: EntityId) -> Self {
        Self { main: Topic::Player(id), also: None }
    }

    /// The clients that have that entity in view. A player is in its own.
    pub fn viewers_of(id: EntityId) -> Self {
        Self { main: Topic::Viewers(id), also: None }
    }

    /// All clients, each within its budget of a few a second.
    pub fn everyone() -> Self {
        Self { main: Topic::Everyone, also: None }
    }

    /// Also one more player, who gets it once even if it was in the audience already. A second
    /// call replaces the first.
    pub fn and(self, player: EntityId) -> Self {
        Self { also: Some(player), ..self }
    }
}

/// What a notice is filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Player(EntityId),
    Viewers(EntityId),
    Everyone,
    /// To everyone as well, but from the operator, so players cannot crowd it out.
    Announcements,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoticeKind {
    /// The payload is the event's values.
    Event {
        id: u16,
    },
    UserMessage {
        kind: u8,
    },
    /// The payload is the sender's name, a zero and the text.
    Chat {
        sender: EntityId,
    },
    /// The payload is text for the client's console.
    Print,
    FixAngles {
        pitch: f32,
        yaw: f32,
    },
    /// The entity has spawned another, which its viewers should get at once.
    Spawned {
        child: EntityId,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Notice {
    pub topic: Topic,
    /// A player who gets this under another topic, and so must skip it here.
    pub except: Option<EntityId>,
    pub kind: NoticeKind,
    pub bit_len: u16,
}

impl Notice {
    fn byte_len(&self) -> usize {
        usize::from(self.bit_len).div_ceil(8)
    }
}

/// The notices of one shard in one tick.
pub struct Notices {
    list: Vec<Notice>,
    payloads: Vec<u8>,
}

impl Notices {
    pub fn with_capacity(count: usize) -> Self {
        Self { list: Vec::with_capacity(count), payloads: Vec::with_capacity(count * 16) }
    }

    pub fn push(&mut self, notice: Notice, payload: &[u8]) {
        self.list.push(notice);
        self.payloads.extend_from_slice(&payload[..notice.byte_len()]);
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.payloads.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Notice, &[u8])> {
        let mut rest = self.payloads.as_slice();
        self.list.iter().map(move |notice| {
            let payload;
            (payload, rest) = rest.split_at(notice.byte_len());
            (notice, payload)
        })
    }
}

/// Counts the notices that a [`NoticeLog`] has taken, from 1.
pub type NoticeId = u64;

struct Filed {
    notice: Notice,
    /// The notice before it under the same topic.
    previous: NoticeId,
    /// Counts payload bytes as a [`NoticeId`] counts notices.
    payload_at: u64,
}

/// The whole world's latest notices, kept for clients that do not get a snapshot every tick.
/// It is a ring: new notices push out the oldest.
pub struct NoticeLog {
    filed: Vec<Filed>,
    payloads: SparseTable<u8>,
    last: NoticeId,
    payload_end: u64,
    capacity: usize,
    /// The newest notice of each topic, by [`NoticeLog::topic_number`].
    newest: SparseTable<NoticeId>,
    players: usize,
}

impl NoticeLog {
    const MEAN_PAYLOAD_BYTES: usize = 32;

    pub fn new(players: usize, indices: usize) -> Self {
        let capacity = (2 * players).max(2048).next_power_of_two();
        Self {
            filed: Vec::with_capacity(capacity),
            // A payload never wraps: the last one runs on into the spare bytes.
            payloads: SparseTable::zeroed(capacity * Self::MEAN_PAYLOAD_BYTES + MAX_NOTICE_BYTES),
            last: 0,
            payload_end: 0,
            capacity,
            newest: SparseTable::zeroed(2 + players + indices),
            players,
        }
    }

    fn topic_number(&self, topic: Topic) -> usize {
        match topic {
            Topic::Everyone => 0,
            Topic::Announcements => 1,
            Topic::Player(id) => 2 + id.index as usize,
            Topic::Viewers(id) => 2 + self.players + id.index as usize,
        }
    }

    fn payload_ring(&self) -> u64 {
        (self.capacity * Self::MEAN_PAYLOAD_BYTES) as u64
    }

    pub fn file(&mut self, notice: Notice, payload: &[u8]) {
        let at = (self.payload_end & (self.payload_ring() - 1)) as usize;
        self.payloads[at..at + payload.len()].copy_from_slice(payload);
        let (position, topic) = (self.position(self.last + 1), self.topic_number(notice.topic));
        let filed = Filed { notice, previous: self.newest[topic], payload_at: self.payload_end };
        match self.filed.get_mut(position) {
            Some(oldest) => *oldest = filed,
            None => self.filed.push(filed),
        }
        self.payload_end += payload.len() as u64;
        self.last += 1;
        self.newest[topic] = self.last;
    }

    fn position(&self, notice_id: NoticeId) -> usize {
        (notice_id - 1) as usize & (self.capacity - 1)
    }

    pub fn last(&self) -> NoticeId {
        self.last
    }

    /// Whether anything has been filed since `seen` for the viewers of an entity with this index.
    #[inline]
    pub fn has_any_about(&self, index: u32, seen: NoticeId) -> bool {
        self.newest[self.topic_number(Topic::Viewers(EntityId { index, born: 0 }))] > seen
    }

    /// The notices filed under `topic` since `seen`, newest first, and no more than `most`.
    #[inline]
    pub fn after(
        &self,
        topic: Topic,
        seen: NoticeId,
        most: usize,
    ) -> impl Iterator<Item = NoticeId> {
        let mut notice_id = self.newest[self.topic_number(topic)];
        let chain = std::iter::from_fn(move || {
            if notice_id <= seen || self.last - notice_id >= self.capacity as u64 {
                return None;
            }
            let filed = &self.filed[self.position(notice_id)];
            let intact = self.payload_end - filed.payload_at <= self.payload_ring();
            intact.then(|| (std::mem::replace(&mut notice_id, filed.previous), filed.notice.topic))
        });
        // An earlier entity may have had the same index.
        chain.take(most).filter(move |&(_, filed)| filed == topic).map(|(notice_id, _)| notice_id)
    }

    /// A notice that [`after`](Self::after) has just found.
    pub fn get(&self, notice_id: NoticeId) -> (&Notice, &[u8]) {
        let filed = &self.filed[self.position(notice_id)];
        let at = (filed.payload_at & (self.payload_ring() - 1)) as usize;
        (&filed.notice, &self.payloads[at..at + filed.notice.byte_len()])
    }
}
