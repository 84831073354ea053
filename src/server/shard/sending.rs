//! The last phase of a tick: a packet for every client that is due one, until time runs out.
//!
//! A bottleneck sheds snapshots, not simulation. The round stops at its deadline and goes on from
//! there in the next tick, which lowers every client's rate alike. Only when even a minimal share
//! of the clients overruns the tick does the clock slip.

use std::time::Duration;

use headwater_protocol::channel::{ALL_FRAGMENTS, FRAGMENT_BYTES, Scratch};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::datagram::{MAX_PARTS, MIN_ROUTABLE};
use headwater_protocol::wire::message::{MAX_REASON_BYTES, NetMessage};

use super::client::Client;
use super::{Core, Running};
use crate::replication::inbox;
use crate::replication::view::{SnapshotInput, View};
use crate::server::outbox::Outbox;
use crate::server::stats::Bottleneck;
use crate::world::game::Game;
use crate::world::notice::NoticeKind;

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
/// The longest packet: what the smallest datagrams can carry in parts.
const MAX_PACKET_BYTES: usize = MAX_PARTS * (MIN_ROUTABLE - 12);
/// Packets of reliable data alone that a client gets in a tick: one for each subchannel.
const MAX_RELIABLE_PACKETS: usize = 8;
/// A client with this much reliable data outstanding misses events and chat, far short of the
/// backlog at which it would be dropped. So other people's traffic cannot disconnect it.
const MAX_NOTICE_BACKLOG_BYTES: usize = 4096;
/// The channel header and the head of a reliable block.
const OVERHEAD_BYTES: usize = 32;

pub struct Sender {
    /// Packets are assembled here, where their length is no concern, and it stays in cache.
    packet: Box<[u8]>,
    /// The client that the next round begins with.
    cursor: usize,
    /// By [`Bottleneck`]: ticks left until the last shedding for it is a second ago.
    shedding_ticks: [u32; Bottleneck::LABELS.len()],
}

impl Sender {
    pub fn new() -> Self {
        Self { packet: vec![0; MAX_PACKET_BYTES].into(), cursor: 0, shedding_ticks: [0; _] }
    }

    pub(super) fn serve<G: Game>(
        &mut self,
        clients: &mut [Client<G::Player>],
        core: &mut Core<G>,
        scratch: &mut Scratch,
        outbox: &mut dyn Outbox,
    ) {
        let count = clients.len();
        let minimum = (count * MIN_ROUNDS_PER_SECOND).div_ceil(core.ticks_per_second as usize);
        self.shedding_ticks = self.shedding_ticks.map(|ticks| ticks.saturating_sub(1));
        let mut served = 0;
        while served < count {
            self.cursor = if self.cursor < count { self.cursor } else { self.cursor % count };
            let bottleneck = outbox.bottleneck();
            if let Some(cause) =
                bottleneck.filter(|&it| served >= minimum || it == Bottleneck::Link)
            {
                self.shed(clients, count - served, cause, core);
                break;
            }
            clients[self.cursor + 1..].first_chunk().inspect(|coming| core.prefetch(coming));
            self.serve_client(&mut clients[self.cursor], core, scratch, outbox);
            self.cursor += 1;
            served += 1;
        }
        if served == count {
            self.cursor += (count as f32 * ROTATION).ceil() as usize;
        }

        let (stats, shedding) = (core.stats(), self.shedding_ticks.map(|ticks| ticks > 0));
        stats.bottlenecks.iter().zip(shedding).for_each(|(gauge, on)| gauge.set(on.into()));
        stats.overloaded.set(shedding.contains(&true).into());
    }

    /// Counts the snapshots of the `unserved` clients from the cursor on.
    #[cold]
    fn shed<G: Game>(
        &mut self,
        clients: &[Client<G::Player>],
        unserved: usize,
        cause: Bottleneck,
        core: &Core<G>,
    ) {
        self.shedding_ticks[cause as usize] = core.ticks_per_second;
        let tick = core.level.as_ref().map_or(0.0, |it| f64::from(it.partition.scene.tick));
        let unserved = clients.iter().cycle().skip(self.cursor).take(unserved);
        let shed = unserved.filter(|it| it.view.is_some() && it.snapshot_due <= tick).count();
        core.stats().snapshots_shed.add(shed as u64);
    }

    #[inline]
    fn serve_client<G: Game>(
        &mut self,
        client: &mut Client<G::Player>,
        core: &mut Core<G>,
        scratch: &mut Scratch,
        outbox: &mut dyn Outbox,
    ) {
        let now = core.now;
        let silence = core.silence_since(client.channel.last_heard());
        let due = core.level.as_ref().zip(client.view.as_ref()).and_then(|(level, view)| {
            let tick = level.partition.scene.tick;
            // One client answers each state before it has read the tables that come with it.
            let is_ready = view.acks.last_sent() > 0 || client.channel.backlog() == 0;
            if !is_ready || client.snapshot_due > tick.into() {
                return None;
            }
            if silence > SILENCE || !view.acks.allows_snapshot(tick) {
                core.stats().snapshots_withheld.add(1);
                return None;
            }
            Some((f64::from(tick), view.expected_bits() / 8))
        });
        let Some((tick, expected_bytes)) = due else {
            let channel = &client.channel;
            let gap =
                if silence > SILENCE { MAX_SILENT_GAP.min(silence / 2) } else { Duration::ZERO };
            if channel.needs_packet(now)
                && channel.can_send(now)
                && now - channel.last_sent() >= gap
            {
                self.send_reliable(client, now, scratch, outbox);
            }
            return;
        };
        if !client.channel.can_send(now) {
            client.channel.choke();
            return core.stats().snapshots_choked.add(1);
        }
        client.snapshot_due = client.snapshot_due.max(tick - 1.0) + client.snapshot_period;

        // A little reliable data rides with the snapshot. More would crowd it out of the datagram.
        let mut fragments = 0;
        if client.channel.reliable_ready() {
            let room = client.channel.routable().saturating_sub(expected_bytes + OVERHEAD_BYTES);
            if client.channel.backlog() <= room.min(FRAGMENT_BYTES) {
                fragments = 1;
            } else {
                self.send_reliable(client, now, scratch, outbox);
            }
        }
        self.send_snapshot(client, fragments, core, scratch, outbox);
    }

    #[inline]
    fn send_snapshot<G: Game>(
        &mut self,
        client: &mut Client<G::Player>,
        fragments: usize,
        core: &mut Core<G>,
        scratch: &mut Scratch,
        outbox: &mut dyn Outbox,
    ) {
        let (stats, slot) = (&core.shared.stats.shards[core.number], client.slot());
        let Some(Running { partition, workspace, .. }) = &mut core.level else { return };
        let (Some(view), Some(viewer)) = (&mut client.view, partition.player(slot)) else { return };
        let (channel, scene) = (&mut client.channel, &partition.scene);
        let input = SnapshotInput {
            world: &partition.world,
            scene,
            viewer,
            view_size: core.settings.view_size,
            limit_bits: channel.routable() * 8,
        };
        let mut out = BitWriter::new(&mut self.packet);
        channel.begin_packet(core.now, &mut out, fragments);
        client.last_snapshot = channel.last_sequence();
        let written = view.write_snapshot(&input, workspace, &mut out);
        let Ok(len) = out.finish() else { return client.end("Snapshot overflowed", true) };
        stats.snapshots.add(1);
        stats.snapshots_full.add(written.full.into());
        stats.snapshots_split.add((len > channel.routable()).into());

        let mut skipped = written.notices_skipped;
        for &ticket in &workspace.picked {
            let notice = scene.notices.get(ticket);
            let wanted = match notice.0.kind {
                NoticeKind::Event { id } => client.rest.events.contains(id),
                _ => true,
            };
            let index_of = |id| Some(view.find(id, viewer.actor.id)?.0);
            let write = |out: &mut BitWriter<'_>| inbox::write_message(notice, index_of, out);
            // Nothing would make up for a turn that the client missed.
            let is_behind = channel.backlog() > MAX_NOTICE_BACKLOG_BYTES
                && !matches!(notice.0.kind, NoticeKind::FixAngles { .. });
            if wanted && (is_behind || channel.queue_reliable(write).is_err()) {
                skipped += 1;
            }
        }
        stats.notices_skipped.add(skipped as u64);
        self.post(client, len, scratch, outbox);
    }

    /// Sends at least one packet, and more while reliable data and the rate last.
    fn send_reliable<D>(
        &mut self,
        client: &mut Client<D>,
        now: Time,
        scratch: &mut Scratch,
        outbox: &mut dyn Outbox,
    ) {
        for _ in 0..MAX_RELIABLE_PACKETS {
            client.channel.compress_reliable(scratch);
            let mut out = BitWriter::new(&mut self.packet);
            client.channel.begin_packet(now, &mut out, ALL_FRAGMENTS);
            let len = out.bit_len().div_ceil(8);
            self.post(client, len, scratch, outbox);
            if !client.channel.reliable_ready() || !client.channel.can_send(now) {
                break;
            }
        }
    }

    /// Nothing will resend it, so it goes twice.
    pub fn say_goodbye<D>(
        &mut self,
        client: &mut Client<D>,
        reason: &str,
        now: Time,
        outbox: &mut dyn Outbox,
    ) {
        let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
        for _ in 0..2 {
            let mut out = BitWriter::new(&mut self.packet);
            client.channel.begin_packet(now, &mut out, 0);
            NetMessage::Disconnect(reason.into()).write(&mut out);
            let len = out.bit_len().div_ceil(8);
            self.post_whole(client, len, outbox);
        }
    }

    #[inline]
    fn post<D>(
        &mut self,
        client: &mut Client<D>,
        len: usize,
        scratch: &mut Scratch,
        outbox: &mut dyn Outbox,
    ) {
        if len <= client.channel.routable() {
            return self.post_whole(client, len, outbox);
        }
        let split = client.channel.end_packet_split(&mut self.packet[..len], scratch, |datagram| {
            outbox.send(&client.path, datagram)
        });
        debug_assert_eq!(split, Ok(()));
    }

    #[inline]
    fn post_whole<D>(&mut self, client: &mut Client<D>, len: usize, outbox: &mut dyn Outbox) {
        let packet = &mut self.packet[..len];
        client.channel.end_packet(packet);
        outbox.send(&client.path, packet);
    }
}

impl<G: Game> Core<G> {
    /// Each step of a chain of pointers is fetched one client earlier than the next.
    #[inline]
    fn prefetch(&self, [next, second, third]: &[Client<G::Player>; 3]) {
        let Some(Running { partition, workspace, .. }) = &self.level else { return };
        third.prefetch();
        second.view.iter().for_each(View::prefetch);
        partition.prefetch_player(second.slot());
        next.view.iter().for_each(|view| view.prefetch_the_rest(partition.scene.tick, workspace));
    }
}
