//! One stay in the game: the commands that go out, and what each snapshot tells.

use std::time::Duration;

use headwater_client::unstable::{Bot, ViewerState};
use headwater_protocol::time::Time;

use super::Commons;
use super::freshness::{Name, Seen, Watcher};
use super::schedule::{OpenCommands, Turn};
use super::steering::Steering;
use crate::measure::{Counters, Meter};

/// A gap between two turns that is longer than any command rate makes it.
const STALL: Duration = Duration::from_secs(2);

pub struct Play {
    id: usize,
    since: Time,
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
    /// Received since then. A large snapshot comes in parts.
    bytes: u32,
    watcher: Option<Box<Watcher>>,
}

impl Play {
    pub fn new(id: usize, since: Time, bot: &Bot, is_sampled: bool) -> Self {
        Self {
            id,
            since,
            commands: OpenCommands::default(),
            newest: 0,
            last_snapshot: since,
            last_turn: since,
            sending_since: since,
            viewer: bot.viewer(),
            packets_lost: bot.stats().packets_lost,
            survey: 0,
            bytes: 0,
            watcher: is_sampled.then(Box::default),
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
        turn: Turn,
        bot: &mut Bot,
        steering: &mut Steering,
        commons: &mut Commons,
    ) {
        for planned in self.commands.open(&commons.schedule, turn) {
            let command = steering.next_command(&commons.course);
            self.newest = bot.queue_command(now, command).unwrap_or(self.newest);
            commons.outbox.note_command(planned);
        }
    }

    #[inline]
    pub fn count_bytes(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes as u32);
    }

    #[inline]
    pub fn take_snapshot(
        &mut self,
        arrival: Time,
        records: u32,
        bot: &Bot,
        steering: &mut Steering,
        commons: &mut Commons,
    ) {
        let (viewer, packets_lost) = (bot.viewer(), bot.stats().packets_lost);
        let in_flight = self.newest.saturating_sub(viewer.last_command);
        for planned in self.commands.close(&commons.schedule, in_flight) {
            record_latency(&mut commons.meter, planned, arrival);
        }
        let stride = if viewer.health > 0 {
            steering.observe(
                &commons.course,
                viewer.last_command,
                in_flight,
                viewer.origin.truncate(),
            )
        } else {
            steering.lose_track();
            None
        };
        let survey = commons.calendar.survey(viewer.tick);
        if std::mem::replace(&mut self.survey, survey) != survey {
            commons.positions.note(survey, self.id, viewer.tick, viewer.origin);
            self.watch(arrival, bot, &viewer, commons);
        }

        if let Some(tally) = commons.meter.at(arrival) {
            tally.snapshot_gaps.record(arrival - self.last_snapshot);
            let counters = &mut tally.counters;
            counters.snapshots += 1;
            counters.snapshot_bytes += u64::from(self.bytes);
            counters.entity_records += u64::from(records);
            counters.lost_down += packets_lost - self.packets_lost;
            count_changes(counters, &self.viewer, &viewer);
            if let Some(stride) = stride {
                counters.strides += 1;
                counters.stride_speeds += stride.speed.round() as u64;
                counters.strides_at_spot += u64::from(stride.at_spot);
            }
        }
        (self.last_snapshot, self.viewer, self.packets_lost, self.bytes) =
            (arrival, viewer, packets_lost, 0);
    }

    /// A sampled bot checks the view that it kept in the last survey, and keeps the present one.
    fn watch(&mut self, arrival: Time, bot: &Bot, viewer: &ViewerState, commons: &mut Commons) {
        let Some(watcher) = &mut self.watcher else { return };
        let Some(world) = bot.client().map(|client| client.world()) else { return };
        let mut unmeasured = Counters::default();
        let counters =
            commons.meter.at(arrival).map_or(&mut unmeasured, |tally| &mut tally.counters);
        watcher.check(self.id, &commons.positions, commons.calendar, counters);

        let own = world.viewer().map(|viewer| viewer.index());
        let view =
            world.players().filter(|player| Some(player.index()) != own).filter_map(|player| {
                let known = world.player(player.index());
                Some(Seen {
                    origin: player.origin()?,
                    name: Name::read(known.as_ref().map(|known| &known.name[..])),
                })
            });
        watcher.keep(viewer.tick, viewer.origin, view);
    }

    /// Counts what is still open at the time waited, so that a stall cannot hide behind the end.
    /// Returns how much of the stay was inside the window.
    pub fn end(self, time: Time, commons: &mut Commons) -> Duration {
        for (planned, was_sent) in self.commands.abandon(&commons.schedule, time) {
            record_latency(&mut commons.meter, planned, time);
            if !was_sent && let Some(tally) = commons.meter.at(planned) {
                tally.generator_lag.record(time - planned);
            }
        }
        commons.positions.forget(self.id);
        commons.meter.window.overlap(self.since, time)
    }
}

#[inline]
fn record_latency(meter: &mut Meter, planned: Time, until: Time) {
    let until = until.min(meter.window.end);
    if let Some(tally) = meter.at(planned) {
        tally.latency.record(until - planned);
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
