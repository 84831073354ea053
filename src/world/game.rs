//! The trait that a game implements.

use std::path::PathBuf;

use headwater_protocol::wire::usercmd::UserCommand;

use super::context::Context;
use super::entity::{Entity, Player};
use super::id::EntityId;
use super::level::LevelSetup;
use super::profile::Profile;
use super::setup::Setup;

/// A game's rules: the part that Source's game library plays.
///
/// Shards call it at the same time, so it gets `&self`, and all that changes lives in entities. A
/// call may write to one entity, the one that it is given. It sees the others as they were a tick
/// ago, and changes them only by sending an [`Effect`](Self::Effect). A game that keeps to its
/// [`Context`] for time and chance plays out the same on any number of shards.
///
/// In each tick, effects are applied first. Then each player runs its commands and thinks, and
/// then each other entity thinks.
///
/// # Lifecycle
///
/// - Each [`put_in_world`](Self::put_in_world) that returns is followed by exactly one
///   [`drop_client`](Self::drop_client): when the client leaves or is kicked, the level ends, or the
///   server does. Under `changelevel2` a player stays, and is dropped in a later level.
/// - As a level ends, the effects under way are applied, its players are dropped, and then comes
///   [`level_shutdown`](Self::level_shutdown). No call runs on that level afterwards. What those
///   last calls send or fire does not arrive.
/// - The next [`level_init`](Self::level_init) follows that, and [`shutdown`](Self::shutdown) is last.
/// - A panic ends the server in the same order, with each player as the last whole tick left it.
///   The effects under way are then lost.
/// - Players go without a `drop_client` only if the server ends between the two levels of a
///   `changelevel2`: by a panic, or by a signal while the next level needs over 4 s more.
#[allow(unused_variables)]
pub trait Game: Sized + Send + Sync + 'static {
    /// What the game adds to each [`Player`]. Cloned every tick, so keep it off the heap.
    type Player: Clone + Default + Send + Sync;
    /// What it adds to each other [`Entity`]: usually an enum. Also cloned every tick.
    type Entity: Clone + Send + Sync;
    /// A request from one entity to another.
    type Effect: Send + Sync;
    /// What stays fixed for a level, such as precached indices and the ids of level entities.
    type Level: Send + Sync;

    /// Shown by server browsers, and the default `hostname`.
    fn description(&self) -> &str;

    /// Declares classes, events, cvars and commands, once.
    fn init(&self, setup: &mut Setup<Self>);

    /// May refuse an operator's change to `map`, with a reason.
    fn allow_level_change(&self, map: &str) -> Result<(), String> {
        Ok(())
    }

    /// May fetch a map's `file`, or name another, before the server looks at it.
    fn prepare_level(&self, map: &str, file: PathBuf) -> Result<PathBuf, String> {
        Ok(file)
    }

    /// Precaches, and turns the map's entities into the game's.
    fn level_init(&self, level: &mut LevelSetup<'_, Self>) -> Self::Level;

    /// Runs after [`level_init`](Self::level_init), as the last step before the first tick.
    fn level_activate(&self, level: &mut LevelSetup<'_, Self>, state: &mut Self::Level) {}

    /// The level of `map` is over.
    fn level_shutdown(&self, map: &str) {}

    /// The server is ending.
    fn shutdown(&self) {}

    /// May turn away a client that has just connected, with a reason that it is shown.
    fn accept_client(&self, who: &Profile) -> Result<(), String> {
        Ok(())
    }

    /// A client enters the level. Its player already stands at a spawn point.
    fn put_in_world(&self, player: &mut Player<Self::Player>, context: &mut Context<'_, Self>) {}

    /// Runs one user command, after the server has moved the player by it.
    fn run_command(
        &self,
        player: &mut Player<Self::Player>,
        command: &UserCommand,
        context: &mut Context<'_, Self>,
    ) {
    }

    /// A client leaves the level. What its player spawned is removed with it.
    fn drop_client(
        &self,
        player: &mut Player<Self::Player>,
        reason: &str,
        context: &mut Context<'_, Self>,
    ) {
    }

    /// Runs once a tick for each player, whether or not it sent commands.
    fn player_think(&self, player: &mut Player<Self::Player>, context: &mut Context<'_, Self>) {}

    /// Runs once a tick for each other entity.
    fn think(&self, entity: &mut Entity<Self::Entity>, context: &mut Context<'_, Self>) {}

    /// Applies an effect that was sent to this player in the last tick.
    fn apply_to_player(
        &self,
        player: &mut Player<Self::Player>,
        effect: &Self::Effect,
        context: &mut Context<'_, Self>,
    ) {
    }

    /// Applies an effect that was sent to this entity in the last tick.
    fn apply(
        &self,
        entity: &mut Entity<Self::Entity>,
        effect: &Self::Effect,
        context: &mut Context<'_, Self>,
    ) {
    }

    /// An effect that this player sent two ticks ago has found its `target` gone.
    fn return_to_player(
        &self,
        player: &mut Player<Self::Player>,
        target: EntityId,
        effect: &Self::Effect,
        context: &mut Context<'_, Self>,
    ) {
    }

    /// An effect that this entity sent two ticks ago has found its `target` gone.
    fn return_to_entity(
        &self,
        entity: &mut Entity<Self::Entity>,
        target: EntityId,
        effect: &Self::Effect,
        context: &mut Context<'_, Self>,
    ) {
    }

    /// An effect from the mailbox or a console command has found its target gone.
    fn return_to_outside(&self, effect: &Self::Effect) {}
}
