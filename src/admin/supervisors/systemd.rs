//! `Type=notify`: readiness, a status line and the watchdog.

use std::io;
use std::time::{Duration, Instant};

use sd_notify::NotifyState::{Ready, Status, Stopping, Watchdog};

use super::POLL_INTERVAL;
use crate::runtime::{Runtime, Stage};

/// The most time between two reports.
const REPORT_INTERVAL: Duration = Duration::from_secs(2);

pub fn is_present() -> bool {
    std::env::var_os("NOTIFY_SOCKET").is_some()
}

/// Reports until the server stops, or until systemd cannot be reached.
pub fn report(runtime: &Runtime) -> io::Result<()> {
    // A third of the time-out, so that one late report does not end the server.
    let interval = sd_notify::watchdog_enabled().map_or(REPORT_INTERVAL, |timeout| timeout / 3);
    let interval = interval.min(REPORT_INTERVAL);
    let mut last_report: Option<Instant> = None;
    while runtime.stage() < Stage::Stopping {
        if runtime.stage() == Stage::Serving && last_report.is_none_or(|at| at.elapsed() >= interval) {
            if last_report.replace(Instant::now()).is_none() {
                sd_notify::notify(&[Ready])?;
            }
            let players = format!("{} of {} players", runtime.clients(), runtime.shared.max_players);
            match runtime.stalled_thread() {
                None => sd_notify::notify(&[Watchdog, Status(&players)])?,
                Some(thread) => sd_notify::notify(&[Status(&format!("{thread} has stalled"))])?,
            }
        }
        std::thread::sleep(POLL_INTERVAL.min(interval));
    }
    sd_notify::notify(&[Stopping])
}
