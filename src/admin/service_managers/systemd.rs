//! `Type=notify`: readiness, a status line and the watchdog.

use std::time::{Duration, Instant};

use sd_notify::NotifyState::{self, Ready, Status, Stopping, Watchdog};

use super::POLL_INTERVAL;
use crate::runtime::{Lifecycle, Runtime};

/// The most time between two reports.
const REPORT_INTERVAL: Duration = Duration::from_secs(2);

pub fn is_present() -> bool {
    std::env::var_os("NOTIFY_SOCKET").is_some()
}

/// Reports until the server stops. `warn` is called for the first message that is not delivered.
pub fn report(runtime: &Runtime, warn: impl FnOnce(String)) {
    let mut warn = Some(warn);
    let mut notify = |states: &[NotifyState<'_>]| {
        if let Err(error) = sd_notify::notify(states)
            && let Some(warn) = warn.take()
        {
            warn(format!("Cannot reach systemd at NOTIFY_SOCKET: {error}"));
        }
    };
    // A third of the time-out, so that one late report does not end the server.
    let interval = sd_notify::watchdog_enabled().map_or(REPORT_INTERVAL, |timeout| timeout / 3);
    let interval = interval.min(REPORT_INTERVAL);
    let mut last_report: Option<Instant> = None;
    while runtime.lifecycle() < Lifecycle::Stopping {
        if runtime.lifecycle() == Lifecycle::Serving
            && last_report.is_none_or(|at| at.elapsed() >= interval)
        {
            if last_report.replace(Instant::now()).is_none() {
                notify(&[Ready]);
            }
            let players = format!(
                "{} of {} players",
                runtime.shared.stats.players(),
                runtime.shared.max_players
            );
            match runtime.stalled_thread() {
                None => notify(&[Watchdog, Status(&players)]),
                Some(thread) => notify(&[Status(&format!("{thread} has stalled"))]),
            }
        }
        std::thread::sleep(POLL_INTERVAL.min(interval));
    }
    notify(&[Stopping]);
}
