//! The receiving half of the reliable stream.

use super::block::{Block, Extent, SUBCHANNEL_BITS};
use super::{DropReason, KEPT_BUFFER_BYTES};
use crate::wire::WireError;
use crate::wire::bits::BitReader;
use crate::wire::compression::{self, CompressionError};

#[derive(Debug, Default)]
pub struct Incoming {
    open: Option<Extent>,
    /// An honest sender never repeats a block that arrived, and another garbles only its own data.
    missing_bytes: usize,
    bytes: Vec<u8>,
    /// Files are acknowledged and thrown away. Their size is needed to step over their blocks.
    open_file: Option<Extent>,
}

/// A reliable region that was taken in.
pub struct Region<'a> {
    pub subchannel: u8,
    pub completed: Option<&'a [u8]>,
}

impl From<WireError> for DropReason {
    fn from(_: WireError) -> Self {
        Self::Malformed
    }
}

impl Incoming {
    /// Reads a region. A transfer that it completes ends up in `arrived` or in `inflated`.
    pub fn read<'a>(
        &mut self,
        reader: &mut BitReader<'_>,
        max_bytes: usize,
        arrived: &'a mut Vec<u8>,
        inflated: &'a mut Vec<u8>,
    ) -> Result<Region<'a>, DropReason> {
        // Both blocks are read before either counts, since a refused region will come again.
        let subchannel = reader.read_bits(SUBCHANNEL_BITS)? as u8;
        let messages = Block::read(reader, self.open)?;
        if let Some(file) = Block::read(reader, self.open_file)? {
            self.open_file = Some(file.extent);
        }
        let Some(block) = messages else {
            return Ok(Region { subchannel, completed: None });
        };
        let Extent { size, plain_size } = block.extent;
        if size.max(plain_size.unwrap_or(0)) > max_bytes {
            return Err(DropReason::TransferTooLarge);
        }
        let completed = match (self.store(block, arrived)?, plain_size) {
            (false, _) => None,
            (true, None) => Some(arrived.as_slice()),
            (true, Some(plain_size)) => {
                match compression::decompress(arrived, plain_size, inflated) {
                    Ok(()) if inflated.len() == plain_size => Some(inflated.as_slice()),
                    Err(CompressionError::TooLarge) => return Err(DropReason::TransferTooLarge),
                    _ => return Err(DropReason::TransferCorrupt),
                }
            }
        };
        Ok(Region { subchannel, completed })
    }

    /// Returns whether the transfer is complete, and so in `arrived`.
    fn store(&mut self, block: Block<'_>, arrived: &mut Vec<u8>) -> Result<bool, WireError> {
        let Block { extent, range, mut data } = block;
        if range.start == 0 {
            (self.open, self.missing_bytes) = (Some(extent), extent.size);
            self.bytes.clear();
        }
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.missing_bytes = self.missing_bytes.saturating_sub(range.len());
        data.read_bytes(&mut self.bytes[range])?;
        if self.missing_bytes > 0 {
            return Ok(false);
        }
        self.open = None;
        self.bytes.clone_into(arrived);
        if self.bytes.capacity() > KEPT_BUFFER_BYTES {
            self.bytes = Vec::new();
        }
        Ok(true)
    }
}
