//! The `perf` command.

use std::sync::Arc;

use crate::console::{Call, Flags, Outcome};
use crate::runtime::Runtime;
use crate::runtime::timings::{Distribution, PHASES, Ticks};
use crate::server::control::{Extension, Registrar, Server};
use crate::server::link::Measured;
use crate::server::stats::{Counter, Traffic};

/// Prints tick percentiles and batch sizes, from start-up or from the last `perf reset`.
pub struct Perf {
    runtime: Arc<Runtime>,
    baseline: PerfTotals,
}

/// Totals since start-up.
struct PerfTotals {
    /// Each shard's ticks, and how many it has skipped.
    shards: Vec<(Ticks, u64)>,
    /// Datagrams and system calls.
    received: [u64; 2],
    sent: [u64; 2],
}

impl PerfTotals {
    fn take(runtime: &Runtime) -> Self {
        let total = |counter: fn(&Traffic) -> &Counter| {
            runtime.shared.stats.traffic.iter().map(|traffic| counter(traffic).get()).sum()
        };
        Self {
            shards: runtime.timings.iter().map(|it| (it.read(), it.skipped.get())).collect(),
            received: [total(|it| &it.datagrams_received), total(|it| &it.reaps)],
            sent: [total(|it| &it.datagrams_sent), total(|it| &it.submits)],
        }
    }
}

impl Perf {
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        Self { runtime: Arc::clone(runtime), baseline: PerfTotals::take(runtime) }
    }

    fn run(&mut self, server: &mut Server, call: &mut Call<'_>) -> Outcome {
        let totals = PerfTotals::take(&self.runtime);
        match call.args.words()[..] {
            [] => self.print(&totals, call),
            [word] if word.eq_ignore_ascii_case("reset") => self.baseline = totals,
            [word, ref seconds @ ..] if word.eq_ignore_ascii_case("game") && seconds.len() < 2 => {
                return server.measure(Measured::Hooks, seconds.first().copied(), call);
            }
            _ => return Err(call.usage()),
        }
        Ok(())
    }

    fn print(&self, totals: &PerfTotals, call: &mut Call<'_>) {
        let budget = self.runtime.shared.tick_interval.as_micros();
        let shards = totals.shards.iter().zip(&self.baseline.shards).enumerate();
        for (shard, ((now, skipped), (then, skipped_then))) in shards {
            let whole = now.whole.since(&then.whole);
            let (ticks, skipped) = (whole.nanos.len(), skipped - skipped_then);
            call.print(format!("shard {shard}: {ticks} ticks of {budget} us, {skipped} skipped"));
            call.print(row("us", ["mean", "p50", "p90", "p99", "p99.9", "max"].map(String::from)));
            for ((name, now), then) in PHASES.iter().zip(&now.phases).zip(&then.phases) {
                call.print(row(name, micros(&now.since(then))));
            }
            call.print(row("tick", micros(&whole)));
            call.print(row("lateness", micros(&now.lateness.since(&then.lateness))));
        }
        let mean = |now: [u64; 2], then: [u64; 2]| {
            (now[0] - then[0]) as f64 / (now[1] - then[1]).max(1) as f64
        };
        call.print(format!(
            "{}: {:.1} datagrams per reap, {:.1} per submit",
            self.runtime.backend,
            mean(totals.received, self.baseline.received),
            mean(totals.sent, self.baseline.sent),
        ));
    }
}

impl Extension for Perf {
    fn register(registrar: &mut Registrar<'_, Self>) {
        let help = "Prints tick times by shard and phase, since start-up or the last \"perf reset\". \
             \"perf game\" times the game's hooks for a second, or that long.";
        registrar.command("perf [reset|game] [SECONDS]", help, Flags::NONE, Self::run);
    }
}

fn micros(times: &Distribution) -> [String; 6] {
    let mean = times.sum.as_nanos() as f64 / times.nanos.len().max(1) as f64;
    let at = |quantile| times.nanos.value_at_quantile(quantile) as f64;
    [mean, at(0.5), at(0.9), at(0.99), at(0.999), at(1.0)]
        .map(|nanos| format!("{:.1}", nanos / 1e3))
}

fn row(name: &str, cells: [String; 6]) -> String {
    format!("  {name:<9}{}", cells.map(|cell| format!(" {cell:>9}")).concat())
}
