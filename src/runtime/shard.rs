//! A simulation shard's thread.

use std::io;
use std::time::Duration;

use headwater_protocol::time::Time;
use headwater_udp::clock::process_cpu_time;

use super::quota::CpuBudget;
use super::schedule::Schedule;
use super::socket_outbox::{Deadline, SocketOutbox};
use super::timings::TickTimes;
use super::{Runtime, waker};
use crate::server::outbox::Outbox;
use crate::server::simulation::Simulation;
use crate::server::stats::Bottleneck;

/// Ticks until the shard stops or the barrier is broken. Calls `ready` once it can.
pub fn run(
    runtime: &Runtime,
    index: usize,
    shard: &mut dyn Simulation,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let Runtime { shared, layout, clock, wakers, barrier, .. } = runtime;
    let socket = &runtime.sockets[index % layout.reactors];
    let traffic = &shared.stats.traffic[layout.reactors + index];
    let mut outbox = SocketOutbox::new(runtime.backend, socket, traffic, *clock)?
        .with_gap(runtime.gap.clone())
        .with_xdp(runtime.xdp.as_ref().and_then(|device| device.take_sender(index)));
    let timings = &runtime.timings[index];
    let mut recorder = timings.recorder();
    let mut schedule = Schedule::new(shared.tick_interval, Time::ZERO + shared.tick_interval);
    let mut budget = CpuBudget::default();
    ready();

    while !shard.stopped() {
        clock.sleep_until(schedule.plan.start);
        let began = clock.now();
        let lateness = began - schedule.plan.start;
        timings.skipped.add(schedule.begin(began));

        waker::drain(wakers, clock, began + schedule.interval / 4);
        let drained = clock.now();
        shard.receive(drained);
        let received = clock.now();
        shard.simulate();
        let simulated = clock.now();
        let Some(next) = barrier.wait(schedule.propose(runtime.is_dozing())) else { break };
        let met = clock.now();
        shard.index();
        let indexed = clock.now();
        let mean_clients = shared.stats.clients() as f32 / layout.shards as f32;
        outbox.set_clients(shared.stats.shards[index].clients.get(), mean_clients);
        outbox.begin_round(deadline(runtime, &schedule, &mut budget, began, indexed));
        shard.send(indexed, &mut outbox);
        if outbox.bottleneck().is_some() {
            schedule.note_overrun(indexed);
        }
        outbox.submit();

        let marks = [began, drained, received, simulated, met, indexed, clock.now()];
        recorder.record(TickTimes { lateness, phases: gaps(&marks) });
        schedule.plan = next;
    }
    Ok(())
}

/// Sending ends when the tick's time is up, or sooner when this shard's part of a quota is.
fn deadline(
    runtime: &Runtime,
    schedule: &Schedule,
    budget: &mut CpuBudget,
    began: Time,
    now: Time,
) -> Deadline {
    let at = schedule.send_deadline(began, now);
    let Some(quota) = runtime.quota() else { return Deadline { at, cause: Bottleneck::Cpu } };
    let available = budget.available(quota, schedule.interval, (now, process_cpu_time()));
    let spent_at = now + available / runtime.layout.shards as u32;
    // Under a quota, the likely reason for being far behind is having been stopped for it.
    let is_quota = spent_at <= at || schedule.is_far_behind(began);
    Deadline {
        at: at.min(spent_at),
        cause: if is_quota { Bottleneck::Quota } else { Bottleneck::Cpu },
    }
}

fn gaps<const N: usize>(marks: &[Time]) -> [Duration; N] {
    std::array::from_fn(|index| marks[index + 1] - marks[index])
}
