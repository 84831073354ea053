//! Where an entity was between two snapshots.

use glam::Vec3;
use headwater_protocol::wire::entity::Entity;
use headwater_protocol::wire::snapshot::Snapshot;

/// Faster than this, in units a second, is a teleport: above `sv_maxvelocity` on all three axes.
const TELEPORT_SPEED: f32 = 6500.0;

/// An entity's place and heading.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// Its `m_vecOrigin`.
    pub origin: Vec3,
    /// Where a player looks, or how an entity whose class has angles is turned. In degrees.
    pub angles: Vec3,
}

impl Pose {
    /// Of a player, or of an entity without angles.
    pub(super) fn of(entity: &Entity) -> Option<Self> {
        Some(Self { origin: entity.origin()?, angles: entity.eye_angles().unwrap_or_default() })
    }
}

/// The short way round from one set of angles to another.
pub(super) fn turn_between(from: Vec3, to: Vec3) -> Vec3 {
    (to - from + 180.0).rem_euclid(Vec3::splat(360.0)) - 180.0
}

/// Of the entity that has `index` in the first of `snapshots`, which go back in time. `None` if it
/// has no origin.
pub(super) fn pose_at<'a>(
    snapshots: impl Iterator<Item = &'a Snapshot> + Clone,
    index: u16,
    (tick, tick_interval): (f64, f32),
    pose_of: impl Fn(&Entity) -> Option<Pose>,
) -> Option<Pose> {
    let serial = snapshots.clone().next()?.get(index)?.serial();
    // Going back ends where the entity entered the view, or the index had another owner.
    let mut sightings = snapshots.map_while(|snapshot| {
        let entity = snapshot.get(index).filter(|entity| entity.serial() == serial)?;
        Some((f64::from(snapshot.tick), entity))
    });
    let mut after = sightings.next()?;
    for before in sightings {
        if after.0 <= tick {
            break;
        }
        if before.0 <= tick {
            let (from, to, ticks) = (pose_of(before.1)?, pose_of(after.1)?, after.0 - before.0);
            if from.origin.distance(to.origin) > TELEPORT_SPEED * tick_interval * ticks as f32 {
                return Some(from);
            }
            let share = ((tick - before.0) / ticks) as f32;
            let turn = turn_between(from.angles, to.angles);
            let origin = from.origin.lerp(to.origin, share);
            return Some(Pose { origin, angles: from.angles + turn * share });
        }
        after = before;
    }
    pose_of(after.1)
}
