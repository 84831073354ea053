use super::HostAction::*;
use super::*;

type Trace = Vec<(HostAction<&'static str>, HostState)>;

/// The shards leave a level as soon as they are told to.
fn drain(host: &mut Host<&'static str>) -> Trace {
    let step = || {
        host.ended();
        Some((host.poll()?, host.state()))
    };
    std::iter::from_fn(step).collect()
}

fn finish_starting(host: &mut Host<&'static str>) -> Trace {
    host.spawned(host.spawn_count());
    let mut trace = drain(host);
    host.configured();
    trace.extend(drain(host));
    trace
}

fn running() -> Host<&'static str> {
    let mut host = Host::default();
    host.new_game("first");
    drain(&mut host);
    finish_starting(&mut host);
    host
}

#[test]
fn the_first_level_opens_only_after_its_spawn_and_its_config() {
    let mut host = Host::default();
    assert_eq!((drain(&mut host), host.state()), (vec![], HostState::Idle));
    host.new_game("a");
    assert_eq!(drain(&mut host), [(Spawn { level: "a", spawn_count: 1 }, HostState::NewGame)]);
    host.configured();
    host.spawned(0);
    assert_eq!(drain(&mut host), [], "neither answers the step that is under way");
    assert_eq!(
        finish_starting(&mut host),
        [(Configure, HostState::NewGame), (Open, HostState::Run)]
    );
}

#[test]
fn a_new_game_shuts_the_old_one_down_and_drops_its_players() {
    let mut host = running();
    host.new_game("b");
    let spawn = (Spawn { level: "b", spawn_count: 2 }, HostState::NewGame);
    let expected = [
        (EndLevel(Handover::Drop), HostState::GameShutdown),
        (ShutDownLevel, HostState::GameShutdown),
        spawn,
    ];
    assert_eq!(drain(&mut host), expected);
}

#[test]
fn a_level_change_keeps_the_players() {
    let mut host = running();
    host.change_level("b");
    let spawn = (Spawn { level: "b", spawn_count: 2 }, HostState::ChangeLevel);
    assert_eq!(
        drain(&mut host),
        [
            (EndLevel(Handover::Keep), HostState::ChangeLevel),
            (ShutDownLevel, HostState::ChangeLevel),
            spawn
        ]
    );
    assert_eq!(
        finish_starting(&mut host),
        [(Configure, HostState::ChangeLevel), (Open, HostState::Run)]
    );
}

#[test]
fn requests_wait_for_a_starting_level_and_the_latest_wins() {
    let mut host = running();
    host.change_level("b");
    drain(&mut host);
    host.new_game("c");
    host.change_level("d");
    assert_eq!(drain(&mut host), []);
    let actions: Vec<_> = finish_starting(&mut host).into_iter().map(|step| step.0).collect();
    let spawn = Spawn { level: "d", spawn_count: 3 };
    assert_eq!(actions, [Configure, Open, EndLevel(Handover::Drop), ShutDownLevel, spawn]);
}

#[test]
fn quitting_waits_for_no_level_and_is_final() {
    let mut host = running();
    host.change_level("b");
    drain(&mut host);
    host.quit();
    assert_eq!(
        drain(&mut host),
        [
            (EndLevel(Handover::Drop), HostState::GameShutdown),
            (ShutDownLevel, HostState::GameShutdown),
            (Stop, HostState::Shutdown)
        ]
    );
    host.new_game("c");
    assert_eq!(finish_starting(&mut host), []);
}

#[test]
fn in_any_order_of_calls_each_spawned_level_ends_exactly_once() {
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut host = Host::default();
        let mut trace = Trace::new();
        for _ in 0..random.usize(..80) {
            match random.u8(..11) {
                0 => host.new_game("a"),
                1 => host.change_level("b"),
                2 => host.spawned(host.spawn_count() - random.i32(0..2)),
                3 => host.configured(),
                4 => host.carry_to("c"),
                5 => host.ended(),
                _ => trace.extend(host.poll().map(|action| (action, host.state()))),
            }
        }
        host.quit();
        trace.extend(drain(&mut host));
        let life: String = (trace.iter())
            .filter_map(|(action, _)| match action {
                Spawn { .. } => Some('('),
                EndLevel(handover) => Some(if *handover == Handover::Carry { 'c' } else { 'e' }),
                ShutDownLevel => Some(')'),
                Stop => Some('.'),
                _ => None,
            })
            .collect();
        assert!(!life.ends_with("c)."), "seed {seed}: carried players were left without a level");
        assert_eq!(
            life.replace('c', "e"),
            "(e)".repeat(host.spawn_count() as usize) + ".",
            "seed {seed}"
        );
    }
}

#[test]
fn a_new_game_that_is_asked_for_while_a_level_ends_still_drops_the_players() {
    let mut host = running();
    host.change_level("b");
    assert_eq!((host.poll(), host.poll()), (Some(EndLevel(Handover::Keep)), None));
    host.new_game("c");
    let actions: Vec<_> = drain(&mut host).into_iter().map(|step| step.0).collect();
    assert_eq!(actions, [ShutDownLevel, DropPlayers, Spawn { level: "c", spawn_count: 2 }]);
}
