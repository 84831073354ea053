//! A client whose address changes.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use headwater::client::{Client, Config, MAX_DATAGRAM_BYTES, Time, UserCommand};
use headwater::unstable::server::Dropped;
use headwater_protocol::seal::envelope::Control;
use headwater_testkit::gate_rig::{GateRig, peer, proxy_header};
use headwater_testkit::process::{ServerProcess, eventually};
use headwater_testkit::veth::{CLIENT_IPS, Pair, SERVER_IPS};
use headwater_testkit::virtual_match::address;
use headwater_testkit::virtual_server::TICK;

use crate::admission::{PACKET, join};
use crate::deathmatch;

/// The relay is beside the client, which is the worst place: all that is on its way is lost too.
#[test]
fn a_relay_that_changes_its_port_every_second_costs_at_most_two_round_trips_each_time() {
    for delay_ms in [0, 20, 50, 150] {
        let (mut game, mut client) = (deathmatch(4, delay_ms), Client::new(Config::new("ann")));
        let (mut port, mut lost) = (address(0), Vec::new());
        for second in 0..23 {
            let (snapshots, round_trip) = (client.stats().snapshots, client.stats().ping);
            port.set_port(port.port() + u16::from(second >= 3));
            for _ in 0..67 {
                let (now, mut buffer) = (game.server.now, [0; MAX_DATAGRAM_BYTES]);
                client.queue_command(now, UserCommand::default());
                while let Some(len) = client.poll_transmit(now, &mut buffer) {
                    game.uplink.send(now, port, buffer[..len].to_vec());
                }
                game.tick();
                for (_, datagram) in game.unclaimed.iter().filter(|(to, _)| *to == port) {
                    client.handle_datagram(game.server.now, datagram);
                }
            }
            if second >= 3 {
                lost.push((
                    TICK * (67 - (client.stats().snapshots - snapshots) as u32),
                    round_trip,
                ));
                assert_eq!(game.server.roster_entries()[0].profile.address, port);
            }
        }
        let is_within =
            |&(lost, round_trip): &(Duration, Duration)| !lost.is_zero() && lost <= 2 * round_trip;
        assert!(lost.iter().all(is_within), "{delay_ms} ms each way: {lost:?}");
        assert_eq!(client.world().viewer().unwrap().int("m_nPacketsLost"), Some(0));
    }
}

#[test]
fn an_echo_moves_a_connection_only_from_the_address_that_was_challenged() {
    let mut front = GateRig::new(4);
    front.trust_proxy(peer(3));
    let (mut client, joined) = join(&mut front, 1, 1, "").unwrap();
    let by_proxy = |datagram: &[u8]| proxy_header(peer(2), datagram);
    let datagram = client.seal(&PACKET);
    let challenge = front.ask(peer(3), &by_proxy(&datagram)).pop().unwrap();
    assert!(challenge.len() <= datagram.len());
    let Some(Control::PathChallenge(token)) =
        Control::parse(client.open(&challenge).unwrap().leak())
    else {
        panic!("no challenge")
    };
    let echo = |token: u64| [&b"\xFF\xFF\xFF\xFFr"[..], &token.to_le_bytes()].concat();
    front.receive(peer(2), &client.seal(&echo(token)));
    front.receive(peer(3), &client.seal(&echo(token)));
    front.receive(peer(3), &by_proxy(&client.seal(&echo(token ^ 1))));
    front.flush();
    front.set(|settings| settings.lan_only = true);
    front.ask(peer(3), &by_proxy(&client.seal(&echo(token))));
    assert_eq!((front.stats().dropped.get(Dropped::WrongPath), front.stats().moves.get()), (4, 0));
    front.set(|settings| settings.lan_only = false);
    front.ask(peer(3), &by_proxy(&client.seal(&echo(token))));
    assert_eq!((front.stats().moves.get(), front.forwarded()), (1, vec![joined.connection; 2]));
}

#[test]
fn a_slot_counts_towards_the_address_that_its_player_has_moved_to() {
    let mut front = GateRig::new(4);
    front.set(|settings| settings.max_clients_per_address = 1);
    let (mut client, _) = join(&mut front, 1, 1, "").unwrap();
    join(&mut front, 2, 2, "").unwrap();
    for (to, moves) in [(2, 0), (3, 1)] {
        let challenge = front.ask(peer(to), &client.seal(&PACKET)).pop().unwrap();
        let mut echo = client.open(&challenge).unwrap();
        echo[4] = b'r';
        front.ask(peer(to), &client.seal(&echo));
        assert_eq!(front.stats().moves.get(), moves);
    }
    assert!(join(&mut front, 3, 3, "").is_err() && join(&mut front, 1, 3, "").is_ok());
}

/// Plays from a new socket twelve times, until snapshots come there and the server knows of it.
fn hop(server: &mut ServerProcess, ends: &[(IpAddr, IpAddr)]) {
    let (mut client, start) = (Client::new(Config::new("hopper")), Instant::now());
    for &(own, servers) in ends.iter().cycle().take(12) {
        let (socket, wanted) = (UdpSocket::bind((own, 0)).unwrap(), client.stats().snapshots + 5);
        socket.connect(SocketAddr::new(servers, server.address.port())).unwrap();
        socket.set_nonblocking(true).unwrap();
        eventually("snapshots come", || {
            let (now, mut buffer) = (Time::ZERO + start.elapsed(), [0; MAX_DATAGRAM_BYTES]);
            while let Ok(len) = socket.recv(&mut buffer) {
                client.handle_datagram(now, &buffer[..len]);
            }
            client.queue_command(now, UserCommand::default());
            while let Some(len) = client.poll_transmit(now, &mut buffer) {
                socket.send(&buffer[..len]).unwrap();
            }
            (client.stats().snapshots >= wanted).then_some(())
        });
        let status = server.command("status");
        assert!(
            status.contains(" 1 humans")
                && status.contains(&socket.local_addr().unwrap().to_string()),
            "{status}"
        );
    }
}

#[test]
fn it_plays_on_through_any_reactor_and_transport() {
    let loopback = |host| IpAddr::from([127, 0, 0, host]);
    for io in ["auto", "mmsg"] {
        let mut server = ServerProcess::start(&["-reactors", "4", "-io", io]);
        hop(&mut server, &[(loopback(2), loopback(1)), (loopback(3), loopback(1))]);
    }
    let Some(pair) = Pair::new(2) else { return };
    let mut server = pair.serve("-ip :: -interface server -reactors 2");
    let ends = [0, 1]
        .map(|family| (CLIENT_IPS[family].parse().unwrap(), SERVER_IPS[family].parse().unwrap()));
    pair.clients.enter(|| hop(&mut server, &ends));
}
