//! An open-loop load generator and latency benchmark for Headwater servers.
//!
//! The `loadgen` program is [`main`]. A game that wants bots of its own implements [`Bot`] and
//! calls [`main_with`].
//!
//! Inside, `plan` says who plays and when. `swarm` is the clients and what they measure, free of
//! I/O. `run` gives swarms threads, a clock and the sockets of `net`, and turns their measurements
//! and the server's `metrics` into a `report`.

mod bot;
mod capacity;
mod commands;
mod display;
#[allow(missing_docs)]
mod measure;
#[allow(missing_docs)]
mod metrics;
mod net;
#[allow(missing_docs)]
mod options;
#[allow(missing_docs)]
mod plan;
#[allow(missing_docs)]
mod report;
#[allow(missing_docs)]
mod run;
#[allow(missing_docs)]
mod swarm;
mod text_file;
mod threshold;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

pub use bot::Bot;
/// The client library whose types a [`Bot`] works with.
pub use headwater_client as client;

/// What the tests that put a swarm against a virtual server need. Any release may change it.
#[doc(hidden)]
pub mod unstable {
    pub use crate::measure::Window;
    pub use crate::options::parse_run;
    pub use crate::plan::Plan;
    pub use crate::report::{Figures, Report, Status};
    pub use crate::run::Tally;
    pub use crate::swarm::{Positions, Swarms, WorkerShare};
}

/// Does what the process's command line asks.
pub fn main() -> ExitCode {
    commands::execute(std::env::args_os(), None)
}

/// Does what the command line `words` asks, with a game's own bots. All of `loadgen`'s commands,
/// options and reports work, and so it handles Ctrl-C and SIGTERM from then on.
///
/// Each time that a bot joins, `bots` gets its number and the name of its population. `None` makes
/// that one a built-in bot, which costs far less.
///
/// ```no_run
/// use headwater_loadgen::Bot;
/// use headwater_loadgen::client::{Client, UserCommand, buttons};
///
/// struct Coward;
///
/// impl Bot for Coward {
///     fn next_command(&mut self, client: &mut Client, command: &mut UserCommand) {
///         if client.world().viewer().and_then(|me| me.int("m_iHealth")) < Some(50) {
///             command.buttons |= buttons::DUCK;
///         }
///     }
/// }
///
/// fn main() -> std::process::ExitCode {
///     headwater_loadgen::main_with(std::env::args_os(), |number, _population| {
///         if number % 10 == 0 { Some(Box::new(Coward)) } else { None }
///     })
/// }
/// ```
pub fn main_with(
    words: impl IntoIterator<Item = impl Into<OsString>>,
    bots: impl Fn(usize, &str) -> Option<Box<dyn Bot>> + Send + Sync + 'static,
) -> ExitCode {
    commands::execute(words.into_iter().map(Into::into), Some(Arc::new(bots)))
}
