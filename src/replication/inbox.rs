//! Picks up the notices that concern one client.
//!
//! *Addressed* notices are for a player wherever it is. The others go by its view or its place, so
//! they are picked up only with a snapshot.

use arrayvec::ArrayVec;
use headwater_protocol::wire::message::EventMask;

use crate::world::groups::admits;
use crate::world::id::EntityId;
use crate::world::notice::{ByLane, Lane, Notice, NoticeKind, Topic};
use crate::world::notice_chain::Chain;
use crate::world::notice_log::{NoticeId, NoticeLog};
use crate::world::viewers::{ForcedAngles, Viewer};

/// Of other players' chat, a client gets this many lines a second, and a burst of this many. Team
/// chat has as much again.
const LINES_PER_SECOND: f32 = 4.0;
const LINE_BURST: f32 = 16.0;
/// The part of that burst which the talkative cannot use. So they get only what the others leave.
const LINES_KEPT: f32 = 8.0;
/// What one pick-up takes of each lane, newest first.
const ROOM: ByLane<usize> = [1024, 1024, 256, 2 * LINE_BURST as usize, 64];
/// What one other entity may take of a lane.
const MAX_PER_ENTITY: usize = 32;
/// Further ones wait for the next selection.
const MAX_SPAWNED: usize = 256;
/// The lanes that have notices about an entity or a place.
const LOCAL_LANES: [Lane; 2] = [Lane::Nearby, Lane::Unreliable];

/// Who picks up, and from where.
#[derive(Clone, Copy)]
pub struct Receiver<'a> {
    pub log: &'a NoticeLog,
    pub viewer: &'a Viewer,
    /// Those that its client listens for.
    pub events: &'a EventMask,
}

/// What one client has picked up.
pub struct Picked {
    /// In no order.
    pub notices: Vec<NoticeId>,
    /// What the entities in view have spawned.
    pub spawned: ArrayVec<EntityId, MAX_SPAWNED>,
    pub turn: Option<ForcedAngles>,
    /// For all the clients so far. Whoever counts these sets them back to zero.
    pub dropped: ByLane<u32>,
    room: ByLane<usize>,
}

impl Picked {
    pub fn new() -> Self {
        Self {
            notices: Vec::with_capacity(ROOM.iter().sum()),
            spawned: ArrayVec::new(),
            turn: None,
            dropped: Default::default(),
            room: ROOM,
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.notices.clear();
        self.spawned.clear();
        (self.turn, self.room) = (None, ROOM);
    }

    /// Reads a chain back to `after`. Of the notices whose topic `concerns` the receiver, those
    /// for which there is no room or `has_credit` says no are counted as dropped.
    #[inline]
    fn read(
        &mut self,
        Receiver { log, viewer, events }: Receiver<'_>,
        (lane, chain, after): (Lane, Chain, NoticeId),
        concerns: impl Fn(&Notice) -> bool,
        mut has_credit: impl FnMut(&Notice) -> bool,
    ) {
        let mut next = log.head(lane, chain);
        while next > after {
            let Some(filed) = log.get(next) else {
                // It has expired unread. How many came before it is no longer known.
                self.dropped[lane as usize] += 1;
                return;
            };
            let (id, notice) = (std::mem::replace(&mut next, filed.previous), &filed.notice);
            if notice.except == viewer.id
                || !admits(notice.groups, viewer.groups.at(notice.tick))
                || !concerns(notice)
            {
                continue;
            }
            let lane = notice.lane_for(viewer.id) as usize;
            match notice.kind {
                NoticeKind::Spawned { child } => _ = self.spawned.try_push(child),
                NoticeKind::Event { id } if !events.contains(id) => {}
                _ if self.room[lane] > 0 && has_credit(notice) => {
                    self.room[lane] -= 1;
                    self.notices.push(id);
                }
                _ => self.dropped[lane] += 1,
            }
        }
    }
}

/// A client's place in the notice log.
pub struct Inbox {
    /// The last notice that was in the log when each sort was picked up.
    seen_addressed: NoticeId,
    seen_local: NoticeId,
    /// The tick of `seen_addressed`.
    read_at: u32,
    /// Lines of chat to everyone, and of team chat.
    chat_credit: [f32; 2],
}

impl Inbox {
    pub fn new(log: &NoticeLog, tick: u32) -> Self {
        let (seen, chat_credit) = (log.last(), [LINE_BURST; 2]);
        Self { seen_addressed: seen, seen_local: seen, read_at: tick, chat_credit }
    }

    /// The last tick in which addressed notices were picked up.
    #[inline]
    pub fn read_at(&self) -> u32 {
        self.read_at
    }

    /// Picks up what is new about another entity in view, or `all` that is known of it.
    #[inline]
    pub fn pick_up_about(
        &self,
        id: EntityId,
        all: bool,
        receiver: Receiver<'_>,
        picked: &mut Picked,
    ) {
        let log = receiver.log;
        let after = if all { log.last_expired() } else { self.seen_local };
        let concerns = |notice: &Notice| {
            notice.topic == Topic::Viewers(id) && admits(notice.seen_by, receiver.viewer.groups.now)
        };
        for lane in LOCAL_LANES.into_iter().filter(|&lane| log.has_any_after(lane, after)) {
            let mut share = 0..MAX_PER_ENTITY;
            let chain = (lane, log.viewers_chain(id), after);
            picked.read(receiver, chain, concerns, |_| share.next().is_some());
        }
    }

    /// Picks up what is new for the viewer's place, and what is cosmetic. It comes after all that
    /// is about other entities. `had_until` gives the last tick whose notices about an entity the
    /// view has picked up, or 0.
    #[inline]
    pub fn pick_up_local(
        &mut self,
        receiver: Receiver<'_>,
        had_until: impl Fn(EntityId) -> u32,
        picked: &mut Picked,
    ) {
        let Receiver { log, viewer, .. } = receiver;
        let after = std::mem::replace(&mut self.seen_local, log.last());
        let concerns = |notice: &Notice| {
            let is_in_reach = |(centre, radius): (_, f32)| viewer.origin.distance(centre) <= radius;
            let is_known = match notice.topic {
                Topic::Missed { subject, .. } => notice.tick <= had_until(subject),
                _ => false,
            };
            notice.topic.place().is_some_and(is_in_reach)
                && admits(notice.seen_by, viewer.groups.now)
                && !is_known
        };
        for lane in LOCAL_LANES.into_iter().filter(|&lane| log.has_place_after(lane, after)) {
            let grids = log.grids_with_any_after(lane, after);
            for chain in grids.flat_map(|grid| Chain::around(viewer.origin, grid)) {
                picked.read(receiver, (lane, chain, after), concerns, |_| true);
            }
        }
        if log.has_any_after(Lane::Unreliable, after) {
            let own = [Chain::player(viewer.id), log.viewers_chain(viewer.id)];
            for chain in own.into_iter().chain(Chain::of_groups(viewer.groups.now)) {
                let concerns = |notice: &Notice| notice.topic.includes(viewer.id);
                picked.read(receiver, (Lane::Unreliable, chain, after), concerns, |_| true);
            }
        }
    }

    /// Picks up what is new for the viewer wherever it is, and what it has spawned.
    #[inline]
    pub fn pick_up_addressed(
        &mut self,
        receiver: Receiver<'_>,
        (tick, seconds_per_tick): (u32, f32),
        picked: &mut Picked,
    ) {
        let Receiver { log, viewer, .. } = receiver;
        let after = std::mem::replace(&mut self.seen_addressed, log.last());
        let read_at = std::mem::replace(&mut self.read_at, tick);
        picked.turn = Some(viewer.forced_angles).filter(|angles| angles.tick > read_at);
        let earned = (tick - read_at) as f32 * seconds_per_tick * LINES_PER_SECOND;
        self.chat_credit = self.chat_credit.map(|lines| (lines + earned).min(LINE_BURST));

        let concerns = |notice: &Notice| notice.topic.includes(viewer.id);
        let own = [
            (Lane::Direct, Chain::player(viewer.id)),
            (Lane::Nearby, log.viewers_chain(viewer.id)),
        ];
        for (lane, chain) in own.into_iter().filter(|it| log.has_any_after(it.0, after)) {
            picked.read(receiver, (lane, chain, after), concerns, |_| true);
        }
        for lane in [Lane::Direct, Lane::Broadcast, Lane::Chat] {
            if !log.has_any_after(lane, after) {
                continue;
            }
            for chain in Chain::of_groups(viewer.groups.after(read_at)) {
                picked.read(receiver, (lane, chain, after), concerns, |notice| match notice.kind {
                    NoticeKind::Chat { is_team, is_talkative, .. } if lane == Lane::Chat => {
                        let credit = &mut self.chat_credit[usize::from(is_team)];
                        let has_one = *credit >= 1.0 + if is_talkative { LINES_KEPT } else { 0.0 };
                        *credit -= f32::from(has_one);
                        has_one
                    }
                    _ => true,
                });
            }
        }
    }
}
