//! What a client has acknowledged, and so whether it can be sent a delta, a full update or nothing.
//!
//! A delta builds on the client's latest ack, and a client keeps only so many snapshots. So only
//! so many are sent beyond that ack: on a slow link they are spread over the round trip, and on a
//! dead one they stop. Nothing here runs on a timer. As for reliable data, a snapshot is known to
//! be lost when the client acknowledges a later packet without it.

/// A delta's base is among this many of the latest snapshots. Our own client keeps twice as many.
const WINDOW: usize = 128;
/// The tick of one snapshot in this many is noted, so the window moves in such steps.
const STEP: usize = 16;
/// The most snapshots in one round trip. It leaves the window room for jitter.
const PER_ROUND_TRIP: u32 = 96;
/// A client that acknowledges packets sooner than snapshots gets up to 2⁴ packets' time for it.
const MAX_DOUBLINGS: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum AckState {
    NeedsFullUpdate,
    /// Nothing else may be sent: a full update makes a retail client discard all older snapshots,
    /// and a delta from one that it lacks crashes it.
    AwaitsFullUpdate,
    TakesDeltas,
}

pub struct Acks {
    state: AckState,
    /// Full updates in a row that have not been acknowledged.
    full_updates: u8,
    /// Counts snapshots, wrapping.
    sent: u8,
    /// The tick that deltas build on, or 0.
    base: u32,
    last_sent: u32,
    /// The oldest snapshot that the client is sure to have kept, if it got it.
    window_start: u32,
    /// As `base`, but kept over a full update.
    latest_ack: u32,
    /// Full updates are dear, so a request for one is not heard before this tick.
    next_request: u32,
    steps: [u32; WINDOW / STEP],
}

impl Acks {
    /// For a client that enters the world at `tick`.
    pub fn new(tick: u32) -> Self {
        Self {
            state: AckState::NeedsFullUpdate,
            full_updates: 0,
            sent: 0,
            base: 0,
            last_sent: 0,
            window_start: 0,
            latest_ack: tick,
            next_request: 0,
            steps: [0; _],
        }
    }

    /// The tick that the next snapshot builds on, or 0 for a full update.
    #[inline]
    pub fn base(&self) -> u32 {
        self.base
    }

    /// The tick of the last snapshot, or 0.
    #[inline]
    pub fn last_sent(&self) -> u32 {
        self.last_sent
    }

    /// How many ticks old the client's world is at `tick`, as far as the server knows.
    pub fn lag(&self, tick: u32) -> u32 {
        tick - self.latest_ack
    }

    /// Takes the tick of a client's net_Tick. An ack of a tick not yet sent means nothing.
    #[inline]
    pub fn acknowledge(&mut self, tick: i32) {
        let Ok(tick) = u32::try_from(tick) else {
            if self.state == AckState::TakesDeltas && self.last_sent >= self.next_request {
                self.drop_base();
            }
            return;
        };
        let is_news = match self.state {
            AckState::NeedsFullUpdate => false,
            AckState::AwaitsFullUpdate => tick == self.last_sent,
            AckState::TakesDeltas => tick > self.base && tick <= self.last_sent,
        };
        if is_news {
            (self.state, self.full_updates) = (AckState::TakesDeltas, 0);
            (self.base, self.latest_ack) = (tick, tick);
        }
    }

    /// Whether no snapshot can be sent until the client has been heard from.
    #[inline]
    pub fn is_blocked(&self) -> bool {
        match self.state {
            AckState::NeedsFullUpdate => false,
            AckState::AwaitsFullUpdate => true,
            AckState::TakesDeltas => self.base < self.window_start,
        }
    }

    /// The client has acknowledged the packet that came `packets` after the last snapshot's. If
    /// that leaves it blocked, no snapshot is on its way any more, and only a new start helps.
    pub fn note_later_packet(&mut self, packets: u32) {
        let needed = 1 << self.full_updates.saturating_sub(1).min(MAX_DOUBLINGS);
        if self.is_blocked() && packets >= needed {
            self.drop_base();
        }
    }

    /// Whether the client can take a snapshot of `tick`.
    #[inline]
    pub fn allows_snapshot(&self, tick: u32) -> bool {
        let is_spaced = (tick - self.last_sent).saturating_mul(PER_ROUND_TRIP) >= tick - self.base;
        !self.is_blocked() && (is_spaced || self.state == AckState::NeedsFullUpdate)
    }

    /// Notes the snapshot of `tick`. If it is a full update, the client may ask for the next one
    /// after `request_ticks`.
    #[inline]
    pub fn note_sent(&mut self, tick: u32, request_ticks: u32) {
        if self.state == AckState::NeedsFullUpdate {
            self.state = AckState::AwaitsFullUpdate;
            self.full_updates = self.full_updates.saturating_add(1);
            self.next_request = tick + request_ticks;
        }
        (self.last_sent, self.sent) = (tick, self.sent.wrapping_add(1));
        if usize::from(self.sent) % STEP == 0 {
            let step = usize::from(self.sent) / STEP;
            self.steps[step % self.steps.len()] = tick;
            self.window_start = self.steps[(step + 1) % self.steps.len()];
        }
    }

    fn drop_base(&mut self) {
        (self.state, self.base) = (AckState::NeedsFullUpdate, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs against a client whose acks take `round_trip(tick)` ticks. Returns the ticks sent.
    fn run(ticks: u32, round_trip: impl Fn(u32) -> u32) -> Vec<u32> {
        let (mut acks, mut sent) = (Acks::new(0), Vec::<u32>::new());
        for tick in 1..=ticks {
            if let Some(&ack) = sent.iter().rfind(|&&at| at + round_trip(at) <= tick) {
                acks.acknowledge(ack as i32);
            }
            if acks.allows_snapshot(tick) {
                let since_base = sent.iter().filter(|&&at| at >= acks.base()).count();
                assert!(since_base <= WINDOW && (acks.base() > 0 || sent.is_empty()), "at {tick}");
                acks.note_sent(tick, 0);
                sent.push(tick);
            }
        }
        sent
    }

    fn longest_gap(sent: &[u32]) -> u32 {
        sent.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap()
    }

    #[test]
    fn a_long_round_trip_thins_the_snapshots_out_evenly() {
        for (round_trip, gap) in [(1, 1), (90, 1), (150, 2), (400, 5), (1500, 16)] {
            let sent = run(6000, |_| round_trip);
            assert_eq!(longest_gap(&sent[sent.len() - 100..]), gap, "{round_trip}");
        }
    }

    #[test]
    fn a_sudden_delay_fills_the_window_and_needs_no_full_update() {
        let sent = run(3000, |at| if at < 500 { 5 } else { 400 });
        assert!((200..400).contains(&longest_gap(&sent)));
        assert!(longest_gap(&sent[sent.len() - 200..]) <= 5);
    }

    #[test]
    fn a_full_update_is_repeated_only_once_it_is_known_to_be_lost() {
        let mut acks = Acks::new(0);
        acks.note_sent(1, 40);
        acks.acknowledge(-1);
        acks.note_later_packet(0);
        assert!(!acks.allows_snapshot(10_000));
        acks.note_later_packet(1);
        assert!(acks.allows_snapshot(2) && acks.base() == 0);
        acks.note_sent(2, 40);
        acks.acknowledge(1);
        acks.note_later_packet(1);
        assert!(acks.is_blocked(), "a client that is slow to acknowledge gets longer each time");
        acks.acknowledge(2);
        acks.note_later_packet(100);
        assert!(acks.allows_snapshot(3) && acks.base() == 2);
    }
}
