//! Notices: events, messages and chat on their way from the game to the clients they concern.

use glam::Vec3;
use headwater_protocol::wire::user_message;

use super::id::EntityId;
use super::profile::Profile;

/// What the length field of an event or user message allows.
pub const MAX_NOTICE_BYTES: usize = user_message::MAX_BYTES;
/// An event's 9-bit id shares those bytes.
pub const MAX_EVENT_BYTES: usize = MAX_NOTICE_BYTES - 2;
/// Source's limit for a line of chat.
pub const MAX_CHAT_BYTES: usize = 127;

/// Each lane has its own room in the log and in a pick-up, so a flood in one cannot fill another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// For one player, or from the operator.
    Direct,
    /// From the game, for everyone or for groups.
    Broadcast,
    /// About an entity in view, or a place.
    Nearby,
    /// From players.
    Chat,
    /// Cosmetic.
    Unreliable,
}

/// A number for each [`Lane`].
pub type ByLane<T> = [T; Lane::ALL.len()];

impl Lane {
    pub const ALL: [Self; 5] =
        [Self::Direct, Self::Broadcast, Self::Nearby, Self::Chat, Self::Unreliable];
    /// Their labels in metrics.
    pub const LABELS: ByLane<&str> = ["direct", "broadcast", "nearby", "chat", "unreliable"];
}

/// Whom a notice is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Player(EntityId),
    Viewers(EntityId),
    Near {
        centre: Vec3,
        radius: f32,
    },
    /// Those near an entity that was gone before it came into their view.
    Missed {
        centre: Vec3,
        subject: EntityId,
    },
    Everyone,
}

impl Topic {
    /// The centre and radius of a topic that goes by place.
    #[inline]
    pub fn place(self) -> Option<(Vec3, f32)> {
        const MISSED_RADIUS: f32 = 1024.0;
        match self {
            Self::Near { centre, radius } => Some((centre, radius)),
            Self::Missed { centre, .. } => Some((centre, MISSED_RADIUS)),
            _ => None,
        }
    }

    /// Whether it is for `player` wherever that is, and whatever is in its view.
    #[inline]
    pub fn includes(self, player: EntityId) -> bool {
        match self {
            Self::Player(id) | Self::Viewers(id) => id == player,
            Self::Near { .. } | Self::Missed { .. } => false,
            Self::Everyone => true,
        }
    }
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
        is_team: bool,
        /// The sender has said much lately, so others go first.
        is_talkative: bool,
    },
    /// The payload is text for the client's console.
    Print,
    /// The entity has spawned another, which its viewers should get at once.
    Spawned {
        child: EntityId,
    },
}

impl NoticeKind {
    /// The longest payload that a game can give it.
    pub fn max_bytes(self) -> usize {
        match self {
            Self::Event { .. } => MAX_EVENT_BYTES,
            Self::Chat { .. } => Profile::MAX_NAME_BYTES + 1 + MAX_CHAT_BYTES,
            Self::UserMessage { .. } | Self::Print => MAX_NOTICE_BYTES,
            Self::Spawned { .. } => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Notice {
    pub topic: Topic,
    pub lane: Lane,
    /// When the game raised it.
    pub tick: u32,
    /// The groups that the game has addressed.
    pub groups: u64,
    /// The groups that saw the entity that it is about when it was filed. What an entity does
    /// while hidden must not come out when it is seen again.
    pub seen_by: u64,
    /// A player who gets this under another topic, and so must skip it here, or nobody.
    pub except: EntityId,
    pub kind: NoticeKind,
    pub bit_len: u16,
}

impl Notice {
    /// What is about a player counts as direct for that player, so no crowd can push it out.
    #[inline]
    pub fn lane_for(&self, receiver: EntityId) -> Lane {
        let is_own = self.lane == Lane::Nearby && self.topic == Topic::Viewers(receiver);
        if is_own { Lane::Direct } else { self.lane }
    }

    #[inline]
    pub fn byte_len(&self) -> usize {
        usize::from(self.bit_len).div_ceil(8)
    }
}

/// The notices of one shard in one tick.
pub struct Notices {
    list: Vec<Notice>,
    payloads: Vec<u8>,
}

impl Notices {
    /// What they take in memory.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.list[..]) + self.payloads.len()
    }

    pub fn with_capacity(count: usize) -> Self {
        Self { list: Vec::with_capacity(count), payloads: Vec::with_capacity(count * 64) }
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
