//! systemd and Agones, each played by a local stand-in.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use headwater_testkit::process::{ServerProcess, TIMEOUT, headwater};
use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use crate::player::Player;

/// systemd's end of `NOTIFY_SOCKET`.
pub struct Systemd(UnixDatagram);

impl Systemd {
    pub fn listen(path: &Path) -> Self {
        let socket = UnixDatagram::bind(path).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self(socket)
    }

    pub fn next(&self) -> String {
        let mut buffer = [0; 256];
        let len = self.0.recv(&mut buffer).unwrap();
        String::from_utf8_lossy(&buffer[..len]).into_owned()
    }

    /// Reads on to the next message with `text`.
    pub fn expect(&self, text: &str) -> String {
        let mut messages = (0..1000).map(|_| self.next());
        messages.find(|message| message.contains(text)).expect(text)
    }
}

/// The sidecar's end. It is unready for the first request, and takes the others.
pub struct Sidecar(Receiver<(String, Value)>);

impl Sidecar {
    pub fn serve(listener: TcpListener) -> Self {
        let (requests, received) = mpsc::channel();
        thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let mut stream = BufReader::new(stream.unwrap());
                let lines = stream.by_ref().lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                assert!(
                    head.iter().any(|line| line == "Content-Type: application/json"),
                    "{head:?}"
                );
                let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "));
                let body = stream.by_ref().take(length.unwrap().parse().unwrap());
                let request =
                    (head[0].replace(" HTTP/1.1", ""), serde_json::from_reader(body).unwrap());
                let status = if number == 0 { "503 Service Unavailable" } else { "200 OK" };
                let _ =
                    write!(stream.get_mut(), "HTTP/1.1 {status}\r\nContent-Length: 2\r\n\r\n{{}}");
                if requests.send(request).is_err() {
                    break;
                }
            }
        });
        Self(received)
    }

    pub fn next(&self) -> (String, Value) {
        self.0.recv_timeout(TIMEOUT).unwrap()
    }

    /// Drops the requests that have come so far.
    pub fn forget(&self) {
        self.0.try_iter().for_each(drop);
    }

    /// Reads on to the next such request, and returns those before it.
    pub fn expect(&self, line: &str, body: &Value) -> Vec<String> {
        let mut before = Vec::new();
        for (next_line, next_body) in (0..30).map(|_| self.next()) {
            if next_line == line && next_body == *body {
                return before;
            }
            before.push(next_line);
        }
        panic!("no {line} {body} after {before:?}");
    }
}

#[test]
fn systemd_hears_of_readiness_of_life_and_of_the_end() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("notify");
    let systemd = Systemd::listen(&path);
    let mut command = headwater(["-maxplayers", "8"]);
    command.env("NOTIFY_SOCKET", &path).env("WATCHDOG_USEC", "900000").env_remove("WATCHDOG_PID");
    let server = ServerProcess::from_command(command);

    assert_eq!(systemd.next(), "READY=1\n");
    assert_eq!(systemd.next(), "WATCHDOG=1\nSTATUS=0 of 8 players\n");
    let _player = Player::join(server.address);
    assert_eq!(systemd.expect("1 of 8"), "WATCHDOG=1\nSTATUS=1 of 8 players\n");
    let reader = thread::spawn(move || systemd.expect("STOPPING=1"));
    server.quit();
    reader.join().unwrap();
}

#[test]
fn a_sidecar_that_starts_late_hears_of_readiness_health_players_and_the_end() {
    // Bound, so that the port stays ours, but refusing connections until it listens.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let port = socket.local_addr().unwrap().as_socket().unwrap().port();
    let mut command = headwater(["-maxplayers", "8"]);
    command.env("AGONES_SDK_HTTP_PORT", port.to_string());
    let mut server = ServerProcess::from_command(command);
    server.process.expect("Agones did not take /ready");

    socket.listen(8).unwrap();
    let sidecar = Sidecar::serve(socket.into());
    for line in ["POST /ready", "POST /ready"] {
        assert_eq!(sidecar.next(), (line.to_owned(), json!({})));
    }
    sidecar.expect("POST /health", &json!({}));
    let counter = "PATCH /v1beta1/counters/players";
    sidecar.expect(counter, &json!({"count": "0", "capacity": "8"}));
    let _player = Player::join(server.address);
    let before = sidecar.expect(counter, &json!({"count": "1", "capacity": "8"}));
    assert!(before.iter().any(|line| line == "POST /health"), "{before:?}");

    assert_eq!(server.quit().matches("Agones did not take /ready").count(), 1);
    sidecar.expect("POST /shutdown", &json!({}));
}
