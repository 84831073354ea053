//! Ends that take their time: `sv_shutdown` and `restartserver`. Nobody new joins meanwhile.

use std::time::Duration;

use headwater_protocol::time::Time;

use super::state::{Admin, add_commands};
use crate::console::{Call, Cvar, Cvars, Outcome};
use crate::server::control::{Registrar, Server};
use crate::server::link::Order;

const USUAL_COUNTDOWN_SECONDS: u64 = 10;
const MAX_COUNTDOWN_SECONDS: u64 = 3600;
/// The seconds left at which the players are reminded.
const REMINDERS: [u64; 9] = [1800, 600, 300, 60, 30, 10, 3, 2, 1];

#[derive(Clone, Copy)]
pub enum PendingEnd {
    WhenEmpty { asked: Time },
    Restart { due: Time, announced_seconds: u64 },
}

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            (
                "sv_shutdown",
                "Admits nobody new, and exits as soon as the server is empty.",
                shut_down,
            ),
            ("sv_shutdown_cancel", "Undoes `sv_shutdown` or `restartserver`.", cancel),
        ],
    );
    let help = "Counts down from 10 or from that, tells the clients to come back, and exits with status 75.";
    add_commands(&mut registrar.yielding(), &[("restartserver [SECONDS]", help, restart)]);
    let help = "`sv_shutdown` waits this long for players to leave. 0 waits for ever.";
    registrar.cvar(Cvar::number("sv_shutdown_timeout_minutes", 360, help).at_least(0));
}

fn shut_down(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    if !matches!(admin.pending_end, Some(PendingEnd::WhenEmpty { .. })) {
        admin.set_pending_end(server, Some(PendingEnd::WhenEmpty { asked: server.now() }));
    }
    call.print("The server will exit when it is empty, or after sv_shutdown_timeout_minutes.");
    Ok(())
}

fn restart(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    if call.is_scripted() {
        return Err(
            "Ignoring restartserver: in a config or on the launch line it could loop".into()
        );
    }
    let seconds = call.args.get(0).map_or(Some(USUAL_COUNTDOWN_SECONDS), |text| text.parse().ok());
    let seconds = seconds.filter(|&seconds| seconds <= MAX_COUNTDOWN_SECONDS);
    let seconds =
        seconds.ok_or_else(|| format!("{}, from 0 to {MAX_COUNTDOWN_SECONDS}", call.usage()))?;
    let due = server.now() + Duration::from_secs(seconds);
    admin.set_pending_end(server, Some(PendingEnd::Restart { due, announced_seconds: seconds }));
    call.print(announce(server, seconds));
    let lost = Vec::from_iter(call.cvars.set_by_hand()).join(", ");
    if !lost.is_empty() {
        call.print(format!(
            "Warning: these were set by hand, and are lost unless a config sets them: {lost}"
        ));
    }
    Ok(())
}

fn cancel(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    admin.pending_end.ok_or("No sv_shutdown is pending")?;
    admin.set_pending_end(server, None);
    call.print("The shutdown is cancelled.");
    Ok(())
}

fn announce(server: &mut Server, seconds: u64) -> String {
    let text = format!("The server restarts in {seconds} s.");
    server.order(Order::Say(text.as_str().into()));
    text
}

impl Admin {
    fn set_pending_end(&mut self, server: &mut Server, end: Option<PendingEnd>) {
        let is_restart = |end| matches!(end, Some(PendingEnd::Restart { .. }));
        if is_restart(std::mem::replace(&mut self.pending_end, end)) && !is_restart(end) {
            server.order(Order::Say("The restart is cancelled.".into()));
        }
        server.gate_mut().is_closing = end.is_some();
        server.shared().stats.control.is_closing.set(end.is_some().into());
    }

    /// Ends the server once there is nothing left to wait for.
    pub(super) fn poll_pending_end(&mut self, server: &mut Server, cvars: &Cvars) {
        match &mut self.pending_end {
            None => {}
            Some(PendingEnd::WhenEmpty { asked }) => {
                let timeout = cvars["sv_shutdown_timeout_minutes"].as_seconds() * 60;
                let overdue = !timeout.is_zero() && server.now() - *asked >= timeout;
                // A game waits for its players, and a relay for its spectators.
                let roster = &server.shared().roster;
                let is_empty = match server.replay() {
                    Some(_) => roster.rows().next().is_none(),
                    None => roster.players().all(|(player, _)| player.profile.is_bot),
                };
                if overdue || is_empty {
                    server.quit();
                }
            }
            Some(PendingEnd::Restart { due, .. }) if server.now() >= *due => {
                server.quit_for_restart()
            }
            Some(PendingEnd::Restart { due, announced_seconds }) => {
                let seconds = (*due - server.now()).as_secs_f64().ceil() as u64;
                if REMINDERS.contains(&seconds) && seconds < *announced_seconds {
                    *announced_seconds = seconds;
                    announce(server, seconds);
                }
            }
        }
    }
}
