//! Time limits, `nextlevel` and map cycles.

use std::fs;

use headwater_testkit::data::shared_data;

use crate::real_configs::as_editors_save;
use crate::stage::{Stage, map_with_door_at};

/// The maps that the next games are played on.
fn rotate(stage: &mut Stage, games: usize) -> Vec<String> {
    let next = |_| {
        stage.run("mp_chattime 0; win");
        stage.map()
    };
    (0..games).map(next).collect()
}

#[test]
fn the_time_limit_ends_a_game_and_a_pause_does_not_count() {
    let mut stage = Stage::start(&[("cfg/mapcycle.txt", "yard\nplains")], &["mp_timelimit 0.5"]);
    stage.game.fill(1);
    stage.run("pause");
    stage.pass(60);
    stage.run("unpause");
    stage.pass(37);
    assert_eq!(stage.map(), "arena", "30 s of play and 10 s of mp_chattime");
    stage.pass(3);
    assert_eq!(stage.player().world().map(), "yard");
    stage.pass(41);
    assert_eq!((stage.map(), stage.map_changes()), ("plains".into(), 2));
}

#[test]
fn a_map_that_is_missing_or_broken_is_skipped_with_a_warning() {
    let files = [("mapcycle.txt", "arena\ngone\nbroken\nvetoed"), ("maps/broken.bsp", "junk")];
    let mut stage = Stage::start(&files, &[]);
    let printed = stage.run("mp_chattime 0; win");
    assert!(printed.contains("Skipping the map gone of mapcycle.txt"), "{printed}");
    assert!(printed.contains("Skipping the map broken of mapcycle.txt"), "{printed}");
    assert_eq!(stage.map(), "vetoed", "the game vetoes only the operator");
}

#[test]
fn nextlevel_wins_once_and_does_not_advance_the_cycle() {
    let mut stage = Stage::start(&[("cfg/mapcycle.txt", "arena\nyard\nplains")], &[]);
    assert_eq!(rotate(&mut stage, 1), ["yard"]);
    stage.run("nextlevel vetoed");
    assert_eq!(rotate(&mut stage, 3), ["vetoed", "plains", "arena"]);
    stage.run("nextlevel gone");
    assert_eq!(rotate(&mut stage, 1), ["yard"]);
}

#[test]
fn the_cycle_is_looked_up_afresh_at_each_change() {
    let mut stage = Stage::start(&[], &[]);
    assert_eq!((rotate(&mut stage, 1), stage.map_changes()), (vec!["arena".into()], 1));
    for (file, map) in [
        ("cfg/mapcycle_default.txt", "yard"),
        ("mapcycle.txt", "plains"),
        ("cfg/mapcycle.txt", "vetoed"),
    ] {
        stage.install.save(file, map);
        assert_eq!(rotate(&mut stage, 1), [map], "{file}");
    }
    stage.run("mapcyclefile cfg/mapcycle_default.txt");
    assert_eq!(rotate(&mut stage, 1), ["yard"]);
}

#[test]
fn real_cycles_rotate_however_they_are_saved() {
    let Some(data) = shared_data() else { return };
    for (file, installed) in [
        ("tf2-default.mapcycle.txt", ["cp_gravelpit", "cp_well"]),
        ("tf2-arena.mapcycle.txt", ["arena_badlands", "arena_ravine"]),
    ] {
        let text = fs::read_to_string(data.join("cfg").join(file)).unwrap();
        for (form, bytes) in as_editors_save(&text) {
            let mut stage = Stage::start(&[], &[]);
            stage.install.save("cfg/mapcycle.txt", bytes);
            for map in installed {
                stage.install.save(&format!("maps/{map}.bsp"), map_with_door_at("0 0 0"));
            }
            let [first, second] = installed;
            assert_eq!(rotate(&mut stage, 3), [first, second, first], "{file}, {form}");
        }
    }
}
