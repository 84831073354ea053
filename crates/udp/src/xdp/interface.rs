//! What the kernel knows about this host's network devices.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::AsRawFd;
use std::{io, mem, ptr};

use socket2::{Domain, Socket, Type};

use super::Error;

/// An Ethernet device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interface {
    /// Such as `eth0`.
    pub name: String,
    /// Its addresses when it was looked up.
    pub addresses: Vec<IpAddr>,
    pub(super) index: u32,
    pub(super) mac: [u8; 6],
    pub(super) mtu: usize,
    pub(super) receive_queues: usize,
    pub(super) transmit_queues: usize,
    /// Those of all devices.
    pub(super) host_addresses: Vec<IpAddr>,
}

/// One entry of `getifaddrs`.
enum Entry {
    Link { index: u32, mac: Option<[u8; 6]>, is_up: bool },
    Address(IpAddr),
}

impl Interface {
    /// The device of this name.
    pub fn named(name: &str) -> Result<Self, Error> {
        let entries = list().map_err(Error::system("list the network devices"))?;
        let own = || entries.iter().filter(|(device, _)| device == name).map(|(_, entry)| entry);
        let link = own().find_map(|entry| match *entry {
            Entry::Link { index, mac, is_up } => Some((index, mac, is_up)),
            Entry::Address(_) => None,
        });
        let (index, mac, is_up) = link.ok_or_else(|| Error::NoDevice(name.to_owned()))?;
        let mac = mac.ok_or_else(|| Error::NotEthernet(name.to_owned()))?;
        if !is_up {
            return Err(Error::Down(name.to_owned()));
        }
        let (mtu, receive_queues, transmit_queues) =
            sizes(name).map_err(Error::system("ask for the device's MTU"))?;
        Ok(Self {
            name: name.to_owned(),
            addresses: own().filter_map(Entry::address).collect(),
            index,
            mac,
            mtu,
            receive_queues,
            transmit_queues,
            host_addresses: entries.iter().filter_map(|(_, entry)| entry.address()).collect(),
        })
    }

    /// The device that has `address`.
    pub fn with_address(address: IpAddr) -> Result<Self, Error> {
        let entries = list().map_err(Error::system("list the network devices"))?;
        let holder = entries.iter().find(|(_, entry)| entry.address() == Some(address));
        Self::named(&holder.ok_or(Error::NoDeviceHas(address))?.0)
    }
}

impl Entry {
    fn address(&self) -> Option<IpAddr> {
        if let Self::Address(address) = *self { Some(address) } else { None }
    }
}

fn list() -> io::Result<Vec<(String, Entry)>> {
    let mut first = ptr::null_mut();
    // SAFETY: the argument is a place for the list.
    if unsafe { libc::getifaddrs(&mut first) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let (mut entries, mut next) = (Vec::new(), first);
    // SAFETY: each link of the list is null or an entry, until the list is freed.
    while let Some(item) = unsafe { next.as_ref() } {
        // SAFETY: the entry is one of `getifaddrs`, whose names are C strings.
        let (label, entry) = unsafe { (CStr::from_ptr(item.ifa_name), read_entry(item)) };
        // An IPv4 address can have a label such as `eth0:1`.
        let name = label.to_string_lossy().split(':').next().unwrap_or_default().to_owned();
        entries.push((name, entry));
        next = item.ifa_next;
    }
    // SAFETY: the list came from `getifaddrs`, and nothing refers to it any more.
    unsafe { libc::freeifaddrs(first) };
    Ok(entries)
}

/// # Safety
///
/// `item` must be an entry of a list from `getifaddrs`.
unsafe fn read_entry(item: &libc::ifaddrs) -> Entry {
    let (address, is_up) = (item.ifa_addr, item.ifa_flags & libc::IFF_UP as u32 != 0);
    // SAFETY: the address is null, or of the type that its family names.
    unsafe {
        match address.as_ref().map(|address| address.sa_family.into()) {
            Some(libc::AF_INET) => {
                let ip = address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr;
                Entry::Address(Ipv4Addr::from(ip.to_ne_bytes()).into())
            }
            Some(libc::AF_INET6) => {
                let ip = address.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr;
                Entry::Address(Ipv6Addr::from(ip).into())
            }
            Some(libc::AF_PACKET) => {
                let link = address.cast::<libc::sockaddr_ll>().read_unaligned();
                let [mac @ .., _, _] = link.sll_addr;
                let mac = (link.sll_hatype == libc::ARPHRD_ETHER).then_some(mac);
                Entry::Link { index: link.sll_ifindex as u32, mac, is_up }
            }
            // A tunnel has no link address at all.
            _ => Entry::Link { index: 0, mac: None, is_up },
        }
    }
}

/// The MTU, and the numbers of receive and transmit queues. `/sys` would describe another network
/// namespace if it was mounted in one.
fn sizes(name: &str) -> io::Result<(usize, usize, usize)> {
    const ETHTOOL_GCHANNELS: u32 = 0x3C;
    let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
    // SAFETY: the struct holds only integers and raw pointers, for which zero is a value.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    let room = request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut();
    room.zip(name.bytes()).for_each(|(to, byte)| *to = byte as _);

    // SAFETY: this request takes an `ifreq`, and sets the MTU in it.
    let mtu = unsafe {
        if libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFMTU as _, &raw mut request) != 0 {
            return Err(io::Error::last_os_error());
        }
        request.ifr_ifru.ifru_mtu
    };
    let mut channels = [ETHTOOL_GCHANNELS, 0, 0, 0, 0, 0, 0, 0, 0];
    request.ifr_ifru.ifru_data = channels.as_mut_ptr().cast();
    // SAFETY: the request points to an `ethtool_channels`, which is nine words. A driver that does
    // not know the command leaves the counts at zero, and is taken to have one queue.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request) };
    let [.., receive, transmit, _, combined] = channels.map(|count| count as usize);
    Ok((mtu as usize, (receive + combined).max(1), (transmit + combined).max(1)))
}
