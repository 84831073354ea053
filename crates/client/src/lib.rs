//! A client for Headwater servers.
//!
//! [`Client`] is free of I/O: it is told the time and the datagrams, and writes its own into the
//! caller's buffer. It signs on, decodes snapshots into a [`World`], predicts its own player,
//! interpolates the others and records demos. [`UdpClient`] puts it on a socket:
//!
//! ```no_run
//! use headwater_client::{Config, Event, UdpClient, UserCommand};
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

mod bot;
mod client;
mod clock;
mod config;
mod connection;
mod distant;
mod event;
mod handshake;
mod interpolation;
mod playback;
mod prediction;
mod recorder;
mod request;
mod seal;
mod stats;
mod track;
mod trust;
#[cfg(feature = "udp")]
mod udp;
mod viewer_decoder;
mod world;

pub use client::Client;
pub use config::{Config, Encryption};
pub use connection::{BufferTooSmall, CannotSend};
pub use distant::DistantPlayer;
pub use event::{DisconnectReason, Event};
pub use glam::{Vec2, Vec3};
pub use handshake::HandshakeError;
pub use headwater_physics::heading;
pub use headwater_physics::map::{
    Collider, Map, MapBuilder, MapEntity, MapError, SpawnPoint, Trace,
};
pub use headwater_physics::movement::{
    DUCKING, MoveField, MoveState, Movement, ON_GROUND, Surroundings,
};
pub use headwater_protocol::seal::handshake::Offer as ServerKey;
pub use headwater_protocol::seal::{BadKey, KeyPair, PublicKey};
pub use headwater_protocol::time::Time;
pub use headwater_protocol::wire::WireError;
pub use headwater_protocol::wire::connectionless::RejectToken;
pub use headwater_protocol::wire::demo::{DemoError, DemoHeader};
pub use headwater_protocol::wire::entity::Entity;
pub use headwater_protocol::wire::game_event::{EventValue, GameEvent};
pub use headwater_protocol::wire::message::SignonState;
pub use headwater_protocol::wire::prop::PropValue;
pub use headwater_protocol::wire::request::RequestValue;
pub use headwater_protocol::wire::usercmd::{UserCommand, buttons};
pub use interpolation::Pose;
pub use playback::Playback;
pub use prediction::Prediction;
pub use request::RequestError;
pub use stats::NetStats;
#[cfg(feature = "udp")]
pub use udp::ConnectError;
#[cfg(feature = "udp")]
pub use udp::UdpClient;
pub use world::{Player, Spectating, World};

/// The greatest [`Config::datagram_bytes`], and so room for any datagram that a client sends.
pub const MAX_DATAGRAM_BYTES: usize = headwater_protocol::wire::datagram::MAX_ROUTABLE;

/// For Headwater's own programs and tests. Any release may change it.
#[doc(hidden)]
pub mod unstable {
    pub use headwater_physics::movement::MovementCode;

    pub use crate::bot::{Bot, BotScratch, SnapshotSize};
    pub use crate::handshake::{Handshake, Login};
    #[cfg(feature = "udp")]
    pub use crate::udp::resolve;
    pub use crate::viewer_decoder::ViewerState;
}
