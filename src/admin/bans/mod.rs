//! Bans on ids and addresses: the lists, their files, and their enforcement.

pub mod commands;
pub mod enforcement;
mod file;
pub mod identity;
pub mod list;
pub mod target;
