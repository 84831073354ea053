//! Threads, sockets and clocks: what turns gates and shards into a running server.
//!
//! | Thread | Count | Wakes |
//! |---|---|---|
//! | [`reactor`] | one for each socket | for a datagram when quiet; else after a nap, or for a tick |
//! | shard | one for each `Simulation` | for each tick |
//! | [`handshakes`] | one | for a sealed connect, or when one of its clients comes or goes |
//! | encoder | one | for each frame of a recording or a feed |
//! | supervisor, in [`threads`] | one | every 15 ms, to nudge the reactors and check that every thread makes progress |
//!
//! With no clients and a quiet console they all wake only once in a [`DOZE`], or for a datagram.

mod barrier;
pub mod descriptors;
mod error;
pub mod handshakes;
pub mod layout;
mod quota;
pub mod reactor;
mod schedule;
mod shard;
pub mod socket_outbox;
mod spacing;
pub mod threads;
pub mod timings;
pub mod waker;
pub mod watchdog;
pub mod xdp;

use std::net::UdpSocket;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwapOption;
pub use error::Error;
use headwater_udp::Backend;
use headwater_udp::clock::Clock;
use headwater_udp::cpus::CpuList;
use headwater_udp::xdp::Device;
pub use schedule::DOZE;

use self::barrier::Barrier;
use self::layout::ThreadLayout;
use self::quota::Quota;
use self::spacing::SharedGap;
use self::timings::Timings;
use self::waker::ReactorWaker;
use self::watchdog::Watchdog;
use crate::server::shared::Shared;

/// A server's life. It only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lifecycle {
    Starting,
    /// The first level has begun.
    Serving,
    /// The clients are being told.
    Stopping,
    /// The shards have stopped, or something has failed. Every thread is to end at once.
    Halted,
}

/// What the threads of one server share.
pub struct Runtime {
    pub shared: Arc<Shared>,
    pub backend: Backend,
    pub layout: ThreadLayout,
    pub clock: Clock,
    /// One for each reactor. Shards send through them too: a socket of their own would take clients.
    pub sockets: Vec<UdpSocket>,
    /// With [`Backend::Xdp`]. It has a receiver for each reactor, and a sender for each shard and
    /// then each reactor.
    pub xdp: Option<Device>,
    /// One for each shard.
    pub timings: Box<[Timings]>,
    /// For each reactor and then each shard, with its thread's name.
    pub watchdogs: Box<[(String, Watchdog)]>,
    nap: Duration,
    quota: ArcSwapOption<Quota>,
    wakers: Box<[ReactorWaker]>,
    barrier: Barrier,
    gap: SharedGap,
    lifecycle: AtomicU8,
    may_doze: AtomicBool,
    is_hurried: AtomicBool,
    running_shards: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

impl Runtime {
    pub fn new(
        shared: Arc<Shared>,
        backend: Backend,
        layout: ThreadLayout,
        sockets: Vec<UdpSocket>,
        xdp: Option<Device>,
        nap: Duration,
    ) -> Self {
        let names =
            |kind: &'static str, count| (0..count).map(move |index| format!("{kind}-{index}"));
        let names = names("reactor", layout.reactors).chain(names("shard", layout.shards));
        Self {
            backend,
            clock: Clock::start(),
            sockets,
            xdp,
            timings: (0..layout.shards).map(|_| Timings::default()).collect(),
            watchdogs: names.map(|name| (name, Watchdog::default())).collect(),
            nap,
            quota: ArcSwapOption::empty(),
            wakers: (0..layout.reactors).map(|_| ReactorWaker::default()).collect(),
            barrier: Barrier::new(layout.shards),
            gap: SharedGap::default(),
            lifecycle: AtomicU8::new(Lifecycle::Starting as u8),
            may_doze: AtomicBool::new(false),
            is_hurried: AtomicBool::new(false),
            running_shards: AtomicUsize::new(0),
            failure: Mutex::default(),
            shared,
            layout,
        }
    }

    pub fn lifecycle(&self) -> Lifecycle {
        use Lifecycle::{Halted, Serving, Starting, Stopping};
        [Starting, Serving, Stopping, Halted][usize::from(self.lifecycle.load(SeqCst))]
    }

    /// Moves on to `lifecycle`, unless the server is further along.
    pub fn reach(&self, lifecycle: Lifecycle) {
        self.lifecycle.fetch_max(lifecycle as u8, SeqCst);
    }

    /// Ends the server, as a signal does. If it is ending already, it no longer stays for its relays.
    pub fn interrupt(&self) {
        self.is_hurried.store(self.lifecycle() >= Lifecycle::Stopping, SeqCst);
        self.reach(Lifecycle::Stopping);
    }

    pub fn is_hurried(&self) -> bool {
        self.is_hurried.load(SeqCst)
    }

    /// Ends the server without a word to its clients. The first error is the one that is reported.
    pub fn fail(&self, error: Error) {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.halt();
    }

    /// The name of a reactor or shard that has stopped getting anywhere.
    pub fn stalled_thread(&self) -> Option<&str> {
        self.watchdogs
            .iter()
            .find(|(_, watchdog)| watchdog.is_stalled())
            .map(|(name, _)| name.as_str())
    }

    /// Whether any shard may still call the game.
    pub fn has_running_shards(&self) -> bool {
        self.running_shards.load(SeqCst) > 0
    }

    /// Whether there is no bot, and nobody is connected or on the way from a gate to a shard.
    pub fn is_empty(&self) -> bool {
        self.shared.stats.clients() == 0
            && self.shared.stats.shards.iter().all(|shard| shard.bots.get() == 0)
            && self.shared.stats.gates.iter().all(|gate| gate.routes.get() == 0)
    }

    /// Says whether the control thread can do without prompt ticks while the server is empty.
    pub fn allow_doze(&self, allowed: bool) {
        self.may_doze.store(allowed, SeqCst);
    }

    /// The cgroup's CPU quota, if there is one that the process could use up.
    pub fn quota(&self) -> Option<Quota> {
        self.quota.load().as_deref().copied()
    }

    /// A quota can change, and a process can be moved to another group.
    fn read_quota(&self) {
        let cpus = CpuList::allowed().map_or(usize::MAX, |cpus| cpus.as_slice().len());
        let quota = Quota::of_this_process().filter(|quota| quota.cpus() < cpus as f64);
        self.quota.store(quota.map(Arc::new));
    }

    fn is_dozing(&self) -> bool {
        self.may_doze.load(SeqCst) && self.lifecycle() == Lifecycle::Serving && self.is_empty()
    }

    fn halt(&self) {
        self.reach(Lifecycle::Halted);
        self.barrier.break_open();
        self.wakers.iter().for_each(ReactorWaker::close);
    }

    fn take_failure(&self) -> Option<Error> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn check_progress(&self, passed: Duration) {
        let reactors = self.shared.stats.traffic[..self.layout.reactors].iter();
        let progress = reactors.map(|traffic| &traffic.turns);
        let progress = progress.chain(self.timings.iter().map(|timings| &timings.completed));
        self.watchdogs
            .iter()
            .zip(progress)
            .for_each(|((_, watchdog), counter)| watchdog.check(counter.get(), passed));
    }
}
