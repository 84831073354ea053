//! What a server browser is told, as the cvars and the players change.

use std::net::UdpSocket;

use headwater_protocol::wire::query::{Answer, Info, NO_CHALLENGE, Query, Topic};
use headwater_testkit::process::{TIMEOUT, eventually};

use crate::harness::{Site, loopback};

/// For answers that fit one datagram. The outside tools read the split ones.
fn ask(site: &Site, topic: Topic) -> Answer {
    let socket = UdpSocket::bind(loopback(1)).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    let exchange = |challenge| {
        let (mut request, mut reply) = (Vec::new(), [0; 1400]);
        Query { topic, challenge }.write(&mut request);
        socket.send_to(&request, site.address()).unwrap();
        let length = socket.recv(&mut reply).unwrap();
        Answer::parse(&reply[..length]).unwrap()
    };
    let Answer::Challenge(challenge) = exchange(NO_CHALLENGE) else { panic!("no challenge") };
    exchange(challenge)
}

fn info(site: &Site) -> Info {
    let Answer::Info(info) = ask(site, Topic::Info) else { panic!("no info") };
    *info
}

#[test]
fn a_change_of_cvar_or_map_shows_in_the_next_answer() {
    let mut site = Site::start("");
    let before = info(&site);
    assert_eq!((&*before.map, &*before.folder, before.app_id), ("arena", "headwater", 65535));
    assert_eq!((before.max_players, before.port), (8, Some(site.address().port())));
    assert!(!before.password && !before.name.is_empty() && before.name == before.description);

    site.run("changelevel plains; hostname Café; sv_password hush; sv_visiblemaxplayers 6");
    site.run("sv_tags \"a\", \"b\"; sv_appid 480; sv_gamefolder mod; sv_gamedescription Tag");
    let expected = Info {
        name: "Café".into(),
        map: "plains".into(),
        folder: "mod".into(),
        description: "Tag".into(),
        app_id: 480,
        game_id: Some(480),
        max_players: 6,
        password: true,
        tags: Some("cp0,mp6,a,b".into()),
        ..before
    };
    assert_eq!(info(&site), expected);

    let Answer::Rules(rules) = ask(&site, Topic::Rules) else { panic!("no rules") };
    assert!(rules.contains(&("sv_password".into(), "1".into())));
    assert!(rules.iter().all(|(name, value)| name != "rcon_password" && value != "hush"));
}

#[test]
fn players_come_and_go_in_the_answers() {
    let mut site = Site::start("sv_max_queries_sec 0");
    let names = |site: &Site| match ask(site, Topic::Players) {
        Answer::Players(players) => players.into_iter().map(|it| it.name).collect::<Vec<_>>(),
        other => panic!("{other:?}"),
    };
    let _alice = site.join("Alice", 2);
    eventually("Alice is listed", || (names(&site) == ["Alice"]).then_some(()));
    assert_eq!(info(&site).players, 1);
    site.run("kickall");
    eventually("nobody is listed", || names(&site).is_empty().then_some(()));
}
