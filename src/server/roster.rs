//! Who is on the server. Shards write it, and any thread may read it without holding them up.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU16};

use arc_swap::ArcSwapOption;
use headwater_protocol::time::Time;

use super::link::ConnectionId;
use crate::world::profile::Profile;

/// One row for each slot.
pub struct Roster {
    rows: Box<[RosterRow]>,
    /// The spectators' rows come after these.
    max_players: usize,
}

#[derive(Default)]
struct RosterRow {
    entry: ArcSwapOption<RosterEntry>,
    in_game: AtomicBool,
    ping_ms: AtomicU16,
    loss_percent: AtomicU8,
    score: AtomicI32,
}

/// The part of a row that rarely changes.
#[derive(Clone, Debug)]
pub struct RosterEntry {
    pub connection: ConnectionId,
    pub profile: Arc<Profile>,
    pub connected_at: Time,
}

/// The part of a row that shards refresh about once a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClientStatus {
    /// False while the client signs on.
    pub in_game: bool,
    pub ping_ms: u16,
    pub loss_percent: u8,
    pub score: i32,
}

/// A player's place in the game.
pub struct Standing {
    /// From 1. Equal scores share one.
    pub rank: usize,
    pub score: i32,
    pub profile: Arc<Profile>,
}

impl Roster {
    pub fn new(max_players: usize, spectators: usize) -> Self {
        Self {
            rows: (0..max_players + spectators).map(|_| RosterRow::default()).collect(),
            max_players,
        }
    }

    /// Every connected client and every bot, by slot.
    pub fn rows(&self) -> impl Iterator<Item = (Arc<RosterEntry>, ClientStatus)> {
        Self::read(&self.rows)
    }

    /// Those of them who are no spectators.
    pub fn players(&self) -> impl Iterator<Item = (Arc<RosterEntry>, ClientStatus)> {
        Self::read(&self.rows[..self.max_players])
    }

    pub fn is_spectator(&self, entry: &RosterEntry) -> bool {
        usize::from(entry.connection.slot) >= self.max_players
    }

    fn read(rows: &[RosterRow]) -> impl Iterator<Item = (Arc<RosterEntry>, ClientStatus)> {
        rows.iter().filter_map(|row| {
            let entry = row.entry.load_full()?;
            let status = ClientStatus {
                in_game: row.in_game.load(Relaxed),
                ping_ms: row.ping_ms.load(Relaxed),
                loss_percent: row.loss_percent.load(Relaxed),
                score: row.score.load(Relaxed),
            };
            Some((entry, status))
        })
    }

    /// The players who are in the game, the best first.
    pub fn standings(&self) -> Vec<Standing> {
        let mut rows = Vec::from_iter(self.players().filter(|(_, status)| status.in_game));
        rows.sort_by_key(|(entry, status)| (Reverse(status.score), entry.profile.user_id));
        let standing = |(entry, status): &(Arc<RosterEntry>, ClientStatus)| Standing {
            rank: 1 + rows.partition_point(|(_, other)| other.score > status.score),
            score: status.score,
            profile: Arc::clone(&entry.profile),
        };
        rows.iter().map(standing).collect()
    }

    /// Who is on this connection, if it still lasts.
    pub fn get(&self, connection: ConnectionId) -> Option<Arc<RosterEntry>> {
        let entry = self.rows.get(usize::from(connection.slot))?.entry.load_full();
        entry.filter(|entry| entry.connection == connection)
    }

    pub fn insert(&self, entry: RosterEntry) {
        let slot = usize::from(entry.connection.slot);
        self.rows[slot].entry.store(Some(Arc::new(entry)));
    }

    pub fn update(&self, slot: u16, status: ClientStatus) {
        let row = &self.rows[usize::from(slot)];
        row.in_game.store(status.in_game, Relaxed);
        row.ping_ms.store(status.ping_ms, Relaxed);
        row.loss_percent.store(status.loss_percent, Relaxed);
        row.score.store(status.score, Relaxed);
    }

    pub fn remove(&self, slot: u16) {
        self.rows[usize::from(slot)].entry.store(None);
        self.update(slot, ClientStatus::default());
    }
}
