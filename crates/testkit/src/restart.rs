//! Library clients on real sockets, through a restart of the real server.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use headwater::client::{Client, Config, MAX_DATAGRAM_BYTES, Time, UserCommand};

use crate::process::{ServerProcess, TIMEOUT};

const TICK: Duration = Duration::from_millis(15);

/// What a restart has cost, counted from the old server's end.
pub struct Outage {
    pub until_listening: Duration,
    pub until_first: Duration,
    pub until_last: Duration,
}

struct Players {
    clients: Vec<(Client, UdpSocket)>,
    started: Instant,
}

impl Players {
    /// Plays until `done` says so of the number that are in the game.
    fn play_until(&mut self, mut done: impl FnMut(usize) -> bool) {
        let (deadline, mut buffer) = (Instant::now() + TIMEOUT, [0; MAX_DATAGRAM_BYTES]);
        while !done(self.clients.iter().filter(|(client, _)| client.is_in_game()).count()) {
            assert!(Instant::now() < deadline, "it never happened");
            let next = Instant::now() + TICK;
            for (client, socket) in &mut self.clients {
                let now = Time::ZERO + self.started.elapsed();
                while let Ok(len) = socket.recv(&mut buffer) {
                    client.handle_datagram(now, &buffer[..len]);
                }
                assert_eq!(client.disconnect_reason(), None);
                client.queue_command(now, UserCommand::default());
                while let Some(len) = client.poll_transmit(now, &mut buffer) {
                    let _ = socket.send(&buffer[..len]);
                }
            }
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
    }
}

/// Has `count` clients join, gives `restartserver`, and starts the server again as soon as it has
/// ended. Also returns what `whois` printed before and after.
pub fn restart_with(count: usize) -> (Outage, [String; 2]) {
    let dir = tempfile::tempdir().unwrap();
    let start = |port: &str| {
        let game = dir.path().to_str().unwrap();
        ServerProcess::start(&["-game", game, "-port", port, "+sv_trusted_addresses", "127.0.0.1"])
    };
    let mut server = start("0");
    let connect = |n| {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(server.address).and_then(|()| socket.set_nonblocking(true)).unwrap();
        (Client::new(Config::new(format!("player{n}"))), socket)
    };
    let mut players =
        Players { clients: (0..count).map(connect).collect(), started: Instant::now() };
    players.play_until(|playing| playing == count);
    let before = server.command("whois");

    server.process.send("restartserver 1");
    players.play_until(|playing| playing == 0);
    let ended = Instant::now();
    assert_eq!(server.process.wait().code(), Some(75));
    let mut server = start(&server.address.port().to_string());
    let until_listening = ended.elapsed();
    players.play_until(|playing| playing > 0);
    let until_first = ended.elapsed();
    players.play_until(|playing| playing == count);
    (
        Outage { until_listening, until_first, until_last: ended.elapsed() },
        [before, server.command("whois")],
    )
}
