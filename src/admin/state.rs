//! The state that the operator's commands act on.

use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};

use crossbeam_channel::Select;

use super::bans::enforcement::Bans;
use super::bans::journal::Journal;
use super::logs::game_log::Logs;
use super::player_lists::PlayerLists;
use super::queries::QueryRefresher;
use super::rcon::dispatch::RconDispatcher;
use super::rcon::listener::RconListener;
use super::shutdown::PendingEnd;
use super::stats_history::StatsHistory;
use super::tickets::TicketKeys;
use crate::console::{Call, Flags, Outcome};
use crate::server::control::{Registrar, Server};

/// RCON, bans, logs, the answers to browser queries, and the commands that act on players.
pub struct Admin {
    pub(super) address: SocketAddr,
    pub(super) bans: Bans,
    pub(super) logs: Logs,
    pub(super) rcon: RconDispatcher,
    pub(super) stats_history: StatsHistory,
    pub(super) journal: Journal,
    pub(super) pending_end: Option<PendingEnd>,
    pub(super) player_lists: PlayerLists,
    pub(super) queries: QueryRefresher,
    pub(super) ticket_keys: TicketKeys,
    pub(super) cvars_changed: bool,
}

impl Admin {
    /// Serves RCON on `rcon_socket`, and forwards logs through `game_socket`, which it never reads.
    pub fn new(rcon_socket: TcpListener, game_socket: UdpSocket) -> io::Result<Self> {
        Ok(Self {
            address: game_socket.local_addr()?,
            bans: Bans::default(),
            logs: Logs::new(game_socket),
            rcon: RconDispatcher::new(RconListener::spawn(rcon_socket)?),
            stats_history: StatsHistory::default(),
            journal: Journal::Off,
            pending_end: None,
            player_lists: PlayerLists::default(),
            queries: QueryRefresher::default(),
            ticket_keys: TicketKeys::default(),
            cvars_changed: true,
        })
    }

    /// Keeps bans and mutes in the game directory.
    pub fn with_journal(self) -> Self {
        Self { journal: Journal::Unread, ..self }
    }

    /// Makes `inputs` ready when an RCON request has come in.
    pub fn watch<'a>(&'a self, inputs: &mut Select<'a>) {
        self.rcon.watch(inputs);
    }
}

/// Registers commands for operators alone, each as its usage, its help and what it does.
pub(super) fn add_commands(
    registrar: &mut Registrar<'_, Admin>,
    commands: &[(&str, &str, AdminCommand)],
) {
    for &(usage, help, run) in commands {
        registrar.command(usage, help, Flags::NONE, run);
    }
}

type AdminCommand = fn(&mut Admin, &mut Server, &mut Call<'_>) -> Outcome;
