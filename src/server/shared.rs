//! What all of a server's threads share.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::seal::PublicKey;

use super::failure::Failure;
use super::gate::Slots;
use super::names::Names;
use super::roster::Roster;
use super::stats::Stats;
use crate::world::counter::Counter;
use crate::world::saves::Saves;

/// What stays fixed while a server runs, and the tables that its threads share.
pub struct Shared {
    pub max_players: usize,
    pub tick_interval: Duration,
    pub dedicated: bool,
    pub public_key: PublicKey,
    pub(super) slots: Arc<Slots>,
    pub roster: Roster,
    pub names: Names,
    pub stats: Stats,
    pub failure: Failure,
    /// These two are the game's.
    pub counters: Vec<Counter>,
    pub saves: Arc<Saves>,
}

impl Shared {
    /// For a listen server without a game.
    pub fn new(
        max_players: usize,
        tick_interval: Duration,
        (gates, shards): (usize, usize),
        public_key: PublicKey,
    ) -> Self {
        Self {
            max_players,
            tick_interval,
            dedicated: false,
            public_key,
            slots: Arc::new(Slots::new(max_players, shards)),
            roster: Roster::new(max_players),
            names: Names::default(),
            stats: Stats::new(gates, shards),
            failure: Failure::default(),
            counters: Vec::new(),
            saves: Arc::default(),
        }
    }
}
