//! Our hand-written atomics under loom, which tries every interleaving and every stale read that
//! the memory model allows. The server's own source files are compiled against the modules below.

#![allow(dead_code, reason = "the server uses the rest of the included files")]

#[path = "../../src/server/gate/slots.rs"]
mod slots;
mod slots_races;
#[path = "../../src/runtime/waker.rs"]
mod waker;
mod waker_races;

mod addresses {
    pub struct SourcePrefix(pub u64);
}

mod server {
    pub mod link {
        pub use headwater::unstable::server::ConnectionId;
    }
}

mod sync {
    use std::sync::atomic::Ordering::Relaxed;
    use std::time::Duration;

    pub use loom::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};
    use loom::sync::{Condvar, Mutex};

    loom::lazy_static! {
        static ref FUTEX: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
    }

    /// There is no timeout, so a lost wake-up shows as a deadlock.
    pub fn wait_while_equal(word: &AtomicU32, value: u32, _: Duration) {
        let queue = FUTEX.0.lock().unwrap();
        if word.load(Relaxed) == value {
            drop(FUTEX.1.wait(queue));
        }
    }

    pub fn wake_all(_: &AtomicU32) {
        let _queue = FUTEX.0.lock().unwrap();
        FUTEX.1.notify_all();
    }
}

fn model(scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(scenario);
}
