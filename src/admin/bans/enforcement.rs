//! The ban lists, and applying them to the gates and to connected players.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::time::Time;

use super::identity::{Identity, accounts_of};
use super::list::{AnyBanList, BanList, Expiry};
use super::target::{Account, Network};
use crate::admin::players;
use crate::console::{Call, Cvars};
use crate::server::control::Server;
use crate::server::gate::{AddressRule, AddressSet};
use crate::server::link::Report;
use crate::world::chat::PlayerSet;
use crate::world::profile::Profile;

/// What a banned player is told.
pub(super) const KICK_REASON: &str = "You have been banned from this server";

/// Players who are banned, or muted.
#[derive(Default)]
pub struct PlayerBans {
    pub ids: BanList<Account>,
    pub identities: BanList<Identity>,
}

impl PlayerBans {
    fn covers(&self, player: &Profile) -> bool {
        accounts_of(player).any(|it| self.ids.expiry(it).is_some())
            || Identity::all_of(player).any(|it| self.identities.expiry(it).is_some())
    }

    /// Returns whether there was any.
    pub fn remove_all_of(&mut self, player: &Profile) -> bool {
        let had_account = accounts_of(player).fold(false, |had, it| self.ids.remove(it) | had);
        Identity::all_of(player).fold(had_account, |had, it| self.identities.remove(it) | had)
    }

    /// After an entry with this note has been lifted, names the player's others.
    pub fn warn_of_rest(&self, note: &str, call: &mut Call<'_>) {
        let rest = Vec::from_iter(self.ids.noted(note).chain(self.identities.noted(note)).take(8));
        if !rest.is_empty() {
            call.print(format!("Still listed under the same name and date: {}", rest.join(" ")));
        }
    }

    fn expire(&mut self, now: Time) {
        self.ids.expire(now);
        self.identities.expire(now);
    }

    /// All of them, if any has been added or removed since the last call.
    fn take_change(&mut self) -> Option<PlayerSet> {
        if !(self.ids.take_change() | self.identities.take_change()) {
            return None;
        }
        let accounts = self.ids.iter().map(|(account, _)| account.0).collect();
        let mut set = PlayerSet { accounts, ..PlayerSet::default() };
        for (identity, _) in self.identities.iter() {
            match identity {
                Identity::Key(key) => set.keys.insert(key),
                Identity::Subject(subject) => set.subjects.insert(subject.to_string()),
            };
        }
        Some(set)
    }
}

#[derive(Default)]
pub struct Bans {
    pub(super) players: PlayerBans,
    pub(super) mutes: PlayerBans,
    pub addresses: BanList<Network>,
    /// What the gates were last given.
    filter: Arc<AddressSet>,
    filter_allows: bool,
}

impl Bans {
    /// Every list, with the word for its entries.
    pub(super) fn lists(&mut self) -> [(&'static str, &mut dyn AnyBanList); 5] {
        [
            ("ban", &mut self.players.ids),
            ("ban", &mut self.players.identities),
            ("ban", &mut self.addresses),
            ("mute", &mut self.mutes.ids),
            ("mute", &mut self.mutes.identities),
        ]
    }

    pub fn expire(&mut self, now: Time) {
        self.players.expire(now);
        self.mutes.expire(now);
        self.addresses.expire(now);
    }

    /// Hands changes to the gates and the shards, and drops the players whose addresses are now
    /// filtered out.
    pub fn enforce(&mut self, server: &mut Server, cvars: &Cvars) {
        if let Some(PlayerSet { accounts, keys, subjects }) = self.players.take_change() {
            let gate = server.gate_mut();
            gate.banned_accounts = Arc::new(accounts);
            (gate.banned_keys, gate.banned_subjects) = (Arc::new(keys), Arc::new(subjects));
        }
        if let Some(muted) = self.mutes.take_change() {
            server.set_muted(muted);
        }
        let entries = self.players.ids.len() + self.players.identities.len() + self.addresses.len();
        server.shared().stats.control.ban_entries.set(entries as u64);
        let allows = !cvars["sv_filterban"].as_bool();
        if self.addresses.take_change() || allows != self.filter_allows {
            let rules =
                self.addresses.iter().map(|(network, _)| AddressRule::from(network.block()));
            (self.filter, self.filter_allows) = (Arc::new(rules.collect()), allows);
            let gate = server.gate_mut();
            (gate.filter, gate.filter_allows) = (Arc::clone(&self.filter), allows);
            let banned = players::find(server, |it| !it.is_bot && !self.admits(it.address.ip()));
            players::kick(server, &banned, KICK_REASON);
        }
    }

    /// Drops a client that passed the gate just before its ban got there.
    pub fn check_arrival(&self, report: &Report, server: &mut Server) {
        if let Report::Connected(who) = report
            && !who.is_bot
            && (!self.admits(who.address.ip()) || self.players.covers(who))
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

/// The same for a listing.
pub fn describe_time_left(expiry: Expiry, now: Time) -> String {
    match expiry {
        Expiry::Permanent => "permanent".to_owned(),
        Expiry::Until(end) => format!("{:.3} min", (end - now).as_secs_f64() / 60.0),
    }
}

/// The log's message for an address ban.
pub fn describe(network: Network, length: Duration) -> String {
    let length = describe_length(length);
    format!("Addip: \"<><><>\" was banned by IP \"{length}\" by \"Console\" (IP \"{network}\")")
}
