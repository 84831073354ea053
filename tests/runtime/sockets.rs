//! Both back ends under a reactor that echoes.

use std::collections::{HashSet, VecDeque};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use headwater::unstable::runtime::{
    DatagramHandler, Deadline, NUDGE_INTERVAL, Reactor, ReactorWaker, SocketOutbox, drain,
};
use headwater::unstable::server::{Bottleneck, Outbox, Traffic};
use headwater_protocol::time::Time;
use headwater_testkit::process::eventually;
use headwater_testkit::tools::{has_ipv6, in_own_network, skip};
use headwater_udp::clock::Clock;
use headwater_udp::socket::{Port, kernel_drops};
use headwater_udp::{Backend, MAX_RECEIVE_BYTES, Path};

const TIMEOUT: Duration = Duration::from_secs(30);
const NAP: Duration = Duration::from_millis(2);

/// Those that this host allows. CI must allow both.
pub fn backends() -> Vec<Backend> {
    match headwater_udp::uring::probe() {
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

impl DatagramHandler for Echo {
    fn receive(&mut self, _: Time, path: &Path, datagram: &[u8]) {
        let start = String::from_utf8_lossy(&datagram[..datagram.len().min(8)]);
        self.0.push_back((*path, format!("{} {} {start}", path.peer(), datagram.len())));
    }

    fn flush(&mut self, _: Time, outbox: &mut impl Outbox) -> bool {
        for (path, answer) in self.0.drain(..self.0.len().min(128)) {
            outbox.send(&path, answer.as_bytes());
        }
        !self.0.is_empty()
    }
}

struct Rig {
    port: Port,
    wakers: Vec<ReactorWaker>,
    traffic: Vec<Traffic>,
    clock: Clock,
}

impl Rig {
    fn bind(ip: Option<&str>, sockets: usize) -> Self {
        Self {
            port: Port::bind(ip.map(|ip| ip.parse().unwrap()), 0, sockets).unwrap(),
            wakers: (0..sockets).map(|_| ReactorWaker::default()).collect(),
            traffic: (0..sockets).map(|_| Traffic::default()).collect(),
            clock: Clock::start(),
        }
    }

    fn at(&self, ip: &str) -> SocketAddr {
        SocketAddr::new(ip.parse().unwrap(), self.port.address.port())
    }

    fn serve(&self, backend: Backend, nap: Duration, scenario: impl FnOnce() + Send) {
        self.serve_with(backend, nap, Echo::default, scenario);
    }

    fn serve_with<H: DatagramHandler>(
        &self,
        backend: Backend,
        nap: Duration,
        handler: impl Fn() -> H + Sync,
        scenario: impl FnOnce() + Send,
    ) {
        let handler = &handler;
        thread::scope(|scope| {
            let parts = self.port.udp.iter().zip(&self.wakers).zip(&self.traffic);
            let reactors: Vec<_> = parts
                .map(|((socket, waker), traffic)| {
                    let reactor =
                        Reactor { backend, socket, waker, traffic, clock: self.clock, nap };
                    scope.spawn(move || reactor.run(handler(), || ()).unwrap())
                })
                .collect();
            let scenario = scope.spawn(scenario);
            while reactors.iter().any(|reactor| !reactor.is_finished()) {
                thread::sleep(NUDGE_INTERVAL);
                self.wakers.iter().for_each(if scenario.is_finished() {
                    ReactorWaker::close
                } else {
                    ReactorWaker::nudge
                });
            }
        });
    }
}

fn client(ip: &str) -> UdpSocket {
    let socket = UdpSocket::bind((ip.parse::<IpAddr>().unwrap(), 0)).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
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
            for len in [MAX_RECEIVE_BYTES, 0, MAX_RECEIVE_BYTES + 1, 60_000, 1] {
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
            let deadline = Instant::now() + TIMEOUT;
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
            let error = Port::bind(None, address.port(), 3).err().unwrap();
            (error.protocol != "TCP").then_some(error)
        });
        assert_eq!((error.protocol, error.cause.kind()), ("UDP", std::io::ErrorKind::AddrInUse));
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
            let deadline = rig.clock.now() + TIMEOUT;
            (0..10).for_each(|_| _ = answer(&client));
            // Nothing but a drain can wake it now. The first may come before the nap has begun.
            send(20);
            while received() < 30 {
                assert!(rig.clock.now() < deadline);
                drain(&rig.wakers, &rig.clock, deadline);
            }
        });
    }
}

#[test]
fn a_refused_datagram_is_counted_and_spares_the_rest_of_its_batch() {
    for backend in backends() {
        let (rig, client) = (Rig::bind(Some("127.0.0.1"), 1), client("127.0.0.1"));
        let traffic = &rig.traffic[0];
        let mut sender = SocketOutbox::new(backend, &rig.port.udp[0], traffic, rig.clock).unwrap();
        let good = client.local_addr().unwrap();
        let bad = SocketAddr::new(good.ip(), 0);
        for (peer, byte) in [bad, good, bad, bad, good, bad].into_iter().zip(b'a'..) {
            sender.send(&Path::to(peer), &[byte]);
        }
        sender.submit();
        let got = HashSet::from([(); 2].map(|()| answer(&client).0));
        assert_eq!(got, HashSet::from(["b", "e"].map(String::from)));
        let counts = [&traffic.datagrams_sent, &traffic.bytes_sent, &traffic.send_failed];
        assert_eq!(counts.map(|counter| counter.get()), [2, 2, 4]);
    }
}

/// Notes how many datagrams had come by the end of each turn.
struct Counting<'a>(usize, &'a Mutex<Vec<usize>>);

impl DatagramHandler for Counting<'_> {
    fn receive(&mut self, _: Time, _: &Path, _: &[u8]) {
        self.0 += 1;
    }

    fn flush(&mut self, _: Time, _: &mut impl Outbox) -> bool {
        self.1.lock().unwrap().push(self.0);
        false
    }
}

/// `scripts/check-kernels` also runs this on other kernels, whose io_uring hands over less at once.
#[test]
fn a_burst_of_thousands_is_drained_without_a_nap() {
    const SENT: usize = 4000;
    for backend in backends() {
        let (rig, client) = (Rig::bind(Some("127.0.0.1"), 1), client("127.0.0.1"));
        (0..SENT).for_each(|_| _ = client.send_to(&[0; 60], rig.port.address).unwrap());
        // A host that grants a small buffer has a smaller burst.
        let burst = SENT - kernel_drops(&rig.port.udp[0]).unwrap() as usize;
        let totals = Mutex::new(Vec::new());
        let has_all = || totals.lock().unwrap().contains(&burst).then_some(());
        rig.serve_with(backend, NAP, || Counting(0, &totals), || eventually("all came", has_all));
        // A turn ends early only after 2,048 datagrams, and then no nap follows it.
        let totals = totals.into_inner().unwrap();
        assert!(
            totals[0] >= burst.min(2048) && totals[..2].contains(&burst),
            "{backend}: {totals:?}"
        );
    }
}

#[test]
fn errors_about_vanished_peers_cost_the_others_nothing() {
    for (backend, bound) in
        backends().into_iter().flat_map(|it| [(it, None), (it, Some("127.0.0.1"))])
    {
        let (rig, listener) = (Rig::bind(bound, 1), client("127.0.0.1"));
        // It takes datagrams from nobody else, so the kernel answers ours with an ICMP error.
        let vanished = client("127.0.0.1");
        vanished.connect(listener.local_addr().unwrap()).unwrap();
        let peers = [&vanished, &listener].map(|socket| socket.local_addr().unwrap());
        let traffic = Traffic::default();
        rig.serve(backend, NAP, || {
            let mut sender =
                SocketOutbox::new(backend, &rig.port.udp[0], &traffic, rig.clock).unwrap();
            for _ in 0..20 {
                for peer in peers.repeat(10) {
                    sender.send(&Path::to(peer), b"snapshot");
                }
                sender.submit();
                (0..10).for_each(|_| assert_eq!(answer(&listener).0, "snapshot"));
                listener.send_to(b"command", rig.at("127.0.0.1")).unwrap();
                assert!(answer(&listener).0.ends_with("7 command"));
            }
            let read = || traffic.icmp_errors.get() + rig.traffic[0].icmp_errors.get();
            eventually("all errors are read", || (read() == 200).then_some(()));
        });
        assert_eq!([traffic.datagrams_sent.get(), traffic.send_failed.get()], [400, 0]);
    }
}

#[test]
fn a_path_too_narrow_for_a_full_datagram_gets_fragments() {
    if !in_own_network("ip link set lo up mtu 1280") {
        return;
    }
    for backend in backends() {
        let (rig, client) = (Rig::bind(None, 1), client("127.0.0.1"));
        let traffic = &rig.traffic[0];
        let mut sender = SocketOutbox::new(backend, &rig.port.udp[0], traffic, rig.clock).unwrap();
        sender.send(&Path::to(client.local_addr().unwrap()), &[0; 1260]);
        sender.submit();
        assert_eq!([traffic.send_failed.get(), traffic.datagrams_sent.get()], [0, 1]);
        assert_eq!(client.recv(&mut [0; 2000]).unwrap(), 1260);
    }
}

#[test]
fn a_burst_waits_for_room_in_a_short_device_queue_and_a_drop_is_counted() {
    if !in_own_network(
        "ip link set lo up && tc qdisc add dev lo root tbf rate 100mbit burst 4kb limit 8kb",
    ) {
        return;
    }
    for backend in backends() {
        let (rig, client) = (Rig::bind(Some("127.0.0.1"), 1), client("127.0.0.1"));
        let (traffic, peer) = (&rig.traffic[0], client.local_addr().unwrap());
        let mut sender = SocketOutbox::new(backend, &rig.port.udp[0], traffic, rig.clock).unwrap();
        let burst = |sender: &mut SocketOutbox<'_>| {
            let before = [traffic.datagrams_sent.get(), traffic.device_queue_full.get()];
            (0..640).for_each(|_| sender.send(&Path::to(peer), &[0; 1000]));
            sender.submit();
            [traffic.datagrams_sent.get() - before[0], traffic.device_queue_full.get() - before[1]]
        };
        let [sent, dropped] = burst(&mut sender);
        assert!(sent + dropped == 640 && dropped > 0, "without a deadline: {sent}, {dropped}");

        sender.begin_round(Deadline { at: rig.clock.now() + TIMEOUT, cause: Bottleneck::Cpu });
        let [sent, dropped] = burst(&mut sender);
        // A machine that stalls can hold the queue up for longer than a sender waits.
        assert!(sent + dropped == 640 && sent >= 500, "with a deadline: {sent}, {dropped}");
        assert!(traffic.link_wait_nanos.get() > 0 && sender.bottleneck().is_none());
    }
}
