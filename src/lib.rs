//! A thread-per-core game server that speaks Source's protocol 24, and lets thousands share a map.
//!
//! | To | Use |
//! |---|---|
//! | Write a game's rules | [`game`] |
//! | Run them as a program like `headwater` | [`main`] |
//! | Run them inside another program | [`Server::builder`] |
//! | Join a server | [`client`] |
//!
//! Reactor threads answer strangers and pass players' datagrams to simulation shards. Each shard
//! owns some of the players, runs the game for them on a fixed tick, and sends each the part of
//! the world that is nearest to it. `docs/architecture.md` has the reasons.

pub mod client;
pub mod deathmatch;
pub mod game;

#[allow(missing_docs)]
mod admin;
mod cache;
mod channel;
mod console;
mod entry;
mod map;
mod play;
#[allow(missing_docs)]
mod replication;
#[allow(missing_docs)]
mod runtime;
#[allow(missing_docs)]
mod server;
mod service;
mod time;
#[allow(missing_docs)]
mod wire;
#[allow(missing_docs)]
mod world;

pub use entry::main;
pub use runtime::Error;
pub use service::{Builder, Server};

/// Internals for `loadgen`, tests, benchmarks and fuzzers. Unstable: any release may change them.
#[doc(hidden)]
pub mod unstable {
    macro_rules! open {
        ($($layer:ident),*) => {$(
            pub mod $layer {
                pub use crate::$layer::*;
            }
        )*};
    }
    open!(admin, channel, console, map, replication, runtime, server, service, time, wire, world);

    pub mod client {
        pub use crate::client::bot::{Bot, Vitals, Workspace};
        pub use crate::client::handshake::{Handshake, Login};
        pub use crate::client::playback::Playback;
        pub use crate::client::*;
    }
}
