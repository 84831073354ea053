//! Maps, traces and player movement.

mod crowds;
mod damaged_files;
mod drawing;
mod gltf;
mod golden;
mod loading;
mod media;
mod moving;
mod tracing;

use headwater_physics::map::Map;

const REAL_MAPS: [&str; 3] = ["test2", "gg_aim_47th_v2", "koth_zythesnow_a10"];

/// A built-in or a real map. `None` where the real ones are absent.
fn load(name: &str) -> Option<Map> {
    Map::builtin(name).or_else(|| {
        let file =
            std::fs::read(headwater_testkit::data::shared_data()?.join(format!("maps/{name}.bsp")))
                .unwrap();
        Some(Map::from_bytes(name, &file).unwrap())
    })
}

fn every_map() -> impl Iterator<Item = Map> {
    ["arena", "plains"].into_iter().chain(REAL_MAPS).filter_map(load)
}
