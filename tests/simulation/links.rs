//! Single faults of a client's line, and of the path's size.

use std::time::Duration;

use headwater::client::{Client, Config, UserCommand};
use headwater::deathmatch::Deathmatch;
use headwater::game::Vec3;
use headwater_testkit::virtual_link::AccessLine;
use headwater_testkit::virtual_match::{VirtualMatch, address, plain};
use headwater_testkit::virtual_server::TICK;

use crate::quiet_match;

const SECOND: Duration = Duration::from_secs(1);

fn deathmatch(players: usize, commands: &[&str]) -> VirtualMatch {
    quiet_match(Deathmatch::default(), 400, players, commands)
}

/// Everybody runs in circles. Returns the longest time that client 0 went without a snapshot.
fn play(game: &mut VirtualMatch, span: Duration) -> Duration {
    let (end, mut last) =
        (game.server.now + span, (game.server.now, game.client(0).stats().snapshots));
    let mut longest = Duration::ZERO;
    while game.server.now < end {
        let now = game.server.now;
        let angles = Vec3::Y * (now.as_nanos() / 20_000_000 % 360) as f32;
        let command = UserCommand { angles, movement: Vec3::X * 400.0, ..Default::default() };
        game.clients.values_mut().for_each(|client| _ = client.queue_command(now, command));
        game.tick();
        longest = longest.max(game.server.now - last.0);
        if game.client(0).stats().snapshots > last.1 {
            last = (game.server.now, game.client(0).stats().snapshots);
        }
    }
    for client in game.clients.values() {
        assert_eq!((client.disconnect_reason(), client.stats().unusable_snapshots), (None, 0));
    }
    longest
}

#[test]
fn an_uplink_with_a_queue_of_six_seconds_plays_on() {
    let mut game = deathmatch(3, &[]);
    let line = AccessLine { bottleneck: Some((32_000, 6 * SECOND)), ..AccessLine::default() };
    game.uplink.lines.insert(address(0), line);
    assert!(play(&mut game, 60 * SECOND) < SECOND);
    assert!(game.client(0).stats().ping > 3 * SECOND, "the queue has filled");
}

#[test]
fn a_client_that_heard_nothing_for_seven_seconds_has_a_snapshot_after_a_keep_alive() {
    for outage_ms in (7000..7200).step_by(15) {
        let mut game = deathmatch(3, &[]);
        game.downlink.cut.insert(address(0));
        play(&mut game, Duration::from_millis(outage_ms));
        game.downlink.cut.clear();
        assert!(play(&mut game, SECOND) <= 8 * TICK);
    }
}

#[test]
fn over_a_long_lossy_path_no_full_update_is_wasted_and_nobody_waits_for_seconds() {
    let join = |loss| {
        let mut game = deathmatch(0, &[]);
        for n in 0..60 {
            let line =
                AccessLine { loss, delay: Duration::from_millis(325), ..AccessLine::default() };
            game.uplink.lines.insert(address(n), line);
            game.downlink.lines.insert(address(n), line);
        }
        game.fill(60);
        game
    };
    let mut game = join(0.0);
    play(&mut game, 3 * SECOND);
    assert_eq!(game.server.total(|it| &it.snapshots_full), 60);

    let mut game = join(0.1);
    assert!(game.server.total(|it| &it.snapshots_full) > 60, "some were lost");
    play(&mut game, 2 * SECOND);
    assert!(game.clients.values().all(|client| client.stats().snapshots > 50));
}

#[test]
fn a_client_that_has_vanished_is_sent_little_and_is_served_as_soon_as_it_is_back() {
    let mut game = deathmatch(2, &[]);
    play(&mut game, SECOND);
    let client = game.clients.remove(&address(1)).unwrap();
    game.run_for(2 * SECOND);
    let mut sent = Vec::new();
    for _ in 0..25_000 / 15 {
        game.tick();
        sent.extend(game.unclaimed.iter().map(|(_, datagram)| datagram.len()));
    }
    assert!((4..10).contains(&sent.len()) && sent.iter().all(|&len| len < 48), "{sent:?}");

    let before = client.stats().snapshots;
    game.clients.insert(address(1), client);
    game.tick();
    assert_eq!(game.client(1).stats().snapshots, before + 1);
}

#[test]
fn a_level_change_is_followed_by_a_client_whose_own_commands_fill_its_backlog() {
    let mut game = deathmatch(1, &["sv_quota_stringcmdspersecond 9999"]);
    game.run_for(SECOND);
    game.uplink.cut.insert(address(0));
    for filler in ["x".repeat(200), String::new()] {
        while game.client(0).send_command(&filler).is_ok() {
            game.tick();
        }
    }
    game.server.command("changelevel plains");
    game.run_for(5 * SECOND);
    assert!(!game.client(0).is_in_game());
    game.uplink.cut.clear();
    game.run_until(|game| game.client(0).is_in_game());
    assert_eq!(game.client(0).world().map(), "plains");
}

/// Joins 300 others, with the largest view, over a path that drops longer datagrams than `bytes`.
fn play_through(bytes: usize, commands: &[&str], config: Config) {
    let mut game = deathmatch(300, &[commands, &["sv_viewsize 254"]].concat());
    let line = AccessLine { max_bytes: Some(bytes), ..AccessLine::default() };
    game.uplink.lines.insert(address(0), line);
    game.downlink.lines.insert(address(0), line);
    game.connect(address(0), config);
    game.run_until(|game| game.clients.values().all(Client::is_in_game));
    play(&mut game, 4 * SECOND);
    let client = game.client(0);
    assert_eq!((client.stats().packets_lost, client.world().players().count()), (0, 255));
    assert!(client.stats().bytes_received / client.stats().packets_received > 1260);
}

#[test]
fn the_default_datagram_crosses_an_mtu_of_1280_and_either_end_can_ask_for_less() {
    const IPV6_AND_UDP_HEADERS: usize = 48;
    play_through(1280 - IPV6_AND_UDP_HEADERS, &[], Config::new("default"));
    play_through(700, &["net_maxroutable 700"], Config::new("server's choice"));
    play_through(700, &["sv_maxroutable 700"], Config::new("server's cap"));
    let mut config = Config::new("client's choice");
    config.datagram_bytes = 576;
    play_through(576, &[], config);
}

#[test]
fn a_client_keeps_its_own_datagrams_within_its_setting() {
    let mut game = deathmatch(0, &[]);
    let mut config = Config::new("n".repeat(255));
    (config.password, config.version) = ("p".repeat(255), "9".repeat(31));
    config.datagram_bytes = 576;
    game.uplink
        .lines
        .insert(address(0), AccessLine { max_bytes: Some(576), ..AccessLine::default() });
    game.connect(address(0), config);
    game.run_until(|game| game.client(0).is_in_game());
    game.run_for(SECOND);

    let (now, mut random) = (game.server.now, fastrand::Rng::with_seed(1));
    let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) * 80.0;
    for buttons in 1..=15 {
        let command =
            UserCommand { angles: vector(), movement: vector(), buttons, ..Default::default() };
        game.client(0).queue_command(now, command).unwrap();
    }
    game.client(0).send_command(&format!("say {}", "x".repeat(500))).unwrap();
    game.run_for(SECOND);
    assert_eq!(game.server.total(|it| &it.commands), 15);
    assert_eq!(game.client(0).world().viewer().unwrap().int("m_nPacketsLost"), Some(0));
}

#[test]
fn a_queue_further_on_that_drops_the_end_of_every_burst_costs_all_clients_alike() {
    let mut game = deathmatch(100, &[]);
    play(&mut game, SECOND);
    let before = Vec::from_iter(game.clients.values().map(|client| client.stats().snapshots));
    game.burst_limit = 80;
    play(&mut game, 200 * TICK);
    for (client, before) in game.clients.values().zip(before) {
        assert!((145..175).contains(&(client.stats().snapshots - before)));
    }
}

#[test]
fn a_plain_client_that_is_dropped_before_it_hears_its_accept_starts_its_handshake_again() {
    let mut game = deathmatch(0, &["sv_timeout 1"]);
    game.connect(address(0), plain("unlucky"));
    game.tick();
    game.downlink.cut.insert(address(0));
    game.run_until(|game| !game.server.operator().departures.is_empty());
    game.downlink.cut.clear();
    game.run_for(2 * SECOND);
    assert!(game.client(0).is_in_game());
}
