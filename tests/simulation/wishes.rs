//! A client gets what it asks for, also where the library's client never asks for that.

use std::collections::BTreeSet;

use headwater::client::Config;
use headwater::deathmatch::Deathmatch;
use headwater_protocol::wire::message::{ClientMessage, EventMask};
use headwater_testkit::virtual_match::address;

use crate::quiet_match;
use crate::rogue::Rogue;

#[test]
fn events_reach_only_a_client_that_listens_for_them() {
    let mut game = quiet_match(Deathmatch::default(), 8, 0, &["map arena"]);
    let mut rogue = Rogue::join(&mut game, address(0));
    let mut heard_of_a_visit = |mask: Option<EventMask>| {
        if let Some(mask) = mask {
            let message = ClientMessage::ListenEvents(mask);
            rogue.channel.queue_reliable(|writer| message.write(writer)).unwrap();
        }
        game.connect(address(1), Config::new("visitor"));
        (0..100).for_each(|_| rogue.behave(&mut game));
        assert!(game.client(1).is_in_game());
        game.client(1).disconnect();
        (0..100).for_each(|_| rogue.behave(&mut game));
        BTreeSet::from_iter(rogue.events.drain(..))
    };

    assert_eq!(heard_of_a_visit(None), BTreeSet::new());
    let all = heard_of_a_visit(Some(EventMask::ALL));
    assert!(all.len() >= 2, "a join and a leave at least, but {all:?}");
    for id in all {
        let mut mask = EventMask::default();
        mask.0[usize::from(id / 32)] = 1 << (id % 32);
        assert_eq!(heard_of_a_visit(Some(mask)), BTreeSet::from([id]));
    }
}

#[test]
fn snapshots_come_20_a_second_or_at_cl_updaterate_within_the_clamps() {
    const TEN_SECONDS: usize = 667;
    let commands = ["sv_minupdaterate 15", "sv_maxupdaterate 50", "map arena"];
    for (wish, granted) in [(None, 20), (Some("33"), 33), (Some("5"), 15), (Some("500"), 50)] {
        let mut game = quiet_match(Deathmatch::default(), 8, 0, &commands);
        let mut rogue = Rogue::connect_at_rate(&mut game, address(0), wish);
        (0..100).for_each(|_| rogue.behave(&mut game));
        let before = rogue.snapshots.len();
        (0..TEN_SECONDS).for_each(|_| rogue.behave(&mut game));
        let snapshots = rogue.snapshots.len() - before;
        assert!(snapshots.abs_diff(granted * 10) <= 1, "{snapshots} in 10 s for {wish:?}");
    }
}
