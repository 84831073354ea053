//! Sending and receiving on one worker's sockets.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::OwnedFd;
use std::time::SystemTime;

use headwater_protocol::time::Time;
use headwater_udp::clock::Clock;
use headwater_udp::mmsg::{self, RECEIVE_BATCH, ReceiveQueue};
use headwater_udp::queue::{SEND_BATCH, SendQueue};
use headwater_udp::transmit::Sent;
use headwater_udp::{Path, address, socket};
use rustix::buffer::spare_capacity;
use rustix::event::{Timespec, epoll};

use super::range::AddressRange;
use super::rings::Rings;

/// A client's own socket seldom holds more than one datagram.
const OWN_SOCKET_BATCH: usize = 4;

/// One worker's sockets. They carry its *endpoints*, numbered from 0, each a peer to the server.
pub struct Sockets {
    pub(super) server: SocketAddr,
    pub(super) sockets: Vec<UdpSocket>,
    pub(super) endpoints: Endpoints,
    pub(super) rings: Option<Rings>,
}

pub(super) enum Endpoints {
    /// Endpoint `i` is address `i`, on socket `i` modulo their number.
    Addresses(AddressRange),
    /// Endpoint `i` is socket `i`.
    Sockets { epoll: OwnedFd },
}

impl Sockets {
    pub fn count(&self) -> usize {
        self.sockets.len()
    }
}

/// [`Sockets`] with the buffers to send and receive in batches, on one thread.
pub struct Transport {
    server: SocketAddr,
    sockets: Vec<UdpSocket>,
    endpoints: Endpoints,
    rings: Option<Rings>,
    sending: Box<SendQueue>,
    receiving: ReceiveQueue,
    ready: Vec<epoll::Event>,
    drops_seen: u64,
}

impl Transport {
    pub fn new(Sockets { server, sockets, endpoints, rings }: Sockets) -> Self {
        let (sending, receiving) = (SendQueue::new(), ReceiveQueue::default());
        let ready = Vec::with_capacity(RECEIVE_BATCH);
        Self { server, sockets, endpoints, rings, sending, receiving, ready, drops_seen: 0 }
    }

    /// Sends datagrams from their endpoints without waiting. Returns how many the kernel refused.
    pub fn send<'a>(&mut self, datagrams: impl Iterator<Item = (usize, &'a [u8])>) -> u64 {
        if let Some(rings) = self.rings.as_mut().filter(|rings| rings.knows_the_way()) {
            return rings.send(datagrams);
        }
        let (mut refused, mut datagrams) = (0, datagrams.peekable());
        let count = self.sockets.len();
        let socket_of = |endpoint: usize| if count == 1 { 0 } else { endpoint % count };
        while let Some((endpoint, bytes)) = datagrams.next() {
            let local = match &self.endpoints {
                Endpoints::Addresses(range) => Some(range.nth(endpoint)),
                Endpoints::Sockets { .. } => self.rings.as_ref().map(|it| it.address_of(endpoint)),
            };
            self.sending.push(&Path::new(self.server, local), bytes);

            let socket = socket_of(endpoint);
            let batch_goes_on =
                datagrams.peek().is_some_and(|&(next, _)| socket_of(next) == socket);
            if !batch_goes_on || self.sending.unsent() == SEND_BATCH {
                let mut sent = Sent::default();
                mmsg::send(&self.sockets[socket], &mut self.sending, &mut sent);
                refused += sent.failed + self.sending.clear() as u64;
            }
        }
        refused
    }

    /// Passes on a batch of the server's datagrams, each with its endpoint and the time at which
    /// the kernel took it in. Returns whether more may be waiting.
    pub fn receive(
        &mut self,
        clock: &Clock,
        mut deliver: impl FnMut(usize, &[u8], Time),
    ) -> io::Result<bool> {
        // The kernel stamps by the wall clock, which may be stepped: match it anew each time.
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let now = clock.now();
        if self.rings.as_mut().is_some_and(|rings| rings.receive(now, &mut deliver)) {
            return Ok(true);
        }
        let server = (self.server.ip(), self.server.port());
        let mut accept = |endpoint: Option<usize>, path: &Path, control: &[u8], bytes: &[u8]| {
            if let Some(endpoint) =
                endpoint.filter(|_| (path.peer().ip(), path.peer().port()) == server)
            {
                let later_ns = address::read_arrival(control)
                    .map_or(0, |at| at.as_nanos() as i64 - wall.as_nanos() as i64);
                deliver(
                    endpoint,
                    bytes,
                    Time::from_nanos(now.as_nanos().saturating_add_signed(later_ns)),
                );
            }
        };

        let mut more = false;
        match &self.endpoints {
            Endpoints::Addresses(range) => {
                for socket in &self.sockets {
                    let reaped =
                        self.receiving.receive(socket, RECEIVE_BATCH, |path, control, bytes| {
                            accept(
                                path.local().and_then(|ip| range.index_of(ip)),
                                path,
                                control,
                                bytes,
                            );
                        })?;
                    more |= reaped.count == RECEIVE_BATCH;
                }
            }
            Endpoints::Sockets { epoll } => {
                let ready = &mut self.ready;
                ready.clear();
                match epoll::wait(epoll, spare_capacity(ready), Some(&Timespec::default())) {
                    Ok(_) => more = ready.len() == ready.capacity(),
                    Err(rustix::io::Errno::INTR) => more = true,
                    Err(error) => return Err(error.into()),
                }
                for endpoint in ready.iter().map(|event| event.data.u64() as usize) {
                    let socket = &self.sockets[endpoint];
                    let reaped = self.receiving.receive(
                        socket,
                        OWN_SOCKET_BATCH,
                        |path, control, bytes| {
                            accept(Some(endpoint), path, control, bytes);
                        },
                    )?;
                    more |= reaped.count == OWN_SOCKET_BATCH;
                }
            }
        }
        Ok(more)
    }

    /// Datagrams that found a receive buffer full, since the last call.
    pub fn take_drops(&mut self) -> u64 {
        let drops = self.sockets.iter().filter_map(|socket| socket::kernel_drops(socket).ok());
        let total = drops.map(u64::from).chain(self.rings.as_ref().map(Rings::kernel_drops)).sum();
        total - std::mem::replace(&mut self.drops_seen, total).min(total)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::time::Duration;

    use super::*;
    use crate::net::AddressPlan;

    const ENDPOINTS: usize = 100;

    /// Sends each endpoint's number to an echo server, and checks that it returns to that endpoint.
    fn peers_seen_by_server(
        server: UdpSocket,
        range: Option<&str>,
        own_sockets: bool,
    ) -> (HashSet<SocketAddr>, usize) {
        server.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let range = range.map(|range| range.parse().unwrap());
        let plan = AddressPlan::new(server.local_addr().unwrap(), range, own_sockets);
        let mut transport = Transport::new(plan.open(&[3, ENDPOINTS]).unwrap().0.remove(1));
        let numbers: Vec<u8> = (0..ENDPOINTS as u8).collect();
        assert_eq!(transport.send(numbers.chunks(1).enumerate()), 0);

        let clock = Clock::start();
        let echo = |_| {
            let mut number = [0];
            let (_, peer) = server.recv_from(&mut number).unwrap();
            server.send_to(&number, peer).unwrap();
            peer
        };
        let peers = (0..ENDPOINTS).map(echo).collect();
        let mut returned = 0;
        while returned < ENDPOINTS {
            assert!(clock.now() - Time::ZERO < Duration::from_secs(30), "only {returned} returned");
            let check = |endpoint, bytes: &[u8], _| {
                assert_eq!(bytes, [endpoint as u8]);
                returned += 1;
            };
            transport.receive(&clock, check).unwrap();
        }
        (peers, transport.sockets.len())
    }

    fn addresses(peers: &HashSet<SocketAddr>) -> usize {
        peers.iter().map(SocketAddr::ip).collect::<HashSet<_>>().len()
    }

    fn server() -> UdpSocket {
        UdpSocket::bind("127.0.0.1:0").unwrap()
    }

    #[test]
    fn on_loopback_few_sockets_are_many_addresses() {
        let (peers, sockets) = peers_seen_by_server(server(), None, false);
        assert_eq!(addresses(&peers), ENDPOINTS);
        assert!(sockets < 4);
    }

    #[test]
    fn a_small_range_is_shared_out_among_sockets() {
        let (peers, sockets) = peers_seen_by_server(server(), Some("127.0.9.1-127.0.9.7"), false);
        assert_eq!((peers.len(), addresses(&peers), sockets), (ENDPOINTS, 7, ENDPOINTS));
    }

    #[test]
    fn ipv6_loopback_has_one_address_and_so_takes_many_sockets() {
        let Ok(server) = UdpSocket::bind("[::1]:0") else { return eprintln!("skipped: no IPv6") };
        let (peers, _) = peers_seen_by_server(server, None, false);
        assert_eq!((peers.len(), addresses(&peers)), (ENDPOINTS, 1));
    }

    #[test]
    fn the_kernel_tells_when_a_datagram_came_and_how_many_it_dropped() {
        let (server, clock) = (server(), Clock::start());
        let plan = AddressPlan::new(server.local_addr().unwrap(), None, true);
        let mut transport = Transport::new(plan.open(&[1]).unwrap().0.remove(0));
        socket2::SockRef::from(&transport.sockets[0]).set_recv_buffer_size(4096).unwrap();
        transport.send([(0, &b"hello"[..])].into_iter());
        let (_, peer) = server.recv_from(&mut [0; 8]).unwrap();

        // The kernel turns stamping on a moment after it is first asked to.
        let pause = Duration::from_millis(100);
        let stamped_before_reading = (0..100).any(|_| {
            (0..50).for_each(|_| assert!(server.send_to(&[0; 1000], peer).is_ok()));
            std::thread::sleep(pause);
            let (reading, mut age) = (clock.now(), Duration::ZERO);
            while transport.receive(&clock, |_, _, arrival| age = reading - arrival).unwrap() {}
            age > pause / 2
        });
        assert!(stamped_before_reading);
        assert!(transport.take_drops() >= 40);
        assert_eq!(transport.take_drops(), 0);
    }
}
