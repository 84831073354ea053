//! The units of a stream. Files and feeds hold the same ones, so a relay passes them on as they are.
//!
//! ```text
//! stream  "HWMATCH" 0, u32 format, records
//! record  u8 kind, u8 0, u16 players, u32 tick, u32 length of the body, u32 CRC-32 of those 12
//!         bytes and the body, the body as raw DEFLATE
//! ```

use std::io::{self, Read};
use std::sync::Arc;

use headwater_protocol::wire::WireError;
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;

pub const FORMAT: u32 = 1;
pub const HEAD_BYTES: usize = 16;
const MAGIC: &[u8; 8] = b"HWMATCH\0";
const CHECKED_HEAD_BYTES: usize = 12;
/// Compressed or not. The largest frame is smaller.
const MAX_BODY_BYTES: usize = 96 << 20;
/// The fastest. Positions are close to noise, so the next level saves little for twice the time.
const DEFLATE_LEVEL: u8 = 1;

/// Why a stream cannot be read on.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error("it is not a Headwater match")]
    Foreign,
    #[error("it is of format {0}, and this release reads format {FORMAT}")]
    OtherFormat(u32),
    #[error("it is cut short")]
    Cut,
    #[error("it is damaged: {0}")]
    Damaged(#[from] WireError),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for StreamError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Cut } else { Self::Io(error) }
    }
}

/// What a stream starts with.
pub fn preamble() -> Vec<u8> {
    [&MAGIC[..], &FORMAT.to_le_bytes()].concat()
}

pub fn read_preamble(source: &mut impl Read) -> Result<(), StreamError> {
    let (mut magic, mut format) = ([0; MAGIC.len()], [0; 4]);
    source.read_exact(&mut magic)?;
    if magic != *MAGIC {
        return Err(StreamError::Foreign);
    }
    source.read_exact(&mut format)?;
    match u32::from_le_bytes(format) {
        FORMAT => Ok(()),
        other => Err(StreamError::OtherFormat(other)),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum RecordKind {
    Level = b'L',
    /// A frame that needs no other.
    Key = b'K',
    /// A frame that builds on the record before it.
    Delta = b'D',
    /// The level, or the recording, has ended in good order.
    End = b'E',
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub kind: RecordKind,
    pub players: u16,
    pub tick: u32,
    pub body_bytes: usize,
}

impl Head {
    pub fn parse(bytes: &[u8; HEAD_BYTES]) -> Result<Self, WireError> {
        use RecordKind::{Delta, End, Key, Level};
        let kind = [Level, Key, Delta, End].into_iter().find(|&kind| [kind as u8, 0] == bytes[..2]);
        let [_, tick, length, _] =
            bytemuck::cast::<_, [[u8; 4]; 4]>(*bytes).map(u32::from_le_bytes);
        let (players, body_bytes) = (u16::from_le_bytes([bytes[2], bytes[3]]), length as usize);
        let kind = kind.filter(|_| body_bytes <= MAX_BODY_BYTES);
        Ok(Self {
            kind: kind.ok_or(WireError::Invalid("a record has no valid head"))?,
            players,
            tick,
            body_bytes,
        })
    }
}

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub head: Head,
    bytes: Arc<[u8]>,
}

impl Record {
    pub fn new(kind: RecordKind, (tick, players): (u32, u16), contents: &[u8]) -> Self {
        let body = compress_to_vec(contents, DEFLATE_LEVEL);
        let length = (body.len() as u32).to_le_bytes();
        let head =
            [&[kind as u8, 0][..], &players.to_le_bytes(), &tick.to_le_bytes(), &length].concat();
        let bytes = [&head[..], &checksum(&head, &body), &body].concat().into();
        Self { head: Head { kind, players, tick, body_bytes: body.len() }, bytes }
    }

    pub fn end() -> Self {
        Self::new(RecordKind::End, (0, 0), &[])
    }

    pub fn read(source: &mut impl Read) -> Result<Self, StreamError> {
        let mut start = [0; HEAD_BYTES];
        source.read_exact(&mut start)?;
        let (head, mut bytes) = (Head::parse(&start)?, start.to_vec());
        // This allocates only for what really comes.
        if source.take(head.body_bytes as u64).read_to_end(&mut bytes)? < head.body_bytes {
            return Err(StreamError::Cut);
        }
        let (checked, stated) = start.split_at(CHECKED_HEAD_BYTES);
        if checksum(checked, &bytes[HEAD_BYTES..]) != stated {
            return Err(WireError::Invalid("a record fails its checksum").into());
        }
        Ok(Self { head, bytes: bytes.into() })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn contents(&self) -> Result<Vec<u8>, WireError> {
        decompress_to_vec_with_limit(&self.bytes[HEAD_BYTES..], MAX_BODY_BYTES)
            .map_err(|_| WireError::Invalid("a record cannot be decompressed"))
    }
}

fn checksum(head: &[u8], body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(head);
    hasher.update(body);
    hasher.finalize().to_le_bytes()
}
