//! What each client sees of a crowd.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use glam::Vec3;
use headwater::client::{Client, Event, Map, UserCommand, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_testkit::crowd::Crowd;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_server::VirtualServer;

use crate::stage::{self, Direction};

/// The other players in a client's view: their origins, and their names where known.
fn others(client: &Client) -> Vec<(Vec3, Option<String>)> {
    let world = client.world();
    let others = world.players().filter(|player| player.index() != 1);
    others.map(|it| (it.origin().unwrap(), world.player(it.index()).map(|who| who.name))).collect()
}

#[test]
fn among_2000_runners_views_hold_the_nearest_by_name_in_one_datagram() {
    const WATCHERS: usize = 40;
    const QUARTER_SECOND: u32 = 17;
    const SECOND: u32 = 66;
    let mut crowd = Crowd::gather(stage::server(Deathmatch::default(), 2, 2000), 2000, WATCHERS);
    crowd.run(150);
    let counts = |crowd: &Crowd| {
        [crowd.server.total(|it| &it.snapshots), crowd.server.total(|it| &it.snapshots_split)]
    };
    let before = counts(&crowd);

    // By watcher and other bot: for how many ticks it has been among the nearest, and in view.
    let mut streaks: HashMap<(usize, usize), (u32, u32)> = HashMap::new();
    let (mut due, mut seen, mut names_due, mut named) = (0, 0, 0, 0);
    for _ in 0..330 {
        crowd.run(1);
        let origins: Vec<Vec3> = crowd.bots.iter().map(|bot| bot.viewer().origin).collect();
        let mut next = HashMap::new();
        for watcher in 0..WATCHERS {
            let view = others(crowd.bots[watcher].client().unwrap());
            assert_eq!(view.len(), 64);
            for (origin, name) in &view {
                let bot = name.as_ref().map(|name| name[3..].parse::<usize>().unwrap());
                assert!(
                    bot.is_none_or(|bot| origins[bot] == *origin),
                    "{name:?} is on the wrong entity"
                );
            }
            let mut nearest: Vec<usize> =
                (0..origins.len()).filter(|&bot| bot != watcher).collect();
            nearest.select_nth_unstable_by_key(16, |&bot| {
                origins[bot].distance_squared(origins[watcher]).to_bits()
            });
            for &bot in &nearest[..16] {
                let sighting = view.iter().find(|(origin, _)| *origin == origins[bot]);
                let (near, visible) = streaks.get(&(watcher, bot)).copied().unwrap_or_default();
                next.insert(
                    (watcher, bot),
                    (near + 1, if sighting.is_some() { visible + 1 } else { 0 }),
                );
                due += u32::from(near >= QUARTER_SECOND);
                seen += u32::from(near >= QUARTER_SECOND && sighting.is_some());
                // Few stay that near for a whole second, so this asks for the name in half of one.
                names_due += u32::from(near >= SECOND / 2);
                named += u32::from(near >= SECOND / 2 && sighting.is_some_and(|it| it.1.is_some()));
            }
        }
        streaks = next;
    }
    let [snapshots, split] = [0, 1].map(|n| counts(&crowd)[n] - before[n]);
    println!("in view {seen}/{due}, named {named}/{names_due}, split {split}/{snapshots}");
    assert!(due > 50_000 && seen * 100 >= due * 99, "{seen} of {due} in view");
    assert!(names_due > 10_000 && named * 100 >= names_due * 99, "{named} of {names_due} named");
    assert!(snapshots == 330 * 2000 && split * 100 <= snapshots, "{split} of {snapshots} split");
}

#[test]
fn under_heavy_loss_every_decoded_view_is_the_servers_and_chat_arrives_once_in_order() {
    const CLIENTS: usize = 40;
    let conditions = LinkConditions { loss: 0.2, duplication: 0.1, delay_ms: 10..=60 };
    let mut game = VirtualMatch::new(stage::server(Deathmatch::default(), 3, 64), 7, conditions);
    game.server.command("sv_viewsize 8");
    game.fill(CLIENTS);
    let slots: HashMap<_, _> = game
        .server
        .roster_entries()
        .iter()
        .map(|it| (it.profile.address, it.connection.slot))
        .collect();

    let mut random = fastrand::Rng::with_seed(3);
    let (mut truth, mut compared, mut indices) = (HashMap::new(), 0, HashSet::new());
    for tick in 0..1500 {
        if tick % 70 == 0 && tick < 1200 {
            game.type_in(0, &format!("say line {}", tick / 70));
        }
        for (n, client) in game.clients.values_mut().enumerate() {
            let angles = Vec3::Y * (n as f32 * 50.0 + tick as f32 * 0.4);
            let buttons = random.u32(..) & (buttons::ATTACK | buttons::ATTACK2 | buttons::JUMP);
            let command = UserCommand {
                angles,
                buttons,
                movement: Vec3::X * 400.0,
                ..UserCommand::default()
            };
            client.queue_command(game.server.now, command);
        }
        game.tick();
        for (address, client) in &game.clients {
            let sent =
                game.server.parts.shards.iter().find_map(|shard| shard.view_of(slots[address]));
            truth.extend(sent.map(|(tick, view)| ((*address, tick), view)));
            let Some(expected) = truth.get(&(*address, client.world().tick().unwrap())) else {
                continue;
            };
            let decoded: Vec<_> = client.world().players().filter(|it| it.index() != 1).collect();
            assert_eq!(decoded.len(), expected.len());
            for (player, &(index, user_id, origin)) in decoded.into_iter().zip(expected) {
                assert_eq!(player.index(), index);
                assert!(player.origin().unwrap().abs_diff_eq(origin, 1.0 / 63.0));
                assert!(
                    client
                        .world()
                        .player(index)
                        .is_none_or(|who| i64::from(who.user_id) == i64::from(user_id))
                );
                indices.insert((*address, index));
                compared += 1;
            }
        }
    }
    assert!(compared > 400_000 && indices.len() > CLIENTS * 20, "{compared} in {}", indices.len());
    let said: Vec<_> = (0..18).map(|line| format!("line {line}")).collect();
    let chat = |event| if let Event::Chat { text, .. } = event { Some(text) } else { None };
    for n in 0..CLIENTS {
        assert_eq!(
            game.events(n).into_iter().filter_map(chat).collect::<Vec<_>>(),
            said,
            "client {n}"
        );
    }
}

#[test]
fn views_follow_sv_viewsize_up_to_the_wires_limit() {
    let mut crowd = Crowd::gather(stage::server(Deathmatch::default(), 2, 400), 400, 2);
    for size in [254, 0, 130, 10] {
        crowd.server.command(&format!("sv_viewsize {size}"));
        crowd.run(300);
        let view = others(crowd.bots[0].client().unwrap());
        // With every index in use, a newcomer waits a round trip for another's leaving.
        assert!(view.len() <= size && view.len() >= size * 9 / 10, "{} for {size}", view.len());
        assert!(view.iter().filter(|it| it.1.is_none()).count() <= size / 4);
    }
}

#[test]
fn hundreds_on_one_spot_have_full_views_that_hold_still() {
    let mut game =
        VirtualMatch::new(stage::server(Deathmatch::default(), 2, 700), 1, LinkConditions::PERFECT);
    game.server.command("map arena setpos 700 0 1");
    game.wait(0.5);
    game.fill(700);
    game.wait(3.0);
    let before = others(game.client(5));
    game.wait(1.0);
    assert!(before.len() == 64 && before.iter().all(|it| it.1.is_some()), "{before:?}");
    assert_eq!(others(game.client(5)), before);

    for (n, place) in [(6, "750 0"), (7, "-1900 1500")] {
        game.type_in(n, &format!("setpos {place} 1"));
        game.wait(1.0);
        assert_eq!(others(game.client(n)).len(), 64, "from outside the crowd, at {place}");
    }
}

#[test]
fn a_slot_that_changes_hands_gets_a_new_serial_and_never_the_old_name() {
    let mut game = stage::deathmatch(&[[700.0, 0.0], [800.0, 0.0]]);
    let serial = game.client(0).world().entity(2).unwrap().serial();
    game.client(1).disconnect();
    game.run_until(|game| game.client(0).world().entity(2).is_none());
    game.connect(address(1), headwater::client::Config::new("successor"));
    game.run_until(|game| game.client(0).world().entity(2).is_some());
    assert_ne!(game.client(0).world().entity(2).unwrap().serial(), serial);
    assert!(game.client(0).world().player(2).is_none_or(|who| who.name == "successor"));
    game.wait(0.2);
    assert_eq!(game.client(0).world().player(2).unwrap().name, "successor");
}

#[test]
fn a_real_maps_visibility_keeps_hidden_players_out_of_both_layers() {
    let Some(data) = headwater_testkit::data::shared_data() else { return };
    let name = "koth_zythesnow_a10";
    let map = Arc::new(
        Map::from_bytes(name, &std::fs::read(data.join(format!("maps/{name}.bsp"))).unwrap())
            .unwrap(),
    );
    let rules = rules_of(Deathmatch::default());
    let server = VirtualServer::start_in(
        data.to_str().unwrap(),
        rules,
        (1, 2),
        40,
        &["sv_viewsize 8", &format!("map {name}")],
    );
    let mut game = VirtualMatch::new(server, 1, LinkConditions::PERFECT);
    game.fill(40);
    game.wait(1.0);
    let clusters: Vec<_> =
        (0..40).map(|n| map.cluster_at(game.origin(n) + Vec3::Z * 64.0).unwrap()).collect();
    for (n, &cluster) in clusters.iter().enumerate() {
        let row = map.visible_from(cluster);
        let visible =
            clusters.iter().filter(|&&it| row[usize::from(it / 8)] >> (it % 8) & 1 != 0).count();
        assert!(visible < 40, "the teams' spawn rooms do not see each other");
        let now = game.server.now;
        let (near, distant) = (others(game.client(n)), game.client(n).distant_players(now));
        assert_eq!((near.len(), distant.len()), (8, visible - 1 - 8));
    }
}
