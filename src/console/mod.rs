//! Source's console: tokeniser, cvars, commands, command buffer and launch line.
//!
//! A [`Console`] is generic over the context that its commands act on, so the server and the
//! client each have one. Text goes in by [`Console::submit`], [`Console::run`] executes it, and
//! what it printed comes out by [`Console::take_output`] or, for RCON and players, by
//! [`Console::poll_reply`].

mod buffer;
mod builtin;
mod call;
mod command;
mod cvar;
mod dispatch;
mod doubts;
mod flags;
mod interpreter;
pub mod launch;
pub mod lines;
mod output;
mod source;
mod spelling;
mod syntax;
mod unknown;

pub use buffer::{Busy, JobId, JobReply, MAX_JOBS};
pub use call::{Call, Outcome};
pub use command::Command;
pub use cvar::{Cvar, Cvars};
pub use flags::Flags;
pub(crate) use headwater_files::strip_suffix;
pub use headwater_files::{FileError, GameDir};
pub use interpreter::Console;
pub use output::Output;
pub use source::Source;
pub(crate) use spelling::nearest;
pub use syntax::{Args, MAX_COMMAND_BYTES, split_commands};
