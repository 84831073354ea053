//! Both back ends under a reactor that echoes.

use std::collections::{HashSet, VecDeque};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use headwater::unstable::runtime::bell::{self, Bell, NUDGE_INTERVAL};
use headwater::unstable::runtime::clock::Clock;
use headwater::unstable::runtime::io::socket::{Port, kernel_drops};
use headwater::unstable::runtime::io::{Backend, MAX_DATAGRAM_BYTES, Sender};
use headwater::unstable::runtime::reactor::{Handler, Reactor};
use headwater::unstable::server::link::{Outbox, Path};
use headwater::unstable::server::stats::Traffic;
use headwater::unstable::time::Time;

use crate::process::eventually;
use crate::tools::{has_ipv6, skip};

const PATIENCE: Duration = Duration::from_secs(30);
const NAP: Duration = Duration::from_millis(2);

/// Those that this host allows. CI must allow both.
pub fn backends() -> Vec<Backend> {
    match Backend::choose("uring") {
        Ok(_) => vec![Backend::Uring, Backend::Mmsg],
        Err(error) => {
            assert!(std::env::var_os("CI").is_none(), "{error}");
            skip(&format!("io_uring cases: {error}"));
            vec![Backend::Mmsg]
        }
    }
}

/// Answers with the peer's address, the datagram's length and its first bytes.
#[derive(Default)]
struct Echo(VecDeque<(Path, String)>);

impl Handler for Echo {
    fn receive(&mut self, _: Time, path: &Path, datagram: &[u8]) {
        let start = String::from_utf8_lossy(&datagram[..datagram.len().min(8)]);
        self.0.push_back((*path, format!("{} {} {start}", path.peer, datagram.len())));
    }

    fn flush(&mut self, _: Time, outbox: &mut impl Outbox) -> bool {
        for (path, answer) in self.0.drain(..self.0.len().min(128)) {
            outbox.buffer()[..answer.len()].copy_from_slice(answer.as_bytes());
            outbox.send(&path, answer.len());
        }
        !self.0.is_empty()
    }
}

struct Rig {
    port: Port,
    bells: Vec<Bell>,
    traffic: Vec<Traffic>,
    clock: Clock,
}

impl Rig {
    fn bind(ip: Option<&str>, sockets: usize) -> Self {
        Self {
            port: Port::bind(ip.map(|ip| ip.parse().unwrap()), 0, sockets).unwrap(),
            bells: (0..sockets).map(|_| Bell::default()).collect(),
            traffic: (0..sockets).map(|_| Traffic::default()).collect(),
            clock: Clock::start(),
        }
    }

    fn at(&self, ip: &str) -> SocketAddr {
        SocketAddr::new(ip.parse().unwrap(), self.port.address.port())
    }

    fn serve(&self, backend: Backend, nap: Duration, scenario: impl FnOnce() + Send) {
        thread::scope(|scope| {
            let parts = self.port.udp.iter().zip(&self.bells).zip(&self.traffic);
            let reactors: Vec<_> = parts
                .map(|((socket, bell), traffic)| {
                    let reactor =
                        Reactor { backend, socket, bell, traffic, clock: self.clock, nap };
                    scope.spawn(move || reactor.run(Echo::default(), || ()).unwrap())
                })
                .collect();
            let scenario = scope.spawn(scenario);
            while reactors.iter().any(|reactor| !reactor.is_finished()) {
                thread::sleep(NUDGE_INTERVAL);
                self.bells.iter().for_each(if scenario.is_finished() {
                    Bell::close
                } else {
                    Bell::nudge
                });
            }
        });
    }
}

fn client(ip: &str) -> UdpSocket {
    let socket = UdpSocket::bind((ip.parse::<IpAddr>().unwrap(), 0)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

fn answer(client: &UdpSocket) -> (String, SocketAddr) {
    let mut buffer = [0; 128];
    let (len, from) = client.recv_from(&mut buffer).unwrap();
    (String::from_utf8_lossy(&buffer[..len]).into_owned(), from)
}

#[test]
fn answers_come_from_the_address_that_was_asked() {
    let mut cases = vec![
        (None, "127.0.0.1", "127.9.8.7"),
        (Some("0.0.0.0"), "127.0.0.1", "127.9.8.7"),
        (Some("127.0.0.5"), "127.0.0.1", "127.0.0.5"),
    ];
    if has_ipv6() {
        cases.extend([(None, "::1", "::1"), (Some("::1"), "::1", "::1")]);
    }
    for backend in backends() {
        for &(bound, from, asked) in &cases {
            let (rig, client) = (Rig::bind(bound, 1), client(from));
            rig.serve(backend, NAP, || {
                client.send_to(b"hello", rig.at(asked)).unwrap();
                let expected = format!("{} 5 hello", client.local_addr().unwrap());
                assert_eq!(answer(&client), (expected, rig.at(asked)), "{backend} on {bound:?}");
            });
        }
    }
}

#[test]
fn a_broadcast_is_answered_from_a_real_address() {
    for backend in backends() {
        let (rig, client) = (Rig::bind(None, 1), client("127.0.0.1"));
        client.set_broadcast(true).unwrap();
        rig.serve(backend, NAP, || {
            client.send_to(b"anyone", rig.at("127.255.255.255")).unwrap();
            assert_eq!(answer(&client).1, rig.at("127.0.0.1"));
        });
    }
}

#[test]
fn empty_and_longest_datagrams_arrive_and_longer_ones_are_counted() {
    for backend in backends() {
        let (rig, client) = (Rig::bind(None, 1), client("127.0.0.1"));
        rig.serve(backend, NAP, || {
            for len in [MAX_DATAGRAM_BYTES, 0, MAX_DATAGRAM_BYTES + 1, 60_000, 1] {
                // Give the reactor time to go back to waiting on the socket.
                thread::sleep(NAP * 10);
                client.send_to(&vec![b'x'; len], rig.at("127.0.0.1")).unwrap();
            }
            let lengths = [(); 3].map(|()| answer(&client).0.split(' ').nth(1).unwrap().to_owned());
            assert_eq!(lengths, ["2048", "0", "1"]);
        });
        assert_eq!(rig.traffic[0].oversized.get(), 2);
    }
}

#[test]
fn a_backlog_beyond_the_buffers_is_taken_in_batches_and_overflow_is_counted() {
    const SENT: u64 = 15_000;
    for backend in backends() {
        let (rig, client) = (Rig::bind(Some("127.0.0.1"), 1), client("127.0.0.1"));
        for number in 0..SENT {
            client.send_to(format!("{number:<200}").as_bytes(), rig.port.address).unwrap();
        }
        let dropped = || u64::from(kernel_drops(&rig.port.udp[0]).unwrap());
        let traffic = &rig.traffic[0];
        rig.serve(backend, NAP, || {
            for number in 0..100 {
                assert!(answer(&client).0.ends_with(&format!(" 200 {number:<8}")));
            }
            let deadline = Instant::now() + PATIENCE;
            while traffic.datagrams_sent.get() + dropped() < SENT {
                assert!(Instant::now() < deadline, "{traffic:?}");
                thread::sleep(NAP);
            }
        });
        let received = traffic.datagrams_received.get();
        assert!(dropped() > 0);
        assert_eq!((received + dropped(), traffic.bytes_received.get()), (SENT, received * 200));
        assert!(received / traffic.reaps.get() >= 32, "{traffic:?}");
        assert!(received / traffic.submits.get() >= 32, "{traffic:?}");
    }
}

#[test]
fn a_group_of_sockets_shares_the_clients_and_keeps_a_second_server_out() {
    for backend in backends() {
        let rig = Rig::bind(Some("127.0.0.1"), 3);
        rig.serve(backend, NAP, || {
            for _ in 0..100 {
                let client = client("127.0.0.1");
                client.send_to(b"hello", rig.port.address).unwrap();
                answer(&client);
            }
        });
        assert!(rig.traffic.iter().all(|traffic| traffic.datagrams_received.get() > 0));

        // Without its listener, so that it is UDP that objects.
        let Port { udp: _udp, tcp, address, .. } = rig.port;
        drop(tcp);
        let error = eventually("no other test has the TCP port", || {
            let error = Port::bind(None, address.port(), 3).err().unwrap().to_string();
            (!error.contains("(TCP)")).then_some(error)
        });
        assert!(error.contains("(UDP): the port is already in use"), "{error}");
    }
}

#[test]
fn a_tick_does_not_wait_for_a_nap_to_end() {
    for backend in backends() {
        let (rig, client) = (Rig::bind(Some("127.0.0.1"), 1), client("127.0.0.1"));
        let send = |count| (0..count).for_each(|_| _ = client.send_to(b"x", rig.port.address));
        let received = || rig.traffic[0].datagrams_received.get();
        send(10);
        rig.serve(backend, Duration::from_secs(3600), || {
            let deadline = rig.clock.now() + PATIENCE;
            (0..10).for_each(|_| _ = answer(&client));
            // Nothing but a drain can wake it now. The first may come before the nap has begun.
            send(20);
            while received() < 30 {
                assert!(rig.clock.now() < deadline);
                bell::drain(&rig.bells, &rig.clock, deadline);
            }
        });
    }
}

#[test]
fn a_refused_datagram_is_counted_and_spares_the_rest_of_its_batch() {
    for backend in backends() {
        let (rig, client) = (Rig::bind(Some("127.0.0.1"), 1), client("127.0.0.1"));
        let traffic = &rig.traffic[0];
        let mut sender = Sender::new(backend, &rig.port.udp[0], traffic, rig.clock).unwrap();
        let good = client.local_addr().unwrap();
        let bad = SocketAddr::new(good.ip(), 0);
        sender.set_deadline(Time::ZERO);
        for (peer, byte) in [bad, good, bad, bad, good, bad].into_iter().zip(b'a'..) {
            sender.buffer()[0] = byte;
            sender.send(&Path { peer, local: None }, 1);
        }
        assert!(!sender.overdue());
        sender.submit();
        assert!(sender.overdue());
        let got = HashSet::from([(); 2].map(|()| answer(&client).0));
        assert_eq!(got, HashSet::from(["b", "e"].map(String::from)));
        let counts = [&traffic.datagrams_sent, &traffic.bytes_sent, &traffic.send_failed];
        assert_eq!(counts.map(|counter| counter.get()), [2, 2, 4]);
    }
}

#[test]
fn a_path_too_narrow_for_a_full_datagram_costs_only_the_first() {
    const NAME: &str = "sockets::a_path_too_narrow_for_a_full_datagram_costs_only_the_first";
    if std::env::var_os("NARROW_LOOPBACK").is_none() {
        // This test again, in a network namespace of its own.
        let script = r#"ip link set lo up mtu 1280 && exec "$0" --exact "$1""#;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", "sh", "-c", script]).env("NARROW_LOOPBACK", "1");
        let output = command.arg(std::env::current_exe().unwrap()).arg(NAME).output().unwrap();
        if output.stdout.is_empty() && std::env::var_os("CI").is_none() {
            skip(&format!("no network namespace can be made: {output:?}"));
        } else {
            assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
        }
        return;
    }
    for backend in backends() {
        let (rig, client) = (Rig::bind(None, 1), client("127.0.0.1"));
        let traffic = &rig.traffic[0];
        let mut sender = Sender::new(backend, &rig.port.udp[0], traffic, rig.clock).unwrap();
        for _ in 0..3 {
            sender.send(&Path { peer: client.local_addr().unwrap(), local: None }, 1260);
            sender.submit();
        }
        assert_eq!([traffic.send_failed.get(), traffic.datagrams_sent.get()], [1, 2]);
        assert_eq!(client.recv(&mut [0; 2000]).unwrap(), 1260);
    }
}
