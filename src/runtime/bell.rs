//! How other threads get a reactor's attention.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::task::Waker;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use headwater_protocol::time::Time;
use headwater_udp::clock::Clock;
use rustix::thread::futex::{
    Flags, Timespec, {self},
};

/// How often [`Bell::nudge`] must be called, at least while there are clients or datagrams.
pub const NUDGE_INTERVAL: Duration = Duration::from_millis(15);

/// One for each reactor. No call here can hold the reactor up.
#[derive(Default)]
#[repr(align(128))]
pub struct Bell {
    waker: ArcSwapOption<Waker>,
    /// Odd from the start of a nap until what arrived during it has been passed on. A futex.
    naps: AtomicU32,
    drain_wanted: AtomicBool,
    stirred: AtomicBool,
    closed: AtomicBool,
}

/// Has the reactors pass on what has piled up in their sockets, and waits for that until
/// `deadline`. Done just before a tick, this keeps naps out of the command latency.
pub fn drain(bells: &[Bell], clock: &Clock, deadline: Time) {
    let napping = |bell: &Bell| Some(bell.naps.load(SeqCst)).filter(|naps| naps % 2 == 1);
    for bell in bells {
        if napping(bell).is_some() && !bell.drain_wanted.swap(true, SeqCst) {
            bell.wake();
        }
    }
    for bell in bells {
        let Some(nap) = napping(bell) else { continue };
        // A flag that is down again means that this is already the next nap.
        while bell.naps.load(SeqCst) == nap && bell.drain_wanted.load(SeqCst) {
            let left = deadline - clock.now();
            let Some(left) = Timespec::try_from(left).ok().filter(|_| !left.is_zero()) else {
                return;
            };
            let _ = futex::wait(&bell.naps, Flags::PRIVATE, nap, Some(&left));
        }
    }
}

impl Bell {
    /// Wakes the reactor, unless it has run since the last call.
    ///
    /// glommio 0.9.0 can park for good while a task is runnable (glommio/glommio#53), and a wake
    /// from outside is what gets it going again. This is also an idle gate's only timer.
    pub fn nudge(&self) {
        if !self.stirred.swap(false, SeqCst) {
            self.wake();
        }
    }

    /// Tells the reactor to end. Nudges must go on until it has.
    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        self.wake();
    }

    fn wake(&self) {
        if let Some(waker) = &*self.waker.load() {
            waker.wake_by_ref();
        }
    }

    /// Sets, or takes back, the way to wake the reactor.
    pub fn attach(&self, waker: Option<Waker>) {
        self.waker.store(waker.map(Arc::new));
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
        self.stirred.store(true, SeqCst);
        let naps = self.naps.load(SeqCst);
        self.naps.store(naps.wrapping_add(naps % 2), SeqCst);
        if self.drain_wanted.swap(false, SeqCst) {
            let _ = futex::wake(&self.naps, Flags::PRIVATE, i32::MAX as u32);
        }
    }
}
