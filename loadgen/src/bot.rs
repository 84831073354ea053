//! A game's own bots.

use std::sync::Arc;

use headwater_client::{Client, Config, Event, UserCommand};

/// A player that a game's own code steers, for [`main_with`](crate::main_with).
///
/// loadgen joins for it, sends its commands on time and measures it like any other. Its client
/// decodes every snapshot whole, which costs several times what a built-in bot does. It runs on a
/// worker's thread, so the time that it takes shows as the generator's lag.
pub trait Bot: Send {
    /// May change the settings that it connects with, such as its ticket.
    fn configure(&mut self, _config: &mut Config) {}

    /// Called for each tick in the game. `command` holds what the built-in bot would do.
    ///
    /// It may read the world, and send console commands and requests, through `client`. It must
    /// not queue user commands there, since latency is measured by their numbers.
    fn next_command(&mut self, client: &mut Client, command: &mut UserCommand);

    /// Takes each of its client's events.
    fn handle_event(&mut self, _event: Event) {}
}

/// From a bot's number and its population's name.
pub type BotMaker = Arc<dyn Fn(usize, &str) -> Option<Box<dyn Bot>> + Send + Sync>;
