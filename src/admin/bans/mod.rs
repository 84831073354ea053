//! Bans on ids and addresses: the lists, their files, and their enforcement.

mod arguments;
pub mod commands;
pub mod enforcement;
mod file;
pub mod identity;
pub mod journal;
pub mod list;
pub mod mutes;
mod replace;
pub mod target;
