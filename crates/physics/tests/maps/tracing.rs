//! Traces against slower and simpler ways of getting the same answer.

use fastrand::Rng;
use glam::{Vec3, vec3};
use headwater_physics::map::collision::{Hull, Neighbourhood, SKIN};
use headwater_physics::map::{Map, PLAYER_HULL};
use headwater_testkit::vbsp::Vbsp;

use crate::every_map;

fn in_cube(random: &mut Rng) -> Vec3 {
    Vec3::from_array(std::array::from_fn(|_| random.f32() * 2.0 - 1.0))
}

/// Long and short, some along an axis, from near a surface: that is where mistakes hide.
fn random_sweep(map: &Map, random: &mut Rng) -> (Vec3, Vec3) {
    let mut start = map.spawn_points()[random.usize(..map.spawn_points().len())].origin;
    for _ in 0..random.u8(..8) {
        let end = start + in_cube(random) * vec3(2048.0, 2048.0, 256.0);
        start = map.trace_box(start, end, PLAYER_HULL.0, PLAYER_HULL.1).end;
    }
    let axes = Vec3::from_array(std::array::from_fn(|_| f32::from(random.u8(..4) > 0)));
    let delta = in_cube(random) * axes * 2_f32.powi(random.i32(0..14));
    (start + in_cube(random) * [0.0, 0.05, 40.0][random.usize(..3)], delta)
}

#[test]
fn fast_traces_agree_with_brute_force() {
    let mut random = Rng::with_seed(1);
    let mut nearby = Neighbourhood::default();
    for map in every_map() {
        let collision = map.collision();
        let [mut free, mut hit, mut inside] = [0; 3];
        for _ in 0..4000 {
            let (start, delta) = random_sweep(&map, &mut random);
            let ray = Hull::SHOT.sweep(start.into(), delta.into());
            assert_eq!(collision.trace(&ray), collision.trace_by_brute_force(&ray));

            let sweep = Hull::new(PLAYER_HULL.0, PLAYER_HULL.1).sweep(start.into(), delta.into());
            let expected = collision.trace_by_brute_force(&sweep);
            assert_eq!(collision.trace(&sweep), expected, "{map:?} {start} by {delta}");
            assert_eq!(nearby.trace(collision, &sweep), expected, "{map:?} {start} by {delta}");
            *match expected.fraction {
                _ if expected.start_solid => &mut inside,
                1.0 => &mut free,
                _ => &mut hit,
            } += 1;
        }
        assert!(
            free.min(hit).min(inside) > 200,
            "{map:?}: {free} free, {hit} hit, {inside} inside"
        );
    }
}

#[test]
fn a_sweep_passes_only_free_space_and_stops_only_at_a_surface() {
    let mut random = Rng::with_seed(2);
    let (mins, maxs) = PLAYER_HULL;
    for map in every_map() {
        let is_solid = |at: Vec3, by: f32| map.is_solid(at + mins - by, at + maxs + by);
        for _ in 0..2000 {
            let (start, delta) = random_sweep(&map, &mut random);
            let trace = map.trace_box(start, start + delta, mins, maxs);
            if trace.start_solid {
                continue;
            }
            for step in 0..=32 {
                let at = start.lerp(trace.end, step as f32 / 32.0);
                assert!(!is_solid(at, -0.01), "{map:?} {start} by {delta} passes {at}");
            }
            if trace.fraction < 1.0 {
                assert!(is_solid(trace.end, 2.0 * SKIN), "{map:?} {start} by {delta}: {trace:?}");
                assert!(trace.normal.dot(delta) < 1e-2 && trace.normal.is_normalized());
            }
        }
    }
}

/// The sample's terrain is a pyramid on flat ground, so its shape has a formula.
#[test]
fn terrain_has_the_shape_that_its_vertices_describe() {
    let map = Map::from_bytes("sample", &Vbsp::sample().plain()).unwrap();
    let peak = vec3(-448.0, -384.0, 0.0);
    let mut random = Rng::with_seed(3);
    for _ in 0..5000 {
        let at = peak + in_cube(&mut random) * vec3(60.0, 100.0, 0.0);
        for half in [0.0, 16.0] {
            let extent = vec3(half, half, 0.0);
            let from_peak = ((at - peak).abs() - extent).max(Vec3::ZERO).element_sum();
            let expected = 8.0 + (32.0 - from_peak / 2.0).max(0.0);
            let found = map.trace_box(at.with_z(100.0), at, -extent, extent).end.z;
            assert!(
                (found - expected - SKIN).abs() < 0.04,
                "{at} ±{half}: {found}, not {expected}"
            );
        }
    }
}

#[test]
fn shots_pass_player_clips() {
    let map = Map::from_bytes("sample", &Vbsp::sample().plain()).unwrap();
    let (start, end) = (vec3(0.0, 0.0, 1.0), vec3(400.0, 0.0, 1.0));
    assert_eq!(map.trace_ray(start, end).end, end);
    let trace = map.trace_box(start, end, PLAYER_HULL.0, PLAYER_HULL.1);
    assert!(trace.end.abs_diff_eq(vec3(184.0 - SKIN, 0.0, 1.0), 1e-3));
    assert_eq!(trace.normal, Vec3::NEG_X);
}

#[test]
fn a_trace_of_no_numbers_goes_nowhere() {
    let map = Map::builtin("arena").unwrap();
    let start = map.spawn_points()[0].origin;
    for bad in [f32::NAN, f32::INFINITY] {
        let trace = map.trace_ray(start, Vec3::splat(bad));
        assert_eq!((trace.start_solid, trace.end), (true, start));
    }
    for huge in [1e12, 1e30, f32::MAX] {
        assert!(map.trace_ray(start, vec3(huge, -huge, huge)).end.is_finite());
    }
}
