//! The spawn points that a map's author has placed.

use glam::Vec3;

use super::collision::{Collision, Hull};
use super::{MAX_COORDINATE, MapEntity, PLAYER_HULL, SpawnPoint};

/// Further ones are ignored.
pub(super) const MAX_SPAWN_POINTS: usize = 256;

/// Those of the first kind that has any with room for a player.
pub(super) fn named(entities: &[MapEntity], collision: &Collision) -> Option<Vec<SpawnPoint>> {
    // Multiplayer maps often have an `info_player_start` too, in a room meant for spectators.
    let kinds: [fn(&str) -> bool; 3] =
        [is_common, is_another_games, |it| it == "info_player_start"];
    kinds.into_iter().find_map(|is_of_kind| {
        let of_kind = entities.iter().filter(|it| is_of_kind(&it.classname().to_ascii_lowercase()));
        let free = of_kind.take(MAX_SPAWN_POINTS).filter_map(|it| with_room(it, collision));
        Some(Vec::from_iter(free)).filter(|points| !points.is_empty())
    })
}

fn is_common(class: &str) -> bool {
    const ENDS: [&str; 6] =
        ["deathmatch", "teamspawn", "terrorist", "counterterrorist", "combine", "rebel"];
    class.strip_prefix("info_player_").is_some_and(|end| ENDS.contains(&end))
}

fn is_another_games(class: &str) -> bool {
    const SPAWNS: [&str; 5] =
        ["info_player_", "spawnpoint", "spawn_point", "teamspawn", "playerspawn"];
    const CAMERAS: [&str; 4] = ["intermission", "observer", "spectat", "view"];
    let has_any = |words: &[&str]| words.iter().any(|word| class.contains(word));
    has_any(&SPAWNS) && !has_any(&CAMERAS) && class != "info_player_start"
}

/// Mappers set spawns exactly on the floor, against a wall or a little into a slope.
fn with_room(entity: &MapEntity, collision: &Collision) -> Option<SpawnPoint> {
    let hull = Hull::new(PLAYER_HULL.0, PLAYER_HULL.1);
    let origin = Vec3::from(collision.free_place(&hull, entity.origin().into())?);
    let is_in_world = origin.abs().max_element() <= MAX_COORDINATE;
    is_in_world.then(|| SpawnPoint { origin, angles: entity.angles() })
}
