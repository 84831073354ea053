//! Sealed connections, identities and tickets: at the gate, in whole matches on a virtual clock,
//! and with the real binary.

mod admission;
mod attacks;
mod keys;
mod matches;
mod moving;
mod operating;
mod tickets;

use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::{Dropped, GateSettings, rules_of};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;

/// Three gates and two shards, with `delay_ms` each way.
fn deathmatch(slots: usize, delay_ms: u64) -> VirtualMatch {
    let server = VirtualServer::start(rules_of(Deathmatch::default()), (3, 2), slots, &[]);
    VirtualMatch::new(
        server,
        1,
        LinkConditions { delay_ms: delay_ms..=delay_ms, ..LinkConditions::PERFECT },
    )
}

fn set_gates(game: &mut VirtualMatch, change: impl FnOnce(&mut GateSettings) + Send + 'static) {
    game.server.operator().gate_changes.push(Box::new(change));
    game.tick();
}

fn dropped(game: &VirtualMatch, reason: Dropped) -> u64 {
    game.server.parts.shared.stats.gates.iter().map(|gate| gate.dropped.get(reason)).sum()
}
