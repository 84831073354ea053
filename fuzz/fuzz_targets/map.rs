//! A map file. One that loads must be safe to play on.
#![no_main]

use glam::vec3;
use headwater_physics::map::Map;
use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood};
use headwater_protocol::wire::usercmd::UserCommand;
use headwater_testkit::vbsp::{Vbsp, bzip2};

headwater_fuzz::target!(run, seeds);

fn run(file: &[u8]) {
    let Ok(map) = Map::from_bytes("fuzzed", file) else { return };
    let mut state = MoveState::default();
    state.origin = map.spawn_points()[0].origin;
    let mut nearby = Neighbourhood::default();
    for step in 0..32 {
        let angles = vec3(0.0, if step < 8 { 0.0 } else { 215.0 }, 0.0);
        let (movement, buttons) = (vec3(400.0, 0.0, 0.0), step / 4);
        let command = UserCommand { angles, movement, buttons, ..UserCommand::default() };
        let mut uncached = state;
        for (state, nearby) in [(&mut state, &mut nearby), (&mut uncached, &mut Default::default())]
        {
            movement::run(state, &command, &MoveSettings::default(), 0.1, &map, nearby);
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
    vec![sample.plain(), sample.packed(), bzip2(&sample.plain())]
}
