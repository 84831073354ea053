//! Hundreds of players running about whole maps.

use std::collections::HashSet;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_physics::movement::{self, MoveSettings, Neighbourhood, ON_GROUND};
use headwater_testkit::runner::Runner;

use crate::{every_map, load};

/// Runs a crowd, checks every step of every player, and returns the 256-unit cells it stood in.
fn run_crowd(map: &Map, players: u64, seconds: f32, dt: f32) -> HashSet<[i32; 2]> {
    let settings = MoveSettings::default();
    let mut cells = HashSet::new();
    for (player, mut runner) in Runner::crowd(map, players).into_iter().enumerate() {
        for tick in 0..(seconds / dt) as u32 {
            let before = runner.state;
            runner.step(map, &settings, dt);
            let after = runner.state;
            let story =
                || format!("{} player {player} tick {tick}: {before:?} to {after:?}", map.name());

            let (mins, maxs) = after.hull();
            let stuck = map.trace_box(after.origin, after.origin, mins, maxs).start_solid;
            assert!(!stuck, "stuck: {}", story());
            assert!(after.origin.z >= map.bounds().0.z, "out of the world: {}", story());
            // Terrain has no inside, so going through it would not show as being stuck.
            if after.origin.z < before.origin.z && dt < 0.02 {
                let chest = |origin: Vec3| origin + Vec3::Z * 34.0;
                let path = map.trace_ray(chest(before.origin), chest(after.origin));
                assert_eq!(path.fraction, 1.0, "through a floor: {}", story());
            }
            if tick % 16 == 0 && after.flags & ON_GROUND != 0 {
                let is_outside = map.cluster_at(after.eye_position()).is_none();
                assert!(!(map.has_visibility() && is_outside), "in no cluster: {}", story());
                cells.insert((after.origin.truncate() / 256.0).floor().as_ivec2().to_array());
            }
        }
    }
    cells
}

fn five_hundred_run_for_a_minute(name: &str, least_cells: usize) {
    let Some(map) = load(name) else { return };
    let cells = run_crowd(&map, 500, 60.0, 0.015).len();
    eprintln!("{name}: {cells} cells");
    assert!(cells >= least_cells, "the crowd only reached {cells} cells of {name}");
}

#[test]
fn a_crowd_covers_all_of_arena() {
    five_hundred_run_for_a_minute("arena", 16 * 16);
}

#[test]
fn nobody_sticks_or_falls_on_test2() {
    five_hundred_run_for_a_minute("test2", 24);
}

#[test]
fn nobody_sticks_or_falls_on_gg_aim() {
    five_hundred_run_for_a_minute("gg_aim_47th_v2", 55);
}

#[test]
fn nobody_sticks_or_falls_on_koth_zythesnow() {
    five_hundred_run_for_a_minute("koth_zythesnow_a10", 150);
}

#[test]
fn nobody_sticks_or_falls_at_the_extreme_tick_rates() {
    for map in every_map() {
        run_crowd(&map, 200, 60.0, 0.1);
        run_crowd(&map, 10, 15.0, 0.001);
    }
}

/// What prediction rests on: the state alone decides, wherever the cache has been before.
#[test]
fn the_cache_never_changes_a_result() {
    let settings = MoveSettings::default();
    let mut well_travelled = Neighbourhood::default();
    for map in every_map() {
        for mut runner in Runner::crowd(&map, 32) {
            for _ in 0..1500 {
                let before = runner.state;
                runner.step(&map, &settings, 0.015);
                for nearby in [&mut Neighbourhood::default(), &mut well_travelled] {
                    let mut again = before;
                    movement::run(&mut again, &runner.command, &settings, 0.015, &map, nearby);
                    assert_eq!(again, runner.state, "{} from {before:?}", map.name());
                }
            }
        }
    }
}
