//! The game log, in files and over UDP to loopback.

use std::net::UdpSocket;

use headwater_testkit::process::{TIMEOUT, eventually};

use crate::harness::{PASSWORD, Site, loopback};

/// The text of every log file, once one of them holds `awaited`.
#[track_caller]
fn files_with(site: &Site, awaited: &str) -> Vec<String> {
    eventually(awaited, || {
        let names = site.list("logs");
        let files: Vec<_> = names.iter().map(|name| site.read(&format!("logs/{name}"))).collect();
        files.iter().any(|text| text.contains(awaited)).then_some(files)
    })
}

/// What follows a line's time stamp, which must be there.
#[track_caller]
fn message(line: &str) -> &str {
    let (stamp, message) = line.split_at(25);
    assert_eq!(stamp.replace(|c: char| c.is_ascii_digit(), "0"), "L 00/00/0000 - 00:00:00: ");
    message
}

#[test]
fn a_session_is_logged_in_order_with_a_file_for_each_map() {
    let mut site = Site::start("log on");
    let alice = site.join("Alice", 2);
    let (user_id, id) = site.ids_of(&alice);
    let who = format!("\"Alice<{user_id}><{id}>");
    alice.command("say hello");
    files_with(&site, "say \"hello\"");
    alice.command("kill");
    files_with(&site, "suicide");
    site.run("sv_gravity 600; kick Alice");
    files_with(&site, "disconnected");
    site.run("changelevel plains; quit");
    assert!(site.server.process.wait().success());

    let (names, files) = (site.list("logs"), files_with(&site, ""));
    assert!(names.len() == 2 && names[0].ends_with("000.log") && names[0].len() == 12, "{names:?}");
    let mut messages = files.iter().flat_map(|text| text.lines()).map(message);
    for start in [
        &format!("Log file started (file \"logs/{}\") (game \"", names[0]),
        "server cvars start",
        "\"sv_gravity\" = \"800\"",
        "Started map \"arena\" (CRC \"",
        &format!("{who}<>\" connected, address \"{}\"", alice.address),
        &format!("{who}<>\" entered the game"),
        &format!("{who}<Unassigned>\" say \"hello\""),
        &format!("{who}<Unassigned>\" committed suicide with \""),
        "rcon from \"127.0.0.1:",
        "server_cvar: \"sv_gravity\" \"600\"",
        &format!("{who}<Unassigned>\" disconnected (reason \"Kicked by Console\")"),
        "Log file closed",
        "Log file started",
        "Loading map \"plains\"",
        "Started map \"plains\"",
        "Log file closed",
    ] {
        assert!(messages.any(|message| message.starts_with(start)), "{start} in {files:#?}");
    }
    assert_eq!(messages.next(), None);
}

#[test]
fn the_cvars_choose_where_the_log_goes() {
    let mut site = Site::start("sv_log_onefile 1; sv_logecho 0; log \"on\"; sv_logfile 0");
    site.run("say unfiled");
    assert!(site.run("sv_logsdir ../elsewhere").contains("outside the game directory"));
    site.run("sv_logfile 1; say first; alias exec; changelevel plains; log off; say unlogged");
    let files = files_with(&site, "Log file closed");
    assert_eq!(files.len(), 1);
    assert!(files[0].contains("say \"first\"") && files[0].contains("Started map \"plains\""));
    assert!(!files[0].contains("unfiled") && !files[0].contains("unlogged"));
    assert!(!site.server.quit().contains("Started map"));
}

#[test]
fn no_name_or_chat_forges_a_line_or_a_row_or_carries_an_escape() {
    let mut site = Site::start("log on");
    let mallory = site.join("x\"\n# 9 \"y\x1b[2J<9><[U:1:9]><>", 2);
    site.ids_of(&mallory);
    mallory.command("say \x1b]0;x\x07\u{9b}1m\r\u{2028}L 01/01/2026 - 00:00:00: a\"b\" killed");
    files_with(&site, " killed");
    mallory.act(|client| client.set_user_info("name", "z\" say \"\nL <1><2><3>").unwrap());
    let log = files_with(&site, "changed name").concat();
    let (status, printed) = (site.run("status; users"), site.server.quit());

    assert_eq!(status.lines().filter(|line| line.starts_with('#')).count(), 2);
    assert!(status.lines().all(|line| [0, 2].contains(&line.matches('"').count())), "{status}");
    for line in log.lines().map(message).filter(|line| line.starts_with("\"x")) {
        let player = line.split('"').nth(1).unwrap();
        assert!(player.matches('<').count() == 3 && line.matches('"').count() <= 4, "{line}");
    }
    for text in [log, status, printed] {
        assert!(text.chars().all(|c| matches!(c, '\n' | ' '..='~')), "{text:?}");
        assert!(!text.contains("\nL 01/01/2026"));
    }
}

#[test]
fn no_password_is_logged() {
    let mut site = Site::start("log on; sv_password hush1; sv_logsecret hush2");
    site.try_join("Alice", 2, "hush3").unwrap_err();
    site.run("say before; SV_Password \"hush4; hush5\"; alias lock \"sv_password hush6\"; lock");
    site.run("sv_logsecret hush7\nsv_setsteamaccount hush8; sm_cvar tv_password hush9");
    site.run(&format!("changelevel plains; rcon_password {PASSWORD}; say after"));
    let log = files_with(&site, "say \"after\"").concat();
    assert!(log.contains("command \"say before; SV_Password ***; alias lock"), "{log}");
    assert!(log.contains("server_cvar: \"sv_password\" \"1\""));
    for text in [log, site.server.quit()] {
        assert!(!text.contains("hush") && !text.contains(PASSWORD), "{text}");
    }
}

#[test]
fn a_full_disk_warns_once_and_play_and_later_the_log_go_on() {
    let mut site = Site::start("log on");
    let length = files_with(&site, "Started map")[0].len();
    site.limit_file_size(Some(length as u64 + 30));
    site.run("say lost");
    site.server.process.expect("Cannot write the log");
    site.join("Alice", 2);

    site.limit_file_size(None);
    site.run("say found");
    let log = files_with(&site, "say \"found\"").concat();
    let mut lines = log[length..].lines();
    assert_eq!(lines.next().map(message), Some("rcon "), "the cut line is ended");
    assert!(lines.map(message).any(|message| message.ends_with("say \"found\"")));
    assert_eq!(site.server.quit().matches("Cannot write the log").count(), 1);
}

#[test]
fn lines_are_forwarded_once_from_the_game_port_with_the_secret() {
    let receiver = UdpSocket::bind(loopback(1)).unwrap();
    receiver.set_read_timeout(Some(TIMEOUT)).unwrap();
    let port = receiver.local_addr().unwrap().port();
    let mut site = Site::start("log on; sv_rcon_log 0");
    let server = site.address();
    let expect = |prefix: &str, said: &str| {
        let mut datagram = [0; 2048];
        let (length, sender) = receiver.recv_from(&mut datagram).unwrap();
        let text = str::from_utf8(datagram[..length].strip_prefix(&[0xff; 4]).unwrap()).unwrap();
        let line = message(text.strip_prefix(prefix).unwrap());
        assert_eq!(line, format!("\"Console<0><Console><Console>\" say \"{said}\"\n\0"));
        assert_eq!(sender, server);
    };

    site.run(&format!("logaddress_add 127.0.0.1:{port}; logaddress_add \"127.0.0.1:{port}\""));
    assert_eq!(
        site.run("logaddress_list"),
        format!("logaddress_list: 1 entry\n127.0.0.1:{port}\n")
    );
    site.run(&format!("logaddress_add localhost:{port}; say one; sv_logsecret 4321; say two"));
    expect("R", "one");
    expect("S4321", "two");

    site.run(&format!("logaddress_del 127.0.0.1:{port}; say three; logaddress_delall; say none"));
    expect("S4321", "three");
    site.run(&format!("sv_logsecret 0; logaddress_add 127.0.0.1 {port}; say four"));
    expect("R", "four");
    assert!(site.run("logaddress_add 127.0.0.1").starts_with("Usage"));
}

#[test]
fn a_log_or_a_copy_of_the_console_that_is_moved_is_begun_anew() {
    let mut site = Site::start("log on; con_logfile console.log; say before");
    let log = eventually("there is a log", || site.list("logs").pop());
    eventually("both have it", || {
        (site.read(&format!("logs/{log}")) + &site.read("console.log"))
            .contains("before")
            .then_some(())
    });
    std::fs::rename(site.path(&format!("logs/{log}")), site.path("moved.log")).unwrap();
    std::fs::rename(site.path("console.log"), site.path("console.log.1")).unwrap();
    site.run("say after");
    eventually("the copy is new", || site.read("console.log").contains("after").then_some(()));
    eventually("the log is new", || {
        site.read(&format!("logs/{}", site.list("logs").pop()?)).contains("after").then_some(())
    });
    assert!(!(site.read("moved.log") + &site.read("console.log.1")).contains("after"));
}

#[test]
fn logs_are_kept_within_their_age_and_size_only_if_that_is_asked_for() {
    let mut site = Site::start("sv_logecho 0");
    std::fs::create_dir(site.path("logs")).unwrap();
    for name in ["logs/L0101000.log", "logs/notes.log"] {
        let file = std::fs::File::create(site.path(name)).unwrap();
        file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    }
    site.run("log on");
    eventually("a log is begun", || (site.list("logs").len() == 3).then_some(()));
    site.run("sv_logs_max_days 30; sv_logs_max_mb 1; say first");
    eventually("the old one goes", || (!site.path("logs/L0101000.log").exists()).then_some(()));

    std::fs::write(site.path("cfg/talk.cfg"), format!("say {}\n", "x".repeat(190)).repeat(10_000))
        .unwrap();
    site.run("exec talk; say last");
    let all = eventually("all is written", || {
        let all: String =
            site.list("logs").iter().map(|name| site.read(&format!("logs/{name}"))).collect();
        all.contains("\"last\"").then_some(all)
    });
    assert!(
        (700_000..1_030_000).contains(&all.len()) && !all.contains("\"first\""),
        "{}",
        all.len()
    );
    assert!(site.path("logs/notes.log").exists());
}

#[test]
fn the_end_of_a_game_is_logged_with_its_standings() {
    let mut site = Site::start("log on; mp_chattime 0");
    let (ann, _bob, _cy) = (site.join("Ann", 2), site.join("Bob", 3), site.join("Cy", 4));
    ann.command("kill");
    assert_eq!(
        site.run_until("scores", "-1"),
        "rank  score userid name\n   1      0      2 \"Bob\"\n   1      0      3 \"Cy\"\n   3     -1      1 \"Ann\"\n"
    );
    assert_eq!(site.run("scores 1").lines().count(), 2);
    site.run("mp_timelimit 0.0001");
    let log = &mut site.server.process;
    log.expect(r#"World triggered "Game_Over" reason "Reached Time Limit""#);
    for (start, end) in [
        ("Bob<2>", r#" scored "0" (rank "1")"#),
        ("Cy<3>", r#""0" (rank "1")"#),
        ("Ann<1>", r#""-1" (rank "3")"#),
    ] {
        let line = log.expect(": ");
        assert!(line.contains(&format!(": Player \"{start}")) && line.ends_with(end), "{line}");
    }
}
