//! One client's view of the world, and the snapshots that keep the client up to date with it.

mod acks;
mod entities;
mod select;

use std::time::Duration;

use glam::Vec3;
use headwater_protocol::wire::bits::{BitWriter, bits_for};
use headwater_protocol::wire::message::Tick;

use self::acks::Acks;
use super::inbox::{Inbox, MAX_PICKED};
use super::index_table::IndexTable;
use super::names::{Names, ROW_BITS, UserInfoCache};
use super::selection::Selector;
use super::{
    ENTITY_INDICES, FIRST_ENTITY_INDEX, FIRST_PLAYER_INDEX, MAX_ENTRIES, MAX_VIEW_SIZE,
    VIEWER_INDEX,
};
use crate::cache::prefetch_start;
use crate::world::frame::within_world;
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::level::World;
use crate::world::notice::{NoticeId, NoticeKind};
use crate::world::owned::OwnedPlayer;
use crate::world::scene::Scene;

/// How often a view is chosen anew. In this time two runners close in by 128 units.
const SELECTION_INTERVAL: Duration = Duration::from_millis(200);
/// A viewer that is this far from where its view was chosen gets a new one at once.
const TELEPORT_DISTANCE: f32 = 256.0;
/// Who comes to see an entity within this time of its birth hears all that was told of it.
const NEWCOMER_TIME: Duration = Duration::from_millis(500);
/// How often a client may ask for a full update.
const FULL_REQUEST_INTERVAL: Duration = Duration::from_millis(600);
/// What a player's entering adds to a snapshot, with its row's clearing and another's leaving.
const ENTER_BITS: usize = 24 * 8;
/// A view too large for one datagram must still fill, so this many may always enter.
const MIN_ALLOWANCE: usize = 2;
/// A guess at a full update before anybody has entered it: the viewer's own props.
const FULL_UPDATE_BITS: usize = 160 * 8;

/// What all the views of a shard share.
pub struct Workspace {
    /// The notices for the client whose snapshot was written last, in order.
    pub picked: Vec<NoticeId>,
    selector: Selector,
    user_info: UserInfoCache,
    /// Indices that entered and left again since the client's ack.
    deleted: Vec<u16>,
    class_bits: u32,
    seconds_per_tick: f32,
    selection_ticks: u32,
    newcomer_ticks: u32,
    full_request_ticks: u32,
}

impl Workspace {
    pub fn new<G: Game>(world: &World<G>) -> Self {
        let dimensions = &world.dimensions;
        Self {
            picked: Vec::with_capacity(MAX_PICKED),
            selector: Selector::new(dimensions.ids().indices()),
            user_info: UserInfoCache::default(),
            deleted: Vec::with_capacity(MAX_ENTRIES.into()),
            class_bits: bits_for(world.rules.setup.class_count()),
            seconds_per_tick: dimensions.tick_interval.as_secs_f32(),
            selection_ticks: dimensions.ticks_in(SELECTION_INTERVAL),
            newcomer_ticks: dimensions.ticks_in(NEWCOMER_TIME),
            full_request_ticks: dimensions.ticks_in(FULL_REQUEST_INTERVAL),
        }
    }

    /// To be called for every scene, before its snapshots.
    pub fn note_profiles<G: Game>(&mut self, scene: &Scene<G>) {
        for (slot, profile) in scene.frames.iter().flat_map(|frame| &frame.profiles) {
            self.user_info.enter(*slot, profile);
        }
    }
}

/// What one snapshot is made from.
pub struct SnapshotInput<'a, G: Game> {
    pub world: &'a World<G>,
    pub scene: &'a Scene<G>,
    pub viewer: &'a OwnedPlayer<G>,
    /// `sv_viewsize`.
    pub view_size: usize,
    /// The length that the datagram should stay within.
    pub limit_bits: usize,
}

pub struct Written {
    pub full: bool,
    pub notices_skipped: usize,
}

#[derive(Clone, Copy)]
enum Pool {
    Players,
    Entities,
}

/// Nothing that every snapshot reads is behind a pointer, and the fields are in the order of use.
#[repr(C)]
pub struct View {
    pub acks: Acks,
    /// The last snapshot's length without its names: the best guess at the next one's.
    last_bits: usize,
    next_selection: u32,
    selected_at: Vec3,
    /// By [`Pool`].
    radii: [f32; 2],
    inbox: Inbox,
    tables: [IndexTable; 2],
    names: Names,
}

impl View {
    /// For a client that enters the world after `scene`'s tick.
    pub fn new<G: Game>(scene: &Scene<G>) -> Self {
        Self {
            acks: Acks::new(scene.tick),
            last_bits: 0,
            next_selection: 0,
            selected_at: Vec3::ZERO,
            radii: [1024.0; 2],
            tables: [
                IndexTable::new(FIRST_PLAYER_INDEX, MAX_VIEW_SIZE),
                IndexTable::new(FIRST_ENTITY_INDEX, ENTITY_INDICES),
            ],
            inbox: Inbox::new(&scene.notices),
            names: Names::new(),
        }
    }

    /// Starts loading what a snapshot reads of the view itself, without reading any of it.
    #[inline]
    pub fn prefetch(&self) {
        let [players, entities] = &self.tables;
        prefetch_start::<352>(players);
        prefetch_start::<112>(entities);
        prefetch_start::<176>(&self.names);
        self.names.prefetch();
    }

    /// Starts loading what else the snapshot of `tick` will read.
    #[inline]
    pub fn prefetch_the_rest(&self, tick: u32, workspace: &Workspace) {
        self.tables[Pool::Players as usize].prefetch_assignments(tick >= self.next_selection);
        self.names.prefetch_rows(&workspace.user_info);
    }

    #[inline]
    pub fn expected_bits(&self) -> usize {
        self.last_bits
    }

    /// The wire index and serial of an entity in view.
    pub fn find(&self, id: EntityId, viewer: EntityId) -> Option<(u16, u16)> {
        if id == viewer {
            return Some((VIEWER_INDEX, 0));
        }
        self.tables.iter().find_map(|table| table.find(id))
    }

    /// The other players in view, as wire index and slot.
    pub fn players(&self) -> impl Iterator<Item = (u16, u32)> {
        let members = self.tables[Pool::Players as usize].members();
        members.map(|entry| (FIRST_PLAYER_INDEX + u16::from(entry.place()), entry.key()))
    }

    /// Appends the snapshot of the scene's tick, and leaves the client's notices in `workspace`.
    #[inline]
    pub fn write_snapshot<G: Game>(
        &mut self,
        input: &SnapshotInput<'_, G>,
        workspace: &mut Workspace,
        out: &mut BitWriter<'_>,
    ) -> Written {
        let SnapshotInput { scene, viewer, .. } = *input;
        let (tick, start, me) = (scene.tick, out.bit_len(), viewer.actor.id);
        let (base, last_sent) = (self.acks.base(), self.acks.last_sent());
        let full = base == 0;
        if full {
            self.reset_for_full_update();
        }
        self.tables.iter_mut().for_each(|table| table.settle(base));
        self.names.acknowledge(base);
        workspace.picked.clear();
        if scene.player_deltas[me.index as usize].suffices_from > last_sent {
            self.note_name(0, me.index, last_sent, scene);
            self.inbox.pick_up_about(me, false, &scene.notices, &mut workspace.picked);
        }

        let origin = within_world(viewer.state.body.origin);
        let teleported = origin.distance_squared(self.selected_at) > TELEPORT_DISTANCE.powi(2);
        if tick >= self.next_selection || teleported {
            let room = input.limit_bits.saturating_sub(start + self.last_bits + ROW_BITS);
            self.select(input, origin, (room / ENTER_BITS).max(MIN_ALLOWANCE), workspace);
        }

        Tick::new(tick as i32).write(out);
        self.names.write_clears(tick, out);
        self.write_entities(input, full, workspace, out);
        self.last_bits = out.bit_len() - start;
        self.names.write_rows(tick, &workspace.user_info, input.limit_bits, out);

        let (log, picked) = (&scene.notices, &mut workspace.picked);
        let seconds = (tick - last_sent) as f32 * workspace.seconds_per_tick;
        let notices_skipped = self.inbox.finish(me, seconds, log, picked);
        if picked
            .extract_if(.., |notice_id| log.get(*notice_id).0.kind == NoticeKind::Spawned)
            .count()
            > 0
        {
            self.next_selection = tick;
        }
        self.acks.note_sent(tick, workspace.full_request_ticks);
        Written { full, notices_skipped }
    }

    #[cold]
    fn reset_for_full_update(&mut self) {
        (self.last_bits, self.next_selection) = (FULL_UPDATE_BITS, 0);
        self.tables.iter_mut().for_each(IndexTable::empty);
    }

    /// Has `row` sent again if the player in `slot` has changed its name since `tick`.
    fn note_name<G: Game>(&mut self, row: u8, slot: u32, tick: u32, scene: &Scene<G>) {
        if scene.profile_at(slot).is_some_and(|(_, named)| named > tick) {
            self.names.outdate(row);
            self.next_selection = self.next_selection.min(scene.tick + 1);
        }
    }
}
