//! The operator's side of the control thread, as one extension of it.

use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};

use headwater_protocol::time::Time;

use super::bans::{
    Bans, {self},
};
use super::logs::{
    Logs, {self},
};
use super::queries::{
    Queries, {self},
};
use super::status::{
    Gauges, {self},
};
use super::{admission, players, rcon};
use crate::console::{Call, Flags, Outcome};
use crate::server::control::{ControlEvent, Extension, Registrar, Server, ServerConsole};

/// RCON, bans, logs, the answers to browser queries, and the commands that act on players.
pub struct Admin {
    pub(super) address: SocketAddr,
    pub(super) bans: Bans,
    pub(super) logs: Logs,
    pub(super) rcon: rcon::Dispatch,
    pub(super) gauges: Gauges,
    /// When `sv_shutdown` was given.
    pub(super) shutdown_asked: Option<Time>,
    queries: Queries,
    cvars_changed: bool,
}

impl Admin {
    /// Serves RCON on `rcon_socket`, and forwards logs through `game_socket`, which it never reads.
    pub fn new(rcon_socket: TcpListener, game_socket: UdpSocket) -> io::Result<Self> {
        Ok(Self {
            address: game_socket.local_addr()?,
            bans: Bans::default(),
            logs: Logs::new(game_socket),
            rcon: rcon::Dispatch::new(rcon::Listener::spawn(rcon_socket)?),
            gauges: Gauges::default(),
            shutdown_asked: None,
            queries: Queries::default(),
            cvars_changed: true,
        })
    }

    fn print_log(&mut self, console: &mut ServerConsole) {
        self.logs.take_output().lines().for_each(|line| console.print(line));
    }
}

impl Extension for Admin {
    fn register(registrar: &mut Registrar<'_, Self>) {
        admission::register(registrar);
        bans::register(registrar);
        logs::register(registrar);
        players::register(registrar);
        queries::register(registrar);
        rcon::register(registrar);
        status::register(registrar);
    }

    fn handle(
        &mut self,
        event: &ControlEvent<'_>,
        server: &mut Server,
        console: &mut ServerConsole,
    ) {
        self.logs.record(event, console.cvars());
        self.queries.notice(event);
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
        self.gauges.sample(server);
        self.serve_rcon(server, console);
    }

    fn settle(&mut self, server: &mut Server, console: &mut ServerConsole) {
        let cvars = console.cvars();
        if std::mem::take(&mut self.cvars_changed) {
            admission::apply(cvars, server.gate_mut());
        }
        self.bans.enforce(server, cvars);
        self.queries.refresh(server, cvars, self.address.port());
        self.logs.follow(cvars);
        // Whoever has the answer to a command may count on its effects at the gate.
        server.publish_gate();
        self.rcon.send_replies(server.now());
        self.exit_if_empty(server, cvars);
        self.print_log(console);
    }
}

/// Registers commands for operators alone, each as its usage, its help and what it does.
pub(super) fn add_commands(
    registrar: &mut Registrar<'_, Admin>,
    commands: &[(&str, &str, Handler)],
) {
    for &(usage, help, run) in commands {
        registrar.command(usage, help, Flags::NONE, run);
    }
}

type Handler = fn(&mut Admin, &mut Server, &mut Call<'_>) -> Outcome;
