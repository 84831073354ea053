//! The ban lists, and applying them to the gates and to connected players.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::time::Time;

use super::identity::{Identity, accounts_of};
use super::list::BanList;
use super::target::{Account, Network};
use crate::admin::players;
use crate::console::Cvars;
use crate::server::control::Server;
use crate::server::gate::{AddressRule, AddressSet};
use crate::server::link::Report;

/// What a banned player is told.
pub(super) const KICK_REASON: &str = "You have been banned from this server";

#[derive(Default)]
pub struct Bans {
    pub(super) ids: BanList<Account>,
    pub(super) identities: BanList<Identity>,
    pub addresses: BanList<Network>,
    /// What the gates were last given.
    filter: Arc<AddressSet>,
    filter_allows: bool,
}

impl Bans {
    pub fn expire(&mut self, now: Time) {
        self.ids.expire(now);
        self.identities.expire(now);
        self.addresses.expire(now);
    }

    /// Hands changes to the gates, and drops the players whose addresses are now filtered out.
    pub fn enforce(&mut self, server: &mut Server, cvars: &Cvars) {
        if self.ids.take_change() {
            let accounts = self.ids.iter().map(|(account, _)| account.0);
            server.gate_mut().banned_accounts = Arc::new(accounts.collect());
        }
        if self.identities.take_change() {
            let (mut keys, mut subjects) = (HashSet::new(), HashSet::new());
            for (identity, _) in self.identities.iter() {
                match identity {
                    Identity::Key(key) => keys.insert(key),
                    Identity::Subject(subject) => subjects.insert(subject.to_string()),
                };
            }
            let gate = server.gate_mut();
            (gate.banned_keys, gate.banned_subjects) = (Arc::new(keys), Arc::new(subjects));
        }
        let allows = !cvars["sv_filterban"].as_bool();
        if self.addresses.take_change() || allows != self.filter_allows {
            let rules =
                self.addresses.iter().map(|(network, _)| AddressRule::from(network.block()));
            (self.filter, self.filter_allows) = (Arc::new(rules.collect()), allows);
            let gate = server.gate_mut();
            (gate.filter, gate.filter_allows) = (Arc::clone(&self.filter), allows);
            let banned = players::find(server, |profile| !self.admits(profile.address.ip()));
            players::kick(server, &banned, KICK_REASON);
        }
    }

    /// Drops a client that passed the gate just before its ban got there.
    pub fn check_arrival(&self, report: &Report, server: &mut Server) {
        if let Report::Connected(who) = report
            && (!self.admits(who.address.ip())
                || accounts_of(who).any(|it| self.ids.expiry(it).is_some())
                || Identity::all_of(who).any(|it| self.identities.expiry(it).is_some()))
        {
            let arrival = players::find(server, |profile| profile.user_id == who.user_id);
            players::kick(server, &arrival, KICK_REASON);
        }
    }

    /// Whether the address filter lets `address` through.
    pub fn admits(&self, address: IpAddr) -> bool {
        self.filter.contains(address) == self.filter_allows
    }
}

/// A ban's length, as the log writes it.
pub fn describe_length(length: Duration) -> String {
    match length {
        Duration::ZERO => "permanently".to_owned(),
        _ => format!("for {:.2} minutes", length.as_secs_f64() / 60.0),
    }
}

/// The log's message for an address ban.
pub fn describe(network: Network, length: Duration) -> String {
    let length = describe_length(length);
    format!("Addip: \"<><><>\" was banned by IP \"{length}\" by \"Console\" (IP \"{network}\")")
}
