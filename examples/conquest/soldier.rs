//! A player: its state, its rifle, and its life and death.

use headwater::game::{
    Audience, EVERYONE, EntityId, Event, Player, Recipient, Request, Setup, UserCommand, buttons,
};

use crate::movement::{Motion, Soldiering};
use crate::referee::Squad;
use crate::team::Team;
use crate::{Conquest, Cx, Effect, jeep, point};

pub const FULL_HEALTH: i32 = 100;
pub const KILL_EXPERIENCE: u32 = 10;
pub const WIN_EXPERIENCE: u32 = 100;
const STARTING_CREDITS: u32 = 100;
const RIFLE_DAMAGE: i32 = 25;
const RIFLE_SECONDS: f64 = 0.2;
const RIFLE_RANGE: f32 = 4096.0;
const ARMS_REACH: f32 = 96.0;
const RESPAWN_SECONDS: f64 = 3.0;
/// How far from its spawn point a soldier may appear.
pub const SPAWN_RADIUS: f32 = 256.0;

const DEATH: Event<(u16, u16)> = Event::new("player_death", &["userid", "attacker"]);
const RALLY: Request<(Option<EntityId>,)> = Request::new("rally", &["point"]);

#[derive(Clone, Default)]
pub struct Soldier {
    /// Its name in the level whose referee knows of it.
    enlisted_as: Option<Recipient>,
    pub team: Option<Team>,
    pub motion: Motion,
    pub jeep: Option<EntityId>,
    /// What it came with, and what it has earned since.
    pub saved_experience: u32,
    pub new_experience: u32,
    pub credits: u32,
    pub cloaked_until: f64,
    /// The point at which it wants to respawn.
    rally: Option<EntityId>,
    respawn_at: f64,
    next_shot_at: f64,
    held_buttons: u32,
    shots: u32,
    /// Only for AI.
    pub orders: crate::ai::Orders,
}

pub fn declare(setup: &mut Setup<Conquest>) {
    setup.movement::<Soldiering>(|it| &it.motion, |it| &mut it.motion);
    setup
        .player_props()
        .uint("m_iTeamNum", 2, |it| Team::number(it.data.team).into())
        .uint("m_nMuzzleFlashParity", 2, |it| it.data.shots % 4)
        .owner_only()
        .bool("m_bCloaked", |it| it.seen_by != EVERYONE)
        .uint("m_nCredits", 24, |it| it.data.credits)
        .uint("m_nExperience", 32, |it| {
            it.data.saved_experience.saturating_add(it.data.new_experience)
        });
    setup.event(&DEATH);
    setup.request(&RALLY, |_, player, (point,), _| player.data.rally = point);
}

pub fn is_enlisted(player: &Player<Soldier>, context: &Cx<'_>) -> bool {
    player.data.enlisted_as == Some(context.recipient(context.id()))
}

/// It waits, dead, until the referee has given it a team. One that `changelevel2` has brought along
/// starts anew too, since its ids and times are of the old level.
fn enlist(player: &mut Player<Soldier>, context: &mut Cx<'_>) {
    let (Soldier { saved_experience, new_experience, .. }, me) = (&player.data, context.id());
    player.data = Soldier {
        enlisted_as: Some(context.recipient(me)),
        saved_experience: *saved_experience,
        new_experience: *new_experience,
        ..Soldier::default()
    };
    player.health = 0;
    context.send(context.level().referee, Effect::Enlist(me));
}

pub fn assign(player: &mut Player<Soldier>, team: Team, context: &mut Cx<'_>) {
    (player.data.team, player.data.credits) = (Some(team), STARTING_CREDITS);
    (player.groups, player.tag) = (team.group(), Team::number(Some(team)));
    respawn(player, context);
}

/// A squad sees itself across the map.
pub fn join_squad(squad: &Squad, context: &mut Cx<'_>) {
    let mates = Vec::from_iter(squad.iter().flatten().copied().filter(|&id| id != context.id()));
    context.set_pins(&mates).expect("a squad is smaller than the limit");
}

pub fn run_command(player: &mut Player<Soldier>, command: &UserCommand, context: &mut Cx<'_>) {
    let pressed =
        command.buttons & !std::mem::replace(&mut player.data.held_buttons, command.buttons);
    if !player.is_alive() {
        return;
    }
    let (eye, me) = (player.body.eye_position(), context.id());
    if pressed & buttons::USE != 0 {
        if player.data.jeep.is_some() {
            jeep::get_out(player, context);
        } else if let Some(thing) = context.shoot(eye, eye + player.aim() * ARMS_REACH, me).entity {
            context.send(thing, Effect::Use(me));
        }
    }
    if command.buttons & buttons::ATTACK != 0 && context.time() >= player.data.next_shot_at {
        fire(player, context);
    }
}

fn fire(player: &mut Player<Soldier>, context: &mut Cx<'_>) {
    let soldier = &mut player.data;
    (soldier.next_shot_at, soldier.cloaked_until) = (context.time() + RIFLE_SECONDS, 0.0);
    soldier.shots = soldier.shots.wrapping_add(1);
    let (eye, me) = (player.body.eye_position(), context.id());
    let shot = context.shoot(eye, eye + player.aim() * RIFLE_RANGE, me);
    let is_enemy =
        |id: &EntityId| context.player(*id).is_some_and(|it| it.data.team != player.data.team);
    let thing = shot.entity.filter(|&id| Some(id) != player.data.jeep);
    if let Some(target) = shot.player.filter(is_enemy).or(thing) {
        context.send(target, Effect::Damage { attacker: me, amount: RIFLE_DAMAGE });
    }
}

pub fn think(player: &mut Player<Soldier>, context: &mut Cx<'_>) {
    if !is_enlisted(player, context) {
        enlist(player, context);
    }
    let is_cloaked = context.time() < player.data.cloaked_until;
    player.seen_by = if is_cloaked { player.groups } else { EVERYONE };
    if player.body.origin.z < context.bounds().0.z - 512.0 {
        hurt(player, context.id(), FULL_HEALTH, context);
    }
    if !player.is_alive() && context.time() >= player.data.respawn_at {
        respawn(player, context);
    }
}

pub fn hurt(player: &mut Player<Soldier>, attacker: EntityId, amount: i32, context: &mut Cx<'_>) {
    if !player.is_alive() {
        return;
    }
    player.health = (player.health - amount).max(0);
    if player.is_alive() {
        return;
    }
    jeep::get_out(player, context);
    (player.data.respawn_at, player.data.cloaked_until) = (context.time() + RESPAWN_SECONDS, 0.0);
    let me = context.id();
    if context.player(attacker).is_some_and(|it| it.data.team != player.data.team) {
        context.send(attacker, Effect::Earn(KILL_EXPERIENCE));
    }
    let [victim, killer] =
        [me, attacker].map(|id| context.profile(id).map_or(0, |who| who.user_id));
    context.fire(&DEATH, Audience::player(me).and(attacker), (victim, killer));
    context.log_kill(attacker, me, "rifle");
}

/// At its rally point while its team holds that, and otherwise on its team's side.
fn respawn(player: &mut Player<Soldier>, context: &mut Cx<'_>) {
    let Some(team) = player.data.team else { return };
    let rally = player.data.rally.filter(|&id| point::owner(id, context) == Some(team));
    let base = &context.level().bases[team as usize];
    let place = match rally.and_then(|id| context.entity(id)) {
        Some(point) => point.origin,
        None => base[(context.random() * base.len() as f32) as usize % base.len()],
    };
    context.move_near(player, place, SPAWN_RADIUS);
    (player.health, player.data.motion) = (FULL_HEALTH, Motion::default());
}

pub fn earn(player: &mut Player<Soldier>, points: u32) {
    player.data.new_experience = player.data.new_experience.saturating_add(points);
    player.data.credits = player.data.credits.saturating_add(points);
    player.score = player.score.saturating_add_unsigned(points);
}

pub fn end_round(player: &mut Player<Soldier>, winner: Team, context: &mut Cx<'_>) {
    if player.data.team == Some(winner) {
        earn(player, WIN_EXPERIENCE);
    }
    jeep::get_out(player, context);
    respawn(player, context);
}
