//! Accepts HTTP connections, and bounds their number, sizes and time.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tower::ServiceExt;

use crate::gateway::Gateway;
use crate::limits::Limit;
use crate::metrics::Refusal;
use crate::session::{HANDSHAKE_TIMEOUT, MAX_UNSENT_BYTES};

/// For a connection that is no session. It allows 100 MB of map at 2 Mbit/s.
const MAX_LIFETIME: Duration = Duration::from_secs(600);
/// For a client that asks and then does not read.
const MAX_STALL: Duration = Duration::from_secs(15);
/// Bounds a request's head. Other programs on the same host may have set large cookies.
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// The pause after a failed `accept`, whose likely cause is a lack of descriptors.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// The two ends of the connection that a request came by.
#[derive(Clone, Copy)]
pub struct Ends {
    pub client: SocketAddr,
    pub local: SocketAddr,
}

pub async fn serve(
    listener: TcpListener,
    tls: Option<ServerConfig>,
    limit: Limit,
    router: Router,
    gateway: Arc<Gateway>,
) {
    let tls = tls.map(|config| TlsAcceptor::from(Arc::new(config)));
    loop {
        let Ok((stream, client)) = listener.accept().await else {
            gateway.metrics.count_refusal(Refusal::NoSocket);
            sleep(RETRY_PAUSE).await;
            continue;
        };
        let Ok(permit) = limit.take(client.ip()) else {
            gateway.metrics.count_refusal(Refusal::Connections);
            continue;
        };
        let connection = serve_connection(stream, client, tls.clone(), router.clone());
        tokio::spawn(async move {
            // However it ends, it was the client's doing.
            let _ = timeout(MAX_LIFETIME, connection).await;
            drop(permit);
        });
    }
}

async fn serve_connection(
    stream: TcpStream,
    client: SocketAddr,
    tls: Option<TlsAcceptor>,
    router: Router,
) -> anyhow::Result<()> {
    // It may become a WebSocket, in which nothing is to wait.
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT_BYTES as u32)?;
    SockRef::from(&stream).set_tcp_user_timeout(Some(MAX_STALL))?;
    let ends = Ends { client, local: stream.local_addr()? };
    match tls {
        Some(tls) => {
            let mut stream = timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await??;
            stream.get_mut().1.set_buffer_limit(Some(MAX_UNSENT_BYTES));
            answer(stream, ends, router).await
        }
        None => answer(stream, ends, router).await,
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ends: Ends,
    router: Router,
) -> anyhow::Result<()> {
    let service = service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(ends);
        router.clone().oneshot(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HANDSHAKE_TIMEOUT);
    http.max_buf_size(MAX_BUFFER_BYTES);
    Ok(http.serve_connection(TokioIo::new(stream), service).with_upgrades().await?)
}
