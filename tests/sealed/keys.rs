//! Where the server and the terminal client keep their keys.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use headwater::Server;
use headwater::client::{Config, UdpClient};
use headwater::deathmatch::Deathmatch;
use headwater_testkit::process::{Process, ServerProcess, binary, eventually, headwater};
use headwater_testkit::tools::in_own_network;
use tempfile::TempDir;

use crate::operating::serve;

/// Alice's pair in RFC 7748.
const KEY_FILE: &str = include_str!("../fixtures/server.key");
const PUBLIC_KEY: &str = "hSDwCYkwp1R0i33ctD73Wg2_Og0mOBr066SpjqqbTmo";

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// The key that a server proves, and whether it calls it temporary.
fn proven(address: std::net::SocketAddr) -> (String, bool) {
    let key =
        UdpClient::connect(&address.to_string(), Config::new("ann")).unwrap().server_key().unwrap();
    (key.key.to_string(), key.is_temporary)
}

#[test]
fn a_server_keeps_a_key_of_its_own_to_itself() {
    let [dir, other] = [(); 2].map(|()| TempDir::new().unwrap());
    let mut server = serve(&dir, "+log on -condebug");
    let key = proven(server.address);
    assert_eq!((server.command("serverkey"), key.1), (format!("{}\n", key.0), false));
    let file = dir.path().join("server.key");
    let secret = fs::read_to_string(&file).unwrap().lines().nth(1).unwrap().to_owned();
    server.command("cvarlist; status; exec server.key; exec ../server.key");
    assert!(!server.quit().contains(&secret));
    assert_eq!(mode(&file), 0o600);
    assert_eq!(proven(serve(&dir, "").address), key);
    assert_ne!(proven(serve(&other, "").address).0, key.0);
}

#[test]
fn a_key_file_is_read_as_editors_save_it_and_a_damaged_one_is_left_alone() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("server.key");
    for text in [KEY_FILE.to_owned(), format!("\u{feff}{}\r\n", KEY_FILE.replace('\n', " \r\n"))] {
        fs::write(&file, text).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
        let server = serve(&dir, "");
        assert!(server.process.transcript.contains("Give it mode 0600"));
        assert_eq!(proven(server.address), (PUBLIC_KEY.to_owned(), false));
    }
    for (text, cause) in [
        (&KEY_FILE[..50], "damaged"),
        ("", "is not a line"),
        (&KEY_FILE.replace(" 1", " 2"), "newer"),
    ] {
        fs::write(&file, text).unwrap();
        let mut command = headwater(["-game"]);
        command.arg(dir.path());
        let mut server = Process::spawn(command);
        assert_eq!(server.wait().code(), Some(1));
        assert!(
            server.transcript.contains(cause) && !server.transcript.contains(&KEY_FILE[16..30])
        );
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn a_server_that_cannot_keep_its_key_says_so() {
    let embedded = Server::builder(Deathmatch::default())
        .ip([127, 0, 0, 1])
        .port(0)
        .cpus("none")
        .start()
        .unwrap();
    assert!(proven(embedded.local_addr()).1);
    let read_only = ServerProcess::start(&["-game", "/dev/null/game"]);
    assert!(read_only.process.transcript.contains("The server's key lasts only until it ends"));
    assert!(proven(read_only.address).1 && proven(ServerProcess::start(&["-tempkey"]).address).1);
    let sidecar = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut pod = headwater([""; 0]);
    pod.env("AGONES_SDK_HTTP_PORT", sidecar.local_addr().unwrap().port().to_string());
    assert!(proven(ServerProcess::from_command(pod).address).1);
}

fn window(home: &TempDir, server: &str) -> Process {
    let mut command = binary("headwater");
    command.env("XDG_CONFIG_HOME", home.path()).args(["+connect", server]);
    Process::spawn(command)
}

#[test]
fn windows_share_a_key_that_lasts_and_a_new_one_replaces_a_dead_ones_ghost() {
    let (home, mut server) = (TempDir::new().unwrap(), ServerProcess::start(&["-maxplayers", "2"]));
    let address = server.address.to_string();
    let mut await_players = |user_ids: [&str; 2]| {
        eventually("they have joined", || {
            let listing = server.command("whois");
            let rows: Vec<Vec<_>> = listing.lines().map(|it| it.split(' ').collect()).collect();
            rows.iter()
                .map(|row| row[0])
                .eq(user_ids)
                .then(|| [0, 1].map(|it| rows[it].last().unwrap().to_string()))
        })
    };
    let mut first = window(&home, &address);
    first.expect("Connected to");
    let mut second = window(&home, &address);
    second.send("playerkey");
    let keys = await_players(["1", "2"]);
    second.expect(&keys[0]["key:".len()..]);
    drop(first);
    let _third = window(&home, &address);
    assert_eq!(await_players(["3", "2"]), [keys[0].clone(), keys[0].clone()]);
    assert_eq!(mode(&home.path().join("headwater/player.key")), 0o600);
    assert!(!home.path().join("headwater/known_servers").exists(), "loopback is not remembered");
}

#[test]
fn the_terminal_remembers_a_servers_key_unless_that_is_temporary() {
    const SERVER: &str = "198.18.0.1:27015";
    if !in_own_network("ip link set lo up && ip address add 198.18.0.1/32 dev lo") {
        return;
    }
    let [home, dir] = [(); 2].map(|()| TempDir::new().unwrap());
    fs::write(dir.path().join("server.key"), KEY_FILE).unwrap();
    let start = |words| serve(&dir, &format!("-ip 198.18.0.1 -port 27015 {words}"));
    let visit = |words, said| (start(words), window(&home, "198.18.0.1").expect(said)).1;
    let known = home.path().join("headwater/known_servers");

    visit("-tempkey", "Loading");
    assert!(!known.exists());
    visit("", "is remembered");
    assert_eq!(fs::read_to_string(&known).unwrap(), include_str!("../fixtures/known_servers"));
    visit("+sv_encryption 0", "has to be sealed");

    // Calling a key temporary does not get it past a known one.
    let _impostor = start("-tempkey");
    let mut client = window(&home, SERVER);
    assert!(client.expect("The server's key has changed").contains(PUBLIC_KEY));
    client.expect(&format!("forgetserver {SERVER}"));
    client.send(&format!("forgetserver {SERVER}; retry"));
    client.expect("Connected to");

    fs::write(&known, format!("{SERVER} {}", &PUBLIC_KEY[1..])).unwrap();
    client.send("retry");
    client.expect("known_servers, line 1, is neither");
}
