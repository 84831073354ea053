//! Sealed connects with good challenges, which a server can judge only by curve work.
//!
//! A true one costs its sender as much as the server. So the generator makes a few hundred of those
//! a second, which the server accepts, and fills up with copies that have another ephemeral key.

use std::time::Duration;

use headwater_protocol::seal::KeyPair;
use headwater_protocol::seal::handshake::{
    Initiator, Login, MAX_CONNECT_BYTES, Offer, write_request,
};
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{PROTOCOL, Reply};

const TRUE_CONNECT_INTERVAL: Duration = Duration::from_millis(4);
/// A challenge is good for at least 30 s.
const CHALLENGE_LIFETIME: Duration = Duration::from_secs(20);
/// After the header and the two challenges.
const EPHEMERAL_KEY: std::ops::Range<usize> = 13..45;

pub struct Handshakes {
    key_pair: KeyPair,
    login: Vec<u8>,
    /// For each stranger: when it asked for a challenge, and the reply.
    offers: Vec<(Time, Vec<u8>)>,
    last_connect: Vec<u8>,
    next_true_connect: Time,
    random: fastrand::Rng,
}

impl Handshakes {
    pub fn new(strangers: usize) -> Self {
        let version = env!("CARGO_PKG_VERSION").as_bytes();
        let login = Login {
            is_spectator: false,
            protocol: PROTOCOL,
            instance: 0,
            name: b"stranger",
            password: b"",
            version,
            cd_key: b"",
            ticket: b"",
        };
        let mut random = fastrand::Rng::new();
        Self {
            key_pair: KeyPair::from_secret(std::array::from_fn(|_| random.u8(..))),
            login: login.to_bytes(MAX_CONNECT_BYTES).expect("it is short"),
            offers: vec![Default::default(); strangers],
            last_connect: Vec::new(),
            next_true_connect: Time::ZERO,
            random,
        }
    }

    /// Replaces the contents of `packet` with the stranger's next request.
    pub fn write(&mut self, now: Time, stranger: usize, packet: &mut Vec<u8>) {
        let (asked_at, offer) = &mut self.offers[stranger];
        let reply = Reply::parse(offer).filter(|_| now - *asked_at < CHALLENGE_LIFETIME);
        let Some(Reply::Challenge { server_challenge, .. }) = reply else {
            *asked_at = now;
            return write_request(0, packet);
        };
        if now >= self.next_true_connect
            && let Some(initiator) = Initiator::new(&self.key_pair, offer, &self.login)
        {
            (self.last_connect, self.next_true_connect) =
                (initiator.connect, now + TRUE_CONNECT_INTERVAL);
            return packet.clone_from(&self.last_connect);
        }
        packet.clone_from(&self.last_connect);
        if let Some(key) = packet.get_mut(EPHEMERAL_KEY) {
            self.random.fill(key);
            packet[5..9].copy_from_slice(&server_challenge.to_le_bytes());
        }
    }

    /// Returns whether `datagram` answers a request.
    pub fn handle_datagram(&mut self, stranger: usize, datagram: &[u8]) -> bool {
        if Offer::parse(datagram).is_some() && datagram[4] == b'A' {
            datagram.clone_into(&mut self.offers[stranger].1);
        }
        matches!(datagram.get(4), Some(b'A' | b'S'))
    }
}
