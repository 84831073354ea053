//! Writes the records of svc_PacketEntities, mostly by copying bits that were encoded once.

use headwater_protocol::wire::bits::{BURST_BYTES, BitWriter, Snippet};
use headwater_protocol::wire::entities::{HANDLE_BITS, RecordKind, SERIAL_BITS, handle};
use headwater_protocol::wire::prop::prop_header;

use super::MAX_VIEW_SIZE;
use super::index_table::{Assignment, IndexEntry};
use crate::world::class::{Class, Reader};
use crate::world::encoding::Delta;
use crate::world::frame::Located;
use crate::world::id::EntityId;

/// A list of records by rising index, for a client that has the snapshot `ack`.
pub struct Records<'a, 'b> {
    pub out: &'a mut BitWriter<'b>,
    pub count: u16,
    ack: u32,
    class_bits: u32,
    next_index: u32,
}

impl<'a, 'b> Records<'a, 'b> {
    pub fn new(out: &'a mut BitWriter<'b>, ack: u32, class_bits: u32) -> Self {
        Self { out, count: 0, ack, class_bits, next_index: 0 }
    }

    /// Writes the leading `entries` for which a ready-made delta suffices, and says how many those
    /// were. This loop is most of a snapshot.
    #[inline(never)]
    pub fn copy_deltas<'d>(
        &mut self,
        entries: &[IndexEntry],
        first_index: u16,
        delta_of: impl Fn(u32) -> &'d Delta,
    ) -> usize {
        const _: () = assert!(MAX_VIEW_SIZE * (Snippet::MAX_BITS as usize + 16) / 8 < BURST_BYTES);
        let (ack, mut unchanged) = (self.ack, 0);
        // Relative to the table, and so at first negative.
        let mut next_place = self.next_index.wrapping_sub(first_index.into());
        let done = self.out.burst(|out| {
            let mut rest = entries;
            while let [entry, after @ ..] = rest {
                let delta = delta_of(entry.key());
                if entry.is_unsettled() || delta.suffices_from > ack {
                    break;
                }
                rest = after;
                if delta.changed <= ack {
                    unchanged += 1;
                    continue;
                }
                let skipped = u32::from(entry.place()).wrapping_sub(next_place);
                next_place = u32::from(entry.place()) + 1;
                if skipped < 16 {
                    out.copy(RecordKind::Changed.header(skipped).0 as u8, &delta.props);
                } else {
                    // Only a short gap makes a header of one byte.
                    let (header, bits) = RecordKind::Changed.header(skipped);
                    out.put(header & ((1 << (bits - 8)) - 1), bits - 8);
                    out.copy((header >> (bits - 8)) as u8, &delta.props);
                }
            }
            entries.len() - rest.len()
        });
        let done = done.unwrap_or(0);
        self.count += (done - unchanged) as u16;
        self.next_index = next_place.wrapping_add(first_index.into());
        done
    }

    #[inline]
    pub fn begin(&mut self, index: u16, kind: RecordKind) {
        let (header, bits) = kind.header(u32::from(index) - self.next_index);
        self.out.write_bits(header, bits);
        (self.next_index, self.count) = (u32::from(index) + 1, self.count + 1);
    }

    #[inline]
    pub fn begin_enter(&mut self, index: u16, class: u16, serial: u16) {
        self.begin(index, RecordKind::Enters);
        let identity = u64::from(class) | u64::from(serial) << self.class_bits;
        self.out.write_bits(identity, self.class_bits + SERIAL_BITS);
    }

    /// Begins the record of an entity in view and writes its shared props, unless it needs none.
    /// Returns what [`end`](Self::end) needs.
    #[inline]
    pub fn shared_props<S>(
        &mut self,
        index: u16,
        assignment: &Assignment,
        (record, arena): Located<'_, S>,
    ) -> Option<u8> {
        let encoded = &record.encoded;
        let encoding = if assignment.entered > self.ack {
            self.begin_enter(index, record.class?, assignment.serial);
            encoded.all
        } else if encoded.delta.changed > self.ack {
            self.begin(index, RecordKind::Changed);
            if encoded.recent_from <= self.ack { encoded.recent } else { encoded.all }
        } else {
            return None;
        };
        arena.write_to(encoding, self.out);
        Some(encoding.next_prop)
    }

    /// Ends a prop list with the entity's handles, which `find` translates to index and serial.
    #[inline]
    pub fn end<S>(
        &mut self,
        mut next_prop: u8,
        (class, state): (&Class<S>, &S),
        is_owner: bool,
        find: impl Fn(EntityId) -> Option<(u16, u16)>,
    ) {
        for (index, prop) in class.props.iter().enumerate().skip(class.first_handle) {
            let Reader::Handle(read) = &prop.reader else { continue };
            if is_owner || !prop.owner_only {
                let handle = handle(read(state).and_then(&find));
                let (header, bits) = prop_header(index as u32 - u32::from(next_prop));
                self.out.write_bits(header | handle << bits, bits + HANDLE_BITS);
                next_prop = index as u8 + 1;
            }
        }
        self.out.write_bit(false);
    }
}
