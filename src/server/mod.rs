//! The server without its I/O: gate, shards and host.

mod assemble;
pub mod captures;
pub mod control;
pub mod failure;
mod game_rules;
pub mod gate;
pub mod host;
mod level;
pub mod link;
pub mod names;
pub mod outbox;
mod relay;
pub mod roster;
pub mod rules;
mod settings;
pub mod shard;
pub mod shared;
pub mod simulation;
pub mod stats;

pub use assemble::{FixedSettings, ServerParts, assemble};
pub use game_rules::{erase, rules_of};
