//! Commands that act on players: kicks and chat.

use headwater_protocol::text::plain_text;

use super::logs::line::{CONSOLE, Quoted};
use super::players::{self, PlayerId, Players};
use super::state::{Admin, add_commands};
use crate::console::{Call, Outcome};
use crate::server::control::{Registrar, Server};
use crate::server::link::Order;

/// The longest reason or chat line; a longer one is cut.
const MAX_TEXT_BYTES: usize = 200;

const KICKED: &str = "Kicked by Console";

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            ("kick PLAYER", "Drops a player, by name or part of it, userid, id or key.", kick),
            ("kickid PLAYER [REASON]", "The same, with a reason.", kick_with_reason),
            ("kickall [REASON]", "Drops every player.", kick_all),
            ("say TEXT", "Chats to every player, as Console.", say),
        ],
    );
    registrar.completing("kick", |_, server| {
        server.shared().roster.rows().map(|(player, _)| player.profile.name.clone()).collect()
    });
}

fn kick_reason(given: &str) -> String {
    match plain_text(given, MAX_TEXT_BYTES) {
        reason if reason.is_empty() => KICKED.to_owned(),
        reason => format!("{KICKED} : {reason}"),
    }
}

fn kick(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let text = Some(call.args.value()).filter(|text| !text.is_empty()).ok_or(call.usage())?;
    // As in srcds, this command takes a whole name that looks like an id, if nobody has that id.
    let namesake = players::find(server, |player| player.name == text);
    let is_only_a_name = !namesake.is_empty() && players::with_id(server, text).is_err();
    let found = if is_only_a_name { namesake } else { players::named(server, text, call.source)? };
    kick_and_confirm(server, call, &found, KICKED)
}

fn kick_with_reason(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let found = match call.args.words()[..] {
        [] => return Err(call.usage()),
        // Tools send userids, and no player's name may get in their way.
        [id, ..] if PlayerId::parse(id).is_some() => players::with_id(server, id)?,
        _ => players::named_by_word(server, call, 0)?,
    };
    kick_and_confirm(server, call, &found, &kick_reason(call.args.value_after(1)))
}

fn kick_and_confirm(
    server: &mut Server,
    call: &mut Call<'_>,
    found: &Players,
    reason: &str,
) -> Outcome {
    players::kick(server, found, reason);
    found.iter().for_each(|it| call.print(format!("Kicked {}", players::describe(&it.profile))));
    Ok(())
}

fn kick_all(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let shared = server.shared();
    shared.stats.control.kicks.add(shared.roster.rows().count() as u64);
    server.order(Order::KickAll { reason: kick_reason(call.args.value()).into() });
    Ok(())
}

fn say(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let text = plain_text(call.args.value(), MAX_TEXT_BYTES);
    if text.is_empty() {
        return Err(call.usage());
    }
    admin.logs.write(call.cvars, &format!("{CONSOLE} say {}", Quoted(&text)));
    call.print(format!("Console: {text}"));
    server.order(Order::Say(text.into()));
    Ok(())
}
