//! A shooter with more to replicate than deathmatch: everybody sees each player's opponent, which is
//! a handle, and its stride, which is 32 bits that change in every tick.

use headwater::game::{
    Audience, Context, EntityId, Event, Game, LevelSetup, Player, Setup, UserCommand, buttons,
};

const SPAWN: Event<(u16,)> = Event::new("player_spawn", &["userid"]);
const HURT: Event<(u16, u16)> = Event::new("player_hurt", &["userid", "attacker"]);
const DEATH: Event<(u16, u16)> = Event::new("player_death", &["userid", "attacker"]);

pub struct HeavyGame;

#[derive(Clone, Default)]
pub struct Duellist {
    /// Whom it last hit, or was hit by.
    opponent: Option<EntityId>,
    opponent_id: u16,
    stride: f32,
    shots: u32,
    respawn_wait: f32,
}

type Cx<'a> = Context<'a, HeavyGame>;

fn user_id(player: Option<EntityId>, context: &Cx<'_>) -> u16 {
    player.and_then(|id| context.profile(id)).map_or(0, |who| who.user_id)
}

impl Game for HeavyGame {
    type Player = Duellist;
    type Entity = ();
    /// A hit, by this player.
    type Effect = EntityId;
    type Level = ();

    fn description(&self) -> &str {
        "Heavy"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup
            .player_props()
            .float("m_flStride", |player| player.data.stride)
            .handle("m_hOpponent", |player| player.data.opponent)
            // The same by user id, so that tests can tell what the handle should be.
            .uint("m_iOpponent", 16, |player| player.data.opponent_id.into())
            .owner_only()
            .uint("m_iShots", 32, |player| player.data.shots);
        setup.event(&SPAWN);
        setup.event(&HURT);
        setup.event(&DEATH);
    }

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) {}

    fn run_command(&self, player: &mut Player<Duellist>, sent: &UserCommand, context: &mut Cx<'_>) {
        if sent.buttons & buttons::ATTACK == 0 || !player.is_alive() {
            return;
        }
        player.data.shots += 1;
        let (me, eye) = (context.id(), player.body.eye_position());
        if let Some(victim) = context.shoot(eye, eye + player.aim() * 8192.0, me).player {
            player.data.opponent = Some(victim);
            player.data.opponent_id = user_id(Some(victim), context);
            context.send(victim, me);
        }
    }

    fn player_think(&self, player: &mut Player<Duellist>, context: &mut Cx<'_>) {
        player.data.stride += context.interval();
        player.data.respawn_wait -= context.interval();
        if !player.is_alive() && player.data.respawn_wait <= 0.0 {
            player.health = 100;
            context.move_to_spawn(player);
            let me = context.id();
            context.fire(&SPAWN, Audience::viewers_of(me), (user_id(Some(me), context),));
        }
    }

    fn apply_to_player(&self, player: &mut Player<Duellist>, by: &EntityId, context: &mut Cx<'_>) {
        if !player.is_alive() {
            return;
        }
        let me = context.id();
        let parties = (user_id(Some(me), context), user_id(Some(*by), context));
        player.health -= 10;
        (player.data.opponent, player.data.opponent_id) = (Some(*by), parties.1);
        context.fire(&HURT, Audience::player(me).and(*by), parties);
        if !player.is_alive() {
            player.data.respawn_wait = 1.0;
            context.fire(&DEATH, Audience::viewers_of(me).and(*by), parties);
            context.log_kill(*by, me, "rifle");
        }
    }
}
