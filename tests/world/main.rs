//! The world, its replication and its games, on a virtual clock.

mod bots;
mod deathmatch;
mod determinism;
mod distant;
mod example;
mod game_api;
mod handles;
mod hiding;
mod levels;
mod lifecycle;
mod measuring;
mod mechanics;
mod movement;
mod notices;
mod outside;
mod probe;
mod recordings;
mod relevance;
mod spectators;
mod stage;
mod steady_state;
mod sticky_views;
mod teams;
mod views;

headwater_testkit::count_allocations!();
