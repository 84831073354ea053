//! Experience outlasts all that can happen to a level or a server.

use std::panic::{AssertUnwindSafe, catch_unwind};

use headwater::client::{Encryption, Event};
use rusqlite::Connection;

use super::*;

fn earn(game: &mut Game, client: ClientId, points: u32) {
    game.client(client).send_command(&format!("cq_earn {points}")).unwrap();
    wait(game, 0.1);
}

/// What a new server on the same database has for the player.
fn kept(old: &Game, dir: &TempDir, name: &str) -> i64 {
    old.game().store.flush();
    let mut game = builder(dir).start();
    let client = join(&mut game, name);
    own(&mut game, client, "m_nExperience")
}

#[test]
fn it_survives_changelevel_map_and_quit() {
    let (dir, mut game, [ann]) = start(["Ann"]);
    earn(&mut game, ann, 1);
    game.console("changelevel plains");
    await_team(&mut game, ann);
    assert_eq!(
        (game.client(ann).world().map().to_owned(), own(&mut game, ann, "m_nExperience")),
        ("plains".into(), 1)
    );

    earn(&mut game, ann, 20);
    game.console("map arena");
    let ann = join(&mut game, "Ann");
    assert_eq!(own(&mut game, ann, "m_nExperience"), 21);

    earn(&mut game, ann, 300);
    game.quit();
    assert_eq!([kept(&game, &dir, "Ann"), kept(&game, &dir, "Bob")], [321, 0]);
}

#[test]
fn it_survives_a_panic_in_a_command() {
    let (dir, mut game, [ann, bob]) = start(["Ann", "Bob"]);
    earn(&mut game, ann, 5);
    earn(&mut game, bob, 7);
    game.client(bob).send_command("cq_crash").unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| wait(&mut game, 0.1))).is_err());
    game.tick();
    let reason = game.client(ann).disconnect_reason().unwrap().to_string();
    assert_eq!(reason, "Server shutting down after an error");
    assert_eq!([kept(&game, &dir, "Ann"), kept(&game, &dir, "Bob")], [5, 7]);
}

#[test]
fn it_goes_with_the_key_even_past_a_ghost_and_never_with_the_name() {
    let (_dir, mut game, [ghost]) = start(["Ann"]);
    earn(&mut game, ghost, 9);
    let ann = join(&mut game, "Ann");
    assert_eq!(own(&mut game, ann, "m_nExperience"), 9);

    let mut config = Config::new("Ann");
    config.encryption = Encryption::Off;
    let impostor = game.connect(config);
    await_team(&mut game, impostor);
    assert_eq!(own(&mut game, impostor, "m_nExperience"), 0);

    game.client(impostor).send_command("top").unwrap();
    game.run_until(|game| {
        game.game().store.flush();
        game.events(impostor).contains(&Event::Print("9 Ann\n".into()))
    });
}

/// The match has one thread, so if any tick waited for the database, this would never return.
#[test]
fn a_database_that_does_not_answer_holds_up_only_who_waits_for_it() {
    let (dir, mut game, [ann, bob]) = start(["Ann", "Bob"]);
    earn(&mut game, bob, 4);
    let lock = Connection::open(dir.path().join("conquest.db")).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let bob = game.connect(Config::new("Bob"));
    let before = game.client(ann).stats().snapshots;
    (0..140).for_each(|_| game.tick());
    assert_eq!(
        (game.client(ann).stats().snapshots - before, game.client(bob).is_in_game()),
        (140, false)
    );

    drop(lock);
    await_team(&mut game, bob);
    assert_eq!(own(&mut game, bob, "m_nExperience"), 4);
}
