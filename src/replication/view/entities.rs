//! Writes a view as svc_PacketEntities.

use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::entities::{INDEX_BITS, PacketEntities, RecordKind};

use super::{Pool, SnapshotInput, View, Workspace};
use crate::replication::records::Records;
use crate::replication::{FIRST_ENTITY_INDEX, FIRST_PLAYER_INDEX, MAX_ENTRIES, VIEWER_INDEX};
use crate::world::class::Class;
use crate::world::frame::Located;
use crate::world::game::Game;
use crate::world::setup::{PLAYER_CLASS, WORLD_CLASS};

impl View {
    #[inline]
    pub(super) fn write_entities<G: Game>(
        &mut self,
        input: &SnapshotInput<'_, G>,
        full: bool,
        workspace: &mut Workspace,
        out: &mut BitWriter<'_>,
    ) {
        let SnapshotInput { world, scene, viewer, .. } = *input;
        let (setup, me) = (&world.rules.setup, viewer.actor.id);
        let message =
            PacketEntities::begin(out, MAX_ENTRIES, (!full).then_some(self.acks.base() as i32));
        let records = &mut Records::new(out, self.acks.base(), workspace.class_bits);
        if full {
            records.begin_enter(0, WORLD_CLASS, 0);
            records.out.write_bit(false);
            records.begin_enter(VIEWER_INDEX, PLAYER_CLASS, 0);
        } else {
            records.begin(VIEWER_INDEX, RecordKind::Changed);
        }
        let (class, state) = (&setup.player_class, &viewer.state);
        let next_prop = viewer.samples.write_changes(class, state, self.acks.base(), records.out);
        records.end(next_prop, (class, state), true, |id| self.find(id, me));

        // Runs of copies, each ended by an entry that takes more.
        let (deltas, mut position) = (scene.player_deltas.as_slice(), 0);
        loop {
            let entries = &self.tables[Pool::Players as usize].entries;
            let delta_of = |slot| &deltas[slot as usize];
            position += records.copy_deltas(&entries[position..], FIRST_PLAYER_INDEX, delta_of);
            let Some(entry) = entries.get(position) else { break };
            let found = scene.player_at(entry.key()).map(|found| (found, class));
            self.write_record((Pool::Players, position), found, input, workspace, records);
            position += 1;
        }
        position = 0;
        // Pickups and the like lie still for many ticks on end.
        let is_settled = self.tables[Pool::Entities as usize].is_settled();
        if scene.entities_changed > self.acks.base() || !is_settled {
            loop {
                let entries = &self.tables[Pool::Entities as usize].entries;
                let delta_of = |index| scene.entity_delta(index);
                position += records.copy_deltas(&entries[position..], FIRST_ENTITY_INDEX, delta_of);
                let Some(entry) = entries.get(position) else { break };
                let found = scene.entity_at(entry.key());
                let found =
                    found.and_then(|found| Some((found, setup.game_class(found.0.class?)?)));
                self.write_record((Pool::Entities, position), found, input, workspace, records);
                position += 1;
            }
        }

        let count = records.count;
        if !full {
            for index in workspace.deleted.drain(..) {
                out.write_optional(Some(index.into()), INDEX_BITS);
            }
            out.write_bit(false);
        }
        message.finish(out, count);
    }

    /// Writes an entry that takes more than a copy: it enters, leaves, is gone or has news.
    #[inline(never)]
    fn write_record<G: Game, S>(
        &mut self,
        (pool, position): (Pool, usize),
        found: Option<(Located<'_, S>, &Class<S>)>,
        input: &SnapshotInput<'_, G>,
        workspace: &mut Workspace,
        records: &mut Records<'_, '_>,
    ) {
        let (scene, table) = (input.scene, &mut self.tables[pool as usize]);
        let place = table.entries[position].place();
        let (index, mut assignment) =
            (table.first_index + u16::from(place), *table.assignment(place));
        let is_player = matches!(pool, Pool::Players);
        let delta = match pool {
            Pool::Players => &scene.player_deltas[assignment.id.index as usize],
            Pool::Entities => scene.entity_delta(assignment.id.index),
        };
        let has_news = delta.suffices_from > self.acks.last_sent();
        if assignment.is_in_view() {
            let known = assignment.entered < scene.tick;
            let is_newcomer = scene.tick - assignment.id.born < workspace.newcomer_ticks;
            if has_news && (known || !is_newcomer) {
                self.inbox.pick_up_about(
                    assignment.id,
                    false,
                    &scene.notices,
                    &mut workspace.picked,
                );
            }
            if let Some((found, class)) =
                found.filter(|((record, _), _)| record.id == assignment.id)
            {
                if has_news && is_player && known {
                    self.note_name(place + 1, assignment.id.index, self.acks.last_sent(), scene);
                }
                if let Some(next_prop) = records.shared_props(index, &assignment, found) {
                    let find = |id| self.find(id, input.viewer.actor.id);
                    records.end(next_prop, (class, &found.0.state), false, find);
                }
                return;
            }
            table.remove(position, scene.tick, true);
            assignment.destroyed = true;
            if is_player {
                self.names.vacate(place + 1);
            }
        }
        match (assignment.entered <= self.acks.base(), assignment.destroyed) {
            (true, true) => records.begin(index, RecordKind::Destroyed),
            (true, false) => records.begin(index, RecordKind::Leaves),
            (false, _) => workspace.deleted.push(index),
        }
    }
}
