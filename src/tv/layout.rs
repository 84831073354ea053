//! A class as the stream describes it, and the words in which an entity of it is kept.

use headwater_protocol::props;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::prop::MAX_STRING_BYTES;
use headwater_protocol::wire::send_table::PropType;

use super::fields::{check, read_count, read_groups, write_groups};
use crate::world::class::{Class, MAX_PROPS, MAX_QUOTA_PLACES, Prop, Reader};
use crate::world::number_props::COORDINATE;

/// The places of the words that every entity has before those of its props.
pub mod word {
    /// The complement of `seen_by`.
    pub const HIDDEN_FROM: usize = 0;
    pub const TAG: usize = 1;
    /// From its origin to the middle of its solid, in whole units: x and y, and then z.
    pub const CENTRE: usize = 2;
    /// The first two props: x and y, and then z.
    pub const ORIGIN: usize = 4;
}

const FIRST_WORDS: [Kind; word::ORIGIN] =
    [Kind::Pair(32), Kind::Number(8), Kind::Pair(16), Kind::Number(16)];
pub const MAX_WORDS_OF_CLASS: usize = word::ORIGIN + MAX_PROPS;

/// What a word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A value as it goes on the wire, of this many bits.
    Number(u32),
    /// Two of those, the first in the low bits.
    Pair(u32),
    /// Where its bytes are in the frame.
    Text,
    /// The same, for at most this many.
    Bytes(u32),
    /// An entity's index, and above it the tick of its birth.
    Handle,
}

impl Kind {
    fn of<S>(prop: &Prop<S>) -> Self {
        match prop.reader {
            Reader::Bits { count, .. } if prop.wire.kind == PropType::VectorXY => {
                Self::Pair(count / 2)
            }
            Reader::Bits { count, .. } => Self::Number(count),
            Reader::Text(_) => Self::Text,
            Reader::Bytes { .. } => Self::Bytes(prop.wire.elements.into()),
            Reader::Handle(_) => Self::Handle,
        }
    }

    /// How many numbers the word holds, and the bits of each. Texts and bytes hold none.
    #[inline]
    pub fn numbers(self) -> (u32, u32) {
        match self {
            Self::Number(bits) => (1, bits),
            Self::Pair(bits) => (2, bits),
            Self::Handle => (2, u32::BITS),
            Self::Text | Self::Bytes(_) => (0, 0),
        }
    }

    /// Of a text or of bytes.
    pub fn max_len(self) -> usize {
        if let Self::Bytes(most) = self { most as usize } else { MAX_STRING_BYTES }
    }

    fn write(self, out: &mut BitWriter<'_>) {
        let (code, size) = match self {
            Self::Number(bits) => (0, bits),
            Self::Pair(bits) => (1, bits),
            Self::Text => (2, 0),
            Self::Bytes(most) => (3, most),
            Self::Handle => (4, 0),
        };
        out.write_u8(code);
        out.write_varint(size);
    }

    fn read(reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        Ok(match (reader.read_u8()?, reader.read_varint()?) {
            (0, bits @ 1..=32) => Self::Number(bits),
            (1, bits @ 1..=32) => Self::Pair(bits),
            (2, 0) => Self::Text,
            (3, most @ 1..=511) => Self::Bytes(most),
            (4, 0) => Self::Handle,
            _ => return Err(WireError::Invalid("a prop is of no known kind")),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PropLayout {
    pub name: String,
    pub kind: Kind,
    /// It goes only to the player's own client, and so is not in the stream.
    pub owner_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClassLayout {
    pub name: String,
    pub always_for: u64,
    pub view_quota: Option<usize>,
    /// In wire order.
    pub props: Vec<PropLayout>,
    /// Of each of an entity's words.
    pub words: Vec<Kind>,
}

impl ClassLayout {
    fn new(
        name: String,
        always_for: u64,
        view_quota: Option<usize>,
        props: Vec<PropLayout>,
    ) -> Self {
        let shared = props.iter().filter(|prop| !prop.owner_only).map(|prop| prop.kind);
        let words = FIRST_WORDS.into_iter().chain(shared).collect();
        Self { name, always_for, view_quota, props, words }
    }

    pub fn of<S>(class: &Class<S>) -> Self {
        let props = class.props.iter().map(|prop| PropLayout {
            name: prop.wire.name.clone(),
            kind: Kind::of(prop),
            owner_only: prop.owner_only,
        });
        Self::new(class.name.to_owned(), class.always_for, class.view_quota, props.collect())
    }

    /// The word of a prop that all viewers get, and that is no handle.
    pub fn word_of(&self, name: &str) -> Option<usize> {
        let mut plain =
            self.props.iter().take_while(|it| !it.owner_only && it.kind != Kind::Handle);
        plain.position(|prop| prop.name == name).map(|place| word::ORIGIN + place)
    }

    pub fn write(&self, out: &mut BitWriter<'_>) {
        out.write_str(&self.name);
        write_groups(out, self.always_for);
        out.write_varint(self.view_quota.map_or(0, |places| places as u32 + 1));
        out.write_varint(self.props.len() as u32);
        for prop in &self.props {
            out.write_str(&prop.name);
            prop.kind.write(out);
            out.write_u8(prop.owner_only.into());
        }
    }

    pub fn read(reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        let (name, always_for) = (reader.read_string()?, read_groups(reader)?);
        let view_quota = read_count(reader, MAX_QUOTA_PLACES + 1)?.checked_sub(1);
        let props = (0..read_count(reader, MAX_PROPS)?).map(|_| {
            let (name, kind) = (reader.read_string()?, Kind::read(reader)?);
            Ok(PropLayout { name, kind, owner_only: reader.read_u8()? != 0 })
        });
        let class =
            Self::new(name, always_for, view_quota, props.collect::<Result<_, WireError>>()?);

        let is_sorted = class.props.is_sorted_by_key(|it| (it.kind == Kind::Handle, it.owner_only));
        check(is_sorted, "a class's props are out of order")?;
        let origin = [Kind::Pair(COORDINATE.bits()), Kind::Number(COORDINATE.bits())];
        let has_origin = class.word_of(props::ORIGIN) == Some(word::ORIGIN)
            && class.words[word::ORIGIN..].starts_with(&origin);
        check(has_origin, "a class does not start with its origin").map(|()| class)
    }
}
