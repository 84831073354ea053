//! The stand-in for a player.

use std::net::SocketAddr;
use std::time::Instant;

use bytes::Bytes;
use serde_json::Value;
use tokio::net::UdpSocket;
use tokio::time::interval_at;
use web_transport_quinn::{ClientBuilder, Session};

use crate::rig::Browser;
use crate::traffic::{COMMAND_BYTES, Delays, SNAPSHOT_BYTES, TICK, now, stamped};

/// A client's end of its way to the server.
pub enum Link {
    Udp(UdpSocket),
    WebSocket(Browser),
    /// The tests' own client takes too much CPU for 200 to share a core.
    WebTransport(Box<Session>),
}

impl Link {
    /// Without a transport, it is a client on plain UDP.
    pub async fn open(transport: Option<&str>, places: &Places) -> Self {
        let Places { server, gateway, description } = places;
        match transport {
            None => {
                let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
                socket.connect(server).await.unwrap();
                Self::Udp(socket)
            }
            Some(name @ "websocket") => {
                Self::WebSocket(Browser::connect(*gateway, name, description).await.unwrap())
            }
            Some(_) => {
                let url = format!("https://{gateway}{}", description["path"].as_str().unwrap());
                let hash = serde_json::from_value(description["certificateHash"].clone()).unwrap();
                let client =
                    ClientBuilder::new().with_server_certificate_hashes(vec![hash]).unwrap();
                let session = client.connect(url::Url::parse(&url).unwrap()).await.unwrap();
                Self::WebTransport(session.into())
            }
        }
    }

    async fn send(&mut self, datagram: &[u8]) {
        match self {
            Self::Udp(socket) => drop(socket.try_send(datagram)),
            Self::WebSocket(browser) => browser.send(datagram).await,
            Self::WebTransport(session) => session.send_datagram(datagram.to_vec().into()).unwrap(),
        }
    }

    async fn receive(&mut self) -> Bytes {
        match self {
            Self::Udp(socket) => {
                let mut datagram = [0; SNAPSHOT_BYTES];
                socket.recv(&mut datagram).await.unwrap();
                Bytes::copy_from_slice(&datagram)
            }
            Self::WebSocket(browser) => browser.receive().await.unwrap().into(),
            Self::WebTransport(session) => session.read_datagram().await.unwrap(),
        }
    }
}

/// Where clients connect to.
pub struct Places {
    pub server: SocketAddr,
    pub gateway: SocketAddr,
    /// Its `gateway.json`.
    pub description: Value,
}

pub async fn play(mut link: Link, first_tick: Instant, is_timed: bool, delays: Delays) {
    let mut ticks = interval_at(first_tick.into(), TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    loop {
        tokio::select! {
            snapshot = link.receive() => delays.note(1, &snapshot, now()),
            _ = ticks.tick() => link.send(&stamped::<COMMAND_BYTES>(is_timed)).await,
        }
    }
}
