//! A game server that holds thousands of players in one world.

#![allow(missing_docs)]

pub mod admin;
mod cache;
pub mod channel;
pub mod client;
pub mod console;
pub mod deathmatch;
mod entry;
pub mod game;
pub mod map;
mod play;
pub mod replication;
pub mod runtime;
pub mod server;
pub mod service;
pub mod time;
pub mod wire;
pub mod world;

pub use entry::main;
pub use runtime::Error;
pub use service::{Builder, Server};

/// Internals for `loadgen`, benchmarks and fuzzers. Unstable: any release may change them.
#[doc(hidden)]
pub mod unstable {
    pub use crate::{
        admin, channel, console, map, replication, runtime, server, service, time, wire, world,
    };

    pub mod client {
        pub use crate::client::bot::{Bot, Vitals, Workspace};
        pub use crate::client::handshake::{Handshake, Login};
        pub use crate::client::playback::Playback;
        pub use crate::client::*;
    }
}
