//! The operator's side of the control thread, as one extension of it.

use super::rcon::dispatch::{self, RconHandler};
use super::state::Admin;
use super::{admission, bans, logs, player_commands, queries, status, tickets};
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
        tickets::register(registrar);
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
            ControlEvent::CvarChanged(_) => self.cvars_changed = true,
            ControlEvent::Reply(reply) => self.rcon.finish(reply.job, &reply.text),
            _ => {}
        }
        self.print_log(console);
    }

    fn poll(&mut self, server: &mut Server, console: &mut ServerConsole) {
        self.bans.expire(server.now());
        self.stats_history.sample(server);
        let Self { rcon, bans, logs, .. } = self;
        RconHandler { rcon, bans, logs }.serve(server, console);
    }

    fn settle(&mut self, server: &mut Server, console: &mut ServerConsole) {
        let notes = self.ticket_keys.refresh(server, console.cvars(), console.dir());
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
        self.exit_if_empty(server, cvars);
        self.print_log(console);
    }
}

impl Admin {
    fn print_log(&mut self, console: &mut ServerConsole) {
        self.logs.take_output().lines().for_each(|line| console.print(line));
    }
}
