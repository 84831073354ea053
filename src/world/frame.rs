//! What one shard tells the others about a tick, and the place where they pick it up.

use std::sync::{Arc, RwLock};

use glam::Vec3;
use headwater_physics::map::MAX_COORDINATE;

use super::encoding::{Arena, Encoded};
use super::entity::{Entity, Player};
use super::game::Game;
use super::id::EntityId;
use super::notice::Notices;
use super::profile::Profile;

/// Stands for "in no cluster", which sees and is seen by everything.
pub const NO_CLUSTER: u16 = u16::MAX;

/// One entity in a frame. In this order, a snapshot finds all that it needs at the start.
#[repr(C)]
pub struct Record<S> {
    pub encoded: Encoded,
    pub id: EntityId,
    /// `None` for an entity that clients never hear of.
    pub class: Option<u16>,
    /// The visibility cluster that it stands in.
    pub cluster: u16,
    /// For a player, the tick since which it has been alive.
    pub alive_since: u32,
    pub state: S,
}

/// A record, and the arena that holds its encodings.
pub type Located<'a, S> = (&'a Record<S>, &'a Arena);

pub struct SentEffect<E> {
    pub target: EntityId,
    pub source: EntityId,
    pub effect: E,
}

/// The entities of one shard at the end of a tick, and what they raised during it.
pub struct Frame<G: Game> {
    pub players: Vec<Record<Player<G::Player>>>,
    pub entities: Vec<Record<Entity<G::Entity>>>,
    pub arena: Arena,
    pub effects: Vec<SentEffect<G::Effect>>,
    pub notices: Notices,
    /// Slots that have a new player, or a new name.
    pub profiles: Vec<(u16, Arc<Profile>)>,
    /// Slots whose player has left.
    pub departures: Vec<u16>,
}

impl<G: Game> Frame<G> {
    /// With room for an ordinary tick, so that a busier one than before rarely allocates.
    pub fn new() -> Self {
        Self {
            players: Vec::new(),
            entities: Vec::with_capacity(256),
            arena: Arena::default(),
            effects: Vec::with_capacity(1024),
            notices: Notices::with_capacity(1024),
            profiles: Vec::new(),
            departures: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.players.clear();
        self.entities.clear();
        self.arena.clear();
        self.effects.clear();
        self.notices.clear();
        self.profiles.clear();
        self.departures.clear();
    }
}

impl<G: Game> Default for Frame<G> {
    fn default() -> Self {
        Self::new()
    }
}

/// One value from each shard for each tick.
///
/// The tick's barrier stands between writing and reading, and ticks alternate between two places,
/// so a shard that is a step ahead disturbs nobody and the locks are never waited for.
pub struct Exchange<T> {
    places: Box<[[RwLock<T>; 2]]>,
}

impl<T: Clone> Exchange<T> {
    pub fn new(shards: usize, empty: T) -> Self {
        let place = || RwLock::new(empty.clone());
        Self { places: (0..shards).map(|_| [place(), place()]).collect() }
    }

    pub fn publish(&self, shard: usize, tick: u32, value: T) {
        *self.places[shard][tick as usize % 2].write().expect("no holder can panic") = value;
    }

    /// Every shard's value for `tick`, by shard.
    pub fn collect(&self, tick: u32) -> impl Iterator<Item = T> {
        let read = move |place: &[RwLock<T>; 2]| {
            place[tick as usize % 2].read().expect("no holder can panic").clone()
        };
        self.places.iter().map(read)
    }
}

/// A position that indexes and distances can work with, whatever a game has put there.
#[inline]
pub fn within_world(origin: Vec3) -> Vec3 {
    const EDGE: Vec3 = Vec3::splat(MAX_COORDINATE);
    Vec3::select(origin.is_nan_mask(), Vec3::ZERO, origin).clamp(-EDGE, EDGE)
}
