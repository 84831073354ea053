//! What all of a server's threads share.

use std::time::Duration;

use headwater_protocol::seal::PublicKey;

use super::names::Names;
use super::roster::Roster;
use super::stats::Stats;

/// What stays fixed while a server runs, and the tables that its threads share.
pub struct Shared {
    pub max_players: usize,
    pub tick_interval: Duration,
    pub dedicated: bool,
    pub public_key: PublicKey,
    pub roster: Roster,
    pub names: Names,
    pub stats: Stats,
}
