//! What a shard does for each client once a second.

use std::time::Duration;

use headwater_protocol::time::Time;

use super::Core;
use super::client::{Client, Clients, Stage};
use crate::server::roster::ClientStatus;
use crate::world::game::Game;

/// A connection is bad while an ack or a sign-on takes longer than this, or it loses this share.
const LATE: Duration = Duration::from_millis(500);
const LOSSY: f32 = 0.05;
/// The most console commands that a client may have saved up during an outage.
const MAX_DELAYED_COMMANDS: u32 = 1024;

impl<G: Game> Core<G> {
    /// Each tick looks after its share of the slots, so each client once a second. Places in the
    /// list would not do: they change as clients leave, and a client could miss turn after turn.
    pub(super) fn look_after(&self, clients: &mut Clients<G::Player>) {
        let share = (self.step % self.ticks_per_second) as usize;
        for slot in (share..self.shared.max_players).step_by(self.ticks_per_second as usize) {
            if let Some(client) = clients.in_slot_mut(slot as u16) {
                self.check_timeouts(client);
                self.allow_for_delay(client);
                self.catch_up_cvars(client);
                self.publish_standing(client);
            }
        }
    }

    /// The time since `moment` in which the server was there to hear anything.
    #[inline]
    pub(super) fn silence_since(&self, moment: Time) -> Duration {
        self.now - moment.max(self.listening_since)
    }

    /// What a client types while its connection is down or slow arrives all at once, and must not
    /// count as a flood. So its quota adds up for as long as the connection is bad.
    fn allow_for_delay(&self, client: &mut Client<G::Player>) {
        let level_and_view = self.level.as_ref().zip(client.view.as_ref());
        let lag = match level_and_view {
            Some((it, view)) => self.shared.tick_interval * view.acks.lag(it.partition.scene.tick),
            None => self.now - client.rest.signon_began,
        };
        let delayed = &mut client.rest.delayed_commands;
        *delayed = match lag > LATE || client.channel.loss() > LOSSY {
            true => delayed.saturating_add(self.settings.string_commands_per_second),
            false => *delayed - delayed.div_ceil(4),
        }
        .min(MAX_DELAYED_COMMANDS);
    }

    fn check_timeouts(&self, client: &mut Client<G::Player>) {
        let since = |moment| self.silence_since(moment);
        // A client that is loading a map is silent, so only the sign-on's own limit applies.
        let may_be_loading = (Stage::ReadingTables..=Stage::Spawning).contains(&client.stage);
        if !may_be_loading && since(client.channel.last_heard()) > self.settings.timeout {
            client.end("Timed out", true);
        } else if client.stage < Stage::InGame
            && since(client.rest.signon_began) > self.settings.signon_timeout
        {
            client.end("Took too long to sign on", true);
        }
    }

    pub(super) fn publish_standing(&self, client: &Client<G::Player>) {
        let player = self.level.as_ref().and_then(|level| level.partition.player(client.slot()));
        let standing = ClientStatus {
            in_game: client.stage == Stage::InGame,
            ping_ms: client.channel.ping().as_millis().min(9999) as u16,
            loss_percent: (client.channel.loss() * 100.0).round() as u8,
            score: player.map_or(0, |player| player.state.score),
        };
        self.shared.roster.update(client.slot(), standing);
    }
}
