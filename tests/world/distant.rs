//! The distant layer, as library clients get it.

use std::collections::HashMap;
use std::time::Duration;

use glam::Vec3;
use headwater::client::{Client, Config, DistantPlayer, Playback, UserCommand};
use headwater::deathmatch::Deathmatch;
use headwater_testkit::crowd::{Crowd, Habits};
use headwater_testkit::distant_quality::DistantQuality;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use tempfile::NamedTempFile;

use crate::stage::{self, Direction};
use crate::teams::{self, grid, in_view, user_id};

fn distant(game: &mut VirtualMatch, n: usize) -> Vec<DistantPlayer> {
    let now = game.server.now;
    game.client(n).distant_players(now)
}

/// Also returns how many snapshots took a second datagram.
fn quality_among(count: usize, habits: Habits) -> (DistantQuality, u64) {
    let server = stage::server(Deathmatch::default(), 3, 4096);
    let mut crowd = Crowd::gather_with(server, count, 5, habits);
    crowd.run(300);
    let split = crowd.server.total(|it| &it.snapshots_split);
    let quality = DistantQuality::measure(&mut crowd, Duration::from_secs(4));
    (quality, crowd.server.total(|it| &it.snapshots_split) - split)
}

#[test]
fn a_thousand_runners_know_each_other_within_half_a_second_in_one_datagram() {
    let (quality, split) = quality_among(1000, Habits::DISTANT);
    assert!(quality.known.percent() > 99.9 && quality.age_p99.as_millis() <= 500, "{quality:?}");
    assert_eq!(split, 0);
}

#[test]
fn among_two_thousand_on_the_internet_each_knows_the_nearest_thousand_within_a_second() {
    let (quality, split) =
        quality_among(2000, Habits { ask_for_distant: true, ..Habits::INTERNET });
    assert!(quality.known.percent() > 99.0 && quality.age_p99.as_millis() <= 1000, "{quality:?}");
    assert!(split < 100, "{split} of half a million");
}

#[test]
fn a_distant_player_has_its_place_yaw_id_and_tag_also_in_a_demo() {
    let mut game = teams::start(&["sv_viewsize 1"], &[[0.0, 0.0], [50.0, 0.0], [-1501.0, 903.0]]);
    let file = NamedTempFile::new().unwrap();
    game.client(0).record(file.reopen().unwrap());
    game.press(2, 0, -100.0);
    game.wait(1.0);
    game.client(0).stop_recording().unwrap().unwrap();
    let mut playback = Playback::new(file.as_file()).unwrap();
    while playback.step().unwrap() {}
    let replayed = playback.world().distant_players_at(playback.world().tick().unwrap().into());

    for players in [distant(&mut game, 0), replayed] {
        let [player] = players[..] else { panic!("{players:?}") };
        assert_eq!((player.user_id, player.tag, player.opacity), (user_id(&mut game, 2), 1, 1.0));
        assert_eq!(player.pose.origin, Vec3::new(-1504.0, 904.0, 0.0));
        assert!((player.pose.angles.y - 260.0).abs() < 3.0, "{player:?}");
    }
}

/// Where `client` draws everybody else, and whether that is in the near view.
fn drawn(client: &Client, game: &VirtualMatch) -> HashMap<u32, (Vec3, bool)> {
    let (world, now) = (client.world(), game.server.now);
    let near = world.players().skip(1).map(|player| {
        let user_id = world.user_id(player.index()).unwrap();
        assert_eq!(player.int("m_iUserId"), Some(user_id.into()));
        (user_id, (client.pose(player.index(), now).unwrap().origin, true))
    });
    let far =
        client.distant_players(now).into_iter().map(|it| (it.user_id, (it.pose.origin, false)));
    let all: Vec<_> = near.chain(far).collect();
    let by_id: HashMap<_, _> = all.iter().copied().collect();
    assert_eq!(by_id.len(), all.len(), "somebody is there twice");
    by_id
}

#[test]
fn nobody_jumps_vanishes_or_doubles_on_crossing_between_the_layers() {
    let mut game = teams::start(&["sv_viewsize 12"], &grid(96, 60.0));
    let lossy = LinkConditions { loss: 0.05, duplication: 0.0, delay_ms: 30..=30 };
    (game.uplink.conditions, game.downlink.conditions) = (lossy.clone(), lossy);
    let (mut before, mut crossings, mut longest) = (HashMap::new(), [0; 2], [0.0f32; 2]);
    for step in 0..2000 {
        for (n, client) in game.clients.values_mut().enumerate() {
            let yaw = (n * 47) as f32 + step as f32 * (0.4 + (n % 7) as f32 / 10.0);
            let (angles, movement) = (Vec3::Y * yaw, Vec3::X * 400.0);
            client.queue_command(
                game.server.now,
                UserCommand { angles, movement, ..Default::default() },
            );
        }
        game.tick();
        let after = drawn(&game.clients[&address(40)], &game);
        assert_eq!(after.len(), 95);
        for (user_id, &(from, was_near)) in before.iter().filter(|_| step > 100) {
            let (to, is_near): (Vec3, bool) = after[user_id];
            crossings[usize::from(is_near)] += usize::from(is_near != was_near);
            if !(is_near && was_near) {
                let longest = &mut longest[usize::from(is_near != was_near)];
                *longest = longest.max(to.distance(from));
            }
        }
        before = after;
    }
    // A runner covers 4.8 units in a tick, and twice that after a lost snapshot.
    assert!(crossings.iter().all(|&count| count > 100), "{crossings:?}");
    assert!(longest.iter().all(|&units| units < 16.0), "{longest:?}");
}

#[test]
fn one_who_has_left_or_is_hidden_is_gone_within_two_seconds_and_from_the_view_at_once() {
    let places =
        Vec::from_iter((0..12).map(|n| [if n < 3 { 0.0 } else { 900.0 }, n as f32 * 40.0]));
    let mut game = teams::start(&["sv_viewsize 2"], &places);
    let ids = [1, 2, 9, 10].map(|n| user_id(&mut game, n));
    assert!(in_view(&mut game, 0).iter().all(|id| ids[..2].contains(id)));
    let opacities = |game: &mut VirtualMatch| {
        let players = distant(game, 0);
        ids.map(|id| players.iter().find(|it| it.user_id == id).map(|it| it.opacity))
    };
    [1, 9].into_iter().for_each(|n| game.type_in(n, "cloak 1"));
    [2, 10].into_iter().for_each(|n| game.client(n).disconnect());
    game.wait(0.1);
    assert_eq!(opacities(&mut game), [None, None, Some(1.0), Some(1.0)]);
    game.wait(1.6);
    assert!(opacities(&mut game)[2..].iter().all(|it| it.unwrap() < 1.0));
    // The client draws 0.1 s in the past.
    game.wait(0.45);
    assert_eq!(opacities(&mut game), [None; 4]);
    assert_eq!(distant(&mut game, 0).len(), 11 - 4 - 2);
}

#[test]
fn the_layer_follows_sv_distantplayers_and_cl_distant() {
    let mut game = teams::start(&["sv_viewsize 4"], &grid(200, 100.0));
    assert_eq!(distant(&mut game, 0).len(), 195);
    game.server.command("sv_distantplayers 20");
    game.wait(3.0);
    let nearest = distant(&mut game, 0);
    assert_eq!(nearest.len(), 20);
    assert!(nearest.iter().all(|it| it.pose.origin.length() < 520.0 && it.opacity == 1.0));

    game.downlink.conditions.loss = 0.5;
    (0..200).for_each(|n| game.client(n).set_user_info("cl_distant", "0").unwrap());
    game.wait(0.5);
    assert!((0..200).all(|n| distant(&mut game, n).is_empty()));
    let blocks = game.server.total(|it| &it.distant_blocks);
    game.wait(3.0);
    assert_eq!(game.server.total(|it| &it.distant_blocks), blocks);
    game.client(0).set_user_info("cl_distant", "1").unwrap();
    game.downlink.conditions.loss = 0.0;
    game.wait(0.5);
    assert_eq!(distant(&mut game, 0).len(), 20);
}

#[test]
fn a_slow_client_gets_the_nearest_within_its_rate_and_loses_no_snapshot_for_it() {
    let mut game = teams::start(&["sv_viewsize 4", "sv_minrate 1000"], &grid(500, 60.0));
    let mut config = Config::new("slow");
    // 560 of those bytes are for the envelopes.
    (config.rate, config.update_rate, config.datagram_bytes) = (3160, 20.0, 576);
    game.connect(address(500), config);
    game.run_until(|game| game.client(500).is_in_game());
    game.type_in(500, "setpos 0 0 1");
    game.wait(6.0);

    game.taps.insert(address(500), Vec::new());
    let before = game.client(500).stats().snapshots;
    let (mut fewest, mut most) = (usize::MAX, 0);
    for _ in 0..40 {
        game.wait(0.256);
        let players = distant(&mut game, 500);
        let is_near_and_fresh =
            |it: &&DistantPlayer| it.pose.origin.length() < 250.0 && it.age.as_millis() < 1400;
        fewest = fewest.min(players.iter().filter(is_near_and_fresh).count());
        most = most.max(players.len());
    }
    let sent = &game.taps[&address(500)];
    let bytes: usize = sent.iter().map(|datagram| datagram.len() + 28).sum();
    assert!(
        sent.iter().all(|datagram| datagram.len() <= 576) && bytes < 3160 * 103 / 10,
        "{bytes}"
    );
    let snapshots = game.client(500).stats().snapshots - before;
    assert!(snapshots >= 202 && fewest >= 14 && most < 400, "{snapshots} {fewest} {most}");
}
