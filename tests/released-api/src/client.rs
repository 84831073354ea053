//! `headwater::client`.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::io::Seek;
use std::io::Write;
use std::io::{self};
use std::net::SocketAddr;
use std::ops::Add;
use std::ops::AddAssign;
use std::ops::Deref;
use std::ops::DerefMut;
use std::ops::Sub;
use std::sync::Arc;
use std::time::Duration;

use headwater::client::CannotSend;
use headwater::client::Client;
use headwater::client::Config;
use headwater::client::ConnectError;
use headwater::client::DisconnectReason;
use headwater::client::Entity;
use headwater::client::Event;
use headwater::client::EventValue;
use headwater::client::GameEvent;
use headwater::client::HandshakeError;
use headwater::client::MAX_DATAGRAM_BYTES;
use headwater::client::Map;
use headwater::client::MapError;
use headwater::client::NetStats;
use headwater::client::Player;
use headwater::client::Pose;
use headwater::client::Prediction;
use headwater::client::PropValue;
use headwater::client::RejectToken;
use headwater::client::SignonState;
use headwater::client::SpawnPoint;
use headwater::client::Time;
use headwater::client::UdpClient;
use headwater::client::UserCommand;
use headwater::client::Vec3;
use headwater::client::WireError;
use headwater::client::World;
use headwater::client::buttons;
use headwater::game::MapEntity;
use headwater::game::Trace;

use crate::Auto;
use crate::yields;

const _: usize = MAX_DATAGRAM_BYTES;

// These are `const fn`.
const _: u64 = Time::from_nanos(1).as_nanos();
const _: [&str; 2] = [RejectToken::Banned.as_str(), RejectToken::Banned.sentence()];

fn config<Name: Into<String>>(it: Config) {
    has!(Config: Auto + Clone + Debug);
    let _: String = it.name;
    let _: String = it.password;
    let _: String = it.version;
    let _: String = it.source_tag;
    let _: u32 = it.rate;
    let _: f32 = it.update_rate;
    let _: f32 = it.command_rate;
    let _: Duration = it.interpolation;
    let _: Duration = it.timeout;
    let _: Option<u128> = it.key;
    let _: fn(Name) -> Config = Config::new;
}

fn cannot_send() {
    has!(CannotSend: Auto + Clone + Copy + Debug + PartialEq + Eq);
    has!(CannotSend: std::error::Error + Display);
    let CannotSend: CannotSend = CannotSend;
}

fn disconnect_reason(it: DisconnectReason) {
    has!(DisconnectReason: Auto + Clone + Debug + PartialEq + Eq);
    has!(DisconnectReason: std::error::Error + Display + From<HandshakeError> + From<WireError>);
    let _: fn(HandshakeError) -> DisconnectReason = DisconnectReason::Handshake;
    let _: fn(String) -> DisconnectReason = DisconnectReason::ByServer;
    let _: fn(WireError) -> DisconnectReason = DisconnectReason::Protocol;
    match it {
        DisconnectReason::Handshake(_) => {}
        DisconnectReason::ByServer(_) => {}
        DisconnectReason::ByClient => {}
        DisconnectReason::TimedOut => {}
        DisconnectReason::Protocol(_) => {}
        _ => {}
    }
}

fn event(it: Event) {
    has!(Event: Auto + Clone + Debug + PartialEq);
    let _: fn(String) -> Event = Event::LevelLoading;
    let _: fn(String) -> Event = Event::Print;
    let _: fn(GameEvent) -> Event = Event::Game;
    let _: fn(DisconnectReason) -> Event = Event::Disconnected;
    match it {
        Event::BeginConnect { source_tag, .. } => {
            let _: String = source_tag;
        }
        Event::Connected => {}
        Event::LevelLoading(_) => {}
        Event::InGame => {}
        Event::Print(_) => {}
        Event::Chat { sender, name, text, .. } => {
            let _: u16 = sender;
            let _: String = name;
            let _: String = text;
        }
        Event::Game(_) => {}
        Event::UserMessage { kind, bytes, .. } => {
            let _: u8 = kind;
            let _: Vec<u8> = bytes;
        }
        Event::SetAngles { angles, relative, .. } => {
            let _: Vec3 = angles;
            let _: bool = relative;
        }
        Event::Disconnected(_) => {}
        _ => {}
    }
    let _: fn(&Event) -> Option<&str> = Event::name;
}

fn handshake_error(it: HandshakeError) {
    has!(HandshakeError: Auto + Clone + Debug + PartialEq + Eq);
    has!(HandshakeError: std::error::Error + Display);
    let _: fn(&'static str) -> HandshakeError = HandshakeError::Unsendable;
    let _: fn(RejectToken) -> HandshakeError = HandshakeError::Rejected;
    let _: fn(String) -> HandshakeError = HandshakeError::RejectedWithText;
    match it {
        HandshakeError::NoAnswer => {}
        HandshakeError::ForeignServer => {}
        HandshakeError::NeedsSteam => {}
        HandshakeError::Unsendable(_) => {}
        HandshakeError::Rejected(_) => {}
        HandshakeError::RejectedWithText(_) => {}
        _ => {}
    }
}

fn pose(it: Pose) {
    has!(Pose: Auto + Clone + Copy + Debug + PartialEq);
    let _: Vec3 = it.origin;
    let _: Vec3 = it.angles;
}

fn prediction(it: Prediction) {
    has!(Prediction: Auto + Clone + Copy + Debug + PartialEq);
    let _: Vec3 = it.origin;
    let _: Vec3 = it.velocity;
    let _: Vec3 = it.eye_position;
    let _: u64 = it.confirmations;
    let _: u64 = it.corrections;
}

fn client<File: Write + Seek + Send + 'static>() {
    has!(Client: Send + Unpin + Debug);
    let _: fn(Config) -> Client = Client::new;
    let _: fn(&mut Client, Time, &[u8]) = Client::handle_datagram;
    let _: fn(&mut Client, Time, &mut [u8; MAX_DATAGRAM_BYTES]) -> Option<usize> =
        Client::poll_transmit;
    let _: fn(&Client) -> Option<Time> = Client::due;
    let _: fn(&mut Client) -> Option<Event> = Client::poll_event;
    let _: fn(&mut Client, Time, UserCommand) -> Option<u32> = Client::queue_command;
    let _: fn(&mut Client, &str) -> Result<(), CannotSend> = Client::send_command;
    let _: fn(&mut Client, &str, &str) -> Result<(), CannotSend> = Client::set_user_info;
    let _: fn(&mut Client) = Client::disconnect;
    let _: fn(&Client) -> SignonState = Client::state;
    let _: fn(&Client) -> bool = Client::is_in_game;
    let _: fn(&Client) -> Option<&DisconnectReason> = Client::disconnect_reason;
    let _: fn(&Client) -> NetStats = Client::stats;
    let _: fn(&Client) -> &World = Client::world;
    let _: fn(&Client, Time) -> f64 = Client::render_tick;
    let _: fn(&Client, u16, Time) -> Option<Pose> = Client::pose;
    let _: fn(&mut Client, Arc<Map>) -> bool = Client::predict_on;
    let _: fn(&Client) -> Option<Prediction> = Client::prediction;
    let _: fn(&mut Client, File) = Client::record;
    let _: fn(&Client) -> bool = Client::is_recording;
    let _: fn(&mut Client) -> Option<io::Result<Duration>> = Client::stop_recording;
}

fn net_stats(it: NetStats) {
    has!(NetStats: Auto + Clone + Copy + Debug + Default + PartialEq);
    let _: Duration = it.ping;
    let _: f32 = it.loss;
    let _: u64 = it.packets_received;
    let _: u64 = it.packets_lost;
    let _: u64 = it.packets_sent;
    let _: u64 = it.bytes_received;
    let _: u64 = it.bytes_sent;
    let _: u64 = it.snapshots;
    let _: u64 = it.records;
}

fn player(it: Player) {
    has!(Player: Auto + Clone + Debug + PartialEq + Eq);
    let _: String = it.name;
    let _: u32 = it.user_id;
    let _: String = it.id;
}

fn world(it: &World) {
    has!(World: Auto + Debug + Default);
    let _: fn(&World) -> &str = World::map;
    let _: fn(&World) -> &str = World::host_name;
    let _: fn(&World) -> Duration = World::tick_interval;
    let _: fn(&World) -> Option<u32> = World::tick;
    let _: fn(&World) -> &[Entity] = World::entities;
    let _: fn(&World, u16) -> Option<&Entity> = World::entity;
    let _: fn(&World) -> Option<&Entity> = World::viewer;
    yields::<&Entity>(World::players(it));
    let _: fn(&World, u16) -> Option<Player> = World::player;
    let _: fn(&World, u32) -> Option<Player> = World::player_by_user_id;
    let _: for<'a> fn(&'a World, &str) -> Option<&'a str> = World::cvar;
    let _: fn(&World, &str) -> Vec<String> = World::strings;
    let _: fn(&World, u16, f64) -> Option<Pose> = World::pose_at;
}

fn map() {
    has!(Map: Auto + Debug);
    let _: fn(&str) -> Option<Map> = Map::builtin;
    let _: fn(&str, &[u8]) -> Result<Map, MapError> = Map::from_bytes;
    let _: fn(&Map) -> &str = Map::name;
    let _: fn(&Map) -> [u8; 16] = Map::md5;
    let _: fn(&Map) -> (Vec3, Vec3) = Map::bounds;
    let _: fn(&Map) -> &[MapEntity] = Map::entities;
    let _: fn(&Map) -> &[SpawnPoint] = Map::spawn_points;
    let _: fn(&Map, &str) -> Option<Vec3> = Map::landmark;
    let _: fn(&Map, Vec3, Vec3) -> Trace = Map::trace_ray;
    let _: fn(&Map, Vec3, Vec3, Vec3, Vec3) -> Trace = Map::trace_box;
    let _: fn(&Map, Vec3, Vec3) -> bool = Map::is_solid;
}

fn map_error(it: MapError) {
    has!(MapError: Auto + Clone + Debug + PartialEq + Eq);
    has!(MapError: std::error::Error + Display);
    let _: fn(i32) -> MapError = MapError::Version;
    let _: fn(&'static str) -> MapError = MapError::Truncated;
    let _: fn(&'static str) -> MapError = MapError::Compression;
    let _: fn(usize) -> MapError = MapError::Cycle;
    match it {
        MapError::NotVbsp => {}
        MapError::Version(_) => {}
        MapError::Truncated(_) => {}
        MapError::TooLarge { what, limit } => {
            let _: &'static str = what;
            let _: usize = limit;
            let _ = MapError::TooLarge { what, limit };
        }
        MapError::Compression(_) => {}
        MapError::Cycle(_) => {}
        MapError::Damaged { part, fault } => {
            let _: &'static str = part;
            let _: &'static str = fault;
            let _ = MapError::Damaged { part, fault };
        }
        MapError::EntityText { line, expected } => {
            let _: usize = line;
            let _: &'static str = expected;
            let _ = MapError::EntityText { line, expected };
        }
        MapError::NoSpawnPoint => {}
        _ => {}
    }
}

fn spawn_point(it: SpawnPoint) {
    has!(SpawnPoint: Auto + Clone + Copy + Debug + PartialEq);
    let _: Vec3 = it.origin;
    let _: Vec3 = it.angles;
}

fn connect_error(it: ConnectError) {
    has!(ConnectError: Send + Sync + Unpin + Debug);
    has!(ConnectError: std::error::Error + Display + From<DisconnectReason>);
    let _: fn(String, io::Error) -> ConnectError = ConnectError::Address;
    let _: fn(SocketAddr, io::Error) -> ConnectError = ConnectError::Socket;
    let _: fn(DisconnectReason) -> ConnectError = ConnectError::Disconnected;
    match it {
        ConnectError::Address(_, _) => {}
        ConnectError::Socket(_, _) => {}
        ConnectError::Disconnected(_) => {}
        _ => {}
    }
}

fn udp_client() {
    has!(UdpClient: Send + Unpin + Debug);
    has!(UdpClient: Deref<Target = Client> + DerefMut);
    let _: fn(&str, Config) -> Result<UdpClient, ConnectError> = UdpClient::connect;
    let _: fn(SocketAddr, Config) -> Result<UdpClient, ConnectError> = UdpClient::open;
    let _: fn(&UdpClient) -> SocketAddr = UdpClient::server_addr;
    let _: fn(&UdpClient) -> Time = UdpClient::now;
    let _: fn(&mut UdpClient, UserCommand) -> Result<(), DisconnectReason> = UdpClient::tick;
    let _: fn(&mut UdpClient, Duration) -> Result<(), DisconnectReason> = UdpClient::wait;
}

fn time() {
    has!(Time: Auto + Clone + Copy + Debug + Default + PartialEq + Eq + PartialOrd + Ord + Hash);
    has!(Time: Add<Duration, Output = Time> + AddAssign<Duration> + Sub<Output = Duration>);
    const _: Time = Time::ZERO;
    let _: fn(u64) -> Time = Time::from_nanos;
    let _: fn(Time) -> u64 = Time::as_nanos;
}

fn wire_error(it: WireError) {
    has!(WireError: Auto + Clone + Copy + Debug + PartialEq + Eq);
    has!(WireError: std::error::Error + Display);
    let _: fn(u8) -> WireError = WireError::UnknownMessage;
    let _: fn(&'static str) -> WireError = WireError::Invalid;
    match it {
        WireError::Truncated => {}
        WireError::Overflow => {}
        WireError::UnknownMessage(_) => {}
        WireError::Invalid(_) => {}
        _ => {}
    }
}

fn reject_token(it: RejectToken) {
    has!(RejectToken: Auto + Clone + Copy + Debug + PartialEq + Eq);
    match it {
        RejectToken::BadChallenge => {}
        RejectToken::BadPassword => {}
        RejectToken::ServerFull => {}
        RejectToken::Banned => {}
        RejectToken::LANRestrict => {}
        RejectToken::FailedChannel => {}
        RejectToken::InvalidConnection => {}
        RejectToken::OldProtocol => {}
        RejectToken::NewProtocol => {}
        RejectToken::OldVersion => {}
        RejectToken::NewVersion => {}
        RejectToken::BadSteamKey => {}
        RejectToken::InvalidSteamCertLen => {}
        RejectToken::InvalidCertLen => {}
        RejectToken::Steam => {}
        RejectToken::GS => {}
        RejectToken::MustUseMatchmaking => {}
        _ => {}
    }
    let _: fn(RejectToken) -> &'static str = RejectToken::as_str;
    let _: fn(RejectToken) -> &'static str = RejectToken::sentence;
}

fn entity(it: &Entity) {
    has!(Entity: Auto + Clone + Debug);
    let _: fn(&Entity) -> u16 = Entity::index;
    let _: fn(&Entity) -> u16 = Entity::serial;
    let _: fn(&Entity) -> &str = Entity::class_name;
    let _: fn(&Entity, &str) -> Option<PropValue> = Entity::prop;
    yields::<(&str, &PropValue)>(Entity::props(it));
    let _: fn(&Entity, &str) -> Option<i64> = Entity::int;
    let _: fn(&Entity, &str) -> Option<f32> = Entity::float;
    let _: fn(&Entity, &str) -> Option<Arc<str>> = Entity::text;
    let _: fn(&Entity, &str) -> Option<Vec3> = Entity::vector;
    let _: fn(&Entity) -> Option<Vec3> = Entity::origin;
    let _: fn(&Entity) -> Option<Vec3> = Entity::eye_angles;
}

fn event_value(it: EventValue) {
    has!(EventValue: Auto + Clone + Debug + PartialEq);
    let _: fn(String) -> EventValue = EventValue::String;
    let _: fn(f32) -> EventValue = EventValue::Float;
    let _: fn(i32) -> EventValue = EventValue::Long;
    let _: fn(u16) -> EventValue = EventValue::Short;
    let _: fn(u8) -> EventValue = EventValue::Byte;
    let _: fn(bool) -> EventValue = EventValue::Bool;
    match it {
        EventValue::String(_) => {}
        EventValue::Float(_) => {}
        EventValue::Long(_) => {}
        EventValue::Short(_) => {}
        EventValue::Byte(_) => {}
        EventValue::Bool(_) => {}
        _ => {}
    }
}

fn game_event() {
    has!(GameEvent: Auto + Clone + Debug + PartialEq);
    let _: fn(&GameEvent) -> &str = GameEvent::name;
    let _: for<'a> fn(&'a GameEvent, &str) -> Option<&'a EventValue> = GameEvent::get;
    let _: fn(&GameEvent, &str) -> Option<i64> = GameEvent::int;
    let _: for<'a> fn(&'a GameEvent, &str) -> Option<&'a str> = GameEvent::text;
}

fn signon_state(it: SignonState) {
    has!(SignonState: Auto + Clone + Copy + Debug + Default + PartialEq + Eq + PartialOrd + Ord);
    const _: () = assert!(SignonState::None as u8 == 0);
    const _: () = assert!(SignonState::Challenge as u8 == 1);
    const _: () = assert!(SignonState::Connected as u8 == 2);
    const _: () = assert!(SignonState::New as u8 == 3);
    const _: () = assert!(SignonState::Prespawn as u8 == 4);
    const _: () = assert!(SignonState::Spawn as u8 == 5);
    const _: () = assert!(SignonState::Full as u8 == 6);
    const _: () = assert!(SignonState::ChangeLevel as u8 == 7);
    match it {
        SignonState::None => {}
        SignonState::Challenge => {}
        SignonState::Connected => {}
        SignonState::New => {}
        SignonState::Prespawn => {}
        SignonState::Spawn => {}
        SignonState::Full => {}
        SignonState::ChangeLevel => {}
    }
}

fn prop_value(it: PropValue) {
    has!(PropValue: Auto + Clone + Debug + PartialEq);
    let _: fn(i64) -> PropValue = PropValue::Int;
    let _: fn(f32) -> PropValue = PropValue::Float;
    let _: fn(Vec3) -> PropValue = PropValue::Vector;
    let _: fn(Arc<str>) -> PropValue = PropValue::String;
    let _: fn(Arc<[PropValue]>) -> PropValue = PropValue::Array;
    match it {
        PropValue::Int(_) => {}
        PropValue::Float(_) => {}
        PropValue::Vector(_) => {}
        // `Vec2` is not re-exported, so it is known by what it does.
        PropValue::VectorXY(xy) => {
            let _: [f32; 2] = [xy.x, xy.y];
            let _: Vec3 = xy.extend(0.0);
            let _ = PropValue::VectorXY(Vec3::ZERO.truncate());
        }
        PropValue::String(_) => {}
        PropValue::Array(_) => {}
        _ => {}
    }
}

fn user_command(it: UserCommand) {
    has!(UserCommand: Auto + Clone + Copy + Debug + Default + PartialEq);
    let _: u32 = it.number;
    let _: u32 = it.tick;
    let _: Vec3 = it.angles;
    let _: Vec3 = it.movement;
    let _: u32 = it.buttons;
    let _: u8 = it.impulse;
    let _: u16 = it.weapon;
    let _: u8 = it.weapon_subtype;
    let _: [i16; 2] = it.mouse;
    let _ = UserCommand {
        number: it.number,
        tick: it.tick,
        angles: it.angles,
        movement: it.movement,
        buttons: it.buttons,
        impulse: it.impulse,
        weapon: it.weapon,
        weapon_subtype: it.weapon_subtype,
        mouse: it.mouse,
    };
}

/// These bits go on the wire, so their values are part of the release.
fn button_bits() {
    const _: () = assert!(buttons::ATTACK == 1_u32 << 0);
    const _: () = assert!(buttons::JUMP == 1_u32 << 1);
    const _: () = assert!(buttons::DUCK == 1_u32 << 2);
    const _: () = assert!(buttons::FORWARD == 1_u32 << 3);
    const _: () = assert!(buttons::BACK == 1_u32 << 4);
    const _: () = assert!(buttons::USE == 1_u32 << 5);
    const _: () = assert!(buttons::MOVE_LEFT == 1_u32 << 9);
    const _: () = assert!(buttons::MOVE_RIGHT == 1_u32 << 10);
    const _: () = assert!(buttons::ATTACK2 == 1_u32 << 11);
    const _: () = assert!(buttons::RELOAD == 1_u32 << 13);
    const _: () = assert!(buttons::SCORE == 1_u32 << 16);
    const _: () = assert!(buttons::SPEED == 1_u32 << 17);
    const _: () = assert!(buttons::WALK == 1_u32 << 18);
}
