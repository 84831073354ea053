//! The built-in maps and movement, to the bit, as release 9aed1e0 had them.
//!
//! A released client builds these maps itself and predicts with its own copy of movement. If a
//! value here changes, that client no longer agrees with the server: fix the code, not the value.
//! Inputs use plain arithmetic only, so they are the same on every platform.

use glam::{Vec3, vec3};
use headwater_physics::map::{Map, PLAYER_HULL, Trace};
use headwater_physics::movement::{DUCKING, MoveState, ON_GROUND};
use headwater_testkit::golden_route::walk;

/// FNV-1a. The standard library's hasher may change between versions.
fn hash(words: impl IntoIterator<Item = u32>) -> u64 {
    let bytes = words.into_iter().flat_map(u32::to_le_bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |sum, byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

fn bits(vectors: [Vec3; 2]) -> impl Iterator<Item = u32> {
    vectors.into_iter().flat_map(|vector| vector.to_array()).map(f32::to_bits)
}

#[test]
fn the_built_in_maps_keep_their_digests() {
    let digest = |name| u128::from_be_bytes(Map::builtin(name).unwrap().md5());
    assert_eq!(digest("arena"), 0x335a_14ee_6855_5fde_32aa_7321_16d0_4b38);
    assert_eq!(digest("plains"), 0xe3fc_9b9b_a1f9_fc66_20c2_165d_b8d3_22f0);
}

#[test]
fn the_built_in_maps_keep_their_spawn_points() {
    let spawns = |name| {
        let map = Map::builtin(name).unwrap();
        let points = map.spawn_points();
        (points.len(), hash(points.iter().flat_map(|it| bits([it.origin, it.angles]))))
    };
    assert_eq!(spawns("arena"), (36, 0x4ffd_0a08_1534_05e7));
    assert_eq!(spawns("plains"), (64, 0xfd4f_8700_a063_3ac5));
}

/// A ray and a player's box along each of 2,000 lines, spread over the map near its floor.
fn traces(name: &str) -> Vec<Trace> {
    let map = Map::builtin(name).unwrap();
    let half = map.bounds().1.x;
    // From -1 to 1. Each stride visits the 2,003 values in its own order.
    let spread = |line: u32, stride: u32| (line * stride % 2003) as f32 / 1001.0 - 1.0;
    let along = |line| {
        let [x, y, z, dx, dy, dz] = [619, 1097, 271, 1453, 811, 1741].map(|by| spread(line, by));
        let start = vec3(x * half, y * half, 70.0 + z * 72.0);
        let end = start + vec3(dx * 2000.0, dy * 2000.0, dz * 100.0);
        [map.trace_ray(start, end), map.trace_box(start, end, PLAYER_HULL.0, PLAYER_HULL.1)]
    };
    (0..2000).flat_map(along).collect()
}

#[test]
fn traces_end_where_they_did() {
    for (name, expected) in [("arena", 0x38f9_f62f_317c_9ded), ("plains", 0xdadf_3253_4d62_9c96)] {
        let traces = traces(name);
        let some = |wanted: fn(&Trace) -> bool| traces.iter().filter(|it| wanted(it)).count() >= 10;
        assert!(some(|it| it.fraction == 1.0), "{name}: open air");
        assert!(some(|it| it.start_solid), "{name}: starts in a solid");
        assert!(some(|it| it.normal == Vec3::Z), "{name}: floors");
        assert!(some(|it| it.normal.x.abs() == 1.0), "{name}: walls");
        assert!(some(|it| it.normal.z > 0.0 && it.normal.z < 1.0), "{name}: ramps");
        assert!(some(|it| it.normal.x != 0.0 && it.normal.y != 0.0), "{name}: pillars");

        let words = traces.iter().flat_map(|it| {
            bits([it.end, it.normal]).chain([it.fraction.to_bits(), it.start_solid.into()])
        });
        assert_eq!(hash(words), expected, "{name}");
    }
}

#[test]
fn the_route_has_every_kind_of_movement() {
    let states = walk();
    let count = |wanted: fn(&MoveState, &MoveState) -> bool| {
        states.windows(2).filter(|pair| wanted(&pair[0], &pair[1])).count()
    };
    fn climb(a: &MoveState, b: &MoveState) -> f32 {
        if a.flags & b.flags & ON_GROUND != 0 { b.origin.z - a.origin.z } else { 0.0 }
    }
    fn speed(state: &MoveState) -> f32 {
        state.velocity.truncate().length()
    }
    assert!(count(|_, b| b.flags == ON_GROUND && speed(b) > 319.0) > 500, "runs");
    assert!(count(|a, b| a.velocity.cross(b.velocity).z.abs() > 1000.0) > 100, "turns");
    assert!(count(|a, b| a.flags & ON_GROUND != 0 && b.velocity.z > 250.0) > 10, "jumps");
    assert!(count(|a, b| b.flags == 0 && speed(b) > speed(a).max(330.0)) > 10, "strafes");
    assert!(count(|_, b| b.flags == ON_GROUND | DUCKING && speed(b) > 100.0) > 50, "ducks");
    assert!(count(|a, b| a.flags == 0 && b.flags == DUCKING) > 0, "ducks in the air");
    assert!(count(|a, b| (7.9..8.1).contains(&climb(a, b))) >= 8, "climbs stairs");
    assert!(count(|a, b| (0.5..2.0).contains(&climb(a, b))) > 40, "climbs a ramp");
    assert!(count(|_, b| b.origin.x > 2031.9 && b.velocity.y.abs() > 100.0) > 100, "slides");
    assert!(count(|a, b| speed(a) > 0.0 && b.velocity == Vec3::ZERO) > 0, "stops");
}

#[test]
fn the_route_is_walked_as_it_was() {
    // These say roughly where a run went astray, which the hash cannot.
    const CHECKPOINTS: &[(usize, [f32; 3], [f32; 3], u8)] = &[
        (79, [0.0, -334.05817, 40.03125], [0.0, 320.0, 0.0], 1),
        (599, [-383.8727, 21.64738, 36.064022], [320.00162, 0.5262574, 0.0], 1),
        (1199, [2031.9688, 1079.2654, 0.03125012], [-0.00390625, 410.2746, 0.0], 1),
        (1919, [2031.9791, -23.78489, 0.03125012], [-0.00390625, -107.02529, 0.0], 3),
        (2119, [1479.823, -346.1114, 30.65353], [-127.67151, -324.66373, -151.67184], 0),
        (2159, [1456.5029, -530.07733, 53.905872], [-172.1999, -249.53494, 208.32816], 2),
        (3300, [1708.3622, -39.960674, 5.390004], [-76.722824, 78.29782, 76.328156], 0),
        (4305, [1611.1382, -1003.9813, 37.331245], [318.29, -54.51448, -66.0], 0),
    ];
    let states = walk();
    for &(index, origin, velocity, flags) in CHECKPOINTS {
        let state = states[index];
        let found = (state.origin.to_array(), state.velocity.to_array(), state.flags);
        assert_eq!(found, (origin, velocity, flags), "after command {index}");
    }
    let words = states.iter().flat_map(|it| {
        let rest = [it.flags.into(), it.old_buttons, it.duck_time.to_bits()];
        bits([it.origin, it.velocity]).chain(rest)
    });
    assert_eq!((states.len(), hash(words)), (4306, 0xb2de_e448_6ea7_93e2));
}
