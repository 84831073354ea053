//! The empty level that a relay serves until its feed has brought one.

use std::sync::Arc;
use std::time::Duration;

use headwater_physics::map::Map;

use crate::game::{Game, LevelSetup, Setup};
use crate::replication::tables;
use crate::tv::header::LevelHeader;
use crate::tv::replay::ReplaySource;
use crate::world::level::{Dimensions, Ruleset, World};
use crate::world::settings::WorldSettings;

struct NoGame;

impl Game for NoGame {
    type Player = ();
    type Entity = ();
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        ""
    }

    fn init(&self, _: &mut Setup<Self>) {}

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) {}
}

pub fn waiting_level(tick_interval: Duration) -> ReplaySource {
    let (rules, map) =
        (Arc::new(Ruleset::new(NoGame)), Map::builtin("arena").expect("it is built in"));
    let dimensions = Dimensions { max_players: 1, shards: 1, tick_interval };
    let world = World::spawn(
        &rules,
        dimensions,
        (Arc::new(map), 0),
        &WorldSettings::default(),
        &mut |_| (),
    );
    let header = LevelHeader::of(&world, tables::declarations(&rules.setup), "headwater", 0);
    ReplaySource::new(&Arc::new(header), true).0
}
