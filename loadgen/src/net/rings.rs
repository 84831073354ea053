//! A worker's AF_XDP rings. They carry what its sockets would, which stay open beside them.
//!
//! The first datagrams leave through the kernel. The server's answer then shows the MAC address to
//! send to, so there is no routing table to copy and no ARP to speak.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use headwater_protocol::time::Time;
use headwater_udp::queue::SEND_BATCH;
use headwater_udp::transmit::Sent;
use headwater_udp::xdp::{self, Config, Device, Interface, Stamp, Steering};
use headwater_udp::{NextHop, Path};

use super::range::AddressRange;

/// Which address and port each of a worker's endpoints has.
#[derive(Clone, Copy)]
pub enum Layout {
    /// Endpoint `i` is address `i`.
    OnePort { addresses: AddressRange, port: u16 },
    /// Endpoint `i` is port `first_port + i`, on the addresses in turn from number `skipped` on.
    ManyPorts { addresses: AddressRange, skipped: usize, first_port: u16, count: u16 },
}

impl Layout {
    #[inline]
    fn source(self, endpoint: usize) -> (IpAddr, u16) {
        match self {
            Self::OnePort { addresses, port } => (addresses.nth(endpoint), port),
            Self::ManyPorts { addresses, skipped, first_port, .. } => {
                (addresses.nth(skipped + endpoint), first_port + endpoint as u16)
            }
        }
    }

    #[inline]
    fn endpoint(self, address: IpAddr, port: u16) -> Option<usize> {
        match self {
            Self::OnePort { addresses, .. } => addresses.index_of(address),
            Self::ManyPorts { first_port, count, .. } => {
                port.checked_sub(first_port).filter(|&index| index < count).map(usize::from)
            }
        }
    }

    fn ports(self) -> RangeInclusive<u16> {
        match self {
            Self::OnePort { port, .. } => port..=port,
            Self::ManyPorts { first_port, count, .. } => first_port..=first_port + (count - 1),
        }
    }
}

/// The address that the kernel would reach `server` from, and the device for `--io xdp`.
pub fn find_interface(server: SocketAddr, name: Option<&str>) -> Result<(IpAddr, Interface)> {
    ensure!(
        !server.ip().is_loopback(),
        "--io xdp cannot reach {server} over loopback. Use --io mmsg, or a veth pair"
    );
    let socket = UdpSocket::bind(super::open::any_address(server))?;
    socket.connect(server).with_context(|| format!("cannot reach {server}"))?;
    let own = socket.local_addr()?.ip();
    let interface = name.map_or_else(|| Interface::with_address(own), Interface::named);
    Ok((own, interface.context("--io xdp cannot be used")?))
}

/// Takes the workers' traffic off `interface`, until the device is dropped.
pub fn open(
    interface: &Interface,
    server: SocketAddr,
    addresses: AddressRange,
    layouts: &[Layout],
    endpoints: usize,
) -> Result<(Device, Vec<Rings>)> {
    let config = Config {
        interface,
        addresses: &[addresses.nth(0)..=addresses.nth(addresses.len() - 1)],
        steering: Steering::ByPort(&layouts.iter().map(|it| it.ports()).collect::<Vec<_>>()),
        senders: &layouts.iter().map(|it| it.source(0).into()).collect::<Vec<_>>(),
        // Room for two snapshots each.
        receive_frames: xdp::RECEIVE_FRAMES.max(2 * endpoints),
        stamps_arrivals: true,
    };
    let device = Device::open(&config).context("--io xdp cannot be used")?;
    let rings = layouts.iter().enumerate().filter_map(|(worker, &layout)| {
        let (receiver, sender) = (device.take_receiver(worker)?, device.take_sender(worker)?);
        Some(Rings { server, layout, next_hop: NextHop::KERNEL, receiver, sender })
    });
    let rings = rings.collect();
    Ok((device, rings))
}

pub struct Rings {
    server: SocketAddr,
    layout: Layout,
    next_hop: NextHop,
    receiver: xdp::Receiver,
    sender: xdp::Sender,
}

impl Rings {
    pub fn knows_the_way(&self) -> bool {
        self.next_hop != NextHop::KERNEL
    }

    pub fn address_of(&self, endpoint: usize) -> IpAddr {
        self.layout.source(endpoint).0
    }

    /// Returns how many the kernel refused.
    pub fn send<'a>(&mut self, datagrams: impl Iterator<Item = (usize, &'a [u8])>) -> u64 {
        let (mut datagrams, mut refused) = (datagrams.peekable(), 0);
        while datagrams.peek().is_some() {
            for (endpoint, bytes) in datagrams.by_ref().take(SEND_BATCH) {
                let (address, port) = self.layout.source(endpoint);
                let mut path = Path::new(self.server, Some(address));
                path.set_next_hop(self.next_hop);
                self.sender.set_port(port);
                self.sender.push(&path, bytes);
            }
            let mut sent = Sent::default();
            self.sender.send(&mut sent);
            refused += sent.failed + self.sender.clear() as u64;
        }
        refused
    }

    /// Passes on a batch of the server's datagrams. Returns whether more are waiting.
    pub fn receive(&mut self, now: Time, mut deliver: impl FnMut(usize, &[u8], Time)) -> bool {
        let (stamp_now, server) = (Stamp::now(), (self.server.ip(), self.server.port()));
        let reaped = self.receiver.receive(|datagram, stamp| {
            let (path, peer) = (&datagram.path, datagram.path.peer());
            let endpoint = path.local().and_then(|ip| self.layout.endpoint(ip, datagram.port));
            if let Some(endpoint) = endpoint.filter(|_| (peer.ip(), peer.port()) == server) {
                self.next_hop = path.next_hop();
                let arrival = now.as_nanos().saturating_add_signed(stamp.nanos_since(stamp_now));
                deliver(endpoint, datagram.payload, Time::from_nanos(arrival));
            }
        });
        reaped.more
    }

    /// Datagrams that the kernel has dropped because this worker had fallen behind.
    pub fn kernel_drops(&self) -> u64 {
        self.receiver.kernel_drops()
    }
}
