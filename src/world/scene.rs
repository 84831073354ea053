//! The whole world at the end of one tick: the frame that snapshots are made from, and the states
//! that the game reads in the next tick.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard};

use headwater_physics::map::collision::Obstacles;
use siphasher::sip::SipHasher13;

use super::class::Class;
use super::frame::Frame;
use super::game::Game;
use super::history::History;
use super::id::EntityId;
use super::part::{EntityRecord, Part, PlayerRecord, SentEffect, States, USUAL_COUNT};
use super::samples::digest;
use super::setup::Setup;
use super::spatial::{IndexBuilder, Position, SpatialIndex, within_world};

/// An effect's source, then its shard and its place in that one's list. In this order they sort as
/// they are applied, since a source's effects are all on one shard, in the order of sending.
pub type EffectPlace = (EntityId, u32, u32);

pub struct Scene<G: Game> {
    pub frame: Frame,
    pub obstacles: Obstacles,
    /// Apart from those, so that movement never looks at them.
    pub triggers: Obstacles,
    /// Of all entities that are not players, whether clients see them or not.
    pub entity_index: SpatialIndex,
    builder: IndexBuilder,
    history: History,
    /// By shard: what it published, and the effects that it published a tick earlier.
    states: Box<[States<G>]>,
    older_effects: Box<[Vec<SentEffect<G::Effect>>]>,
    /// By shard: the effects for its entities, and the older ones that go back to them.
    effects_due: Box<[Vec<EffectPlace>]>,
    returns_due: Box<[Vec<EffectPlace>]>,
}

/// The scene that all shards read, and the parts of the next.
///
/// The tick's barrier stands between the last reader of a scene and its merging. So the only lock
/// that is ever waited for is `merged`, while one shard does the work for all.
pub struct SharedScene<G: Game> {
    scene: RwLock<Scene<G>>,
    parts: Box<[Mutex<Part<G>>]>,
    /// The tick of `scene`.
    merged: Mutex<u32>,
}

const POISONED: &str = "no tick follows a panic";

impl<G: Game> SharedScene<G> {
    pub fn new(frame: Frame, history: History) -> Self {
        let shards = 0..frame.parts.len();
        Self {
            parts: shards.clone().map(|_| Mutex::default()).collect(),
            merged: Mutex::new(frame.tick),
            scene: RwLock::new(Scene {
                frame,
                history,
                states: shards.clone().map(|_| States::default()).collect(),
                obstacles: Obstacles::default(),
                triggers: Obstacles::default(),
                entity_index: SpatialIndex::default(),
                builder: IndexBuilder::default(),
                older_effects: shards.clone().map(|_| Vec::with_capacity(USUAL_COUNT)).collect(),
                effects_due: shards.clone().map(|_| Vec::with_capacity(USUAL_COUNT)).collect(),
                returns_due: shards.map(|_| Vec::with_capacity(USUAL_COUNT)).collect(),
            }),
        }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Scene<G>> {
        self.scene.read().expect(POISONED)
    }

    /// Where `shard` publishes the next tick.
    pub fn part(&self, shard: usize) -> MutexGuard<'_, Part<G>> {
        self.parts[shard].lock().expect(POISONED)
    }

    /// Returns once the scene is that of `tick`, which every shard must have published.
    pub fn merge(&self, tick: u32) {
        let mut merged = self.merged.lock().expect(POISONED);
        if *merged < tick {
            let scene = &mut *self.scene.write().expect(POISONED);
            for shard in 0..self.parts.len() {
                let part = &mut *self.part(shard);
                std::mem::swap(&mut scene.frame.parts[shard], &mut part.frame);
                std::mem::swap(&mut scene.states[shard], &mut part.states);
                std::mem::swap(&mut scene.older_effects[shard], &mut part.states.effects);
            }
            scene.history.add(scene.frame.tick, &mut scene.frame.player_index);
            scene.frame.advance();
            scene.route_effects();
            scene.index_entities();
            *merged = tick;
        }
    }
}

impl<G: Game> Scene<G> {
    fn route_effects(&mut self) {
        self.effects_due.iter_mut().chain(&mut self.returns_due).for_each(Vec::clear);
        for (states, shard) in self.states.iter().zip(0..) {
            for (sent, place) in states.effects.iter().zip(0..) {
                let due = (sent.source, shard, place);
                match sent.target.map(|id| self.frame.locate(id.index)) {
                    // Any shard can find that a target is gone.
                    Some(target) => {
                        self.effects_due[target.map_or(0, |it| it.shard as usize)].push(due)
                    }
                    None => self.effects_due.iter_mut().for_each(|list| list.push(due)),
                }
            }
            for &due in &states.undelivered {
                self.frame
                    .locate(due.0.index)
                    .inspect(|it| self.returns_due[it.shard as usize].push(due));
            }
        }
    }

    /// By rising index, so that nothing depends on which shard owns what.
    fn index_entities(&mut self) {
        let mut builder = std::mem::take(&mut self.builder);
        for record in self.entities() {
            let origin = within_world(record.state.origin);
            builder.push(record.id.index, Position { origin, ..Position::default() });
        }
        builder.build(&mut self.entity_index);
        self.builder = builder;
        let shapes = || self.states.iter().flat_map(|states| &states.obstacles).copied();
        self.obstacles.set(shapes().filter(|it| !it.is_trigger()));
        self.triggers.set(shapes().filter(|it| it.is_trigger()));
    }

    /// The older effects that go back to the entities of `shard`, in no useful order.
    pub fn returns_due(&self, shard: usize) -> &[EffectPlace] {
        &self.returns_due[shard]
    }

    pub fn returned_effect(&self, (_, shard, place): EffectPlace) -> &SentEffect<G::Effect> {
        &self.older_effects[shard as usize][place as usize]
    }

    /// The players whom the game has thrown out in this tick, and why.
    pub fn kicks(&self) -> impl Iterator<Item = &(EntityId, String)> {
        self.states.iter().flat_map(|states| &states.kicks)
    }

    /// The effects for the entities of `shard`, in no useful order.
    pub fn effects_due(&self, shard: usize) -> &[EffectPlace] {
        &self.effects_due[shard]
    }

    pub fn effect(&self, (_, shard, place): EffectPlace) -> &SentEffect<G::Effect> {
        &self.states[shard as usize].effects[place as usize]
    }

    /// How many ticks before its own [`players_in`](Self::players_in) can go.
    pub fn history_depth(&self) -> u32 {
        self.history.depth()
    }

    /// Where the players were in `tick`.
    pub fn players_in(&self, tick: u32) -> &SpatialIndex {
        if tick == self.frame.tick { &self.frame.player_index } else { self.history.at(tick) }
    }

    #[inline]
    pub fn player_at(&self, slot: u32) -> Option<&PlayerRecord<G::Player>> {
        let place = self.frame.locate(slot)?;
        self.states[place.shard as usize].players.get(place.row as usize)
    }

    pub fn entity_at(&self, index: u32) -> Option<&EntityRecord<G::Entity>> {
        let place = self.frame.locate(index)?;
        let states = &self.states[place.shard as usize];
        Some(&states.entities[(place.row as usize).checked_sub(states.players.len())?])
    }

    pub fn player(&self, id: EntityId) -> Option<&PlayerRecord<G::Player>> {
        self.player_at(id.index).filter(|record| record.id == id)
    }

    pub fn entity(&self, id: EntityId) -> Option<&EntityRecord<G::Entity>> {
        self.entity_at(id.index).filter(|record| record.id == id)
    }

    /// By slot.
    pub fn players(&self) -> impl Iterator<Item = &PlayerRecord<G::Player>> {
        (0..self.frame.user_info.slots() as u32).filter_map(|slot| self.player_at(slot))
    }

    /// By index.
    pub fn entities(&self) -> impl Iterator<Item = &EntityRecord<G::Entity>> {
        self.frame.entities.iter().filter_map(|&index| self.entity_at(index))
    }

    /// A digest of every entity's id and props, the exact ones for its owner included.
    pub fn hash(&self, setup: &Setup<G>) -> u64 {
        fn add<S>(id: EntityId, state: &S, class: Option<&Class<S>>, hasher: &mut SipHasher13) {
            id.hash(hasher);
            for prop in class.iter().flat_map(|class| &class.props) {
                hasher.write_u64(digest(&prop.reader, state));
            }
        }
        let mut hasher = SipHasher13::new();
        self.players().for_each(|it| add(it.id, &it.state, Some(&setup.player_class), &mut hasher));
        for it in self.entities() {
            add(it.id, &it.state, it.class.and_then(|id| setup.game_class(id)), &mut hasher);
        }
        hasher.finish()
    }
}
