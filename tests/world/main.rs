//! The world, its replication and its games, on a virtual clock.

#[path = "../support/allocations.rs"]
mod allocations;
#[path = "../support/crowd.rs"]
mod crowd;
#[path = "../support/data.rs"]
mod data;
#[path = "../support/process.rs"]
mod process;
#[path = "../support/virtual_match.rs"]
mod virtual_match;

mod deathmatch;
mod determinism;
mod example;
mod game_api;
mod stage;
mod steady_state;
mod views;
