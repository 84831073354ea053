//! Queues the notices that a client has picked up on its reliable stream.

use headwater_protocol::channel::Channel;
use headwater_protocol::wire::bits::BitWriter;

use super::client::Client;
use super::sending::LevelInput;
use crate::replication::VIEWER_INDEX;
use crate::replication::inbox::{Picked, Receiver};
use crate::replication::notice_message;
use crate::world::id::EntityId;
use crate::world::notice::Lane;
use crate::world::notice_log::NoticeLog;

/// A client with this much reliable data outstanding misses the notices of `lane`. All are far
/// short of the backlog at which it would be dropped, so other people's traffic cannot do that.
fn max_backlog_bytes(lane: Lane) -> usize {
    match lane {
        Lane::Direct => 64 << 10,
        Lane::Broadcast => 32 << 10,
        Lane::Chat => 8 << 10,
        Lane::Nearby | Lane::Unreliable => 4 << 10,
    }
}

/// Picks up and queues what is addressed to `client`, without a snapshot.
pub fn queue_addressed(client: &mut Client, level: &mut LevelInput<'_>) {
    let viewer = level.viewers_for(client).get(client.slot());
    let LevelInput { frame, workspace, .. } = level;
    if let Some((viewer, in_world)) = viewer.zip(client.state.in_world_mut()) {
        let (log, events) = (&frame.notices, &client.events);
        in_world.view.pick_up_addressed(frame.tick, Receiver { log, viewer, events }, workspace);
        let index_of = |id| (id == viewer.id).then_some(VIEWER_INDEX);
        queue(&mut workspace.picked, (log, viewer.id), index_of, &mut client.channel);
    }
}

/// `index_of` gives a player's wire index, if it is in view.
#[inline]
pub fn queue(
    picked: &mut Picked,
    (log, receiver): (&NoticeLog, EntityId),
    index_of: impl Fn(EntityId) -> Option<u16>,
    channel: &mut Channel,
) {
    if let Some(angles) = picked.turn
        && channel.queue_reliable(|out| notice_message::write_turn(angles, out)).is_err()
    {
        picked.dropped[Lane::Direct as usize] += 1;
    }
    picked.notices.sort_unstable();
    for &id in &picked.notices {
        let notice = log.read(id);
        let lane = notice.0.lane_for(receiver);
        let write = |out: &mut BitWriter<'_>| notice_message::write(notice, &index_of, out);
        if channel.backlog() > max_backlog_bytes(lane) || channel.queue_reliable(write).is_err() {
            picked.dropped[lane as usize] += 1;
        }
    }
}
