//! Spectators of a live game: who gets in, what their cameras do, and what they are kept from.

use std::collections::HashSet;
use std::sync::Arc;

use glam::Vec3;
use headwater::client::{Client, Config, Encryption, Event, Map, Spectating, UserCommand, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::game::{Context, Game, LevelSetup, Player, Setup};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::stage::{self, Direction};
use crate::teams;

pub fn spectator(name: &str) -> Config {
    let mut config = Config::new(name);
    config.spectate = true;
    config
}

/// Connects client `n`, and returns why it was refused.
pub fn join(game: &mut VirtualMatch, n: usize, config: Config) -> Option<String> {
    game.connect(address(n), config);
    game.run_until(|game| {
        game.client(n).is_in_game() || game.client(n).disconnect_reason().is_some()
    });
    game.wait(0.1);
    game.client(n).disconnect_reason().map(ToString::to_string)
}

/// The user ids in either layer.
pub fn known(client: &Client) -> HashSet<u32> {
    let world = client.world();
    let near = world.players().map(|it| world.user_id(it.index()).unwrap());
    near.chain(world.distant_players_at(world.tick().unwrap().into()).iter().map(|it| it.user_id))
        .collect()
}

/// Types `command`, and returns what is printed.
fn ask(game: &mut VirtualMatch, n: usize, command: &str) -> String {
    game.events(n);
    game.type_in(n, command);
    game.wait(0.5);
    let printed = |event| if let Event::Print(text) = event { Some(text) } else { None };
    game.events(n).into_iter().filter_map(printed).collect()
}

#[test]
fn spectators_have_their_own_switch_slots_and_password() {
    for encryption in [Encryption::Off, Encryption::Required] {
        let mut game = VirtualMatch::new(
            stage::server(Deathmatch::default(), 2, 1),
            1,
            LinkConditions::PERFECT,
        );
        let with = |password: &str, spectate| {
            let mut config = Config::new("Sam");
            (config.password, config.encryption, config.spectate) =
                (password.into(), encryption, spectate);
            config
        };
        assert!(join(&mut game, 1, with("", true)).unwrap().contains("cannot be watched live"));

        game.server.operator().gate_changes.push(Box::new(|gate| gate.password = "play".into()));
        game.server
            .command("tv_live 1; tv_maxclients 2; tv_password look; tv_name Stands; sv_pausable 1");
        game.wait(0.1);
        assert_eq!(join(&mut game, 2, with("play", true)).unwrap(), "The password is wrong.");
        assert_eq!(join(&mut game, 3, with("look", false)).unwrap(), "The password is wrong.");
        // Neither kind takes a slot of the other.
        assert_eq!(join(&mut game, 4, with("look", true)), None);
        assert_eq!(join(&mut game, 0, with("play", false)), None);
        assert_eq!(join(&mut game, 5, with("look", true)), None);
        assert_eq!(join(&mut game, 6, with("look", true)).unwrap(), "The server is full.");
        assert_eq!(join(&mut game, 7, with("play", false)).unwrap(), "The server is full.");

        assert_eq!(game.client(4).world().host_name(), "Stands");
        assert_eq!([0, 4].map(|n| game.client(n).world().players().count()), [1, 1]);
        assert_eq!(game.server.total(|it| &it.players), 1);
        assert!(ask(&mut game, 4, "pause").starts_with("Spectators can ask only for"));
        assert!(ask(&mut game, 4, "timeleft; pause").starts_with("Spectators can ask only for"));
        assert_eq!(ask(&mut game, 4, "timeleft"), "No time limit\n");
        assert_eq!(ask(&mut game, 4, "say he is behind you"), "Spectators cannot chat.\n");
        assert!(ask(&mut game, 0, "spectate").contains("cl_spectate 1"));

        game.server.command("changelevel plains");
        game.run_until(|game| {
            game.client(4).world().map() == "plains" && game.client(4).is_in_game()
        });
        game.server.command("tv_live 0");
        game.wait(1.5);
        assert_eq!([0, 4, 5].map(|n| game.client(n).is_in_game()), [true, false, false]);
    }
}

#[test]
fn a_camera_looks_over_the_crowd_follows_by_name_and_flies_as_predicted() {
    let server = stage::server(Deathmatch::default(), 3, 2000);
    let mut game = VirtualMatch::new(server, 1, LinkConditions::PERFECT);
    game.fill(1);
    game.server.command("tv_live 1; bot_add 1499");
    game.wait(0.1);
    assert_eq!(join(&mut game, 1, spectator("Sam")), None);
    assert!(game.client(1).predict_on(Arc::new(Map::builtin("arena").unwrap())));
    game.wait(1.0);
    assert_eq!(game.client(1).world().spectating(), Some(Spectating::Overview));
    assert_eq!(known(game.client(1)).len(), 1500);

    assert_eq!(ask(&mut game, 1, "spectate nobody"), "No such player can be seen.\n");
    for (typed, user_id) in [("PLAYER", 1), ("\"Bot 77\"", 77), ("#1234", 1234)] {
        ask(&mut game, 1, &format!("spectate {typed}"));
        let world = game.client(1).world();
        assert_eq!(world.spectating(), Some(Spectating::Following(user_id)));
        let followed =
            world.players().find(|it| world.user_id(it.index()) == Some(user_id)).unwrap();
        let eye = followed.origin().unwrap() + Vec3::Z * 64.0;
        assert!(eye.distance(world.viewer().unwrap().origin().unwrap()) < 0.1);
    }
    for (button, expected) in [
        (buttons::ATTACK, Spectating::Following(1235)),
        (buttons::ATTACK2, Spectating::Following(1234)),
        (buttons::RELOAD, Spectating::Overview),
        (buttons::JUMP, Spectating::Flying),
    ] {
        game.press(1, button, 0.0);
        game.wait(0.4);
        assert_eq!(game.client(1).world().spectating(), Some(expected));
    }

    ask(&mut game, 1, "spec_fly -1900 0 40");
    let before = game.client(1).prediction().unwrap();
    for _ in 0..200 {
        let (now, movement) = (game.server.now, Vec3::X * 450.0);
        game.client(1).queue_command(now, UserCommand { movement, ..UserCommand::default() });
        game.tick();
    }
    game.wait(0.5);
    // Walls have not stopped it, and its view has come along.
    assert!(game.origin(1).distance(Vec3::new(800.0, 0.0, 40.0)) < 0.1);
    let after = game.client(1).prediction().unwrap();
    assert!(
        after.corrections == before.corrections && after.confirmations > before.confirmations + 200
    );
    let near = game
        .client(1)
        .world()
        .players()
        .filter(|it| it.origin().unwrap().distance(after.origin) < 1000.0);
    assert!(near.count() > 50);
}

#[test]
fn a_spectator_gets_nothing_that_is_kept_from_anyone() {
    let mut game = teams::start(&["tv_live 1"], &teams::grid(4, 100.0));
    let ids = [0, 1, 2, 3].map(|n| teams::user_id(&mut game, n));
    assert_eq!(join(&mut game, 9, spectator("Sam")), None);
    ask(&mut game, 9, "spectate player0");
    let watched_at = game.origin(9);

    game.type_in(0, "cloak 1");
    game.wait(0.1);
    for command in ["setpos 900 900 1", "say_team secret", "say open", "bang team", "bang"] {
        game.type_in(if command.starts_with("bang") { 1 } else { 0 }, command);
    }
    game.wait(1.0);
    let told = game.events(9).into_iter().filter_map(|event| match event {
        Event::Chat { text, .. } => Some(text),
        Event::Game(event) => Some(event.name().to_owned()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(told), ["open", "bang"]);
    assert_eq!(
        (known(game.client(9)), game.origin(9)),
        (HashSet::from_iter(ids[1..].iter().copied()), watched_at)
    );
    assert_eq!(ask(&mut game, 9, "spectate player0"), "No such player can be seen.\n");

    game.type_in(0, "cloak 0");
    game.wait(0.5);
    assert!(game.origin(9).truncate().distance([900.0; 2].into()) < 1.0);
}

/// Each player is seen only by the group of its user id, and spectators are in the first two.
struct Cliques;

impl Game for Cliques {
    type Player = ();
    type Entity = ();
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Cliques"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup.spectator_groups(0b110);
    }

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) {}

    fn accept_client(&self, who: &headwater::game::Profile) -> Result<(), String> {
        if who.name == "Sam" { Err("The game was asked".into()) } else { Ok(()) }
    }

    fn put_in_world(&self, player: &mut Player<()>, context: &mut Context<'_, Self>) {
        player.seen_by = 1 << context.profile(context.id()).unwrap().user_id;
    }
}

#[test]
fn the_game_says_what_spectators_see_and_never_meets_them() {
    let mut game = VirtualMatch::new(stage::server(Cliques, 2, 8), 1, LinkConditions::PERFECT);
    game.server.command("tv_live 1");
    game.fill(4);
    assert_eq!(join(&mut game, 9, spectator("Sam")), None);
    game.wait(1.0);
    assert_eq!(known(game.client(9)), HashSet::from([1, 2]));
}
