//! The real binary: tickets, bans, what a capture shows, and a client that is not ours.

use std::fs;
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use headwater::client::{
    Client, Config, Encryption, Event, KeyPair, MAX_DATAGRAM_BYTES, Time, UdpClient,
};
use headwater_testkit::issuer::Issuer;
use headwater_testkit::process::{ServerProcess, eventually, headwater};
use headwater_testkit::tools::{in_project, is_installed, python};
use tempfile::TempDir;

pub fn serve(dir: &TempDir, words: &str) -> ServerProcess {
    let mut command = headwater(words.split_whitespace());
    command.current_dir(dir);
    ServerProcess::from_command(command)
}

fn connect(server: &ServerProcess, player: u8, ticket: &str) -> Result<UdpClient, String> {
    let mut config = Config::new(format!("player{player}"));
    (config.key_pair, config.ticket) =
        (Some(KeyPair::from_secret([player; 32])), ticket.to_owned());
    UdpClient::connect(&server.address.to_string(), config).map_err(|error| error.to_string())
}

fn make_ticket(server: &mut ServerProcess, subject: &str) -> String {
    server.command(&format!("maketicket \"{subject}\"")).lines().next().unwrap().to_owned()
}

#[test]
fn a_client_in_python_joins_with_a_ticket_and_changes_its_address() {
    if !is_installed("noiseprotocol", python().args(["-c", "import noise, jwt"])) {
        return;
    }
    let dir = TempDir::new().unwrap();
    let mut server = serve(
        &dir,
        "+sv_encryption 2 +sv_require_ticket 1 +sv_ticket_keys keys.json +sv_password sesame +log on",
    );
    let key = server.command("serverkey");
    let mut client = python();
    client
        .arg(in_project("tests/tools/peers/sealed_client.py"))
        .arg(server.address.port().to_string());
    let output = client.arg(key.trim()).arg(dir.path().join("keys.json")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // It said this under the seal, from its second address, once with each kind of signature.
    for algorithm in ["EdDSA", "ES256"] {
        let line = server.process.expect(&format!("Goodbye from {algorithm}"));
        assert!(line.contains("Monty"), "{line}");
    }
}

#[test]
fn ticket_keys_follow_their_file_and_a_bad_one_opens_nothing() {
    let dir = TempDir::new().unwrap();
    let mut server = serve(&dir, "+sv_require_ticket 1");
    assert!(server.command("sv_require_ticket no; sv_encryption off").contains("from 0 to 2"));
    assert!(
        server
            .process
            .transcript
            .contains("Nobody can join: sv_require_ticket needs sv_ticket_keys.")
    );
    let ticket = make_ticket(&mut server, "ann");
    assert!(connect(&server, 1, &ticket).unwrap_err().contains("not signed"));
    server.process.send("sv_ticket_keys issuer.jwks");
    server.process.expect("Ticket keys from issuer.jwks: 1");
    server.command("echo");
    let _ann = connect(&server, 1, &ticket).unwrap();
    assert_eq!(
        connect(&server, 2, "").unwrap_err(),
        "This server takes only players with a ticket."
    );

    let (path, mut rewrite) = (dir.path().join("issuer.jwks"), |path, text: Vec<u8>, note| {
        fs::write(path, text).unwrap();
        server.process.expect(note);
        server.command("echo");
        connect(&server, 1, &ticket).map(drop)
    });
    let good = fs::read_to_string(&path).unwrap();
    assert_eq!(rewrite(&path, good[..20].into(), "Ticket keys that stay in use: 1"), Ok(()));
    assert!(rewrite(&path, Issuer::new(5).jwks().into(), "issuer.jwks: 1").is_err());
    // As PowerShell saves it.
    let saved = format!("\u{feff}{}", good.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(rewrite(&path, saved, "issuer.jwks: 1"), Ok(()));
    server.process.send("sv_ticket_keys gone.jwks");
    server.process.expect("Cannot use gone.jwks: no such file. Ticket keys that stay in use: 0");
}

#[test]
fn maketicket_leaves_another_issuers_file_alone_and_says_so() {
    let (dir, theirs) = (TempDir::new().unwrap(), Issuer::new(5).jwks());
    fs::write(dir.path().join("issuer.jwks"), &theirs).unwrap();
    let answer = serve(&dir, "").command("maketicket ann");
    assert!(answer.contains("issuer.jwks lacks the key in issuer.key"), "{answer}");
    assert_eq!(fs::read_to_string(dir.path().join("issuer.jwks")).unwrap(), theirs);
}

#[test]
fn bans_by_subject_and_by_key_hold_and_are_loaded_with_the_usual_file() {
    const BANNED: &str = "You are banned from this server.";
    let (dir, subject) = (TempDir::new().unwrap(), "a b; quit // é");
    fs::create_dir(dir.path().join("cfg")).unwrap();
    fs::write(
        dir.path().join("cfg/server.cfg"),
        "sv_ticket_keys issuer.jwks; exec banned_user.cfg",
    )
    .unwrap();
    fs::write(dir.path().join("cfg/banned_user.cfg"), "banid 0 STEAM_0:1:3\n").unwrap();
    let mut server = serve(&dir, "");
    let [first, second] = [(); 2].map(|()| make_ticket(&mut server, subject));
    server.process.expect("issuer.jwks: 1");
    let mut ann = connect(&server, 1, &first).unwrap();
    let [key, other_key] = [1, 3].map(|player| KeyPair::from_secret([player; 32]).public());
    let escaped = "sub:a%20b%3B%20quit%20%2F%2F%20%C3%A9";
    assert_eq!(server.command("whois"), format!("1 \"player1\" key:{key} {escaped}\n"));
    let mut disguised = Config::new("ann");
    (disguised.key_pair, disguised.key) = (Some(KeyPair::from_secret([1; 32])), Some(5));
    disguised.instance = 1;
    let mut beside = UdpClient::connect(&server.address.to_string(), disguised.clone()).unwrap();
    server.command(&format!("banid 0 1 kick; banid 0 key:{other_key}; writeid"));
    for window in [&mut ann, &mut beside] {
        let end = eventually("it is dropped", || window.wait(Duration::from_millis(10)).err());
        assert!(end.to_string().to_lowercase().contains("banned"), "{end}");
    }
    server.quit();

    let read = |name| fs::read_to_string(dir.path().join("cfg").join(name)).unwrap();
    let (written, format_1) =
        (read("banned_keys.cfg"), include_str!("../fixtures/banned_keys.cfg"));
    assert!(
        written.lines().filter_map(|line| line.split(" // ").next()).eq(format_1.lines()),
        "{written}"
    );
    assert_eq!(
        read("banned_user.cfg").lines().map(|it| &it[..9]).collect::<Vec<_>>(),
        ["banid 0 S", "banid 0 [", "exec bann"]
    );
    let mut server = serve(&dir, "");
    for (player, ticket) in [(1, ""), (2, &second), (3, "")] {
        assert_eq!(connect(&server, player, ticket).unwrap_err(), BANNED, "{player}");
    }
    assert_eq!(
        UdpClient::connect(&server.address.to_string(), disguised).unwrap_err().to_string(),
        BANNED
    );
    assert!(server.command("listid").contains(&format!("\n3 {escaped} : permanent")));
    server.command(&format!("removeid key:{other_key}; removeid 3; writeid"));
    assert!(connect(&server, 2, &second).is_ok() && connect(&server, 3, "").is_ok());
    assert_eq!(read("banned_keys.cfg"), "// headwater-bans 1\n");
}

/// Every datagram of a visit, both ways.
fn capture(server: &ServerProcess, config: Config, chat: &str) -> Vec<Vec<u8>> {
    let (socket, mut client, start) =
        (UdpSocket::bind("127.0.0.1:0").unwrap(), Client::new(config), Instant::now());
    socket.connect(server.address).unwrap();
    socket.set_nonblocking(true).unwrap();
    let mut datagrams = Vec::new();
    eventually("the chat comes back", || {
        let (now, mut buffer) = (Time::ZERO + start.elapsed(), [0; MAX_DATAGRAM_BYTES]);
        while let Ok(len) = socket.recv(&mut buffer) {
            client.handle_datagram(now, &buffer[..len]);
            datagrams.push(buffer[..len].to_vec());
        }
        while let Some(len) = client.poll_transmit(now, &mut buffer) {
            socket.send(&buffer[..len]).unwrap();
            datagrams.push(buffer[..len].to_vec());
        }
        match client.poll_event()? {
            Event::InGame => client.send_command(&format!("say {chat}")).err().map(drop),
            event => matches!(event, Event::Chat { .. }).then_some(()),
        }
    });
    datagrams
}

/// At any bit, since messages are not aligned to bytes.
fn shows(capture: &[Vec<u8>], text: &str) -> bool {
    let shifted = |datagram: &Vec<u8>, by| {
        datagram
            .windows(2)
            .map(|it| (u16::from_le_bytes([it[0], it[1]]) >> by) as u8)
            .collect::<Vec<_>>()
    };
    capture.iter().any(|it| {
        (0..8).any(|by| shifted(it, by).windows(text.len()).any(|it| it == text.as_bytes()))
    })
}

#[test]
fn a_capture_of_a_sealed_visit_shows_no_name_password_ticket_or_chat() {
    let dir = TempDir::new().unwrap();
    let mut server = serve(&dir, "+sv_password open-sesame +sv_ticket_keys issuer.jwks");
    let ticket = make_ticket(&mut server, "ann");
    server.process.expect("issuer.jwks: 1");
    let (mut config, chat) = (Config::new("Annabel Lee"), "meet at the mill");
    (config.password, config.encryption) = ("open-sesame".into(), Encryption::Off);
    let secrets = ["Annabel Lee", "open-sesame", chat, &ticket[..16], &ticket[ticket.len() - 16..]];
    let plain = capture(&server, config.clone(), chat);
    assert_eq!(secrets.map(|it| shows(&plain, it)), [true, true, true, false, false]);
    config.ticket.clone_from(&ticket);
    let sealed = capture(&server, config, chat);
    assert_eq!(secrets.map(|it| shows(&sealed, it)), [false; 5]);
}
