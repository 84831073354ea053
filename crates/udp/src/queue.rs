//! Datagrams that wait to be handed to the kernel in one batch.

use super::address::{self, CONTROL_BYTES, NAME_BYTES};
use crate::Path;

/// Datagrams to a submit: few enough to be still in cache when the kernel copies them.
pub const SEND_BATCH: usize = u64::BITS as usize;
/// The longest datagram that can be queued.
pub const MAX_SEND_BYTES: usize = 20 * CACHE_LINE;
const CACHE_LINE: usize = 64;

/// Payloads are packed end to end, to touch as few cache lines as can be.
#[repr(C, align(64))]
pub struct SendQueue {
    payloads: [u8; SEND_BATCH * MAX_SEND_BYTES],
    entries: [Entry; SEND_BATCH],
    len: usize,
    used_bytes: usize,
    /// A bit for each entry that is neither sent nor given up.
    unsent: u64,
}

#[derive(Clone, Copy)]
struct Entry {
    offset: u32,
    len: u16,
    name_len: u8,
    control_len: u8,
    name: [u8; NAME_BYTES],
    control: [u8; CONTROL_BYTES],
}

/// A queued datagram, in the three pieces that the kernel takes.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    /// Its place in the queue.
    pub index: usize,
    pub payload: &'a [u8],
    pub name: &'a [u8],
    pub control: &'a [u8],
}

impl SendQueue {
    /// An empty queue.
    pub fn new() -> Box<Self> {
        let (name, control) = ([0; _], [0; _]);
        let entry = Entry { offset: 0, len: 0, name_len: 0, control_len: 0, name, control };
        Box::new(Self { payloads: [0; _], entries: [entry; _], len: 0, used_bytes: 0, unsent: 0 })
    }

    /// Datagrams that the kernel has yet to take.
    #[inline]
    pub fn unsent(&self) -> usize {
        self.unsent.count_ones() as usize
    }

    /// Queues a copy of `datagram`.
    ///
    /// # Panics
    ///
    /// If it is longer than [`MAX_SEND_BYTES`], or [`SEND_BATCH`] were pushed since the last clear.
    #[inline]
    pub fn push(&mut self, path: &Path, datagram: &[u8]) {
        let len = datagram.len();
        self.payloads[self.used_bytes..][..MAX_SEND_BYTES][..len].copy_from_slice(datagram);
        let entry = &mut self.entries[self.len];
        (entry.offset, entry.len) = (self.used_bytes as u32, len as u16);
        entry.name_len = address::write_peer(&path.peer(), &mut entry.name) as u8;
        let control_len =
            path.local().map_or(0, |ip| address::write_local(&ip, &mut entry.control));
        entry.control_len = control_len as u8;
        self.used_bytes += len.next_multiple_of(CACHE_LINE);
        self.unsent |= 1 << self.len;
        self.len += 1;
    }

    /// Empties the queue, and returns how many of its datagrams were still unsent.
    pub fn clear(&mut self) -> usize {
        (self.len, self.used_bytes) = (0, 0);
        std::mem::take(&mut self.unsent).count_ones() as usize
    }

    /// The unsent datagrams, oldest first.
    #[inline]
    pub(super) fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        let entries = self.entries[..self.len].iter().enumerate();
        entries.filter(|(index, _)| self.unsent >> index & 1 != 0).map(|(index, entry)| Message {
            index,
            payload: &self.payloads[entry.offset as usize..][..entry.len.into()],
            name: &entry.name[..entry.name_len.into()],
            control: &entry.control[..entry.control_len.into()],
        })
    }

    /// Takes the entries whose bits are in `set` off the unsent ones. Returns their bytes.
    #[inline]
    pub(super) fn remove(&mut self, set: u64) -> u64 {
        self.unsent &= !set;
        let entries = self.entries[..self.len].iter().enumerate();
        entries.map(|(index, entry)| (set >> index & 1) * u64::from(entry.len)).sum()
    }
}
