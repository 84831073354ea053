use std::sync::Arc;
use std::time::Duration;

use headwater::client::KeyPair;
use headwater::unstable::server::IssuerKeys;
use headwater_testkit::gate_rig::{GateRig, START_DATE, peer, server_key};
use headwater_testkit::issuer::Issuer;
use headwater_testkit::sealed_peer::{SealedPeer, login};
use serde_json::{Value, json};

use crate::admission::{confirm, join, late_refusal};

const OTHER_PLAYER: &str = "The ticket belongs to another player.";

fn demanding() -> GateRig {
    let (front, keys) = (GateRig::new(16), IssuerKeys::parse(&Issuer::new(1).jwks()).unwrap().0);
    front.set(|settings| (settings.requires_ticket, settings.issuers) = (true, Arc::new(keys)));
    front
}

/// Good claims, with these changed. A null removes one.
fn claims(changes: Value) -> String {
    let aud = server_key().pair.public().to_string();
    let mut claims = json!({"sub": "ann", "aud": aud, "exp": START_DATE + 600, "jti": "1"});
    let all = claims.as_object_mut().unwrap();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    claims.to_string()
}

fn ticket(changes: Value) -> String {
    Issuer::new(1).sign(claims(changes))
}

fn key_of(player: u8) -> String {
    KeyPair::from_secret([player; 32]).public().to_string()
}

#[test]
fn each_bad_ticket_has_a_refusal_of_its_own() {
    const UNSIGNED: &str = "The ticket is not signed by anybody that this server trusts.";
    const LACKING: &str = "The ticket lacks a valid sub, jti or exp claim.";
    let (good, other) = (ticket(json!({})), ticket(json!({"sub": "bob"})));
    let spliced =
        format!("{}.{}", other.rsplit_once('.').unwrap().0, good.rsplit_once('.').unwrap().1);
    let signed_as = |header| Issuer::new(1).sign_as(header, claims(json!({})));
    let mut front = demanding();
    for (from, (ticket, refusal)) in (1..).zip([
        (String::new(), "This server takes only players with a ticket."),
        ("nonsense".to_owned(), UNSIGNED),
        (Issuer::new(2).sign(claims(json!({}))), UNSIGNED),
        (spliced, UNSIGNED),
        (signed_as(r#"{"alg":"none"}"#).rsplit_once('.').unwrap().0.to_owned() + ".", UNSIGNED),
        (signed_as(r#"{"alg":"HS256"}"#), UNSIGNED),
        (ticket(json!({"exp": START_DATE})), "The ticket has expired."),
        (ticket(json!({"exp": -1})), "The ticket has expired."),
        (
            ticket(json!({"exp": START_DATE * 1000})),
            "The ticket lasts longer than the 24 hours that this server allows.",
        ),
        (ticket(json!({"nbf": START_DATE + 300})), "The ticket is not valid yet."),
        (ticket(json!({"aud": key_of(5)})), "The ticket is for another server."),
        (ticket(json!({"aud": null})), "The ticket is for another server."),
        (ticket(json!({"cnf": {"jwk": {"x": key_of(5)}}})), OTHER_PLAYER),
        (ticket(json!({"cnf": {"kid": "unknown"}})), OTHER_PLAYER),
        (ticket(json!({"exp": null})), LACKING),
        (ticket(json!({"exp": "never"})), LACKING),
        (ticket(json!({"jti": null})), LACKING),
        (ticket(json!({"sub": "x".repeat(129)})), LACKING),
    ]) {
        assert_eq!(join(&mut front, from, 1, &ticket).err().unwrap(), refusal, "case {from}");
    }
    assert_eq!(front.try_join(peer(99), 1), "This server takes only players with a ticket.");
    assert_eq!(front.gates[0].slots_taken(), 0);
}

#[test]
fn the_game_gets_the_key_the_subject_and_the_claims() {
    let changes = json!({"aud": [key_of(9), server_key().pair.public().to_string()], "rank": 7});
    let profile = join(&mut demanding(), 1, 3, &ticket(changes)).unwrap().1.profile;
    assert_eq!(
        (profile.key.unwrap().to_string(), profile.subject.unwrap()),
        (key_of(3), "ann".into())
    );
    assert_eq!(profile.claims.unwrap().parse::<Value>().unwrap()["rank"], 7);
}

#[test]
fn a_ticket_is_bound_to_the_first_key_that_proves_itself_until_it_expires() {
    let (mut front, ticket) = (demanding(), ticket(json!({})));
    let mut slow = SealedPeer::connect(&mut front, peer(1), 1, &login(ticket.as_bytes())).unwrap();
    let (_, first) = join(&mut front, 2, 2, &ticket).unwrap();
    assert!(confirm(&mut front, 1, &mut slow).is_empty());
    assert_eq!(late_refusal(&mut front, 1, &mut slow), OTHER_PLAYER);

    front.leave(&first);
    front.now += Duration::from_secs(599);
    assert_eq!(join(&mut front, 3, 3, &ticket).err().unwrap(), OTHER_PLAYER);
    join(&mut front, 4, 2, &ticket).unwrap();
    front.now += Duration::from_secs(1);
    assert_eq!(join(&mut front, 5, 2, &ticket).err().unwrap(), "The ticket has expired.");
}

#[test]
fn cnf_binds_a_ticket_before_any_use() {
    let ticket = ticket(json!({"cnf": {"jwk": {"kty": "OKP", "crv": "X25519", "x": key_of(2)}}}));
    assert_eq!(join(&mut demanding(), 1, 1, &ticket).err().unwrap(), OTHER_PLAYER);
    assert!(join(&mut demanding(), 1, 2, &ticket).is_ok());
}

#[test]
fn a_key_file_says_what_of_it_cannot_be_used() {
    let read = |text: &str| {
        IssuerKeys::parse(text).map(|(keys, left_out)| (keys.count(), left_out.concat()))
    };
    let good: Value = Issuer::new(1).jwks().parse().unwrap();
    let (good, mut secret) = (&good["keys"][0], good["keys"][0].clone());
    secret["d"] = "AAAA".into();
    assert_eq!(read(&good.to_string()), Ok((1, String::new())));
    let (count, notes) =
        read(&json!({"keys": [{"kty": "oct", "k": "AAAA"}, good, secret]}).to_string()).unwrap();
    assert!(
        count == 1
            && notes.contains("key 1 is left out: only")
            && notes.contains("key 3 is left out: it has its secret")
    );
    assert!(read("-----BEGIN PUBLIC KEY-----").unwrap_err().starts_with("it is not JSON"));
    assert!(read("{}").is_err() && read(&json!({"keys": vec![good; 17]}).to_string()).is_err());
}
