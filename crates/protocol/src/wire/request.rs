//! Requests: typed records from a client to the game, whose keys are announced at sign-on.
//!
//! One travels reliably, as the bytes of a `clc_KeyValues`:
//!
//! ```text
//! u8 0x52, u8 id, then the values in the order of their keys, all in whole bytes:
//! string  the bytes and a zero      float  f32        vector  3 × f32
//! long    s32                       short  u16        byte    u8
//! bool    u8, 0 or 1                entity u32, a handle as props have them
//! ```

use std::fmt;

use glam::Vec3;

use super::WireError;
use super::bits::{BitReader, BitWriter};
use super::entities::{INDEX_BITS, handle};

/// The most kinds of request.
pub const MAX_REQUEST_KINDS: usize = 1 << u8::BITS;
/// The most that one request's values may take.
pub const MAX_VALUE_BYTES: usize = 255;

/// No KeyValues of Source's begin with this.
const MARK: u8 = b'R';

/// The type of a request's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the layout above has them all")]
pub enum RequestType {
    String,
    Float,
    Long,
    Short,
    Byte,
    Bool,
    Vector,
    Entity,
}

impl RequestType {
    const ALL: [(Self, &str); 8] = [
        (Self::String, "string"),
        (Self::Float, "float"),
        (Self::Long, "long"),
        (Self::Short, "short"),
        (Self::Byte, "byte"),
        (Self::Bool, "bool"),
        (Self::Vector, "vector"),
        (Self::Entity, "entity"),
    ];

    fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// The bits and the range of a type that is a whole number.
    fn integer(self) -> Option<(u32, std::ops::RangeInclusive<i64>)> {
        match self {
            Self::Long => Some((32, i32::MIN.into()..=i32::MAX.into())),
            Self::Short => Some((16, 0..=u16::MAX.into())),
            Self::Byte => Some((8, 0..=u8::MAX.into())),
            Self::Bool => Some((8, 0..=1)),
            _ => None,
        }
    }
}

/// One value of a request. `E` names an entity: on a client, by its index.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum RequestValue<E = u16> {
    /// For a key that is a whole number in its range, a bool as 0 or 1, or a float.
    Int(i64),
    /// It must be finite.
    Float(f32),
    /// It must be finite.
    Vector(Vec3),
    /// It must hold no zero byte.
    Text(String),
    /// An entity in view, or none.
    Entity(Option<E>),
}

impl<E> RequestValue<E> {
    fn suits(&self, key_type: RequestType) -> bool {
        match (self, key_type) {
            (Self::Int(_), RequestType::Float) | (Self::Entity(_), RequestType::Entity) => true,
            (Self::Int(value), _) => key_type.integer().is_some_and(|it| it.1.contains(value)),
            (Self::Float(value), RequestType::Float) => value.is_finite(),
            (Self::Vector(value), RequestType::Vector) => value.is_finite(),
            (Self::Text(text), RequestType::String) => {
                !text.contains('\0') && text.len() < MAX_VALUE_BYTES
            }
            _ => false,
        }
    }
}

/// The name and keys of one kind of request. It prints as `buy item:byte target:entity`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequestKind {
    /// One word.
    pub name: String,
    /// In the order in which their values travel.
    pub keys: Vec<(String, RequestType)>,
}

impl fmt::Display for RequestKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)?;
        self.keys.iter().try_for_each(|(key, of)| write!(out, " {key}:{}", of.name()))
    }
}

impl RequestKind {
    /// The inverse of printing it.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let name = words.next()?.to_owned();
        let keys = words.map(|word| {
            let (key, type_name) = word.split_once(':')?;
            Some((key.to_owned(), RequestType::ALL.iter().find(|it| it.1 == type_name)?.0))
        });
        Some(Self { name, keys: keys.collect::<Option<_>>()? })
    }

    /// The bytes of the request `id`. `None` unless `values` suit the keys, and fit.
    ///
    /// `serial_of` gives the serial of an entity in view.
    pub fn encode(
        &self,
        id: u8,
        values: &[RequestValue],
        serial_of: impl Fn(u16) -> Option<u16>,
    ) -> Option<Vec<u8>> {
        let mut bytes = vec![0; 2 + MAX_VALUE_BYTES];
        let mut out = BitWriter::new(&mut bytes);
        out.write_bytes(&[MARK, id]);
        for (value, &(_, key_type)) in self.checked(values)?.iter().zip(&self.keys) {
            match (value, key_type.integer()) {
                (&RequestValue::Int(value), Some((bits, _))) => {
                    out.write_bits((value as u32).into(), bits);
                }
                (&RequestValue::Int(value), None) => out.write_f32(value as f32),
                (&RequestValue::Float(value), _) => out.write_f32(value),
                (RequestValue::Vector(value), _) => {
                    value.to_array().into_iter().for_each(|axis| out.write_f32(axis));
                }
                (RequestValue::Text(text), _) => out.write_str(text),
                (&RequestValue::Entity(Some(index)), _) => {
                    out.write_u32(handle(Some((index, serial_of(index)?))) as u32);
                }
                (RequestValue::Entity(None), _) => out.write_u32(handle(None) as u32),
            }
        }
        let len = out.finish().ok()?;
        bytes.truncate(len);
        Some(bytes)
    }

    /// Reads the values that follow [`read_id`]. `find` is given an entity's index and serial.
    pub fn read<E>(
        &self,
        mut body: BitReader<'_>,
        find: impl Fn(u16, u16) -> Option<E>,
    ) -> Result<Vec<RequestValue<E>>, WireError> {
        let fits = body.remaining_bits() <= MAX_VALUE_BYTES * 8;
        let values = self.keys.iter().map(|&(_, key_type)| {
            Ok(match key_type {
                RequestType::String => RequestValue::Text(body.read_string()?),
                RequestType::Float => RequestValue::Float(body.read_f32()?),
                RequestType::Long => RequestValue::Int(body.read_i32()?.into()),
                RequestType::Short => RequestValue::Int(body.read_u16()?.into()),
                RequestType::Byte | RequestType::Bool => RequestValue::Int(body.read_u8()?.into()),
                RequestType::Vector => RequestValue::Vector(Vec3::new(
                    body.read_f32()?,
                    body.read_f32()?,
                    body.read_f32()?,
                )),
                RequestType::Entity => {
                    let index = body.read_bits(INDEX_BITS)? as u16;
                    let serial = body.read_bits(u32::BITS - INDEX_BITS)?;
                    RequestValue::Entity(serial.try_into().ok().and_then(|it| find(index, it)))
                }
            })
        });
        let values = values.collect::<Result<Vec<_>, WireError>>()?;
        let is_whole = fits && body.is_empty() && self.checked(&values).is_some();
        is_whole.then_some(values).ok_or(WireError::Invalid("a request does not suit its keys"))
    }

    /// Reads the values as they are typed at a console: a vector as three words, and an entity as
    /// its index, or 0 for none.
    pub fn read_words<E>(
        &self,
        words: &[&str],
        find: impl Fn(u16) -> Option<E>,
    ) -> Option<Vec<RequestValue<E>>> {
        let mut words = words.iter();
        let values = self.keys.iter().map(|&(_, key_type)| {
            let word = words.next()?;
            Some(match key_type {
                RequestType::String => RequestValue::Text((*word).to_owned()),
                RequestType::Float => RequestValue::Float(word.parse().ok()?),
                RequestType::Vector => {
                    let [x, y, z] = [word, words.next()?, words.next()?].map(|it| it.parse().ok());
                    RequestValue::Vector(Vec3::new(x?, y?, z?))
                }
                RequestType::Entity => RequestValue::Entity(find(word.parse().ok()?)),
                _ => RequestValue::Int(word.parse().ok()?),
            })
        });
        let values = values.collect::<Option<Vec<_>>>()?;
        (words.next().is_none() && self.checked(&values).is_some()).then_some(values)
    }

    fn checked<'v, E>(&self, values: &'v [RequestValue<E>]) -> Option<&'v [RequestValue<E>]> {
        let suit = values.iter().zip(&self.keys).all(|(value, key)| value.suits(key.1));
        (suit && values.len() == self.keys.len()).then_some(values)
    }
}

/// The id of the request in a `clc_KeyValues`, if that holds one.
pub fn read_id(body: &mut BitReader<'_>) -> Option<u8> {
    body.read_u8().ok().filter(|&mark| mark == MARK)?;
    body.read_u8().ok()
}

#[cfg(test)]
mod tests {
    use super::RequestValue::{Entity, Float, Int, Text, Vector};
    use super::*;

    const EVERY_TYPE: &str = "all a:string b:float c:long d:short e:byte f:bool g:vector h:entity";

    fn sample() -> Vec<RequestValue> {
        let (text, vector) = (Text("é".into()), Vector(Vec3::new(0.0, 2.0, -2.0)));
        vec![text, Float(1.0), Int(-2), Int(258), Int(255), Int(1), vector, Entity(Some(257))]
    }

    #[test]
    fn the_bytes_are_as_the_layout_says() {
        let kind = RequestKind::parse(EVERY_TYPE).unwrap();
        assert_eq!(kind.to_string(), EVERY_TYPE);
        let bytes = kind.encode(7, &sample(), |_| Some(3)).unwrap();
        let expected = b"R\x07\xc3\xa9\0\0\0\x80\x3f\xfe\xff\xff\xff\x02\x01\xff\x01\
                         \0\0\0\0\0\0\0\x40\0\0\0\xc0\x01\x19\0\0";
        assert_eq!(bytes, expected);
        let mut body = BitReader::new(&bytes);
        assert_eq!(read_id(&mut body), Some(7));
        assert_eq!(kind.read(body, |index, serial| (serial == 3).then_some(index)), Ok(sample()));
        let words = ["é", "1", "-2", "258", "255", "1", "0", "2", "-2", "257"];
        assert_eq!(kind.read_words(&words, Some), Some(sample()));
        assert_eq!(kind.read_words(&words[..9], Some), None);
    }

    #[test]
    fn a_value_that_does_not_suit_its_key_is_refused_on_both_sides() {
        let kind = RequestKind::parse(EVERY_TYPE).unwrap();
        let wrong = [
            Text("a\0".into()),
            Float(f32::NAN),
            Float(1.0),
            Int(-1),
            Int(256),
            Int(2),
            Vector(Vec3::INFINITY),
            Entity(Some(9)),
        ];
        for (place, value) in wrong.into_iter().enumerate() {
            let mut values = sample();
            values[place] = value;
            assert_eq!(kind.encode(0, &values, |index| (index == 257).then_some(0)), None);
        }
        let kind = RequestKind::parse("one a:float").unwrap();
        for body in [&b"\0\0\xc0\x7f"[..], b"\0\0\0", b"\0\0\0\0\0"] {
            assert!(kind.read(BitReader::new(body), |_, _| Some(0)).is_err());
        }
    }
}
