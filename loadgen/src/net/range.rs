//! A run of consecutive IP addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::str::FromStr;

use ipnet::IpNet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressRange {
    first: IpAddr,
    len: usize,
}

impl AddressRange {
    /// No run has a use for more, so a larger range is cut to this.
    pub const MAX_LEN: usize = 1 << 17;

    /// Block number `block` of the loopback addresses. Those near 127.0.0.1 are left to other
    /// programs.
    pub fn loopback(block: u32) -> Self {
        let second = 2 + 2 * (block % 126) as u8;
        Self { first: Ipv4Addr::new(127, second, 0, 1).into(), len: Self::MAX_LEN - 1 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The addresses at `indices`, which must all exist.
    pub fn slice(&self, indices: Range<usize>) -> Self {
        Self { first: self.nth(indices.start), len: indices.len() }
    }

    /// The address at `index`, starting over at the end.
    #[inline]
    pub fn nth(&self, index: usize) -> IpAddr {
        let offset = if index < self.len { index } else { index % self.len };
        match self.first {
            IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits() + offset as u32).into(),
            IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits() + offset as u128).into(),
        }
    }

    #[inline]
    pub fn index_of(&self, address: IpAddr) -> Option<usize> {
        distance(self.first, address).filter(|&index| index < self.len as u128).map(|i| i as usize)
    }
}

#[inline]
fn distance(from: IpAddr, to: IpAddr) -> Option<u128> {
    match (from, to) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            to.to_bits().checked_sub(from.to_bits()).map(u128::from)
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => to.to_bits().checked_sub(from.to_bits()),
        _ => None,
    }
}

impl From<IpAddr> for AddressRange {
    fn from(first: IpAddr) -> Self {
        Self { first, len: 1 }
    }
}

impl FromStr for AddressRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ends = if let Ok(block) = text.parse::<IpNet>() {
            block.hosts().next().zip(block.hosts().next_back())
        } else {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            first.trim().parse().ok().zip(last.trim().parse().ok())
        };
        let (first, last) =
            ends.ok_or("expected a block such as 10.1.0.0/20, or 10.1.0.2-10.1.3.9")?;
        let span = distance(first, last).ok_or("the last address must follow the first")?;
        Ok(Self { first, len: span.min(Self::MAX_LEN as u128 - 1) as usize + 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_its_addresses() {
        for (text, first, len) in [
            ("10.1.0.0/24", "10.1.0.1", 254),
            ("10.1.0.250-10.1.1.9", "10.1.0.250", 16),
            ("10.1.0.7", "10.1.0.7", 1),
            ("fd00::10-fd00::1f", "fd00::10", 16),
            ("fd00::/64", "fd00::", AddressRange::MAX_LEN),
        ] {
            let range: AddressRange = text.parse().unwrap();
            assert_eq!((range.nth(0).to_string().as_str(), range.len()), (first, len));
            assert_eq!(range.index_of(range.nth(len - 1)), Some(len - 1));
            assert_eq!(range.nth(len), range.nth(0));
        }
        for text in ["", "10.1.0.9-10.1.0.2", "10.1.0.1-fd00::1", "10.1.0.0/33"] {
            assert!(text.parse::<AddressRange>().is_err(), "{text}");
        }
    }
}
