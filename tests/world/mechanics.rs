//! Each mechanism's keys, flags and outputs, in deathmatch on a level from glTF.

use glam::vec3;
use headwater::deathmatch::Deathmatch;
use headwater::game::{Vec3, buttons};
use headwater::testing::Match;
use headwater_testkit::gltf::Gltf;
use serde_json::{Value, json};

use crate::levels::Visit;

const EAST: (f32, f32) = (0.0, 0.0);

fn enter(level: &Gltf) -> Visit {
    enter_file(&level.glb())
}

fn enter_file(glb: &[u8]) -> Visit {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("maps")).unwrap();
    std::fs::write(dir.path().join("maps/yard.glb"), glb).unwrap();
    let builder = Match::builder(Deathmatch::default()).shards(2).game_dir(dir.path());
    let mut game = builder.command("sv_cheats 1").command("map yard").start();
    let ann = game.join("Ann");
    let mut visit = Visit { game, ann };
    visit.go("0 0 1");
    visit
}

/// A door across the way east at x = 400, which rises by 100 in a quarter of a second.
fn with_gate(keys: Value) -> Gltf {
    let mut extras =
        json!({"classname": "func_door", "movedir": [-90, 0, 0], "speed": 400, "wait": -1});
    extras.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let mut level = Gltf::yard();
    level.block("gate", [400, -64, 0], [408, 64, 100], extras);
    level
}

/// A trigger around 0, `y`.
fn pad(level: &mut Gltf, class: &str, y: i32, keys: Value) {
    level.block(class, [-32, y - 32, 0], [32, y + 32, 64], keys);
}

fn relay(level: &mut Gltf, name: &str, mut keys: Value) {
    keys["classname"] = "logic_relay".into();
    level.node(json!({"name": name, "extras": keys}));
}

fn gate(visit: &Visit) -> (f32, Vec3) {
    let entities = visit.game.entities();
    let (_, gate) = entities.iter().find(|(_, it)| it.origin.x == 400.0).unwrap();
    (gate.origin.z, gate.angles)
}

/// Steps on the pad at `y` and off again. Returns the gate's height after that.
fn step_on(visit: &mut Visit, y: i32) -> f32 {
    visit.go(&format!("0 {y} 1"));
    visit.go("0 0 1");
    visit.rest(0.5);
    gate(visit).0
}

#[test]
fn a_door_opens_at_a_touch_less_its_lip_and_returns_after_its_wait() {
    let mut it = enter(&with_gate(json!({"spawnflags": 1024, "lip": 8, "wait": 2})));
    assert!(it.play(2.0, EAST, 450.0, 0).x > 450.0);
    assert_eq!(gate(&it).0, 92.0);
    it.rest(2.0);
    assert_eq!(gate(&it).0, 0.0);
}

#[test]
fn a_rotating_door_swings_away_from_who_uses_it_unless_it_is_one_way() {
    for (flags, from, yaw, swing) in [
        (288, 340, 0.0, -90.0),
        (288, 470, 180.0, 90.0),
        (304, 340, 0.0, 90.0),
        (306, 340, 0.0, -90.0),
    ] {
        let mut it =
            enter(&with_gate(json!({"classname": "func_door_rotating", "spawnflags": flags})));
        it.go(&format!("{from} 0 1"));
        it.play(1.0, (0.0, yaw), 0.0, buttons::USE);
        assert_eq!(gate(&it).1, Vec3::Y * swing, "{flags} from {from}");
    }
}

#[test]
fn a_button_unlocks_a_door_through_a_relay_with_a_delay() {
    let mut level = with_gate(json!({"spawnflags": 1024 + 2048}));
    level.block(
        "func_button",
        [-8, 240, 40],
        [8, 248, 80],
        json!({"movedir": [0, 90, 0], "OnPressed": "Unlocker,Trigger,,1,-1"}),
    );
    relay(&mut level, "unlocker", json!({"OnTrigger": "ga*\u{1b}Unlock\u{1b}a,b\u{1b}0\u{1b}-1"}));
    let mut it = enter(&level);
    assert_eq!(it.play(2.0, EAST, 450.0, 0).x.round(), 384.0);
    it.rest(0.1);
    it.go("0 200 1");
    it.play(0.1, (0.0, 90.0), 0.0, buttons::USE);
    it.go("380 0 1");
    it.play(0.7, EAST, 450.0, 0);
    assert_eq!(gate(&it).0, 0.0);
    assert!(it.play(1.0, EAST, 450.0, 0).x > 450.0);
}

#[test]
fn triggers_fire_once_or_as_often_as_allowed_and_only_while_enabled() {
    let mut level = with_gate(json!({}));
    pad(&mut level, "trigger_once", 200, json!({"OnTrigger": "gate,Toggle,,0,-1"}));
    pad(
        &mut level,
        "trigger_multiple",
        400,
        json!({"targetname": "late", "StartDisabled": 1, "OnStartTouch": "gate,Toggle,,0,2"}),
    );
    pad(&mut level, "trigger_multiple", 600, json!({"OnEndTouchAll": "late,Enable"}));
    pad(
        &mut level,
        "trigger_multiple",
        800,
        json!({"spawnflags": 2, "OnStartTouch": "gate,Toggle"}),
    );
    let mut it = enter(&level);
    let heights = [200, 200, 400, 800, 600, 400, 400, 400].map(|y| step_on(&mut it, y));
    assert_eq!(heights, [100.0, 100.0, 100.0, 100.0, 100.0, 0.0, 100.0, 100.0]);
}

#[test]
fn a_breakable_outlasts_its_delayed_outputs_and_one_only_for_triggers_takes_no_damage() {
    let mut level = with_gate(json!({}));
    let keys = json!({"health": 30, "OnBreak": ["gate,Open,,1", "wall,Break,,2"]});
    level.block("func_breakable", [100, -64, 0], [108, 64, 100], keys);
    level.block(
        "func_breakable",
        [200, -64, 0],
        [208, 64, 100],
        json!({"targetname": "wall", "health": 1, "spawnflags": 1}),
    );
    let mut it = enter(&level);
    assert_eq!(it.play(1.0, EAST, 450.0, buttons::ATTACK).x.round(), 184.0);
    assert_eq!(gate(&it).0, 0.0);
    assert!(it.play(2.5, EAST, 450.0, 0).x > 450.0);
    assert_eq!(it.game.entities().len(), 2, "the scoreboard and the gate");
}

#[test]
fn a_door_that_nothing_can_open_stands_open_and_the_console_says_what_is_ignored() {
    let mut level = with_gate(json!({}));
    level.node(json!({"name": "logic_timer", "extras": {"OnTimer": "round,Trigger"}}));
    relay(&mut level, "round", json!({"OnTrigger": ["gate,Open", "speaker,PlaySound,,0,-1"]}));
    pad(&mut level, "trigger_multiple", 200, json!({"OnTrigger": "gate,Close"}));
    pad(&mut level, "trigger_once", 400, json!({"OnEndTouch": "gate,Open"}));
    level.block(
        "func_button",
        [-8, 600, 40],
        [8, 608, 80],
        json!({"wait": -1, "OnOut": "gate,Open"}),
    );
    let mut it = enter(&level);
    assert_eq!(step_on(&mut it, 200), 100.0);
    let line = "yard: Ignored: 2 outputs, 1 logic_timer. Doors that stand open, since nothing here opens them: 1.\n";
    assert!(it.game.console("").contains(line));
}

#[test]
fn volumes_push_heal_and_teleport_by_a_landmark() {
    let mut level = Gltf::yard();
    pad(&mut level, "trigger_push", 200, json!({"pushdir": [-90, 0, 0], "speed": 800}));
    level.block("trigger_push", [-900, 350, 0], [900, 450, 64], json!({"speed": 100}));
    pad(&mut level, "trigger_hurt", 600, json!({"damage": -20}));
    pad(
        &mut level,
        "trigger_teleport",
        800,
        json!({"target": "info_target", "landmark": "info_landmark"}),
    );
    level.point("info_landmark", [0, 800, 0]).point("info_target", [-500, -500, 0]);
    let mut it = enter(&level);
    it.go("0 200 1");
    assert!((440.0..470.0).contains(&it.rest(1.0).z), "{}", it.origin());
    it.go("0 400 1");
    assert_eq!((it.origin().x - it.rest(1.5).x).round(), -150.0);
    it.game.player_mut(it.ann).health = 10;
    it.go("0 600 1");
    let before = it.game.player(it.ann).health;
    it.rest(1.5);
    assert_eq!(it.game.player(it.ann).health, before + 30);
    it.go("10 790 1");
    assert_eq!(it.rest(0.5).round(), vec3(-490.0, -510.0, 0.0));
}

#[test]
fn a_door_that_starts_open_is_shut_by_close() {
    let mut level = with_gate(json!({"spawnflags": 1 + 256}));
    pad(&mut level, "trigger_multiple", 200, json!({"OnTrigger": "gate,Close"}));
    let mut it = enter(&level);
    assert_eq!([400, 200].map(|y| step_on(&mut it, y)), [100.0, 0.0]);
}

#[test]
fn a_relay_waits_for_its_last_output_unless_it_may_overlap() {
    for (flags, height) in [(0, 100.0), (2, 0.0)] {
        let mut level = with_gate(json!({}));
        relay(&mut level, "slow", json!({"spawnflags": flags, "OnTrigger": "gate,Toggle,,2"}));
        pad(&mut level, "trigger_multiple", 200, json!({"OnStartTouch": "slow,Trigger"}));
        let mut it = enter(&level);
        assert_eq!([200, 200].map(|y| step_on(&mut it, y)), [0.0, 0.0]);
        it.rest(3.0);
        assert_eq!(gate(&it).0, height, "{flags}");
    }
}

#[test]
fn a_volume_that_is_enabled_for_a_moment_hurts_once() {
    let mut level = Gltf::yard();
    pad(
        &mut level,
        "trigger_hurt",
        200,
        json!({"targetname": "spikes", "StartDisabled": 1, "damage": 20}),
    );
    let outputs = ["spikes,Enable,,0.3", "spikes,Disable,,0.4"];
    pad(&mut level, "trigger_multiple", 200, json!({"OnStartTouch": outputs}));
    let mut it = enter(&level);
    for health in [90, 80, 70] {
        it.go("0 200 1");
        it.rest(0.7);
        assert_eq!(it.game.player(it.ann).health, health);
        it.go("0 0 1");
    }
}

#[test]
fn a_thin_trigger_catches_who_crosses_it_within_a_tick_but_not_who_is_teleported_past() {
    let mut level = Gltf::yard();
    level.block("trigger_hurt", [200, -500, 0], [201, 500, 500], json!({"damage": 20}));
    let mut it = enter(&level);
    it.go("400 0 1");
    assert_eq!(it.game.player(it.ann).health, 100);
    let body = &mut it.game.player_mut(it.ann).body;
    (body.origin, body.velocity) = (vec3(220.0 + 3.0 * 51.0, 0.0, 300.0), Vec3::X * -3400.0);
    assert!(it.rest(0.15).x < 0.0);
    assert_eq!(it.game.player(it.ann).health, 90);
}

/// Exported by Blender 3.4 as `docs/maps.md` says. It has a door that opens at a touch 5 m east, a
/// teleport behind that, and its destination 5 m west and 12 m north, facing north.
#[test]
fn a_level_from_blender_plays_as_it_was_modelled() {
    let mut it = enter_file(include_bytes!("fixtures/blender-3.4.glb"));
    assert_eq!(it.play(0.7, EAST, 450.0, 0).x.round(), (4.9_f32 / 0.0254 - 16.0).round());
    it.game.run_until(|game| game.player(it.ann).body.origin.y != 0.0);
    assert!((it.origin() * 0.0254).abs_diff_eq(vec3(-5.0, 12.0, 0.1), 0.001), "{}", it.origin());
    assert_eq!(it.game.player(it.ann).eye_angles.y, 90.0);
}

/// Each relay triggers all of them, at once and later, which would grow 400-fold in every tick.
#[test]
fn a_loop_of_outputs_does_not_multiply_and_the_rest_of_the_map_works_on() {
    let mut level = with_gate(json!({"spawnflags": 1024}));
    for _ in 0..20 {
        relay(
            &mut level,
            "echo",
            json!({"spawnflags": 2, "OnTrigger": ["echo,Trigger", "echo,Trigger,,0.1", "!self,Trigger,,99"]}),
        );
    }
    pad(&mut level, "trigger_once", 0, json!({"OnTrigger": "echo,Trigger"}));
    assert!(enter(&level).play(3.0, EAST, 450.0, 0).x > 450.0);
}
