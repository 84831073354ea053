//! What a handshake may change, and when.

use std::time::Duration;

use headwater::unstable::server::{Arrival, Dropped, Join};
use headwater_protocol::seal::envelope::Control;
use headwater_protocol::seal::handshake::write_request;
use headwater_testkit::gate_rig::{GateRig, peer};
use headwater_testkit::sealed_peer::{SealedPeer, login};

pub const PACKET: [u8; 16] = [1; 16];

/// Sends the first sealed datagram. Returns what the shards are told.
pub fn confirm(front: &mut GateRig, from: u32, client: &mut SealedPeer) -> Vec<Arrival> {
    front.ask(peer(from), &client.seal(&PACKET));
    front.arrivals()
}

pub fn join(
    front: &mut GateRig,
    from: u32,
    player: u8,
    ticket: &str,
) -> Result<(SealedPeer, Join), String> {
    let mut client = SealedPeer::connect(front, peer(from), player, &login(ticket.as_bytes()))?;
    match confirm(front, from, &mut client).pop() {
        Some(Arrival::Join(join)) => Ok((client, *join)),
        other => panic!("no join: {other:?}"),
    }
}

/// What a client is told in answer to its next datagram.
pub fn late_refusal(front: &mut GateRig, from: u32, client: &mut SealedPeer) -> String {
    let answer = front.ask(peer(from), &client.seal(&PACKET)).pop().unwrap();
    let Some(Control::Refusal(reason)) =
        client.open(&answer).and_then(|it| Control::parse(it.leak()))
    else {
        panic!("no refusal")
    };
    String::from_utf8_lossy(reason).into()
}

#[test]
fn only_a_request_as_long_as_the_reply_gets_the_key() {
    let (mut front, mut request) = (GateRig::new(4), Vec::new());
    write_request(7, &mut request);
    assert_eq!(front.ask(peer(1), &request)[0].len(), request.len());
    assert_eq!(front.ask(peer(1), &request[..request.len() - 1])[0].len(), 28);
}

#[test]
fn a_connect_takes_nothing_and_a_copy_of_it_evicts_nobody() {
    let mut front = GateRig::new(4);
    let mut client = SealedPeer::connect(&mut front, peer(1), 1, &login(b"")).unwrap();
    let [connect, accept] = client.handshake.clone();
    assert_eq!(front.ask(peer(1), &connect), std::slice::from_ref(&accept));
    assert_eq!((front.gates[0].slots_taken(), front.arrivals().len()), (0, 0));
    assert!(matches!(confirm(&mut front, 1, &mut client)[..], [Arrival::Join(_)]));

    // Once its answer is forgotten, the copy starts a handshake that nobody can finish.
    front.now += Duration::from_secs(21);
    let again = front.ask(peer(1), &connect).pop().unwrap();
    assert!(again != accept && again[4] == b'S');
    assert_eq!((front.gates[0].slots_taken(), front.arrivals().len()), (1, 0));
    front.receive(peer(1), &client.seal(&PACKET));
    assert_eq!(front.forwarded().len(), 1);
}

#[test]
fn a_first_datagram_that_was_held_back_does_not_evict_a_newer_connection() {
    let mut front = GateRig::new(4);
    let mut old = SealedPeer::connect(&mut front, peer(1), 1, &login(b"")).unwrap();
    let (mut new, joined) = join(&mut front, 2, 1, "").unwrap();
    assert!(confirm(&mut front, 1, &mut old).is_empty());
    assert!(confirm(&mut front, 2, &mut new).is_empty());
    assert_eq!(front.forwarded(), [joined.connection]);
}

#[test]
fn on_a_full_server_the_ghosts_slot_goes_to_its_own_key_and_to_no_other() {
    let mut front = GateRig::new(2);
    let (_, bystander) = join(&mut front, 1, 1, "").unwrap();
    let (mut ghost, old) = join(&mut front, 2, 2, "").unwrap();
    // Not even from the ghost's own address.
    assert!(join(&mut front, 2, 3, "").err().unwrap().ends_with("ServerFull"));

    let mut again = SealedPeer::connect(&mut front, peer(4), 2, &login(b"")).unwrap();
    assert!(front.arrivals().is_empty());
    assert!(
        matches!(confirm(&mut front, 4, &mut again)[..], [Arrival::Superseded(it)] if it == old.connection)
    );
    front.receive(peer(2), &ghost.seal(&PACKET));
    assert_eq!(front.forwarded(), []);

    front.leave(&old);
    assert_eq!(front.try_join(peer(5), 1), "ServerFull");
    let [Arrival::Join(new)] = &front.arrivals()[..] else { panic!("no join") };
    assert_eq!((new.connection.slot, new.profile.key), (old.connection.slot, old.profile.key));
    assert!(new.profile.key != bystander.profile.key && new.profile.user_id != old.profile.user_id);
}

#[test]
fn one_who_was_accepted_but_is_too_late_for_the_last_slot_is_told() {
    let mut front = GateRig::new(1);
    let mut late = SealedPeer::connect(&mut front, peer(1), 1, &login(b"")).unwrap();
    join(&mut front, 2, 2, "").unwrap();
    assert!(confirm(&mut front, 1, &mut late).is_empty());
    assert!(late_refusal(&mut front, 1, &mut late).ends_with("ServerFull"));
    assert!(front.ask(peer(9), &late.seal(&PACKET)).is_empty());
}

#[test]
fn forgeries_and_replays_spend_nothing_of_a_players_budget_and_its_own_flood_ends_it() {
    let mut front = GateRig::new(4);
    let (mut client, joined) = join(&mut front, 1, 1, "").unwrap();
    let genuine = client.seal(&PACKET);
    let mut forged = genuine.clone();
    forged[4] += 1;
    for _ in 0..10_000 {
        front.receive(peer(1), &genuine);
        front.receive(peer(1), &forged);
    }
    front.receive(peer(1), &client.seal(&PACKET));
    assert_eq!((front.forwarded().len(), front.arrivals().len()), (2, 0));
    let dropped = [Dropped::Forged, Dropped::Replayed].map(|it| front.stats().dropped.get(it));
    assert_eq!(dropped, [10_000, 9_999]);

    (0..10_000).for_each(|_| front.receive(peer(1), &client.seal(&PACKET)));
    assert!(matches!(front.arrivals()[..], [Arrival::Flooded(it)] if it == joined.connection));
}

#[test]
fn curve_work_waits_in_a_bounded_queue_behind_the_challenge_and_the_limits() {
    let mut front = GateRig::new(4);
    let [connect, _] = SealedPeer::connect(&mut front, peer(1), 1, &login(b"")).unwrap().handshake;
    let count = |front: &GateRig, reason| front.stats().dropped.get(reason);
    assert_eq!(front.ask(peer(2), &connect)[0][4], b'9');
    (0..100).for_each(|_| front.receive(peer(1), &connect));
    assert_eq!(count(&front, Dropped::AddressRate), 100 - 31);
    front.flush();

    front.set(|settings| settings.connects.per_address = 0.0);
    (0..10_000).for_each(|_| front.receive(peer(1), &connect));
    assert_eq!(count(&front, Dropped::HandshakesBusy), 10_000 - 8192);
}
