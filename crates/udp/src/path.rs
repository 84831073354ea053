//! The way to a peer, in a form that every back end can send by.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};

/// Where a datagram is handed over: to the kernel's socket, or by AF_XDP to a MAC address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NextHop(pub(crate) [u8; 6]);

impl NextHop {
    /// The kernel's socket, which finds the way by itself.
    pub const KERNEL: Self = Self([0; 6]);
}

/// The way to a peer. An IPv4 path is read only in its first 18 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Path {
    next_hop: NextHop,
    port: u16,
    /// An IPv4 address, or the last four bytes of an IPv6 one.
    peer_tail: [u8; 4],
    local_tail: [u8; 4],
    is_v6: bool,
    has_local: bool,
    peer_head: [u8; 12],
    local_head: [u8; 12],
    scope: u32,
}

const _: () = assert!(size_of::<Path>() == 48);

impl Path {
    /// The way to `peer` through the kernel's socket, from whatever address that chooses.
    #[inline]
    pub fn to(peer: SocketAddr) -> Self {
        Self::new(peer, None)
    }

    /// The same, from `local` if that is of the peer's family.
    #[inline]
    pub fn new(peer: SocketAddr, local: Option<IpAddr>) -> Self {
        let local = local.filter(|local| local.is_ipv6() == peer.is_ipv6());
        let (peer_head, peer_tail) = split(peer.ip());
        let (local_head, local_tail) = local.map_or_else(Default::default, split);
        Self {
            next_hop: NextHop::KERNEL,
            port: peer.port(),
            peer_tail,
            local_tail,
            is_v6: peer.is_ipv6(),
            has_local: local.is_some(),
            peer_head,
            local_head,
            scope: if let SocketAddr::V6(peer) = peer { peer.scope_id() } else { 0 },
        }
    }

    /// The peer's address.
    #[inline]
    pub fn peer(&self) -> SocketAddr {
        match self.join(&self.peer_head, self.peer_tail) {
            IpAddr::V4(ip) => (ip, self.port).into(),
            IpAddr::V6(ip) => SocketAddrV6::new(ip, self.port, 0, self.scope).into(),
        }
    }

    /// The address that the peer asked. A socket that is bound to one address does not say.
    #[inline]
    pub fn local(&self) -> Option<IpAddr> {
        self.has_local.then(|| self.join(&self.local_head, self.local_tail))
    }

    /// Where datagrams for the peer are handed over.
    #[inline]
    pub fn next_hop(&self) -> NextHop {
        self.next_hop
    }

    /// Anybody on the link can put the peer's address into a frame. So take `next_hop` only from a
    /// datagram that is known to be the peer's.
    #[inline]
    pub fn set_next_hop(&mut self, next_hop: NextHop) {
        self.next_hop = next_hop;
    }

    #[inline]
    fn join(&self, head: &[u8; 12], tail: [u8; 4]) -> IpAddr {
        if !self.is_v6 {
            return Ipv4Addr::from(tail).into();
        }
        let mut octets = [0; 16];
        octets[..12].copy_from_slice(head);
        octets[12..].copy_from_slice(&tail);
        Ipv6Addr::from(octets).into()
    }
}

#[inline]
fn split(address: IpAddr) -> ([u8; 12], [u8; 4]) {
    match address {
        IpAddr::V4(address) => ([0; 12], address.octets()),
        IpAddr::V6(address) => {
            let [head @ .., a, b, c, d] = address.octets();
            (head, [a, b, c, d])
        }
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (peer, local, next_hop) = (self.peer(), self.local(), self.next_hop);
        write!(f, "{peer} from {local:?} by {next_hop:02x?}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gives_its_addresses_back() {
        for (peer, local) in [("192.0.2.1:5", "192.0.2.9"), ("[fe80::1:2:3%7]:5", "fe80::4:5:6")] {
            let (peer, local) = (peer.parse().unwrap(), local.parse().ok());
            let path = Path::new(peer, local);
            assert_eq!((path.peer(), path.local()), (peer, local));
            assert_eq!((Path::to(peer).local(), path.next_hop()), (None, NextHop::KERNEL));
        }
    }
}
