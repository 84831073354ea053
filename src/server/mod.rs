//! The server without its I/O: gate, shards and host.

mod assemble;
pub mod control;
pub mod gate;
pub mod host;
pub mod link;
pub mod roster;
pub mod rules;
pub mod settings;
pub mod stats;
pub mod tap;

pub use assemble::{Layout, Parts, assemble};
