//! The lumps that we read, as arrays of little-endian records.

use std::borrow::Cow;

use glam::Vec3;

use crate::map::MapError;

/// Where a lump is and how large it may be.
#[derive(Clone, Copy)]
pub struct Kind {
    pub index: usize,
    pub name: &'static str,
    pub record_bytes: usize,
    pub max_records: usize,
}

const fn kind(index: usize, name: &'static str, record_bytes: usize, max_records: usize) -> Kind {
    Kind { index, name, record_bytes, max_records }
}

// The limits are the stock compiler's or above, since mappers use patched ones.
pub const ENTITIES: Kind = kind(0, "bytes of entity text", 1, 8 << 20);
pub const PLANES: Kind = kind(1, "planes", 20, 1 << 16);
pub const VERTICES: Kind = kind(3, "vertices", 12, 1 << 16);
pub const VISIBILITY: Kind = kind(4, "bytes of visibility data", 1, 16 << 20);
pub const NODES: Kind = kind(5, "nodes", 32, 1 << 16);
pub const TEXTURE_INFO: Kind = kind(6, "texture mappings", 72, 1 << 16);
pub const FACES: Kind = kind(7, "faces", 56, 1 << 16);
pub const LEAFS: Kind = kind(10, "leafs", 32, 1 << 16);
/// Version 0 of the lump has lighting in each record.
pub const LIT_LEAFS: Kind = Kind { record_bytes: 56, ..LEAFS };
pub const EDGES: Kind = kind(12, "edges", 4, 1 << 18);
pub const SURFEDGES: Kind = kind(13, "surfedges", 4, 1 << 19);
pub const MODELS: Kind = kind(14, "models", 48, 1 << 12);
pub const LEAF_BRUSHES: Kind = kind(17, "leaf brushes", 2, 1 << 17);
pub const BRUSHES: Kind = kind(18, "brushes", 12, 1 << 16);
pub const BRUSH_SIDES: Kind = kind(19, "brush sides", 8, 1 << 19);
pub const DISPLACEMENTS: Kind = kind(26, "displacements", 176, 1 << 14);
pub const DISPLACEMENT_VERTICES: Kind = kind(33, "displacement vertices", 20, 1 << 19);
/// The only faces of a map that was lit for HDR alone.
pub const HDR_FACES: Kind = Kind { index: 58, ..FACES };

/// A lump's plain bytes: a whole number of records.
pub struct Lump<'a> {
    pub kind: Kind,
    pub bytes: Cow<'a, [u8]>,
}

impl Lump<'_> {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        self.bytes.chunks_exact(self.kind.record_bytes).map(Record)
    }

    /// The record at an index that the file gave.
    pub fn get(&self, index: impl Into<i64>) -> Result<Record<'_>, MapError> {
        let size = self.kind.record_bytes;
        usize::try_from(index.into())
            .ok()
            .and_then(|index| self.bytes.get(index.checked_mul(size)?..)?.get(..size))
            .map(Record)
            .ok_or(self.kind.missing())
    }
}

impl Kind {
    pub fn damaged(&self, fault: &'static str) -> MapError {
        MapError::Damaged { part: self.name, fault }
    }

    pub fn missing(&self) -> MapError {
        self.damaged("the map refers to one that is not there")
    }
}

/// Fields by their offset, which is a constant of the format and never comes from the file.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [u8]);

impl Record<'_> {
    fn field<const N: usize>(self, offset: usize) -> [u8; N] {
        *self.0[offset..].first_chunk().expect("a field lies within its record")
    }

    pub fn u16(self, offset: usize) -> u16 {
        u16::from_le_bytes(self.field(offset))
    }

    pub fn i32(self, offset: usize) -> i32 {
        i32::from_le_bytes(self.field(offset))
    }

    /// An offset, a length or a count. A negative one reads as too large.
    pub fn size(self, offset: usize) -> usize {
        u32::from_le_bytes(self.field(offset)) as usize
    }

    pub fn f32(self, offset: usize) -> f32 {
        f32::from_le_bytes(self.field(offset))
    }

    pub fn vector(self, offset: usize) -> Vec3 {
        Vec3::new(self.f32(offset), self.f32(offset + 4), self.f32(offset + 8))
    }
}
