//! A feed's connection: TCP, sealed by Noise, with the password as the pre-shared key.
//!
//! The key is mixed into the handshake's last message. So neither an eavesdropper nor a stranger who
//! connects gets anything to try passwords against. Each message is a u16 length and that many bytes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use headwater_protocol::seal::KeyPair;
use ring::pbkdf2;
use snow::{HandshakeState, TransportState};

const NOISE: &str = "Noise_XXpsk3_25519_AESGCM_SHA256";
/// The prologue, and the salt of the key.
const LABEL: &[u8] = b"Headwater feed 1";
/// Slows down one who has posed as the server, and now tries passwords.
const KEY_ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).expect("it is not zero");
const MAX_MESSAGE_BYTES: usize = u16::MAX as usize;
const TAG_BYTES: usize = 16;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// A sender that has had nothing to send for this long sends an empty message.
pub const KEEP_ALIVE: Duration = Duration::from_secs(1);
/// A connection on which nothing moves for this long is over.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct FeedKey([u8; 32]);

impl FeedKey {
    /// It takes some tens of milliseconds.
    pub fn of(password: &str) -> Self {
        let mut key = [0; _];
        pbkdf2::derive(
            pbkdf2::PBKDF2_HMAC_SHA256,
            KEY_ROUNDS,
            LABEL,
            password.as_bytes(),
            &mut key,
        );
        Self(key)
    }
}

/// After the handshake, only the server sends.
pub struct SealedStream {
    socket: TcpStream,
    noise: TransportState,
    sealed: Vec<u8>,
    /// The last message received.
    opened: io::Cursor<Vec<u8>>,
}

impl SealedStream {
    pub fn connect(socket: TcpStream, key: FeedKey) -> io::Result<Self> {
        Self::open(socket, key, |builder| builder.build_initiator())
    }

    pub fn accept(socket: TcpStream, key: FeedKey) -> io::Result<Self> {
        Self::open(socket, key, |builder| builder.build_responder())
    }

    fn open(
        mut socket: TcpStream,
        FeedKey(key): FeedKey,
        build: fn(snow::Builder<'_>) -> Result<HandshakeState, snow::Error>,
    ) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(TIMEOUT))?;
        // The pattern needs a static key, though only the password counts.
        let secret = KeyPair::generate()?.secret();
        let begin = || {
            build(
                snow::Builder::new(NOISE.parse()?)
                    .local_private_key(&secret)?
                    .prologue(LABEL)?
                    .psk(3, &key)?,
            )
        };
        let mut noise = begin().map_err(invalid)?;

        let (deadline, mut sealed) = (Instant::now() + HANDSHAKE_TIMEOUT, Vec::new());
        while !noise.is_handshake_finished() {
            if noise.is_my_turn() {
                write_message(&mut socket, &mut sealed, |out| noise.write_message(&[], out))?;
            } else {
                read_message(&socket, deadline, &mut sealed)?;
                noise.read_message(&sealed, &mut []).map_err(invalid)?;
            }
        }
        let noise = noise.into_transport_mode().map_err(invalid)?;
        Ok(Self { socket, noise, sealed, opened: io::Cursor::default() })
    }

    /// Sends at least one message.
    pub fn send(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        loop {
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(MAX_MESSAGE_BYTES - TAG_BYTES));
            write_message(&mut self.socket, &mut self.sealed, |out| {
                self.noise.write_message(part, out)
            })?;
            if bytes.is_empty() {
                return Ok(());
            }
        }
    }
}

impl Read for SealedStream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.opened.position() == self.opened.get_ref().len() as u64 {
            read_message(&self.socket, Instant::now() + TIMEOUT, &mut self.sealed)?;
            let mut opened = std::mem::take(&mut self.opened).into_inner();
            opened.resize(self.sealed.len(), 0);
            let len = self.noise.read_message(&self.sealed, &mut opened).map_err(invalid)?;
            opened.truncate(len);
            self.opened = io::Cursor::new(opened);
        }
        self.opened.read(out)
    }
}

fn write_message(
    socket: &mut TcpStream,
    buffer: &mut Vec<u8>,
    seal: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> io::Result<()> {
    buffer.resize(2 + MAX_MESSAGE_BYTES, 0);
    let len = seal(&mut buffer[2..]).map_err(invalid)?;
    buffer[..2].copy_from_slice(&(len as u16).to_le_bytes());
    socket.write_all(&buffer[..2 + len])
}

fn read_message(socket: &TcpStream, deadline: Instant, message: &mut Vec<u8>) -> io::Result<()> {
    let (mut source, mut len) = (ReadUntil(socket, deadline), [0; 2]);
    source.read_exact(&mut len)?;
    message.resize(u16::from_le_bytes(len).into(), 0);
    source.read_exact(message)
}

/// A socket's own timeout starts again with every byte, so a trickle would never meet it.
struct ReadUntil<'a>(&'a TcpStream, Instant);

impl Read for ReadUntil<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let left = self.1.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
        self.0.set_read_timeout(Some(left.ok_or(ErrorKind::TimedOut)?))?;
        self.0.read(out).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => ErrorKind::TimedOut.into(),
            _ => error,
        })
    }
}

fn invalid(_: snow::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it sent something that is no sealed feed")
}
