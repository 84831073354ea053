//! The whole server and hundreds of clients on a virtual clock, under faults of the network, the
//! clients and the server. One seed replays a run: `scripts/simulate --seed 7`.

mod faults;
mod invariants;
mod member;
mod recovery;
mod rogue;
mod storm;
mod witness;

mod extremes;
mod links;
mod misbehaviour;
mod wishes;

use headwater::game::Game;
use headwater::unstable::server::rules_of;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;

headwater_testkit::count_allocations!();

/// One gate and one shard on a perfect network, with `players` in the game.
fn quiet_match(game: impl Game, slots: usize, players: usize, commands: &[&str]) -> VirtualMatch {
    let server = VirtualServer::start(rules_of(game), (1, 1), slots, commands);
    let mut game = VirtualMatch::new(server, 0, LinkConditions::PERFECT);
    game.fill(players);
    game
}

#[test]
fn a_storm_over_the_witness_game_breaks_nothing_and_reaches_every_rare_branch() {
    assert_eq!(storm::run(1), [""; 0]);
}

#[test]
fn a_storm_over_deathmatch_breaks_nothing_and_reaches_every_rare_branch() {
    assert_eq!(storm::run(3), [""; 0]);
}

#[test]
fn after_any_spell_of_bad_network_play_resumes_within_a_few_round_trips() {
    let mut seen = recovery::Seen::new();
    (1..=3).for_each(|seed| seen.extend(recovery::run(seed)));
    assert_eq!(seen.len(), recovery::SPELLS.len() + 2, "{seen:?}");
}

#[test]
fn a_seed_replays_its_run_exactly() {
    assert_eq!(storm::opening(4), storm::opening(4));
    assert_ne!(storm::opening(4), storm::opening(5));
}

#[test]
#[ignore = "runs the seeds in HEADWATER_SEEDS, for scripts/simulate"]
fn chosen_seeds() {
    let seeds = std::env::var("HEADWATER_SEEDS").expect("HEADWATER_SEEDS lists the seeds");
    for seed in seeds.split_whitespace() {
        let seed = seed.parse().expect("a seed is a number");
        storm::run(seed);
        recovery::run(seed);
    }
}
