//! A game as the control thread sees it, whatever its types.

use std::path::PathBuf;
use std::sync::Arc;

use headwater_physics::movement::MovementCode;
use headwater_protocol::wire::features::Features;

use super::level::{Level, LevelPlan};
use super::link::ShardLinks;
use super::shared::Shared;
use super::simulation::Simulation;
use crate::world::counter::Counter;
use crate::world::level::SpawnPhase;
use crate::world::saves::Saves;
use crate::world::settings::{CommandSpec, CvarSpec};
use crate::world::setup::MadeMap;

/// The game, for the control thread.
pub trait Rules: Send + Sync {
    fn description(&self) -> &str;
    fn cvars(&self) -> &[CvarSpec];
    fn commands(&self) -> &[CommandSpec];
    fn counters(&self) -> &[Counter];
    fn saves(&self) -> &Arc<Saves>;
    /// Its own, for a client to predict with.
    fn movement(&self) -> Option<MovementCode>;
    fn features(&self) -> Features;
    fn maps(&self) -> &[MadeMap];
    fn has_bots(&self) -> bool;
    /// A line for each slip of the game's, and each that it has printed, since the last call.
    fn take_warnings(&self) -> Vec<String>;
    /// Lets the game refuse an operator's change of level, with a reason.
    fn allow_level_change(&self, map: &str) -> Result<(), String>;
    /// Lets the game fetch a map's file, or name another, before the host looks at `file`.
    fn prepare_level(&self, map: &str, file: PathBuf) -> Result<PathBuf, String>;
    /// Builds a level. `done` hears of each phase as it ends.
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
