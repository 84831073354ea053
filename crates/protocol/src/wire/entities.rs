//! `svc_PacketEntities`: the entities of a snapshot.
//!
//! ```text
//! header     u11 max entries, opt(s32 from-tick), u1 baseline slot, u11 record count,
//!            u20 body bits, u1 update baseline
//! record     ubitvar(index − previous − 1), u2 kind, and by kind:
//!              0 changed   prop list
//!              2 enters    class id, u10 serial, prop list against the baseline
//!              1 leaves, 3 destroyed: nothing
//! deletions  in a delta only, after the records: any number of (u1 1, u11 index), then u1 0
//! ```

use super::WireError;
use super::bits::{BitReader, BitWriter, ubitvar};
use super::message::id;

/// Width of an entity index.
pub const INDEX_BITS: u32 = 11;
/// How many entity indices a connection has.
pub const MAX_ENTITIES: usize = 1 << INDEX_BITS;
/// Width of the serial that tells the owners of a reused index apart.
pub const SERIAL_BITS: u32 = 10;
/// Width of the Int by which a prop refers to an entity.
pub const HANDLE_BITS: u32 = INDEX_BITS + SERIAL_BITS;

const BODY_LENGTH_BITS: u32 = 20;

/// The handle of the entity with this index and serial: the serial above the index. All ones
/// refer to no entity.
#[inline]
pub fn handle(entity: Option<(u16, u16)>) -> u64 {
    let none = (1 << HANDLE_BITS) - 1;
    entity.map_or(none, |(index, serial)| u64::from(index) | u64::from(serial) << INDEX_BITS)
}

/// What a record says of its entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// It differs from the from-tick.
    Changed = 0,
    /// It is out of view but still exists.
    Leaves = 1,
    /// It comes into view.
    Enters = 2,
    /// It no longer exists.
    Destroyed = 3,
}

impl RecordKind {
    /// The start of a record that passes over `skipped` indices: its bits and their number.
    #[inline]
    pub const fn header(self, skipped: u32) -> (u64, u32) {
        let (bits, count) = ubitvar(skipped);
        (bits | (self as u64) << count, count + 2)
    }

    /// Reads the start of a record: its entity's index, which is at least `next_index`, and its kind.
    #[inline]
    pub fn read(reader: &mut BitReader<'_>, next_index: u16) -> Result<(u16, Self), WireError> {
        let index = u64::from(next_index) + u64::from(reader.read_ubitvar()?);
        if index >= MAX_ENTITIES as u64 {
            return Err(WireError::Invalid("an entity index is out of range"));
        }
        let kinds = [Self::Changed, Self::Leaves, Self::Enters, Self::Destroyed];
        Ok((index as u16, kinds[reader.read_bits(2)? as usize]))
    }
}

/// The message, with its records still encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PacketEntities<'a> {
    /// Above the highest index in use.
    pub max_entries: u16,
    /// The snapshot that this one is a delta from; `None` for a full update.
    pub from_tick: Option<i32>,
    /// The set of per-entity baselines that entering entities build on.
    pub baseline_slot: bool,
    /// Records in the body.
    pub record_count: u16,
    /// Whether the entities that enter become baselines in the other slot.
    pub update_baseline: bool,
    /// The records and deletions.
    pub body: BitReader<'a>,
}

/// A message whose header is written and whose body is being written.
#[derive(Debug)]
#[must_use = "the header is incomplete until `finish`"]
pub struct OpenEntities {
    body_start: usize,
}

impl<'a> PacketEntities<'a> {
    #[inline]
    pub(super) fn read(reader: &mut BitReader<'a>) -> Result<Self, WireError> {
        let max_entries = reader.read_bits(INDEX_BITS)? as u16;
        let from_tick = reader.read_optional(32)?.map(|tick| tick as i32);
        let baseline_slot = reader.read_bit()?;
        let record_count = reader.read_bits(INDEX_BITS)? as u16;
        let bit_len = reader.read_bits(BODY_LENGTH_BITS)?;
        let update_baseline = reader.read_bit()?;
        let body = reader.take(bit_len as usize)?;
        Ok(Self { max_entries, from_tick, baseline_slot, record_count, update_baseline, body })
    }

    /// Writes the whole message.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        self.write_header(writer);
        writer.write_remaining(self.body);
    }

    /// Writes a header for baseline slot 0. Write the body next, and then call
    /// [`finish`](OpenEntities::finish).
    #[inline]
    pub fn begin(
        writer: &mut BitWriter<'_>,
        max_entries: u16,
        from_tick: Option<i32>,
    ) -> OpenEntities {
        Self { max_entries, from_tick, ..Self::default() }.write_header(writer);
        OpenEntities { body_start: writer.bit_len() }
    }

    #[inline]
    fn write_header(&self, writer: &mut BitWriter<'_>) {
        debug_assert!(usize::from(self.max_entries) < MAX_ENTITIES);
        writer.write_bits(id::PACKET_ENTITIES.into(), id::BITS);
        writer.write_bits(self.max_entries.into(), INDEX_BITS);
        writer.write_optional(self.from_tick.map(|tick| u64::from(tick as u32)), 32);
        writer.write_bit(self.baseline_slot);
        writer.write_bits(self.record_count.into(), INDEX_BITS);
        writer.write_bits(self.body.remaining_bits() as u64, BODY_LENGTH_BITS);
        writer.write_bit(self.update_baseline);
    }
}

impl OpenEntities {
    /// Fills in the record count and the body's length. A delta's body must already end with its
    /// deletions and their closing bit.
    #[inline]
    pub fn finish(self, writer: &mut BitWriter<'_>, record_count: u16) {
        const WIDTH: u32 = INDEX_BITS + BODY_LENGTH_BITS;
        let bit_len = (writer.bit_len() - self.body_start) as u64;
        let at = self.body_start - 1 - WIDTH as usize;
        writer.patch_bits(at, u64::from(record_count) | bit_len << INDEX_BITS, WIDTH);
    }
}
