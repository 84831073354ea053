//! The rules, on a virtual clock. Only `load` and `server` need sockets.

mod experience;
mod load;
mod prediction;
mod rules;
mod server;

use std::time::Duration;

use headwater::client::{Config, RequestValue, UserCommand, Vec3, buttons};
use headwater::game::{Entity, EntityId};
use headwater::testing::{ClientId, Match, MatchBuilder};
use tempfile::TempDir;

use crate::{Conquest, Thing};

type Game = Match<Conquest>;

fn builder(dir: &TempDir) -> MatchBuilder<Conquest> {
    Match::builder(Conquest::new(dir.path().join("conquest.db"))).command("sv_cheats 1")
}

/// The first is red, the second blue, and so on.
fn start<const N: usize>(names: [&str; N]) -> (TempDir, Game, [ClientId; N]) {
    let dir = TempDir::new().unwrap();
    let mut game = builder(&dir).shards(2).start();
    let clients = names.map(|name| join(&mut game, name));
    (dir, game, clients)
}

fn join(game: &mut Game, name: &str) -> ClientId {
    let client = game.connect(Config::new(name));
    await_team(game, client);
    client
}

/// The database's thread has no virtual clock, so each tick waits for it.
fn await_team(game: &mut Game, client: ClientId) {
    game.run_until(|game| {
        game.game().store.flush();
        game.client(client).is_in_game() && own(game, client, "m_iTeamNum") != 0
    });
}

fn own(game: &mut Game, client: ClientId, prop: &str) -> i64 {
    game.client(client).world().viewer().unwrap().int(prop).unwrap()
}

fn wait(game: &mut Game, seconds: f32) {
    game.run_for(Duration::from_secs_f32(seconds));
}

fn place(game: &mut Game, client: ClientId, origin: Vec3) {
    let body = &mut game.player_mut(client).body;
    (body.origin, body.velocity) = (origin.with_z(1.0), Vec3::ZERO);
    wait(game, 0.5);
}

fn forward(yaw: f32, buttons: u32) -> UserCommand {
    UserCommand {
        angles: Vec3::Y * yaw,
        movement: Vec3::X * 450.0,
        buttons,
        ..UserCommand::default()
    }
}

/// Looks east and a little down, and holds `buttons` for that long.
fn hold(game: &mut Game, client: ClientId, buttons: u32, seconds: f32) {
    game.set_input(
        client,
        UserCommand { angles: Vec3::X * 25.0, buttons, ..UserCommand::default() },
    );
    wait(game, seconds);
    game.set_input(client, UserCommand::default());
    wait(game, 0.3);
}

fn find(game: &Game, is_it: fn(&Thing) -> bool) -> (EntityId, Entity<Thing>) {
    game.entities().into_iter().find(|(_, entity)| is_it(&entity.data)).unwrap()
}

/// Into the red jeep, from the west.
fn board(game: &mut Game, client: ClientId) {
    let (_, jeep) = find(game, |it| matches!(it, Thing::Jeep(_)));
    place(game, client, jeep.origin - Vec3::X * 80.0);
    hold(game, client, buttons::USE, 0.1);
}

/// The entity index under which `viewer` sees `other`.
fn index_of(game: &mut Game, viewer: ClientId, other: ClientId) -> Option<u16> {
    let user_id = game.client(other).world().user_id(1);
    let world = game.client(viewer).world();
    world.players().map(|it| it.index()).find(|&index| world.user_id(index) == user_id)
}

fn buy(game: &mut Game, client: ClientId, item: u8, friend: Option<u16>) {
    let values = [RequestValue::Int(item.into()), RequestValue::Entity(friend)];
    game.client(client).send_request("buy", &values).unwrap();
}
