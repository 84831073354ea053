//! A level on its way from the control thread to the shards.

use std::any::Any;
use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_protocol::channel::Transfer;

use super::settings::Settings;
use crate::world::game::Game;
use crate::world::level::World;

/// What the host has settled about a level before the game sees it.
pub struct LevelPlan {
    pub map: Arc<Map>,
    /// Goes up by one with every level.
    pub spawn_count: i32,
    /// The key of the level's chance.
    pub seed: u64,
    /// The game folder that clients are told.
    pub folder: String,
    pub settings: Arc<Settings>,
    /// `map NAME setpos …`: where players first appear.
    pub start_origin: Option<Vec3>,
    /// `map NAME setang …`: how they first face.
    pub start_angles: Option<Vec3>,
    /// `changelevel2`: players keep their state, and move by the new landmark less the old one.
    pub carry_offset: Option<Vec3>,
}

/// A level that is ready to run. Only the shards of the game that made it can open it.
#[derive(Clone)]
pub struct Level(pub(super) Arc<dyn Any + Send + Sync>);

/// A level with all that shards need to sign clients on to it.
pub struct Spawned<G: Game> {
    pub world: Arc<World<G>>,
    pub plan: LevelPlan,
    /// The two large batches of the sign-on, compressed once for all clients.
    pub string_tables: Arc<Transfer>,
    pub declarations: Arc<Transfer>,
}
