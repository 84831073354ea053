//! Reads the UDP datagram out of an Ethernet frame.
//!
//! ```text
//! Ethernet   destination:6  source:6  type:2
//! IPv4       0x45  class:1  length:2  id:2  fragment:2  hops:1  protocol:1  checksum:2
//!            source:4  destination:4
//! IPv6       version and flow:4  payload length:2  protocol:1  hops:1  source:16  destination:16
//! UDP        source port:2  destination port:2  length:2  checksum:2
//! ```
//!
//! The UDP checksum is not verified: from a virtual device with offload it arrives unfinished.

use std::net::{IpAddr, SocketAddr};

use super::checksum;
use crate::{NextHop, Path};

pub(super) const ETHERNET_BYTES: usize = 14;
pub(super) const UDP_BYTES: usize = 8;
pub(super) const TYPE_AT: usize = 12;
pub(super) const UDP: u8 = 17;
/// Version 4, and a header without options.
pub(super) const PLAIN_V4: u8 = 0x45;
/// The flag "more fragments", and the offset.
pub(super) const FRAGMENT_BITS: u16 = 0x3FFF;

/// Where one version of IP has its fields, from the start of the frame.
pub(super) struct Layout {
    pub ether_type: u16,
    pub length_at: usize,
    pub protocol_at: usize,
    pub source_at: usize,
    pub destination_at: usize,
    pub udp_at: usize,
}

pub(super) const V4: Layout = Layout {
    ether_type: 0x0800,
    length_at: 16,
    protocol_at: 23,
    source_at: 26,
    destination_at: 30,
    udp_at: 34,
};
pub(super) const V4_ID_AT: usize = 18;
pub(super) const V4_FRAGMENT_AT: usize = 20;
pub(super) const V4_CHECKSUM_AT: usize = 24;

pub(super) const V6: Layout = Layout {
    ether_type: 0x86DD,
    length_at: 18,
    protocol_at: 20,
    source_at: 22,
    destination_at: 38,
    udp_at: 54,
};

/// What a frame carries.
#[derive(Debug)]
pub struct Datagram<'a> {
    /// The way back to the sender.
    pub path: Path,
    /// The port that it was sent to.
    pub port: u16,
    /// What follows the UDP header.
    pub payload: &'a [u8],
}

/// `None` for all but one whole UDP datagram.
#[inline]
pub fn parse(frame: &[u8]) -> Option<Datagram<'_>> {
    match number(frame, TYPE_AT)? {
        kind if kind == V4.ether_type => parse_v4(frame),
        kind if kind == V6.ether_type => parse_v6(frame),
        _ => None,
    }
}

#[inline]
fn parse_v4(frame: &[u8]) -> Option<Datagram<'_>> {
    let header = frame.get(..V4.udp_at)?;
    let is_sound = header[ETHERNET_BYTES] == PLAIN_V4
        && header[V4.protocol_at] == UDP
        && number(header, V4_FRAGMENT_AT)? & FRAGMENT_BITS == 0
        && checksum::finish(checksum::sum(&header[ETHERNET_BYTES..])) == [0, 0];
    let end = ETHERNET_BYTES + usize::from(number(header, V4.length_at)?);
    let [peer, local] = [V4.source_at, V4.destination_at].map(|at| field::<4>(header, at));
    parse_udp(frame, V4.udp_at, end, peer?.into(), local?.into()).filter(|_| is_sound)
}

fn parse_v6(frame: &[u8]) -> Option<Datagram<'_>> {
    let header = frame.get(..V6.udp_at)?;
    let is_sound = header[ETHERNET_BYTES] >> 4 == 6 && header[V6.protocol_at] == UDP;
    let end = V6.udp_at + usize::from(number(header, V6.length_at)?);
    let [peer, local] = [V6.source_at, V6.destination_at].map(|at| field::<16>(header, at));
    parse_udp(frame, V6.udp_at, end, peer?.into(), local?.into()).filter(|_| is_sound)
}

/// The IP packet stops at `end`. Ethernet pads a short frame beyond that.
#[inline(always)]
fn parse_udp(
    frame: &[u8],
    start: usize,
    end: usize,
    peer: IpAddr,
    local: IpAddr,
) -> Option<Datagram<'_>> {
    let udp = frame.get(start..end)?;
    let payload = udp.get(UDP_BYTES..number(udp, 4)?.into())?;
    let mut path = Path::new(SocketAddr::new(peer, number(udp, 0)?), Some(local));
    path.set_next_hop(NextHop(field(frame, 6)?));
    Some(Datagram { path, port: number(udp, 2)?, payload })
}

#[inline(always)]
fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

#[inline(always)]
fn number(bytes: &[u8], offset: usize) -> Option<u16> {
    field(bytes, offset).map(u16::from_be_bytes)
}
