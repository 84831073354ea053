//! The gateway's counters, and their page for Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus::core::Collector;
use prometheus::{IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder};

use crate::gateway::Gateway;
use crate::probe::ServerState;

#[derive(Clone, Copy)]
pub enum Transport {
    WebTransport,
    WebSocket,
}

#[derive(Clone, Copy)]
pub enum Dropped {
    /// The browser's link has not taken the earlier ones.
    Stale,
    /// Empty, or longer than the protocol or the path allows.
    Size,
    /// Over the session's rate.
    Rate,
    /// The other end has gone, or the kernel would not take it.
    Unsent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Full,
    AddressFull,
    /// Too many connections that are not sessions.
    Connections,
    WrongPath,
    /// The system gave no socket.
    NoSocket,
}

impl Refusal {
    pub fn status(self) -> StatusCode {
        if self == Self::WrongPath { StatusCode::NOT_FOUND } else { StatusCode::TOO_MANY_REQUESTS }
    }
}

pub struct Flow {
    datagrams: IntCounter,
    bytes: IntCounter,
}

impl Flow {
    pub fn count(&self, bytes: usize) {
        self.datagrams.inc();
        self.bytes.inc_by(bytes as u64);
    }
}

/// Arrays are in the order of their enums.
pub struct Metrics {
    registry: Registry,
    pub to_server: Flow,
    pub to_browser: Flow,
    pub idle_sessions: IntCounter,
    sessions: [IntGauge; 2],
    drops: [IntCounter; 4],
    refusals: [IntCounter; 5],
    server_states: [IntGauge; 3],
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new_custom(Some("headwater_gateway".to_owned()), None);
        let registry = Registrar(registry.expect("the prefix is valid"));
        let directions = ("direction", ["to_server", "to_browser"]);
        let [up, down] = registry.counters("datagrams_total", "Datagrams passed on.", directions);
        let [bytes_up, bytes_down] = registry.counters("bytes_total", "Their payload.", directions);
        let drops = ("reason", ["stale", "size", "rate", "unsent"]);
        let refusals =
            ("reason", ["full", "address_full", "connections", "wrong_path", "no_socket"]);
        let transports = ("transport", ["webtransport", "websocket"]);
        let states = ("state", ["trusting", "distrusting", "silent"]);
        Self {
            to_server: Flow { datagrams: up, bytes: bytes_up },
            to_browser: Flow { datagrams: down, bytes: bytes_down },
            idle_sessions: registry
                .add(IntCounter::new("idle_sessions_total", "Sessions ended for their silence.")),
            sessions: registry.gauges("sessions", "Open sessions.", transports),
            drops: registry.counters("datagrams_dropped_total", "Datagrams dropped.", drops),
            refusals: registry.counters("refused_total", "Browsers turned away.", refusals),
            server_states: registry.gauges("server", "1 for how the server takes us.", states),
            registry: registry.0,
        }
    }

    pub fn open_sessions(&self, transport: Transport) -> &IntGauge {
        &self.sessions[transport as usize]
    }

    pub fn count_drop(&self, reason: Dropped) {
        self.drops[reason as usize].inc();
    }

    pub fn count_refusal(&self, reason: Refusal) {
        self.refusals[reason as usize].inc();
    }

    fn page(&self, server: ServerState) -> String {
        for (state, gauge) in self.server_states.iter().enumerate() {
            gauge.set((state == server as usize).into());
        }
        TextEncoder.encode_to_string(&self.registry.gather()).expect("every family has a series")
    }
}

/// A label's name and all of its values.
type Label<const N: usize> = (&'static str, [&'static str; N]);

/// Registers families with every series present from the start.
struct Registrar(Registry);

impl Registrar {
    fn add<C: Collector + Clone + 'static>(&self, collector: prometheus::Result<C>) -> C {
        let collector = collector.expect("the name is valid");
        self.0.register(Box::new(collector.clone())).expect("the name is new");
        collector
    }

    fn counters<const N: usize>(&self, name: &str, help: &str, label: Label<N>) -> [IntCounter; N] {
        let family = self.add(IntCounterVec::new(Opts::new(name, help), &[label.0]));
        label.1.map(|value| family.with_label_values(&[value]))
    }

    fn gauges<const N: usize>(&self, name: &str, help: &str, label: Label<N>) -> [IntGauge; N] {
        let family = self.add(IntGaugeVec::new(Opts::new(name, help), &[label.0]));
        label.1.map(|value| family.with_label_values(&[value]))
    }
}

pub fn router(gateway: &Arc<Gateway>) -> Router {
    let router = Router::new().route("/metrics", get(page)).route("/healthz", get(async || "ok\n"));
    router.with_state(Arc::clone(gateway))
}

async fn page(State(gateway): State<Arc<Gateway>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], gateway.metrics.page(**gateway.server_state.load()))
}
