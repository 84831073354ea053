//! A simulation shard: some of the clients, their part of the world, and the tick that serves them.

mod client;
mod cvars;
mod housekeeping;
mod messages;
mod orders;
mod sending;
mod signon;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::channel::Scratch;
use headwater_protocol::time::Time;

use self::client::{Client, Clients, Stage};
use self::cvars::CvarMessages;
use self::sending::Sender;
use super::level::Spawned;
use super::link::{Arrival, BATCH_QUEUE, ConnectionId, Join, Leave, Order, Report, ShardLinks};
use super::outbox::Outbox;
use super::roster::RosterEntry;
use super::settings::Settings;
use super::shared::Shared;
use super::simulation::{PlayerInView, Simulation};
use super::stats::ShardStats;
use crate::replication::view::Workspace;
use crate::world::context::HostEvent;
pub use crate::world::frame::Exchange;
use crate::world::game::Game;
use crate::world::input::WorldRequest;
use crate::world::level::Ruleset;
use crate::world::partition::Partition;

/// A gap between ticks that means the server stood still. Silence during it is not the clients'.
const STALL: Duration = Duration::from_secs(1);
/// Ticks go on the wire as signed 32-bit numbers, so a level has to end well before they do.
const LAST_TICK: u32 = i32::MAX as u32 - (1 << 24);

pub struct Shard<G: Game> {
    clients: Clients<G::Player>,
    core: Core<G>,
    scratch: Scratch,
    sender: Sender,
    /// Clients that have left the world in this tick, and have yet to be told.
    departing: Vec<Client<G::Player>>,
    /// How the first shard passes orders on, and those that the next tick obeys.
    relay: Arc<Exchange<Vec<Order>>>,
    orders: Vec<Order>,
    stopped: bool,
}

/// All of a shard that the handling of one client needs.
struct Core<G: Game> {
    number: usize,
    rules: Arc<Ruleset<G>>,
    shared: Arc<Shared>,
    links: ShardLinks,
    settings: Arc<Settings>,
    /// Every replicated cvar of `settings`.
    cvars: CvarMessages,
    level: Option<Running<G>>,
    /// Clients whose sign-on has yet to begin, oldest first. At most one entry for each.
    queued: VecDeque<ConnectionId>,
    /// Reports that the control thread is waiting for, and that did not fit into its queue.
    unsent: VecDeque<Report>,
    /// Counts ticks across levels.
    step: u32,
    ticks_per_second: u32,
    now: Time,
    /// Silence before this moment does not count towards a timeout.
    listening_since: Time,
}

struct Running<G: Game> {
    spawned: Arc<Spawned<G>>,
    partition: Partition<G>,
    workspace: Workspace,
}

impl<G: Game> Shard<G> {
    pub fn new(
        number: usize,
        rules: &Arc<Ruleset<G>>,
        shared: &Arc<Shared>,
        links: ShardLinks,
        relay: &Arc<Exchange<Vec<Order>>>,
    ) -> Self {
        Self {
            clients: Clients::new(shared.max_players),
            core: Core {
                number,
                rules: Arc::clone(rules),
                shared: Arc::clone(shared),
                links,
                settings: Arc::default(),
                cvars: CvarMessages::default(),
                level: None,
                queued: VecDeque::new(),
                unsent: VecDeque::new(),
                step: 0,
                ticks_per_second: shared.tick_interval.as_secs_f64().recip().round() as u32,
                now: Time::ZERO,
                listening_since: Time::ZERO,
            },
            scratch: Scratch::default(),
            sender: Sender::new(),
            departing: Vec::new(),
            relay: Arc::clone(relay),
            orders: Vec::new(),
            stopped: false,
        }
    }

    fn take_arrivals(&mut self) {
        while let Ok(arrival) = self.core.links.arrivals.try_recv() {
            let (connection, reason, tell_client) = match arrival {
                Arrival::Join(join) => {
                    self.welcome(*join);
                    continue;
                }
                Arrival::Replaced(connection) => (connection, "Reconnected", false),
                Arrival::Flooded(connection) => (connection, "Sent too many packets", true),
            };
            if let Some(client) = self.clients.get_mut(connection) {
                client.end(reason, tell_client);
            }
        }
    }

    fn welcome(&mut self, join: Join) {
        let (core, mut client) = (&self.core, Client::new(join, self.core.now));
        client.apply_rates(&core.settings, core.shared.tick_interval);
        core.seat(&client);
        core.report(Report::Connected(Arc::clone(&client.rest.profile)));
        if let Err(reason) = core.rules.game.accept_client(&client.rest.profile) {
            client.end(&reason, true);
        }
        self.clients.add(client);
    }

    fn take_batches(&mut self) {
        let core = &mut self.core;
        // Only those that are here now, or a fast gate could keep the tick from starting.
        let waiting = core.links.batches.len().min(BATCH_QUEUE);
        core.stats().queued_batches.set(waiting as u64);
        for _ in 0..waiting {
            let Ok(mut batch) = core.links.batches.try_recv() else { break };
            let mut coming = batch.datagrams().skip(4);
            for (connection, datagram) in batch.datagrams() {
                coming.next().inspect(|&(connection, _)| self.clients.prefetch(connection));
                match self.clients.get_mut(connection) {
                    Some(client) => core.handle_datagram(client, datagram, &mut self.scratch),
                    None => core.stats().dropped.connection_gone.add(1),
                }
            }
            drop(coming);
            batch.clear();
            // If the gate has batches to spare, this one is freed.
            let _ = core.links.spent[batch.gate()].try_send(batch);
        }
    }

    /// Takes the clients whose connection ends out of the world.
    fn retire_clients(&mut self) {
        for place in (0..self.clients.list.len()).rev() {
            if !self.clients.list[place].is_ending {
                continue;
            }
            let client = self.clients.remove(place);
            if client.stage == Stage::Queued {
                self.core.queued.retain(|&connection| connection != client.connection);
            }
            if let (Some(level), Some(_), Some(ending)) =
                (&mut self.core.level, &client.view, &client.rest.ending)
            {
                let (slot, reason) = (client.slot(), ending.reason.clone());
                level.partition.request(WorldRequest::Leave { slot, reason });
            }
            self.departing.push(client);
        }
    }

    /// Frees the slots of the departing. Every shard has seen their players go by now.
    fn release_departing(&mut self, outbox: &mut dyn Outbox) {
        let core = &self.core;
        for mut client in self.departing.drain(..) {
            let Some(ending) = client.rest.ending.take() else { continue };
            if ending.tell_client {
                self.sender.say_goodbye(&mut client, &ending.reason, core.now, outbox);
            }
            let (connection, who) = (client.connection, client.rest.profile);
            core.shared.roster.remove(connection.slot);
            let leave = Leave { connection, peer: client.path.peer, user_id: who.user_id };
            core.report(Report::Disconnected { who, reason: ending.reason });
            // The queue has room for every slot; it fails only once the gate is gone.
            let _ = core.links.leaves[client.rest.gate].try_send(leave);
        }
    }
}

impl<G: Game> Simulation for Shard<G> {
    fn receive(&mut self, now: Time) {
        if now - self.core.now > STALL {
            self.core.listening_since = now;
        }
        self.core.now = now;
        self.core.step = self.core.step.wrapping_add(1);
        self.take_arrivals();
        self.obey_orders();
        self.take_batches();
        self.retire_clients();
        self.begin_signons();
    }

    fn simulate(&mut self) {
        self.relay_orders();
        let core = &mut self.core;
        let Some(Running { partition, spawned, .. }) = &mut core.level else { return };
        let tally = partition.simulate();
        let stats = &core.shared.stats.shards[core.number];
        stats.commands.add(tally.run as u64);
        stats.commands_skipped.add(tally.skipped as u64);
        stats.entities.set(partition.entity_count() as u64);

        let over = partition.output.level_over || partition.scene.tick > LAST_TICK;
        let spawn_count = spawned.plan.spawn_count;
        let mut host_events = std::mem::take(&mut partition.output.host_events);
        host_events.drain(..).for_each(|event| core.pass_on(event));
        if let Some(level) = &mut core.level {
            level.partition.output.host_events = host_events;
        }
        if over && core.step.is_multiple_of(core.ticks_per_second / 4) {
            core.report(Report::LevelOver { spawn_count });
        }
    }

    fn index(&mut self) {
        self.orders.extend(self.relay.collect(self.core.step).flatten());
        if let Some(level) = &mut self.core.level {
            level.partition.index();
            level.workspace.note_profiles(&level.partition.scene);
        }
        self.core.send_awaited_reports();
    }

    fn send(&mut self, now: Time, outbox: &mut dyn Outbox) {
        self.core.now = now;
        self.release_departing(outbox);
        self.sender.serve(&mut self.clients.list, &mut self.core, &mut self.scratch, outbox);
        self.core.look_after(&mut self.clients);
        let stats = self.core.stats();
        let players = self.core.level.as_ref().map_or(0, |level| level.partition.player_count());
        stats.clients.set(self.clients.list.len() as u64);
        stats.players.set(players as u64);
        stats.ticks.add(1);
    }

    fn stopped(&self) -> bool {
        self.stopped
    }

    fn world_hash(&self) -> u64 {
        self.core.level.as_ref().map_or(0, |it| it.partition.scene.hash(&it.partition.world))
    }

    fn view_of(&self, slot: u16) -> Option<(u32, Vec<PlayerInView>)> {
        let scene = &self.core.level.as_ref()?.partition.scene;
        let view = self
            .clients
            .in_slot(slot)?
            .view
            .as_ref()
            .filter(|it| it.acks.last_sent() == scene.tick)?;
        let players = view.players().filter_map(|(index, slot)| {
            let (user_id, record) = (scene.profile_at(slot)?.0.user_id, scene.player_at(slot)?.0);
            Some((index, user_id, record.state.body.origin))
        });
        Some((scene.tick, players.collect()))
    }
}

impl<G: Game> Core<G> {
    #[inline]
    fn stats(&self) -> &ShardStats {
        &self.shared.stats.shards[self.number]
    }

    fn seat(&self, client: &Client<G::Player>) {
        self.shared.roster.insert(RosterEntry {
            connection: client.connection,
            profile: Arc::clone(&client.rest.profile),
            connected_at: client.rest.connected_at,
        });
    }

    fn report(&self, report: Report) {
        if self.links.reports.try_send(report).is_err() {
            self.stats().reports_dropped.add(1);
        }
    }

    fn pass_on(&mut self, event: HostEvent) {
        match event {
            HostEvent::Said { who, text } => self.report(Report::Said { who, text }),
            HostEvent::Killed { killer, victim, weapon } => {
                self.report(Report::Killed { killer, victim, weapon });
            }
            HostEvent::Log(line) => self.report(Report::Log(line)),
            HostEvent::CommandDone { ticket, output } => {
                self.unsent.push_back(Report::CommandDone { ticket, output });
            }
        }
    }

    /// Each answers an order, so the bound on orders bounds them too.
    fn send_awaited_reports(&mut self) {
        while let Some(report) = self.unsent.pop_front() {
            if let Err(refused) = self.links.reports.try_send(report) {
                return self.unsent.push_front(refused.into_inner());
            }
        }
    }
}
