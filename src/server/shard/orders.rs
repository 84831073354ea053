//! Obeys the control thread. Every shard does so at the same tick, so no two ever disagree about
//! a cvar, the level or a pause.

use std::sync::Arc;

use headwater_protocol::text::plain_text;
use headwater_protocol::wire::message::ServerMessage;

use super::cvars::CvarMessages;
use super::served_level::ServedLevel;
use super::{Shard, spectators};
use crate::server::link::{NewBot, ORDER_QUEUE, Order, Report};
use crate::server::settings::Settings;
use crate::world::game::Game;
use crate::world::input::WorldRequest;
use crate::world::notice::MAX_CHAT_BYTES;

/// A client's console gets no more of one command's output, and none while it is this far behind.
const MAX_PRINT_BYTES: usize = 32 << 10;

impl<G: Game> Shard<G> {
    /// The first shard publishes the orders that have come, for all to obey in the next tick.
    pub(super) fn relay_orders(&self) {
        if let Some(orders) = &self.links.orders {
            self.relay.publish(self.clock.step, orders.try_iter().take(ORDER_QUEUE).collect());
        }
    }

    pub(super) fn obey_orders(&mut self) {
        for order in std::mem::take(&mut self.orders) {
            match order {
                Order::Settings(settings) => self.adopt(settings),
                Order::EndLevel { handover, reason } => self.end_level(handover, &reason),
                Order::StartLevel(level) => self.start_level(level),
                Order::Pause(paused) => self.pause(paused),
                Order::Kick { connection, reason } => {
                    if let Some(client) = self.clients.get_mut(connection) {
                        client.end(&reason, true);
                    } else if self.bots.is_on(connection) {
                        self.bots.kick(connection.slot, &reason);
                    }
                }
                Order::AddBots(bots) => self.add_bots(&bots),
                Order::KickBots => self.bots.kick_all("Kicked by Console"),
                Order::Measure { subject, ticks, stopwatch } => {
                    self.measuring.start((subject, ticks), stopwatch, &self.rules.setup)
                }
                Order::KickAll { reason } => self.kick_all(&reason),
                Order::PublishScores => self.publish_scores(),
                Order::Stop { reason } => {
                    self.kick_all(&reason);
                    self.stopped = true;
                }
                Order::Print { connection, text } => {
                    let client = self.clients.get_mut(connection);
                    if let Some(client) = client.filter(|it| it.channel.backlog() < MAX_PRINT_BYTES)
                    {
                        client.print(&text[..text.floor_char_boundary(MAX_PRINT_BYTES)]);
                    }
                }
                Order::Say(text) if self.is_replaying() => {
                    let text = plain_text(&text, MAX_CHAT_BYTES);
                    spectators::say(&mut self.clients, &text, self.reporter.stats());
                }
                // What acts on the world as a whole is the first shard's to do.
                Order::Say(_) | Order::GameCommand { .. } if self.number != 0 => {}
                Order::Say(text) => self.request(WorldRequest::Say(text)),
                Order::GameCommand { ticket, .. } if self.is_replaying() => {
                    self.reporter.answer(Report::CommandDone {
                        ticket,
                        output: "No game is running.".to_owned(),
                    });
                }
                Order::GameCommand { index: command, tail, ticket } => {
                    self.request(WorldRequest::ConsoleCommand { command, tail, ticket });
                }
            }
        }
    }

    fn is_replaying(&self) -> bool {
        self.served.as_ref().is_some_and(ServedLevel::is_replay)
    }

    pub(super) fn kick_all(&mut self, reason: &str) {
        self.clients.list.iter_mut().for_each(|client| client.end(reason, true));
        self.bots.kick_all(reason);
    }

    fn add_bots(&mut self, bots: &[NewBot]) {
        for bot in bots.iter().filter(|bot| bot.shard == self.number) {
            self.bots.add(bot, &self.reporter);
            if let Some(level) = &mut self.level {
                level.add_bot(bot.connection.slot, &bot.profile, &self.reporter);
            }
        }
    }

    /// An answer leaves after the tick's barrier, and so after every shard has done this.
    fn publish_scores(&mut self) {
        let (Some(level), Some(served)) = (&self.level, &self.served) else { return };
        for client in &self.clients.list {
            self.reporter.publish_status(client, level.score(client.slot()));
        }
        self.bots
            .iter()
            .for_each(|(slot, _)| self.reporter.publish_bot_score(slot, level.score(slot)));
        if self.number == 0 {
            self.reporter.answer(Report::ScoresPublished { spawn_count: served.offer.spawn_count });
        }
    }

    fn adopt(&mut self, settings: Arc<Settings>) {
        let before = std::mem::replace(&mut self.settings, Arc::clone(&settings));
        if let Some(level) = &mut self.level {
            level.partition.settings.clone_from(&settings.world);
        }
        let changed = settings.replicated.iter().enumerate();
        let changed = changed.filter(|&(place, cvar)| before.replicated.get(place) != Some(cvar));
        let changed: Vec<_> = changed.map(|(_, cvar)| cvar.clone()).collect();
        if !changed.is_empty() {
            self.cvars = CvarMessages::new(&settings.replicated);
        }
        let changes = CvarMessages::new(&changed);
        for client in &mut self.clients.list {
            client.apply_rates(&settings, self.clock.tick_interval);
            if !changed.is_empty() {
                changes.send_changes(client);
            }
        }
    }

    fn pause(&mut self, paused: bool) {
        let Some(served) = &mut self.served else { return };
        served.is_paused = paused;
        self.level.iter_mut().for_each(|level| level.partition.paused = paused);
        for client in self.clients.list.iter_mut().filter(|client| client.state.has_settings()) {
            client.queue(|out| ServerMessage::SetPause(paused).write(out));
        }
    }
}
