//! Who gets in, and who is thrown out.

use std::net::UdpSocket;

use headwater::client::RejectToken;
use headwater_testkit::process::{TIMEOUT, eventually};

use crate::harness::{Site, loopback};

const NOTICE: &[u8] = b"\xff\xff\xff\xfflBanned by server\n\0";

/// Whether a query from 127.0.0.`host` is answered by the ban notice.
fn is_filtered(site: &Site, host: u8) -> bool {
    let socket = UdpSocket::bind(loopback(host)).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    socket.send_to(b"\xff\xff\xff\xffTSource Engine Query\0", site.address()).unwrap();
    let mut reply = [0; 64];
    let length = socket.recv(&mut reply).unwrap();
    &reply[..length] == NOTICE
}

#[test]
fn a_banned_id_stays_unless_kicked_and_cannot_return_from_anywhere() {
    let mut site = Site::start("log on; sv_logbans 1");
    let mallory = site.join("Mallory", 2);
    let (user_id, id) = site.ids_of(&mallory);
    let answer = site.run(&format!("banid 30 {user_id}"));
    let key = answer.split(' ').find(|word| word.starts_with("key:")).unwrap();
    assert!(
        answer.starts_with(&format!(
            "Banned {id} for 30.00 minutes\nBanned {key} for 30.00 minutes\n"
        ))
    );
    site.run(&format!("removeid {key}"));
    assert!(site.run("wait 5; status").contains("Mallory"));

    site.run(&format!("banid 0 \"{id}\" kick"));
    assert!(mallory.dropped().contains("banned"));
    site.server.process.expect(&format!(
        r#"Banid: "Mallory<{user_id}><{id}><Unassigned>" was kicked and banned "permanently" by "Console""#
    ));
    assert_eq!(site.run("listid"), format!("ID filter list: 1 entry\n1 {id} : permanent\n"));
    assert_eq!(site.try_join("Mallory", 3, "").unwrap_err(), RejectToken::Banned.sentence());
    site.join("Alice", 2);

    site.run(&format!("removeid {id}"));
    let back = site.join("Mallory", 3);
    assert_eq!(site.ids_of(&back).1, id);
}

#[test]
fn an_address_ban_drops_its_players_and_answers_with_the_notice() {
    let mut site = Site::start("");
    let (inside, _outside) = (site.join("Inside", 9), site.join("Outside", 12));
    site.run("addip 0 127.0.0.8/30");
    assert_eq!([7, 8, 11, 12].map(|host| is_filtered(&site, host)), [false, true, true, false]);
    assert!(inside.dropped().contains("banned"));
    assert!(site.run_until("status", "1 humans").contains("Outside"));

    site.run("removeip 1; addip 0 127.0.*");
    assert!(is_filtered(&site, 200));
    site.run("removeip 127.0.0.0/16");
    assert!(!is_filtered(&site, 200));
}

#[test]
fn timed_bans_end() {
    let mut site = Site::start("");
    let lists = site.run("banid 0.005 [U:1:6]; addip 0.005 127.0.0.2; listid; listip");
    assert!(
        lists.contains("1 [U:1:6] : 0.005 min\n") && lists.contains("1 127.0.0.2 : 0.005 min\n")
    );
    site.run_until("listid; listip", "ID filter list: empty\nIP filter list: empty\n");
    eventually("the gate hears it", || (!is_filtered(&site, 2)).then_some(()));
}

#[test]
fn sv_filterban_0_admits_only_the_listed() {
    let mut site = Site::start("");
    let (_guest, stranger) = (site.join("Guest", 2), site.join("Stranger", 3));
    site.run("sv_filterban 0; addip 0 127.0.0.2");
    assert_eq!([2, 3].map(|host| is_filtered(&site, host)), [false, true]);
    stranger.dropped();
    assert!(site.run_until("status", "1 humans").contains("Guest"));
}

#[test]
fn the_join_password_and_the_slots_per_address_follow_their_cvars() {
    let mut site = Site::start("sv_password friends; sv_max_clients_per_address 1");
    assert_eq!(site.try_join("A", 2, "foes").unwrap_err(), RejectToken::BadPassword.sentence());
    let _first = site.try_join("A", 2, "friends").unwrap();
    site.run("sv_password none");
    assert!(site.try_join("B", 2, "").is_err());
    site.run("sv_trusted_addresses 10.0.0.0/8, 127.0.0.2");
    site.join("B", 2);
}

#[test]
fn nonsense_is_refused_by_cause_and_bans_nobody() {
    let mut site = Site::start("");
    for (command, cause) in [
        ("banid 0", "Usage: banid MINUTES PLAYER [kick]"),
        ("banid -1 [U:1:1]", "not a number of minutes"),
        ("banid nan [U:1:1]", "not a number of minutes"),
        ("addip 1e300 192.0.2.1", "not a number of minutes"),
        ("banid 0 77", "userid \"77\" not found"),
        ("addip 0 192.0.2.256", "not an address"),
        ("addip 192.0.2.1 5", "not a number of minutes"),
        ("removeid 0", "no entry 0"),
        ("removeip 192.0.2.1", "not in the IP filter list"),
        ("sv_trusted_addresses everybody", "neither an address nor a block"),
    ] {
        let answer = site.run(command);
        assert!(answer.contains(cause), "{command}: {answer}");
    }
    assert_eq!(site.run("listid; listip"), "ID filter list: empty\nIP filter list: empty\n");
}

#[test]
fn a_target_that_is_half_used_is_named_with_its_line_and_a_range_shows_its_prefix() {
    let mut site = Site::start(
        "addip 0 192.0.2.7 /24\nbanid 0 [U:1:7] [U:1:8]\naddip 0 10.1.0.0 spam\nremoveid 1 2",
    );
    let printed = site.server.process.transcript.clone();
    let warnings = Vec::from_iter(printed.lines().filter(|line| line.contains("(cfg/server.cfg:")));
    assert_eq!(warnings.len(), 3, "{printed}");
    for (warning, (word, line)) in warnings.iter().zip([("/24", 1), ("[U:1:8]", 2), ("\"2\"", 4)]) {
        assert!(warning.contains(word) && warning.ends_with(&format!(":{line})")), "{warning}");
    }
    assert!(site.run("listip").ends_with("1 192.0.2.7 : permanent\n2 10.1.0.0/16 : permanent\n"));
}
