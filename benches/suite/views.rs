//! Choosing a view, and assembling a snapshot. Times are for one client.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::Criterion;
use glam::Vec3;
use headwater::deathmatch::Deathmatch;
use headwater::game::{Profile, UserCommand};
use headwater::unstable::replication::{
    EnterBudget, IndexTable, Selector, SnapshotInput, View, Viewpoint, Workspace,
};
use headwater::unstable::world::{Dimensions, Entrance, Partition, Ruleset, World, WorldSettings};
use headwater_physics::map::Map;
use headwater_protocol::wire::bits::BitWriter;

pub fn bench(criterion: &mut Criterion) {
    for players in [1000, 10_000] {
        criterion.bench_function(&format!("view selection/{players}"), |bencher| {
            let mut partition = runners(players);
            let mut selector = Selector::new(players.into());
            let mut views: Vec<_> =
                (0..players).map(|_| (IndexTable::new(2, 254), 1024.0)).collect();
            let mut slots = (0..players).cycle();
            bencher.iter_custom(|count| {
                timed(count, &mut slots, &mut partition, 13, |slot, partition| {
                    let (scene, (table, radius)) =
                        (&partition.scene, &mut views[usize::from(slot)]);
                    let player = |slot| scene.player_at(slot).expect("all slots are taken").0;
                    let origin = player(slot.into()).state.body.origin;
                    let from = Viewpoint { origin, visible: &[], viewer: slot.into() };
                    let budget =
                        &mut EnterBudget { tick: scene.tick, ack: scene.tick - 1, allowance: 64 };
                    table.settle(budget.ack);
                    selector.rank(table, (&[], &scene.player_index), &from, 64, radius);
                    selector.apply(table, 64, budget, |slot| player(slot).id, |_, _, _| ());
                })
            });
        });
    }

    criterion.bench_function("snapshot assembly/1000", |bencher| {
        let mut partition = runners(1000);
        let mut workspace = Workspace::new(&partition.world);
        workspace.note_profiles(&partition.scene);
        let mut views: Vec<_> = (0..1000).map(|_| View::new(&partition.scene)).collect();
        let (mut slots, mut packet) = ((0..1000).cycle(), vec![0; 1 << 16]);
        bencher.iter_custom(|count| {
            timed(count, &mut slots, &mut partition, 1, |slot, partition| {
                let (scene, view) = (&partition.scene, &mut views[usize::from(slot)]);
                let viewer = partition.player(slot).expect("all slots are taken");
                let input = SnapshotInput {
                    world: &partition.world,
                    scene,
                    viewer,
                    view_size: 64,
                    limit_bits: 1244 * 8,
                };
                view.write_snapshot(&input, &mut workspace, &mut BitWriter::new(&mut packet));
                view.acks.acknowledge(scene.tick as i32);
                black_box(&packet);
            })
        });
    });
}

/// Times `work` for the next `count` slots. Between rounds, untimed, the world moves on by `ticks`.
fn timed(
    count: u64,
    slots: &mut impl Iterator<Item = u16>,
    partition: &mut Partition<Deathmatch>,
    ticks: usize,
    mut work: impl FnMut(u16, &Partition<Deathmatch>),
) -> Duration {
    let (start, mut untimed) = (Instant::now(), Duration::ZERO);
    for slot in slots.take(count as usize) {
        if slot == 0 {
            let pause = Instant::now();
            (0..ticks).for_each(|_| step(partition));
            untimed += pause.elapsed();
        }
        work(slot, partition);
    }
    start.elapsed() - untimed
}

fn runners(players: u16) -> Partition<Deathmatch> {
    let (rules, settings) =
        (Arc::new(Ruleset::new(Deathmatch::default())), WorldSettings::default());
    let dimensions = Dimensions {
        max_players: players.into(),
        shards: 1,
        tick_interval: Duration::from_millis(15),
    };
    let map = Arc::new(Map::builtin("arena").expect("it is built in"));
    let world = World::spawn(&rules, dimensions, (map, 1), &settings, &mut |_| ());
    let mut partition = Partition::new(Arc::new(world), 0, settings);
    for slot in 0..players {
        let who = Profile::new(&format!("bot{slot}"), slot, 0, ([10, 0, 0, 1], slot).into());
        partition.join(slot, Arc::new(who), Entrance::New { origin: None, angles: None });
    }
    step(&mut partition);
    partition
}

/// Everybody runs in a circle of its own.
fn step(partition: &mut Partition<Deathmatch>) {
    let tick = partition.scene.tick;
    for slot in 0..partition.player_count() as u16 {
        let yaw = f32::from(slot) * 137.5 + tick as f32 * (0.6 + f32::from(slot % 7) * 0.1);
        let (angles, movement) = (Vec3::Y * (yaw % 360.0), Vec3::X * 400.0);
        partition.push_command(
            slot,
            UserCommand { number: tick, angles, movement, ..UserCommand::default() },
        );
    }
    partition.simulate();
    partition.index();
}
