//! A server's options, for a program that embeds one.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use super::control_loop::OutputCallback;
use super::server::Server;
use super::startup;
use crate::console::launch::Launch;
use crate::game::Game;
use crate::runtime::Error;
use crate::server::rules::Rules;
use crate::server::rules_of;

/// The options of a [`Server`]. Each is that of the launch line, with the same default, and
/// [`start`](Self::start) checks them all.
#[must_use]
pub struct Builder {
    rules: Arc<dyn Rules>,
    options: Launch,
    print: OutputCallback,
}

impl Server {
    /// Begins to describe a server of `game`.
    pub fn builder(game: impl Game) -> Builder {
        Builder::from_launch(rules_of(game), Launch::default())
    }
}

impl Builder {
    /// A server of any rules, with the options of a parsed launch line.
    #[doc(hidden)]
    pub fn from_launch(rules: Arc<dyn Rules>, options: Launch) -> Self {
        Self { rules, options, print: Box::new(|_| ()) }
    }

    /// `-ip`: the address to listen on, instead of all.
    pub fn ip(mut self, ip: impl Into<IpAddr>) -> Self {
        self.options.ip = Some(ip.into());
        self
    }

    /// `-port`: UDP for play and queries, TCP for RCON. 0 picks a free one.
    pub fn port(mut self, port: u16) -> Self {
        self.options.port = Some(port);
        self
    }

    /// `-game`: the directory of `cfg/`, `maps/` and `logs/`. The server keeps its key there. Without
    /// one, it has a new key each time, and tells clients so.
    pub fn game_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.options.game_dir = Some(dir.into());
        self
    }

    /// `-maxplayers`: at least 1.
    pub fn max_players(mut self, slots: u16) -> Self {
        self.options.max_players = Some(slots);
        self
    }

    /// `-tickrate`: ticks a second, 10 to 1000.
    pub fn tick_rate(mut self, hertz: f64) -> Self {
        self.options.tick_rate = Some(hertz);
        self
    }

    /// `-reactors`: threads that receive.
    pub fn reactors(mut self, count: usize) -> Self {
        self.options.reactors = Some(count);
        self
    }

    /// `-shards`: threads that simulate and send.
    pub fn shards(mut self, count: usize) -> Self {
        self.options.shards = Some(count);
        self
    }

    /// `-cpus`: a list such as `2-5,8` to pin threads to, or `none`.
    pub fn cpus(mut self, list: &str) -> Self {
        self.options.cpus = Some(list.to_owned());
        self
    }

    /// `-io`: `auto`, `uring`, `mmsg` or `xdp`.
    pub fn io(mut self, backend: &str) -> Self {
        self.options.io = Some(backend.to_owned());
        self
    }

    /// `-interface`: the network device for `xdp`, instead of the one that has the address.
    pub fn interface(mut self, name: &str) -> Self {
        self.options.interface = Some(name.to_owned());
        self
    }

    /// `-metrics`: where to serve `/metrics`, `/healthz` and `/readyz`.
    pub fn metrics(mut self, address: SocketAddr) -> Self {
        self.options.metrics = Some(address.to_string());
        self
    }

    /// Adds a command for start-up, as `+` does: `map plains`, say, or `sv_password secret`.
    pub fn command(mut self, command: &str) -> Self {
        self.options.commands.push(command.to_owned());
        self
    }

    /// Passes on what the console prints, in whole lines. Without this it is dropped.
    /// The console waits for `print`, though the game does not.
    pub fn on_output(mut self, print: impl FnMut(&str) + Send + 'static) -> Self {
        self.print = Box::new(print);
        self
    }

    /// Starts the server's threads, and returns once it accepts players.
    pub fn start(self) -> Result<Server, Error> {
        startup::spawn(self.rules, self.options, Some(self.print))?.until_serving()
    }
}
