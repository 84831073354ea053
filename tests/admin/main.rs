//! What operators and their tools see of the real binary: RCON, bans, logs and queries.

mod admission;
mod ban_files;
mod bans;
mod control_thread;
mod harness;
mod journal;
mod logs;
mod moderation;
mod players;
mod queries;
mod rcon;
mod restart;
