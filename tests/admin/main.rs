//! What operators and their tools see of the real binary: RCON, bans, logs and queries.

#[path = "../support/data.rs"]
mod data;
#[path = "../support/process.rs"]
mod process;

mod ban_files;
mod bans;
mod control_thread;
mod harness;
mod logs;
mod players;
mod queries;
mod rcon;
