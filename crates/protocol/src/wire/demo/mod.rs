//! Demo files: a recording of what a server sent to one client.
//!
//! ```text
//! header  "HL2DEMO\0", s32 demo protocol = 3, s32 network protocol = 24,
//!         4 × 260 bytes (server, client, map, game folder),
//!         f32 seconds, s32 ticks, s32 packet frames, s32 bytes before the sync frame
//! frame   u8 command, s32 tick, and by command (a blob is an s32 byte count and the bytes):
//!           1 sign-on, 2 packet  84 bytes of view and sequence numbers, blob of server messages
//!           3 sync, 7 stop       nothing
//!           4 console command    blob
//!           5 user command       s32 number, blob
//!           6 data tables        blob: any number of (u1 1, u1 root, send table), u1 0,
//!                                u16 count × (u16 class id, str class name, str table name)
//!           8 string tables      blob: u8 count × (str name, entries, opt(client-side entries))
//!                                entries: u16 count × (str text, opt(u16 byte count, the bytes))
//! ```

mod reader;
mod writer;

pub use reader::{DemoReader, Frame, Payload, read_data_tables, read_string_tables};
pub use writer::DemoWriter;

use super::WireError;
use super::bits::{BitBuffer, BitReader};

const MAGIC: &[u8; 8] = b"HL2DEMO\0";
const HEADER_BYTES: usize = 1072;
const TEXT_BYTES: usize = 260;
const VIEW_BYTES: usize = 84;
/// The version of the file format.
pub const DEMO_PROTOCOL: i32 = 3;
/// The version of the messages in it.
pub const NETWORK_PROTOCOL: i32 = super::connectionless::PROTOCOL;

mod command {
    pub const SIGNON: u8 = 1;
    pub const PACKET: u8 = 2;
    pub const SYNC: u8 = 3;
    pub const CONSOLE: u8 = 4;
    pub const USER_COMMAND: u8 = 5;
    pub const DATA_TABLES: u8 = 6;
    pub const STOP: u8 = 7;
    pub const STRING_TABLES: u8 = 8;
}

/// Why a demo cannot be read, or read further.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DemoError {
    /// The file does not start as a demo does.
    #[error("this is not a Source demo")]
    NotADemo,
    /// A demo of another engine branch.
    #[error("demo protocol {0} with network protocol {1} is not supported; 3 with 24 is")]
    Unsupported(i32, i32),
    /// The file ends inside its header or a frame, or has no stop frame.
    #[error("the file is cut short")]
    CutShort,
    /// A frame makes no sense.
    #[error(transparent)]
    Damaged(#[from] WireError),
    /// Reading failed.
    #[error(transparent)]
    Io(std::io::Error),
}

impl From<std::io::Error> for DemoError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self::CutShort,
            _ => Self::Io(error),
        }
    }
}

/// What a demo says of itself. The totals are zero if its recording never ended.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DemoHeader {
    /// The server's name or address.
    pub server: String,
    /// The recording player's name.
    pub client: String,
    /// The map.
    pub map: String,
    /// The game folder.
    pub game_folder: String,
    /// Playing time.
    pub seconds: f32,
    /// Ticks from the sync frame to the stop frame.
    pub ticks: i32,
    /// Packet frames.
    pub packets: i32,
    /// Bytes between the header and the sync frame.
    pub signon_bytes: i32,
}

impl DemoHeader {
    fn parse(bytes: &[u8]) -> Result<Self, DemoError> {
        let mut reader = BitReader::new(bytes.strip_prefix(MAGIC).ok_or(DemoError::NotADemo)?);
        if bytes.len() < HEADER_BYTES {
            return Err(DemoError::CutShort);
        }
        match (reader.read_i32()?, reader.read_i32()?) {
            (DEMO_PROTOCOL, NETWORK_PROTOCOL) => {}
            (demo, network) => return Err(DemoError::Unsupported(demo, network)),
        }
        let mut text = || {
            let field = reader.read_vec(TEXT_BYTES)?;
            let text = field.split(|&byte| byte == 0).next().unwrap_or_default();
            Ok::<_, WireError>(String::from_utf8_lossy(text).into_owned())
        };
        Ok(Self {
            server: text()?,
            client: text()?,
            map: text()?,
            game_folder: text()?,
            seconds: reader.read_f32()?,
            ticks: reader.read_i32()?,
            packets: reader.read_i32()?,
            signon_bytes: reader.read_i32()?,
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let header = BitBuffer::build(|writer| {
            writer.write_bytes(MAGIC);
            writer.write_i32(DEMO_PROTOCOL);
            writer.write_i32(NETWORK_PROTOCOL);
            for text in [&self.server, &self.client, &self.map, &self.game_folder] {
                let len = text.floor_char_boundary(TEXT_BYTES - 1);
                writer.write_bytes(&text.as_bytes()[..len]);
                writer.write_bytes(&[0; TEXT_BYTES][len..]);
            }
            writer.write_f32(self.seconds);
            for total in [self.ticks, self.packets, self.signon_bytes] {
                writer.write_i32(total);
            }
        });
        header.into_bytes()
    }
}
