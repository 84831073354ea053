//! Starting, changing and pausing levels, with real clients on a virtual clock.

use std::time::Duration;

use headwater::client::{Client, Config, Event};
use headwater::deathmatch::Deathmatch;
use headwater::game::{UserCommand, Vec3};
use headwater::unstable::server::{
    ControlEvent, Extension, Registrar, Server, ServerConsole, rules_of,
};
use headwater_testkit::vbsp::bzip2;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_server::VirtualServer;

use crate::stage::{Stage, map_with_door_at};

fn with_a_player(commands: &[&str]) -> Stage {
    let mut stage = Stage::start(&[], commands);
    stage.game.fill(1);
    stage.journal();
    stage
}

#[test]
fn changelevel_brings_a_thousand_clients_back_within_five_seconds() {
    let server = VirtualServer::start(rules_of(Deathmatch::default()), (1, 2), 1000, &[]);
    let conditions = LinkConditions { loss: 0.01, delay_ms: 20..=40, ..LinkConditions::PERFECT };
    let mut game = VirtualMatch::new(server, 1, conditions);
    game.fill(1000);
    let connections = |game: &VirtualMatch| {
        game.server.roster_entries().iter().map(|it| it.connection).collect::<Vec<_>>()
    };
    let (before, began) = (connections(&game), game.server.now);

    game.server.command("changelevel plains");
    let is_back = |client: &Client| client.is_in_game() && client.world().map() == "plains";
    game.run_until(|game| game.clients.values().all(is_back));
    let took = game.server.now - began;
    println!("all were back after {took:?}");
    assert!(took < Duration::from_secs(5), "{took:?}");
    assert_eq!((before.len(), connections(&game)), (1000, before));
    assert_eq!(game.server.operator().departures, []);
}

#[test]
fn a_level_is_spawned_in_sources_order() {
    let mut stage = with_a_player(&[]);
    assert_eq!(stage.player().world().host_name(), "Witness");
    let printed = stage.run("developer 1; coop 1; skill 2.6; changelevel yard");
    let phases: Vec<_> =
        printed.lines().filter_map(|line| Some(line.split_once(" ms  ")?.1)).collect();
    let expected = [
        "clear the old level",
        "read and check the map",
        "settle the game mode",
        "reserve the world and player entities",
        "start the clock",
        "load the world",
        "create the string tables",
        "precache",
        "fire server_spawn",
        "give the game the entities",
        "activate",
    ];
    assert_eq!(phases, expected);
    assert_eq!(stage.journal(), ["end arena", "init yard [0.0, 1.0, 3.0, 0.0]", "activate"]);
    assert_eq!(stage.player().world().strings("modelprecache"), ["", "maps/yard.bsp", "*1"]);

    stage.run("quit");
    assert!(stage.game.server.parts.shards.iter().all(|shard| shard.stopped()));
    let now = stage.game.server.now;
    stage.game.server.parts.control.finish(now);
    assert_eq!(stage.journal(), ["end yard", "shutdown"]);
    assert!(stage.player().disconnect_reason().unwrap().to_string().contains("shutting down"));
}

#[test]
fn server_spawn_fires_after_the_default_hostname_and_before_the_config() {
    struct Listener;
    impl Extension for Listener {
        fn register(_: &mut Registrar<'_, Self>) {}

        fn handle(&mut self, event: &ControlEvent, _: &mut Server, console: &mut ServerConsole) {
            let hostname = console.cvars()["hostname"].as_str().to_owned();
            match event {
                ControlEvent::ServerSpawn(map) => {
                    console.print(format!("spawn {} {hostname}", map.name()))
                }
                ControlEvent::LevelStarted(_) => console.print(format!("started {hostname}")),
                _ => {}
            }
        }
    }
    let mut stage = Stage::start(&[("cfg/server.cfg", "hostname Configured")], &[]);
    stage.game.server.parts.control.extend(Listener);
    assert_eq!(stage.run("hostname \"\"; map yard"), "spawn yard Witness\nstarted Configured\n");
}

#[test]
fn map_disconnects_everybody_and_places_newcomers() {
    let mut stage = with_a_player(&[]);
    stage.run("map yard setpos -100 50 1 setang 0 90 0");
    assert!(stage.player().disconnect_reason().unwrap().to_string().contains("new game"));
    stage.game.fill(1);
    assert!(stage.origin().distance(Vec3::new(-100.0, 50.0, 1.0)) < 2.0, "{}", stage.origin());
    let turned = |event| matches!(event, Event::SetAngles { angles, .. } if angles.y == 90.0);
    stage.pass(1);
    assert!(std::iter::from_fn(|| stage.player().poll_event()).any(turned));
}

#[test]
fn a_change_that_cannot_be_made_leaves_the_game_untouched() {
    let mut stage = with_a_player(&[]);
    stage.install.save("maps/cut.bsp", &map_with_door_at("0 0 0")[..1500]);
    stage.install.save("outside.bsp", map_with_door_at("0 0 0"));
    for (command, cause) in [
        ("map nowhere", "map load failed: nowhere not found or invalid"),
        ("changelevel nowhere", "Failed to find map nowhere"),
        ("changelevel cut", "cut.bsp: "),
        ("map ../outside", "outside the game directory"),
        ("changelevel vetoed", "a match is under way"),
        ("changelevel unfetchable", "the download failed"),
        ("changelevel2 yard centre", "yard has no info_landmark centre"),
        ("changelevel2 yard door", "arena has no info_landmark door"),
        ("map yard setpos 1 nan 3", "setpos takes three numbers"),
        ("changelevel", "Usage: changelevel MAP"),
    ] {
        let printed = stage.run(command);
        assert!(printed.contains(cause), "{command}: {printed}");
    }
    assert_eq!((stage.map_changes(), stage.journal()), (0, vec![]));
    assert!(stage.player().is_in_game());
}

#[test]
fn maps_are_found_packed_redirected_and_in_any_letter_case() {
    let mut stage = Stage::start(&[], &[]);
    stage.install.save("maps/Packed.BSP.bz2", bzip2(&map_with_door_at("0 0 0")));
    for (typed, loaded) in
        [("packed", "Packed"), ("YARD.bsp", "yard"), ("redirected", "redirected")]
    {
        assert_eq!(stage.run(&format!("changelevel {typed}")), "");
        assert_eq!(stage.map(), loaded);
    }
    assert_eq!(
        stage.run("maps p"),
        "-------------\nPENDING:   (fs) Packed\nPENDING:   (fs) plains\n"
    );
    assert_eq!(stage.run("maps *").lines().count(), 6);
}

#[test]
fn changelevel2_keeps_state_and_place_and_the_other_changes_do_not() {
    let mut stage = with_a_player(&["map yard setpos 50 60 1"]);
    stage.install.save("maps/hall.bsp", map_with_door_at("400 300 0"));
    let health = |stage: &mut Stage| stage.player().world().viewer().unwrap().int("m_iHealth");
    stage.player_types("ouch");
    let before = stage.origin();

    stage.run("changelevel2 hall DOOR");
    assert_eq!(stage.player().world().map(), "hall");
    assert!(stage.origin().distance(before + Vec3::new(400.0, 300.0, 0.0)) < 0.1);
    assert_eq!(health(&mut stage), Some(42));
    stage.run("restart");
    assert_eq!(
        (stage.map_changes(), stage.map(), health(&mut stage)),
        (2, "hall".into(), Some(100))
    );
}

#[test]
fn a_background_map_runs_but_takes_no_players() {
    let mut stage = Stage::start(&[], &["map_background yard"]);
    stage.game.connect(address(0), Config::new("early"));
    assert_eq!(stage.run("rounds ticking"), "ticking 3\n");
    assert!(stage.player().disconnect_reason().unwrap().to_string().contains("background"));
    stage.run("map yard");
    stage.game.fill(1);
}

#[test]
fn map_commentary_tells_the_game_until_the_next_new_game() {
    let mut stage = Stage::start(&[], &["map_commentary yard"]);
    stage.run("changelevel arena; map plains");
    let told: Vec<_> = stage.journal().into_iter().filter(|it| it.starts_with("init")).collect();
    let expected = [("yard", 1), ("arena", 1), ("plains", 0)];
    assert_eq!(told, expected.map(|(map, on)| format!("init {map} [1.0, 0.0, 1.0, {on}.0]")));
}

fn distance_run_in_a_second(stage: &mut Stage) -> f32 {
    let start = stage.origin();
    for _ in 0..66 {
        let (now, mut command) = (stage.game.server.now, UserCommand::default());
        command.movement = [400.0, 0.0, 0.0].into();
        stage.player().queue_command(now, command);
        stage.game.tick();
    }
    stage.pass(1);
    stage.origin().distance(start)
}

#[test]
fn a_pause_stops_the_world_and_drops_nobody() {
    let mut stage = with_a_player(&["map yard setpos -900 500 1", "sv_timeout 5"]);
    assert!(stage.player_types("pause").contains("sv_pausable"));
    stage.run("setpause 0");
    assert!(distance_run_in_a_second(&mut stage) > 100.0);

    stage.run("pause");
    stage.pass(90);
    assert_eq!(distance_run_in_a_second(&mut stage), 0.0);
    stage.run("sv_pausable 1");
    assert_eq!(stage.player_types("unpause"), "The game goes on\n");
    assert!(distance_run_in_a_second(&mut stage) > 100.0);

    stage.run("pause; restart");
    assert!(distance_run_in_a_second(&mut stage) > 100.0, "a new level is not paused");
}

#[test]
fn replicated_cvars_reach_present_and_future_clients_and_no_others_do() {
    let mut stage = with_a_player(&["sv_gravity 600", "hostname Before"]);
    assert_eq!(stage.player().world().cvar("sv_gravity"), Some("600"));
    stage.run("sv_gravity 200; mp_rounds 99; sv_timeout 30; hostname After");
    stage.game.connect(address(1), Config::new("late"));
    stage.pass(2);
    for world in stage.game.clients.values().map(Client::world) {
        let seen = ["sv_gravity", "mp_rounds", "sv_timeout"].map(|name| world.cvar(name));
        assert_eq!(seen, [Some("200"), Some("9"), None]);
    }
    assert_eq!(stage.game.client(1).world().host_name(), "After");
}

#[test]
fn a_game_command_sees_the_cvars_before_it_and_answers_before_the_next() {
    let mut stage = Stage::start(&[("cfg/server.cfg", "rounds config")], &[]);
    assert_eq!(stage.pass(0), "config 3\n");
    assert_eq!(stage.run("mp_rounds 5; rounds a:b; mp_rounds 6; echo end"), "a:b 5\nend \n");
    assert!(stage.run("ouch").contains("for players"));
}

#[test]
fn a_player_cannot_run_the_operators_commands() {
    let mut stage = with_a_player(&[]);
    for text in ["quit", "changelevel yard", "sv_cheats 1", "win", "exec server", "pause; quit"] {
        assert!(!stage.player_types(text).is_empty(), "{text} gets an answer");
    }
    stage.pass(20);
    assert_eq!((stage.map_changes(), stage.player().world().cvar("sv_cheats")), (0, Some("0")));
    assert!(stage.player().is_in_game());
}

#[test]
fn server_cfg_may_choose_the_first_map_but_cannot_loop() {
    let config = [("cfg/server.cfg", "map yard\nrestart")];
    let mut stage = Stage::start(&config, &[]);
    assert!(stage.pass(5).contains("it would loop (cfg/server.cfg:1)"));
    assert_eq!((stage.map(), stage.map_changes()), ("yard".into(), 1));
    assert_eq!(Stage::start(&config, &["map plains"]).map(), "plains");
}

#[test]
fn a_timer_in_server_cfg_neither_delays_a_level_nor_multiplies() {
    let config = "alias beat \"wait 66; echo beat; beat\"; beat";
    let mut stage = Stage::start(&[("cfg/server.cfg", config)], &[]);
    stage.game.server.command("restart; restart; restart");
    stage.pass(1);
    assert_eq!((stage.map_changes(), stage.pass(10).lines().count()), (3, 10));
}

#[test]
fn commands_wait_for_stalled_shards_and_none_is_lost() {
    let mut stage = Stage::start(&[], &[]);
    stage.game.server.command(&"pause;".repeat(5000));
    (0..10).for_each(|_| drop(stage.game.server.stall()));
    let early = stage.pass(0).lines().count();
    assert!(early < 2100, "{early}");
    assert_eq!(early + stage.pass(10).lines().count(), 5000);
}

#[test]
fn loading_listing_and_exec_go_by_the_same_search_paths_and_names() {
    let files = [
        ("custom/b/cfg/note.cfg", "echo second"),
        ("custom/A/cfg/note.cfg", "echo first"),
        ("cfg/note.cfg", "echo last"),
        ("download/cfg/fetched.cfg", "echo foreign"),
        ("custom/b/cfg/mapcycle.txt", "workshop\\123\\de_a"),
    ];
    let mut stage = Stage::start(&files, &[]);
    for file in
        ["maps/workshop/123/de_a", "maps/my map", "custom/b/maps/packed", "download/maps/fetched"]
    {
        stage.install.save(&format!("{file}.bsp"), map_with_door_at("0 0 0"));
    }
    let listed = stage.run("maps *");
    let listed =
        Vec::from_iter(listed.lines().filter_map(|line| line.strip_prefix("PENDING:   (fs) ")));
    assert_eq!(
        listed,
        ["arena", "fetched", "packed", "plains", "vetoed", "workshop/123/de_a", "yard"]
    );
    for (typed, name) in [
        ("workshop\\123\\de_a", "workshop/123/de_a"),
        ("Packed", "packed"),
        ("fetched.bsp", "fetched"),
    ] {
        stage.run(&format!("changelevel {typed}"));
        assert_eq!(stage.map(), name);
    }
    assert_eq!(stage.run("exec note").trim(), "first");
    assert!(stage.run("exec fetched").contains("not present"));
    assert!(stage.run("nextmap").contains("workshop\\123\\de_a"));
}

#[test]
fn a_gltf_reads_its_buffer_from_its_own_folder_and_from_nowhere_else() {
    let (mut stage, level) = (Stage::start(&[], &[]), headwater_testkit::gltf::Gltf::yard());
    for file in ["maps/Level Data.bin", "beside.bin"] {
        stage.install.save(file, level.buffer.clone());
    }
    let absolute = format!("{}/beside.bin", stage.install.as_str());
    for uri in [
        "../beside.bin",
        "%2e%2e%2fbeside.bin",
        "..\\beside.bin",
        &absolute,
        &format!("file://{absolute}"),
    ] {
        stage.install.save("maps/level.gltf", level.naming(uri));
        assert!(
            stage.run("changelevel level").contains("must be in the map's own folder"),
            "{uri}"
        );
    }
    stage.install.save("maps/level.gltf", level.naming("level%20data.bin"));
    stage.run("changelevel level");
    assert_eq!(stage.map(), "level");
}
