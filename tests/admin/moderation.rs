//! Finding a player in a crowd, and silencing it.

use headwater::client::{Config, RejectToken};
use headwater_testkit::process::{Process, binary};

use crate::harness::Site;

fn names_in(status: &str) -> Vec<&str> {
    status
        .lines()
        .filter(|row| row.starts_with("# "))
        .filter_map(|row| row.split('"').nth(1))
        .collect()
}

#[test]
fn players_are_told_apart_and_found_by_any_part() {
    let mut site = Site::start("");
    let names = ["Ann Müller", "ann müller", "Joanna", "bot22", "Console", "\u{3164}"];
    let players =
        [0, 1, 2, 3, 4, 5].map(|n| site.try_join_as(Config::new(names[n]), 2 + n as u8).unwrap());
    let all = ["Ann Müller", "ann müller (2)", "Joanna", "bot22", "unnamed", "unnamed (6)"];
    assert_eq!(names_in(&site.run("status")), all);
    for (text, found) in
        [("Ann", &all[..3]), ("muller", &all[..2]), ("#3", &all[2..3]), ("127.0.0.5:", &all[3..4])]
    {
        let status = site.run(&format!("status {text}"));
        assert!(names_in(&status) == found && status.contains(" 6 humans"), "{status}");
    }
    players[0].command("status 127.0.0.5");
    assert_eq!(names_in(&players[0].reads("uniqueid")), [""; 0]);

    let list = site.run("kick Ann");
    assert!(list.contains("3 players") && list.contains("\n  #3 \"Joanna\" [U:1:"), "{list}");
    assert_eq!(site.run("kick 22"), "userid \"22\" not found\n");
    assert_eq!(site.run("kick #2"), "Kicked \"ann müller (2)\" (userid 2)\n");
    assert_eq!(site.run("kickid joan bye"), "Kicked \"Joanna\" (userid 3)\n");
    assert_eq!(
        [1, 2].map(|n| players[n].dropped()),
        ["Kicked by Console", "Kicked by Console : bye"]
    );
    site.run_until("status", " 4 humans");
    assert_eq!(site.run("kick Ann"), "Kicked \"Ann Müller\" (userid 1)\n");
    assert_eq!(site.server.metric("headwater_kicks_total"), 3.0);

    players[4].command("name BOT22");
    assert_eq!(names_in(&site.run_until("status bot", "(5)")), ["bot22", "BOT22 (5)"]);
}

#[test]
fn a_config_takes_only_a_whole_name_and_an_unquoted_one_is_never_guessed() {
    let config = b"kick Lee\nbanid 0 Lee\nmute Lee\nkick \"ann lee\"";
    let mut site = Site::with_files("", &[("sweep.cfg", config)]);
    let (_ann, lee) = (site.join("Ann", 2), site.join("Ann Lee", 3));
    assert!(site.run("banid 0 Ann Lee").contains("could mean 2 players"));
    assert_eq!(site.run("exec sweep").matches("name \"Lee\" not found (cfg/sweep.cfg:").count(), 3);
    lee.dropped();
    assert_eq!(site.run("listbans"), "0 listed\n");
}

#[test]
fn a_mute_holds_over_a_new_level_and_a_new_connection_until_it_ends() {
    let mut site = Site::start("");
    let (griefer, other) = (site.join("Griefer", 2), site.join("Other", 3));
    assert_eq!(
        site.run("mute grief 30 slurs"),
        "\"Griefer\" (userid 1) is muted for 30.00 minutes\n"
    );
    griefer.reads("You are muted for 30.00 minutes.");
    griefer.act(|client| client.disconnect());
    site.run_until("status", " 1 humans");
    site.run("changelevel plains");
    let griefer = site.join("Griefer", 4);
    griefer.command("say one");
    griefer.reads("You are muted.");

    site.run("unmute Griefer; wait 20");
    griefer.command("say two");
    assert_eq!(other.hears(), "Griefer: two");
    assert_eq!(site.run("unmute Griefer"), "\"Griefer\" is not muted\n");
    site.run("mute #3 0.005");
    site.run_until("listbans [U:1:", "0 listed");
    site.run("sv_chat_interval 3600; wait 20");
    griefer.command("say three");
    griefer.reads("Slow mode is on");
}

#[test]
fn a_banned_player_is_refused_after_a_restart_of_its_client() {
    let (mut site, home) = (Site::start(""), tempfile::tempdir().unwrap());
    let address = site.address().to_string();
    let start = || {
        let mut command = binary("headwater");
        command.env("XDG_CONFIG_HOME", home.path()).args(["+connect", &address]);
        Process::spawn(command)
    };
    let mut client = start();
    client.expect("Playing");
    site.run("banid 0 1 kick");
    client.expect("banned");
    drop(client);
    start().expect(RejectToken::Banned.sentence());
}

#[test]
fn a_borrowed_id_or_a_number_for_a_name_gets_nobody_else_punished() {
    let mut site = Site::start("");
    let (staff, mut impostor) = (site.join("Staff", 2), Config::new("1"));
    impostor.key = Some(u128::from_be_bytes(*b"\0\0\0\0\0\0\0\0\0\0\0Staff"));
    let impostor = site.try_join_as(impostor, 3).unwrap();
    assert_eq!(site.ids_of(&staff).1, site.ids_of(&impostor).1);
    for command in ["kick 1", "mute 1", "banid 0 1 kick"] {
        assert!(site.run(command).contains("could mean 2 players"), "{command}");
    }
    assert!(site.run("mute sub:bo spam").starts_with("Usage"));
    let answer = site.run("banid 0 #2 kick");
    assert!(
        answer.contains("Kicked \"1\"") && !answer.contains("Staff") && !answer.contains("[U:"),
        "{answer}"
    );

    let id = site.ids_of(&staff).1;
    site.run_until("status", " 1 humans");
    assert!(
        site.run(&format!("banid 0 Staff; removeid {id}"))
            .contains("Still listed under the same name and date: key:")
    );
}
