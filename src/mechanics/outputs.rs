//! The outputs of one mechanism that wait out their delays.

use arrayvec::ArrayVec;

use super::plan::{Event, Link};

/// The events whose outputs are under way at once. A further one is dropped and counted.
const MAX_FIRINGS: usize = 16;

#[derive(Clone)]
struct Firing {
    event: Event,
    at: f64,
    /// How often the event had happened before.
    number: u32,
    /// Outputs with a delay up to this have been sent.
    sent_until: f32,
}

#[derive(Clone, Default)]
pub struct Outputs {
    firings: ArrayVec<Firing, MAX_FIRINGS>,
    counts: [u32; Event::COUNT],
}

impl Outputs {
    /// However often an event happens within a tick, it fires once. So no loop can multiply.
    pub fn fire(&mut self, event: Event, now: f64, links: &[Link]) {
        let is_repeat = self.firings.iter().any(|it| it.event == event && it.at == now);
        if is_repeat || !links.iter().any(|link| link.event == event) {
            return;
        }
        let count = &mut self.counts[event as usize];
        match self.firings.try_push(Firing { event, at: now, number: *count, sent_until: -1.0 }) {
            Ok(()) => *count = (*count + 1).min(u32::MAX - 1),
            Err(_) => super::DROPPED_OUTPUTS.add(1),
        }
    }

    pub fn send_due(&mut self, now: f64, links: &[Link], mut send: impl FnMut(&Link)) {
        self.firings.retain(|firing| {
            let (elapsed, mut has_more) = ((now - firing.at) as f32, false);
            for link in
                links.iter().filter(|it| it.event == firing.event && firing.number < it.times)
            {
                has_more |= link.delay > elapsed;
                if firing.sent_until < link.delay && link.delay <= elapsed {
                    send(link);
                }
            }
            firing.sent_until = elapsed;
            has_more
        });
    }

    pub fn cancel(&mut self) {
        self.firings.clear();
    }

    pub fn is_idle(&self) -> bool {
        self.firings.is_empty()
    }
}
