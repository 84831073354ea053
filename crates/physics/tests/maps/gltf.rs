//! Levels from glTF.

use glam::{Vec3, vec3};
use headwater_physics::map::{Collider, Map, MapError};
use headwater_testkit::data::shared_data;
use headwater_testkit::gltf::Gltf;
use proptest::prelude::*;
use serde_json::{Value, json};

fn load(level: &Gltf) -> Result<Map, MapError> {
    Map::from_bytes("level", &level.glb())
}

/// The extents are the file's own `min` and `max`, turned a quarter about x by its node.
#[test]
fn a_level_from_blender_stands_upright_and_gets_floors_to_spawn_on() {
    let Some(data) = shared_data() else { return };
    let map =
        Map::from_bytes("zdm2", &std::fs::read(data.join("levels/zdm2.glb")).unwrap()).unwrap();
    let (low, high) = map.bounds();
    assert!((low * 0.0254).abs_diff_eq(vec3(-33.879, -30.310, -11.968), 0.002), "{low}");
    let top = high - Vec3::Z * 128.0;
    assert!((top * 0.0254).abs_diff_eq(vec3(43.321, 29.290, 23.984), 0.002), "{top}");
    assert!(map.spawn_points().len() > 32);
    for point in map.spawn_points() {
        let (mins, maxs) = headwater_physics::map::PLAYER_HULL;
        let below = map.trace_box(point.origin, point.origin - Vec3::Z, mins, maxs);
        assert!(below.normal.z >= 0.7, "{point:?}");
        assert!(point.origin.z < 300.0, "in the yards and halls, and not on the ground above them");
    }
}

#[test]
fn transforms_nest_and_metres_with_y_up_become_units_with_z_up() {
    let mut level = Gltf::yard();
    let half = std::f64::consts::FRAC_1_SQRT_2;
    level.node(json!({"translation": [2.54, 0, -5.08], "rotation": [0, half, 0, half], "children": [3, 4]}));
    let matrix = [2.54, 0., 0., 0., 0., 1.27, 0., 0., 0., 0., 0.254, 0., 0., 0., 0., 1.];
    let children = [
        json!({"mesh": 0, "matrix": matrix}),
        json!({"name": "info_target.004", "translation": [0.254, 0.508, 0]}),
    ];
    level.json["nodes"].as_array_mut().unwrap().extend(children);
    let map = load(&level).unwrap();
    // The box is 100 long, 50 high and 10 thick, and its length now runs north from 100, 200.
    let height_at = |x, y| map.trace_ray(vec3(x, y, 99.0), vec3(x, y, -9.0)).end.z.round();
    assert_eq!(
        [(105., 290.), (105., 190.), (95., 290.), (115., 290.)].map(|(x, y)| height_at(x, y)),
        [50., 0., 0., 0.]
    );
    let target = &map.entities()[1];
    assert_eq!(
        (target.classname(), target.get("targetname")),
        ("info_target", Some("info_target.004"))
    );
    assert_eq!((target.origin(), target.angles()), (vec3(100.0, 210.0, 20.0), Vec3::Y * 90.0));
}

#[test]
fn extras_are_keys_and_an_entity_keeps_its_mesh_to_itself() {
    let mut level = Gltf::yard();
    let extras = json!({
        "classname": "func_door", "speed": 50.5, "movedir": [-90, 0, 0], "StartDisabled": true,
        "OnOpen": ["a,Trigger", "b,Trigger"], "OnOpen.001": "c,Trigger", "addon": {"x": 1},
    });
    level.block("Gate", [100, 0, 0], [108, 64, 96], extras).block(
        "info_player_deathmatch.001",
        [300, 0, 1],
        [332, 32, 72],
        Value::Null,
    );
    let map = load(&level).unwrap();
    let door = &map.entities()[1];
    assert_eq!(
        [door.get("targetname"), door.get("startdisabled"), door.get("addon")],
        [Some("Gate"), Some("1"), None]
    );
    assert_eq!((door.number("speed"), door.vector("movedir")), (Some(50.5), Vec3::X * -90.0));
    assert_eq!(door.pairs().filter(|(key, _)| *key == "OnOpen").count(), 3);
    assert_eq!(
        Collider::submodel(door.submodel().unwrap()).bounds(&map),
        Some((Vec3::ZERO, vec3(8.0, 64.0, 96.0)))
    );
    assert!(!map.is_solid(vec3(0.0, 0.0, 1.0), vec3(400.0, 64.0, 96.0)));
    assert_eq!(map.spawn_points()[1].origin, vec3(300.0, 0.0, 1.0));
}

#[test]
fn every_packing_gives_the_same_map_and_other_geometry_another() {
    let mut level = Gltf::yard();
    let md5 = load(&level).unwrap().md5();
    for text in
        [level.embedded(), format!("\u{feff}\r\n{}", level.embedded().replace('\n', "\r\n"))]
    {
        assert_eq!(Map::from_bytes("level", text.as_bytes()).unwrap().md5(), md5);
    }
    assert_ne!(load(level.block("Step", [0, 99, 0], [9, 199, 9], Value::Null)).unwrap().md5(), md5);
}

#[test]
fn strips_and_fans_are_solid_and_lines_are_not() {
    // The first four corners are a face of the cube, in the order of a strip.
    for (mode, solid) in [(5, [true, true]), (6, [true, false]), (1, [false, false])] {
        let mut level = Gltf::yard();
        let accessor = json!({"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"});
        level.json["accessors"].as_array_mut().unwrap().push(accessor);
        let mesh = json!({"primitives": [{"attributes": {"POSITION": 2}, "mode": mode}]});
        level.json["meshes"].as_array_mut().unwrap().push(mesh);
        let map = load(
            level.node(json!({"mesh": 1, "translation": [0, 0, -2.54], "scale": [2.54, 2.54, 1]})),
        )
        .unwrap();
        let stops = |(x, z)| map.trace_ray(vec3(x, 50.0, z), vec3(x, 150.0, z)).fraction < 1.0;
        assert_eq!([(50.0, 90.0), (90.0, 50.0)].map(stops), solid, "mode {mode}");
    }
}

#[test]
fn found_floors_are_in_a_low_room_and_not_inside_the_ground() {
    let heights = |blocks: &[(i32, i32)]| {
        let mut level = Gltf::empty();
        for &(low, high) in blocks {
            level.block("Slab", [-400, -400, low], [400, 400, high], Value::Null);
        }
        let map = load(&level).unwrap();
        std::collections::BTreeSet::from_iter(
            map.spawn_points().iter().map(|it| it.origin.z as i32),
        )
    };
    assert_eq!(heights(&[(-120, 0)]), [0].into());
    assert_eq!(heights(&[(-8, 0), (84, 96)]), [0].into());
}

#[test]
fn parts_that_a_level_does_not_need_cannot_spoil_it() {
    let mut level = Gltf::yard();
    level.json["scenes"].as_array_mut().unwrap().push(json!({"name": "Scene.001"}));
    level.json["animations"] =
        json!([{"channels": [{"sampler": 0, "target": {"path": "pointer"}}]}]);
    assert_eq!(load(&level).unwrap().md5(), load(&Gltf::yard()).unwrap().md5());
}

#[test]
fn what_cannot_be_played_is_refused_by_its_cause() {
    let refusal = |pointer: &str, key: &str, value: Value| {
        let mut level = Gltf::yard();
        level.json.pointer_mut(pointer).unwrap()[key] = value;
        load(&level).err().map(|error| error.to_string()).unwrap_or_default()
    };
    for (pointer, key, value, cause) in [
        (
            "",
            "extensionsRequired",
            json!(["KHR_draco_mesh_compression\n"]),
            "extension KHR_draco_mesh_compression is",
        ),
        (
            "",
            "extensionsUsed",
            json!(["EXT_mesh_gpu_instancing"]),
            "extension EXT_mesh_gpu_instancing is",
        ),
        ("", "nodes", json!(7), "expected a sequence at line 1"),
        ("", "scenes", json!([]), "no scene"),
        ("", "extras", json!(vec![0; 1 << 20]), "too many JSON values"),
        ("/asset", "version", json!("1.0"), "version 2"),
        ("/nodes/0", "translation", json!([400, 0, 0]), "beyond the world"),
        ("/nodes/0", "rotation", json!([0, 0, 0, 0]), "beyond the world"),
        ("/nodes/0", "children", json!([0]), "its own ancestor"),
        (
            "/nodes/1",
            "extras",
            json!({"k".repeat(1 << 20): vec![""; 200_000]}),
            "bytes of entity keys",
        ),
        ("/nodes/0", "mesh", json!(5), "leads nowhere"),
        ("/accessors/1", "count", json!(u64::MAX), "too many triangles"),
        ("/accessors/1", "count", json!(39), "corner is missing"),
        ("/accessors/0", "count", json!(7), "corner is missing"),
        ("/accessors/0", "componentType", json!(5122), "not floats"),
        ("/bufferViews/0", "byteOffset", json!(u64::MAX), "ends inside its buffer"),
        ("/buffers/0", "uri", json!("/etc/passwd"), "does not hold"),
    ] {
        let message = refusal(pointer, key, value);
        assert!(message.contains(cause), "{key}: {message}");
    }
    assert_eq!(refusal("", "extensionsRequired", json!(["KHR_materials_unlit"])), "");
    let file = Gltf::yard().glb();
    assert!(
        (4..file.len()).all(|len| Map::from_bytes("cut", &file[..len]).unwrap_err()
            == MapError::Truncated("chunks"))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(19), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn a_changed_digit_gives_a_level_within_the_world_or_a_refusal(at: prop::sample::Index, digit in b'0'..=b'9') {
        let mut file = Gltf::yard().glb();
        let digits = Vec::from_iter((0..file.len()).filter(|&at| file[at].is_ascii_digit() || at < 20));
        file[*at.get(&digits)] = digit;
        if let Ok(map) = Map::from_bytes("changed", &file) {
            prop_assert!(map.bounds().0.abs().max(map.bounds().1.abs()).max_element() <= 16_384.0);
        }
    }
}
