//! The notices of a view's client that need no reliable stream, or no snapshot.

use headwater_protocol::wire::bits::BitWriter;

use super::{SnapshotInput, View, Workspace};
use crate::replication::inbox::{Picked, Receiver};
use crate::replication::notice_message;
use crate::world::notice::Lane;

impl View {
    /// Whether the client has been without a snapshot for so long that what is addressed to it
    /// has to be picked up without one, before it expires.
    #[inline]
    pub fn must_catch_up(&self, tick: u32, workspace: &Workspace) -> bool {
        tick - self.inbox.read_at() > workspace.catch_up_ticks && self.acks.last_sent() > 0
    }

    /// Begins a pick-up, in `workspace`.
    #[inline]
    pub fn pick_up_addressed(
        &mut self,
        tick: u32,
        receiver: Receiver<'_>,
        workspace: &mut Workspace,
    ) {
        workspace.picked.clear();
        let now = (tick, workspace.seconds_per_tick);
        self.inbox.pick_up_addressed(receiver, now, &mut workspace.picked);
    }

    /// Takes the unreliable notices out of `picked`, and writes those that fit, oldest first. They
    /// leave half of the room to the distant layer.
    pub(super) fn write_unreliable(
        &self,
        input: &SnapshotInput<'_>,
        Picked { notices, dropped, .. }: &mut Picked,
        out: &mut BitWriter<'_>,
    ) {
        let log = &input.frame.notices;
        let spare_bits = input.optional_limit_bits.saturating_sub(out.bit_len());
        let limit_bits =
            out.bit_len() + if input.has_distant_blocks() { spare_bits / 2 } else { spare_bits };
        notices.sort_unstable();
        notices.retain(|&id| {
            let (notice, payload) = log.read(id);
            if notice.lane != Lane::Unreliable {
                return true;
            }
            if out.bit_len() + notice_message::max_bits(notice) <= limit_bits {
                notice_message::write((notice, payload), |id| Some(self.find(id, input)?.0), out);
            } else {
                dropped[Lane::Unreliable as usize] += 1;
            }
            false
        });
    }
}
