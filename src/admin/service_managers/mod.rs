//! Tells systemd or Agones how the server is doing, where the environment says that one listens.
//!
//! Each runs on a thread of its own, so one that is slow to answer holds up nothing.

pub mod agones;
pub mod systemd;

use std::time::Duration;

/// How soon a change in the server's lifecycle is passed on.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
