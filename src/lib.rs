//! A thread-per-core game server that speaks Source's protocol 24, and lets thousands share a map.
//!
//! | To | Use |
//! |---|---|
//! | Write a game's rules | [`game`] |
//! | Have a map's doors and triggers work | [`mechanics`] |
//! | Test them | [`testing`] |
//! | Run them as a program like `headwater` | [`main`] |
//! | Run them inside another program | [`Server::builder`] |
//! | Join a server | [`client`] |
//!
//! Reactor threads answer strangers and pass players' datagrams to simulation shards. Each shard
//! owns some of the players, runs the game for them on a fixed tick, and sends each the part of
//! the world that is nearest to it. `docs/architecture.md` has the reasons.

pub mod deathmatch;
pub mod game;
pub mod mechanics;
pub mod testing;
#[doc(hidden)]
pub mod unstable;

#[allow(missing_docs)]
mod admin;
mod cache;
mod console;
mod entry;
mod play;
#[allow(missing_docs)]
mod replication;
#[allow(missing_docs)]
mod runtime;
#[allow(missing_docs)]
mod server;
mod service;
mod sync;
#[allow(missing_docs)]
mod tv;
#[allow(missing_docs)]
mod world;

pub use entry::main;
#[doc(inline)]
pub use headwater_client as client;
pub use runtime::Error;
pub use service::{Builder, Server};
