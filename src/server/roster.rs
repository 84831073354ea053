//! Who is on the server. Shards write it, and any thread may read it without holding them up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU16};

use arc_swap::ArcSwapOption;
use headwater_protocol::time::Time;

use super::link::ConnectionId;
use crate::world::profile::Profile;

/// One seat for each slot.
pub struct Roster {
    seats: Box<[Seat]>,
}

#[derive(Default)]
struct Seat {
    occupant: ArcSwapOption<Occupant>,
    in_game: AtomicBool,
    ping_ms: AtomicU16,
    loss_percent: AtomicU8,
    score: AtomicI32,
}

/// The part of a row that rarely changes.
#[derive(Clone, Debug)]
pub struct Occupant {
    pub connection: ConnectionId,
    pub profile: Arc<Profile>,
    pub connected_at: Time,
}

/// The part of a row that shards refresh about once a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// False while the client signs on.
    pub in_game: bool,
    pub ping_ms: u16,
    pub loss_percent: u8,
    pub score: i32,
}

impl Roster {
    pub fn new(max_players: usize) -> Self {
        Self { seats: (0..max_players).map(|_| Seat::default()).collect() }
    }

    /// Every connected client, by slot.
    pub fn rows(&self) -> impl Iterator<Item = (Arc<Occupant>, Standing)> {
        self.seats.iter().filter_map(|seat| {
            let occupant = seat.occupant.load_full()?;
            let standing = Standing {
                in_game: seat.in_game.load(Relaxed),
                ping_ms: seat.ping_ms.load(Relaxed),
                loss_percent: seat.loss_percent.load(Relaxed),
                score: seat.score.load(Relaxed),
            };
            Some((occupant, standing))
        })
    }

    /// Who is on this connection, if it still lasts.
    pub fn occupant(&self, connection: ConnectionId) -> Option<Arc<Occupant>> {
        let occupant = self.seats.get(usize::from(connection.slot))?.occupant.load_full();
        occupant.filter(|occupant| occupant.connection == connection)
    }

    pub fn seat(&self, occupant: Occupant) {
        let slot = usize::from(occupant.connection.slot);
        self.seats[slot].occupant.store(Some(Arc::new(occupant)));
    }

    pub fn update(&self, slot: u16, standing: Standing) {
        let seat = &self.seats[usize::from(slot)];
        seat.in_game.store(standing.in_game, Relaxed);
        seat.ping_ms.store(standing.ping_ms, Relaxed);
        seat.loss_percent.store(standing.loss_percent, Relaxed);
        seat.score.store(standing.score, Relaxed);
    }

    pub fn vacate(&self, slot: u16) {
        self.seats[usize::from(slot)].occupant.store(None);
        self.update(slot, Standing::default());
    }
}
