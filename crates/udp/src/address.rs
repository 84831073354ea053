//! A [`Path`] as the kernel writes and reads it: a socket address for the peer, and a
//! packet-info control message for our own address.
//!
//! ```text
//! sockaddr_in    family:2  port:2  address:4  zero:8
//! sockaddr_in6   family:2  port:2  flow:4  address:16  scope:4
//! cmsghdr        length:word  level:4  type:4, then the data, padded to a word
//! in_pktinfo     interface:4  address to answer from:4  destination:4
//! in6_pktinfo    destination:16  interface:4
//! ```
//!
//! Ports and addresses are big-endian, the rest native. A dual-stack socket reports IPv4 peers
//! as mapped addresses but takes them in either form, so above this module they are plain IPv4.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::time::Duration;

use libc::{AF_INET, AF_INET6, IP_PKTINFO, IPPROTO_IP, IPPROTO_IPV6, IPV6_PKTINFO, c_int};

use crate::Path;

const WORD: usize = size_of::<usize>();
const CONTROL_HEADER: usize = size_of::<libc::cmsghdr>();
const INFO_V4: usize = size_of::<libc::in_pktinfo>();
const INFO_V6: usize = size_of::<libc::in6_pktinfo>();
const _: () = assert!(CONTROL_HEADER == WORD + 8 && INFO_V4 == 12 && INFO_V6 == 20);

/// Room for either kind of socket address.
pub const NAME_BYTES: usize = size_of::<libc::sockaddr_in6>().next_multiple_of(WORD);
/// Room for both control messages, as IPv4 on a dual-stack socket brings, or one and a timestamp.
pub const CONTROL_BYTES: usize =
    2 * CONTROL_HEADER + INFO_V4.next_multiple_of(WORD) + INFO_V6.next_multiple_of(WORD);

#[inline]
fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// The way back to the sender of a datagram.
#[inline]
pub fn read_path(name: &[u8], control: &[u8]) -> Option<Path> {
    let peer = read_peer(name)?;
    Some(Path::new(peer, read_local(control, peer.is_ipv4())))
}

#[inline]
fn read_peer(name: &[u8]) -> Option<SocketAddr> {
    let port = u16::from_be_bytes(field(name, 2)?);
    if c_int::from(u16::from_ne_bytes(field(name, 0)?)) == AF_INET {
        return Some((Ipv4Addr::from(field::<4>(name, 4)?), port).into());
    }
    let ip = Ipv6Addr::from(field::<16>(name, 8)?);
    Some(match ip.to_ipv4_mapped() {
        Some(ip) => (ip, port).into(),
        None => SocketAddrV6::new(ip, port, 0, u32::from_ne_bytes(field(name, 24)?)).into(),
    })
}

/// A broadcast or multicast destination cannot be a source. For IPv4 the kernel names a better
/// address; for IPv6 it is left to choose when the answer goes out.
#[inline]
fn read_local(mut control: &[u8], ipv4: bool) -> Option<IpAddr> {
    loop {
        let length = usize::from_ne_bytes(field(control, 0)?);
        let level = c_int::from_ne_bytes(field(control, WORD)?);
        let kind = c_int::from_ne_bytes(field(control, WORD + 4)?);
        let data = control.get(CONTROL_HEADER..length)?;
        match (level, kind) {
            (IPPROTO_IP, IP_PKTINFO) if ipv4 => return field::<4>(data, 4).map(IpAddr::from),
            (IPPROTO_IPV6, IPV6_PKTINFO) if !ipv4 => {
                return field::<16>(data, 0).map(IpAddr::from).filter(|ip| !ip.is_multicast());
            }
            _ => control = control.get(length.next_multiple_of(WORD)..)?,
        }
    }
}

/// When the kernel took a datagram in, since 1970, on a socket with `SO_TIMESTAMPNS`. That
/// message always comes first.
#[inline]
pub fn read_arrival(control: &[u8]) -> Option<Duration> {
    let [level, kind] = [WORD, WORD + 4].map(|at| field(control, at).map(c_int::from_ne_bytes));
    let time = control.get(CONTROL_HEADER..)?;
    let [seconds, nanos] = [0, WORD].map(|at| field(time, at).map(usize::from_ne_bytes));
    let is_timestamp = (level?, kind?) == (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS);
    is_timestamp.then_some(Duration::new(seconds? as u32 as u64, nanos? as u32))
}

/// Returns the length of the socket address.
#[inline]
pub fn write_peer(peer: &SocketAddr, name: &mut [u8; NAME_BYTES]) -> usize {
    *name = [0; NAME_BYTES];
    name[2..4].copy_from_slice(&peer.port().to_be_bytes());
    match peer {
        SocketAddr::V4(peer) => {
            name[..2].copy_from_slice(&(AF_INET as u16).to_ne_bytes());
            name[4..8].copy_from_slice(&peer.ip().octets());
            size_of::<libc::sockaddr_in>()
        }
        SocketAddr::V6(peer) => {
            name[..2].copy_from_slice(&(AF_INET6 as u16).to_ne_bytes());
            name[8..24].copy_from_slice(&peer.ip().octets());
            name[24..28].copy_from_slice(&peer.scope_id().to_ne_bytes());
            size_of::<libc::sockaddr_in6>()
        }
    }
}

/// Returns the length of the control message.
#[inline]
pub fn write_local(local: &IpAddr, control: &mut [u8; CONTROL_BYTES]) -> usize {
    let (header, data) = control.split_at_mut(CONTROL_HEADER);
    data[..INFO_V6].fill(0);
    let (level, kind, length) = match local {
        IpAddr::V4(ip) => {
            data[4..8].copy_from_slice(&ip.octets());
            (IPPROTO_IP, IP_PKTINFO, CONTROL_HEADER + INFO_V4)
        }
        IpAddr::V6(ip) => {
            data[..16].copy_from_slice(&ip.octets());
            (IPPROTO_IPV6, IPV6_PKTINFO, CONTROL_HEADER + INFO_V6)
        }
    };
    header[..WORD].copy_from_slice(&length.to_ne_bytes());
    header[WORD..WORD + 4].copy_from_slice(&level.to_ne_bytes());
    header[WORD + 4..].copy_from_slice(&kind.to_ne_bytes());
    length
}
