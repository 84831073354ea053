//! The entities that a shard owns, other than players.

use slab::Slab;

use super::game::Game;
use super::owned::OwnedEntity;

/// Entities are large, so they stay where they are and only their keys are kept in order.
pub struct EntityList<G: Game> {
    entities: Slab<OwnedEntity<G>>,
    /// Index and key, by rising index: a spawner's descendants take their turns in a fixed order.
    order: Vec<(u32, usize)>,
}

impl<G: Game> EntityList<G> {
    pub fn new() -> Self {
        Self { entities: Slab::new(), order: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn insert(&mut self, entity: OwnedEntity<G>) {
        let index = entity.actor.id.index;
        let at = self.order.partition_point(|&(other, _)| other < index);
        self.order.insert(at, (index, self.entities.insert(entity)));
    }

    /// `None` also for one that has been removed in this tick.
    pub fn get_mut(&mut self, index: u32) -> Option<&mut OwnedEntity<G>> {
        let at = self.order.binary_search_by_key(&index, |&(index, _)| index).ok()?;
        Some(&mut self.entities[self.order[at].1]).filter(|it| !it.actor.removed)
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(&mut OwnedEntity<G>)) {
        self.order.iter().for_each(|&(_, key)| visit(&mut self.entities[key]));
    }

    /// Drops those that have been removed, and tells `dropped` of each.
    pub fn drop_removed(&mut self, mut dropped: impl FnMut(&mut OwnedEntity<G>)) {
        self.order.retain(|&(_, key)| {
            let is_removed = self.entities[key].actor.removed;
            if is_removed {
                dropped(&mut self.entities[key]);
                self.entities.remove(key);
            }
            !is_removed
        });
    }
}
