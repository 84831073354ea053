//! A handle is sent only when a client could have it wrong. So whatever is lost, it must be right.

use std::collections::HashMap;

use glam::Vec3;
use headwater::client::{UserCommand, buttons};
use headwater::game::{Context, Entity, EntityId, Game, LevelSetup, Setup};
use headwater_testkit::crowd::Crowd;
use headwater_testkit::heavy_game::HeavyGame;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;

use crate::stage::{self, Direction};

const NO_HANDLE: i64 = (1 << 21) - 1;

#[test]
fn under_heavy_loss_every_handle_names_its_target_exactly_while_that_is_in_view() {
    let conditions = LinkConditions { loss: 0.2, duplication: 0.1, delay_ms: 10..=60 };
    let mut game = VirtualMatch::new(stage::server(HeavyGame, 3, 64), 5, conditions);
    game.server.command("sv_viewsize 12");
    game.fill(40);
    let roster = game.server.roster_entries();
    let who: HashMap<_, _> = roster
        .iter()
        .map(|it| (it.profile.address, (it.connection.slot, it.profile.user_id)))
        .collect();

    // By client and tick: the wire index of each user id in the view.
    let mut views = HashMap::new();
    let (mut in_view, mut out_of_view) = (0, 0);
    for tick in 0..3000 {
        for (n, client) in game.clients.values_mut().enumerate() {
            let command = UserCommand {
                angles: Vec3::Y * (n as f32 * 50.0 + tick as f32 * 0.4),
                buttons: if (tick + n) % 5 == 0 { buttons::ATTACK } else { 0 },
                movement: Vec3::X * 400.0,
                ..UserCommand::default()
            };
            client.queue_command(game.server.now, command);
        }
        game.tick();
        for (address, client) in &game.clients {
            let ((slot, own_id), world) = (who[address], client.world());
            let shards = &game.server.parts.shards;
            if let Some((tick, view)) = shards.iter().find_map(|shard| shard.view_of(slot)) {
                let others = view.into_iter().map(|(index, user_id, _)| (user_id, index));
                views.insert((slot, tick), others.chain([(own_id, 1)]).collect::<HashMap<_, _>>());
            }
            let Some(view) = views.get(&(slot, world.tick().unwrap())) else { continue };
            for player in world.players() {
                let opponent = player.int("m_iOpponent").unwrap() as u16;
                let expected = view.get(&opponent).map(|&index| {
                    i64::from(index) | i64::from(world.entity(index).unwrap().serial()) << 11
                });
                assert_eq!(player.int("m_hOpponent"), Some(expected.unwrap_or(NO_HANDLE)));
                in_view += usize::from(expected.is_some());
                out_of_view += usize::from(expected.is_none() && opponent != 0);
            }
        }
    }
    assert!(in_view > 100_000 && out_of_view > 100_000, "{in_view}, {out_of_view}");
}

#[test]
fn a_game_with_a_handle_and_more_changing_bits_fits_one_datagram() {
    let mut crowd = Crowd::gather(stage::server(HeavyGame, 1, 1000), 1000, 1);
    crowd.run(300);
    let before = crowd.server.total(|it| &it.snapshots_split);
    crowd.run(300);
    let split = crowd.server.total(|it| &it.snapshots_split) - before;
    assert!(split < 30, "{split} of 300,000 were split");
    assert_eq!(crowd.bots[0].client().unwrap().world().players().count(), 65);
}

/// A player can light a flare, and goes on referring to it when it has burnt out.
struct Flares;

impl Game for Flares {
    type Player = Option<EntityId>;
    /// Ticks left.
    type Entity = u32;
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Flares"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        setup.player_props().handle("m_hFlare", |player| player.data);
        setup.class("CFlare", |ticks| Some(ticks));
        setup.player_command("flare", "", |_, player, _, context| {
            player.data = context.spawn(player.body.origin, 60).ok();
        });
    }

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) {}

    fn think(&self, flare: &mut Entity<u32>, context: &mut Context<'_, Self>) {
        flare.data -= 1;
        if flare.data == 0 {
            context.remove_self();
        }
    }
}

#[test]
fn a_handle_that_has_not_changed_is_cleared_when_its_target_goes() {
    let mut game = VirtualMatch::new(stage::server(Flares, 2, 4), 1, LinkConditions::PERFECT);
    game.fill(2);
    game.wait(1.0);
    game.type_in(0, "flare");
    // Its owner is entity 1 to itself, and entity 2 to the other.
    let handles = |game: &mut VirtualMatch| {
        [0, 1]
            .map(|n| game.client(n).world().entity(n as u16 + 1).unwrap().int("m_hFlare").unwrap())
    };
    game.wait(0.6);
    assert_eq!(handles(&mut game).map(|handle| handle % 2048), [256; 2]);
    game.wait(0.6);
    assert_eq!(handles(&mut game), [NO_HANDLE; 2]);
}
