//! Looking at players, talking to them and dropping them.

use headwater::client::Event;

use crate::harness::Site;

#[test]
fn status_stats_and_users_count_the_same_players() {
    let mut site = Site::start("hostname My Server; sv_tags \"a\", \"b\"");
    let (alice, bob) = (site.join("Alice", 2), site.join("Bob", 3));
    let ((user_id, id), _) = (site.ids_of(&alice), site.ids_of(&bob));

    let status = site.run("status");
    let lines: Vec<_> = status.lines().collect();
    assert_eq!(lines[0], "hostname: My Server");
    assert!(lines[1].starts_with("version : ") && lines[1].contains("/24 "));
    assert_eq!(lines[2], format!("udp/ip  : {}", site.address()));
    assert!(status.contains("\ntags    : a,b\nplayers : 2 humans, 0 bots (8 max)\n"));
    assert!(status.contains(&format!("\n# {user_id:>6} \"Alice\"             {id:<19} 00:")));
    assert_eq!(lines.iter().filter(|line| line.starts_with('#')).count(), 3);

    let users = site.run("users");
    assert!(users.contains(&format!(":{user_id}:\"Alice\"\n")) && users.ends_with("2 users\n"));

    let stats = site.run("changelevel plains; wait 10; stats");
    let (names, values) = stats.split_once('\n').unwrap();
    let figure = |name| {
        let mut columns = names.split_whitespace().zip(values.split_whitespace());
        columns.find(|&(it, _)| it == name).unwrap().1.parse::<f64>().unwrap()
    };
    assert_eq!(["Map_changes", "Players", "Connects"].map(figure), [1.0, 2.0, 2.0]);
    assert!(["CPU", "In_(KB/s)", "Out_(KB/s)", "FPS"].map(figure).iter().all(|&it| it > 0.0));
}

#[test]
fn a_player_gets_status_without_addresses_and_no_other_command() {
    let site = Site::start("");
    let alice = site.join("Alice", 2);
    let ask = |command| {
        alice.command(command);
        alice.wait_for(|event| match event {
            Event::Print(text) if text.contains("command") || text.contains("uniqueid") => {
                Some(text)
            }
            _ => None,
        })
    };
    let status = ask("status");
    assert!(status.contains("\"Alice\"") && !status.contains("127.0.0.2"), "{status}");
    for command in ["kickall", "rcon_password", "listip", "log on"] {
        assert!(ask(command).starts_with("Unknown command"), "{command}");
    }
}

#[test]
fn each_way_to_kick_drops_whom_it_names() {
    let mut site = Site::start("");
    let [named, by_user_id, by_id, twin, other_twin] =
        ["Mr. O'Neil", "B", "C", "Twin", "Twin"].map(|name| site.join(name, 2));
    let (user_id, id) = (site.ids_of(&by_user_id).0, site.ids_of(&by_id).1);

    assert_eq!(site.run("kick mr. o'neil"), "Kicked \"Mr. O'Neil\" (userid 1)\n");
    assert_eq!(named.dropped(), "Kicked by Console");
    site.run(&format!("kickid {user_id} read the rules: rule 1"));
    assert_eq!(by_user_id.dropped(), "Kicked by Console : read the rules: rule 1");
    site.run(&format!("kickid \"{id}\" \"bye now\""));
    assert_eq!(by_id.dropped(), "Kicked by Console : bye now");
    assert_eq!(site.run("kickid 999"), "userid \"999\" not found\n");
    assert!(site.run("kick twi").contains("could mean 2 players"));
    site.run_until("status", "2 humans");

    site.run("kickall");
    assert_eq!([twin.dropped(), other_twin.dropped()], ["Kicked by Console"; 2]);
}

#[test]
fn say_reaches_the_players() {
    let mut site = Site::start("");
    let alice = site.join("Alice", 2);
    site.run("say Restart at 12:00");
    let heard = alice.wait_for(|event| match event {
        Event::Chat { name, text, .. } => Some((name, text)),
        _ => None,
    });
    assert_eq!(heard, ("Console".into(), "Restart at 12:00".into()));
}

#[test]
fn sv_shutdown_waits_for_the_last_player() {
    let mut site = Site::start("");
    site.run("sv_shutdown; sv_shutdown_cancel");
    let alice = site.join("Alice", 2);
    site.run("sv_shutdown");
    assert_eq!(site.try_join("Bob", 3, "").unwrap_err(), "Server shutting down");
    assert_eq!(site.server.get("/readyz").0, 503);
    assert!(site.run("wait 10; status").contains("Alice"));
    alice.act(|client| client.disconnect());
    assert!(site.server.process.wait().success());
}

#[test]
fn sv_shutdown_does_not_wait_past_its_timeout() {
    let mut site = Site::start("sv_shutdown_timeout_minutes 0.002");
    let alice = site.join("Alice", 2);
    site.run("sv_shutdown");
    assert!(alice.dropped().contains("shutting down"));
    assert!(site.server.process.wait().success());
}
