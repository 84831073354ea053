//! One client's view of the world, and the snapshots that keep the client up to date with it.
//!
//! A snapshot takes two steps: the view is updated, which picks up its notices, and it is written.

mod acks;
mod distant;
mod entities;
mod input;
mod news;
mod notices;
mod select;

use std::time::Duration;

use glam::Vec3;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::distant::{NEAR_ID_BITS, NEAR_IDS_BITS};
use headwater_protocol::wire::message::Tick;

use self::acks::Acks;
use self::distant::DistantLayer;
pub use self::input::SnapshotInput;
use super::inbox::{Inbox, Picked};
use super::index_table::IndexTable;
use super::names::{Names, ROW_BITS};
use super::selection::{EnterBudget, Selector};
use super::{FIRST_ENTITY_INDEX, MAX_VIEW_SIZE, Pool, VIEWER_INDEX, entity_indices};
use crate::cache::{prefetch, prefetch_page};
use crate::world::frame::Frame;
use crate::world::id::EntityId;
use crate::world::level::{Dimensions, NEWCOMER_TIME};
use crate::world::notice_log::PAGE_TIME;

/// How often a view is chosen anew. In this time two runners close in by 128 units.
const SELECTION_INTERVAL: Duration = Duration::from_millis(200);
/// A viewer that is this far from where its view was chosen gets a new one at once.
const TELEPORT_DISTANCE: f32 = 256.0;
/// How often a client may ask for a full update.
const FULL_REQUEST_INTERVAL: Duration = Duration::from_millis(600);
/// Where a view's first selections look.
const FIRST_RADIUS: f32 = 1024.0;
/// This many may enter in a snapshot that has no room for them.
const MIN_ENTERING: usize = 2;
/// A guess at a full update before anybody has entered it: the viewer's own props.
const FULL_UPDATE_BITS: u32 = 160 * 8;
/// How long frames keep the distant layer after a view had a use for it. Snapshots may be a second
/// apart.
const DISTANT_KEPT_FOR: Duration = Duration::from_secs(2);

/// What all the views of a shard share.
pub struct Workspace {
    /// The reliable notices of the client that was served last.
    pub picked: Picked,
    selector: Selector,
    pub seconds_per_tick: f32,
    selection_ticks: u32,
    newcomer_ticks: u32,
    full_request_ticks: u32,
    /// How long addressed notices wait for a snapshot.
    catch_up_ticks: u32,
    distant_kept_ticks: u32,
    /// Frames before this tick should have the distant layer.
    pub distant_wanted_until: u32,
    /// Blocks sent since the count was last taken.
    pub distant_blocks: u32,
}

impl Workspace {
    pub fn new(dimensions: &Dimensions) -> Self {
        Self {
            picked: Picked::new(),
            selector: Selector::new(dimensions.ids().indices()),
            seconds_per_tick: dimensions.tick_interval.as_secs_f32(),
            selection_ticks: dimensions.ticks_in(SELECTION_INTERVAL),
            newcomer_ticks: dimensions.ticks_in(NEWCOMER_TIME),
            full_request_ticks: dimensions.ticks_in(FULL_REQUEST_INTERVAL),
            catch_up_ticks: dimensions.ticks_in(PAGE_TIME / 2),
            distant_kept_ticks: dimensions.ticks_in(DISTANT_KEPT_FOR),
            distant_wanted_until: 0,
            distant_blocks: 0,
        }
    }

    fn note_distant_wanted(&mut self, tick: u32) {
        self.distant_wanted_until = tick + self.distant_kept_ticks;
    }

    /// Until the next regular selection. Each slot's is shifted, so every tick has a like share.
    fn ticks_to_turn(&self, tick: u32, slot: u32) -> u32 {
        self.selection_ticks - (tick + slot) % self.selection_ticks
    }
}

/// Besides this, most snapshots read only the tables' entries.
pub struct View {
    pub acks: Acks,
    /// The last snapshot's length without what is optional, and how much of that was entering players.
    last_bits: u32,
    entering_bits: u32,
    selected_at: Vec3,
    /// These two by [`Pool`].
    next_selections: [u32; 2],
    tables: [IndexTable; 2],
    /// One more than the greatest wire index.
    max_entries: u16,
    /// Where the next selections look first: for players, and in each of the frame's sections.
    player_radius: f32,
    entity_radii: Box<[f32]>,
    inbox: Inbox,
    names: Box<Names>,
    /// Set by whatever changes `names`, so that they need not be loaded to find them idle.
    has_name_work: bool,
    distant: Option<Box<DistantLayer>>,
}

impl View {
    /// For a client that enters the world after `frame`'s tick.
    pub fn new(frame: &Frame) -> Self {
        Self {
            acks: Acks::new(frame.tick),
            last_bits: 0,
            entering_bits: 0,
            next_selections: [0; 2],
            selected_at: Vec3::ZERO,
            tables: [MAX_VIEW_SIZE, entity_indices(frame)].map(IndexTable::new),
            max_entries: FIRST_ENTITY_INDEX + entity_indices(frame) as u16,
            player_radius: FIRST_RADIUS,
            entity_radii: vec![FIRST_RADIUS; frame.sections.len()].into(),
            inbox: Inbox::new(&frame.notices, frame.tick),
            names: Box::new(Names::new()),
            has_name_work: false,
            distant: None,
        }
    }

    /// As [`prefetch_page`], for what [`prefetch`](Self::prefetch) reads.
    #[inline]
    pub fn prefetch_pages(&self, frame: &Frame) {
        for pool in Pool::BOTH {
            self.use_of(pool, frame).inspect(|&assigns| self.table(pool).prefetch_pages(assigns));
        }
        if self.is_due(Pool::Players, frame) || self.has_name_work {
            prefetch_page(&*self.names);
        }
        self.distant.as_deref().inspect(|&layer| prefetch_page(layer));
    }

    /// `Some` if the snapshot of `frame` is likely to read a table, and true if also to add to it.
    #[inline]
    fn use_of(&self, pool: Pool, frame: &Frame) -> Option<bool> {
        let is_due = self.is_due(pool, frame);
        match pool {
            Pool::Players => Some(is_due),
            Pool::Entities if frame.entity_news == frame.tick => Some(true),
            Pool::Entities => (is_due || frame.entities_still_for == 0).then_some(false),
        }
    }

    /// Starts loading what the snapshot of `frame` will read behind the view's pointers.
    #[inline]
    pub fn prefetch(&self, frame: &Frame) {
        for pool in Pool::BOTH {
            let (table, ack) = (self.table(pool), self.acks.base());
            self.use_of(pool, frame).inspect(|&assigns| table.prefetch(ack, assigns));
        }
        if self.is_due(Pool::Players, frame) || self.has_name_work {
            prefetch(&*self.names);
        }
        self.distant.as_deref().inspect(|&layer| prefetch(layer));
    }

    /// The best guess at the next snapshot's length without what is optional.
    #[inline]
    pub fn expected_bits(&self) -> usize {
        self.last_bits as usize
    }

    /// The wire index and serial of an entity that is in the view as of `input`.
    pub fn find(&self, id: EntityId, input: &SnapshotInput<'_>) -> Option<(u16, u16)> {
        self.look_up(id, input).0
    }

    /// Who has a wire index other than the viewer's, if that is in view.
    pub fn holder(&self, index: u16) -> Option<EntityId> {
        let pool = if index < FIRST_ENTITY_INDEX { Pool::Players } else { Pool::Entities };
        let place = index.checked_sub(pool.first_index())?.try_into().ok()?;
        self.table(pool).is_in_view(place).then(|| self.table(pool).holder(place))
    }

    /// The other players in view, as wire index and slot.
    pub fn players(&self) -> impl Iterator<Item = (u16, u32)> {
        let (members, first) = (self.table(Pool::Players).members(), Pool::Players.first_index());
        members.map(move |entry| (first + u16::from(entry.place()), entry.key()))
    }

    /// Appends the snapshot of the frame's tick, and leaves the client's reliable notices in
    /// `workspace`. Returns whether it is a full update.
    #[inline]
    pub fn write_snapshot(
        &mut self,
        input: &SnapshotInput<'_>,
        workspace: &mut Workspace,
        out: &mut BitWriter<'_>,
    ) -> bool {
        let (frame, start) = (input.frame, out.bit_len());
        self.follow_distant_limit(input);
        self.update(input, input.limit_bits.saturating_sub(start), workspace);

        Tick::new(frame.tick as i32).write(out);
        if self.has_name_work {
            self.names.prefetch_rows(&frame.user_info);
            self.names.write_clears(frame.tick, out);
        }
        self.entering_bits = self.write_entities(input, out) as u32;
        self.write_near_ids(input, out);
        self.last_bits = (out.bit_len() - start) as u32;
        if self.has_name_work {
            let limit_bits = self.limit_for_names(input, workspace, out.bit_len());
            self.names.write_rows(frame.tick, &frame.user_info, limit_bits, out);
            self.has_name_work = !self.names.is_idle();
        }
        if !workspace.picked.notices.is_empty() {
            self.write_unreliable(input, &mut workspace.picked, out);
        }
        self.write_distant_blocks(input, workspace, out);

        let is_full = self.acks.base() == 0;
        self.acks.note_sent(frame.tick, workspace.full_request_ticks);
        is_full
    }

    /// Brings the members up to the frame's tick, for a snapshot that should take `room_bits`.
    #[inline]
    fn update(&mut self, input: &SnapshotInput<'_>, room_bits: usize, workspace: &mut Workspace) {
        let base = self.acks.base();
        if base == 0 {
            self.reset_for_full_update();
        }
        self.tables.iter_mut().for_each(|table| table.settle(base));
        if self.has_name_work {
            self.names.acknowledge(base);
        }
        self.pick_up_addressed(input.frame.tick, input.receiver(), workspace);
        if input.viewer.relevance_changed > self.acks.last_sent() {
            self.remove_hidden(input);
        }
        self.take_news(input, &mut workspace.picked);

        if input.viewer.origin.distance_squared(self.selected_at) > TELEPORT_DISTANCE.powi(2) {
            self.leave_behind(input);
        }
        let is_due = Pool::BOTH.map(|pool| self.is_due(pool, input.frame));
        if is_due.contains(&true) || !workspace.picked.spawned.is_empty() {
            // Those who have entered since take about half as much as they did.
            let saved = if self.table(Pool::Players).is_settled() { self.entering_bits } else { 0 };
            let (ids_bits, id_bits) =
                if self.distant.is_some() { (NEAR_IDS_BITS, NEAR_ID_BITS) } else { (0, 0) };
            let taken = (self.last_bits - saved / 2) as usize + ids_bits;
            let budget = &mut EnterBudget {
                room_bits: room_bits.saturating_sub(taken),
                id_bits,
                kept_bits: ROW_BITS,
                at_least: MIN_ENTERING,
            };
            if is_due[Pool::Players as usize] {
                self.select_players(input, budget, workspace);
            }
            if is_due[Pool::Entities as usize] {
                self.select_entities(input, budget, workspace);
            }
            self.admit_spawned(input, budget, &mut workspace.picked);
        }
        let had_until = |id| self.tables[Pool::Entities as usize].had_until(id);
        self.inbox.pick_up_local(input.receiver(), had_until, &mut workspace.picked);
    }

    #[inline]
    fn is_due(&self, pool: Pool, frame: &Frame) -> bool {
        frame.tick >= self.next_selections[pool as usize]
    }

    #[cold]
    fn reset_for_full_update(&mut self) {
        (self.last_bits, self.entering_bits, self.next_selections) = (FULL_UPDATE_BITS, 0, [0; 2]);
        self.tables.iter_mut().for_each(|table| table.empty(self.acks.last_sent()));
    }

    #[inline]
    fn table(&self, pool: Pool) -> &IndexTable {
        &self.tables[pool as usize]
    }

    /// As [`find`](Self::find), and whether that may differ from what the client has.
    #[inline]
    fn look_up(&self, id: EntityId, input: &SnapshotInput<'_>) -> (Option<(u16, u16)>, bool) {
        if id == input.viewer.id {
            return (Some((VIEWER_INDEX, 0)), false);
        }
        let pool = Pool::of(id, input.frame);
        let Some(entry) = self.table(pool).entry(id.index) else { return (None, false) };
        let is_in_view = !entry.is_leaving() && input.frame.has(id);
        let index = pool.first_index() + u16::from(entry.place());
        (is_in_view.then(|| (index, id.serial())), entry.is_unsettled())
    }
}
