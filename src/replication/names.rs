//! A client's own `userinfo` table.
//!
//! A row is 132 bytes, ten times a moving player, so no entity waits for one: rows fill the room
//! that a snapshot has to spare, nearest first. A name may trail its entity, but is never wrong,
//! since a row that changes owner is cleared in every snapshot that the new owner enters in.

use std::fmt::Write;

use arrayvec::{ArrayString, ArrayVec};

use super::MAX_CLIENTS;
use super::tables::{USER_INFO_ID, USER_INFO_SHAPE};
use crate::cache::prefetch;
use crate::wire::bits::BitWriter;
use crate::wire::string_table::{UpdateStringTable, UserInfo};
use crate::world::game::Game;
use crate::world::profile::Profile;
use crate::world::scene::Scene;

/// A row with its entry's header, and the header of the message around it.
pub const ROW_BITS: usize = (UserInfo::BYTES + 10) * 8;
/// Rows that may be unconfirmed at once.
const MAX_IN_FLIGHT: usize = 32;
/// After this many snapshots without room for a row, some go anyway, in a split datagram. So
/// they do in every snapshot of a view that is far too large for one.
const PATIENCE: u8 = 16;
const OVERDUE_ROWS: usize = 8;

#[derive(Clone, Copy, Default)]
struct RowSet([u64; 4]);

impl RowSet {
    #[inline]
    fn contains(&self, row: u8) -> bool {
        self.0[usize::from(row / 64)] >> (row % 64) & 1 != 0
    }

    /// Returns whether it was in the set.
    #[inline]
    fn set(&mut self, row: u8, member: bool) -> bool {
        let was = self.contains(row);
        self.0[usize::from(row / 64)] ^= u64::from(was != member) << (row % 64);
        was
    }
}

/// A row that every snapshot from `first` to `last` carried.
///
/// An ack proves only the one snapshot that it names. Most are named, so a row is sent once; if
/// the acks pass over it, it is sent again in every snapshot until one of those is.
struct Flight {
    row: u8,
    repeat: bool,
    first: u32,
    last: u32,
}

pub struct Names {
    /// Rows to send, from the front.
    wanted: Vec<u8>,
    /// Rows to clear, each with the first snapshot that did so, or `u32::MAX`.
    clears: Vec<(u8, u32)>,
    flights: Vec<Flight>,
    waited: u8,
    /// Rows whose present owner's name has arrived or is on its way.
    sent: RowSet,
    /// Rows in which the client may have some name.
    filled: RowSet,
    clearing: RowSet,
}

impl Names {
    pub fn new() -> Self {
        Self {
            wanted: Vec::with_capacity(MAX_CLIENTS.into()),
            clears: Vec::with_capacity(MAX_CLIENTS.into()),
            flights: Vec::with_capacity(MAX_IN_FLIGHT),
            waited: 0,
            sent: RowSet::default(),
            filled: RowSet::default(),
            clearing: RowSet::default(),
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(self.wanted.as_slice());
        prefetch(self.clears.as_slice());
        prefetch(self.flights.as_slice());
    }

    /// Starts a new list of the rows to send.
    pub fn start_over(&mut self) {
        self.wanted.clear();
    }

    /// Adds a row to the end of the list, unless it has been sent.
    #[inline]
    pub fn want(&mut self, row: u8) {
        if !self.sent.contains(row) {
            self.wanted.push(row);
        }
    }

    /// The row's owner has a new name.
    pub fn outdate(&mut self, row: u8) {
        if self.sent.set(row, false) {
            self.flights.retain(|flight| flight.row != row);
        }
    }

    /// The row has a new owner, or none.
    pub fn disown(&mut self, row: u8) {
        self.outdate(row);
        if self.filled.set(row, false) {
            self.clearing.set(row, true);
            self.clears.push((row, u32::MAX));
        }
    }

    #[inline]
    pub fn acknowledge(&mut self, ack: u32) {
        self.clears.retain(|&(row, first)| {
            self.clearing.set(row, ack < first);
            ack < first
        });
        self.flights.retain_mut(|flight| {
            if ack > flight.last {
                *flight = Flight { repeat: true, first: u32::MAX, last: u32::MAX, ..*flight };
            }
            ack < flight.first
        });
    }

    /// Goes before the entities, so that no reader pairs an entity with its forerunner's name.
    #[inline]
    pub fn write_clears(&mut self, tick: u32, out: &mut BitWriter<'_>) {
        if self.clears.is_empty() {
            return;
        }
        let mut update = UpdateStringTable::begin(out, USER_INFO_ID, USER_INFO_SHAPE);
        for (row, first) in &mut self.clears {
            *first = tick.min(*first);
            update.entries.write(out, (*row).into(), None, &[]);
        }
        update.finish(out);
    }

    /// Writes as many rows as fit before `limit_bits`. `owner` gives the slot of the player who
    /// is in view in a row.
    #[inline]
    pub fn write_rows<G: Game>(
        &mut self,
        (scene, directory): (&Scene<G>, &mut Directory),
        limit_bits: usize,
        owner: impl Fn(u8) -> Option<u32>,
        out: &mut BitWriter<'_>,
    ) {
        let tick = scene.tick;
        if self.wanted.is_empty() && self.flights.is_empty() {
            return;
        }
        let mut room = limit_bits.saturating_sub(out.bit_len()) / ROW_BITS;
        self.waited = if room == 0 { self.waited + 1 } else { 0 };
        if self.waited > PATIENCE || out.bit_len() > 2 * limit_bits {
            (room, self.waited) = (OVERDUE_ROWS, 0);
        }
        let mut rows = ArrayVec::<(u8, u32), MAX_IN_FLIGHT>::new();
        self.flights.retain_mut(|flight| {
            if !flight.repeat {
                return true;
            }
            let Some(slot) = owner(flight.row) else {
                self.sent.set(flight.row, false);
                return false;
            };
            if rows.len() < room {
                rows.push((flight.row, slot));
                (flight.first, flight.last) = (flight.first.min(tick), tick);
            } else {
                // A run of snapshots has no gaps.
                flight.repeat = flight.first == u32::MAX;
            }
            true
        });
        self.wanted.retain(|&row| {
            let blocked = rows.len() == room || self.flights.len() == MAX_IN_FLIGHT;
            if blocked || self.clearing.contains(row) {
                return true;
            }
            if let Some(slot) = owner(row) {
                rows.push((row, slot));
                self.sent.set(row, true);
                self.filled.set(row, true);
                self.flights.push(Flight { row, repeat: false, first: tick, last: tick });
            }
            false
        });
        if !rows.is_empty() {
            let mut update = UpdateStringTable::begin(out, USER_INFO_ID, USER_INFO_SHAPE);
            for (row, slot) in rows {
                update.entries.write(out, row.into(), None, directory.row(slot, scene));
            }
            update.finish(out);
        }
    }
}

/// Every player's row, encoded once for all of a shard's clients.
#[derive(Default)]
pub struct Directory {
    /// By slot: the tick of the profile that it was made from, and the row.
    rows: Vec<(u32, [u8; UserInfo::BYTES])>,
}

impl Directory {
    fn row<G: Game>(&mut self, slot: u32, scene: &Scene<G>) -> &[u8] {
        let Some((profile, named)) = scene.profile_at(slot) else { return &[] };
        if self.rows.len() < scene.player_deltas.len() {
            self.rows.resize(scene.player_deltas.len(), (0, [0; _]));
        }
        let (made_from, row) = &mut self.rows[slot as usize];
        if *made_from != named {
            (*made_from, *row) = (named, encode(profile));
        }
        row
    }
}

fn encode(profile: &Profile) -> [u8; UserInfo::BYTES] {
    let mut id_text = ArrayString::<32>::new();
    write!(id_text, "[U:1:{}]", profile.account).expect("ten digits fit");
    let info = UserInfo {
        name: profile.name.as_str().into(),
        user_id: profile.user_id.into(),
        id_text: id_text.as_str().into(),
        is_bot: false,
    };
    info.to_bytes()
}
