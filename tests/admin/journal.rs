//! Bans and mutes that outlast the process.

use headwater::client::RejectToken;

use crate::harness::{Site, undated};

const FILE: &str = "cfg/bans_and_mutes.txt";
const FORMAT_1: &str = include_str!("../fixtures/bans_and_mutes.txt");

#[test]
fn bans_and_mutes_survive_a_crash_with_their_notes() {
    let mut site = Site::start("exec banned_user.cfg; addip 5 192.0.2.9");
    let players = [site.join("Cheat", 2), site.join("Loud", 3), site.join("Thief", 4)];
    let [cheat, loud, thief] = players.each_ref().map(|player| site.ids_of(player).1);
    site.run(r#"banid 60 cheat kick "aim; quit // bot"; mute loud 60; banid 0 thief kick theft"#);
    site.run("addip 60 10.0.0.0/8; addip 60 10.0.0.5; removeip 10.0.0.5");
    assert_eq!(site.server.metric("headwater_bans_total"), 4.0);
    assert!(!site.read(FILE).contains("192.0.2.9"), "a config holds that one");

    let mut site = site.crash_and_restart();
    let listed = undated(&site.run("listbans"));
    let row = |start: String| listed.lines().find(|row| row.starts_with(&start)).expect(&listed);
    assert!(row(format!("ban {cheat} : ")).ends_with(" min // DATE \"Cheat\": aim; quit // bot"));
    let minutes: f64 = row(format!("mute {loud} : ")).split(' ').nth(3).unwrap().parse().unwrap();
    assert!((55.0..60.02).contains(&minutes), "{minutes}");
    assert!(listed.contains("ban 10.0.0.0/8") && !listed.contains("10.0.0.5"));
    assert_eq!(site.try_join("Cheat", 5, "").unwrap_err(), RejectToken::Banned.sentence());
    let loud = site.join("Loud", 3);
    loud.command("say hello");
    loud.reads("You are muted.");

    // A permanent ban moves to srcds's file, with its note as a comment.
    site.run("writeid");
    assert!(
        undated(&site.read("cfg/banned_user.cfg"))
            .starts_with(&format!("banid 0 {thief} // DATE \"Thief\": theft\n"))
    );
    assert!(site.read(FILE).contains("Thief"), "no config has loaded it yet");
    site.run("exec banned_user.cfg");
    assert!(!site.read(FILE).contains("Thief"));
    let mut site = site.crash_and_restart();
    assert!(site.run("listbans theft").starts_with(&format!("ban {thief} : permanent // ")));
}

#[test]
fn format_1_opens_and_lines_that_are_not_ours_stay() {
    let text = format!("\u{feff}{FORMAT_1}ban nobody permanent\n").replace('\n', "\r\n");
    let mut site = Site::with_files("", &[("bans_and_mutes.txt", text.as_bytes())]);
    assert!(site.server.process.transcript.contains("\"nobody\" (cfg/bans_and_mutes.txt:6)"));
    let listed = site.run("listbans");
    assert!(listed.starts_with("ban [U:1:7] : ") && listed.ends_with(
        " min // 2026-12-25 \"Ann\": aimbot\nban 192.0.2.0/24 : permanent // 2026-12-25: floods\n\
         mute sub:cy%20d : permanent // 2026-12-25 \"Cy\"\n3 listed\n"
    ), "{listed}");

    // Another server in the same directory has added one meanwhile.
    std::fs::write(site.path(FILE), text + "ban [U:1:9] permanent\n").unwrap();
    site.run("removeid [U:1:7]; unmute sub:cy%20d");
    let kept = "ban 192.0.2.0/24 permanent // 2026-12-25: floods\nban nobody permanent\nban [U:1:9] permanent\n";
    assert_eq!(site.read(FILE), format!("headwater-bans-and-mutes 1\n{kept}"));
}

#[test]
fn a_later_format_is_neither_misread_nor_overwritten() {
    let later = FORMAT_1.replace("mutes 1", "mutes 2");
    let mut site = Site::with_files("", &[("bans_and_mutes.txt", later.as_bytes())]);
    assert!(
        site.server
            .process
            .transcript
            .contains("no ban or mute of cfg/bans_and_mutes.txt is loaded")
    );
    site.run("banid 5 [U:1:1]");
    site.server.process.expect("will not outlast the process");
    assert_eq!(site.read(FILE), later);
}

#[test]
fn a_saved_ban_never_admits_and_an_admission_is_never_saved() {
    let mut site = Site::start("");
    site.run("addip 0 127.0.0.2");
    let mut site = site.crash_and_restart();
    let answer = site.run("addip 0 127.0.0.3; sv_filterban 0; addip 0 127.0.0.1; listip");
    assert!(
        answer.ends_with("2 entries\n1 127.0.0.3 : permanent\n2 127.0.0.1 : permanent\n"),
        "{answer}"
    );
    assert!(site.crash_and_restart().run("listip").ends_with("1 entry\n1 127.0.0.2 : permanent\n"));
}

#[test]
fn a_config_does_not_shorten_what_the_operator_has_imposed() {
    let mut site = Site::start("banid 60 [U:1:7]");
    assert!(site.run("banid 0 [U:1:7]; changelevel plains; listid").ends_with(" : permanent\n"));
}
