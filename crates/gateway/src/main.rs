//! `headwater-gateway`: serves the page, and carries each browser's datagrams to one server.
//!
//! ```text
//! browser ── WebTransport datagram, or WebSocket message ──► session ── PROXY header, datagram ──► server
//!         ◄─────────────────────────────────────────────────         ◄── datagram ─────────────────
//! ```
//!
//! Replies have no header, so each session has a UDP socket of its own.

mod certificate;
mod gateway;
mod http;
mod joined_maps;
mod limits;
mod metrics;
mod options;
mod probe;
mod routes;
mod session;
mod sockets;
mod upstream;
mod websocket;
mod webtransport;

use std::fmt::Display;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::gateway::Gateway;
use crate::limits::Limit;
use crate::options::Options;

/// How often certificates are checked for renewal.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(60);
/// A scraper needs one connection.
const MAX_METRICS_CONNECTIONS: usize = 32;

#[tokio::main]
async fn main() -> ExitCode {
    match run(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "headwater-gateway: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> anyhow::Result<()> {
    let gateway = Arc::new(Gateway::new(&options)?);
    let page = routes::router(&gateway, &options.page_dir()?);
    let connections = options.connection_limit();
    // A session has two descriptors, and so has a connection that reads a file.
    sockets::raise_descriptor_limit(
        2 * (options.max_sessions as usize + connections.in_all()) + 64,
    );
    let (tcp, udp) = sockets::bind_both(options.listen)
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let (address, endpoint) = (tcp.local_addr()?, webtransport::open(udp, &gateway)?);
    let mut hang_up = signal(SignalKind::hangup())?;
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);

    let mut ready = format!("Play at {}", link(address, options.cert.is_some()));
    if options.cert.is_some() {
        ready += ", by the host name of the certificate";
    }
    if let Some(address) = options.metrics {
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot serve metrics on {address}"))?;
        ready += &format!(" (metrics at http://{}/metrics)", listener.local_addr()?);
        let limit = Limit::new(MAX_METRICS_CONNECTIONS, MAX_METRICS_CONNECTIONS);
        let router = metrics::router(&gateway);
        tokio::spawn(http::serve(listener, None, limit, router, Arc::clone(&gateway)));
    }
    let tls = options.cert.is_some().then(|| gateway.certificate.tls_config(b"http/1.1"));
    tokio::spawn(http::serve(tcp, tls, connections, page, Arc::clone(&gateway)));
    tokio::spawn(webtransport::serve(endpoint.clone(), Arc::clone(&gateway)));
    log(ready);
    tokio::spawn(probe::watch(Arc::clone(&gateway)));

    loop {
        tokio::select! {
            () = tokio::time::sleep(RENEWAL_INTERVAL) => {}
            _ = hang_up.recv() => {}
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        }
        match gateway.certificate.renew(std::time::SystemTime::now()) {
            Ok(true) => log("The certificate is renewed."),
            Ok(false) => {}
            Err(error) => log(format!("The old certificate stays in use: {error:#}")),
        }
    }
    webtransport::close(&endpoint).await;
    Ok(())
}

/// A link that works on this machine.
fn link(mut address: SocketAddr, is_secure: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{}://{address}/", if is_secure { "https" } else { "http" })
}

/// Unlike `println!`, it survives a closed standard output.
fn log(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
