//! Encodes each entity once a tick, for all who see it.
//!
//! Props travel as absolute values, so any superset of those that changed is a correct delta. That
//! lets two encodings serve every client, whatever it last acknowledged: the props that changed
//! *recently*, and *all* of them.

use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;
use headwater_protocol::wire::bits::{BitWriter, MAX_FIELD_BITS, Snippet};
use headwater_protocol::wire::prop::{MAX_STRING_BYTES, prop_header, write_string};
use rustc_hash::FxHasher;

use super::class::{Class, MAX_PROPS, Reader};

/// Each prop's last value, and the tick in which it got that value.
pub struct Samples(ArrayVec<Sample, MAX_PROPS>);

/// Packed, since every snapshot reads its viewer's.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Sample {
    /// The bits for the wire; of a text, a hash.
    value: u64,
    changed: u32,
}

/// A prop list without its closing bit, in a frame's [`Arena`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoding {
    start: u32,
    pub bit_len: u32,
    /// One past the index of the last prop: what the next prop's index is coded against.
    pub next_prop: u8,
}

/// What a snapshot needs of an entity that its client already has, in half a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub struct Delta {
    /// The recent props and the closing bit.
    pub props: Snippet,
    /// The last tick in which any prop changed.
    pub changed: u32,
    /// `props` is all that a client needs if it has acknowledged this tick or a later one.
    pub suffices_from: u32,
}

impl Delta {
    /// Suffices for nobody.
    pub const NONE: Self =
        Self { props: Snippet::EMPTY, changed: u32::MAX, suffices_from: u32::MAX };
}

const _: () = assert!(size_of::<Delta>() == 32);

/// An entity as all its viewers get it in one tick.
#[derive(Clone, Copy, Debug)]
pub struct Encoded {
    pub delta: Delta,
    pub recent: Encoding,
    /// `recent` holds every change after this tick.
    pub recent_from: u32,
    pub all: Encoding,
}

impl Encoded {
    /// Of an entity without a class.
    pub const NOTHING: Self = {
        let empty = Encoding { start: 0, bit_len: 0, next_prop: 0 };
        Self { delta: Delta::NONE, recent: empty, recent_from: 0, all: empty }
    };
}

/// The bytes of a frame's encodings. It keeps its length when cleared, so nothing is zeroed twice.
#[derive(Default)]
pub struct Arena {
    bytes: Vec<u8>,
    used: usize,
}

impl Arena {
    /// So that whole words can be read at the end of any encoding.
    const SLACK: usize = 32;

    pub fn clear(&mut self) {
        self.used = 0;
    }

    #[inline]
    pub fn write_to(&self, encoding: Encoding, out: &mut BitWriter<'_>) {
        out.write_run(self.from(encoding), encoding.bit_len as usize);
    }

    /// A short encoding with its closing bit, which is a zero.
    #[inline]
    fn snippet(&self, encoding: Encoding) -> Snippet {
        let (bytes, used) = (self.from(encoding), encoding.bit_len.div_ceil(8) as u8);
        let mut bits = *bytes.first_chunk().expect("the arena has slack");
        for (byte, place) in std::iter::zip(&mut bits, 0..) {
            *byte = if place < used { *byte } else { 0 };
        }
        Snippet::new(&bits, encoding.bit_len + 1)
    }

    #[inline]
    fn from(&self, encoding: Encoding) -> &[u8] {
        &self.bytes[encoding.start as usize..]
    }

    #[inline]
    fn append(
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
        encoding
    }
}

impl Samples {
    /// For a new entity with this many props, all of which count as changed in `tick`.
    pub fn new(props: usize, tick: u32) -> Self {
        Self(std::iter::repeat_n(Sample { value: 0, changed: tick }, props).collect())
    }

    /// Notes which props have changed in `tick`, and encodes the entity. Changes after
    /// `recent_after` count as recent.
    pub fn encode<S>(
        &mut self,
        class: &Class<S>,
        state: &S,
        (tick, recent_after): (u32, u32),
        arena: &mut Arena,
    ) -> Encoded {
        let mut max_bytes = 0;
        for (sample, prop) in self.0.iter_mut().zip(&class.props) {
            let value = match &prop.reader {
                Reader::Bits { read, .. } => read(state),
                other => {
                    max_bytes += MAX_STRING_BYTES;
                    digest(other, state)
                }
            };
            sample.changed = if value == { sample.value } { sample.changed } else { tick };
            sample.value = value;
        }
        max_bytes += class.shared * 10;

        let (mut recent_props, mut changed, mut recent_from) = (0, 0, 0);
        for (index, sample) in self.0[..class.shared].iter().enumerate() {
            let is_recent = sample.changed > recent_after;
            recent_props |= u64::from(is_recent) << index;
            changed = sample.changed.max(changed);
            recent_from = if is_recent { recent_from } else { sample.changed.max(recent_from) };
        }
        let shared_props = u64::MAX >> (u64::BITS as usize - class.shared);
        let all = arena.append(max_bytes, |out| self.write(class, state, shared_props, out));
        let recent = arena.append(max_bytes, |out| self.write(class, state, recent_props, out));

        let has_handles = class.props[class.first_handle..].iter().any(|prop| !prop.owner_only);
        let delta = if recent.bit_len < Snippet::MAX_BITS && !has_handles {
            Delta { props: arena.snippet(recent), changed, suffices_from: recent_from }
        } else {
            Delta { changed: if has_handles { tick } else { changed }, ..Delta::NONE }
        };
        Encoded { delta, recent, recent_from, all }
    }

    /// Writes exactly the props that changed after `tick`, the owner's included, and returns one
    /// past the last index.
    pub fn write_changes<S>(
        &self,
        class: &Class<S>,
        state: &S,
        tick: u32,
        out: &mut BitWriter<'_>,
    ) -> u8 {
        let changed =
            self.0.iter().rev().fold(0, |set, it| set << 1 | u64::from(it.changed > tick));
        self.write(class, state, changed, out)
    }

    #[inline]
    fn write<S>(&self, class: &Class<S>, state: &S, mut props: u64, out: &mut BitWriter<'_>) -> u8 {
        let mut next = 0;
        while props != 0 {
            let index = props.trailing_zeros();
            props &= props - 1;
            let (header, header_bits) = prop_header(index - next);
            let value = self.0[index as usize].value;
            next = index + 1;
            match &class.props[index as usize].reader {
                Reader::Bits { count, .. } if header_bits + count <= MAX_FIELD_BITS => {
                    out.write_bits(header | value << header_bits, header_bits + count);
                }
                Reader::Bits { count, .. } => {
                    out.write_bits(header | value << header_bits, header_bits + 32);
                    out.write_bits(value >> 32, count - 32);
                }
                Reader::Text(read) => {
                    out.write_bits(header, header_bits);
                    write_string(out, read(state));
                }
                Reader::Handle(_) => unreachable!("handles have no samples"),
            }
        }
        next as u8
    }
}

/// A word that changes when the prop's value does.
pub fn digest<S>(reader: &Reader<S>, state: &S) -> u64 {
    let mut hasher = FxHasher::default();
    match reader {
        Reader::Bits { read, .. } => return read(state),
        Reader::Text(read) => read(state).hash(&mut hasher),
        Reader::Handle(read) => read(state).hash(&mut hasher),
    }
    hasher.finish()
}
