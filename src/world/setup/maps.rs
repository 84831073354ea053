//! What a game declares about its levels.

use headwater_physics::map::{Map, MapBuilder, MapError};

use super::Setup;
use crate::world::game::Game;

/// A map that the game makes in code.
#[derive(Clone, Copy)]
pub struct MadeMap {
    pub name: &'static str,
    make: fn(&mut MapBuilder),
}

impl MadeMap {
    pub fn build(&self) -> Result<Map, MapError> {
        let mut builder = MapBuilder::default();
        (self.make)(&mut builder);
        builder.build(self.name)
    }
}

/// Levels.
impl<G: Game> Setup<G> {
    /// Offers a map that `make` builds whenever it is loaded. A file of that name comes first.
    pub fn map(&mut self, name: &'static str, make: fn(&mut MapBuilder)) {
        let is_plain = headwater_files::maps::name_of(name).is_ok_and(|plain| plain == name);
        assert!(is_plain, "{name:?} is no name for a map");
        assert!(self.maps.iter().all(|map| map.name != name), "{name} is declared already");
        self.maps.push(MadeMap { name, make });
    }

    /// Has the built-in movement climb a map's ladders, and swim in its water.
    pub fn ladders_and_water(&mut self) {
        self.has_ladders_and_water = true;
    }

    /// Leaves a map's buttons and breakables out of its fixed solids, for the game to spawn as
    /// entities. [`mechanics`](crate::mechanics) does both.
    pub fn dynamic_brushes(&mut self) {
        self.has_dynamic_brushes = true;
    }
}
