//! The whole world's latest notices.
//!
//! Nothing is fanned out when it happens. A notice is filed once, in one [`Chain`] of its lane, and
//! each client reads the chains that concern it. The log has two pages, of half a second each, so
//! a notice stays for at least that long whatever comes after it.

use std::time::Duration;

use super::id::{EntityId, IdSpace};
use super::notice::{ByLane, Lane, Notice};
use super::notice_chain::{Chain, GRIDS, grid_for};
use super::table::SparseTable;

/// How long one page takes notices.
pub const PAGE_TIME: Duration = Duration::from_millis(500);
/// What one chain may take of a page. It bounds a reader's work, and keeps one flooded player or
/// place from using up a lane.
const CHAIN_ROOM: usize = 256 << 10;
/// A small server has the room of one with this many slots.
const MIN_SLOTS: usize = 2048;

/// Counts the notices that a [`NoticeLog`] has taken, from 1.
pub type NoticeId = u64;

pub struct Filed {
    pub notice: Notice,
    /// The notice before it in its chain.
    pub previous: NoticeId,
    payload_at: u32,
    /// What its chain has taken of the page, with this one.
    chain_bytes: u32,
}

struct Page {
    /// The id before its first.
    after: NoticeId,
    filed: Vec<Filed>,
    payloads: Vec<u8>,
}

impl Page {
    /// An ordinary half second fits, so that it never allocates.
    fn new(slots: usize) -> Self {
        let (filed, payloads) = (Vec::with_capacity(8 * slots), Vec::with_capacity(256 * slots));
        Self { after: 0, filed, payloads }
    }

    #[inline]
    fn get(&self, id: NoticeId) -> Option<&Filed> {
        self.filed.get(id.wrapping_sub(self.after + 1) as usize)
    }
}

pub struct NoticeLog {
    ids: IdSpace,
    current: Page,
    earlier: Page,
    page_ticks: u32,
    /// The bytes that each lane has left on the current page.
    room: ByLane<usize>,
    /// The newest notice of each chain, of each grid, of all grids, and of all.
    heads: ByLane<SparseTable<NoticeId>>,
    newest_in_grid: ByLane<[NoticeId; GRIDS]>,
    newest_place: ByLane<NoticeId>,
    newest: ByLane<NoticeId>,
    /// What had no room in the latest tick.
    pub refused: ByLane<u32>,
}

impl NoticeLog {
    pub fn new(ids: IdSpace, page_ticks: u32) -> Self {
        let slots = MIN_SLOTS.max(ids.players as usize);
        Self {
            ids,
            current: Page::new(slots),
            earlier: Page::new(slots),
            page_ticks,
            room: Self::room_of_page(ids),
            heads: Lane::ALL.map(|_| SparseTable::zeroed(Chain::count(ids))),
            newest_in_grid: Default::default(),
            newest_place: Default::default(),
            newest: Default::default(),
            refused: Default::default(),
        }
    }

    fn room_of_page(ids: IdSpace) -> ByLane<usize> {
        let slots = MIN_SLOTS.max(ids.players as usize);
        Lane::ALL.map(|lane| match lane {
            Lane::Direct | Lane::Nearby => slots * (8 << 10),
            Lane::Unreliable => slots * (2 << 10),
            Lane::Broadcast | Lane::Chat => slots * (1 << 10),
        })
    }

    pub fn begin_tick(&mut self, tick: u32) {
        self.refused = Default::default();
        if tick.is_multiple_of(self.page_ticks) {
            self.earlier.after = self.last();
            std::mem::swap(&mut self.current, &mut self.earlier);
            self.current.filed.clear();
            self.current.payloads.clear();
            self.room = Self::room_of_page(self.ids);
        }
    }

    pub fn file(&mut self, notice: Notice, payload: &[u8]) {
        let (lane, bytes) = (notice.lane as usize, size_of::<Filed>() + payload.len());
        let (id, page) = (self.last() + 1, &mut self.current);
        let head = &mut self.heads[lane][Chain::of(&notice, self.ids).0 as usize];
        let chain_bytes = bytes + page.get(*head).map_or(0, |it| it.chain_bytes as usize);
        if bytes > self.room[lane] || chain_bytes > CHAIN_ROOM {
            self.refused[lane] += 1;
            return;
        }
        let (payload_at, chain_bytes) = (page.payloads.len() as u32, chain_bytes as u32);
        page.filed.push(Filed { notice, previous: *head, payload_at, chain_bytes });
        page.payloads.extend_from_slice(payload);
        (*head, self.newest[lane]) = (id, id);
        self.room[lane] -= bytes;
        if let Some((_, radius)) = notice.topic.place() {
            self.newest_in_grid[lane][grid_for(radius)] = id;
            self.newest_place[lane] = id;
        }
    }

    #[inline]
    pub fn last(&self) -> NoticeId {
        self.current.after + self.current.filed.len() as u64
    }

    /// The newest notice that is no longer kept.
    #[inline]
    pub fn last_expired(&self) -> NoticeId {
        self.earlier.after
    }

    #[inline]
    pub fn has_any_after(&self, lane: Lane, seen: NoticeId) -> bool {
        self.newest[lane as usize] > seen
    }

    #[inline]
    pub fn has_place_after(&self, lane: Lane, seen: NoticeId) -> bool {
        self.newest_place[lane as usize] > seen
    }

    #[inline]
    pub fn grids_with_any_after(&self, lane: Lane, seen: NoticeId) -> impl Iterator<Item = usize> {
        (0..GRIDS).filter(move |&grid| self.newest_in_grid[lane as usize][grid] > seen)
    }

    #[inline]
    pub fn viewers_chain(&self, id: EntityId) -> Chain {
        Chain::viewers(id.index, self.ids)
    }

    /// The newest notice of a chain, or 0.
    #[inline]
    pub fn head(&self, lane: Lane, chain: Chain) -> NoticeId {
        self.heads[lane as usize][chain.0 as usize]
    }

    /// `None` if it has expired.
    #[inline]
    pub fn get(&self, id: NoticeId) -> Option<&Filed> {
        self.page_of(id).get(id)
    }

    /// A notice that [`get`](Self::get) has found in this tick, and its payload.
    #[inline]
    pub fn read(&self, id: NoticeId) -> (&Notice, &[u8]) {
        let page = self.page_of(id);
        let Filed { notice, payload_at, .. } = page.get(id).expect("it was found in this tick");
        (notice, &page.payloads[*payload_at as usize..][..notice.byte_len()])
    }

    #[inline]
    fn page_of(&self, id: NoticeId) -> &Page {
        if id > self.current.after { &self.current } else { &self.earlier }
    }
}
