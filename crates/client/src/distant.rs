//! The players beyond the near view, and their crossing between the two layers.
//!
//! Blocks are the same for all clients, so they also hold the players who are in view. Those have a
//! track like the others, which is shown only while they are out of view.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use glam::Vec3;
use headwater_protocol::wire::distant::{Block, DistantMessage, NearIds};
use headwater_protocol::wire::snapshot::Snapshot;

use super::interpolation::{self, Pose};
use super::track::{Correction, Sample, Track};

/// A player who has had no sample for this many seconds begins to fade, and for this many is gone.
const FADING_AFTER: f32 = 1.5;
const GONE_AFTER: f32 = 2.0;
/// The speed of one who leaves the view is taken from its last this many seconds in it.
const LEAVING_BASELINE: f64 = 0.1;

/// A player beyond the near view.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DistantPlayer {
    /// The number by which game events name the player.
    pub user_id: u32,
    /// Smoothed from a few samples a second, each true to 4 units and 3 degrees of yaw.
    pub pose: Pose,
    /// What the game says of the player, such as its team.
    pub tag: u8,
    /// How old the newest sample is.
    pub age: Duration,
    /// 1, until the age is 1.5 s. At 2 s it reaches 0, and the player is no longer listed.
    pub opacity: f32,
}

/// The latest snapshots, and the timing that goes with them.
#[derive(Clone, Copy)]
pub(super) struct Timeline<'a> {
    pub history: &'a VecDeque<Snapshot>,
    pub tick_interval: f32,
    /// How far behind the latest snapshot the client draws.
    pub delay: Duration,
}

impl Timeline<'_> {
    fn time_of(&self, tick: f64) -> f64 {
        tick * f64::from(self.tick_interval)
    }

    fn latest(&self) -> f64 {
        self.time_of(self.history.back().map_or(0, |snapshot| snapshot.tick).into())
    }

    fn drawn(&self) -> f64 {
        self.latest() - self.delay.as_secs_f64()
    }

    /// An entity's pose, as if the newest `skipped` snapshots had not come.
    fn sample(&self, index: u8, time: f64, skipped: usize) -> Option<Sample> {
        let snapshots = self.history.iter().rev().skip(skipped);
        let tick = time / f64::from(self.tick_interval);
        let pose =
            interpolation::pose_at(snapshots, index.into(), (tick, self.tick_interval), Pose::of)?;
        Some(Sample { time, pose })
    }
}

#[derive(Debug)]
struct NearPlayer {
    user_id: u16,
    /// Eases it in from where it was drawn as a distant one.
    correction: Correction,
}

/// User ids and entity indices bound its tables.
#[derive(Debug, Default)]
pub(super) struct DistantLayer {
    limit: u16,
    tracks: BTreeMap<u16, Track>,
    /// By entity index.
    near: BTreeMap<u8, NearPlayer>,
    /// The index and user id of those who left the view with the latest snapshot.
    leavers: Vec<(u8, u16)>,
    swept_at: f64,
}

impl DistantLayer {
    /// Call it after each snapshot, and before the messages that follow that.
    pub fn handle_snapshot(&mut self, timeline: Timeline<'_>) {
        let Some(snapshot) = timeline.history.back() else { return };
        self.leavers.clear();
        for (index, near) in self.near.extract_if(.., |&it, _| snapshot.get(it.into()).is_none()) {
            self.leavers.push((index, near.user_id));
            if let Some(track) = self.tracks.get_mut(&near.user_id) {
                take_over(track, (index, &near), timeline);
            }
        }
        let drawn = timeline.drawn();
        if (drawn - self.swept_at).abs() > 1.0 {
            self.tracks.retain(|_, track| drawn - track.newest.time < GONE_AFTER.into());
            self.swept_at = drawn;
        }
    }

    pub fn handle_message(&mut self, message: DistantMessage<'_>, timeline: Timeline<'_>) {
        match message {
            DistantMessage::NearIds { limit: 0, .. } => *self = Self::default(),
            DistantMessage::NearIds { limit, ids } => {
                self.limit = limit;
                self.handle_ids(ids, timeline);
            }
            DistantMessage::Block(block) => self.handle_block(block, timeline),
        }
    }

    fn handle_ids(&mut self, ids: NearIds<'_>, timeline: Timeline<'_>) {
        for (index, user_id) in ids {
            if user_id == 0 {
                if let Some((_, gone)) = self.leavers.iter().find(|&&(left, _)| left == index) {
                    self.tracks.remove(gone);
                }
            } else if self.user_id(index.into()) != Some(user_id) {
                let drawn = timeline.drawn();
                let first = timeline.sample(index, drawn, 0);
                let correction = self.tracks.get(&user_id).zip(first).map(|(track, first)| {
                    track.hand_over(Sample { time: timeline.latest(), ..first }, drawn)
                });
                let correction = correction.unwrap_or_default();
                self.near.insert(index, NearPlayer { user_id, correction });
            }
        }
    }

    fn handle_block(&mut self, block: Block<'_>, timeline: Timeline<'_>) {
        let (time, drawn) = (timeline.latest(), timeline.drawn());
        for record in block {
            let pose = Pose { origin: record.origin(), angles: Vec3::Y * record.yaw_degrees() };
            let sample = Sample { time, pose };
            self.tracks
                .entry(record.user_id)
                .and_modify(|track| track.add(sample, drawn))
                .or_insert_with(|| Track::new(sample, record.tag))
                .tag = record.tag;
        }
    }

    pub fn user_id(&self, index: u16) -> Option<u16> {
        self.near_player(index).map(|near| near.user_id)
    }

    /// The pose to draw for the entity `index`, which the snapshots have at `pose`.
    pub fn eased_in(&self, index: u16, pose: Pose, time: f64) -> Pose {
        self.near_player(index).map_or(pose, |near| near.correction.apply(pose, time))
    }

    fn near_player(&self, index: u16) -> Option<&NearPlayer> {
        self.near.get(&index.try_into().ok()?)
    }

    /// The nearest to `centre` first.
    pub fn players_at(&self, time: f64, centre: Vec3) -> Vec<DistantPlayer> {
        let mut near: Vec<_> = self.near.values().map(|near| near.user_id).collect();
        near.sort_unstable();
        let out_of_view = self.tracks.iter().filter(|(id, _)| near.binary_search(id).is_err());
        let mut players = Vec::with_capacity(self.tracks.len());
        players.extend(out_of_view.filter_map(|(&user_id, track)| {
            let age = ((time - track.newest.time) as f32).max(0.0);
            (age < GONE_AFTER).then(|| DistantPlayer {
                user_id: user_id.into(),
                pose: track.pose_at(time),
                tag: track.tag,
                age: Duration::from_micros((age * 1e6) as u64),
                opacity: ((GONE_AFTER - age) / (GONE_AFTER - FADING_AFTER)).min(1.0),
            })
        }));
        let distance = |it: &DistantPlayer| it.pose.origin.distance_squared(centre).to_bits();
        let limit = usize::from(self.limit);
        if players.len() > limit {
            // One who has respawned far away must not keep out one who is really there.
            let overdue = overdue_age(&mut players);
            players.select_nth_unstable_by_key(limit, |it| (it.age > overdue, distance(it)));
            players.truncate(limit);
        }
        players.sort_by_cached_key(distance);
        players
    }
}

/// The age at which a player has probably missed its last two turns. The median age is a little
/// under half the time between two turns.
fn overdue_age(players: &mut [DistantPlayer]) -> Duration {
    const LEAST: Duration = Duration::from_millis(550);
    let median = players.select_nth_unstable_by_key(players.len() / 2, |it| it.age).1.age;
    (median * 4).clamp(LEAST, Duration::from_secs_f32(FADING_AFTER))
}

/// Has `track` go on from where the near view has just lost its player.
fn take_over(
    track: &mut Track,
    (index, near): (u8, &NearPlayer),
    timeline: Timeline<'_>,
) -> Option<()> {
    let last = timeline.time_of(timeline.history.iter().nth_back(1)?.tick.into());
    let [baseline, newest, drawn] = [last - LEAVING_BASELINE, last, timeline.drawn()]
        .map(|time| timeline.sample(index, time, 1));
    let Sample { time, pose } = drawn?;
    track.go_on(near.correction.apply(pose, time), time, [baseline?, newest?]);
    Some(())
}
