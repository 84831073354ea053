//! Scenario files, and what bots type and press.

use super::*;

#[test]
fn populations_keep_their_shares_through_the_stages_and_are_measured_apart() {
    let (report, _) = play("--scenario loadgen/tests/fixtures/scenario-1.toml", |_| ());
    assert_eq!(report.verdict.status, Status::Passed, "{:?}", report.verdict);
    let [wired, mobile] = &Vec::from_iter(report.of_populations())[..] else {
        panic!("there are two")
    };
    let clients = |it: &Report| Vec::from_iter(it.raw.traffic.iter().map(|second| second.clients));
    // A second of the hold, one of the spike, and two on the way down. Joining over a
    // slow line takes some of the spike.
    assert_eq!([3, 5, 6, 7].map(|second| clients(wired)[second]), [32, 80, 26, 14]);
    assert_eq!([3, 5, 6, 7].map(|second| clients(mobile)[second]), [8, 18, 7, 4]);
    assert!((5..=10).contains(&clients(&report)[0]), "{:?}", clients(&report));

    let [all, wired, mobile] = [&report, wired, mobile].map(Report::figures);
    assert_near(wired.latency_ms.p50, 8.0, 1.0);
    assert_near(mobile.latency_ms.p50, 130.0, 10.0);
    assert_near(wired.down.loss, 0.0, 0.0);
    assert_near(mobile.down.loss, 0.05, 0.015);
    assert_near(mobile.snapshots.per_client_hz, 19.0, 0.7);
    assert_near(all.snapshots.delivered, 0.995, 0.006);
    assert_eq!(all.snapshots.received, wired.snapshots.received + mobile.snapshots.received);
    assert!(wired.script.typed > 80 && mobile.script.typed == 0);
}

#[test]
fn bots_type_and_press_on_their_schedules() {
    let calm = figures("--clients 10 --duration 8s");
    let busy = figures("--clients 10 --duration 8s --every 4s:kill --on-join status");
    // They play for the warm-up too, which makes 10 s.
    assert_near(Some(busy.script.typed as f64), 10.0 + 25.0, 2.0);
    assert!(busy.combat.deaths >= Some(19) && calm.combat.deaths < Some(3), "{:?}", busy.combat);

    let hasty = figures("--clients 2 --duration 1s --press jump:10ms");
    assert_near(Some(hasty.script.presses as f64), 2.0 * 97.0, 7.0);

    let firing = figures("--clients 10 --duration 8s --press attack:4s:1s");
    assert_near(Some(firing.script.presses as f64), 25.0, 2.0);
    // Held for 2 s of the 8, the weapon fires about every 0.1 s.
    assert_near(firing.combat.shots.map(|it| it as f64), 10.0 * (20.0 + 3.0), 25.0);
}

#[test]
fn joins_that_a_spike_is_too_short_for_count_with_the_time_that_they_waited() {
    let dir = tempfile::tempdir().unwrap();
    let stages = "{kind = 'hold', clients = 1, duration = '1s'}, {kind = 'spike', clients = 9, duration = '200ms'}, \
                  {kind = 'hold', duration = '1s'}";
    std::fs::write(dir.path().join("a.toml"), format!("version = 1\nstage = [{stages}]")).unwrap();
    let (report, _) =
        play(&format!("--delay 100ms --scenario {}/a.toml", dir.path().display()), |_| ());
    let figures = report.figures();
    assert_eq!(
        (figures.clients.joined, figures.clients.cut_short, figures.clients.rejoins),
        (1, 8, 0)
    );
    assert_near(figures.join_ms.p50, 200.0, 3.0);
    assert!(report.verdict.notes[0].starts_with("8 clients were still joining"));
}
