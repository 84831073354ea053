//! What a running game costs in memory.

use headwater::deathmatch::Deathmatch;
use headwater_testkit::allocations::allocations;
use headwater_testkit::crowd::{Crowd, Habits};

use crate::stage;

/// In 1,200 ticks with 1,000 players.
fn allocations_with(habits: Habits) -> u64 {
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
    allocated
}

#[test]
fn a_steady_tick_allocates_nothing() {
    assert_eq!(allocations_with(Habits::STANDARD), 0);
}

#[test]
fn rockets_allocate_only_for_a_clients_largest_burst_of_events() {
    // A blast in a crowd can queue more for a client than its sign-on did, and its buffer grows.
    let allocated = allocations_with(Habits::ROCKETS);
    assert!(allocated <= 3, "{allocated}");
}

#[test]
fn a_steady_tick_with_the_distant_layer_allocates_nothing() {
    assert_eq!(allocations_with(Habits::DISTANT), 0);
}
