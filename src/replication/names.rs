//! A client's own `userinfo` table.
//!
//! A row is 132 bytes, ten times a moving player, so no entity waits for one: rows fill the room
//! that a snapshot has to spare, nearest first. A name may trail its entity, but is never wrong,
//! since a row that changes owner is cleared in every snapshot that the new owner enters in.

use arrayvec::ArrayVec;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::string_table::{UpdateStringTable, UserInfo};

use super::byte_set::ByteSet;
use super::tables::{USER_INFO_ID, USER_INFO_SHAPE};
use crate::cache::prefetch;
use crate::world::user_info::UserInfoCache;

/// A row with its entry's header, and the header of the message around it.
pub const ROW_BITS: usize = (UserInfo::BYTES + 10) * 8;
/// Rows that may be unconfirmed at once.
const MAX_UNACKED: usize = 24;
/// Jitter makes a client skip a quarter of the acks, and a low `cl_cmdrate` most of them.
const SINGLE_TRIES: u8 = 2;
/// Rows that one selection may ask for: about what the snapshots until the next have room for.
const MAX_WANTED: usize = 40;
/// After this many snapshots without room for a row, some go anyway, in a split datagram. So
/// they do in every snapshot of a view that is too large for one anyway.
const MAX_WAITED_SNAPSHOTS: u8 = 16;
const OVERDUE_ROWS: usize = 8;

/// Rows that every snapshot from `since` on clears.
#[derive(Clone, Copy, Default)]
struct Clears {
    /// 0 if there are none, and [`UNSENT`] until a snapshot has had them all.
    since: u32,
    rows: ByteSet,
}

/// Later than any tick.
const UNSENT: u32 = u32::MAX;

/// A row, and the slot of the player whose name belongs in it.
#[derive(Clone, Copy)]
struct RowOwner {
    row: u8,
    slot: u16,
}

/// A row that every snapshot from `first` to `last` carried.
///
/// An ack proves only the one snapshot that it names. Most are named, so a row is sent once, and
/// again if the acks pass over it. After [`SINGLE_TRIES`] it is in every snapshot until one is named.
struct UnackedRow {
    name: RowOwner,
    /// How often the acks have passed over it.
    misses: u8,
    first: u32,
    last: u32,
}

pub struct Names {
    waited: u8,
    /// The last snapshot that could have had rows.
    last_written: u32,
    /// The earlier set takes no more rows once it is sent, so that an ack can catch up with it.
    clears: [Clears; 2],
    /// Rows whose present owner's name has arrived or is on its way.
    sent: ByteSet,
    /// While the list is made: those, and the rows that are on it.
    listed: ByteSet,
    /// Rows in which the client may have some name.
    filled: ByteSet,
    /// Nearest first.
    wanted: ArrayVec<RowOwner, MAX_WANTED>,
    unacked: ArrayVec<UnackedRow, MAX_UNACKED>,
}

impl Names {
    pub fn new() -> Self {
        Self {
            waited: 0,
            last_written: 0,
            clears: Default::default(),
            sent: ByteSet::default(),
            listed: ByteSet::default(),
            filled: ByteSet::default(),
            wanted: ArrayVec::new(),
            unacked: ArrayVec::new(),
        }
    }

    /// Whether snapshots have nothing to do here, until a row is wanted or changes its owner.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.wanted.is_empty() && self.unacked.is_empty() && self.clears[0].since == 0
    }

    /// Starts loading the rows that the next snapshot is likely to have room for.
    #[inline]
    pub fn prefetch_rows(&self, user_info: &UserInfoCache) {
        self.wanted.iter().take(3).for_each(|name| prefetch(user_info.row(name.slot)));
    }

    /// Starts a new list of the rows to send.
    pub fn start_over(&mut self) {
        self.wanted.clear();
        self.listed = self.sent;
    }

    /// Adds a row to the end of the list, unless it is sent or listed, or the list is full.
    #[inline]
    pub fn want(&mut self, row: u8, slot: u32) {
        if !self.listed.contains(row) && !self.wanted.is_full() {
            self.listed.set(row, true);
            self.wanted.push(RowOwner { row, slot: slot as u16 });
        }
    }

    /// Ends the list with those of `rows` that [`want`](Self::want) would take, in rising order.
    #[inline]
    pub fn want_rest(&mut self, mut rows: ByteSet, slot_of: impl Fn(u8) -> u16) {
        rows.remove_all(self.listed);
        rows.iter().for_each(|row| _ = self.wanted.try_push(RowOwner { row, slot: slot_of(row) }));
    }

    /// The row's owner has a new name.
    pub fn outdate(&mut self, row: u8) {
        self.listed.set(row, false);
        if self.sent.set(row, false) {
            self.unacked.retain(|unacked| unacked.name.row != row);
        }
    }

    /// The row has a new owner.
    pub fn disown(&mut self, row: u8) {
        self.outdate(row);
        if self.filled.set(row, false) {
            let is_closed = !matches!(self.clears[0].since, 0 | UNSENT);
            let clears = &mut self.clears[usize::from(is_closed)];
            clears.rows.set(row, true);
            clears.since = UNSENT;
        }
    }

    /// The row's owner has left the server.
    pub fn vacate(&mut self, row: u8) {
        self.disown(row);
        self.wanted.retain(|name| name.row != row);
    }

    #[inline]
    pub fn acknowledge(&mut self, ack: u32) {
        while (1..=ack).contains(&self.clears[0].since) {
            self.clears = [self.clears[1], Clears::default()];
        }
        self.unacked.retain(|unacked| {
            if ack > unacked.last {
                (unacked.first, unacked.last) = (UNSENT, UNSENT);
                unacked.misses = unacked.misses.saturating_add(1);
            }
            ack < unacked.first
        });
    }

    /// Goes before the entities, so that no reader pairs an entity with the name of its index's last owner.
    #[inline]
    pub fn write_clears(&mut self, tick: u32, out: &mut BitWriter<'_>) {
        if self.clears[0].since == 0 {
            return;
        }
        let mut update = UpdateStringTable::begin(out, USER_INFO_ID, USER_INFO_SHAPE);
        for clears in self.clears.iter_mut().filter(|clears| clears.since != 0) {
            clears.since = tick.min(clears.since);
            clears.rows.iter().for_each(|row| update.entries.write(out, row.into(), None, &[]));
        }
        update.finish(out);
    }

    /// Chooses the rows for the snapshot of `tick`, of which `room` fit.
    #[inline]
    fn choose_rows(&mut self, tick: u32, room: usize) -> ArrayVec<RowOwner, MAX_UNACKED> {
        let mut names = ArrayVec::new();
        for unacked in &mut self.unacked {
            // A run of snapshots has no gaps.
            let goes_on = unacked.misses >= SINGLE_TRIES && unacked.last == self.last_written;
            if (unacked.first == UNSENT || goes_on) && names.len() < room {
                names.push(unacked.name);
                (unacked.first, unacked.last) = (unacked.first.min(tick), tick);
            }
        }
        self.last_written = tick;
        let mut next = 0;
        while names.len() < room
            && !self.unacked.is_full()
            && let Some(&name) = self.wanted.get(next)
        {
            if self.clears.iter().any(|clears| clears.rows.contains(name.row)) {
                next += 1;
                continue;
            }
            names.push(self.wanted.remove(next));
            self.sent.set(name.row, true);
            self.filled.set(name.row, true);
            self.unacked.push(UnackedRow { name, misses: 0, first: tick, last: tick });
        }
        names
    }

    /// Writes as many rows as fit before `limit_bits`.
    #[inline]
    pub fn write_rows(
        &mut self,
        tick: u32,
        user_info: &UserInfoCache,
        limit_bits: usize,
        out: &mut BitWriter<'_>,
    ) {
        if self.wanted.is_empty() && self.unacked.is_empty() {
            return;
        }
        let mut room = limit_bits.saturating_sub(out.bit_len()) / ROW_BITS;
        self.waited = if room == 0 { self.waited + 1 } else { 0 };
        if self.waited > MAX_WAITED_SNAPSHOTS || out.bit_len() > limit_bits {
            (room, self.waited) = (OVERDUE_ROWS, 0);
        }
        let names = self.choose_rows(tick, room);
        if !names.is_empty() {
            let mut update = UpdateStringTable::begin(out, USER_INFO_ID, USER_INFO_SHAPE);
            for RowOwner { row, slot } in names {
                update.entries.write(out, row.into(), None, user_info.row(slot));
            }
            update.finish(out);
        }
    }

    /// Gives up on the rows of those who have left the view: their slots may change hands unseen.
    pub fn forget_departed(&mut self, is_in_view: impl Fn(u8) -> bool) {
        self.wanted.retain(|name| is_in_view(name.row));
        self.unacked.retain(|unacked| {
            let row = unacked.name.row;
            self.sent.set(row, is_in_view(row));
            is_in_view(row)
        });
    }
}
