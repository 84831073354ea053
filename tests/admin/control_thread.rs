//! RCON against a control thread on a virtual clock, with shards that never run at all.

use std::net::{TcpListener, UdpSocket};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use headwater::deathmatch::Deathmatch;
use headwater::unstable::admin::Admin;
use headwater::unstable::rcon;
use headwater::unstable::server::{ConnectionId, FixedSettings, RosterEntry, assemble, rules_of};
use headwater::unstable::world::Profile;
use headwater_protocol::time::Time;
use headwater_testkit::process::{TIMEOUT, eventually};

use crate::harness::{PASSWORD, loopback};

/// Runs `command` over RCON with `players` in the roster. Each frame takes a virtual second.
fn ask(players: u16, command: &'static str) -> String {
    let game_dir = tempfile::tempdir().unwrap();
    let settings = FixedSettings {
        game_dir: game_dir.path().into(),
        max_players: 10_000,
        tick_interval: Duration::from_millis(15),
        dedicated: true,
        gates: 1,
        shards: 1,
        secret: [0; 16],
        key: headwater_testkit::gate_rig::server_key(),
    };
    let mut parts = assemble(rules_of(Deathmatch::default()), settings);
    for slot in 0..players {
        let profile = Profile::new(&format!("player {slot}"), slot + 2, slot.into(), loopback(2));
        parts.shared.roster.insert(RosterEntry {
            connection: ConnectionId { slot, generation: 0 },
            profile: Arc::new(profile),
            connected_at: Time::ZERO,
        });
    }
    let listener = TcpListener::bind(loopback(1)).unwrap();
    let address = listener.local_addr().unwrap();
    parts.control.extend(Admin::new(listener, UdpSocket::bind(loopback(1)).unwrap()).unwrap());
    parts.control.start(vec![format!("rcon_password {PASSWORD}")]);
    let mut now = Time::ZERO;
    parts.control.frame(now);

    let caller =
        thread::spawn(move || rcon::RconClient::connect(address, PASSWORD, TIMEOUT)?.run(command));
    eventually("the reply is there", || {
        now += Duration::from_secs(1);
        parts.control.frame(now);
        caller.is_finished().then_some(())
    });
    caller.join().unwrap().unwrap()
}

#[test]
fn status_lists_10_000_players_without_any_work_on_a_tick() {
    let status = ask(10_000, "status");
    assert!(status.contains("players : 10000 humans, 0 bots (10000 max)\n"));
    assert_eq!(status.lines().filter(|row| row.ends_with(" 127.0.0.2:0")).count(), 10_000);
}

#[test]
fn a_command_that_waits_for_ever_does_not_hang_its_caller() {
    assert_eq!(ask(0, "wait 1000000"), "The command is still running.\n");
}
