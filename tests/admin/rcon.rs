//! RCON, byte by byte: nothing here uses the server's own frame codec.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};

use headwater::unstable::rcon::{RconClient, RconError};
use headwater_testkit::process::{Process, ServerProcess, TIMEOUT, binary};
use socket2::{Domain, Socket, Type};

use crate::harness::{PASSWORD, Site, loopback};

const OUTPUT: i32 = 0;
const COMMAND: i32 = 2;
const LOGIN: i32 = 3;

struct Peer(TcpStream);

fn frame(id: i32, kind: i32, body: &str) -> Vec<u8> {
    let header = [body.len() as i32 + 10, id, kind].map(i32::to_le_bytes).concat();
    [&header, body.as_bytes(), &[0, 0]].concat()
}

impl Peer {
    /// Connects from 127.0.0.`host`.
    fn connect(server: SocketAddr, host: u8) -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&loopback(host).into()).unwrap();
        socket.connect(&server.into()).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        socket.set_tcp_nodelay(true).unwrap();
        Self(socket.into())
    }

    fn logged_in(server: SocketAddr) -> Self {
        let mut peer = Self::connect(server, 1);
        assert_eq!(peer.log_in(PASSWORD), Some(true));
        peer
    }

    fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    /// The id, kind and body of the next frame, or `None` if the server hangs up.
    fn receive(&mut self) -> Option<(i32, i32, String)> {
        let mut header = [0; 12];
        if let Err(error) = self.0.read_exact(&mut header) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "no answer, and no hang-up");
            return None;
        }
        let [size, id, kind] = [0, 1, 2].map(|n| i32::from_le_bytes(header.as_chunks().0[n]));
        let mut body = vec![0; size as usize - 8];
        self.0.read_exact(&mut body).unwrap();
        assert_eq!(body.split_off(body.len() - 2), [0, 0]);
        Some((id, kind, String::from_utf8_lossy(&body).into_owned()))
    }

    fn log_in(&mut self, password: &str) -> Option<bool> {
        self.send(&frame(7, LOGIN, password));
        assert_eq!(self.receive()?, (7, OUTPUT, String::new()));
        match self.receive()? {
            (id @ (7 | -1), COMMAND, body) if body.is_empty() => Some(id == 7),
            other => panic!("{other:?} is no login result"),
        }
    }

    fn run(&mut self, command: &str) -> (i32, i32, String) {
        self.send(&frame(8, COMMAND, command));
        self.receive().unwrap()
    }
}

fn refusal() -> (i32, i32, String) {
    (-1, COMMAND, String::new())
}

#[test]
fn nothing_runs_before_a_good_login_and_a_bad_one_keeps_the_connection() {
    let mut site = Site::start("");
    let mut peer = Peer::connect(site.address(), 1);
    assert_eq!(peer.run("hostname taken"), refusal());
    assert_eq!(peer.log_in("wrong"), Some(false));
    assert_eq!(peer.run("hostname taken"), refusal());
    assert_eq!(peer.log_in(PASSWORD), Some(true));
    assert_eq!(peer.run("echo a; echo b"), (8, OUTPUT, "a \nb \n".into()));
    assert!(!site.run("hostname").contains("taken"));
}

#[test]
fn without_a_password_nobody_logs_in_and_nobody_is_banned_for_trying() {
    let mut server = ServerProcess::start(&[]);
    let mut peer = Peer::connect(server.address, 1);
    for _ in 0..12 {
        assert_eq!(peer.log_in(""), Some(false));
    }
    server.process.expect("rcon_password is empty");
    server.command("rcon_password late");
    assert_eq!(peer.log_in("late"), Some(true));
}

#[test]
fn replies_keep_their_order_however_the_requests_arrive() {
    let site = Site::start("");
    let requests = [
        frame(1, LOGIN, PASSWORD),
        frame(2, COMMAND, "wait 5; echo slow"),
        frame(3, COMMAND, ""),
        frame(4, OUTPUT, ""),
        frame(5, COMMAND, "echo last"),
    ]
    .concat();
    for piece in [requests.len(), 1] {
        let mut peer = Peer::connect(site.address(), 1);
        requests.chunks(piece).for_each(|piece| peer.send(piece));
        peer.0.shutdown(Shutdown::Write).unwrap();
        let replies: Vec<_> = std::iter::from_fn(|| peer.receive()).collect();
        let expected = [
            (1, OUTPUT, ""),
            (1, COMMAND, ""),
            (2, OUTPUT, "slow \n"),
            (3, OUTPUT, ""),
            (4, OUTPUT, ""),
            (4, OUTPUT, "\0\x01\0\0"),
            (5, OUTPUT, "last \n"),
        ];
        assert_eq!(replies, expected.map(|(id, kind, body)| (id, kind, body.to_owned())));
    }
}

#[test]
fn a_long_reply_comes_in_full_bodies_of_whole_lines() {
    let mut site = Site::start("");
    let mut peer = Peer::logged_in(site.address());
    let command = "cvarlist; echo 張偉張偉張偉張偉張偉張偉張偉張偉; ".repeat(3);
    for size in [4096, 4086, 512] {
        site.run(&format!("sv_rcon_replysize {size}"));
        let whole = site.server.command(&command);
        peer.send(&[frame(2, COMMAND, &command), frame(3, COMMAND, "")].concat());
        let frames = std::iter::from_fn(|| peer.receive()).take_while(|&(id, ..)| id == 2);
        let bodies: Vec<_> = frames.map(|(.., body)| body).collect();
        assert!(bodies.len() > 2 && bodies[..bodies.len() - 1].iter().all(|it| it.len() == size));
        let rows = bodies.iter().flat_map(|body| body.lines()).filter(|row| !row.trim().is_empty());
        assert!(rows.eq(whole.lines()));
        assert_eq!(site.run(&command), whole);
    }
}

#[test]
fn a_command_runs_though_its_sender_has_closed_at_once() {
    let mut site = Site::start("");
    let requests = [
        frame(1, LOGIN, PASSWORD),
        frame(2, COMMAND, "cvarlist"),
        frame(3, COMMAND, "hostname Ran"),
    ];
    Peer::connect(site.address(), 1).send(&requests.concat());
    site.run_until("hostname", "Ran");
}

#[test]
fn unread_replies_have_a_bound_in_all() {
    // About 5 MB, which is more than a socket takes.
    let mut site = Site::start(
        "alias ten \"cvarlist;cvarlist;cvarlist;cvarlist;cvarlist;cvarlist;cvarlist;cvarlist;cvarlist;cvarlist\"",
    );
    let mut deaf: Vec<_> = (0..12).map(|_| Peer::logged_in(site.address())).collect();
    let firsts = Vec::from_iter(deaf.iter_mut().map(|peer| peer.run(&"ten;".repeat(20)).2));
    assert!(
        !firsts[0].contains("dropped") && firsts.iter().any(|it| it.contains("output is dropped"))
    );
    assert_eq!(site.run("echo small"), "small \n");
}

#[test]
fn by_default_guessing_shuts_out_of_rcon_alone_and_for_a_time() {
    let mut site = Site::start("");
    let mut guesser = Peer::connect(site.address(), 2);
    assert_eq!((0..9).map_while(|_| guesser.log_in("stale")).count(), 5);
    site.server.process.expect("Banning 127.0.0.2 from RCON for 10.00 minutes");
    assert_eq!(Peer::connect(site.address(), 2).log_in(PASSWORD), None);
    site.join("Player", 2);
}

#[test]
fn a_login_survives_a_map_change_but_not_a_new_password() {
    let site = Site::start("");
    let mut peer = Peer::logged_in(site.address());
    assert_eq!(peer.run("changelevel plains").2, "");
    assert!(peer.run("status").2.contains("map     : plains "));
    assert_eq!(peer.run("rcon_password other").0, 8);
    assert_eq!(peer.run("status"), refusal());
    assert_eq!(peer.log_in("other"), Some(true));
}

#[test]
fn guessing_earns_a_ban_that_removeip_lifts_and_the_whitelist_prevents() {
    let mut site = Site::start("sv_rcon_banpenalty 15; sv_rcon_whitelist_address 127.0.0.3");
    let [mut guesser, mut trusted] = [2, 3].map(|host| Peer::connect(site.address(), host));
    for _ in 0..5 {
        assert_eq!((guesser.log_in("guess"), trusted.log_in("guess")), (Some(false), Some(false)));
    }
    assert_eq!((guesser.log_in(PASSWORD), trusted.log_in(PASSWORD)), (None, Some(true)));
    let list = site.run("listip");
    assert!(list.starts_with("IP filter list: 1 entry\n1 127.0.0.2 : 14."), "{list}");
    site.run("removeip 127.0.0.2");
    assert_eq!(Peer::connect(site.address(), 2).log_in(PASSWORD), Some(true));
}

#[test]
fn many_connections_get_no_more_guesses_than_one() {
    let site = Site::start("");
    let mut peers: Vec<_> = (0..30).map(|_| Peer::connect(site.address(), 2)).collect();
    peers.iter_mut().for_each(|peer| peer.send(&frame(1, LOGIN, "guess")));
    assert_eq!(peers.iter_mut().filter_map(Peer::receive).count(), 5);
}

#[test]
fn guessing_does_not_add_to_a_list_that_admits() {
    let mut site = Site::start("addip 0 127.0.0.0/24; sv_filterban 0");
    let mut guesser = Peer::connect(site.address(), 2);
    assert_eq!((0..9).map_while(|_| guesser.log_in("guess")).count(), 5);
    assert!(site.run("listip").starts_with("IP filter list: 1 entry"));
    site.run("removeip 127.0.0.2");
    assert_eq!(Peer::connect(site.address(), 2).log_in(PASSWORD), Some(true));
}

#[test]
fn complaints_about_strangers_are_rationed() {
    let site = Site::start("sv_rcon_whitelist_address 127.0.0.2");
    let mut peers: Vec<_> = (0..50).map(|_| Peer::connect(site.address(), 2)).collect();
    peers.iter_mut().for_each(|peer| peer.send(&frame(1, LOGIN, "guess")));
    assert_eq!(peers.iter_mut().filter_map(Peer::receive).count(), 50);
    let shown = site.server.quit().matches("Bad Password").count();
    assert!((20..50).contains(&shown), "{shown}");
}

#[test]
fn another_protocol_is_hung_up_on_and_only_a_strangers_oversized_request_is_banned() {
    let mut site = Site::start("sv_rcon_banpenalty 0");
    let mut browser = Peer::connect(site.address(), 2);
    browser.send(b"GET / HTTP/1.1\r\n\r\n");
    assert_eq!(browser.receive(), None);

    let long = "x".repeat(2000);
    assert_eq!(Peer::connect(site.address(), 3).log_in(&long), None);
    assert!(site.run(&long).contains("sv_rcon_maxpacketsize"));
    assert_eq!(site.run("listip"), "IP filter list: 1 entry\n1 127.0.0.3 : permanent\n");
}

#[test]
fn silent_and_slow_peers_hold_up_nobody() {
    let mut site = Site::start("");
    let mut deaf = Peer::logged_in(site.address());
    deaf.send(&frame(2, COMMAND, &"cvarlist;".repeat(100)).repeat(10));
    let mut hesitant = Peer::connect(site.address(), 3);
    let mut silent: Vec<_> = (0..200).map(|_| Peer::connect(site.address(), 2)).collect();
    silent[199].send(&frame(1, LOGIN, PASSWORD)[..9]);

    assert_eq!(Peer::logged_in(site.address()).run("echo here").2, "here \n");
    assert_eq!(site.run("echo too"), "too \n");
    assert_eq!(hesitant.log_in(PASSWORD), Some(true));
    assert_eq!(silent[0].receive(), None, "the oldest of the crowd makes room");
}

#[test]
fn quit_is_answered_before_the_server_exits() {
    let mut site = Site::start("");
    assert_eq!(site.run("echo bye; quit"), "bye \n");
    assert!(site.server.process.wait().success());
}

#[test]
fn our_client_tells_a_wrong_password_from_a_ban() {
    let site = Site::start("sv_rcon_minfailures 1");
    let attempt = |password| RconClient::connect(site.address(), password, TIMEOUT).unwrap_err();
    assert!(matches!(attempt("wrong"), RconError::Refused));
    assert!(matches!(attempt(PASSWORD), RconError::Closed));
}

#[test]
fn the_clients_rcon_command_goes_to_its_server_unless_rcon_address_names_another() {
    let (played, other) = (Site::start("hostname Played"), Site::start("hostname Other"));
    let mut command = binary("headwater");
    command.args(["+connect", &played.address().to_string(), "+rcon_password", PASSWORD]);
    let mut client = Process::spawn(command);
    client.expect("Connected to");
    client.send("rcon status");
    assert_eq!(client.expect("hostname:"), "hostname: Played");
    client.send(&format!("rcon_address {}; rcon status", other.address()));
    assert_eq!(client.expect("hostname:"), "hostname: Other");
}
