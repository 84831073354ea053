//! A server's port: a UDP socket for each reactor, and RCON's TCP listener on the same number.

#![allow(unsafe_code)]

use std::io;
use std::io::ErrorKind::AddrInUse;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::Duration;

use libc::c_int;
use rustix::net::sockopt::{Ipv4PathMtuDiscovery, set_ip_mtu_discover};
use socket2::{Domain, Socket, Type};

/// Asked for in each direction. It holds about 10,000 commands, or a tick's snapshots on a link
/// that is slower than the shards. The default of about 200 KiB holds 256 datagrams.
pub const BUFFER_BYTES: usize = 4 << 20;
/// A killed server's rings hold its port for a moment after the process has gone.
const BIND_ATTEMPTS: u32 = 10;
const BIND_PAUSE: Duration = Duration::from_millis(30);
const LISTEN_BACKLOG: c_int = 128;

/// A socket that could not be bound.
#[derive(Debug)]
pub struct BindError {
    /// `UDP` or `TCP`.
    pub protocol: &'static str,
    /// The address that was asked for.
    pub address: SocketAddr,
    /// The kernel's answer.
    pub cause: io::Error,
}

/// Every socket on the game port. They are all bound before any is served, since each one that
/// joins a `SO_REUSEPORT` group moves clients between the others.
pub struct Port {
    /// One for each reactor.
    pub udp: Vec<UdpSocket>,
    /// RCON's listener.
    pub tcp: TcpListener,
    /// With the port that was picked, if 0 was asked for.
    pub address: SocketAddr,
    /// The least that the kernel granted for [`BUFFER_BYTES`].
    pub receive_buffer_bytes: usize,
    send_buffer_bytes: usize,
}

impl Port {
    /// Binds `count` UDP sockets. No `ip` means all addresses.
    pub fn bind(ip: Option<IpAddr>, port: u16, count: usize) -> Result<Self, BindError> {
        let ip = ip.map_or_else(all_addresses, |ip| ip.to_canonical());
        let mut attempts = 1;
        loop {
            match Self::bind_once(SocketAddr::new(ip, port), count) {
                // Port 0 gets here too, when the number that UDP picked is taken for TCP.
                Err(BindError { cause, .. })
                    if cause.kind() == AddrInUse && attempts < BIND_ATTEMPTS => {}
                outcome => return outcome,
            }
            attempts += 1;
            std::thread::sleep(BIND_PAUSE);
        }
    }

    fn bind_once(wish: SocketAddr, count: usize) -> Result<Self, BindError> {
        let failed = |protocol, address| move |cause| BindError { protocol, address, cause };
        let (udp, address) = bind_group(wish, count).map_err(failed("UDP", wish))?;
        let tcp = listen(address).map_err(failed("TCP", address))?;
        // The kernel reports twice what it granted, having added room for its bookkeeping.
        let granted = |size: fn(&Socket) -> io::Result<usize>| {
            udp.iter().map(|socket| size(socket).unwrap_or(0) / 2).min().unwrap_or(0)
        };
        Ok(Self {
            receive_buffer_bytes: granted(Socket::recv_buffer_size),
            send_buffer_bytes: granted(Socket::send_buffer_size),
            udp: udp.into_iter().map(UdpSocket::from).collect(),
            tcp,
            address,
        })
    }

    /// A line for each buffer that is smaller than was asked.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        [("receive", 'r', self.receive_buffer_bytes), ("send", 'w', self.send_buffer_bytes)]
            .into_iter()
            .filter(|&(.., bytes)| bytes < BUFFER_BYTES)
            .map(|(direction, letter, bytes)| {
                format!(
                    "The kernel granted a {direction} buffer of {} KiB, not {} KiB, so a busy \
                     server may drop datagrams. Cure: sysctl -w net.core.{letter}mem_max={}",
                    bytes / 1024,
                    BUFFER_BYTES / 1024,
                    BUFFER_BYTES
                )
            })
    }
}

/// The wildcard for both IPv4 and IPv6, or for IPv4 alone on a host that has nothing else.
pub fn all_addresses() -> IpAddr {
    match Socket::new(Domain::IPV6, Type::DGRAM, None) {
        Ok(_) => Ipv6Addr::UNSPECIFIED.into(),
        Err(_) => Ipv4Addr::UNSPECIFIED.into(),
    }
}

/// The first socket binds without `SO_REUSEPORT`, and opens the port to the others afterwards.
/// Had it the option from the start, it would join another server's group without complaint
/// and take half of that server's players.
fn bind_group(wish: SocketAddr, count: usize) -> io::Result<(Vec<Socket>, SocketAddr)> {
    let first = udp_socket(wish)?;
    first.bind(&wish.into())?;
    let address = first.local_addr()?.as_socket().unwrap_or(wish);
    first.set_reuse_port(count > 1)?;
    let mut group = vec![first];
    while group.len() < count {
        let socket = udp_socket(address)?;
        socket.set_reuse_port(true)?;
        socket.bind(&address.into())?;
        group.push(socket);
    }
    Ok((group, address))
}

/// The socket stays blocking, as glommio expects. Our own calls all pass `MSG_DONTWAIT`.
fn udp_socket(address: SocketAddr) -> io::Result<Socket> {
    let socket = open(address, Type::DGRAM)?;
    socket.set_recv_buffer_size(BUFFER_BYTES)?;
    socket.set_send_buffer_size(BUFFER_BYTES)?;
    // A datagram that may not be fragmented needs no IPv4 id, which costs a keyed hash and an
    // atomic that all senders share: 5% of a send. Without this the server is only slower.
    let _ = set_ip_mtu_discover(&socket, Ipv4PathMtuDiscovery::DO);
    // Otherwise a full device queue is silent. A dual-stack socket needs both options.
    enable(&socket, libc::IPPROTO_IP, libc::IP_RECVERR)?;
    if address.is_ipv6() {
        enable(&socket, libc::IPPROTO_IPV6, libc::IPV6_RECVERR)?;
    }
    // Clients ignore an answer from any address but the one that they asked.
    if address.ip().is_unspecified() {
        enable(&socket, libc::IPPROTO_IP, libc::IP_PKTINFO)?;
        if address.is_ipv6() {
            enable(&socket, libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO)?;
        }
    }
    Ok(socket)
}

/// Lets the kernel fragment from now on. For when some path turns out too narrow for a datagram.
pub(super) fn allow_fragments(socket: &UdpSocket) {
    let _ = set_ip_mtu_discover(socket, Ipv4PathMtuDiscovery::WANT);
}

/// A non-blocking listener, which on `[::]` takes IPv4 as well.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = open(address, Type::STREAM.nonblocking())?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(LISTEN_BACKLOG)?;
    Ok(socket.into())
}

fn open(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    Ok(socket)
}

/// Turns on a socket option that takes an integer.
pub fn enable(socket: &Socket, level: c_int, option: c_int) -> io::Result<()> {
    let on: c_int = 1;
    let (value, len) = ((&raw const on).cast(), size_of_val(&on) as _);
    // SAFETY: the pointer and the length describe `on`.
    match unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, value, len) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Has a classic BPF program choose among the sockets that share `socket`'s port.
pub(super) fn attach_group_filter(
    socket: &UdpSocket,
    program: &[libc::sock_filter],
) -> io::Result<()> {
    let program = libc::sock_fprog { len: program.len() as _, filter: program.as_ptr().cast_mut() };
    let (level, option) = (libc::SOL_SOCKET, libc::SO_ATTACH_REUSEPORT_CBPF);
    let (value, len) = ((&raw const program).cast(), size_of_val(&program) as _);
    // SAFETY: the pointer and the length describe `program`, which describes no more than the slice.
    match unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, value, len) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Datagrams that the kernel has dropped at this socket, mostly for a full receive buffer.
/// Unlike `SO_RXQ_OVFL`, asking costs nothing per datagram.
pub fn kernel_drops(socket: &UdpSocket) -> io::Result<u32> {
    memory_info(socket).map(|info| info[libc::SK_MEMINFO_DROPS as usize])
}

/// What sent datagrams take up of the send buffer, because they have yet to leave this machine.
pub fn queued_send_bytes(socket: &UdpSocket) -> io::Result<u32> {
    memory_info(socket).map(|info| info[libc::SK_MEMINFO_WMEM_ALLOC as usize])
}

fn memory_info(socket: &UdpSocket) -> io::Result<[u32; libc::SK_MEMINFO_DROPS as usize + 1]> {
    let mut info = [0_u32; _];
    let mut len = size_of_val(&info) as libc::socklen_t;
    let (socket, value) = (socket.as_raw_fd(), info.as_mut_ptr().cast());
    // SAFETY: the pointer and the length describe `info`.
    match unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_MEMINFO, value, &mut len) } {
        0 => Ok(info),
        _ => Err(io::Error::last_os_error()),
    }
}
