//! The operator's side of the control thread, as one extension of it.

use super::rcon::dispatch::{self, RconHandler};
use super::state::Admin;
use super::{
    admission, bans, logs, player_commands, player_lists, queries, shutdown, status, tickets,
};
use crate::server::control::{ControlEvent, Extension, Registrar, Server, ServerConsole};

impl Extension for Admin {
    fn register(registrar: &mut Registrar<'_, Self>) {
        admission::register(registrar);
        bans::commands::register(registrar);
        logs::commands::register(registrar);
        player_commands::register(registrar);
        queries::register(registrar);
        dispatch::register(registrar);
        status::register(registrar);
        shutdown::register(registrar);
        let newer = &mut registrar.yielding();
        bans::mutes::register(newer);
        player_lists::register(newer);
        tickets::register(newer);
    }

    fn handle(
        &mut self,
        event: &ControlEvent<'_>,
        server: &mut Server,
        console: &mut ServerConsole,
    ) {
        self.logs.record(event, console.cvars());
        self.queries.handle_event(event);
        match event {
            ControlEvent::Report(report) => self.bans.check_arrival(report, server),
            ControlEvent::GameOver(cause) => {
                self.logs.record_result(cause, server, console.cvars())
            }
            ControlEvent::CvarChanged(cvar) => {
                self.cvars_changed = true;
                let admits = cvar.name() == "sv_filterban" && !cvar.as_bool();
                if admits && let count @ 1.. = self.bans.addresses.part_from_journal() {
                    console.print(format!("Saved address bans that are set aside until the next start, as the list now admits: {count}"));
                }
            }
            ControlEvent::Reply(reply) => self.rcon.finish(reply.job, &reply.text),
            _ => {}
        }
        self.print_log(console);
    }

    fn poll(&mut self, server: &mut Server, console: &mut ServerConsole) {
        let notes = self.journal.load(&mut self.bans, server.now(), console.dir());
        notes.iter().for_each(|note| console.print(note));
        self.bans.expire(server.now());
        self.stats_history.sample(server);
        let Self { rcon, bans, logs, .. } = self;
        RconHandler { rcon, bans, logs }.serve(server, console);
    }

    fn settle(&mut self, server: &mut Server, console: &mut ServerConsole) {
        let mut notes = self.ticket_keys.refresh(server, console.cvars(), console.dir());
        notes.extend(self.player_lists.refresh(server, console.cvars(), console.dir()));
        notes.extend(self.journal.save(&mut self.bans, server.now(), console.dir()));
        notes.iter().for_each(|note| console.print(note));
        let cvars = console.cvars();
        if std::mem::take(&mut self.cvars_changed) {
            admission::apply(cvars, server.gate_mut());
        }
        self.bans.enforce(server, cvars);
        self.queries.refresh(server, cvars, self.address.port());
        self.logs.apply_cvars(cvars);
        // The gates are updated first, so that a command has taken effect when its reply arrives.
        server.publish_gate();
        self.rcon.send_replies(server.now());
        self.poll_pending_end(server, cvars);
        self.print_log(console);
    }
}

impl Admin {
    fn print_log(&mut self, console: &mut ServerConsole) {
        self.logs.take_output().lines().for_each(|line| console.print(line));
    }
}
