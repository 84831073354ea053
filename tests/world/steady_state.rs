//! What a running game costs in memory.

use headwater::deathmatch::Deathmatch;
use headwater_testkit::allocations::allocations;
use headwater_testkit::crowd::Crowd;

use crate::stage;

#[test]
fn a_steady_tick_allocates_nothing() {
    let mut crowd = Crowd::gather(stage::server(Deathmatch::default(), 2, 4096), 1000, 0);
    crowd.run(400);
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
    assert_eq!(allocated, 0);
}
