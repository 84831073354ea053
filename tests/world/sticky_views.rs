//! Views hold on to their members, but not at the cost of who is near.

use std::time::Duration;

use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_testkit::crowd::{Crowd, Habits};
use headwater_testkit::view_quality::ViewQuality;
use headwater_testkit::virtual_server::{TICK, VirtualServer};

fn quality(clients: usize, interval: Duration, habits: Habits) -> ViewQuality {
    let server = VirtualServer::start_paced(
        rules_of(Deathmatch::default()),
        ("arena", 2),
        clients,
        interval,
    );
    let mut crowd = Crowd::gather_with(server, clients, 20, habits);
    crowd.run(Duration::from_secs(6).div_duration_f64(interval) as usize);
    let quality = ViewQuality::measure(&mut crowd, Duration::from_secs(3));
    assert!(quality.fresh.all > 100 && quality.fresh.percent() >= 99.0, "{quality:?}");
    assert_eq!(quality.full.good, quality.full.all);
    quality
}

#[test]
fn on_a_bad_network_members_have_lately_been_near() {
    let near = quality(1000, TICK, Habits::INTERNET).near;
    assert!(near.percent() >= 90.0, "{near:?}");
}

#[test]
fn among_10000_members_have_lately_been_near() {
    let near = quality(10_000, Duration::from_millis(100), Habits::STANDARD).near;
    assert!(near.percent() >= 90.0, "{near:?}");
}

#[test]
fn in_a_dense_crowd_views_stay_full_and_fresh() {
    quality(5000, Duration::from_millis(100), Habits::CROWD);
}
