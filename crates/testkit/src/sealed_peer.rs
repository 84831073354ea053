//! A sealed connection to a [`GateRig`], for what no honest client would send.

use std::net::SocketAddr;

use headwater_protocol::seal::envelope::{self, HEADER_BYTES, OVERHEAD_BYTES, TAG_BYTES};
use headwater_protocol::seal::handshake::{
    Initiator, Login, MAX_CONNECT_BYTES, Verdict, write_request,
};
use headwater_protocol::seal::{Cipher, KeyPair};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

use crate::gate_rig::GateRig;

pub fn login(ticket: &[u8]) -> Vec<u8> {
    let login = Login {
        protocol: 24,
        instance: 0,
        name: b"player",
        password: b"",
        version: b"1",
        cd_key: b"",
        ticket,
        is_spectator: false,
    };
    login.to_bytes(MAX_CONNECT_BYTES).unwrap_or_default()
}

struct Aes(LessSafeKey);

impl Cipher for Aes {
    fn encrypt(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; TAG_BYTES] {
        let tag = self.0.seal_in_place_separate_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::from(header),
            text,
        );
        tag.unwrap().as_ref().try_into().unwrap()
    }

    fn decrypt(
        &self,
        nonce: [u8; 12],
        header: &[u8],
        text: &mut [u8],
        tag: [u8; TAG_BYTES],
    ) -> bool {
        let nonce = Nonce::assume_unique_for_key(nonce);
        self.0.open_in_place_separate_tag(nonce, Aad::from(header), tag.into(), text, 0..).is_ok()
    }
}

pub struct SealedPeer {
    /// The `K` that it sent, and the `S` that it got.
    pub handshake: [Vec<u8>; 2],
    id: u32,
    counter: u64,
    ciphers: [Aes; 2],
}

impl SealedPeer {
    /// Shakes hands as the player whose secret is 32 times `player`, and sends nothing more.
    /// An error is the refusal, or "ignored".
    pub fn connect(
        front: &mut GateRig,
        from: SocketAddr,
        player: u8,
        login: &[u8],
    ) -> Result<Self, String> {
        let mut request = Vec::new();
        write_request(1, &mut request);
        let reply = front.ask(from, &request).pop().ok_or("ignored")?;
        let mut initiator =
            Initiator::new(&KeyPair::from_secret([player; 32]), &reply, login).ok_or("ignored")?;
        let answer = front.ask(from, &initiator.connect).pop().ok_or("ignored")?;
        match initiator.finish(&answer).expect("a sealed answer") {
            (Verdict::Refused(reason), _) => Err(String::from_utf8_lossy(&reason).into()),
            (Verdict::Accepted(id), keys) => {
                let cipher = |key: [u8; 32]| {
                    Aes(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key).unwrap()))
                };
                let ciphers = [keys.to_server, keys.to_client].map(cipher);
                Ok(Self { handshake: [initiator.connect, answer], id, counter: 0, ciphers })
            }
        }
    }

    pub fn seal(&mut self, contents: &[u8]) -> Vec<u8> {
        let mut buffer = vec![0; contents.len() + OVERHEAD_BYTES];
        buffer[HEADER_BYTES..][..contents.len()].copy_from_slice(contents);
        self.counter += 1;
        envelope::seal(&self.ciphers[0], (self.id, self.counter), &mut buffer, contents.len())
            .to_vec()
    }

    pub fn open(&self, datagram: &[u8]) -> Option<Vec<u8>> {
        Some(envelope::open(&self.ciphers[1], datagram, &mut [0; 2048])?.1.to_vec())
    }
}
