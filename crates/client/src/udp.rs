//! The client with a socket and a clock.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use headwater_protocol::DEFAULT_PORT;

use crate::{Client, Config, DisconnectReason, MAX_DATAGRAM_BYTES, Map, Time, UserCommand};

/// Datagrams read before the clock is looked at again.
const RECEIVE_BURST: usize = 256;
/// A caller that falls further behind than this skips ticks instead of catching up.
const MAX_CATCH_UP: Duration = Duration::from_millis(100);
/// A socket's timeout is rounded up to the system's timer, which may tick only every 10 ms. So the
/// last part of a wait is slept, in steps of [`POLL_INTERVAL`].
const TIMEOUT_SLACK: Duration = Duration::from_millis(10);
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// The pace of [`UdpClient::tick`] until the server has named its own.
const IDLE_INTERVAL: Duration = Duration::from_millis(15);

/// Why a [`UdpClient`] is not connected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The text is no address, and no name that resolves.
    #[error("Cannot find {0:?}: {1}. Give HOST, HOST:PORT or [IPV6]:PORT.")]
    Address(String, io::Error),
    /// There is no socket to be had, or no route.
    #[error("Cannot reach {0}: {1}.")]
    Socket(SocketAddr, io::Error),
    /// The connection was refused, or has ended.
    #[error(transparent)]
    Disconnected(#[from] DisconnectReason),
}

/// A [`Client`], to which it derefs, on a blocking UDP socket. It predicts on built-in maps by itself.
/// Dropping it tells the server.
#[derive(Debug)]
pub struct UdpClient {
    client: Client,
    socket: UdpSocket,
    server: SocketAddr,
    /// The same as the system has it: for 0.0.0.0, that is loopback.
    peer: SocketAddr,
    started: Instant,
    next_tick: Time,
    was_in_game: bool,
}

impl UdpClient {
    /// Connects to `HOST[:PORT]` and returns once the player is in the game.
    pub fn connect(server: &str, config: Config) -> Result<Self, ConnectError> {
        let mut client = Self::open(resolve(server)?, config)?;
        while !client.is_in_game() {
            client.wait(IDLE_INTERVAL)?;
        }
        Ok(client)
    }

    /// Returns at once. The connection is made during [`tick`](Self::tick) and [`wait`](Self::wait).
    pub fn open(server: SocketAddr, config: Config) -> Result<Self, ConnectError> {
        let open = || {
            let any: IpAddr = if server.is_ipv4() {
                Ipv4Addr::UNSPECIFIED.into()
            } else {
                Ipv6Addr::UNSPECIFIED.into()
            };
            // This tells of a missing route at once. The socket that plays stays unconnected, so that
            // it follows this machine to another network.
            let probe = UdpSocket::bind((any, 0))?;
            probe.connect(server)?;
            let (socket, peer) = (UdpSocket::bind((any, 0))?, probe.peer_addr()?);
            socket.set_nonblocking(true)?;
            Ok((socket, peer))
        };
        let (socket, peer) = open().map_err(|error| ConnectError::Socket(server, error))?;
        Ok(Self {
            socket,
            peer,
            client: Client::new(config),
            server,
            started: Instant::now(),
            next_tick: Time::ZERO,
            was_in_game: false,
        })
    }

    /// The server's address.
    pub fn server_addr(&self) -> SocketAddr {
        self.server
    }

    /// The time, as the [`Client`] is told it.
    pub fn now(&self) -> Time {
        Time::ZERO + self.started.elapsed()
    }

    /// Sends `command` and serves the connection until the next tick: call it in a loop to play.
    /// Outside the game, as during a level change, the command is dropped.
    pub fn tick(&mut self, command: UserCommand) -> Result<(), DisconnectReason> {
        let now = self.now();
        self.client.queue_command(now, command);
        let interval = if self.is_in_game() { self.world().tick_interval() } else { IDLE_INTERVAL };
        let start = if now - self.next_tick > MAX_CATCH_UP { now } else { self.next_tick };
        self.next_tick = start + interval;
        self.wait(self.next_tick - now)
    }

    /// Serves the connection for `span`, without commands.
    pub fn wait(&mut self, span: Duration) -> Result<(), DisconnectReason> {
        let deadline = self.now() + span;
        loop {
            self.receive();
            self.transmit();
            let now = self.now();
            match self.disconnect_reason() {
                Some(reason) => return Err(reason.clone()),
                None if now >= deadline => return Ok(()),
                None => {}
            }
            self.wait_for_datagram(self.due().unwrap_or(deadline).min(deadline) - now);
        }
    }

    /// Returns within `span`, and sooner if a datagram arrives.
    fn wait_for_datagram(&self, span: Duration) {
        let blocked = span.checked_sub(TIMEOUT_SLACK).filter(|span| !span.is_zero()).map(|span| {
            self.socket.set_read_timeout(Some(span))?;
            self.socket.set_nonblocking(false)?;
            // Whatever ends the wait, `receive` looks next.
            let _ = self.socket.peek_from(&mut [0]);
            self.socket.set_nonblocking(true)
        });
        if !matches!(blocked, Some(Ok(()))) {
            std::thread::sleep(span.min(POLL_INTERVAL));
        }
    }

    /// Errors are those of ICMP, which anyone can forge. The client's timeouts decide instead.
    fn receive(&mut self) {
        let mut datagram = [0; 1 << 16];
        for _ in 0..RECEIVE_BURST {
            let Ok((len, from)) = self.socket.recv_from(&mut datagram) else { return };
            if (from.ip(), from.port()) != (self.peer.ip(), self.peer.port()) {
                continue;
            }
            self.client.handle_datagram(Time::ZERO + self.started.elapsed(), &datagram[..len]);
            let was_in_game = std::mem::replace(&mut self.was_in_game, self.client.is_in_game());
            if !was_in_game
                && self.was_in_game
                && let Some(map) = Map::builtin(self.world().map())
            {
                self.client.predict_on(Arc::new(map));
            }
        }
    }

    /// A datagram that cannot be sent counts as lost.
    fn transmit(&mut self) {
        let (now, mut datagram) = (self.now(), [0; MAX_DATAGRAM_BYTES]);
        while let Some(len) = self.client.poll_transmit(now, &mut datagram) {
            let _ = self.socket.send_to(&datagram[..len], self.peer);
        }
    }
}

impl Deref for UdpClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for UdpClient {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Drop for UdpClient {
    fn drop(&mut self) {
        self.client.disconnect();
        self.transmit();
    }
}

/// The address of `HOST[:PORT]`. Of a name's addresses it prefers IPv4, which more servers listen on.
pub fn resolve(server: &str) -> Result<SocketAddr, ConnectError> {
    let server = server.trim();
    let bare = server.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(server);
    let found = match bare.parse::<IpAddr>() {
        Ok(ip) => return Ok((ip, DEFAULT_PORT).into()),
        Err(_) if server.contains(':') => server.to_socket_addrs(),
        Err(_) => (server, DEFAULT_PORT).to_socket_addrs(),
    };
    let best = found.and_then(|addresses| {
        let usable = addresses.filter(|address| address.port() != 0);
        usable.min_by_key(SocketAddr::is_ipv6).ok_or(io::Error::other("port 0 is no server's"))
    });
    best.map_err(|error| ConnectError::Address(server.to_owned(), error))
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (typed, meant) in [
            ("127.0.0.1", "127.0.0.1:27015"),
            (" 127.0.0.1:5 ", "127.0.0.1:5"),
            ("localhost:5", "127.0.0.1:5"),
            ("::1", "[::1]:27015"),
            ("[::1]", "[::1]:27015"),
            ("[::1]:5", "[::1]:5"),
        ] {
            assert_eq!(resolve(typed).unwrap().to_string(), meant);
        }
        for typed in ["127.0.0.1:", "127.0.0.1:0", "127.0.0.1:65536", "[::1]:x"] {
            assert!(resolve(typed).unwrap_err().to_string().contains(typed));
        }
    }
}
