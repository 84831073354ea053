//! What this process costs the machine.

use std::time::Duration;

use headwater_udp::clock::process_cpu_time;

/// A reading of the whole process, whatever else runs in it beside the server.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// User plus system time since the process began.
    pub cpu: Duration,
    /// Zero where `/proc` is hidden.
    pub resident_bytes: u64,
}

impl Usage {
    pub fn now() -> Self {
        let cpu = process_cpu_time();
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        let pages = statm.split(' ').nth(1).and_then(|pages| pages.parse::<u64>().ok());
        Self { cpu, resident_bytes: pages.unwrap_or(0) * rustix::param::page_size() as u64 }
    }
}
