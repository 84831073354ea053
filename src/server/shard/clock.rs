//! A shard's idea of the time.

use std::time::Duration;

use headwater_protocol::time::Time;

/// A gap between ticks that means the server stood still. Silence during it is not the clients'.
const STALL: Duration = Duration::from_secs(1);

pub struct ShardClock {
    pub now: Time,
    /// Counts ticks across levels.
    pub step: u32,
    pub tick_interval: Duration,
    pub ticks_per_second: u32,
    /// Silence before this moment does not count towards a timeout.
    listening_since: Time,
}

impl ShardClock {
    pub fn new(tick_interval: Duration) -> Self {
        Self {
            now: Time::ZERO,
            step: 0,
            tick_interval,
            ticks_per_second: tick_interval.as_secs_f64().recip().round() as u32,
            listening_since: Time::ZERO,
        }
    }

    pub fn begin_tick(&mut self, now: Time) {
        if now - self.now > STALL {
            self.listening_since = now;
        }
        (self.now, self.step) = (now, self.step.wrapping_add(1));
    }

    /// The time since `moment` in which the server was running, and so could have heard a client.
    #[inline]
    pub fn silence_since(&self, moment: Time) -> Duration {
        self.now - moment.max(self.listening_since)
    }
}
