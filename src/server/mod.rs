//! The server without its I/O: gate, shards and host.

mod assemble;
pub mod control;
pub mod gate;
pub mod host;
mod level;
pub mod link;
pub mod roster;
pub mod rules;
pub mod settings;
mod shard;
pub mod stats;
pub mod tap;

pub use assemble::{Layout, Parts, assemble};
pub use level::rules_of;
