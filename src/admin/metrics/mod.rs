//! What a running server says about itself: `/metrics`, `/healthz`, `/readyz`, and `perf`.

mod exposition;
mod http;
mod perf;

use std::net::TcpListener;
use std::sync::Arc;

pub use perf::Perf;

use self::http::Response;
use crate::runtime::{Lifecycle, Runtime};

const OK: &str = "200 OK";
const UNAVAILABLE: &str = "503 Service Unavailable";

/// Serves HTTP on the calling thread until the server halts. It asks nothing of any other thread,
/// so it still answers when they are stuck.
pub fn serve(listener: &TcpListener, runtime: &Arc<Runtime>) {
    let registry = exposition::registry(runtime);
    let route =
        |path: &str, accept: &str| match (path, runtime.stalled_thread(), runtime.lifecycle()) {
            ("/metrics", ..) => exposition::render(&registry, accept),
            ("/healthz" | "/readyz", Some(thread), _) => {
                Response::plain(UNAVAILABLE, &format!("{thread} has stalled"))
            }
            ("/readyz", ..) if runtime.shared.stats.control.is_closing.get() == 1 => {
                Response::plain(UNAVAILABLE, "shutting down")
            }
            ("/healthz", ..) | ("/readyz", _, Lifecycle::Serving) => Response::plain(OK, "ok"),
            ("/readyz", _, Lifecycle::Starting) => {
                Response::plain(UNAVAILABLE, "no level is running yet")
            }
            ("/readyz", ..) => Response::plain(UNAVAILABLE, "shutting down"),
            _ => Response::plain("404 Not Found", "there are /metrics, /healthz and /readyz"),
        };
    http::serve(listener, || runtime.lifecycle() < Lifecycle::Halted, route);
}
