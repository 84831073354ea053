//! How other threads get a reactor's attention.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use headwater_protocol::time::Time;
use headwater_udp::clock::Clock;

use crate::sync::{AtomicBool, AtomicU32, wait_while_equal, wake_all};

/// How often [`ReactorWaker::nudge`] must be called, at least while there are clients or datagrams.
pub const NUDGE_INTERVAL: Duration = Duration::from_millis(15);

/// One for each reactor. No call here can hold the reactor up.
#[derive(Default)]
#[repr(align(128))]
pub struct ReactorWaker {
    task: ArcSwapOption<Waker>,
    /// Odd from the start of a nap until what arrived during it has been passed on. A futex.
    naps: AtomicU32,
    drain_wanted: AtomicBool,
    has_run: AtomicBool,
    closed: AtomicBool,
}

/// Has the reactors pass on what has piled up in their sockets, and waits for that until
/// `deadline`. Done just before a tick, this keeps naps out of the command latency.
pub fn drain(wakers: &[ReactorWaker], clock: &Clock, deadline: Time) {
    let napping = |waker: &ReactorWaker| Some(waker.naps.load(SeqCst)).filter(|naps| naps % 2 == 1);
    for waker in wakers {
        if napping(waker).is_some() && !waker.drain_wanted.swap(true, SeqCst) {
            waker.wake();
        }
    }
    for waker in wakers {
        let Some(nap) = napping(waker) else { continue };
        // A flag that is down again means that this is already the next nap.
        while waker.naps.load(SeqCst) == nap && waker.drain_wanted.load(SeqCst) {
            let left = deadline - clock.now();
            if left.is_zero() {
                return;
            }
            wait_while_equal(&waker.naps, nap, left);
        }
    }
}

impl ReactorWaker {
    /// Wakes the reactor, unless it has run since the last call.
    ///
    /// glommio 0.9.0 can park for good while a task is runnable (glommio/glommio#53), and a wake
    /// from outside is what gets it going again. This is also an idle gate's only timer.
    pub fn nudge(&self) {
        if !self.has_run.swap(false, SeqCst) {
            self.wake();
        }
    }

    /// Has an idle reactor take a turn. One that naps takes it soon anyway.
    pub fn wake_unless_napping(&self) {
        if self.naps.load(SeqCst).is_multiple_of(2) {
            self.wake();
        }
    }

    /// Tells the reactor to end. Nudges must go on until it has.
    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        self.wake();
    }

    fn wake(&self) {
        if let Some(waker) = &*self.task.load() {
            waker.wake_by_ref();
        }
    }

    /// Sets, or takes back, the way to wake the reactor.
    pub fn attach(&self, waker: Option<Waker>) {
        self.task.store(waker.map(Arc::new));
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(SeqCst)
    }

    pub(super) fn begin_nap(&self) {
        self.naps.fetch_or(1, SeqCst);
    }

    pub(super) fn cuts_nap_short(&self) -> bool {
        self.drain_wanted.load(SeqCst) || self.is_closed()
    }

    /// The reactor has passed on what its socket held.
    pub(super) fn end_turn(&self) {
        self.has_run.store(true, SeqCst);
        let naps = self.naps.load(SeqCst);
        self.naps.store(naps.wrapping_add(naps % 2), SeqCst);
        if self.drain_wanted.swap(false, SeqCst) {
            wake_all(&self.naps);
        }
    }
}
