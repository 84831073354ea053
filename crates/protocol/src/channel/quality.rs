//! Smoothed ping and loss, in a few bytes: one packet is timed in each round trip.

use std::time::Duration;

use super::header::Sequence;
use crate::time::Time;

/// A new sample's weight, as in RFC 6298.
const PING_GAIN: f32 = 1.0 / 8.0;
/// Loss reflects about this many packets.
const LOSS_WINDOW: u32 = 128;

#[derive(Debug, Default)]
pub struct Quality {
    probe: Option<Sequence>,
    probe_sent: Time,
    ping_nanos: f32,
    /// As a share of `u32::MAX`. A float would decay into slow subnormal numbers.
    loss: u32,
}

impl Quality {
    #[inline]
    pub fn note_departure(&mut self, now: Time, sequence: Sequence) {
        if self.probe.is_none() {
            (self.probe, self.probe_sent) = (Some(sequence), now);
        }
    }

    /// `newest` is the last packet that we sent, at `newest_sent`.
    #[inline]
    pub fn note_ack(&mut self, now: Time, ack: Sequence, newest: Sequence, newest_sent: Time) {
        let Some(probe) = self.probe else { return };
        let Some(past_probe) = ack.since(probe) else { return };
        self.probe = None;
        // The ack may name a later packet than the probe. Packets leave evenly, which dates it.
        let since_probe = |time: Time| time.as_nanos().saturating_sub(self.probe_sent.as_nanos());
        let share = past_probe as f32 / newest.since(probe).unwrap_or(0).max(1) as f32;
        let sample = since_probe(now) as f32 - since_probe(newest_sent) as f32 * share;
        let gain = if self.ping_nanos == 0.0 { 1.0 } else { PING_GAIN };
        self.ping_nanos += (sample.max(1.0) - self.ping_nanos) * gain;
    }

    #[inline]
    pub fn note_arrival(&mut self, lost_before: u32) {
        for _ in 0..lost_before.min(LOSS_WINDOW) {
            self.loss += (u32::MAX - self.loss) / LOSS_WINDOW;
        }
        self.loss -= self.loss.div_ceil(LOSS_WINDOW);
    }

    pub fn ping(&self) -> Duration {
        Duration::from_nanos(self.ping_nanos as u64)
    }

    pub fn loss(&self) -> f32 {
        self.loss as f32 / u32::MAX as f32
    }
}
