//! Who gets a slot.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use headwater::unstable::server::{
    AddressRule, AddressSet, Admitting, Arrival, Dropped, GateSettings, account_of,
};
use headwater_client::unstable::{Handshake, Login};
use headwater_protocol::wire::connectionless::{Connect, Credential, Request};
use headwater_testkit::bytes::at_ms;
use headwater_testkit::forge::Forged;
use headwater_testkit::gate_rig::{CD_KEY, GateRig, Sent, encode, peer};
use headwater_udp::Path;
use ipnet::IpNet;

fn networks(list: &[&str]) -> Arc<AddressSet> {
    Arc::new(list.iter().map(|text| text.parse::<IpNet>().unwrap().into()).collect())
}

fn port(n: u16) -> SocketAddr {
    SocketAddr::new(peer(1).ip(), 1000 + n)
}

#[test]
fn each_check_has_its_token_and_they_come_in_order() {
    let mut front = GateRig::new(1);
    let holder = front.join(peer(9), 1);
    front.set(|settings| {
        (settings.version, settings.password) = ("1.10".into(), "secret".into());
        (settings.admitting, settings.lan_only) = (Admitting::LocalOnly, true);
        settings.banned_accounts = Arc::new(account_of(CD_KEY).into_iter().collect());
        settings.refuse_when_overloaded = true;
    });
    front.set_overloaded();
    let good = front.prepare(peer(1), 5);
    let credential = Credential::Unreadable(1);
    let mut connect =
        Connect { server_challenge: 1, version: b"1.9", protocol: 25, credential, ..good };

    // Everything is wrong at first, and one thing is put right after each verdict.
    let mut step = |expected: &str, mend: &dyn Fn(&mut Connect<'static>, &GateRig)| {
        let verdict = front.connect(peer(1), connect);
        assert!(verdict.contains(expected), "{verdict}, not {expected}");
        mend(&mut connect, &front);
        connect.server_challenge = front.prepare(peer(1), 5).server_challenge;
    };
    step("BadChallenge", &|_, _| ());
    step("NewVersion", &|connect, _| connect.version = b"2.0");
    step("OldVersion", &|connect, _| connect.version = b"1.10");
    step("OldProtocol", &|connect, _| connect.protocol = 23);
    step("NewProtocol", &|connect, _| connect.protocol = 24);
    step("background map", &|_, front| front.set(|it| it.admitting = Admitting::Everybody));
    step("LANRestrict", &|_, front| front.set(|it| it.lan_only = false));
    step("BadPassword", &|connect, _| connect.password = b"secret");
    step("ServerFull", &|_, front| front.leave(&holder));
    step("overloaded", &|_, front| front.set(|it| it.refuse_when_overloaded = false));
    step("InvalidConnection", &|connect, _| connect.credential = Credential::Unreadable(3));
    step("InvalidSteamCertLen", &|connect, _| connect.credential = Credential::CdKey(&[b'g'; 32]));
    step("InvalidCertLen", &|connect, _| connect.credential = good.credential);
    step("Banned", &|_, front| front.set(|it| it.banned_accounts = Arc::default()));
    step("accepted", &|_, front| assert_eq!(front.arrivals().len(), 1));
}

#[test]
fn nobody_joins_before_a_level_and_only_this_machine_joins_a_background_map() {
    let mut front = GateRig::new(4);
    front.set(|settings| settings.admitting = Admitting::Nobody);
    assert_eq!(front.try_join(peer(1), 1), "ignored");
    front.set(|settings| settings.admitting = Admitting::LocalOnly);
    assert_eq!(front.try_join("[::ffff:127.0.0.1]:5".parse().unwrap(), 1), "accepted");
    front.set(|settings| (settings.admitting, settings.lan_only) = (Admitting::Everybody, true));
    assert_eq!(front.try_join("192.168.1.9:5".parse().unwrap(), 1), "accepted");
}

#[test]
fn a_challenge_outlives_rotation_new_settings_and_parallel_requests_but_not_a_minute() {
    let mut front = GateRig::new(4);
    front.now = at_ms(29_999);
    let [first, second, third] = [1, 2, 3].map(|challenge| front.prepare(peer(1), challenge));
    front.set(|settings| {
        *settings = GateSettings { admitting: Admitting::Everybody, ..Default::default() }
    });
    front.now = at_ms(59_999);
    assert_ne!(front.prepare(peer(1), 1).server_challenge, first.server_challenge);
    assert_eq!([second, first].map(|connect| front.connect(peer(1), connect)), ["accepted"; 2]);
    front.now = at_ms(60_000);
    assert_eq!(front.connect(peer(1), third), "BadChallenge");
}

#[test]
fn a_connect_replayed_from_another_address_or_port_fails() {
    let mut front = GateRig::new(4);
    let connect = front.prepare(peer(1), 1);
    assert_eq!([peer(2), port(0)].map(|from| front.connect(from, connect)), ["BadChallenge"; 2]);
    assert_eq!(front.connect(peer(1), Connect { client_challenge: 2, ..connect }), "BadChallenge");
    assert!(front.arrivals().is_empty());
}

#[test]
fn a_repeat_is_accepted_again_a_new_connect_replaces_and_a_late_old_one_does_nothing() {
    let mut front = GateRig::new(4);
    let old_connect = front.prepare(peer(1), 1);
    let old = front.join(peer(1), 1);
    assert_eq!(front.connect(peer(1), old_connect), "accepted");
    let failing = Connect { protocol: 7, ..front.prepare(peer(1), 2) };
    assert_eq!(front.connect(peer(1), failing), "NewProtocol");
    assert!(front.arrivals().is_empty());

    assert_eq!(front.try_join(peer(1), 2), "accepted");
    let [Arrival::Replaced(replaced), Arrival::Join(new)] = &front.arrivals()[..] else { panic!() };
    assert_eq!(*replaced, old.connection);
    front.leave(&old);
    assert_eq!(front.connect(peer(1), old_connect), "BadChallenge");
    for challenge in [old.challenge, new.challenge] {
        front.receive(peer(1), &Forged::header(1, 0, 0x20, 0).field(challenge, 32).seal());
    }
    assert_eq!(front.forwarded(), [new.connection]);
    assert_eq!(front.gates[0].slots_taken(), 1);
}

#[test]
fn a_late_copy_of_a_connect_takes_no_slot_once_its_connection_has_ended() {
    // More leave at once than a small server remembers.
    let mut front = GateRig::new(6000);
    let connects = Vec::from_iter((0..6000).map(|n| front.prepare(peer(n), 1)));
    let joins = Vec::from_iter((0..6000).map(|n| front.join(peer(n), 1)));
    joins.iter().for_each(|join| front.leave(join));
    for late_ms in [0, 59_999, 60_000] {
        front.now = at_ms(late_ms);
        for (n, connect) in (0..).zip(&connects) {
            assert_eq!(front.connect(peer(n), *connect), "BadChallenge");
        }
    }
    assert_eq!(front.gates[0].slots_taken(), 0);
    assert_eq!(front.stats().dropped.get(Dropped::StaleConnect), 2 * 6000);
}

#[test]
fn a_copy_of_a_refused_connect_is_refused_again_and_replaces_nothing() {
    let mut front = GateRig::new(1);
    let holder = front.join(peer(9), 1);
    let refused = front.prepare(peer(1), 1);
    assert_eq!(front.connect(peer(1), refused), "ServerFull");
    front.leave(&holder);
    assert_eq!(front.connect(peer(1), refused), "ServerFull");
    front.join(peer(1), 2);
    assert_eq!(front.connect(peer(1), refused), "ServerFull");
    assert!(front.arrivals().is_empty());
}

#[test]
fn a_client_that_always_picks_the_same_challenge_can_try_again_and_come_back() {
    let mut front = GateRig::new(1);
    let failing = Connect { protocol: 7, ..front.prepare(peer(1), 1) };
    assert_eq!(front.connect(peer(1), failing), "NewProtocol");
    for _ in 0..5 {
        let join = front.join(peer(1), 1);
        front.leave(&join);
        front.flush();
    }
}

#[test]
fn a_reconnect_to_a_full_server_waits_for_its_own_old_slot() {
    let mut front = GateRig::new(1);
    let old = front.join(peer(1), 1);
    assert_eq!([2, 2].map(|challenge| front.try_join(peer(1), challenge)), ["ignored"; 2]);
    assert!(matches!(front.arrivals()[..], [Arrival::Replaced(_)]));
    front.leave(&old);
    let new = front.join(peer(1), 2);
    assert!(new.connection.slot == old.connection.slot && new.connection != old.connection);
}

#[test]
fn slots_go_lowest_first_user_ids_grow_and_shards_fill_evenly() {
    let mut front = GateRig::with_threads(70, 1, 3);
    let joins: Vec<_> = (0..70).map(|n| front.join(peer(n), 1)).collect();
    [67, 1, 4].iter().for_each(|&slot| front.leave(&joins[slot]));
    (100..103).for_each(|n| assert_eq!(front.try_join(peer(n), 1), "accepted"));
    let to_second_shard = front.shards[1].arrivals.try_iter().map(|arrival| match arrival {
        Arrival::Join(join) => (join.connection.slot, join.profile.user_id),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(to_second_shard), [(1, 71), (4, 72), (67, 73)]);
}

#[test]
fn an_id_is_stable_and_a_name_is_made_safe() {
    // The first four bytes of `md5sum` of the key, little-endian, halved.
    assert_eq!(account_of(&CD_KEY.to_ascii_uppercase()), Some(1_289_096_002));
    let mut front = GateRig::new(1);
    let connect = Connect { name: b"a\"\n\xffb", ..front.prepare(peer(1), 1) };
    front.connect(peer(1), connect);
    let [Arrival::Join(join)] = &front.arrivals()[..] else { panic!() };
    assert_eq!((join.profile.name.as_str(), join.profile.account), ("a'\u{fffd}b", 1_289_096_002));
}

#[test]
fn two_thousand_connects_on_four_threads_fill_a_hundred_slots_exactly() {
    let mut front = GateRig::with_threads(100, 4, 2);
    let connects: Vec<_> = (0..2000).map(|n| (peer(n), front.prepare(peer(n), n))).collect();
    let start = std::sync::Barrier::new(4);
    let mut letters: Vec<u8> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(front.gates.iter_mut().zip(connects.chunks(500)).map(
            |(gate, share)| {
                scope.spawn(|| {
                    let mut sent = Sent::default();
                    start.wait();
                    for &(peer, connect) in share.iter() {
                        gate.receive(at_ms(0), &Path::to(peer), &encode(Request::Connect(connect)));
                    }
                    while gate.flush(at_ms(0), &mut sent) {}
                    sent.datagrams.into_iter().map(|(_, reply)| reply[4])
                })
            },
        ));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    letters.sort_unstable();
    assert_eq!(letters, [&[b'9'; 1900][..], &[b'B'; 100]].concat());
    assert_eq!(front.arrivals().len(), 100);
}

#[test]
fn one_address_or_one_ipv6_subscriber_cannot_hold_all_the_slots_unless_trusted() {
    let v6 = |n: u16| format!("[2001:db8::{n:x}]:5").parse().unwrap();
    let v4 = port as fn(u16) -> _;
    let cases = [(100, 64, v4), (32, 24, v6), (17, 16, v4), (16, 15, v4), (4, 3, v6), (2, 1, v4)];
    for (max_players, share, source) in cases {
        let mut front = GateRig::new(max_players);
        let mut verdicts = Vec::new();
        for n in 0..=share {
            front.now += Duration::from_secs(1);
            verdicts.push(front.try_join(source(n), 1));
        }
        assert!(verdicts.pop().unwrap().contains("from your address"));
        assert!(verdicts.iter().all(|verdict| verdict == "accepted"));
        let stranger = front.join(peer(2), 1);
        front.leave(&stranger);
        front.set(|settings| settings.trusted = networks(&["240.0.0.0/30", "2001:db8::/32"]));
        assert_eq!(front.try_join(source(share), 1), "accepted");
    }
}

#[test]
fn loopback_can_fill_a_small_server_but_not_a_larger_one() {
    let cases = [(2, 2, "ServerFull"), (16, 16, "ServerFull"), (17, 16, "from your address")];
    for ip in ["127.0.0.1", "::ffff:127.0.0.1", "::1"] {
        let source = |n: u16| SocketAddr::new(ip.parse().unwrap(), 1000 + n);
        for (max_players, share, refusal) in cases {
            let mut front = GateRig::new(max_players);
            (0..share).for_each(|n| assert_eq!(front.try_join(source(n), 1), "accepted"));
            assert!(front.try_join(source(share), 1).contains(refusal), "{ip}, {max_players}");
        }
    }
}

/// Milliseconds until real clients that all start at once, with default limits, are all in.
fn time_to_admit(peers: impl Iterator<Item = SocketAddr>) -> u64 {
    let mut front = GateRig::new(8192);
    let clients = peers.map(|peer| (peer, Handshake::new(Login::default(), 1)));
    let mut waiting = std::collections::BTreeMap::from_iter(clients);
    let mut packet = Vec::new();
    let finished = (0..).step_by(10).find(|&ms| {
        front.now = at_ms(ms);
        for (peer, client) in &mut waiting {
            if client.poll_transmit(front.now, &mut packet).unwrap() {
                front.receive(*peer, &packet);
            }
        }
        for (peer, reply) in front.flush() {
            if waiting.get_mut(&peer).unwrap().handle_datagram(&reply).unwrap().is_some() {
                waiting.remove(&peer);
            }
        }
        waiting.is_empty()
    });
    finished.unwrap()
}

#[test]
fn default_limits_admit_a_storm_at_once_and_a_household_in_seconds() {
    assert_eq!(time_to_admit((0..5000).map(peer)), 10);
    assert_eq!(time_to_admit((0..32).map(port)), 10);
    assert!((1000..5000).contains(&time_to_admit((0..64).map(port))));
}

#[test]
fn the_global_connect_limit_holds_and_is_not_spent_by_bad_challenges() {
    let mut front = GateRig::new(100);
    front.set(|settings| settings.connects.global = 2.0);
    let stolen = front.prepare(peer(999), 1);
    (0..100).for_each(|n| assert_eq!(front.connect(peer(n), stolen), "BadChallenge"));
    assert_eq!((0..20).filter(|&n| front.try_join(peer(n), 1) == "accepted").count(), 8);
    assert_eq!(front.stats().dropped.get(Dropped::GlobalRate), 12);
}

#[test]
fn the_filter_comes_before_everything_and_can_be_an_allow_list() {
    let mut front = GateRig::new(4);
    let join = front.join(peer(1), 1);
    let packet = Forged::header(1, 0, 0x20, 0).field(join.challenge, 32).seal();
    let notice = b"\xff\xff\xff\xfflBanned by server\n\0";
    front.set(|settings| settings.filter = networks(&["240.0.0.1/32"]));
    assert_eq!([&packet[..], b"?"].map(|datagram| front.ask(peer(1), datagram)), [[notice]; 2]);
    assert!(front.ask(peer(1), notice).is_empty() && front.forwarded().is_empty());
    front.set(|settings| settings.filter_allows = true);
    assert_eq!(front.ask(peer(2), b"?"), [notice]);
    front.receive(peer(1), &packet);
    assert_eq!(front.forwarded(), [join.connection]);
}

#[test]
fn a_set_of_rules_agrees_with_each_rule_and_knows_mapped_addresses() {
    let ip = |text: &str| text.parse::<IpAddr>().unwrap();
    let mut rules: Vec<AddressRule> =
        ["192.0.2.128/25", "::ffff:198.51.100.0/120", "2001:db8::/32"]
            .map(|it| it.parse::<IpNet>().unwrap().into())
            .into();
    rules.extend(AddressRule::new(ip("10.0.3.0"), ip("255.0.255.0")));
    rules.extend((0..50_000).map(|n| AddressRule::from(IpNet::from(peer(n * 2).ip()))));
    let set = AddressSet::from_iter(rules.iter().copied());
    let inside = ["10.9.3.9", "::ffff:192.0.2.200", "198.51.100.7", "2001:db8:1::1", "240.0.1.2"];
    let outside = ["10.9.4.9", "192.0.2.127", "2001:db9::", "::192.0.2.200", "240.0.1.3"];
    for address in inside.iter().chain(&outside) {
        assert_eq!(set.contains(ip(address)), inside.contains(address), "{address}");
        assert_eq!(rules.iter().any(|rule| rule.contains(ip(address))), inside.contains(address));
    }
}
