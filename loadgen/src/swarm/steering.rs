//! Where a bot runs and when it fires.
//!
//! A bot knows no map. It runs like a billiard ball, which in time covers any connected floor
//! evenly, and weaves about its heading so that it is always turning. It finds a wall by noticing
//! that it has stopped, or is sliding in another direction than it faces.

use std::time::Duration;

use fastrand::Rng;
use glam::{Vec2, Vec3};
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

/// More than any game's top speed; the server clamps it.
const FORWARD_SPEED: f32 = 450.0;
const SHOT_INTERVAL_S: f32 = 2.0;
const WEAVE_DEGREES: f32 = 20.0;
const WEAVE_PERIOD_S: f32 = 2.0;
/// A bot's motion is sampled over this long.
const SAMPLE_S: f32 = 0.2;
/// The time that it takes to pick up a new heading.
const SETTLE_S: f32 = 0.3;
const STOPPED_SPEED: f32 = 90.0;
/// Any faster was a respawn or a teleporter.
const TELEPORT_SPEED: f32 = 1200.0;
/// The weave alone never takes a sample this far off the heading.
const DEFLECTED_DEGREES: f32 = 24.0;
/// Nor does it leave two samples this parallel.
const STRAIGHT_DEGREES: f32 = 0.05;
const CROWD_RADIUS: f32 = 512.0;
/// A bot that is about to pass this turns back, towards some point within the inner radius.
const TURN_BACK_RADIUS: f32 = 460.0;
const INNER_RADIUS: f32 = 340.0;

/// The settings that all bots steer by.
#[derive(Clone, Copy)]
pub struct SteeringSettings {
    tick_s: f32,
    /// In commands.
    sample: u32,
    settle: u32,
    /// Where to gather, in a crowd.
    spot: Option<Vec2>,
    pub fire_rockets: bool,
}

impl SteeringSettings {
    pub fn new(tick: Duration, spot: Option<Vec2>) -> Self {
        let tick_s = tick.as_secs_f32();
        let [sample, settle] =
            [SAMPLE_S, SETTLE_S].map(|seconds| (seconds / tick_s).round() as u32);
        Self { tick_s, sample, settle, spot, fire_rockets: false }
    }
}

/// A bot's motion over the last sample.
pub struct MotionSample {
    pub speed: f32,
    pub at_spot: bool,
}

pub struct Steering {
    random: Rng,
    /// In degrees, as is the direction of the last sample.
    heading: f32,
    last_direction: f32,
    /// From 0 to 1.
    weave_phase: f32,
    until_shot_s: f32,
    /// From its first shot on it holds the second trigger, so bots fire at different times.
    has_shot: bool,
    /// Where the present sample began, and after which command.
    sample_start: Option<(u32, Vec2)>,
    /// Samples that begin before this command still show an earlier heading.
    settled_at: u32,
    /// Samples for which to ignore the spot, so as to get round an obstacle.
    detour: u8,
    jump: bool,
}

impl Steering {
    pub fn new(mut random: Rng) -> Self {
        Self {
            heading: random.f32() * 360.0,
            last_direction: 0.0,
            weave_phase: random.f32(),
            until_shot_s: random.f32() * SHOT_INTERVAL_S,
            has_shot: false,
            sample_start: None,
            settled_at: 0,
            detour: 0,
            jump: false,
            random,
        }
    }

    /// The input for the next tick, without its number and time.
    #[inline]
    pub fn next_command(&mut self, settings: &SteeringSettings) -> UserCommand {
        self.weave_phase += settings.tick_s / WEAVE_PERIOD_S;
        if self.weave_phase >= 1.0 {
            self.weave_phase -= 1.0;
        }
        let weave = ((self.weave_phase - 0.5).abs() * 4.0 - 1.0) * WEAVE_DEGREES;

        let mut held = buttons::FORWARD;
        self.until_shot_s -= settings.tick_s;
        if self.until_shot_s < 0.0 {
            self.until_shot_s += SHOT_INTERVAL_S;
            self.has_shot = true;
            held |= buttons::ATTACK;
        }
        // The weapon reloads for a second, so a press each second would often come a tick early.
        if settings.fire_rockets && self.has_shot {
            held |= buttons::ATTACK2;
        }
        if std::mem::take(&mut self.jump) {
            held |= buttons::JUMP;
        }
        UserCommand {
            angles: Vec3::new(0.0, self.heading + weave, 0.0),
            movement: Vec3::new(FORWARD_SPEED, 0.0, 0.0),
            buttons: held,
            ..UserCommand::default()
        }
    }

    /// The bot is dead, or in another level: its last position no longer applies.
    pub fn forget_position(&mut self) {
        (self.sample_start, self.settled_at) = (None, 0);
    }

    /// Takes the position after command `acked`, with `in_flight` later ones sent. Commands are the
    /// clock here, so that neither latency nor a slow server looks like a wall.
    #[inline]
    pub fn observe(
        &mut self,
        settings: &SteeringSettings,
        acked: u32,
        in_flight: u32,
        at: Vec2,
    ) -> Option<MotionSample> {
        let (began, from) = *self.sample_start.get_or_insert((acked, at));
        let commands = acked.wrapping_sub(began);
        if commands < settings.sample {
            return None;
        }
        self.sample_start = Some((acked, at));
        let velocity = (at - from) / (commands as f32 * settings.tick_s);
        let speed = Some(velocity.length()).filter(|&speed| speed < TELEPORT_SPEED)?;

        let rebound = self.rebound(velocity, began >= self.settled_at);
        let homing = settings.spot.and_then(|spot| {
            let ahead = velocity * (in_flight as f32 + settings.sample as f32) * settings.tick_s;
            self.homing(spot - at, ahead, rebound)
        });
        if let Some(heading) = homing.or(rebound) {
            self.heading = heading.rem_euclid(360.0);
            self.settled_at = acked.saturating_add(in_flight).saturating_add(settings.settle);
        }
        let at_spot = settings.spot.is_some_and(|spot| spot.distance(at) <= CROWD_RADIUS);
        Some(MotionSample { speed, at_spot })
    }

    /// A new heading, if the last sample ran into something.
    fn rebound(&mut self, velocity: Vec2, settled: bool) -> Option<f32> {
        let direction = velocity.to_angle().to_degrees();
        let curve = turn_between(std::mem::replace(&mut self.last_direction, direction), direction);
        let deflection = turn_between(self.heading, direction);
        if !settled {
            None
        } else if velocity.length() < STOPPED_SPEED {
            // Sometimes jump instead, in case the obstacle is low.
            self.jump = self.random.u8(..8) == 0;
            Some(if self.jump { self.heading } else { self.heading + 180.0 + self.scatter(75.0) })
        } else if deflection.abs() > DEFLECTED_DEGREES || curve.abs() < STRAIGHT_DEGREES {
            // The bot slides along a wall. Reflect its heading off the wall, steeply enough that
            // the weave does not bring it back.
            let departure = deflection.abs().max(1.5 * WEAVE_DEGREES) + self.scatter(10.0);
            Some(direction + departure.copysign(deflection))
        } else {
            None
        }
    }

    /// A new heading, if the bot would otherwise leave the crowd or miss it.
    fn homing(&mut self, to_spot: Vec2, ahead: Vec2, rebound: Option<f32>) -> Option<f32> {
        if rebound.is_some() && to_spot.length() > CROWD_RADIUS {
            self.detour = self.random.u8(3..12);
        }
        self.detour = self.detour.saturating_sub(1);
        let to_spot = to_spot - ahead;
        if self.detour > 0 || to_spot.length() < TURN_BACK_RADIUS {
            return None;
        }
        let bearing = to_spot.to_angle().to_degrees();
        let leeway = (INNER_RADIUS / to_spot.length()).asin().to_degrees();
        let heading = rebound.unwrap_or(self.heading);
        (turn_between(heading, bearing).abs() > leeway).then(|| bearing + self.scatter(leeway))
    }

    fn scatter(&mut self, most: f32) -> f32 {
        (self.random.f32() * 2.0 - 1.0) * most
    }
}

/// From -180 to 180 degrees.
fn turn_between(from: f32, to: f32) -> f32 {
    (to - from + 180.0).rem_euclid(360.0) - 180.0
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use headwater_physics::map::Map;
    use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood};

    use super::*;

    /// Runs bots on the server's own movement code, their view two commands behind. Returns each
    /// sample after the first 30 seconds of 60, and where it ended.
    fn samples(
        map: &Map,
        bots: usize,
        tick_ms: u64,
        spot: Option<Vec2>,
    ) -> Vec<(MotionSample, Vec2)> {
        let settings = SteeringSettings::new(Duration::from_millis(tick_ms), spot);
        let (ticks, mut samples) = (60_000 / tick_ms as u32, Vec::new());
        for (bot, spawn) in map.spawn_points().iter().cycle().take(bots).enumerate() {
            let mut steering = Steering::new(Rng::with_seed(bot as u64));
            let mut state = MoveState::default();
            state.origin = spawn.origin;
            let (mut nearby, mut in_flight) = (Neighbourhood::default(), VecDeque::new());
            for number in 1..ticks {
                let command = steering.next_command(&settings);
                movement::run(
                    &mut state,
                    &command,
                    &MoveSettings::default(),
                    settings.tick_s,
                    map,
                    &mut nearby,
                );
                in_flight.push_back((number, state.origin.truncate()));
                if let Some((acked, at)) = in_flight.pop_front_if(|_| number > 2) {
                    let sample =
                        steering.observe(&settings, acked, 2, at).filter(|_| number > ticks / 2);
                    samples.extend(sample.map(|sample| (sample, at)));
                }
            }
        }
        samples
    }

    fn mean(samples: &[(MotionSample, Vec2)], value: impl Fn(&MotionSample) -> f32) -> f32 {
        samples.iter().map(|(sample, _)| value(sample)).sum::<f32>() / samples.len() as f32
    }

    #[test]
    fn bots_keep_running_and_cover_the_map_evenly() {
        for (name, tick_ms) in [("arena", 15), ("arena", 100), ("plains", 100)] {
            let map = Map::builtin(name).unwrap();
            let samples = samples(&map, 600, tick_ms, None);
            let speed = mean(&samples, |sample| sample.speed);
            assert!(speed > 300.0, "{name} at {tick_ms} ms: {speed}");

            let (low, high) = (map.bounds().0.truncate(), map.bounds().1.truncate());
            let mut visits = [0.0; 16];
            for (_, at) in &samples {
                let cell = ((at - low) / (high - low) * 4.0).as_uvec2();
                visits[(cell.y * 4 + cell.x) as usize] += 16.0 / samples.len() as f32;
            }
            assert!(visits.iter().all(|share| (0.7..1.35).contains(share)), "{name}: {visits:.2?}");
        }
    }

    #[test]
    fn a_crowd_gathers_and_keeps_moving() {
        for (tick_ms, spot) in [(15, Vec2::ZERO), (100, Vec2::ZERO), (15, Vec2::new(900.0, -700.0))]
        {
            let samples = samples(&Map::builtin("arena").unwrap(), 200, tick_ms, Some(spot));
            let at_spot = mean(&samples, |sample| f32::from(sample.at_spot));
            let speed = mean(&samples, |sample| sample.speed);
            assert!(at_spot > 0.97 && speed > 220.0, "{tick_ms} ms at {spot}: {at_spot}, {speed}");
        }
    }

    #[test]
    fn every_command_turns_and_level_shots_are_staggered_two_seconds_apart() {
        let settings = SteeringSettings::new(Duration::from_millis(10), None);
        let mut first_shots = std::collections::HashSet::new();
        for seed in 0..100 {
            let mut steering = Steering::new(Rng::with_seed(seed));
            let commands: Vec<_> = (0..2000).map(|_| steering.next_command(&settings)).collect();
            let turns = commands
                .windows(2)
                .filter(|pair| (pair[0].angles.y - pair[1].angles.y).abs() > 0.3);
            assert!(turns.count() > 1950 && commands.iter().all(|command| command.angles.x == 0.0));
            let fires = |command: &UserCommand| command.buttons & buttons::ATTACK != 0;
            assert_eq!(commands.iter().filter(|command| fires(command)).count(), 10);
            first_shots.insert(commands.iter().position(fires));
        }
        assert!(first_shots.len() > 60);
    }
}
