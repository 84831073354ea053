//! Finds the members of a view that are gone, have a new name, or have had notices filed.

use super::{SnapshotInput, View};
use crate::replication::Pool;
use crate::replication::index_table::IndexEntry;
use crate::world::frame::Frame;
use crate::world::notice::NoticeId;

impl View {
    /// Takes in what has happened since the last snapshot, and adds the notices to `picked`.
    #[inline]
    pub(super) fn take_news(&mut self, input: &SnapshotInput<'_>, picked: &mut Vec<NoticeId>) {
        let (frame, me, last_sent) = (input.frame, input.viewer.id, self.acks.last_sent());
        let (ages, oldest) = (&*frame.news_ages, frame.news_age_since(last_sent));
        let has_news = |key: u32| ages[key as usize] <= oldest;
        if has_news(me.index) {
            self.note_name(0, me.index, frame);
            self.inbox.pick_up_about(me, false, &frame.notices, picked);
        }
        for pool in Pool::BOTH {
            if pool == Pool::Entities && frame.entity_news <= last_sent {
                break;
            }
            let mut next = 0;
            while let Some(skipped) =
                self.table(pool).entries()[next..].iter().position(|entry| has_news(entry.key()))
            {
                next += skipped + 1;
                self.take_news_of(self.table(pool).entries()[next - 1], pool, frame, picked);
            }
        }
    }

    #[inline(never)]
    fn take_news_of(
        &mut self,
        entry: IndexEntry,
        pool: Pool,
        frame: &Frame,
        picked: &mut Vec<NoticeId>,
    ) {
        if entry.is_leaving() {
            return;
        }
        let (key, place) = (entry.key(), entry.place());
        // One that was born after the last snapshot has only taken over the member's index.
        if frame.locate(key).is_some_and(|it| it.born <= self.acks.last_sent()) {
            self.inbox.pick_up_about(frame.id(key), false, &frame.notices, picked);
            if pool == Pool::Players {
                self.note_name(place + 1, key, frame);
            }
            return;
        }
        let table = &mut self.tables[pool as usize];
        if self.inbox.has_news_about(key, &frame.notices) {
            self.inbox.pick_up_about(table.holder(place), false, &frame.notices, picked);
        }
        table.remove(place, frame.tick, true);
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
