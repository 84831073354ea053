//! Holds a channel to its `rate`.

use std::time::Duration;

use crate::time::Time;

/// The IPv4 and UDP headers, which count against the rate.
const DATAGRAM_OVERHEAD_BYTES: usize = 28;
/// Unused time that may be spent later. Packets leave only on ticks, so without it a client that
/// is a byte over its rate would lose every second snapshot.
const MAX_CREDIT: Duration = Duration::from_millis(50);
/// The longest that one large packet may silence a channel.
const MAX_PAUSE: Duration = Duration::from_secs(4);

#[derive(Debug, Default)]
pub struct Pacer {
    /// When all that was sent has drained at the rate.
    clear_at: Time,
    nanos_per_byte: u32,
}

impl Pacer {
    pub fn set_rate(&mut self, bytes_per_second: f32) {
        self.nanos_per_byte = (1e9 / bytes_per_second.max(1.0)) as u32;
    }

    #[inline]
    pub fn is_clear(&self, now: Time) -> bool {
        self.clear_at <= now
    }

    #[inline]
    pub fn allowance(&self, now: Time, seconds: f32) -> usize {
        let unused = now.as_nanos() as i64 - self.clear_at.as_nanos() as i64;
        let nanos = unused.min(MAX_CREDIT.as_nanos() as i64) as f32 + seconds * 1e9;
        ((nanos / self.nanos_per_byte as f32) as usize).saturating_sub(DATAGRAM_OVERHEAD_BYTES)
    }

    #[inline]
    pub fn charge(&mut self, now: Time, bytes: usize) {
        let cost = (bytes + DATAGRAM_OVERHEAD_BYTES) as u64 * u64::from(self.nanos_per_byte);
        let earliest = now.as_nanos().saturating_sub(MAX_CREDIT.as_nanos() as u64);
        let clear_at = Time::from_nanos(self.clear_at.as_nanos().max(earliest) + cost);
        self.clear_at = clear_at.min(now + MAX_PAUSE);
    }
}
