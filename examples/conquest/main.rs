//! Conquest: two teams fight for the points of a map. It shows the whole Game API, a topic to a file.
//!
//! `cargo run --release --example conquest -- +bot_add 30` takes the same options as `headwater`.
//! Experience is kept in `conquest.db`, or in the file that `CONQUEST_DB` names.

mod ai;
mod commands;
mod door;
mod jeep;
mod layout;
mod movement;
mod point;
mod referee;
mod shop;
mod soldier;
mod store;
mod team;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use headwater::game::{
    Context, Counter, Entity, EntityId, Game, LevelSetup, Mailbox, Player, Setup, UserCommand, Vec3,
};

use self::door::Door;
use self::jeep::Jeep;
use self::layout::Layout;
use self::point::Point;
use self::referee::{Referee, Squad};
use self::soldier::Soldier;
use self::store::Store;
use self::team::Team;

/// The rules, and their ends of the world outside.
struct Conquest {
    store: Store,
    mailbox: Mailbox<Effect>,
    captures: Counter,
}

impl Conquest {
    fn new(database: PathBuf) -> Self {
        let mailbox = Mailbox::new();
        let captures = Counter::new("captures", "Points that a team has taken");
        Self { store: Store::open(database, mailbox.clone()), mailbox, captures }
    }
}

#[derive(Clone)]
enum Thing {
    Referee(Referee),
    Point(Point),
    Door(Door),
    Jeep(Jeep),
}

/// All that one entity can do to another.
enum Effect {
    // To the referee.
    Enlist(EntityId),
    Discharge(EntityId, Team),
    // To a point.
    Neutralise,
    // To a door or a jeep.
    Use(EntityId),
    Vacate(EntityId),
    // To a soldier or a jeep.
    Damage { attacker: EntityId, amount: i32 },
    // To a soldier.
    Assign(Team),
    JoinSquad(Squad),
    Seat { jeep: EntityId, drives: bool, origin: Vec3, yaw: f32 },
    Earn(u32),
    Heal,
    RoundOver { winner: Team },
    Print(String),
}

type Cx<'a> = Context<'a, Conquest>;

impl Game for Conquest {
    type Player = Soldier;
    type Entity = Thing;
    type Effect = Effect;
    type Level = Layout;

    fn description(&self) -> &str {
        "Conquest"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        soldier::declare(setup);
        referee::declare(setup);
        point::declare(setup);
        door::declare(setup);
        jeep::declare(setup);
        shop::declare(setup);
        commands::declare(setup);
        setup.bots(ai::command);
        setup.admission(|game, admission| game.store.admit(admission));
        setup.mailbox(&self.mailbox);
        setup.counter(&self.captures);
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) -> Layout {
        Layout::new(level)
    }

    fn drop_client(&self, player: &mut Player<Soldier>, _: &str, context: &mut Cx<'_>) {
        jeep::get_out(player, context);
        if let Some(team) = player.data.team.filter(|_| soldier::is_enlisted(player, context)) {
            context.send(context.level().referee, Effect::Discharge(context.id(), team));
        }
        self.store.save(&player.data, context);
    }

    fn run_command(
        &self,
        player: &mut Player<Soldier>,
        command: &UserCommand,
        context: &mut Cx<'_>,
    ) {
        soldier::run_command(player, command, context);
    }

    fn player_think(&self, player: &mut Player<Soldier>, context: &mut Cx<'_>) {
        soldier::think(player, context);
        jeep::ride(player, context);
    }

    fn think(&self, entity: &mut Entity<Thing>, context: &mut Cx<'_>) {
        match &mut entity.data {
            Thing::Referee(referee) => referee.think(context),
            Thing::Point(point) => point.think(entity.origin, &self.captures, context),
            Thing::Door(door) => door.swing(&mut entity.angles.y, context),
            Thing::Jeep(_) => jeep::think(entity, context),
        }
    }

    fn apply(&self, entity: &mut Entity<Thing>, effect: &Effect, context: &mut Cx<'_>) {
        match (&mut entity.data, effect) {
            (Thing::Referee(referee), &Effect::Enlist(id)) => referee.enlist(id, context),
            (Thing::Referee(referee), &Effect::Discharge(id, team)) => referee.discharge(id, team),
            (Thing::Point(point), Effect::Neutralise) => *point = Point::default(),
            (Thing::Door(door), Effect::Use(_)) => door.is_open = !door.is_open,
            (Thing::Jeep(_), _) => jeep::apply(entity, effect, context),
            _ => {}
        }
    }

    fn apply_to_player(&self, player: &mut Player<Soldier>, effect: &Effect, context: &mut Cx<'_>) {
        match *effect {
            Effect::Damage { attacker, amount } => soldier::hurt(player, attacker, amount, context),
            Effect::Assign(team) => soldier::assign(player, team, context),
            Effect::JoinSquad(ref squad) => soldier::join_squad(squad, context),
            Effect::Seat { jeep, drives, origin, yaw } => {
                jeep::get_in(player, jeep, drives, (origin, yaw), context)
            }
            Effect::Earn(points) => soldier::earn(player, points),
            Effect::Heal if player.is_alive() => player.health = soldier::FULL_HEALTH,
            Effect::RoundOver { winner } => soldier::end_round(player, winner, context),
            Effect::Print(ref text) => context.print(context.id(), text),
            _ => {}
        }
    }

    fn return_to_player(
        &self,
        player: &mut Player<Soldier>,
        _: EntityId,
        effect: &Effect,
        _: &mut Cx<'_>,
    ) {
        if let Effect::Heal = effect {
            player.data.credits += shop::MEDKIT_PRICE;
        }
    }

    /// A player has left just as it was given a team or a seat, and so could not give that up itself.
    fn return_to_entity(
        &self,
        entity: &mut Entity<Thing>,
        target: EntityId,
        effect: &Effect,
        context: &mut Cx<'_>,
    ) {
        match *effect {
            Effect::Assign(team) => self.apply(entity, &Effect::Discharge(target, team), context),
            Effect::Seat { .. } => self.apply(entity, &Effect::Vacate(target), context),
            _ => {}
        }
    }
}

fn main() -> ExitCode {
    let database = std::env::var_os("CONQUEST_DB").unwrap_or("conquest.db".into());
    headwater::main(Conquest::new(database.into()))
}
