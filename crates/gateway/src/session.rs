//! One player's datagrams, both ways. What cannot be passed on at once is dropped: the net channel
//! resends what must arrive, and a late snapshot is worse than none.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use headwater_protocol::wire::datagram::MAX_ROUTABLE;
use tokio::net::UdpSocket;
use tokio::time::{MissedTickBehavior, interval};

use crate::gateway::Gateway;
use crate::limits::Permit;
use crate::metrics::{Dropped, Refusal, Transport};
use crate::upstream;

/// For each step before a session, and for an idle HTTP connection.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// What may wait for a browser's link: the eight datagrams that a sign-on sends at once.
pub const MAX_UNSENT_BYTES: usize = 10 << 10;
/// From a browser in one second. A server at 1,000 ticks a second takes 2,060.
const MAX_DATAGRAMS_PER_SECOND: u32 = 2100;

/// The browser's end of a session.
pub trait Browser {
    const TRANSPORT: Transport;

    /// `None` once it has gone. Nothing is lost if the future is dropped.
    async fn receive(&mut self) -> Option<Bytes>;

    /// Never waits. An error says why this datagram, or an older one, was dropped.
    fn send(&mut self, datagram: Bytes) -> Result<(), Dropped>;
}

/// Carries datagrams until one end has gone or fallen silent.
pub async fn run<B: Browser>(gateway: &Gateway, client: SocketAddr, browser: &mut B, _: &Permit) {
    let Ok(server) = upstream::open(gateway.server) else {
        return gateway.metrics.count_refusal(Refusal::NoSocket);
    };
    let open = gateway.metrics.open_sessions(B::TRANSPORT);
    open.inc();
    relay(gateway, browser, &server, upstream::header_for(client)).await;
    open.dec();
}

async fn relay(gateway: &Gateway, browser: &mut impl Browser, server: &UdpSocket, header: Vec<u8>) {
    let (metrics, header_bytes, mut outgoing) = (&gateway.metrics, header.len(), header);
    let mut seconds = interval(Duration::from_secs(1));
    // A stall of our own is not the silence of either end.
    seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    seconds.reset();
    let (mut browser_silence, mut server_silence, mut in_this_second) = (0, 0, 0_u32);
    loop {
        let outcome = tokio::select! {
            // Snapshots come in bursts, in which each waits for all before it. So they go first.
            biased;
            received = upstream::receive(server) => match received {
                Ok(datagram) if datagram.len() <= MAX_ROUTABLE => {
                    let length = datagram.len();
                    server_silence = 0;
                    browser.send(datagram).map(|()| metrics.to_browser.count(length))
                }
                Ok(_) => Err(Dropped::Size),
                // ICMP says that an earlier datagram found no server, which may be restarting.
                Err(_) => Err(Dropped::Unsent),
            },
            _ = seconds.tick() => {
                (browser_silence, server_silence, in_this_second) =
                    (browser_silence + 1, server_silence + 1, 0);
                if browser_silence.max(server_silence) > gateway.idle_timeout.as_secs() {
                    return metrics.idle_sessions.inc();
                }
                Ok(())
            }
            datagram = browser.receive() => {
                let Some(datagram) = datagram else { return };
                (browser_silence, in_this_second) = (0, in_this_second.saturating_add(1));
                if in_this_second > MAX_DATAGRAMS_PER_SECOND {
                    Err(Dropped::Rate)
                } else if !(1..=MAX_ROUTABLE).contains(&datagram.len()) {
                    Err(Dropped::Size)
                } else {
                    outgoing.truncate(header_bytes);
                    outgoing.extend_from_slice(&datagram);
                    // Straight to the socket: tokio would refuse until it has polled a new one.
                    let sent = socket2::SockRef::from(server).send(&outgoing);
                    sent.map(|_| metrics.to_server.count(datagram.len())).or(Err(Dropped::Unsent))
                }
            }
        };
        outcome.unwrap_or_else(|reason| metrics.count_drop(reason));
    }
}
