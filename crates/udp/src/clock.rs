//! The real clock behind [`Time`].

use std::time::{Duration, Instant};

use headwater_protocol::time::Time;
use rustix::time::{ClockId, clock_gettime};

/// Monotonic time since a start. Copies agree with each other.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Instant,
}

impl Clock {
    /// A clock that reads zero now.
    pub fn start() -> Self {
        Self { origin: Instant::now() }
    }

    /// The time since the start.
    #[inline]
    pub fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    /// Returns at once if `moment` has passed.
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

/// The same of the calling thread alone.
pub fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
