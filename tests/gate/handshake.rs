//! The handshake's bytes, and the client's side of it.

use headwater_client::HandshakeError;
use headwater_client::unstable::{Handshake, Login};
use headwater_protocol::wire::connectionless::{Credential, RejectToken, Request};
use headwater_testkit::bytes::{at_ms, captured, hex};
use headwater_testkit::gate_rig::{CD_KEY, GateRig, encode, peer};

const CHALLENGE_REPLY: &str = "ffffffff 41 33494f5a 34120000 ddccbbaa 02000000 30303030303000";

fn handshake() -> Handshake {
    let (name, password, version) = ("Al".into(), "pw".into(), "7".into());
    let key = 0x0123_4567_89ab_cdef_0123_4567_89ab_cdef;
    Handshake::new(Login { name, password, version, key }, 0xAABB_CCDD)
}

fn transmit(handshake: &mut Handshake, ms: u64) -> Vec<u8> {
    let mut packet = Vec::new();
    handshake.poll_transmit(at_ms(ms), &mut packet).unwrap();
    packet
}

#[test]
fn all_four_packets_and_a_reject_match_the_protocol_byte_for_byte() {
    let (mut front, mut client) = (GateRig::new(1), handshake());
    let request = transmit(&mut client, 0);
    assert_eq!(request, hex("ffffffff 71 ddccbbaa 3030303030303030303000"));

    let challenge = front.ask(peer(1), &request).remove(0);
    let ours = &challenge[9..13];
    let expected = [&hex("ffffffff 41 33494f5a"), ours, &hex("ddccbbaa 02000000 30303030303000")];
    assert_eq!(challenge, expected.concat());
    assert_eq!(client.handle_datagram(&challenge), Ok(None));

    let connect = transmit(&mut client, 0);
    let head = hex("ffffffff 6b 18000000 02000000");
    assert_eq!(connect, [&head, ours, b"\xdd\xcc\xbb\xaaAl\0pw\x007\0", CD_KEY, b"\0"].concat());

    let reject = front.ask(peer(2), &connect).remove(0);
    assert_eq!(reject, b"\xff\xff\xff\xff9\xdd\xcc\xbb\xaa#GameUI_ServerRejectBadChallenge\0");

    let accept = front.ask(peer(1), &connect).remove(0);
    assert_eq!(accept, hex("ffffffff 42 ddccbbaa 3030303030303030303000"));
    assert_eq!(client.handle_datagram(&accept).unwrap().unwrap().to_le_bytes(), ours);
}

#[test]
fn an_outside_clients_requests_parse_and_its_steam_ticket_is_refused_in_words() {
    let Some(datagrams) = captured("ley_client_datagrams.hex") else { return };
    let client_challenge = 0x0B5B_1842;
    assert_eq!(Request::parse(&datagrams[0]), Some(Request::Challenge { client_challenge }));
    let Some(Request::Connect(mut connect)) = Request::parse(&datagrams[1]) else { panic!() };
    assert_eq!((connect.protocol, connect.server_challenge), (24, 0x1234));
    assert_eq!((connect.name, connect.version), (&b"leysourceengineclient"[..], &b"2000"[..]));
    assert!(matches!(connect.credential, Credential::Steam(ticket) if ticket.len() == 242));
    assert!(datagrams[1].starts_with(&encode(Request::Connect(connect))));

    let mut front = GateRig::new(1);
    connect.server_challenge = front.prepare(peer(1), client_challenge).server_challenge;
    assert!(front.connect(peer(1), connect).contains("cannot validate Steam tickets"));
}

#[test]
fn the_client_resends_with_backoff_and_then_gives_up() {
    let (mut client, mut sent_at) = (handshake(), Vec::new());
    let gave_up = (0..60_000).find_map(|ms| {
        let sent = client.poll_transmit(at_ms(ms), &mut Vec::new());
        sent_at.extend((sent == Ok(true)).then_some(ms));
        Some((ms, sent.err()?))
    });
    assert_eq!((&sent_at[..5], sent_at.len()), (&[0, 250, 750, 1750, 2750][..], 15));
    assert_eq!(gave_up, Some((13_750, HandshakeError::NoAnswer)));
}

#[test]
fn the_client_ignores_answers_that_are_not_for_it() {
    let mut client = handshake();
    for stray in [
        &CHALLENGE_REPLY.replace("ddccbbaa", "00000000"),
        "ffffffff 42 ddccbbaa 00",
        "ffffffff 39 00000000 6e6f00",
        "ffffffff 41 01020304",
        "01000000 00000000",
    ] {
        assert_eq!(client.handle_datagram(&hex(stray)), Ok(None), "{stray}");
        assert!(!client.is_challenged());
    }
}

#[test]
fn the_client_says_in_plain_words_why_it_did_not_get_in() {
    let verdict = |reply: &[u8]| handshake().handle_datagram(reply).unwrap_err();
    let reject =
        |reason: &str| verdict(&[&hex("ffffffff 39 ddccbbaa"), reason.as_bytes(), b"\0"].concat());
    assert_eq!(reject("#GameUI_ServerRejectServerFull").to_string(), "The server is full.");
    assert_eq!(reject("go\x1b[2J away\n").to_string(), "go[2J away");
    let banned = HandshakeError::Rejected(RejectToken::Banned);
    assert_eq!(verdict(b"\xff\xff\xff\xfflBanned by server\n\0"), banned);
    let altered = |from, to| verdict(&hex(&CHALLENGE_REPLY.replace(from, to)));
    assert_eq!(altered("33494f5a", "00000000"), HandshakeError::ForeignServer);
    assert_eq!(altered("02000000", "03000000"), HandshakeError::NeedsSteam);

    let mut wordy = Handshake::new(Login { password: "x".repeat(256), ..Login::default() }, 1);
    let sent = wordy.poll_transmit(at_ms(0), &mut Vec::new());
    assert_eq!(sent, Err(HandshakeError::Unsendable("password")));
}
