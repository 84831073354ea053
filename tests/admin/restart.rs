//! `restartserver`, and the clients' way back.

use std::collections::BTreeSet;
use std::time::Duration;

use headwater::client::{Client, Config, Event, SignonState};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::{Order, rules_of};
use headwater_protocol::RESTART_REASON;
use headwater_testkit::restart::restart_with;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_server::VirtualServer;

use crate::harness::Site;

#[test]
fn the_same_players_come_back_to_a_new_process() {
    let (_, lists) = restart_with(20);
    let [before, after] = lists.each_ref().map(|list| {
        BTreeSet::from_iter(list.lines().filter_map(|row| Some(row.split_once(' ')?.1)))
    });
    assert_eq!((before.len(), &before), (20, &after));
}

#[test]
fn the_countdown_is_announced_and_can_be_cancelled() {
    let mut site = Site::start("restartserver 1");
    assert!(site.server.process.transcript.contains("Ignoring restartserver"));
    let mut config = Config::new("Ann");
    config.follows_restarts = false;
    let ann = site.try_join_as(config, 2).unwrap();
    assert!(
        site.run("sv_lan 1; restartserver 1000").ends_with("unless a config sets them: sv_lan\n")
    );
    assert_eq!(ann.hears(), "Console: The server restarts in 1000 s.");
    assert!(site.try_join("Late", 3, "").is_err());
    site.run("sv_shutdown_cancel");
    assert_eq!(ann.hears(), "Console: The restart is cancelled.");
    site.join("Late", 3);
    site.run("restartserver 3");
    assert_eq!(ann.hears(), "Console: The server restarts in 3 s.");
    assert_eq!(ann.dropped(), "Server is restarting");
}

fn server() -> VirtualServer {
    VirtualServer::start(rules_of(Deathmatch::default()), (1, 1), 64, &[])
}

/// Stops the server as for a restart, and has `next` take its place after `outage`.
fn restart(game: &mut VirtualMatch, outage: Duration, mut next: VirtualServer) {
    game.server.operator().orders.push(Order::KickAll { reason: RESTART_REASON.into() });
    game.run_until(|game| !game.clients.values().any(Client::is_in_game));
    game.uplink.conditions.loss = 1.0;
    game.run_for(outage);
    next.now = game.server.now;
    (game.server, game.uplink.conditions.loss) = (next, 0.0);
}

#[test]
fn clients_come_back_spread_out_and_with_their_settings() {
    let mut game = VirtualMatch::new(server(), 1, LinkConditions::PERFECT);
    game.fill(60);
    game.client(0).set_user_info("name", "renamed").unwrap();
    restart(&mut game, Duration::ZERO, server());
    let playing = [(); 4].map(|()| {
        game.run_for(Duration::from_secs(1));
        game.clients.values().filter(|client| client.is_in_game()).count()
    });
    assert!(
        playing[0] < 20 && playing[1] < 45 && playing[2] > 35 && playing[3] == 60,
        "{playing:?}"
    );
    assert_eq!(game.client(0).world().player(1).unwrap().name, "renamed");
    let events = Vec::from_iter(std::iter::from_fn(|| game.client(0).poll_event()));
    assert_eq!(events.iter().filter(|it| **it == Event::InGame).count(), 2);
    assert!(!events.iter().any(|it| matches!(it, Event::Disconnected(_))));
}

#[test]
fn a_client_waits_for_a_slow_restart_but_not_for_ever_and_never_comes_back_in_the_clear() {
    let mut game = VirtualMatch::new(server(), 1, LinkConditions::PERFECT);
    game.fill(1);
    restart(&mut game, Duration::from_secs(100), server());
    game.run_until(|game| game.client(0).is_in_game());
    restart(&mut game, Duration::from_secs(130), server());
    assert_eq!(game.client(0).state(), SignonState::None);

    game.connect(address(0), Config::new("sealed"));
    game.run_until(|game| game.client(0).is_in_game());
    let mut plain = server();
    plain
        .operator()
        .gate_changes
        .push(Box::new(|gate| gate.encryption = headwater::unstable::server::Encryption::Off));
    restart(&mut game, Duration::ZERO, plain);
    game.run_for(Duration::from_secs(5));
    assert!(game.client(0).disconnect_reason().unwrap().to_string().contains("does not seal"));
}
