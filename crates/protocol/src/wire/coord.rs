//! The protocol's fixed-point forms of positions, directions and angles.
//!
//! ```text
//! coord        u1 has-int, u1 has-frac; if either: u1 negative, [u14 integer − 1], [u5 32nds]
//! coordMP      u1 small, u1 has-int, u1 negative, [integer − 1 in 11 or 14 bits], u5 or u3 fraction
//! coordMP-int  u1 small, u1 has-int, [u1 negative, integer − 1 in 11 or 14 bits]
//! normal       u1 negative, u11 magnitude × 2047
//! vec3coord    3 presence bits, then a coord for each axis present
//! angle16      u16 65536ths of a turn
//! ```

use glam::Vec3;

use super::WireError;
use super::bits::{BitReader, BitWriter};

const INTEGER_BITS: u32 = 14;
const SMALL_INTEGER_BITS: u32 = 11;
const FRACTION_BITS: u32 = 5;
const NORMAL_STEPS: f32 = 2047.0;

/// Sign, integer part and fraction, truncated and clamped to the coordinate range.
fn split(value: f32, fraction_bits: u32) -> (bool, u64, u64) {
    let scale = 1 << fraction_bits;
    let steps = ((value.abs() * scale as f32) as u64).min(scale << INTEGER_BITS);
    (value < 0.0 && steps > 0, steps / scale, steps % scale)
}

fn join(negative: bool, integer: u64, fraction: u64, fraction_bits: u32) -> f32 {
    let magnitude = integer as f32 + fraction as f32 / (1 << fraction_bits) as f32;
    if negative { -magnitude } else { magnitude }
}

/// Reads a coord.
pub fn read_coord(reader: &mut BitReader<'_>) -> Result<f32, WireError> {
    let (has_integer, has_fraction) = (reader.read_bit()?, reader.read_bit()?);
    let negative = (has_integer || has_fraction) && reader.read_bit()?;
    let integer = if has_integer { reader.read_bits(INTEGER_BITS)? + 1 } else { 0 };
    let fraction = if has_fraction { reader.read_bits(FRACTION_BITS)? } else { 0 };
    Ok(join(negative, integer, fraction, FRACTION_BITS))
}

/// Writes a coord.
pub fn write_coord(writer: &mut BitWriter<'_>, value: f32) {
    let (negative, integer, fraction) = split(value, FRACTION_BITS);
    writer.write_bit(integer != 0);
    writer.write_bit(fraction != 0);
    if integer != 0 || fraction != 0 {
        writer.write_bit(negative);
    }
    if integer != 0 {
        writer.write_bits(integer - 1, INTEGER_BITS);
    }
    if fraction != 0 {
        writer.write_bits(fraction, FRACTION_BITS);
    }
}

/// Reads a coordMP with 5, 3 or (the integral form) 0 bits of fraction.
pub fn read_coord_mp(reader: &mut BitReader<'_>, fraction_bits: u32) -> Result<f32, WireError> {
    let integer_bits = if reader.read_bit()? { SMALL_INTEGER_BITS } else { INTEGER_BITS };
    let has_integer = reader.read_bit()?;
    let negative = (has_integer || fraction_bits != 0) && reader.read_bit()?;
    let integer = if has_integer { reader.read_bits(integer_bits)? + 1 } else { 0 };
    Ok(join(negative, integer, reader.read_bits(fraction_bits)?, fraction_bits))
}

/// Writes a coordMP with 5, 3 or (the integral form) 0 bits of fraction.
pub fn write_coord_mp(writer: &mut BitWriter<'_>, value: f32, fraction_bits: u32) {
    let (negative, integer, fraction) = split(value, fraction_bits);
    let small = integer < 1 << SMALL_INTEGER_BITS;
    writer.write_bit(small);
    writer.write_bit(integer != 0);
    if integer != 0 || fraction_bits != 0 {
        writer.write_bit(negative);
    }
    if integer != 0 {
        writer.write_bits(integer - 1, if small { SMALL_INTEGER_BITS } else { INTEGER_BITS });
    }
    writer.write_bits(fraction, fraction_bits);
}

/// Reads one component of a unit vector.
pub fn read_normal(reader: &mut BitReader<'_>) -> Result<f32, WireError> {
    let sign = if reader.read_bit()? { -1.0 } else { 1.0 };
    Ok(sign * reader.read_bits(11)? as f32 / NORMAL_STEPS)
}

/// Writes one component of a unit vector.
pub fn write_normal(writer: &mut BitWriter<'_>, value: f32) {
    let steps = (value.abs().min(1.0) * NORMAL_STEPS) as u64;
    writer.write_bit(value < 0.0 && steps > 0);
    writer.write_bits(steps, 11);
}

/// Reads a vec3coord.
pub fn read_position(reader: &mut BitReader<'_>) -> Result<Vec3, WireError> {
    let present = reader.read_bits(3)?;
    let mut position = Vec3::ZERO;
    for axis in (0..3).filter(|axis| present >> axis & 1 != 0) {
        position[axis] = read_coord(reader)?;
    }
    Ok(position)
}

/// Writes a vec3coord.
pub fn write_position(writer: &mut BitWriter<'_>, position: Vec3) {
    let present = position.to_array().map(|value| split(value, FRACTION_BITS) != (false, 0, 0));
    present.into_iter().for_each(|bit| writer.write_bit(bit));
    for axis in (0..3).filter(|&axis| present[axis]) {
        write_coord(writer, position[axis]);
    }
}

/// Reads pitch, yaw and roll, each from 0 to 360 degrees.
pub fn read_angles(reader: &mut BitReader<'_>) -> Result<Vec3, WireError> {
    let mut angle = || reader.read_u16().map(|steps| f32::from(steps) * (360.0 / 65536.0));
    Ok(Vec3::new(angle()?, angle()?, angle()?))
}

/// Writes pitch, yaw and roll.
pub fn write_angles(writer: &mut BitWriter<'_>, angles: Vec3) {
    for degrees in angles.to_array() {
        writer.write_u16((f64::from(degrees) * 65536.0 / 360.0) as i64 as u16);
    }
}
