//! Choosing how clients get their addresses, and opening the sockets for it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use headwater_udp::socket::enable;
use headwater_udp::xdp::{Device, Interface};
use rustix::event::epoll;
use rustix::net::sockopt::{
    Ipv4PathMtuDiscovery, set_ip_mtu_discover, set_socket_recv_buffer_size_force,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use super::range::AddressRange;
use super::rings::{self, Layout};
use super::transport::{Endpoints, Sockets};

/// What the kernel charges a receive buffer for one snapshot, rounded up.
const BYTES_PER_SNAPSHOT: usize = 2304;
/// Asked for in each direction of a shared socket.
const BUFFER_BYTES: usize = 32 << 20;
/// Each costs a system call at every wake-up.
const MAX_SHARED_SOCKETS: usize = 16;
/// Descriptors for all that is not a client.
const SPARE_FILES: u64 = 256;
/// AF_XDP needs each worker's ports in a run. Linux hands out none below 32768 by itself.
const FIRST_CONSECUTIVE_PORT: u16 = 10_000;

/// Where the server is, and which addresses to reach it from.
pub struct AddressPlan {
    pub(super) server: SocketAddr,
    /// The user's choice.
    range: Option<AddressRange>,
    own_sockets: bool,
    /// The device for AF_XDP.
    interface: Option<Interface>,
}

impl AddressPlan {
    pub fn new(server: SocketAddr, range: Option<AddressRange>, own_sockets: bool) -> Self {
        Self { server, range, own_sockets, interface: None }
    }

    /// Goes by AF_XDP, on the named device or else the one that leads to the server.
    pub fn with_xdp(mut self, interface: Option<&str>) -> Result<Self> {
        let (own_address, interface) = rings::find_interface(self.server, interface)?;
        self.range.get_or_insert(own_address.into());
        self.interface = Some(interface);
        Ok(self)
    }

    /// Generators on one machine take different loopback blocks, so as to share no address.
    fn addresses(&self) -> Option<AddressRange> {
        let is_loopback = self.server.is_ipv4() && self.server.ip().is_loopback();
        self.range.or(is_loopback.then(|| AddressRange::loopback(std::process::id())))
    }

    pub fn has_addresses_for(&self, endpoints: usize) -> bool {
        self.addresses().map_or(1, |range| range.len()) >= endpoints
    }

    pub fn can_share_sockets(&self, endpoints: usize) -> bool {
        !self.own_sockets && self.addresses().is_some() && self.has_addresses_for(endpoints)
    }

    /// What to bind the socket of `endpoint` to, if it has one to itself.
    pub(super) fn own_address(&self, endpoint: usize) -> SocketAddr {
        self.addresses().map_or(any_address(self.server), |range| (range.nth(endpoint), 0).into())
    }

    /// Opens the sockets of each worker, given how many endpoints each has. With AF_XDP they work
    /// for as long as the device is kept.
    pub fn open(&self, workers: &[usize]) -> Result<(Vec<Sockets>, Option<Device>)> {
        let mut sockets = self.open_sockets(workers)?;
        let (Some(interface), Some(addresses)) = (&self.interface, self.range) else {
            return Ok((sockets, None));
        };
        let mut endpoints = 0;
        let layout = |(it, &count): (&Sockets, &usize)| {
            let (port, skipped) = (it.sockets[0].local_addr()?.port(), endpoints);
            endpoints += count;
            Ok(match it.endpoints {
                Endpoints::Addresses(addresses) => Layout::OnePort { addresses, port },
                Endpoints::Sockets { .. } => {
                    Layout::ManyPorts { addresses, skipped, first_port: port, count: count as u16 }
                }
            })
        };
        let layouts = sockets.iter().zip(workers).map(layout).collect::<io::Result<Vec<_>>>()?;
        let (device, rings) = rings::open(interface, self.server, addresses, &layouts, endpoints)?;
        sockets.iter_mut().zip(rings).for_each(|(it, rings)| it.rings = Some(rings));
        Ok((sockets, Some(device)))
    }

    fn open_sockets(&self, workers: &[usize]) -> Result<Vec<Sockets>> {
        let endpoints = workers.iter().sum();
        if let Some(range) = self.range {
            check_ownership(range, self.server, endpoints)?;
        }
        let shared = self.addresses().filter(|_| self.can_share_sockets(endpoints));
        if shared.is_none() {
            allow_open_files(endpoints as u64 + SPARE_FILES)?;
        }
        let mut share = 0..0;
        let open = |&count: &usize| {
            share = share.end..share.end + count;
            let (sockets, endpoints) = match shared {
                Some(range) => self.open_shared(range.slice(share.clone()))?,
                None => self.open_one_each(share.clone())?,
            };
            Ok(Sockets { server: self.server, sockets, endpoints, rings: None })
        };
        workers
            .iter()
            .map(open)
            .collect::<io::Result<_>>()
            .context("cannot open the clients' sockets")
    }

    /// Opens enough to hold two snapshots for everybody: one, unless buffers are small.
    fn open_shared(&self, range: AddressRange) -> io::Result<(Vec<UdpSocket>, Endpoints)> {
        let (mut sockets, mut room) = (Vec::new(), 0);
        let most = if self.interface.is_some() { 1 } else { MAX_SHARED_SOCKETS };
        while room <= 2 * range.len() * BYTES_PER_SNAPSHOT && sockets.len() < most {
            let socket = self.socket()?;
            if self.server.ip().is_loopback() {
                // Keeps other hosts away from the port. Before Linux 5.7 only root may.
                socket.bind_device(Some(b"lo")).ok();
            }
            socket.set_send_buffer_size(BUFFER_BYTES)?;
            if set_socket_recv_buffer_size_force(&socket, BUFFER_BYTES).is_err() {
                socket.set_recv_buffer_size(BUFFER_BYTES)?;
            }
            room += socket.recv_buffer_size()?;
            match self.server {
                SocketAddr::V4(_) => enable(&socket, libc::IPPROTO_IP, libc::IP_PKTINFO)?,
                SocketAddr::V6(_) => enable(&socket, libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO)?,
            }
            socket.bind(&any_address(self.server).into())?;
            sockets.push(socket.into());
        }
        Ok((sockets, Endpoints::Addresses(range)))
    }

    fn open_one_each(&self, endpoints: Range<usize>) -> io::Result<(Vec<UdpSocket>, Endpoints)> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let sockets = self.bind_each(endpoints)?;
        for (socket, index) in sockets.iter().zip(0..) {
            epoll::add(&epoll, socket, epoll::EventData::new_u64(index), epoll::EventFlags::IN)?;
        }
        Ok((sockets, Endpoints::Sockets { epoll }))
    }

    /// For AF_XDP the ports are consecutive, so one that is taken starts the run anew.
    fn bind_each(&self, endpoints: Range<usize>) -> io::Result<Vec<UdpSocket>> {
        let first = usize::from(FIRST_CONSECUTIVE_PORT) + endpoints.start;
        let (mut sockets, mut ports) = (Vec::new(), (first..).map_while(|it| it.try_into().ok()));
        while sockets.len() < endpoints.len() {
            let mut address = self.own_address(endpoints.start + sockets.len());
            if self.interface.is_some() {
                // On all addresses, so that no two workers can have the same port.
                address = any_address(self.server);
                address.set_port(ports.next().ok_or(io::ErrorKind::AddrInUse)?);
            }
            let socket = self.socket()?;
            match socket.bind(&address.into()) {
                Ok(()) => sockets.push(socket.into()),
                Err(error) if address.port() == 0 || error.kind() != io::ErrorKind::AddrInUse => {
                    return Err(error);
                }
                Err(_) => sockets.clear(),
            }
        }
        Ok(sockets)
    }

    fn socket(&self) -> io::Result<Socket> {
        let socket = Socket::new(Domain::for_address(self.server), Type::DGRAM, None)?;
        enable(&socket, libc::SOL_SOCKET, libc::SO_TIMESTAMPNS)?;
        if self.server.is_ipv4() {
            // A datagram that may not be fragmented needs no IP id, and generating one costs 5% of
            // our time.
            set_ip_mtu_discover(&socket, Ipv4PathMtuDiscovery::PROBE)?;
        }
        Ok(socket)
    }
}

pub(super) fn any_address(server: SocketAddr) -> SocketAddr {
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    SocketAddr::new(any, 0)
}

fn check_ownership(range: AddressRange, server: SocketAddr, endpoints: usize) -> Result<()> {
    ensure!(
        range.nth(0).is_ipv4() == server.is_ipv4(),
        "--source-range and the server's address {server} must both be IPv4, or both IPv6"
    );
    (0..range.len().min(endpoints)).map(|index| range.nth(index)).try_for_each(|address| {
        UdpSocket::bind((address, 0)).map(drop).with_context(|| {
            format!(
                "{address} in --source-range is not this host's. Narrow the range, or add it \
                 with `ip address add`"
            )
        })
    })
}

fn allow_open_files(needed: u64) -> Result<()> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raise = || setrlimit(Resource::Nofile, Rlimit { current: Some(needed), maximum }).is_ok();
    ensure!(
        current.is_none_or(|current| current >= needed) || raise(),
        "a socket for each client takes {needed} open files, and the limit is {}. Raise it \
         (ulimit -Hn), or give --source-range an address for each client",
        maximum.unwrap_or(u64::MAX)
    );
    Ok(())
}
