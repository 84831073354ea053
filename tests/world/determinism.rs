//! One input journal makes one world, however many shards run it and whichever owns whom.

use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;
use headwater::deathmatch::Deathmatch;
use headwater::game::{Profile, UserCommand, buttons};
use headwater::unstable::world::{
    Dimensions, Entrance, HostEvent, Partition, Ruleset, World, WorldRequest, WorldSettings,
};
use headwater_physics::map::Map;

const SLOTS: usize = 300;

#[derive(Clone, Copy)]
enum Input {
    Join,
    Leave,
    Command(UserCommand),
}

/// Twelve seconds of a fight with joins, leaves, and commands that come late and in bursts.
fn journal(seed: u64) -> Vec<Vec<(u16, Input)>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut players = [None::<UserCommand>; SLOTS];
    let mut tick = |tick: u32| {
        let mut inputs = Vec::new();
        for (player, slot) in players.iter_mut().zip(0..) {
            match player {
                None if random.u8(..20) == 0 => {
                    *player =
                        Some(UserCommand { movement: Vec3::X * 400.0, ..UserCommand::default() });
                    inputs.push((slot, Input::Join));
                }
                Some(_) if random.u32(..1000) == 0 => {
                    *player = None;
                    inputs.push((slot, Input::Leave));
                }
                Some(command) => {
                    for _ in 0..[0, 1, 1, 1, 2][random.usize(..5)] {
                        command.number += 1;
                        command.tick = tick - random.u32(..20);
                        command.angles.y += random.f32() * 10.0 - 4.0;
                        if random.u8(..10) == 0 {
                            let keys =
                                buttons::ATTACK | buttons::ATTACK2 | buttons::JUMP | buttons::DUCK;
                            command.buttons = random.u32(..) & keys;
                        }
                        inputs.push((slot, Input::Command(*command)));
                    }
                }
                None => {}
            }
        }
        inputs
    };
    (67..867).map(&mut tick).collect()
}

/// Returns each tick's hash, and the kills by rifle and by rocket.
fn replay(journal: &[Vec<(u16, Input)>], shards: usize) -> (Vec<u64>, [usize; 2]) {
    let (rules, settings) =
        (Arc::new(Ruleset::new(Deathmatch::default())), WorldSettings::default());
    let dimensions =
        Dimensions { max_players: SLOTS, shards, tick_interval: Duration::from_millis(15) };
    let map = Arc::new(Map::builtin("arena").unwrap());
    let world = Arc::new(World::spawn(&rules, dimensions, (map, 1), &settings, &mut |_| ()));
    let partition = |shard| Partition::new(Arc::clone(&world), shard, settings.clone());
    let mut partitions: Vec<_> = (0..shards).map(partition).collect();

    let mut placement = fastrand::Rng::with_seed(shards as u64);
    let (mut owners, mut hashes, mut kills) = ([0; SLOTS], Vec::new(), [0; 2]);
    for inputs in journal {
        for &(slot, input) in inputs {
            let owner = &mut owners[usize::from(slot)];
            match input {
                Input::Join => {
                    *owner = placement.usize(..shards);
                    let who =
                        Profile::new(&format!("p{slot}"), slot, 0, ([10, 0, 0, 1], slot).into());
                    partitions[*owner].join(
                        slot,
                        Arc::new(who),
                        Entrance::New { origin: None, angles: None, saved: None },
                    );
                }
                Input::Leave => {
                    partitions[*owner].request(WorldRequest::Leave { slot, reason: "left".into() })
                }
                Input::Command(command) => drop(partitions[*owner].push_command(slot, command)),
            }
        }
        // Real threads, with the ends of the scopes as the barrier.
        std::thread::scope(|scope| {
            partitions.iter_mut().for_each(|it| drop(scope.spawn(|| it.simulate())))
        });
        partitions.iter_mut().for_each(Partition::index);
        for event in partitions.iter_mut().flat_map(Partition::take_host_events) {
            if let HostEvent::Killed { weapon, .. } = event {
                kills[usize::from(weapon == "rocket")] += 1;
            }
        }
        hashes.push(partitions[0].world_hash());
    }
    (hashes, kills)
}

#[test]
fn one_journal_gives_one_world_on_1_2_and_8_shards() {
    let journal = journal(1);
    let (hashes, kills) = replay(&journal, 1);
    assert!(kills.iter().all(|&count| count > 20), "too little combat: {kills:?}");
    for shards in [2, 8] {
        let other = replay(&journal, shards);
        let first_difference = hashes.iter().zip(&other.0).position(|(a, b)| a != b);
        assert_eq!((first_difference, other.1), (None, kills), "on {shards} shards");
    }
}

#[test]
fn one_changed_command_changes_the_hash_from_that_tick_on() {
    let mut journal = journal(2);
    journal.truncate(60);
    let (before, _) = replay(&journal, 2);
    let Some((_, Input::Command(command))) =
        journal[50].iter_mut().rfind(|it| matches!(it.1, Input::Command(_)))
    else {
        panic!("no command in that tick");
    };
    command.angles.y += 90.0;
    let (after, _) = replay(&journal, 2);
    assert_eq!(before.iter().zip(&after).position(|(a, b)| a != b), Some(50));
}
