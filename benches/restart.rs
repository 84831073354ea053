//! How long a restart keeps 500 library clients out of the game. They share one thread, and the
//! machine with the server.

use headwater_testkit::restart::{Outage, restart_with};

const CLIENTS: usize = 500;
const ROUNDS: usize = 3;

fn main() {
    // `cargo test --all-targets` runs this too, without the option.
    if !std::env::args().any(|word| word == "--bench") {
        return;
    }
    for _ in 0..ROUNDS {
        let (Outage { until_listening, until_first, until_last }, _) = restart_with(CLIENTS);
        println!(
            "After the old server's end: listening in {until_listening:.2?}, the first client \
             back in {until_first:.2?}, and all {CLIENTS} in {until_last:.2?}"
        );
    }
}
