//! Brings a view's members up to date with who is near.

use super::{SnapshotInput, View, Workspace};
use crate::replication::inbox::Inbox;
use crate::replication::index_table::Admission;
use crate::replication::search::Viewpoint;
use crate::replication::selection::{Choice, EnterBudget};
use crate::replication::{NEAREST_ENTITIES, Pool};
use crate::world::frame::Frame;
use crate::world::id::EntityId;
use crate::world::notice::{NoticeId, NoticeKind};
use crate::world::spatial::{NO_CLUSTER, Position};

/// New entities that a full view takes on top, until the next selection drops the farthest.
const SPARE_ENTITIES: usize = 8;

impl SnapshotInput<'_> {
    fn viewpoint(&self) -> Viewpoint<'_> {
        let visible = match self.viewer.cluster {
            NO_CLUSTER => &[],
            cluster => self.map.visible_from(cluster),
        };
        Viewpoint { origin: self.viewer.origin, visible, viewer: self.viewer.id.index }
    }
}

/// Picks up the notices of the entities that come into a view.
struct Introductions<'a> {
    frame: &'a Frame,
    inbox: &'a Inbox,
    picked: &'a mut Vec<NoticeId>,
    newcomer_ticks: u32,
    last_sent: u32,
}

impl Introductions<'_> {
    #[inline]
    fn add(&mut self, key: u32, admission: Admission) {
        let (frame, id) = (self.frame, self.frame.id(key));
        let is_newcomer = frame.tick - id.born < self.newcomer_ticks;
        let all = is_newcomer && matches!(admission, Admission::New { .. });
        if all || frame.news_ages[key as usize] <= frame.news_age_since(self.last_sent) {
            self.inbox.pick_up_about(id, all, &frame.notices, self.picked);
        }
    }
}

impl View {
    /// The viewer has been teleported. Far entities go at once, which makes room for the new players.
    #[cold]
    pub(super) fn leave_behind(&mut self, input: &SnapshotInput<'_>) {
        self.next_selections = [0; 2];
        let (frame, table) = (input.frame, &mut self.tables[Pool::Entities as usize]);
        if frame.entity_index.len() <= NEAREST_ENTITIES {
            return;
        }
        let reach = 2.0 * self.radii[Pool::Entities as usize];
        for at in 0..table.entries().len() {
            let entry = table.entries()[at];
            let position = &frame.positions[entry.key() as usize];
            let is_far = position.origin.distance(input.viewer.origin) > reach;
            if is_far && position.shown == Position::SHOWN_NEARBY && !entry.is_leaving() {
                table.remove(entry.place(), frame.tick, false);
            }
        }
    }

    /// If `budget` is too small for what cannot wait, the next snapshot selects again.
    #[inline(never)]
    pub(super) fn select_players(
        &mut self,
        input: &SnapshotInput<'_>,
        budget: &mut EnterBudget,
        workspace: &mut Workspace,
    ) {
        let (frame, from) = (input.frame, &input.viewpoint());
        let Workspace { selector, picked, newcomer_ticks, .. } = workspace;
        let Self { tables: [players, _], radii: [radius, _], .. } = self;
        let (names, last_sent) = (&mut *self.names, self.acks.last_sent());
        let (inbox, newcomer_ticks) = (&self.inbox, *newcomer_ticks);
        let mut introductions = Introductions { frame, inbox, picked, newcomer_ticks, last_sent };

        names.start_over();
        names.want(0, from.viewer);
        let choice = Choice { frame, from, pool: Pool::Players, size: input.view_size };
        let is_urgent =
            selector.select(players, &choice, (radius, budget), |place, slot, admission| {
                match admission {
                    Some(Admission::Returned { entered, .. })
                        if frame.user_info.named_at(slot) > entered =>
                    {
                        names.outdate(place + 1);
                    }
                    Some(Admission::Returned { .. }) | None => {}
                    Some(_) => names.disown(place + 1),
                }
                admission.inspect(|&admission| introductions.add(slot, admission));
                names.want(place + 1, slot);
            });
        players.members().for_each(|entry| names.want(entry.place() + 1, entry.key()));
        names.forget_departed(|row| row == 0 || players.is_in_view(row - 1));
        self.has_name_work = !names.is_idle();

        let wait = if is_urgent { 1 } else { workspace.ticks_to_turn(frame.tick, from.viewer) };
        self.next_selections[Pool::Players as usize] = frame.tick + wait;
        self.selected_at = from.origin;
    }

    /// Fast entities, such as rockets, would always be urgent. So only a missing one of those that
    /// are always in view has the very next snapshot select again.
    #[inline(never)]
    pub(super) fn select_entities(
        &mut self,
        input: &SnapshotInput<'_>,
        budget: &mut EnterBudget,
        workspace: &mut Workspace,
    ) {
        let (frame, from) = (input.frame, &input.viewpoint());
        // Half a period after the players' turn, so that the two do not compete for room.
        let period = workspace.selection_ticks;
        let mut wait = workspace.ticks_to_turn(frame.tick, from.viewer + period / 2);
        let Workspace { selector, picked, newcomer_ticks, .. } = workspace;
        let Self { tables: [_, entities], radii: [_, radius], inbox, .. } = self;
        let (last_sent, newcomer_ticks) = (self.acks.last_sent(), *newcomer_ticks);
        let mut introductions = Introductions { frame, inbox, picked, newcomer_ticks, last_sent };

        budget.at_least = budget.at_least.max(1);
        for &key in &frame.always_in_view {
            if entities.entry(key).is_none() {
                let admission = (budget.pay_for(key, false, true, frame))
                    .then(|| entities.assign(frame.id(key), frame.tick));
                match admission {
                    Some(Admission::TooSoon | Admission::NoIndex) | None => wait = 1,
                    Some(admission) => introductions.add(key, admission),
                }
            }
        }
        let (members, nearby) = (entities.members().count(), frame.entity_index.len());
        let has_all = members == frame.always_in_view.len() + nearby && nearby <= NEAREST_ENTITIES;
        if !has_all || input.map.has_visibility() {
            let choice = Choice { frame, from, pool: Pool::Entities, size: NEAREST_ENTITIES };
            let is_urgent = selector.select(entities, &choice, (radius, budget), |_, key, how| {
                how.inspect(|&admission| introductions.add(key, admission));
            });
            wait = if is_urgent { wait.min(period.div_ceil(2)) } else { wait };
        }
        self.next_selections[Pool::Entities as usize] = frame.tick + wait;
    }

    /// Takes what the members have spawned into view, without a selection: with thousands of rockets
    /// in the air, every view would need one in every tick. Those notices leave the picked ones.
    #[inline(never)]
    pub(super) fn admit_spawned(
        &mut self,
        input: &SnapshotInput<'_>,
        budget: &mut EnterBudget,
        workspace: &mut Workspace,
    ) {
        let (frame, picked, mut next) = (input.frame, &mut workspace.picked, 0);
        while let Some(&notice_id) = picked.get(next) {
            let NoticeKind::Spawned { child } = frame.notices.get(notice_id).0.kind else {
                next += 1;
                continue;
            };
            picked.swap_remove(next);
            if !self.wants_spawned(child, input) {
                continue;
            }
            // The viewer's own come in even if the snapshot then takes a second datagram.
            let is_own = frame.ids.root(child.index) == input.viewer.id.index;
            if (budget.pay_for(child.index, false, false, frame) || is_own)
                && let Admission::New { .. } =
                    self.tables[Pool::Entities as usize].assign(child, frame.tick)
            {
                self.inbox.pick_up_about(child, true, &frame.notices, picked);
            }
        }
    }

    fn wants_spawned(&self, id: EntityId, input: &SnapshotInput<'_>) -> bool {
        let (frame, table) = (input.frame, self.table(Pool::Entities));
        if !frame.has(id) || table.entry(id.index).is_some() {
            return false;
        }
        let position = &frame.positions[id.index as usize];
        if position.shown != Position::SHOWN_NEARBY {
            return position.shown == Position::SHOWN_ALWAYS;
        }
        let is_near =
            position.origin.distance(input.viewer.origin) < self.radii[Pool::Entities as usize];
        let room = NEAREST_ENTITIES + if is_near { SPARE_ENTITIES } else { 0 };
        table.members().count() < frame.always_in_view.len() + room
            && input.viewpoint().sees(position.cluster)
    }
}
