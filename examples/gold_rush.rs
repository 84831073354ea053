//! Gold Rush: coins lie all over the map. Pick them up, and carry them to the bank before somebody
//! robs you. Nobody gets hurt.
//!
//! `cargo run --release --example gold_rush -- +map arena` takes the same options as `headwater`.

use std::process::ExitCode;

use headwater::game::{
    Audience, Context, Cvar, Entity, EntityId, Event, Game, LevelSetup, Player, Precache, Setup,
    UserCommand, Vec3, buttons,
};

const GOAL: Cvar = Cvar::new("gr_goal", "100", "Banked gold that wins the map.").notify();
const ROBBED: Event<(u16, u16, u16)> = Event::new("player_robbed", &["userid", "thief", "gold"]);

const COIN_REACH: f32 = 48.0;
const COIN_RETURN_SECONDS: f64 = 5.0;
const BANK_REACH: f32 = 192.0;
const ROBBERY_REACH: f32 = 256.0;

/// The rules. They have no state: all that changes lives in entities.
pub struct GoldRush;

/// What the game adds to a player.
#[derive(Clone, Default)]
pub struct Purse {
    gold: u32,
    was_attacking: bool,
}

/// The only other kind of entity.
#[derive(Clone)]
pub struct Coin {
    model: u16,
    back_at: Option<f64>,
}

/// All that one entity can do to another.
pub enum Effect {
    /// Take this much.
    Gold(u32),
    /// Hand your gold to this player.
    Rob(EntityId),
}

impl Game for GoldRush {
    type Player = Purse;
    type Entity = Coin;
    type Effect = Effect;
    /// Where the bank is.
    type Level = Vec3;

    fn description(&self) -> &str {
        "Gold Rush"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup.player_props().uint("m_nGold", 16, |player| player.data.gold).owner_only().int(
            "m_nBanked",
            24,
            |player| player.score,
        );
        setup
            .class("CCoin", |coin| Some(coin))
            .uint("m_nModelIndex", 12, |coin| coin.model.into())
            .bool("m_bTaken", |coin| coin.back_at.is_some());
        setup.event(&ROBBED);
        setup.cvar(&GOAL);
        setup.player_command("say", "Chat to everyone.", |_, _, text, context| context.say(text));
        setup.console_command(
            "gr_bonus",
            "Give every player a coin.",
            |_, _, context| match context.send_to_all(Effect::Gold(1)) {
                Ok(()) => format!("Paid {} players.", context.players().count()),
                Err(refused) => format!("Not paid: {refused}."),
            },
        );
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) -> Vec3 {
        let model = level.precache(Precache::Model, "models/coin.mdl").unwrap_or(0);
        let mut points = level.spawn_points();
        let bank = points.next().unwrap_or_default();
        for origin in points {
            // A refusal costs only that coin.
            let _ = level.spawn(origin, Coin { model, back_at: None });
        }
        bank
    }

    fn run_command(
        &self,
        player: &mut Player<Purse>,
        command: &UserCommand,
        context: &mut Context<'_, Self>,
    ) {
        let attacking = command.buttons & buttons::ATTACK != 0;
        if attacking && !player.data.was_attacking {
            // Lag-compensated: it finds the victim where this player's client drew it.
            let (eye, me) = (player.body.eye_position(), context.id());
            if let Some(victim) = context.shoot(eye, eye + player.aim() * ROBBERY_REACH, me).player
            {
                context.send(victim, Effect::Rob(me));
            }
        }
        player.data.was_attacking = attacking;
    }

    fn player_think(&self, player: &mut Player<Purse>, context: &mut Context<'_, Self>) {
        if player.data.gold > 0 && player.body.origin.distance(*context.level()) < BANK_REACH {
            player.score += std::mem::take(&mut player.data.gold) as i32;
            if player.score as f32 >= context.cvar(&GOAL) {
                context.say("I struck it rich!");
                context.end_level();
            }
        }
    }

    /// The coin picks its finder, so two players can never both get it.
    fn think(&self, coin: &mut Entity<Coin>, context: &mut Context<'_, Self>) {
        if let Some(back_at) = coin.data.back_at {
            coin.data.back_at = Some(back_at).filter(|&at| at > context.time());
        } else if let Some((finder, _)) = context.players_within(coin.origin, COIN_REACH).next() {
            context.send(finder, Effect::Gold(1));
            coin.data.back_at = Some(context.time() + COIN_RETURN_SECONDS);
        }
    }

    /// Only the victim can empty its purse, so of two thieves in one tick the second gets nothing.
    fn apply_to_player(
        &self,
        player: &mut Player<Purse>,
        effect: &Effect,
        context: &mut Context<'_, Self>,
    ) {
        match *effect {
            Effect::Gold(gold) => player.data.gold += gold,
            Effect::Rob(thief) if player.data.gold > 0 => {
                let (me, gold) = (context.id(), std::mem::take(&mut player.data.gold));
                context.send(thief, Effect::Gold(gold));
                let [victim_id, thief_id] =
                    [me, thief].map(|id| context.profile(id).map_or(0, |who| who.user_id));
                let audience = Audience::viewers_of(me).and(thief);
                context.fire(&ROBBED, audience, (victim_id, thief_id, gold as u16));
            }
            Effect::Rob(_) => {}
        }
    }
}

fn main() -> ExitCode {
    headwater::main(GoldRush)
}
