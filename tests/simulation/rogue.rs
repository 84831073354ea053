//! A client that signs on properly, and then sends whatever a test wants.

use std::net::SocketAddr;

use headwater_client::unstable::{Handshake, Login};
use headwater_protocol::channel::{ALL_FRAGMENTS, Channel, Limits, Scratch};
use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::message::{NetMessage, ServerMessage, SignonState, Tick};
use headwater_testkit::virtual_match::VirtualMatch;

pub const NAME: &str = "rogue";

pub struct Rogue {
    pub address: SocketAddr,
    pub challenge: u32,
    pub channel: Channel,
    pub state: SignonState,
    /// The last step of the sign-on that it will answer.
    pub furthest: SignonState,
    /// Each snapshot's tick, and the tick that it was a delta from.
    pub snapshots: Vec<(i32, Option<i32>)>,
    /// The id of each game event.
    pub events: Vec<u16>,
    pub refused_files: usize,
    pub parting: Option<String>,
    spawn_count: i32,
    scratch: Scratch,
}

impl Rogue {
    /// Gets a slot, and sends nothing more.
    pub fn connect(game: &mut VirtualMatch, address: SocketAddr) -> Self {
        Self::connect_at_rate(game, address, Some("66"))
    }

    /// With this `cl_updaterate`, or with none.
    pub fn connect_at_rate(
        game: &mut VirtualMatch,
        address: SocketAddr,
        rate: Option<&str>,
    ) -> Self {
        let mut handshake = Handshake::new(Login { name: NAME.into(), ..Login::default() }, 1);
        let mut request = Vec::new();
        let challenge = loop {
            if handshake.poll_transmit(game.server.now, &mut request).unwrap() {
                game.server.receive(address, &request);
            }
            game.tick();
            let mut replies = game.unclaimed.iter().filter(|(to, _)| *to == address);
            if let Some(challenge) =
                replies.find_map(|(_, it)| handshake.handle_datagram(it).unwrap())
            {
                break challenge;
            }
        };
        let limits = Limits { backlog: usize::MAX / 8, ..Limits::CLIENT };
        let mut rogue = Self {
            address,
            challenge,
            channel: Channel::new(game.server.now, challenge, limits),
            state: SignonState::Challenge,
            furthest: SignonState::Full,
            snapshots: Vec::new(),
            events: Vec::new(),
            refused_files: 0,
            parting: None,
            spawn_count: -1,
            scratch: Scratch::default(),
        };
        if let Some(rate) = rate {
            rogue.queue(&NetMessage::SetConVar(vec![("cl_updaterate".into(), rate.into())]));
        }
        rogue.enter(SignonState::Connected);
        rogue
    }

    pub fn join(game: &mut VirtualMatch, address: SocketAddr) -> Self {
        let mut rogue = Self::connect(game, address);
        (0..40).for_each(|_| rogue.behave(game));
        assert_eq!(rogue.state, SignonState::Full);
        rogue
    }

    pub fn queue(&mut self, message: &NetMessage<'_>) {
        self.channel.queue_reliable(|writer| message.write(writer)).unwrap();
    }

    /// Sends a packet with whatever `write` adds, straight to the gate.
    pub fn send(&mut self, game: &mut VirtualMatch, write: impl FnOnce(&mut BitWriter<'_>)) {
        let mut packet = [0; 4000];
        let mut writer = BitWriter::new(&mut packet);
        self.channel.begin_packet(game.server.now, &mut writer, ALL_FRAGMENTS);
        write(&mut writer);
        let length = writer.finish().unwrap();
        self.channel.end_packet(&mut packet[..length]);
        game.server.receive(self.address, &packet[..length]);
    }

    /// Acknowledges the latest snapshot, and lets a tick pass.
    pub fn behave(&mut self, game: &mut VirtualMatch) {
        let ack = self.snapshots.last().map_or(-1, |&(tick, _)| tick);
        self.send(game, |writer| Tick::new(ack).write(writer));
        self.tick(game);
    }

    /// Lets a tick pass, and reads what came.
    pub fn tick(&mut self, game: &mut VirtualMatch) {
        game.tick();
        let (mut scratch, address) = (std::mem::take(&mut self.scratch), self.address);
        for (_, datagram) in game.unclaimed.iter().filter(|(to, _)| *to == address) {
            if let Ok(packet) = self.channel.receive(game.server.now, datagram, &mut scratch) {
                self.read(BitReader::new(packet.reliable.unwrap_or_default()));
                self.read(packet.unreliable);
            }
        }
        self.scratch = scratch;
    }

    fn read(&mut self, mut messages: BitReader<'_>) {
        let mut tick = 0;
        while let Some(message) = ServerMessage::read(&mut messages).unwrap() {
            match message {
                ServerMessage::Net(NetMessage::Tick(it)) => tick = it.tick,
                ServerMessage::Net(NetMessage::Disconnect(reason)) => {
                    self.parting = Some(reason.into())
                }
                ServerMessage::Net(NetMessage::File { request: false, .. }) => {
                    self.refused_files += 1
                }
                ServerMessage::Net(NetMessage::SignonState { state, spawn_count }) => {
                    self.spawn_count = spawn_count;
                    self.enter(state);
                }
                ServerMessage::GameEvent(mut body) => {
                    self.events.push(body.read_bits(9).unwrap() as u16)
                }
                ServerMessage::PacketEntities(entities) => {
                    self.snapshots.push((tick, entities.from_tick));
                    if self.state == SignonState::Spawn {
                        self.enter(SignonState::Full);
                    }
                }
                _ => {}
            }
        }
    }

    fn enter(&mut self, state: SignonState) {
        if state as u8 <= self.furthest as u8 {
            self.state = state;
            self.queue(&NetMessage::SignonState { state, spawn_count: self.spawn_count });
        }
    }
}
