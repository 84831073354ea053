//! A game of two teams that does little but hide things and address people.

use headwater::game::{
    Audience, Context, Cvar, EVERYONE, Entity, EntityId, Event, Game, LevelSetup, Player, Setup,
    Vec3,
};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;

use crate::stage::{self, Direction};

pub const RED: u64 = 1;
pub const BLUE: u64 = 2;
/// Where the doors and the flag are.
pub const CORNER: Vec3 = Vec3::new(1500.0, 1500.0, 0.0);

const CYCLE: Cvar = Cvar::new("teams_cycle", "0", "1 has all players cloak in turns.");
/// Its last value is the team that the player is cloaked for, or 0.
const STEP: Event<(u16, u8)> = Event::new("step", &["userid", "secret"]);
const ROUND: Event<(i32,)> = Event::new("round", &["number"]);
const BANG: Event<(Vec3,)> = Event::new("bang", &["at"]);
const FORGOTTEN: Event<()> = Event::new("forgotten", &[]);

pub struct Teams;

#[derive(Clone, Default)]
pub struct Member {
    user_id: u16,
    is_cloaked: bool,
    loadout: [u8; 3],
}

#[derive(Clone)]
pub enum Thing {
    /// Only that team sees it. It is gone after so many ticks.
    Mine {
        team: u64,
        ticks: u32,
    },
    Junk,
    Door,
    /// Red always has it in view.
    Flag,
    /// It fires an event and is gone, after so many ticks.
    Spark(u32),
}

pub enum Effect {
    Nothing,
    Report,
}

/// Those whose name ends in an even digit are red.
pub fn team_of(name: &str) -> u64 {
    if name.ends_with(['0', '2', '4', '6', '8']) { RED } else { BLUE }
}

/// Under `teams_cycle`: for 40 ticks of every 120, and for one single tick.
pub fn is_cloaked(user_id: u16, tick: u32) -> bool {
    matches!((tick + u32::from(user_id) * 7) % 120, ..40 | 80)
}

fn secret(player: &Player<Member>) -> u8 {
    if player.data.is_cloaked { player.groups as u8 } else { 0 }
}

fn numbers(text: &str) -> Vec<f32> {
    text.split(' ').map(|word| word.parse().unwrap()).collect()
}

impl Game for Teams {
    type Player = Member;
    type Entity = Thing;
    type Effect = Effect;
    type Level = ();

    fn description(&self) -> &str {
        "Teams"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup
            .player_props()
            .uint("m_iUserId", 16, |player| player.data.user_id.into())
            .uint("m_iSecret", 2, |player| secret(player).into())
            .bytes("m_Loadout", 8, |player| &player.data.loadout);
        setup
            .class("CMine", |it| if let Thing::Mine { team, .. } = it { Some(team) } else { None })
            .uint("m_iSecret", 2, |&team| team as u32);
        setup.class("CJunk", |it| matches!(it, Thing::Junk | Thing::Spark(_)).then_some(&()));
        setup.class("CDoor", |it| matches!(it, Thing::Door).then_some(&())).view_quota(2);
        setup.class("CFlag", |it| matches!(it, Thing::Flag).then_some(&())).always_in_view_for(RED);
        setup.cvar(&CYCLE);
        setup.event(&STEP);
        setup.event(&ROUND);
        setup.event(&BANG);
        player_commands(setup);
        setup.console_command("round", "", |_, text, context| {
            context.fire(&ROUND, Audience::everyone(), (text.parse().unwrap(),));
            String::new()
        });
        setup.console_command("roll_call", "", |_, _, context| {
            context.send_to_all(Effect::Report).unwrap();
            String::new()
        });
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
        for n in 0..5 {
            level.spawn(CORNER + Vec3::X * 50.0 * n as f32, Thing::Door).unwrap();
        }
        level.spawn(CORNER, Thing::Flag).unwrap();
    }

    fn put_in_world(&self, player: &mut Player<Member>, context: &mut Context<'_, Self>) {
        let profile = context.profile(context.id()).unwrap();
        (player.groups, player.data.user_id) = (team_of(&profile.name), profile.user_id);
        player.data.loadout = [0, 255, player.groups as u8];
    }

    fn player_think(&self, player: &mut Player<Member>, context: &mut Context<'_, Self>) {
        let (user_id, team) = (player.data.user_id, player.groups);
        if context.cvar(&CYCLE) != 0.0 {
            let tick = (context.time() / f64::from(context.interval())).round() as u32;
            player.data.is_cloaked = is_cloaked(user_id, tick);
            let viewers = Audience::viewers_of(context.id());
            let step = (user_id, secret(player));
            match (tick + u32::from(user_id)) % 25 {
                0 => context.fire(&STEP, viewers, step),
                5 => context.fire(&STEP, viewers.unreliable(), step),
                10 if user_id < 10 => context.fire(&STEP, Audience::group(team), (0, team as u8)),
                15 if tick.is_multiple_of(4) => {
                    let mine = Thing::Mine { team, ticks: 1 + tick % 60 };
                    context.spawn_seen_by(team, player.body.origin, mine).unwrap();
                }
                _ => {}
            }
        }
        player.seen_by = if player.data.is_cloaked { team } else { EVERYONE };
        player.tag = team as u8 | secret(player) << 2;
    }

    fn think(&self, entity: &mut Entity<Thing>, context: &mut Context<'_, Self>) {
        let viewers = Audience::viewers_of(context.id());
        match &mut entity.data {
            Thing::Mine { team, ticks: 0 } => {
                context.fire(&STEP, viewers, (0, *team as u8));
                context.remove_self();
            }
            Thing::Spark(0) => {
                context.fire(&BANG, viewers, (entity.origin,));
                context.remove_self();
            }
            Thing::Mine { ticks, .. } | Thing::Spark(ticks) => *ticks -= 1,
            _ => {}
        }
    }

    fn apply_to_player(
        &self,
        player: &mut Player<Member>,
        effect: &Effect,
        context: &mut Context<'_, Self>,
    ) {
        if let Effect::Report = effect {
            let me = Audience::player(context.id());
            context.fire(&ROUND, me, (-1,));
            context.turn(player, Vec3::Y * 90.0);
            context.user_message(me, 100, &[7; 100]);
        }
    }
}

fn player_commands(setup: &mut Setup<Teams>) {
    setup.player_command("say", "", |_, _, text, context| context.say(text));
    setup.player_command("say_team", "", |_, player, text, context| {
        context.say_to(player.groups, text)
    });
    setup.player_command("setpos", "", |_, player, text, context| {
        context.teleport(player, Vec3::from_slice(&numbers(text)));
    });
    setup.player_command("cloak", "", |_, player, text, _| player.data.is_cloaked = text == "1");
    setup.player_command("defect", "", |_, player, _, _| player.groups ^= RED | BLUE);
    setup.player_command("pin", "", |_, _, names, context| {
        let is_named =
            |id: &EntityId| names.split(' ').any(|name| name == context.profile(*id).unwrap().name);
        let pins: Vec<_> = context.players().map(|(id, _)| id).filter(is_named).collect();
        if let Err(refused) = context.set_pins(&pins) {
            context.print(context.id(), &format!("{refused:?}"));
        }
    });
    setup.player_command("litter", "", |_, player, _, context| {
        while context.spawn(player.body.origin, Thing::Junk).is_ok() {}
    });
    setup.player_command("spark", "", |_, _, text, context| {
        let numbers = numbers(text);
        context.spawn(Vec3::from_slice(&numbers), Thing::Spark(numbers[3] as u32)).unwrap();
    });
    setup.player_command("bang", "", |_, player, text, context| {
        let (at, near) = (player.body.origin, Audience::near(player.body.origin, 500.0));
        let audience = match text {
            "team" => near.only(player.groups),
            "cosmetic" => near.unreliable(),
            _ => near,
        };
        context.fire(&BANG, audience, (at,));
    });
    setup.player_command("glitter", "", |_, player, _, context| {
        let audience = Audience::everyone().unreliable();
        (0..60).for_each(|_| context.fire(&BANG, audience, (player.body.origin,)));
    });
    setup.player_command("pester", "", |_, _, text, context| {
        let sent = (0..text.parse().unwrap())
            .map(|_: u32| context.try_send(context.id(), Effect::Nothing));
        let refused = sent.filter(Result::is_err).count();
        context.print(context.id(), &format!("refused {refused}"));
    });
    setup.player_command("forget", "", |_, _, _, context| {
        context.fire(&FORGOTTEN, Audience::everyone(), ());
    });
}

/// With a player on each of the `places` after the `commands` have run, and no events waiting.
pub fn start(commands: &[&str], places: &[[f32; 2]]) -> VirtualMatch {
    let mut game = VirtualMatch::new(stage::server(Teams, 3, 512), 1, LinkConditions::PERFECT);
    commands.iter().for_each(|command| game.server.command(command));
    game.wait(0.2);
    game.fill(places.len());
    game.place(places);
    game
}

/// `count` places, `apart` from each other in rows of 16, from the middle of the map on.
pub fn grid(count: usize, apart: f32) -> Vec<[f32; 2]> {
    (0..count).map(|n| [(n % 16) as f32 * apart, (n / 16) as f32 * apart]).collect()
}

/// The user id of the client `n`.
pub fn user_id(game: &mut VirtualMatch, n: usize) -> u32 {
    game.own(n, "m_iUserId") as u32
}

/// The user ids of the other players in the view of the client `n`.
pub fn in_view(game: &mut VirtualMatch, n: usize) -> Vec<u32> {
    let others = game.client(n).world().players().skip(1);
    others.map(|player| player.int("m_iUserId").unwrap() as u32).collect()
}
