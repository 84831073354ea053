//! One client's life: joining, playing, following level changes, and leaving or being lost.

use std::time::Duration;

use fastrand::Rng;
use headwater_client::unstable::Bot;
use headwater_client::{DisconnectReason, HandshakeError, SignonState};
use headwater_protocol::time::Time;

use super::Commons;
use super::freshness::Name;
use super::play::Play;
use super::schedule::{Turn, packet_period};
use super::steering::Steering;

/// The `rate` that bots ask for: a full datagram a thousand times a second, and to spare.
pub const BYTES_PER_SECOND: u32 = 2_000_000;
/// How long the server may be silent towards a client that is not in the game.
pub const SIGN_ON_SILENCE: Duration = Duration::from_secs(10);
/// How long a join or a level change may take, however much the server says.
const SIGN_ON_LIMIT: Duration = Duration::from_secs(60);
/// In the game, this long without a snapshot is the end.
const SNAPSHOT_SILENCE: Duration = Duration::from_secs(5);

pub struct Member {
    /// Among all the run's bots, and among this worker's.
    id: usize,
    endpoint: usize,
    is_sampled: bool,
    has_joined: bool,
    stage: Stage,
    steering: Steering,
    /// Inside the window, over all its stays: its time in the game, and the snapshots that it got.
    time_played: Duration,
    snapshots: u64,
    bot: Option<Bot>,
}

enum Stage {
    Absent,
    /// With the times at which it began, was accepted, and had answered the last sign-on step.
    Joining {
        since: Time,
        accepted: Option<Time>,
        signed_on: Option<Time>,
    },
    Playing(Play),
    ChangingLevel {
        since: Time,
    },
}

impl Member {
    pub fn new(id: usize, endpoint: usize, is_sampled: bool, random: Rng) -> Self {
        Self {
            id,
            endpoint,
            is_sampled,
            has_joined: false,
            stage: Stage::Absent,
            steering: Steering::new(random),
            time_played: Duration::ZERO,
            snapshots: 0,
            bot: None,
        }
    }

    pub fn join(&mut self, now: Time, planned: Time, commons: &mut Commons) {
        let (config, demo) = (commons.config(Name::for_bot(self.id)), commons.demo.take());
        let bot = if self.is_sampled || demo.is_some() {
            Bot::full(&config)
        } else {
            Bot::light(&config)
        };
        let bot = self.bot.insert(bot);
        if let Some((client, demo)) = bot.client_mut().zip(demo) {
            client.record(demo);
        }
        self.stage = Stage::Joining { since: planned, accepted: None, signed_on: None };
        commons.outbox.collect(now, self.endpoint, bot, &mut commons.meter);
    }

    pub fn may_churn(&self) -> bool {
        let is_recording =
            || self.bot.as_ref().and_then(Bot::client).is_some_and(|client| client.is_recording());
        matches!(self.stage, Stage::Playing(_)) && !is_recording()
    }

    #[inline]
    pub fn take_turn(&mut self, now: Time, turn: Turn, commons: &mut Commons) {
        let Some(bot) = &mut self.bot else { return };
        match &mut self.stage {
            Stage::Playing(play) => {
                if commons.heard_until - play.waiting_since(now) > SNAPSHOT_SILENCE {
                    let reason = format!("No snapshot for {SNAPSHOT_SILENCE:?}.");
                    return self.fail(now, reason, true, commons);
                }
                play.send_commands(now, turn, bot, &mut self.steering, commons);
            }
            Stage::Joining { since, .. } | Stage::ChangingLevel { since }
                if now - *since > SIGN_ON_LIMIT =>
            {
                return self.fail(
                    now,
                    format!("The sign-on took over {SIGN_ON_LIMIT:?}."),
                    true,
                    commons,
                );
            }
            _ => {}
        }
        commons.outbox.collect(now, self.endpoint, bot, &mut commons.meter);
        if bot.state() == SignonState::None {
            self.follow(now, now, commons);
        }
    }

    #[inline]
    pub fn handle_datagram(
        &mut self,
        now: Time,
        datagram: &[u8],
        arrival: Time,
        commons: &mut Commons,
    ) {
        let Some(bot) = &mut self.bot else { return };
        let records = bot.handle_datagram(arrival, datagram, &mut commons.scratch);
        if let Some(client) = bot.client_mut() {
            while client.poll_event().is_some() {}
        }
        if let Some(tally) = commons.meter.at(arrival) {
            tally.counters.datagrams_down += 1;
            tally.counters.bytes_down += datagram.len() as u64;
        }
        match &mut self.stage {
            Stage::Playing(play) if bot.state() == SignonState::Full => {
                play.count_bytes(datagram.len());
                if let Some(records) = records {
                    self.snapshots += u64::from(commons.meter.window.contains(arrival));
                    play.take_snapshot(arrival, records, bot, &mut self.steering, commons);
                }
            }
            _ => self.follow(now, arrival, commons),
        }
    }

    /// Brings the stage into line with the connection's state at `time`. Outside the game a client
    /// answers at once, and does not wait for its turn.
    #[cold]
    fn follow(&mut self, now: Time, time: Time, commons: &mut Commons) {
        let Some(bot) = &mut self.bot else { return };
        if let Some(reason) = bot.disconnect_reason() {
            let is_silence = matches!(
                reason,
                DisconnectReason::TimedOut | DisconnectReason::Handshake(HandshakeError::NoAnswer)
            );
            let reason = reason.to_string();
            return self.fail(now, reason, is_silence, commons);
        }
        if commons.server.is_none() && bot.server_info().tick_interval > 0.0 {
            commons.meet(now, bot.server_info());
        }
        commons.outbox.collect(now, self.endpoint, bot, &mut commons.meter);

        let (state, census) = (bot.state(), &mut commons.census);
        match &mut self.stage {
            Stage::Joining { since, accepted, signed_on } if state != SignonState::Challenge => {
                let accepted = *accepted.get_or_insert(time);
                if !matches!(state, SignonState::Spawn | SignonState::Full) {
                    return;
                }
                let signed_on = *signed_on.get_or_insert(time);
                if state != SignonState::Full {
                    return;
                }
                census.join.record(time - *since);
                census.handshake.record(accepted - *since);
                census.sign_on.record(signed_on - accepted);
                census.first_snapshot.record(time - signed_on);
            }
            Stage::ChangingLevel { since } if state == SignonState::Full => {
                census.level_change.record(time - *since)
            }
            Stage::Playing(_) => {
                return self.stop_playing(time, Stage::ChangingLevel { since: time }, commons);
            }
            _ => return,
        }

        if !std::mem::replace(&mut self.has_joined, true) {
            census.joined += 1;
            census.last_join_us = (time - Time::ZERO).as_micros() as u64;
            commons.progress.joined += 1;
        }
        commons.progress.playing += 1;
        self.steering.lose_track();
        self.stage = Stage::Playing(Play::new(self.id, time, bot, self.is_sampled));
    }

    fn stop_playing(&mut self, time: Time, next: Stage, commons: &mut Commons) {
        if let Stage::Playing(play) = std::mem::replace(&mut self.stage, next) {
            self.time_played += play.end(time, commons);
            commons.progress.playing -= 1;
        }
    }

    #[cold]
    fn fail(&mut self, now: Time, reason: String, is_silence: bool, commons: &mut Commons) {
        let (census, progress) = (&mut commons.census, &mut commons.progress);
        let (reasons, count) = match (self.has_joined, is_silence) {
            (true, _) => (&mut census.losses, &mut progress.lost),
            (false, true) => (&mut census.timeouts, &mut progress.timed_out),
            (false, false) => (&mut census.rejects, &mut progress.refused),
        };
        if !matches!(self.stage, Stage::Absent) {
            reasons.count_reason(reason);
            *count += 1;
        }
        self.leave(now, commons);
    }

    /// Closes the accounts at the `end` of the window. The connection stays until [`Self::leave`].
    pub fn wind_up(&mut self, end: Time, commons: &mut Commons) {
        self.stop_playing(end, Stage::Absent, commons);
        commons.census.playing_us += self.time_played.as_micros() as u64;
        let Some(server) = &commons.server else { return };
        let period =
            packet_period(Duration::from_secs_f64(server.tick_ms / 1e3), commons.load.updaterate);
        let due = self.time_played.div_duration_f64(period);
        if due >= 1.0 {
            let share = (self.snapshots as f64 / due).min(1.0);
            commons.census.delivery.count((share * 1e3).round() as u16, 1);
        }
    }

    pub fn leave(&mut self, now: Time, commons: &mut Commons) {
        self.stop_playing(now, Stage::Absent, commons);
        let Some(mut bot) = self.bot.take() else { return };
        if let Some(Err(error)) = bot.client_mut().and_then(|client| client.stop_recording()) {
            commons.faults.push(format!("The demo could not be written: {error}"));
        }
        bot.disconnect();
        commons.outbox.collect(now, self.endpoint, &mut bot, &mut commons.meter);
    }
}
