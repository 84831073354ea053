//! The world, its replication and its games, on a virtual clock.

mod deathmatch;
mod determinism;
mod example;
mod game_api;
mod handles;
mod stage;
mod steady_state;
mod sticky_views;
mod views;

headwater_testkit::count_allocations!();
