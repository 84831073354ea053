//! Sessions by WebTransport: each datagram is one datagram.

use std::net::UdpSocket;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;
use wtransport::config::QuicTransportConfig;
use wtransport::endpoint::{IncomingSession, endpoint_side};
use wtransport::tls::WEBTRANSPORT_ALPN;
use wtransport::{Connection, ServerConfig};

use crate::gateway::Gateway;
use crate::limits::Permit;
use crate::metrics::{Dropped, Refusal, Transport};
use crate::session::{self, Browser, HANDSHAKE_TIMEOUT, MAX_UNSENT_BYTES};

pub type Endpoint = wtransport::Endpoint<endpoint_side::Server>;

/// HTTP/3 needs three streams one way and one both ways. Sessions use none.
const MAX_STREAMS: u8 = 8;
/// What a connection may have waiting for us, in streams and again in datagrams.
const MAX_UNREAD_BYTES: u16 = 32 << 10;
/// How long browsers get to hear that the gateway ends.
const FAREWELL: Duration = Duration::from_millis(500);

pub fn open(socket: UdpSocket, gateway: &Gateway) -> anyhow::Result<Arc<Endpoint>> {
    let mut transport = QuicTransportConfig::default();
    transport
        .max_concurrent_bidi_streams(MAX_STREAMS.into())
        .max_concurrent_uni_streams(MAX_STREAMS.into())
        .receive_window(MAX_UNREAD_BYTES.into())
        .datagram_receive_buffer_size(Some(MAX_UNREAD_BYTES.into()))
        .datagram_send_buffer_size(MAX_UNSENT_BYTES)
        .max_idle_timeout(Some(gateway.idle_timeout.try_into()?));
    let tls = gateway.certificate.tls_config(WEBTRANSPORT_ALPN);
    let config = ServerConfig::builder().with_bind_socket(socket);
    Ok(Arc::new(Endpoint::server(config.with_custom_tls_and_transport(tls, transport).build())?))
}

pub async fn serve(endpoint: Arc<Endpoint>, gateway: Arc<Gateway>) {
    loop {
        let incoming = endpoint.accept().await;
        // Limits and bans go by this address, so it has to prove itself first.
        if !incoming.remote_address_validated() {
            incoming.retry();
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

async fn serve_connection(incoming: IncomingSession, handshake: Permit, gateway: Arc<Gateway>) {
    // QUIC lets a connection move. The session keeps the address that it was admitted with.
    let client = incoming.remote_address();
    let accept = async {
        let request = incoming.await.ok()?;
        match gateway.admit(client.ip(), request.path()) {
            Ok(permit) => return Some((request.accept().await.ok()?, permit)),
            Err(Refusal::WrongPath) => request.not_found().await,
            Err(_) => request.too_many_requests().await,
        }
        None
    };
    let Ok(Some((mut connection, permit))) = timeout(HANDSHAKE_TIMEOUT, accept).await else {
        return;
    };
    drop(handshake);
    session::run(&gateway, client, &mut connection, permit).await;
}

impl Browser for Connection {
    const TRANSPORT: Transport = Transport::WebTransport;

    async fn receive(&mut self) -> Option<Bytes> {
        Some(self.receive_datagram().await.ok()?.payload())
    }

    /// When congestion control has held too much back, QUIC drops the oldest.
    fn send(&mut self, datagram: &[u8]) -> Result<(), Dropped> {
        let has_room = self.quic_connection().datagram_send_buffer_space() > datagram.len();
        self.send_datagram(datagram).map_err(|error| match error {
            wtransport::error::SendDatagramError::TooLarge => Dropped::Size,
            _ => Dropped::Unsent,
        })?;
        has_room.then_some(()).ok_or(Dropped::Stale)
    }
}
