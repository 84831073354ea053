//! The AF_XDP rings and program, against kernel sockets, which verify every checksum.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr, UdpSocket};

use headwater::unstable::runtime::{Deadline, SocketOutbox};
use headwater::unstable::server::{Bottleneck, Outbox, Traffic};
use headwater_testkit::process::{TIMEOUT, eventually};
use headwater_udp::clock::Clock;
use headwater_udp::queue::MAX_SEND_BYTES;
use headwater_udp::socket::Port;
use headwater_udp::steering::steer_by_source;
use headwater_udp::transmit::Sent;
use headwater_udp::xdp::{Config, Device, Interface, RECEIVE_FRAMES, Receiver, Steering};
use headwater_udp::{Backend, Path};

use headwater_testkit::veth::{CLIENT_IPS, Pair, SERVER_IPS, bring_up};

/// A port on all addresses, with `threads` receivers and as many senders.
struct Rig {
    port: Port,
    device: Device,
    receivers: Vec<Receiver>,
}

impl Rig {
    fn open(pair: &Pair, device: &str, threads: usize) -> Self {
        pair.server.enter(|| {
            let port = Port::bind(None, 0, threads).unwrap();
            steer_by_source(&port.udp).unwrap();
            let config = Config {
                interface: &Interface::named(device).unwrap(),
                addresses: &SERVER_IPS.map(|ip| ip.parse().unwrap()).map(|ip: IpAddr| ip..=ip),
                steering: Steering::BySource { port: port.address.port(), receivers: threads },
                senders: &vec![port.address; threads],
                receive_frames: RECEIVE_FRAMES,
                stamps_arrivals: false,
            };
            let device = Device::open(&config).unwrap();
            let receivers = (0..threads).map(|at| device.take_receiver(at).unwrap()).collect();
            Self { port, device, receivers }
        })
    }

    /// A connected socket, which has sent a datagram. With it come the receiver that got that, and
    /// the way back.
    fn client(&mut self, pair: &Pair, family: usize) -> (UdpSocket, usize, Path) {
        let socket = pair.clients.enter(|| UdpSocket::bind((CLIENT_IPS[family], 0)).unwrap());
        socket.connect((SERVER_IPS[family], self.port.address.port())).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        socket.send(b"hello").unwrap();
        let (receiver, path) = eventually("the datagram comes", || {
            let mut found = None;
            for (index, receiver) in self.receivers.iter_mut().enumerate() {
                receiver.receive(|datagram, _| {
                    assert_eq!(datagram.payload, b"hello");
                    found = Some((index, datagram.path));
                });
            }
            found
        });
        assert_eq!(path.peer(), socket.local_addr().unwrap());
        (socket, receiver, path)
    }
}

#[test]
fn threads_that_share_queues_send_every_length_intact() {
    let Some(pair) = Pair::new(2) else { return };
    let mut rig = Rig::open(&pair, "server", 5);
    assert_eq!(rig.device.to_string(), "server, copy mode, 2 queues");
    let clients: Vec<_> = (0..5).map(|index| rig.client(&pair, index % 2)).collect();
    std::thread::scope(|scope| {
        for (index, (client, _, path)) in clients.iter().enumerate() {
            let mut sender = rig.device.take_sender(index).unwrap();
            let datagram = move |len| (0..len).map(|at| (at * 7 + len + index) as u8).collect();
            // Three rounds take each sender through its frames several times.
            let lengths: Vec<_> = (0..3).flat_map(|_| 0..=MAX_SEND_BYTES).collect();
            scope.spawn(move || {
                for batch in lengths.chunks(40) {
                    let batch: Vec<Vec<u8>> = batch.iter().map(|&len| datagram(len)).collect();
                    let (mut sent, mut buffer) = (Sent::default(), [0; 2048]);
                    batch.iter().for_each(|datagram| sender.push(path, datagram));
                    sender.send(&mut sent);
                    assert_eq!((sent.datagrams, sent.full), (batch.len() as u64, None));
                    for datagram in batch {
                        let len = client.recv(&mut buffer).unwrap();
                        assert_eq!(buffer[..len], datagram);
                    }
                }
            });
        }
    });
}

#[test]
fn a_peer_reaches_the_same_receiver_whole_and_in_fragments() {
    let Some(pair) = Pair::new(4) else { return };
    let mut rig = Rig::open(&pair, "server", 3);
    let mut used = HashSet::new();
    for family in [0, 1].repeat(30) {
        let (client, receiver, path) = rig.client(&pair, family);
        client.send(&[7; 2000]).unwrap();
        let socket = &rig.port.udp[receiver];
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        let (len, from) = socket.recv_from(&mut [0; 2048]).unwrap();
        assert_eq!(
            (len, SocketAddr::new(from.ip().to_canonical(), from.port())),
            (2000, path.peer())
        );
        used.insert((family, receiver));
    }
    assert!(used.len() > 4, "{used:?}");
}

#[test]
fn an_overflow_is_counted_and_the_frames_are_used_again() {
    const SENT: u64 = 10_000;
    let Some(pair) = Pair::new(1) else { return };
    let mut rig = Rig::open(&pair, "server", 2);
    let (client, receiver, _) = rig.client(&pair, 0);
    let mut received = 0;
    for round in 1..=3 {
        (0..SENT).for_each(|_| _ = client.send(b"flood").unwrap());
        let before = received;
        while let count @ 1.. = rig.receivers[receiver].receive(|_, _| {}).count {
            received += count as u64;
        }
        // A busy machine also drops some in the veth's own ring, which is not the socket's doing.
        let total = received + rig.device.kernel_drops();
        assert!(received - before > 8000 && total <= round * SENT, "{received} of {total}");
        assert!(rig.device.kernel_drops() > 0);
    }
}

/// AF_XDP goes round a device's own queueing rules, so the slow link is one device further down.
#[test]
fn a_slow_link_makes_a_shard_wait_and_a_reactor_drop() {
    let Some(pair) = Pair::new(1) else { return };
    pair.server.shell(
        "ip address flush dev server; ip link add upper link server type macvlan
         ip link set server arp off",
    );
    bring_up(&pair.server, "upper", SERVER_IPS);
    let mut rig = Rig::open(&pair, "upper", 1);
    assert_eq!(rig.device.to_string(), "upper, generic mode, 1 queue");
    let (client, _, path) = rig.client(&pair, 0);
    rustix::net::sockopt::set_socket_recv_buffer_size_force(&client, 8 << 20).unwrap();
    pair.server.shell("tc qdisc add dev server root tbf rate 100mbit burst 4kb limit 8kb");

    let (traffic, clock) = (Traffic::default(), Clock::start());
    let outbox = SocketOutbox::new(Backend::Xdp, &rig.port.udp[0], &traffic, clock).unwrap();
    let mut outbox = outbox.with_xdp(rig.device.take_sender(0));
    let burst = |outbox: &mut SocketOutbox<'_>| {
        let before = [traffic.datagrams_sent.get(), traffic.device_queue_full.get()];
        (0..640_u16).for_each(|number| outbox.send(&path, &number.to_le_bytes().repeat(500)));
        outbox.submit();
        let sent = traffic.datagrams_sent.get() - before[0];
        let arrived = (0..sent).map(|_| {
            let mut buffer = [0; 1000];
            assert_eq!(client.recv(&mut buffer).unwrap(), 1000);
            [buffer[998], buffer[999]]
        });
        assert_eq!(arrived.collect::<HashSet<_>>().len() as u64, sent, "each arrives once");
        [sent, traffic.device_queue_full.get() - before[1]]
    };
    let [sent, dropped] = burst(&mut outbox);
    assert!(sent + dropped == 640 && dropped > 0, "without a deadline: {sent}, {dropped}");

    outbox.begin_round(Deadline { at: clock.now() + TIMEOUT, cause: Bottleneck::Cpu });
    let [sent, dropped] = burst(&mut outbox);
    // A machine that stalls can hold the queue up for longer than a sender waits.
    assert!(sent + dropped == 640 && sent >= 500, "with a deadline: {sent}, {dropped}");
    assert!(traffic.link_wait_nanos.get() > 0 && outbox.bottleneck().is_none());
}
