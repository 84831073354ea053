//! The REST interface of the Agones sidecar.
//!
//! | Request | When |
//! |---|---|
//! | `POST /ready` | once serving, until the sidecar has taken it |
//! | `POST /health` | every 2 s, while no thread has stalled |
//! | `PATCH /v1beta1/counters/players` | with the next health report after the count has changed |
//! | `POST /shutdown` | after the clients have been told |

use std::collections::HashSet;
use std::time::{Duration, Instant};

use minreq::Method::{self, Patch, Post};

use super::POLL_INTERVAL;
use crate::runtime::{Lifecycle, Runtime};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const HEALTH_INTERVAL: Duration = Duration::from_secs(2);
const TIMEOUT_SECONDS: u64 = 1;
const SHUTDOWN_ATTEMPTS: usize = 2;

pub fn is_present() -> bool {
    std::env::var_os(PORT_VARIABLE).is_some_and(|port| !port.is_empty())
}

/// Reports until the server has halted. `warn` is called when a kind of request begins to fail.
pub fn report(runtime: &Runtime, warn: impl Fn(String)) {
    let port = std::env::var(PORT_VARIABLE).unwrap_or_default();
    let Ok(port) = port.trim().parse() else {
        return warn(format!("{PORT_VARIABLE}={port:?} is not a port, so Agones hears nothing"));
    };
    let mut sidecar = Sidecar { port, failing: HashSet::new(), warn };
    let (mut ready, mut counted) = (false, None);
    let mut next_health = Instant::now();
    while runtime.lifecycle() < Lifecycle::Halted {
        if runtime.lifecycle() == Lifecycle::Serving {
            ready = ready || sidecar.call(Post, "/ready", "{}");
        }
        if ready && Instant::now() >= next_health {
            next_health = Instant::now() + HEALTH_INTERVAL;
            if runtime.stalled_thread().is_none() {
                sidecar.call(Post, "/health", "{}");
            }
            let (count, capacity) = (runtime.shared.stats.players(), runtime.shared.max_players);
            // Its JSON spells 64-bit numbers as strings.
            let body = format!(r#"{{"count":"{count}","capacity":"{capacity}"}}"#);
            if counted != Some(count) && sidecar.call(Patch, "/v1beta1/counters/players", &body) {
                counted = Some(count);
            }
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    (0..SHUTDOWN_ATTEMPTS).any(|_| sidecar.call(Post, "/shutdown", "{}"));
}

struct Sidecar<W> {
    port: u16,
    failing: HashSet<&'static str>,
    warn: W,
}

impl<W: Fn(String)> Sidecar<W> {
    /// Whether the request was accepted.
    fn call(&mut self, method: Method, path: &'static str, body: &str) -> bool {
        let response =
            minreq::Request::new(method, format!("http://localhost:{}{path}", self.port))
                .with_header("Content-Type", "application/json")
                .with_body(body)
                .with_follow_redirects(false)
                .with_timeout(TIMEOUT_SECONDS)
                .send();
        let problem = match response {
            Ok(response) if response.status_code == 200 => {
                self.failing.remove(path);
                return true;
            }
            Ok(response) => format!("status {}", response.status_code),
            Err(error) => error.to_string(),
        };
        if self.failing.insert(path) {
            (self.warn)(format!("Agones did not take {path} ({problem}); will keep trying"));
        }
        false
    }
}
