//! What goes around each datagram of a sealed connection.
//!
//! ```text
//! u32 connection id, u64 counter, ciphertext, 16-byte tag
//! ```
//!
//! The first twelve bytes are the associated data, and the counter is Noise's nonce. It is not the
//! channel's sequence number, which wraps and which split parts share.

use crate::wire::connectionless::Reply;
use crate::wire::fields::{Builder, Fields};

/// The connection id and the counter.
pub const HEADER_BYTES: usize = 12;
/// AES-GCM's tag.
pub const TAG_BYTES: usize = 16;
/// What sealing adds to a datagram.
pub const OVERHEAD_BYTES: usize = HEADER_BYTES + TAG_BYTES;
/// Set in every connection id, and in no channel's sequence number.
pub const ID_BIT: u32 = 1 << 31;
/// Set in the counters of the server's [`Control`] messages. Other threads seal those than the one
/// that seals its snapshots, and this keeps their nonces apart.
pub const CONTROL_BIT: u64 = 1 << 63;

/// AES-256-GCM under one key.
pub trait Cipher {
    /// Encrypts `text` in place, and returns the tag.
    fn encrypt(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; TAG_BYTES];

    /// Decrypts `text` in place, and says whether `tag` is good.
    fn decrypt(
        &self,
        nonce: [u8; 12],
        header: &[u8],
        text: &mut [u8],
        tag: [u8; TAG_BYTES],
    ) -> bool;
}

/// The connection id that a sealed datagram claims.
#[inline]
pub fn id_of(datagram: &[u8]) -> Option<u32> {
    datagram.first_chunk().copied().map(u32::from_le_bytes)
}

/// Seals the `len` bytes that begin at [`HEADER_BYTES`] in `buffer`, and returns the datagram.
/// A cipher must never get a counter twice.
#[inline]
pub fn seal<'a>(
    cipher: &impl Cipher,
    (id, counter): (u32, u64),
    buffer: &'a mut [u8],
    len: usize,
) -> &'a [u8] {
    let (header, rest) = buffer.split_at_mut(HEADER_BYTES);
    header[..4].copy_from_slice(&id.to_le_bytes());
    header[4..].copy_from_slice(&counter.to_le_bytes());
    let tag = cipher.encrypt(nonce(counter), header, &mut rest[..len]);
    rest[len..][..TAG_BYTES].copy_from_slice(&tag);
    &buffer[..len + OVERHEAD_BYTES]
}

/// The counter and the contents of `datagram`, which are put into `buffer`. `None` unless its tag
/// is good and they fit.
#[inline]
pub fn open<'a>(
    cipher: &impl Cipher,
    datagram: &[u8],
    buffer: &'a mut [u8],
) -> Option<(u64, &'a [u8])> {
    let (header, rest) = datagram.split_first_chunk::<HEADER_BYTES>()?;
    let (ciphertext, &tag) = rest.split_last_chunk()?;
    let (counter, text) =
        (u64::from_le_bytes(*header.last_chunk()?), buffer.get_mut(..ciphertext.len())?);
    text.copy_from_slice(ciphertext);
    cipher.decrypt(nonce(counter), header, text, tag).then_some((counter, text))
}

/// As Noise makes it for AES-GCM.
#[inline]
fn nonce(counter: u64) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&counter.to_be_bytes());
    nonce
}

/// What an envelope may hold in place of a channel's datagram. Each opens with `FF FF FF FF` and a
/// letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control<'a> {
    /// `p`, u64: the server asks whether the client is at the address that this was sent to.
    PathChallenge(u64),
    /// `r`, u64: the client's echo of it.
    PathResponse(u64),
    /// `9`, u32 0, str: the server has no place for the client after all.
    Refusal(&'a [u8]),
}

impl<'a> Control<'a> {
    /// `None` if `contents` are anything else.
    #[inline]
    pub fn parse(contents: &'a [u8]) -> Option<Self> {
        match Fields::open(contents)? {
            (b'p', mut fields) => fields.u64().map(Self::PathChallenge),
            (b'r', mut fields) => fields.u64().map(Self::PathResponse),
            _ => match Reply::parse(contents)? {
                Reply::Reject { reason, .. } => Some(Self::Refusal(reason)),
                _ => None,
            },
        }
    }

    /// Replaces the contents of `out` with this message in its envelope.
    pub fn seal(&self, cipher: &impl Cipher, header: (u32, u64), out: &mut Vec<u8>) {
        match *self {
            Self::PathChallenge(token) => _ = Builder::open(out, b'p').u64(token),
            Self::PathResponse(token) => _ = Builder::open(out, b'r').u64(token),
            Self::Refusal(reason) => Reply::Reject { client_challenge: 0, reason }.write(out),
        }
        let len = out.len();
        out.resize(len + OVERHEAD_BYTES, 0);
        out.copy_within(..len, HEADER_BYTES);
        seal(cipher, header, out, len);
    }
}
