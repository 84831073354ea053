//! Puts a server's port on a device with AF_XDP.

use std::net::IpAddr;

use headwater_udp::socket::Port;
use headwater_udp::steering::steer_by_source;
use headwater_udp::xdp::{self, Config, Device, Interface, Steering};

use super::Error;
use super::layout::ThreadLayout;

/// `interface` is the value of `-interface`. The port's sockets stay in use beside the device.
pub fn open(port: &Port, interface: Option<&str>, layout: &ThreadLayout) -> Result<Device, Error> {
    let unavailable = |error: xdp::Error| Error::XdpUnavailable(error.to_string());
    let ip = port.address.ip();
    let interface = match interface {
        Some(name) => Interface::named(name),
        None if ip.is_unspecified() => {
            let cure = "it needs a device. Name one with -interface, or give its address with -ip";
            return Err(Error::XdpUnavailable(cure.to_owned()));
        }
        None => Interface::with_address(ip),
    };
    let interface = interface.map_err(unavailable)?;
    // The IPv6 wildcard takes IPv4 as well.
    let is_served = |address: &&IpAddr| ip.is_ipv6() || address.is_ipv4();
    let addresses: Vec<_> = match ip.is_unspecified() {
        true => interface.addresses.iter().filter(is_served).map(|&it| it..=it).collect(),
        false => vec![ip..=ip],
    };
    steer_by_source(&port.udp).map_err(Error::system("share the port among the reactors"))?;
    let config = Config {
        interface: &interface,
        addresses: &addresses,
        steering: Steering::BySource { port: port.address.port(), receivers: layout.reactors },
        senders: &vec![port.address; layout.shards + layout.reactors],
        receive_frames: xdp::RECEIVE_FRAMES,
        stamps_arrivals: false,
    };
    Device::open(&config).map_err(unavailable)
}
