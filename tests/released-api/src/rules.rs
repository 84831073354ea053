//! The `Game` trait, as a game implements it and as a wrapper calls it.

use std::path::PathBuf;

use headwater::game::Context;
use headwater::game::Entity;
use headwater::game::Game;
use headwater::game::LevelSetup;
use headwater::game::Player;
use headwater::game::Profile;
use headwater::game::Setup;
use headwater::game::UserCommand;

// Each has only the traits that were asked for, so a new bound fails.
#[derive(Clone, Default)]
struct Pawn;
#[derive(Clone)]
struct Thing;
struct Effect;
struct Level;

/// Has only what is required, so a new item without a default fails.
struct Least;

impl Game for Least {
    type Player = Pawn;
    type Entity = Thing;
    type Effect = Effect;
    type Level = Level;

    fn description(&self) -> &str {
        "least"
    }
    fn init(&self, _: &mut Setup<Self>) {}
    fn level_init(&self, _: &mut LevelSetup<'_, Self>) -> Level {
        Level
    }
}

/// Overrides everything.
struct Most(String);

impl Game for Most {
    type Player = Pawn;
    type Entity = Thing;
    type Effect = Effect;
    type Level = Level;

    fn description(&self) -> &str {
        &self.0
    }
    fn init(&self, _: &mut Setup<Self>) {}
    fn allow_level_change(&self, _: &str) -> Result<(), String> {
        Ok(())
    }
    fn prepare_level(&self, _: &str, file: PathBuf) -> Result<PathBuf, String> {
        Ok(file)
    }
    fn level_init(&self, _: &mut LevelSetup<'_, Self>) -> Level {
        Level
    }
    fn level_activate(&self, _: &mut LevelSetup<'_, Self>, _: &mut Level) {}
    fn level_shutdown(&self, _: &str) {}
    fn shutdown(&self) {}
    fn accept_client(&self, _: &Profile) -> Result<(), String> {
        Ok(())
    }
    fn put_in_world(&self, _: &mut Player<Pawn>, _: &mut Context<'_, Self>) {}
    fn run_command(&self, _: &mut Player<Pawn>, _: &UserCommand, _: &mut Context<'_, Self>) {}
    fn drop_client(&self, _: &mut Player<Pawn>, _: &str, _: &mut Context<'_, Self>) {}
    fn player_think(&self, _: &mut Player<Pawn>, _: &mut Context<'_, Self>) {}
    fn think(&self, _: &mut Entity<Thing>, _: &mut Context<'_, Self>) {}
    fn apply_to_player(&self, _: &mut Player<Pawn>, _: &Effect, _: &mut Context<'_, Self>) {}
    fn apply(&self, _: &mut Entity<Thing>, _: &Effect, _: &mut Context<'_, Self>) {}
}

/// Code that is generic over games relies on these, so none may be dropped either.
fn bounds<G: Game>() {
    has!(G: Sized + Send + Sync + 'static);
    has!(G::Player: Clone + Default + Send + Sync);
    has!(G::Entity: Clone + Send + Sync);
    has!(G::Effect: Send + Sync);
    has!(G::Level: Send + Sync);
}

fn calls<G: Game>() {
    let _: fn(&G) -> &str = G::description;
    let _: fn(&G, &mut Setup<G>) = G::init;
    let _: fn(&G, &str) -> Result<(), String> = G::allow_level_change;
    let _: fn(&G, &str, PathBuf) -> Result<PathBuf, String> = G::prepare_level;
    let _: fn(&G, &mut LevelSetup<'_, G>) -> G::Level = G::level_init;
    let _: fn(&G, &mut LevelSetup<'_, G>, &mut G::Level) = G::level_activate;
    let _: fn(&G, &str) = G::level_shutdown;
    let _: fn(&G) = G::shutdown;
    let _: fn(&G, &Profile) -> Result<(), String> = G::accept_client;
    let _: fn(&G, &mut Player<G::Player>, &mut Context<'_, G>) = G::put_in_world;
    let _: fn(&G, &mut Player<G::Player>, &UserCommand, &mut Context<'_, G>) = G::run_command;
    let _: fn(&G, &mut Player<G::Player>, &str, &mut Context<'_, G>) = G::drop_client;
    let _: fn(&G, &mut Player<G::Player>, &mut Context<'_, G>) = G::player_think;
    let _: fn(&G, &mut Entity<G::Entity>, &mut Context<'_, G>) = G::think;
    let _: fn(&G, &mut Player<G::Player>, &G::Effect, &mut Context<'_, G>) = G::apply_to_player;
    let _: fn(&G, &mut Entity<G::Entity>, &G::Effect, &mut Context<'_, G>) = G::apply;
}
