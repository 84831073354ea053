//! Hands out the ids of spawned entities. Each player and level entity has its own few, and its
//! descendants live on its shard, so shards never compete for one.

use super::entity::Entity;
use super::id::{EntityId, IdSpace, MAX_SPAWNED};
use super::level::Refused;
use super::table::SparseTable;

pub struct Spawner<D> {
    ids: IdSpace,
    /// For each root, a bit for each counter in use.
    in_use: SparseTable<u16>,
    /// Spawned in this tick.
    pub spawned: Vec<(EntityId, Entity<D>)>,
}

impl<D> Spawner<D> {
    pub fn new(ids: IdSpace) -> Self {
        Self {
            ids,
            in_use: SparseTable::zeroed(ids.roots() as usize),
            spawned: Vec::with_capacity(64),
        }
    }

    pub fn spawn(
        &mut self,
        parent: EntityId,
        tick: u32,
        entity: Entity<D>,
    ) -> Result<EntityId, Refused> {
        let root = self.ids.root(parent.index);
        let in_use = &mut self.in_use[root as usize];
        let counter = in_use.trailing_ones();
        if counter == MAX_SPAWNED || parent == EntityId::NOBODY {
            return Err(Refused::EntityLimit);
        }
        *in_use |= 1 << counter;
        let id = EntityId { index: self.ids.spawned(root, counter), born: tick };
        self.spawned.push((id, entity));
        Ok(id)
    }

    pub fn release(&mut self, id: EntityId) {
        if let Some((root, counter)) = self.ids.spawner(id.index) {
            self.in_use[root as usize] &= !(1 << counter);
        }
    }
}
