//! The network of a match: it delays datagrams, and loses none.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};

use headwater_udp::Path;

use crate::server::outbox::Outbox;
use crate::server::stats::Bottleneck;

const FIRST_ADDRESS: u32 = Ipv4Addr::new(10, 0, 0, 1).to_bits();

/// Each client has an address of its own, so that no limit for one address applies.
pub fn address_of(client: usize) -> SocketAddr {
    (Ipv4Addr::from_bits(FIRST_ADDRESS + client as u32), 27005).into()
}

/// The number of the client that sends or gets them, and the bytes.
type Datagram = (usize, Vec<u8>);

/// One direction: the datagrams of each tick that are still on their way.
pub struct Link(VecDeque<Vec<Datagram>>);

impl Link {
    pub fn new(delay_ticks: usize) -> Self {
        Self(vec![Vec::new(); delay_ticks + 1].into())
    }

    pub fn push(&mut self, client: SocketAddr, datagram: &[u8]) {
        if let (SocketAddr::V4(client), Some(newest)) = (client, self.0.back_mut()) {
            newest.push(((client.ip().to_bits() - FIRST_ADDRESS) as usize, datagram.to_vec()));
        }
    }

    /// Lets a tick pass, and returns what arrives.
    pub fn advance(&mut self) -> Vec<Datagram> {
        self.0.push_back(Vec::new());
        self.0.pop_front().unwrap_or_default()
    }
}

impl Outbox for Link {
    fn send(&mut self, path: &Path, datagram: &[u8]) {
        self.push(path.peer(), datagram);
    }

    fn bottleneck(&self) -> Option<Bottleneck> {
        None
    }
}
