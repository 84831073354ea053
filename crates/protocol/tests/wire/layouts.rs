//! Messages and values against their layouts, spelt out field by field.

use glam::{Vec2, Vec3};
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader};
use headwater_protocol::wire::entities::{PacketEntities, RecordKind};
use headwater_protocol::wire::game_event::{self, EventKind, EventList, KeyType};
use headwater_protocol::wire::message::*;
use headwater_protocol::wire::prop::{Codec, FloatCodec, PropValue, Scale};
use headwater_protocol::wire::user_message::SayText2;
use headwater_protocol::wire::usercmd::{Move, UserCommand, buttons};

use crate::fields::Fields;

fn id(id: u8) -> Fields {
    Fields::new().u(6, id)
}

#[test]
fn a_tick_is_these_bytes() {
    let tick = Tick { tick: 0x0102_0304, frame_time: 1500, frame_time_deviation: 1 };
    let bytes = [0x03, 0xc1, 0x80, 0x40, 0x00, 0x77, 0x41, 0x00, 0x00];
    assert_eq!(BitBuffer::build(|writer| tick.write(writer)).as_bytes(), bytes);
    let read = ClientMessage::read(&mut BitReader::new(&bytes));
    assert_eq!(read, Ok(Some(ClientMessage::Net(NetMessage::Tick(tick)))));
}

/// The others are in the real demos, which are written back bit for bit.
#[test]
fn server_messages_that_no_real_demo_has() {
    let body = Fields::new().raw(b"kv");
    let classes = ["A", "B"].into_iter().zip(0..);
    let classes = classes.map(|(name, id)| ClassName { id, name: name.into(), table: "T".into() });
    let cases = [
        (ServerMessage::Net(NetMessage::Disconnect("bye".into())), id(1).str("bye")),
        (
            ServerMessage::Net(NetMessage::File { transfer: 7, name: "f".into(), request: true }),
            id(2).u(32, 7).str("f").u(1, 1),
        ),
        (
            ServerMessage::SendTable { is_root: true, body: body.reader() },
            id(9).u(1, 1).body(16, &body),
        ),
        (
            ServerMessage::ClassInfo(ClassInfo::Listed(classes.collect())),
            id(10).u(16, 2).u(1, 0).u(2, 0).str("A").str("T").u(2, 1).str("B").str("T"),
        ),
        (ServerMessage::SetPause(true), id(11).u(1, 1)),
        (
            ServerMessage::CrosshairAngle(Vec3::new(90.0, 180.0, 0.0)),
            id(20).u(16, 16384).u(16, 32768).u(16, 0),
        ),
        (ServerMessage::Menu { kind: 3, body: body.reader() }, id(29).u(16, 3).u(16, 2).raw(b"kv")),
        (ServerMessage::GetCvarValue { cookie: -2, name: "n".into() }, id(31).u(32, -2).str("n")),
        (ServerMessage::KeyValues(body.reader()), id(32).u(32, 2).raw(b"kv")),
        (ServerMessage::SetPauseTimed { paused: true, time: 2.5 }, id(33).u(1, 1).f32(2.5)),
    ];
    for (message, fields) in cases {
        fields.assert_written_by(|writer| message.write(writer));
        assert_eq!(ServerMessage::read(&mut fields.reader()), Ok(Some(message)));
    }
}

#[test]
fn client_messages() {
    let body = Fields::new().raw(b"kv");
    let custom_files = [None, Some(9), None, None];
    let info = ClientInfo { spawn_count: 4, send_table_crc: 5, custom_files, ..Default::default() };
    let mut mask = EventMask::default();
    mask.0[1] = 2;
    assert!(mask.contains(33) && !mask.contains(32) && !mask.contains(600));
    let (name, value) = ("n".into(), "v".into());
    let cases = [
        (
            ClientMessage::ClientInfo(info),
            id(8).u(32, 4).u(32, 5).u(1, 0).u(32, 0).str("").u(1, 0).u(1, 1).u(32, 9).u(3, 0),
        ),
        (ClientMessage::VoiceData(body.reader()), id(10).body(16, &body)),
        (ClientMessage::BaselineAck { tick: 8, slot: true }, id(11).u(32, 8).u(1, 1)),
        (ClientMessage::ListenEvents(mask), id(12).u(33, 0).u(1, 1).then(&[false; 478])),
        (
            ClientMessage::RespondCvarValue { cookie: 1, status: 3, name, value },
            id(13).u(32, 1).u(4, 3).str("n").str("v"),
        ),
        (ClientMessage::KeyValues(body.reader()), id(16).u(32, 2).raw(b"kv")),
    ];
    for (message, fields) in cases {
        fields.assert_written_by(|writer| message.write(writer));
        assert_eq!(ClientMessage::read(&mut fields.reader()), Ok(Some(message)));
    }
    assert_eq!(ClientMessage::read(&mut id(14).reader()), Err(WireError::UnknownMessage(14)));
    assert_eq!(
        ClientMessage::read(&mut id(0).u(5, 31).reader()),
        Ok(None),
        "a no-op, then padding"
    );
}

#[test]
fn a_move_holds_each_command_as_a_delta_from_the_one_before() {
    let first = UserCommand {
        number: 41,
        tick: 1,
        angles: Vec3::new(0.0, 90.0, 0.0),
        buttons: buttons::JUMP | buttons::ATTACK2,
        ..UserCommand::default()
    };
    let second =
        UserCommand { number: 42, tick: 2, weapon: 5, weapon_subtype: 3, mouse: [0, -2], ..first };
    let body = Fields::new().u(1, 1).u(32, 41).u(1, 0).u(1, 0).u(1, 1).f32(90.0).u(1, 0).u(3, 0);
    let body = body.u(1, 1).u(32, 0x802).u(4, 0);
    let body = body.u(10, 0).u(1, 1).u(11, 5).u(1, 1).u(6, 3).u(1, 0).u(1, 1).u(16, -2);
    let fields = id(9).u(4, 1).u(3, 1).body(16, &body);
    fields.assert_written_by(|writer| Move::write_commands(writer, &[first, second], 1));

    let Ok(Some(ClientMessage::Move(read))) = ClientMessage::read(&mut fields.reader()) else {
        panic!("not a Move");
    };
    assert_eq!(read.commands().collect::<Vec<_>>(), [Ok(first), Ok(second)]);
    let boastful = Move { new_count: 15, ..read };
    assert_eq!(boastful.commands().skip(2).collect::<Vec<_>>(), [Err(WireError::Truncated)]);
}

#[test]
fn an_entity_header_is_completed_after_its_body() {
    let body = Fields::new().u(2, 1).u(8, 20).u(2, 3).u(1, 0);
    let fields = id(26).u(11, 300).u(1, 1).u(32, 77).u(1, 0).u(11, 1).u(20, 13).u(1, 0);
    fields.then(&body.bits).assert_written_by(|writer| {
        let open = PacketEntities::begin(writer, 300, Some(77));
        let (bits, count) = RecordKind::Destroyed.header(20);
        writer.write_bits(bits, count);
        writer.write_bit(false);
        open.finish(writer, 1);
    });
}

#[test]
fn prop_values() {
    use FloatCodec::{Coord, CoordMp, Fixed, Normal};
    use PropValue::{Float, Int};
    use headwater_protocol::wire::prop::FixedFloat::{Scaled, Unscaled};
    let f = Fields::new;
    let cases = [
        (Codec::Signed(5), Int(-3), f().u(5, 0b11101)),
        (Codec::Unsigned(32), Int(0xffff_fffe), f().u(32, -2)),
        (Codec::Varint, Int(128), f().raw(&[0x80, 1])),
        (Codec::Zigzag, Int(-2), f().raw(&[3])),
        (Codec::Zigzag, Int(i32::MIN.into()), f().raw(&[0xff, 0xff, 0xff, 0xff, 0x0f])),
        (Codec::Float(Coord), Float(0.0), f().u(2, 0)),
        (Codec::Float(Coord), Float(-5.25), f().u(3, 0b111).u(14, 4).u(5, 8)),
        (Codec::Float(CoordMp(5)), Float(0.5), f().u(3, 0b001).u(5, 16)),
        (Codec::Float(CoordMp(3)), Float(-2048.5), f().u(3, 0b110).u(14, 2047).u(3, 4)),
        (Codec::Float(CoordMp(0)), Float(0.0), f().u(2, 0b01)),
        (Codec::Float(CoordMp(0)), Float(-7.0), f().u(3, 0b111).u(11, 6)),
        (Codec::Float(Fixed(Scaled(Scale::new(-30.0, 120.0, 4)))), Float(0.0), f().u(4, 3)),
        (Codec::VectorXY(Fixed(Unscaled)), PropValue::VectorXY(Vec2::X), f().f32(1.0).f32(0.0)),
        (Codec::UnitVector(Normal), PropValue::Vector(Vec3::NEG_Z), f().u(24, 0).u(1, 1)),
        (Codec::UnitVector(Normal), PropValue::Vector(Vec3::NEG_X), f().u(12, -1).u(13, 0)),
        (Codec::String, PropValue::String("hi".into()), f().u(9, 2).raw(b"hi")),
        (
            Codec::Array(4, Codec::Unsigned(2).into()),
            PropValue::Array([Int(1), Int(2)].into()),
            f().u(3, 2).u(2, 1).u(2, 2),
        ),
    ];
    for (codec, value, fields) in cases {
        fields.assert_written_by(|writer| codec.write(writer, &value).unwrap());
        assert_eq!(codec.read(&mut fields.reader()), Ok(value));
    }
}

#[test]
fn a_scale_rounds_to_the_nearest_step_and_clamps() {
    let scale = Scale::new(-30.0, 120.0, 4);
    let values = [-1e30, -25.1, -24.9, 120.0, f32::INFINITY, f32::NAN];
    assert_eq!(values.map(|value| scale.quantize(value)), [0, 0, 1, 15, 15, 0]);
}

#[test]
fn game_events_follow_their_list() {
    let keys = vec![("userid".to_owned(), KeyType::Short), ("why".to_owned(), KeyType::String)];
    let kinds = [EventKind { name: "left".to_owned(), keys }];
    let list = Fields::new().u(9, 0).str("left").u(3, 4).str("userid").u(3, 1).str("why").u(3, 0);
    let listing = id(30).u(9, 1).body(20, &list);
    listing.assert_written_by(|writer| game_event::write_list(writer, &kinds).unwrap());

    let body = Fields::new().u(9, 0).u(16, 40_000).str("tea");
    let message = id(25).body(11, &body);
    let values = Fields::new().then(&body.bits[9..]);
    message.assert_written_by(|writer| game_event::write_encoded(writer, 0, values.reader()));
    let event = EventList::read(list.reader(), 1).unwrap().decode(body.reader()).unwrap();
    assert_eq!(
        (event.name(), event.int("userid"), event.text("why")),
        ("left", Some(40_000), Some("tea"))
    );
}

#[test]
fn chat_is_cut_between_characters_to_fit_a_user_message() {
    let line =
        SayText2 { sender: 2, is_team: false, name: "Al".into(), text: "€".repeat(200).into() };
    let body = Fields::new().raw(&[2, 1]).str("HL2MP_Chat_All").str("Al").str(&"€".repeat(77));
    let body = body.str("").str("");
    id(23).u(8, 4).body(11, &body).assert_written_by(|writer| line.write(writer));
    assert_eq!(SayText2::read(body.reader()).unwrap().text, "€".repeat(77));
}

#[test]
fn random_bytes_are_refused_or_written_back_as_what_they_meant() {
    let mut random = fastrand::Rng::with_seed(24);
    let mut accepted = 0;
    for _ in 0..50_000 {
        let byte = |_| if random.bool() { 0 } else { random.u8(..) };
        let bytes: Vec<u8> = (0..60).map(byte).collect();
        if let Ok(Some(message)) = ClientMessage::read(&mut BitReader::new(&bytes))
            && message != ClientMessage::Net(NetMessage::SetConVar(Vec::new()))
        {
            let written = BitBuffer::build(|writer| message.write(writer));
            assert_eq!(ClientMessage::read(&mut written.reader()), Ok(Some(message)));
            accepted += 1;
        }
        if let Ok(Some(message)) = ServerMessage::read(&mut BitReader::new(&bytes)) {
            BitBuffer::build(|writer| message.write(writer));
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
