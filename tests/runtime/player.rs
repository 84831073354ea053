//! A real client on a real socket, driven by the test's own thread.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use headwater::client::{Client, Config, DisconnectReason, MAX_DATAGRAM_BYTES, Time};
use headwater_testkit::process::TIMEOUT;
use headwater_udp::clock::Clock;

pub struct Player {
    client: Client,
    socket: UdpSocket,
    clock: Clock,
}

impl Player {
    /// Returns once in the game. The socket is connected, so it hears no address but `server`.
    pub fn join(server: SocketAddr) -> Self {
        let local: IpAddr =
            if server.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        let socket = UdpSocket::bind((local, 0)).unwrap();
        socket.connect(server).unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
        let client = Client::new(Config::new("tester"));
        let mut player = Self { client, socket, clock: Clock::start() };
        player.play_until(Client::is_in_game);
        player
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
                // This fails once the server has gone, though its last words may still be waiting.
                let _ = self.socket.send(&buffer[..len]);
            }
            if let Ok(len) = self.socket.recv(&mut buffer) {
                self.client.handle_datagram(self.clock.now(), &buffer[..len]);
            }
        }
    }
}
