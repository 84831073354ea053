//! Prop values and their encodings.
//!
//! ```text
//! prop list  for each prop by rising index: u1 1, ubitvar(index − previous − 1), value; then u1 0
//! Int        `bits` bits, or a varint (zigzag if signed)
//! Float      a coord form, an f32, a normal, or q in `bits` bits: low + (high − low) × q / (2^bits − 1)
//! Vector     three Floats; of a normal only two, and then u1 z is negative
//! String     u9 byte count, the bytes
//! Array      count in lg(max) + 1 bits, the elements
//! ```

use std::sync::Arc;

use glam::{Vec2, Vec3};

use super::bits::{BitReader, BitWriter, bits_for, ubitvar};
use super::send_table::{PropType, SendProp, flags};
use super::{WireError, coord};

/// The longest String prop.
pub const MAX_STRING_BYTES: usize = 511;

/// The bits that announce a prop, `skipped` props after the previous one, and their number.
#[inline(always)]
pub fn prop_header(skipped: u32) -> (u64, u32) {
    let (bits, count) = ubitvar(skipped);
    (bits << 1 | 1, count + 1)
}

/// The value of a networked prop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PropValue {
    /// An integer of up to 32 bits, signed or not.
    Int(i64),
    /// A float.
    Float(f32),
    /// Three floats.
    Vector(Vec3),
    /// Two floats.
    VectorXY(Vec2),
    /// A text. Bytes that are not UTF-8 have become U+FFFD.
    String(Arc<str>),
    /// Values of one type.
    Array(Arc<[PropValue]>),
}

/// A range of floats divided into 2^bits − 1 equal steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    low: f32,
    high: f32,
    step: f64,
    steps_per_unit: f64,
    steps: u32,
}

impl Scale {
    /// The scale from `low` to `high` in 1 to 32 bits.
    pub const fn new(low: f32, high: f32, bits: u32) -> Self {
        let steps = u32::MAX >> (32 - bits);
        let step = (high as f64 - low as f64) / steps as f64;
        Self { low, high, step, steps_per_unit: steps as f64 / (high - low) as f64, steps }
    }

    /// The step nearest to `value`, clamped to the range. NaN gives 0.
    #[inline]
    pub fn quantize(&self, value: f32) -> u32 {
        (((f64::from(value) - f64::from(self.low)) * self.steps_per_unit + 0.5) as u32)
            .min(self.steps)
    }

    /// The value that a receiver sees for `step`.
    #[inline]
    pub fn dequantize(&self, step: u32) -> f32 {
        (f64::from(self.low) + f64::from(step) * self.step) as f32
    }

    /// Width of a step number.
    #[inline]
    pub const fn bits(&self) -> u32 {
        self.steps.count_ones()
    }
}

/// The encodings of a float whose width does not depend on the value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FixedFloat {
    /// Whole.
    Unscaled,
    /// As a step in a range.
    Scaled(Scale),
}

impl FixedFloat {
    /// The width.
    #[inline]
    pub const fn bits(&self) -> u32 {
        match self {
            Self::Unscaled => u32::BITS,
            Self::Scaled(scale) => scale.bits(),
        }
    }

    /// The bits that stand for `value`.
    #[inline]
    pub fn pack(&self, value: f32) -> u32 {
        match self {
            Self::Unscaled => value.to_bits(),
            Self::Scaled(scale) => scale.quantize(value),
        }
    }

    /// The value that a receiver sees for `bits`.
    #[inline]
    pub fn unpack(&self, bits: u32) -> f32 {
        match self {
            Self::Unscaled => f32::from_bits(bits),
            Self::Scaled(scale) => scale.dequantize(bits),
        }
    }

    /// The send table's line for a prop of `kind` whose floats travel this way.
    pub fn describe(&self, name: &str, kind: PropType) -> SendProp {
        let prop = SendProp { bits: self.bits() as u8, ..SendProp::new(name, kind) };
        match *self {
            Self::Unscaled => SendProp { flags: flags::UNSCALED, ..prop },
            Self::Scaled(Scale { low, high, .. }) => SendProp { low, high, ..prop },
        }
    }
}

/// How one float travels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatCodec {
    /// As a coord.
    Coord,
    /// As a coordMP with this many bits of fraction.
    CoordMp(u32),
    /// As a component of a unit vector.
    Normal,
    /// In a fixed number of bits.
    Fixed(FixedFloat),
}

impl FloatCodec {
    fn new(prop: &SendProp) -> Result<Self, WireError> {
        let by_precedence = [
            (flags::COORD, Self::Coord),
            (flags::COORD_MP, Self::CoordMp(5)),
            (flags::COORD_MP_LOW, Self::CoordMp(3)),
            (flags::COORD_MP_INT, Self::CoordMp(0)),
            (flags::UNSCALED, Self::Fixed(FixedFloat::Unscaled)),
            (flags::NORMAL, Self::Normal),
        ];
        match by_precedence.into_iter().find(|&(flag, _)| prop.has(flag)) {
            Some((_, codec)) => Ok(codec),
            None => {
                Ok(Self::Fixed(FixedFloat::Scaled(Scale::new(prop.low, prop.high, width(prop)?))))
            }
        }
    }

    #[inline]
    fn read(&self, reader: &mut BitReader<'_>) -> Result<f32, WireError> {
        match self {
            Self::Coord => coord::read_coord(reader),
            Self::CoordMp(fraction_bits) => coord::read_coord_mp(reader, *fraction_bits),
            Self::Normal => coord::read_normal(reader),
            Self::Fixed(float) => Ok(float.unpack(reader.read_bits(float.bits())? as u32)),
        }
    }

    fn write(&self, writer: &mut BitWriter<'_>, value: f32) {
        match self {
            Self::Coord => coord::write_coord(writer, value),
            Self::CoordMp(fraction_bits) => coord::write_coord_mp(writer, value, *fraction_bits),
            Self::Normal => coord::write_normal(writer, value),
            Self::Fixed(float) => writer.write_bits(float.pack(value).into(), float.bits()),
        }
    }
}

fn width(prop: &SendProp) -> Result<u32, WireError> {
    match prop.bits {
        1..=32 => Ok(prop.bits.into()),
        _ => Err(WireError::Invalid("a prop is not 1 to 32 bits wide")),
    }
}

/// How one prop travels.
#[derive(Clone, Debug, PartialEq)]
pub enum Codec {
    /// An Int without a sign, of this width.
    Unsigned(u32),
    /// An Int in two's complement, of this width.
    Signed(u32),
    /// An Int as a varint.
    Varint,
    /// An Int as a zigzag varint.
    Zigzag,
    /// One float.
    Float(FloatCodec),
    /// Two floats.
    VectorXY(FloatCodec),
    /// Three floats.
    Vector(FloatCodec),
    /// Two floats and the sign of a third that makes the length 1.
    UnitVector(FloatCodec),
    /// A text.
    String,
    /// At most this many elements.
    Array(u16, Box<Codec>),
}

impl Codec {
    /// The codec of `prop`. An array needs the prop `before` it in its table.
    pub fn new(prop: &SendProp, before: Option<&SendProp>) -> Result<Self, WireError> {
        Ok(match prop.kind {
            PropType::Int => match (prop.has(flags::VARINT), prop.has(flags::UNSIGNED)) {
                (true, true) => Self::Varint,
                (true, false) => Self::Zigzag,
                (false, true) => Self::Unsigned(width(prop)?),
                (false, false) => Self::Signed(width(prop)?),
            },
            PropType::Float => Self::Float(FloatCodec::new(prop)?),
            PropType::VectorXY => Self::VectorXY(FloatCodec::new(prop)?),
            PropType::Vector if prop.has(flags::NORMAL) => Self::UnitVector(FloatCodec::new(prop)?),
            PropType::Vector => Self::Vector(FloatCodec::new(prop)?),
            PropType::String => Self::String,
            PropType::Array => {
                let element = before
                    .filter(|element| element.has(flags::ARRAY_ELEMENT))
                    .ok_or(WireError::Invalid("an array prop has no element description"))?;
                Self::Array(prop.elements, Box::new(Self::new(element, None)?))
            }
            PropType::Table => return Err(WireError::Invalid("a subtable is used as a value")),
        })
    }

    /// The value of a prop that was never sent.
    pub fn zero(&self) -> PropValue {
        match self {
            Self::Unsigned(_) | Self::Signed(_) | Self::Varint | Self::Zigzag => PropValue::Int(0),
            Self::Float(_) => PropValue::Float(0.0),
            Self::VectorXY(_) => PropValue::VectorXY(Vec2::ZERO),
            Self::Vector(_) | Self::UnitVector(_) => PropValue::Vector(Vec3::ZERO),
            Self::String => PropValue::String(Arc::default()),
            Self::Array(..) => PropValue::Array(Arc::default()),
        }
    }

    /// Reads a value. Only strings and arrays allocate.
    #[inline(always)]
    pub fn read(&self, reader: &mut BitReader<'_>) -> Result<PropValue, WireError> {
        Ok(match self {
            Self::Unsigned(bits) => PropValue::Int(reader.read_bits(*bits)? as i64),
            Self::Signed(bits) => PropValue::Int(reader.read_signed(*bits)?),
            Self::Varint => PropValue::Int(reader.read_varint()?.into()),
            Self::Zigzag => {
                let folded = i64::from(reader.read_varint()?);
                PropValue::Int(folded >> 1 ^ -(folded & 1))
            }
            Self::Float(float) => PropValue::Float(float.read(reader)?),
            Self::VectorXY(float) => {
                PropValue::VectorXY(Vec2::new(float.read(reader)?, float.read(reader)?))
            }
            Self::Vector(float) => {
                let (x, y) = (float.read(reader)?, float.read(reader)?);
                PropValue::Vector(Vec3::new(x, y, float.read(reader)?))
            }
            Self::UnitVector(float) => {
                let flat = Vec2::new(float.read(reader)?, float.read(reader)?);
                let z = (1.0 - flat.length_squared()).max(0.0).sqrt();
                PropValue::Vector(flat.extend(if reader.read_bit()? { -z } else { z }))
            }
            Self::String => read_string(reader)?,
            Self::Array(max, element) => element.read_array(reader, *max)?,
        })
    }

    fn read_array(&self, reader: &mut BitReader<'_>, max: u16) -> Result<PropValue, WireError> {
        let count = reader.read_bits(bits_for(max.into()))?;
        if count > max.into() {
            return Err(WireError::Invalid("an array prop has too many elements"));
        }
        (0..count).map(|_| self.read(reader)).collect::<Result<_, _>>().map(PropValue::Array)
    }

    /// Writes a value. Ints wrap, floats are clamped, and strings and arrays are cut to fit.
    pub fn write(&self, writer: &mut BitWriter<'_>, value: &PropValue) -> Result<(), WireError> {
        match (self, value) {
            (Self::Unsigned(bits) | Self::Signed(bits), PropValue::Int(value)) => {
                writer.write_bits(*value as u64, *bits);
            }
            (Self::Varint, PropValue::Int(value)) => writer.write_varint(*value as u32),
            (Self::Zigzag, PropValue::Int(value)) => {
                writer.write_varint((value << 1 ^ value >> 63) as u32);
            }
            (Self::Float(float), PropValue::Float(value)) => float.write(writer, *value),
            (Self::VectorXY(float), PropValue::VectorXY(value)) => {
                value.to_array().into_iter().for_each(|axis| float.write(writer, axis));
            }
            (Self::Vector(float), PropValue::Vector(value)) => {
                value.to_array().into_iter().for_each(|axis| float.write(writer, axis));
            }
            (Self::UnitVector(float), PropValue::Vector(value)) => {
                float.write(writer, value.x);
                float.write(writer, value.y);
                writer.write_bit(value.z.is_sign_negative());
            }
            (Self::String, PropValue::String(text)) => write_string(writer, text),
            (Self::Array(max, element), PropValue::Array(values)) => {
                let count = values.len().min((*max).into());
                writer.write_bits(count as u64, bits_for((*max).into()));
                values[..count].iter().try_for_each(|value| element.write(writer, value))?;
            }
            _ => return Err(WireError::Invalid("a value is not of its prop's type")),
        }
        Ok(())
    }
}

/// Writes the value of a String prop, cut to fit.
pub fn write_string(writer: &mut BitWriter<'_>, text: &str) {
    let len = text.floor_char_boundary(MAX_STRING_BYTES);
    writer.write_bits(len as u64, bits_for(MAX_STRING_BYTES));
    writer.write_bytes(&text.as_bytes()[..len]);
}

fn read_string(reader: &mut BitReader<'_>) -> Result<PropValue, WireError> {
    let mut bytes = [0; MAX_STRING_BYTES];
    let bytes = &mut bytes[..reader.read_bits(bits_for(MAX_STRING_BYTES))? as usize];
    reader.read_bytes(bytes)?;
    Ok(PropValue::String(String::from_utf8_lossy(bytes).into()))
}
