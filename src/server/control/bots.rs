//! `bot_add` and `bot_kick`.

use std::sync::Arc;

use super::extension::{CommandContext, ServerConsole};
use super::level_commands::refuse_in_broadcast;
use super::server::Server;
use crate::console::{Call, Command, Outcome};
use crate::server::link::{NewBot, Order};
use crate::server::roster::RosterEntry;
use crate::world::profile::Profile;

pub(super) fn register(console: &mut ServerConsole) {
    let help =
        "Adds one of the game's bots, or N. Each takes a slot, and stays through level changes.";
    console.offer_command(Command::new(
        "bot_add [N]",
        help,
        |context: &mut CommandContext, call| add(&mut context.server, call),
    ));
    let help = "Drops every bot. `kick` drops one.";
    console.offer_command(Command::new(
        "bot_kick [all]",
        help,
        |context: &mut CommandContext, call| {
            if call.args.get(0).is_some_and(|word| !word.eq_ignore_ascii_case("all")) {
                return Err(call.usage());
            }
            kick_all(&mut context.server, call);
            Ok(())
        },
    ));
}

/// What follows the command can have the bots' slots.
fn kick_all(server: &mut Server, call: &mut Call<'_>) {
    let bots = server.shared().roster.players().filter(|(entry, _)| entry.profile.is_bot);
    let bots = Vec::from_iter(bots.map(|(entry, _)| entry.connection));
    if !bots.is_empty() {
        server.order(Order::KickBots);
        server.bot_kickers.push((call.suspend(), bots));
    }
}

pub(super) fn resume_kickers(server: &mut Server, console: &mut ServerConsole) {
    let mut kickers = std::mem::take(&mut server.bot_kickers);
    let slots = &server.shared().slots;
    for (job, _) in kickers.extract_if(.., |(_, bots)| !bots.iter().any(|&bot| slots.is_held(bot)))
    {
        console.resume(job, "");
    }
    server.bot_kickers = kickers;
}

fn add(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let wanted: u16 = call.args.get(0).map_or(Ok(1), str::parse).map_err(|_| call.usage())?;
    refuse_in_broadcast(server)?;
    if !server.rules.has_bots() {
        return Err(format!("{} has no bots", server.description()));
    }
    let shared = server.shared();
    let claims = std::iter::from_fn(|| shared.slots.claim_for_bot()).take(wanted.into());
    let bots = Arc::from_iter(claims.map(|claim| {
        let profile = Arc::new(shared.names.claim(Profile::of_bot(claim.user_id)));
        let (connection, connected_at) = (claim.connection, server.now());
        shared.roster.insert(RosterEntry {
            connection,
            profile: Arc::clone(&profile),
            connected_at,
        });
        NewBot { shard: claim.shard, connection, profile }
    }));
    let added = bots.len();
    server.order(Order::AddBots(bots));
    if added < wanted.into() {
        return Err(format!("Added {added} of {wanted} bots: the server is full"));
    }
    call.print(format!("Added {added} {}", if added == 1 { "bot" } else { "bots" }));
    Ok(())
}
