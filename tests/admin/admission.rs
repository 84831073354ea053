//! The whitelist and reserved slots.

use std::fs;

use headwater::client::{Config, KeyPair, RejectToken};
use headwater_testkit::virtual_match::plain;

use crate::harness::Site;

const NOT_LISTED: &str = "This server takes only the players on its whitelist.";

fn with_key(player: u8) -> Config {
    let mut config = Config::new(format!("player{player}"));
    config.key_pair = Some(KeyPair::from_secret([player; 32]));
    config
}

fn key_of(player: u8) -> String {
    format!("key:{}", KeyPair::from_secret([player; 32]).public())
}

#[test]
fn a_whitelist_admits_by_key_subject_and_address_and_bans_still_hold() {
    let list = format!("{}{}\n[U:1:7]\n", include_str!("../fixtures/whitelist.txt"), key_of(1));
    let config = "sv_whitelist_file guests.txt; maketicket a; sv_ticket_keys issuer.jwks";
    let mut site = Site::with_files(config, &[("guests.txt", list.as_bytes())]);
    let printed = &site.server.process.transcript;
    assert!(
        printed.contains("(guests.txt:6)") && printed.contains("guests.txt: 4, and 1 skipped"),
        "{printed}"
    );
    let mut ann = with_key(3);
    ann.ticket = site.run("maketicket ann@example.org");
    let _guests = [(with_key(1), 2), (ann, 2), (plain("lan"), 5)]
        .map(|(it, host)| site.try_join_as(it, host).unwrap());
    for stranger in [with_key(2), plain("stranger")] {
        assert_eq!(site.try_join_as(stranger, 2).unwrap_err(), NOT_LISTED);
    }
    site.run(&format!("banid 0 {}", key_of(4)));
    assert_eq!(site.try_join_as(with_key(4), 4).unwrap_err(), RejectToken::Banned.sentence());

    fs::write(site.path("cfg/new.txt"), key_of(2)).unwrap();
    fs::rename(site.path("cfg/new.txt"), site.path("cfg/guests.txt")).unwrap();
    site.server.process.expect("Entries in guests.txt: 1");
    site.try_join_as(with_key(2), 2).unwrap();
}

#[test]
fn a_whitelist_that_cannot_be_read_admits_nobody_and_says_so() {
    let mut site = Site::start("sv_whitelist_file gests.txt");
    assert!(site.server.process.transcript.contains("Nobody can join"));
    assert_eq!(site.try_join("A", 2, "").unwrap_err(), NOT_LISTED);
    site.run("sv_whitelist_file \"\"");
    site.join("A", 2);
}

#[test]
fn reserved_slots_go_to_the_listed_and_the_trusted() {
    let config = "sv_reserved_slots 6; sv_reserved_file staff.txt; sv_trusted_addresses 127.0.0.9";
    let site = Site::with_files(config, &[("staff.txt", key_of(1).as_bytes())]);
    let _public = [site.join("A", 2), site.join("B", 3)];
    for late in [with_key(2), plain("late")] {
        assert_eq!(site.try_join_as(late, 4).unwrap_err(), RejectToken::ServerFull.sentence());
    }
    let _staff =
        (site.try_join_as(with_key(1), 4).unwrap(), site.try_join_as(plain("relay"), 9).unwrap());
}

#[test]
fn a_subject_with_a_hash_sign_is_not_cut_short() {
    let config = "sv_whitelist_file guests.txt; maketicket a; sv_ticket_keys issuer.jwks";
    let mut site = Site::with_files(config, &[("guests.txt", b"sub:ann#1234 # sub:ann")]);
    let (mut listed, mut other) = (with_key(1), with_key(2));
    listed.ticket = site.run("maketicket ann#1234");
    other.ticket = site.run("maketicket ann");
    assert_eq!(site.try_join_as(other, 2).unwrap_err(), NOT_LISTED);
    site.try_join_as(listed, 3).unwrap();
}
