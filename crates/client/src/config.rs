//! What a client asks of a server.

use std::time::Duration;

use headwater_protocol::wire::datagram::{DEFAULT_ROUTABLE, MAX_ROUTABLE, MIN_ROUTABLE};

/// A client's settings. Start from [`Config::new`] and change fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The player's name.
    pub name: String,
    /// The server's join password, or nothing.
    pub password: String,
    /// The product version, which a server with `sv_version` checks.
    pub version: String,
    /// What made the client connect, such as a server browser, for [`Event::BeginConnect`](super::Event::BeginConnect).
    pub source_tag: String,
    /// `rate`: the most bytes a second that the server should send.
    pub rate: u32,
    /// `cl_updaterate`: snapshots a second. The server clamps it, to the tick rate at most.
    pub update_rate: f32,
    /// `cl_cmdrate`: command packets a second. The server is told; the caller sets the pace.
    pub command_rate: f32,
    /// `cl_interp`: how far in the past other entities are shown.
    pub interpolation: Duration,
    /// `cl_distant`: whether to ask for the players beyond the view too. It starts as true.
    pub distant: bool,
    /// How long the server may be silent before the client gives up.
    pub timeout: Duration,
    /// `net_maxroutable`: the longest datagram to send, and to ask the server for. It is held to
    /// the range from 576 to [`MAX_DATAGRAM_BYTES`](super::MAX_DATAGRAM_BYTES). The default, 1,232,
    /// crosses a path with an MTU of 1,280.
    pub datagram_bytes: usize,
    /// Stands in for a CD key: the server derives the player's id from it. `None` takes a random one.
    pub key: Option<u128>,
    /// Makes the client's random choices repeatable, for tests. Each connection from one address
    /// needs another. `None` asks the operating system.
    #[doc(hidden)]
    pub seed: Option<u64>,
}

impl Config {
    /// Settings that ask for every tick's snapshot and show others 100 ms in the past.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            password: String::new(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            source_tag: String::new(),
            rate: 1 << 20,
            update_rate: 1000.0,
            command_rate: 1000.0,
            interpolation: Duration::from_millis(100),
            distant: true,
            timeout: Duration::from_secs(30),
            datagram_bytes: DEFAULT_ROUTABLE,
            key: None,
            seed: None,
        }
    }

    pub(super) fn routable(&self) -> usize {
        self.datagram_bytes.clamp(MIN_ROUTABLE, MAX_ROUTABLE)
    }

    /// The settings that the server is told, as cvars.
    pub(super) fn user_info(&self) -> Vec<(String, String)> {
        let cvars = [
            ("name", self.name[..self.name.floor_char_boundary(255)].to_owned()),
            ("rate", self.rate.to_string()),
            ("cl_updaterate", self.update_rate.to_string()),
            ("cl_cmdrate", self.command_rate.to_string()),
            ("cl_interp", self.interpolation.as_secs_f32().to_string()),
            ("cl_distant", u8::from(self.distant).to_string()),
            ("net_maxroutable", self.routable().to_string()),
        ];
        cvars.map(|(name, value)| (name.to_owned(), value)).into()
    }
}
