//! One distant player's smooth path through its rare, coarse samples.
//!
//! Between samples it moves on at its last speed. A new sample does not move it at once: the
//! difference becomes a [`Correction`], which dies away. All times are seconds of the server's.

use glam::Vec3;

use super::interpolation::{Pose, turn_between};

/// Samples closer in time than this are too coarse to take a speed from.
const MIN_BASELINE: f32 = 0.1;
/// It stops this long after its last sample.
const MAX_EXTRAPOLATION: f32 = 0.5;
const CORRECTION_TIME: f32 = 0.25;
/// A move faster than this, by more than the slack, is a teleport and is not smoothed.
const TELEPORT_SPEED: f32 = 1000.0;
const TELEPORT_SLACK: f32 = 64.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub time: f64,
    pub pose: Pose,
}

impl Sample {
    fn seconds_to(&self, time: f64) -> f32 {
        (time - self.time) as f32
    }

    fn is_teleport_to(&self, next: &Self) -> bool {
        let reach = TELEPORT_SPEED * self.seconds_to(next.time).abs() + TELEPORT_SLACK;
        self.pose.origin.distance(next.pose.origin) > reach
    }
}

/// What is added to a pose so that it goes on from where the player was drawn.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Correction {
    since: f64,
    offset: Vec3,
    turn: Vec3,
}

impl Correction {
    fn new(drawn: Pose, pose: Pose, since: f64) -> Self {
        let turn = turn_between(pose.angles, drawn.angles);
        Self { since, offset: drawn.origin - pose.origin, turn }
    }

    pub fn apply(&self, pose: Pose, time: f64) -> Pose {
        let left = 1.0 - ((time - self.since) as f32 / CORRECTION_TIME).clamp(0.0, 1.0);
        Pose { origin: pose.origin + self.offset * left, angles: pose.angles + self.turn * left }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Track {
    pub newest: Sample,
    pub tag: u8,
    /// The earlier sample that the velocity is measured from.
    baseline: Sample,
    velocity: Vec3,
    correction: Correction,
}

impl Track {
    pub fn new(sample: Sample, tag: u8) -> Self {
        let (velocity, correction) = Default::default();
        Self { newest: sample, baseline: sample, tag, velocity, correction }
    }

    /// Takes a sample that arrives while `drawn_time` is being drawn.
    pub fn add(&mut self, sample: Sample, drawn_time: f64) {
        if self.newest.is_teleport_to(&sample) {
            return *self = Self::new(sample, self.tag);
        }
        let is_apart = self.newest.seconds_to(sample.time) >= MIN_BASELINE;
        let baseline = if is_apart { self.newest } else { self.baseline };
        self.go_on(self.pose_at(drawn_time), drawn_time, [baseline, sample]);
    }

    /// Goes on from the pose `drawn` at `drawn_time`, along the line through two samples.
    pub fn go_on(&mut self, drawn: Pose, drawn_time: f64, [baseline, newest]: [Sample; 2]) {
        let (seconds, way) =
            (baseline.seconds_to(newest.time), newest.pose.origin - baseline.pose.origin);
        // A jump or a fall is over before the next sample, so height is not extrapolated.
        let has_speed = seconds > 0.0 && !baseline.is_teleport_to(&newest);
        self.velocity = if has_speed { way.with_z(0.0) / seconds } else { Vec3::ZERO };
        (self.baseline, self.newest, self.correction) = (baseline, newest, Correction::default());
        self.correction = Correction::new(drawn, self.pose_at(drawn_time), drawn_time);
    }

    /// What makes the player go on from this track as it enters the near view with `first`.
    pub fn hand_over(&self, first: Sample, drawn_time: f64) -> Correction {
        if self.newest.is_teleport_to(&first) {
            return Correction::default();
        }
        Correction::new(self.pose_at(drawn_time), first.pose, drawn_time)
    }

    pub fn pose_at(&self, time: f64) -> Pose {
        let seconds = self.newest.seconds_to(time).clamp(-MAX_EXTRAPOLATION, MAX_EXTRAPOLATION);
        let origin = self.newest.pose.origin + self.velocity * seconds;
        self.correction.apply(Pose { origin, ..self.newest.pose }, time)
    }
}
