//! A packet's reliable region. A transfer is cut into fragments, and a block is the run of them
//! that one packet carries.
//!
//! ```text
//! region  u3 subchannel, opt(block) of messages, opt(block) of a file
//! block   u1 0, opt(u26 plain size), varint size, data                      a whole transfer
//!         u1 1, u18 0, u3 fragments, opt(u32 id, str file name),
//!               opt(u26 plain size), u26 size, data                         its first part
//!         u1 1, u18 first fragment, u3 fragments, data                      a later part
//! ```
//!
//! A plain size marks the transfer as one compressed block.

use std::ops::Range;

use crate::wire::WireError;
use crate::wire::bits::{BitReader, BitWriter};

/// The unit in which reliable data is sent.
pub const FRAGMENT_BYTES: usize = 256;
pub const SUBCHANNELS: usize = 1 << SUBCHANNEL_BITS;
pub const SUBCHANNEL_BITS: u32 = 3;
pub const MAX_FRAGMENTS: usize = (1 << COUNT_BITS) - 1;
pub const MAX_TRANSFER_BYTES: usize = (1 << SIZE_BITS) - 1;
/// All of a region but its data, at the most.
pub const MAX_OVERHEAD_BYTES: usize = 11;

const START_BITS: u32 = 18;
const COUNT_BITS: u32 = 3;
const SIZE_BITS: u32 = 26;

/// What the first block tells of a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// As it travels.
    pub size: usize,
    /// Present if it is compressed.
    pub plain_size: Option<usize>,
}

/// A block that has been read.
pub struct Block<'a> {
    /// Of the whole transfer.
    pub extent: Extent,
    /// Where `data` belongs in it. A block at 0 begins a new transfer.
    pub range: Range<usize>,
    pub data: BitReader<'a>,
}

impl<'a> Block<'a> {
    /// Reads an optional block of the stream in which the transfer `open` is unfinished.
    pub fn read(
        reader: &mut BitReader<'a>,
        open: Option<Extent>,
    ) -> Result<Option<Self>, WireError> {
        const STRAY: WireError = WireError::Invalid("the block is no part of a transfer");
        if !reader.read_bit()? {
            return Ok(None);
        }
        let read_plain_size =
            |reader: &mut BitReader<'_>| Ok(reader.read_optional(SIZE_BITS)?.map(|n| n as usize));
        let (extent, range) = if reader.read_bit()? {
            let start = reader.read_bits(START_BITS)? as usize * FRAGMENT_BYTES;
            let length = reader.read_bits(COUNT_BITS)? as usize * FRAGMENT_BYTES;
            let extent = if start == 0 {
                if reader.read_optional(u32::BITS)?.is_some() {
                    let _file_name = reader.take_str()?;
                }
                let plain_size = read_plain_size(reader)?;
                Extent { plain_size, size: reader.read_bits(SIZE_BITS)? as usize }
            } else {
                open.filter(|open| start < open.size).ok_or(STRAY)?
            };
            if length == 0 || start + length > extent.size.next_multiple_of(FRAGMENT_BYTES) {
                return Err(STRAY);
            }
            (extent, start..extent.size.min(start + length))
        } else {
            let plain_size = read_plain_size(reader)?;
            let size = reader.read_varint()? as usize;
            (Extent { size, plain_size }, 0..size)
        };
        let data = reader.take(range.len().saturating_mul(8))?;
        Ok(Some(Self { extent, range, data }))
    }
}

/// Writes a region that holds `range` of the message transfer `bytes`, and no file.
pub fn write_region(
    writer: &mut BitWriter<'_>,
    subchannel: usize,
    bytes: &[u8],
    plain_size: Option<usize>,
    range: Range<usize>,
) {
    let plain_size = plain_size.map(|size| size as u64);
    let is_part = range.len() < bytes.len();
    writer.write_bits(subchannel as u64, SUBCHANNEL_BITS);
    writer.write_bit(true);
    writer.write_bit(is_part);
    if is_part {
        writer.write_bits((range.start / FRAGMENT_BYTES) as u64, START_BITS);
        writer.write_bits(range.len().div_ceil(FRAGMENT_BYTES) as u64, COUNT_BITS);
        if range.start == 0 {
            writer.write_bit(false);
            writer.write_optional(plain_size, SIZE_BITS);
            writer.write_bits(bytes.len() as u64, SIZE_BITS);
        }
    } else {
        writer.write_optional(plain_size, SIZE_BITS);
        writer.write_varint(bytes.len() as u32);
    }
    writer.write_bytes(&bytes[range]);
    writer.write_bit(false);
}
