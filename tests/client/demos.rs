//! Recordings of a virtual match, read back by tf-demo-parser and by the client itself.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Seek, SeekFrom, Write};
use std::time::Duration;

use glam::Vec3;
use headwater::client::{Client, Config, Event, UserCommand, buttons};
use headwater::unstable::server::{
    ControlEvent, Extension, Registrar, Report, Server, ServerConsole,
};
use headwater_client::Playback;
use headwater_testkit::outside_parser;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use tempfile::NamedTempFile;
use tf_demo_parser::demo::gamevent::GameEvent;
use tf_demo_parser::demo::message::Message;
use tf_demo_parser::demo::message::packetentities::UpdateType;
use tf_demo_parser::demo::packet::stringtable::StringTableEntry;
use tf_demo_parser::demo::sendprop::SendPropValue;

use crate::{deathmatch, events, roam};

const PLAYERS: usize = 300;

/// The victims and killers that the server reports to its log.
#[derive(Default)]
struct Kills(Vec<(u16, u16)>);

impl Extension for Kills {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn handle(&mut self, event: &ControlEvent<'_>, _: &mut Server, _: &mut ServerConsole) {
        if let ControlEvent::Report(Report::Killed { killer, victim, .. }) = event {
            self.0.push((victim.user_id, killer.user_id));
        }
    }
}

/// One tick, as the server has it.
struct Truth {
    /// Wire index, user id and origin of the others in the recorder's view.
    view: Vec<(u16, u16, Vec3)>,
    /// By user id, what each player is told of itself.
    own: HashMap<u16, (Vec3, i64)>,
}

/// Runs at the nearest player, firing.
fn attack(client: &Client) -> UserCommand {
    let here = client.world().viewer().and_then(|viewer| viewer.origin()).unwrap();
    let others =
        client.world().players().skip(1).filter_map(|player| Some(player.origin()? - here));
    let aim = others.min_by_key(|offset| offset.length() as u32).unwrap_or(Vec3::X);
    let angles = [0.0, aim.y.atan2(aim.x).to_degrees(), 0.0].into();
    UserCommand {
        angles,
        movement: [200.0, 60.0, 0.0].into(),
        buttons: buttons::ATTACK,
        ..Default::default()
    }
}

fn fight(game: &mut VirtualMatch, ticks: usize, user_ids: &[u16]) -> BTreeMap<u32, Truth> {
    let slot =
        game.server.roster_entries().iter().position(|it| it.profile.name == "player0").unwrap();
    let mut plans = vec![UserCommand::default(); PLAYERS];
    let mut truths = BTreeMap::new();
    for step in 0..ticks {
        for (n, client) in game.clients.values_mut().enumerate() {
            if (step + n) % 12 == 0 {
                plans[n] = attack(client);
            }
            client.queue_command(game.server.now, plans[n]);
        }
        game.tick();
        let views = game.server.parts.shards.iter().find_map(|shard| shard.view_of(slot as _));
        let (tick, view) = views.expect("the recorder gets every tick");
        let own = game.clients.values().zip(user_ids).map(|(client, &user_id)| {
            assert_eq!(client.world().tick(), Some(tick));
            let viewer = client.world().viewer().unwrap();
            (
                user_id,
                (viewer.vector("m_vecExactOrigin").unwrap(), viewer.int("m_iHealth").unwrap()),
            )
        });
        truths.insert(tick, Truth { view, own: own.collect() });
    }
    truths
}

/// The world as tf-demo-parser has it.
#[derive(Default)]
struct Outsider {
    tick: u32,
    snapshots: BTreeMap<u32, BTreeMap<u16, HashMap<String, SendPropValue>>>,
    user_info_table: u8,
    table_count: u8,
    /// By entity index.
    names: HashMap<u16, (u16, String)>,
    deaths: Vec<(u16, u16)>,
}

impl Outsider {
    fn take(&mut self, message: &Message<'_>, context: &outside_parser::Context<'_>) {
        match message {
            Message::NetTick(tick) => self.tick = tick.tick.into(),
            Message::CreateStringTable(create) => {
                if create.table.name == "userinfo" {
                    self.user_info_table = self.table_count;
                    self.note_names(&create.table.entries);
                }
                self.table_count += 1;
            }
            Message::UpdateStringTable(update) if update.table_id == self.user_info_table => {
                self.note_names(&update.entries);
            }
            Message::PacketEntities(snapshot) => {
                let from = snapshot.delta.map(|from| self.snapshots[&from.into()].clone());
                let mut entities = from.unwrap_or_default();
                for record in &snapshot.entities {
                    let (index, props) =
                        (u32::from(record.entity_index) as u16, context.props(record));
                    match record.update_type {
                        UpdateType::Enter => {
                            drop(entities.insert(index, props.into_iter().collect()))
                        }
                        UpdateType::Delta => entities.get_mut(&index).unwrap().extend(props),
                        UpdateType::Leave | UpdateType::Delete => drop(entities.remove(&index)),
                    }
                }
                entities.retain(|&index, _| {
                    !snapshot.removed_entities.contains(&u32::from(index).into())
                });
                self.snapshots.insert(self.tick, entities);
            }
            Message::GameEvent(message) => {
                if let GameEvent::PlayerDeath(death) = &message.event {
                    self.deaths.push((death.user_id, death.attacker));
                }
            }
            _ => {}
        }
    }

    fn note_names(&mut self, rows: &[(u16, StringTableEntry<'_>)]) {
        for (row, entry) in rows {
            self.names.remove(&(row + 1));
            let data = entry.extra_data.as_ref().filter(|extra| extra.byte_len > 0);
            let data = data.map(|extra| extra.data.clone());
            let info =
                tf_demo_parser::demo::data::UserInfo::parse_from_string_table(*row, None, data);
            if let Some(info) = info.unwrap().map(|info| info.player_info) {
                self.names.insert(row + 1, (info.user_id.into(), info.name));
            }
        }
    }

    fn player(&self, index: u16) -> (Vec3, i64) {
        let props = &self.snapshots[&self.tick][&index];
        let (
            SendPropValue::VectorXY(flat),
            SendPropValue::Float(z),
            SendPropValue::Integer(health),
        ) = (&props["m_vecOrigin"], &props["m_vecOrigin[2]"], &props["m_iHealth"])
        else {
            panic!("{props:?}");
        };
        (Vec3::new(flat.x, flat.y, *z), *health)
    }
}

#[test]
fn tf_demo_parser_reads_a_fight_among_300_players_and_agrees_with_the_server() {
    let mut game = deathmatch(LinkConditions::PERFECT, &["map arena"]);
    game.server.parts.control.extend(Kills::default());
    for n in 0..PLAYERS {
        let mut config = Config::new(format!("player{n}"));
        config.interpolation = Duration::ZERO;
        game.connect(address(n), config);
    }
    game.run_until(|game| game.clients.values().all(Client::is_in_game));
    game.run_for(Duration::from_secs(1));
    let roster_entries = game.server.roster_entries();
    let names: HashMap<_, _> =
        roster_entries.iter().map(|it| (it.profile.user_id, &it.profile.name)).collect();
    let user_id = |n| *names.iter().find(|(_, name)| ***name == format!("player{n}")).unwrap().0;
    let user_ids: Vec<u16> = (0..PLAYERS).map(user_id).collect();

    let file = NamedTempFile::new().unwrap();
    game.client(0).record(file.reopen().unwrap());
    let truths = fight(&mut game, 330, &user_ids);
    let length = game.client(0).stop_recording().unwrap().unwrap();
    let kills = &game.server.parts.control.extension::<Kills>().0;

    let mut outsider = Outsider::default();
    let (mut seen, mut named, mut hurt) = (0, 0, 0);
    let header = outside_parser::read(&std::fs::read(&file).unwrap(), |messages, context| {
        messages.iter().for_each(|message| outsider.take(message, context));
        let Some(entities) = outsider.snapshots.get(&outsider.tick) else { return };
        let Truth { view, own } = &truths[&outsider.tick];
        assert_eq!(entities.range(2..=255).count(), view.len());
        let viewer = (1, user_ids[0], own[&user_ids[0]].0);
        for (index, user_id, origin) in view.iter().chain([&viewer]) {
            let (place, health) = outsider.player(*index);
            assert!(place.abs_diff_eq(*origin, 0.02), "{place} is not {origin}");
            assert_eq!(health, own[user_id].1);
            if let Some((their_id, name)) = outsider.names.get(index) {
                assert_eq!((their_id, name), (user_id, names[user_id]));
                named += 1;
            }
            seen += 1;
            hurt += usize::from(health < 100);
        }
    });
    assert_eq!((header.map.as_str(), header.nick.as_str()), ("arena", "player0"));
    assert!((header.duration - length.as_secs_f32()).abs() < 1e-3 && header.ticks > 320);
    assert!(seen > 320 * 60 && named > seen * 9 / 10 && hurt > seen / 10, "{seen} {named} {hurt}");

    assert!(outsider.deaths.len() > 30, "{:?}", outsider.deaths);
    let (reported, last_tick) = (outsider.deaths.iter().rev().skip(5), outsider.tick);
    assert!(reported.clone().all(|death| kills.contains(death)), "{reported:?} against {kills:?}");
    let mut witnessed = HashMap::<u16, usize>::new();
    for (before, (&tick, after)) in truths.values().zip(truths.iter().skip(1)).skip(5) {
        for (_, victim, _) in
            before.view.iter().filter(|it| after.view.iter().any(|too| too.1 == it.1))
        {
            let died = before.own[victim].1 > 0 && after.own[victim].1 <= 0;
            *witnessed.entry(*victim).or_default() += usize::from(died && tick + 10 < last_tick);
        }
    }
    assert!(witnessed.values().sum::<usize>() > 30);
    for (victim, count) in witnessed {
        let recorded = outsider.deaths.iter().filter(|death| death.0 == victim).count();
        assert!(recorded >= count, "{victim} died {count} times in view, {recorded} in the demo");
    }
}

#[test]
fn a_demo_begun_in_mid_game_under_loss_replays_what_the_client_saw_and_ends_with_the_level() {
    let mut game = deathmatch(
        LinkConditions { loss: 0.2, duplication: 0.1, delay_ms: 20..=60 },
        &["map arena"],
    );
    game.fill(6);
    let file = NamedTempFile::new().unwrap();
    let mut seen = HashMap::new();
    for step in 0..600 {
        let now = game.server.now;
        game.clients.values_mut().for_each(|client| _ = client.queue_command(now, roam(step)));
        match step {
            100 => game.client(0).record(file.reopen().unwrap()),
            300 => game.client(1).send_command("say for the record").unwrap(),
            _ => {}
        }
        game.tick();
        let world = game.client(0).world();
        seen.insert(world.tick(), format!("{:?}", world.entities()));
    }
    game.server.command("changelevel plains");
    game.run_until(|game| !game.client(0).is_recording());
    assert!(game.client(0).stop_recording().unwrap().unwrap() > Duration::from_secs(6));

    let demo = std::fs::read(&file).unwrap();
    let mut playback = Playback::new(&demo[..]).unwrap();
    let mut compared = 0;
    while playback.step().unwrap() {
        let world = playback.world();
        if let Some(then) = seen.get(&world.tick()) {
            assert_eq!(*then, format!("{:?}", world.entities()));
            compared += 1;
        }
    }
    assert!(compared > 150, "{compared}");
    let is_chat =
        |event: &Event| matches!(event, Event::Chat { text, .. } if text == "for the record");
    assert!(events(game.client(0)).iter().any(is_chat));
    assert!(std::iter::from_fn(|| playback.poll_event()).any(|event| is_chat(&event)));
    outside_parser::read(&demo, |_, _| {});
}

struct FullDisk;

impl Write for FullDisk {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::StorageFull.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for FullDisk {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Ok(0)
    }
}

#[test]
fn a_full_disk_ends_the_recording_and_not_the_game() {
    let mut game = deathmatch(LinkConditions::PERFECT, &["map arena"]);
    game.fill(1);
    game.client(0).record(FullDisk);
    game.run_until(|game| !game.client(0).is_recording());
    let error = game.client(0).stop_recording().unwrap().unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    assert!(game.client(0).is_in_game());
}
