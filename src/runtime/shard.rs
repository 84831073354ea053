//! A simulation shard's thread.

use std::io;
use std::time::Duration;

use super::io::Sender;
use super::schedule::Schedule;
use super::timings::Sample;
use super::{Runtime, bell};
use crate::server::rules::Simulation;
use crate::time::Time;

/// Ticks until the shard stops or the barrier is broken. Calls `ready` once it can.
pub fn run(
    runtime: &Runtime,
    index: usize,
    shard: &mut dyn Simulation,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let Runtime { shared, layout, clock, bells, barrier, .. } = runtime;
    let socket = &runtime.sockets[index % layout.reactors];
    let traffic = &shared.stats.traffic[layout.reactors + index];
    let mut sender = Sender::new(runtime.backend, socket, traffic, *clock)?;
    let timings = &runtime.timings[index];
    let mut recorder = timings.recorder();
    let mut schedule = Schedule { interval: shared.tick_interval, due: runtime.first_tick };
    ready();

    while !shard.stopped() {
        clock.sleep_until(schedule.due);
        let began = clock.now();
        let lateness = began - schedule.due;
        timings.skipped.add(schedule.begin(began));

        bell::drain(bells, clock, began + schedule.interval / 4);
        let drained = clock.now();
        shard.receive(drained);
        let received = clock.now();
        shard.simulate();
        let simulated = clock.now();
        let Some(planned) = barrier.meet(schedule.due) else { break };
        let met = clock.now();
        shard.index();
        let indexed = clock.now();
        sender.set_deadline(schedule.send_deadline(began, indexed));
        shard.send(indexed, &mut sender);
        sender.submit();

        let marks = [began, drained, received, simulated, met, indexed, clock.now()];
        recorder.record(Sample { lateness, phases: gaps(&marks) });
        schedule.end(planned);
    }
    Ok(())
}

fn gaps<const N: usize>(marks: &[Time]) -> [Duration; N] {
    std::array::from_fn(|index| marks[index + 1] - marks[index])
}
