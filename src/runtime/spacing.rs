//! Spaces a shard's datagrams out to the speed of its link.
//!
//! Nothing says what that speed is, so the gap is found by trial: it widens whenever the device's
//! queue has been full, and narrows slowly otherwise. A link that is never full has no gap at all.
//! All shards have the same gap. With one each, whichever met the full queue first would give way
//! for good, and its clients would bear the whole loss.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use headwater_protocol::time::Time;

/// Datagrams to a submit while there is a gap: few enough for the shortest queues.
pub const SPACED_BATCH: usize = 8;
/// Sending takes longer than this anyway, so a narrower gap is none.
const MIN_GAP_NANOS: u32 = 2_000;
/// A full datagram takes this long at 10 Mbit/s.
const MAX_GAP_NANOS: u32 = 1_000_000;
/// The share by which the gap widens, and by which it narrows after each batch. Together they have
/// it widen about once in a hundred batches.
const WIDENING: u32 = 16;
const NARROWING: u32 = 2048;
/// A queue that has filled up stays nearly full for a while. Widening for each batch that finds it
/// so would overshoot, and then leave the link idle.
const BATCHES_BETWEEN_WIDENINGS: u32 = 16;
/// A sleep ends late. This much of the lateness is made good by the batches that follow.
const MAX_CREDIT: Duration = Duration::from_micros(200);

/// Nanoseconds for each datagram of a shard with the mean number of clients; 0 is no gap.
#[derive(Clone, Debug, Default)]
pub struct SharedGap(Arc<AtomicU32>);

#[derive(Debug, Default)]
pub struct Spacing {
    shared: SharedGap,
    /// What `shared` was when this shard last looked.
    gap_nanos: u32,
    /// Batches that are still to go before it may widen again.
    batches_to_wait: u32,
    next_turn: Time,
}

impl Spacing {
    pub fn new(shared: SharedGap) -> Self {
        Self { shared, ..Self::default() }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.gap_nanos != 0
    }

    /// Takes up what other shards have found out.
    pub fn begin_round(&mut self) {
        self.gap_nanos = self.shared.0.load(Relaxed);
    }

    /// The queue was full, and waiting made room in it. Shards that find so at once widen the gap
    /// only once.
    pub fn widen(&mut self) {
        if self.batches_to_wait == 0 || !self.is_on() {
            let wider = self.gap_nanos + self.gap_nanos / WIDENING;
            let wider = wider.clamp(2 * MIN_GAP_NANOS, MAX_GAP_NANOS);
            self.gap_nanos = self.shared.0.fetch_max(wider, Relaxed).max(wider);
            self.batches_to_wait = BATCHES_BETWEEN_WIDENINGS;
        }
    }

    /// When a batch that is ready `now` may go. That can be in the past. `weight` is its datagrams,
    /// times the mean number of clients on a shard over this one's.
    pub fn take_turn(&mut self, now: Time, weight: f32) -> Time {
        self.gap_nanos = narrow(self.shared.0.update(Relaxed, Relaxed, narrow));
        self.batches_to_wait = self.batches_to_wait.saturating_sub(1);
        let earliest = now.as_nanos().saturating_sub(MAX_CREDIT.as_nanos() as u64);
        let turn = self.next_turn.max(Time::from_nanos(earliest));
        self.next_turn = turn + Duration::from_nanos((self.gap_nanos as f32 * weight) as u64);
        turn
    }
}

fn narrow(gap_nanos: u32) -> u32 {
    let narrower = gap_nanos - gap_nanos.div_ceil(NARROWING);
    if narrower < MIN_GAP_NANOS { 0 } else { narrower }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends without end into a queue of 32 datagrams. Returns the link's share of time at work,
    /// and the share of batches that met a full queue.
    fn saturate(spacing: &mut Spacing, datagram_time: Duration) -> (f64, f64) {
        const BATCHES: u32 = 20_000;
        let (batch_time, depth) = (datagram_time * SPACED_BATCH as u32, datagram_time * 32);
        let (mut now, mut empty_at, mut overruns) = (Time::ZERO, Time::ZERO, 0);
        for _ in 0..BATCHES {
            now = now.max(spacing.take_turn(now, SPACED_BATCH as f32));
            empty_at = empty_at.max(now) + batch_time;
            if empty_at - now > depth {
                now += empty_at - now - depth;
                spacing.widen();
                overruns += 1;
            }
        }
        let busy = (batch_time * BATCHES).div_duration_f64(empty_at - Time::ZERO);
        (busy, f64::from(overruns) / f64::from(BATCHES))
    }

    #[test]
    fn shards_keep_one_pace_whichever_meets_the_full_queue() {
        let gap = SharedGap::default();
        let [mut first, mut second] = [(); 2].map(|()| Spacing::new(gap.clone()));
        let mut turns = [Time::ZERO; 2];
        for _ in 0..1000 {
            first.widen();
            turns = [&mut first, &mut second].map(|it| it.take_turn(Time::ZERO, 8.0));
        }
        let ratio = (turns[0] - Time::ZERO).div_duration_f64(turns[1] - Time::ZERO);
        assert!(first.gap_nanos > 20_000 && (0.99..1.01).contains(&ratio), "{ratio}");

        let before = first.gap_nanos;
        let mut others = [(); 50].map(|()| Spacing::new(gap.clone()));
        others.iter_mut().for_each(Spacing::begin_round);
        others.iter_mut().for_each(Spacing::widen);
        first.begin_round();
        assert!((before + 1..before * 11 / 10).contains(&first.gap_nanos), "they widen it once");
    }

    #[test]
    fn the_gap_finds_any_link_s_speed_and_closes_when_the_link_has_room() {
        for micros in [6, 40, 500] {
            let mut spacing = Spacing::default();
            saturate(&mut spacing, Duration::from_micros(micros));
            spacing.next_turn = Time::ZERO;
            let (busy, overruns) = saturate(&mut spacing, Duration::from_micros(micros));
            assert!(busy > 0.9 && overruns < 0.1, "{micros} us: {busy} busy, {overruns} overruns");
            assert!(spacing.is_on());
            (0..20_000).for_each(|_| _ = spacing.take_turn(Time::ZERO, SPACED_BATCH as f32));
            assert!(!spacing.is_on());
        }
    }
}
