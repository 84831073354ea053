//! Honest clients, with the server at its limits.

use std::time::Duration;

use headwater::client::{
    Client, Config, DisconnectReason, HandshakeError, RejectToken, SignonState, UserCommand,
};
use headwater::deathmatch::Deathmatch;
use headwater::game::{Cvar, Game, LevelSetup, Precache, Refused, Setup, Vec3};
use headwater_testkit::allocations::live_bytes;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::quiet_match;

const LONGEST_TEXT: usize = 259;
const CVARS: usize = 1024;
const TABLES: [(Precache, &str, usize); 4] = [
    (Precache::Model, "modelprecache", 4096),
    (Precache::Generic, "genericprecache", 512),
    (Precache::Sound, "soundprecache", 16_384),
    (Precache::Decal, "decalprecache", 512),
];

/// As long as a text may be, and no use compressing.
fn longest_text(seed: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    std::iter::repeat_with(|| rng.alphanumeric()).take(LONGEST_TEXT).collect()
}

/// Fills every string table, and has a thousand replicated cvars.
struct Hoarder;

impl Game for Hoarder {
    type Player = ();
    type Entity = ();
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Hoarder"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        for n in 0..CVARS {
            setup.cvar(
                &Cvar::new(format!("hoard_{n}").leak(), longest_text(n).leak(), "").replicated(),
            );
        }
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
        for (table, _, capacity) in TABLES {
            let refusal = (capacity..).find_map(|n| level.precache(table, &longest_text(n)).err());
            assert_eq!(refusal, Some(Refused::TableFull));
        }
    }
}

#[test]
fn joining_works_with_every_string_table_and_replicated_cvar_at_its_limit() {
    let mut game = quiet_match(Hoarder, 4, 0, &[&format!("hostname {}", longest_text(0))]);
    for link in [&mut game.uplink, &mut game.downlink] {
        link.conditions = LinkConditions { loss: 0.05, duplication: 0.05, delay_ms: 20..=20 };
    }
    game.fill(1);
    let world = game.client(0).world();
    assert_eq!(world.host_name(), longest_text(0));
    for (_, name, capacity) in TABLES {
        assert_eq!(world.strings(name).len(), capacity);
    }
    assert_eq!(world.strings("soundprecache")[16_383], longest_text(2 * 16_383));
    assert!((0..CVARS).all(|n| world.cvar(&format!("hoard_{n}")) == Some(&longest_text(n))));

    // As when a config is run: all of them change at once.
    for n in 0..CVARS {
        game.server.command(&format!("hoard_{n} {}", longest_text(n + 1)));
        if n % 128 == 127 {
            game.tick();
        }
    }
    game.run_for(Duration::from_secs(10));
    assert_eq!(game.client(0).disconnect_reason(), None);
    let world = game.client(0).world();
    assert!((0..CVARS).all(|n| world.cvar(&format!("hoard_{n}")) == Some(&longest_text(n + 1))));
}

#[test]
fn two_thousand_clients_at_once_fill_a_hundred_slots_exactly() {
    let mut game = quiet_match(Deathmatch::default(), 100, 0, &[]);
    (0..2000).for_each(|n| game.connect(address(n), Config::new("eager")));
    game.run_until(|game| {
        game.clients.values().all(|it| it.is_in_game() || it.state() == SignonState::None)
    });
    let full = DisconnectReason::Handshake(HandshakeError::Rejected(RejectToken::ServerFull));
    let refused = game.clients.values().filter(|it| it.disconnect_reason() == Some(&full));
    assert_eq!((refused.count(), game.server.total(|it| &it.players)), (1900, 100));
}

#[test]
fn a_challenge_survives_a_level_change_and_a_background_map_takes_nobody() {
    let mut game = quiet_match(Deathmatch::default(), 4, 0, &[]);
    game.connect(address(0), Config::new("slow"));
    game.tick();
    game.uplink.cut.insert(address(0));
    game.server.command("changelevel plains");
    game.run_for(Duration::from_secs(2));
    game.uplink.cut.clear();
    game.run_until(|game| game.client(0).is_in_game());
    assert_eq!(game.client(0).world().map(), "plains");
    assert_eq!(game.server.parts.shared.stats.gates[0].challenges.get(), 1);

    game.server.command("map_background arena");
    game.run_for(Duration::from_secs(1));
    let local = "127.0.0.1:27005".parse().unwrap();
    game.connect(local, Config::new("local"));
    game.run_for(Duration::from_secs(1));
    assert!(game.clients[&local].disconnect_reason().unwrap().to_string().contains("background"));
}

#[test]
fn memory_returns_when_clients_leave() {
    /// Returns the heap in use while the server is full, and when it is empty again.
    fn wave(game: &mut VirtualMatch, first: usize) -> (isize, isize) {
        (first..first + 100).for_each(|n| game.connect(address(n), Config::new("guest")));
        game.run_until(|game| game.clients.values().all(Client::is_in_game));
        for _ in 0..20 {
            for client in game.clients.values_mut() {
                let command =
                    UserCommand { movement: Vec3::X * 400.0, buttons: !0, ..Default::default() };
                client.queue_command(game.server.now, command);
            }
            game.tick();
        }
        // Half say goodbye. All are gone before the heap is read, so it is the server's alone.
        game.clients.values_mut().step_by(2).for_each(Client::disconnect);
        game.tick();
        game.clients.clear();
        let full = live_bytes();
        game.run_until(|game| game.server.parts.gates[0].slots_taken() == 0);
        // The answer to a handshake is kept for 20 s.
        game.run_for(Duration::from_secs(21));
        game.server.operator().departures = Vec::new();
        game.server.output = String::new();
        (full, live_bytes())
    }
    let mut game = quiet_match(Deathmatch::default(), 100, 0, &["sv_timeout 1", "sv_viewsize 16"]);
    let waves = Vec::from_iter((0..12).map(|n| wave(&mut game, n * 100)));
    let ((_, warm), (full, empty)) = (waves[5], waves[11]);
    assert!(full - empty > 50 * 1000, "{waves:?}");
    assert!(empty - warm < 600 * 32, "{waves:?}");
}
