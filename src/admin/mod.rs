//! What an operator touches: terminal, RCON, logs, metrics and supervisors.

pub mod metrics;
pub mod process;
pub mod rcon;
pub mod supervisors;
pub mod terminal;
