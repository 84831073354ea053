//! What a shard does for each client once a second.

use std::time::Duration;

use super::bots::Bots;
use super::client::{Client, ClientState};
use super::client_table::ClientTable;
use super::clock::ShardClock;
use super::cvars::CvarMessages;
use super::reporter::Reporter;
use super::running_level::RunningLevel;
use super::served_level::ServedLevel;
use super::spectators;
use crate::server::settings::Settings;
use crate::server::stats::{LOSS_PERCENT_BOUNDS, PING_MS_BOUNDS};
use crate::world::game::Game;

/// A connection is bad while an ack or a sign-on takes longer than this, or it loses this share.
const LATE: Duration = Duration::from_millis(500);
const LOSSY: f32 = 0.05;
/// The most console commands that a client may have saved up during an outage.
const MAX_DELAYED_COMMANDS: u32 = 1024;

pub struct Housekeeping<'a, G: Game> {
    pub clock: &'a ShardClock,
    pub settings: &'a Settings,
    pub cvars: &'a CvarMessages,
    pub level: Option<&'a RunningLevel<G>>,
    pub served: Option<&'a ServedLevel>,
    pub reporter: &'a Reporter,
}

impl<G: Game> Housekeeping<'_, G> {
    /// Visits this tick's share of the slots. Places in the list would not do: they change as
    /// clients leave, so a client could be missed again and again.
    pub fn run(&self, clients: &mut ClientTable, bots: &Bots) {
        let ticks_per_second = self.clock.ticks_per_second as usize;
        let share = self.clock.step as usize % ticks_per_second;
        for slot in (share..clients.slots()).step_by(ticks_per_second) {
            if let Some(client) = clients.in_slot_mut(slot as u16) {
                self.check_timeouts(client);
                if let Some(reason) =
                    self.served.and_then(|it| spectators::objection(client, it, self.settings))
                {
                    client.end(reason, true);
                }
                self.allow_for_delay(client);
                client.follow_ping(self.clock.tick_interval);
                self.cvars.catch_up(client);
                let score = self.level.map_or(0, |level| level.score(client.slot()));
                let status = self.reporter.publish_status(client, score);
                if status.in_game {
                    let stats = self.reporter.stats();
                    stats.ping_ms.record(&PING_MS_BOUNDS, status.ping_ms.into());
                    stats.loss_percent.record(&LOSS_PERCENT_BOUNDS, status.loss_percent.into());
                }
            } else if let Some(level) = self.level.filter(|_| bots.has(slot as u16)) {
                self.reporter.publish_bot_score(slot as u16, level.score(slot as u16));
            }
        }
    }

    /// What a client types while its connection is down or slow arrives all at once, and must not
    /// count as a flood. So its quota adds up for as long as the connection is bad.
    fn allow_for_delay(&self, client: &mut Client) {
        let lag = match self.served.zip(client.state.in_world()) {
            Some((level, it)) => self.clock.tick_interval * it.view.acks.lag(level.tick),
            None => self.clock.now - client.cold.signon_began,
        };
        let delayed = &mut client.cold.delayed_commands;
        *delayed = match lag > LATE || client.channel.loss() > LOSSY {
            true => delayed.saturating_add(self.settings.string_commands_per_second),
            false => *delayed - delayed.div_ceil(4),
        }
        .min(MAX_DELAYED_COMMANDS);
    }

    fn check_timeouts(&self, client: &mut Client) {
        use ClientState::{InGame, ReadingClasses, ReadingTables, Spawning};
        let since = |moment| self.clock.silence_since(moment);
        // A client that is loading a map is silent, so only the sign-on's own limit applies.
        let may_be_loading = matches!(client.state, ReadingTables | ReadingClasses | Spawning);
        if !may_be_loading && since(client.channel.last_heard()) > self.settings.timeout {
            client.end("Timed out", true);
        } else if !matches!(client.state, InGame(_))
            && since(client.cold.signon_began) > self.settings.signon_timeout
        {
            client.end("Took too long to sign on", true);
        }
    }
}
