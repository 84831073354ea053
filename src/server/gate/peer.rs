//! Who a datagram is from. Behind a proxy that is two addresses: the proxy's socket, to which
//! replies go, and the client's, which the proxy names in a PROXY protocol v2 header.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use headwater_udp::Path;
use ppp::v2::{Addresses, Command, Header, PROTOCOL_PREFIX};

use super::addresses::AddressSet;
use crate::server::stats::Dropped;

/// The sender of a datagram.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    /// The way back.
    pub path: Path,
    /// The client that a proxy speaks for.
    pub claimed: Option<SocketAddr>,
}

/// Tells peers apart. It has both addresses, so that no proxy can speak for another's client, or
/// for one that connects directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PeerKey {
    pub socket: SocketAddr,
    pub claimed: Option<SocketAddr>,
}

impl Peer {
    /// The sender of `datagram`, and what it sent. Only `proxies` may name another.
    #[inline]
    pub(super) fn of<'a>(
        path: &Path,
        datagram: &'a [u8],
        proxies: &AddressSet,
    ) -> Result<(Self, &'a [u8]), Dropped> {
        if !datagram.starts_with(PROTOCOL_PREFIX) {
            return Ok((Self { path: *path, claimed: None }, datagram));
        }
        if !proxies.contains(path.peer().ip()) {
            return Err(Dropped::UntrustedProxy);
        }
        let header = Header::try_from(datagram).map_err(|_| Dropped::Malformed)?;
        let claimed = match (header.command, header.addresses) {
            // The proxy's own datagram, such as a health check.
            (Command::Local, _) => None,
            (_, Addresses::IPv4(it)) => Some((it.source_address, it.source_port).into()),
            (_, Addresses::IPv6(it)) => {
                Some((it.source_address.to_canonical(), it.source_port).into())
            }
            (_, Addresses::Unspecified | Addresses::Unix(_)) => return Err(Dropped::Malformed),
        };
        Ok((Self { path: *path, claimed }, &datagram[header.len()..]))
    }

    #[inline]
    pub fn key(&self) -> PeerKey {
        PeerKey { socket: self.path.peer(), claimed: self.claimed }
    }

    /// The address that bans, limits and `status` go by.
    #[inline]
    pub fn address(&self) -> SocketAddr {
        let address = self.claimed.unwrap_or_else(|| self.path.peer());
        SocketAddr::new(address.ip().to_canonical(), address.port())
    }

    /// A proxy's client is never this machine: its 127.0.0.1 may be another machine's.
    pub(super) fn is_loopback(&self) -> bool {
        self.claimed.is_none() && self.address().ip().is_loopback()
    }

    pub(super) fn is_this_machine(&self) -> bool {
        let address = self.address().ip();
        let is_ours = address == Ipv4Addr::LOCALHOST
            || address == Ipv6Addr::LOCALHOST
            || self.path.local().is_some_and(|local| local.to_canonical() == address);
        self.claimed.is_none() && is_ours
    }

    pub(super) fn is_on_lan(&self) -> bool {
        match self.address().ip() {
            IpAddr::V4(it) => it.is_loopback() || it.is_private() || it.is_link_local(),
            IpAddr::V6(it) => {
                it.is_loopback() || it.is_unique_local() || it.is_unicast_link_local()
            }
        }
    }
}
