//! Recordings of retail games, and the packets of a third-party client.

use std::collections::HashMap;

use headwater_client::{Playback, PropValue, SignonState, Time};
use headwater_protocol::channel::{Channel, Limits, Scratch};
use headwater_protocol::wire::bits::{BitBuffer, BitReader};
use headwater_protocol::wire::demo::{DemoError, DemoReader, Payload, read_data_tables};
use headwater_protocol::wire::message::{ClientMessage, NetMessage, ServerMessage};
use headwater_protocol::wire::usercmd::Move;
use headwater_testkit::data::shared_data;
use headwater_testkit::outside_parser;
use tf_demo_parser::demo::message::Message;
use tf_demo_parser::demo::sendprop::SendPropValue;

const DEMOS: [&str; 3] = ["small.dem", "short-2024.dem", "hl2dm_ffa.dem"];

/// The published counts of each demo.
const COUNTS: [(&str, [i64; 3]); 20] = [
    ("frames", [591, 793, 15017]),
    ("records", [316, 474, 102_157]),
    ("props", [1464, 2391, 359_380]),
    ("sum of ints", [20_347_766_626, 180_757_162_030, 1_870_931_438_723]),
    ("send tables", [476, 518, 290]),
    ("classes", [336, 363, 210]),
    ("largest class", [986, 3675, 831]),
    ("string tables", [20, 20, 18]),
    ("compressed string tables", [5, 5, 5]),
    ("event kinds", [316, 403, 81]),
    ("snapshots", [111, 170, 15010]),
    ("changed", [112, 177, 99301]),
    ("left", [0, 0, 345]),
    ("entered", [204, 296, 1627]),
    ("destroyed", [0, 1, 884]),
    ("deletions", [0, 0, 30]),
    ("sound messages", [42, 70, 7296]),
    ("temporary entity messages", [0, 0, 1004]),
    ("game events", [3, 0, 145]),
    ("user commands", [114, 175, 0]),
];

fn file(name: &str) -> Option<Vec<u8>> {
    Some(std::fs::read(shared_data()?.join("wire").join(name)).unwrap())
}

fn for_each_frame(demo: &[u8], mut visit: impl FnMut(Payload<'_>)) {
    let mut reader = DemoReader::new(demo).unwrap();
    loop {
        match reader.next_frame().unwrap().payload {
            Payload::Stop => return,
            payload => visit(payload),
        }
    }
}

fn count(demo: &[u8]) -> HashMap<&'static str, i64> {
    let mut counts = HashMap::new();
    let mut add = |name, amount: usize| *counts.entry(name).or_default() += amount as i64;
    for_each_frame(demo, |payload| match payload {
        Payload::Signon(mut messages) | Payload::Packet(mut messages) => {
            while let Some(message) = ServerMessage::read(&mut messages).unwrap() {
                match message {
                    ServerMessage::CreateStringTable(create) => {
                        add("string tables", 1);
                        add("compressed string tables", create.compressed.into());
                    }
                    ServerMessage::GameEventList { count, .. } => add("event kinds", count.into()),
                    ServerMessage::Sounds { .. } => add("sound messages", 1),
                    ServerMessage::TempEntities { .. } => add("temporary entity messages", 1),
                    ServerMessage::GameEvent(_) => add("game events", 1),
                    _ => {}
                }
            }
        }
        Payload::DataTables(blob) => {
            let schema = read_data_tables(blob).unwrap();
            add("send tables", schema.tables().len());
            add("classes", schema.classes().len());
            add("largest class", schema.classes().iter().map(|c| c.props.len()).max().unwrap());
        }
        Payload::UserCommand(body) => {
            let one = Move { new_count: 1, backup_count: 0, body };
            let command = one.commands().next().unwrap().unwrap();
            assert!(command.angles.abs().max_element() <= 360.0);
            let again = BitBuffer::build(|writer| Move::write_commands(writer, &[command], 1));
            let Ok(Some(ClientMessage::Move(again))) = ClientMessage::read(&mut again.reader())
            else {
                panic!("not a Move");
            };
            assert_eq!({ body }.take(again.body.remaining_bits()), Ok(again.body));
            add("user commands", 1);
        }
        _ => {}
    });

    let mut playback = Playback::new(demo).unwrap();
    while playback.step().unwrap() {}
    let decode_counts = playback.decode_counts();
    counts.extend(
        ["changed", "left", "entered", "destroyed"]
            .into_iter()
            .zip(decode_counts.records.map(|n| n as i64)),
    );
    counts.extend([
        ("frames", playback.frames() as i64),
        ("records", decode_counts.records.iter().sum::<u64>() as i64),
        ("props", decode_counts.props as i64),
        ("sum of ints", decode_counts.int_sum),
        ("snapshots", decode_counts.snapshots as i64),
        ("deletions", decode_counts.deletions as i64),
    ]);
    counts
}

#[test]
fn three_real_demos_give_their_published_counts() {
    for (column, name) in DEMOS.into_iter().enumerate() {
        let Some(demo) = file(name) else { return };
        let counts = count(&demo);
        for (what, expected) in COUNTS {
            assert_eq!(
                counts.get(what).copied().unwrap_or(0),
                expected[column],
                "{what} in {name}"
            );
        }
    }
}

#[test]
fn every_real_message_is_written_back_bit_for_bit() {
    for name in DEMOS {
        let Some(demo) = file(name) else { return };
        for_each_frame(&demo, |payload| {
            let (Payload::Signon(mut messages) | Payload::Packet(mut messages)) = payload else {
                return;
            };
            let mut original = messages;
            while let Some(message) = ServerMessage::read(&mut messages).unwrap() {
                while { original }.read_bits(6) == Ok(0) {
                    original.skip_bits(6).unwrap();
                }
                let bits = original.take(messages.position() - original.position()).unwrap();
                let written = BitBuffer::build(|writer| message.write(writer));
                assert!(written.reader() == bits, "{name}: {:.200}", format!("{message:?}"));
            }
        });
    }
}

fn same(ours: &PropValue, theirs: &SendPropValue) -> bool {
    let near =
        |a: f32, b: f32| a.to_bits() == b.to_bits() || (a - b).abs() <= 0.01 + b.abs() * 1e-5;
    match (ours, theirs) {
        (PropValue::Int(a), SendPropValue::Integer(b)) => *a as u32 == *b as u32,
        (PropValue::Float(a), SendPropValue::Float(b)) => near(*a, *b),
        (PropValue::VectorXY(a), SendPropValue::VectorXY(b)) => near(a.x, b.x) && near(a.y, b.y),
        (PropValue::Vector(a), SendPropValue::Vector(b)) => {
            near(a.x, b.x) && near(a.y, b.y) && near(a.z, b.z)
        }
        (PropValue::String(a), SendPropValue::String(b)) => **a == *b,
        (PropValue::Array(a), SendPropValue::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        _ => false,
    }
}

#[test]
fn every_value_in_the_real_demos_is_the_one_that_tf_demo_parser_reads() {
    for name in DEMOS {
        let Some(demo) = file(name) else { return };
        let mut playback = Playback::new(&demo[..]).unwrap();
        let mut compared = 0;
        outside_parser::read(&demo, |messages, context| {
            playback.step().unwrap();
            for message in messages {
                let Message::PacketEntities(snapshot) = message else { continue };
                for record in &snapshot.entities {
                    let entity = playback.world().entity(u32::from(record.entity_index) as u16);
                    for (prop, theirs) in context.props(record) {
                        let mut ours = entity.unwrap().props().filter(|ours| ours.0 == prop);
                        assert!(
                            ours.any(|ours| same(ours.1, &theirs)),
                            "{name}: {prop} = {theirs}"
                        );
                        compared += 1;
                    }
                }
            }
        });
        assert!(compared > playback.decode_counts().props, "baselines are compared too");
    }
}

#[test]
fn a_damaged_demo_lists_what_was_readable_and_where_it_stopped() {
    let Some(demo) = file("hl2dm_ffa.dem") else { return };
    let (listing, damage) = Playback::new(&demo[..]).unwrap().list();
    assert!(listing.ends_with("entity records: 102157\nprops: 359380") && damage.is_none());

    let (listing, damage) = Playback::new(&demo[..demo.len() / 2]).unwrap().list();
    let records = listing.lines().find_map(|line| line.strip_prefix("entity records: ")).unwrap();
    assert!((1000..102_157).contains(&records.parse().unwrap()), "{listing}");
    assert!(damage.unwrap().ends_with("the file is cut short"));

    assert!(matches!(Playback::new(&demo[..500]), Err(DemoError::CutShort)));
    assert!(matches!(Playback::new(&demo[1..]), Err(DemoError::NotADemo)));
    let mut older = demo;
    older[12] = 15;
    assert!(matches!(Playback::new(&older[..]), Err(DemoError::Unsupported(3, 15))));
}

#[test]
fn flipped_bits_in_a_demo_end_it_with_a_cause_or_not_at_all() {
    let Some(demo) = file("small.dem") else { return };
    let mut random = fastrand::Rng::with_seed(5);
    let damaged = (0..40).filter(|_| {
        let mut demo = demo.clone();
        for _ in 0..4 {
            let at = random.usize(1072..demo.len());
            demo[at] ^= 1 << random.u8(..8);
        }
        Playback::new(&demo[..]).unwrap().list().1.is_some()
    });
    assert!(damaged.count() >= 5);
}

#[test]
fn a_third_party_clients_sign_on_parses() {
    let Some(text) = file("ley_client_datagrams.hex") else { return };
    let mut channel = Channel::new(Time::ZERO, 0x1234, Limits::SERVER);
    let mut scratch = Scratch::default();
    let mut heard = Vec::new();
    for line in str::from_utf8(&text).unwrap().lines().skip(2) {
        let byte = |at| u8::from_str_radix(&line[at..at + 2], 16).unwrap();
        let datagram: Vec<u8> = (0..line.len()).step_by(2).map(byte).collect();
        let packet = channel.receive(Time::ZERO, &datagram, &mut scratch).unwrap();
        for mut reader in packet.reliable.map(BitReader::new).into_iter().chain([packet.unreliable])
        {
            while let Some(message) = ClientMessage::read(&mut reader).unwrap() {
                heard.push(match message {
                    ClientMessage::Net(NetMessage::SignonState { state, spawn_count }) => {
                        assert_eq!(state == SignonState::Connected, spawn_count == -1);
                        format!("{state:?}")
                    }
                    ClientMessage::Net(NetMessage::StringCmd(_)) => "command".to_owned(),
                    ClientMessage::Net(NetMessage::Tick(_)) => "tick".to_owned(),
                    ClientMessage::ClientInfo(_) => "info".to_owned(),
                    other => panic!("{other:?}"),
                });
            }
        }
    }
    assert_eq!(heard.join(" "), "Connected command command info New Prespawn Spawn Full tick");
}
