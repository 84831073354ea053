//! Who sent a command, which decides what it may do and where its output goes.

use std::net::SocketAddr;

/// Where a command came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Standard input or the launch line.
    Terminal,
    /// The program that embeds the server, which gets the output as a `JobReply`.
    Program,
    /// A config file.
    Cfg,
    /// An RCON connection from this address.
    Rcon(SocketAddr),
    /// The player with this userid, who can run only what is flagged `Flags::CLIENT`.
    Client(u32),
}
