//! The page's wasm walks the golden route on a real server, in lock step over a link of 90 ms.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use headwater::client::{UserCommand, Vec3};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_testkit::golden_route::{START, route, walk};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_server::VirtualServer;
use serde_json::{Value, json};

fn bits(vectors: &[Vec3]) -> Vec<u32> {
    vectors.iter().flat_map(Vec3::to_array).map(f32::to_bits).collect()
}

#[test]
fn the_wasm_client_predicts_the_golden_route_to_the_bit_and_is_never_corrected() {
    let Some(mut script) = crate::script("lockstep.ts") else { return };
    let mut node = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = node.stdin.take().unwrap();
    let mut output = BufReader::new(node.stdout.take().unwrap()).lines();
    let rules = rules_of(Deathmatch::default());
    let server = VirtualServer::start(rules, (1, 1), 4, &["sv_cheats 1", "map arena"]);
    let conditions = LinkConditions { delay_ms: 45..=45, ..LinkConditions::PERFECT };
    let mut game = VirtualMatch::new(server, 1, conditions);

    let mut tick = |console: &str, command: Option<UserCommand>| {
        let command = command.map(|it| {
            json!({"angles": bits(&[it.angles]), "movement": bits(&[it.movement]), "buttons": it.buttons})
        });
        let datagrams: Vec<_> = game.unclaimed.iter().map(|(_, datagram)| datagram).collect();
        let now = game.server.now.as_nanos() as f64 / 1e9;
        let line =
            json!({"now": now, "datagrams": datagrams, "console": console, "command": command});
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
        let answer: Value = output.next().unwrap().unwrap().parse().unwrap();
        for datagram in serde_json::from_value::<Vec<_>>(answer["datagrams"].clone()).unwrap() {
            game.uplink.send(game.server.now, address(0), datagram);
        }
        game.tick();
        answer
    };
    assert!((0..200).any(|_| tick("", None)["isPlaying"] == true));
    // The route starts off the ground. The server lets a player hang there for half a second after a command.
    tick("setpos 0 -700 300", None);
    (0..10).for_each(|_| _ = tick("", Some(UserCommand::default())));
    (0..10).for_each(|_| _ = tick("", None));
    tick(&format!("setpos {} {} {}", START.x, START.y, START.z), None);
    let before = (0..15).map(|_| tick("", None)).fold(Value::Null, |_, last| last);

    let states = walk();
    for (number, (command, state)) in route().zip(&states).enumerate() {
        let golden = bits(&[state.origin, state.velocity, state.eye_position()]);
        assert_eq!(tick("", Some(command))["bits"], json!(golden), "after command {number}");
    }
    let after = (0..10).map(|_| tick("", None)).fold(Value::Null, |_, last| last);
    let change = |count: &str| after[count].as_u64().unwrap() - before[count].as_u64().unwrap();
    assert_eq!((change("corrections"), change("confirmations")), (0, states.len() as u64 + 10));
    drop(input);
    assert!(node.wait().unwrap().success());
}
