//! Counters. Each has one writer, so counting costs a plain store; any thread may read them.

mod control;
mod counter;
mod gate;
mod histogram;
mod trace;
mod tv;

pub use self::control::ControlStats;
pub use self::counter::Counter;
pub use self::gate::{Dropped, GateStats, Refusal};
pub use self::histogram::{Histogram, LOSS_PERCENT_BOUNDS, PING_MS_BOUNDS};
pub use self::trace::{Direction, PacketTrace};
pub use self::tv::TvStats;
use crate::world::notice::ByLane;

/// What a shard can run out of, so that it sheds snapshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    /// The tick's time, on a busy CPU.
    Cpu,
    /// The cgroup's CPU quota.
    Quota,
    /// Room on the server's own link.
    Link,
}

impl Bottleneck {
    /// Their labels in metrics, in order.
    pub const LABELS: [&str; 3] = ["cpu", "quota", "link"];
}

/// Every thread's counters.
pub struct Stats {
    pub gates: Box<[GateStats]>,
    pub shards: Box<[ShardStats]>,
    /// One for each reactor, then one for each shard.
    pub traffic: Box<[Traffic]>,
    pub control: ControlStats,
    pub tv: TvStats,
}

impl Stats {
    pub fn new(gates: usize, shards: usize) -> Self {
        Self {
            // The last are the handshaker's.
            gates: (0..=gates).map(|_| GateStats::default()).collect(),
            shards: (0..shards).map(|_| ShardStats::default()).collect(),
            traffic: (0..gates + shards).map(|_| Traffic::default()).collect(),
            control: ControlStats::default(),
            tv: TvStats::default(),
        }
    }

    /// On all shards, those that are signing on included.
    pub fn clients(&self) -> u64 {
        self.shards.iter().map(|shard| shard.clients.get()).sum()
    }

    /// Those of the clients that only watch.
    pub fn spectators(&self) -> u64 {
        self.shards.iter().map(|shard| shard.spectators.get()).sum()
    }

    /// The other clients.
    pub fn players(&self) -> u64 {
        self.clients().saturating_sub(self.spectators())
    }
}

/// Written by one shard. Aligned so that no two threads write to one cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct ShardStats {
    pub ticks: Counter,
    /// Gauge: clients, also those that are signing on.
    pub clients: Counter,
    /// Gauge: clients that are in the game.
    pub players: Counter,
    /// Gauge.
    pub bots: Counter,
    /// Gauge: spectators, also those that are signing on.
    pub spectators: Counter,
    /// Gauge: entities that this shard owns, players included.
    pub entities: Counter,
    /// Gauge: batches that were waiting when the last tick began.
    pub queued_batches: Counter,
    /// Gauge: 1 while this shard has shed snapshots in the last second.
    pub overloaded: Counter,
    /// Gauges: the same, by [`Bottleneck`].
    pub bottlenecks: [Counter; Bottleneck::LABELS.len()],
    pub snapshots: Counter,
    pub snapshots_full: Counter,
    /// Too large for one datagram.
    pub snapshots_split: Counter,
    /// Held back by a client's `rate`.
    pub snapshots_choked: Counter,
    /// Not sent because of a [`Bottleneck`].
    pub snapshots_shed: Counter,
    /// Not sent because the client is silent, or far behind with its acks.
    pub snapshots_withheld: Counter,
    /// The sum of `players` and `spectators` over all ticks.
    pub client_ticks: Counter,
    pub commands: Counter,
    /// Beyond a player's budget.
    pub commands_skipped: Counter,
    /// Events, messages and chat lines that had no room at some step.
    pub notices_skipped: Counter,
    /// The same, by lane.
    pub notices_dropped: ByLane<Counter>,
    /// Beyond their sender's limit.
    pub effects_dropped: Counter,
    pub distant_blocks: Counter,
    /// The players of the whole world that the latest distant layer had no block for.
    pub distant_left_out: Counter,
    pub reports_dropped: Counter,
    pub dropped: ShardDrops,
    /// Each player in the game counts once a second.
    pub ping_ms: Histogram,
    pub loss_percent: Histogram,
}

impl ShardStats {
    pub fn count_dropped_notices(&self, counts: ByLane<u32>) {
        for (counter, count) in self.notices_dropped.iter().zip(counts) {
            counter.add(count.into());
            self.notices_skipped.add(count.into());
        }
    }
}

/// Datagrams that a shard dropped, by reason.
#[derive(Debug, Default)]
pub struct ShardDrops {
    pub connection_gone: Counter,
    pub checksum: Counter,
    pub challenge: Counter,
    pub out_of_order: Counter,
    pub malformed: Counter,
}

impl ShardDrops {
    pub fn by_reason(&self) -> [(&'static str, &Counter); 5] {
        [
            ("connection_gone", &self.connection_gone),
            ("checksum", &self.checksum),
            ("challenge", &self.challenge),
            ("out_of_order", &self.out_of_order),
            ("malformed", &self.malformed),
        ]
    }
}

/// What one thread has moved through the sockets. Bytes are UDP payload.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Traffic {
    pub datagrams_received: Counter,
    pub bytes_received: Counter,
    /// System calls that brought datagrams.
    pub reaps: Counter,
    /// Times that a reactor has run, with or without datagrams: its heartbeat.
    pub turns: Counter,
    /// Dropped for being longer than a receive buffer.
    pub oversized: Counter,
    /// Frames from AF_XDP that were dropped for a bad IP or UDP header.
    pub damaged_frames: Counter,
    pub datagrams_sent: Counter,
    pub bytes_sent: Counter,
    /// Batches handed to the kernel.
    pub submits: Counter,
    pub send_buffer_full: Counter,
    pub device_queue_full: Counter,
    /// Time spent waiting for room on the link.
    pub link_wait_nanos: Counter,
    /// Read from the socket's error queue.
    pub icmp_errors: Counter,
    /// Refused for another reason, such as no route or a firewall.
    pub send_failed: Counter,
    pub trace: PacketTrace,
}
