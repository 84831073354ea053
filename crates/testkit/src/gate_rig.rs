//! Gates with nothing behind them but the shards' ends of the queues.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use headwater::unstable::server::{
    AddressRule, Admitting, Arrival, ConnectionId, Gate, GateSettings, GateStats, Handshaker, Join,
    Leave, Outbox, ServerKey, ShardLinks, Shared, connect_links, open_gates,
};
use headwater_protocol::seal::KeyPair;
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{Connect, Credential, Reply, Request};
use headwater_udp::Path;

pub const CD_KEY: &[u8] = b"0123456789abcdef0123456789abcdef";

/// The date, in seconds since 1970, at which virtual clocks start.
pub const START_DATE: u64 = 1_800_000_000;

pub fn server_key() -> ServerKey {
    ServerKey { pair: KeyPair::from_secret([9; 32]), is_temporary: false }
}

/// Has it do all that waits.
pub fn run_handshaker(handshaker: &mut Handshaker, now: Time) {
    let date = Duration::from_secs(START_DATE) + (now - Time::ZERO);
    handshaker.settle(now, date);
    while handshaker.shake_hands(now, date).is_some() {}
}

/// The `n`th of many addresses, in a range that is reserved and is not a private one.
pub fn peer(n: u32) -> SocketAddr {
    (Ipv4Addr::from_bits(240 << 24 | n), 27005).into()
}

pub fn encode(request: Request<'_>) -> Vec<u8> {
    let mut packet = Vec::new();
    request.write(&mut packet);
    packet
}

/// `datagram` behind a PROXY protocol v2 header that names `client`, built from the specification.
pub fn proxy_header(client: SocketAddr, datagram: &[u8]) -> Vec<u8> {
    let (family_and_length, address) = match client.ip() {
        IpAddr::V4(ip) => ([0x12, 0, 12], ip.octets().to_vec()),
        IpAddr::V6(ip) => ([0x22, 0, 36], ip.octets().to_vec()),
    };
    let head = [&b"\r\n\r\n\0\r\nQUIT\n\x21"[..], &family_and_length].concat();
    let (destination, ports) = (vec![0; address.len()], [client.port().to_be_bytes(), [0; 2]]);
    [&head, &address, &destination, ports.as_flattened(), datagram].concat()
}

pub struct GateRig {
    pub gates: Vec<Gate>,
    pub handshaker: Handshaker,
    pub shards: Vec<ShardLinks>,
    pub now: Time,
    pub sent: Sent,
    shared: Arc<Shared>,
    settings: Arc<ArcSwap<GateSettings>>,
}

#[derive(Default)]
pub struct Sent {
    pub datagrams: Vec<(SocketAddr, Vec<u8>)>,
}

impl Outbox for Sent {
    fn send(&mut self, path: &Path, datagram: &[u8]) {
        self.datagrams.push((path.peer(), datagram.to_vec()));
    }
}

impl GateRig {
    pub fn new(max_players: usize) -> Self {
        Self::with_threads(max_players, 1, 1)
    }

    pub fn with_threads(max_players: usize, gates: usize, shards: usize) -> Self {
        let (tick, key) = (Duration::from_millis(15), server_key().pair.public());
        let shared = Arc::new(Shared::new(max_players, tick, (gates, shards), key));
        let (gate_links, shards, _) = connect_links(gates, shards, shared.slot_count());
        let (gates, handshaker, settings) = open_gates(&shared, gate_links, [7; 16], server_key());
        let front = Self {
            gates,
            handshaker,
            shards,
            now: Time::ZERO,
            sent: Sent::default(),
            shared,
            settings,
        };
        front.set(|settings| settings.admitting = Admitting::Everybody);
        front
    }

    pub fn set(&self, change: impl FnOnce(&mut GateSettings)) {
        let mut settings = GateSettings::clone(&self.settings.load());
        change(&mut settings);
        self.settings.store(Arc::new(settings));
    }

    /// Believes the PROXY headers of this IPv4 address alone.
    pub fn trust_proxy(&self, proxy: SocketAddr) {
        let rule = AddressRule::new(proxy.ip(), Ipv4Addr::BROADCAST.into());
        self.set(|settings| settings.proxies = Arc::new(rule.into_iter().collect()));
    }

    pub fn stats(&self) -> &GateStats {
        &self.shared.stats.gates[0]
    }

    pub fn set_overloaded(&self) {
        self.shared.stats.shards[0].overloaded.set(1);
    }

    pub fn receive(&mut self, peer: SocketAddr, datagram: &[u8]) {
        self.gates[0].receive(self.now, &Path::to(peer), datagram);
    }

    /// Everything that the gate has to send.
    pub fn flush(&mut self) -> Vec<(SocketAddr, Vec<u8>)> {
        while self.gates[0].flush(self.now, &mut self.sent) {}
        run_handshaker(&mut self.handshaker, self.now);
        while self.gates[0].flush(self.now, &mut self.sent) {}
        std::mem::take(&mut self.sent.datagrams)
    }

    pub fn ask(&mut self, peer: SocketAddr, datagram: &[u8]) -> Vec<Vec<u8>> {
        self.receive(peer, datagram);
        self.flush().into_iter().filter(|(to, _)| *to == peer).map(|(_, reply)| reply).collect()
    }

    /// Fetches a challenge, and returns a connect that would pass.
    pub fn prepare(&mut self, peer: SocketAddr, client_challenge: u32) -> Connect<'static> {
        let replies = self.ask(peer, &encode(Request::Challenge { client_challenge }));
        let Some(Reply::Challenge { server_challenge, .. }) = Reply::parse(&replies[0]) else {
            panic!("not a challenge: {replies:?}");
        };
        Connect {
            protocol: 24,
            server_challenge,
            client_challenge,
            name: b"player",
            password: b"",
            version: b"1.10",
            credential: Credential::CdKey(CD_KEY),
            is_spectator: false,
        }
    }

    /// "accepted", "ignored", or the reason without the prefix of a token.
    pub fn connect(&mut self, peer: SocketAddr, connect: Connect<'_>) -> String {
        match self.ask(peer, &encode(Request::Connect(connect))).first().map(|r| Reply::parse(r)) {
            None => "ignored".to_owned(),
            Some(Some(Reply::Accept { .. })) => "accepted".to_owned(),
            Some(Some(Reply::Reject { reason, .. })) => {
                String::from_utf8_lossy(reason).replace("#GameUI_ServerReject", "")
            }
            Some(other) => panic!("not a verdict: {other:?}"),
        }
    }

    pub fn try_join(&mut self, peer: SocketAddr, client_challenge: u32) -> String {
        let connect = self.prepare(peer, client_challenge);
        self.connect(peer, connect)
    }

    pub fn join(&mut self, peer: SocketAddr, client_challenge: u32) -> Join {
        assert_eq!(self.try_join(peer, client_challenge), "accepted");
        match self.arrivals().pop() {
            Some(Arrival::Join(join)) => *join,
            other => panic!("not a join: {other:?}"),
        }
    }

    pub fn arrivals(&self) -> Vec<Arrival> {
        self.shards.iter().flat_map(|shard| shard.arrivals.try_iter()).collect()
    }

    pub fn leave(&self, join: &Join) {
        let Join { connection, peer, profile, gate, .. } = join;
        let leave = Leave { connection: *connection, peer: peer.key(), user_id: profile.user_id };
        self.shards[0].leaves[*gate].try_send(leave).unwrap();
    }

    /// Whose datagrams have reached the shards.
    pub fn forwarded(&mut self) -> Vec<ConnectionId> {
        self.flush();
        let mut connections = Vec::new();
        for shard in &self.shards {
            for mut batch in shard.batches.try_iter() {
                connections.extend(batch.datagrams().map(|(connection, ..)| connection));
                batch.clear();
                shard.spent[batch.gate()].try_send(batch).unwrap();
            }
        }
        connections
    }
}
