//! Whether the players that a client ought to see are the ones that it sees.
//!
//! Each bot is told its own true position, so the generator knows the whole world. About every
//! 50 ms of server time is a *survey*: every bot notes where it is, and each sampled bot keeps a
//! copy of its view. One survey later, when all have reported, it is checked by brute force.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use glam::Vec3;

use crate::measure::Counters;

const SURVEY_INTERVAL: Duration = Duration::from_millis(50);
/// Surveys kept. A bot that missed one is placed by the one before.
const SURVEYS: usize = 4;
const NEAREST: usize = 16;
/// How long somebody has to be among the nearest before they must be in view, and named.
const IN_VIEW_AFTER: Duration = Duration::from_millis(250);
const NAMED_AFTER: Duration = Duration::from_secs(1);
/// Covers the rounding of positions, on the wire and here.
const TOLERANCE: f32 = 2.0;
/// How far a position from another tick may be off, in units a second.
const TOP_SPEED: f32 = 400.0;

/// The server's ticks, grouped into surveys.
#[derive(Clone, Copy)]
pub struct SurveySchedule {
    tick: Duration,
    ticks_per_survey: u32,
}

impl SurveySchedule {
    pub fn new(tick: Duration) -> Self {
        Self { tick, ticks_per_survey: SURVEY_INTERVAL.div_duration_f64(tick).ceil() as u32 }
    }

    #[inline]
    pub fn survey(&self, tick: u32) -> u32 {
        tick / self.ticks_per_survey
    }
}

/// Where all bots were in the last few surveys. Workers share it.
pub struct Positions {
    /// By bot: x, y and z in half units and the tick, 16 bits each. Zero is nobody.
    rows: [Box<[AtomicU64]>; SURVEYS],
}

impl Positions {
    pub fn new(bots: usize) -> Self {
        Self { rows: std::array::from_fn(|_| (0..bots).map(|_| AtomicU64::new(0)).collect()) }
    }

    fn row(&self, survey: u32) -> &[AtomicU64] {
        &self.rows[survey as usize % SURVEYS]
    }

    #[inline]
    pub fn note(&self, survey: u32, bot: usize, tick: u32, origin: Vec3) {
        let [x, y, z] = origin.to_array().map(|axis| u64::from((axis * 2.0) as i16 as u16));
        self.row(survey)[bot].store(x | y << 16 | z << 32 | u64::from(tick) << 48, Relaxed);
    }

    pub fn forget(&self, bot: usize) {
        self.rows.iter().for_each(|row| row[bot].store(0, Relaxed));
    }

    /// Each bot that was about at `tick`: its number, its position, and how many ticks off that is.
    fn around(
        &self,
        surveys: SurveySchedule,
        tick: u32,
    ) -> impl Iterator<Item = (usize, Vec3, u16)> {
        let read = move |entry: &AtomicU64| {
            let entry = entry.load(Relaxed);
            let ticks_off = ((entry >> 48) as i16).wrapping_sub(tick as i16).unsigned_abs();
            let origin =
                Vec3::from([0, 16, 32].map(|shift| f32::from((entry >> shift) as i16) / 2.0));
            (entry != 0 && u32::from(ticks_off) < 2 * surveys.ticks_per_survey)
                .then_some((origin, ticks_off))
        };
        let survey = surveys.survey(tick);
        let rows = self.row(survey).iter().zip(self.row(survey.wrapping_sub(1)));
        rows.enumerate().filter_map(move |(bot, (present, earlier))| {
            let (origin, ticks_off) = read(present).or_else(|| read(earlier))?;
            Some((bot, origin, ticks_off))
        })
    }
}

/// Another player, as a client sees it.
#[derive(Clone, Copy)]
pub struct SeenPlayer {
    pub origin: Vec3,
    pub name: SeenName,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SeenName {
    NotYet,
    Bot(usize),
    Other,
}

impl SeenName {
    pub fn for_bot(bot: usize) -> String {
        format!("bot{bot}")
    }

    /// A server may put something in front of a name that is taken.
    pub fn read(name: Option<&str>) -> Self {
        let bot = |name: &str| name.rsplit_once("bot")?.1.parse().ok();
        name.map_or(Self::NotYet, |name| bot(name).map_or(Self::Other, Self::Bot))
    }
}

#[derive(Clone, Copy)]
struct Neighbour {
    bot: usize,
    origin: Vec3,
    ticks_off: u16,
    distance_squared: f32,
    /// The tick since which it has been among the nearest.
    since: u32,
}

/// One sampled bot's check of its own view.
#[derive(Default)]
pub struct ViewChecker {
    /// The tick and own position that go with `view`.
    kept: Option<(u32, Vec3)>,
    view: Vec<SeenPlayer>,
    nearest: Vec<Neighbour>,
    previous: Vec<Neighbour>,
}

impl ViewChecker {
    pub fn keep(&mut self, tick: u32, origin: Vec3, view: impl Iterator<Item = SeenPlayer>) {
        self.kept = Some((tick, origin));
        self.view.clear();
        self.view.extend(view);
    }

    /// Checks the view that was kept last.
    pub fn check(
        &mut self,
        own: usize,
        positions: &Positions,
        surveys: SurveySchedule,
        counters: &mut Counters,
    ) {
        let Some((tick, origin)) = self.kept.take() else { return };
        self.find_nearest(
            tick,
            origin,
            positions.around(surveys, tick).filter(|other| other.0 != own),
        );
        counters.views += 1;
        counters.players_in_views += self.view.len() as u64;
        for neighbour in &self.nearest {
            let reach =
                TOLERANCE + TOP_SPEED * surveys.tick.as_secs_f32() * f32::from(neighbour.ticks_off);
            let is_seen_as = |name| {
                self.view.iter().any(|seen| {
                    seen.name == name && seen.origin.distance(neighbour.origin) <= reach
                })
            };
            let named = is_seen_as(SeenName::Bot(neighbour.bot));
            let near_for = surveys.tick * tick.saturating_sub(neighbour.since);
            if near_for >= IN_VIEW_AFTER {
                counters.neighbours += 1;
                counters.neighbours_in_view += u64::from(named || is_seen_as(SeenName::NotYet));
            }
            if near_for >= NAMED_AFTER {
                counters.old_neighbours += 1;
                counters.old_neighbours_named += u64::from(named);
            }
        }
    }

    fn find_nearest(
        &mut self,
        tick: u32,
        centre: Vec3,
        others: impl Iterator<Item = (usize, Vec3, u16)>,
    ) {
        std::mem::swap(&mut self.nearest, &mut self.previous);
        self.nearest.clear();
        let mut farthest = f32::INFINITY;
        for (bot, origin, ticks_off) in others {
            let distance_squared = centre.distance_squared(origin);
            if distance_squared < farthest {
                let since =
                    self.previous.iter().find(|old| old.bot == bot).map_or(tick, |old| old.since);
                let place = self
                    .nearest
                    .partition_point(|other| other.distance_squared <= distance_squared);
                self.nearest
                    .insert(place, Neighbour { bot, origin, ticks_off, distance_squared, since });
                self.nearest.truncate(NEAREST);
                farthest =
                    self.nearest.get(NEAREST - 1).map_or(farthest, |last| last.distance_squared);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bots stand in a row for two seconds, and bot 0 sees them as `seen_as` says.
    fn check_view(seen_as: impl Fn(usize, Vec3) -> Option<SeenPlayer>) -> Counters {
        let (surveys, positions) =
            (SurveySchedule::new(Duration::from_millis(50)), Positions::new(100));
        let place = |bot: usize| Vec3::new(bot as f32 * 10.0, -300.0, 0.0);
        let (mut checker, mut counters) = (ViewChecker::default(), Counters::default());
        for tick in 65_520..=65_560 {
            (0..100).for_each(|bot| positions.note(surveys.survey(tick), bot, tick, place(bot)));
            checker.check(0, &positions, surveys, &mut counters);
            checker.keep(tick, place(0), (1..100).filter_map(|bot| seen_as(bot, place(bot))));
        }
        assert_eq!((counters.neighbours, counters.old_neighbours), (35 * 16, 20 * 16));
        counters
    }

    fn in_view_and_named(seen_as: impl Fn(usize, Vec3) -> Option<SeenPlayer>) -> (u64, u64) {
        let counters = check_view(seen_as);
        (counters.neighbours_in_view / 35, counters.old_neighbours_named / 20)
    }

    #[test]
    fn only_the_right_player_in_the_right_place_counts() {
        let seen = |origin, name| Some(SeenPlayer { origin, name });
        assert_eq!(in_view_and_named(|bot, at| seen(at, SeenName::Bot(bot))), (16, 16));
        assert_eq!(
            in_view_and_named(|bot, at| seen(at, SeenName::Bot(bot)).filter(|_| bot > 4)),
            (12, 12)
        );
        assert_eq!(in_view_and_named(|_, at| seen(at, SeenName::NotYet)), (16, 0));
        assert_eq!(in_view_and_named(|bot, at| seen(at, SeenName::Bot(bot + 1))), (0, 0));
        assert_eq!(
            in_view_and_named(|bot, at| seen(at + Vec3::Y * 5.0, SeenName::Bot(bot))),
            (0, 0)
        );
    }
}
