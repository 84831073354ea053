//! The real gateway, and stand-ins for a browser. The benchmark uses them too.

use std::net::SocketAddr;
use std::process::Command;

use futures_util::{SinkExt, StreamExt};
use headwater_testkit::process::{Process, binary, http_get, sum_of_series};
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Connection, Endpoint};

pub const PAGE: &str = "<!doctype html>";
pub const TRANSPORTS: [&str; 2] = ["webtransport", "websocket"];

/// A gateway on a free port, which serves `dir/web` and the maps of `dir`.
pub fn gateway_command(dir: &TempDir, server: SocketAddr) -> Command {
    std::fs::create_dir_all(dir.path().join("web")).unwrap();
    std::fs::write(dir.path().join("web/index.html"), PAGE).unwrap();
    let mut command = binary("headwater-gateway");
    command.current_dir(dir).args(["--server", &server.to_string()]);
    command.args("--listen 127.0.0.1:0 --metrics 127.0.0.1:0 --web web --game .".split(' '));
    command
}

pub struct Gateway {
    pub process: Process,
    pub address: SocketAddr,
    metrics: SocketAddr,
    pub dir: TempDir,
}

impl Gateway {
    pub fn start(server: SocketAddr, options: &str) -> Self {
        Self::start_in(TempDir::new().unwrap(), server, options)
    }

    pub fn start_in(dir: TempDir, server: SocketAddr, options: &str) -> Self {
        let mut command = gateway_command(&dir, server);
        command.args(options.split_whitespace());
        Self::from_command(command, dir)
    }

    pub fn from_command(command: Command, dir: TempDir) -> Self {
        let mut process = Process::spawn(command);
        let line = process.expect("Play at http");
        let mut addresses = line.split('/').filter_map(|part| part.parse().ok());
        Self {
            address: addresses.next().unwrap(),
            metrics: addresses.next().unwrap(),
            process,
            dir,
        }
    }

    pub fn description(&self) -> Value {
        serde_json::from_str(&http_get(self.address, "/gateway.json").1).unwrap()
    }

    /// `series` is without the prefix.
    pub fn metric(&self, series: &str) -> f64 {
        sum_of_series(&http_get(self.metrics, "/metrics").1, &format!("headwater_gateway_{series}"))
    }

    /// `None` if the gateway refuses.
    pub async fn connect(&self, transport: &str) -> Option<Browser> {
        Browser::connect(self.address, transport, &self.description()).await
    }
}

pub struct Browser {
    /// What the gateway sees it as.
    pub address: SocketAddr,
    session: Session,
}

enum Session {
    WebTransport(Connection),
    WebSocket(Box<WebSocketStream<TcpStream>>),
}

impl Browser {
    pub async fn connect(
        gateway: SocketAddr,
        transport: &str,
        description: &Value,
    ) -> Option<Self> {
        let path = description["path"].as_str().unwrap();
        if transport == "websocket" {
            let stream = TcpStream::connect(gateway).await.unwrap();
            stream.set_nodelay(true).unwrap();
            let (address, url) = (stream.local_addr().unwrap(), format!("ws://{gateway}{path}"));
            // The default clears 128 KiB for each read.
            let config = WebSocketConfig::default().read_buffer_size(4096);
            let (socket, _) = client_async_with_config(url, stream, Some(config)).await.ok()?;
            return Some(Self { address, session: Session::WebSocket(socket.into()) });
        }
        let hash = serde_json::from_value(description["certificateHash"].clone()).unwrap();
        let config = ClientConfig::builder().with_bind_address(([127, 0, 0, 1], 0).into());
        let config = config.with_server_certificate_hashes([Sha256Digest::new(hash)]).build();
        let endpoint = Endpoint::client(config).unwrap();
        let connection = endpoint.connect(format!("https://{gateway}{path}")).await.ok()?;
        let address = endpoint.local_addr().unwrap();
        Some(Self { address, session: Session::WebTransport(connection) })
    }

    pub async fn send(&mut self, datagram: &[u8]) {
        match &mut self.session {
            Session::WebTransport(connection) => connection.send_datagram(datagram).unwrap(),
            Session::WebSocket(socket) => {
                socket.send(Message::binary(datagram.to_vec())).await.unwrap();
            }
        }
    }

    /// `None` once the gateway has ended the session.
    pub async fn receive(&mut self) -> Option<Vec<u8>> {
        match &mut self.session {
            Session::WebTransport(it) => Some(it.receive_datagram().await.ok()?.payload().to_vec()),
            Session::WebSocket(socket) => {
                Some(socket.next().await?.ok().filter(Message::is_binary)?.into_data().to_vec())
            }
        }
    }
}
