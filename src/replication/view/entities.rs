//! Writes a view as svc_PacketEntities.

use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::entities::{INDEX_BITS, PacketEntities, RecordKind};

use super::{SnapshotInput, View};
use crate::replication::index_table::IndexEntry;
use crate::replication::records::Records;
use crate::replication::{Pool, VIEWER_INDEX};
use crate::world::encoding::{Encoding, Handle};
use crate::world::setup::{PLAYER_CLASS, WORLD_CLASS};
use crate::world::targets::Moved;

impl View {
    /// Returns how many bits the entering players took.
    #[inline]
    pub(super) fn write_entities(
        &self,
        input: &SnapshotInput<'_>,
        out: &mut BitWriter<'_>,
    ) -> usize {
        let (frame, base) = (input.frame, self.acks.base());
        let moved = &mut Moved::default();
        for (table, has_targets) in self.tables.iter().zip(frame.has_targets) {
            if has_targets && !table.is_settled() {
                let unsettled = table.entries().iter().filter(|entry| entry.is_unsettled());
                unsettled.for_each(|entry| moved.add(entry.key()));
            }
        }
        let message =
            PacketEntities::begin(out, self.max_entries, (base != 0).then_some(base as i32));
        let records = &mut Records::new(out, frame, base, moved);
        self.write_viewer(input, records);
        let mut has_deletions = self.write_table(Pool::Players, input, records);
        let entering_bits = records.entering_bits;
        // Pickups and the like lie still for many ticks on end.
        if records.lag > frame.entities_still_for
            || !self.table(Pool::Entities).is_settled()
            || !moved.is_empty()
        {
            has_deletions |= self.write_table(Pool::Entities, input, records);
        }

        let count = records.count;
        if has_deletions {
            self.write_deletions(out);
        }
        if base != 0 {
            out.write_bit(false);
        }
        message.finish(out, count);
        entering_bits
    }

    #[inline]
    fn write_viewer(&self, input: &SnapshotInput<'_>, records: &mut Records<'_, '_>) {
        let (viewer, is_full) = (input.viewer, self.acks.base() == 0);
        if is_full {
            records.begin_enter(0, WORLD_CLASS.into());
            records.out.write_bit(false);
            records.begin_enter(VIEWER_INDEX, PLAYER_CLASS.into());
        } else {
            records.begin(VIEWER_INDEX, RecordKind::Changed);
        }
        input.own_props.write_to(viewer.props, records.out);
        let mut handles: &[Handle] = &[];
        if viewer.has_handles {
            let (encoded, arena) = input.frame.encoded(viewer.id.index);
            handles = arena.handles_of(encoded);
        }
        records.end(viewer.props.next_prop, self.handles_due(handles.iter(), is_full, input));
    }

    /// Writes runs of copies, each ended by an entry that takes more. Returns whether any entry was
    /// left for the list of deletions.
    #[inline]
    fn write_table(
        &self,
        pool: Pool,
        input: &SnapshotInput<'_>,
        records: &mut Records<'_, '_>,
    ) -> bool {
        let (mut entries, mut has_deletions) = (self.table(pool).entries(), false);
        while let [entry, rest @ ..] = &entries[records.copy(entries, pool.first_index())..] {
            let index = pool.first_index() + u16::from(entry.place());
            match (entry.is_leaving(), entry.is_entering()) {
                (false, _) => self.write_member(index, *entry, input, records),
                (true, true) => has_deletions = true,
                (true, false) if entry.is_destroyed() => {
                    records.begin(index, RecordKind::Destroyed)
                }
                (true, false) => records.begin(index, RecordKind::Leaves),
            }
            entries = rest;
        }
        has_deletions
    }

    /// Writes a member whose props are too long for a ready-made record, have changed too long ago,
    /// or have a handle to send.
    #[inline(never)]
    fn write_member(
        &self,
        index: u16,
        entry: IndexEntry,
        input: &SnapshotInput<'_>,
        records: &mut Records<'_, '_>,
    ) {
        let ((encoded, arena), base) = (input.frame.encoded(entry.key()), self.acks.base());
        let shared = arena.handles_of(encoded).iter().filter(|handle| !handle.owner_only);
        let mut handles = self.handles_due(shared, entry.is_entering(), input).peekable();
        let props = if entry.is_entering() {
            records.begin_enter(index, encoded.enter.identity);
            records.entering_bits += usize::from(encoded.enter.bit_len);
            encoded.all
        } else if encoded.changed > base {
            records.begin(index, RecordKind::Changed);
            if encoded.recent_from <= base { encoded.recent } else { encoded.all }
        } else if handles.peek().is_some() {
            records.begin(index, RecordKind::Changed);
            Encoding::default()
        } else {
            return;
        };
        arena.write_to(props, records.out);
        records.end(props.next_prop, handles);
    }

    /// Those of `handles` that the client may have wrong, or `all`, translated for it.
    #[inline]
    fn handles_due<'a>(
        &self,
        handles: impl Iterator<Item = &'a Handle>,
        all: bool,
        input: &SnapshotInput<'_>,
    ) -> impl Iterator<Item = (u8, Option<(u16, u16)>)> {
        handles.filter_map(move |handle| {
            let (target, has_moved) = self.look_up(handle.target, input);
            (all || has_moved || handle.changed > self.acks.base()).then_some((handle.prop, target))
        })
    }

    /// Lists the indices that entered and left again since the client's ack. A retail client keeps
    /// what any snapshot has brought it.
    fn write_deletions(&self, out: &mut BitWriter<'_>) {
        for pool in Pool::BOTH {
            let entries = self.table(pool).entries().iter();
            for entry in entries.filter(|it| it.is_entering() && it.is_leaving()) {
                let index = pool.first_index() + u16::from(entry.place());
                out.write_optional(Some(index.into()), INDEX_BITS);
            }
        }
    }
}
