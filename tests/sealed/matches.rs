//! What the library's client does about sealing, against a whole server.

use std::time::Duration;

use headwater::client::{Client, Config, Encryption, KeyPair, Time};
use headwater::unstable::server::{self, account_of};
use headwater_testkit::gate_rig::server_key;
use headwater_testkit::issuer::Issuer;
use headwater_testkit::virtual_link::AccessLine;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::{deathmatch, set_gates};

fn config(change: impl FnOnce(&mut Config)) -> Config {
    let mut config = Config::new("ann");
    change(&mut config);
    config
}

/// "sealed", "plain", or why it did not get in.
fn outcome(game: &mut VirtualMatch, n: usize, config: Config) -> String {
    game.clients.insert(address(n), Client::new(config));
    game.run_until(|game| {
        game.client(n).is_in_game() || game.client(n).disconnect_reason().is_some()
    });
    let kind = if game.client(n).server_key().is_some() { "sealed" } else { "plain" };
    game.client(n).disconnect_reason().map_or(kind.to_owned(), ToString::to_string)
}

#[test]
fn the_two_settings_decide_and_a_known_key_or_a_ticket_never_goes_in_the_clear() {
    const CANNOT: &str = "The server does not seal connections, and this one has to be sealed.";
    const MUST: &str =
        "This server takes only sealed connections. Set cl_encryption 1, or update the client.";
    const UNSIGNED: &str = "The ticket is not signed by anybody that this server trusts.";
    let key = server_key().pair.public();
    let ticket = Issuer::new(1).sign(format!(r#"{{"aud": "{key}"}}"#));
    for (encryption, expected) in [
        (server::Encryption::Off, ["plain", "plain", CANNOT, CANNOT, CANNOT]),
        (server::Encryption::Optional, ["plain", "sealed", "sealed", "sealed", UNSIGNED]),
        (server::Encryption::Required, [MUST, "sealed", "sealed", "sealed", UNSIGNED]),
    ] {
        let mut game = deathmatch(8, 0);
        set_gates(&mut game, move |gate| gate.encryption = encryption);
        let configs = [
            config(|it| it.encryption = Encryption::Off),
            config(|_| ()),
            config(|it| it.encryption = Encryption::Required),
            config(|it| (it.encryption, it.server_key) = (Encryption::Off, Some(key))),
            config(|it| (it.encryption, it.ticket) = (Encryption::Off, ticket.clone())),
        ];
        let outcomes: Vec<_> =
            (0..).zip(configs).map(|(n, it)| outcome(&mut game, n, it)).collect();
        assert_eq!(outcomes, expected, "{encryption:?}");
    }
}

#[test]
fn nothing_is_presented_to_a_server_with_another_key() {
    let (mut game, other) = (deathmatch(8, 0), KeyPair::from_secret([1; 32]).public());
    game.taps.extend((0..3).map(|n| (address(n), Vec::new())));
    let changed = outcome(&mut game, 0, config(|it| it.server_key = Some(other)));
    assert!(
        changed.contains(&format!("it was {other}, and is now {}", server_key().pair.public()))
    );
    let ticket = Issuer::new(1).sign(format!(r#"{{"aud": ["{other}"]}}"#));
    assert_eq!(
        outcome(&mut game, 1, config(|it| it.ticket = ticket)),
        "The ticket is for another server."
    );
    assert_eq!(
        outcome(&mut game, 2, config(|it| it.ticket = "x".into())),
        "The ticket is not a JWT with an aud claim."
    );
    game.run_for(Duration::from_secs(1));
    assert_eq!(game.taps.values().map(Vec::len).collect::<Vec<_>>(), [1, 1, 0]);
}

#[test]
fn an_id_is_the_same_sealed_or_plain_and_follows_from_the_pair_unless_a_key_is_given() {
    let mut game = deathmatch(8, 0);
    let pair = KeyPair::generate().unwrap();
    for (n, (encryption, key)) in
        (0..).zip([Encryption::Off, Encryption::Required].repeat(2).into_iter().zip([
            None,
            None,
            Some(7),
            Some(7),
        ]))
    {
        let config = config(|it| {
            (it.name, it.encryption, it.key) = (n.to_string(), encryption, key);
            (it.key_pair, it.instance) = (Some(pair.clone()), n as u8);
        });
        outcome(&mut game, n, config);
    }
    let who: Vec<_> = game
        .server
        .roster_entries()
        .iter()
        .map(|it| (it.profile.account, it.profile.key))
        .collect();
    let (own, given, key) =
        (who[0].0, account_of(format!("{:032x}", 7).as_bytes()).unwrap(), Some(pair.public()));
    assert_eq!(who, [(own, None), (own, key), (given, None), (given, key)]);
    assert_ne!(own, given);
}

#[test]
fn a_player_replaces_its_ghost_and_its_second_window_plays_beside_it() {
    let (mut game, pair) = (deathmatch(2, 20), KeyPair::generate().unwrap());
    let window =
        |instance| config(|it| (it.key_pair, it.instance) = (Some(pair.clone()), instance));
    assert_eq!([outcome(&mut game, 0, window(0)), outcome(&mut game, 1, window(1))], ["sealed"; 2]);
    assert_eq!(outcome(&mut game, 2, window(2)), "The server is full.");
    assert_eq!(outcome(&mut game, 3, window(0)), "sealed");
    let reason = game.client(0).disconnect_reason().unwrap().clone();
    assert_eq!(reason.to_string(), "Replaced by a newer connection with the same key");
    assert!(game.client(1).is_in_game() && !reason.is_temporary());
    assert_eq!(game.server.operator().departures.len(), 1);
}

#[test]
fn the_smallest_datagrams_hold_their_envelopes() {
    let mut game = deathmatch(100, 0);
    game.fill(70);
    let line = AccessLine { max_bytes: Some(576), ..AccessLine::default() };
    game.uplink.lines.insert(address(70), line);
    game.taps.insert(address(70), Vec::new());
    assert_eq!(outcome(&mut game, 70, config(|it| it.datagram_bytes = 576)), "sealed");
    game.run_until(|game| game.client(70).world().players().count() == 65);
    // It asks for a full update, which takes several parts.
    game.client(70).record(std::io::Cursor::new(Vec::new()));
    game.run_for(Duration::from_secs(2));
    assert!(game.server.total(|it| &it.snapshots_split) > 0);
    assert_eq!(game.client(70).world().players().count(), 65);
    assert_eq!(game.taps[&address(70)].iter().map(Vec::len).max(), Some(576));
}

#[test]
fn debug_shows_no_secret() {
    let pair = KeyPair::generate().unwrap();
    let ticket = Issuer::new(1).sign(r#"{"aud": "x"}"#);
    let config = config(|it| {
        (it.password, it.key, it.ticket) = ("hunter2".into(), Some(987_654_321), ticket.clone());
        it.key_pair = Some(pair.clone());
    });
    let mut client = Client::new(config.clone());
    client.poll_transmit(Time::ZERO, &mut [0; _]).unwrap();
    let shown = format!("{config:?} {client:?}");
    let secrets =
        ["hunter2", "987654321", &ticket, &pair.secret_text(), &format!("{:?}", pair.secret())];
    assert_eq!(secrets.iter().find(|secret| shown.contains(**secret)), None);
}
