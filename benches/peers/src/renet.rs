//! renet over its netcode transport: one unreliable channel, large socket buffers, one wake-up a
//! tick. Its encryption and its separate ack datagrams cannot be turned off.

use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::Result;
use renet::{Bytes, ChannelConfig, ConnectionConfig, RenetClient, RenetServer, SendType};
use renet_netcode::{
    ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication,
    ServerConfig,
};
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::{Generator, Load, Server, Tally, native};

const CHANNEL: u8 = 0;
/// Roughly, since sequence numbers vary in length: netcode's 19 and renet's 8.
const HEADER_BYTES: u32 = 27;

fn config() -> ConnectionConfig {
    let channels = vec![ChannelConfig {
        channel_id: CHANNEL,
        max_memory_usage_bytes: 1 << 20,
        send_type: SendType::Unreliable,
    }];
    ConnectionConfig {
        server_channels_config: channels.clone(),
        client_channels_config: channels,
        ..ConnectionConfig::default()
    }
}

fn payload(datagram_bytes: u32) -> Vec<u8> {
    vec![0; (datagram_bytes - HEADER_BYTES) as usize]
}

fn lap(since: &mut Instant) -> Duration {
    let now = Instant::now();
    now - std::mem::replace(since, now)
}

struct Host {
    server: RenetServer,
    transport: NetcodeServerTransport,
    updated: Instant,
    load: Load,
    commands: u64,
}

pub fn listen(load: Load) -> Result<(Box<dyn Server>, u16)> {
    let socket = UdpSocket::bind((load.server_ip(), 0))?;
    native::tune_socket(socket.as_fd());
    let address = socket.local_addr()?;
    let netcode = ServerConfig {
        current_time: Duration::ZERO,
        max_clients: load.clients as usize,
        protocol_id: 0,
        public_addresses: vec![address],
        authentication: ServerAuthentication::Unsecure,
    };
    let transport = NetcodeServerTransport::new(netcode, socket)?;
    let server = RenetServer::new(config());
    let host = Host { server, transport, updated: Instant::now(), load, commands: 0 };
    Ok((Box::new(host), address.port()))
}

impl Server for Host {
    fn tick(&mut self) -> Result<()> {
        let elapsed = lap(&mut self.updated);
        self.server.update(elapsed);
        self.transport.update(elapsed, &mut self.server)?;
        while self.server.get_event().is_some() {}
        for client in self.server.clients_id() {
            while let Some(command) = self.server.receive_message(client, CHANNEL) {
                let is_whole = command.len() as u32 + HEADER_BYTES == self.load.command_bytes;
                self.commands += u64::from(is_whole);
            }
        }
        let mut snapshot = payload(self.load.snapshot_bytes);
        snapshot[..8].copy_from_slice(&self.commands.to_le_bytes());
        self.server.broadcast_message(CHANNEL, snapshot);
        self.transport.send_packets(&mut self.server);
        Ok(())
    }
}

struct Clients {
    clients: Vec<(RenetClient, NetcodeClientTransport, Instant)>,
    command: Bytes,
    load: Load,
}

/// netcode tells clients apart by address, so each has a socket.
pub fn connect(load: Load, port: u16) -> Result<Box<dyn Generator>> {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files)?;
    let client = |client_id| {
        let server_addr = (load.server_ip(), port).into();
        let login = ClientAuthentication::Unsecure {
            protocol_id: 0,
            client_id,
            server_addr,
            user_data: None,
        };
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        let transport = NetcodeClientTransport::new(Duration::ZERO, login, socket)?;
        Ok((RenetClient::new(config()), transport, Instant::now()))
    };
    let clients = (0..load.clients.into()).map(client).collect::<Result<_>>()?;
    Ok(Box::new(Clients { clients, command: payload(load.command_bytes).into(), load }))
}

impl Generator for Clients {
    fn exchange(&mut self, clients: Range<u32>, tally: &mut Tally) -> Result<()> {
        let clients = &mut self.clients[clients.start as usize..clients.end as usize];
        for (client, transport, updated) in clients {
            let elapsed = lap(updated);
            client.update(elapsed);
            transport.update(elapsed, client)?;
            while let Some(snapshot) = client.receive_message(CHANNEL) {
                if snapshot.len() as u32 + HEADER_BYTES == self.load.snapshot_bytes {
                    let commands = u64::from_le_bytes(snapshot[..8].try_into()?);
                    tally.commands = tally.commands.max(commands);
                    tally.snapshots += 1;
                }
            }
            if client.is_connected() {
                client.send_message(CHANNEL, self.command.clone());
                transport.send_packets(client)?;
            }
        }
        Ok(())
    }
}
