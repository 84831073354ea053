//! Somebody on the path sees every datagram, and sends what it likes from any address. It only
//! cannot hold a datagram back.

use std::collections::HashSet;
use std::net::SocketAddr;

use fastrand::Rng;
use headwater::client::{Client, Config, Event, MAX_DATAGRAM_BYTES, UserCommand};
use headwater::unstable::server::Dropped;
use headwater_protocol::wire::connectionless::{BAN_NOTICE, Reply};
use headwater_testkit::virtual_match::address;
use headwater_testkit::virtual_server::Datagram;

use crate::{deathmatch, dropped};

const PLAYERS: usize = 4;
const TICKS: usize = 2500;
/// All are in the game by then. Until it is, a forged refusal can end a handshake.
const FIRST_ATTACK: usize = 40;
const ELSEWHERE: usize = 100;

fn is_sealed(datagram: &[u8]) -> bool {
    datagram[3] >= 0x80 && datagram[..4] != [0xFF; 4]
}

/// An old datagram as it was, altered, cut or lengthened, or a plain one that would end a plain
/// connection.
fn mischief(random: &mut Rng, seen: &[Datagram]) -> Datagram {
    // The handshakes, the latest, or any.
    let range = [0..2 * PLAYERS, seen.len() - 2 * PLAYERS..seen.len(), 0..seen.len()];
    let at = range[random.usize(..3)].clone();
    let (peer, mut datagram) = seen[random.usize(at)].clone();
    let place = random.usize(..datagram.len());
    match random.u8(..8) {
        0 | 1 => datagram[place] ^= 1 << random.u8(..8),
        2 => datagram.truncate(place),
        3 => datagram.push(0),
        4 if random.bool() => BAN_NOTICE.write(&mut datagram),
        4 => Reply::Reject { client_challenge: 0, reason: b"Go away" }.write(&mut datagram),
        _ => {}
    }
    (
        if random.bool() {
            peer
        } else {
            address([random.usize(..PLAYERS), ELSEWHERE][random.usize(..2)])
        },
        datagram,
    )
}

/// All that the players have come to know, and the server's world.
fn play(attacker: Option<u64>) -> (Vec<String>, u64) {
    let (mut game, mut random) = (deathmatch(16, 0), Rng::with_seed(attacker.unwrap_or(0)));
    let mut clients: Vec<_> = (0..PLAYERS)
        .map(|n| {
            let mut config = Config::new(format!("player{n}"));
            config.seed = Some(n as u64);
            Client::new(config)
        })
        .collect();
    let (mut up, mut down, mut story) =
        (Vec::<Datagram>::new(), Vec::<Datagram>::new(), Vec::new());
    let (mut nonces, mut to_elsewhere) = (HashSet::<(bool, Vec<u8>)>::new(), Vec::new());
    for tick in 0..TICKS {
        let (now, is_attacked) = (game.server.now, attacker.is_some() && tick >= FIRST_ATTACK);
        for (n, client) in clients.iter_mut().enumerate() {
            let (angles, movement) =
                ([0.0, (tick * (n + 1)) as f32, 0.0].into(), [400.0, 0.0, 0.0].into());
            client.queue_command(
                now,
                UserCommand { angles, movement, buttons: 1, ..Default::default() },
            );
            if tick % 200 == 50 + n {
                client.send_command(&format!("say {tick}")).unwrap();
            }
            let mut buffer = [0; MAX_DATAGRAM_BYTES];
            while let Some(len) = client.poll_transmit(now, &mut buffer) {
                let datagram = &buffer[..len];
                assert!(!is_sealed(datagram) || nonces.insert((true, datagram[..12].to_vec())));
                // Its copy wins the race. For the last player, every time.
                if is_attacked && (n == PLAYERS - 1 || random.u8(..10) == 0) {
                    game.server.receive(address(ELSEWHERE), datagram);
                }
                game.server.receive(address(n), datagram);
                up.push((address(n), datagram.to_vec()));
            }
        }
        for _ in 0..6 * usize::from(is_attacked) {
            // Each end is also sent its own.
            let [to_server, to_client] = [[&up, &down], [&down, &up]].map(|it| {
                let seen = it[usize::from(random.u8(..8) == 0)];
                mischief(&mut random, seen)
            });
            game.server.receive(to_server.0, &to_server.1);
            let owner = (0..PLAYERS).find(|&n| address(n) == to_client.0);
            clients[owner.unwrap_or(0)].handle_datagram(now, &to_client.1);
        }
        for (to, datagram) in game.server.tick() {
            assert!(!is_sealed(&datagram) || nonces.insert((false, datagram[..12].to_vec())));
            match (0..PLAYERS).find(|&n| address(n) == to) {
                Some(n) => clients[n].handle_datagram(game.server.now, &datagram),
                None => {
                    to_elsewhere.push(datagram.len());
                    continue;
                }
            }
            down.push((to, datagram));
        }
        for client in &mut clients {
            assert!(tick < FIRST_ATTACK || client.is_in_game(), "{:?}", client.disconnect_reason());
            let events: Vec<Event> = std::iter::from_fn(|| client.poll_event()).collect();
            story.push(format!(
                "{events:?} {:?} {}",
                client.world().entities(),
                client.stats().snapshots
            ));
        }
    }
    if attacker.is_some() {
        assert!([Dropped::Forged, Dropped::Replayed].iter().all(|&it| dropped(&game, it) > 1000));
        // Challenges, and never a snapshot.
        assert!(to_elsewhere.len() > 1000 && to_elsewhere.iter().all(|&bytes| bytes <= 65));
    }
    let homes: Vec<SocketAddr> =
        game.server.roster_entries().iter().map(|it| it.profile.address).collect();
    assert_eq!(homes.into_iter().collect::<HashSet<_>>(), (0..PLAYERS).map(address).collect());
    (story, game.server.parts.shards.iter().fold(0, |hash, shard| hash ^ shard.world_hash()))
}

#[test]
fn replayed_altered_reordered_and_misdirected_datagrams_change_nothing() {
    let (story, world) = play(None);
    assert!(story.iter().any(|line| line.contains("Chat")));
    for seed in 1..=3 {
        let (attacked_story, attacked_world) = play(Some(seed));
        assert_eq!(
            story.iter().zip(&attacked_story).find(|(calm, attacked)| calm != attacked),
            None
        );
        assert_eq!(attacked_world, world, "seed {seed}");
    }
}
