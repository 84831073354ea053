//! The game log: to files, to UDP receivers and to the console. The control thread only formats a
//! line; two threads, started when they are first needed, do the output.

pub mod commands;
mod files;
mod forward;
pub mod game_log;
pub mod line;
mod pruning;
mod worker;
