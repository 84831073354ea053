//! Queues the notices that a client has picked up on its reliable stream.

use headwater_protocol::channel::Channel;
use headwater_protocol::wire::bits::BitWriter;

use crate::replication::inbox::Picked;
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
