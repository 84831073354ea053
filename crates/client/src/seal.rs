//! The client's end of a sealed connection, once the handshake is done.

use std::fmt;
use std::time::Duration;

use aes_gcm::{AeadInOut, Aes256Gcm, KeyInit};
use headwater_protocol::seal::envelope::{self, CONTROL_BIT, Control, TAG_BYTES};
use headwater_protocol::seal::handshake::SessionKeys;
use headwater_protocol::seal::{Cipher, ReplayWindow};
use headwater_protocol::time::Time;

/// Until the server has our echo, it challenges each of our datagrams. One answer will do for
/// several.
const ECHO_INTERVAL: Duration = Duration::from_millis(50);

/// In pure Rust, so that the client needs no C compiler.
pub struct Aes(Aes256Gcm);

impl Aes {
    pub fn new(key: [u8; 32]) -> Self {
        Self(Aes256Gcm::new(&key.into()))
    }
}

impl Cipher for Aes {
    fn encrypt(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; TAG_BYTES] {
        let tag = self.0.encrypt_inout_detached(&nonce.into(), header, text.into());
        tag.expect("a datagram is far below AES-GCM's limit").into()
    }

    fn decrypt(
        &self,
        nonce: [u8; 12],
        header: &[u8],
        text: &mut [u8],
        tag: [u8; TAG_BYTES],
    ) -> bool {
        self.0.decrypt_inout_detached(&nonce.into(), header, text.into(), &tag.into()).is_ok()
    }
}

pub struct Seal {
    id: u32,
    sending: Aes,
    receiving: Aes,
    next_counter: u64,
    /// For the channel's datagrams, and for control messages.
    windows: [ReplayWindow; 2],
    /// The last path challenge, and when it was echoed.
    challenge: Option<(u64, Option<Time>)>,
}

impl Seal {
    pub fn new(id: u32, keys: &SessionKeys) -> Self {
        let (sending, receiving) = (Aes::new(keys.to_server), Aes::new(keys.to_client));
        Self {
            id,
            sending,
            receiving,
            next_counter: 0,
            windows: Default::default(),
            challenge: None,
        }
    }

    /// The contents of a datagram that the server has sealed, the first time that it comes.
    #[inline]
    pub fn open<'a>(&mut self, datagram: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let (counter, contents) = envelope::open(&self.receiving, datagram, buffer)?;
        let window = &mut self.windows[usize::from(counter & CONTROL_BIT != 0)];
        *window = window.after(counter & !CONTROL_BIT)?;
        Some(contents)
    }

    /// As [`envelope::seal`]. Returns the datagram's length.
    #[inline]
    pub fn seal(&mut self, buffer: &mut [u8], len: usize) -> usize {
        let header = self.next_header();
        envelope::seal(&self.sending, header, buffer, len).len()
    }

    pub fn note_challenge(&mut self, now: Time, token: u64) {
        let is_answered = |(last, echoed): (u64, Option<Time>)| {
            last == token && echoed.is_some_and(|echoed| now - echoed < ECHO_INTERVAL)
        };
        if !self.challenge.is_some_and(is_answered) {
            self.challenge = Some((token, None));
        }
    }

    #[inline]
    pub fn owes_echo(&self) -> bool {
        matches!(self.challenge, Some((_, None)))
    }

    /// Writes the echo that is owed, if any, and returns its length.
    #[inline]
    pub fn poll_echo(&mut self, now: Time, out: &mut [u8]) -> Option<usize> {
        let (token, None) = self.challenge? else { return None };
        self.challenge = Some((token, Some(now)));
        let (header, mut datagram) = (self.next_header(), Vec::new());
        Control::PathResponse(token).seal(&self.sending, header, &mut datagram);
        out[..datagram.len()].copy_from_slice(&datagram);
        Some(datagram.len())
    }

    fn next_header(&mut self) -> (u32, u64) {
        self.next_counter += 1;
        (self.id, self.next_counter - 1)
    }
}

impl fmt::Debug for Seal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Seal").field("id", &self.id).finish_non_exhaustive()
    }
}
