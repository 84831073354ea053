//! Finds out whether the server believes our headers. One that does not just stays silent, which
//! would leave the operator and the players guessing.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::wire::connectionless::Request;
use tokio::net::UdpSocket;
use tokio::time::{sleep, timeout};

use crate::gateway::Gateway;
use crate::{log, upstream};

const INTERVAL: Duration = Duration::from_secs(2);
const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);
/// Probes with a header that must all go unanswered, so that loss is not taken for distrust.
const TRIES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerState {
    Trusting,
    /// It answers us, but not with a header.
    Distrusting,
    Silent,
}

/// Keeps the gateway's state of the server, and says when that changes.
pub async fn watch(gateway: Arc<Gateway>) {
    let (server, mut reported) = (gateway.server, None);
    loop {
        let socket = upstream::open(server);
        let state = match &socket {
            Ok(socket) => probe(socket).await,
            Err(_) => ServerState::Silent,
        };
        gateway.server_state.store(Arc::new(state));
        if reported.replace(state) != Some(state) {
            log(match (state, socket.and_then(|socket| socket.local_addr())) {
                (_, Err(error)) => format!("The server at {server} cannot be reached: {error}."),
                (ServerState::Trusting, _) => {
                    format!("The server at {server} trusts this gateway.")
                }
                (ServerState::Silent, _) => format!("The server at {server} does not answer."),
                (ServerState::Distrusting, Ok(ours)) => format!(
                    "The server at {server} does not trust this gateway, so nobody can play. \
                     Add {} to its sv_proxy_addresses, or the address at which it sees this machine.",
                    ours.ip()
                ),
            });
        }
        sleep(INTERVAL).await;
    }
}

async fn probe(socket: &UdpSocket) -> ServerState {
    let mut plain = Vec::new();
    Request::Challenge { client_challenge: 0 }.write(&mut plain);
    let with_header = [&upstream::own_header()[..], &plain].concat();
    for _ in 0..TRIES {
        if is_answered(socket, &with_header).await {
            return ServerState::Trusting;
        }
        // From another socket, so that a late answer is not taken for the next probe's.
        let other = socket.peer_addr().and_then(upstream::open);
        let Ok(other) = other else { return ServerState::Silent };
        if !is_answered(&other, &plain).await {
            return ServerState::Silent;
        }
    }
    ServerState::Distrusting
}

async fn is_answered(socket: &UdpSocket, datagram: &[u8]) -> bool {
    let exchange = async {
        socket.send(datagram).await?;
        socket.recv(&mut [0; 64]).await
    };
    matches!(timeout(ANSWER_TIMEOUT, exchange).await, Ok(Ok(_)))
}
