//! What a running game costs in memory.

use headwater::deathmatch::Deathmatch;
use headwater_testkit::allocations::allocations;
use headwater_testkit::crowd::{Crowd, Habits};

use crate::stage;

fn assert_allocates_nothing(habits: Habits) {
    let server = stage::server(Deathmatch::default(), 2, 4096);
    let mut crowd = Crowd::gather_with(server, 1000, 0, habits);
    crowd.run(800);
    let deaths =
        |crowd: &Crowd| crowd.bots.iter().map(|bot| bot.viewer().deaths.unwrap()).sum::<u32>();
    let (deaths_before, mut allocated) = (deaths(&crowd), 0);
    for _ in 0..1200 {
        crowd.play();
        let before = allocations();
        crowd.run_gate();
        crowd.run_shards();
        allocated += allocations() - before;
    }
    assert!(deaths(&crowd) > deaths_before + 50, "the ticks should have had a fight in them");
    let in_flight = crowd.server.total(|it| &it.entities).saturating_sub(1100);
    assert_eq!(in_flight > 100, habits.fire_rockets, "{in_flight} rockets");
    assert_eq!(allocated, 0);
}

#[test]
fn a_steady_tick_allocates_nothing() {
    assert_allocates_nothing(Habits::STANDARD);
}

#[test]
fn a_steady_tick_with_rockets_allocates_nothing() {
    assert_allocates_nothing(Habits::ROCKETS);
}
