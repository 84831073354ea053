//! Wraps a datagram in ready-made Ethernet, IP and UDP headers. [`frame`](super::frame) has the
//! layout.

use std::net::{IpAddr, SocketAddr};

use super::checksum::{finish, of_number, sum};
use super::frame::{
    ETHERNET_BYTES, Layout, PLAIN_V4, TYPE_AT, UDP, UDP_BYTES, V4, V4_CHECKSUM_AT, V4_ID_AT, V6,
};
use crate::Path;
use crate::queue::MAX_SEND_BYTES;

const V4_BYTES: usize = V4.udp_at + UDP_BYTES;
const V6_BYTES: usize = V6.udp_at + UDP_BYTES;
/// The longest frame that is sent.
pub const MAX_FRAME_BYTES: usize = V6_BYTES + MAX_SEND_BYTES;
/// Linux's default.
const HOPS: u8 = 64;

/// One sender's headers, with all that is the same for every peer filled in.
pub struct Headers {
    v4: [u8; V4_BYTES],
    v6: [u8; V6_BYTES],
    /// Of the IPv4 header's fixed fields.
    v4_sum: u64,
    /// The source of a path that names none.
    bound: SocketAddr,
    /// Nothing tells us a path's MTU, so routers may fragment, and then they need an id.
    next_id: u16,
}

impl Headers {
    /// For datagrams from `bound`, on the device with the address `mac`.
    pub fn new(mac: [u8; 6], bound: SocketAddr) -> Self {
        let fill = |header: &mut [u8], layout: &Layout, version: u8, hops_at: usize| {
            put(header, 6, mac);
            put(header, TYPE_AT, layout.ether_type.to_be_bytes());
            (header[ETHERNET_BYTES], header[layout.protocol_at]) = (version, UDP);
            header[hops_at] = HOPS;
        };
        let (mut v4, mut v6) = ([0; V4_BYTES], [0; V6_BYTES]);
        fill(&mut v4, &V4, PLAIN_V4, V4.protocol_at - 1);
        fill(&mut v6, &V6, 6 << 4, V6.protocol_at + 1);
        Self { v4, v6, v4_sum: sum(&v4[ETHERNET_BYTES..V4.udp_at]), bound, next_id: 0 }
    }

    /// Has the frames that follow come from `port`.
    #[inline]
    pub fn set_port(&mut self, port: u16) {
        self.bound.set_port(port);
    }

    /// Writes the frame that carries `payload` along `path`, and returns its length.
    ///
    /// # Panics
    ///
    /// If the payload is longer than [`MAX_SEND_BYTES`].
    #[inline]
    pub fn write(&mut self, path: &Path, payload: &[u8], out: &mut [u8; MAX_FRAME_BYTES]) -> usize {
        assert!(payload.len() <= MAX_SEND_BYTES);
        let udp_len = (UDP_BYTES + payload.len()) as u16;
        let (peer, local) = (path.peer(), path.local().unwrap_or(self.bound.ip()));
        let (udp_at, addresses_sum) = match peer.ip() {
            IpAddr::V4(peer) => {
                let local = if let IpAddr::V4(local) = local { local.octets() } else { [0; 4] };
                let addresses_sum = u64::from(u32::from_le_bytes(local))
                    + u64::from(u32::from_le_bytes(peer.octets()));
                let ip_len = (V4.udp_at - ETHERNET_BYTES) as u16 + udp_len;
                self.next_id = self.next_id.wrapping_add(1);
                let rest_sum = self.v4_sum + of_number(ip_len) + of_number(self.next_id);
                put(out, 0, self.v4);
                put(out, V4.length_at, ip_len.to_be_bytes());
                put(out, V4_ID_AT, self.next_id.to_be_bytes());
                put(out, V4_CHECKSUM_AT, finish(addresses_sum + rest_sum));
                put(out, V4.source_at, local);
                put(out, V4.destination_at, peer.octets());
                (V4.udp_at, addresses_sum)
            }
            IpAddr::V6(peer) => {
                let local = if let IpAddr::V6(local) = local { local.octets() } else { [0; 16] };
                put(out, 0, self.v6);
                put(out, V6.length_at, udp_len.to_be_bytes());
                put(out, V6.source_at, local);
                put(out, V6.destination_at, peer.octets());
                (V6.udp_at, sum(&local) + sum(&peer.octets()))
            }
        };
        // The length counts twice: in the UDP header, and in the pseudo-header.
        let numbers = [UDP.into(), udp_len, udp_len, self.bound.port(), peer.port()];
        let numbers_sum: u64 = numbers.into_iter().map(of_number).sum();
        let checksum = finish(addresses_sum + numbers_sum + sum(payload));
        put(out, 0, path.next_hop().0);
        put(out, udp_at, self.bound.port().to_be_bytes());
        put(out, udp_at + 2, peer.port().to_be_bytes());
        put(out, udp_at + 4, udp_len.to_be_bytes());
        // Zero would mean that there is no checksum.
        put(out, udp_at + 6, if checksum == [0; 2] { [0xFF; 2] } else { checksum });
        out[udp_at + UDP_BYTES..][..payload.len()].copy_from_slice(payload);
        udp_at + usize::from(udp_len)
    }
}

#[inline(always)]
fn put<const N: usize>(out: &mut [u8], offset: usize, bytes: [u8; N]) {
    out[offset..offset + N].copy_from_slice(&bytes);
}

#[cfg(test)]
mod tests {
    use super::super::checksum::tests::plain;
    use super::super::frame::{Datagram, parse};
    use super::*;

    const MAC: [u8; 6] = [2, 0, 0, 0, 0, 1];
    const ENDS: [(&str, &str, &Layout); 2] =
        [("192.0.2.1:27015", "198.51.100.7:9", &V4), ("[fd00::1]:27015", "[fd01::7]:9", &V6)];

    fn frame(from: &str, to: &str, payload: &[u8]) -> Vec<u8> {
        let mut out = [0xAA; MAX_FRAME_BYTES];
        let mut headers = Headers::new(MAC, from.parse().unwrap());
        let len = headers.write(&Path::to(to.parse().unwrap()), payload, &mut out);
        out[..len].to_vec()
    }

    #[test]
    fn the_udp_checksum_is_right_and_never_zero() {
        for (from, to, layout) in ENDS {
            for word in 0..=u16::MAX {
                let frame = frame(from, to, &[word as u8, (word >> 8) as u8, 7]);
                let summed = [&[0, UDP, 0, 11], &frame[layout.source_at..]].concat();
                assert_eq!(plain(&summed), [0, 0]);
                assert_ne!(frame[layout.udp_at + 6..][..2], [0, 0]);
            }
        }
    }

    #[test]
    fn a_frame_is_read_back_with_padding_but_not_cut_short() {
        for (from, to, _) in ENDS {
            let mut frame = frame(from, to, b"hello");
            assert!((0..frame.len()).all(|len| parse(&frame[..len]).is_none()));
            frame.extend([0; 20]);
            let Datagram { path, port, payload } = parse(&frame).unwrap();
            assert_eq!(port, 9);
            assert_eq!((path.peer().to_string().as_str(), payload), (from, &b"hello"[..]));
            assert_eq!(path.local(), Some(to.parse::<SocketAddr>().unwrap().ip()));
            assert_eq!(path.next_hop().0, MAC);
        }
    }

    #[test]
    fn damage_to_an_ipv4_header_or_to_a_length_is_noticed() {
        let damaged = |(from, to, _): (&str, &str, &Layout), at: usize, bits: u8| {
            let mut frame = frame(from, to, b"hello");
            frame[at] ^= bits;
            parse(&frame).is_none()
        };
        assert!((TYPE_AT..V4.udp_at).all(|at| damaged(ENDS[0], at, 1)));
        for ends @ (.., layout) in ENDS {
            assert!(damaged(ends, layout.length_at, 1) && damaged(ends, layout.protocol_at, 1));
            assert!(damaged(ends, layout.udp_at + 4, 1), "longer than the packet");
            assert!(damaged(ends, layout.udp_at + 5, 8), "shorter than its own header");
        }
    }
}
