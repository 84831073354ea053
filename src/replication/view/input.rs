//! What one snapshot is made from, and what follows from that alone.

use arrayvec::ArrayVec;
use headwater_physics::map::Map;
use headwater_protocol::wire::message::EventMask;

use crate::replication::inbox::Receiver;
use crate::replication::search::Viewpoint;
use crate::replication::{MAX_FOR_GROUPS, Pool};
use crate::world::encoding::Arena;
use crate::world::frame::Frame;
use crate::world::groups::admits;
use crate::world::id::EntityId;
use crate::world::spatial::{NO_CLUSTER, Position};
use crate::world::viewers::{MAX_PINS, Viewer};

/// The world indices of what a view has at any distance, besides what every view has.
pub type Held = ArrayVec<u32, { MAX_PINS + MAX_FOR_GROUPS }>;

#[derive(Clone, Copy)]
pub struct SnapshotInput<'a> {
    pub frame: &'a Frame,
    pub map: &'a Map,
    pub viewer: &'a Viewer,
    /// Holds the viewer's own props.
    pub own_props: &'a Arena,
    pub pins: &'a [EntityId],
    /// Those that the client listens for.
    pub events: &'a EventMask,
    /// `sv_viewsize`.
    pub view_size: usize,
    /// `sv_distantplayers`, or 0 for a client that does not ask for them.
    pub distant_limit: u16,
    /// The length that the datagram should stay within.
    pub limit_bits: usize,
    /// The length that what is optional may bring it to. The client's rate has a say in this one.
    pub optional_limit_bits: usize,
}

impl<'a> SnapshotInput<'a> {
    #[inline]
    pub(super) fn receiver(&self) -> Receiver<'a> {
        Receiver { log: &self.frame.notices, viewer: self.viewer, events: self.events }
    }

    pub(super) fn viewpoint(&self) -> Viewpoint<'a> {
        let Viewer { id, origin, cluster, groups, .. } = *self.viewer;
        let visible = if cluster == NO_CLUSTER { &[] } else { self.map.visible_from(cluster) };
        Viewpoint {
            origin,
            visible,
            viewer: id.index,
            groups: groups.now,
            masks: &self.frame.masks,
        }
    }

    /// False for a spectator, who has neither a name nor a user id in the frame.
    #[inline]
    pub(super) fn has_body(&self) -> bool {
        self.frame.ids.is_player(self.viewer.id.index)
    }

    /// Whether the distant layer competes for the snapshot's spare room.
    #[inline]
    pub(super) fn has_distant_blocks(&self) -> bool {
        self.distant_limit > 0 && !self.frame.distant.blocks.is_empty()
    }

    /// Whether `seen_by` lets the viewer have the entity with the world index `key`.
    #[inline]
    pub(super) fn may_see(&self, key: u32) -> bool {
        self.frame.masks.shows(key, self.viewer.groups.now)
    }

    #[inline]
    pub(super) fn held(&self, pool: Pool) -> Held {
        let (frame, viewer) = (self.frame, self.viewer);
        let can_be_sent = |id: EntityId| {
            frame.has(id) && frame.positions[id.index as usize].section != Position::IN_NO_VIEW
        };
        let pins = self.pins.iter().copied();
        let pins =
            pins.filter(|&id| id != viewer.id && Pool::of(id, frame) == pool && can_be_sent(id));
        let mut held: Held = pins.map(|id| id.index).filter(|&key| self.may_see(key)).collect();
        if pool == Pool::Entities {
            let for_viewer = frame.always_for_groups.iter().filter_map(|&(key, groups)| {
                (admits(groups, viewer.groups.now) && self.may_see(key)).then_some(key)
            });
            held.extend(for_viewer.take(MAX_FOR_GROUPS));
        }
        held
    }
}
