//! The real clock behind [`Time`].

use std::time::Instant;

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
