//! The small values that several of the stream's parts share. All are whole bytes.

use glam::Vec3;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader, BitWriter};

use crate::world::id::EntityId;
use crate::world::spatial::within_world;

pub fn check(condition: bool, otherwise: &'static str) -> Result<(), WireError> {
    condition.then_some(()).ok_or(WireError::Invalid(otherwise))
}

/// Reads a varint that may be no greater than `most`.
pub fn read_count(reader: &mut BitReader<'_>, most: usize) -> Result<usize, WireError> {
    let count = reader.read_varint()? as usize;
    check(count <= most, "a number is beyond its limit").map(|()| count)
}

pub fn read_array<const N: usize>(reader: &mut BitReader<'_>) -> Result<[u8; N], WireError> {
    let mut bytes = [0; N];
    reader.read_bytes(&mut bytes).map(|()| bytes)
}

/// As the complement, since most sets have every group.
pub fn write_groups(out: &mut BitWriter<'_>, groups: u64) {
    out.write_varint(!groups as u32);
    out.write_varint((!groups >> 32) as u32);
}

pub fn read_groups(reader: &mut BitReader<'_>) -> Result<u64, WireError> {
    Ok(!(u64::from(reader.read_varint()?) | u64::from(reader.read_varint()?) << 32))
}

pub fn write_id(out: &mut BitWriter<'_>, id: EntityId) {
    out.write_varint(id.index);
    out.write_varint(id.born);
}

pub fn read_id(reader: &mut BitReader<'_>) -> Result<EntityId, WireError> {
    Ok(EntityId { index: reader.read_varint()?, born: reader.read_varint()? })
}

pub fn write_point(out: &mut BitWriter<'_>, point: Vec3) {
    point.to_array().into_iter().for_each(|axis| out.write_f32(axis));
}

pub fn read_point(reader: &mut BitReader<'_>) -> Result<Vec3, WireError> {
    Ok(within_world(Vec3::new(reader.read_f32()?, reader.read_f32()?, reader.read_f32()?)))
}

/// Their number, and then the bits, padded to a whole byte.
pub fn write_run(out: &mut BitWriter<'_>, bytes: &[u8], bit_len: usize) {
    out.write_varint(bit_len as u32);
    out.write_bytes(&bytes[..bit_len.div_ceil(8)]);
}

pub fn read_run(reader: &mut BitReader<'_>, most_bytes: usize) -> Result<BitBuffer, WireError> {
    let bit_len = read_count(reader, 8 * most_bytes)?;
    let bits = reader.take(bit_len.next_multiple_of(8))?.take(bit_len)?;
    Ok(BitBuffer::build(|out| out.write_remaining(bits)))
}
