//! What can be banned, as operators and their tools write it.

use std::fmt::{self, Display};
use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use ipnet::IpNet;

/// An account or a range of addresses. Two spellings of one target are equal.
pub trait BanTarget: Copy + Eq + Hash + Display + FromStr<Err = String> {
    /// The commands that ban one. The first is written to files.
    const COMMANDS: &[&str];
    /// Its ban file, in `cfg/`.
    const FILE: &str;
    /// The first word of its listing.
    const HEADING: &str;
    /// What a new file begins with.
    const FIRST_LINE: &str = "";

    /// How a listing shows it.
    fn listed(&self) -> String {
        self.to_string()
    }
}

/// The `n` of `[U:1:n]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Account(pub u32);

/// The 64-bit Steam id of account 0.
const STEAM_ID_64_BASE: u64 = 76_561_197_960_265_728;

impl Account {
    /// Whether `text` is meant as one, be it well formed or not.
    pub fn is_meant_by(text: &str) -> bool {
        let text = text.to_ascii_uppercase();
        ["STEAM_", "[U:", "U:1:"].iter().any(|start| text.starts_with(start))
    }
}

impl BanTarget for Account {
    const COMMANDS: &[&str] = &["banid"];
    const FILE: &str = "banned_user.cfg";
    const HEADING: &str = "ID";
}

impl FromStr for Account {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.to_ascii_uppercase();
        let bare = id.strip_prefix('[').and_then(|id| id.strip_suffix(']')).unwrap_or(&id);
        let number = |digits: &str| digits.parse::<u64>().ok();
        let account = match bare.split(':').collect::<Vec<_>>()[..] {
            ["U", "1", n] => number(n),
            [universe, y @ ("0" | "1"), z] => (universe.strip_prefix("STEAM_").and_then(number))
                .and_then(|_| number(z)?.checked_mul(2)?.checked_add(number(y)?)),
            [long] => number(long).and_then(|long| long.checked_sub(STEAM_ID_64_BASE)),
            _ => None,
        };
        account.and_then(|account| account.try_into().ok()).map(Self).ok_or_else(|| {
            format!("\"{text}\" is not an id such as [U:1:7], STEAM_0:1:3 or 76561197960265735")
        })
    }
}

impl Display for Account {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "[U:1:{}]", self.0)
    }
}

/// One address, a CIDR block, or an IPv4 address that ends in wildcards.
///
/// A wildcard is `*`, a missing octet or, as in srcds, 0. But a 0 before another number is itself:
/// srcds would let a ban on 10.0.0.5 hit 10.9.9.5 as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Network(IpNet);

impl Network {
    /// What one subscriber holds: an IPv4 address, or an IPv6 /64.
    pub fn of_subscriber(address: IpAddr) -> Self {
        let length = if address.is_ipv4() { 32 } else { 64 };
        Self(IpNet::new_assert(address, length).trunc())
    }

    /// The block.
    pub fn block(self) -> IpNet {
        self.0
    }

    fn with_wildcards(text: &str) -> Option<IpNet> {
        let parts: Vec<_> = text.strip_suffix('.').unwrap_or(text).split('.').collect();
        let numbers = parts.iter().take_while(|&&part| part != "*").count();
        if !(2..=4).contains(&parts.len()) || parts[numbers..].iter().any(|&part| part != "*") {
            return None;
        }
        let mut octets = [0u8; 4];
        for (octet, part) in octets.iter_mut().zip(&parts[..numbers]) {
            *octet = part.parse().ok()?;
        }
        let zeros =
            if numbers == 4 { octets.iter().rev().take_while(|&&it| it == 0).count() } else { 0 };
        IpNet::new(Ipv4Addr::from(octets).into(), 8 * (numbers - zeros) as u8).ok()
    }

    fn parse(text: &str) -> Option<IpNet> {
        // `status` shows addresses with their port, and they get pasted that way.
        let address = text.parse::<SocketAddr>().map(|peer| peer.ip()).ok();
        let address = address.or_else(|| text.parse::<Ipv6Addr>().ok().map(IpAddr::V6));
        let block = address.map(IpNet::from).or_else(|| text.parse().ok());
        let block = block.or_else(|| Self::with_wildcards(text))?.trunc();
        let canonical = block.addr().to_canonical();
        let mapped_bits = block.max_prefix_len() - IpNet::from(canonical).max_prefix_len();
        IpNet::new(canonical, block.prefix_len().checked_sub(mapped_bits)?).ok()
    }
}

impl BanTarget for Network {
    const COMMANDS: &[&str] = &["addip", "banip"];
    const FILE: &str = "banned_ip.cfg";
    const HEADING: &str = "IP";

    fn listed(&self) -> String {
        let is_range = self.0.prefix_len() < self.0.max_prefix_len();
        if is_range { self.0.to_string() } else { self.to_string() }
    }
}

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).map(Self).ok_or_else(|| {
            format!("\"{text}\" is not an address such as 192.0.2.7, 192.0.2.* or 192.0.2.0/24")
        })
    }
}

/// Leaves the length out wherever the address alone reads back the same, as srcds would write it.
impl Display for Network {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.0.addr().to_string();
        if address.parse() == Ok(*self) { address.fmt(out) } else { self.0.to_string().fmt(out) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_id_names_the_same_account() {
        for id in ["[U:1:7]", "u:1:7", "STEAM_0:1:3", "steam_1:1:3", "76561197960265735"] {
            assert_eq!(id.parse(), Ok(Account(7)), "{id}");
        }
        for id in ["", "7", "[U:1:4294967296]", "[G:1:7]", "STEAM_0:2:3", "STEAM_ID_LAN", "[U:1:7"]
        {
            assert!(id.parse::<Account>().is_err(), "{id}");
        }
        assert!(format!("STEAM_0:1:{}", u64::MAX).parse::<Account>().is_err());
    }

    #[test]
    fn addresses_read_as_their_block_and_are_written_so_that_they_read_back() {
        for (text, block, written) in [
            ("203.0.113.57", "203.0.113.57/32", "203.0.113.57"),
            ("203.0.113.57:27005", "203.0.113.57/32", "203.0.113.57"),
            ("203.000.113.057", "203.0.113.57/32", "203.0.113.57"),
            ("203.0.113.0", "203.0.113.0/24", "203.0.113.0"),
            ("203.0.113.0:27005", "203.0.113.0/32", "203.0.113.0/32"),
            ("203.0.113", "203.0.113.0/24", "203.0.113.0"),
            ("203.0.*.*", "203.0.0.0/16", "203.0.0.0/16"),
            ("10.0.0.0", "10.0.0.0/8", "10.0.0.0"),
            ("10.0.0.5", "10.0.0.5/32", "10.0.0.5"),
            ("10.1.2.3/12", "10.0.0.0/12", "10.0.0.0/12"),
            ("::ffff:10.0.0.5", "10.0.0.5/32", "10.0.0.5"),
            ("2001:db8::1", "2001:db8::1/128", "2001:db8::1"),
            ("2001:db8::/32", "2001:db8::/32", "2001:db8::/32"),
        ] {
            let network: Network = text.parse().unwrap();
            assert_eq!(network.block().to_string(), block, "{text}");
            assert_eq!(network.to_string(), written, "{text}");
            assert_eq!(written.parse(), Ok(network));
        }
        for text in ["", "1.2.3.4.5", "1.2.3.256", "1.*.3.4", "1.2.3.4/33", "example.org", "1..2"] {
            assert!(text.parse::<Network>().is_err(), "{text}");
        }
    }
}
