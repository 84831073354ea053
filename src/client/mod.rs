//! A client for Headwater servers.
//!
//! [`Client`] is free of I/O: it is told the time and the datagrams, and writes its own into the
//! caller's buffer. It signs on, decodes snapshots into a [`World`], predicts its own player,
//! interpolates the others and records demos. [`UdpClient`] puts it on a socket:
//!
//! ```no_run
//! use headwater::client::{Config, Event, UdpClient, UserCommand};
//!
//! let mut client = UdpClient::connect("localhost:27015", Config::new("walker"))?;
//! client.send_command("say hello")?;
//! for _ in 0..200 {
//!     client.tick(UserCommand { movement: [320.0, 0.0, 0.0].into(), ..Default::default() })?;
//!     while let Some(event) = client.poll_event() {
//!         if let Event::Chat { name, text, .. } = event {
//!             println!("{name:?} says {text:?}");
//!         }
//!     }
//! }
//! for player in client.world().players() {
//!     println!("{:?} is at {:?}", client.world().player(player.index()), player.origin());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod bot;
mod clock;
mod config;
mod connection;
mod event;
mod glance;
pub(crate) mod handshake;
mod interpolation;
pub(crate) mod playback;
mod prediction;
mod recorder;
mod session;
mod stats;
mod world;

pub use config::Config;
pub use connection::CannotSend;
pub use event::{DisconnectReason, Event};
pub use handshake::HandshakeError;
pub use interpolation::Pose;
pub use prediction::Prediction;
pub use session::Client;
pub use stats::NetStats;
pub use world::{Player, World};

pub use glam::Vec3;

pub use crate::map::{Map, MapError, SpawnPoint};
pub use crate::runtime::udp_client::{ConnectError, UdpClient};
pub use crate::time::Time;
pub use crate::wire::WireError;
pub use crate::wire::connectionless::RejectToken;
pub use crate::wire::entity::Entity;
pub use crate::wire::game_event::{EventValue, GameEvent};
pub use crate::wire::message::SignonState;
pub use crate::wire::prop::PropValue;
pub use crate::wire::usercmd::{UserCommand, buttons};

/// The greatest [`Config::datagram_bytes`], and so room for any datagram that a client sends.
pub const MAX_DATAGRAM_BYTES: usize = crate::wire::datagram::MAX_ROUTABLE;
