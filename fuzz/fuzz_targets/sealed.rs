//! The parsers of sealed connections. A fuzzer cannot forge a tag or a signature, so its input is
//! sealed or signed for it.
#![no_main]

use std::sync::Arc;

use headwater::unstable::server::IssuerKeys;
use headwater_client::{Client, Config, MAX_DATAGRAM_BYTES, Time};
use headwater_fuzz::written;
use headwater_protocol::seal::handshake::{self, Offer, SealedConnect};
use headwater_testkit::gate_rig::{GateRig, START_DATE, peer, server_key};
use headwater_testkit::issuer::Issuer;
use headwater_testkit::sealed_peer::{SealedPeer, login};

headwater_fuzz::target!(run, seeds);

/// The first byte says what the rest is.
fn run(input: &[u8]) {
    let Some((kind, bytes)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    match kind % 7 {
        0 => join(bytes, &[1; 16]),
        1 => join(&login(Issuer::new(1).sign(bytes).as_bytes()), &[1; 16]),
        2 => join(&login(bytes), &[1; 16]),
        3 => join(&login(b""), bytes),
        4 => drop(IssuerKeys::parse(&text)),
        5 => {
            let mut config = Config::new("player");
            config.ticket = Issuer::new(1).sign(bytes);
            drop(Client::new(config));
        }
        _ => {
            let _ = (
                SealedConnect::parse(bytes),
                Offer::parse(bytes),
                handshake::asks_for_offer(bytes),
            );
            answer_a_client(bytes);
        }
    }
}

/// Logs in, and sends `contents` from its own address and from another.
fn join(login: &[u8], contents: &[u8]) {
    let (mut front, keys) = (GateRig::new(2), IssuerKeys::parse(&Issuer::new(1).jwks()).unwrap().0);
    front.set(|settings| settings.issuers = Arc::new(keys));
    let Ok(mut client) = SealedPeer::connect(&mut front, peer(1), 1, login) else { return };
    for from in [1, 1, 2] {
        let datagram = client.seal(contents);
        let replies = front.ask(peer(from), &datagram);
        assert!(
            from == 1 || replies.iter().all(|reply| reply.len() <= datagram.len()),
            "amplified"
        );
    }
    assert!(front.gates[0].slots_taken() <= 1);
}

fn client() -> Client {
    let mut config = Config::new("player");
    config.seed = Some(1);
    Client::new(config)
}

/// As the challenge, and then again as the verdict.
fn answer_a_client(datagram: &[u8]) {
    let mut client = client();
    for _ in 0..2 {
        client.poll_transmit(Time::ZERO, &mut [0; MAX_DATAGRAM_BYTES]);
        client.handle_datagram(Time::ZERO, datagram);
    }
    assert!(client.server_key().is_none());
}

fn seeds() -> Vec<Vec<u8>> {
    let (key, expiry) = (server_key().pair.public(), START_DATE + 60);
    let claims = format!(
        r#"{{"sub":"a","aud":["{key}"],"exp":{expiry},"nbf":1,"jti":"1","cnf":{{"jkt":"x"}}}}"#
    );
    let (mut front, mut request) = (GateRig::new(2), [0; MAX_DATAGRAM_BYTES]);
    let len = client().poll_transmit(Time::ZERO, &mut request).unwrap();
    let offer = front.ask(peer(1), &request[..len]).remove(0);
    let [connect, accept] =
        SealedPeer::connect(&mut front, peer(1), 1, &login(b"")).unwrap().handshake;
    let inputs = [
        (0, login(b"")),
        (1, claims.clone().into()),
        (1, claims.replace("cnf", "own").into()),
        (2, Issuer::new(1).sign(&claims).into()),
        (3, b"\xFF\xFF\xFF\xFFr12345678".to_vec()),
        (3, vec![1; 16]),
        (4, Issuer::new(1).jwks().into()),
        (5, claims.into()),
        (6, offer),
        (6, connect),
        (6, accept),
        (6, written(|out| handshake::write_request(1, out))),
    ];
    inputs.map(|(kind, bytes)| [&[kind][..], &bytes].concat()).into()
}
