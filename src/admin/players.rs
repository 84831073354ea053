//! Finding players in the roster, and dropping them.

use std::sync::Arc;

use super::bans::identity::Identity;
use super::bans::target::Account;
use crate::server::control::Server;
use crate::server::link::Order;
use crate::server::roster::RosterEntry;
use crate::world::profile::Profile;

pub fn find(server: &Server, wanted: impl Fn(&Profile) -> bool) -> Vec<Arc<RosterEntry>> {
    let players = server.shared().roster.rows().map(|(player, _)| player);
    players.filter(|player| wanted(&player.profile)).collect()
}

pub fn kick(server: &mut Server, players: &[Arc<RosterEntry>], reason: &str) {
    let reason = Arc::<str>::from(reason);
    for player in players {
        server.order(Order::Kick { connection: player.connection, reason: Arc::clone(&reason) });
    }
}

/// Returns at least one player, and more if several clients have the same account, key or subject.
pub fn find_by_id(server: &Server, id: &str) -> Result<Vec<Arc<RosterEntry>>, String> {
    let (user_id, account, identity) = (user_id(id), id.parse().ok(), id.parse().ok());
    let players = find(server, |profile| {
        user_id == Some(profile.user_id.into())
            || account == Some(Account(profile.account))
            || identity.is_some_and(|wanted| Identity::all_of(profile).any(|it| it == wanted))
    });
    if players.is_empty() { Err(format!("userid \"{id}\" not found")) } else { Ok(players) }
}

pub fn user_id(text: &str) -> Option<u32> {
    text.strip_prefix('#').unwrap_or(text).parse().ok()
}
