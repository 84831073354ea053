//! The built-in game: everybody against everybody, with a rifle, rockets and health kits.
//!
//! It uses nothing but the public [`game`](crate::game) API, and [`mechanics`].

mod bots;
mod commands;
mod events;
mod health_kit;
mod life;
mod scoreboard;
mod weapons;

use self::health_kit::HealthKit;
use self::scoreboard::Scoreboard;
use self::weapons::Rocket;
use crate::game::{
    Context, Cvar, Entity, EntityId, Game, LevelSetup, Player, Setup, UserCommand, Vec3, buttons,
};
use crate::mechanics::{self, HasMechanics, Mechanism, Signal};

const FRAG_LIMIT: Cvar = Cvar::new("mp_fraglimit", "0", "Frags that end the map; 0 is no limit.")
    .bounded(0.0, 1e6)
    .notify()
    .replicated();

/// The game that the `headwater` binary serves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Deathmatch {}

/// Public because [`Game`] names them, and unnameable so that they can change.
mod state {
    use super::{EntityId, HealthKit, Mechanism, Rocket, Scoreboard, Signal, Vec3};

    /// Times count down rather than name a moment, so they stay right in the next level.
    #[derive(Clone, Default)]
    pub struct Fighter {
        pub(super) deaths: u32,
        pub(super) shots: u32,
        pub(super) hits: u32,
        pub(super) rifle_wait: f32,
        pub(super) rocket_wait: f32,
        pub(super) respawn_wait: f32,
        /// Lines of chat that the player has said and not yet waited for.
        pub(super) chat_debt: f32,
        pub(super) holds_use: bool,
        /// Whom a bot is after.
        pub(super) target: Option<EntityId>,
    }

    #[derive(Clone)]
    #[allow(clippy::large_enum_variant, reason = "a boxed scoreboard would allocate every tick")]
    pub enum Thing {
        Rocket(Rocket),
        HealthKit(HealthKit),
        Scoreboard(Scoreboard),
        Mechanism(Mechanism),
    }

    pub enum Effect {
        Damage {
            attacker: EntityId,
            amount: i32,
            weapon: &'static str,
            push: Vec3,
        },
        /// To the attacker, from a victim who was still alive to be killed.
        Frag,
        Heal(i32),
        Signal(Signal),
    }
}
use state::{Effect, Fighter, Thing};

type Cx<'a> = Context<'a, Deathmatch>;

impl Game for Deathmatch {
    type Player = Fighter;
    type Entity = Thing;
    type Effect = Effect;
    type Level = ();

    fn description(&self) -> &str {
        "Headwater Deathmatch"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup
            .player_props()
            // Onlookers draw a shot when this changes, which costs far less than an event for each.
            .uint("m_nMuzzleFlashParity", 2, |player| player.data.shots % 4)
            .owner_only()
            .int("m_iFrags", 24, |player| player.score)
            .uint("m_iDeaths", 24, |player| player.data.deaths)
            .uint("m_iShots", 32, |player| player.data.shots)
            .uint("m_iHits", 32, |player| player.data.hits);
        Rocket::declare(setup);
        HealthKit::declare(setup);
        Scoreboard::declare(setup);
        mechanics::declare(setup);
        setup.ladders_and_water();
        events::declare(setup);
        commands::declare(setup);
        setup.cvar(&FRAG_LIMIT);
        setup.bots(bots::command);
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
        // Kits come last, so they are the first to be refused on a map with thousands of entities.
        let _ = level.spawn(Vec3::ZERO, Thing::Scoreboard(Scoreboard::default()));
        mechanics::spawn(level);
        for origin in health_kit::places(level.map_entities()) {
            let _ = level.spawn(origin, Thing::HealthKit(HealthKit::default()));
        }
    }

    fn put_in_world(&self, _: &mut Player<Fighter>, context: &mut Cx<'_>) {
        events::connected(context);
        events::spawned(context);
    }

    fn drop_client(&self, _: &mut Player<Fighter>, reason: &str, context: &mut Cx<'_>) {
        events::disconnected(reason, context);
    }

    fn run_command(
        &self,
        player: &mut Player<Fighter>,
        command: &UserCommand,
        context: &mut Cx<'_>,
    ) {
        weapons::fire(player, command.buttons, context);
        let uses = command.buttons & buttons::USE != 0;
        if !std::mem::replace(&mut player.data.holds_use, uses) && uses {
            mechanics::use_ahead(player, context);
        }
    }

    fn player_think(&self, player: &mut Player<Fighter>, context: &mut Cx<'_>) {
        player.data.chat_debt = (player.data.chat_debt - context.interval()).max(0.0);
        life::think(player, context);
    }

    fn think(&self, entity: &mut Entity<Thing>, context: &mut Cx<'_>) {
        match &mut entity.data {
            Thing::Rocket(rocket) => rocket.fly(&mut entity.origin, context),
            Thing::HealthKit(kit) => kit.think(entity.origin, context),
            Thing::Scoreboard(board) => board.think(context),
            Thing::Mechanism(_) => mechanics::think(entity, context),
        }
    }

    fn apply(&self, entity: &mut Entity<Thing>, effect: &Effect, context: &mut Cx<'_>) {
        if let Effect::Signal(signal) = *effect {
            mechanics::apply(entity, signal, context);
        }
    }

    fn apply_to_player(&self, player: &mut Player<Fighter>, effect: &Effect, context: &mut Cx<'_>) {
        match *effect {
            Effect::Damage { attacker, amount, weapon, push } => {
                player.body.velocity += if player.is_alive() { push } else { Vec3::ZERO };
                life::hurt(player, attacker, amount, weapon, context);
            }
            Effect::Frag => {
                player.score += 1;
                let limit = context.cvar(&FRAG_LIMIT) as i32;
                if limit > 0 && player.score >= limit {
                    context.end_level();
                }
            }
            Effect::Heal(amount) => life::heal(player, amount),
            Effect::Signal(_) => {}
        }
    }
}

impl HasMechanics for Deathmatch {
    fn entity(mechanism: Mechanism) -> Thing {
        Thing::Mechanism(mechanism)
    }

    fn mechanism(thing: &Thing) -> Option<&Mechanism> {
        if let Thing::Mechanism(it) = thing { Some(it) } else { None }
    }

    fn mechanism_mut(thing: &mut Thing) -> Option<&mut Mechanism> {
        if let Thing::Mechanism(it) = thing { Some(it) } else { None }
    }

    fn effect(signal: Signal) -> Effect {
        Effect::Signal(signal)
    }
}
