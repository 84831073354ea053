//! How long one shard's ticks take, phase by phase.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use arrayvec::ArrayVec;
use hdrhistogram::Histogram;

use crate::server::stats::Counter;

/// The parts of a tick, in order: waiting for the reactors, taking in their datagrams, running the
/// game, waiting for the other shards, taking in their frames, and assembling and sending.
pub const PHASES: [&str; 6] = ["drain", "receive", "simulate", "barrier", "index", "send"];
/// Longer times count as this long.
const LONGEST: Duration = Duration::from_secs(60);
/// Ticks that can wait while a reader holds the histograms. Further ones go unrecorded.
const BACKLOG: usize = 64;

/// One tick.
#[derive(Clone, Copy, Debug)]
pub struct TickTimes {
    /// How long after its planned time it began.
    pub lateness: Duration,
    pub phases: [Duration; PHASES.len()],
}

/// Every recorded value of one kind.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// Within 1%.
    pub nanos: Histogram<u64>,
    pub sum: Duration,
}

impl Default for Distribution {
    fn default() -> Self {
        let nanos = Histogram::new_with_max(LONGEST.as_nanos() as u64, 2);
        Self { nanos: nanos.expect("the bounds are valid"), sum: Duration::ZERO }
    }
}

impl Distribution {
    fn record(&mut self, time: Duration) {
        self.nanos.saturating_record(time.min(LONGEST).as_nanos() as u64);
        self.sum += time;
    }

    /// What was recorded after the `earlier` copy of this was taken.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut nanos = self.nanos.clone();
        nanos.subtract(&earlier.nanos).expect("counts only grow");
        Self { nanos, sum: self.sum.saturating_sub(earlier.sum) }
    }
}

/// Every tick since the server started.
#[derive(Clone, Debug, Default)]
pub struct Ticks {
    pub whole: Distribution,
    pub lateness: Distribution,
    pub phases: [Distribution; PHASES.len()],
}

/// What one shard's thread writes, and any thread may read.
#[derive(Default)]
#[repr(align(128))]
pub struct Timings {
    ticks: Mutex<Ticks>,
    pub completed: Counter,
    /// Left out after a stall, or because the clock slipped.
    pub skipped: Counter,
}

impl Timings {
    pub fn read(&self) -> Ticks {
        self.ticks.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// For the shard's thread.
    pub fn recorder(&self) -> TickRecorder<'_> {
        TickRecorder { timings: self, backlog: ArrayVec::new() }
    }
}

/// Writes [`Timings`] without allocating, and without waiting for a reader.
pub struct TickRecorder<'a> {
    timings: &'a Timings,
    backlog: ArrayVec<TickTimes, BACKLOG>,
}

impl TickRecorder<'_> {
    pub fn record(&mut self, sample: TickTimes) {
        self.timings.completed.add(1);
        let _ = self.backlog.try_push(sample);
        let Ok(mut ticks) = self.timings.ticks.try_lock() else { return };
        for TickTimes { lateness, phases } in self.backlog.drain(..) {
            ticks.whole.record(phases.iter().sum());
            ticks.lateness.record(lateness);
            ticks.phases.iter_mut().zip(phases).for_each(|(phase, time)| phase.record(time));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_neither_delays_a_tick_nor_loses_it() {
        let timings = Timings::default();
        let mut recorder = timings.recorder();
        let sample =
            TickTimes { lateness: Duration::MAX / 4, phases: [Duration::from_millis(1); _] };
        let reader = timings.ticks.lock().unwrap();
        recorder.record(sample);
        drop(reader);
        recorder.record(sample);
        let ticks = timings.read();
        assert_eq!((ticks.whole.nanos.len(), ticks.whole.sum), (2, Duration::from_millis(12)));
    }
}
