//! Finds the members of a view that are gone, are hidden, have a new name, or have had notices filed.

use super::{SnapshotInput, View};
use crate::cache::prefetch;
use crate::replication::Pool;
use crate::replication::inbox::Picked;
use crate::replication::index_table::IndexEntry;
use crate::world::frame::Frame;

impl View {
    /// Takes in what has happened since the last snapshot, and adds the notices to `picked`.
    #[inline]
    pub(super) fn take_news(&mut self, input: &SnapshotInput<'_>, picked: &mut Picked) {
        let (frame, me, last_sent) = (input.frame, input.viewer.id, self.acks.last_sent());
        let (ages, oldest) = (&*frame.news_ages, frame.news_age_since(last_sent));
        if ages[me.index as usize] <= oldest && input.has_body() {
            self.note_name(0, me.index, frame);
        }
        for pool in Pool::BOTH {
            if pool == Pool::Entities && frame.entity_news <= last_sent {
                break;
            }
            let mut next = 0;
            while let Some(skipped) = find_news(&self.table(pool).entries()[next..], frame, oldest)
            {
                next += skipped + 1;
                self.take_news_of(self.table(pool).entries()[next - 1], pool, input, picked);
            }
        }
    }

    #[inline(never)]
    fn take_news_of(
        &mut self,
        entry: IndexEntry,
        pool: Pool,
        input: &SnapshotInput<'_>,
        picked: &mut Picked,
    ) {
        if entry.is_leaving() {
            return;
        }
        let (frame, key, place) = (input.frame, entry.key(), entry.place());
        // One that was born after the last snapshot has only taken over the member's index. Without
        // one, the frame still has the member's id, and is likelier to be cached than the table.
        let is_replaced = frame.id(key).born > self.acks.last_sent();
        if is_replaced || frame.locate(key).is_none() {
            let gone = if is_replaced { self.table(pool).holder(place) } else { frame.id(key) };
            self.inbox.pick_up_about(gone, false, input.receiver(), picked);
            self.destroy(pool, place, frame);
        } else if !input.may_see(key) {
            self.destroy(pool, place, frame);
        } else {
            self.inbox.pick_up_about(frame.id(key), false, input.receiver(), picked);
            if pool == Pool::Players {
                self.note_name(place + 1, key, frame);
            }
        }
    }

    /// The viewer has other groups or pins.
    #[cold]
    pub(super) fn remove_hidden(&mut self, input: &SnapshotInput<'_>) {
        self.next_selections = [0; 2];
        for pool in Pool::BOTH {
            for at in 0..self.table(pool).entries().len() {
                let entry = self.table(pool).entries()[at];
                if !entry.is_leaving() && !input.may_see(entry.key()) {
                    self.destroy(pool, entry.place(), input.frame);
                }
            }
        }
    }

    /// A client cannot tell what is hidden from what is gone.
    fn destroy(&mut self, pool: Pool, place: u8, frame: &Frame) {
        self.tables[pool as usize].remove(place, frame.tick, true);
        if pool == Pool::Players {
            self.names.vacate(place + 1);
            self.has_name_work = true;
        }
    }

    /// Has `row` sent again if the player in `slot` has changed its name since the last snapshot.
    fn note_name(&mut self, row: u8, slot: u32, frame: &Frame) {
        if frame.user_info.named_at(slot) > self.acks.last_sent() {
            self.names.outdate(row);
            self.next_selections[Pool::Players as usize] = frame.tick;
        }
    }
}

/// The position of the first of `entries` whose news age is at most `oldest`. On its way it starts
/// loading their deltas, which the snapshot is about to copy.
#[inline(never)]
fn find_news(entries: &[IndexEntry], frame: &Frame, oldest: u8) -> Option<usize> {
    const RUN: usize = 8;
    let ages = &*frame.news_ages;
    let deltas = &frame.deltas[..ages.len()];
    let has_news = |entry: &IndexEntry| {
        let both = ages.get(entry.key() as usize).zip(deltas.get(entry.key() as usize));
        both.inspect(|(_, delta)| prefetch(*delta)).is_some_and(|(&age, _)| age <= oldest)
    };
    // Few have any, and the compiler unrolls a run of a fixed length.
    let runs = entries.as_chunks::<RUN>().0.iter();
    let passed = RUN * runs.take_while(|run| !run.iter().any(has_news)).count();
    entries[passed..].iter().position(has_news).map(|at| passed + at)
}
