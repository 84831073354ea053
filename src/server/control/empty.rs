//! `sv_quit_when_empty`: ends a server whose players have all left, so that a fleet can replace it.

use headwater_protocol::time::Time;

use super::extension::ServerConsole;
use super::server::Server;

#[derive(Default)]
pub(super) struct EmptyTimer {
    /// When the server last had a client, if it ever had one.
    last_occupied: Option<Time>,
}

impl EmptyTimer {
    pub fn poll(&mut self, server: &mut Server, console: &mut ServerConsole) {
        // A game waits for its players, and a relay for its spectators.
        let stats = &server.shared().stats;
        let awaited = if server.replay().is_some() { stats.clients() } else { stats.players() };
        if awaited > 0 {
            self.last_occupied = Some(server.now());
        }
        let limit = console.cvars()["sv_quit_when_empty"].as_seconds();
        let is_over = |&mut since: &mut Time| !limit.is_zero() && server.now() - since >= limit;
        if self.last_occupied.take_if(is_over).is_some() {
            console.print(format!("Quitting: no client for {limit:?} (sv_quit_when_empty)."));
            server.quit();
        }
    }
}
