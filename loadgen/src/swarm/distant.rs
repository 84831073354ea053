//! Whether a sampled bot knows the crowd beyond its view, how lately it has heard of each player
//! there, and how far from the truth it draws them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use glam::Vec3;
use headwater_client::Client;

use super::survey::{Positions, SurveySchedule};
use crate::measure::WindowStats;

const NEAREST: usize = 1000;
/// How long somebody has to be in the game before it must be known, or must know the others.
const KNOWN_AFTER: Duration = Duration::from_secs(2);
/// How far in the past bots draw the others: the default of `cl_interp`.
const DRAWN_DELAY: Duration = Duration::from_millis(100);

/// What a client has of the others, by user id.
pub struct Knowledge {
    tick: u32,
    origin: Vec3,
    in_view: HashSet<u32>,
    /// The age of each distant one's newest sample, and where it is drawn at `drawn_tick`.
    distant: HashMap<u32, (Duration, Vec3)>,
    drawn_tick: u32,
}

impl Knowledge {
    pub fn of(client: &Client, surveys: SurveySchedule) -> Option<Self> {
        let world = client.world();
        let (tick, origin) = (world.tick()?, world.viewer()?.origin()?);
        let drawn_tick = surveys.start_before(tick, DRAWN_DELAY);
        let [latest, drawn] = [tick, drawn_tick].map(|it| world.distant_players_at(it.into()));
        let drawn: HashMap<_, _> = drawn.iter().map(|it| (it.user_id, it.pose.origin)).collect();
        // A sample has aged on its way here too.
        let on_its_way = client.stats().ping / 2;
        let distant = latest.iter().map(|it| {
            let origin = drawn.get(&it.user_id).copied().unwrap_or(it.pose.origin);
            (it.user_id, (it.age + on_its_way, origin))
        });
        let in_view = world.players().filter_map(|player| world.user_id(player.index()));
        Some(Self {
            tick,
            origin,
            in_view: in_view.collect(),
            distant: distant.collect(),
            drawn_tick,
        })
    }

    /// Compares it with the truth, for the bot `own`.
    pub fn check(
        &self,
        own: usize,
        positions: &Positions,
        surveys: SurveySchedule,
        stats: &mut WindowStats,
    ) {
        let settled_id = |bot| {
            let (user_id, since) = positions.identity(bot)?;
            (surveys.tick * self.tick.saturating_sub(since) >= KNOWN_AFTER).then_some(user_id)
        };
        if settled_id(own).is_none() {
            return;
        }
        let others = positions.around(surveys, self.drawn_tick).filter(|&(bot, ..)| bot != own);
        let mut others: Vec<_> = others
            .filter_map(|(bot, origin, ticks_off)| Some((settled_id(bot)?, origin, ticks_off)))
            .collect();
        // Players who are not ours are known only from the client itself. They take places too.
        let ours = HashSet::<u32>::from_iter(positions.user_ids());
        let distant = self.distant.iter().filter(|(id, _)| !ours.contains(id));
        others.extend(distant.map(|(&id, &(_, origin))| (id, origin, 0)));
        let places = NEAREST.saturating_sub(self.in_view.difference(&ours).count());
        if others.len() > places {
            let distance = |origin: Vec3| origin.distance_squared(self.origin).to_bits();
            others.select_nth_unstable_by_key(places, |&(_, origin, _)| distance(origin));
            others.truncate(places);
        }
        others.retain(|(id, ..)| ours.contains(id));
        for (user_id, origin, ticks_off) in others {
            let distant = self.distant.get(&user_id);
            stats.counters.reachable += 1;
            stats.counters.reachable_known +=
                u64::from(distant.is_some() || self.in_view.contains(&user_id));
            let Some(&(age, drawn)) = distant else { continue };
            stats.distant_ages.record(age);
            if ticks_off == 0 {
                stats.distant_errors.count(drawn.distance(origin).round() as u16, 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_nearest_thousand_who_have_been_there_a_while_count() {
        let (surveys, positions) =
            (SurveySchedule::new(Duration::from_millis(50)), Positions::new(1200));
        let place = |bot: u32| Vec3::X * bot as f32 * 10.0;
        for bot in 0..1200 {
            positions.note(98, bot as usize, 98, place(bot));
            positions.introduce(bot as usize, 1 + bot, if bot == 7 { 90 } else { 10 });
        }
        // Bot 7 is new, so bots 1 to 1001 count. Of those, 11 to 20 are missing.
        let heard_of = |bot: u32| {
            let age = Duration::from_millis(if bot > 1001 { 1900 } else { 200 });
            (1 + bot, (age, place(bot) + Vec3::Y * 12.0))
        };
        let mut knowledge = Knowledge {
            tick: 100,
            origin: place(0),
            in_view: (1..=11).collect(),
            distant: (21..1200).map(heard_of).collect(),
            drawn_tick: 98,
        };
        let mut stats = WindowStats::default();
        knowledge.check(0, &positions, surveys, &mut stats);
        assert_eq!((stats.counters.reachable_known, stats.counters.reachable), (990, 1000));
        assert_eq!(stats.distant_ages.quantile_ms(1.0).map(f64::round), Some(200.0));
        assert_eq!(stats.distant_errors.0, [(12, 981)].into());

        knowledge
            .distant
            .extend((5000..5400).map(|stranger| (stranger, (Duration::ZERO, Vec3::Y))));
        let mut stats = WindowStats::default();
        knowledge.check(0, &positions, surveys, &mut stats);
        assert_eq!((stats.counters.reachable_known, stats.counters.reachable), (590, 600));
    }
}
