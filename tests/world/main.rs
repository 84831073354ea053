//! The world, its replication and its games, on a virtual clock.

mod deathmatch;
mod determinism;
mod distant;
mod example;
mod game_api;
mod handles;
mod hiding;
mod notices;
mod relevance;
mod stage;
mod steady_state;
mod sticky_views;
mod teams;
mod views;

headwater_testkit::count_allocations!();
