//! How commands name a player, and dropping one.

use std::sync::Arc;

use super::bans::identity::Identity;
use super::bans::target::Account;
use crate::console::{Call, Source};
use crate::server::control::Server;
use crate::server::link::Order;
use crate::server::names::appearance;
use crate::server::roster::RosterEntry;
use crate::world::profile::Profile;

/// Players listed when a text could mean several.
const MAX_CANDIDATES_SHOWN: usize = 16;

pub type Players = Vec<Arc<RosterEntry>>;

pub fn find(server: &Server, wanted: impl Fn(&Profile) -> bool) -> Players {
    let players = server.shared().roster.rows().map(|(player, _)| player);
    players.filter(|player| wanted(&player.profile)).collect()
}

pub fn kick(server: &mut Server, players: &[Arc<RosterEntry>], reason: &str) {
    let reason = Arc::<str>::from(reason);
    server.shared().stats.control.kicks.add(players.len() as u64);
    for player in players {
        server.order(Order::Kick { connection: player.connection, reason: Arc::clone(&reason) });
    }
}

/// How an answer names a player.
pub fn describe(player: &Profile) -> String {
    format!("\"{}\" (userid {})", player.name, player.user_id)
}

/// A text that is no name: a userid, an id, a key or a subject.
#[derive(Clone, Copy)]
pub enum PlayerId {
    User(u32),
    Account(Account),
    Identity(Identity),
}

impl PlayerId {
    pub fn parse(text: &str) -> Option<Self> {
        let user = text.strip_prefix('#').unwrap_or(text).parse().ok().map(Self::User);
        user.or(text.parse().ok().map(Self::Account)).or(text.parse().ok().map(Self::Identity))
    }

    pub fn is_of(&self, player: &Profile) -> bool {
        match *self {
            Self::User(user_id) => user_id == u32::from(player.user_id),
            Self::Account(account) => account == Account(player.account),
            Self::Identity(wanted) => Identity::all_of(player).any(|it| it == wanted),
        }
    }
}

/// At least one player, for a text that is a [`PlayerId`].
pub fn with_id(server: &Server, text: &str) -> Result<Players, String> {
    let players = PlayerId::parse(text).map(|id| find(server, |player| id.is_of(player)));
    players.filter(|it| !it.is_empty()).ok_or_else(|| format!("userid \"{text}\" not found"))
}

/// The player that `text` names. There are several only if they share an id, a key or a subject.
///
/// What has the form of an id is never taken for part of a name: its owner may have just left.
pub fn named(server: &Server, text: &str, source: Source) -> Result<Players, String> {
    if PlayerId::parse(text).is_some() {
        let players = with_id(server, text)?;
        // Chat shows a name and no userid, so a number may be meant as either.
        let is_namesake = |it: &Profile| it.name == text && *it != *players[0].profile;
        let namesake =
            if text.parse::<u32>().is_ok() { find(server, is_namesake) } else { Vec::new() };
        return if namesake.is_empty() {
            Ok(players)
        } else {
            Err(ambiguous(text, &[players, namesake].concat()))
        };
    }
    let (lower, seen) = (text.to_lowercase(), appearance(text));
    let ways: [&dyn Fn(&Profile) -> bool; 3] = [
        &|player| player.name.to_lowercase() == lower,
        &|player| player.name.to_lowercase().contains(&lower),
        // For a name that the operator cannot type.
        &|player| appearance(&player.name).contains(&seen),
    ];
    // A config runs unwatched, among whoever is there.
    let allowed = if source == Source::Cfg || seen.is_empty() { 1 } else { ways.len() };
    match ways[..allowed].iter().map(|way| find(server, way)).find(|it| !it.is_empty()) {
        None => Err(format!("name \"{text}\" not found")),
        Some(players) if players.len() == 1 => Ok(players),
        Some(players) => Err(ambiguous(text, &players)),
    }
}

/// As [`named`], for the command's word at `index`, which others may follow.
pub fn named_by_word(server: &Server, call: &Call<'_>, index: usize) -> Result<Players, String> {
    let words = call.args.words();
    let (word, next) = (words[index], words.get(index + 1));
    let mut players = named(server, word, call.source)?;
    // In `banid 0 Ann Lee`, Lee may be a reason, or the rest of another's name.
    let both = next.map(|next| format!("{word} {next}")).filter(|it| call.args.tail().contains(it));
    let Some(both) = both.filter(|_| PlayerId::parse(word).is_none()) else { return Ok(players) };
    let lower = both.to_lowercase();
    let others =
        find(server, |it| it.name.to_lowercase().contains(&lower) && *it != *players[0].profile);
    players.extend(others);
    if players.len() == 1 { Ok(players) } else { Err(ambiguous(&both, &players)) }
}

fn ambiguous(text: &str, players: &Players) -> String {
    let mut answer =
        format!("\"{text}\" could mean {} players. Give one's #userid:", players.len());
    for Profile { user_id, name, account, .. } in
        players.iter().take(MAX_CANDIDATES_SHOWN).map(|it| &*it.profile)
    {
        answer += &format!("\n  #{user_id} \"{name}\" {}", Account(*account));
    }
    if players.len() > MAX_CANDIDATES_SHOWN {
        answer += &format!("\n  and {} more", players.len() - MAX_CANDIDATES_SHOWN);
    }
    answer
}
