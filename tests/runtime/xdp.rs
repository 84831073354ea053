//! The server with `-io xdp`, on a veth pair, with clients on kernel sockets.

use std::net::{SocketAddr, UdpSocket};
use std::process::Command;

use headwater::unstable::rcon::RconClient;
use headwater_protocol::wire::connectionless::Request;
use headwater_testkit::process::{Process, ServerProcess, TIMEOUT, eventually, headwater};
use headwater_udp::Path;
use headwater_udp::xdp::{Headers, MAX_FRAME_BYTES};
use rustix::process::Signal;

use crate::player::Player;
use headwater_testkit::veth::{CLIENT_IPS, Pair, SERVER_IPS, SERVER_MAC};

fn address(server: &ServerProcess, family: usize) -> SocketAddr {
    SocketAddr::new(SERVER_IPS[family].parse().unwrap(), server.address.port())
}

fn join(pair: &Pair, server: SocketAddr) -> Player {
    pair.clients.enter(|| Player::join(server))
}

/// A frame from a machine that is not the clients'.
fn frame(from: SocketAddr, to: SocketAddr, payload: &[u8]) -> Vec<u8> {
    let mut frame = [0; MAX_FRAME_BYTES];
    let len = Headers::new([2, 0, 0, 0, 0, 66], from).write(&Path::to(to), payload, &mut frame);
    [&SERVER_MAC, &frame[6..len]].concat()
}

fn challenge_request() -> Vec<u8> {
    let mut request = Vec::new();
    Request::Challenge { client_challenge: 1 }.write(&mut request);
    request
}

#[test]
fn players_of_both_families_play_past_the_kernel_on_any_layout() {
    for (queues, reactors, shards) in [(1, 1, 1), (1, 3, 2), (4, 2, 3)] {
        let Some(pair) = Pair::new(queues) else { return };
        let words = format!("-ip :: -interface server -reactors {reactors} -shards {shards}");
        let server = pair.serve(&words);
        let expected = format!(" with AF_XDP (server, copy mode, {queues} queue");
        assert!(server.banner.contains(&expected), "{}", server.banner);
        let mut players: Vec<_> = (0..8).map(|at| join(&pair, address(&server, at % 2))).collect();
        players.iter_mut().for_each(|player| player.play_ticks(5));
        assert_eq!(pair.server.kernel_datagrams(), [0, 0]);

        let local = server.address;
        players.push(pair.server.enter(|| Player::join(local)));
        server.quit();
        players.iter_mut().for_each(|player| assert!(!player.farewell().is_empty()));
    }
}

#[test]
fn a_player_goes_on_when_its_datagrams_come_another_way() {
    let Some(pair) = Pair::new(2) else { return };
    pair.add_link("second");
    let mut server = pair.serve("-ip 198.18.0.1 -reactors 3");
    let mut players: Vec<_> = (0..4).map(|_| join(&pair, server.address)).collect();
    let mut play_after = |change: &str| {
        pair.clients.shell(change);
        players.iter_mut().for_each(|player| player.play_ticks(20));
        let before = pair.server.kernel_datagrams();
        players.iter_mut().for_each(|player| player.play_ticks(5));
        pair.server.kernel_datagrams()[1] > before[1]
    };
    assert!(!play_after("ip link set clients address 02:00:00:00:00:77"));
    assert!(play_after("ip route add 198.18.0.1 dev second"), "through the kernel");
    assert!(!play_after("ip route delete 198.18.0.1"));
    assert_eq!(pair.dropped(&mut server, "not_connected"), 0.0);
}

#[test]
fn a_replayed_datagram_does_not_redirect_a_player() {
    replay("+sv_encryption 0", "out_of_order");
    replay("", "replayed");
}

fn replay(settings: &str, counted_as: &str) {
    let Some(pair) = Pair::new(1) else { return };
    let mut server = pair.serve(&format!("-ip 198.18.0.1 {settings}"));
    let mut player = join(&pair, server.address);
    let (from, old) = (player.local_addr(), player.last_sent.clone());
    player.play_ticks(5);
    // With the player silent, snapshots go on for a while to wherever the server believes it is.
    let watch = "import socket, sys
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(0x800))
link.bind(('clients', 0x800))
print('watching', flush=True)
while True: print('to', link.recv(2048)[:6].hex(), flush=True)";
    let mut python = Command::new("python3");
    python.args(["-c", watch]);
    let mut watcher = pair.clients.enter(|| Process::spawn(python));
    watcher.expect("watching");
    pair.inject(&[frame(from, server.address, &old)]);
    eventually("it is refused", || (pair.dropped(&mut server, counted_as) > 0.0).then_some(()));
    // The server sends this whether or not it hears the player.
    server.quit();
    assert!(!player.farewell().is_empty());
    watcher.signal(Signal::KILL);
    watcher.wait();
    assert!(watcher.transcript.contains("to ") && !watcher.transcript.contains("020000000042"));
}

#[test]
fn damaged_frames_are_counted_and_doubtful_sources_left_to_the_kernel() {
    let Some(pair) = Pair::new(1) else { return };
    pair.server.shell("ip address add 198.19.9.9 dev lo; ip address add fd00:19::9 dev lo");
    let mut server = pair.serve("-ip :: -interface server");
    let to = [0, 1].map(|family| address(&server, family));
    let from = |ip: &str| {
        let from = SocketAddr::new(ip.parse().unwrap(), 4000);
        frame(from, to[usize::from(from.is_ipv6())], &challenge_request())
    };
    let changed = |ip, at: usize| {
        let mut frame = from(ip);
        frame[at] ^= 1;
        frame
    };
    // The header's checksum, the IP length, and the UDP length.
    let [v4, v6] = CLIENT_IPS;
    let damaged =
        [changed(v4, 24), changed(v4, 16), changed(v4, 38), changed(v6, 18), changed(v6, 58)];
    // Damage shows which frames the program has taken: the kernel would drop these unseen.
    let doubtful =
        ["127.0.0.1", "0.0.0.0", "224.0.0.1", "255.255.255.255", "198.18.0.1", "198.19.9.9"];
    let doubtful_v6 = ["::1", "::ffff:127.0.0.1", "ff02::1", "fe80::1", "fd00:18::1", "fd00:19::9"];
    pair.inject(&doubtful.map(|ip| changed(ip, 38)));
    pair.inject(&doubtful_v6.map(|ip| changed(ip, 58)));
    let sound = changed(v4, 38);
    let tagged = [&sound[..12], &[0x81, 0, 0, 5], &sound[12..]].concat();
    let from_a_group = [&sound[..6], &[3], &sound[7..]].concat();
    pair.inject(&[tagged, from_a_group, sound[..40].to_vec()]);
    pair.inject(&damaged);

    join(&pair, to[0]);
    assert_eq!(pair.dropped(&mut server, "damaged_frame"), damaged.len() as f64);
}

#[test]
fn other_traffic_is_untouched_and_nothing_outlives_a_kill() {
    let Some(pair) = Pair::new(2) else { return };
    let words = "-ip 198.18.0.1 -port 27015 +rcon_password secret";
    let mut server = pair.serve(words);
    let game = server.address;
    let mut rcon = pair.clients.enter(|| RconClient::connect(game, "secret", TIMEOUT).unwrap());
    assert!(rcon.run("perf").unwrap().contains("AF_XDP: "));
    for other in ["198.18.0.1:27016", "[fd00:18::1]:27015"] {
        let other: SocketAddr = other.parse().unwrap();
        let listener = pair.server.enter(|| UdpSocket::bind(other).unwrap());
        listener.set_read_timeout(Some(TIMEOUT)).unwrap();
        let from = (CLIENT_IPS[usize::from(other.is_ipv6())], 0);
        pair.clients.enter(|| UdpSocket::bind(from).unwrap().send_to(b"other", other).unwrap());
        assert_eq!(listener.recv(&mut [0; 16]).unwrap(), 5);
    }

    assert!(pair.server.shell("ip link show server").contains("xdp"));
    server.process.signal(Signal::KILL);
    server.process.wait();
    assert!(!pair.server.shell("ip link show server").contains("xdp"));
    let again = pair.serve(words);
    join(&pair, again.address);
}

#[test]
fn a_start_that_cannot_work_names_the_cause_and_the_cure() {
    let Some(pair) = Pair::new(1) else { return };
    let refusal = |wrapper: &str, words: &str| {
        let server = headwater(["-io", "xdp"].into_iter().chain(words.split(' ')));
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"{wrapper} "$0" "$@""#)]);
        command.arg(server.get_program()).args(server.get_args());
        let mut process = pair.server.enter(|| Process::spawn(command));
        assert_eq!(process.wait().code(), Some(1), "{}", process.transcript);
        std::mem::take(&mut process.transcript)
    };
    pair.server.shell(
        "ip link add narrow mtu 1280 type veth peer name off; ip link set narrow up
         ip address add 198.19.0.1 dev narrow",
    );
    let own = "-ip 198.18.0.1";
    for (wrapper, words, expected) in [
        ("exec", "-ip 127.0.0.1", "lo is not an Ethernet device"),
        ("exec", "-ip 0", "Name one with -interface"),
        ("exec", "-interface nowhere", "`ip link` lists"),
        ("exec", "-interface off", "ip link set off up"),
        ("exec", "-ip 198.19.0.1", "ip link set narrow mtu"),
        ("exec setpriv --bounding-set -all", own, "setcap cap_bpf"),
        ("ulimit -l 64; exec setpriv --bounding-set -ipc_lock", own, "ulimit -l"),
    ] {
        let said = refusal(wrapper, words);
        assert!(said.contains("-io xdp cannot be used") && said.contains(expected), "{said}");
    }
    let first = pair.serve(own);
    assert!(refusal("exec", own).contains("already has an XDP program"));
    join(&pair, first.address);
}
