//! What sound files load as.

use std::sync::Arc;

use glam::{Vec3, vec3};
use headwater_physics::map::{Map, MapBuilder, MapError};
use headwater_testkit::vbsp::{self, Vbsp};

use crate::{REAL_MAPS, load};

/// The figures are those of an independent reader.
#[test]
fn real_maps_give_the_known_figures() {
    let entities = [24, 56, 444];
    let spawn_points = [2, 32, 32];
    let submodels = [1, 2, 55];
    let clusters = [38, 227, 448];
    let visible_bits = [1400, 15817, 62050];
    let bounds = [
        (vec3(-1024.0, -1344.0, -320.0), vec3(704.0, 320.0, 256.0)),
        (vec3(-1088.0, -1088.0, -1056.0), vec3(1088.0, 3856.0, 1408.0)),
        (vec3(-3600.0, -2064.0, -1024.0), vec3(3600.0, 8272.0, 1088.0)),
    ];
    let first_spawn =
        [vec3(608.0, -960.0, -152.0), vec3(995.0, -931.0, -120.0), vec3(3328.0, -768.0, 17.0046)];
    let its_cluster = [18, 83, 57];
    let md5 = [
        0x778b13eab299f332a3de6f6a125ff52e,
        0xc1dbf3bf88a1e6e6f6f9f7f69a250158,
        0x41484a320d6ae38863f324d7def79d2a,
    ];

    for (index, map) in REAL_MAPS.into_iter().filter_map(load).enumerate() {
        assert_eq!(map.entities().len(), entities[index]);
        assert_eq!(map.spawn_points().len(), spawn_points[index]);
        assert_eq!(map.submodel_count(), submodels[index]);
        assert_eq!(map.cluster_count(), clusters[index]);
        let rows = (0..clusters[index] as u16).flat_map(|cluster| map.visible_from(cluster));
        assert_eq!(rows.map(|byte| byte.count_ones()).sum::<u32>(), visible_bits[index]);
        assert_eq!(map.bounds(), bounds[index]);
        assert!(map.spawn_points()[0].origin.abs_diff_eq(first_spawn[index], 1.0));
        assert_eq!(map.cluster_at(first_spawn[index] + Vec3::Z), Some(its_cluster[index]));
        assert_eq!(u128::from_be_bytes(map.md5()), md5[index]);
    }
}

#[test]
fn built_in_maps_have_what_a_game_needs() {
    for (name, spawn_points) in [("arena", 36), ("PLAINS", 64)] {
        let map = Map::builtin(name).unwrap();
        assert_eq!(map.spawn_points().len(), spawn_points);
        assert!(map.landmark("Centre").is_some() && map.landmark("other").is_none());
        assert!(!map.has_visibility() && map.cluster_at(Vec3::Z).is_none());
        let kits: Vec<_> =
            map.entities().iter().filter(|e| e.classname() == "item_healthkit").collect();
        assert!(kits.len() > 4);
        assert!(kits.iter().all(|kit| !map.is_solid(kit.origin(), kit.origin() + 8.0)));
    }
    assert!(Map::builtin("dust").is_none());
}

#[test]
fn every_packing_loads_the_same_map() {
    let sample = Vbsp::sample();
    let plain = sample.plain();
    let in_two_streams = [vbsp::bzip2(&plain[..500]), vbsp::bzip2(&plain[500..])].concat();
    let files =
        [vbsp::bzip2(&plain), in_two_streams, vbsp::bzip2(&sample.packed()), sample.packed()];
    for file in files.iter().chain([&plain]) {
        let map = Map::from_bytes("sample", file).unwrap();
        assert_eq!(map.spawn_points()[0].origin, vec3(64.0, 0.0, 1.0), "lifted off the floor");
        assert_eq!([Vec3::X, Vec3::NEG_X].map(|point| map.cluster_at(point)), [Some(0), Some(1)]);
        assert_eq!([0, 1, 2].map(|cluster| map.visible_from(cluster)), [&[3][..], &[0], &[]]);
    }
    let md5 = |file| Map::from_bytes("sample", file).unwrap().md5();
    assert_eq!(md5(&files[0]), md5(&plain));
    assert_ne!(md5(&files[3]), md5(&plain), "LZMA lumps count as stored");
}

#[test]
fn brush_entities_are_solid_by_their_class_and_keys() {
    let solid_at = |keys: &[(&str, &str)], point: Vec3| {
        let mut sample = Vbsp::sample();
        sample.add_entity(&[keys, &[("model", "*1"), ("origin", "500 500 0")]].concat());
        Map::from_bytes("sample", &sample.plain()).unwrap().is_solid(point, point)
    };
    let inside = vec3(620.0, 510.0, 10.0);
    let brush = ("classname", "func_brush");
    assert!(solid_at(&[brush], inside));
    assert!(solid_at(&[("classname", "func_wall")], inside));
    assert!(solid_at(&[brush, ("StartDisabled", "1"), ("Solidity", "2")], inside));
    assert!(!solid_at(&[brush, ("StartDisabled", "1")], inside));
    assert!(!solid_at(&[brush, ("Solidity", "1")], inside));
    assert!(!solid_at(&[("classname", "func_door")], inside));
    assert!(!solid_at(&[("classname", "trigger_hurt")], inside));
    for (class, passable) in [
        ("func_tracktrain", "8"),
        ("func_movelinear", "8"),
        ("func_conveyor", "2"),
        ("func_physbox", "16384"),
        ("func_physbox_multiplayer", "16385"),
    ] {
        assert!(solid_at(&[("classname", class), ("spawnflags", "4")], inside), "{class}");
        assert!(!solid_at(&[("classname", class), ("spawnflags", passable)], inside), "{class}");
    }
    for class in
        ["func_wall", "func_wall_toggle", "func_conveyor", "func_breakable", "func_breakable_surf"]
    {
        assert!(solid_at(&[("classname", class), ("angles", "0 90 0")], inside), "{class}");
    }

    assert!(!solid_at(&[brush, ("angles", "0 90 0")], inside));
    assert!(solid_at(&[brush, ("angles", "0 90 0")], vec3(490.0, 620.0, 10.0)));
    assert!(solid_at(&[brush, ("angles", "0 45 0")], vec3(570.0, 590.0, 10.0)));
    assert!(!solid_at(&[brush, ("angles", "0 45 0")], vec3(570.0, 550.0, 10.0)));
    assert!(solid_at(&[brush, ("angles", "-90 0 0")], vec3(490.0, 510.0, 120.0)), "nose up");
}

#[test]
fn a_game_can_take_the_breakables_out_of_a_map() {
    let mut sample = Vbsp::sample();
    for (class, origin) in [("func_breakable", "500 500 0"), ("func_wall", "500 0 0")] {
        sample.add_entity(&[("classname", class), ("model", "*1"), ("origin", origin)]);
    }
    let map = Arc::new(Map::from_bytes("sample", &sample.plain()).unwrap());
    let solids =
        |map: &Map| [510.0, 10.0].map(|y| map.is_solid(vec3(620.0, y, 9.0), vec3(620.0, y, 9.0)));
    let without = map.without_dynamic_brushes();
    assert_eq!([solids(&map), solids(without)], [[true, true], [false, true]]);
    assert!(without.md5() == map.md5() && Arc::ptr_eq(without, without.without_dynamic_brushes()));
}

#[test]
fn any_games_spawn_class_works_and_without_one_floors_are_found() {
    let Some(data) = headwater_testkit::data::shared_data() else { return };
    let file = std::fs::read(data.join("maps/test2.bsp")).unwrap();
    let renamed = |class: &str| {
        let (old, mut file) = (b"\"info_player_teamspawn\"", file.clone());
        while let Some(at) = file.windows(old.len()).position(|it| it == old) {
            file[at..at + old.len()]
                .copy_from_slice(format!("{:23}", format!("\"{class}\"")).as_bytes());
        }
        Map::from_bytes("test2", &file).unwrap()
    };
    let usual = load("test2").unwrap();
    for class in ["info_player_allies", "ins_spawnpoint", "info_ff_teamspawn"] {
        assert_eq!(renamed(class).spawn_points(), usual.spawn_points());
    }
    let without = renamed("info_player_observer");
    assert!(without.spawn_points().len() > 32);
    assert!(
        without
            .spawn_points()
            .iter()
            .all(|it| without.cluster_at(it.origin + Vec3::Z * 64.0).is_some())
    );
}

#[test]
fn floors_are_found_in_a_room_and_not_on_its_roof() {
    let mut room = MapBuilder::default();
    assert_eq!(room.build("void").unwrap_err(), MapError::NoSpawnPoint);
    for z in [0.0, 300.0] {
        room.cuboid(vec3(0.0, 0.0, z - 16.0), vec3(1000.0, 1000.0, z));
    }
    let map = room.cuboid(vec3(200.0, 0.0, 0.0), vec3(216.0, 1000.0, 300.0)).build("room").unwrap();
    assert!(map.spawn_points().iter().all(|it| it.origin.z < 1.0 && it.origin.x > 216.0));
}
