//! The server without its I/O: gate, shards and host.

pub mod gate;
pub mod link;
pub mod roster;
pub mod rules;
pub mod settings;
pub mod stats;
