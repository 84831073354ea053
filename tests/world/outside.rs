//! Admission, the mailbox, kicks, returned effects, requests, chance and warnings.

use headwater::client::RequestValue::{Entity, Float, Int, Text, Vector};
use headwater::client::{Config, Event, RequestError, Vec3};
use headwater::game::Refused;
use headwater::testing::{ClientId, Match};

use crate::probe::{self, Gift, Pawn, Probe, type_in, wait};

fn printed(game: &mut Match<Probe>, client: ClientId) -> String {
    let text = |event| if let Event::Print(text) = event { Some(text) } else { None };
    game.events(client).into_iter().filter_map(text).collect()
}

#[test]
fn a_client_waits_for_its_admission_and_gets_the_state_or_the_refusal() {
    let (mut game, []) = probe::start([]);
    game.game().record().waiting = Some(Vec::new());
    let clients =
        ["rich", "refused", "forgotten", "late"].map(|name| game.connect(Config::new(name)));
    wait(&mut game, 60.0);
    assert!(
        clients
            .iter()
            .all(|&it| !game.client(it).is_in_game()
                && game.client(it).disconnect_reason().is_none())
    );
    let mut late = Vec::new();
    for admission in game.game().record().waiting.replace(Vec::new()).unwrap() {
        match admission.profile().name.as_str() {
            "rich" => admission.admit(Pawn { number: 0, gold: 77 }),
            "refused" => admission.refuse("Not\nyou"),
            "late" => late.push(admission),
            _ => {}
        }
    }
    wait(&mut game, 1.0);
    assert_eq!(game.player(clients[0]).data.gold, 77);
    let reasons = [1, 2].map(|n| game.client(clients[n]).disconnect_reason().unwrap().to_string());
    assert_eq!(reasons, ["Notyou", "The game could not load your player"]);

    // An answer for a level that is over may be out of date, so the game is asked again.
    game.console("changelevel plains");
    late.pop().unwrap().admit(Pawn::default());
    wait(&mut game, 1.0);
    assert!(!game.client(clients[3]).is_in_game());
    assert_eq!(game.game().record().waiting.as_ref().unwrap().len(), 2);
    game.console("sv_signon_timeout 5");
    wait(&mut game, 7.0);
    assert_eq!(
        game.client(clients[3]).disconnect_reason().unwrap().to_string(),
        "Took too long to sign on"
    );
}

#[test]
fn mail_reaches_its_recipient_and_never_who_has_its_id_in_a_later_level() {
    let mut game = Match::builder(Probe::default()).shards(2).command("bot_add 2").start();
    let (mailbox, first) = (game.game().mailbox.clone(), game.players()[1].0);
    let recipient = game.game().record().recipients[1];
    std::thread::scope(|scope| drop(scope.spawn(|| mailbox.send(recipient, Gift(3)).unwrap())));
    mailbox.send_to_all(Gift(10)).unwrap();
    (0..2).for_each(|_| game.tick());
    assert_eq!(Vec::from_iter(game.players().iter().map(|it| it.1.data.gold)), [10, 13]);

    game.console("changelevel arena");
    assert_eq!(game.players()[1].0, first);
    mailbox.send(recipient, Gift(4)).unwrap();
    let gone = *game.game().record().recipients.last().unwrap();
    game.console("bot_kick");
    mailbox.send(gone, Gift(5)).unwrap();
    wait(&mut game, 0.1);
    assert_eq!(game.game().notes(), ["4 came back outside", "5 came back outside"]);

    let results = Vec::from_iter((0..16_385).map(|_| mailbox.send(gone, Gift(0))));
    assert_eq!(results[16_383..], [Ok(()), Err(Refused::MailboxFull)]);
    wait(&mut game, 0.1);
    assert_eq!(game.game().notes().len(), 16_384);
}

#[test]
fn a_sender_hears_of_each_target_that_has_gone_and_a_game_can_kick() {
    let (mut game, [ann, bob, cat, dan]) = probe::start(["Ann", "Bob", "Cat", "Dan"]);
    game.client(bob).disconnect();
    game.client(dan).disconnect();
    assert_eq!(type_in(&mut game, ann, "tip_others"), ["5 came back"; 2]);
    assert_eq!(game.player(cat).data.gold, 5);

    game.console("bot_add 1");
    type_in(&mut game, ann, "kick_others No\tcamping");
    assert_eq!(game.client(cat).disconnect_reason().unwrap().to_string(), "Nocamping");
    assert_eq!(game.players().len(), 1);
}

#[test]
fn a_request_arrives_typed_with_its_entity_translated_back() {
    let (mut game, [ann, bob]) = probe::start(["Ann", "Bob"]);
    wait(&mut game, 0.3);
    let with = |entity| {
        vec![
            Text("é \"x\"".into()),
            Float(0.5),
            Int(-7),
            Int(65_535),
            Int(255),
            Int(1),
            Vector(Vec3::Y),
            Entity(entity),
        ]
    };
    let declared = "all a:string b:float c:long d:short e:byte f:bool g:vector h:entity";
    assert_eq!(game.client(ann).world().requests(), [declared]);
    for (index, id) in [(Some(2), Some(game.id(bob))), (Some(1), Some(game.id(ann))), (None, None)]
    {
        game.client(ann).send_request("all", &with(index)).unwrap();
        let typed = format!("request all \"a b\" 0.5 -7 65535 255 1 0 1 0 {}", index.unwrap_or(0));
        let expected = ["é \"x\"", "a b"]
            .map(|text| format!("{:?}", (text, 0.5, -7, 65_535, 255, true, Vec3::Y, id)));
        assert_eq!(type_in(&mut game, ann, &typed), expected);
    }
    assert_eq!(game.client(ann).send_request("none", &[]), Err(RequestError::Unknown));
    assert_eq!(
        game.client(ann).send_request("all", &with(Some(9))),
        Err(RequestError::Values(declared.into()))
    );
    assert_eq!(type_in(&mut game, ann, "request all x nan 1 1 1 1 0 0 0 0"), [""; 0]);
    assert_eq!(printed(&mut game, ann), format!("Usage: request {declared}\n"));

    // A client cannot name one who is hidden from it, even by the index that it had.
    game.player_mut(bob).seen_by = 0;
    wait(&mut game, 0.1);
    assert!(type_in(&mut game, ann, "request all x 1 1 1 1 1 0 0 0 2")[0].ends_with("None)"));

    (0..100).for_each(|_| game.client(ann).send_request("all", &with(None)).unwrap());
    wait(&mut game, 1.0);
    assert_eq!(game.client(ann).disconnect_reason().unwrap().to_string(), "Sent too many commands");
}

#[test]
fn a_commands_tail_is_as_typed_and_a_zero_byte_is_an_error() {
    let (mut game, [ann]) = probe::start(["Ann"]);
    for (typed, tail) in [
        (r#""a" "b""#, r#""a" "b""#),
        (r#""a b""#, "a b"),
        (r#""I said "no"""#, r#"I said "no""#),
        (r#"a "b""#, r#"a "b""#),
    ] {
        assert_eq!(type_in(&mut game, ann, &format!("note {typed}")), [tail]);
    }
    assert!(game.client(ann).send_command("note a\0b").is_err());
    assert!(game.client(ann).set_user_info("name", "a\0b").is_err());
}

#[test]
fn chance_follows_the_servers_secret_unless_it_is_set() {
    let rolls = |seed, command: &str| {
        let mut game = Match::builder(Probe::default()).seed(seed).command(command).start();
        let ann = game.join("Ann");
        assert_eq!(game.client(ann).world().cvar("sv_randomseed"), None);
        type_in(&mut game, ann, "roll")
    };
    assert_ne!(rolls(1, "sv_randomseed \"\""), rolls(2, "sv_randomseed \"\""));
    assert_eq!(rolls(1, "sv_randomseed 5"), rolls(2, "sv_randomseed 5"));
    assert_ne!(rolls(1, "sv_randomseed 5"), rolls(1, "sv_randomseed 6"));
}

#[test]
fn a_games_slips_are_named_once() {
    let (mut game, [ann]) = probe::start(["Ann"]);
    (0..2).for_each(|_| drop(type_in(&mut game, ann, "slip")));
    let output = game.console("hello");
    let warnings = Vec::from_iter(output.lines().filter(|line| line.starts_with("Warning")));
    assert_eq!(warnings.len(), 2, "{output}");
    assert!(
        warnings[0].contains("restart")
            && warnings[1].contains("probe_forgotten")
            && output.ends_with("Hello\n")
    );
}
