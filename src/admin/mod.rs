//! What an operator touches: terminal, RCON, logs, metrics and service managers.

mod admission;
mod bans;
mod extension;
mod logs;
pub mod metrics;
mod player_commands;
mod player_lists;
mod players;
mod process;
mod queries;
pub mod rcon;
pub mod service_managers;
mod shutdown;
mod state;
mod stats_history;
mod status;
pub mod terminal;
pub mod tickets;
mod watched_file;

pub use state::Admin;
