//! Whether the players that a client ought to see are the ones that it sees.
//!
//! In each survey, every sampled bot keeps a copy of its view. One survey later, when all bots have
//! noted where they were, it is checked by brute force.
//!
//! Other players than this generator's are known only from the view itself. They are never missed,
//! but they take their places among the nearest.

use std::collections::HashMap;
use std::time::Duration;

use glam::Vec3;

use super::survey::{Positions, SurveySchedule};
use crate::measure::Counters;

const NEAREST: usize = 16;
/// How long somebody has to be among the nearest before they must be in view, and named.
const IN_VIEW_AFTER: Duration = Duration::from_millis(250);
const NAMED_AFTER: Duration = Duration::from_secs(1);
/// A member of a view is near if it has been among this many nearest, within this time.
const NEAR_RANK: usize = 128;
const NEAR_WITHIN: Duration = Duration::from_secs(2);
/// Covers the rounding of positions, on the wire and here.
const TOLERANCE: f32 = 2.0;
/// How far a position from another tick may be off, in units a second.
const TOP_SPEED: f32 = 400.0;
/// Every generator has a `bot7`. One that is seen farther than this from ours is another's.
const NAMESAKE_DISTANCE: f32 = 64.0;
/// Stands for any player that is not one of ours.
const STRANGER: usize = usize::MAX;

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

    /// A server puts something before or after a name that is taken.
    pub fn read(name: Option<&str>) -> Self {
        let bot = |name: &str| name.rsplit_once("bot")?.1.split(' ').next()?.parse().ok();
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

impl Neighbour {
    fn is_at(&self, seen: &SeenPlayer, surveys: SurveySchedule) -> bool {
        let drift = TOP_SPEED * surveys.tick.as_secs_f32() * f32::from(self.ticks_off);
        seen.origin.distance(self.origin) <= TOLERANCE + drift
    }
}

/// One sampled bot's check of its own view.
#[derive(Default)]
pub struct ViewChecker {
    /// The tick and own position that go with `view`.
    kept: Option<(u32, Vec3)>,
    view: Vec<SeenPlayer>,
    nearest: Vec<Neighbour>,
    previous: Vec<Neighbour>,
    /// Every other bot in the tick that is being checked, and the strangers in view.
    others: Vec<Neighbour>,
    /// Which bot each player in `view` is, or [`STRANGER`].
    members: Vec<usize>,
    /// By bot: the last tick in which it was among the [`NEAR_RANK`] nearest.
    last_near: HashMap<usize, u32>,
    first_checked: Option<u32>,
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
        let neighbour = |(bot, at, ticks_off): (usize, Vec3, u16)| Neighbour {
            bot,
            origin: at,
            ticks_off,
            distance_squared: origin.distance_squared(at),
            since: tick,
        };
        self.others.clear();
        self.others
            .extend(positions.around(surveys, tick).filter(|other| other.0 != own).map(neighbour));
        self.members.clear();
        self.members.extend(self.view.iter().map(|seen| identify(seen, &self.others, surveys)));
        let strangers = self.view.iter().zip(&self.members).filter(|&(_, &bot)| bot == STRANGER);
        self.others.extend(strangers.map(|(seen, _)| neighbour((STRANGER, seen.origin, 0))));

        self.find_nearest(tick);
        self.check_members(tick, surveys, counters);
        counters.views += 1;
        counters.players_in_views += self.view.len() as u64;
        for neighbour in &self.nearest {
            let is_seen_as = |name| {
                self.view.iter().any(|seen| seen.name == name && neighbour.is_at(seen, surveys))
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

    fn find_nearest(&mut self, tick: u32) {
        let near = bring_forward(&mut self.others, NEAR_RANK);
        self.last_near.extend(near.iter().map(|other| (other.bot, tick)));

        std::mem::swap(&mut self.nearest, &mut self.previous);
        self.nearest.clear();
        for other in bring_forward(near, NEAREST).iter().filter(|it| it.bot != STRANGER) {
            let before = self.previous.iter().find(|old| old.bot == other.bot);
            self.nearest.push(Neighbour { since: before.map_or(tick, |it| it.since), ..*other });
        }
    }

    /// Counts the members, and those of them that have lately been near. With a stranger in view
    /// there may be more beyond it, so that nobody's rank is known.
    fn check_members(&mut self, tick: u32, surveys: SurveySchedule, counters: &mut Counters) {
        let is_recent = |then: u32| surveys.tick * tick.wrapping_sub(then) <= NEAR_WITHIN;
        self.last_near.retain(|_, &mut then| is_recent(then));
        if is_recent(*self.first_checked.get_or_insert(tick)) || self.members.contains(&STRANGER) {
            return;
        }
        counters.members += self.members.len() as u64;
        counters.members_near +=
            self.members.iter().filter(|it| self.last_near.contains_key(it)).count() as u64;
    }
}

/// Which of `bots`, which are in order, `seen` is.
fn identify(seen: &SeenPlayer, bots: &[Neighbour], surveys: SurveySchedule) -> usize {
    let found = match seen.name {
        SeenName::Bot(number) => {
            let namesake = bots.binary_search_by_key(&number, |it| it.bot).ok().map(|at| &bots[at]);
            namesake.filter(|it| {
                it.is_at(seen, surveys) || it.origin.distance(seen.origin) <= NAMESAKE_DISTANCE
            })
        }
        SeenName::NotYet => bots.iter().find(|it| it.is_at(seen, surveys)),
        SeenName::Other => None,
    };
    found.map_or(STRANGER, |it| it.bot)
}

/// Moves the nearest `count` to the front, and returns them.
fn bring_forward(others: &mut [Neighbour], count: usize) -> &mut [Neighbour] {
    if count >= others.len() {
        return others;
    }
    others.select_nth_unstable_by_key(count, |other| other.distance_squared.to_bits()).0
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
    fn a_member_is_near_for_two_seconds_after_it_was_among_the_nearest() {
        let (surveys, positions) =
            (SurveySchedule::new(Duration::from_millis(50)), Positions::new(200));
        let (mut checker, mut near) = (ViewChecker::default(), Vec::new());
        for tick in 1..=120 {
            let place = |bot: usize| match bot {
                5 if tick > 60 => Vec3::X * 9000.0,
                _ => Vec3::X * bot as f32 * 10.0,
            };
            (0..200).for_each(|bot| positions.note(surveys.survey(tick), bot, tick, place(bot)));
            let view = [(5, SeenName::Bot(5)), (6, SeenName::NotYet), (150, SeenName::Bot(150))];
            let view = view.map(|(bot, name)| SeenPlayer { origin: place(bot), name });
            let mut counters = Counters::default();
            checker.keep(tick, place(0), view.into_iter());
            checker.check(0, &positions, surveys, &mut counters);
            near.push((counters.members_near, counters.members));
        }
        assert_eq!([near[20], near[59], near[99], near[100]], [(0, 0), (2, 3), (2, 3), (1, 3)]);
    }

    #[test]
    fn another_generators_bots_take_their_places_among_the_nearest() {
        let (surveys, positions) =
            (SurveySchedule::new(Duration::from_millis(50)), Positions::new(20));
        let (mut checker, mut counters) = (ViewChecker::default(), Counters::default());
        let seen = |bot, origin| SeenPlayer { origin, name: SeenName::Bot(bot) };
        // The view of 20 has the nearest 2 of ours, and 18 namesakes that are nearer than our third.
        let place = |bot: usize| Vec3::X * bot as f32 * 500.0;
        let namesakes = (1..=18).map(|bot| seen(bot, Vec3::Y * (1000.0 + bot as f32)));
        for tick in 1..=60 {
            (0..20).for_each(|bot| positions.note(surveys.survey(tick), bot, tick, place(bot)));
            checker.keep(
                tick,
                place(0),
                namesakes.clone().chain([1, 2].map(|bot| seen(bot, place(bot)))),
            );
            checker.check(0, &positions, surveys, &mut counters);
        }
        assert_eq!(
            (counters.neighbours_in_view, counters.neighbours, counters.members),
            (110, 110, 0)
        );
    }

    #[test]
    fn a_bot_is_known_by_a_name_that_the_server_has_changed() {
        for name in ["bot7", "(1)bot7", "bot7 (22)"] {
            assert!(SeenName::read(Some(name)) == SeenName::Bot(7), "{name}");
        }
        assert!(SeenName::read(Some("Bot 7")) == SeenName::Other);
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
