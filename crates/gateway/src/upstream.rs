//! A socket to the game server, and the PROXY protocol v2 header of what it sends.

use std::io::{self, Read};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use bytes::Bytes;
use headwater_protocol::wire::datagram::MAX_ROUTABLE;
use ppp::v2::{Addresses, Builder, Command, Protocol, Version};
use socket2::{Domain, SockRef, Socket, Type};
use tokio::io::Interest;
use tokio::net::UdpSocket;

/// About two dozen datagrams. If the gateway stalls, the kernel drops the rest.
const RECEIVE_BUFFER_BYTES: usize = 32 << 10;

/// It is connected, so it can reach and hear nothing but `server`.
pub fn open(server: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(server), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
    socket.connect(&server.into())?;
    UdpSocket::from_std(socket.into())
}

/// The next datagram. One that is too long is cut to one byte more than [`MAX_ROUTABLE`].
pub async fn receive(socket: &UdpSocket) -> io::Result<Bytes> {
    let read = || {
        // On the stack, since a buffer of the session's own would have left the cache.
        let mut buffer = [0; MAX_ROUTABLE + 1];
        let length = (&*SockRef::from(socket)).read(&mut buffer)?;
        Ok(Bytes::copy_from_slice(&buffer[..length]))
    };
    socket.async_io(Interest::READABLE | Interest::ERROR, read).await
}

/// Names `client` as the sender. The header has a place for a destination of the same family. That
/// is left unspecified, since a gateway behind NAT does not know its own.
pub fn header_for(client: SocketAddr) -> Vec<u8> {
    let source = client.ip().to_canonical();
    let nowhere: IpAddr =
        if source.is_ipv4() { [0; 4].into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let ends = (SocketAddr::new(source, client.port()), SocketAddr::new(nowhere, 0));
    header(Command::Proxy, Protocol::Datagram, ends.into())
}

/// Says that the datagram is the gateway's own.
pub fn own_header() -> Vec<u8> {
    header(Command::Local, Protocol::Unspecified, Addresses::Unspecified)
}

fn header(command: Command, protocol: Protocol, addresses: Addresses) -> Vec<u8> {
    let builder = Builder::with_addresses(Version::Two | command, protocol, addresses);
    builder.build().expect("addresses alone fit a header")
}
