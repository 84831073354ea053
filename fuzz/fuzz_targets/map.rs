//! A map file, compiled or glTF. One that loads must be safe to play on.
#![no_main]

use glam::vec3;
use headwater_physics::map::Map;
use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood};
use headwater_protocol::wire::usercmd::UserCommand;
use headwater_testkit::gltf::Gltf;
use headwater_testkit::vbsp::{Vbsp, bzip2};

headwater_fuzz::target!(run, seeds);

fn run(file: &[u8]) {
    let Ok(map) = Map::from_bytes("fuzzed", file) else { return };
    let mut state = MoveState::default();
    state.origin = map.spawn_points()[0].origin;
    let mut nearby = Neighbourhood::default();
    let settings = MoveSettings { ladders_and_water: true, ..MoveSettings::default() };
    for step in 0..32 {
        let angles = vec3(0.0, if step < 8 { 0.0 } else { 215.0 }, 0.0);
        let (movement, buttons) = (vec3(400.0, 0.0, 0.0), step / 4);
        let command = UserCommand { angles, movement, buttons, ..UserCommand::default() };
        let mut uncached = state;
        for (state, nearby) in [(&mut state, &mut nearby), (&mut uncached, &mut Default::default())]
        {
            movement::run(state, &command, &settings, 0.1, &map, nearby);
        }
        assert!(state == uncached && state.origin.is_finite() && state.velocity.is_finite());
        let eyes = state.eye_position();
        assert!(map.trace_ray(eyes, vec3(-448.0, -384.0, 0.0)).end.is_finite());
        assert!(map.cluster_at(eyes).is_none_or(|cluster| !map.visible_from(cluster).is_empty()));
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut sample = Vbsp::sample();
    let keys = [("model", "*1"), ("origin", "-99 -99 0"), ("angles", "10 30 0"), ("solidity", "2")];
    sample.add_entity(&[&[("classname", "func_brush")], &keys[..]].concat());
    let mut level = Gltf::yard();
    level.block("func_water", [-99, -99, 0], [99, 99, 99], Default::default());
    level.block("func_ladder", [40, -9, 0], [42, 9, 99], Default::default());
    level.block(
        "Door",
        [200, -9, 0],
        [208, 9, 99],
        [("classname", "func_door")].into_iter().collect(),
    );
    vec![
        sample.plain(),
        sample.packed(),
        bzip2(&sample.plain()),
        level.glb(),
        level.embedded().into(),
    ]
}
