//! Brings a view's members up to date with who is near.

use glam::Vec3;

use super::{SnapshotInput, View, Workspace};
use crate::replication::NEAREST_ENTITIES;
use crate::replication::index_table::Admission;
use crate::replication::selection::{EnterBudget, Viewpoint};
use crate::world::frame::NO_CLUSTER;
use crate::world::game::Game;
use crate::world::id::EntityId;

impl View {
    /// Lets at most `allowance` enter. If that is too few, the next snapshot chooses again.
    #[inline(never)]
    pub(super) fn select<G: Game>(
        &mut self,
        input: &SnapshotInput<'_, G>,
        origin: Vec3,
        allowance: usize,
        workspace: &mut Workspace,
    ) {
        let SnapshotInput { world, scene, viewer, view_size, .. } = *input;
        let Workspace { selector, picked, .. } = workspace;
        let (tick, slot) = (scene.tick, viewer.actor.id.index);
        let visible = match viewer.cluster() {
            NO_CLUSTER => &[],
            cluster => world.map.visible_from(cluster),
        };
        let from = Viewpoint { origin, visible, viewer: slot };
        let mut budget = EnterBudget { tick, ack: self.acks.base(), allowance };
        let ([players, entities], [player_radius, entity_radius]) =
            (&mut self.tables, &mut self.radii);

        let mut replay_recent_events = |id: EntityId| {
            if tick - id.born < workspace.newcomer_ticks {
                self.inbox.pick_up_about(id, true, &scene.notices, picked);
            }
        };
        self.names.start_over();
        self.names.want(0, slot);
        selector.rank(players, (&[], &scene.player_index), &from, view_size, player_radius);
        let renamed_since = |slot, tick| scene.profile_at(slot).is_some_and(|(_, at)| at > tick);
        let id_of = |slot| scene.player_id(slot);
        let mut waiting =
            selector.apply(players, view_size, &mut budget, id_of, |place, slot, admission| {
                match admission {
                    Some(Admission::Returned { entered, .. }) if renamed_since(slot, entered) => {
                        self.names.outdate(place + 1)
                    }
                    Some(Admission::Returned { .. }) | None => {}
                    Some(_) => {
                        self.names.disown(place + 1);
                        replay_recent_events(id_of(slot));
                    }
                }
                self.names.want(place + 1, slot);
            });
        self.names.forget_unconfirmed(|row| row == 0 || players.assignment(row - 1).is_in_view());

        budget.allowance = budget.allowance.max(1);
        let (always, nearest) = (scene.always_in_view.as_slice(), &scene.entity_index);
        let has_all =
            entities.is_settled() && entities.entries.len() == always.len() + nearest.len();
        if !has_all || world.map.has_visibility() || scene.entities_changed > self.acks.base() {
            selector.rank(entities, (always, nearest), &from, NEAREST_ENTITIES, entity_radius);
            let id_of =
                |index| scene.entity_at(index).map_or(EntityId::NOBODY, |(record, _)| record.id);
            let size = always.len() + NEAREST_ENTITIES;
            waiting |= selector.apply(entities, size, &mut budget, id_of, |_, index, admission| {
                if let Some(Admission::New { .. }) = admission {
                    replay_recent_events(id_of(index));
                }
            });
        }

        // The schedule is shifted by slot, so that every tick has the same share of selections.
        let period = workspace.selection_ticks;
        self.next_selection = tick + if waiting { 1 } else { period - (tick + slot) % period };
        self.selected_at = origin;
    }
}
