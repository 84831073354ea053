//! A shard's part of `perf game` and `net_props`. It outlasts a change of level.

use super::bit_meter::BitMeter;
use super::reporter::Reporter;
use crate::server::link::{Measured, Report};
use crate::world::context::HookTimes;
use crate::world::game::Game;
use crate::world::setup::Setup;
use crate::world::tally::{Stopwatch, Tally};

#[derive(Default)]
pub struct Measuring {
    hooks: Option<Box<HookTimes>>,
    bits: Option<Box<BitMeter>>,
    /// By [`Measured`].
    ticks_left: [u32; 2],
}

impl Measuring {
    pub fn start<G: Game>(
        &mut self,
        (subject, ticks): (Measured, u32),
        stopwatch: Stopwatch,
        setup: &Setup<G>,
    ) {
        self.ticks_left[subject as usize] = ticks;
        match subject {
            Measured::Hooks => {
                self.hooks = Some(Box::new(HookTimes { tally: Tally::default(), stopwatch }))
            }
            Measured::Bits => self.bits = Some(Box::new(BitMeter::new(setup))),
        }
    }

    /// Gives a partition the hooks' times for one tick.
    pub fn lend(&mut self, place: &mut Option<Box<HookTimes>>) {
        *place = self.hooks.take();
    }

    pub fn take_back(&mut self, place: &mut Option<Box<HookTimes>>) {
        self.hooks = place.take();
        self.hooks.iter_mut().for_each(|times| times.tally.end_round());
    }

    pub fn meter(&mut self) -> Option<&mut BitMeter> {
        self.bits.as_deref_mut()
    }

    pub fn end_tick(&mut self, reporter: &mut Reporter) {
        self.ticks_left = self.ticks_left.map(|ticks| ticks.saturating_sub(1));
        let is_over = |subject| self.ticks_left[subject as usize] == 0;
        if let Some(times) = self.hooks.take_if(|_| is_over(Measured::Hooks)) {
            let mut tally = Tally::default();
            tally.merge(times.tally, |(hook, subject)| (hook.to_owned(), subject.to_owned()));
            reporter.answer(Report::Measured { subject: Measured::Hooks, tally });
        }
        if let Some(meter) = self.bits.take_if(|_| is_over(Measured::Bits)) {
            reporter.answer(Report::Measured { subject: Measured::Bits, tally: meter.finish() });
        }
    }
}
