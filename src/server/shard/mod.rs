//! A simulation shard: some of the clients, their part of the world, and the tick that serves them.
//!
//! The shard owns the state. Each phase of a tick borrows the parts that it needs.

mod admissions;
mod bit_meter;
mod bots;
mod capturing;
mod carried;
mod client;
mod client_table;
mod clock;
mod cvars;
mod housekeeping;
mod level_change;
mod measuring;
mod messages;
mod notices;
mod orders;
mod packets;
mod reporter;
mod requests;
mod running_level;
mod sending;
mod served_level;
mod signon;
mod spectators;

use std::sync::Arc;

use headwater_protocol::channel::Scratch;
use headwater_protocol::time::Time;

use self::bots::Bots;
use self::capturing::Capturing;
use self::client::{Client, ClientState};
use self::client_table::ClientTable;
use self::clock::ShardClock;
use self::cvars::CvarMessages;
use self::housekeeping::Housekeeping;
use self::level_change::BetweenLevels;
use self::measuring::Measuring;
use self::messages::MessageHandler;
use self::packets::PacketWriter;
use self::reporter::Reporter;
use self::running_level::RunningLevel;
use self::sending::{LevelInput, RoundState, SendRound};
use self::served_level::ServedLevel;
use self::signon::SignonQueue;
use self::spectators::Cameras;
use super::gate::Role;
use super::link::{Arrival, BATCH_QUEUE, Join, Leave, Order, Report, ShardLinks};
use super::outbox::Outbox;
use super::relay::OrderRelay;
use super::settings::Settings;
use super::shared::Shared;
use super::simulation::{PlayerInView, Simulation};
use crate::world::game::Game;
use crate::world::level::Ruleset;
use crate::world::partition::Partition;

pub struct Shard<G: Game> {
    number: usize,
    rules: Arc<Ruleset<G>>,
    links: ShardLinks,
    clock: ShardClock,
    reporter: Reporter,
    settings: Arc<Settings>,
    /// Every replicated cvar of `settings`.
    cvars: CvarMessages,
    /// What clients are shown, and the game behind it. A recording or a feed has no game.
    served: Option<ServedLevel>,
    level: Option<RunningLevel<G>>,
    between: BetweenLevels<G>,
    clients: ClientTable,
    bots: Bots,
    cameras: Cameras,
    capturing: Capturing,
    measuring: Measuring,
    signons: SignonQueue,
    /// Clients that have left the world in this tick, and have yet to be told.
    departing: Vec<Client>,
    scratch: Scratch,
    packets: PacketWriter,
    round: RoundState,
    /// How the first shard passes orders on, and those that the next tick obeys.
    relay: Arc<OrderRelay>,
    orders: Vec<Order>,
    stopped: bool,
}

impl<G: Game> Shard<G> {
    pub fn new(
        number: usize,
        rules: &Arc<Ruleset<G>>,
        shared: &Arc<Shared>,
        links: ShardLinks,
        relay: &Arc<OrderRelay>,
    ) -> Self {
        Self {
            number,
            rules: Arc::clone(rules),
            clock: ShardClock::new(shared.tick_interval),
            reporter: Reporter::new(number, Arc::clone(shared), links.reports.clone()),
            links,
            settings: Arc::default(),
            cvars: CvarMessages::default(),
            served: None,
            level: None,
            between: BetweenLevels::default(),
            bots: Bots::default(),
            cameras: Cameras::new(shared.slot_count()),
            capturing: Capturing::default(),
            measuring: Measuring::default(),
            clients: ClientTable::new(shared.slot_count()),
            signons: SignonQueue::new(shared.dedicated),
            departing: Vec::new(),
            scratch: Scratch::default(),
            packets: PacketWriter::new(),
            round: RoundState::default(),
            relay: Arc::clone(relay),
            orders: Vec::new(),
            stopped: false,
        }
    }

    /// Its part of the running level.
    pub fn partition(&self) -> Option<&Partition<G>> {
        self.level.as_ref().map(|level| &level.partition)
    }

    pub fn partition_mut(&mut self) -> Option<&mut Partition<G>> {
        self.level.as_mut().map(|level| &mut level.partition)
    }

    fn take_arrivals(&mut self) {
        while let Ok(arrival) = self.links.arrivals.try_recv() {
            let (connection, reason, tell_client) = match arrival {
                Arrival::Join(join) => {
                    self.add_client(*join);
                    continue;
                }
                Arrival::Replaced(connection) => (connection, "Reconnected", false),
                Arrival::Superseded(connection) => {
                    (connection, "Replaced by a newer connection with the same key", true)
                }
                Arrival::Flooded(connection) => (connection, "Sent too many packets", true),
            };
            if let Some(client) = self.clients.get_mut(connection) {
                client.end(reason, tell_client);
            }
        }
    }

    fn add_client(&mut self, mut join: Join) {
        join.profile = self.reporter.names().claim(join.profile);
        let first_datagram = join.sealed.as_mut().map(|it| std::mem::take(&mut it.first_datagram));
        let is_spectator =
            self.reporter.shared().slots.role_of(join.connection.slot) == Role::Spectator;
        let mut client = Client::new(join, is_spectator, self.clock.now);
        client.apply_rates(&self.settings, self.clock.tick_interval);
        self.reporter.publish_profile(&client);
        self.reporter.report(Report::Connected(Arc::clone(&client.cold.profile)));
        if !is_spectator
            && let Err(reason) =
                self.reporter.ask_game(|| self.rules.game.accept_client(&client.cold.profile))
        {
            client.end(&reason, true);
        }
        if let Some(datagram) = first_datagram {
            let (mut handler, _, scratch) = self.receiving_parts();
            handler.handle_datagram(&mut client, None, &datagram, scratch);
        }
        self.clients.add(client);
    }

    fn receiving_parts(
        &mut self,
    ) -> (MessageHandler<'_, G>, (&mut ClientTable, &ShardLinks), &mut Scratch) {
        let handler = MessageHandler {
            rules: &self.rules,
            clock: &self.clock,
            settings: &self.settings,
            cvars: &self.cvars,
            reporter: &self.reporter,
            level: self.level.as_mut(),
            served: self.served.as_ref(),
            signons: &mut self.signons,
        };
        (handler, (&mut self.clients, &self.links), &mut self.scratch)
    }

    fn take_batches(&mut self) {
        let (mut handler, (clients, links), scratch) = self.receiving_parts();
        // Only those that are here now, or a fast gate could keep the tick from starting.
        let (waiting, stats) = (links.batches.len().min(BATCH_QUEUE), handler.reporter.stats());
        stats.queued_batches.set(waiting as u64);
        for mut batch in links.batches.try_iter().take(waiting) {
            for (at, (connection, from, datagram)) in batch.datagrams().enumerate() {
                batch.sender(at + 4).inspect(|&coming| clients.prefetch(coming));
                batch.sender(at + 2).inspect(|&coming| clients.prefetch_channel(coming));
                match clients.get_mut(connection) {
                    Some(client) => handler.handle_datagram(client, from, datagram, scratch),
                    None => stats.dropped.connection_gone.add(1),
                }
            }
            batch.clear();
            // If the gate has batches to spare, this one is freed.
            let _ = links.spent[batch.gate()].try_send(batch);
        }
    }

    /// Ends the players whom the game has thrown out.
    fn take_kicks(&mut self) {
        for (slot, reason) in self.partition().map(Partition::kicks).unwrap_or_default() {
            match self.clients.in_slot_mut(slot) {
                Some(client) => client.end(&reason, true),
                None => self.bots.kick(slot, &reason),
            }
        }
    }

    /// Takes the clients and bots whose time is up out of the world.
    fn remove_ending_clients(&mut self) {
        for place in (0..self.clients.list.len()).rev() {
            let client = &self.clients.list[place];
            let (slot, ClientState::Ending(ending)) = (client.slot(), &client.state) else {
                continue;
            };
            if ending.is_queued {
                self.signons.remove(client.connection);
            }
            if !client.is_spectator {
                self.leave_world(slot, ending.reason.clone());
            }
            self.departing.push(self.clients.remove(place));
        }
        while let Some((slot, reason)) = self.bots.next_to_leave() {
            self.leave_world(slot, reason);
        }
    }

    /// Frees the slots of the departing. Every shard has seen their players go by now.
    fn release_departing(&mut self, outbox: &mut dyn Outbox) {
        self.bots.release_departed(&self.reporter);
        for mut client in self.departing.drain(..) {
            let ClientState::Ending(ending) = &mut client.state else { continue };
            let reason = std::mem::take(&mut ending.reason);
            if ending.tell_client {
                self.packets.send_disconnect(&mut client, &reason, self.clock.now, outbox);
            }
            self.reporter.publish_departure(client.slot(), &client.cold.profile, reason);
            let (connection, user_id) = (client.connection, client.cold.profile.user_id);
            let leave = Leave { connection, peer: client.cold.peer, user_id };
            // The queue has room for every slot; it fails only once the gate is gone.
            let _ = self.links.leaves[client.cold.gate].try_send(leave);
        }
    }
}

impl<G: Game> Simulation for Shard<G> {
    fn receive(&mut self, now: Time) {
        self.clock.begin_tick(now);
        self.take_arrivals();
        self.take_kicks();
        self.obey_orders();
        if let Some((level, served)) = self.level.as_mut().zip(self.served.as_ref()) {
            level.poll_admissions(&mut self.clients, served, &self.cvars, &self.reporter);
        }
        self.take_batches();
        self.remove_ending_clients();
        if let Some(level) = &self.served {
            self.signons.begin_some(&mut self.clients, level, &self.clock, &self.settings);
        }
    }

    fn simulate(&mut self) {
        self.relay_orders();
        // A game that has failed gets no further tick, and so is not asked to go on from a half one.
        if let Some(level) = self.level.as_mut().filter(|_| self.reporter.failure().get().is_none())
            && let Some(served) = &self.served
        {
            self.measuring.lend(level.partition.hook_times());
            let is_over = level.simulate(served.wants_distant(), &mut self.reporter);
            self.measuring.take_back(level.partition.hook_times());
            if is_over && self.clock.step.is_multiple_of(self.clock.ticks_per_second / 4) {
                self.reporter.report(Report::LevelOver { spawn_count: served.offer.spawn_count });
            }
        }
        if self.reporter.failure().get().is_some() {
            self.relay.fail(self.clock.step);
        }
    }

    fn index(&mut self) {
        if self.relay.has_failed(self.clock.step) {
            return self.stop_after_failure();
        }
        self.between.ended = None;
        self.orders = self.relay.collect(self.clock.step);
        self.level.iter_mut().for_each(|level| level.partition.index());
        self.served.iter_mut().for_each(ServedLevel::advance);
        self.reporter.send_answers();
    }

    fn send(&mut self, now: Time, outbox: &mut dyn Outbox) {
        self.clock.now = now;
        self.release_departing(outbox);
        let Self {
            clock,
            settings,
            cvars,
            reporter,
            served,
            level,
            packets,
            clients,
            bots,
            measuring,
            ..
        } = self;
        let stats = reporter.stats();
        let mut run = |level: Option<LevelInput<'_>>, clients: &mut ClientTable| {
            SendRound { clock, settings, stats, level, packets, outbox, meter: measuring.meter() }
                .run(&mut clients.list, &mut self.round);
        };
        match served {
            Some(served) => {
                self.cameras.update(clients, served, clock.tick_interval.as_secs_f32());
                let players = level.as_ref().map(|level| level.partition.viewers());
                served
                    .with_input(players, &self.cameras.viewers, |input| run(Some(input), clients));
            }
            None => run(None, clients),
        }
        let (served, level) = (served.as_ref(), level.as_ref());
        if let Some(served) = served.filter(|it| self.number == 0 && !it.is_replay()) {
            self.capturing.poll(served, settings.tv.capture_rate, reporter.shared());
        }
        Housekeeping { clock, settings, cvars, served, level, reporter }.run(clients, bots);

        stats.clients.set(clients.list.len() as u64);
        let players = level.map_or(0, |it| it.partition.player_count());
        stats.players.set(players.saturating_sub(bots.len()) as u64);
        stats.spectators.set(clients.spectators() as u64);
        stats.client_ticks.add(stats.players.get() + stats.spectators.get());
        stats.bots.set(bots.len() as u64);
        stats.ticks.add(1);
        measuring.end_tick(reporter);
    }

    fn stopped(&self) -> bool {
        self.stopped
    }

    fn abandon(&mut self) {
        self.abandon_level();
    }

    fn world_hash(&self) -> u64 {
        self.level.as_ref().map_or(0, |level| level.partition.world_hash())
    }

    fn view_of(&self, slot: u16) -> Option<(u32, Vec<PlayerInView>)> {
        let level = self.level.as_ref()?;
        let view = &self.clients.in_slot(slot)?.state.in_world()?.view;
        (view.acks.last_sent() == level.tick()).then(|| (level.tick(), level.players_in(view)))
    }
}
