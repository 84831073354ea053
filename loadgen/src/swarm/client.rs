//! One client's life: joining, playing, following level changes, and leaving or being lost.

use std::time::Duration;

use fastrand::Rng;
use headwater_client::unstable::Bot;
use headwater_client::{DisconnectReason, HandshakeError, SignonState};
use headwater_protocol::time::Time;

use super::freshness::SeenName;
use super::input::Input;
use super::play::PlaySession;
use super::schedule::{SendTurn, packet_period};
use super::shared::SharedState;
use crate::measure::LevelChange;
use crate::plan::{Member, Ticket};

/// How long a join or a level change may take, even if the server keeps sending.
const SIGN_ON_LIMIT: Duration = Duration::from_secs(60);
/// In the game, this long without a snapshot means that the client is lost.
const SNAPSHOT_SILENCE: Duration = Duration::from_secs(5);

pub struct SwarmClient {
    endpoint: usize,
    ticket: Option<Box<Ticket>>,
    is_sampled: bool,
    has_joined: bool,
    /// It was refused, gave up or was lost, and does not try again.
    has_failed: bool,
    state: ClientState,
    input: Input,
    /// Inside the window, over all its connections: its time in the game, and the snapshots that it
    /// got.
    time_played: Duration,
    snapshots: u64,
    bot: Option<Bot>,
}

enum ClientState {
    Absent,
    /// With the times at which it began, was accepted, and had answered the last sign-on step.
    Joining {
        since: Time,
        accepted: Option<Time>,
        signed_on: Option<Time>,
    },
    Playing(PlaySession),
    ChangingLevel {
        since: Time,
    },
    /// It ends its handshake only to say goodbye, since the server may have given it a slot.
    Leaving,
}

impl SwarmClient {
    pub fn new(member: &Member, endpoint: usize, random: Rng) -> Self {
        Self {
            endpoint,
            ticket: member.ticket.clone().map(Box::new),
            is_sampled: member.is_sampled,
            has_joined: false,
            has_failed: false,
            state: ClientState::Absent,
            input: Input::new(member.id, random),
            time_played: Duration::ZERO,
            snapshots: 0,
            bot: None,
        }
    }

    /// Its number among all the run's bots.
    pub fn id(&self) -> usize {
        self.input.id
    }

    pub fn join(&mut self, now: Time, planned: Time, shared: &mut SharedState) {
        if self.has_failed {
            return;
        }
        let mut config = shared.config(SeenName::for_bot(self.id()), self.ticket.as_deref());
        self.input.custom =
            shared.load.bots.as_ref().and_then(|make| make(self.id(), &shared.population));
        self.input.custom.iter_mut().for_each(|custom| custom.configure(&mut config));
        let demo = shared.demo.take_if(|_| self.id() == 0);
        let bot = if self.is_sampled || demo.is_some() || self.input.custom.is_some() {
            Bot::full(&config)
        } else {
            Bot::light(&config)
        };
        let bot = self.bot.insert(bot);
        if let Some((client, demo)) = bot.client_mut().zip(demo) {
            client.record(demo);
        }
        self.state = ClientState::Joining { since: planned, accepted: None, signed_on: None };
        shared.outbox.collect(now, self.endpoint, bot, &mut shared.meter);
    }

    pub fn may_churn(&self) -> bool {
        let is_recording =
            || self.bot.as_ref().and_then(Bot::client).is_some_and(|client| client.is_recording());
        matches!(self.state, ClientState::Playing(_)) && !is_recording()
    }

    #[inline]
    pub fn take_turn(&mut self, now: Time, turn: SendTurn, shared: &mut SharedState) {
        let Some(bot) = &mut self.bot else { return };
        match &mut self.state {
            ClientState::Playing(play) => {
                if shared.received_until - play.waiting_since(now) > SNAPSHOT_SILENCE {
                    let reason = format!("No snapshot for {SNAPSHOT_SILENCE:?}.");
                    return self.fail(now, reason, true, shared);
                }
                play.send_commands(now, turn, bot, &mut self.input, shared);
            }
            ClientState::Joining { since, .. } | ClientState::ChangingLevel { since }
                if now - *since > SIGN_ON_LIMIT =>
            {
                return self.fail(
                    now,
                    format!("The sign-on took over {SIGN_ON_LIMIT:?}."),
                    true,
                    shared,
                );
            }
            _ => {}
        }
        shared.outbox.collect(now, self.endpoint, bot, &mut shared.meter);
        if bot.state() == SignonState::None {
            self.sync_state(now, now, shared);
        }
    }

    #[inline]
    pub fn handle_datagram(
        &mut self,
        now: Time,
        datagram: &[u8],
        arrival: Time,
        shared: &mut SharedState,
    ) {
        let Some(bot) = &mut self.bot else { return };
        let unusable_before = bot.stats().unusable_snapshots;
        let snapshot = bot.handle_datagram(arrival, datagram, &mut shared.scratch);
        while let Some(event) = bot.client_mut().and_then(|client| client.poll_event()) {
            if let Some(custom) = &mut self.input.custom {
                custom.handle_event(event);
            }
        }
        if let Some(stats) = shared.meter.at(arrival) {
            stats.counters.datagrams_down += 1;
            stats.counters.bytes_down += datagram.len() as u64;
            stats.counters.snapshots_unusable += bot.stats().unusable_snapshots - unusable_before;
        }
        match &mut self.state {
            ClientState::Playing(play) if bot.state() == SignonState::Full => {
                if let Some(size) = snapshot {
                    self.snapshots += u64::from(shared.meter.window.contains(arrival));
                    play.take_snapshot(arrival, size, bot, &mut self.input.steering, shared);
                }
            }
            _ => self.sync_state(now, arrival, shared),
        }
    }

    /// Updates `state` from the connection's state at `time`. Outside the game a client
    /// answers at once, and does not wait for its turn.
    #[cold]
    fn sync_state(&mut self, now: Time, time: Time, shared: &mut SharedState) {
        let Some(bot) = &mut self.bot else { return };
        if matches!(self.state, ClientState::Leaving) && bot.state() != SignonState::Challenge {
            return self.leave(now, shared);
        }
        if let Some(reason) = bot.disconnect_reason() {
            let is_silence = matches!(
                reason,
                DisconnectReason::TimedOut | DisconnectReason::Handshake(HandshakeError::NoAnswer)
            );
            let reason = reason.to_string();
            return self.fail(now, reason, is_silence, shared);
        }
        if shared.server.is_none() && bot.server_info().tick_interval > 0.0 {
            shared.set_server(now, bot.server_info());
        }
        shared.outbox.collect(now, self.endpoint, bot, &mut shared.meter);

        let (signon, client_counts) = (bot.state(), &mut shared.client_counts);
        match &mut self.state {
            ClientState::Joining { since, accepted, signed_on }
                if signon != SignonState::Challenge =>
            {
                let accepted = *accepted.get_or_insert(time);
                if !matches!(signon, SignonState::Spawn | SignonState::Full) {
                    return;
                }
                let signed_on = *signed_on.get_or_insert(time);
                if signon != SignonState::Full {
                    return;
                }
                client_counts.join.record(time - *since);
                client_counts.handshake.record(accepted - *since);
                client_counts.sign_on.record(signed_on - accepted);
                client_counts.first_snapshot.record(time - signed_on);
            }
            ClientState::ChangingLevel { since } if signon == SignonState::Full => {
                client_counts.level_change.record(time - *since);
                if shared.meter.window.contains(*since) {
                    let (info, at) = (bot.server_info(), *since - shared.meter.window.start);
                    let (at_ms, level, map) =
                        (at.as_millis() as u64, info.spawn_count, info.map.clone());
                    client_counts.note_level_change(LevelChange { at_ms, level, map });
                }
            }
            ClientState::Playing(_) => {
                end_demo(bot, Some("at the level change, since a demo holds one level"), shared);
                return self.stop_playing(time, ClientState::ChangingLevel { since: time }, shared);
            }
            _ => return,
        }

        if !std::mem::replace(&mut self.has_joined, true) {
            client_counts.joined += 1;
            client_counts.last_join_us = (time - Time::ZERO).as_micros() as u64;
            shared.progress.joined += 1;
        }
        shared.progress.playing += 1;
        if matches!(self.state, ClientState::Joining { .. }) {
            self.input.type_on_join(bot, shared);
        }
        self.input.steering.forget_position();
        self.state =
            ClientState::Playing(PlaySession::new(self.input.id, time, bot, self.is_sampled));
    }

    fn stop_playing(&mut self, time: Time, next: ClientState, shared: &mut SharedState) {
        if let ClientState::Playing(play) = std::mem::replace(&mut self.state, next) {
            self.time_played += play.end(time, shared);
            shared.progress.playing -= 1;
        }
    }

    #[cold]
    fn fail(&mut self, now: Time, reason: String, is_silence: bool, shared: &mut SharedState) {
        let (client_counts, progress) = (&mut shared.client_counts, &mut shared.progress);
        let (reasons, count) = match (self.has_joined, is_silence) {
            (true, _) => (&mut client_counts.losses, &mut progress.lost),
            (false, true) => (&mut client_counts.timeouts, &mut progress.timed_out),
            (false, false) => (&mut client_counts.rejects, &mut progress.refused),
        };
        if !matches!(self.state, ClientState::Absent) {
            reasons.count_reason(reason);
            *count += 1;
            self.has_failed = true;
        }
        self.leave(now, shared);
    }

    /// Its stage ends at `time`. A join that is under way counts with the time that it has waited, or
    /// the slowest would be the ones left out.
    pub fn cut_join_short(&self, time: Time, shared: &mut SharedState) {
        if let ClientState::Joining { since, .. } = self.state {
            shared.client_counts.join.record(time - since);
            shared.client_counts.joins_cut_short += 1;
        }
    }

    /// The stages no longer want it.
    pub fn withdraw(&mut self, now: Time, shared: &mut SharedState) {
        self.cut_join_short(now, shared);
        match &self.bot {
            Some(bot) if bot.state() == SignonState::Challenge => self.state = ClientState::Leaving,
            _ => self.leave(now, shared),
        }
    }

    /// Records the totals at the `end` of the window. The connection stays until [`Self::leave`].
    pub fn finish_measuring(&mut self, end: Time, shared: &mut SharedState) {
        self.stop_playing(end, ClientState::Absent, shared);
        shared.client_counts.playing_us += self.time_played.as_micros() as u64;
        let Some(server) = &shared.server else { return };
        let period =
            packet_period(Duration::from_secs_f64(server.tick_ms / 1e3), shared.load.updaterate);
        let due = self.time_played.div_duration_f64(period);
        if due >= 1.0 {
            let share = (self.snapshots as f64 / due).min(1.0);
            shared.client_counts.delivery.count((share * 1e3).round() as u16, 1);
        }
    }

    pub fn leave(&mut self, now: Time, shared: &mut SharedState) {
        self.stop_playing(now, ClientState::Absent, shared);
        let Some(mut bot) = self.bot.take() else { return };
        end_demo(&mut bot, (now < shared.meter.window.end).then_some("when bot0 left"), shared);
        bot.disconnect();
        shared.outbox.collect(now, self.endpoint, &mut bot, &mut shared.meter);
    }
}

/// `early` says why, if the run goes on.
fn end_demo(bot: &mut Bot, early: Option<&str>, shared: &mut SharedState) {
    match (bot.client_mut().and_then(|client| client.stop_recording()), early) {
        (Some(Err(error)), _) => {
            shared.faults.push(format!("The demo could not be written: {error}"))
        }
        (Some(Ok(length)), Some(why)) => {
            shared
                .notes
                .push(format!("The demo ended after {:.1} s, {why}.", length.as_secs_f64()));
        }
        _ => {}
    }
}
