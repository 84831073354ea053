//! A virtual server, library clients, and the network between them.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use headwater::client::{Client, Config, Encryption, MAX_DATAGRAM_BYTES};

use crate::virtual_link::{LinkConditions, VirtualLink};
use crate::virtual_server::{Datagram, TICK, VirtualServer};

/// The `n`th client's address. Each has a source prefix of its own.
pub fn address(n: usize) -> SocketAddr {
    (Ipv4Addr::from_bits(0x0A00_0001 + n as u32), 1024 + (n % 60_000) as u16).into()
}

/// The settings of a client that does not seal.
pub fn plain(name: impl Into<String>) -> Config {
    let mut config = Config::new(name);
    config.encryption = Encryption::Off;
    config
}

pub struct VirtualMatch {
    pub server: VirtualServer,
    pub clients: BTreeMap<SocketAddr, Client>,
    pub uplink: VirtualLink,
    pub downlink: VirtualLink,
    /// What the server sent in the last tick to addresses without a library client.
    pub unclaimed: Vec<Datagram>,
    /// For the addresses put here: all that the server has sent them, lost or not.
    pub taps: BTreeMap<SocketAddr, Vec<Vec<u8>>>,
    /// While set, time passes and the gates run, but no shard does.
    pub stalled: bool,
    /// Of the datagrams that the server sends in one tick, only this many get through.
    pub burst_limit: usize,
    connections: u64,
}

impl VirtualMatch {
    pub fn new(server: VirtualServer, seed: u64, conditions: LinkConditions) -> Self {
        let [uplink, downlink] =
            [seed, !seed].map(|seed| VirtualLink::new(seed, conditions.clone()));
        Self {
            server,
            clients: BTreeMap::new(),
            uplink,
            downlink,
            unclaimed: Vec::new(),
            taps: BTreeMap::new(),
            stalled: false,
            burst_limit: usize::MAX,
            connections: 0,
        }
    }

    /// Starts a client, in place of any that has the address.
    pub fn connect(&mut self, address: SocketAddr, mut config: Config) {
        self.connections += 1;
        config.seed = Some(self.connections);
        self.clients.insert(address, Client::new(config));
    }

    /// Connects `player0` and so on, at [`address`] 0 and so on, and waits until all are in.
    pub fn fill(&mut self, count: usize) {
        (0..count).for_each(|n| self.connect(address(n), Config::new(format!("player{n}"))));
        self.run_until(|game| game.clients.values().all(Client::is_in_game));
    }

    /// The same without sealing, for a test that reads or forges datagrams.
    pub fn fill_plain(&mut self, count: usize) {
        (0..count).for_each(|n| self.connect(address(n), plain(format!("player{n}"))));
        self.run_until(|game| game.clients.values().all(Client::is_in_game));
    }

    pub fn client(&mut self, n: usize) -> &mut Client {
        self.clients.get_mut(&address(n)).expect("a client at that address")
    }

    /// Clients send, the server ticks, and clients receive. Queue commands before it.
    pub fn tick(&mut self) {
        let mut packet = [0; MAX_DATAGRAM_BYTES];
        for (&address, client) in &mut self.clients {
            if let Some(length) = client.poll_transmit(self.server.now, &mut packet) {
                self.uplink.send(self.server.now, address, packet[..length].to_vec());
            }
        }
        while let Some((from, datagram)) = self.uplink.poll(self.server.now + TICK) {
            self.server.receive(from, &datagram);
        }
        let sent = if self.stalled { self.server.stall() } else { self.server.tick() };
        for (to, datagram) in sent.into_iter().take(self.burst_limit) {
            self.taps.entry(to).and_modify(|tap| tap.push(datagram.clone()));
            self.downlink.send(self.server.now, to, datagram);
        }
        self.unclaimed.clear();
        while let Some((to, datagram)) = self.downlink.poll(self.server.now) {
            match self.clients.get_mut(&to) {
                Some(client) => client.handle_datagram(self.server.now, &datagram),
                None => self.unclaimed.push((to, datagram)),
            }
        }
    }

    pub fn run_for(&mut self, span: Duration) {
        (0..span.as_nanos() / TICK.as_nanos()).for_each(|_| self.tick());
    }

    /// Fails the test after five virtual minutes.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = self.server.now + Duration::from_secs(300);
        while !done(self) {
            let fallen = self.clients.values().find_map(Client::disconnect_reason);
            assert!(self.server.now < deadline, "it never happened; a client says: {fallen:?}");
            self.tick();
        }
    }
}
