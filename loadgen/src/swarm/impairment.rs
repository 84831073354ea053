//! Simulated delay, jitter and loss, for one direction.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use fastrand::Rng;
use headwater_protocol::time::Time;

/// Datagrams held back at once. More are dropped, as by a full router.
const MAX_HELD: usize = 1 << 19;

/// What is done to a round trip.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Impairment {
    pub delay: Duration,
    pub jitter: Duration,
    /// Each way.
    pub loss: f64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct DelayedDatagram {
    pub due: Time,
    /// Keeps datagrams that are due together in order.
    serial: u64,
    pub endpoint: usize,
    pub bytes: Vec<u8>,
}

pub struct DelayLine {
    impairment: Impairment,
    random: Rng,
    held: BinaryHeap<Reverse<DelayedDatagram>>,
    serial: u64,
    spare: Vec<Vec<u8>>,
}

impl DelayLine {
    /// `None` where there is nothing to simulate.
    pub fn new(impairment: Impairment, random: Rng) -> Option<Self> {
        (impairment != Impairment::default()).then(|| Self {
            impairment,
            random,
            held: BinaryHeap::new(),
            serial: 0,
            spare: Vec::new(),
        })
    }

    pub fn push(&mut self, now: Time, endpoint: usize, datagram: &[u8]) {
        let Impairment { delay, jitter, loss } = self.impairment;
        if self.random.f64() < loss || self.held.len() == MAX_HELD {
            return;
        }
        let due = now + (delay + jitter.mul_f64(self.random.f64())) / 2;
        let mut bytes = self.spare.pop().unwrap_or_default();
        datagram.clone_into(&mut bytes);
        self.serial += 1;
        self.held.push(Reverse(DelayedDatagram { due, serial: self.serial, endpoint, bytes }));
    }

    pub fn next_due(&self) -> Option<Time> {
        self.held.peek().map(|first| first.0.due)
    }

    /// Passes on every datagram whose time has come.
    pub fn release(&mut self, now: Time, mut deliver: impl FnMut(&DelayedDatagram)) {
        while self.next_due().is_some_and(|due| due <= now)
            && let Some(Reverse(held)) = self.held.pop()
        {
            deliver(&held);
            self.spare.push(held.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_gets_half_the_delay_and_all_of_the_loss() {
        let ms = Duration::from_millis;
        let impairment = Impairment { delay: ms(40), jitter: ms(10), loss: 0.2 };
        let mut line = DelayLine::new(impairment, Rng::with_seed(1)).unwrap();
        (0..10_000).for_each(|endpoint| line.push(Time::ZERO, endpoint, b"x"));
        let mut released_by = |us| {
            let mut count = 0;
            line.release(Time::ZERO + Duration::from_micros(us), |_| count += 1);
            count
        };
        assert_eq!(released_by(19_999), 0);
        assert!((3800..4200).contains(&released_by(22_500)));
        assert!((3800..4200).contains(&released_by(25_000)));
        assert_eq!(line.next_due(), None);
    }
}
