//! Clients that break the rules gain nothing, and cost the others nothing.

use std::time::Duration;

use fastrand::Rng;
use headwater::client::{Config, SignonState, UserCommand, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::game::Vec3;
use headwater::unstable::server::Order;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::message::{NetMessage, Tick};
use headwater_protocol::wire::usercmd::Move;
use headwater_testkit::allocations::live_bytes;
use headwater_testkit::forge::Forged;
use headwater_testkit::virtual_match::{VirtualMatch, address};

use crate::quiet_match;
use crate::rogue::{self, Rogue};

/// Three honest players and a rogue, who all see each other.
struct Scene {
    game: VirtualMatch,
    rogue: Rogue,
}

impl Scene {
    fn new(commands: &[&str]) -> Self {
        let mut game = quiet_match(Deathmatch::default(), 8, 3, commands);
        let rogue = Rogue::join(&mut game, address(9));
        Self { game, rogue }
    }

    /// Has the rogue `act` before each of so many ticks, in each of which every honest player must
    /// get its snapshot. Returns the reason that the log gives, if the rogue was dropped.
    #[track_caller]
    fn endure(
        &mut self,
        ticks: u64,
        mut act: impl FnMut(&mut Rogue, &mut VirtualMatch),
    ) -> Option<String> {
        let received = |game: &VirtualMatch| -> u64 {
            game.clients.values().map(|it| it.stats().snapshots).sum()
        };
        let before = received(&self.game);
        for _ in 0..ticks {
            act(&mut self.rogue, &mut self.game);
            self.rogue.tick(&mut self.game);
            self.game.clients.values_mut().for_each(|it| while it.poll_event().is_some() {});
        }
        assert_eq!(received(&self.game) - before, 3 * ticks);
        assert!(self.game.clients.values().all(|client| client.is_in_game()));
        let (name, reason) = self.game.server.operator().departures.pop()?;
        assert_eq!(name, rogue::NAME);
        Some(reason)
    }

    fn rogue_as_seen(&mut self) -> headwater::client::Entity {
        let world = self.game.client(0).world();
        let is_rogue = |index| world.player(index).is_some_and(|it| it.name == rogue::NAME);
        world.players().find(|it| is_rogue(it.index())).expect("the rogue is in view").clone()
    }
}

fn acknowledge(rogue: &mut Rogue, game: &mut VirtualMatch) {
    let (tick, _) = *rogue.snapshots.last().unwrap();
    rogue.send(game, |writer| Tick::new(tick).write(writer));
}

#[test]
fn a_packet_flood_ends_only_its_senders_connection() {
    let mut scene = Scene::new(&[]);
    let reason = scene.endure(60, |rogue, game| (0..200).for_each(|_| acknowledge(rogue, game)));
    assert_eq!(reason.as_deref(), Some("Sent too many packets"));
    assert_eq!(scene.rogue.parting, reason);
}

#[test]
fn spam_of_commands_cvars_or_file_requests_ends_only_its_senders_connection() {
    for spam in [
        NetMessage::StringCmd("say spam".into()),
        NetMessage::StringCmd("status".into()),
        NetMessage::SetConVar(vec![("rate".into(), "1e9".into())]),
        NetMessage::File { transfer: 1, name: "cfg/server.cfg".into(), request: true },
    ] {
        let mut scene = Scene::new(&[]);
        let reason = scene.endure(40, |rogue, game| {
            rogue.send(game, |writer| (0..50).for_each(|_| spam.write(writer)));
        });
        assert_eq!(reason.as_deref(), Some("Sent too many commands"), "{spam:?}");
    }
}

#[test]
fn a_client_that_takes_no_reliable_data_is_dropped_at_the_bound_and_alone() {
    let mut scene = Scene::new(&["sv_quota_stringcmdspersecond 10000"]);
    let (mut sequence, before, mut peak) = (1000, live_bytes(), 0);
    let reason = scene.endure(400, |rogue, game| {
        // It keeps talking, asks for answers, and acknowledges none of them.
        sequence += 1;
        let request = |packet: Forged, _| {
            packet.fields(&[(2, 6), (1, 32)]).bytes(&[b'x'; 120]).field(0x100, 9)
        };
        let header = Forged::header(sequence, 0, 0x20, 0).field(rogue.challenge, 32);
        game.server.receive(rogue.address, &(0..8).fold(header, request).seal());
        peak = peak.max(live_bytes() - before);
    });
    assert_eq!(reason.as_deref(), Some("Reliable data overflowed"));
    assert!(peak < 1 << 20, "{peak} bytes");
}

#[test]
fn other_peoples_chat_cannot_overflow_a_client_that_is_far_behind() {
    let mut scene = Scene::new(&[]);
    let line = "x".repeat(120);
    let reason = scene.endure(1500, |_, game| {
        game.server.operator().orders.extend(vec![Order::Say(line.as_str().into()); 4]);
    });
    assert_eq!(reason, None);
    assert!(scene.game.server.total(|it| &it.notices_skipped) > 0);
}

#[test]
fn a_forgery_with_a_players_address_changes_nothing_and_does_not_keep_it_alive() {
    let mut scene = Scene::new(&["sv_timeout 3"]);
    let mut sequence = 10_000;
    let mut forge = |rogue: &mut Rogue, game: &mut VirtualMatch| {
        sequence += 1;
        let [without, wrong] = [0, 0x20].map(|flags| Forged::header(sequence, 0, flags, 0));
        for header in [without, wrong.field(!rogue.challenge, 32)] {
            let disconnect = header.field(1, 6).bytes(b"forged\0").seal();
            // The gate cannot see into this one, so the shard has to refuse it.
            let wrapped =
                [&[0xFE, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0, 1, 0, 0xE0, 4], &disconnect[..]].concat();
            [disconnect, wrapped].iter().for_each(|it| game.server.receive(rogue.address, it));
        }
    };
    let while_it_plays = scene.endure(300, |rogue, game| {
        forge(rogue, game);
        acknowledge(rogue, game);
    });
    assert_eq!(while_it_plays, None);
    assert_eq!(scene.endure(290, forge).as_deref(), Some("Timed out"));
    assert!(scene.game.server.total(|it| &it.dropped.challenge) > 0);
}

#[test]
fn impossible_numbers_in_commands_and_cvars_gain_nothing() {
    const FLOATS: [f32; 8] =
        [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e-40, 1e9, 90.0];
    let (mut scene, mut rng) = (Scene::new(&[]), Rng::with_seed(1));
    let mut last = scene.rogue_as_seen();
    let mut travelled = 0.0;
    for number in 1..1000 {
        let mut vector = || Vec3::from([(); 3].map(|()| rng.choice(FLOATS).unwrap()));
        let (angles, movement) = (vector(), vector());
        let tick = rng.choice([0, 1, i32::MAX as u32, 1 << 31, u32::MAX]).unwrap();
        // Rockets would kill it, and a respawn looks like a teleport.
        let buttons = rng.u32(..) & !buttons::ATTACK2;
        let command = UserCommand {
            number,
            tick,
            angles,
            movement,
            buttons,
            weapon: 2047,
            ..Default::default()
        };
        let cvar = rng.choice(["rate", "cl_updaterate", "cl_interp", "net_maxroutable"]).unwrap();
        let value = rng.choice(["nan", "-inf", "1e38", "-1e38", "0", "1e-45", ""]).unwrap();
        let reason = scene.endure(1, |rogue, game| {
            if number % 4 == 0 {
                rogue.queue(&NetMessage::SetConVar(vec![(cvar.into(), value.into())]));
            }
            rogue.send(game, |writer| Move::write_commands(writer, &[command], 1));
        });
        assert_eq!(reason, None);
        let seen = scene.rogue_as_seen();
        let step = (seen.origin().unwrap() - last.origin().unwrap()).truncate().length();
        assert!(
            step < 8.0 && seen.eye_angles().unwrap().is_finite(),
            "moved {step} by {command:?}"
        );
        (last, travelled) = (seen, travelled + step);
    }
    assert!(travelled > 10.0);
}

#[test]
fn commands_sent_too_fast_do_not_run_faster() {
    let mut scene = Scene::new(&[]);
    let (before, mut number) = (scene.game.server.total(|it| &it.commands), 0);
    scene.endure(200, |rogue, game| {
        let commands = [(); 15].map(|()| {
            number += 1;
            UserCommand { number, movement: Vec3::X * 400.0, ..UserCommand::default() }
        });
        rogue.send(game, |writer| Move::write_commands(writer, &commands, 15));
    });
    let run = scene.game.server.total(|it| &it.commands) - before;
    assert!((200..=200 + 24).contains(&run), "{run} commands in 200 ticks");
}

#[test]
fn acks_from_the_future_are_never_the_base_of_a_delta() {
    let mut scene = Scene::new(&[]);
    let mut lies = [5, 100, 1 << 30].into_iter().cycle();
    let (honest, _) = *scene.rogue.snapshots.last().unwrap();
    scene.rogue.snapshots.clear();
    let mut tick = honest;
    scene.endure(300, |rogue, game| {
        tick += 1;
        rogue.send(game, |writer| Tick::new(tick + lies.next().unwrap()).write(writer));
    });
    assert!(scene.rogue.snapshots.len() > 100);
    assert!(scene.rogue.snapshots.iter().all(|(_, from)| from.is_none_or(|from| from <= honest)));
}

#[test]
fn asking_for_full_updates_gets_only_a_few_a_second() {
    let mut scene = Scene::new(&[]);
    let before = scene.game.server.total(|it| &it.snapshots_full);
    scene.endure(400, |rogue, game| {
        acknowledge(rogue, game);
        rogue.send(game, |writer| Tick::new(-1).write(writer));
    });
    let full = scene.game.server.total(|it| &it.snapshots_full) - before;
    assert!((2..=12).contains(&full), "{full} full updates in 6 s");
}

#[test]
fn a_file_request_is_refused_and_an_upload_or_unfinished_split_holds_no_memory() {
    let mut scene = Scene::new(&[]);
    scene.rogue.queue(&NetMessage::File {
        transfer: 1,
        name: "../../etc/passwd".into(),
        request: true,
    });
    scene.endure(200, acknowledge);
    assert_eq!(scene.rogue.refused_files, 1);

    let (mut fragment, before) = (0, live_bytes());
    let reason = scene.endure(1000, |rogue, game| {
        let header = Forged::header(1000 + fragment, 0, 0x21, 0).field(rogue.challenge, 32);
        let mut block = header.fields(&[(0, 4), (3, 2), (fragment, 18), (4, 3)]);
        if fragment == 0 {
            block = block
                .fields(&[(1, 1), (7, 32)])
                .bytes(b"cfg/autoexec.cfg\0")
                .fields(&[(0, 1), (1 << 25, 26)]);
        }
        game.server.receive(rogue.address, &block.bytes(&[1; 1024]).seal());
        let head = [&[0xFE, 0xFF, 0xFF, 0xFF], &fragment.to_le_bytes()[..], &[3, 1, 0xE0, 4]];
        game.server.receive(rogue.address, &[&head.concat(), &[0; 1248][..]].concat());
        fragment += 4;
    });
    assert_eq!((reason, scene.game.server.total(|it| &it.dropped.malformed)), (None, 0));
    assert!(live_bytes() - before < 100_000, "{} bytes for 2 MB sent", live_bytes() - before);
}

#[test]
fn a_decompression_bomb_ends_only_its_senders_connection() {
    let mut scene = Scene::new(&[]);
    scene.rogue.channel.queue_reliable(|writer| writer.write_bytes(&vec![0; 300_000])).unwrap();
    scene.rogue.channel.compress_reliable(&mut Default::default());
    let reason = scene.endure(10, acknowledge);
    assert_eq!(reason.as_deref(), Some("Bad packet: reliable data is too large"));
}

#[test]
fn random_messages_at_every_stage_disturb_nobody() {
    let (mut scene, mut rng) =
        (Scene::new(&["sv_quota_stringcmdspersecond 10000"]), Rng::with_seed(2));
    let mut junk = |writer: &mut BitWriter<'_>| {
        // Not 1, which is a disconnect.
        writer.write_bits(rng.u64(2..20), 6);
        (0..rng.usize(..60)).for_each(|_| writer.write_u8(rng.u8(..) >> rng.u32(..8)));
    };
    for n in 10..40 {
        scene.endure(100, |rogue, game| rogue.send(game, &mut junk));
        scene.rogue.send(&mut scene.game, |writer| NetMessage::Disconnect("".into()).write(writer));
        scene.rogue = Rogue::connect(&mut scene.game, address(n));
    }
    assert!(scene.game.server.total(|it| &it.dropped.malformed) > 100);
}

#[test]
fn a_client_that_never_finishes_signing_on_is_dropped_at_whatever_step_it_stops() {
    use SignonState::{Connected, New, Prespawn, Spawn};
    let mut game = quiet_match(Deathmatch::default(), 1, 0, &["sv_signon_timeout 5"]);
    for (n, furthest) in [Connected, New, Prespawn, Spawn].into_iter().enumerate() {
        let mut rogue = Rogue::connect(&mut game, address(n));
        rogue.furthest = furthest;
        (0..300).for_each(|_| rogue.behave(&mut game));
        assert_eq!((rogue.state, &rogue.parting), (furthest, &None));
        // A new level does not restart the clock of one that never got in.
        game.server.command("changelevel arena");
        (0..120).for_each(|_| rogue.behave(&mut game));
        assert_eq!(rogue.parting.as_deref(), Some("Took too long to sign on"));
    }
    Rogue::connect(&mut game, address(7));
    game.run_for(Duration::from_secs(7));
    game.connect(address(8), Config::new("patient"));
    game.run_until(|game| game.client(8).is_in_game());
}
