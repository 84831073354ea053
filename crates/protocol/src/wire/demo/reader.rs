//! Reading a demo frame by frame.

use std::io::Read;

use super::{DemoError, DemoHeader, HEADER_BYTES, VIEW_BYTES, command};
use crate::wire::WireError;
use crate::wire::bits::BitReader;
use crate::wire::message::ClassName;
use crate::wire::schema::{MAX_SEND_TABLES, Schema};
use crate::wire::send_table::SendTable;
use crate::wire::string_table::StringTable;

/// The largest frame. Real ones stay under 1 MiB.
const MAX_BLOB_BYTES: u32 = 16 << 20;

/// One frame of a demo.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// Ticks since the sync frame; meaningless before it.
    pub tick: i32,
    /// What it holds.
    pub payload: Payload<'a>,
}

/// The contents of a frame.
#[derive(Clone, Copy, Debug)]
pub enum Payload<'a> {
    /// Server messages of the sign-on.
    Signon(BitReader<'a>),
    /// The server messages of one packet.
    Packet(BitReader<'a>),
    /// The clock starts here.
    Sync,
    /// A command that the player ran.
    Console(BitReader<'a>),
    /// One user command, as a delta from zero.
    UserCommand(BitReader<'a>),
    /// For [`read_data_tables`].
    DataTables(BitReader<'a>),
    /// For [`read_string_tables`].
    StringTables(BitReader<'a>),
    /// The end.
    Stop,
}

/// Reads a demo of any length in constant memory. Give it a buffered source.
#[derive(Debug)]
pub struct DemoReader<R> {
    source: R,
    header: DemoHeader,
    blob: Vec<u8>,
    offset: u64,
    frame_offset: u64,
}

impl<R: Read> DemoReader<R> {
    /// Reads the header.
    pub fn new(mut source: R) -> Result<Self, DemoError> {
        let mut blob = Vec::new();
        let offset = (&mut source).take(HEADER_BYTES as u64).read_to_end(&mut blob)? as u64;
        Ok(Self { source, header: DemoHeader::parse(&blob)?, blob, offset, frame_offset: offset })
    }

    /// The header.
    pub fn header(&self) -> &DemoHeader {
        &self.header
    }

    /// Where in the file the frame begins that was last read, or failed.
    pub fn frame_offset(&self) -> u64 {
        self.frame_offset
    }

    /// The next frame. Do not call it again after [`Payload::Stop`].
    pub fn next_frame(&mut self) -> Result<Frame<'_>, DemoError> {
        self.frame_offset = self.offset;
        let [command] = self.read_array()?;
        if command == command::STOP {
            // Real files end in the middle of this frame's tick.
            return Ok(Frame { tick: self.header.ticks, payload: Payload::Stop });
        }
        let tick = i32::from_le_bytes(self.read_array()?);
        let payload = match command {
            command::SIGNON => Payload::Signon(self.read_blob_after::<VIEW_BYTES>()?),
            command::PACKET => Payload::Packet(self.read_blob_after::<VIEW_BYTES>()?),
            command::SYNC => Payload::Sync,
            command::CONSOLE => Payload::Console(self.read_blob_after::<0>()?),
            command::USER_COMMAND => Payload::UserCommand(self.read_blob_after::<4>()?),
            command::DATA_TABLES => Payload::DataTables(self.read_blob_after::<0>()?),
            command::STRING_TABLES => Payload::StringTables(self.read_blob_after::<0>()?),
            _ => return Err(WireError::Invalid("unknown kind of frame").into()),
        };
        Ok(Frame { tick, payload })
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], DemoError> {
        let mut bytes = [0; N];
        self.source.read_exact(&mut bytes)?;
        self.offset += N as u64;
        Ok(bytes)
    }

    fn read_blob_after<const SKIPPED: usize>(&mut self) -> Result<BitReader<'_>, DemoError> {
        self.read_array::<SKIPPED>()?;
        let len = u32::from_le_bytes(self.read_array()?);
        if len > MAX_BLOB_BYTES {
            return Err(WireError::Invalid("a frame claims more than 16 MiB").into());
        }
        self.blob.clear();
        if (&mut self.source).take(len.into()).read_to_end(&mut self.blob)? < len as usize {
            return Err(DemoError::CutShort);
        }
        self.offset += u64::from(len);
        Ok(BitReader::new(&self.blob))
    }
}

/// Decodes a data tables frame.
pub fn read_data_tables(mut blob: BitReader<'_>) -> Result<Schema, WireError> {
    let mut tables = Vec::new();
    while tables.len() <= MAX_SEND_TABLES && blob.read_bit()? {
        let is_root = blob.read_bit()?;
        tables.push(SendTable::read(&mut blob, is_root)?);
    }
    let names = (0..blob.read_u16()?).map(|_| ClassName::read(&mut blob, 16));
    Schema::new(tables, names.collect::<Result<_, _>>()?)
}

/// Applies a string tables frame to the tables of the same names.
pub fn read_string_tables(
    mut blob: BitReader<'_>,
    tables: &mut [StringTable],
) -> Result<(), WireError> {
    for _ in 0..blob.read_u8()? {
        let name = blob.read_string()?;
        read_entries(&mut blob, tables.iter_mut().find(|table| table.name() == name))?;
        if blob.read_bit()? {
            read_entries(&mut blob, None)?;
        }
    }
    Ok(())
}

fn read_entries(
    blob: &mut BitReader<'_>,
    mut table: Option<&mut StringTable>,
) -> Result<(), WireError> {
    for index in 0..blob.read_u16()? {
        let mut text = blob.take_str()?;
        let len = blob.read_optional(16)?.unwrap_or(0);
        let data = blob.read_vec(len as usize)?;
        if let Some(table) = &mut table {
            table.set(index.into(), Some(text.read_vec(text.remaining_bits() / 8)?), data)?;
        }
    }
    Ok(())
}
