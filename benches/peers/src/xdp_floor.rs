//! No protocol at all: Headwater's AF_XDP rings, with one wake-up a tick.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};
use headwater_udp::Path;
use headwater_udp::queue::SEND_BATCH;
use headwater_udp::transmit::Sent;
use headwater_udp::xdp::{Config, Device, Interface, RECEIVE_FRAMES, Receiver, Sender, Steering};

use crate::{Generator, Load, Server, Tally};

struct Rings {
    /// Keeps the port, and sends until the peer's MAC address is known.
    socket: UdpSocket,
    _device: Device,
    receiver: Receiver,
    sender: Sender,
}

impl Rings {
    fn open(socket: UdpSocket) -> Result<Self> {
        let own = socket.local_addr()?;
        let device = Device::open(&Config {
            interface: &Interface::with_address(own.ip())?,
            addresses: &[own.ip()..=own.ip()],
            steering: Steering::BySource { port: own.port(), receivers: 1 },
            senders: &[own],
            receive_frames: RECEIVE_FRAMES,
            stamps_arrivals: false,
        })?;
        let rings = device.take_receiver(0).zip(device.take_sender(0));
        let (receiver, sender) = rings.context("the device has no rings")?;
        Ok(Self { socket, _device: device, receiver, sender })
    }

    /// Hands over the datagrams of `len` bytes, by their first eight.
    fn receive(&mut self, len: u32, mut take: impl FnMut(&Path, u64)) {
        let mut more = true;
        while more {
            let reaped = self.receiver.receive(|datagram, _| {
                if let Some(&head) = datagram.payload.first_chunk()
                    && datagram.payload.len() == len as usize
                {
                    take(&datagram.path, u64::from_le_bytes(head));
                }
            });
            more = reaped.more;
        }
    }

    /// Sends `payload` along each path, with a number as its first eight bytes.
    fn send<'a>(&mut self, payload: &mut [u8], to: impl Iterator<Item = (&'a Path, u64)>) {
        let mut to = to.peekable();
        while to.peek().is_some() {
            for (path, head) in to.by_ref().take(SEND_BATCH) {
                payload[..8].copy_from_slice(&head.to_le_bytes());
                self.sender.push(path, payload);
            }
            self.sender.send(&mut Sent::default());
            self.sender.clear();
        }
    }
}

struct Host {
    rings: Rings,
    load: Load,
    /// By the number that a client's commands start with.
    clients: Vec<Option<Path>>,
    snapshot: Vec<u8>,
    commands: u64,
}

pub fn listen(load: Load) -> Result<(Box<dyn Server>, u16)> {
    let rings = Rings::open(UdpSocket::bind((load.server_ip(), 0))?)?;
    let port = rings.socket.local_addr()?.port();
    let (clients, snapshot) = (vec![None; load.clients as _], vec![0; load.snapshot_bytes as _]);
    Ok((Box::new(Host { rings, load, clients, snapshot, commands: 0 }), port))
}

impl Server for Host {
    fn tick(&mut self) -> Result<()> {
        self.rings.receive(self.load.command_bytes, |path, client| {
            if let Some(known) = self.clients.get_mut(client as usize) {
                *known = Some(*path);
                self.commands += 1;
            }
        });
        let to = self.clients.iter().flatten().map(|path| (path, self.commands));
        self.rings.send(&mut self.snapshot, to);
        Ok(())
    }
}

struct Clients {
    rings: Rings,
    load: Load,
    server: Option<Path>,
    command: Vec<u8>,
}

pub fn connect(load: Load, port: u16) -> Result<Box<dyn Generator>> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    socket.connect(SocketAddr::from((load.server_ip(), port)))?;
    let command = vec![0; load.command_bytes as usize];
    Ok(Box::new(Clients { rings: Rings::open(socket)?, load, server: None, command }))
}

impl Generator for Clients {
    fn exchange(&mut self, clients: Range<u32>, tally: &mut Tally) -> Result<()> {
        self.rings.receive(self.load.snapshot_bytes, |path, commands| {
            self.server = Some(*path);
            *tally = Tally { commands, snapshots: tally.snapshots + 1 };
        });
        match &self.server {
            Some(path) => self.rings.send(&mut self.command, clients.map(|it| (path, it.into()))),
            None => _ = self.rings.socket.send(&self.command)?,
        }
        Ok(())
    }
}
