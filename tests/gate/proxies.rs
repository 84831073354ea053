//! Clients behind a proxy, which names each in a PROXY protocol v2 header.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use headwater::unstable::server::{AddressRule, AddressSet, Admitting, Arrival, Dropped, Join};
use headwater_protocol::wire::connectionless::{BAN_NOTICE, Connect, Reply, Request};
use headwater_testkit::gate_rig::{GateRig, encode, peer, proxy_header};

const PROXY: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 5000);

fn trusting() -> GateRig {
    let front = GateRig::new(64);
    front.trust_proxy(PROXY);
    front
}

fn only(address: SocketAddr) -> Arc<AddressSet> {
    Arc::new(AddressRule::new(address.ip(), Ipv4Addr::BROADCAST.into()).into_iter().collect())
}

fn challenge_request() -> Vec<u8> {
    encode(Request::Challenge { client_challenge: 1 })
}

fn prepare(front: &mut GateRig, socket: SocketAddr, client: SocketAddr) -> Connect<'static> {
    let replies = front.ask(socket, &proxy_header(client, &challenge_request()));
    let Some(Reply::Challenge { server_challenge, .. }) = Reply::parse(&replies[0]) else {
        panic!("not a bare challenge: {replies:?}");
    };
    Connect { server_challenge, ..front.prepare(peer(999), 1) }
}

/// The join, or the reason of the refusal.
fn connect(
    front: &mut GateRig,
    (socket, client): (SocketAddr, SocketAddr),
    connect: Connect<'_>,
) -> Result<Join, String> {
    let replies = front.ask(socket, &proxy_header(client, &encode(Request::Connect(connect))));
    match (Reply::parse(&replies[0]), front.arrivals().pop()) {
        (Some(Reply::Accept { .. }), Some(Arrival::Join(join))) => Ok(*join),
        (Some(Reply::Reject { reason, .. }), None) => Err(String::from_utf8_lossy(reason).into()),
        other => panic!("not a verdict: {other:?}"),
    }
}

fn join(front: &mut GateRig, client: SocketAddr) -> Result<Join, String> {
    let request = prepare(front, PROXY, client);
    connect(front, (PROXY, client), request)
}

/// A packet that has no challenge in its header, so that only its route decides.
const PACKET: [u8; 16] = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

#[test]
fn clients_of_one_proxy_socket_are_told_apart_and_known_by_their_own_addresses() {
    let mut front = trusting();
    for (claimed, known) in [
        ("203.0.113.7:1", "203.0.113.7:1"),
        ("203.0.113.7:2", "203.0.113.7:2"),
        ("[2001:db8::7]:3", "[2001:db8::7]:3"),
        ("[::ffff:203.0.113.8]:4", "203.0.113.8:4"),
    ] {
        let claimed = claimed.parse().unwrap();
        let joined = join(&mut front, claimed).unwrap();
        assert_eq!(joined.profile.address.to_string(), known);
        assert_eq!(joined.peer.path.peer(), PROXY);
        front.receive(PROXY, &proxy_header(claimed, &PACKET));
        assert_eq!(front.forwarded(), [joined.connection]);
    }
    assert_eq!(front.gates[0].slots_taken(), 4);
}

#[test]
fn a_connection_belongs_to_the_socket_and_the_claimed_address_together() {
    let (mut front, client) = (trusting(), peer(1));
    let other_socket = SocketAddr::new(PROXY.ip(), 5001);
    let request = prepare(&mut front, PROXY, client);
    for wrong in [(other_socket, client), (PROXY, peer(2))] {
        assert!(connect(&mut front, wrong, request).unwrap_err().ends_with("BadChallenge"));
    }
    assert_eq!(front.connect(client, request), "BadChallenge");
    assert_eq!(front.connect(PROXY, request), "BadChallenge");

    let joined = connect(&mut front, (PROXY, client), request).unwrap();
    front.receive(other_socket, &proxy_header(client, &PACKET));
    front.receive(client, &PACKET);
    front.receive(PROXY, &PACKET);
    assert_eq!(front.forwarded(), []);
    assert_eq!(front.stats().dropped.get(Dropped::NotConnected), 3);

    front.leave(&joined);
    front.flush();
    assert_eq!(front.stats().routes.get(), 0);
}

#[test]
fn a_header_is_believed_only_from_a_listed_proxy() {
    let mut front = trusting();
    assert!(front.ask(peer(1), &proxy_header(peer(2), &challenge_request())).is_empty());
    assert_eq!(front.stats().dropped.get(Dropped::UntrustedProxy), 1);

    // A proxy's client cannot name yet another.
    let nested = proxy_header(peer(1), &proxy_header(peer(2), &challenge_request()));
    assert!(front.ask(PROXY, &nested).is_empty());
    // And without a header, the proxy's address is an ordinary client's.
    assert_eq!(front.join(PROXY, 1).profile.address, PROXY);
}

#[test]
fn a_damaged_header_is_dropped_and_options_in_a_whole_one_are_skipped() {
    let mut front = trusting();
    let whole = proxy_header(peer(1), &[]);
    for end in 12..=whole.len() {
        assert!(front.ask(PROXY, &whole[..end]).is_empty());
    }
    assert_eq!(front.stats().dropped.get(Dropped::Malformed), 17);

    let padding_option = [0x04, 0, 2, 0, 0];
    let mut padded = [&whole[..], &padding_option, &challenge_request()].concat();
    padded[15] += padding_option.len() as u8;
    assert_eq!(front.ask(PROXY, &padded).len(), 1);
    let health_check = [&whole[..12], &[0x20, 0, 0, 0], &challenge_request()].concat();
    assert_eq!(front.ask(PROXY, &health_check).len(), 1);
}

#[test]
fn bans_and_limits_go_by_the_claimed_address() {
    let mut front = trusting();
    front.set(|settings| {
        (settings.filter, settings.trusted) = (only(peer(1)), only(PROXY));
        settings.max_clients_per_address = 1;
    });
    let replies = front.ask(PROXY, &proxy_header(peer(1), &challenge_request()));
    assert_eq!(Reply::parse(&replies[0]), Some(BAN_NOTICE));

    join(&mut front, peer(2)).unwrap();
    join(&mut front, peer(3)).unwrap();
    let second = join(&mut front, SocketAddr::new(peer(2).ip(), 9));
    assert_eq!(second.unwrap_err(), "Too many players are connected from your address.");

    front.set(|settings| settings.lan_only = true);
    assert!(join(&mut front, peer(4)).unwrap_err().ends_with("LANRestrict"));
}

#[test]
fn a_claimed_address_is_never_this_machine() {
    let mut front = trusting();
    front.set(|settings| settings.admitting = Admitting::LocalOnly);
    assert!(join(&mut front, PROXY).unwrap_err().contains("background map"));
    assert_eq!(front.try_join(PROXY, 1), "accepted");
}
