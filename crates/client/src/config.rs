//! What a client asks of a server.

use std::fmt;
use std::time::Duration;

use headwater_physics::movement::{Movement, MovementCode};
use headwater_protocol::seal::{KeyPair, PublicKey};
use headwater_protocol::text::leading_number;
use headwater_protocol::wire::datagram::{DEFAULT_ROUTABLE, MAX_ROUTABLE, MIN_ROUTABLE};

/// Whether a client seals its connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encryption {
    /// Plain protocol 24.
    Off,
    /// Sealed if the server can, and otherwise plain.
    Preferred,
    /// Sealed or not at all.
    Required,
}

impl Encryption {
    /// By the value of `cl_encryption`: 0, 1 or 2.
    pub fn from_level(level: u32) -> Option<Self> {
        [Self::Off, Self::Preferred, Self::Required].get(level as usize).copied()
    }
}

/// A client's settings. Start from [`Config::new`] and change fields. `Debug` hides the secrets.
#[derive(Clone)]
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
    /// Stands in for a CD key: the server derives the player's id from it. With `None` the id follows
    /// from [`key_pair`](Self::key_pair).
    pub key: Option<u128>,
    /// `cl_encryption`. It starts as [`Encryption::Preferred`]. With a ticket or a server's key, a
    /// connection is sealed or fails, whatever this says.
    pub encryption: Encryption,
    /// Who the player is, on a sealed connection. Keep it between runs. `None` makes a new player.
    pub key_pair: Option<KeyPair>,
    /// Tells apart the clients that play at once with one key pair. A connection replaces that of
    /// the same pair and instance.
    pub instance: u8,
    /// The key that the server must have. `None` takes the one that it states, which
    /// [`Client::server_key`](super::Client::server_key) then gives.
    pub server_key: Option<PublicKey>,
    /// A JWT from the game's back end, or nothing. It goes only to the server that its `aud` names.
    pub ticket: String,
    /// Whether to join again, without an [`Event::Disconnected`](super::Event::Disconnected), when the server says that it
    /// is restarting. It starts as true.
    pub follows_restarts: bool,
    /// `cl_spectate`: whether to watch, and not to play. The [`password`](Self::password) is then the
    /// server's `tv_password`. On a relay every client watches.
    pub spectate: bool,
    /// Makes the client's challenge and id repeatable, for tests, but never a key pair. Each
    /// connection from one address needs another. `None` asks the operating system.
    #[doc(hidden)]
    pub seed: Option<u64>,
    /// See [`add_movement`](Self::add_movement).
    #[doc(hidden)]
    pub movements: Vec<MovementCode>,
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
            encryption: Encryption::Preferred,
            key_pair: None,
            instance: 0,
            server_key: None,
            ticket: String::new(),
            follows_restarts: true,
            spectate: false,
            seed: None,
            movements: Vec::new(),
        }
    }

    /// Lets the client predict on a server whose game has this movement, in this version.
    pub fn add_movement<M: Movement>(&mut self) {
        self.movements.push(MovementCode::of::<M>());
    }

    pub(super) fn routable(&self) -> usize {
        self.datagram_bytes.clamp(MIN_ROUTABLE, MAX_ROUTABLE)
    }

    /// Takes a change of one of [`user_info`](Self::user_info)'s cvars.
    pub(super) fn set_user_info(&mut self, name: &str, value: &str) {
        match (name.to_ascii_lowercase().as_str(), leading_number(value).map(|(number, _)| number))
        {
            ("name", _) => value.clone_into(&mut self.name),
            ("cl_interp", seconds) => {
                self.interpolation =
                    Duration::try_from_secs_f64(seconds.unwrap_or(0.0)).unwrap_or_default();
            }
            ("rate", Some(bytes)) => self.rate = bytes as u32,
            ("cl_updaterate", Some(rate)) => self.update_rate = rate as f32,
            ("cl_cmdrate", Some(rate)) => self.command_rate = rate as f32,
            ("cl_distant", Some(switch)) => self.distant = switch != 0.0,
            ("net_maxroutable", Some(bytes)) => self.datagram_bytes = bytes as usize,
            _ => {}
        }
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

impl fmt::Debug for Config {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Config")
            .field("user_info", &self.user_info())
            .field("version", &self.version)
            .field("source_tag", &self.source_tag)
            .field("timeout", &self.timeout)
            .field("encryption", &self.encryption)
            .field("key_pair", &self.key_pair)
            .field("instance", &self.instance)
            .field("server_key", &self.server_key)
            .finish_non_exhaustive()
    }
}
