//! Starts a server's threads and waits for their end. If one fails, all are stopped.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use headwater_udp::cpus;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::reactor::Reactor;
use super::waker::{NUDGE_INTERVAL, ReactorWaker};
use super::{DOZE, Error, Lifecycle, Runtime, shard};
use crate::server::failure::Panic;
use crate::server::gate::Gate;
use crate::server::simulation::Simulation;

/// How long a server that is stopping gets to tell its clients, and then its threads to end.
const GRACE: Duration = Duration::from_secs(4);
/// How often the cgroup's quota is read again.
const QUOTA_INTERVAL: Duration = Duration::from_secs(1);

/// A thread's place in [`Threads::threads`], and how it ended.
type Exit = (usize, Result<(), Error>);
type LastWork = Box<dyn FnOnce(&Runtime) + Send>;

/// A server's threads.
pub struct Threads {
    runtime: Arc<Runtime>,
    threads: Vec<Option<JoinHandle<()>>>,
    /// Each thread sends once, so this needs no bound.
    exits: (Sender<Exit>, Receiver<Exit>),
    last_work: Option<LastWork>,
}

impl Threads {
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            threads: Vec::new(),
            exits: unbounded(),
            last_work: None,
        }
    }

    /// Starts the supervisor, which has `start_threads` start the other threads and then watches over them.
    /// Its result is the server's.
    pub fn launch(
        mut self,
        start_threads: impl FnOnce(&mut Self) + Send + 'static,
    ) -> Result<JoinHandle<Result<(), Error>>, Error> {
        let supervisor = thread::Builder::new().name("supervisor".into()).spawn(move || {
            // Every other thread descends from this one, and so keeps to the same CPUs.
            match self.runtime.layout.confine() {
                Ok(()) => start_threads(&mut self),
                Err(error) => self.runtime.fail(error),
            }
            self.watch()
        });
        supervisor.map_err(Error::system("start a thread"))
    }

    /// Starts the shards, and then the reactors. Returns when all are ready, or have failed.
    pub fn start(&mut self, shards: Vec<Box<dyn Simulation>>, gates: Vec<Gate>) {
        // Nothing is sent: a thread drops its end when it is ready, or when it dies.
        let (starting, all_started) = bounded::<()>(0);
        let layout = self.runtime.layout.clone();
        for (index, mut shard) in shards.into_iter().enumerate() {
            let starting = starting.clone();
            self.spawn(format!("shard-{index}"), layout.shard_cpu(index), move |runtime| {
                let running = RunningShard::new(runtime, &mut *shard);
                shard::run(runtime, index, running.shard, || drop(starting))
                    .map_err(Error::system("set up a shard's io_uring (try -io mmsg)"))
            });
        }
        for (index, gate) in gates.into_iter().enumerate() {
            let starting = starting.clone();
            self.spawn(format!("reactor-{index}"), layout.reactor_cpu(index), move |runtime| {
                let reactor = Reactor {
                    backend: runtime.backend,
                    socket: &runtime.sockets[index],
                    waker: &runtime.wakers[index],
                    traffic: &runtime.shared.stats.traffic[index],
                    clock: runtime.clock,
                    nap: runtime.nap,
                };
                let rings = runtime.xdp.as_ref().and_then(|device| {
                    let sender = device.take_sender(runtime.layout.shards + index);
                    device.take_receiver(index).zip(sender)
                });
                let served = match rings {
                    Some(rings) => reactor.run_with_xdp(rings, gate, || drop(starting)),
                    None => reactor.run(gate, || drop(starting)),
                };
                served.map_err(Error::system("receive datagrams"))
            });
        }
        drop(starting);
        let _ = all_started.recv();
    }

    /// Starts a thread whose failure or panic ends the server, as does a failure to start it.
    fn spawn(
        &mut self,
        name: impl Into<String>,
        cpu: Option<usize>,
        work: impl FnOnce(&Arc<Runtime>) -> Result<(), Error> + Send + 'static,
    ) {
        let (runtime, exits, index) =
            (self.runtime.clone(), self.exits.0.clone(), self.threads.len());
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                cpu.map_or(Ok(()), cpus::pin).map_err(Error::system("pin a thread"))?;
                work(&runtime)
            }));
            let _ = exits.send((
                index,
                outcome.unwrap_or_else(|panic| Err(Error::panicked(Panic::new(&*panic)))),
            ));
        });
        match thread {
            Ok(thread) => self.threads.push(Some(thread)),
            Err(error) => self.runtime.fail(Error::system("start a thread")(error)),
        }
    }

    /// Starts an unpinned thread that can fail only by a panic.
    pub fn spawn_unpinned(
        &mut self,
        name: &str,
        work: impl FnOnce(&Arc<Runtime>) + Send + 'static,
    ) {
        self.spawn(name, None, |runtime| {
            work(runtime);
            Ok(())
        });
    }

    /// Has the supervisor do `work` once the other threads have ended, however long it takes.
    pub fn at_the_end(&mut self, work: impl FnOnce(&Runtime) + Send + 'static) {
        self.last_work = Some(Box::new(work));
    }

    /// Nudges the reactors and checks for progress until every thread has ended, or has had its grace.
    fn watch(mut self) -> Result<(), Error> {
        let runtime = &*self.runtime;
        let (mut stopping_for, mut halted_for) = (Duration::ZERO, Duration::ZERO);
        let mut quota_due = runtime.clock.now();
        while let Some(thread) = self.threads.iter().flatten().next() {
            if runtime.clock.now() >= quota_due {
                runtime.read_quota();
                quota_due = runtime.clock.now() + QUOTA_INTERVAL;
            }
            if halted_for >= GRACE {
                runtime.fail(Error::Stuck(thread.thread().name().unwrap_or_default().to_owned()));
                break;
            }
            let passed = sleep(runtime);
            for (index, outcome) in self.exits.1.try_iter() {
                outcome.unwrap_or_else(|error| runtime.fail(error));
                // It has caught any panic, and has nothing left to do but return.
                let _ = self.threads[index].take().map(JoinHandle::join);
            }
            if runtime.shared.failure.get().is_some() {
                runtime.reach(Lifecycle::Stopping);
            }
            runtime.check_progress(passed);
            runtime.wakers.iter().for_each(ReactorWaker::nudge);
            match runtime.lifecycle() {
                Lifecycle::Starting | Lifecycle::Serving => {}
                Lifecycle::Stopping => stopping_for += passed,
                Lifecycle::Halted => halted_for += passed,
            }
            let shards_ended = self.threads.iter().take(runtime.layout.shards).all(Option::is_none);
            if shards_ended || stopping_for >= GRACE {
                runtime.halt();
            }
        }
        let limit = Duration::from_millis(runtime.shared.stats.control.save_wait_millis.get());
        let unsaved = Some(runtime.shared.saves.wait(limit)).filter(|&count| count > 0);
        self.last_work.take().into_iter().for_each(|work| work(runtime));
        let panic = runtime.shared.failure.get().cloned().map(Error::panicked);
        panic.or(runtime.take_failure()).or(unsaved.map(Error::SavesUnfinished)).map_or(Ok(()), Err)
    }
}

/// However a shard's thread ends, the game gets to drop its players, and the control thread to know.
struct RunningShard<'a> {
    runtime: &'a Runtime,
    shard: &'a mut dyn Simulation,
}

impl<'a> RunningShard<'a> {
    fn new(runtime: &'a Runtime, shard: &'a mut dyn Simulation) -> Self {
        runtime.running_shards.fetch_add(1, SeqCst);
        Self { runtime, shard }
    }
}

impl Drop for RunningShard<'_> {
    fn drop(&mut self) {
        self.shard.abandon();
        self.runtime.running_shards.fetch_sub(1, SeqCst);
    }
}

/// The supervisor's pause. Returns its length, but no more than was meant, so that a process which was
/// stopped as a whole does not wake up unhealthy or out of grace.
fn sleep(runtime: &Runtime) -> Duration {
    let began = runtime.clock.now();
    // A datagram that its reactor fails to take ends a doze, and so is nudged on in good time.
    let dozed = runtime.is_dozing() && {
        let sockets = runtime.sockets.iter().map(|socket| PollFd::new(socket, PollFlags::IN));
        poll(&mut sockets.collect::<Vec<_>>(), Timespec::try_from(DOZE).ok().as_ref()) == Ok(0)
    };
    if !dozed {
        thread::sleep(NUDGE_INTERVAL);
    }
    (runtime.clock.now() - began).min(DOZE)
}
