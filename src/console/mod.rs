//! Source's console: tokeniser, cvars, commands, command buffer and launch line.
//!
//! A [`Console`] is generic over the context that its commands act on, so the server and the
//! client each have one. Text goes in by [`Console::submit`], [`Console::run`] executes it, and
//! what it printed comes out by [`Console::take_output`] or, for RCON and players, by
//! [`Console::poll_reply`].

mod buffer;
mod builtin;
mod command;
mod cvar;
mod files;
mod flags;
mod interpreter;
pub mod launch;
mod output;
mod syntax;

pub use buffer::{Busy, JobId, MAX_JOBS, Reply};
pub use command::{Call, Command, Outcome, Source};
pub use cvar::{Cvar, Cvars};
pub(crate) use files::strip_suffix;
pub use files::{FileError, GameDir};
pub use flags::Flags;
pub use interpreter::{Console, Entry};
pub use output::Output;
pub use syntax::{Args, MAX_COMMAND_BYTES, split_commands};

/// The candidate that `typed` is most likely a slip for, if one is near.
pub(crate) fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_ascii_lowercase();
    let most_edits = (typed.len() / 4).clamp(1, 2);
    known
        .filter(|name| name.len().abs_diff(typed.len()) <= most_edits)
        .map(|name| (strsim::osa_distance(&typed, name), name))
        .filter(|&(edits, _)| edits <= most_edits)
        .min()
        .map(|(_, name)| name)
}
