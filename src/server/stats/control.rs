//! What the control thread tells the other threads of itself.

use arc_swap::ArcSwapOption;

use super::counter::Counter;

/// Written by the control thread.
#[derive(Debug, Default)]
pub struct ControlStats {
    pub map: ArcSwapOption<String>,
    /// Players dropped by a command or a ban.
    pub kicks: Counter,
    /// Bans and mutes made while the server runs, and not loaded by a config.
    pub bans: Counter,
    pub mutes: Counter,
    /// Gauge: entries of the ban lists.
    pub ban_entries: Counter,
    /// Gauge: 1 while `sv_shutdown` or `restartserver` is pending.
    pub is_closing: Counter,
    /// Gauge: 1 once the server is ending in order to start again.
    pub is_restarting: Counter,
    /// Gauge: `sv_savewait`, from the time that the server ends.
    pub save_wait_millis: Counter,
}
