//! What an operator touches: terminal, RCON, logs, metrics and supervisors.

mod admission;
mod bans;
mod extension;
mod logs;
pub mod metrics;
mod players;
pub mod process;
mod queries;
pub mod rcon;
mod status;
pub mod supervisors;
pub mod terminal;

pub use extension::Admin;
