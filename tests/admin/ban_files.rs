//! `exec`, then `writeid` and `writeip`, as nearly every `server.cfg` ends.

use std::fs;

use headwater_testkit::data::shared_data;

use crate::harness::{Site, undated};

const LOAD_AND_SAVE: &str = "exec banned_user.cfg; exec banned_ip.cfg; writeid; writeip";

#[test]
fn real_ban_files_survive_and_take_new_bans() {
    let Some(data) = shared_data() else { return };
    let real = |name| fs::read_to_string(data.join("cfg").join(name)).unwrap();
    let addresses = real("tf2-ff2.banned_ip.cfg");
    for (file, listed) in [
        ("tf2-community.banned_user.cfg", "20 entries\n1 [U:1:1000001111] : permanent\n"),
        ("gmod-darkrp.banned_user.cfg", "1 entry\n1 [U:1:1998000003] : permanent\n"),
    ] {
        let ids = real(file);
        let files = [("banned_user.cfg", ids.as_bytes()), ("banned_ip.cfg", addresses.as_bytes())];
        let mut site = Site::with_files(LOAD_AND_SAVE, &files);
        site.run("changelevel plains");
        assert!(site.run("listid").starts_with(&format!("ID filter list: {listed}")));
        assert_eq!(site.run("listip"), "IP filter list: 1 entry\n1 203.0.113.57 : permanent\n");
        assert_eq!(site.read("cfg/banned_user.cfg"), ids);
        assert_eq!(site.read("cfg/banned_ip.cfg"), addresses);

        site.run("banid 0 STEAM_0:1:3; banid 5 [U:1:8]; addip 0 192.0.2.*; writeid; writeip");
        assert_eq!(
            undated(&site.read("cfg/banned_user.cfg")),
            format!("{ids}banid 0 [U:1:7] // DATE\n")
        );
        assert_eq!(
            undated(&site.read("cfg/banned_ip.cfg")),
            "addip 0 203.0.113.57\naddip 0 192.0.2.0 // DATE\n"
        );
    }
}

#[test]
fn a_line_that_cannot_be_parsed_is_named_and_kept() {
    let before = "banid 0 [U:1:1]\nbanid 0 STEAM_ID_PENDING\nbanid ever [U:1:2]\nbanid 0 [U:1:3]\n";
    let mut site = Site::with_files(LOAD_AND_SAVE, &[("banned_user.cfg", before.as_bytes())]);
    let printed = &site.server.process.transcript;
    assert!(printed.contains("banned_user.cfg:2") && printed.contains("banned_user.cfg:3"));
    site.run("removeid 1; removeid 1; writeid");
    assert_eq!(site.read("cfg/banned_user.cfg"), "banid 0 STEAM_ID_PENDING\nbanid ever [U:1:2]\n");
}

#[test]
fn writing_without_exec_keeps_the_bans_of_a_file_from_notepad() {
    let text = "\u{feff}// Jörg\r\nbanid 0 [U:1:1]".encode_utf16();
    let notepad: Vec<u8> = text.flat_map(u16::to_le_bytes).collect();
    let site = Site::with_files("banid 0 [U:1:2]; writeid", &[("Banned_User.cfg", &notepad)]);
    assert_eq!(site.read("cfg/Banned_User.cfg"), "// Jörg\nbanid 0 [U:1:1]\nbanid 0 [U:1:2]\n");
}

#[test]
fn a_write_that_fails_says_why_and_changes_nothing() {
    let before = "banid 0 [U:1:1]\n";
    let mut site = Site::with_files(LOAD_AND_SAVE, &[("banned_user.cfg", before.as_bytes())]);
    site.limit_file_size(Some(4));
    let answer = site.run("removeid 1; banid 0 [U:1:2]; writeid");
    assert!(answer.contains("cfg/banned_user.cfg is unchanged: File too large"), "{answer}");
    assert_eq!(site.read("cfg/banned_user.cfg"), before);
    assert_eq!(site.list("cfg"), ["banned_ip.cfg", "banned_user.cfg", "server.cfg"]);

    site.limit_file_size(None);
    site.run("writeid");
    assert_eq!(undated(&site.read("cfg/banned_user.cfg")), "banid 0 [U:1:2] // DATE\n");
}

#[test]
fn a_file_that_could_not_be_read_again_is_not_written_and_the_new_ban_still_lasts() {
    let line = |n| format!("banid 0 [U:1:{}] // {}\n", 100_000 + n, "x".repeat(103));
    let before: String = (0..65_536).map(line).collect();
    assert_eq!(before.len(), 8 << 20);
    let mut site = Site::with_files(LOAD_AND_SAVE, &[("banned_user.cfg", before.as_bytes())]);
    assert!(site.run("banid 0 [U:1:7]; writeid").contains("could not be read again"));
    assert!(site.crash_and_restart().run("listid").starts_with("ID filter list: 65537 entries"));
}

#[test]
fn what_a_killed_writer_has_left_goes_at_the_next_write() {
    let mut site = Site::with_files("", &[(".tmpA1b2C3", b"banid 0 [U:"), (".tmp-notes", b"")]);
    site.run("banid 0 [U:1:7]; writeid");
    assert_eq!(
        site.list("cfg"),
        [".tmp-notes", "banned_user.cfg", "bans_and_mutes.txt", "server.cfg"]
    );
}
