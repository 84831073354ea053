//! Bans on ids and addresses: the lists, their files, and their enforcement.

mod commands;
mod file;
mod list;
mod subject;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::time::Time;

pub use self::commands::register;
use self::list::List;
pub use self::list::{MAX_BANS, Term};
pub use self::subject::{Account, Network};
use super::players;
use crate::console::Cvars;
use crate::server::control::Server;
use crate::server::gate::{AddressRule, AddressSet};
use crate::server::link::Report;

/// What a banned player is told.
const KICK_REASON: &str = "You have been banned from this server";

#[derive(Default)]
pub struct Bans {
    ids: List<Account>,
    pub addresses: List<Network>,
    /// What the gates were last given.
    filter: Arc<AddressSet>,
    filter_allows: bool,
}

impl Bans {
    pub fn expire(&mut self, now: Time) {
        self.ids.expire(now);
        self.addresses.expire(now);
    }

    /// Hands changes to the gates, and drops the players whom they would no longer hear.
    pub fn enforce(&mut self, server: &mut Server, cvars: &Cvars) {
        if self.ids.take_change() {
            let accounts = self.ids.iter().map(|(account, _)| account.0);
            server.gate_mut().banned_accounts = Arc::new(accounts.collect());
        }
        let allows = !cvars["sv_filterban"].as_bool();
        if self.addresses.take_change() || allows != self.filter_allows {
            let rules =
                self.addresses.iter().map(|(network, _)| AddressRule::from(network.block()));
            (self.filter, self.filter_allows) = (Arc::new(rules.collect()), allows);
            let gate = server.gate_mut();
            (gate.filter, gate.filter_allows) = (Arc::clone(&self.filter), allows);
            let shut_out = players::find(server, |profile| !self.admit(profile.address.ip()));
            players::kick(server, &shut_out, KICK_REASON);
        }
    }

    /// Drops a client that passed the gate just before its ban got there.
    pub fn check_arrival(&self, report: &Report, server: &mut Server) {
        if let Report::Connected(who) = report
            && (!self.admit(who.address.ip()) || self.ids.term(Account(who.account)).is_some())
        {
            let arrival = players::find(server, |profile| profile.user_id == who.user_id);
            players::kick(server, &arrival, KICK_REASON);
        }
    }

    /// Whether the address filter lets `address` through.
    pub fn admit(&self, address: IpAddr) -> bool {
        self.filter.contains(address) == self.filter_allows
    }
}

/// A ban's length in the words of the log.
pub fn phrase(length: Duration) -> String {
    match length {
        Duration::ZERO => "permanently".to_owned(),
        _ => format!("for {:.2} minutes", length.as_secs_f64() / 60.0),
    }
}

/// The log's message for an address ban.
pub fn describe(network: Network, length: Duration) -> String {
    let length = phrase(length);
    format!("Addip: \"<><><>\" was banned by IP \"{length}\" by \"Console\" (IP \"{network}\")")
}
