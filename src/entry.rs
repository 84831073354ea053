//! Where the program begins: as a dedicated server, or as a player's client.

use std::process::ExitCode;

use crate::game::Game;
use crate::server::rules_of;
use crate::{play, service};

/// The whole `main` of a game's server. It behaves as the `headwater` program does: it reads the
/// launch line, takes commands from standard input, handles signals and reports to systemd or
/// Agones. With `+connect`, `+playdemo` or `-listen` it opens the client instead.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     headwater::main(headwater::deathmatch::Deathmatch::default())
/// }
/// ```
pub fn main(game: impl Game) -> ExitCode {
    match service::read_launch_line() {
        Ok(launch) if play::is_wanted(&launch) => play::run(rules_of(game), launch),
        Ok(launch) => service::run(rules_of(game), launch),
        Err(status) => status,
    }
}
