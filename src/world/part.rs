//! What one shard tells the others about a tick.

use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::collision::Obstacle;

use super::encoding::{Arena, Encoded};
use super::entity::{Entity, Player};
use super::game::Game;
use super::id::EntityId;
use super::notice::Notices;
use super::profile::Profile;
use super::scene::EffectPlace;
use super::spatial::Position;

/// Entities, effects and notices that an ordinary tick stays below, so that it never allocates.
pub const USUAL_COUNT: usize = 1024;

/// The entities of one shard at the end of a tick, and what they raised during it.
pub struct Part<G: Game> {
    pub frame: FramePart,
    pub states: States<G>,
}

impl<G: Game> Part<G> {
    pub fn clear(&mut self) {
        let Self { frame, states } = self;
        frame.clear();
        states.players.clear();
        states.entities.clear();
        states.effects.clear();
        states.undelivered.clear();
        states.obstacles.clear();
        states.kicks.clear();
    }
}

impl<G: Game> Default for Part<G> {
    fn default() -> Self {
        Self { frame: FramePart::default(), states: States::default() }
    }
}

/// What clients may be told.
pub struct FramePart {
    /// The players, then the other entities.
    pub rows: Vec<Row>,
    pub arena: Arena,
    pub notices: Notices,
    /// Slots that have a new player, or a new name.
    pub profiles: Vec<(u16, Arc<Profile>)>,
    /// The indices of the players and entities that are gone.
    pub removed: Vec<u32>,
    /// Those of the entities that were still newcomers, and where they ended.
    pub short_lived: Vec<(EntityId, Vec3)>,
    /// The index of each player and entity whose `seen_by` has changed, and its new one.
    pub masks: Vec<(u32, u64)>,
    /// The index of each entity that is always in the views of some groups, and those groups.
    pub always_for_groups: Vec<(u32, u64)>,
    /// Whether a client of the shard has a use for the distant layer.
    pub wants_distant: bool,
}

impl FramePart {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.arena.clear();
        self.notices.clear();
        self.profiles.clear();
        self.removed.clear();
        self.short_lived.clear();
        self.masks.clear();
        self.always_for_groups.clear();
    }
}

impl Default for FramePart {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            arena: Arena::default(),
            notices: Notices::with_capacity(USUAL_COUNT),
            profiles: Vec::new(),
            removed: Vec::with_capacity(USUAL_COUNT),
            short_lived: Vec::with_capacity(USUAL_COUNT),
            masks: Vec::with_capacity(USUAL_COUNT),
            always_for_groups: Vec::new(),
            wants_distant: false,
        }
    }
}

/// One entity in a [`FramePart`].
pub struct Row {
    pub encoded: Encoded,
    pub id: EntityId,
    pub position: Position,
    pub from_afar: FromAfar,
}

/// What the distant layer tells of a player besides its position.
#[derive(Clone, Copy, Default)]
pub struct FromAfar {
    pub yaw: f32,
    pub user_id: u16,
    pub tag: u8,
}

/// What only the game reads. The players and entities are in the order of their rows.
pub struct States<G: Game> {
    pub players: Vec<PlayerRecord<G::Player>>,
    pub entities: Vec<EntityRecord<G::Entity>>,
    pub effects: Vec<SentEffect<G::Effect>>,
    /// The last tick's effects that have found their target gone.
    pub undelivered: Vec<EffectPlace>,
    /// The solid entities, by their index.
    pub obstacles: Vec<Obstacle>,
    /// The players whom the game has thrown out, and why.
    pub kicks: Vec<(EntityId, String)>,
}

impl<G: Game> Default for States<G> {
    fn default() -> Self {
        Self {
            players: Vec::new(),
            entities: Vec::new(),
            effects: Vec::with_capacity(USUAL_COUNT),
            undelivered: Vec::with_capacity(USUAL_COUNT),
            obstacles: Vec::new(),
            kicks: Vec::new(),
        }
    }
}

pub struct PlayerRecord<D> {
    pub id: EntityId,
    /// The tick since which it has been alive.
    pub alive_since: u32,
    pub state: Player<D>,
}

pub struct EntityRecord<D> {
    pub id: EntityId,
    /// `None` for an entity that clients never hear of.
    pub class: Option<u16>,
    pub state: Entity<D>,
}

pub struct SentEffect<E> {
    /// `None` for every player.
    pub target: Option<EntityId>,
    pub source: EntityId,
    pub effect: E,
}
