//! The lifecycle that `Game` promises, under level changes, kicks, quits and panics.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use headwater::client::Config;
use headwater::testing::Match;
use headwater::{Error, Server};
use headwater_testkit::process::eventually;

use crate::probe::{self, Call, Gift, Probe, type_in, wait};

/// Returns how many players there have been.
fn check_contract(calls: &[Call], may_carry: bool, seed: u64) -> usize {
    let (mut level, mut present, mut count) = (None, BTreeSet::new(), 0);
    assert_eq!(calls.last(), Some(&Call::Shutdown), "seed {seed}");
    for call in &calls[..calls.len() - 1] {
        let is_kept = match *call {
            Call::LevelInit(number) => level.replace(number).is_none(),
            Call::LevelShutdown => level.take().is_some() && (may_carry || present.is_empty()),
            Call::InLevel(number) => level == Some(number),
            Call::Put(player) => level.is_some() && present.insert(player),
            Call::Drop { player, .. } => level.is_some() && present.remove(&player),
            Call::Shutdown => false,
            Call::Note(_) => true,
        };
        assert!(is_kept, "seed {seed}: {call:?} in level {level:?}, with {present:?}");
        count += usize::from(matches!(call, Call::Put(_)));
    }
    assert_eq!((level, present), (None, BTreeSet::new()), "seed {seed}");
    count
}

fn play_at_random(game: &mut Match<Probe>, random: &mut fastrand::Rng, may_carry: bool) {
    let mut clients = Vec::new();
    for _ in 0..40 {
        // After a `wait`, the console does not wait for the level, so the next step falls into it.
        let mut later = |text: &str| drop(game.console(&format!("wait; {text}")));
        match (random.u8(..16), random.choice(&clients).copied()) {
            (0, _) => later("changelevel arena"),
            (1, _) if random.bool() => later("map arena"),
            (2 | 3, _) if may_carry => later("changelevel2 arena centre"),
            (4, _) => later("bot_add 2"),
            (5, _) => later(["bot_kick", "hello", "pause"][random.usize(..3)]),
            (6, Some(client)) => game.client(client).disconnect(),
            (7 | 8, Some(client)) => {
                let command = ["kick_others Out", "tip_others", "spend"][random.usize(..3)];
                let _ = game.client(client).send_command(command);
            }
            // The same name replaces its ghost.
            (9..13, _) => clients.push(game.connect(Config::new(random.u8(..6).to_string()))),
            _ => wait(game, 0.3),
        }
        (0..random.u8(..4)).for_each(|_| game.tick());
    }
}

#[test]
fn every_player_is_dropped_once_and_in_order_whatever_happens() {
    const HOOKS: [&str; 9] = [
        "admission",
        "put_in_world",
        "player_think",
        "apply_to_player",
        "spend",
        "hello",
        "drop_client",
        "level_shutdown",
        "level_init",
    ];
    let (mut players, mut panics) = (0, BTreeSet::new());
    for seed in 0..108 {
        let (random, probe) = (&mut fastrand::Rng::with_seed(seed), Probe::default());
        let (may_carry, hook) =
            (seed % 2 == 1, HOOKS.get(seed as usize / 2 % 12).copied().unwrap_or(""));
        // The contract's one exception is a panic between the two levels of a `changelevel2`.
        let hook = if may_carry && hook.starts_with("level_") { "" } else { hook };
        let mut game = Match::builder(probe.clone())
            .shards(random.usize(1..4))
            .max_players(16)
            .seed(seed)
            .start();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            play_at_random(&mut game, random, may_carry);
            probe.record().panic_in = hook;
            play_at_random(&mut game, random, may_carry);
            game.quit();
        }));
        if let Err(panic) = outcome {
            assert_eq!(
                panic.downcast_ref::<String>().unwrap(),
                "the game panicked: as planned",
                "seed {seed}"
            );
            panics.insert(hook);
        }
        players += check_contract(&probe.record().calls, may_carry, seed);
    }
    assert_eq!((panics, players > 1000), (HOOKS.into(), true), "{players} players");
}

#[test]
fn a_panic_on_one_shard_as_the_level_ends_loses_no_player_that_another_has_carried_off() {
    for ticks in 0..12 {
        let (mut game, [_, bob]) = probe::start(["Ann", "Bob"]);
        game.console("alias go \"wait; wait; wait; changelevel2 arena centre\"");
        game.game().record().panic_in = "spend";
        game.console("wait; wait; go");
        let _ = catch_unwind(AssertUnwindSafe(|| {
            (0..ticks).for_each(|_| game.tick());
            let _ = game.client(bob).send_command("spend");
            wait(&mut game, 0.5);
            game.quit();
        }));
        assert_eq!(check_contract(&game.game().record().calls, true, ticks), 2);
    }
}

fn drops(probe: &Probe) -> Vec<(u32, String)> {
    let drop = |call: &Call| match call {
        Call::Drop { gold, reason, .. } => Some((*gold, reason.clone())),
        _ => None,
    };
    let mut drops = Vec::from_iter(probe.record().calls.iter().filter_map(drop));
    drops.sort();
    drops
}

#[test]
fn after_a_panic_players_are_dropped_as_the_last_whole_tick_left_them() {
    let (mut game, [ann, bob]) = probe::start(["Ann", "Bob"]);
    type_in(&mut game, ann, "spend");
    game.game().record().panic_in = "spend";
    game.client(ann).send_command("spend").unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| wait(&mut game, 0.1))).is_err());
    let reason = "Server shutting down after an error".to_owned();
    assert_eq!(drops(game.game()), [(0, reason.clone()), (1000, reason.clone())]);
    game.tick();
    let told = game.client(bob).disconnect_reason().unwrap();
    assert_eq!((told.to_string(), told.is_temporary()), (reason, true));
}

#[test]
fn an_effect_of_the_last_tick_is_applied_before_the_level_ends() {
    let (mut game, _) = probe::start(["Ann"]);
    let (probe, mut sent) = (game.game().clone(), 0);
    game.console("wait; wait; wait; wait; wait; wait; changelevel plains");
    game.run_until(|_| {
        let is_over = !drops(&probe).is_empty();
        sent += u32::from(!is_over && probe.mailbox.send_to_all(Gift(1)).is_ok());
        is_over
    });
    // The very last is still in the mailbox.
    assert_eq!((drops(&probe), sent > 3), (vec![(sent - 1, "The level is over".to_owned())], true));
}

#[test]
fn a_carried_player_is_neither_dropped_nor_admitted_again_until_it_leaves() {
    let (mut game, [ann, bob]) = probe::start(["Ann", "Bob"]);
    type_in(&mut game, ann, "spend");
    game.game().record().waiting = Some(Vec::new());
    game.console("changelevel2 plains centre");
    assert!(!game.client(bob).is_in_game());
    game.client(bob).disconnect();
    game.run_until(|game| game.client(ann).is_in_game());
    assert_eq!(
        (game.player(ann).data.gold, drops(game.game())),
        (1000, vec![(0, "Disconnect by user.".to_owned())])
    );
}

#[test]
fn a_real_server_waits_for_saves_but_not_for_ever() {
    for is_done in [true, false] {
        let probe = Probe::default();
        probe.record().saves = Some(Vec::new());
        let builder =
            Server::builder(probe.clone()).ip([127, 0, 0, 1]).port(0).cpus("none").shards(2);
        let server = builder.command("bot_add 3").command(if is_done {
            "sv_savewait 600"
        } else {
            "sv_savewait 0.1"
        });
        let server = server.start().unwrap();
        eventually("the bots are in", || (probe.record().recipients.len() == 3).then_some(()));
        let stopping = std::thread::spawn(|| server.stop());
        eventually("the game has had its last call", || {
            (probe.record().calls.last() == Some(&Call::Shutdown)).then_some(())
        });
        if is_done {
            assert!(!stopping.is_finished());
            probe.record().saves = None;
        }
        match stopping.join().unwrap() {
            Ok(()) => assert!(is_done),
            Err(error) => {
                assert!(matches!(error, Error::SavesUnfinished(3)) && !is_done, "{error}")
            }
        }
        assert_eq!(check_contract(&probe.record().calls, false, 0), 3);
    }
}

#[test]
fn a_panic_on_a_real_server_keeps_the_contract_and_tells_the_clients() {
    for (hook, command) in [("hello", "hello"), ("level_init", "changelevel plains")] {
        let probe = Probe::default();
        let builder =
            Server::builder(probe.clone()).ip([127, 0, 0, 1]).port(0).cpus("none").shards(2);
        let server = builder.command("bot_add 3").start().unwrap();
        let mut client = headwater::client::UdpClient::connect(
            &server.local_addr().to_string(),
            Config::new("Ann"),
        )
        .unwrap();
        probe.record().panic_in = hook;
        server.submit(command).unwrap();
        let reason = eventually("the client is told", || client.tick(Default::default()).err());
        assert!(reason.to_string().contains("after an error"), "{reason}");
        assert!(matches!(server.wait(), Err(Error::Panicked { .. })));
        assert_eq!(check_contract(&probe.record().calls, false, 0), 4);
    }
}
