//! Sessions by WebSocket: each binary message is one datagram.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use bytes::Bytes;
use futures_util::{FutureExt, SinkExt};
use headwater_protocol::wire::datagram::MAX_ROUTABLE;

use crate::gateway::Gateway;
use crate::http::Ends;
use crate::metrics::{Dropped, Refusal, Transport};
use crate::session::{self, Browser, MAX_UNSENT_BYTES};

pub async fn upgrade(
    State(gateway): State<Arc<Gateway>>,
    Extension(Ends { client, .. }): Extension<Ends>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Result<Response, StatusCode> {
    let permit = gateway.admit(client.ip(), uri.path()).map_err(Refusal::status)?;
    let upgrade = upgrade.max_message_size(MAX_ROUTABLE).max_frame_size(MAX_ROUTABLE);
    let upgrade = upgrade.read_buffer_size(2 * MAX_ROUTABLE).write_buffer_size(0);
    Ok(upgrade.max_write_buffer_size(MAX_UNSENT_BYTES).on_upgrade(async move |mut socket| {
        session::run(&gateway, client, &mut socket, &permit).await;
        // Says goodbye if that takes no wait. Dropping it closes it anyway.
        let _ = socket.close().now_or_never();
    }))
}

impl Browser for WebSocket {
    const TRANSPORT: Transport = Transport::WebSocket;

    async fn receive(&mut self) -> Option<Bytes> {
        match self.recv().await?.ok()? {
            Message::Binary(datagram) => Some(datagram),
            Message::Close(_) => None,
            // As an empty datagram, it counts against the rate and is dropped.
            _ => Some(Bytes::new()),
        }
    }

    /// The socket takes a message only once it has written the last. So the most that waits is one
    /// message, and what the kernel holds.
    fn send(&mut self, datagram: Bytes) -> Result<(), Dropped> {
        let message = Message::Binary(datagram);
        // Unconstrained, or the end of this task's turn would look like a full socket.
        let taken = tokio::task::unconstrained(self.feed(message)).now_or_never();
        taken.and_then(Result::ok).ok_or(Dropped::Stale)?;
        let _ = tokio::task::unconstrained(self.flush()).now_or_never();
        Ok(())
    }
}
