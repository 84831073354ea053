//! Puts a typed [`Game`] behind [`Rules`], and spawns its levels.

use std::path::PathBuf;
use std::sync::Arc;

use headwater_physics::movement::MovementCode;
use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::features::Features;

use super::level::{Level, LevelContent, LevelOffer, LevelPlan, Spawned};
use super::link::ShardLinks;
use super::relay::OrderRelay;
use super::rules::Rules;
use super::shard::Shard;
use super::shared::Shared;
use super::simulation::Simulation;
use crate::replication::tables;
use crate::tv::header::LevelHeader;
use crate::world::counter::Counter;
use crate::world::game::Game;
use crate::world::level::{Dimensions, Ruleset, SpawnPhase, World};
use crate::world::saves::Saves;
use crate::world::settings::{CommandSpec, CvarSpec};
use crate::world::setup::MadeMap;

struct GameRules<G: Game> {
    rules: Arc<Ruleset<G>>,
    declarations: BitBuffer,
}

/// Has `game` make its declarations.
pub fn rules_of<G: Game>(game: G) -> Arc<dyn Rules> {
    erase(Arc::new(Ruleset::new(game)))
}

/// The same for a game that has made them.
pub fn erase<G: Game>(rules: Arc<Ruleset<G>>) -> Arc<dyn Rules> {
    Arc::new(GameRules { declarations: tables::declarations(&rules.setup), rules })
}

impl<G: Game> Rules for GameRules<G> {
    fn description(&self) -> &str {
        self.rules.game.description()
    }

    fn cvars(&self) -> &[CvarSpec] {
        &self.rules.setup.cvars
    }

    fn commands(&self) -> &[CommandSpec] {
        &self.rules.setup.commands
    }

    fn counters(&self) -> &[Counter] {
        &self.rules.setup.counters
    }

    fn saves(&self) -> &Arc<Saves> {
        &self.rules.saves
    }

    fn movement(&self) -> Option<MovementCode> {
        self.rules.setup.movement.as_ref().map(|movement| movement.code)
    }

    fn features(&self) -> Features {
        self.rules.setup.features()
    }

    fn maps(&self) -> &[MadeMap] {
        &self.rules.setup.maps
    }

    fn has_bots(&self) -> bool {
        self.rules.setup.bot_command.is_some()
    }

    fn take_warnings(&self) -> Vec<String> {
        self.rules.warnings.take()
    }

    fn allow_level_change(&self, map: &str) -> Result<(), String> {
        self.rules.game.allow_level_change(map)
    }

    fn prepare_level(&self, map: &str, file: PathBuf) -> Result<PathBuf, String> {
        self.rules.game.prepare_level(map, file)
    }

    fn spawn_level(
        &self,
        shared: &Shared,
        plan: LevelPlan,
        done: &mut dyn FnMut(SpawnPhase),
    ) -> Level {
        let dimensions = Dimensions {
            max_players: shared.max_players,
            shards: shared.stats.shards.len(),
            tick_interval: shared.tick_interval,
        };
        let source = (Arc::clone(&plan.map), plan.seed);
        let world = World::spawn(&self.rules, dimensions, source, &plan.settings.world, done);

        let header = LevelHeader::of(&world, self.declarations.clone(), &plan.folder, plan.id);
        let offer =
            Arc::new(LevelOffer::new(Arc::new(header), Arc::clone(&plan.map), plan.spawn_count));
        done(SpawnPhase::Activate);
        Level {
            offer,
            content: LevelContent::Game(Arc::new(Spawned { world: Arc::new(world), plan })),
        }
    }

    fn level_shutdown(&self, map: &str) {
        self.rules.game.level_shutdown(map);
    }

    fn shutdown(&self) {
        self.rules.game.shutdown();
    }

    fn shards(&self, shared: &Arc<Shared>, links: Vec<ShardLinks>) -> Vec<Box<dyn Simulation>> {
        let orders = Arc::new(OrderRelay::default());
        let shard = |(number, links)| -> Box<dyn Simulation> {
            Box::new(Shard::new(number, &self.rules, shared, links, &orders))
        };
        links.into_iter().enumerate().map(shard).collect()
    }
}
