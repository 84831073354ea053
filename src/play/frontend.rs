//! What the terminal interface and the plain console have in common.

use std::io;

use super::session::PlayerSession;
use crate::console::Console;

/// Where the player's input comes from and the console's output goes.
pub trait Frontend {
    /// Shows `output`, which is whole lines, and hands over what was typed. Called once a tick.
    fn serve(
        &mut self,
        output: &str,
        session: &mut PlayerSession,
        console: &mut Console<PlayerSession>,
    ) -> io::Result<()>;
}
