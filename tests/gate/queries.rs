//! Browser queries: real servers' replies, and our own.

use std::net::SocketAddr;
use std::sync::Arc;

use headwater::unstable::server::{Description, QueryReplies};
use headwater_protocol::wire::datagram::Reassembler;
use headwater_protocol::wire::query::{Answer, Info, NO_CHALLENGE, Player, Query, Topic};
use headwater_testkit::bytes::{at_ms, captured, hex};
use headwater_testkit::gate_rig::{GateRig, peer};

fn parse(datagrams: &[Vec<u8>]) -> (Answer, Vec<u8>) {
    let mut parts = Reassembler::new(1, 1 << 16);
    let whole = match datagrams {
        [whole] => Some(whole.clone()),
        _ => {
            datagrams.iter().find_map(|it| parts.insert(at_ms(0), it).unwrap().map(<[u8]>::to_vec))
        }
    };
    let whole = whole.expect("a complete reply");
    (Answer::parse(&whole).unwrap(), whole)
}

fn ask(front: &mut GateRig, from: SocketAddr, topic: Topic, challenge: u32) -> Vec<Vec<u8>> {
    let mut packet = Vec::new();
    Query { topic, challenge }.write(&mut packet);
    front.ask(from, &packet)
}

/// Also returns a challenge for `peer(1)`.
fn serving(description: &Description) -> (GateRig, u32) {
    let mut front = GateRig::new(1);
    front.set(|settings| settings.replies = Arc::new(QueryReplies::new(description)));
    let replies = ask(&mut front, peer(1), Topic::Rules, NO_CHALLENGE);
    let (Answer::Challenge(challenge), packet) = parse(&replies) else { panic!() };
    assert_eq!(packet.len(), 9);
    (front, challenge)
}

fn info_of(description: &Description) -> Info {
    let (mut front, challenge) = serving(description);
    let replies = ask(&mut front, peer(1), Topic::Info, challenge);
    assert_eq!(replies.len(), 1);
    let (Answer::Info(info), _) = parse(&replies) else { panic!() };
    *info
}

#[test]
fn captured_replies_are_read_and_written_back_unchanged() {
    let (Some(info), Some(rules)) = (captured("tf2_info.hex"), captured("tf2_rules_split.hex"))
    else {
        return;
    };
    let answers = [parse(&info), parse(&rules)];
    let [(Answer::Info(info), _), (Answer::Rules(rules), _)] = &answers else { panic!() };
    assert_eq!((info.map.as_str(), info.app_id), ("trade_unusual_center_v3", 440));
    assert_eq!((info.players, info.max_players, info.port), (32, 32, Some(27045)));
    assert!(info.steam_id.is_some() && info.tv.is_some() && info.tags.is_some());
    assert_eq!((info.game_id, rules.len()), (Some(440), 261));
    for (answer, original) in &answers {
        let mut written = Vec::new();
        answer.write(&mut written);
        assert_eq!(written, *original);
        assert_eq!(Answer::parse(&original[..original.len() - 1]), None);
    }
}

#[test]
fn one_challenge_serves_every_topic_and_port_but_no_other_address() {
    let players = vec![Player { name: "Al\0forged".into(), score: -2, seconds: 1.0 }];
    let (mut front, challenge) = serving(&Description { players, ..Description::default() });
    let other_port = SocketAddr::new(peer(1).ip(), 9);
    let players = ask(&mut front, other_port, Topic::Players, challenge);
    assert_eq!(players, [hex("ffffffff 44 01 00 416c00 feffffff 0000803f")]);
    let padded =
        [b"\xff\xff\xff\xffTSource Engine Query\0", &challenge.to_le_bytes()[..], &[0; 1100]];
    assert_eq!(front.ask(peer(1), &padded.concat())[0][4], b'I');
    assert_eq!(ask(&mut front, peer(2), Topic::Info, challenge)[0][4], b'A');
}

#[test]
fn counts_saturate_and_a_server_with_room_stays_joinable() {
    for (player_count, max_players, shown) in
        [(3, 24, (3, 24)), (255, 255, (255, 255)), (300, 4096, (254, 255)), (300, 300, (255, 255))]
    {
        let tags = "dm".to_owned();
        let info = info_of(&Description { player_count, max_players, tags, ..Default::default() });
        assert_eq!((info.players, info.max_players), shown);
        assert_eq!(info.tags.unwrap(), format!("cp{player_count},mp{max_players},dm"));
    }
}

#[test]
fn the_largest_replies_are_bounded_and_split_as_every_client_can_read() {
    let long = || "é".repeat(500);
    let description = Description {
        name: long(),
        map: long(),
        folder: long(),
        description: long(),
        version: long(),
        tags: long(),
        player_count: 10_000,
        max_players: 65_535,
        players: vec![Player { name: "x".repeat(31), ..Player::default() }; 10_000],
        rules: vec![("rule".to_owned(), long()); 500],
        ..Description::default()
    };
    assert!(long().starts_with(&info_of(&description).name));
    let (mut front, challenge) = serving(&description);
    let replies = [Topic::Players, Topic::Rules].map(|it| ask(&mut front, peer(1), it, challenge));
    assert!(replies.iter().flatten().all(|part| part.len() <= 1232 && part[5] < 0x80));
    assert!(replies[1].len() <= 14 && replies[0][0][4..8] != replies[1][0][4..8]);
    let [Answer::Players(players), Answer::Rules(rules)] = replies.map(|it| parse(&it).0) else {
        panic!()
    };
    assert_eq!((players.len(), &rules[0]), (255, &("cp".to_owned(), "10000".to_owned())));

    front.set(|settings| settings.max_routable = 576);
    let parts = ask(&mut front, peer(1), Topic::Players, challenge);
    assert_eq!(parts.iter().map(Vec::len).max(), Some(576));
    assert_eq!(parse(&parts).0, Answer::Players(players));
}

#[test]
fn a_proven_address_is_held_to_the_query_limit() {
    let (mut front, challenge) = serving(&Description::default());
    let mut answered_at = |ms| {
        front.now = at_ms(ms);
        (0..200).map(|_| ask(&mut front, peer(1), Topic::Info, challenge).len()).sum::<usize>()
    };
    assert_eq!([answered_at(0), answered_at(10_000)], [90, 30]);
}
