//! What crosses between threads, and the bounded queues that carry it.
//!
//! ```text
//! gate ── Arrival, Batch ──► shard ── Report ──► control
//!      ◄── Leave, Batch ───        ◄── Order ───
//! ```
//!
//! Gates and shards only ever call `try_send` and `try_recv`.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use headwater_udp::NextHop;

use super::gate::{Peer, PeerKey, SealedLink};
use super::host::Handover;
use super::level::Level;
use super::settings::Settings;
use crate::world::profile::Profile;
use crate::world::tally::{Stopwatch, Tally};

/// Batches that may wait for one shard. Beyond that the gate drops and counts datagrams.
pub const BATCH_QUEUE: usize = 256;
/// Orders that may wait. Beyond that the control thread keeps them and tries again.
pub const ORDER_QUEUE: usize = 1024;
/// Reports that may wait. Beyond that shards drop and count them; the roster stays right.
pub const REPORT_QUEUE: usize = 16_384;

/// Tells a connection from earlier ones in the same slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConnectionId {
    pub slot: u16,
    pub generation: u16,
}

/// A client that passed the handshake and holds a slot.
#[derive(Debug)]
pub struct Join {
    pub connection: ConnectionId,
    pub profile: Profile,
    pub peer: Peer,
    /// The server's challenge, which every channel header carries.
    pub challenge: u32,
    /// The gate, or the handshaker, that takes this connection's [`Leave`].
    pub gate: usize,
    pub sealed: Option<SealedJoin>,
}

#[derive(Debug)]
pub struct SealedJoin {
    pub link: Arc<SealedLink>,
    /// What was in the datagram by which the client proved its key.
    pub first_datagram: Box<[u8]>,
}

/// From a gate to a shard. Never dropped.
#[derive(Debug)]
pub enum Arrival {
    Join(Box<Join>),
    /// The address connected anew, so its old connection ends without a word.
    Replaced(ConnectionId),
    /// Its key has connected anew. In place of `Replaced`, never beside it.
    Superseded(ConnectionId),
    /// The client sent far more packets than it may. In place of `Replaced`, never beside it.
    Flooded(ConnectionId),
}

/// From a shard to a gate, once for each [`Join`]: the slot is free again. Never dropped.
#[derive(Clone, Copy, Debug)]
pub struct Leave {
    pub connection: ConnectionId,
    pub peer: PeerKey,
    pub user_id: u16,
}

/// Net-channel datagrams on their way to one shard, packed end to end.
#[derive(Debug)]
pub struct Batch {
    gate: usize,
    entries: Vec<(ConnectionId, Option<NextHop>, u16)>,
    bytes: Vec<u8>,
}

impl Batch {
    pub const MAX_DATAGRAMS: usize = 128;
    pub const MAX_BYTES: usize = 16 * 1024;

    /// An empty batch that returns to `gate` when it is spent.
    pub fn new(gate: usize) -> Self {
        Self {
            gate,
            entries: Vec::with_capacity(Self::MAX_DATAGRAMS),
            bytes: Vec::with_capacity(Self::MAX_BYTES),
        }
    }

    /// Adds a datagram, unless the batch is too full for it.
    #[inline]
    #[must_use]
    pub fn push(
        &mut self,
        connection: ConnectionId,
        from: Option<NextHop>,
        datagram: &[u8],
    ) -> bool {
        let fits = self.entries.len() < Self::MAX_DATAGRAMS
            && self.bytes.len() + datagram.len() <= Self::MAX_BYTES;
        if fits {
            self.entries.push((connection, from, datagram.len() as u16));
            self.bytes.extend_from_slice(datagram);
        }
        fits
    }

    /// The connection of datagram number `at`.
    #[inline]
    pub fn sender(&self, at: usize) -> Option<ConnectionId> {
        self.entries.get(at).map(|entry| entry.0)
    }

    /// Once the client's channel has accepted a datagram, and not before, the hop that it came from
    /// goes into the client's path. So snapshots follow a change of router, and no forgery.
    /// There is no hop if it came from another address than snapshots go to.
    ///
    /// An empty datagram says that a sealed connection has a new address.
    pub fn datagrams(&self) -> impl Iterator<Item = (ConnectionId, Option<NextHop>, &[u8])> {
        let mut rest = self.bytes.as_slice();
        self.entries.iter().map(move |&(connection, from, len)| {
            let datagram;
            (datagram, rest) = rest.split_at(len.into());
            (connection, from, datagram)
        })
    }

    pub fn gate(&self) -> usize {
        self.gate
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }
}

/// From the control thread. The first shard relays orders in its frame, so that every shard
/// obeys them at the same tick and in the same order.
#[derive(Clone)]
pub enum Order {
    /// Also tells clients of the replicated cvars that changed.
    Settings(Arc<Settings>),
    /// Ends the running level. The game is given `reason` for each player that it drops, and so are
    /// the clients that have to go. [`Report::LevelEnded`] follows.
    EndLevel {
        handover: Handover,
        reason: Arc<str>,
    },
    /// Signs every client on to this level, while none runs. [`Report::LevelStarted`] follows.
    StartLevel(Level),
    Pause(bool),
    Kick {
        connection: ConnectionId,
        reason: Arc<str>,
    },
    /// Clients get their notice in the tick that obeys this.
    KickAll {
        reason: Arc<str>,
    },
    /// Each is for its own shard.
    AddBots(Arc<[NewBot]>),
    KickBots,
    /// Each shard sends a [`Report::Measured`] after that many ticks.
    Measure {
        subject: Measured,
        ticks: u32,
        stopwatch: Stopwatch,
    },
    /// Chat from the console, to everybody.
    Say(Arc<str>),
    /// Text for one client's console.
    Print {
        connection: ConnectionId,
        text: Arc<str>,
    },
    /// Runs the game's console command `Rules::commands()[index]` with the text after its name.
    /// [`Report::CommandDone`] follows.
    GameCommand {
        index: usize,
        tail: Arc<str>,
        ticket: u64,
    },
    /// Brings the roster's scores up to date. [`Report::ScoresPublished`] follows.
    PublishScores,
    /// As `KickAll`; after that tick every shard says that it has stopped.
    Stop {
        reason: Arc<str>,
    },
}

/// A bot that holds a slot and a name.
pub struct NewBot {
    pub shard: usize,
    pub connection: ConnectionId,
    pub profile: Arc<Profile>,
}

/// What an [`Order::Measure`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measured {
    /// Nanoseconds in a tick, by hook and class.
    Hooks,
    /// Bits in a snapshot, by class and prop, or by kind of message.
    Bits,
}

/// From a shard to the control thread.
#[derive(Debug)]
pub enum Report {
    Connected(Arc<Profile>),
    /// Sign-on is complete; once for each level.
    Entered(Arc<Profile>),
    Renamed {
        before: Arc<Profile>,
        after: Arc<Profile>,
    },
    /// The reason is plain text, but may be the client's own.
    Disconnected {
        who: Arc<Profile>,
        reason: String,
    },
    Said {
        who: Arc<Profile>,
        text: Arc<str>,
        is_team: bool,
    },
    /// A suicide, if both have the same user id.
    Killed {
        killer: Arc<Profile>,
        victim: Arc<Profile>,
        weapon: &'static str,
    },
    /// The game's own line for the log.
    Log(String),
    /// A command from a client that neither the shard nor the game knows.
    ClientCommand {
        connection: ConnectionId,
        text: String,
    },
    CommandDone {
        ticket: u64,
        output: String,
    },
    Measured {
        subject: Measured,
        tally: Tally<(String, String)>,
    },
    /// No shard will call the game for that level again.
    LevelEnded,
    /// Every shard runs the level.
    LevelStarted {
        spawn_count: i32,
    },
    /// Every shard has obeyed [`Order::PublishScores`], in this level.
    ScoresPublished {
        spawn_count: i32,
    },
    /// The game, or a tick counter near its end, asks for the next map. Repeats while it waits.
    LevelOver {
        spawn_count: i32,
    },
}

/// A gate's ends of the queues.
pub struct GateLinks {
    /// One for each shard.
    pub arrivals: Vec<Sender<Arrival>>,
    /// One for each shard.
    pub batches: Vec<Sender<Batch>>,
    pub leaves: Receiver<Leave>,
    /// Batches that came back, empty.
    pub spent: Receiver<Batch>,
}

/// A shard's ends of the queues.
pub struct ShardLinks {
    pub arrivals: Receiver<Arrival>,
    pub batches: Receiver<Batch>,
    /// One for each gate.
    pub leaves: Vec<Sender<Leave>>,
    /// One for each gate.
    pub spent: Vec<Sender<Batch>>,
    /// The first shard alone has this.
    pub orders: Option<Receiver<Order>>,
    pub reports: Sender<Report>,
}

/// The control thread's ends of the queues.
pub struct ControlLinks {
    pub orders: Sender<Order>,
    pub reports: Receiver<Report>,
}

/// Makes every queue of a server. The last of the gates' ends are for the handshaker.
pub fn connect(
    gates: usize,
    shards: usize,
    slots: usize,
) -> (Vec<GateLinks>, Vec<ShardLinks>, ControlLinks) {
    fn queues<T>(count: usize, bound: usize) -> (Vec<Sender<T>>, Vec<Receiver<T>>) {
        (0..count).map(|_| bounded(bound)).unzip()
    }
    let gates = gates + 1;
    // A slot is taken again only after its `Leave`, so at worst it has one of those waiting, or
    // a late `Replaced` for its last holder and a `Join` and a `Replaced` for this one.
    let (arrivals_in, arrivals_out) = queues(shards, 3 * slots);
    let (leaves_in, leaves_out) = queues(gates, slots);
    let (batches_in, batches_out) = queues(shards, BATCH_QUEUE);
    let (spent_in, spent_out) = queues(gates, (BATCH_QUEUE + 2) * shards);
    let (orders_in, orders_out) = bounded(ORDER_QUEUE);
    let (reports_in, reports_out) = bounded(REPORT_QUEUE);

    let gate_links = leaves_out.into_iter().zip(spent_out).map(|(leaves, spent)| GateLinks {
        arrivals: arrivals_in.clone(),
        batches: batches_in.clone(),
        leaves,
        spent,
    });
    let mut orders = Some(orders_out);
    let shard_links =
        arrivals_out.into_iter().zip(batches_out).map(|(arrivals, batches)| ShardLinks {
            arrivals,
            batches,
            leaves: leaves_in.clone(),
            spent: spent_in.clone(),
            orders: orders.take(),
            reports: reports_in.clone(),
        });
    let control_links = ControlLinks { orders: orders_in, reports: reports_out };
    (gate_links.collect(), shard_links.collect(), control_links)
}
