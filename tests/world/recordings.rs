//! Matches that are recorded, and played back by a server of another game.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Cursor;

use glam::Vec3;
use headwater::client::{Client, Config, Event, PropValue, Spectating, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::Shard;
use headwater::unstable::tv::{Record, RecordKind, Recording, StreamError, preamble};
use headwater_testkit::crowd::Crowd;
use headwater_testkit::heavy_game::HeavyGame;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;
use headwater_testkit::virtual_tv::{Tape, VirtualPlayback, VirtualRecorder};

use crate::spectators::{join, known};
use crate::stage::{self, Direction};
use crate::teams::{self, Teams};

const FIXTURE: &[u8] = include_bytes!("../fixtures/match-1.hwm");
/// Positions travel in steps of 1/32 unit.
const ROUNDING: f32 = 1.0 / 64.0 + 1e-3;

fn open(file: &[u8]) -> Tape {
    Recording::open(Cursor::new(file.to_vec())).unwrap()
}

/// With so many spectators, who have not asked to be any. It stands at the first frame.
fn play(file: &[u8], groups: Option<u64>, spectators: usize) -> VirtualMatch {
    let mut server = stage::server(Teams, 3, 4);
    VirtualPlayback::attach(&mut server, open(file), groups);
    let mut game = VirtualMatch::new(server, 1, LinkConditions::PERFECT);
    (0..spectators).for_each(|n| assert_eq!(join(&mut game, n, Config::new("viewer")), None));
    game
}

fn set_speed(game: &mut VirtualMatch, speed: f64) {
    VirtualPlayback::of(&mut game.server).source.controls.set_speed(speed);
}

fn shown_tick(game: &mut VirtualMatch) -> u32 {
    VirtualPlayback::of(&mut game.server).source.controls.shown_tick()
}

/// What the game itself had, taken from its states and not from any frame.
#[derive(Default)]
struct Truth {
    /// By tick and user id: the origin, and whether it lives.
    players: BTreeMap<u32, HashMap<u16, (Vec3, bool)>>,
    names: HashMap<u16, String>,
    /// Tick and user id.
    deaths: BTreeSet<(u32, u16)>,
}

impl Truth {
    fn note(&mut self, server: &VirtualServer) {
        let shard: &Shard<Deathmatch> =
            (&*server.parts.shards[0] as &dyn Any).downcast_ref().unwrap();
        let scene = shard.partition().unwrap().world.scene.read();
        let (tick, mut players) = (scene.frame.tick, HashMap::new());
        for (slot, player) in (0..).map_while(|slot| Some((slot, scene.player_at(slot)?))) {
            let who = scene.frame.user_info.profile(slot).unwrap();
            self.names.entry(who.user_id).or_insert_with(|| who.name.clone());
            let was_alive = self.players.get(&(tick - 1)).is_some_and(|it| it[&who.user_id].1);
            self.deaths
                .extend((was_alive && !player.state.is_alive()).then_some((tick, who.user_id)));
            players.insert(who.user_id, (player.state.body.origin, player.state.is_alive()));
        }
        self.players.insert(tick, players);
    }

    /// Checks the players in the view of `client` against `tick`, and returns their user ids.
    fn check_view(&self, client: &Client, tick: u32) -> BTreeSet<u16> {
        let world = client.world();
        let check = |player: &headwater::client::Entity| {
            let user_id = world.user_id(player.index()).unwrap() as u16;
            let (origin, is_alive) = self.players[&tick][&user_id];
            assert!(player.origin().unwrap().abs_diff_eq(origin, ROUNDING), "{user_id} at {tick}");
            assert_eq!(player.int("m_iHealth").unwrap() > 0, is_alive);
            assert!(world.player(player.index()).is_none_or(|it| it.name == self.names[&user_id]));
            user_id
        };
        world.players().map(check).collect()
    }
}

/// Plays from where it stands to `end`, and checks every spectator at every one of the recorded
/// `ticks`. Returns how many deaths they have had to see.
fn watch(game: &mut VirtualMatch, truth: &Truth, ticks: &BTreeSet<u32>, end: u32) -> usize {
    let spectators = game.clients.len();
    (0..spectators).for_each(|n| drop(game.events(n)));
    let (mut views, mut owed) =
        (vec![BTreeSet::new(); spectators], vec![BTreeSet::new(); spectators]);
    let (mut last, mut deaths) = (shown_tick(game), 0);
    set_speed(game, 1.0);
    while last < end {
        game.tick();
        let tick = shown_tick(game);
        for n in 0..spectators {
            for event in game.game_events(n, "player_death") {
                // It has come within a frame of its own tick, and within a few more for the way.
                let victim = event.int("userid").unwrap() as u16;
                let recent = truth.deaths.range((tick - 10, 0)..=(tick, u16::MAX));
                assert!(recent.into_iter().any(|death| death.1 == victim), "{victim} at {tick}");
                owed[n].remove(&victim);
            }
            if ticks.contains(&tick) {
                let view = truth.check_view(game.client(n), tick);
                let Some(Spectating::Following(followed)) = game.client(n).world().spectating()
                else {
                    panic!()
                };
                assert!(view.contains(&(followed as u16)) && view.len() >= 60);
                assert_eq!(owed[n], BTreeSet::new(), "deaths that {n} has missed before {tick}");
                let died =
                    truth.deaths.range((last + 1, 0)..=(tick, u16::MAX)).map(|death| death.1);
                owed[n].extend(died.filter(|it| view.contains(it) && views[n].contains(it)));
                (deaths, views[n]) = (deaths + owed[n].len(), view);
            }
        }
        last = if ticks.contains(&tick) { tick } else { last };
    }
    set_speed(game, 0.0);
    deaths
}

#[test]
fn a_fight_among_2000_plays_back_as_it_was_and_the_same_after_a_seek() {
    let (mut server, mut truth) = (stage::server(Deathmatch::default(), 2, 2000), Truth::default());
    server.command("bot_add 2000");
    (0..100).for_each(|_| drop(server.tick()));
    VirtualRecorder::attach(&mut server);
    for _ in 0..600 {
        server.tick();
        truth.note(&server);
    }
    let file = VirtualRecorder::file(&mut server);

    // The file has everybody, at every recorded tick.
    let (mut tape, mut ticks) = (open(&file), BTreeSet::new());
    while let Some(frame) = tape.next_frame().transpose().unwrap() {
        assert_eq!(frame.player_count(), 2000);
        for player in &frame.entities[..2000] {
            let who = player.profile.as_ref().unwrap();
            assert_eq!(who.name, truth.names[&who.user_id]);
            assert!(
                frame
                    .origin_of(player)
                    .abs_diff_eq(truth.players[&frame.tick][&who.user_id].0, ROUNDING)
            );
        }
        ticks.insert(frame.tick);
    }
    assert!((142..=145).contains(&ticks.len()), "16 a second for 9 s, and not {}", ticks.len());
    assert!(tape.list().contains("\nplayers: 2000\n"));

    // A spectator is with the player in each corner of the map.
    let (mut game, first, last) =
        (play(&file, None, 4), *ticks.first().unwrap(), *ticks.last().unwrap());
    let corners = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].map(|[x, y]| {
        let players = truth.players[&first].iter();
        *players.max_by_key(|(id, it)| ((it.0.x * x + it.0.y * y) as i32, **id)).unwrap().0
    });
    (0..4).for_each(|n| game.type_in(n, &format!("spectate {}", truth.names[&corners[n]])));
    game.wait(4.0);
    assert!(game.origin(0).distance(game.origin(3)) > 4000.0);
    for n in 0..4 {
        let world = game.client(n).world();
        assert!(world.players().all(|it| world.player(it.index()).is_some()), "all have names");
    }
    assert!(watch(&mut game, &truth, &ticks, last) > 100);

    // Back to between two key frames, and then on past the next.
    for place in [20, 100] {
        let (from, to) =
            (*ticks.iter().nth(place).unwrap(), *ticks.iter().nth(place + 25).unwrap());
        VirtualPlayback::of(&mut game.server).seek(from - 1);
        game.tick();
        assert_eq!(shown_tick(&mut game), from);
        (0..4).for_each(|n| drop(truth.check_view(game.client(n), from)));
        game.wait(0.5);
        assert!(watch(&mut game, &truth, &ticks, to) > 10);
    }
}

#[test]
fn slow_motion_is_smooth_and_a_pause_holds_it() {
    let mut game = play(FIXTURE, None, 1);
    game.type_in(0, "spectate Ann");
    game.wait(0.5);
    set_speed(&mut game, 0.25);
    game.wait(3.0);
    for _ in 0..40 {
        let before = game.origin(0);
        game.tick();
        // She runs at 320 units a second.
        assert!((game.origin(0).distance(before) - 1.2).abs() < 0.1);
    }

    game.server.command("pause");
    game.wait(0.1);
    let held = (shown_tick(&mut game), game.origin(0), game.client(0).stats().snapshots + 60);
    game.wait(1.0);
    assert!(
        (shown_tick(&mut game), game.origin(0)) == (held.0, held.1)
            && game.client(0).stats().snapshots > held.2
    );

    // Those who were let in to watch do not become players.
    game.server.command("changelevel arena");
    game.run_until(|game| game.client(0).disconnect_reason().is_some());
}

#[test]
fn handles_are_played_back_as_their_targets() {
    let mut crowd = Crowd::gather(stage::server(HeavyGame, 2, 300), 300, 0);
    crowd.run(300);
    VirtualRecorder::attach(&mut crowd.server);
    crowd.run(200);

    let (mut game, mut checked) = (play(&VirtualRecorder::file(&mut crowd.server), None, 1), 0);
    game.type_in(0, "spectate bot7");
    set_speed(&mut game, 1.0);
    for _ in 0..200 {
        game.tick();
        let world = game.client(0).world();
        for player in world.players() {
            let opponent = player.int("m_iOpponent").unwrap() as u32;
            let target = world.players().find(|it| world.user_id(it.index()) == Some(opponent));
            let expected = target
                .map_or((1 << 21) - 1, |it| i64::from(it.index()) | i64::from(it.serial()) << 11);
            assert_eq!(player.int("m_hOpponent"), Some(expected));
            checked += usize::from(target.is_some());
        }
    }
    assert!(checked > 1000, "{checked}");
}

#[test]
fn what_the_game_hides_is_in_the_file_and_shown_only_when_asked_for() {
    let mut live = teams::start(&[], &teams::grid(3, 100.0));
    let ids = [0, 1, 2].map(|n| teams::user_id(&mut live, n));
    VirtualRecorder::attach(&mut live.server);
    live.wait(0.5);
    for command in ["cloak 1", "say_team secret", "say open", "name Renamed", "spark 0 0 10 1"] {
        live.type_in(0, command);
    }
    live.client(2).disconnect();
    live.wait(1.0);
    let file = VirtualRecorder::file(&mut live.server);

    for (groups, seen, told) in [
        (None, &ids[1..2], &["open", "bang"][..]),
        (Some(u64::MAX), &ids[..2], &["secret", "open", "bang"]),
    ] {
        let mut game = play(&file, groups, 1);
        game.type_in(0, "spec_fly 0 0 100");
        game.wait(0.5);
        assert_eq!(known(game.client(0)), ids.into());
        set_speed(&mut game, 1.0);
        game.wait(2.0);
        assert_eq!(known(game.client(0)), seen.iter().copied().collect());
        let heard = game.events(0).into_iter().filter_map(|event| match event {
            Event::Chat { text, .. } => Some(text),
            Event::Game(event) => Some(event.name().to_owned()),
            _ => None,
        });
        assert_eq!(Vec::from_iter(heard), told);

        let world = game.client(0).world();
        assert_eq!(
            world.player_by_user_id(ids[0]).map(|it| it.name),
            groups.map(|_| "Renamed".into())
        );
        let loadout = world.players().next().unwrap().bytes("m_Loadout").unwrap();
        let count = |class| world.entities().iter().filter(|it| it.class_name() == class).count();
        assert_eq!((&loadout[..2], count("CDoor")), (&[0, 255][..], 2));
    }
}

/// The match of the fixture. Ann runs north and fires a rocket, Bob talks and dies.
fn record_small_match() -> Vec<u8> {
    let mut game = stage::deathmatch(&[[-1900.0, -1200.0], [-1800.0, -1200.0]]);
    game.type_in(0, "name Ann");
    game.type_in(1, "name \"Bob ü\"");
    game.wait(0.2);
    VirtualRecorder::attach(&mut game.server);
    for tick in 0..340 {
        let (now, buttons) = (game.server.now, if tick == 100 { buttons::ATTACK2 } else { 0 });
        let run = headwater::client::UserCommand {
            angles: Vec3::Y * 90.0,
            movement: Vec3::X * 400.0,
            buttons,
            ..Default::default()
        };
        game.client(0).queue_command(now, run);
        if tick == 20 {
            ["say good game", "kill"].into_iter().for_each(|command| game.type_in(1, command));
        }
        game.tick();
    }
    VirtualRecorder::file(&mut game.server)
}

#[test]
fn the_fixture_of_format_1_plays_as_a_new_recording_does() {
    for file in [FIXTURE, &record_small_match()] {
        let listing = open(file).list();
        for line in ["format: 1", "map: arena", "length: 0:05.0", "players: 2"] {
            assert!(listing.lines().any(|it| it == line), "{listing}");
        }
        let (mut game, mut has_rocket) = (play(file, None, 1), false);
        game.type_in(0, "spectate Ann");
        set_speed(&mut game, 1.0);
        for _ in 0..400 {
            game.tick();
            has_rocket |=
                game.client(0).world().entities().iter().any(|it| it.class_name() == "CRocket");
        }
        let events = game.events(0);
        assert!(has_rocket && events.iter().any(|it| it.name() == Some("player_death")));
        assert!(events.iter().any(|it| matches!(it, Event::Chat { name, text, .. } if name == "Bob ü" && text == "good game")));
        assert!(
            (game.origin(0) - Vec3::new(-1900.0, 400.0, 64.0)).length() < 40.0,
            "{}",
            game.origin(0)
        );
        let board = game
            .client(0)
            .world()
            .entities()
            .iter()
            .find(|it| it.class_name() == "CScoreboard")
            .unwrap();
        assert_eq!(board.prop("m_szName1"), Some(PropValue::String("Bob ü".into())));
    }
}

fn records_of(file: &[u8]) -> Vec<Record> {
    let mut rest = &file[preamble().len()..];
    std::iter::from_fn(|| Record::read(&mut rest).ok()).collect()
}

fn ticks_of(mut tape: Tape) -> Vec<u32> {
    std::iter::from_fn(|| tape.next_frame()).flatten().map(|frame| frame.tick).collect()
}

#[test]
fn a_file_opens_up_to_any_cut_and_goes_on_after_damage() {
    let (records, whole) = (records_of(FIXTURE), ticks_of(open(FIXTURE)));
    let ends = Vec::from_iter(records.iter().scan(preamble().len(), |end, record| {
        *end += record.as_bytes().len();
        Some(*end)
    }));
    for length in (0..FIXTURE.len()).step_by(7) {
        let frames = ends[1..].partition_point(|&end| end <= length);
        // A crash can also leave zeros where the rest should be.
        for tail in [0, 4096] {
            let file = [&FIXTURE[..length], &vec![0; tail]].concat();
            let played = Recording::open(Cursor::new(file))
                .map(|tape| (tape.fault().is_some(), ticks_of(tape)));
            match played {
                Ok((has_fault, ticks)) => assert!(
                    (has_fault || frames == whole.len())
                        && ticks.starts_with(&whole[..frames])
                        && ticks.len() <= frames + tail.min(1)
                ),
                Err(_) => assert_eq!(frames, 0),
            }
        }
    }

    let mut damaged = FIXTURE.to_vec();
    damaged[ends[10] - 1] ^= 1;
    let second_key = records.iter().rposition(|it| it.head.kind == RecordKind::Key).unwrap();
    assert_eq!(ticks_of(open(&damaged)), [&whole[..9], &whole[second_key - 1..]].concat());
    assert!(open(&damaged).list().contains("which playing skips: 1"));

    let error = |file: &[u8]| Recording::open(Cursor::new(file.to_vec())).err().unwrap();
    assert!(matches!(error(b"HL2DEMO\0\x03\0\0\0"), StreamError::Foreign));
    assert!(matches!(error(b"HWMATCH\0\x02\0\0\0"), StreamError::OtherFormat(2)));
}
