//! A real client on a real socket, driven by the test's own thread.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use headwater::client::{Client, Config, DisconnectReason, MAX_DATAGRAM_BYTES, Time};
use headwater_testkit::process::TIMEOUT;
use headwater_udp::clock::Clock;
use rustix::net::{RecvFlags, recv};

pub struct Player {
    client: Client,
    socket: UdpSocket,
    clock: Clock,
    pub last_sent: Vec<u8>,
}

impl Player {
    /// Returns once in the game. The socket is connected, so it hears no address but `server`.
    pub fn join(server: SocketAddr) -> Self {
        let local: IpAddr = if server.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let socket = UdpSocket::bind((local, 0)).unwrap();
        socket.connect(server).unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
        let client = Client::new(Config::new("tester"));
        let mut player = Self { client, socket, clock: Clock::start(), last_sent: Vec::new() };
        player.play_until(Client::is_in_game);
        player
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.socket.local_addr().unwrap()
    }

    /// Plays until the server is this many ticks beyond the snapshots that were already waiting.
    pub fn play_ticks(&mut self, ticks: u32) {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        while let Ok((len, _)) = recv(&self.socket, &mut buffer, RecvFlags::DONTWAIT) {
            self.client.handle_datagram(self.clock.now(), &buffer[..len]);
        }
        let end = self.client.world().tick().map(|tick| tick + ticks);
        self.play_until(|client| client.world().tick() >= end);
    }

    /// Plays on until the server ends the connection, and returns its reason.
    pub fn farewell(&mut self) -> String {
        self.play_until(|client| client.disconnect_reason().is_some());
        match self.client.disconnect_reason() {
            Some(DisconnectReason::ByServer(reason)) => reason.clone(),
            other => panic!("{other:?}"),
        }
    }

    fn play_until(&mut self, done: impl Fn(&Client) -> bool) {
        let deadline: Time = self.clock.now() + TIMEOUT;
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        while !done(&self.client) {
            assert!(self.clock.now() < deadline, "stuck in {:?}", self.client.state());
            assert_eq!(self.client.disconnect_reason(), None);
            if let Some(len) = self.client.poll_transmit(self.clock.now(), &mut buffer) {
                buffer[..len].clone_into(&mut self.last_sent);
                // This fails once the server has gone, though its last words may still be waiting.
                let _ = self.socket.send(&buffer[..len]);
            }
            if let Ok(len) = self.socket.recv(&mut buffer) {
                self.client.handle_datagram(self.clock.now(), &buffer[..len]);
            }
        }
    }
}
