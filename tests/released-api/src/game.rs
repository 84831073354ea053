//! `headwater::game`, but for the `Game` trait itself.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::net::SocketAddr;
use std::ops::RangeInclusive;

use headwater::game::Audience;
use headwater::game::ConsoleCommand;
use headwater::game::Context;
use headwater::game::Cvar;
use headwater::game::DUCKING;
use headwater::game::Entity;
use headwater::game::EntityId;
use headwater::game::Event;
use headwater::game::EventValues;
use headwater::game::Game;
use headwater::game::LevelSetup;
use headwater::game::MapEntity;
use headwater::game::MoveState;
use headwater::game::ON_GROUND;
use headwater::game::Player;
use headwater::game::PlayerCommand;
use headwater::game::Precache;
use headwater::game::Profile;
use headwater::game::Props;
use headwater::game::Refused;
use headwater::game::Setup;
use headwater::game::Shot;
use headwater::game::Trace;
use headwater::game::UserCommand;
use headwater::game::Vec3;
use headwater::game::buttons;

use crate::Auto;
use crate::yields;

// These bits go on the wire, so their values are part of the release.
const _: () = assert!(ON_GROUND == 1_u8 && DUCKING == 2_u8);

// Games declare these as constants.
const CVAR: Cvar =
    Cvar::new("a", "0", "").bounded(0.0, 1.0).notify().replicated().cheat().protected();
const EVENT: Event<(u16, String)> = Event::new("a", &["b", "c"]);

/// Both modules export these, and a program may mix them.
fn shared_with_the_client(vector: Vec3, command: UserCommand) {
    let _: headwater::client::Vec3 = vector;
    let _: headwater::client::UserCommand = command;
}

/// `glam`'s type. Only its outline is here.
fn vec3(it: Vec3) {
    has!(Vec3: Auto + Clone + Copy + Debug + Default + PartialEq + From<[f32; 3]> + Into<[f32; 3]>);
    let _: [f32; 3] = [it.x, it.y, it.z];
    let _: Vec3 = Vec3 { x: 0.0, y: 0.0, z: 0.0 } + Vec3::new(0.0, 0.0, 0.0) * 2.0 - Vec3::ZERO;
}

fn map_entity(it: &MapEntity) {
    has!(MapEntity: Auto + Clone + Debug + Default + PartialEq);
    let _: fn(&MapEntity) -> &str = MapEntity::classname;
    let _: for<'a> fn(&'a MapEntity, &str) -> Option<&'a str> = MapEntity::get;
    yields::<(&str, &str)>(MapEntity::pairs(it));
    let _: fn(&MapEntity) -> Vec3 = MapEntity::origin;
    let _: fn(&MapEntity) -> Vec3 = MapEntity::angles;
}

fn trace(it: Trace) {
    has!(Trace: Auto + Clone + Copy + Debug + PartialEq);
    let _: f32 = it.fraction;
    let _: Vec3 = it.end;
    let _: Vec3 = it.normal;
    let _: bool = it.start_solid;
}

fn shot(it: Shot) {
    has!(Shot: Auto + Clone + Copy + Debug);
    let _: Vec3 = it.end;
    let _: Option<EntityId> = it.player;
    let _: bool = it.stopped;
}

fn entity_id() {
    has!(EntityId: Auto + Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash);
}

fn precache(it: Precache) {
    has!(Precache: Auto + Clone + Copy + Debug + PartialEq + Eq);
    match it {
        Precache::Model => {}
        Precache::Generic => {}
        Precache::Sound => {}
        Precache::Decal => {}
        _ => {}
    }
}

fn refused(it: Refused) {
    has!(Refused: Auto + Clone + Copy + Debug + PartialEq + Eq);
    has!(Refused: std::error::Error + Display);
    match it {
        Refused::EntityLimit => {}
        Refused::TableFull => {}
        Refused::BadName => {}
        _ => {}
    }
}

fn move_state(it: MoveState) {
    has!(MoveState: Auto + Clone + Copy + Debug + Default + PartialEq);
    let _: Vec3 = it.origin;
    let _: Vec3 = it.velocity;
    let _: u8 = it.flags;
    let _: fn(&MoveState) -> Vec3 = MoveState::eye_position;
    let _: fn(&MoveState) -> (Vec3, Vec3) = MoveState::hull;
}

fn audience() {
    has!(Audience: Auto + Clone + Copy + Debug);
    let _: fn(EntityId) -> Audience = Audience::player;
    let _: fn(EntityId) -> Audience = Audience::viewers_of;
    let _: fn() -> Audience = Audience::everyone;
    let _: fn(Audience, EntityId) -> Audience = Audience::and;
}

fn profile(it: Profile) {
    has!(Profile: Auto + Clone + Debug + PartialEq + Eq);
    let _: String = it.name;
    let _: u16 = it.user_id;
    let _: u32 = it.account;
    let _: SocketAddr = it.address;
    const _: usize = Profile::MAX_NAME_BYTES;
    let _: fn(&str, u16, u32, SocketAddr) -> Profile = Profile::new;
}

fn cvar() {
    has!(Cvar: Auto + Clone + Debug);
    let _: fn(&'static str, &'static str, &'static str) -> Cvar = Cvar::new;
    let _: fn(Cvar, f32, f32) -> Cvar = Cvar::bounded;
    let _: fn(Cvar) -> Cvar = Cvar::notify;
    let _: fn(Cvar) -> Cvar = Cvar::replicated;
    let _: fn(Cvar) -> Cvar = Cvar::cheat;
    let _: fn(Cvar) -> Cvar = Cvar::protected;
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

fn entity<D>(it: Entity<D>) {
    let _: Vec3 = it.origin;
    let _: D = it.data;
}

fn player<D>(it: Player<D>) {
    let _: MoveState = it.body;
    let _: Vec3 = it.eye_angles;
    let _: i32 = it.health;
    let _: i32 = it.score;
    let _: D = it.data;
    let _: fn(&Player<D>) -> bool = Player::is_alive;
    let _: fn(&Player<D>) -> Vec3 = Player::aim;
}

fn traits_follow_the_data<A: Auto, C: Clone, D: Debug>() {
    has!((Entity<A>, Player<A>): Auto);
    has!((Entity<C>, Player<C>): Clone);
    has!((Entity<D>, Player<D>): Debug);
}

fn event<V: EventValues>() {
    has!(Event<V>: Auto);
    let _: fn(&'static str, &'static [&'static str]) -> Event<V> = Event::new;
}

/// Every length of tuple and every type of value.
fn event_values<'a>(_: &'a str) {
    fn borrowed<'a, V: EventValues<Borrowed<'a> = B>, B>() {}
    borrowed::<'a, (), ()>();
    borrowed::<'a, (String,), (&'a str,)>();
    borrowed::<'a, (String, f32), (&'a str, f32)>();
    borrowed::<'a, (String, f32, i32), (&'a str, f32, i32)>();
    borrowed::<'a, (String, f32, i32, u16), (&'a str, f32, i32, u16)>();
    borrowed::<'a, (String, f32, i32, u16, u8), (&'a str, f32, i32, u16, u8)>();
    borrowed::<'a, (String, f32, i32, u16, u8, bool), (&'a str, f32, i32, u16, u8, bool)>();
    borrowed::<'a, (String, f32, i32, u16, u8, bool, u8), (&'a str, f32, i32, u16, u8, bool, u8)>();
    borrowed::<
        'a,
        (String, f32, i32, u16, u8, bool, u8, u8),
        (&'a str, f32, i32, u16, u8, bool, u8, u8),
    >();
}

/// Behind `&mut` the types must be the same, and not only convertible.
fn commands<G: Game>(player: &mut PlayerCommand<G>, console: &mut ConsoleCommand<G>) {
    let _: &mut fn(&G, &mut Player<G::Player>, &str, &mut Context<'_, G>) = player;
    let _: &mut fn(&G, &str, &mut Context<'_, G>) -> String = console;
}

fn setup<G: Game, T: 'static, V: EventValues>() {
    has!(Setup<G>: Send + Sync + Unpin);
    let _: fn(&mut Setup<G>) -> Props<'_, Player<G::Player>, Player<G::Player>> =
        Setup::player_props;
    let _: for<'a> fn(
        &'a mut Setup<G>,
        &'static str,
        fn(&G::Entity) -> Option<&T>,
    ) -> Props<'a, Entity<G::Entity>, T> = Setup::class::<T>;
    let _: fn(&mut Setup<G>, &Event<V>) = Setup::event::<V>;
    let _: fn(&mut Setup<G>, &Cvar) = Setup::cvar;
    let _: fn(&mut Setup<G>, &'static str, &'static str, PlayerCommand<G>) = Setup::player_command;
    let _: fn(&mut Setup<G>, &'static str, &'static str, PlayerCommand<G>) = Setup::cheat_command;
    let _: fn(&mut Setup<G>, &'static str, &'static str, ConsoleCommand<G>) =
        Setup::console_command;
}

/// The readers are opaque, so a new bound on one fails.
fn props<'a, S: 'static, T: 'static, Int, Uint, Bool, Float, Vector, Text, Handle>()
where
    Int: Fn(&T) -> i32 + Send + Sync + 'static,
    Uint: Fn(&T) -> u32 + Send + Sync + 'static,
    Bool: Fn(&T) -> bool + Send + Sync + 'static,
    Float: Fn(&T) -> f32 + Send + Sync + 'static,
    Vector: Fn(&T) -> Vec3 + Send + Sync + 'static,
    Text: Fn(&T) -> &str + Send + Sync + 'static,
    Handle: Fn(&T) -> Option<EntityId> + Send + Sync + 'static,
{
    has!(Props<'a, S, T>: Send + Sync + Unpin);
    let _: fn(Props<'a, S, T>, &str, u32, Int) -> Props<'a, S, T> = Props::int;
    let _: fn(Props<'a, S, T>, &str, u32, Uint) -> Props<'a, S, T> = Props::uint;
    let _: fn(Props<'a, S, T>, &str, Bool) -> Props<'a, S, T> = Props::bool;
    let _: fn(Props<'a, S, T>, &str, Float) -> Props<'a, S, T> = Props::float;
    let _: fn(Props<'a, S, T>, &str, u32, RangeInclusive<f32>, Float) -> Props<'a, S, T> =
        Props::scaled;
    let _: fn(Props<'a, S, T>, &str, Vector) -> Props<'a, S, T> = Props::vector;
    let _: fn(Props<'a, S, T>, &str, Text) -> Props<'a, S, T> = Props::text;
    let _: fn(Props<'a, S, T>, &str, Handle) -> Props<'a, S, T> = Props::handle;
}

fn props_of_one_kind<'a, D: 'a, T>() {
    let _: fn(Props<'a, Entity<D>, T>) -> Props<'a, Entity<D>, T> = Props::always_in_view;
    let _: fn(Props<'a, Player<D>, T>) -> Props<'a, Player<D>, T> = Props::owner_only;
}

fn level_setup<'a, G: Game>(it: &mut LevelSetup<'a, G>) {
    has!(LevelSetup<'a, G>: Send + Sync);
    let _: fn(&LevelSetup<'a, G>) -> &'a str = LevelSetup::map_name;
    let _: fn(&LevelSetup<'a, G>) -> &'a [MapEntity] = LevelSetup::map_entities;
    let _: fn(&LevelSetup<'a, G>, &Cvar) -> f32 = LevelSetup::cvar;
    let _: fn(&mut LevelSetup<'a, G>, Vec3, G::Entity) -> Result<EntityId, Refused> =
        LevelSetup::spawn;
    let _: fn(&mut LevelSetup<'a, G>, Precache, &str) -> Result<u16, Refused> =
        LevelSetup::precache;

    // A game spawns while it goes through the points, so they must not borrow the setup.
    let points = LevelSetup::spawn_points(&*it);
    let _still_free: &mut LevelSetup<'a, G> = it;
    yields::<Vec3>(points);
}

fn level_setup_is_unpin<'a, G: Game<Entity: Unpin>>() {
    has!(LevelSetup<'a, G>: Unpin);
}

fn context<'a, G: Game, V: EventValues>(it: &mut Context<'a, G>) {
    has!(Context<'a, G>: Send + Sync + Unpin);
    let _: fn(&mut Context<'a, G>, EntityId, G::Effect) = Context::send;
    let _: fn(&mut Context<'a, G>, Vec3, G::Entity) -> Result<EntityId, Refused> = Context::spawn;
    let _: fn(&mut Context<'a, G>) = Context::remove_self;
    let _: fn(&mut Context<'a, G>, &mut Player<G::Player>) = Context::move_to_spawn;
    let _: fn(&mut Context<'a, G>, &mut Player<G::Player>, Vec3) = Context::teleport;
    let _: fn(&mut Context<'a, G>, &mut Player<G::Player>, Vec3) = Context::turn;
    let _: fn(&mut Context<'a, G>) = Context::end_level;
    let _: fn(&Context<'a, G>) -> EntityId = Context::id;
    let _: fn(&Context<'a, G>) -> f64 = Context::time;
    let _: fn(&Context<'a, G>) -> f32 = Context::interval;
    let _: fn(&Context<'a, G>) -> &'a G::Level = Context::level;
    let _: fn(&Context<'a, G>) -> (Vec3, Vec3) = Context::bounds;
    let _: fn(&Context<'a, G>, &Cvar) -> f32 = Context::cvar;
    let _: fn(&Context<'a, G>, &Cvar) -> &'a str = Context::cvar_text;
    let _: fn(&mut Context<'a, G>) -> f32 = Context::random;
    let _: fn(&Context<'a, G>, EntityId) -> Option<&'a Player<G::Player>> = Context::player;
    let _: fn(&Context<'a, G>, EntityId) -> Option<&'a Entity<G::Entity>> = Context::entity;
    let _: fn(&Context<'a, G>, EntityId) -> Option<&'a Profile> = Context::profile;
    let _: fn(&Context<'a, G>, Vec3, Vec3, (Vec3, Vec3)) -> Trace = Context::trace_box;
    let _: fn(&Context<'a, G>, Vec3, Vec3) -> Trace = Context::trace_ray;
    let _: fn(&Context<'a, G>, Vec3, Vec3, EntityId) -> Shot = Context::shoot;
    let _: fn(&mut Context<'a, G>, &Event<V>, Audience, V::Borrowed<'a>) = Context::fire::<V>;
    let _: fn(&mut Context<'a, G>, Audience, u8, &[u8]) = Context::user_message;
    let _: fn(&mut Context<'a, G>, &str) = Context::say;
    let _: fn(&mut Context<'a, G>, EntityId, &str) = Context::print;
    let _: fn(&mut Context<'a, G>, &str) = Context::log;
    let _: fn(&mut Context<'a, G>, EntityId, EntityId, &'static str) = Context::log_kill;

    // A game sends effects while it goes through the players, so they must not borrow the context.
    let all = Context::players(&*it);
    let near = Context::players_within(&*it, Vec3::ZERO, 1.0_f32);
    let _still_free: &mut Context<'a, G> = it;
    yields::<(EntityId, &'a Player<G::Player>)>(all);
    yields::<(EntityId, &'a Player<G::Player>)>(near);
}
