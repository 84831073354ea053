//! Writes the records of svc_PacketEntities, mostly by copying bits that were encoded once.

use headwater_protocol::wire::bits::{BURST_BYTES, BitWriter, Burst, Snippet};
use headwater_protocol::wire::entities::{HANDLE_BITS, RecordKind, SERIAL_BITS, handle};
use headwater_protocol::wire::prop::prop_header;

use super::MAX_VIEW_SIZE;
use super::index_table::IndexEntry;
use crate::world::encoding::Delta;
use crate::world::frame::Frame;
use crate::world::targets::{Moved, Targets};

/// A list of records by rising index.
pub struct Records<'a, 'b> {
    pub out: &'a mut BitWriter<'b>,
    pub count: u16,
    /// How much of the list is the records of entering entities.
    pub entering_bits: usize,
    frame: &'a Frame,
    /// The ticks since the snapshot that the client has.
    pub lag: u16,
    /// The entities that have entered or left since then.
    moved: &'a Moved,
    next_index: u32,
}

impl<'a, 'b> Records<'a, 'b> {
    /// For a client that has the snapshot `ack`.
    #[inline]
    pub fn new(out: &'a mut BitWriter<'b>, frame: &'a Frame, ack: u32, moved: &'a Moved) -> Self {
        let lag = (frame.tick - ack).try_into().unwrap_or(Delta::MAX_LAG);
        Self { out, count: 0, entering_bits: 0, frame, lag, moved, next_index: 0 }
    }

    /// Writes the leading `entries` for which a ready-made record will do, and says how many those
    /// were.
    #[inline(never)]
    pub fn copy(&mut self, entries: &[IndexEntry], first_index: u16) -> usize {
        const _: () = assert!(MAX_VIEW_SIZE * (Snippet::MAX_BITS as usize + 40) / 8 < BURST_BYTES);
        let Self { frame, lag, moved, .. } = *self;
        let (deltas, enters) = (&*frame.deltas, &*frame.enters);
        // Relative to the table, and so at first negative.
        let mut next_place = self.next_index.wrapping_sub(first_index.into());
        let mut unchanged = 0;
        let done = self.out.burst(|out| {
            let mut rest = entries;
            loop {
                (rest, next_place) = match moved.is_empty() {
                    true => copy_deltas((rest, next_place), deltas, lag, |_| false, out),
                    false => {
                        let has_moved = |targets| moved.may_include(targets);
                        copy_deltas((rest, next_place), deltas, lag, has_moved, out)
                    }
                };
                let [entry, after @ ..] = rest else { break };
                let skipped = u32::from(entry.place()).wrapping_sub(next_place);
                if !entry.is_unsettled() {
                    let delta = &deltas[entry.key() as usize];
                    if moved.may_include(delta.targets) {
                        break;
                    } else if lag <= delta.still_for {
                        (rest, unchanged) = (after, unchanged + 1);
                        continue;
                    } else if lag > delta.reach {
                        break;
                    }
                    copy_record(out, RecordKind::Changed.header(skipped), &delta.props);
                } else if !entry.is_leaving() {
                    let enter = &enters[entry.key() as usize];
                    if enter.is_ready == 0 {
                        break;
                    }
                    let (header, bits) = RecordKind::Enters.header(skipped);
                    let head = header | u64::from(enter.identity) << bits;
                    copy_record(out, (head, bits + frame.class_bits + SERIAL_BITS), &enter.props);
                    self.entering_bits += usize::from(enter.bit_len);
                } else if !entry.is_entering() {
                    let (header, bits) = match entry.is_destroyed() {
                        true => RecordKind::Destroyed.header(skipped),
                        false => RecordKind::Leaves.header(skipped),
                    };
                    out.put(header, bits);
                } else {
                    break;
                }
                (rest, next_place) = (after, u32::from(entry.place()) + 1);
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

    /// `identity` is the class id, and above it the serial.
    #[inline]
    pub fn begin_enter(&mut self, index: u16, identity: u32) {
        self.begin(index, RecordKind::Enters);
        self.out.write_bits(identity.into(), self.frame.class_bits + SERIAL_BITS);
    }

    /// Ends a prop list with `handles`: a prop's index, and the wire index and serial of its target.
    #[inline]
    pub fn end(
        &mut self,
        mut next_prop: u8,
        handles: impl Iterator<Item = (u8, Option<(u16, u16)>)>,
    ) {
        for (prop, target) in handles {
            let (header, bits) = prop_header((prop - next_prop).into());
            self.out.write_bits(header | handle(target) << bits, bits + HANDLE_BITS);
            next_prop = prop + 1;
        }
        self.out.write_bit(false);
    }
}

/// Writes the leading `entries` that are of the usual sort: known to the client, changed of late,
/// and with a header of one byte. Returns the others, and the place after the last record.
///
/// This loop is most of a snapshot. Alone in a function, it has the registers to itself and no jump
/// but its own.
#[inline(never)]
fn copy_deltas<'e>(
    (mut entries, mut next_place): (&'e [IndexEntry], u32),
    deltas: &[Delta],
    lag: u16,
    has_moved: impl Fn(Targets) -> bool,
    out: &mut Burst<'_>,
) -> (&'e [IndexEntry], u32) {
    while let [entry, rest @ ..] = entries
        && let skipped @ ..16 = entry.settled_place().wrapping_sub(next_place)
        && let Some(delta) = deltas.get(entry.key() as usize)
        && lag > delta.still_for
        && lag <= delta.reach
        && !has_moved(delta.targets)
    {
        out.copy(RecordKind::Changed.header(skipped).0 as u8, &delta.props);
        (entries, next_place) = (rest, entry.settled_place() + 1);
    }
    (entries, next_place)
}

/// Writes a head of at least the one byte that a snippet has room for, and then the snippet.
#[inline(always)]
fn copy_record(out: &mut Burst<'_>, (head, bits): (u64, u32), props: &Snippet) {
    out.put(head & ((1 << (bits - 8)) - 1), bits - 8);
    out.copy((head >> (bits - 8)) as u8, props);
}
