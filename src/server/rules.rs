//! A game and its shards as the control thread and the runtime see them, whatever its types.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_protocol::time::Time;

use super::link::{Outbox, ShardLinks};
use super::roster::Roster;
use super::settings::Settings;
use super::stats::Stats;
pub use crate::world::level::SpawnPhase;
use crate::world::settings::{CommandSpec, CvarSpec};

/// What stays fixed while a server runs, and the tables that its threads share.
pub struct Shared {
    pub max_players: usize,
    pub tick_interval: Duration,
    pub dedicated: bool,
    pub roster: Roster,
    pub stats: Stats,
}

/// What the host has settled about a level before the game sees it.
pub struct LevelPlan {
    pub map: Arc<Map>,
    /// Goes up by one with every level.
    pub spawn_count: i32,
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

/// A level that is ready to run. Only the shards of the [`Rules`] that made it can open it.
#[derive(Clone)]
pub struct Level(pub(super) Arc<dyn Any + Send + Sync>);

/// The game, for the control thread.
pub trait Rules: Send + Sync {
    fn description(&self) -> &str;
    fn cvars(&self) -> &[CvarSpec];
    fn commands(&self) -> &[CommandSpec];
    /// Lets the game refuse an operator's change of level, with a reason.
    fn allow_level_change(&self, map: &str) -> Result<(), String>;
    /// Lets the game fetch a map's file, or name another, before the host looks at `file`.
    fn prepare_level(&self, map: &str, file: PathBuf) -> Result<PathBuf, String>;
    /// Builds a level beside the running one. `done` hears of each phase as it ends.
    fn spawn_level(
        &self,
        shared: &Shared,
        plan: LevelPlan,
        done: &mut dyn FnMut(SpawnPhase),
    ) -> Level;
    /// Tells the game that the level of `map` is over.
    fn level_shutdown(&self, map: &str);
    /// Tells the game that the server is ending.
    fn shutdown(&self);
    /// One shard for each of `links`.
    fn shards(&self, shared: &Arc<Shared>, links: Vec<ShardLinks>) -> Vec<Box<dyn Simulation>>;
}

/// A player in a view: its wire index, user id and origin.
pub type Sighting = (u16, u16, Vec3);

/// One simulation shard. A tick is these calls in order, and no shard may call
/// [`index`](Self::index) before all have returned from [`simulate`](Self::simulate).
pub trait Simulation: Send {
    /// Obeys orders, and takes in joins and datagrams.
    fn receive(&mut self, now: Time);
    /// Runs effects, commands and the game, and publishes this shard's frame.
    fn simulate(&mut self);
    /// Takes in every shard's frame.
    fn index(&mut self);
    /// Sends snapshots, until the outbox is overdue. The caller submits what is left queued.
    fn send(&mut self, now: Time, outbox: &mut dyn Outbox);
    /// True on every shard after the tick that obeyed `Order::Stop`.
    fn stopped(&self) -> bool;
    /// Of every entity's state, as of the last `index`.
    fn world_hash(&self) -> u64;
    /// The tick, and the other players in the view of the client in `slot`. For tests; `None`
    /// unless this shard sent that client a snapshot in this tick.
    fn view_of(&self, slot: u16) -> Option<(u32, Vec<Sighting>)>;
}
