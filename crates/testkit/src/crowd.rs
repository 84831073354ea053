//! Thousands of bots playing the standard load against a virtual server. The server's share of a
//! tick is kept apart from theirs, so that it can be timed and its allocations counted.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use glam::Vec3;
use headwater::client::{
    Config, Encryption, MAX_DATAGRAM_BYTES, SignonState, UserCommand, buttons,
};
use headwater::unstable::server::Outbox;
use headwater_client::unstable::{Bot, BotScratch};
use headwater_udp::Path;

use crate::virtual_server::VirtualServer;

const FIRST_ADDRESS: u32 = 0x0A00_0001;
const SHOT_INTERVAL: Duration = Duration::from_secs(2);
const ROCKET_INTERVAL: Duration = Duration::from_secs(1);

/// How the bots differ from the standard load.
#[derive(Clone, Copy)]
pub struct Habits {
    /// Bots run between points up to this far from `centre`, along each axis.
    pub range: f32,
    pub centre: Vec3,
    pub fire_rockets: bool,
    pub ask_for_distant: bool,
    pub is_sealed: bool,
    /// A datagram to the server takes this many ticks, or one fewer.
    pub delay_ticks: usize,
    /// The share of datagrams that is lost, each way.
    pub loss: f32,
}

impl Habits {
    pub const STANDARD: Self = Self {
        range: 2000.0,
        centre: Vec3::ZERO,
        fire_rockets: false,
        ask_for_distant: false,
        is_sealed: false,
        delay_ticks: 0,
        loss: 0.0,
    };
    /// At 66.67 Hz, a round trip of 75 to 90 ms.
    pub const INTERNET: Self = Self { delay_ticks: 6, loss: 0.01, ..Self::STANDARD };
    pub const ROCKETS: Self = Self { fire_rockets: true, ..Self::STANDARD };
    pub const DISTANT: Self = Self { ask_for_distant: true, ..Self::STANDARD };
    pub const CROWD: Self =
        Self { range: 360.0, centre: Vec3::new(700.0, 0.0, 0.0), ..Self::STANDARD };
}

pub struct Crowd {
    pub server: VirtualServer,
    /// Each is named `bot` and its place here.
    pub bots: Vec<Bot>,
    /// One for each shard.
    pub outboxes: Vec<DatagramBuffer>,
    habits: Habits,
    goals: Vec<Vec3>,
    /// What reaches the server in this tick, and in each of the next.
    inbound: VecDeque<DatagramBuffer>,
    scratch: BotScratch,
    random: fastrand::Rng,
    ticks: usize,
}

impl Crowd {
    /// Joins `count` bots, of which the first `decoding` decode all that they get.
    pub fn gather(server: VirtualServer, count: usize, decoding: usize) -> Self {
        Self::gather_with(server, count, decoding, Habits::STANDARD)
    }

    pub fn gather_with(
        server: VirtualServer,
        count: usize,
        decoding: usize,
        habits: Habits,
    ) -> Self {
        let bot = |n| {
            let mut config = Config::new(format!("bot{n}"));
            config.encryption =
                if habits.is_sealed { Encryption::Required } else { Encryption::Off };
            (config.seed, config.distant) = (Some(n as u64), habits.ask_for_distant);
            if n < decoding { Bot::full(&config) } else { Bot::light(&config) }
        };
        let mut crowd = Self {
            outboxes: server.parts.shards.iter().map(|_| DatagramBuffer::new(count)).collect(),
            server,
            bots: (0..count).map(bot).collect(),
            habits,
            goals: vec![Vec3::ZERO; count],
            inbound: (0..=habits.delay_ticks).map(|_| DatagramBuffer::new(count)).collect(),
            scratch: BotScratch::default(),
            random: fastrand::Rng::with_seed(1),
            ticks: 0,
        };
        (0..count).for_each(|n| crowd.choose_goal(n));
        while crowd.bots.iter().any(|bot| bot.state() != SignonState::Full) {
            let fallen = crowd.bots.iter().find_map(Bot::disconnect_reason);
            assert!(crowd.ticks < 4000 && fallen.is_none(), "not all joined: {fallen:?}");
            crowd.run(1);
        }
        crowd
    }

    pub fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.play();
            self.run_gate();
            self.run_shards();
        }
    }

    /// The bots read their datagrams and send their commands, and the control thread runs a frame.
    pub fn play(&mut self) {
        let now = self.server.now;
        for outbox in &mut self.outboxes {
            for (peer, datagram) in outbox.datagrams() {
                let SocketAddr::V4(peer) = peer else { unreachable!("bots have IPv4 addresses") };
                let bot = &mut self.bots[(peer.ip().to_bits() - FIRST_ADDRESS) as usize];
                if self.random.f32() >= self.habits.loss {
                    bot.handle_datagram(now, datagram, &mut self.scratch);
                }
            }
            outbox.clear();
        }
        self.ticks += 1;
        self.inbound[0].clear();
        self.inbound.rotate_left(1);
        for n in 0..self.bots.len() {
            let command = self.steer(n);
            self.bots[n].queue_command(now, command);
            let buffer = &mut [0; MAX_DATAGRAM_BYTES];
            if let Some(len) = self.bots[n].poll_transmit(now, buffer)
                && self.random.f32() >= self.habits.loss
            {
                let peer = (Ipv4Addr::from_bits(FIRST_ADDRESS + n as u32), 27005).into();
                let delay = self.habits.delay_ticks.saturating_sub(self.random.usize(..2));
                self.inbound[delay].send(&Path::to(peer), &buffer[..len]);
            }
        }
        self.server.now += self.server.interval();
        self.server.parts.control.frame(self.server.now);
        self.server.parts.control.take_output();
    }

    pub fn run_gate(&mut self) {
        for (peer, datagram) in self.inbound[0].datagrams() {
            self.server.receive(peer, datagram);
        }
        crate::gate_rig::run_handshaker(&mut self.server.parts.handshaker, self.server.now);
        for gate in &mut self.server.parts.gates {
            while gate.flush(self.server.now, &mut self.outboxes[0]) {}
        }
    }

    pub fn run_shards(&mut self) {
        let (shards, now) = (&mut self.server.parts.shards, self.server.now);
        for shard in shards.iter_mut() {
            shard.receive(now);
            shard.simulate();
        }
        for (shard, outbox) in shards.iter_mut().zip(&mut self.outboxes) {
            shard.index();
            shard.send(now, outbox);
        }
    }

    /// Weaves towards its goal, and takes another on arrival or every few seconds.
    fn steer(&mut self, n: usize) -> UserCommand {
        let way = (self.goals[n] - self.bots[n].viewer().origin).truncate();
        let interval = self.server.interval().as_secs_f32();
        if way.length() < 64.0 || self.random.f32() < interval / 4.5 {
            self.choose_goal(n);
        }
        let weave = 20.0 * ((self.ticks + n) as f32 * interval / 0.3).sin();
        let is_due = |every: Duration| {
            (self.ticks + n).is_multiple_of((every.as_secs_f32() / interval).round() as usize)
        };
        let fires_rocket = self.habits.fire_rockets && is_due(ROCKET_INTERVAL);
        UserCommand {
            angles: Vec3::new(0.0, way.to_angle().to_degrees() + weave, 0.0),
            movement: Vec3::X * 400.0,
            buttons: u32::from(is_due(SHOT_INTERVAL)) * buttons::ATTACK
                + u32::from(fires_rocket) * buttons::ATTACK2,
            ..UserCommand::default()
        }
    }

    fn choose_goal(&mut self, n: usize) {
        let offset = (Vec3::new(self.random.f32(), self.random.f32(), 0.5) - 0.5) * 2.0;
        self.goals[n] = self.habits.centre + offset * self.habits.range;
    }
}

/// Datagrams stored end to end. It is allocated large enough never to grow during a tick.
pub struct DatagramBuffer {
    bytes: Vec<u8>,
    /// Each datagram's peer and length.
    entries: Vec<(SocketAddr, usize)>,
}

impl DatagramBuffer {
    fn new(clients: usize) -> Self {
        let (bytes, entries) =
            (Vec::with_capacity(clients * 4096), Vec::with_capacity(clients * 8));
        Self { bytes, entries }
    }

    pub fn datagrams(&self) -> impl Iterator<Item = (SocketAddr, &[u8])> {
        let mut rest = self.bytes.as_slice();
        self.entries
            .iter()
            .map(move |&(peer, len)| (peer, rest.split_off(..len).expect("it was sent")))
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
    }
}

impl Outbox for DatagramBuffer {
    fn send(&mut self, path: &Path, datagram: &[u8]) {
        self.bytes.extend_from_slice(datagram);
        self.entries.push((path.peer(), datagram.len()));
    }
}
