//! What all of a server's threads share.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::seal::PublicKey;

use super::captures::CaptureQueue;
use super::failure::Failure;
use super::gate::Slots;
use super::names::Names;
use super::roster::Roster;
use super::stats::Stats;
use crate::world::counter::Counter;
use crate::world::saves::Saves;

/// A server has as many slots for spectators as for players, and at least these.
const MIN_SPECTATOR_SLOTS: usize = 4096;

/// What stays fixed while a server runs, and the tables that its threads share.
pub struct Shared {
    pub max_players: usize,
    pub spectator_slots: usize,
    pub tick_interval: Duration,
    pub dedicated: bool,
    pub public_key: PublicKey,
    pub(super) slots: Arc<Slots>,
    pub roster: Roster,
    pub names: Names,
    pub stats: Stats,
    pub failure: Failure,
    pub captures: CaptureQueue,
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
        // Each slot needs a user id, and those have 16 bits.
        let spectator_slots =
            max_players.max(MIN_SPECTATOR_SLOTS).min(usize::from(u16::MAX) - max_players);
        Self {
            max_players,
            spectator_slots,
            captures: CaptureQueue::default(),
            tick_interval,
            dedicated: false,
            public_key,
            slots: Arc::new(Slots::new(max_players, spectator_slots, shards)),
            roster: Roster::new(max_players, spectator_slots),
            names: Names::default(),
            stats: Stats::new(gates, shards),
            failure: Failure::default(),
            counters: Vec::new(),
            saves: Arc::default(),
        }
    }

    /// The players' slots, and after them the spectators'.
    pub fn slot_count(&self) -> usize {
        self.max_players + self.spectator_slots
    }
}
