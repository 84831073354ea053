//! A game whose every prop can be checked from a client's side alone.

use headwater::game::{
    Context, Entity, EntityId, Game, LevelSetup, Player, Setup, UserCommand, buttons,
};

/// Changes with a period of 1 to 200 ticks, by `id`. A delta that is missed or misapplied leaves a
/// client with a value that does not fit its snapshot's tick.
pub fn phase(id: u32, tick: u32) -> u32 {
    (tick / (1 + id * 37 % 200) + id) % 256
}

pub struct Witness;

#[derive(Clone, Default)]
pub struct Subject {
    user_id: u32,
    tick: u32,
    /// `count N` commands that came in order, and whether one did not.
    counted: u32,
    miscounted: bool,
}

/// Left where a player fires, for a while.
#[derive(Clone)]
pub struct Beacon {
    owner: EntityId,
    user_id: u32,
    tick: u32,
    last_tick: u32,
}

fn tick_of(context: &Context<'_, Witness>) -> u32 {
    (context.time() / f64::from(context.interval())).round() as u32
}

impl Game for Witness {
    type Player = Subject;
    type Entity = Beacon;
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Witness"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup
            .player_props()
            .uint("m_nUserId", 16, |it| it.data.user_id)
            .uint("m_nPhase", 8, |it| phase(it.data.user_id, it.data.tick))
            .owner_only()
            .uint("m_nTick", 32, |it| it.data.tick)
            .uint("m_nCounted", 16, |it| it.data.counted)
            .bool("m_bMiscounted", |it| it.data.miscounted);
        setup
            .class("CBeacon", |beacon| Some(beacon))
            .uint("m_nUserId", 16, |it| it.user_id)
            .uint("m_nPhase", 8, |it| phase(it.user_id, it.tick))
            .handle("m_hOwner", |it| Some(it.owner));
        setup.player_command("count", "Takes 1, 2, 3 and so on.", |_, player, number, _| {
            player.data.counted += 1;
            player.data.miscounted |= number.parse() != Ok(player.data.counted);
        });
        setup.player_command("kill", "Goes to a spawn point.", |_, player, _, context| {
            context.move_to_spawn(player);
        });
        setup.player_command("say", "Chats.", |_, _, text, context| context.say(text));
    }

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) {}

    fn put_in_world(&self, player: &mut Player<Subject>, context: &mut Context<'_, Self>) {
        self.player_think(player, context);
    }

    fn player_think(&self, player: &mut Player<Subject>, context: &mut Context<'_, Self>) {
        player.data.user_id = context.profile(context.id()).map_or(0, |it| it.user_id.into());
        player.data.tick = tick_of(context);
    }

    fn run_command(
        &self,
        player: &mut Player<Subject>,
        command: &UserCommand,
        context: &mut Context<'_, Self>,
    ) {
        if command.buttons & buttons::ATTACK2 != 0 && player.data.user_id != 0 {
            let (owner, user_id, tick) = (context.id(), player.data.user_id, tick_of(context));
            let last_tick = tick + (context.random().powi(3) * 200.0) as u32;
            _ = context.spawn(player.body.origin, Beacon { owner, user_id, tick, last_tick });
        }
    }

    fn think(&self, beacon: &mut Entity<Beacon>, context: &mut Context<'_, Self>) {
        beacon.data.tick = tick_of(context);
        if beacon.data.tick > beacon.data.last_tick {
            context.remove_self();
        }
    }
}
