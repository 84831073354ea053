//! The measured window, and cutting it into intervals.

use std::time::Duration;

use headwater_protocol::time::Time;

use super::counts::WindowStats;

const MAX_INTERVALS: u64 = 600;

/// The stretch of a run that counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub start: Time,
    pub end: Time,
}

impl Window {
    /// Stands for a window that has yet to be set.
    pub const UNSET: Self =
        Self { start: Time::from_nanos(u64::MAX), end: Time::from_nanos(u64::MAX) };

    pub fn is_set(&self) -> bool {
        *self != Self::UNSET
    }

    #[inline]
    pub fn contains(&self, time: Time) -> bool {
        (self.start..self.end).contains(&time)
    }

    /// How much of `from..to` lies inside.
    pub fn overlap(&self, from: Time, to: Time) -> Duration {
        to.min(self.end) - from.max(self.start)
    }
}

/// Takes what happens inside the window and hands it out an interval at a time.
pub struct Meter {
    pub window: Window,
    interval: Duration,
    index: u32,
    stats: WindowStats,
}

impl Meter {
    /// For a window that is meant to last `duration`.
    pub fn new(duration: Duration) -> Self {
        let interval = Self::interval_for(duration);
        Self { window: Window::UNSET, interval, index: 0, stats: WindowStats::default() }
    }

    /// A second, or as many as it takes to keep a long run's report small.
    pub fn interval_for(duration: Duration) -> Duration {
        Duration::from_secs(duration.as_secs().div_ceil(MAX_INTERVALS).max(1))
    }

    /// Where to record something that belongs to the moment `time`, if that is measured.
    #[inline]
    pub fn at(&mut self, time: Time) -> Option<&mut WindowStats> {
        self.window.contains(time).then_some(&mut self.stats)
    }

    /// The next interval that is over by `now`, with its index.
    pub fn poll_interval(&mut self, now: Time) -> Option<(usize, WindowStats)> {
        let end = (self.interval_start() + self.interval).min(self.window.end);
        if now < end || self.is_finished() {
            return None;
        }
        self.index += 1;
        Some((self.index as usize - 1, std::mem::take(&mut self.stats)))
    }

    /// Whether every interval has been handed out.
    pub fn is_finished(&self) -> bool {
        self.interval_start() >= self.window.end
    }

    fn interval_start(&self) -> Time {
        self.window.start + self.interval * self.index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_window_counts_and_each_interval_comes_once() {
        let ms = |ms| Time::ZERO + Duration::from_millis(ms);
        let mut meter = Meter::new(Duration::from_millis(2500));
        meter.window = Window { start: ms(2000), end: ms(4500) };
        let mut intervals = Vec::new();
        for now in (0..6000).step_by(100).map(ms) {
            intervals.extend(meter.poll_interval(now));
            if let Some(stats) = meter.at(now) {
                stats.counters.shots += 1;
            }
        }
        assert!(meter.is_finished());
        let shots: Vec<_> = intervals.iter().map(|(i, stats)| (*i, stats.counters.shots)).collect();
        assert_eq!(shots, [(0, 10), (1, 10), (2, 5)]);
    }
}
