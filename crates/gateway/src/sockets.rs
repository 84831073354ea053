//! The listening sockets, and descriptors enough for those that follow.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

/// A free TCP port may be taken for UDP. Then another is tried.
const MAX_PORT_TRIES: usize = 16;
const BACKLOG: i32 = 1024;
/// Every WebTransport session shares the one socket. The kernel may grant less.
const UDP_BUFFER_BYTES: usize = 4 << 20;

/// One port for TCP and UDP. `[::]` takes IPv4 too.
pub fn bind_both(address: SocketAddr) -> io::Result<(TcpListener, UdpSocket)> {
    let is_taken = |error: &io::Error| address.port() == 0 && error.kind() == ErrorKind::AddrInUse;
    let mut tries = std::iter::repeat_with(|| try_both(address)).take(MAX_PORT_TRIES);
    tries.find(|it| !it.as_ref().is_err_and(is_taken)).unwrap_or(Err(ErrorKind::AddrInUse.into()))
}

fn try_both(address: SocketAddr) -> io::Result<(TcpListener, UdpSocket)> {
    let open = |kind| {
        let socket = Socket::new(Domain::for_address(address), kind, None)?;
        socket.set_nonblocking(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        io::Result::Ok(socket)
    };
    let (tcp, udp) = (open(Type::STREAM)?, open(Type::DGRAM)?);
    tcp.set_reuse_address(true)?;
    tcp.bind(&address.into())?;
    tcp.listen(BACKLOG)?;
    udp.set_recv_buffer_size(UDP_BUFFER_BYTES)?;
    udp.set_send_buffer_size(UDP_BUFFER_BYTES)?;
    udp.bind(&tcp.local_addr()?)?;
    Ok((TcpListener::from_std(tcp.into())?, udp.into()))
}

/// Takes all that the system allows, and says so if that is less than `needed`.
pub fn raise_descriptor_limit(needed: usize) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    if let Some(allowed) = getrlimit(Resource::Nofile).current.filter(|&it| it < needed as u64) {
        crate::log(format!(
            "Warning: --max-sessions may need {needed} open files, and `ulimit -n` allows {allowed}."
        ));
    }
}
