//! Where the shards wait for each other, once a tick.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::schedule::Plan;

/// A barrier that parks, since cores may be shared, and that can be broken, since a shard may die.
pub struct Barrier {
    shards: usize,
    state: Mutex<BarrierState>,
    opened: Condvar,
}

#[derive(Default)]
struct BarrierState {
    waiting: usize,
    round: u64,
    latest: Plan,
    agreed: Plan,
    broken: bool,
}

impl Barrier {
    pub fn new(shards: usize) -> Self {
        Self { shards, state: Mutex::default(), opened: Condvar::new() }
    }

    /// Waits for the other shards, and returns the latest of their plans for the next tick. That
    /// keeps them in step when only some have skipped ahead. `None` once broken.
    pub fn wait(&self, plan: Plan) -> Option<Plan> {
        let mut state = self.lock();
        state.latest = state.latest.max(plan);
        state.waiting += 1;
        if state.waiting < self.shards {
            let round = state.round;
            let opened =
                self.opened.wait_while(state, |state| state.round == round && !state.broken);
            let state = opened.unwrap_or_else(PoisonError::into_inner);
            return (!state.broken).then_some(state.agreed);
        }
        state.waiting = 0;
        state.round += 1;
        state.agreed = state.latest;
        let outcome = (!state.broken).then_some(state.agreed);
        drop(state);
        // Notifying is a system call even when nobody waits.
        if self.shards > 1 {
            self.opened.notify_all();
        }
        outcome
    }

    /// Makes every wait return `None`, now and later.
    pub fn break_open(&self) {
        self.lock().broken = true;
        self.opened.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, BarrierState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use headwater_protocol::time::Time;

    use super::*;

    fn plan(nanos: u64) -> Plan {
        Plan { due: Time::from_nanos(nanos), start: Time::from_nanos(nanos) }
    }

    #[test]
    fn every_shard_leaves_with_the_latest_plan_of_its_round() {
        let barrier = &Barrier::new(3);
        thread::scope(|scope| {
            for shard in 0..3 {
                scope.spawn(move || {
                    let agreed: Vec<_> = (0..300)
                        .map(|round| barrier.wait(plan(10 * round + (round + shard) % 3)))
                        .collect();
                    let latest = (0..300).map(|round| Some(plan(10 * round + 2)));
                    assert!(agreed.into_iter().eq(latest));
                });
            }
        });
    }

    #[test]
    fn nobody_waits_for_a_shard_that_died() {
        let barrier = Barrier::new(2);
        thread::scope(|scope| {
            let waiter = scope.spawn(|| barrier.wait(plan(0)));
            while barrier.lock().waiting == 0 {
                thread::yield_now();
            }
            barrier.break_open();
            assert_eq!(waiter.join().unwrap(), None);
        });
        assert_eq!(barrier.wait(plan(0)), None);
    }
}
