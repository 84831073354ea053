//! The `Game` trait's promises, with a game that does little but try them.

use std::sync::{Arc, Mutex};

use headwater::client::{Config, Event as ClientEvent, PropValue};
use headwater::game::{
    Audience, Context, Cvar, Entity, Event, Game, LevelSetup, Player, Precache, Profile, Refused,
    Setup, Vec3,
};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::stage::{self, Direction};

const MOTTO: Cvar = Cvar::new("probe_motto", "onward", "A text.").replicated();
const EVERYTHING: Event<(String, f32, i32, u16, u8, bool)> =
    Event::new("everything", &["a", "b", "c", "d", "e", "f"]);

/// Notes the calls that it gets.
#[derive(Clone, Default)]
struct Probe(Arc<Mutex<Vec<String>>>);

impl Probe {
    fn note(&self, call: impl Into<String>) {
        self.0.lock().unwrap().push(call.into());
    }

    fn calls(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[derive(Clone)]
enum Thing {
    Marker(i32),
    Hidden,
}

impl Game for Probe {
    type Player = ();
    type Entity = Thing;
    type Effect = u32;
    type Level = ();

    fn description(&self) -> &str {
        "Probe"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup
            .class("CMarker", |thing| if let Thing::Marker(it) = thing { Some(it) } else { None })
            .handle("handle", |_| None)
            .int("int", 8, |&it| it)
            .uint("uint", 32, |_| u32::MAX)
            .bool("bool", |_| true)
            .float("float", |_| 0.1)
            .scaled("scaled", 4, -1.0..=2.0, |_| 0.55)
            .vector("vector", |_| Vec3::new(1e9, -2.5, 3.0))
            .text("text", |_| "größe");
        setup.event(&EVERYTHING);
        setup.cvar(&MOTTO);
        setup.player_command("litter", "", |probe, player, _, context| {
            let spawned =
                (0..20).map(|n| context.spawn(player.body.origin, Thing::Marker(n * -100)));
            probe.note(format!(
                "refused {}",
                spawned.filter(|it| *it == Err(Refused::EntityLimit)).count()
            ));
        });
        setup.player_command("tell", "", |_, _, _, context| {
            let me = Audience::player(context.id());
            context.fire(&EVERYTHING, me, (context.cvar_text(&MOTTO), 1.5, -7, 60_000, 200, true));
            context.fire(&EVERYTHING, me, (&"long".repeat(100), 0.0, 0, 0, 0, false));
            context.user_message(me, 200, &[1, 2, 3]);
        });
        setup.player_command("poke", "", |_, _, text, context| {
            let (first, _) = context.players().next().unwrap();
            text.split(' ').for_each(|number| context.send(first, number.parse().unwrap()));
        });
        setup.console_command("census", "", |_, text, context| {
            format!("{text}: {}", context.players().count())
        });
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
        let room = (0..5000).take_while(|_| level.spawn(Vec3::ZERO, Thing::Hidden).is_ok()).count();
        let decals = (0..600).map(|n| level.precache(Precache::Decal, &format!("decal{n}")));
        let refused = decals.filter(|it| *it == Err(Refused::TableFull)).count();
        assert_eq!(level.precache(Precache::Decal, "decal3"), Ok(4));
        self.note(format!("init {} {room} {refused}", level.map_name()));
    }

    fn level_activate(&self, _: &mut LevelSetup<'_, Self>, (): &mut ()) {
        self.note("activate");
    }

    fn level_shutdown(&self, map: &str) {
        self.note(format!("shutdown {map}"));
    }

    fn accept_client(&self, who: &Profile) -> Result<(), String> {
        if who.name == "mallory" { Err("Not you.".into()) } else { Ok(()) }
    }

    fn drop_client(&self, _: &mut Player<()>, reason: &str, context: &mut Context<'_, Self>) {
        self.note(format!("drop {} {reason}", context.profile(context.id()).unwrap().name));
    }

    fn think(&self, entity: &mut Entity<Thing>, _: &mut Context<'_, Self>) {
        if matches!(entity.data, Thing::Hidden) {
            entity.origin = Vec3::NAN;
        }
    }

    fn apply_to_player(&self, _: &mut Player<()>, effect: &u32, _: &mut Context<'_, Self>) {
        self.note(effect.to_string());
    }
}

fn start(clients: usize) -> (Probe, VirtualMatch) {
    let probe = Probe::default();
    let mut game =
        VirtualMatch::new(stage::server(probe.clone(), 2, 8), 1, LinkConditions::PERFECT);
    game.fill(clients);
    assert_eq!(probe.calls(), ["init arena 4096 89", "activate"]);
    (probe, game)
}

fn markers(game: &mut VirtualMatch, n: usize) -> Vec<headwater::client::Entity> {
    game.client(n)
        .world()
        .entities()
        .iter()
        .filter(|it| it.class_name() == "CMarker")
        .cloned()
        .collect()
}

#[test]
fn full_tables_refuse_one_request_and_the_level_runs() {
    let (probe, mut game) = start(2);
    assert_eq!(game.client(0).world().strings("decalprecache").len(), 512);
    assert_eq!(game.client(0).world().strings("modelprecache"), ["", "maps/arena.bsp"]);
    game.type_in(0, "litter");
    game.wait(0.5);
    assert_eq!((probe.calls(), markers(&mut game, 1).len()), (vec!["refused 4".to_owned()], 16));

    game.client(0).disconnect();
    game.wait(0.2);
    assert!(probe.calls()[0].starts_with("drop player0 "));
    assert_eq!(markers(&mut game, 1).len(), 0, "what a player spawned goes with it");
}

#[test]
fn every_kind_of_prop_reaches_the_client() {
    let (_, mut game) = start(1);
    game.type_in(0, "litter");
    game.wait(0.5);
    let markers = markers(&mut game, 0);
    let mut ints: Vec<_> = markers.iter().map(|it| it.int("int").unwrap()).collect();
    ints.sort_unstable();
    assert_eq!(ints[13..], [-128, -100, 0]);
    let marker = &markers[0];
    assert_eq!(
        ["uint", "bool", "handle"].map(|name| marker.int(name).unwrap()),
        [u32::MAX.into(), 1, (1 << 21) - 1]
    );
    assert_eq!(marker.float("float"), Some(0.1));
    assert!((marker.float("scaled").unwrap() - 0.6).abs() < 1e-6);
    assert_eq!(marker.vector("vector"), Some(Vec3::new(1e9, -2.5, 3.0)));
    assert_eq!(marker.prop("text"), Some(PropValue::String("größe".into())));
}

#[test]
fn events_messages_and_cvars_reach_the_client_and_an_oversized_event_does_not() {
    let (_, mut game) = start(2);
    game.server.command("probe_motto upward");
    game.wait(0.1);
    game.events(0);
    game.type_in(0, "tell");
    game.wait(0.2);
    let [ClientEvent::Game(event), ClientEvent::UserMessage { kind: 200, bytes, .. }] =
        &game.events(0)[..]
    else {
        panic!("one event and one message were due");
    };
    assert_eq!((event.text("a"), bytes.as_slice()), (Some("upward"), &[1, 2, 3][..]));
    assert_eq!(["c", "d", "e", "f"].map(|key| event.int(key).unwrap()), [-7, 60_000, 200, 1]);
    assert_eq!(game.client(1).world().cvar("probe_motto"), Some("upward"));
    assert!(game.game_events(1, "everything").is_empty());
}

#[test]
fn effects_arrive_by_source_and_then_in_the_order_of_sending() {
    let (probe, mut game) = start(4);
    for entry in game.server.roster_entries().iter().rev() {
        let first = entry.connection.slot * 2;
        game.clients
            .get_mut(&entry.profile.address)
            .unwrap()
            .send_command(&format!("poke {first} {}", first + 1))
            .unwrap();
    }
    game.wait(0.2);
    assert_eq!(probe.calls().concat(), "01234567");
}

#[test]
fn the_game_refuses_clients_answers_the_console_and_hears_of_level_changes() {
    let (probe, mut game) = start(2);
    game.connect(address(2), Config::new("mallory"));
    game.server.command("census heads");
    game.wait(1.0);
    assert_eq!(game.client(2).disconnect_reason().unwrap().to_string(), "Not you.");
    assert!(game.server.output.contains("heads: 2\n"), "{}", game.server.output);
    game.server.command("changelevel plains");
    game.wait(1.0);
    let drops = ["drop player0 The level is over", "drop player1 The level is over"];
    assert_eq!(
        probe.calls(),
        [&drops[..], &["shutdown arena", "init plains 4096 89", "activate"]].concat()
    );
}

/// A name that the server has since come to use for entities' angles.
#[test]
fn a_class_of_64_props_with_one_named_m_ang_rotation_starts() {
    struct Crowded;
    impl Game for Crowded {
        type Player = ();
        type Entity = ();
        type Effect = ();
        type Level = ();

        fn description(&self) -> &str {
            "Crowded"
        }

        fn init(&self, setup: &mut Setup<Self>) {
            // The server's own take 2 of an entity's, and 14 of a player's.
            let thing = setup.class("CThing", |it| Some(it)).uint("m_angRotation", 8, |()| 7);
            (3..64).fold(thing, |props, n| props.bool(&format!("m_b{n}"), |()| true));
            let player = setup.player_props().uint("m_angRotation", 8, |_| 9);
            (15..64).fold(player, |props, n| props.bool(&format!("m_b{n}"), |_| true));
        }

        fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
            level.spawn(Vec3::ZERO, ()).unwrap();
        }
    }
    let mut game = headwater::testing::Match::builder(Crowded).start();
    let ann = game.join("Ann");
    let values =
        game.client(ann).world().entities().iter().filter_map(|it| it.int("m_angRotation"));
    assert_eq!(Vec::from_iter(values), [9, 7]);
}
