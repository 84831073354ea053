//! An entity's props in the form in which snapshots copy them.
//!
//! Props travel as absolute values, so any superset of those that changed is a correct delta. That
//! lets two encodings serve every client, whatever it last acknowledged: the props that changed
//! *recently*, and *all* of them. Only handles differ from client to client.

use bytemuck::{Pod, Zeroable};
use headwater_protocol::wire::bits::{BitReader, BitWriter, Snippet};

use super::id::EntityId;
use super::targets::Targets;
use crate::cache::prefetch;

/// A prop list without its closing bit, in an [`Arena`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoding {
    start: u32,
    pub bit_len: u32,
    /// One past the index of the last prop: what the next prop's index is coded against.
    pub next_prop: u8,
}

/// What a snapshot needs of an entity that its client already has, in half a cache line.
///
/// A client's *lag* is the number of ticks from the snapshot that it has to the present one.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Delta {
    /// The recent props and the closing bit.
    pub props: Snippet,
    /// Up to this lag, `props` has every change that a client lacks.
    pub reach: u16,
    /// Up to this lag, it lacks none.
    pub still_for: u16,
    /// The entities that its handles refer to.
    pub targets: Targets,
}

impl Delta {
    /// A lag that is beyond every delta's reach.
    pub const MAX_LAG: u16 = u16::MAX;

    /// A number of ticks, as `reach` and `still_for` hold it.
    #[inline]
    pub fn span(ticks: u32) -> u16 {
        ticks.min(u32::from(Self::MAX_LAG) - 1) as u16
    }
}

/// What a snapshot needs of an entity that comes into view.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Enter {
    /// All shared props and the closing bit, if it [`is_ready`](Self::is_ready).
    pub props: Snippet,
    /// The class id, and above it the serial.
    pub identity: u32,
    /// Of the whole record, ready or not.
    pub bit_len: u16,
    /// Zero if the props are too long for a snippet, or have handles among them.
    pub is_ready: u16,
}

const _: () = assert!(size_of::<Delta>() == 32 && size_of::<Enter>() == 32);

/// A prop that refers to an entity.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    /// [`EntityId::NOBODY`] for none.
    pub target: EntityId,
    /// The tick in which it got that target.
    pub changed: u32,
    pub prop: u8,
    pub owner_only: bool,
}

/// An entity as all its viewers get it in one tick.
#[derive(Clone, Copy, Debug)]
pub struct Encoded {
    pub delta: Delta,
    pub enter: Enter,
    pub recent: Encoding,
    pub all: Encoding,
    /// `recent` holds every change after this tick.
    pub recent_from: u32,
    /// The last tick in which a shared prop that is no handle changed.
    pub changed: u32,
    /// Its handles, in the arena.
    pub first_handle: u32,
    pub handle_count: u8,
}

impl Encoded {
    /// Of an entity without a class.
    pub fn nothing() -> Self {
        Self {
            delta: Delta::zeroed(),
            enter: Enter::zeroed(),
            recent: Encoding::default(),
            all: Encoding::default(),
            recent_from: 0,
            changed: 0,
            first_handle: 0,
            handle_count: 0,
        }
    }
}

/// What one shard has encoded in one tick.
#[derive(Default)]
pub struct Arena {
    /// It keeps its length when cleared, so nothing is zeroed twice.
    bytes: Vec<u8>,
    used: usize,
    pub handles: Vec<Handle>,
}

impl Arena {
    /// So that whole words can be read at the end of any encoding.
    const SLACK: usize = 32;

    pub fn clear(&mut self) {
        self.used = 0;
        self.handles.clear();
    }

    #[inline]
    pub fn prefetch(&self, encoding: Encoding) {
        self.from(encoding).first_chunk::<{ Self::SLACK }>().inspect(|&start| prefetch(start));
    }

    #[inline]
    pub fn write_to(&self, encoding: Encoding, out: &mut BitWriter<'_>) {
        out.write_run(self.from(encoding), encoding.bit_len as usize);
    }

    #[inline]
    pub fn reader(&self, encoding: Encoding) -> BitReader<'_> {
        BitReader::with_bit_len(self.from(encoding), encoding.bit_len as usize)
    }

    #[inline]
    pub fn handles_of(&self, encoded: &Encoded) -> &[Handle] {
        &self.handles[encoded.first_handle as usize..][..encoded.handle_count.into()]
    }

    /// The latest encoding with its closing bit, which is a zero, if that is short enough.
    #[inline(always)]
    pub fn snippet(&self, encoding: Encoding) -> Option<Snippet> {
        if encoding.bit_len >= Snippet::MAX_BITS {
            return None;
        }
        debug_assert_eq!((encoding.start + encoding.bit_len.div_ceil(8)) as usize, self.used);
        let bytes = self.from(encoding).first_chunk().expect("the arena has slack");
        Some(Snippet::new(bytes, encoding.bit_len + 1))
    }

    /// Keeps the prop list that `write` makes. It returns one past its last prop's index.
    #[inline(always)]
    pub fn append(
        &mut self,
        max_bytes: usize,
        write: impl FnOnce(&mut BitWriter<'_>) -> u8,
    ) -> Encoding {
        let needed = self.used + max_bytes + Self::SLACK;
        if self.bytes.len() < needed {
            self.bytes.resize(2 * needed, 0);
        }
        let mut out = BitWriter::new(&mut self.bytes[self.used..]);
        let next_prop = write(&mut out);
        let encoding =
            Encoding { start: self.used as u32, bit_len: out.bit_len() as u32, next_prop };
        self.used += out.bit_len().div_ceil(8);
        // A snippet takes these along.
        self.bytes[self.used..][..Snippet::MAX_BITS as usize / 8].fill(0);
        encoding
    }

    #[inline]
    fn from(&self, encoding: Encoding) -> &[u8] {
        &self.bytes[encoding.start as usize..]
    }
}
