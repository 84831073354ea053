//! What our hand-written synchronisation is made of. `tests/loom` compiles the same code against
//! loom's versions of these, to try every interleaving.

pub use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

use rustix::thread::futex::{self, Flags, Timespec};

/// Sleeps while `word` holds `value`, for at most `timeout`. It may return early.
pub fn wait_while_equal(word: &AtomicU32, value: u32, timeout: Duration) {
    let _ = futex::wait(word, Flags::PRIVATE, value, Timespec::try_from(timeout).ok().as_ref());
}

/// Wakes every thread that waits on `word`.
pub fn wake_all(word: &AtomicU32) {
    let _ = futex::wake(word, Flags::PRIVATE, i32::MAX as u32);
}
