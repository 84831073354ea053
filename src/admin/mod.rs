//! What an operator touches: terminal, RCON, logs, metrics and supervisors.
pub mod rcon;

pub mod process;
pub mod terminal;
