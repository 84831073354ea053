//! The handshaker's thread. A flood of handshakes gets only the CPU that the game leaves, and never
//! more than a share of it.

use std::time::{Duration, SystemTime};

use headwater_udp::clock::thread_cpu_time;

use super::{DOZE, Lifecycle, Runtime};
use crate::server::gate::Handshaker;

/// Of one CPU.
const MAX_SHARE: f64 = 0.5;
/// Of a cgroup's quota, which the game has to share with it.
const MAX_QUOTA_SHARE: f64 = 0.2;
/// Against a shard on the same CPU, it gets a tenth of the time.
const NICENESS: i32 = 10;
/// A shorter pause would cost more than it gives back.
const MIN_PAUSE: Duration = Duration::from_millis(1);

pub fn run(runtime: &Runtime, mut handshaker: Handshaker) {
    // Where that is forbidden, the share still holds.
    let _ = rustix::process::nice(NICENESS);
    let mut rested_at = thread_cpu_time();
    while runtime.lifecycle() != Lifecycle::Halted {
        let (now, unix_time) =
            (runtime.clock.now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        handshaker.settle(now, unix_time);
        let Some(gate) = handshaker.shake_hands(now, unix_time) else {
            handshaker.wait(DOZE);
            continue;
        };
        runtime.wakers[gate].wake_unless_napping();
        let share =
            runtime.quota().map_or(MAX_SHARE, |it| MAX_SHARE.min(it.cpus() * MAX_QUOTA_SHARE));
        let pause = (thread_cpu_time() - rested_at).mul_f64(1.0 / share - 1.0);
        if pause >= MIN_PAUSE {
            std::thread::sleep(pause.min(DOZE));
            rested_at = thread_cpu_time();
        }
    }
}
