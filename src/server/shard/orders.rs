//! Obeys the control thread. Every shard does so at the same tick, so no two ever disagree about
//! a cvar, the level or a pause.

use std::sync::Arc;

use headwater_protocol::wire::message::ServerMessage;

use super::client::Stage;
use super::cvars::CvarMessages;
use super::{Running, Shard};
use crate::replication::view::Workspace;
use crate::server::level::{Level, Spawned};
use crate::server::link::{ORDER_QUEUE, Order, Report};
use crate::server::settings::Settings;
use crate::world::game::Game;
use crate::world::input::WorldRequest;
use crate::world::partition::Partition;

/// A client's console gets no more of one command's output, and none while it is this far behind.
const MAX_PRINT_BYTES: usize = 32 << 10;

impl<G: Game> Shard<G> {
    /// The first shard publishes the orders that have come, for all to obey in the next tick.
    pub(super) fn relay_orders(&self) {
        if let Some(orders) = &self.core.links.orders {
            self.relay.publish(0, self.core.step, orders.try_iter().take(ORDER_QUEUE).collect());
        }
    }

    pub(super) fn obey_orders(&mut self) {
        for order in std::mem::take(&mut self.orders) {
            match order {
                Order::Settings(settings) => self.adopt(settings),
                Order::StartLevel(level) => self.start_level(level),
                Order::Pause(paused) => self.pause(paused),
                Order::Kick { connection, reason } => {
                    if let Some(client) = self.clients.get_mut(connection) {
                        client.end(&reason, true);
                    }
                }
                Order::KickAll { reason } => self.kick_all(&reason),
                Order::Stop { reason } => {
                    self.kick_all(&reason);
                    self.stopped = true;
                }
                Order::Print { connection, text } => {
                    let client = self.clients.get_mut(connection);
                    if let Some(client) = client.filter(|it| it.channel.backlog() < MAX_PRINT_BYTES)
                    {
                        let text = &text[..text.floor_char_boundary(MAX_PRINT_BYTES)];
                        client.queue(|out| ServerMessage::Print(text.into()).write(out));
                    }
                }
                // What acts on the world as a whole is the first shard's to do.
                Order::Say(_) | Order::GameCommand { .. } if self.core.number != 0 => {}
                Order::Say(text) => {
                    if let Some(level) = &mut self.core.level {
                        level.partition.request(WorldRequest::Say(text));
                    }
                }
                Order::GameCommand { index: command, tail, ticket } => match &mut self.core.level {
                    Some(level) => {
                        level.partition.request(WorldRequest::ConsoleCommand {
                            command,
                            tail,
                            ticket,
                        });
                    }
                    None => {
                        let output = "No map is running.".to_owned();
                        self.core.unsent.push_back(Report::CommandDone { ticket, output });
                    }
                },
            }
        }
    }

    fn kick_all(&mut self, reason: &str) {
        self.clients.list.iter_mut().for_each(|client| client.end(reason, true));
    }

    fn adopt(&mut self, settings: Arc<Settings>) {
        let before = std::mem::replace(&mut self.core.settings, Arc::clone(&settings));
        if let Some(level) = &mut self.core.level {
            level.partition.settings.clone_from(&settings.world);
        }
        let changed = settings.replicated.iter().enumerate();
        let changed = changed.filter(|&(place, cvar)| before.replicated.get(place) != Some(cvar));
        let changed: Vec<_> = changed.map(|(_, cvar)| cvar.clone()).collect();
        if !changed.is_empty() {
            self.core.cvars = CvarMessages::new(&settings.replicated);
        }
        let changes = CvarMessages::new(&changed);
        for client in &mut self.clients.list {
            client.apply_rates(&settings, self.core.shared.tick_interval);
            if !changed.is_empty() {
                changes.send_changes(client);
            }
        }
    }

    fn pause(&mut self, paused: bool) {
        let Some(level) = &mut self.core.level else { return };
        level.partition.paused = paused;
        for client in self.clients.list.iter_mut().filter(|client| client.stage >= Stage::Spawning)
        {
            client.queue(|out| ServerMessage::SetPause(paused).write(out));
        }
    }

    fn start_level(&mut self, Level(level): Level) {
        let spawned: Arc<Spawned<G>> =
            level.downcast().expect("these shards' rules made the level");
        let core = &mut self.core;
        let mut partition =
            Partition::new(Arc::clone(&spawned.world), core.number, core.settings.world.clone());
        let mut old = core.level.take().map(|level| level.partition);
        for client in &mut self.clients.list {
            let player = old.as_ref().and_then(|old| old.player(client.slot()));
            let carried =
                player.map(|it| Box::new(it.state.clone())).or(client.rest.carried.take());
            client.rest.carried =
                spawned.plan.carry_offset.zip(carried).map(|(offset, mut player)| {
                    player.body.origin += offset;
                    player
                });
            core.restart_signon(client);
        }
        // The control thread still waits for the answers to its commands.
        for request in old.iter_mut().flat_map(Partition::take_requests) {
            if matches!(request, WorldRequest::ConsoleCommand { .. }) {
                partition.request(request);
            }
        }
        if core.number == 0 {
            core.unsent.push_back(Report::LevelStarted { spawn_count: spawned.plan.spawn_count });
        }
        core.level =
            Some(Running { workspace: Workspace::new(&spawned.world), spawned, partition });
    }
}
