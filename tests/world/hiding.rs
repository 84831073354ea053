//! Nothing that is hidden from a client is in anything sent to it.
//!
//! A second client gets every datagram for the first, the lost ones too, and records them as a demo.
//! tf-demo-parser reads that, and the distant layer is decoded here from `docs/protocol.md` alone.

use std::collections::{BTreeMap, HashMap};

use glam::Vec3;
use headwater::client::{Client, MAX_DATAGRAM_BYTES, UserCommand};
use headwater_testkit::outside_parser;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address, plain};
use tempfile::NamedTempFile;
use tf_demo_parser::Stream;
use tf_demo_parser::demo::gamevent::{GameEvent, GameEventValue};
use tf_demo_parser::demo::message::Message;
use tf_demo_parser::demo::sendprop::SendPropValue;

use crate::stage::{self, Direction};
use crate::teams::{self, BLUE, RED, Teams};

const PLAYERS: usize = 160;

/// What a demo tells of one team.
#[derive(Debug, Default)]
struct Findings {
    /// By where it was found: what is for everyone, and what is only for that team.
    open: BTreeMap<&'static str, usize>,
    secret: BTreeMap<&'static str, usize>,
}

struct Reader<'a> {
    /// The team that is looked for.
    team: u64,
    teams: &'a HashMap<u16, u64>,
    /// By tick and user id.
    origins: &'a HashMap<(u32, u16), Vec3>,
    tick: u32,
    findings: Findings,
    positions_checked: usize,
}

impl Reader<'_> {
    fn note(&mut self, place: &'static str, is_secret: bool) {
        let Findings { open, secret } = &mut self.findings;
        *(if is_secret { secret } else { open }).entry(place).or_default() += 1;
    }

    fn note_player(&mut self, place: &'static str, user_id: u16) {
        if self.teams.get(&user_id) == Some(&self.team) {
            self.note(place, teams::is_cloaked(user_id, self.tick));
        }
    }

    fn take(&mut self, message: &Message<'_>, context: &outside_parser::Context<'_>) {
        match message {
            Message::NetTick(tick) => self.tick = tick.tick.into(),
            Message::PacketEntities(snapshot) => {
                for (name, value) in snapshot.entities.iter().flat_map(|it| context.props(it)) {
                    match (&*name, value) {
                        ("m_iSecret", SendPropValue::Integer(team)) => {
                            self.note("prop", team as u64 == self.team);
                        }
                        ("m_iUserId", SendPropValue::Integer(id)) => {
                            self.note_player("entering", id as u16)
                        }
                        ("m_Loadout", SendPropValue::Array(bytes)) => {
                            assert_eq!(bytes[..2], [0, 255].map(SendPropValue::Integer));
                        }
                        _ => {}
                    }
                }
            }
            Message::UpdateStringTable(update) => {
                for row in update.entries.iter().filter_map(|(_, row)| row.extra_data.as_ref()) {
                    let mut row = row.data.clone();
                    if row.skip_bits(32 * 8).is_ok() {
                        self.note_player("name", row.read::<u32>().unwrap() as u16);
                    }
                }
            }
            Message::GameEvent(message) => {
                let GameEvent::Unknown(event) = &message.event else { panic!("{message:?}") };
                let [_, GameEventValue::Byte(team)] = event.values[..] else { panic!("{event:?}") };
                self.note("event", u64::from(team) == self.team);
            }
            Message::EntityMessage(message) if (message.index, message.class_id) == (0, 0) => {
                self.take_distant(message.data.clone());
            }
            Message::Empty => {}
            _ => panic!("nothing has checked {message:?}"),
        }
    }

    fn take_distant(&mut self, mut body: Stream<'_>) {
        let mut read = |bits: u16| match bits {
            0 => Some(0),
            _ => body.read_int::<u16>(bits.into()).ok(),
        };
        if read(4) == Some(1) {
            assert_eq!(read(16), Some(1024));
            while let Some((_, user_id)) = read(8).zip(read(16)) {
                self.note_player("near id", user_id);
            }
            return;
        }
        let corner = [12; 3].map(|bits| read(bits).unwrap());
        let [x_bits, y_bits, z_bits, id_bits, tag_bits] =
            [4, 4, 4, 5, 4].map(|it| read(it).unwrap());
        while let Some(user_id) = read(id_bits) {
            let [x, y, z, _yaw, tag] =
                [x_bits, y_bits, z_bits, 6, tag_bits].map(|it| read(it).unwrap());
            self.note_player("distant", user_id);
            self.note("tag", u64::from(tag >> 2) == self.team);
            assert_eq!(u64::from(tag & 3), self.teams[&user_id]);
            let steps = [corner[0] + x, corner[1] + y, corner[2] + z].map(f32::from);
            if let Some(&truth) = self.origins.get(&(self.tick, user_id)) {
                assert!(((Vec3::from(steps) - 2048.0) * 8.0).abs_diff_eq(truth, 4.1));
                self.positions_checked += 1;
            }
        }
    }
}

/// A copy of a client that loses nothing and is never heard.
fn twin_of(n: usize, game: &mut VirtualMatch) -> Client {
    let mut config = plain(format!("player{n}"));
    config.seed = Some(n as u64 + 1);
    game.taps.insert(address(n), Vec::new());
    Client::new(config)
}

fn tick(game: &mut VirtualMatch, twins: &mut [Client]) {
    for twin in twins.iter_mut() {
        twin.poll_transmit(game.server.now, &mut [0; MAX_DATAGRAM_BYTES]);
    }
    game.tick();
    for (twin, tap) in twins.iter_mut().zip(game.taps.values_mut()) {
        tap.drain(..).for_each(|datagram| twin.handle_datagram(game.server.now, &datagram));
    }
}

#[test]
fn no_byte_sent_to_a_client_tells_of_what_is_hidden_from_it() {
    let mut game = VirtualMatch::new(stage::server(Teams, 4, 256), 1, LinkConditions::PERFECT);
    game.server.command("sv_viewsize 24; teams_cycle 1");
    let mut twins = [0, 1].map(|n| twin_of(n, &mut game));
    (0..PLAYERS).for_each(|n| game.connect(address(n), plain(format!("player{n}"))));
    (0..400).for_each(|_| tick(&mut game, &mut twins));
    let roster = game.server.roster_entries();
    let teams: HashMap<_, _> =
        roster.iter().map(|it| (it.profile.user_id, teams::team_of(&it.profile.name))).collect();
    assert_eq!(teams.len(), PLAYERS);

    // A pin must not show what a mask hides.
    game.type_in(0, "pin player1 player3 player5");
    game.type_in(1, "pin player0 player2 player4");
    let files = [0, 1].map(|n| {
        let file = NamedTempFile::new().unwrap();
        twins[n].record(file.reopen().unwrap());
        game.client(n).record(tempfile::tempfile().unwrap());
        file
    });
    let lossy = LinkConditions { loss: 0.15, duplication: 0.05, delay_ms: 10..=70 };
    (game.uplink.conditions, game.downlink.conditions) = (lossy.clone(), lossy);
    let mut origins = HashMap::new();
    for step in 0..1000 {
        for (n, client) in game.clients.values_mut().enumerate() {
            let (angles, movement) = (Vec3::Y * (step + n * 47) as f32, Vec3::X * 400.0);
            client.queue_command(
                game.server.now,
                UserCommand { angles, movement, ..Default::default() },
            );
            let (world, viewer) = (client.world(), client.world().viewer().unwrap());
            let user_id = viewer.int("m_iUserId").unwrap() as u16;
            origins.insert((world.tick().unwrap(), user_id), viewer.origin().unwrap());
        }
        tick(&mut game, &mut twins);
        for (twin, team) in twins.iter().zip([RED, BLUE]) {
            for player in twin.world().players() {
                let user_id = player.int("m_iUserId").unwrap() as u16;
                let is_cloaked = teams::is_cloaked(user_id, twin.world().tick().unwrap());
                assert_eq!(player.int("m_iSecret") != Some(0), is_cloaked);
                assert!(!is_cloaked || teams[&user_id] == team, "{user_id} is still in view");
            }
        }
    }
    assert!(game.client(0).stats().packets_lost > 100 && twins[0].stats().packets_lost == 0);

    for ((twin, file), own_team) in twins.iter_mut().zip(files).zip([RED, BLUE]) {
        twin.stop_recording().unwrap().unwrap();
        for team in [RED, BLUE] {
            let (teams, origins, findings) = (&teams, &origins, Findings::default());
            let mut reader =
                Reader { team, teams, origins, tick: 0, findings, positions_checked: 0 };
            let mut has_begun = false;
            outside_parser::read(&std::fs::read(&file).unwrap(), |messages, context| {
                // What comes before is a sign-on that the recorder has made up.
                has_begun |= messages.iter().any(|it| matches!(it, Message::PacketEntities(_)));
                messages.iter().filter(|_| has_begun).for_each(|it| reader.take(it, context));
            });
            let Findings { open, secret } = &reader.findings;
            let places = ["distant", "entering", "event", "name", "near id", "prop", "tag"];
            assert!(open.keys().eq(&places) && reader.positions_checked > 3000, "{open:?}");
            if team == own_team {
                assert!(secret.keys().eq(&places), "the reader overlooks secrets: {secret:?}");
            } else {
                assert!(secret.is_empty(), "{secret:?}");
            }
        }
    }
}
