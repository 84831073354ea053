//! A match's world as the server has it.

use std::any::Any;

use super::network::address_of;
use super::{ClientId, Match};
use crate::server::shard::Shard;
use crate::world::entity::{Entity, Player};
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::level::World;
use crate::world::owned::OwnedPlayer;
use crate::world::partition::Partition;

/// The server's own world, as of the last tick.
impl<G: Game> Match<G> {
    /// The id of a client's player.
    #[track_caller]
    pub fn id(&self, client: ClientId) -> EntityId {
        self.owned(client).actor.id
    }

    /// A client's player.
    #[track_caller]
    pub fn player(&self, client: ClientId) -> &Player<G::Player> {
        &self.owned(client).state
    }

    /// The same, to set a scene with. Others see the change after the next tick.
    #[track_caller]
    pub fn player_mut(&mut self, client: ClientId) -> &mut Player<G::Player> {
        let slot = self.id(client).index as u16;
        let shards = self.server.shards.iter_mut().map(|shard| &mut **shard as &mut dyn Any);
        let mut partitions = shards.filter_map(|it| it.downcast_mut::<Shard<G>>()?.partition_mut());
        &mut partitions.find_map(|it| it.player_mut(slot)).expect("it has an id").state
    }

    /// Every player, bots included, by slot.
    #[track_caller]
    pub fn players(&self) -> Vec<(EntityId, Player<G::Player>)> {
        self.world().scene.read().players().map(|it| (it.id, it.state.clone())).collect()
    }

    /// Every other entity.
    #[track_caller]
    pub fn entities(&self) -> Vec<(EntityId, Entity<G::Entity>)> {
        self.world().scene.read().entities().map(|it| (it.id, it.state.clone())).collect()
    }

    /// One of those, unless it is gone.
    #[track_caller]
    pub fn entity(&self, id: EntityId) -> Option<Entity<G::Entity>> {
        self.world().scene.read().entity(id).map(|it| it.state.clone())
    }

    /// What [`Game::level_init`] returned.
    #[track_caller]
    pub fn level(&self) -> &G::Level {
        &self.world().state
    }

    /// A digest of every entity's id and props, to compare two matches by. It may change with a
    /// release.
    pub fn world_hash(&self) -> u64 {
        self.server.shards[0].world_hash()
    }

    fn partitions(&self) -> impl Iterator<Item = &Partition<G>> {
        let shards = self.server.shards.iter().map(|shard| &**shard as &dyn Any);
        shards.filter_map(|shard| shard.downcast_ref::<Shard<G>>()?.partition())
    }

    #[track_caller]
    fn world(&self) -> &World<G> {
        &self.partitions().next().expect("a level is running").world
    }

    #[track_caller]
    fn owned(&self, client: ClientId) -> &OwnedPlayer<G> {
        let mut rows = self.server.shared.roster.rows();
        let row = rows.find(|(entry, _)| entry.profile.address == address_of(client.0));
        let player = row.and_then(|(entry, _)| {
            self.partitions().find_map(|it| it.player(entry.connection.slot))
        });
        player.expect("the client has a player")
    }
}
