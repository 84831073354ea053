//! The real clock behind [`Time`].

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::time::Time;

/// Monotonic time since a server was started. Copies agree with each other.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { origin: Instant::now() }
    }

    #[inline]
    pub fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    pub fn sleep_until(&self, moment: Time) {
        let left = moment - self.now();
        if !left.is_zero() {
            std::thread::sleep(left);
        }
    }
}

/// The user and system time of all of this process's threads.
pub fn process_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}
