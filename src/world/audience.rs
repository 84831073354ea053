//! Whom game code addresses with an event or a message.

use glam::Vec3;

use super::groups::EVERYONE;
use super::id::EntityId;
use super::notice::{Lane, Topic};
use super::spatial::within_world;

/// Who gets an event or a message.
///
/// Only [`viewers_of`](Self::viewers_of) follows an entity's `seen_by`. Any other audience gets
/// what it is sent, whoever sends it.
#[derive(Clone, Copy, Debug)]
pub struct Audience {
    pub(crate) topic: Topic,
    pub(crate) lane: Lane,
    pub(crate) groups: u64,
    pub(crate) also: Option<EntityId>,
}

impl Audience {
    /// That player's client.
    pub fn player(id: EntityId) -> Self {
        Self::new(Topic::Player(id), Lane::Direct)
    }

    /// The clients that have that entity in view. A player is in its own. For an entity that is
    /// gone within half a second, before every view could take it in, also those within 1,024 units.
    /// One that went in an earlier tick has no viewers, and the notice is counted as dropped.
    pub fn viewers_of(id: EntityId) -> Self {
        Self::new(Topic::Viewers(id), Lane::Nearby)
    }

    /// All clients.
    pub fn everyone() -> Self {
        Self::new(Topic::Everyone, Lane::Broadcast)
    }

    /// The players who are in any of these [`groups`](super::entity::Player::groups).
    pub fn group(groups: u64) -> Self {
        Self::everyone().only(groups)
    }

    /// The players within `radius` of `centre`, through walls too.
    pub fn near(centre: Vec3, radius: f32) -> Self {
        let topic = Topic::Near { centre: within_world(centre), radius: radius.max(0.0) };
        Self::new(topic, Lane::Nearby)
    }

    /// Only those of the audience who are in any of these groups. A second call replaces the first.
    pub fn only(self, groups: u64) -> Self {
        Self { groups, ..self }
    }

    /// Also one more player, who gets it once even if it was in the audience already. A second
    /// call replaces the first.
    pub fn and(self, player: EntityId) -> Self {
        Self { also: Some(player), ..self }
    }

    /// Sends it once, in the room that the next snapshot has to spare. That suits what is only
    /// cosmetic: it may be lost, and it never holds up what is reliable.
    pub fn unreliable(self) -> Self {
        Self { lane: Lane::Unreliable, ..self }
    }

    pub(crate) fn new(topic: Topic, lane: Lane) -> Self {
        Self { topic, lane, groups: EVERYONE, also: None }
    }
}
