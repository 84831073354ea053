//! Spaces a shard's datagrams out to the speed of its link.
//!
//! Nothing says what that speed is, so the gap is found by trial: it widens whenever the device's
//! queue has been full, and narrows slowly otherwise. A link that is never full has no gap at all.

use std::time::Duration;

use headwater_protocol::time::Time;

/// Datagrams to a submit while there is a gap: few enough for the shortest queues.
pub const SPACED_BATCH: usize = 8;
/// Sending takes longer than this anyway, so a narrower gap is none.
const MIN_GAP_NANOS: u32 = 2_000;
/// A full datagram takes this long at 10 Mbit/s.
const MAX_GAP_NANOS: u32 = 1_000_000;
/// The share by which the gap widens, and by which it narrows after each batch. Together they let
/// about one batch in a hundred meet a full queue.
const WIDENING: u32 = 16;
const NARROWING: u32 = 2048;
/// A sleep ends late. This much of the lateness is made good by the batches that follow.
const MAX_CREDIT: Duration = Duration::from_micros(200);

#[derive(Debug, Default)]
pub struct Spacing {
    /// For each datagram; 0 is no gap.
    gap_nanos: u32,
    next_turn: Time,
}

impl Spacing {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.gap_nanos != 0
    }

    /// The queue was full, and waiting made room in it.
    pub fn widen(&mut self) {
        let wider = self.gap_nanos + self.gap_nanos / WIDENING;
        self.gap_nanos = wider.clamp(2 * MIN_GAP_NANOS, MAX_GAP_NANOS);
    }

    /// When a batch of `datagrams` that is ready `now` may go. That can be in the past.
    pub fn take_turn(&mut self, now: Time, datagrams: usize) -> Time {
        let earliest = now.as_nanos().saturating_sub(MAX_CREDIT.as_nanos() as u64);
        let turn = self.next_turn.max(Time::from_nanos(earliest));
        self.next_turn = turn + Duration::from_nanos(u64::from(self.gap_nanos) * datagrams as u64);
        let narrower = self.gap_nanos - self.gap_nanos.div_ceil(NARROWING);
        self.gap_nanos = if narrower < MIN_GAP_NANOS { 0 } else { narrower };
        turn
    }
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
            now = now.max(spacing.take_turn(now, SPACED_BATCH));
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
    fn the_gap_finds_any_link_s_speed_and_closes_when_the_link_has_room() {
        for micros in [6, 40, 500] {
            let mut spacing = Spacing::default();
            let (busy, overruns) = saturate(&mut spacing, Duration::from_micros(micros));
            assert!(busy > 0.9 && overruns < 0.02, "{micros} us: {busy} busy, {overruns} overruns");
            assert!(spacing.is_on());
            (0..20_000).for_each(|_| _ = spacing.take_turn(Time::ZERO, SPACED_BATCH));
            assert!(!spacing.is_on());
        }
    }
}
