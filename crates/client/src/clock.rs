//! The client's estimate of the server's tick.

use headwater_protocol::time::Time;

/// A snapshot this many seconds from where it was expected resets the clock.
const MAX_DRIFT: f64 = 0.25;
/// The share of a smaller error that one snapshot corrects, so that jitter does not shake the view.
const GAIN: f64 = 1.0 / 16.0;

/// Shows the tick whose snapshot is arriving about now, and runs on between snapshots.
#[derive(Clone, Copy, Debug)]
pub(super) struct TickClock {
    interval: f64,
    /// The local time, in seconds, at which the snapshot of tick 0 would have arrived.
    epoch: Option<f64>,
}

impl TickClock {
    pub fn new(tick_interval: f32) -> Self {
        Self { interval: tick_interval.into(), epoch: None }
    }

    pub fn interval(&self) -> f32 {
        self.interval as f32
    }

    #[inline]
    pub fn note_snapshot(&mut self, now: Time, tick: i32) {
        let sample = seconds(now) - f64::from(tick) * self.interval;
        self.epoch = Some(match self.epoch {
            Some(epoch) if (sample - epoch).abs() < MAX_DRIFT => epoch + (sample - epoch) * GAIN,
            _ => sample,
        });
    }

    /// The tick and its fraction; 0 before the first snapshot.
    #[inline]
    pub fn tick_at(&self, now: Time) -> f64 {
        self.epoch.map_or(0.0, |epoch| (seconds(now) - epoch) / self.interval)
    }
}

#[inline]
fn seconds(time: Time) -> f64 {
    time.as_nanos() as f64 * 1e-9
}
