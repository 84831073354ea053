//! Teams, points, rounds, the shop, the jeep and the AI.

use headwater::client::Event;

use super::*;
use crate::team::Team;
use crate::{point, shop, soldier};

fn fired(game: &mut Game, client: ClientId, name: &str) -> usize {
    game.events(client).iter().filter(|event| event.name() == Some(name)).count()
}

#[test]
fn teams_stay_even_and_a_squad_sees_itself_across_the_map() {
    let (_dir, mut game, [ann, bob, cat, dan]) = start(["Ann", "Bob", "Cat", "Dan"]);
    assert_eq!([ann, bob, cat, dan].map(|it| own(&mut game, it, "m_iTeamNum")), [1, 2, 1, 2]);
    game.console("sv_viewsize 0");
    place(&mut game, ann, Vec3::splat(-1700.0));
    place(&mut game, cat, Vec3::splat(1700.0));
    assert_eq!(
        [bob, cat, dan].map(|it| index_of(&mut game, ann, it).is_some()),
        [false, true, false]
    );

    game.client(bob).disconnect();
    wait(&mut game, 0.1);
    let eve = join(&mut game, "Eve");
    assert_eq!(own(&mut game, eve, "m_iTeamNum"), 2);
}

#[test]
fn team_chat_stays_in_the_team() {
    let (_dir, mut game, clients) = start(["Ann", "Bob", "Cat"]);
    game.client(clients[0]).send_command("say_team flank them").unwrap();
    wait(&mut game, 0.5);
    let is_heard = |event: &Event| matches!(event, Event::Chat { is_team: true, text, .. } if text == "flank them");
    assert_eq!(clients.map(|it| game.events(it).iter().any(is_heard)), [true, false, true]);
}

#[test]
fn a_point_falls_to_those_who_outnumber_and_wins_the_round() {
    let (_dir, mut game, [ann, bob]) = start(["Ann", "Bob"]);
    game.console("cq_goal 3; cq_rounds 2");
    let spot = game.entity(game.level().points[1]).unwrap().origin;
    place(&mut game, bob, spot);
    place(&mut game, ann, spot);
    wait(&mut game, 2.0 * point::CAPTURE_SECONDS);
    assert_eq!(game.game().captures.get(), 0, "one against one");

    place(&mut game, bob, Vec3::splat(1700.0));
    game.run_until(|game| fired(game, bob, "point_captured") == 1);
    game.run_until(|game| fired(game, bob, "round_end") == 1);
    wait(&mut game, 0.1);
    let earned = i64::from(point::CAPTURE_EXPERIENCE + soldier::WIN_EXPERIENCE);
    assert_eq!([ann, bob].map(|it| own(&mut game, it, "m_nExperience")), [earned, 0]);

    place(&mut game, ann, spot);
    game.run_until(|game| game.events(bob).iter().any(|it| matches!(it, Event::LevelLoading(_))));
    assert_eq!(game.game().captures.get(), 2);
}

#[test]
fn a_soldier_respawns_at_its_rally_point_only_while_its_team_holds_that() {
    let (_dir, mut game, [ann]) = start(["Ann"]);
    let spot = game.entity(game.level().points[4]).unwrap().origin;
    let world = game.client(ann).world();
    let index = world.entities().iter().find(|it| it.origin() == Some(spot)).unwrap().index();
    game.client(ann).send_request("rally", &[RequestValue::Entity(Some(index))]).unwrap();
    for is_held in [false, true] {
        game.client(ann).send_command("kill").unwrap();
        game.run_until(|game| !game.player(ann).is_alive());
        game.run_until(|game| game.player(ann).is_alive());
        assert_eq!(
            game.player(ann).body.origin.distance(spot) <= soldier::SPAWN_RADIUS + 1.0,
            is_held
        );
        place(&mut game, ann, spot);
        wait(&mut game, point::CAPTURE_SECONDS);
    }
}

#[test]
fn a_cloak_costs_credits_and_hides_from_the_enemy_until_a_shot() {
    let (_dir, mut game, [ann, bob, cat]) = start(["Ann", "Bob", "Cat"]);
    let seen_by = |game: &mut Game| [bob, cat].map(|it| index_of(game, it, ann).is_some());
    (0..3).for_each(|_| buy(&mut game, ann, shop::CLOAK, None));
    wait(&mut game, 0.5);
    assert_eq!((own(&mut game, ann, "m_nCredits"), seen_by(&mut game)), (0, [false, true]));
    assert!(game.events(ann).contains(&Event::Print("You cannot afford that.\n".into())));
    hold(&mut game, ann, buttons::ATTACK, 0.1);
    assert_eq!(seen_by(&mut game), [true, true]);
}

#[test]
fn a_medkit_goes_to_the_team_mate_that_is_named_and_is_refunded_if_that_has_left() {
    let (_dir, mut game, [ann, bob, cat]) = start(["Ann", "Bob", "Cat"]);
    for client in [ann, bob, cat] {
        place(&mut game, client, Vec3::new(700.0, 0.0, 0.0));
        game.player_mut(client).health = 10;
    }
    let [enemy, mate] = [bob, cat].map(|it| index_of(&mut game, ann, it));
    buy(&mut game, ann, shop::MEDKIT, enemy);
    buy(&mut game, ann, shop::MEDKIT, mate);
    wait(&mut game, 0.1);
    assert_eq!([ann, bob, cat].map(|it| game.player(it).health), [10, 10, 100]);
    assert_eq!(game.player(ann).data.credits, 75);

    buy(&mut game, ann, shop::MEDKIT, mate);
    game.client(cat).disconnect();
    game.tick();
    assert_eq!(game.player(ann).data.credits, 50);
    wait(&mut game, 0.1);
    assert_eq!(game.player(ann).data.credits, 75);
}

#[test]
fn the_jeep_seats_two_carries_them_and_can_be_shot_to_pieces() {
    let (_dir, mut game, [ann, bob, cat]) = start(["Ann", "Bob", "Cat"]);
    let (id, parked) = find(&game, |it| matches!(it, Thing::Jeep(_)));
    [ann, cat, bob].into_iter().for_each(|it| board(&mut game, it));
    assert_eq!([ann, cat, bob].map(|it| game.player(it).data.jeep), [Some(id), Some(id), None]);

    game.set_input(ann, forward(180.0, 0));
    wait(&mut game, 0.5);
    game.set_input(ann, UserCommand::default());
    wait(&mut game, 1.5);
    let jeep = game.entity(id).unwrap().origin;
    let way = (jeep - parked.origin).truncate();
    assert!(way.length() > 300.0 && (way.to_angle().to_degrees() - 45.0).abs() < 1.0, "{way}");
    assert!(game.player(cat).body.origin.distance(jeep) < 32.0);

    place(&mut game, bob, jeep - Vec3::X * 90.0);
    hold(&mut game, bob, buttons::ATTACK, 4.2);
    assert_eq!([ann, cat].map(|it| game.player(it).is_alive()), [false; 2]);
    assert_eq!(game.entity(id).unwrap().origin, parked.origin);
    assert_eq!(game.player(bob).data.new_experience, 2 * soldier::KILL_EXPERIENCE);
}

/// The world's hash after each second of a fight between AI and two players, and the last players.
fn fight(shards: usize, seed: u64) -> (Vec<u64>, Game) {
    let dir = TempDir::new().unwrap();
    let mut game = builder(&dir).shards(shards).seed(seed).command("bot_add 60").start();
    let [ann, bob] = ["Ann", "Bob"].map(|name| join(&mut game, name));
    board(&mut game, ann);
    let second = |n: u8| {
        game.set_input(ann, UserCommand { movement: Vec3::splat(320.0), ..UserCommand::default() });
        game.set_input(bob, forward(f32::from(n) * 40.0, buttons::SPEED | buttons::ATTACK));
        buy(&mut game, bob, n % 2, None);
        wait(&mut game, 1.0);
        game.world_hash()
    };
    ((0..40).map(second).collect(), game)
}

#[test]
fn ai_fights_and_captures_alike_on_1_2_and_8_shards() {
    let (hashes, game) = fight(1, 7);
    for team in Team::BOTH {
        let members = game.players().into_iter().filter(|(_, it)| it.data.team == Some(team));
        assert!(members.filter(|(_, it)| it.score > 0).count() > 10, "{team:?} has been idle");
    }
    assert!(game.game().captures.get() > 0);
    for shards in [2, 8] {
        assert_eq!(fight(shards, 7).0, hashes, "on {shards} shards");
    }
    assert_ne!(fight(1, 8).0[0], hashes[0], "the seed makes no difference");
}

#[test]
fn soldiers_that_are_carried_into_the_next_level_enlist_again() {
    let (_dir, mut game, [ann, bob]) = start(["Ann", "Bob"]);
    board(&mut game, ann);
    game.console("changelevel2 arena centre");
    wait(&mut game, 2.0);
    game.client(bob).disconnect();
    wait(&mut game, 0.1);
    let Thing::Referee(referee) = game.entity(game.level().referee).unwrap().data else { panic!() };
    assert_eq!((referee.sizes, game.player(ann).data.jeep), ([1, 0], None));
}
