//! Brings a view's members up to date with who is near, and with what it holds at any distance.

use super::{SnapshotInput, View, Workspace};
use crate::replication::inbox::{Inbox, Picked};
use crate::replication::index_table::{Admission, IndexTable};
use crate::replication::selection::{Choice, EnterBudget};
use crate::replication::{MAX_VIEW_SIZE, Pool};
use crate::world::frame::Frame;
use crate::world::id::EntityId;
use crate::world::spatial::Position;

/// New entities that a full section takes on top, until the next selection drops the farthest.
const SPARE_ENTITIES: usize = 8;

/// Picks up the notices of the entities that come into a view.
struct Introductions<'a> {
    input: &'a SnapshotInput<'a>,
    inbox: &'a Inbox,
    picked: &'a mut Picked,
    newcomer_ticks: u32,
    last_sent: u32,
}

impl Introductions<'_> {
    #[inline]
    fn add(&mut self, key: u32, admission: Admission) {
        let (frame, id) = (self.input.frame, self.input.frame.id(key));
        let is_newcomer = frame.tick - id.born < self.newcomer_ticks;
        let all = is_newcomer && matches!(admission, Admission::New { .. });
        if all || frame.news_ages[key as usize] <= frame.news_age_since(self.last_sent) {
            self.inbox.pick_up_about(id, all, self.input.receiver(), self.picked);
        }
    }
}

/// Takes those of `keys` into view that are missing. Returns whether any still is.
fn admit_all<'k>(
    keys: impl IntoIterator<Item = &'k u32>,
    (table, frame): (&mut IndexTable, &Frame),
    budget: &mut EnterBudget,
    mut admitted: impl FnMut(u8, u32, Admission),
) -> bool {
    let mut lacks_any = false;
    for &key in keys {
        if table.entry(key).is_some_and(|entry| !entry.is_leaving()) {
            continue;
        }
        match budget
            .pay_for(key, false, true, frame)
            .then(|| table.assign(frame.id(key), frame.tick))
        {
            Some(how @ (Admission::New { place } | Admission::Returned { place, .. })) => {
                admitted(place, key, how);
            }
            _ => lacks_any = true,
        }
    }
    lacks_any
}

impl View {
    /// The viewer has been teleported. Far entities go at once, which makes room for the new players.
    #[cold]
    pub(super) fn leave_behind(&mut self, input: &SnapshotInput<'_>) {
        self.next_selections = [0; 2];
        let (frame, table) = (input.frame, &mut self.tables[Pool::Entities as usize]);
        if has_room_for_all(frame) {
            return;
        }
        let held = input.held(Pool::Entities);
        for at in 0..table.entries().len() {
            let entry = table.entries()[at];
            let position = &frame.positions[entry.key() as usize];
            let Some(radius) = self.entity_radii.get(usize::from(position.section)) else {
                continue;
            };
            let is_far = position.origin.distance(input.viewer.origin) > 2.0 * radius;
            if is_far && !entry.is_leaving() && !held.contains(&entry.key()) {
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
        let (frame, from, held) = (input.frame, &input.viewpoint(), &input.held(Pool::Players));
        let Workspace { selector, picked, newcomer_ticks, .. } = workspace;
        let Self { tables: [players, _], player_radius: radius, .. } = self;
        let (names, last_sent) = (&mut *self.names, self.acks.last_sent());
        let (inbox, newcomer_ticks) = (&self.inbox, *newcomer_ticks);
        let mut introductions = Introductions { input, inbox, picked, newcomer_ticks, last_sent };

        names.start_over();
        if input.has_body() {
            names.want(0, from.viewer);
        }
        let mut chosen = |place: u8, slot, admission: Option<Admission>| {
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
        };
        let lacks_pin = admit_all(held, (players, frame), budget, |place, slot, how| {
            chosen(place, slot, Some(how))
        });
        let choice = Choice {
            frame,
            from,
            pool: Pool::Players,
            index: &frame.player_index,
            section: Position::SHARED_SECTION,
            held,
            size: input.view_size.min(MAX_VIEW_SIZE - held.len()),
        };
        let is_urgent = selector.select(players, &choice, (radius, budget), chosen) || lacks_pin;
        names.forget_departed(|row| row == 0 || players.is_in_view(row - 1));
        names.want_rest(players.places_in_view().moved_up(), |row| players.slot_at(row - 1));
        self.has_name_work = !names.is_idle();

        let wait = if is_urgent {
            1
        } else {
            workspace.ticks_to_turn(frame.tick, input.viewer.slot.into())
        };
        self.next_selections[Pool::Players as usize] = frame.tick + wait;
        self.selected_at = from.origin;
    }

    /// Fast entities, such as rockets, would always be urgent. So only a missing one of those that
    /// are in view at any distance has the very next snapshot select again.
    #[inline(never)]
    pub(super) fn select_entities(
        &mut self,
        input: &SnapshotInput<'_>,
        budget: &mut EnterBudget,
        workspace: &mut Workspace,
    ) {
        let (frame, from, held) = (input.frame, &input.viewpoint(), &input.held(Pool::Entities));
        // Half a period after the players' turn, so that the two do not compete for room.
        let period = workspace.selection_ticks;
        let mut wait =
            workspace.ticks_to_turn(frame.tick, u32::from(input.viewer.slot) + period / 2);
        let Workspace { selector, picked, newcomer_ticks, .. } = workspace;
        let Self { tables: [_, entities], entity_radii, inbox, .. } = self;
        let (last_sent, newcomer_ticks) = (self.acks.last_sent(), *newcomer_ticks);
        let mut introductions = Introductions { input, inbox, picked, newcomer_ticks, last_sent };

        budget.at_least = budget.at_least.max(1);
        let keys = frame.always_in_view.iter().chain(held);
        if admit_all(keys, (entities, frame), budget, |_, key, how| introductions.add(key, how)) {
            wait = 1;
        }
        let nearby: usize = frame.sections.iter().map(|section| section.index.len()).sum();
        let has_all = entities.member_count() == frame.always_in_view.len() + nearby;
        if !(has_all && has_room_for_all(frame)) || input.map.has_visibility() {
            // The classes with a quota are the likelier to matter, so they get the room first.
            for (number, section) in frame.sections.iter().enumerate().rev() {
                let (index, size, pool) = (&section.index, section.places, Pool::Entities);
                let choice = Choice { frame, from, pool, index, section: number as u8, held, size };
                let radius = &mut entity_radii[number];
                let is_urgent =
                    selector.select(entities, &choice, (radius, budget), |_, key, how| {
                        how.inspect(|&admission| introductions.add(key, admission));
                    });
                wait = if is_urgent { wait.min(period.div_ceil(2)) } else { wait };
            }
        }
        self.next_selections[Pool::Entities as usize] = frame.tick + wait;
    }

    /// Takes what the members have spawned into view, without a selection: with thousands of rockets
    /// in the air, every view would need one in every tick.
    #[inline(never)]
    pub(super) fn admit_spawned(
        &mut self,
        input: &SnapshotInput<'_>,
        budget: &mut EnterBudget,
        picked: &mut Picked,
    ) {
        let (frame, mut next) = (input.frame, 0);
        // What a newcomer has spawned in its turn is added to the list meanwhile.
        while let Some(&child) = picked.spawned.get(next) {
            next += 1;
            if !self.wants_spawned(child, input) {
                continue;
            }
            // The viewer's own come in even if the snapshot then takes a second datagram.
            let is_own = frame.ids.root(child.index) == input.viewer.id.index;
            if (budget.pay_for(child.index, false, false, frame) || is_own)
                && let Admission::New { .. } =
                    self.tables[Pool::Entities as usize].assign(child, frame.tick)
            {
                self.inbox.pick_up_about(child, true, input.receiver(), picked);
            }
        }
    }

    fn wants_spawned(&self, id: EntityId, input: &SnapshotInput<'_>) -> bool {
        let (frame, table) = (input.frame, self.table(Pool::Entities));
        if !frame.has(id) || table.entry(id.index).is_some() || !input.may_see(id.index) {
            return false;
        }
        let position = &frame.positions[id.index as usize];
        let number = usize::from(position.section);
        let Some(section) = frame.sections.get(number) else {
            return position.section == Position::IN_EVERY_VIEW;
        };
        let held = input.held(Pool::Entities);
        let taken = if frame.sections.len() == 1 && held.is_empty() {
            table.member_count().saturating_sub(frame.always_in_view.len())
        } else {
            let keys = table.members().map(|entry| entry.key()).filter(|key| !held.contains(key));
            keys.filter(|&key| frame.positions[key as usize].section == position.section).count()
        };
        let is_near = position.origin.distance(input.viewer.origin) < self.entity_radii[number];
        let spare = if is_near { SPARE_ENTITIES.min(section.places) } else { 0 };
        held.contains(&id.index)
            || taken < section.places + spare && input.viewpoint().sees(position.cluster)
    }
}

/// Whether one view has places for all entities that are not players.
fn has_room_for_all(frame: &Frame) -> bool {
    frame.sections.iter().all(|section| section.index.len() <= section.places)
}
