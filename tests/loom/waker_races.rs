//! Shards that drain a reactor, and a supervisor that ends it. No nap here ends by its timer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Wake;
use std::time::Duration;

use headwater_udp::clock::Clock;
use loom::sync::{Condvar, Mutex};
use loom::thread::{self, JoinHandle};

use crate::model;
use crate::sync::AtomicU32;
use crate::waker::{ReactorWaker, drain};

struct Reactor {
    waker: [ReactorWaker; 1],
    /// loom's `Notify` cannot take two notifiers at once.
    woken: (Mutex<bool>, Condvar),
    turns: AtomicU32,
}

impl Wake for Reactor {
    fn wake(self: Arc<Self>) {
        *self.woken.0.lock().unwrap() = true;
        self.woken.1.notify_one();
    }
}

impl Reactor {
    /// A reactor that is in its first nap. With `timer_fired`, it is about to wake by itself.
    fn start(timer_fired: bool) -> (Arc<Self>, JoinHandle<()>) {
        let (waker, woken, turns) = Default::default();
        let reactor = Arc::new(Self { waker, woken, turns });
        reactor.waker[0].attach(Some(Arc::clone(&reactor).into()));
        reactor.waker[0].begin_nap();
        (Arc::clone(&reactor), thread::spawn(move || reactor.run(timer_fired)))
    }

    fn run(&self, mut timer_fired: bool) {
        let [waker] = &self.waker;
        while !waker.is_closed() {
            while !std::mem::take(&mut timer_fired) && !waker.cuts_nap_short() {
                self.park();
            }
            self.turns.fetch_add(1, Relaxed);
            waker.end_turn();
            waker.begin_nap();
        }
    }

    fn park(&self) {
        let mut woken = self.woken.0.lock().unwrap();
        while !std::mem::take(&mut *woken) {
            woken = self.woken.1.wait(woken).unwrap();
        }
    }

    fn drain(&self) {
        let clock = Clock::start();
        drain(&self.waker, &clock, clock.now() + Duration::from_secs(3600));
    }

    fn stop(&self, thread: JoinHandle<()>) {
        self.waker[0].close();
        thread.join().unwrap();
        self.waker[0].attach(None);
    }
}

#[test]
fn a_drain_returns_once_a_napping_reactor_has_had_a_turn() {
    for timer_fired in [false, true] {
        model(move || {
            let (reactor, thread) = Reactor::start(timer_fired);
            reactor.drain();
            assert!(reactor.turns.load(Relaxed) > 0);
            reactor.stop(thread);
        });
    }
}

#[test]
fn two_shards_can_drain_one_reactor_at_once() {
    model(|| {
        let (reactor, thread) = Reactor::start(false);
        let theirs = Arc::clone(&reactor);
        let other = thread::spawn(move || theirs.drain());
        reactor.drain();
        assert!(reactor.turns.load(Relaxed) > 0);
        other.join().unwrap();
        reactor.stop(thread);
    });
}
