//! A listen server: the game that runs in the player's own process.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::console::launch::Launch;
use crate::runtime::Error;
use crate::server::rules::Rules;
use crate::service::{Builder, Server};

/// Texts of the server's console that wait to be shown. More are dropped.
const MAX_WAITING_TEXTS: usize = 1024;
/// How often a player who is not connected looks for a new map.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// How long a server that is busy with a command gets to quit.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

pub struct LocalGame {
    rules: Arc<dyn Rules>,
    options: Launch,
    /// Shared with commands that wait for their output. `None` once the game has ended.
    server: Option<Arc<Server>>,
    output: (Sender<String>, Receiver<String>),
    /// The server's count of map changes when the player last joined it.
    joined_at: Option<u32>,
    next_watch: Instant,
}

impl LocalGame {
    pub fn start(rules: Arc<dyn Rules>, options: Launch) -> Result<Self, Error> {
        let output = bounded(MAX_WAITING_TEXTS);
        let mut game = Self {
            rules,
            options,
            server: None,
            output,
            joined_at: None,
            next_watch: Instant::now(),
        };
        game.restart(None)?;
        Ok(game)
    }

    /// Starts the server as the launch line did, and then runs `command`.
    pub fn restart(&mut self, command: Option<&str>) -> Result<(), Error> {
        let mut options = self.options.clone();
        options.commands.extend(command.map(str::to_owned));
        let output = self.output.0.clone();
        let builder = Builder::from_launch(Arc::clone(&self.rules), options);
        let server =
            builder.on_output(move |text| drop(output.try_send(text.to_owned()))).start()?;
        (self.server, self.joined_at) = (Some(Arc::new(server)), None);
        Ok(())
    }

    pub fn server(&self) -> Option<&Arc<Server>> {
        self.server.as_ref()
    }

    /// Where this machine reaches the server.
    pub fn address(&self) -> Option<SocketAddr> {
        let mut address = self.server.as_ref()?.local_addr();
        match address.ip() {
            // Without `-ip` the socket takes IPv4 whichever family it has.
            _ if self.options.ip.is_none() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        Some(address)
    }

    /// The server's `sv_password`, which its own player need not type.
    pub fn password(&self) -> Option<String> {
        self.server.as_ref()?.password().ok()
    }

    /// Notes that the player is on the present map. Returns whether the map has changed since the
    /// last call.
    pub fn note_joined(&mut self) -> bool {
        let Some(Ok(changes)) = self.server.as_ref().map(|server| server.map_changes()) else {
            return false;
        };
        self.joined_at.replace(changes) != Some(changes)
    }

    /// Whether a map has started that the player has not been sent to. True once for each.
    pub fn has_new_map(&mut self) -> bool {
        if Instant::now() < self.next_watch {
            return false;
        }
        self.next_watch = Instant::now() + WATCH_INTERVAL;
        self.note_joined()
    }

    pub fn output(&self) -> impl Iterator<Item = String> {
        self.output.1.try_iter()
    }

    /// Ends the server, if it runs, and says how it ended.
    pub fn stop(&mut self) -> Result<(), Error> {
        let Some(server) = self.server.take() else { return Ok(()) };
        // Commands that still wait for their output drop their references once the server has quit.
        if Arc::strong_count(&server) > 1 {
            let _ = server.submit("quit");
        }
        let deadline = Instant::now() + STOP_TIMEOUT;
        while Arc::strong_count(&server) > 1 && Instant::now() < deadline {
            std::thread::sleep(WATCH_INTERVAL);
        }
        Arc::into_inner(server).map_or(Ok(()), Server::stop)
    }
}
