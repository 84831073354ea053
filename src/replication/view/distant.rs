//! The distant layer's part in a snapshot: who is in the near view, and blocks in the spare room.

use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::distant::write_near_ids;

use super::{SnapshotInput, View, Workspace};
use crate::replication::names::ROW_BITS;
use crate::replication::rotation::{Rotation, Supply};
use crate::replication::{Pool, VIEWER_INDEX};

/// Names would take all the spare room after a respawn. They may take this much before blocks do.
const NAMES_PER_SECOND: f32 = 25.0;
const MIN_NAMES_PER_SNAPSHOT: usize = 2;

/// What a view has while its client gets the layer, and until it knows that it no longer does.
pub struct DistantLayer {
    limit: u16,
    /// Until the client has a snapshot from this tick on, each tells it the limit and all ids.
    announced_at: u32,
    rotation: Rotation,
}

impl View {
    /// Starts, changes or ends the layer, as the client and the server's cvar have it.
    #[inline]
    pub(super) fn follow_distant_limit(&mut self, input: &SnapshotInput<'_>) {
        let (limit, announced_at) = (input.distant_limit, input.frame.tick);
        match &mut self.distant {
            None if limit == 0 => {}
            None => {
                let layer = DistantLayer { limit, announced_at, rotation: Rotation::new() };
                self.distant = Some(Box::new(layer));
            }
            Some(layer) if layer.limit != limit => {
                (layer.limit, layer.announced_at) = (limit, announced_at);
            }
            Some(layer) if limit == 0 && self.acks.base() >= layer.announced_at => {
                self.distant = None;
            }
            Some(_) => {}
        }
    }

    /// An id goes with its entity's entering, and so is repeated until that is acknowledged.
    #[inline]
    pub(super) fn write_near_ids(&self, input: &SnapshotInput<'_>, out: &mut BitWriter<'_>) {
        let Some(layer) = &self.distant else { return };
        let (table, user_info) = (self.table(Pool::Players), &input.frame.user_info);
        let announces = self.acks.base() < layer.announced_at;
        if table.is_settled() && !announces {
            return;
        }
        let own = (announces && input.has_body())
            .then(|| (VIEWER_INDEX as u8, user_info.user_id(input.viewer.id.index)));
        let others = table.entries().iter().filter_map(|entry| {
            let index = Pool::Players.first_index() as u8 + entry.place();
            if entry.is_leaving() {
                entry.is_destroyed().then_some((index, 0))
            } else {
                (announces || entry.is_entering()).then(|| (index, user_info.user_id(entry.key())))
            }
        });
        write_near_ids(out, layer.limit, own.into_iter().chain(others));
    }

    /// The length that names may bring a snapshot of `bit_len` to.
    #[inline]
    pub(super) fn limit_for_names(
        &self,
        input: &SnapshotInput<'_>,
        workspace: &Workspace,
        bit_len: usize,
    ) -> usize {
        if !input.has_distant_blocks() {
            return input.limit_bits;
        }
        let names = (NAMES_PER_SECOND * self.seconds_since_sent(input, workspace)).ceil() as usize;
        input.limit_bits.min(bit_len + names.max(MIN_NAMES_PER_SNAPSHOT) * ROW_BITS)
    }

    #[inline]
    pub(super) fn write_distant_blocks(
        &mut self,
        input: &SnapshotInput<'_>,
        workspace: &mut Workspace,
        out: &mut BitWriter<'_>,
    ) {
        if input.distant_limit == 0 {
            return;
        }
        let (frame, near) = (input.frame, input.view_size + 1);
        if frame.player_index.len() > near {
            workspace.note_distant_wanted(frame.tick);
        }
        let supply = Supply {
            all: &frame.distant,
            from: &input.viewpoint(),
            wanted: (usize::from(input.distant_limit) + near) as f32,
            seconds: self.seconds_since_sent(input, workspace),
            limit_bits: input.optional_limit_bits,
        };
        if let Some(layer) = self.distant.as_mut().filter(|_| input.has_distant_blocks()) {
            workspace.distant_blocks += layer.rotation.write(&supply, out);
        }
    }

    fn seconds_since_sent(&self, input: &SnapshotInput<'_>, workspace: &Workspace) -> f32 {
        ((input.frame.tick - self.acks.last_sent()) as f32 * workspace.seconds_per_tick).min(1.0)
    }
}
