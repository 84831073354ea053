//! The parts of a client-tick, one at a time: `cargo bench --bench suite -- FILTER`.

mod challenge;
mod channel;
mod commands;
mod maps;
mod tick;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    for bench in [challenge::bench, channel::bench, commands::bench, maps::bench, tick::bench] {
        bench(&mut criterion);
    }
    criterion.final_summary();
}
