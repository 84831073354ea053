//! The client: as a library on a virtual clock, and as a program on real sockets and terminals.

mod bots;
mod demos;
mod plain_console;
mod playing;
mod terminal_view;

use headwater::client::{Client, Event, UserCommand, buttons};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::rules_of;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;

headwater_testkit::count_allocations!();

fn deathmatch(conditions: LinkConditions, commands: &[&str]) -> VirtualMatch {
    let server = VirtualServer::start(rules_of(Deathmatch::default()), (1, 2), 512, commands);
    VirtualMatch::new(server, 1, conditions)
}

fn delayed(ms: u64) -> LinkConditions {
    LinkConditions { delay_ms: ms..=ms, ..LinkConditions::PERFECT }
}

/// Runs in a slow circle, and now and then jumps or ducks.
fn roam(step: u32) -> UserCommand {
    UserCommand {
        angles: [0.0, step as f32 * 0.37, 0.0].into(),
        movement: [400.0, if step % 100 < 30 { 200.0 } else { 0.0 }, 0.0].into(),
        buttons: match step % 150 {
            20 | 90 => buttons::JUMP,
            100..140 => buttons::DUCK,
            _ => 0,
        },
        ..UserCommand::default()
    }
}

fn events(client: &mut Client) -> Vec<Event> {
    std::iter::from_fn(|| client.poll_event()).collect()
}
