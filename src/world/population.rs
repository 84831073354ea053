//! The players and entities that one shard owns, and the game's calls on them besides their turns.

use std::sync::Arc;

use super::context::{Actor, HostEvent, TickScope};
use super::entity::Player;
use super::entity_list::EntityList;
use super::game::Game;
use super::id::{EntityId, MAX_SPAWNED};
use super::input::WorldRequest;
use super::level::NEWCOMER_TIME;
use super::owned::{OwnedEntity, OwnedPlayer, PLAYER};
use super::part::USUAL_COUNT;
use super::profile::Profile;
use super::samples::Sample;
use super::scene::EffectPlace;
use super::setup::CommandHandler;
use super::spatial::within_world;
use super::table::SparseTable;

pub struct Population<G: Game> {
    pub players: Vec<OwnedPlayer<G>>,
    /// One for each prop of each of `players`.
    pub samples: Vec<Sample>,
    /// By slot, a place in `players`.
    places: SparseTable<u32>,
    pub entities: EntityList<G>,
    /// Room to sort a tick's effects in.
    due: Vec<EffectPlace>,
}

impl<G: Game> Population<G> {
    pub fn new(max_players: usize) -> Self {
        Self {
            players: Vec::new(),
            places: SparseTable::zeroed(max_players),
            samples: Vec::new(),
            entities: EntityList::new(),
            due: Vec::with_capacity(USUAL_COUNT),
        }
    }

    #[inline]
    pub fn place_of(&self, slot: u32) -> Option<usize> {
        let place = *self.places.get(slot as usize)? as usize;
        self.players.get(place).is_some_and(|it| it.actor.id.index == slot).then_some(place)
    }

    pub fn player_mut(&mut self, slot: u32) -> Option<&mut OwnedPlayer<G>> {
        self.place_of(slot).map(|place| &mut self.players[place])
    }

    fn find_player(&mut self, id: EntityId) -> Option<&mut OwnedPlayer<G>> {
        self.player_mut(id.index).filter(|it| it.actor.id == id)
    }

    fn find_entity(&mut self, id: EntityId) -> Option<&mut OwnedEntity<G>> {
        self.entities.get_mut(id.index).filter(|it| it.actor.id == id)
    }

    /// Gives senders back what was not delivered, and then applies the effects of the last tick.
    pub fn apply_effects(&mut self, shard: usize, scope: &mut TickScope<'_, G>) {
        let mut due = std::mem::take(&mut self.due);
        due.extend_from_slice(scope.scene.returns_due(shard));
        due.sort_unstable();
        due.drain(..).for_each(|place| self.give_back(place, scope));
        due.extend_from_slice(scope.scene.effects_due(shard));
        due.sort_unstable();
        due.drain(..).for_each(|place| self.apply(place, scope));
        self.due = due;
    }

    fn apply(&mut self, place: EffectPlace, scope: &mut TickScope<'_, G>) {
        let (sent, game) = (scope.scene.effect(place), &scope.world.rules.game);
        let mut apply_to = |player: &mut OwnedPlayer<G>| {
            player.call(("apply_to_player", PLAYER), scope, |state, context| {
                game.apply_to_player(state, &sent.effect, context);
            });
        };
        let Some(target) = sent.target else { return self.players.iter_mut().for_each(apply_to) };
        if let Some(player) = self.find_player(target) {
            apply_to(player);
        } else if let Some(entity) = self.find_entity(target) {
            entity.call("apply", scope, |state, context| game.apply(state, &sent.effect, context));
        } else if sent.source == EntityId::NOBODY {
            game.return_to_outside(&sent.effect);
        } else {
            scope.part.states.undelivered.push(place);
        }
    }

    fn give_back(&mut self, place: EffectPlace, scope: &mut TickScope<'_, G>) {
        let (sent, game) = (scope.scene.returned_effect(place), &scope.world.rules.game);
        let Some(target) = sent.target else { return };
        if let Some(player) = self.find_player(sent.source) {
            player.call(("return_to_player", PLAYER), scope, |state, context| {
                game.return_to_player(state, target, &sent.effect, context);
            });
        } else if let Some(entity) = self.find_entity(sent.source) {
            entity.call("return_to_entity", scope, |state, context| {
                game.return_to_entity(state, target, &sent.effect, context);
            });
        }
    }

    pub fn handle_request(
        &mut self,
        request: WorldRequest<G::Player>,
        scope: &mut TickScope<'_, G>,
    ) {
        let (game, setup) = (&scope.world.rules.game, &scope.world.rules.setup);
        let console = &mut Actor::new(EntityId::NOBODY);
        match request {
            WorldRequest::Join { slot, profile, entrance } => {
                scope.part.frame.profiles.push((slot, Arc::clone(&profile)));
                let enter = |scope: &mut TickScope<'_, G>| {
                    OwnedPlayer::enter(slot, profile, entrance, scope)
                };
                let player = scope.timed(("put_in_world", PLAYER), enter);
                self.places[usize::from(slot)] = self.players.len() as u32;
                let props = setup.player_class.props.len();
                self.samples.extend(std::iter::repeat_n(Sample::new(scope.tick()), props));
                self.players.push(player);
            }
            WorldRequest::Leave { slot, reason } => self.remove_player(slot, &reason, scope),
            WorldRequest::LeaveCarried { profile, mut player, reason } => {
                Self::drop_carried((&profile, &mut player), &reason, scope);
            }
            WorldRequest::Rename { slot, profile } => {
                if let Some(player) = self.player_mut(slot.into()) {
                    scope.part.frame.profiles.push((slot, Arc::clone(&profile)));
                    player.profile = profile;
                }
            }
            WorldRequest::PlayerCommand { slot, command, tail } => {
                let Some(player) = self.player_mut(slot.into()) else { return };
                let (spec, allowed) = (&setup.commands[command], scope.settings.cheats);
                player.call(("player_command", spec.name), scope, |state, context| {
                    if spec.cheat && !allowed {
                        context.print(context.id(), &format!("{} needs sv_cheats 1", spec.name));
                    } else if let CommandHandler::Player(run) = setup.handlers[command] {
                        run(game, state, &tail, context);
                    }
                });
            }
            WorldRequest::PlayerRequest { slot, request, values } => {
                let Some(player) = self.player_mut(slot.into()) else { return };
                let spec = &setup.requests[request];
                player.call(("request", spec.name), scope, |state, context| {
                    (spec.run)(game, state, values, context);
                });
            }
            WorldRequest::ConsoleCommand { command, tail, ticket } => {
                let hook = ("console_command", setup.commands[command].name);
                let output = match setup.handlers[command] {
                    CommandHandler::Console(run) => scope
                        .timed(hook, |scope| run(game, &tail, &mut scope.context(console, None))),
                    CommandHandler::Player(_) => "Only a player can run this command.".to_owned(),
                };
                scope.output.host_events.push(HostEvent::CommandDone { ticket, output });
            }
            WorldRequest::Say(text) => scope.context(console, None).say(&text),
        }
    }

    /// It has no id in this level, and its slot may be another's by now.
    pub fn drop_carried(
        (profile, player): (&Arc<Profile>, &mut Player<G::Player>),
        reason: &str,
        scope: &mut TickScope<'_, G>,
    ) {
        let (game, actor) = (&scope.world.rules.game, &mut Actor::new(EntityId::NOBODY));
        game.drop_client(player, reason, &mut scope.context(actor, Some(profile)));
    }

    /// The player is out of the lists before the game hears of it, so a panic cannot drop it twice.
    pub fn remove_player(&mut self, slot: u16, reason: &str, scope: &mut TickScope<'_, G>) {
        let Some(place) = self.place_of(slot.into()) else { return };
        let mut player = self.players.swap_remove(place);
        if let Some(moved) = self.players.get(place) {
            self.places[moved.actor.id.index as usize] = place as u32;
        }
        let props = scope.world.rules.setup.player_class.props.len();
        self.samples.copy_within(self.players.len() * props.., place * props);
        self.samples.truncate(self.players.len() * props);

        let (game, ids) = (&scope.world.rules.game, scope.scene.frame.ids);
        player.call(("drop_client", PLAYER), scope, |state, context| {
            game.drop_client(state, reason, context)
        });
        player.actor.end_tick(player.state.seen_by, &mut scope.part.frame);
        scope.part.frame.removed.push(slot.into());

        // The slot's next holder may be on another shard, and needs its ids free there.
        for counter in 0..MAX_SPAWNED {
            if let Some(entity) = self.entities.get_mut(ids.spawned(slot.into(), counter)) {
                entity.actor.removed = true;
            }
        }
        let descends = |id: EntityId| ids.root(id.index) == u32::from(slot);
        let spawner = &mut scope.output.spawner;
        while let Some(place) = spawner.spawned.iter().position(|&(id, _)| descends(id)) {
            let (id, _) = spawner.spawned.swap_remove(place);
            spawner.release(id);
        }
    }

    pub fn think(&mut self, scope: &mut TickScope<'_, G>) {
        let game = &scope.world.rules.game;
        self.entities.for_each(|entity| {
            if !entity.actor.removed {
                entity.call("think", scope, |state, context| game.think(state, context));
            }
        });
    }

    pub fn publish_entities(&mut self, scope: &mut TickScope<'_, G>) {
        let newcomer_ticks = scope.world.dimensions.ticks_in(NEWCOMER_TIME);
        self.entities.drop_removed(|OwnedEntity { actor, state, .. }| {
            let (id, part) = (actor.id, &mut scope.part.frame);
            actor.end_tick(state.seen_by, part);
            scope.output.spawner.release(id);
            part.removed.push(id.index);
            if scope.now.tick - id.born < newcomer_ticks {
                part.short_lived.push((id, within_world(state.origin)));
            }
        });
        while let Some((id, state)) = scope.output.spawner.spawned.pop() {
            self.entities.insert(OwnedEntity::new(id, state, scope));
        }
        self.entities.for_each(|entity| entity.publish(scope));
    }
}
