//! Loading a map, and 1,000 players moving and shooting on it.

use criterion::{Criterion, Throughput};
use glam::Vec2;
use headwater_physics::map::Map;
use headwater_physics::movement::MoveSettings;
use headwater_testkit::runner::Runner;

const REAL_MAPS: [&str; 2] = ["maps/koth_zythesnow_a10.bsp", "levels/zdm2.glb"];
const PLAYERS: u64 = 1000;

pub fn bench(criterion: &mut Criterion) {
    play(criterion, &Map::builtin("arena").unwrap());
    let Some(data) = headwater_testkit::data::shared_data() else { return };
    for path in REAL_MAPS {
        let (name, file) =
            (path.split(['/', '.']).nth(1).unwrap(), std::fs::read(data.join(path)).unwrap());
        let load = || Map::from_bytes(name, &file).unwrap();
        play(criterion, &load());
        let mut group = criterion.benchmark_group("map load");
        group.sample_size(10).bench_function(name, |bencher| bencher.iter(load));
    }
}

fn play(criterion: &mut Criterion, map: &Map) {
    let settings = MoveSettings::default();
    let tick =
        |crowd: &mut [Runner]| crowd.iter_mut().for_each(|one| one.step(map, &settings, 0.015));
    // Made on first use, so that filtering these out costs nothing.
    let mut crowd = std::cell::LazyCell::new(|| {
        let mut crowd = Runner::crowd(map, PLAYERS);
        (0..1000).for_each(|_| tick(&mut crowd));
        crowd
    });
    let shoot = |runner: &Runner| {
        let eyes = runner.state.eye_position();
        let aim = Vec2::from_angle(runner.command.angles.y.to_radians()).extend(0.0);
        map.trace_ray(eyes, eyes + aim * 8192.0).fraction
    };

    let mut group = criterion.benchmark_group(map.name());
    group.throughput(Throughput::Elements(PLAYERS));
    group.bench_function("movement of 1000", |bencher| {
        let crowd = &mut *crowd;
        bencher.iter(|| tick(crowd));
    });
    group.bench_function("shots of 1000", |bencher| {
        let crowd = &*crowd;
        bencher.iter(|| crowd.iter().map(shoot).sum::<f32>());
    });
}
