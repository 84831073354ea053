//! The last phase of a tick: a packet for every client that is due one, until time runs out.
//!
//! A bottleneck sheds snapshots, not simulation. The round stops at its deadline and goes on from
//! there in the next tick, which lowers every client's rate alike. Only when even a minimal share
//! of the clients overruns the tick does the clock slip.

use std::time::Duration;

use headwater_physics::map::Map;
use headwater_protocol::channel::FRAGMENT_BYTES;

use super::bit_meter::BitMeter;
use super::client::Client;
use super::clock::ShardClock;
use super::packets::PacketWriter;
use super::{notices, spectators};
use crate::cache::{prefetch, prefetch_page};
use crate::replication::view::{SnapshotInput, Workspace};
use crate::server::outbox::Outbox;
use crate::server::settings::Settings;
use crate::server::stats::{Bottleneck, ShardStats};
use crate::world::frame::Frame;
use crate::world::viewers::Viewers;

/// However late a tick is, every client is served this many times a second, if the link has room.
const MIN_ROUNDS_PER_SECOND: usize = 4;
/// A whole round moves the next one's start on by this share of the clients. A queue further down
/// the path drops the end of a burst unseen, and that must not be the same clients every time. A
/// simple fraction would fall into step with some update rate.
const ROTATION: f32 = 0.146;
/// A client that has not been heard for this long gets no snapshots, and ever fewer other packets.
/// If it has gone from our own subnet, the kernel holds on to them in everybody's send buffer.
const SILENCE: Duration = Duration::from_secs(1);
const MAX_SILENT_GAP: Duration = Duration::from_secs(5);
/// The channel header and the head of a reliable block.
const OVERHEAD_BYTES: usize = 32;

/// Clients whose pages are looked for together.
const GROUP: usize = 8;

/// What one round of sending leaves to the next.
#[derive(Default)]
pub struct RoundState {
    /// The client that the next round begins with.
    cursor: usize,
    /// By [`Bottleneck`]: ticks left until the last shedding for it is a second ago.
    shedding_ticks: [u32; Bottleneck::LABELS.len()],
}

/// What a tick's snapshots are made from.
pub struct LevelInput<'a> {
    pub frame: &'a Frame,
    pub map: &'a Map,
    /// The players, and the spectators.
    pub viewers: [&'a Viewers; 2],
    pub workspace: &'a mut Workspace,
}

impl<'a> LevelInput<'a> {
    #[inline]
    pub fn viewers_for(&self, client: &Client) -> &'a Viewers {
        self.viewers[usize::from(client.is_spectator)]
    }
}

pub struct SendRound<'a, 'level> {
    pub clock: &'a ShardClock,
    pub settings: &'a Settings,
    pub stats: &'a ShardStats,
    pub level: Option<LevelInput<'level>>,
    pub packets: &'a mut PacketWriter,
    pub outbox: &'a mut dyn Outbox,
    /// `Some` while `net_props` runs.
    pub meter: Option<&'a mut BitMeter>,
}

impl SendRound<'_, '_> {
    pub fn run(&mut self, clients: &mut [Client], state: &mut RoundState) {
        let count = clients.len();
        let minimum =
            (count * MIN_ROUNDS_PER_SECOND).div_ceil(self.clock.ticks_per_second as usize);
        state.shedding_ticks = state.shedding_ticks.map(|ticks| ticks.saturating_sub(1));
        let mut served = 0;
        while served < count {
            state.cursor = if state.cursor < count { state.cursor } else { state.cursor % count };
            let bottleneck = self.outbox.bottleneck();
            if let Some(cause) =
                bottleneck.filter(|&it| served >= minimum || it == Bottleneck::Link)
            {
                state.shedding_ticks[cause as usize] = self.clock.ticks_per_second;
                self.count_shed(clients, state.cursor, count - served);
                break;
            }
            if served % GROUP == 0 {
                self.prefetch_pages(&clients[state.cursor..]);
            }
            clients.get(state.cursor + 2 * GROUP).inspect(|&coming| prefetch(coming));
            clients[state.cursor + 1..].first_chunk().inspect(|coming| self.prefetch(coming));
            let is_metered = self.meter.is_some() && BitMeter::samples(state.cursor, count);
            self.serve_client(&mut clients[state.cursor], is_metered);
            state.cursor += 1;
            served += 1;
        }
        if served == count {
            state.cursor += (count as f32 * ROTATION).ceil() as usize;
        }

        let (stats, shedding) = (self.stats, state.shedding_ticks.map(|ticks| ticks > 0));
        if let Some(level) = &mut self.level {
            stats.count_dropped_notices(std::mem::take(&mut level.workspace.picked.dropped));
            stats.distant_blocks.add(std::mem::take(&mut level.workspace.distant_blocks).into());
            stats.distant_left_out.set(level.frame.distant.left_out as u64);
        }
        stats.bottlenecks.iter().zip(shedding).for_each(|(gauge, on)| gauge.set(on.into()));
        stats.overloaded.set(shedding.contains(&true).into());
    }

    /// Counts the snapshots of the `unserved` clients from the cursor on.
    #[cold]
    fn count_shed(&self, clients: &[Client], cursor: usize, unserved: usize) {
        let tick = self.level.as_ref().map_or(0.0, |it| f64::from(it.frame.tick));
        let unserved = clients.iter().cycle().skip(cursor).take(unserved);
        let shed = unserved
            .filter_map(|it| it.state.in_world())
            .filter(|it| it.snapshot_due <= tick)
            .count();
        self.stats.snapshots_shed.add(shed as u64);
    }

    #[inline]
    fn serve_client(&mut self, client: &mut Client, is_metered: bool) {
        let now = self.clock.now;
        let silence = self.clock.silence_since(client.channel.last_heard());
        let due = self.level.as_ref().zip(client.state.in_world()).and_then(|(level, in_world)| {
            let (tick, view) = (level.frame.tick, &in_world.view);
            // A third-party client answers each state before it has read the tables that come with it.
            let is_ready = view.acks.last_sent() > 0 || client.channel.backlog() == 0;
            if !is_ready || in_world.snapshot_due > tick.into() {
                return None;
            }
            if silence > SILENCE || !view.acks.allows_snapshot(tick) {
                self.stats.snapshots_withheld.add(1);
                return None;
            }
            Some(view.expected_bits() / 8)
        });
        let Some(expected_bytes) = due else {
            self.catch_up(client);
            let channel = &client.channel;
            let gap =
                if silence > SILENCE { MAX_SILENT_GAP.min(silence / 2) } else { Duration::ZERO };
            if channel.needs_packet(now)
                && channel.can_send(now)
                && now - channel.last_sent() >= gap
            {
                self.packets.send_reliable(client, now, self.outbox);
            }
            return;
        };
        if !client.channel.can_send(now) {
            self.catch_up(client);
            client.channel.choke();
            return self.stats.snapshots_choked.add(1);
        }

        // A little reliable data rides with the snapshot. More would crowd it out of the datagram.
        let mut fragments = 0;
        if client.channel.reliable_ready() {
            let room = client.channel.routable().saturating_sub(expected_bytes + OVERHEAD_BYTES);
            if client.channel.backlog() <= room.min(FRAGMENT_BYTES) {
                fragments = 1;
            } else {
                self.packets.send_reliable(client, now, self.outbox);
            }
        }
        self.send_snapshot(client, fragments, is_metered);
    }

    /// Queues what is addressed to a client that has long been without a snapshot.
    #[inline]
    fn catch_up(&mut self, client: &mut Client) {
        if let Some((level, in_world)) = self.level.as_mut().zip(client.state.in_world())
            && in_world.view.must_catch_up(level.frame.tick, level.workspace)
        {
            notices::queue_addressed(client, level);
        }
    }

    #[inline]
    fn send_snapshot(&mut self, client: &mut Client, fragments: usize, is_metered: bool) {
        let (stats, slot) = (self.stats, client.slot());
        let Some(level) = &mut self.level else { return };
        let (viewers, LevelInput { frame, map, workspace, .. }) =
            (level.viewers_for(client), level);
        let settings = self.settings;
        let (view_size, distant_limit) = match client.is_spectator {
            false => (
                settings.view_size,
                if client.wants_distant { settings.distant_players } else { 0 },
            ),
            true => spectators::limits(client, frame, settings),
        };
        let Some(in_world) = client.state.in_world_mut() else { return };
        let (Some(viewer), view) = (viewers.get(slot), &mut in_world.view) else { return };
        let last_tick = f64::from(frame.tick - 1);
        in_world.snapshot_due = in_world.snapshot_due.max(last_tick) + client.snapshot_period;
        let channel = &mut client.channel;
        // What is optional must leave the rate clear well before the next snapshot.
        let period = client.snapshot_period as f32 * workspace.seconds_per_tick;
        let allowed_bytes = channel.allowance(self.clock.now, period / 2.0);
        let input = SnapshotInput {
            frame,
            map,
            viewer,
            own_props: &viewers.arena,
            pins: viewers.pins_of(viewer),
            events: &client.events,
            view_size,
            distant_limit,
            limit_bits: channel.routable() * 8,
            optional_limit_bits: channel.routable().min(allowed_bytes) * 8,
        };
        let mut out = self.packets.writer();
        channel.begin_packet(self.clock.now, &mut out, fragments);
        in_world.last_snapshot = channel.last_sequence();
        let start = out.bit_len();
        let is_full = view.write_snapshot(&input, workspace, &mut out);
        let bits = start..out.bit_len();
        let Ok(len) = out.finish() else { return client.end("Snapshot overflowed", true) };
        stats.snapshots.add(1);
        stats.snapshots_full.add(is_full.into());
        stats.snapshots_split.add((len > channel.routable()).into());
        if let Some(meter) = self.meter.as_mut().filter(|_| is_metered && !client.is_spectator) {
            meter.count(self.packets.written(bits), &workspace.picked.notices, view, frame);
        }

        let index_of = |id| Some(view.find(id, &input)?.0);
        notices::queue(&mut workspace.picked, (&frame.notices, viewer.id), index_of, channel);
        self.packets.finish(client, len, self.outbox);
    }

    /// For the first group of `clients` that [`prefetch`](Self::prefetch) has yet to reach.
    #[inline]
    fn prefetch_pages(&self, clients: &[Client]) {
        let Some(level) = &self.level else { return };
        for client in clients.iter().skip(2).take(GROUP) {
            client.seal.as_ref().inspect(|seal| seal.link.prefetch_outbound_page());
            client.channel.busy_part().inspect(|&part| prefetch_page(part));
            client.state.in_world().inspect(|it| it.view.prefetch_pages(level.frame));
        }
    }

    /// Loads what the next two clients point to.
    #[inline]
    fn prefetch(&self, [next, second]: &[Client; 2]) {
        next.seal.as_ref().inspect(|seal| seal.link.prefetch_outbound());
        second.channel.busy_part().inspect(|&part| prefetch(part));
        let Some(level) = &self.level else { return };
        next.state.in_world().inspect(|it| it.view.prefetch(level.frame));
        level.viewers_for(next).prefetch_props(next.slot());
        level.viewers_for(second).prefetch(second.slot());
    }
}
