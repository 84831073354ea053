//! The triangles that clients draw, checked against traces through the same map.

use glam::{Vec3, vec3};
use headwater_physics::map::Map;
use headwater_testkit::data::shared_data;

fn normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a).normalize()
}

/// How far along `way` a ray meets the front of a triangle.
fn meeting(start: Vec3, way: Vec3, triangle: [Vec3; 3]) -> Option<f32> {
    let normal = normal(triangle);
    let distance = (triangle[0] - start).dot(normal) / way.dot(normal);
    let point = start + way * distance;
    let is_inside = (0..3).all(|corner| {
        let (from, to) = (triangle[corner], triangle[(corner + 1) % 3]);
        (to - from).normalize().cross(point - from).dot(normal) > -0.05
    });
    (way.dot(normal) < 0.0 && distance > 0.0 && is_inside).then_some(distance)
}

/// For each of 400 shots from the spawn points, how far it goes and how far off the first
/// triangle is.
fn shots(map: &Map, rise: std::ops::Range<f32>) -> Vec<(f32, Option<f32>)> {
    let (triangles, mut random) =
        (map.triangles().collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    let shot = |spawn: &headwater_physics::map::SpawnPoint| {
        let start = spawn.origin + Vec3::Z * 64.0;
        let height = rise.start + random.f32() * (rise.end - rise.start);
        let way = vec3(random.f32() - 0.5, random.f32() - 0.5, height).normalize();
        let meetings = triangles.iter().filter_map(|&triangle| meeting(start, way, triangle));
        (map.trace_ray(start, start + way * 5e4).end.distance(start), meetings.reduce(f32::min))
    };
    map.spawn_points().iter().cycle().take(400).map(shot).collect()
}

fn agreeing(shots: &[(f32, Option<f32>)]) -> usize {
    let agrees = |(traced, drawn): &&(f32, Option<f32>)| {
        drawn.is_some_and(|drawn| (drawn - traced).abs() < 2.0 + traced / 200.0)
    };
    shots.iter().filter(agrees).count()
}

#[test]
fn on_the_built_in_maps_a_shot_stops_at_what_is_drawn_or_at_the_sky() {
    for name in ["arena", "plains"] {
        let map = Map::builtin(name).unwrap();
        assert_eq!(agreeing(&shots(&map, -0.1..-0.01)), 400, "{name}");
        assert!(shots(&map, 50.0..60.0).iter().all(|(_, drawn)| drawn.is_none()), "{name}");
    }
}

#[test]
fn on_real_maps_too() {
    let Some(data) = shared_data() else { return };
    let mut open_skies = 0;
    for name in ["test2", "gg_aim_47th_v2", "koth_zythesnow_a10"] {
        let file = std::fs::read(data.join(format!("maps/{name}.bsp"))).unwrap();
        let map = Map::from_bytes(name, &file).unwrap();
        // A shot passes through a grate, which is drawn. But nothing that stops it may be missing.
        let level = shots(&map, -0.5..-0.02);
        assert!(agreeing(&level) >= 360, "{name}: {}", agreeing(&level));
        let is_drawn = |&(traced, drawn): &(f32, Option<f32>)| {
            drawn.is_some_and(|it| it < traced * 1.005 + 2.0)
        };
        assert!(level.iter().all(is_drawn), "{name}");
        open_skies += shots(&map, 50.0..60.0).iter().filter(|(_, drawn)| drawn.is_none()).count();
    }
    assert!(open_skies > 100, "{open_skies}");
}
