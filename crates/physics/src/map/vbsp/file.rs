//! The container: its header, its checksum and its two kinds of compression.
//!
//! ```text
//! header     "VBSP", i32 version, 64 entries, i32 revision
//! entry      i32 offset, i32 stored length, i32 lump version, i32 plain length (0: stored plain)
//! LZMA lump  "LZMA", u32 plain length, u32 packed length, 5 property bytes, raw LZMA1 stream
//! ```

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use lzma_rs::decompress::{Options, UnpackedSize};
use md5::{Digest, Md5};

use super::lump::{self, Kind, Lump, Record};
use crate::map::error::{MapError, check_limit};

/// The largest map file, after bzip2 is undone. Most of a large one is textures and models.
pub const MAX_FILE_BYTES: usize = 512 << 20;

const LUMP_COUNT: usize = 64;
const HEADER_BYTES: usize = 8 + 16 * LUMP_COUNT + 4;

#[derive(Clone, Copy)]
struct Entry {
    offset: usize,
    length: usize,
    version: i32,
    is_packed: bool,
}

struct Header([Entry; LUMP_COUNT]);

impl Header {
    fn read(bytes: &[u8]) -> Result<Self, MapError> {
        if !bytes.starts_with(b"VBSP") {
            return Err(MapError::NotVbsp);
        }
        let header = Record(bytes.get(..HEADER_BYTES).ok_or(MapError::Truncated("header"))?);
        if let version @ (..19 | 21..) = header.i32(4) {
            return Err(MapError::Version(version));
        }
        let header = Self(std::array::from_fn(|index| {
            let entry = Record(&header.0[8 + 16 * index..]);
            let length = entry.size(4);
            // An empty lump's offset may be anything.
            let offset = if length == 0 { 0 } else { entry.size(0) };
            Entry { offset, length, version: entry.i32(8), is_packed: entry.i32(12) != 0 }
        }));
        check_limit("bytes in the file", header.file_bytes(), MAX_FILE_BYTES)?;
        Ok(header)
    }

    fn file_bytes(&self) -> usize {
        let ends = self.0.iter().map(|entry| entry.offset.saturating_add(entry.length));
        ends.fold(HEADER_BYTES, usize::max)
    }
}

/// Undoes bzip2, if that is what `bytes` are. It stops where the map's header says the map ends,
/// so a bomb gains nothing over a large map.
pub fn unpack_bzip2(bytes: &[u8]) -> Result<Cow<'_, [u8]>, MapError> {
    check_limit("bytes in the file", bytes.len(), MAX_FILE_BYTES)?;
    if !bytes.starts_with(b"BZh") {
        return Ok(Cow::Borrowed(bytes));
    }
    // Parallel compressors write several streams in a row.
    let mut decoder = bzip2::bufread::MultiBzDecoder::new(bytes);
    let mut read = |plain: &mut Vec<u8>, count: usize| {
        plain.reserve_exact(count);
        decoder.by_ref().take(count as u64).read_to_end(plain).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => MapError::Truncated("bzip2 stream"),
            _ => MapError::Compression("bzip2 file"),
        })
    };
    let mut plain = Vec::new();
    read(&mut plain, HEADER_BYTES)?;
    // A block's checksum is only tested at its end, so read on past the last lump's padding.
    let rest = Header::read(&plain)?.file_bytes() - HEADER_BYTES + 4096;
    read(&mut plain, rest)?;
    Ok(Cow::Owned(plain))
}

/// A file whose lumps all lie within it.
pub struct File<'a> {
    bytes: &'a [u8],
    entries: [Entry; LUMP_COUNT],
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, MapError> {
        let header = Header::read(bytes)?;
        if header.file_bytes() > bytes.len() {
            return Err(MapError::Truncated("lumps"));
        }
        // Otherwise the checksum could be made to read the file 63 times.
        if header.0.iter().map(|entry| entry.length).sum::<usize>() > 2 * bytes.len() {
            return Err(MapError::Damaged { part: "header", fault: "the lumps overlap" });
        }
        Ok(Self { bytes, entries: header.0 })
    }

    /// Over every lump as stored, but for the entities, which operators may edit.
    pub fn md5(&self) -> [u8; 16] {
        let mut digest = Md5::new();
        (1..LUMP_COUNT).for_each(|index| digest.update(self.stored(index)));
        digest.finalize().into()
    }

    pub fn leafs(&self) -> Result<Lump<'a>, MapError> {
        match self.entries[lump::LEAFS.index].version {
            0 => self.read(lump::LIT_LEAFS),
            1 => self.read(lump::LEAFS),
            _ => Err(lump::LEAFS.damaged("unknown lump version")),
        }
    }

    pub fn faces(&self) -> Result<Lump<'a>, MapError> {
        let is_hdr_only = self.stored(lump::FACES.index).is_empty();
        self.read(if is_hdr_only { lump::HDR_FACES } else { lump::FACES })
    }

    pub fn read(&self, kind: Kind) -> Result<Lump<'a>, MapError> {
        let stored = self.stored(kind.index);
        let bytes = if self.entries[kind.index].is_packed && !stored.is_empty() {
            Cow::Owned(unpack_lzma(kind, stored)?)
        } else {
            check_length(kind, stored.len())?;
            Cow::Borrowed(stored)
        };
        Ok(Lump { kind, bytes })
    }

    fn stored(&self, index: usize) -> &'a [u8] {
        let Entry { offset, length, .. } = self.entries[index];
        &self.bytes[offset..offset + length]
    }
}

fn check_length(kind: Kind, length: usize) -> Result<(), MapError> {
    check_limit(kind.name, length / kind.record_bytes, kind.max_records)?;
    if !length.is_multiple_of(kind.record_bytes) {
        return Err(kind.damaged("the lump ends inside a record"));
    }
    Ok(())
}

fn unpack_lzma(kind: Kind, stored: &[u8]) -> Result<Vec<u8>, MapError> {
    let damaged = MapError::Compression(kind.name);
    let Some((head, mut stream)) = stored.strip_prefix(b"LZMA").and_then(|s| s.split_at_checked(8))
    else {
        return Err(damaged);
    };
    let length = Record(head).size(0);
    check_length(kind, length)?;
    let unpacked_size = UnpackedSize::UseProvided(Some(length as u64));
    let options = Options { unpacked_size, ..Options::default() };
    let mut plain = Vec::with_capacity(length);
    match lzma_rs::lzma_decompress_with_options(&mut stream, &mut plain, &options) {
        Ok(()) if plain.len() == length => Ok(plain),
        _ => Err(damaged),
    }
}
