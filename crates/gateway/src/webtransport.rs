//! Sessions by WebTransport: each datagram is one datagram.
//!
//! The `wtransport` crate passes each through a task and a queue of its own, which cost a quarter
//! more CPU. This one reads them straight from QUIC.

use std::net::UdpSocket;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;
use web_transport_quinn::quinn::crypto::rustls::QuicServerConfig;
use web_transport_quinn::quinn::{
    Endpoint, EndpointConfig, Incoming, SendDatagramError, ServerConfig, TokioRuntime,
    TransportConfig,
};
use web_transport_quinn::{ALPN, Request, Session, SessionError};

use crate::gateway::Gateway;
use crate::limits::Permit;
use crate::metrics::{Dropped, Refusal, Transport};
use crate::session::{self, Browser, HANDSHAKE_TIMEOUT, MAX_UNSENT_BYTES};

/// HTTP/3 needs three streams one way and one both ways. Sessions use none.
const MAX_STREAMS: u8 = 8;
/// What a connection may have waiting for us, in streams and again in datagrams.
const MAX_UNREAD_BYTES: u16 = 32 << 10;
/// How long browsers get to hear that a session or the gateway ends.
const FAREWELL: Duration = Duration::from_millis(500);

pub fn open(socket: UdpSocket, gateway: &Gateway) -> anyhow::Result<Endpoint> {
    let mut transport = TransportConfig::default();
    transport
        .max_concurrent_bidi_streams(MAX_STREAMS.into())
        .max_concurrent_uni_streams(MAX_STREAMS.into())
        .receive_window(MAX_UNREAD_BYTES.into())
        .datagram_receive_buffer_size(Some(MAX_UNREAD_BYTES.into()))
        .datagram_send_buffer_size(MAX_UNSENT_BYTES)
        .max_idle_timeout(Some(gateway.idle_timeout.try_into()?));
    let tls = QuicServerConfig::try_from(gateway.certificate.tls_config(ALPN.as_bytes()))?;
    let mut config = ServerConfig::with_crypto(Arc::new(tls));
    config.transport_config(Arc::new(transport));
    Ok(Endpoint::new(EndpointConfig::default(), Some(config), socket, Arc::new(TokioRuntime))?)
}

pub async fn serve(endpoint: Endpoint, gateway: Arc<Gateway>) {
    while let Some(incoming) = endpoint.accept().await {
        // Limits and bans go by this address, so it has to prove itself first.
        if !incoming.remote_address_validated() {
            let _ = incoming.retry();
        } else if let Ok(permit) = gateway.handshakes.take(incoming.remote_address().ip()) {
            tokio::spawn(serve_connection(incoming, permit, Arc::clone(&gateway)));
        } else {
            gateway.metrics.count_refusal(Refusal::Connections);
            incoming.refuse();
        }
    }
}

pub async fn close(endpoint: &Endpoint) {
    endpoint.close(0_u32.into(), b"");
    let _ = timeout(FAREWELL, endpoint.wait_idle()).await;
}

async fn serve_connection(incoming: Incoming, handshake: Permit, gateway: Arc<Gateway>) {
    // QUIC lets a connection move. The session keeps the address that it was admitted with.
    let client = incoming.remote_address();
    let Ok(Ok(connection)) = timeout(HANDSHAKE_TIMEOUT, incoming).await else { return };
    let accept = async {
        let request = Request::accept(connection.clone()).await.ok()?;
        let permit = gateway.admit(client.ip(), request.url.path());
        match permit.map_err(Refusal::status) {
            Ok(permit) => Some((request.ok().await.ok()?, permit)),
            Err(status) => request.reject(status).await.ok().and(None),
        }
    };
    let Ok(Some((mut browser, permit))) = timeout(HANDSHAKE_TIMEOUT, accept).await else { return };
    drop(handshake);
    session::run(&gateway, client, &mut browser, &permit).await;
    browser.close(0, b"");
    let _ = timeout(FAREWELL, browser.closed()).await;
    // A browser that does not answer must not keep its connection.
    connection.close(0_u32.into(), b"");
}

impl Browser for Session {
    const TRANSPORT: Transport = Transport::WebTransport;

    async fn receive(&mut self) -> Option<Bytes> {
        self.read_datagram().await.ok()
    }

    /// When congestion control has held too much back, QUIC drops the oldest.
    fn send(&mut self, datagram: Bytes) -> Result<(), Dropped> {
        let has_room = self.datagram_send_buffer_space() >= datagram.len();
        self.send_datagram(datagram).map_err(|error| match error {
            SessionError::SendDatagramError(SendDatagramError::TooLarge) => Dropped::Size,
            _ => Dropped::Unsent,
        })?;
        has_room.then_some(()).ok_or(Dropped::Stale)
    }
}
