//! Sets of addresses, for bans and exemptions.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;

/// What per-address limits count by: an IPv4 address, or the /64 that an IPv6 subscriber gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcePrefix(pub u64);

impl SourcePrefix {
    pub fn of(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            // As a prefix this lies in ::/8, which is never assigned.
            IpAddr::V4(address) => 0xFFFF << 32 | u64::from(address.to_bits()),
            IpAddr::V6(address) => (address.to_bits() >> 64) as u64,
        })
    }
}

/// The addresses that equal a given one in the bits of a mask. Those need not be a prefix, since
/// any octet of a ban may be a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressRule {
    is_v6: bool,
    mask: u128,
    masked: u128,
}

impl AddressRule {
    /// `None` if only one of the two is IPv6.
    pub fn new(address: IpAddr, mask: IpAddr) -> Option<Self> {
        (address.is_ipv6() == mask.is_ipv6()).then(|| Self::masked(address, bits(mask)))
    }

    fn masked(address: IpAddr, mask: u128) -> Self {
        // Peers are looked up as IPv4 wherever they can be, so ::ffff:a.b.c.d has to be as well.
        let names_v4 = address.is_ipv4() || mask >> 32 == u128::MAX >> 32;
        let address = if names_v4 { address.to_canonical() } else { address };
        let mask = if address.is_ipv4() { mask & u128::from(u32::MAX) } else { mask };
        Self { is_v6: address.is_ipv6(), mask, masked: bits(address) & mask }
    }

    /// Whether the rule covers `address`.
    pub fn contains(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        address.is_ipv6() == self.is_v6 && bits(address) & self.mask == self.masked
    }
}

impl From<IpNet> for AddressRule {
    fn from(network: IpNet) -> Self {
        Self::masked(network.addr(), bits(network.netmask()))
    }
}

/// A union of rules. A look-up costs one probe for each distinct mask, however many rules there are.
#[derive(Debug, Default)]
pub struct AddressSet {
    /// For IPv4, then for IPv6: each mask, and the masked addresses of its rules.
    families: [Vec<(u128, HashSet<u128>)>; 2],
}

impl AddressSet {
    /// Whether any rule covers `address`.
    #[inline]
    pub fn contains(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let masks = &self.families[usize::from(address.is_ipv6())];
        masks.iter().any(|(mask, members)| members.contains(&(bits(address) & mask)))
    }
}

impl FromIterator<AddressRule> for AddressSet {
    fn from_iter<I: IntoIterator<Item = AddressRule>>(rules: I) -> Self {
        let mut set = Self::default();
        for rule in rules {
            let masks = &mut set.families[usize::from(rule.is_v6)];
            match masks.iter_mut().find(|(mask, _)| *mask == rule.mask) {
                Some((_, members)) => _ = members.insert(rule.masked),
                None => masks.push((rule.mask, HashSet::from_iter([rule.masked]))),
            }
        }
        set
    }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}
