//! Wires a whole server together, without its I/O.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use siphasher::sip::SipHasher13;

use super::control::Control;
use super::gate::{self, Gate, Handshaker, ServerKey};
use super::link;
use super::rules::Rules;
use super::shared::Shared;
use super::simulation::Simulation;
use crate::console::GameDir;

/// What stays fixed while a server runs.
#[derive(Clone, Debug)]
pub struct FixedSettings {
    /// Holds `cfg/`, `maps/` and `logs/`.
    pub game_dir: PathBuf,
    /// Slots.
    pub max_players: usize,
    /// The length of a tick.
    pub tick_interval: Duration,
    /// False for a listen server.
    pub dedicated: bool,
    /// One for each reactor.
    pub gates: usize,
    /// Simulation shards.
    pub shards: usize,
    /// Keys the challenges and the game's chance: random in production, fixed where a seed must replay a run.
    pub secret: [u8; 16],
    /// What clients know the server by.
    pub key: ServerKey,
}

/// A server's parts, for threads or a test to drive.
pub struct ServerParts {
    /// Console and host. Nothing happens before `Control::start`.
    pub control: Control,
    /// Where datagrams go in.
    pub gates: Vec<Gate>,
    /// Admits sealed connections.
    pub handshaker: Handshaker,
    /// The world.
    pub shards: Vec<Box<dyn Simulation>>,
    /// The roster and the counters.
    pub shared: Arc<Shared>,
}

/// Makes the gates, shards and control of a server that plays by `rules`, and their queues.
pub fn assemble(rules: Arc<dyn Rules>, settings: FixedSettings) -> ServerParts {
    let FixedSettings {
        game_dir,
        max_players,
        tick_interval,
        dedicated,
        gates,
        shards,
        secret,
        key,
    } = settings;
    let shared = Arc::new(Shared {
        dedicated,
        counters: rules.counters().to_vec(),
        saves: Arc::clone(rules.saves()),
        ..Shared::new(max_players, tick_interval, (gates, shards), key.pair.public())
    });
    let (gate_links, shard_links, control_links) =
        link::connect(gates, shards, shared.slot_count());
    let (gates, handshaker, gate_settings) = gate::open(&shared, gate_links, secret, key);
    let shards = rules.shards(&shared, shard_links);
    let dir = GameDir::new(game_dir);
    let seed = SipHasher13::new_with_key(&secret).hash(b"the game's chance");
    let control =
        Control::new((rules, seed), Arc::clone(&shared), dir, control_links, gate_settings);
    ServerParts { control, gates, handshaker, shards, shared }
}
