//! What operators and their tools see of the real binary: RCON, bans, logs and queries.

mod ban_files;
mod bans;
mod control_thread;
mod harness;
mod logs;
mod players;
mod queries;
mod rcon;
