//! A client's time in one level: the commands that go out, and what each snapshot tells.

use std::time::Duration;

use headwater_client::unstable::{Bot, SnapshotSize, ViewerState};
use headwater_protocol::time::Time;

use super::distant::Knowledge;
use super::freshness::{SeenName, SeenPlayer, ViewChecker};
use super::input::Input;
use super::schedule::{OpenCommands, SendTurn, packet_period};
use super::shared::SharedState;
use super::steering::Steering;
use crate::measure::{Counters, Meter};

/// A gap between two turns that is longer than any command rate makes it.
const STALL: Duration = Duration::from_secs(2);
/// The sampled bots take turns, since a check of 1,000 players holds up the other bots.
const SURVEYS_PER_DISTANT_CHECK: usize = 4;

pub struct PlaySession {
    id: usize,
    /// Since when snapshots are due.
    since: Time,
    has_delta: bool,
    commands: OpenCommands,
    /// The number of the last command sent.
    newest: u32,
    /// As of the last snapshot.
    last_snapshot: Time,
    /// When it last sent, and since when it has done so without a stall.
    last_turn: Time,
    sending_since: Time,
    viewer: ViewerState,
    packets_lost: u64,
    survey: u32,
    checker: Option<Box<ViewChecker>>,
    /// Whether the surveys have its user id.
    is_introduced: bool,
}

impl PlaySession {
    pub fn new(id: usize, since: Time, bot: &Bot, is_sampled: bool) -> Self {
        Self {
            id,
            since,
            has_delta: false,
            commands: OpenCommands::default(),
            newest: 0,
            last_snapshot: since,
            last_turn: since,
            sending_since: since,
            viewer: bot.viewer(),
            packets_lost: bot.stats().packets_lost,
            survey: 0,
            checker: is_sampled.then(Box::default),
            is_introduced: false,
        }
    }

    /// Since when the server has owed it a snapshot. A server sends none to a client that is
    /// silent, so the generator's own stall does not count.
    #[inline]
    pub fn waiting_since(&mut self, now: Time) -> Time {
        if now - std::mem::replace(&mut self.last_turn, now) > STALL {
            self.sending_since = now;
        }
        self.last_snapshot.max(self.sending_since)
    }

    #[inline]
    pub fn send_commands(
        &mut self,
        now: Time,
        turn: SendTurn,
        bot: &mut Bot,
        input: &mut Input,
        shared: &mut SharedState,
    ) {
        let schedule = shared.schedule;
        for planned in self.commands.open(&schedule, turn) {
            let command = input.next_command(bot, shared);
            self.newest = bot.queue_command(now, command).unwrap_or(self.newest);
            shared.outbox.note_command(planned);
        }
    }

    #[inline]
    pub fn take_snapshot(
        &mut self,
        arrival: Time,
        size: SnapshotSize,
        bot: &Bot,
        steering: &mut Steering,
        shared: &mut SharedState,
    ) {
        let (viewer, packets_lost) = (bot.viewer(), bot.stats().packets_lost);
        if !std::mem::replace(&mut self.has_delta, true) {
            // A server can send no delta until it has heard that the full update has arrived.
            // Half a period before this one, the count of those due is right on average.
            let (tick, waited) = (shared.surveys.tick, arrival - self.since);
            let half_period = packet_period(tick, shared.load.updaterate) / 2;
            self.since += waited.saturating_sub(half_period).min(bot.stats().ping + tick);
        }
        let in_flight = self.newest.saturating_sub(viewer.last_command);
        for planned in self.commands.close(&shared.schedule, in_flight) {
            record_latency(&mut shared.meter, planned, arrival);
        }
        let sample = if viewer.health > 0 {
            steering.observe(
                &shared.steering_settings,
                viewer.last_command,
                in_flight,
                viewer.origin.truncate(),
            )
        } else {
            steering.forget_position();
            None
        };
        let survey = shared.surveys.survey(viewer.tick);
        // Spectators are not in one another's views.
        if std::mem::replace(&mut self.survey, survey) != survey && !bot.server_info().is_source_tv
        {
            shared.positions.note(survey, self.id, viewer.tick, viewer.origin);
            self.check_view(arrival, bot, &viewer, shared);
            if shared.load.distant {
                self.check_distant(arrival, bot, shared);
            }
        }

        if let Some(stats) = shared.meter.at(arrival) {
            stats.snapshot_gaps.record(arrival - self.last_snapshot);
            let counters = &mut stats.counters;
            counters.snapshots += 1;
            counters.snapshot_bytes += u64::from(size.bytes);
            counters.entity_records += u64::from(size.records);
            counters.snapshots_without_combat += u64::from(viewer.shots.is_none());
            counters.lost_down += packets_lost - self.packets_lost;
            count_changes(counters, &self.viewer, &viewer);
            if let Some(sample) = sample {
                counters.strides += 1;
                counters.stride_speeds += sample.speed.round() as u64;
                counters.strides_at_spot += u64::from(sample.at_spot);
            }
        }
        (self.last_snapshot, self.viewer, self.packets_lost) = (arrival, viewer, packets_lost);
    }

    /// A sampled bot checks the view that it kept in the last survey, and keeps the present one.
    fn check_view(
        &mut self,
        arrival: Time,
        bot: &Bot,
        viewer: &ViewerState,
        shared: &mut SharedState,
    ) {
        let Some(checker) = &mut self.checker else { return };
        let Some(world) = bot.client().map(|client| client.world()) else { return };
        let mut unmeasured = Counters::default();
        let counters =
            shared.meter.at(arrival).map_or(&mut unmeasured, |stats| &mut stats.counters);
        checker.check(self.id, &shared.positions, shared.surveys, counters);

        let own = world.viewer().map(|viewer| viewer.index());
        let view =
            world.players().filter(|player| Some(player.index()) != own).filter_map(|player| {
                let known = world.player(player.index());
                Some(SeenPlayer {
                    origin: player.origin()?,
                    name: SeenName::read(known.as_ref().map(|known| &known.name[..])),
                })
            });
        checker.keep(viewer.tick, viewer.origin, view);
    }

    fn check_distant(&mut self, arrival: Time, bot: &Bot, shared: &mut SharedState) {
        if !self.is_introduced
            && let Some(user_id) = bot.user_id()
        {
            shared.positions.introduce(self.id, user_id, bot.viewer().tick);
            self.is_introduced = true;
        }
        if self.checker.is_some()
            && (self.survey as usize + self.id).is_multiple_of(SURVEYS_PER_DISTANT_CHECK)
            && let Some(stats) = shared.meter.at(arrival)
            && let Some(knowledge) = bot.client().and_then(|it| Knowledge::of(it, shared.surveys))
        {
            knowledge.check(self.id, &shared.positions, shared.surveys, stats);
        }
    }

    /// Records each unanswered command with the time that it has waited, so that a stall at the end
    /// still counts. Returns how much of the session was inside the window.
    pub fn end(self, time: Time, shared: &mut SharedState) -> Duration {
        for (planned, was_sent) in self.commands.abandon(&shared.schedule, time) {
            record_latency(&mut shared.meter, planned, time);
            if !was_sent && let Some(stats) = shared.meter.at(planned) {
                stats.generator_lag.record(time - planned);
            }
        }
        shared.positions.forget(self.id);
        shared.meter.window.overlap(self.since, time)
    }
}

#[inline]
fn record_latency(meter: &mut Meter, planned: Time, until: Time) {
    let until = until.min(meter.window.end);
    if let Some(stats) = meter.at(planned) {
        stats.latency.record(until - planned);
    }
}

#[inline]
fn count_changes(counters: &mut Counters, before: &ViewerState, after: &ViewerState) {
    let more = |total: fn(&ViewerState) -> Option<u32>| {
        u64::from(total(after).unwrap_or(0).saturating_sub(total(before).unwrap_or(0)))
    };
    counters.shots += more(|viewer| viewer.shots);
    counters.hits += more(|viewer| viewer.hits);
    counters.deaths += more(|viewer| viewer.deaths);
    counters.lost_up += u64::from(after.packets_lost.wrapping_sub(before.packets_lost));
}
