//! Compressed blocks, as found in datagrams, reliable transfers and string tables.
//!
//! ```text
//! "SNAP"  raw Snappy, which opens with a varint of the plain size
//! "LZSS"  u32 plain size, then groups of one control byte and 8 items, lowest bit first:
//!           0  one literal byte
//!           1  12 bits of distance - 1, 4 bits of length - 1; a length of 1 ends the stream
//! ```
//!
//! Both are read. Only Snappy is written, since some clients know nothing else.

const SNAPPY_MAGIC: &[u8; 4] = b"SNAP";
const LZSS_MAGIC: &[u8; 4] = b"LZSS";

/// No stream grows by more: Snappy's best is 64 bytes from 3, and LZSS's is 128 from 17.
const MAX_EXPANSION: usize = 22;

/// Why a block could not be decompressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompressionError {
    /// The block starts with neither `SNAP` nor `LZSS`.
    #[error("unknown compression format")]
    UnknownFormat,
    /// The declared plain size is over the caller's limit.
    #[error("compressed data would exceed the size limit")]
    TooLarge,
    /// The stream does not yield exactly its declared size.
    #[error("compressed data is corrupt")]
    Corrupt,
}

/// Writes compressed blocks. Keep one to reuse its match table.
#[derive(Debug)]
pub struct Compressor(snap::raw::Encoder);

impl Default for Compressor {
    fn default() -> Self {
        Self(snap::raw::Encoder::new())
    }
}

impl Compressor {
    /// Appends `plain` to `out` as one block, and returns true, if the block is the smaller of
    /// the two. Otherwise `out` is left as it was.
    pub fn compress(&mut self, plain: &[u8], out: &mut Vec<u8>) -> bool {
        let start = out.len();
        out.extend_from_slice(SNAPPY_MAGIC);
        let body = out.len();
        out.resize(body + snap::raw::max_compress_len(plain.len()), 0);
        let written = self.0.compress(plain, &mut out[body..]).ok();
        let written = written.filter(|written| SNAPPY_MAGIC.len() + written < plain.len());
        out.truncate(written.map_or(start, |written| body + written));
        written.is_some()
    }
}

/// Replaces the contents of `out` with the plain form of `block`.
///
/// Nothing is allocated for a block that declares more than `max_bytes`, or more than a block of
/// its length could hold.
pub fn decompress(
    block: &[u8],
    max_bytes: usize,
    out: &mut Vec<u8>,
) -> Result<(), CompressionError> {
    let check = |declared: usize| match declared {
        size if size > max_bytes => Err(CompressionError::TooLarge),
        size if size / MAX_EXPANSION > block.len() => Err(CompressionError::Corrupt),
        size => Ok(size),
    };
    out.clear();
    match block.split_first_chunk() {
        Some((SNAPPY_MAGIC, stream)) => {
            let size = snap::raw::decompress_len(stream).map_err(|_| CompressionError::Corrupt)?;
            out.resize(check(size)?, 0);
            let written = snap::raw::Decoder::new().decompress(stream, out);
            written.map(drop).map_err(|_| CompressionError::Corrupt)
        }
        Some((LZSS_MAGIC, rest)) => {
            let (size, stream) = rest.split_first_chunk().ok_or(CompressionError::Corrupt)?;
            let size = check(u32::from_le_bytes(*size) as usize)?;
            expand_lzss(stream, size, out).ok_or(CompressionError::Corrupt)
        }
        _ => Err(CompressionError::UnknownFormat),
    }
}

fn expand_lzss(stream: &[u8], size: usize, out: &mut Vec<u8>) -> Option<()> {
    out.reserve(size);
    let mut stream = stream.iter().copied();
    loop {
        let control = stream.next()?;
        for item in 0..8 {
            let first = stream.next()?;
            if control >> item & 1 == 0 {
                (out.len() < size).then(|| out.push(first))?;
                continue;
            }
            let reference = usize::from(u16::from_be_bytes([first, stream.next()?]));
            let (distance, length) = ((reference >> 4) + 1, (reference & 15) + 1);
            if length == 1 {
                return (out.len() == size).then_some(());
            }
            let from = out.len().checked_sub(distance).filter(|_| out.len() + length <= size)?;
            // Byte by byte, because the source may overlap what is being written.
            for at in from..from + length {
                out.push(out[at]);
            }
        }
    }
}
