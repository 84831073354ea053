//! How a game chooses what is in a view: masks, pins, quotas and classes for a group.

use headwater_testkit::virtual_match::VirtualMatch;

use crate::stage::Direction;
use crate::teams::{self, CORNER, grid, in_view, user_id};

fn count_of(game: &mut VirtualMatch, n: usize, class: &str) -> usize {
    game.client(n).world().entities().iter().filter(|it| it.class_name() == class).count()
}

#[test]
fn pinned_squad_mates_are_in_view_across_plains_and_take_nobodys_place() {
    let mut places = grid(100, 40.0);
    let squad = [2, 4, 6, 8];
    for (n, [x, y]) in squad.into_iter().zip([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]]) {
        places[n] = [x * 7000.0, y * 7000.0];
    }
    let mut game = teams::start(&["map plains"], &places);
    assert_eq!(game.client(0).world().map(), "plains");
    let mates = squad.map(|n| user_id(&mut game, n));
    let mates_in_view = |game: &mut VirtualMatch| {
        let view = in_view(game, 0);
        (mates.iter().filter(|mate| view.contains(mate)).count(), view.len())
    };
    assert_eq!(mates_in_view(&mut game), (0, 64));

    game.type_in(0, "pin player2 player4 player6 player8");
    game.wait(0.1);
    assert_eq!(mates_in_view(&mut game), (4, 68));
    game.type_in(0, "setpos -7000 -7000 1");
    game.wait(2.0);
    assert_eq!(mates_in_view(&mut game), (4, 68));
    let (here, world) = (game.origin(0), game.client(0).world());
    let farthest =
        world.players().max_by_key(|it| it.origin().unwrap().distance(here) as u32).unwrap();
    assert!(farthest.origin().unwrap().distance(here) > 19_000.0);
    assert_eq!(world.player(farthest.index()).unwrap().name, "player2");

    game.type_in(0, "setpos 0 0 1");
    game.type_in(0, "pin nobody");
    game.wait(2.0);
    assert_eq!(mates_in_view(&mut game), (0, 64));
}

#[test]
fn a_ninth_pin_is_refused() {
    let mut game = teams::start(&["sv_viewsize 0"], &grid(10, 100.0));
    let names = |last: usize| (1..=last).map(|n| format!(" player{n}")).collect::<String>();
    for last in [8, 9] {
        game.type_in(0, &format!("pin{}", names(last)));
        game.wait(0.5);
        assert_eq!(in_view(&mut game, 0).len(), 8);
    }
    assert_eq!(game.events(0), [headwater::client::Event::Print("PinLimit\n".into())]);
}

#[test]
fn a_viewer_who_changes_sides_loses_and_gains_the_cloaked() {
    let mut game = teams::start(&[], &grid(3, 100.0));
    let [blue, red] = [1, 2].map(|n| user_id(&mut game, n));
    (0..3).for_each(|n| game.type_in(n, "cloak 1"));
    game.wait(0.1);
    assert_eq!(in_view(&mut game, 0), [red]);
    game.type_in(0, "defect");
    game.wait(0.1);
    assert_eq!(in_view(&mut game, 0), [blue]);
}

#[test]
fn junk_cannot_push_out_a_class_with_a_quota() {
    let mut game = teams::start(&[], &grid(10, 20.0));
    (0..10).for_each(|n| game.type_in(n, "litter"));
    game.wait(2.0);
    assert_eq!(count_of(&mut game, 1, "CJunk"), 48);
    let doors = game.client(1).world().entities().iter().filter(|it| it.class_name() == "CDoor");
    let mut doors: Vec<_> =
        doors.map(|door| (door.origin().unwrap().x - CORNER.x) as u32).collect();
    doors.sort_unstable();
    assert_eq!(doors, [0, 50]);
}

#[test]
fn a_class_can_be_always_in_view_for_one_team() {
    let mut game = teams::start(&[], &grid(10, 20.0));
    (0..10).for_each(|n| game.type_in(n, "litter"));
    game.wait(2.0);
    assert_eq!([0, 1].map(|n| count_of(&mut game, n, "CFlag")), [1, 0]);
    [0, 1].into_iter().for_each(|n| game.type_in(n, "defect"));
    game.wait(2.0);
    assert_eq!([0, 1].map(|n| count_of(&mut game, n, "CFlag")), [0, 1]);
}

#[test]
fn a_bytes_prop_arrives_with_its_zeros() {
    let mut game = teams::start(&[], &grid(2, 100.0));
    let players = game.client(0).world().players();
    let loadouts: Vec<_> = players.map(|player| player.bytes("m_Loadout").unwrap()).collect();
    assert_eq!(loadouts, [[0, 255, 1], [0, 255, 2]]);
}
