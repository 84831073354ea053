//! Commands that act on players: kicks, chat, and the shutdown that waits for them to leave.

use headwater_protocol::text::plain_text;

use super::logs::line::{CONSOLE, Quoted};
use super::players::{find, find_by_id, kick};
use super::state::{Admin, add_commands};
use crate::console::{Args, Call, Cvar, Cvars, Outcome};
use crate::server::control::{Registrar, Server};
use crate::server::link::Order;

/// The longest reason or chat line; a longer one is cut.
const MAX_TEXT_BYTES: usize = 200;

const KICKED: &str = "Kicked by Console";

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            ("kick NAME", "Drops the player of that name.", kick_name),
            ("kickid ID [REASON]", "Drops the player with that userid or id.", kick_id),
            ("kickall [REASON]", "Drops every player.", kick_all),
            ("say TEXT", "Chats to every player, as Console.", say),
            ("sv_shutdown", "Exits as soon as the server is empty.", shut_down),
            ("sv_shutdown_cancel", "Undoes `sv_shutdown`.", cancel_shutdown),
        ],
    );
    registrar.completing("kick", |_, server| {
        server.shared().roster.rows().map(|(player, _)| player.profile.name.clone()).collect()
    });
    let help = "`sv_shutdown` waits this long for players to leave. 0 waits for ever.";
    registrar.cvar(Cvar::number("sv_shutdown_timeout_minutes", 360, help).at_least(0));
}

fn kick_reason(given: &str) -> String {
    match plain_text(given, MAX_TEXT_BYTES) {
        reason if reason.is_empty() => KICKED.to_owned(),
        reason => format!("{KICKED} : {reason}"),
    }
}

fn kick_name(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let name = Some(call.args.value()).filter(|name| !name.is_empty()).ok_or(call.usage())?;
    let mut players = find(server, |profile| profile.name == name);
    if players.is_empty() {
        let lower = name.to_lowercase();
        players = find(server, |profile| profile.name.to_lowercase() == lower);
    }
    match players.len() {
        0 => return Err(format!("name \"{name}\" not found")),
        1 => kick(server, &players, KICKED),
        // An impostor must not get the wrong player kicked.
        count => return Err(format!("{count} players are named \"{name}\"; use kickid")),
    }
    Ok(())
}

fn kick_id(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [id, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let players = find_by_id(server, id)?;
    // The tokeniser would split the id at its colons, so it is replaced before the reason is
    // parsed.
    let without_id = call.args.tail().replacen(id, "id", 1);
    kick(server, &players, &kick_reason(Args::parse(&without_id).value()));
    Ok(())
}

fn kick_all(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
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

fn shut_down(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    admin.shutdown_asked.get_or_insert(server.now());
    call.print("The server will exit when it is empty, or after sv_shutdown_timeout_minutes.");
    Ok(())
}

fn cancel_shutdown(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    admin.shutdown_asked.take().ok_or("No sv_shutdown is pending")?;
    call.print("The shutdown is cancelled.");
    Ok(())
}

impl Admin {
    /// Carries out `sv_shutdown` once it has nothing left to wait for.
    pub(super) fn exit_if_empty(&self, server: &mut Server, cvars: &Cvars) {
        let Some(asked) = self.shutdown_asked else { return };
        let timeout = cvars["sv_shutdown_timeout_minutes"].as_seconds() * 60;
        let overdue = !timeout.is_zero() && server.now() - asked >= timeout;
        if overdue || server.shared().roster.rows().next().is_none() {
            server.quit();
        }
    }
}
