//! A short match between our own client and server, recorded for seeds.

use std::io::{Read, Seek};
use std::net::SocketAddr;

use glam::vec3;
use headwater::client::{Client, Config, MAX_DATAGRAM_BYTES, UserCommand, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::Reply;
use headwater_testkit::gate_rig::peer;
use headwater_testkit::virtual_server::{Datagram, VirtualServer};

use crate::endpoint::Endpoint;

pub fn server() -> VirtualServer {
    VirtualServer::start(rules_of(Deathmatch::default()), (1, 1), 4, &[])
}

pub fn config(seed: u32) -> Config {
    let mut config = Config::new(format!("player {seed}"));
    config.encryption = headwater_client::Encryption::Off;
    config.seed = Some(seed.into());
    config
}

/// Runs, turns and fires both weapons.
pub fn command(now: Time) -> UserCommand {
    let millis = (now.as_nanos() / 1_000_000) as u32;
    UserCommand {
        angles: vec3(30.0, millis as f32 / 10.0, 0.0),
        movement: vec3(400.0, 0.0, 0.0),
        buttons: [buttons::ATTACK2, buttons::ATTACK, buttons::JUMP][millis as usize / 100 % 3],
        ..UserCommand::default()
    }
}

/// An honest player.
pub struct Player {
    pub client: Client,
    pub address: SocketAddr,
}

impl Player {
    pub fn new(number: u32) -> Self {
        Self { client: Client::new(config(number)), address: peer(number) }
    }

    /// Sends this tick's packet, and returns it.
    pub fn speak(&mut self, server: &mut VirtualServer) -> Option<Vec<u8>> {
        self.client.queue_command(server.now, command(server.now));
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        let length = self.client.poll_transmit(server.now, &mut buffer)?;
        server.receive(self.address, &buffer[..length]);
        Some(buffer[..length].to_vec())
    }

    pub fn listen(&mut self, now: Time, sent: &[Datagram]) {
        addressed_to(self.address, sent).for_each(|bytes| self.client.handle_datagram(now, bytes));
    }
}

pub fn addressed_to(address: SocketAddr, sent: &[Datagram]) -> impl Iterator<Item = &Vec<u8>> {
    sent.iter().filter(move |(to, _)| *to == address).map(|(_, bytes)| bytes)
}

/// All that passed between the server and one of three players.
pub struct Recording {
    pub from_client: Vec<(u8, Vec<u8>)>,
    pub from_server: Vec<(u8, Vec<u8>)>,
    pub demo: Vec<u8>,
}

/// Sign-on, then `ticks` of play with some chat.
pub fn record(ticks: u32) -> Recording {
    let mut server = server();
    // So that one of the others is in the distant layer.
    server.command("sv_viewsize 1");
    let (mut subject, mut others) = (Player::new(1), [2, 3].map(Player::new));
    let mut recording =
        Recording { from_client: Vec::new(), from_server: Vec::new(), demo: Vec::new() };
    let mut demo = tempfile::tempfile().unwrap();
    subject.client.record(demo.try_clone().unwrap());
    let mut taps: Option<[Endpoint; 2]> = None;
    let mut played = 0;
    while played < ticks {
        assert!(subject.client.disconnect_reason().is_none() && server.now.as_nanos() < 1 << 33);
        played += u32::from(subject.client.is_in_game());
        if played == 4 {
            subject.client.send_command("say hello").unwrap();
            subject.client.set_user_info("name", "another").unwrap();
        }
        let spoken = subject.speak(&mut server);
        others.iter_mut().for_each(|other| drop(other.speak(&mut server)));
        let sent = server.tick();
        if let (Some([up, _]), Some(spoken)) = (&mut taps, spoken) {
            recording.from_client.extend(up.receive(server.now, &spoken));
        }
        for datagram in addressed_to(subject.address, &sent) {
            if let Some(Reply::Challenge { server_challenge, .. }) = Reply::parse(datagram) {
                taps = Some([(); 2].map(|()| Endpoint::new(server.now, server_challenge)));
            } else if let Some([_, down]) = &mut taps {
                recording.from_server.extend(down.receive(server.now, datagram));
            }
        }
        subject.listen(server.now, &sent);
        others.iter_mut().for_each(|other| other.listen(server.now, &sent));
    }
    subject.client.stop_recording().unwrap().unwrap();
    demo.rewind().unwrap();
    demo.read_to_end(&mut recording.demo).unwrap();
    recording
}
